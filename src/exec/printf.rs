//! Reads the printf buffer, and formats its records as OpenCL C's `printf` does.
//!
//! The layout is Beignet's (`ir/printf.cpp`). The first dword counts the bytes in use. Each record
//! is [`MAGIC`], its size in bytes and the number of its format, and then its arguments: two dwords
//! for a 64-bit value, and one for any other.

use std::fmt::Write;

use super::memory::from_le_bytes;
use crate::ir::{Type, eval};

pub const MAGIC: u32 = 0xAABB_CCDD;
/// The greatest width or precision that a conversion may ask for.
const MAX_WIDTH: usize = 1024;

/// The text of each record in `buffer`. One whose format is not known is printed raw. Records that
/// did not fit in the buffer are left out. `None` means that the buffer holds something else.
pub(super) fn records(buffer: &[u8], formats: &[String]) -> Option<Vec<String>> {
    let dword = |bytes: &[u8]| from_le_bytes(bytes) as u32;
    let used = buffer.get(..4).map_or(0, dword) as usize;
    let dwords: Vec<_> = buffer[..used.min(buffer.len())]
        .chunks_exact(4)
        .map(dword)
        .collect();
    let mut rest = dwords.get(1..).unwrap_or_default();
    let mut texts = Vec::new();
    while let [MAGIC, size @ 12..=u32::MAX, format, ..] = *rest
        && let Some((record, after)) = rest.split_at_checked(size as usize / 4)
    {
        let arguments = &record[3..];
        texts.push(match formats.get(format as usize) {
            Some(format) => formatted(format, arguments),
            None => raw(format, arguments),
        });
        rest = after;
    }
    let is_log = buffer.is_empty() || !texts.is_empty();
    (is_log && (rest.is_empty() || used > buffer.len())).then_some(texts)
}

fn raw(format: u32, arguments: &[u32]) -> String {
    let mut text = format!("printf record {format}:");
    for dword in arguments {
        let _ = write!(text, " {dword:#010x}");
    }
    text + "\n"
}

/// A conversion that cannot be read, or that has no argument left, is printed as it is written.
fn formatted(mut format: &str, arguments: &[u32]) -> String {
    let mut arguments = arguments.iter().copied();
    let mut text = String::new();
    while let Some((before, after)) = format.split_once('%') {
        text.push_str(before);
        let converted = Conversion::parse(after)
            .and_then(|(conversion, rest)| Some((conversion.apply(&mut arguments)?, rest)));
        let (part, rest) =
            converted.unwrap_or(("%".into(), after.strip_prefix('%').unwrap_or(after)));
        text.push_str(&part);
        format = rest;
    }
    text + format
}

/// `%[flags][width][.precision][vN][length]specifier`.
struct Conversion<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    lanes: usize,
    length: &'a str,
    specifier: char,
}

/// Takes the leading characters of `text` that are among `set`.
fn take<'a>(text: &mut &'a str, set: &str) -> &'a str {
    let taken;
    (taken, *text) = text.split_at(text.find(|c| !set.contains(c)).unwrap_or(text.len()));
    taken
}

fn take_number(text: &mut &str) -> usize {
    take(text, "0123456789").parse().unwrap_or(0).min(MAX_WIDTH)
}

impl<'a> Conversion<'a> {
    /// Reads what follows a `%`, and returns the text after it too.
    fn parse(mut text: &'a str) -> Option<(Self, &'a str)> {
        let text = &mut text;
        let conversion = Self {
            flags: take(text, "-+ #0"),
            width: take_number(text),
            precision: (take(text, ".") == ".").then(|| take_number(text)),
            lanes: if take(text, "v") == "v" {
                take_number(text)
            } else {
                1
            },
            length: take(text, "hl"),
            specifier: text
                .chars()
                .next()
                .filter(|&c| "diouxXcpfFeEgGaA".contains(c))?,
        };
        Some((conversion, &text[1..]))
    }

    fn has(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }

    fn argument_type(&self) -> Type {
        let by_length = |[byte, word, dword, qword]: [Type; 4]| match self.length {
            "hh" => byte,
            "h" => word,
            "l" | "ll" => qword,
            _ => dword,
        };
        match self.specifier {
            'd' | 'i' => by_length([Type::I8, Type::I16, Type::I32, Type::I64]),
            'o' | 'u' | 'x' | 'X' | 'c' | 'p' => {
                by_length([Type::U8, Type::U16, Type::U32, Type::U64])
            }
            _ => by_length([Type::Float, Type::Half, Type::Float, Type::Double]),
        }
    }

    fn apply(&self, arguments: &mut impl Iterator<Item = u32>) -> Option<String> {
        let ty = self.argument_type();
        let mut lanes = Vec::new();
        for _ in 0..self.lanes {
            let mut bits = u64::from(arguments.next()?);
            if ty.bytes() == 8 {
                bits |= u64::from(arguments.next()?) << 32;
            }
            bits &= eval::mask(ty);
            lanes.push(match ty.is_float() {
                true => self.float(eval::float_value(ty, bits)),
                false => self.integer(eval::int_value(ty, bits)),
            });
        }
        let text = lanes.join(",");
        Some(if self.specifier.is_ascii_uppercase() {
            text.to_uppercase()
        } else {
            text
        })
    }

