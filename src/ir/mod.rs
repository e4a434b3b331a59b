//! Gen IR: the scalar, non-SSA register language that Beignet prints. A function describes one
//! work-item.

pub mod eval;
mod function;
mod inst;
mod interface;
mod names;
mod opcode;
mod operands;
mod print;
mod signature;
mod special;
mod types;
mod verify;
mod words;

pub use function::*;
pub use inst::*;
pub use interface::*;
pub use names::*;
pub use opcode::*;
pub use print::*;
pub use signature::*;
pub use special::*;
pub use types::*;
