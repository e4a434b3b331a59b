//! `--dump-input`: prints the input with each directive's result marked under it.

use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::ops::Range;

use codespan_reporting::term::termcolor::{Color, ColorSpec, WriteColor};

use super::directive::Kind;
use super::nearest::Nearest;
use super::options::{DumpFilter, Options};
use super::report::{Excerpt, summary};
use super::text::Text;
use super::verify::{Event, Outcome};

pub(crate) const DUMP_HELP: &str = "\
The dump shows the input between <<<<<< and >>>>>>, with marks under its lines:

  12:      the number of an input line
  next:7   the mark belongs to the CHECK-NEXT on line 7 of the check file
  not:imp  the mark belongs to an --implicit-check-not
  ^~~      a good match (shown with -v)
  !~~      a bad match: on the wrong line, excluded by CHECK-NOT, cut short under --strict,
           or a CHECK-DAG match that overlaps an earlier one (shown with -vv)
  X~~      input searched in vain: an error, except for CHECK-NOT (shown with -vv)
  ?~~      where the nearest line differs from a pattern that was not found
  ...      lines left out; see --dump-input-filter and --dump-input-context
";

struct Mark {
    label: String,
    symbol: char,
    range: Range<usize>,
    lines: Range<usize>,
    note: String,
    is_error: bool,
}

impl Mark {
    fn new(input: &Text, event: &Event, symbol: char, range: &Range<usize>, note: String) -> Self {
        let kind = match event.directive.kind {
            Kind::Plain => "check".into(),
            Kind::Count(_) => "count".into(),
            kind => format!("{kind:?}").to_lowercase(),
        };
        let line = event
            .directive
            .line
            .map_or("imp".into(), |it| it.to_string());
        let last = range.end.saturating_sub(1).max(range.start);
        Self {
            label: format!("{kind}:{line}"),
            symbol,
            range: range.clone(),
            lines: input.line_of(range.start)..input.line_of(last) + 1,
            note,
            is_error: event.outcome.is_error(),
        }
    }
}

fn marks(input: &Text, events: &[(Event, Option<Nearest>)]) -> Vec<Mark> {
    let mut marks = Vec::new();
    for (event, nearest) in events {
        let (symbol, note) = match event.outcome {
            Outcome::Matched => ('^', event.notes.join(", ")),
            Outcome::Absent => ('X', String::new()),
            Outcome::Discarded => ('!', summary(event)),
            Outcome::NotFound(_) | Outcome::Impossible(_) => {
                ('X', format!("error: {}", summary(event)))
            }
            _ => ('!', format!("error: {}", summary(event))),
        };
        marks.push(Mark::new(input, event, symbol, &event.range, note));
        if let Some(nearest) = nearest {
            marks.push(Mark::new(
                input,
                event,
                '?',
                &nearest.difference,
                nearest.label(),
            ));
        }
    }
    marks
}

fn shown_lines(input: &Text, marks: &[Mark], options: &Options) -> BTreeSet<usize> {
    let ends_with_break = input.bytes().ends_with(b"\n");
    let marked_end = marks.iter().map(|mark| mark.lines.end).max().unwrap_or(0);
    let count = marked_end.max(input.line_count() - usize::from(ends_with_break));
    let first_line = |mark: &Mark| mark.lines.start..mark.lines.start + 1;
    let wanted: Vec<Range<usize>> = match options.dump_filter() {
        DumpFilter::All => return (0..count).collect(),
        DumpFilter::AnnotationFull => marks.iter().map(|mark| mark.lines.clone()).collect(),
        DumpFilter::Annotation => marks.iter().map(first_line).collect(),
        DumpFilter::Error => marks
            .iter()
            .filter(|it| it.is_error)
            .map(first_line)
            .collect(),
    };
    let context = options.dump_context();
    let widen = |it: Range<usize>| {
        it.start.saturating_sub(context)..count.min(it.end.saturating_add(context))
    };
    wanted.into_iter().flat_map(widen).collect()
}

pub(super) fn write_dump(
    out: &mut dyn WriteColor,
    input: &Text,
    events: &[(Event, Option<Nearest>)],
    options: &Options,
) -> io::Result<()> {
    let marks = marks(input, events);
    let shown = shown_lines(input, &marks, options);
    let mut marks_on: BTreeMap<usize, Vec<&Mark>> = BTreeMap::new();
    for mark in &marks {
        for &line in shown.range(mark.lines.clone()) {
            marks_on.entry(line).or_default().push(mark);
        }
    }
    let labels = marks.iter().map(|mark| mark.label.len());
    let width = labels.fold(input.line_count().to_string().len(), usize::max);

    writeln!(
        out,
        "Input was (--dump-input=help explains the marks):\n<<<<<<"
    )?;
    let mut next = 0;
    for &line in &shown {
        if line > next {
            writeln!(out, "{:>width$}", "...")?;
        }
        next = line + 1;
        write_line(
            out,
            input,
            line,
            marks_on.get(&line).map_or(&[], Vec::as_slice),
            width,
        )?;
    }
    if next < input.line_count() && input.line_span(next).start < input.bytes().len() {
        writeln!(out, "{:>width$}", "...")?;
    }
    writeln!(out, ">>>>>>")
}

fn write_line(
    out: &mut dyn WriteColor,
    input: &Text,
    line: usize,
    marks: &[&Mark],
    width: usize,
) -> io::Result<()> {
    let span = input.line_span(line);
    let focus = marks.last().map_or(span.start, |mark| mark.range.start);
    let text = Excerpt::new(input, line, focus, &span)
        .text
        .replace('\t', " ");
    writeln!(
        out,
        "{}",
        format!("{:>width$}: {text}", line + 1).trim_end()
    )?;
    for mark in marks {
        let Excerpt { text, marked, .. } = Excerpt::new(input, line, focus, &mark.range);
        let indent = " ".repeat(text[..marked.start].chars().count());
        let tail = "~".repeat(text[marked].chars().count().saturating_sub(1));
        let (symbol, note) = match line == mark.lines.start {
            true => (mark.symbol, mark.note.as_str()),
            false => ('~', ""),
        };
        let color = if mark.is_error {
            Color::Red
        } else {
            Color::Green
        };
        out.set_color(ColorSpec::new().set_fg(Some(color)))?;
        let row = format!("{:<width$}  {indent}{symbol}{tail} {note}", mark.label);
        write!(out, "{}", row.trim_end())?;
        out.reset()?;
        writeln!(out)?;
    }
    Ok(())
}
