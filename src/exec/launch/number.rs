//! Numbers as launches spell them: as C's `strtoll` and `strtod` read them, like piglit.

use std::fmt;

use crate::ir::{Type, eval};

/// Reads an integer: decimal, hexadecimal after `0x`, or octal after `0`.
pub(super) fn integer(text: &str) -> Option<i128> {
    let (negative, digits) = match text {
        "true" => return Some(1),
        "false" => return Some(0),
        _ => split_sign(text),
    };
    let (radix, digits) = match strip_hex(digits) {
        Some(digits) => (16, digits),
        None if digits.starts_with('0') => (8, digits),
        None => (10, digits),
    };
    let size = u64::from_str_radix(digits, radix)
        .ok()
        .filter(|_| !digits.starts_with('+'))?;
    Some(if negative {
        -i128::from(size)
    } else {
        size.into()
    })
}

/// Reads a decimal or hexadecimal float, an infinity or a NaN.
pub(super) fn float(text: &str) -> Option<f64> {
    let (negative, digits) = split_sign(text);
    match strip_hex(digits) {
        Some(digits) => hex_float(digits).map(|size| if negative { -size } else { size }),
        None => text.parse().ok(),
    }
}

fn split_sign(text: &str) -> (bool, &str) {
    (
        text.starts_with('-'),
        text.strip_prefix(['-', '+']).unwrap_or(text),
    )
}

fn strip_hex(text: &str) -> Option<&str> {
    text.strip_prefix("0x").or_else(|| text.strip_prefix("0X"))
}

fn hex_float(text: &str) -> Option<f64> {
    let (digits, exponent) = text.split_once(['p', 'P']).unwrap_or((text, "0"));
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mantissa = u128::from_str_radix(&[whole, fraction].concat(), 16).ok()?;
    let exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
    // Two steps, as the whole power of two may be out of range when the product is not.
    let exponent = exponent.clamp(-2000, 2000) as i32;
    Some(mantissa as f64 * 2f64.powi(exponent / 2) * 2f64.powi(exponent - exponent / 2))
}

/// Reads the bits of a scalar. An integer wraps to its type, on which piglit's own tests rely.
pub(super) fn scalar(ty: Type, text: &str) -> Option<u64> {
    if ty.is_float() {
        return Some(eval::float_bits(ty, float(text)?));
    }
    Some(integer(text)? as u64 & eval::mask(ty))
}

/// Prints a scalar's bits as the shortest text that reads back the same, but for a NaN's payload.
#[derive(Clone, Copy, Debug)]
pub struct Scalar(pub Type, pub u64);

impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Scalar(ty, bits) = *self;
        if !ty.is_float() {
            return write!(f, "{}", eval::int_value(ty, bits));
        }
        let value = eval::float_value(ty, bits);
        if value.is_nan() {
            return f.write_str(if value.is_sign_negative() {
                "-nan"
            } else {
                "nan"
            });
        }
        let single = format!("{:?}", value as f32);
        let text = match ty != Type::Double && scalar(ty, &single) == Some(bits) {
            true => single,
            false => format!("{value:?}"),
        };
        f.write_str(text.strip_suffix(".0").unwrap_or(&text))
    }
}
