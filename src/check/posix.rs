//! Translates POSIX extended regular expressions, as FileCheck reads them, for the `regex` crates.
//!
//! The dialects differ in quiet ways: in POSIX `\d` is the letter d, a backslash in brackets is
//! itself, and `[^a]` never matches a line break.

use super::cursor::{Cursor, MAX_NESTING, Parsed, SyntaxError};

/// POSIX's `RE_DUP_MAX`.
const MAX_REPEAT: u64 = 255;

const CLASSES: [&str; 12] = [
    "alnum", "alpha", "blank", "cntrl", "digit", "graph", "lower", "print", "punct", "space",
    "upper", "xdigit",
];

/// One factor of an expression. Each takes the longest text it can, from left to right.
#[derive(Debug, PartialEq)]
pub(super) enum Factor {
    Byte(u8),
    /// In the syntax of the `regex` crate, with Unicode off and `^` and `$` matching at each line.
    Regex(String),
}

pub(super) struct Translation {
    pub factors: Vec<Factor>,
    /// How many parenthesised groups the expression has.
    pub groups: usize,
}

pub(super) fn translate(cursor: Cursor) -> Parsed<Translation> {
    let mut parser = Parser { cursor, groups: 0 };
    let factors = parser.alternatives(0)?;
    if !parser.cursor.is_empty() {
        return parser.error("this `)` closes nothing; write `\\)` to match one");
    }
    let groups = parser.groups;
    Ok(Translation { factors, groups })
}

/// The `regex` crate's spelling of exactly these bytes.
pub(super) fn escape(bytes: &[u8]) -> String {
    let spell = |&byte: &u8| match byte.is_ascii_alphanumeric() {
        true => char::from(byte).to_string(),
        false => format!("\\x{byte:02x}"),
    };
    bytes.iter().map(spell).collect()
}

fn concatenate(factors: &[Factor]) -> String {
    let spell = |factor: &Factor| match factor {
        Factor::Byte(byte) => escape(&[*byte]),
        Factor::Regex(regex) => regex.clone(),
    };
    factors.iter().map(spell).collect()
}

struct Parser<'a> {
    cursor: Cursor<'a>,
    groups: usize,
}

