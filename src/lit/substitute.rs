//! Expands the substitutions that a config file or `DEFINE:` gives, `%(line)` and `%if`.
//!
//! These are text that the shell goes on to split into words. `%s`, `%t` and `%%` are left to the
//! shell's lexer, so that a path is never read as syntax.

use super::condition;

const MAX_NESTING: usize = 50;
/// Limits the text that is read to expand one command, since nested uses multiply.
const MAX_WORK: usize = 1 << 20;

#[derive(Clone, Default)]
pub(super) struct Substitutions {
    /// Each name, with its `%`, and its value.
    entries: Vec<(String, String)>,
}

impl Substitutions {
    pub fn has(&self, name: &str) -> bool {
        self.entries.iter().any(|(known, _)| known == name)
    }

    pub fn set(&mut self, name: &str, value: &str) {
        self.entries.retain(|(known, _)| known != name);
        self.entries.push((name.into(), value.into()));
    }

    pub fn expand(&self, text: &str, features: &[String]) -> Result<String, String> {
        let mut expander = Expander {
            substitutions: self,
            features,
            work: 0,
            expanded: String::new(),
        };
        expander.text(text, 0)?;
        Ok(expander.expanded)
    }
}

struct Expander<'a> {
    substitutions: &'a Substitutions,
    features: &'a [String],
    work: usize,
    expanded: String,
}

impl Expander<'_> {
    fn text(&mut self, mut text: &str, depth: usize) -> Result<(), String> {
        self.work += text.len() + 1;
        if depth > MAX_NESTING {
            return Err(format!(
                "substitutions nest deeper than {MAX_NESTING}; does one use itself?"
            ));
        }
        if self.work > MAX_WORK {
            return Err("the command grows past 1 MiB".into());
        }
        while let Some(at) = text.find('%') {
            self.expanded += &text[..at];
            text = &text[at..];
            let known = self
                .substitutions
                .entries
                .iter()
                .filter(|(name, _)| text.starts_with(name));
            if let Some((name, value)) = known.max_by_key(|(name, _)| name.len()) {
                self.text(value, depth + 1)?;
                text = &text[name.len()..];
            } else if let Some(rest) = text.strip_prefix("%if ") {
                text = self.conditional(rest, depth)?;
            } else {
                let (kept, rest) = text.split_at(if text.starts_with("%%") { 2 } else { 1 });
                self.expanded += kept;
                text = rest;
            }
        }
        self.expanded += text;
        Ok(())
    }

    /// Expands `CONDITION %{ ... %} %else %{ ... %}`, and returns what follows.
    fn conditional<'t>(&mut self, text: &'t str, depth: usize) -> Result<&'t str, String> {
        let (condition, rest) = text.split_once("%{").ok_or("`%if` has no `%{`")?;
        let (then, mut rest) = split_branch(rest)?;
        let mut otherwise = "";
        if let Some(after) = rest.trim_start().strip_prefix("%else") {
            let branch = after
                .trim_start()
                .strip_prefix("%{")
                .ok_or("`%else` has no `%{`")?;
            (otherwise, rest) = split_branch(branch)?;
        }
        let holds = condition::evaluate(condition, self.features)?;
        self.text(if holds { then } else { otherwise }, depth + 1)?;
        Ok(rest)
    }
}

/// Splits at the `%}` that ends a branch, passing over those of nested conditionals.
fn split_branch(text: &str) -> Result<(&str, &str), String> {
    let mut depth = 0;
    for (at, _) in text.match_indices('%') {
        let rest = &text[at..];
        if rest.starts_with("%if ") || rest.starts_with("%else") {
            depth += 1;
        } else if let Some(after) = rest.strip_prefix("%}") {
            if depth == 0 {
                return Ok((&text[..at], after));
            }
            depth -= 1;
        }
    }
    Err("`%{` has no `%}`".into())
}

/// Replaces `%(line)`, `%(line+N)` and `%(line-N)`.
pub(super) fn expand_line_numbers(text: &str, line: usize) -> String {
    let mut parts = text.split("%(line");
    let mut expanded = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let number = part.split_once(')').and_then(|(offset, rest)| {
            let offset = offset.replace(' ', "");
            let offset = if offset.is_empty() {
                0
            } else {
                offset.parse().ok()?
            };
            Some((line.checked_add_signed(offset)?, rest))
        });
        expanded += &match number {
            Some((number, rest)) => format!("{number}{rest}"),
            None => format!("%(line{part}"),
        };
    }
    expanded
}