    fn sign(&self, negative: bool) -> &'static str {
        match (negative, self.has('+'), self.has(' ')) {
            (true, ..) => "-",
            (_, true, _) => "+",
            (_, _, true) => " ",
            _ => "",
        }
    }

    fn pad(&self, prefix: &str, digits: &str, may_use_zeros: bool) -> String {
        let width = self.width.saturating_sub(prefix.len());
        if self.has('-') {
            format!("{prefix}{digits:<width$}")
        } else if self.has('0') && may_use_zeros {
            format!("{prefix}{digits:0>width$}")
        } else {
            format!("{:>1$}", [prefix, digits].concat(), self.width)
        }
    }

    fn integer(&self, value: i128) -> String {
        let (size, least) = (value.unsigned_abs(), self.precision.unwrap_or(1));
        let digits = match self.specifier {
            'c' => return self.pad("", &char::from(value as u8).to_string(), false),
            _ if size == 0 && least == 0 => String::new(),
            'o' => format!("{size:0least$o}"),
            'x' | 'X' | 'p' => format!("{size:0least$x}"),
            _ => format!("{size:0least$}"),
        };
        let prefix = match self.specifier {
            'd' | 'i' => self.sign(value < 0),
            'o' if self.has('#') && !digits.starts_with('0') => "0",
            'x' | 'X' if self.has('#') && size != 0 => "0x",
            'p' => "0x",
            _ => "",
        };
        self.pad(prefix, &digits, self.precision.is_none())
    }

    fn float(&self, value: f64) -> String {
        let (sign, size) = (self.sign(value.is_sign_negative()), value.abs());
        if !size.is_finite() {
            return self.pad(sign, if size.is_nan() { "nan" } else { "inf" }, false);
        }
        let precision = self.precision.unwrap_or(6);
        let (mut digits, exponent) = match self.specifier.to_ascii_lowercase() {
            'a' => {
                return self.pad(
                    &format!("{sign}0x"),
                    &hexadecimal(size, self.precision),
                    true,
                );
            }
            'f' => (format!("{size:.precision$}"), None),
            'e' => scientific(size, precision),
            _ => general(size, precision.max(1), self.has('#')),
        };
        if self.has('#') && !digits.contains('.') {
            digits.push('.');
        }
        if let Some(exponent) = exponent {
            let _ = write!(digits, "e{exponent:+03}");
        }
        self.pad(sign, &digits, true)
    }
}

fn scientific(size: f64, precision: usize) -> (String, Option<i32>) {
    let text = format!("{size:.precision$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
    (digits.into(), exponent.parse().ok())
}

/// `%g`: whichever of `%e` and `%f` suits the exponent.
fn general(size: f64, significant: usize, keeps_zeros: bool) -> (String, Option<i32>) {
    let (digits, exponent) = match scientific(size, significant - 1) {
        (_, Some(exponent)) if (-4..significant as i32).contains(&exponent) => (
            format!("{size:.*}", (significant as i32 - 1 - exponent) as usize),
            None,
        ),
        scientific => scientific,
    };
    match digits.contains('.') && !keeps_zeros {
        true => (
            digits.trim_end_matches('0').trim_end_matches('.').into(),
            exponent,
        ),
        false => (digits, exponent),
    }
}

/// `%a`, less its `0x`.
fn hexadecimal(size: f64, precision: Option<usize>) -> String {
    const DIGITS: usize = 13;
    let biased = (size.to_bits() >> 52) as i32;
    let exponent = if size == 0.0 { 0 } else { biased.max(1) - 1023 };
    let mantissa = size.to_bits() & ((1 << 52) - 1) | u64::from(biased != 0) << 52;
    let needed = DIGITS.saturating_sub(mantissa.trailing_zeros() as usize / 4);
    let precision = precision.unwrap_or(needed);
    let unit = (1u64 << (4 * DIGITS.saturating_sub(precision))) as f64;
    let rounded = ((mantissa as f64 / unit).round_ties_even() * unit) as u64;
    let fraction = format!("{:013x}", rounded & ((1 << 52) - 1));
    let point = if precision == 0 { "" } else { "." };
    format!(
        "{}{point}{fraction:0<precision$.precision$}p{exponent:+}",
        rounded >> 52
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn integers_are_formatted_as_c_formats_them() {
        let minus_5 = -5i32 as u32;
        assert_eq!(
            formatted("%d|%5d|%-5d|%05d|%+.3d", &[minus_5; 5]),
            "-5|   -5|-5   |-0005|-005"
        );
        assert_eq!(
            formatted("%u %#x %#X %#o %c", &[minus_5, 255, 255, 8, 65]),
            "4294967291 0xff 0XFF 010 A"
        );
        assert_eq!(
            formatted("%hhd %hu %ld", &[200, 0x1_0002, 0, 1]),
            "-56 2 4294967296"
        );
        assert_eq!(formatted("%v3hld", &[1, 2, 3]), "1,2,3");
    }

    #[test]
    fn floats_are_formatted_as_c_formats_them() {
        let show = |format, value: f32| formatted(format, &[value.to_bits(); 4]);
        assert_eq!(
            show("%f %.1f %e %g", 1234.5),
            "1234.500000 1234.5 1.234500e+03 1234.5"
        );
        assert_eq!(
            show("%g %G %#.3g %08.2f", -1e-5),
            "-1e-05 -1E-05 -1.00e-05 -0000.00"
        );
        assert_eq!(
            show("%a %.0a %.3A %g", 100.0),
            "0x1.9p+6 0x2p+6 0X1.900P+6 100"
        );
        assert_eq!(show("%f %05F", f32::INFINITY), "inf   INF");
    }

    #[test]
    fn what_cannot_be_converted_stays_as_written() {
        assert_eq!(formatted("100%% %s %d %d %", &[7]), "100% %s 7 %d %");
    }
}
