//! Numeric blocks, `[[#%x,NAME:A+1]]`: their formats, their expressions and the values of those.

use std::fmt;

use super::cursor::{Cursor, MAX_NESTING, Parsed, SyntaxError};
use super::variables::{Declarations, Values, parse_name};

/// Holds every value that FileCheck allows: those of `i64` and of `u64`.
pub(super) type Number = i128;

/// No regular expression can ask for more digits than this.
const MAX_PRECISION: u64 = 255;

#[derive(Clone, Copy, Default, PartialEq)]
enum Conversion {
    #[default]
    Unsigned,
    Signed,
    LowerHex,
    UpperHex,
}

/// How a number is spelt in the input.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) struct Format {
    conversion: Conversion,
    /// The least number of digits.
    precision: usize,
    has_0x: bool,
}

impl Format {
    fn is_hex(self) -> bool {
        matches!(self.conversion, Conversion::LowerHex | Conversion::UpperHex)
    }

    fn prefix(self) -> &'static str {
        if self.has_0x { "0x" } else { "" }
    }

    /// A POSIX regular expression for any number in this format.
    pub fn wildcard(self) -> String {
        let (prefix, letters) = match self.conversion {
            Conversion::Unsigned => ("", ""),
            Conversion::Signed => ("-?", ""),
            Conversion::LowerHex => (self.prefix(), "a-f"),
            Conversion::UpperHex => (self.prefix(), "A-F"),
        };
        match self.precision {
            0 => format!("{prefix}[0-9{letters}]+"),
            digits => format!("{prefix}([1-9{letters}][0-9{letters}]*)?[0-9{letters}]{{{digits}}}"),
        }
    }

    fn holds(self, value: Number) -> bool {
        match self.conversion {
            Conversion::Signed => i64::try_from(value).is_ok(),
            _ => u64::try_from(value).is_ok(),
        }
    }

    pub fn spell(self, value: Number) -> Result<String, String> {
        if !self.holds(value) {
            return Err(format!("{value} cannot be written in the format {self}"));
        }
        let (prefix, width, size) = (self.prefix(), self.precision, value.unsigned_abs());
        Ok(match self.conversion {
            Conversion::LowerHex => format!("{prefix}{size:0width$x}"),
            Conversion::UpperHex => format!("{prefix}{size:0width$X}"),
            _ if value < 0 => format!("-{size:0width$}"),
            _ => format!("{size:0width$}"),
        })
    }

    pub fn read(self, text: &[u8]) -> Result<Number, String> {
        let text = String::from_utf8_lossy(text);
        let radix = if self.is_hex() { 16 } else { 10 };
        text.strip_prefix(self.prefix())
            .and_then(|digits| Number::from_str_radix(digits, radix).ok())
            .filter(|&value| self.holds(value))
            .ok_or_else(|| format!("`{text}` is not a 64-bit number in the format {self}"))
    }
}

impl fmt::Display for Format {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(if self.has_0x { "%#" } else { "%" })?;
        if self.precision > 0 {
            write!(f, ".{}", self.precision)?;
        }
        f.write_str(match self.conversion {
            Conversion::Unsigned => "u",
            Conversion::Signed => "d",
            Conversion::LowerHex => "x",
            Conversion::UpperHex => "X",
        })
    }
}

type Operator = fn(Number, Number) -> Option<Number>;

const FUNCTIONS: [(&str, Operator); 6] = [
    ("add", Number::checked_add),
    ("div", Number::checked_div),
    ("max", |left, right| Some(left.max(right))),
    ("min", |left, right| Some(left.min(right))),
    ("mul", Number::checked_mul),
    ("sub", Number::checked_sub),
];

enum Term {
    Literal(Number),
    Variable(String),
    Apply(Operator),
}

/// An expression in postfix order.
pub(super) struct Expression {
    terms: Vec<Term>,
    pub text: String,
}

