//! Beignet's program binary.
