//! Finds the directives of a check file, such as `CHECK-NEXT:`, and parses their patterns.

use std::ops::Range;

use super::Options;
use super::cursor::{Cursor, Parsed, SyntaxError};
use super::pattern::{Pattern, PatternParser};
use super::text::Text;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Kind {
    Plain,
    Next,
    Same,
    Empty,
    Not,
    Dag,
    Label,
    Count(u32),
}

pub(super) const SUFFIXES: [(&str, Kind); 6] = [
    ("NEXT", Kind::Next),
    ("SAME", Kind::Same),
    ("EMPTY", Kind::Empty),
    ("NOT", Kind::Not),
    ("DAG", Kind::Dag),
    ("LABEL", Kind::Label),
];

impl Kind {
    /// Whether it matches in sequence. `-DAG` and `-NOT` wait for the next directive that does.
    pub fn is_ordered(self) -> bool {
        !matches!(self, Kind::Not | Kind::Dag)
    }
}

pub(super) struct Directive<'a> {
    pub kind: Kind,
    /// As written, without the colon: `CHECK-NEXT`.
    pub name: String,
    pub source: &'a Text,
    /// Where the pattern stands in `source`.
    pub span: Range<usize>,
    /// Its line in the check file, from 1. `None` for an `--implicit-check-not`.
    pub line: Option<usize>,
    pub pattern: Pattern,
}

pub(super) fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'-' || byte == b'_'
}

pub(super) fn is_line_break(byte: u8) -> bool {
    matches!(byte, b'\n' | b'\r')
}

/// What a directive says before its pattern.
struct Head<'a> {
    prefix: &'a str,
    kind: Kind,
    is_literal: bool,
    /// From the prefix up to the colon.
    span: Range<usize>,
}

/// The prefix of the directive on `line`, and where its name and colon stand.
pub(crate) fn find_directive<'a>(
    line: &str,
    options: &'a Options,
) -> Option<(&'a str, Range<usize>)> {
    let head = next_head(&mut Cursor::new(line.as_bytes(), 0..line.len()), options).ok()??;
    Some((head.prefix, head.span.start..head.span.end + 1))
}

/// Advances to the next directive and past its colon, skipping `COM:` and `RUN:` lines.
fn next_head<'a>(cursor: &mut Cursor, options: &'a Options) -> Parsed<Option<Head<'a>>> {
    let (checks, comments) = (options.check_prefixes(), options.comment_prefixes());
    loop {
        cursor.take_while(|byte| !is_word_byte(byte));
        if cursor.is_empty() {
            return Ok(None);
        }
        let prefixes = checks.iter().chain(&comments).copied();
        let longest = prefixes
            .filter(|it| cursor.sees(it))
            .max_by_key(|it| it.len());
        if let Some(prefix) = longest {
            let mut ahead = *cursor;
            if comments.contains(&prefix) {
                if ahead.eat(prefix) && ahead.eat(":") {
                    cursor.take_while(|byte| !is_line_break(byte));
                }
            } else if let Some(head) = parse_head(&mut ahead, prefix)? {
                *cursor = ahead;
                return Ok(Some(head));
            }
        }
        cursor.take_while(is_word_byte);
    }
}

/// `None` if what follows the prefix makes no directive.
fn parse_head<'a>(cursor: &mut Cursor, prefix: &'a str) -> Parsed<Option<Head<'a>>> {
    let start = cursor.position;
    cursor.eat(prefix);
    let is_misspelt = cursor.eat("_");
    let kind = match is_misspelt || cursor.eat("-") {
        true => parse_suffix(cursor, start)?,
        false => Some(Kind::Plain),
    };
    let Some(kind) = kind else { return Ok(None) };
    let is_literal = cursor.eat("{");
    if (is_literal && !eat_modifiers(cursor)) || !cursor.eat(":") {
        return Ok(None);
    }
    let span = start..cursor.position - 1;
    if is_misspelt {
        let message = format!("misspelt directive: `{prefix}` takes a `-`, not a `_`");
        return Err(SyntaxError::new(span, message));
    }
    Ok(Some(Head {
        prefix,
        kind,
        is_literal,
        span,
    }))
}