impl Expression {
    pub fn evaluate(&self, values: &Values) -> Result<Number, String> {
        let mut stack = Vec::new();
        for term in &self.terms {
            let value = match term {
                Term::Literal(value) => *value,
                Term::Variable(name) => values.number(name)?,
                Term::Apply(operator) => {
                    let operands = stack.split_off(stack.len() - 2);
                    operator(operands[0], operands[1])
                        .filter(|value| (i64::MIN.into()..=u64::MAX.into()).contains(value))
                        .ok_or_else(|| format!("`{}` overflows or divides by zero", self.text))?
                }
            };
            stack.push(value);
        }
        Ok(stack[0])
    }
}

/// What stands between `[[#` and `]]`.
pub(super) struct Block {
    pub format: Format,
    pub defines: Option<String>,
    /// `None` matches any number.
    pub expression: Option<Expression>,
}

/// Parses a block on `line` of the check file, or with `None` on the command line.
pub(super) fn parse_block(
    mut cursor: Cursor,
    line: Option<usize>,
    declarations: &mut Declarations,
) -> Parsed<Block> {
    let (mut format, mut is_explicit) = (Format::default(), false);
    let call = cursor.find("(").unwrap_or(usize::MAX);
    if let Some(comma) = cursor.find(",").filter(|&comma| comma < call) {
        (format, is_explicit) = parse_format(cursor.take(comma))?;
        cursor.eat(",");
    }
    let definition = cursor.take_until(":");
    cursor.skip_blanks();
    let has_constraint = cursor.eat("==");
    cursor.skip_blanks();
    cursor.trim_end();

    let mut expression = None;
    if !cursor.is_empty() {
        let (parsed, formats) = parse_expression(cursor, line, declarations)?;
        if let (false, Some(&first)) = (is_explicit, formats.first()) {
            if let Some(other) = formats.iter().find(|&&other| other != first) {
                return cursor.error(format!(
                    "the operands have the formats {first} and {other}; choose one, as in `[[#{first},...]]`"
                ));
            }
            format = first;
        }
        expression = Some(parsed);
    } else if has_constraint {
        return cursor.error("expected an expression after `==`");
    }
    let defines = definition
        .map(|name| declarations.define_number(name, format, line))
        .transpose()?;
    Ok(Block {
        format,
        defines,
        expression,
    })
}

/// Parses the older spelling, `[[@LINE]]` or `[[@LINE+1]]`.
pub(super) fn parse_line_block(
    cursor: Cursor,
    line: Option<usize>,
    declarations: &mut Declarations,
) -> Parsed<Block> {
    let mut offset = cursor;
    let mut is_valid = offset.eat("@LINE");
    let mut term = Some(0);
    if offset.eat("+") {
        term = offset.integer(10).map(Number::from);
    } else if offset.eat("-") {
        term = offset.integer(10).map(|size| -Number::from(size));
    }
    is_valid &= offset.is_empty();
    let (true, Some(term)) = (is_valid, term) else {
        return cursor.error("expected `@LINE`, `@LINE+N` or `@LINE-N`");
    };
    let mut start = cursor;
    let mut block = parse_block(start.take("@LINE".len()), line, declarations)?;
    if let Some(expression) = &mut block.expression {
        let terms = [Term::Literal(term), Term::Apply(Number::checked_add)];
        expression.terms.extend(terms);
        expression.text = cursor.to_text();
    }
    Ok(block)
}

/// Also tells whether the format names a conversion, as `%.4` does not.
fn parse_format(mut cursor: Cursor) -> Parsed<(Format, bool)> {
    cursor.skip_blanks();
    cursor.trim_end();
    let whole = cursor;
    let malformed = || whole.error("expected a format such as `%u`, `%d`, `%x`, `%#X` or `%.8x`");
    if !cursor.eat("%") {
        return malformed();
    }
    let has_0x = cursor.eat("#");
    let precision = match cursor.eat(".").then(|| cursor.integer(10)) {
        None => 0,
        Some(Some(digits @ ..=MAX_PRECISION)) => digits as usize,
        Some(_) => return whole.error(format!("expected a precision up to {MAX_PRECISION}")),
    };
    let conversion = match cursor.rest() {
        b"" | b"u" => Conversion::Unsigned,
        b"d" => Conversion::Signed,
        b"x" => Conversion::LowerHex,
        b"X" => Conversion::UpperHex,
        _ => return malformed(),
    };
    let format = Format {
        conversion,
        precision,
        has_0x,
    };
    if has_0x && !format.is_hex() {
        return whole.error("`#` is only for the formats `%#x` and `%#X`");
    }
    Ok((format, !cursor.is_empty()))
}

