//! Boolean expressions over features, as in `REQUIRES: iga64 && !(system-macos || arm)`.

use regex::Regex;

const MAX_NESTING: usize = 50;

pub(super) fn evaluate(expression: &str, features: &[String]) -> Result<bool, String> {
    let mut parser = Parser {
        rest: expression,
        features,
    };
    let value = parser.any(0)?;
    match parser.rest.trim() {
        "" => Ok(value),
        rest => Err(format!("expected `&&`, `||` or the end, not `{rest}`")),
    }
}

struct Parser<'a> {
    rest: &'a str,
    features: &'a [String],
}

impl Parser<'_> {
    fn eat(&mut self, token: &str) -> bool {
        self.rest = self.rest.trim_start();
        let after = self.rest.strip_prefix(token);
        after.inspect(|after| self.rest = after).is_some()
    }

    fn any(&mut self, depth: usize) -> Result<bool, String> {
        let mut value = self.all(depth)?;
        while self.eat("||") {
            value |= self.all(depth)?;
        }
        Ok(value)
    }

    fn all(&mut self, depth: usize) -> Result<bool, String> {
        let mut value = self.operand(depth)?;
        while self.eat("&&") {
            value &= self.operand(depth)?;
        }
        Ok(value)
    }

    fn operand(&mut self, depth: usize) -> Result<bool, String> {
        if depth > MAX_NESTING {
            return Err(format!("the condition nests deeper than {MAX_NESTING}"));
        }
        if self.eat("!") {
            return Ok(!self.operand(depth + 1)?);
        }
        if !self.eat("(") {
            return self.feature();
        }
        let value = self.any(depth + 1)?;
        self.eat(")").then_some(value).ok_or("expected `)`".into())
    }

    /// A name, parts of which may be `{{regex}}`.
    fn feature(&mut self) -> Result<bool, String> {
        let start = self.rest;
        let mut pattern = String::new();
        loop {
            let in_name = |c: char| c.is_ascii_alphanumeric() || "-+=._".contains(c);
            let after = self.rest.trim_start_matches(in_name);
            pattern += &regex::escape(&self.rest[..self.rest.len() - after.len()]);
            self.rest = after;
            let Some((regex, after)) = after.strip_prefix("{{").and_then(|it| it.split_once("}}"))
            else {
                break;
            };
            pattern += &format!("(?:{regex})");
            self.rest = after;
        }
        match &start[..start.len() - self.rest.len()] {
            "" => Err("expected a feature's name, `!` or `(`".into()),
            name if !name.contains("{{") => {
                Ok(name == "true" || self.features.iter().any(|it| it == name))
            }
            _ => {
                let regex =
                    Regex::new(&format!("^{pattern}$")).map_err(|error| error.to_string())?;
                Ok(self.features.iter().any(|it| regex.is_match(it)))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn holds(expression: &str) -> Result<bool, String> {
        evaluate(expression, &["a".into(), "gen-7.5".into()])
    }

    #[test]
    fn operators_bind_as_in_c() {
        for expression in [
            "a",
            "true",
            "!b",
            "a || b && b",
            "!(a && b)",
            "gen-{{[0-9.]+}}",
        ] {
            assert_eq!(holds(expression), Ok(true), "{expression}");
        }
        for expression in ["b", "!a && b", "(a || b) && b", "gen", "{{gen}}"] {
            assert_eq!(holds(expression), Ok(false), "{expression}");
        }
    }

    #[test]
    fn malformed_expressions_are_errors() {
        for expression in [
            "",
            "a b",
            "a &&",
            "(a",
            "a & a",
            "{{(}}",
            &"!".repeat(100_000),
        ] {
            assert!(holds(expression).is_err(), "{expression}");
        }
    }
}
