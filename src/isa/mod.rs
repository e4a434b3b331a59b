//! The Gen instruction set: targets, instructions, and their bits.

mod inst;
mod operand;
mod target;

pub use inst::*;
pub use operand::*;
pub use target::*;
