//! The pass manager and the named passes.