impl Parser<'_> {
    fn error<T>(&self, message: &str) -> Parsed<T> {
        let rest = self.cursor.span();
        let span = rest.start..rest.end.min(rest.start + 1);
        Err(SyntaxError::new(span, format!("invalid regex: {message}")))
    }

    fn alternatives(&mut self, depth: usize) -> Parsed<Vec<Factor>> {
        let first = self.branch(depth)?;
        if !self.cursor.sees("|") {
            return Ok(first);
        }
        let mut branches = vec![concatenate(&first)];
        while self.cursor.eat("|") {
            branches.push(concatenate(&self.branch(depth)?));
        }
        Ok(vec![Factor::Regex(format!("(?:{})", branches.join("|")))])
    }

    fn branch(&mut self, depth: usize) -> Parsed<Vec<Factor>> {
        let start = self.cursor.position;
        let mut factors = Vec::new();
        while !matches!(self.cursor.peek(), None | Some(b'|' | b')')) {
            let repeatable = !self.cursor.sees("^");
            let atom = self.atom(depth)?;
            if repeatable && self.sees_repetition() {
                let repeated = format!("(?:{}){}", concatenate(&atom), self.repetition()?);
                factors.push(Factor::Regex(repeated));
            } else {
                factors.extend(atom);
            }
        }
        if self.cursor.position == start {
            return self.error("expected something to match here");
        }
        Ok(factors)
    }

    fn atom(&mut self, depth: usize) -> Parsed<Vec<Factor>> {
        if self.sees_repetition() {
            return self.error("there is nothing to repeat here");
        }
        let factor = match self.cursor.next_byte() {
            Some(b'(') => return self.group(depth + 1),
            Some(b'[') => Factor::Regex(self.bracket()?),
            Some(byte @ (b'.' | b'^' | b'$')) => Factor::Regex(char::from(byte).into()),
            Some(b'\\') => Factor::Byte(self.escaped()?),
            Some(byte) => Factor::Byte(byte),
            None => return self.error("expected something to match here"),
        };
        Ok(vec![factor])
    }

    fn escaped(&mut self) -> Parsed<u8> {
        if matches!(self.cursor.peek(), Some(b'1'..=b'9')) {
            return self.error("to match a text twice, write `[[NAME:regex]]`, then `[[NAME]]`");
        }
        let byte = self.cursor.next_byte();
        byte.map_or_else(|| self.error("expected a character after `\\`"), Ok)
    }

    fn group(&mut self, depth: usize) -> Parsed<Vec<Factor>> {
        if depth > MAX_NESTING {
            return self.error(&format!("parentheses nest deeper than {MAX_NESTING}"));
        }
        self.groups += 1;
        if self.cursor.eat(")") {
            return Ok(Vec::new());
        }
        let factors = self.alternatives(depth)?;
        self.expect(")")?;
        Ok(factors)
    }

    fn expect(&mut self, closer: &str) -> Parsed<()> {
        match self.cursor.eat(closer) {
            true => Ok(()),
            false => self.error(&format!("expected `{closer}`")),
        }
    }

    fn sees_repetition(&self) -> bool {
        matches!(
            self.cursor.rest(),
            [b'*' | b'+' | b'?', ..] | [b'{', b'0'..=b'9', ..]
        )
    }

    fn repetition(&mut self) -> Parsed<String> {
        if !self.cursor.eat("{") {
            return Ok(self.cursor.take(1).to_text());
        }
        let least = self.count(0)?;
        let most = if !self.cursor.eat(",") {
            least.to_string()
        } else if self.cursor.peek().is_some_and(|byte| byte.is_ascii_digit()) {
            self.count(least)?.to_string()
        } else {
            String::new()
        };
        if self.cursor.is_empty() {
            return self.error("expected `}`; the first `}}` ends a regex, so write `{{(a{2})}}`");
        }
        self.expect("}")?;
        Ok(format!("{{{least},{most}}}"))
    }

    fn count(&mut self, least: u64) -> Parsed<u64> {
        match self.cursor.integer(10) {
            Some(count) if (least..=MAX_REPEAT).contains(&count) => Ok(count),
            _ => self.error(&format!("expected a count from {least} to {MAX_REPEAT}")),
        }
    }

    fn bracket(&mut self) -> Parsed<String> {
        if self.cursor.eat("[:<:]]") {
            return Ok(r"\b{start}".into());
        }
        if self.cursor.eat("[:>:]]") {
            return Ok(r"\b{end}".into());
        }
        let mut class = String::from(if self.cursor.eat("^") { r"[^\n" } else { "[" });
        if self.cursor.sees("]") || self.cursor.sees("-") {
            class += &escape(self.cursor.take(1).rest());
        }
        while !self.cursor.sees("]") && !self.cursor.sees("-]") {
            class += &self.bracket_term()?;
        }
        if self.cursor.eat("-") {
            class += r"\-";
        }
        self.expect("]")?;
        Ok(class + "]")
    }

    fn bracket_term(&mut self) -> Parsed<String> {
        if self.cursor.sees("-") {
            return self.error("a `-` in brackets must come first or last, or make a range");
        }
        if self.cursor.eat("[:") {
            let name = self.cursor.take_while(|byte| byte.is_ascii_alphabetic());
            if !CLASSES.contains(&name.to_text().as_str()) {
                return name.error(format!("invalid regex: expected {}", CLASSES.join(", ")));
            }
            self.expect(":]")?;
            return Ok(format!("[:{}:]", name.to_text()));
        }
        if self.cursor.eat("[=") {
            return Ok(escape(&[self.byte_before("=]")?]));
        }
        let first = self.bracket_symbol()?;
        if self.cursor.sees("-]") || !self.cursor.eat("-") {
            return Ok(escape(&[first]));
        }
        let last = self.bracket_symbol()?;
        if last < first {
            return self.error("this range ends before it starts");
        }
        Ok(format!("{}-{}", escape(&[first]), escape(&[last])))
    }

    fn bracket_symbol(&mut self) -> Parsed<u8> {
        let closer = if self.cursor.eat("[.") { ".]" } else { "" };
        self.byte_before(closer)
    }

    fn byte_before(&mut self, closer: &str) -> Parsed<u8> {
        let Some(byte) = self.cursor.next_byte() else {
            return self.error("expected `]`");
        };
        self.expect(closer)?;
        Ok(byte)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn translated(regex: &str) -> Option<String> {
        let translation = translate(Cursor::new(regex.as_bytes(), 0..regex.len())).ok()?;
        Some(concatenate(&translation.factors))
    }

    #[test]
    fn posix_meanings_are_kept() {
        assert_eq!(translated(r"\d+").unwrap(), "(?:d)+");
        assert_eq!(translated(r"[^]\a-c-]").unwrap(), r"[^\n\x5d\x5ca-c\-]");
        assert_eq!(translated("a{,2}").unwrap(), r"a\x7b\x2c2\x7d");
        assert_eq!(translated("(a|b){2,}").unwrap(), "(?:(?:a|b)){2,}");
    }

    #[test]
    fn what_filecheck_refuses_is_refused() {
        for regex in [
            "", "a|", "(|a)", "a**", "a+?", "^*", "(a", "a)", "[a", "[b-a]", "a{256}", "a{2,1}",
            "[[:x:]]", "\\",
        ] {
            assert_eq!(translated(regex), None, "{regex}");
        }
    }
}
