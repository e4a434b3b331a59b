//! Float instructions. Results are correctly rounded, although the hardware's `math` is approximate.

use super::{Computed, Inputs, Number, Outputs, all_if_any, finish, tainted};
use crate::exec::sim::operand::Operand;
use crate::exec::sim::step::Alu;
use crate::exec::sim::store::Value;
use crate::ir::{Type, eval};
use crate::isa::{DataType, MathFunction, Opcode};

pub const QUIET_NAN: u32 = 0x7fc0_0000;

/// A float source's bits after its modifiers, which touch only the sign.
pub(super) fn float_bits(operand: &Operand, bits: u64) -> u64 {
    let sign = 1 << (8 * operand.ty.bytes() - 1);
    let bits = if operand.abs { bits & !sign } else { bits };
    if operand.negate { bits ^ sign } else { bits }
}

fn float_type(ty: DataType) -> Type {
    match ty {
        DataType::HF => Type::Half,
        DataType::DF => Type::Double,
        _ => Type::Float,
    }
}

pub fn decode_float(bits: u64, ty: DataType) -> f64 {
    eval::float_value(float_type(ty), bits)
}

/// Every NaN is the positive quiet one, so that results do not depend on the host.
pub(super) fn encode_float(number: f64, ty: DataType) -> u64 {
    match ty {
        DataType::HF if number.is_nan() => 0x7e00,
        DataType::DF if number.is_nan() => 0x7ff8 << 48,
        _ if number.is_nan() => QUIET_NAN.into(),
        _ => eval::float_bits(float_type(ty), flushed(number, ty)),
    }
}

/// Single-precision denormals count as zero in all but a plain copy (manual, pages 22 to 27).
fn flushed(number: f64, ty: DataType) -> f64 {
    if ty.bytes() == 4 {
        f64::from(eval::flush(number as f32))
    } else {
        number
    }
}

pub(super) fn float_source(operand: &Operand, value: Value) -> f64 {
    flushed(
        decode_float(float_bits(operand, value.bits), operand.ty),
        operand.ty,
    )
}

pub(super) fn float_arithmetic(alu: &Alu, inputs: &Inputs) -> Computed {
    let [a, b, c] = [0, 1, 2].map(|i| float_source(&alu.srcs[i], inputs.srcs[i]));
    let ty = alu.srcs[0].ty;
    // Half is computed in single precision.
    let rounded = |x: f64| {
        if ty == DataType::DF {
            x
        } else {
            flushed(x, DataType::F)
        }
    };
    let mad = |a: f64, b: f64, c: f64| match ty {
        DataType::DF => a.mul_add(b, c),
        _ => (a as f32).mul_add(b as f32, c as f32).into(),
    };
    let mut poison = inputs
        .srcs
        .iter()
        .fold(0, |poison, src| poison | src.poison);
    let number = match alu.opcode {
        Opcode::Add => a + b,
        Opcode::Mul => a * b,
        Opcode::Mad | Opcode::Madm => mad(b, c, a),
        Opcode::Mac => {
            poison |= inputs.accumulator.poison;
            mad(a, b, decode_float(inputs.accumulator.bits, ty))
        }
        Opcode::Lrp => mad(a, b, rounded(rounded(1.0 - a) * c)),
        Opcode::Frc => a - a.floor(),
        Opcode::Rndd => a.floor(),
        Opcode::Rndu => a.ceil(),
        Opcode::Rndz => a.trunc(),
        Opcode::Rnde => a.round_ties_even(),
        Opcode::Math(function) => math(function, a, b),
        _ => {
            poison = u64::MAX;
            0.0
        }
    };
    Computed {
        number: Number::Float(rounded(number)),
        poison: all_if_any(poison),
    }
}

fn math(function: MathFunction, a: f64, b: f64) -> f64 {
    match function {
        MathFunction::Inv => 1.0 / a,
        MathFunction::Log => a.log2(),
        MathFunction::Exp => a.exp2(),
        MathFunction::Sqrt => a.sqrt(),
        MathFunction::Rsq => 1.0 / a.sqrt(),
        MathFunction::Sin => a.sin(),
        MathFunction::Cos => a.cos(),
        MathFunction::Fdiv => a / b,
        MathFunction::Pow => a.abs().powf(b),
        _ => f64::NAN,
    }
}

/// The first step of the divide and square root macros. It either gives a first approximation for
/// the `madm` steps to refine, or the final result and a set flag. The extra precision that the
/// hardware keeps between the steps is not modelled, so whatever needs it takes the early way out.
pub(super) fn first_approximation(alu: &Alu, function: MathFunction, inputs: &Inputs) -> Outputs {
    let [a, b] = [0, 1].map(|i| float_source(&alu.srcs[i], inputs.srcs[i]));
    let (divisor, exact, approximation, residue) = if function == MathFunction::Rsqrtm {
        let root = a.sqrt();
        (2.0 * root, root, 1.0 / root, root.mul_add(-root, a))
    } else {
        (b, a / b, 1.0 / b, b.mul_add(-(a / b), a))
    };
    let moderate = |x: f64| (1e-100..1e100).contains(&x.abs());
    let near_a_tie = exact + residue / divisor * 1.001 != exact;
    let done = alu.dst.ty != DataType::DF || !moderate(a) || !moderate(divisor) || near_a_tie;
    let number = if done { exact } else { approximation };
    let poison = all_if_any(inputs.srcs[0].poison | inputs.srcs[1].poison);
    let number = Number::Float(number);
    Outputs {
        flag: tainted(done.into(), poison),
        ..finish(alu, Computed { number, poison })
    }
}
