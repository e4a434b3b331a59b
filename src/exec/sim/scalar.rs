//! What each arithmetic instruction computes in one channel, and where its poison goes.
//!
//! This is the simulator's statement of the instruction set, after the Ivy Bridge manual, volume 4
//! part 3, chapter 6. Integers are computed exactly and then truncated or saturated, as the
//! hardware's wide data path does.

use super::operand::Operand;
use super::step::Alu;
use super::store::{Value, low_bits};
use crate::ir::{Type, eval};
use crate::isa::{Condition, DataType, MathFunction, Opcode, Target};

pub const QUIET_NAN: u32 = 0x7fc0_0000;

/// What one channel of an instruction reads.
#[derive(Clone, Copy, Default)]
pub struct Inputs {
    pub srcs: [Value; 3],
    pub accumulator: Value,
    /// The predicate of a `sel`, in bit 0.
    pub choice: Value,
}

/// What one channel of an instruction produces. Its options decide which parts are written.
#[derive(Clone, Copy)]
pub struct Outputs {
    pub result: Value,
    pub accumulator: Value,
    /// In bit 0.
    pub flag: Value,
}

/// A source after its modifiers, or a result before it is converted.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Number {
    Integer(i128),
    Float(f64),
}

/// A result before it is converted, and the bits of it that are poison.
struct Computed {
    number: Number,
    poison: u64,
}

pub fn evaluate(alu: &Alu, target: Target, inputs: &Inputs) -> Outputs {
    let mut outputs = match alu.opcode {
        Opcode::Cmp => compare(alu, inputs),
        Opcode::Sel => select(alu, inputs),
        Opcode::Mov => convert(alu, &alu.srcs[0], inputs.srcs[0]),
        Opcode::Mach | Opcode::Addc | Opcode::Subb => two_results(alu, inputs),
        Opcode::Math(function @ (MathFunction::Invm | MathFunction::Rsqrtm)) => {
            first_approximation(alu, function, inputs)
        }
        _ if alu.srcs[0].ty.is_float() => finish(alu, float_arithmetic(alu, inputs)),
        _ => finish(alu, integer_arithmetic(alu, target, inputs)),
    };
    if outputs.result.poison | outputs.accumulator.poison | outputs.flag.poison != 0 {
        let read = inputs
            .srcs
            .iter()
            .chain([&inputs.accumulator, &inputs.choice]);
        let first_reader = read.filter_map(|value| value.first_reader).next();
        for output in [
            &mut outputs.result,
            &mut outputs.accumulator,
            &mut outputs.flag,
        ] {
            output.first_reader = output.first_reader.or(first_reader);
        }
    }
    outputs
}

fn tainted(bits: u64, poison: u64) -> Value {
    Value {
        bits,
        poison,
        first_reader: None,
    }
}

fn all_if_any(poison: u64) -> u64 {
    if poison == 0 { 0 } else { u64::MAX }
}

/// Carries run upwards, so poison spoils its own bit and those above it.
fn upwards(poison: u64) -> u64 {
    poison | poison.wrapping_neg()
}

pub fn extend(bits: u64, ty: DataType) -> i128 {
    let spare = 64 - 8 * u32::from(ty.bytes());
    if ty.is_signed_int() {
        i128::from(((bits << spare) as i64) >> spare)
    } else {
        i128::from((bits << spare) >> spare)
    }
}

fn clamp(exact: i128, ty: DataType) -> i128 {
    let bits = 8 * ty.bytes();
    if ty.is_signed_int() {
        exact.clamp(-1 << (bits - 1), (1 << (bits - 1)) - 1)
    } else {
        exact.clamp(0, (1 << bits) - 1)
    }
}

/// An integer source and its poison, both extended.
fn integer(operand: &Operand, value: Value) -> (i128, u64) {
    let mut number = extend(value.bits, operand.ty);
    let mut poison = extend(value.poison, operand.ty) as u64;
    if operand.abs {
        (number, poison) = (number.abs(), all_if_any(poison));
    }
    if operand.negate {
        (number, poison) = (-number, upwards(poison));
    }
    if operand.invert {
        number = !number;
    }
    (number, poison)
}

