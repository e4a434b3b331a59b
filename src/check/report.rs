//! Turns syntax errors and events into messages that point at the check file and the input.

use std::io;
use std::ops::Range;

use codespan_reporting::diagnostic::{Diagnostic, Label, LabelStyle, Severity};
use codespan_reporting::files::{self, Files};
use codespan_reporting::term::{self, termcolor::WriteColor};

use super::cursor::SyntaxError;
use super::directive::Kind;
use super::nearest::Nearest;
use super::text::Text;
use super::verify::{Event, Outcome};

/// How much of a long line is shown on either side of the place of interest.
const REACH: usize = 160;

/// One line of a text, ready to print however long the line is and whatever bytes it has.
pub(super) struct Excerpt<'a> {
    name: &'a str,
    line: usize,
    /// How many bytes of the line are left out before `text`.
    skipped: usize,
    pub text: String,
    pub marked: Range<usize>,
}

impl<'a> Excerpt<'a> {
    /// Shows `line` around the offset `focus`, and marks the part that `span` covers.
    pub fn new(source: &'a Text, line: usize, focus: usize, span: &Range<usize>) -> Self {
        let (written, marked) = source.written_line(line, span);
        let focus = source.written_line(line, &(focus..focus)).1.start;
        let shown = focus.saturating_sub(REACH)..written.len().min(focus + REACH);
        let clamp = |at: usize| at.clamp(shown.start, shown.end);
        let mut text = printable(&written[shown.start..clamp(marked.start)]);
        let start = text.len();
        text += &printable(&written[clamp(marked.start)..clamp(marked.end)]);
        let end = text.len();
        text += &printable(&written[clamp(marked.end)..shown.end]);
        if shown.end < written.len() {
            text += "...";
        }
        Self {
            name: &source.name,
            line,
            skipped: shown.start,
            text,
            marked: start..end,
        }
    }
}

fn printable(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).replace(|c: char| c.is_control() && c != '\t', "\u{fffd}")
}

/// A message, which holds the lines that it quotes. Each is a one-line file to codespan.
struct Message<'a> {
    diagnostic: Diagnostic<usize>,
    excerpts: Vec<Excerpt<'a>>,
}

impl<'a> Message<'a> {
    fn new(severity: Severity, message: String) -> Self {
        Self {
            diagnostic: Diagnostic::new(severity).with_message(message),
            excerpts: Vec::new(),
        }
    }

    fn point(&mut self, source: &'a Text, span: &Range<usize>, label: impl std::fmt::Display) {
        let excerpt = Excerpt::new(source, source.line_of(span.start), span.start, span);
        let style = match self.excerpts.len() {
            0 => LabelStyle::Primary,
            _ => LabelStyle::Secondary,
        };
        let label =
            Label::new(style, self.excerpts.len(), excerpt.marked.clone()).with_message(label);
        self.diagnostic.labels.push(label);
        self.excerpts.push(excerpt);
    }

    fn write(&self, out: &mut dyn WriteColor) -> io::Result<()> {
        let config = term::Config {
            chars: term::Chars::ascii(),
            ..term::Config::default()
        };
        term::emit_to_write_style(out, &config, self, &self.diagnostic).map_err(io::Error::other)
    }
}

impl<'a> Files<'a> for Message<'_> {
    type FileId = usize;
    type Name = &'a str;
    type Source = &'a str;

    fn name(&'a self, id: usize) -> Result<&'a str, files::Error> {
        Ok(self.excerpts[id].name)
    }

    fn source(&'a self, id: usize) -> Result<&'a str, files::Error> {
        Ok(&self.excerpts[id].text)
    }

    fn line_index(&'a self, _: usize, _: usize) -> Result<usize, files::Error> {
        Ok(0)
    }

    fn line_number(&'a self, id: usize, _: usize) -> Result<usize, files::Error> {
        Ok(self.excerpts[id].line + 1)
    }

    fn column_number(&'a self, id: usize, _: usize, at: usize) -> Result<usize, files::Error> {
        let excerpt = &self.excerpts[id];
        Ok(excerpt.skipped + excerpt.text[..at].chars().count() + 1)
    }

    fn line_range(&'a self, id: usize, _: usize) -> Result<Range<usize>, files::Error> {
        Ok(0..self.excerpts[id].text.len())
    }
}

pub(crate) fn write_error(out: &mut dyn WriteColor, message: String) -> io::Result<()> {
    Message::new(Severity::Error, message).write(out)?;
    out.flush()
}

pub(super) fn write_syntax_error(
    out: &mut dyn WriteColor,
    source: &Text,
    error: SyntaxError,
) -> io::Result<()> {
    let mut message = Message::new(Severity::Error, error.message);
    message.point(source, &error.span, "");
    message.write(out)
}

/// What happened, in a few words.
pub(super) fn summary(event: &Event) -> String {
    match &event.outcome {
        Outcome::Matched => "expected string found in input".into(),
        Outcome::Absent => "excluded string not found in input".into(),
        Outcome::Discarded => "match discarded, as it overlaps an earlier one".into(),
        Outcome::NotFound(_) => "expected string not found in input".into(),
        Outcome::Excluded => "excluded string found in input".into(),
        Outcome::WrongLine { .. } if event.directive.kind == Kind::Same => {
            "is not on the same line as the previous match".into()
        }
        Outcome::WrongLine { line_breaks: 0, .. } => {
            "is on the same line as the previous match".into()
        }
        Outcome::WrongLine { .. } => "is not on the line after the previous match".into(),
        Outcome::SplitsToken(token)
            if token.start < event.range.start && event.range.end >= token.end =>
        {
            "the match starts inside a number".into()
        }
        Outcome::SplitsToken(_) => "the match ends inside a register name or a number".into(),
        Outcome::Impossible(reason) => reason.clone(),
    }
}

pub(super) fn write_event(
    out: &mut dyn WriteColor,
    input: &Text,
    event: &Event,
    nearest: Option<&Nearest>,
) -> io::Result<()> {
    let Event {
        directive,
        outcome,
        range,
        notes,
    } = event;
    let severity = if outcome.is_error() {
        Severity::Error
    } else {
        Severity::Note
    };
    let mut message = Message::new(severity, format!("{}: {}", directive.name, summary(event)));
    message.diagnostic.notes.clone_from(notes);
    message.point(directive.source, &directive.span, "");
    match outcome {
        Outcome::Matched | Outcome::Discarded | Outcome::Excluded => {
            message.point(input, range, "found here");
        }
        Outcome::Absent | Outcome::NotFound(_) | Outcome::Impossible(_) => {
            let last = input.line_of(range.end.saturating_sub(1).max(range.start)) + 1;
            let label = format!("searched from here to line {last}");
            message.point(input, &(range.start..range.start), label);
        }
        &Outcome::WrongLine {
            previous_end,
            line_breaks,
        } => {
            message.point(
                input,
                &(previous_end..previous_end),
                "the previous match ended here",
            );
            let next = input.line_of(previous_end) + 1;
            if line_breaks > 1 && directive.kind != Kind::Same && next < input.line_count() {
                message.point(input, &input.line_span(next), "this line comes next");
            }
            message.point(input, range, "found here");
        }
        Outcome::SplitsToken(token) => {
            message.point(input, token, "the match covers only a part of this");
            let advice = "write all of it, or add a regex such as `{{[0-9]*}}` for the rest";
            message.diagnostic.notes.push(advice.into());
        }
    }
    if let Some(nearest) = nearest {
        message.point(input, &nearest.difference, nearest.label());
    }
    message.write(out)
}
