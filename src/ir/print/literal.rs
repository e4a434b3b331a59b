//! Prints immediates, strings and names so that they read back exactly.

use std::fmt::{self, Display, Formatter, LowerExp, Write};

use half::f16;

use crate::ir::{Name, Type};

/// The value of a `LOADI`.
pub struct Immediate {
    pub bits: u64,
    pub ty: Type,
}

impl Display for Immediate {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let Immediate { bits, ty } = *self;
        match ty {
            Type::Half => write!(f, "half({})", FloatBits { bits, ty }),
            Type::Float | Type::Double => FloatBits { bits, ty }.fmt(f),
            _ if ty.is_signed_int() => {
                let unused = 64 - ty.bits();
                write!(f, "{}", (bits << unused) as i64 >> unused)
            }
            _ => write!(f, "{bits}"),
        }
    }
}

/// A float as C's `%g` prints it, with enough digits to be exact. A NaN with a payload is raw bits.
pub struct FloatBits {
    pub bits: u64,
    pub ty: Type,
}

impl Display for FloatBits {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let FloatBits { bits, ty } = *self;
        let (value, quiet_nan) = match ty {
            Type::Half => (f16::from_bits(bits as u16).to_f64(), 0x7e00),
            Type::Float => (f32::from_bits(bits as u32).into(), 0x7fc0_0000),
            _ => (f64::from_bits(bits), 0x7ff8 << 48),
        };
        let sign = 1 << (ty.bits() - 1);
        match ty {
            _ if bits == quiet_nan => f.write_str("nan"),
            _ if bits == quiet_nan | sign => f.write_str("-nan"),
            _ if value.is_nan() => write!(f, "{bits:#x}"),
            Type::Half => f.write_str(&six_digits(value)),
            Type::Float => f.write_str(&exact_digits(value as f32)),
            _ => f.write_str(&exact_digits(value)),
        }
    }
}

/// C's `%g`, which is how a stock dump prints every float.
pub fn six_digits(value: f64) -> String {
    general_format(&format!("{value:.5e}"))
}

fn exact_digits<F: LowerExp + Into<f64> + std::str::FromStr + PartialEq + Copy>(
    value: F,
) -> String {
    let short = six_digits(value.into());
    match short.parse::<F>() {
        Ok(read_back) if read_back == value => short,
        _ => general_format(&format!("{value:e}")),
    }
}

/// Rewrites Rust's `{:e}` as `%g` with that many digits.
fn general_format(scientific: &str) -> String {
    let Some((mantissa, exponent)) = scientific.split_once('e') else {
        return scientific.to_owned();
    };
    let exponent: i32 = exponent.parse().expect("`{:e}` prints an exponent");
    let sign = if mantissa.starts_with('-') { "-" } else { "" };
    let digits: String = mantissa.chars().filter(char::is_ascii_digit).collect();
    let join = |whole: &str, fraction: &str| match fraction.trim_end_matches('0') {
        "" => format!("{sign}{whole}"),
        fraction => format!("{sign}{whole}.{fraction}"),
    };
    if exponent < -4 || exponent >= digits.len() as i32 {
        format!("{}e{exponent:+03}", join(&digits[..1], &digits[1..]))
    } else if exponent < 0 {
        join("0", &("0".repeat((-exponent - 1) as usize) + &digits))
    } else {
        let (whole, fraction) = digits.split_at(exponent as usize + 1);
        join(whole, fraction)
    }
}

/// A string in double quotes, with C's escapes.
pub struct Quoted<'a>(pub &'a str);

impl Display for Quoted<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_char('"')?;
        for c in self.0.chars() {
            match c {
                '"' | '\\' => write!(f, "\\{c}")?,
                '\n' => f.write_str("\\n")?,
                '\t' => f.write_str("\\t")?,
                _ if c.is_ascii_control() => write!(f, "\\x{:02x}", c as u32)?,
                _ => f.write_char(c)?,
            }
        }
        f.write_char('"')
    }
}

/// The name of a function or argument, quoted unless it is one word.
pub struct Identifier<'a>(pub &'a str);

impl Display for Identifier<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let starts_word = |c: char| c.is_ascii_alphabetic() || c == '_';
        let in_word = |c: char| starts_word(c) || c.is_ascii_digit() || c == '.';
        match self.0.starts_with(starts_word) && self.0.chars().all(in_word) {
            true => f.write_str(self.0),
            false => Quoted(self.0).fmt(f),
        }
    }
}

impl Display for Name<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Name::Number(number) => Display::fmt(number, f),
            Name::Text(text) => f.write_str(text),
        }
    }
}

/// A register's or label's name after its `%` or `$`.
#[derive(Clone, Copy)]
pub struct Sigiled<'a>(pub char, pub Option<Name<'a>>);

impl Display for Sigiled<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_char(self.0)?;
        match self.1 {
            Some(name) => name.fmt(f),
            // Only a faulty pass makes one, and its output must still print.
            None => f.write_str("<unknown>"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn floats_print_as_c_does_but_exactly() {
        let cases: [(f32, &str); 9] = [
            (0.0, "0"),
            (-0.0, "-0"),
            (100_000.0, "100000"),
            (1e6, "1e+06"),
            (16_777_216.0, "16777216"),
            (4_294_967_296.0, "4.2949673e+09"),
            (0.0001, "0.0001"),
            (-9.536743e-7, "-9.536743e-07"),
            (f32::NEG_INFINITY, "-inf"),
        ];
        for (value, text) in cases {
            let (bits, ty) = (value.to_bits().into(), Type::Float);
            assert_eq!(Immediate { bits, ty }.to_string(), text);
        }
    }
}
