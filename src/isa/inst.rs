//! One hardware instruction. The same type serves with virtual registers, with physical ones, and
//! as decoded from bytes.

use super::{Flag, Operand};
use crate::diagnostic::Span;
use crate::ir::Label;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Opcode {
    Mov,
    Sel,
    Not,
    And,
    Or,
    Xor,
    Shr,
    Shl,
    Asr,
    Cmp,
    F32to16,
    F16to32,
    Bfrev,
    Bfe,
    Bfi1,
    Bfi2,
    Add,
    Mul,
    Avg,
    Frc,
    Rndu,
    Rndd,
    Rnde,
    Rndz,
    Mac,
    Mach,
    Lzd,
    Fbh,
    Fbl,
    Cbit,
    Addc,
    Subb,
    Mad,
    Lrp,
    Madm,
    Math(MathFunction),
    Send,
    Sendc,
    Sends,
    Wait,
    Nop,
    Jmpi,
    If,
    Else,
    Endif,
    While,
    Break,
    Cont,
    /// Not encoded: marks the head of the loop that the matching `while` closes.
    Do,
    /// Not encoded: defines a label.
    Label(Label),
    /// Not encoded: the whole of the destination's virtual register holds nothing that any lane
    /// needs, so that partial writes which follow do not make it live further up.
    Undef,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum MathFunction {
    Inv,
    Log,
    Exp,
    Sqrt,
    Rsq,
    Sin,
    Cos,
    Fdiv,
    Pow,
    IntDivBoth,
    IntQuotient,
    IntRemainder,
    Invm,
    Rsqrtm,
}

/// A condition modifier.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Condition {
    Eq,
    Ne,
    Gt,
    Ge,
    Lt,
    Le,
    Overflow,
    Unordered,
}

/// How a predicate reads its flag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum PredicateMode {
    PerChannel,
    /// Any of each group of so many bits.
    Any(u8),
    /// All of each group of so many bits.
    All(u8),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Predicate {
    pub mode: PredicateMode,
    pub inverted: bool,
}

/// Where a branch goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Jump {
    /// Wherever the nesting of `if`, `else`, `endif`, `do` and `while` says.
    Implied,
    Label(Label),
    /// Bytes from the branch itself, on every target and for `jmpi` too.
    Offset(i32),
}

/// The message of a `send`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Descriptor {
    /// The shared function that receives the message.
    pub sfid: u8,
    /// The descriptor, with its lengths and the end-of-thread bit.
    pub bits: u32,
    /// The hardware takes the descriptor from a0.0; `bits` then only tells analyses its lengths.
    pub in_register: bool,
    /// The length of the second payload of a `sends`, in GRFs.
    pub second_length: u8,
}

/// What only some opcodes have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Extra {
    None,
    Send(Descriptor),
    Branch { jip: Jump, uip: Jump },
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Inst {
    pub opcode: Opcode,
    /// The number of channels: 1, 2, 4, 8 or 16.
    pub exec_size: u8,
    /// The first bit of the execution mask and of the flag that the instruction uses.
    pub first_channel: u8,
    pub no_mask: bool,
    pub saturate: bool,
    pub writes_accumulator: bool,
    /// The `{Switch}` thread control.
    pub switch: bool,
    /// Serves both the predicate and the condition, and means nothing without either.
    pub flag: Flag,
    pub predicate: Option<Predicate>,
    pub condition: Option<Condition>,
    pub dst: Operand,
    /// Unused sources are null. A `send` has its payload first; a `sends` has two.
    pub srcs: [Operand; 3],
    pub extra: Extra,
    pub span: Span,
}

impl Inst {
    /// A masked instruction with null operands and no options.
    pub const fn new(opcode: Opcode, exec_size: u8) -> Self {
        Self {
            opcode,
            exec_size,
            first_channel: 0,
            no_mask: false,
            saturate: false,
            writes_accumulator: false,
            switch: false,
            flag: Flag::Physical(0),
            predicate: None,
            condition: None,
            dst: Operand::NULL,
            srcs: [Operand::NULL; 3],
            extra: Extra::None,
            span: Span::NONE,
        }
    }
}
