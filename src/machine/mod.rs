//! Machine IR: a kernel as hardware instructions, on virtual or physical registers.

mod function;

pub use function::*;
