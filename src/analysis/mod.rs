//! Facts about a function that passes and the interpreter share, worked out from the text alone.

mod flow;

pub use flow::*;