fn parse_suffix(cursor: &mut Cursor, start: usize) -> Parsed<Option<Kind>> {
    if cursor.eat("COUNT-") {
        let count = cursor.integer(10).and_then(|it| i32::try_from(it).ok());
        return match (count, cursor.peek()) {
            (Some(count @ 1..), Some(b':' | b'{')) => Ok(Some(Kind::Count(count as u32))),
            _ => Err(SyntaxError::new(
                start..cursor.position,
                "expected a count from 1 up and a colon, as in `-COUNT-3:`",
            )),
        };
    }
    let suffix = cursor.take_while(is_word_byte).to_text();
    let negated = suffix.strip_prefix("NOT-").or(suffix.strip_suffix("-NOT"));
    if matches!(negated, Some("DAG" | "NEXT" | "SAME" | "EMPTY")) && cursor.sees(":") {
        let message = "`-NOT` cannot be combined with another suffix";
        return Err(SyntaxError::new(start..cursor.position, message));
    }
    let known = SUFFIXES.iter().find(|(known, _)| *known == suffix);
    Ok(known.map(|&(_, kind)| kind))
}

fn eat_modifiers(cursor: &mut Cursor) -> bool {
    loop {
        cursor.skip_blanks();
        if !cursor.eat("LITERAL") {
            return false;
        }
        cursor.skip_blanks();
        if !cursor.eat(",") {
            return cursor.eat("}");
        }
    }
}

/// Parses all directives, and lists the prefixes that none of them has.
pub(super) fn parse_directives<'a>(
    source: &'a Text,
    options: &'a Options,
    parser: &mut PatternParser,
) -> Parsed<(Vec<Directive<'a>>, Vec<&'a str>)> {
    let mut directives = Vec::new();
    let mut unused = options.check_prefixes();
    let mut has_ordered = false;
    let mut cursor = source.cursor();
    while let Some(head) = next_head(&mut cursor, options)? {
        unused.retain(|&prefix| prefix != head.prefix);
        let text = cursor.take_while(|byte| !is_line_break(byte));
        let directive = parse_directive(source, &head, text, options, parser)?;
        if matches!(head.kind, Kind::Next | Kind::Same | Kind::Empty) && !has_ordered {
            let (name, prefix) = (directive.name, head.prefix);
            let message = format!("`{name}` needs a `{prefix}:` line before it");
            return Err(SyntaxError::new(head.span, message));
        }
        has_ordered |= head.kind.is_ordered();
        directives.push(directive);
    }
    Ok((directives, unused))
}

fn parse_directive<'a>(
    source: &'a Text,
    head: &Head,
    mut text: Cursor,
    options: &Options,
    parser: &mut PatternParser,
) -> Parsed<Directive<'a>> {
    if !options.keeps_outer_blanks() {
        text.skip_blanks();
        text.trim_end();
    }
    let name = Cursor::new(source.bytes(), head.span.clone());
    let line = Some(source.line_of(head.span.start) + 1);
    let pattern = match (head.kind, text.is_empty()) {
        (Kind::Empty, true) => parser.empty_line()?,
        (Kind::Empty, false) => return text.error("`-EMPTY` takes no pattern"),
        (_, true) => return name.error("expected a pattern after the colon"),
        _ if head.is_literal => PatternParser::literal(text),
        (kind, _) => parser.parse(text, line, options.match_full_lines && kind != Kind::Not)?,
    };
    if head.kind == Kind::Label && pattern.has_variables() {
        return text.error("a label cannot define or use a variable");
    }
    Ok(Directive {
        kind: head.kind,
        name: name.to_text(),
        source,
        span: text.span(),
        line,
        pattern,
    })
}

/// Parses an `--implicit-check-not`, whose pattern is `text`.
pub(super) fn parse_implicit_not<'a>(
    source: &'a Text,
    mut text: Cursor,
    options: &Options,
    parser: &mut PatternParser,
) -> Parsed<Directive<'a>> {
    if !options.keeps_outer_blanks() {
        text.trim_end();
    }
    if text.is_empty() {
        return text.error("expected a pattern");
    }
    Ok(Directive {
        kind: Kind::Not,
        name: "IMPLICIT-CHECK-NOT".into(),
        source,
        span: text.span(),
        line: None,
        pattern: parser.parse(text, None, false)?,
    })
}
