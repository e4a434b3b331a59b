//! Which bits of an integer can be set.

use super::expr::{Operator, Val};
use super::state::Sweep;
use crate::ir::{AluOp, Conversion, Special, Type, eval};

/// How many instructions back the search goes.
const MAX_DEPTH: u32 = 4;

/// The bits at and below the highest one in `bits`.
fn up_to_highest(bits: u64) -> u64 {
    u64::MAX.checked_shr(bits.leading_zeros()).unwrap_or(0)
}

/// The bits at and above bit `count`.
fn from_bit(count: u32) -> u64 {
    u64::MAX.checked_shl(count).unwrap_or(0)
}

/// The part of a shift's count that matters.
pub fn count_mask(ty: Type) -> u64 {
    if ty.bits() == 64 { 63 } else { 31 }
}

pub fn sign_bit(ty: Type) -> u64 {
    1 << (ty.bits() - 1)
}

impl Sweep<'_> {
    /// The bits that may be set in `value`, read as `ty`.
    pub fn possible_bits(&self, value: Val, ty: Type) -> u64 {
        self.bits_within(value, ty, MAX_DEPTH)
    }

    pub fn is_non_negative(&self, value: Val, ty: Type) -> bool {
        self.possible_bits(value, ty) & sign_bit(ty) == 0
    }

    fn bits_within(&self, value: Val, ty: Type, depth: u32) -> u64 {
        let all = eval::mask(ty);
        let reg = match value {
            Val::Const(bits) => return bits,
            Val::Reg(reg) => reg,
        };
        // A work-group has at most 64 threads of 16 lanes.
        if let Some(Special::LocalId0 | Special::LocalId1 | Special::LocalId2) = Special::of(reg) {
            return 0x3ff;
        }
        let (Some(op), 1..) = (self.regs[reg].op, depth) else {
            return all;
        };
        let Some(inst) = self.reaching_write(reg).filter(|inst| inst.ty.is_int()) else {
            return all;
        };
        let source = |index: usize| {
            let source = inst.srcs()[index];
            self.is_unchanged(source, self.regs[reg].write)
                .then(|| self.val(source))
        };
        let bits_as = |index, ty| {
            source(index).map_or(eval::mask(ty), |it| self.bits_within(it, ty, depth - 1))
        };
        let bits = |index| bits_as(index, ty);
        // If any bit of the first may be set, the second need not be searched.
        let both = |first, second| Some((Some(bits(first)).filter(|&it| it != all)?, bits(second)));
        let count = || source(1)?.bits().map(|count| count & count_mask(ty));
        all & match op {
            Operator::Alu(AluOp::And) => bits(0) & bits(1),
            Operator::Alu(AluOp::Or | AluOp::Xor) => both(0, 1).map_or(all, |(a, b)| a | b),
            Operator::Select => both(1, 2).map_or(all, |(a, b)| a | b),
            Operator::Alu(AluOp::Shl) => count().map_or(all, |count| bits(0) << count),
            Operator::Alu(AluOp::Shr) => {
                count().map_or_else(|| up_to_highest(bits(0)), |count| bits(0) >> count)
            }
            Operator::Alu(AluOp::Add) => match both(0, 1) {
                None => all,
                Some((a, b)) if a & b == 0 => a | b,
                Some((a, b)) => {
                    up_to_highest(a.saturating_add(b)) & from_bit((a | b).trailing_zeros())
                }
            },
            Operator::Alu(AluOp::Mul) => {
                let (a, b) = (bits(0), bits(1));
                up_to_highest(a.saturating_mul(b))
                    & from_bit(a.trailing_zeros() + b.trailing_zeros())
            }
            Operator::Alu(AluOp::Rem) if inst.ty.is_unsigned_int() => match source(1) {
                Some(Val::Const(divisor @ 1..)) => up_to_highest(divisor - 1),
                _ => all,
            },
            Operator::Convert(Conversion::Plain, from) if from.is_int() => match bits_as(0, from) {
                bits if from.is_signed_int() && bits & sign_bit(from) != 0 => {
                    bits | !eval::mask(from)
                }
                bits => bits,
            },
            _ => all,
        }
    }
}
