//! What a line of machine IR means where it says nothing. The printer and the parser agree here.

use crate::ir::SimdWidth;
use crate::isa::{Descriptor, Message, Opcode, Target};

pub fn implied_exec_size(opcode: Opcode, width: SimdWidth) -> u8 {
    match opcode {
        Opcode::Nop | Opcode::Do | Opcode::Jmpi | Opcode::Wait => 1,
        _ => width.lanes(),
    }
}

/// The descriptor that a named message has in a `send` or `sends`.
pub fn implied_descriptor(opcode: Opcode, message: Message, target: Target) -> Descriptor {
    match opcode {
        Opcode::Sends => message.split_descriptor(target),
        _ => message.descriptor(target),
    }
}
