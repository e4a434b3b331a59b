//! Conversions to and from half, double and 64-bit integers.
//!
//! Each rounds once, to nearest even. From a float type to an integer they truncate and saturate,
//! and NaN gives zero, as the hardware's own do.

use super::builder::{Builder, Val, Wide};
use super::float::double;
use crate::ir::{AluOp, Comparison, Conversion, Op, Type};

const TWO_TO_32: f64 = 4_294_967_296.0;
const FLOAT_BIAS: u32 = 127;
const FLOAT_FRACTION_BITS: u32 = 23;

/// Whether the hardware converts between the two types.
pub fn is_native(to: Type, from: Type) -> bool {
    match (to, from) {
        (Type::Double, other) | (other, Type::Double) => {
            matches!(other, Type::Float | Type::I32 | Type::U32)
        }
        _ => [to, from]
            .iter()
            .all(|&ty| ty != Type::Half && ty.bytes() <= 4),
    }
}

/// The 32-bit integer type with the signedness of `ty`.
fn dword_type(ty: Type) -> Type {
    if ty.is_signed_int() {
        Type::I32
    } else {
        Type::U32
    }
}

impl Builder<'_> {
    pub fn convert_any(&mut self, kind: Conversion, to: Type, from: Type, x: Wide) -> Wide {
        match (to, from) {
            _ if to == from => x,
            (Type::I32 | Type::U32, Type::I32 | Type::U32 | Type::I64 | Type::U64)
                if kind == Conversion::Plain =>
            {
                x.lo.into()
            }
            (_, Type::Half) => {
                let float = self.half_to_float(x.lo);
                self.convert_any(kind, to, Type::Float, float.into())
            }
            (Type::Half, _) => {
                // An integer that float must round is beyond the range of half anyway.
                let x = match from {
                    Type::Double => self.round_to_odd(x),
                    _ => x,
                };
                let float = self.convert_any(kind, Type::Float, from, x);
                self.float_to_half(float.lo).into()
            }
            (Type::I64 | Type::U64, Type::Float | Type::Double) => self.float_to_int64(to, from, x),
            (Type::I64 | Type::U64, _) => self.int_to_int64(kind, to, from, x),
            (_, Type::I64 | Type::U64) => self.narrow_int64(kind, to, from, x),
            (Type::Double, Type::Float) => self.widen_to_double(from, x.lo),
            (Type::Double, _) => {
                let x = self.cvt(dword_type(from), from, x.lo);
                self.widen_to_double(dword_type(from), x)
            }
            (Type::Float, Type::Double) => self.narrow_double(to, x).into(),
            (_, Type::Double) => {
                let x = self.narrow_double(dword_type(to), x);
                (self.convert(Conversion::Saturating, to, dword_type(to), x)).into()
            }
            _ => self.convert(kind, to, from, x.lo).into(),
        }
    }

    fn widen_to_double(&mut self, from: Type, x: Val) -> Wide {
        let (kind, src) = (Conversion::Plain, self.reg(from, x));
        self.compute_double(Op::Convert { kind, from }, &[src])
    }

    fn narrow_double(&mut self, to: Type, x: Wide) -> Val {
        let src = self.pack(x);
        self.cvt(to, Type::Double, Val::Reg(src))
    }

    /// Cuts a double to the digits of a float, setting the last if any are lost. Rounding that to
    /// half gives the same as rounding the double.
    fn round_to_odd(&mut self, x: Wide) -> Wide {
        const LOST: u32 = (1 << 29) - 1;
        let lost = self.and(x.lo, Val::Const(LOST));
        let carried = self.add(lost, Val::Const(LOST));
        let sticky = self.or(x.lo, carried);
        Wide::new(self.and(sticky, Val::Const(!LOST)), x.hi)
    }

    fn int_to_int64(&mut self, kind: Conversion, to: Type, from: Type, x: Wide) -> Wide {
        let x = match from {
            Type::I64 | Type::U64 => x,
            _ => match self.cvt(dword_type(from), from, x.lo) {
                lo if from.is_signed_int() => self.sign_extend(lo),
                lo => lo.into(),
            },
        };
        if kind == Conversion::Plain || to.is_signed_int() == from.is_signed_int() {
            return x;
        }
        let limit = if to == Type::I64 { i64::MAX as u64 } else { 0 };
        let out_of_range = self.is_negative(x.hi);
        self.select64(out_of_range, Wide::constant(limit), x)
    }

    /// From a 64-bit integer to any other type but half.
    fn narrow_int64(&mut self, kind: Conversion, to: Type, from: Type, x: Wide) -> Wide {
        let signed = from == Type::I64;
        match to {
            _ if x.hi == Val::ZERO => self.convert_any(kind, to, Type::U32, x),
            _ if signed && x.sign_extended => self.convert_any(kind, to, Type::I32, x),
            Type::Double => {
                let hi = self.widen_to_double(dword_type(from), x.hi);
                let lo = self.widen_to_double(Type::U32, x.lo);
                self.double_op(AluOp::Mad, &[hi, double(TWO_TO_32), lo])
            }
            Type::Float if signed => {
                let size = self.magnitude(x).0;
                let float = self.uint64_to_float(size);
                let sign = self.and(x.hi, Val::SIGN_BIT);
                self.or(float, sign).into()
            }
            Type::Float => self.uint64_to_float(x).into(),
            _ if kind == Conversion::Saturating => self.clamp_int64(to, signed, x).into(),
            _ => self.cvt(to, Type::U32, x.lo).into(),
        }
    }

    /// Clamps to 32 bits, and from there to `to`.
    fn clamp_int64(&mut self, to: Type, signed: bool, x: Wide) -> Val {
        let sign = if signed { self.sign(x.hi) } else { Val::ZERO };
        let (between, fitting_hi, highest) = if signed && to.is_signed_int() {
            (Type::I32, self.sign(x.lo), i32::MAX as u32)
        } else {
            (Type::U32, Val::ZERO, u32::MAX)
        };
        let limit = self.xor(sign, Val::Const(highest));
        let fits = self.compare(Comparison::Eq, Type::I32, x.hi, fitting_hi);
        let clamped = self.select(between, fits, x.lo, limit);
        self.convert(Conversion::Saturating, to, between, clamped)
    }

    /// Converts the top 32 significant bits, with the last set if any below are, and scales.
    fn uint64_to_float(&mut self, x: Wide) -> Val {
        let zeros = self.alu(AluOp::Lzd, Type::U32, &[x.hi]);
        let width = self.sub(Val::Const(32), zeros);
        let (upper, lower) = (self.shl(x.hi, zeros), self.shl(x.lo, zeros));
        // A shift by `width` is right for 1 to 31; 0 and 32 both leave `x.lo` as it is.
        let crossing = self.shr(x.lo, width);
        let is_full = self.is_zero(zeros);
        let crossing = self.select(Type::U32, is_full, Val::ZERO, crossing);
        let is_short = self.is_zero(x.hi);
        let lower = self.select(Type::U32, is_short, Val::ZERO, lower);
        let inexact = self.is_nonzero(lower);
        let sticky = self.select(Type::U32, inexact, Val::Const(1), Val::ZERO);
        let top = self.or(upper, crossing);
        let top = self.or(top, sticky);
        let float = self.cvt(Type::Float, Type::U32, top);
        let exponent = self.add(width, Val::Const(FLOAT_BIAS));
        let scale = self.shl(exponent, Val::Const(FLOAT_FRACTION_BITS));
        self.alu(AluOp::Mul, Type::Float, &[float, scale])
    }

    fn float_to_int64(&mut self, to: Type, from: Type, x: Wide) -> Wide {
        let (size, sign_word) = match (to, from) {
            (Type::U64, Type::Double) => return self.double_to_uint64(x),
            (Type::U64, _) => {
                // Only a saturated upper half is odd above 2^24.
                let value = self.truncate_float(x.lo);
                let over = self.compare(Comparison::Eq, Type::U32, value.hi, Val::ONES);
                return Wide::new(self.select(Type::U32, over, Val::ONES, value.lo), value.hi);
            }
            (_, Type::Double) => {
                let size = self.abs_double(x);
                (self.double_to_uint64(size), x.hi)
            }
            _ => {
                let size = self.alu(AluOp::Abs, Type::Float, &[x.lo]);
                (self.truncate_float(size), x.lo)
            }
        };
        let sign = self.sign(sign_word);
        let value = self.negate_by(sign, size);
        let overflow = self.is_negative(size.hi);
        self.clamp_signed(overflow, sign, value)
    }

    fn double_to_uint64(&mut self, x: Wide) -> Wide {
        let scaled = self.double_op(AluOp::Mul, &[x, double(1.0 / TWO_TO_32)]);
        let hi = self.narrow_double(Type::U32, scaled);
        let whole = self.widen_to_double(Type::U32, hi);
        let rest = self.double_op(AluOp::Mad, &[whole, double(-TWO_TO_32), x]);
        Wide::new(self.narrow_double(Type::U32, rest), hi)
    }
}
