//! Reads `.gir` text.