/// A float source's bits after its modifiers, which touch only the sign.
fn float_bits(operand: &Operand, bits: u64) -> u64 {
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
fn encode_float(number: f64, ty: DataType) -> u64 {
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

fn float_source(operand: &Operand, value: Value) -> f64 {
    flushed(
        decode_float(float_bits(operand, value.bits), operand.ty),
        operand.ty,
    )
}

/// A source as a comparison sees it.
fn number(operand: &Operand, value: Value) -> (Number, u64) {
    if operand.ty.is_float() {
        (
            Number::Float(float_source(operand, value)),
            all_if_any(value.poison),
        )
    } else {
        let (number, poison) = integer(operand, value);
        (Number::Integer(number), poison)
    }
}

fn holds(condition: Condition, a: Number, b: Number) -> bool {
    match condition {
        Condition::Eq => a == b,
        Condition::Ne => a != b,
        Condition::Gt => a > b,
        Condition::Ge => a >= b,
        Condition::Lt => a < b,
        Condition::Le => a <= b,
        Condition::Unordered => a.partial_cmp(&b).is_none(),
        Condition::Overflow => false,
    }
}

/// The outcome of a comparison, as all ones or all zeros.
fn verdict(condition: Condition, a: Number, b: Number, poison: u64) -> Value {
    // One defined bit that differs settles an equality, whatever the others hold.
    let settled = match (condition, a, b) {
        (Condition::Eq | Condition::Ne, Number::Integer(a), Number::Integer(b)) => {
            (a ^ b) as u64 & !poison != 0
        }
        _ => false,
    };
    let bits = if holds(condition, a, b) { u64::MAX } else { 0 };
    tainted(bits, if settled { 0 } else { all_if_any(poison) })
}

fn compare(alu: &Alu, inputs: &Inputs) -> Outputs {
    let (a, a_poison) = number(&alu.srcs[0], inputs.srcs[0]);
    let (b, b_poison) = number(&alu.srcs[1], inputs.srcs[1]);
    let result = match alu.condition {
        Some(condition) => verdict(condition, a, b, a_poison | b_poison),
        None => Value::POISON,
    };
    Outputs {
        result,
        accumulator: result,
        flag: result,
    }
}

fn select(alu: &Alu, inputs: &Inputs) -> Outputs {
    let Some(condition) = alu.condition else {
        let chosen = usize::from(inputs.choice.bits & 1 == 0);
        let mut outputs = convert(alu, &alu.srcs[chosen], inputs.srcs[chosen]);
        let decider = if inputs.choice.poison & 1 == 0 {
            inputs.srcs[chosen]
        } else {
            (outputs.result.poison, outputs.accumulator.poison) = (u64::MAX, u64::MAX);
            inputs.choice
        };
        outputs.result.first_reader = decider.first_reader;
        return outputs;
    };
    let (a, a_poison) = number(&alu.srcs[0], inputs.srcs[0]);
    let (b, b_poison) = number(&alu.srcs[1], inputs.srcs[1]);
    // A minimum or maximum prefers the operand that is not NaN (manual, page 214).
    let b_is_nan = matches!(b, Number::Float(b) if b.is_nan());
    let computed = Computed {
        number: if holds(condition, a, b) || b_is_nan {
            a
        } else {
            b
        },
        poison: all_if_any(a_poison | b_poison),
    };
    finish(alu, computed)
}

/// A `mov`. Between equal types it keeps every bit.
fn convert(alu: &Alu, operand: &Operand, value: Value) -> Outputs {
    if !operand.ty.is_float() {
        let (number, poison) = integer(operand, value);
        let number = Number::Integer(number);
        return finish(alu, Computed { number, poison });
    }
    let bits = float_bits(operand, value.bits);
    let computed = Computed {
        number: Number::Float(float_source(operand, value)),
        poison: all_if_any(value.poison),
    };
    let mut outputs = finish(alu, computed);
    if operand.ty == alu.dst.ty && !alu.saturate {
        outputs.result = tainted(bits, value.poison);
        outputs.accumulator = outputs.result;
    }
    outputs
}

fn integer_arithmetic(alu: &Alu, target: Target, inputs: &Inputs) -> Computed {
    let [(a, pa), (b, pb), (c, pc)] = [0, 1, 2].map(|i| integer(&alu.srcs[i], inputs.srcs[i]));
    let any = all_if_any(pa | pb | pc);
    let dword = a as u32;
    let (number, poison) = match alu.opcode {
        Opcode::Not => (!a, pa),
        Opcode::And => (a & b, pa & (pb | b as u64) | pb & a as u64),
        Opcode::Or => (a | b, pa & (pb | !b as u64) | pb & !a as u64),
        Opcode::Xor => (a ^ b, pa | pb),
        Opcode::Shl | Opcode::Shr | Opcode::Asr => shift(alu, (a, pa), (b, pb)),
        Opcode::Add => (a + b, upwards(pa | pb)),
        Opcode::Avg => ((a + b + 1) >> 1, any),
        Opcode::Mul => multiply(alu, target, (a, pa), (b, pb)),
        Opcode::Mac => {
            let (product, poison) = multiply(alu, target, (a, pa), (b, pb));
            let sum = product.wrapping_add(i128::from(inputs.accumulator.bits as i64));
            (sum, upwards(poison | inputs.accumulator.poison))
        }
        Opcode::Lzd => (dword.leading_zeros().into(), any),
        Opcode::Fbh => (
            position(if a < 0 { !dword } else { dword }, u32::leading_zeros),
            any,
        ),
        Opcode::Fbl => (position(dword, u32::trailing_zeros), any),
        Opcode::Cbit => (dword.count_ones().into(), any),
        Opcode::Bfrev => (
            dword.reverse_bits().into(),
            (pa as u32).reverse_bits().into(),
        ),
        Opcode::Bfi1 => (((1 << (a & 31)) - 1) << (b & 31), any),
        Opcode::Bfi2 => ((b << (dword.trailing_zeros() & 31)) & a | c & !a, any),
        Opcode::Bfe => (
            bit_field(c, (b & 31) as u32, (a & 31) as u32, alu.srcs[2].ty),
            any,
        ),
        // A zero divisor gives the nearest representable quotient (manual, page 194).
        Opcode::Math(MathFunction::IntQuotient) => {
            let limit = clamp(if a < 0 { i128::MIN } else { i128::MAX }, alu.dst.ty);
            (a.checked_div(b).unwrap_or(limit), any)
        }
        Opcode::Math(MathFunction::IntRemainder) => (a.checked_rem(b).unwrap_or(a), any),
        _ => (0, u64::MAX),
    };
    let number = Number::Integer(number);
    Computed { number, poison }
}

fn position(bits: u32, count: fn(u32) -> u32) -> i128 {
    (if bits == 0 { u32::MAX } else { count(bits) }).into()
}

fn bit_field(from: i128, offset: u32, width: u32, ty: DataType) -> i128 {
    let field = (from >> offset) & ((1 << width) - 1);
    let negative = ty.is_signed_int() && width > 0 && field >> (width - 1) != 0;
    if negative {
        field - (1 << width)
    } else {
        field
    }
}

fn shift(alu: &Alu, (a, pa): (i128, u64), (b, pb): (i128, u64)) -> (i128, u64) {
    let width = if alu.dst.ty.bytes() == 8 || alu.srcs[0].ty.bytes() == 8 {
        64
    } else {
        32
    };
    let count_mask = width as u64 - 1;
    let count = (b as u64 & count_mask) as u32;
    let (number, poison) = match alu.opcode {
        Opcode::Shl => (a << count, pa << count),
        Opcode::Asr if alu.srcs[0].ty.is_signed_int() => (a >> count, (pa as i64 >> count) as u64),
        _ => (
            ((a as u64 & low_bits(width)) >> count).into(),
            (pa & low_bits(width)) >> count,
        ),
    };
    (number, poison | all_if_any(pb & count_mask))
}

/// Before Gen8 the multiplier reads 16 bits of a dword in src1 (manual, pages 198 and 199).
pub fn truncates_multiplier(alu: &Alu, target: Target) -> bool {
    !target.caps().full_multiply && alu.srcs[1].ty.bytes() == 4
}

fn multiply(alu: &Alu, target: Target, (a, pa): (i128, u64), b: (i128, u64)) -> (i128, u64) {
    let (b, pb) = if truncates_multiplier(alu, target) {
        (b.0 & 0xffff, b.1 & 0xffff)
    } else {
        b
    };
    let by_zero = (a, pa) == (0, 0) || (b, pb) == (0, 0);
    (
        a.wrapping_mul(b),
        if by_zero { 0 } else { upwards(pa | pb) },
    )
}

/// The instructions that leave one dword in the destination and another in the accumulator.
fn two_results(alu: &Alu, inputs: &Inputs) -> Outputs {
    let [(a, pa), (b, pb)] = [0, 1].map(|i| integer(&alu.srcs[i], inputs.srcs[i]));
    let poison = upwards(pa | pb);
    let (number, poison, accumulator) = match alu.opcode {
        Opcode::Addc => (
            a + b,
            poison,
            tainted(((a + b) >> 32) as u64, all_if_any(poison)),
        ),
        Opcode::Subb => (a - b, poison, tainted((a < b).into(), all_if_any(poison))),
        _ => {
            // `mul` left src0 times the low word of src1, so this completes the product.
            let rest = a.wrapping_mul(b & !0xffff) as u64;
            let product = inputs.accumulator.bits.wrapping_add(rest);
            let poison = upwards(poison | inputs.accumulator.poison);
            let high = extend(product >> 32, alu.dst.ty);
            (high, all_if_any(poison), tainted(product, poison))
        }
    };
    let number = Number::Integer(number);
    Outputs {
        accumulator,
        ..finish(alu, Computed { number, poison })
    }
}

fn float_arithmetic(alu: &Alu, inputs: &Inputs) -> Computed {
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
fn first_approximation(alu: &Alu, function: MathFunction, inputs: &Inputs) -> Outputs {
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

/// Saturates a result, converts it to the destination's type, and tests its condition.
fn finish(alu: &Alu, Computed { number, poison }: Computed) -> Outputs {
    let ty = alu.dst.ty;
    if ty.is_float() {
        let number = match number {
            Number::Float(number) => number,
            Number::Integer(number) if ty == DataType::DF => number as f64,
            Number::Integer(number) => f64::from(number as f32),
        };
        let number = match alu.saturate {
            true if number > 0.0 => number.min(1.0),
            true => 0.0,
            false => number,
        };
        let result = tainted(encode_float(number, ty), all_if_any(poison));
        let flag = alu.condition.map_or(Value::default(), |condition| {
            let rounded = decode_float(result.bits, ty);
            verdict(
                condition,
                Number::Float(rounded),
                Number::Float(0.0),
                result.poison,
            )
        });
        let accumulator = result;
        return Outputs {
            result,
            accumulator,
            flag,
        };
    }
    let (exact, poison) = match number {
        Number::Float(number) => (clamp(number as i128, ty), all_if_any(poison)),
        Number::Integer(number) if alu.saturate => (clamp(number, ty), all_if_any(poison)),
        Number::Integer(number) => (number, poison),
    };
    let result = tainted(exact as u64, poison);
    Outputs {
        result,
        accumulator: result,
        flag: alu.condition.map_or(Value::default(), |test| {
            integer_flag(test, exact, poison, ty)
        }),
    }
}

fn integer_flag(condition: Condition, exact: i128, poison: u64, ty: DataType) -> Value {
    let (truncated, zero) = (extend(exact as u64, ty), Number::Integer(0));
    if condition == Condition::Overflow {
        return tainted((truncated != exact).into(), all_if_any(poison));
    }
    let poison = extend(poison, ty) as u64;
    let mut flag = verdict(condition, Number::Integer(truncated), zero, poison);
    // The manual does not say whether the sign is taken before or after an overflow.
    let orders = !matches!(condition, Condition::Eq | Condition::Ne);
    if orders && holds(condition, Number::Integer(exact), zero) != (flag.bits != 0) {
        flag.poison = u64::MAX;
    }
    flag
}