/// Also returns the format of each variable used.
fn parse_expression(
    cursor: Cursor,
    line: Option<usize>,
    declarations: &mut Declarations,
) -> Parsed<(Expression, Vec<Format>)> {
    let mut parser = Parser {
        cursor,
        line,
        declarations,
        terms: Vec::new(),
        formats: Vec::new(),
    };
    parser.sum(0)?;
    if !parser.cursor.is_empty() {
        return parser.cursor.error("expected `+`, `-` or the end");
    }
    let (terms, text) = (parser.terms, cursor.to_text());
    Ok((Expression { terms, text }, parser.formats))
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    line: Option<usize>,
    declarations: &'a mut Declarations,
    terms: Vec<Term>,
    formats: Vec<Format>,
}

impl Parser<'_> {
    fn sum(&mut self, depth: usize) -> Parsed<()> {
        if depth > MAX_NESTING {
            let message = format!("parentheses nest deeper than {MAX_NESTING}");
            return self.cursor.error(message);
        }
        self.operand(depth)?;
        loop {
            self.cursor.skip_blanks();
            let operator = if self.cursor.eat("+") {
                Number::checked_add
            } else if self.cursor.eat("-") {
                Number::checked_sub
            } else {
                return Ok(());
            };
            self.operand(depth)?;
            self.terms.push(Term::Apply(operator));
        }
    }

    fn sum_before(&mut self, closer: &str, depth: usize) -> Parsed<()> {
        self.sum(depth + 1)?;
        match self.cursor.eat(closer) {
            true => Ok(()),
            false => (self.cursor).error(format!("expected `+`, `-` or `{closer}`")),
        }
    }

    fn operand(&mut self, depth: usize) -> Parsed<()> {
        self.cursor.skip_blanks();
        if self.cursor.eat("(") {
            return self.sum_before(")", depth);
        }
        let Ok(name) = parse_name(&mut self.cursor) else {
            return self.literal();
        };
        self.cursor.skip_blanks();
        if self.cursor.eat("(") {
            return self.call(name, depth);
        }
        let format = self.declarations.use_number(name, self.line)?;
        self.formats.push(format);
        self.terms.push(match (name.rest(), self.line) {
            (b"@LINE", Some(line)) => Term::Literal(line as Number),
            _ => Term::Variable(name.to_text()),
        });
        Ok(())
    }

    fn call(&mut self, name: Cursor, depth: usize) -> Parsed<()> {
        let function = FUNCTIONS.iter().find(|(known, _)| *known == name.to_text());
        let Some(&(_, operator)) = function else {
            return name.error("unknown function; there are add, sub, mul, div, min and max");
        };
        self.sum_before(",", depth)?;
        self.sum_before(")", depth)?;
        self.terms.push(Term::Apply(operator));
        Ok(())
    }

    fn literal(&mut self) -> Parsed<()> {
        let span = self.cursor.span();
        let sign = if self.cursor.eat("-") { -1 } else { 1 };
        let (radix, prefix_len) = match self.cursor.rest() {
            [b'0', b'x' | b'X', ..] => (16, 2),
            [b'0', b'b' | b'B', ..] => (2, 2),
            [b'0', b'o', ..] => (8, 2),
            [b'0', b'0'..=b'9', ..] => (8, 1),
            _ => (10, 0),
        };
        self.cursor.take(prefix_len);
        let value = (self.cursor.integer(radix))
            .map(|size| sign * Number::from(size))
            .filter(|&value| value >= i64::MIN.into())
            .ok_or_else(|| SyntaxError::new(span, "expected a variable or a 64-bit number"))?;
        self.terms.push(Term::Literal(value));
        Ok(())
    }
}
