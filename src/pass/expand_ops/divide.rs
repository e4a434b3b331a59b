//! 64-bit division and remainder, which no target has.

use super::builder::{Builder, Val, Wide};
use crate::ir::{AluOp, Comparison, Reg, Type};

const TWO_TO_32: f32 = 4_294_967_296.0;
/// Outweighs the roundings of an estimate (under 2^-20 in all), so that none is too high.
const MARGIN: f32 = 1.0 - 1.0 / 524_288.0;

/// Which result of a division is wanted.
#[derive(Clone, Copy, PartialEq)]
enum Part {
    Quotient,
    Remainder,
}

impl Builder<'_> {
    pub fn div64(&mut self, signed: bool, x: Wide, y: Wide) -> Wide {
        self.divide(Part::Quotient, signed, x, y)
    }

    pub fn rem64(&mut self, signed: bool, x: Wide, y: Wide) -> Wide {
        self.divide(Part::Remainder, signed, x, y)
    }

    fn divide(&mut self, part: Part, signed: bool, x: Wide, y: Wide) -> Wide {
        if !signed {
            return self.divide_unsigned(part, x, y);
        }
        let ((x, x_sign), (y, y_sign)) = (self.magnitude(x), self.magnitude(y));
        let sign = match part {
            Part::Quotient => self.xor(x_sign, y_sign),
            Part::Remainder => x_sign,
        };
        let result = self.divide_unsigned(part, x, y);
        self.negate_by(sign, result)
    }

    fn divide_unsigned(&mut self, part: Part, x: Wide, y: Wide) -> Wide {
        match (y.as_constant(), part) {
            (Some(0), _) => Wide::ZERO,
            (Some(divisor), Part::Quotient) if divisor.is_power_of_two() => {
                self.shr64(x, Val::Const(divisor.ilog2()))
            }
            (Some(divisor), Part::Remainder) if divisor.is_power_of_two() => {
                self.bitwise(Self::and, x, Wide::constant(divisor - 1))
            }
            _ if x.hi == Val::ZERO && y.hi == Val::ZERO => self.divide32(part, x.lo, y.lo).into(),
            (Some(divisor), Part::Quotient) => self.divide_by_constant(x, divisor),
            (Some(divisor), Part::Remainder) => {
                let quotient = self.divide_by_constant(x, divisor);
                if y.hi == Val::ZERO {
                    let multiple = self.mul(quotient.lo, y.lo);
                    return self.sub(x.lo, multiple).into();
                }
                let multiple = self.mul64(quotient, y);
                self.sub64(x, multiple)
            }
            (None, _) => self.divide_by_variable(part, x, y),
        }
    }

    fn divide32(&mut self, part: Part, x: Val, y: Val) -> Val {
        let op = match part {
            Part::Quotient => AluOp::Div,
            Part::Remainder => AluOp::Rem,
        };
        self.alu(op, Type::U32, &[x, y])
    }

    /// Multiplies by the reciprocal, after Granlund and Montgomery, "Division by Invariant
    /// Integers using Multiplication" (1994). `divisor` is no power of two.
    fn divide_by_constant(&mut self, x: Wide, divisor: u64) -> Wide {
        let shift = divisor.ilog2();
        let (scale, divisor) = (1u128 << (64 + shift), u128::from(divisor));
        let (factor, rest) = (scale / divisor, scale % divisor);
        let scaled = if divisor - rest <= 1 << shift {
            self.mul_hi64(false, x, Wide::constant(factor as u64 + 1)).0
        } else {
            // The factor needs 65 bits. The top one is an addition of x, halved so as to fit.
            let factor = 2 * factor + 2 * rest / divisor + 1;
            let high = self.mul_hi64(false, x, Wide::constant(factor as u64)).0;
            let gap = self.sub64(x, high);
            let half_gap = self.shr64(gap, Val::Const(1));
            self.add64(high, half_gap)
        };
        self.shr64(scaled, Val::Const(shift))
    }

    fn divide_by_variable(&mut self, part: Part, x: Wide, y: Wide) -> Wide {
        let start = match part {
            Part::Quotient => Wide::ZERO,
            Part::Remainder => x,
        };
        let halves = self.variable64(start);
        let (long, end) = (self.new_label(), self.new_label());
        let upper = self.or(x.hi, y.hi);
        let is_long = self.is_nonzero(upper);
        self.jump_if(is_long, long);
        let short = self.divide32(part, x.lo, y.lo);
        self.assign(halves[0], Type::U32, short);
        self.jump(end);

        self.place(long);
        match part {
            Part::Quotient => {
                let rest = self.variable64(x);
                self.subtract_multiples(rest, Some(halves), y);
            }
            Part::Remainder => self.subtract_multiples(halves, None, y),
        }
        self.place(end);
        match part {
            Part::Remainder if y.hi == Val::ZERO => Val::Reg(halves[0]).into(),
            _ => Wide::held_in(halves),
        }
    }

    /// Takes multiples of `y` from `rest`, and counts them in `quotient`, until `rest < y`. Each
    /// pass estimates the multiple in float and so settles 18 bits or more of the quotient.
    fn subtract_multiples(&mut self, rest: [Reg; 2], quotient: Option<[Reg; 2]>, y: Wide) {
        // Any result will do for a zero divisor, but the loop must end.
        let any_bit = self.or(y.lo, y.hi);
        let is_zero = self.is_zero(any_bit);
        let y = Wide::new(self.select(Type::U32, is_zero, Val::Const(1), y.lo), y.hi);
        let divisor = self.approximate(y);
        let inverse = self.alu(AluOp::Rcp, Type::Float, &[divisor]);
        let inverse = self.alu(AluOp::Mul, Type::Float, &[inverse, Val::float(MARGIN)]);
        let remaining = Wide::held_in(rest);
        self.until(
            |b| b.compare64(Comparison::Lt, false, remaining, y),
            |b| {
                let dividend = b.approximate(remaining);
                let estimate = b.alu(AluOp::Mul, Type::Float, &[dividend, inverse]);
                let one = b.reg(Type::Float, Val::float(1.0));
                let above_one = b.compare(Comparison::Gt, Type::Float, estimate, Val::Reg(one));
                let estimate = b.select(Type::Float, above_one, estimate, Val::Reg(one));
                let count = b.truncate_float(estimate);
                let multiple = b.mul64(count, y);
                let less = b.sub64(remaining, multiple);
                b.assign64(rest, less);
                if let Some(quotient) = quotient {
                    let more = b.add64(Wide::held_in(quotient), count);
                    b.assign64(quotient, more);
                }
            },
        );
    }

    /// An unsigned `x` as a float, to within two units in the last place.
    fn approximate(&mut self, x: Wide) -> Val {
        let lo = self.cvt(Type::Float, Type::U32, x.lo);
        if x.hi == Val::ZERO {
            return lo;
        }
        let hi = self.cvt(Type::Float, Type::U32, x.hi);
        self.alu(AluOp::Mad, Type::Float, &[hi, Val::float(TWO_TO_32), lo])
    }

    /// A float below 2^64 as an unsigned integer. Negative values and NaN give zero.
    pub fn truncate_float(&mut self, x: Val) -> Wide {
        let scaled = self.alu(AluOp::Mul, Type::Float, &[x, Val::float(1.0 / TWO_TO_32)]);
        let hi = self.cvt(Type::U32, Type::Float, scaled);
        let whole = self.cvt(Type::Float, Type::U32, hi);
        let rest = self.alu(AluOp::Mad, Type::Float, &[whole, Val::float(-TWO_TO_32), x]);
        Wide::new(self.cvt(Type::U32, Type::Float, rest), hi)
    }
}
