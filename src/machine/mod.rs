//! Machine IR: a kernel as hardware instructions, on virtual or physical registers.

mod function;
mod jumps;

pub use function::*;
pub use jumps::{Jumps, Targets};
