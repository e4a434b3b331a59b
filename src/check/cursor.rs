//! A position in the text of a directive, and the error that points at one.

use std::ops::Range;

/// Parentheses nest at most this deep, in regular expressions and in numeric ones.
pub(super) const MAX_NESTING: usize = 50;

/// A fault in a check file or in a pattern from the command line.
#[derive(Debug)]
pub(super) struct SyntaxError {
    pub span: Range<usize>,
    pub message: String,
    /// FileCheck gives one syntax error, a stray `]`, the status of a failed check.
    pub counts_as_mismatch: bool,
}

impl SyntaxError {
    pub fn new(span: Range<usize>, message: impl Into<String>) -> Self {
        Self {
            span,
            message: message.into(),
            counts_as_mismatch: false,
        }
    }
}

pub(super) type Parsed<T> = Result<T, SyntaxError>;

/// The unread part of a span of text. Positions count from the start of the whole text.
#[derive(Clone, Copy)]
pub(super) struct Cursor<'a> {
    text: &'a [u8],
    pub position: usize,
}

impl<'a> Cursor<'a> {
    pub fn new(text: &'a [u8], span: Range<usize>) -> Self {
        Self {
            text: &text[..span.end],
            position: span.start,
        }
    }

    pub fn span(&self) -> Range<usize> {
        self.position..self.text.len()
    }

    pub fn rest(&self) -> &'a [u8] {
        &self.text[self.position..]
    }

    pub fn is_empty(&self) -> bool {
        self.rest().is_empty()
    }

    pub fn peek(&self) -> Option<u8> {
        self.rest().first().copied()
    }

    pub fn next_byte(&mut self) -> Option<u8> {
        self.peek().inspect(|_| self.position += 1)
    }

    pub fn sees(&self, expected: &str) -> bool {
        self.rest().starts_with(expected.as_bytes())
    }

    pub fn eat(&mut self, expected: &str) -> bool {
        let seen = self.sees(expected);
        if seen {
            self.position += expected.len();
        }
        seen
    }

    /// How far ahead `needle` next occurs.
    pub fn find(&self, needle: &str) -> Option<usize> {
        memchr::memmem::find(self.rest(), needle.as_bytes())
    }

    /// Splits off the next `len` bytes.
    pub fn take(&mut self, len: usize) -> Self {
        self.position += len;
        Self::new(self.text, self.position - len..self.position)
    }

    pub fn take_while(&mut self, wanted: impl Fn(u8) -> bool) -> Self {
        self.take(self.rest().iter().take_while(|&&byte| wanted(byte)).count())
    }

    /// Splits off what stands before `separator`, and skips the separator.
    pub fn take_until(&mut self, separator: &str) -> Option<Self> {
        let before = self.take(self.find(separator)?);
        self.position += separator.len();
        Some(before)
    }

    pub fn skip_blanks(&mut self) {
        self.take_while(is_blank);
    }

    pub fn trim_end(&mut self) {
        while self.rest().last().copied().is_some_and(is_blank) {
            self.text = &self.text[..self.text.len() - 1];
        }
    }

    /// Reads the digits that follow. `None` if there are none, or if they do not fit.
    pub fn integer(&mut self, radix: u32) -> Option<u64> {
        let digits = self.take_while(|byte| char::from(byte).is_digit(radix));
        u64::from_str_radix(&digits.to_text(), radix).ok()
    }

    pub fn to_text(self) -> String {
        String::from_utf8_lossy(self.rest()).into_owned()
    }

    /// An error that underlines all the unread text.
    pub fn error<T>(&self, message: impl Into<String>) -> Parsed<T> {
        Err(SyntaxError::new(self.span(), message))
    }
}

pub(super) fn is_blank(byte: u8) -> bool {
    matches!(byte, b' ' | b'\t')
}
