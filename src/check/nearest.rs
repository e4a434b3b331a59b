//! After a failed search, finds the line that came closest and the part of it that differs.

use std::ops::Range;

use super::search::{Element, Searcher};
use super::text::Text;

/// How many cells of edit-distance tables to fill before settling for the best line so far.
const WORK_LIMIT: usize = 4_000_000;

/// Longer lines and patterns are compared only this far.
const MAX_LEN: usize = 400;

pub(super) struct Nearest {
    /// The input that differs from the pattern.
    pub difference: Range<usize>,
    /// What the pattern has in its place.
    expected: String,
}

impl Nearest {
    pub fn label(&self) -> String {
        format!("nearest line; the pattern has `{}` here", self.expected)
    }
}

pub(super) fn nearest(
    elements: &[Element],
    input: &Text,
    searched: &Range<usize>,
    ignore_case: bool,
) -> Option<Nearest> {
    let line = nearest_line(elements, input, searched)?;
    let words = split_into_words(elements);
    let mut searcher = Searcher::new(ignore_case);
    let mut find = |words: &[Element], range: Range<usize>| {
        let bounds = searcher.find(words, input.bytes(), range).ok()??;
        Some(bounds[0]..bounds[words.len()])
    };
    let (head, start) = (1..words.len())
        .rev()
        .find_map(|len| Some((len, find(&words[..len], line.clone())?.end)))
        .unwrap_or((
            0,
            line.start + usize::from(input.bytes()[line.start] == b' '),
        ));
    // A reuse refers to elements by index, so no tail may hold one.
    let last_reuse = words.iter().rposition(|it| matches!(it, Element::Again(_)));
    let (tail, end) = (last_reuse.map_or(head, |at| at.max(head)) + 1..words.len())
        .find_map(|from| Some((from, find(&words[from..], start..line.end)?.start)))
        .unwrap_or((words.len(), line.end));
    Some(Nearest {
        difference: start..end,
        expected: words[head..tail].iter().map(describe).collect(),
    })
}

fn describe(element: &Element) -> String {
    match element {
        Element::Text(text) => String::from_utf8_lossy(text).into_owned(),
        Element::Regex(_) => "{{...}}".into(),
        Element::Again(_) => "[[...]]".into(),
    }
}

/// The same pattern with an element for each word, so that a difference covers whole words.
fn split_into_words(elements: &[Element]) -> Vec<Element> {
    let in_word = |byte: &u8| byte.is_ascii_alphanumeric() || matches!(byte, b'%' | b'_' | 128..);
    let (mut words, mut starts) = (Vec::new(), Vec::new());
    for element in elements {
        starts.push(words.len());
        match element {
            Element::Text(text) => {
                let chunks = text.chunk_by(|a, b| in_word(a) && in_word(b));
                words.extend(chunks.map(|word| Element::Text(word.to_vec())));
            }
            Element::Again(it) => words.push(Element::Again(starts[it.start]..starts[it.end])),
            Element::Regex(_) => words.push(element.clone()),
        }
    }
    words.truncate(MAX_LEN);
    words
}

fn nearest_line(
    elements: &[Element],
    input: &Text,
    searched: &Range<usize>,
) -> Option<Range<usize>> {
    // `None` stands for any text.
    let mut pattern: Vec<Option<u8>> = Vec::new();
    for element in elements {
        match element {
            Element::Text(text) => pattern.extend(text.iter().copied().map(Some)),
            _ => pattern.push(None),
        }
    }
    pattern.truncate(MAX_LEN);
    // A line that shares no more than half of the fixed text is no help.
    let mut least = pattern.iter().flatten().count().div_ceil(2);
    let (mut nearest, mut work) = (None, 0);
    for line in input.line_of(searched.start)..=input.line_of(searched.end) {
        let span = input.line_span(line);
        let start = span.start.max(searched.start);
        let span = start..span.end.min(searched.end).min(start + MAX_LEN);
        let distance = distance_within(&pattern, &input.bytes()[span.clone()]);
        work += (span.len() + 1) * (pattern.len() + 1);
        if distance < least {
            (least, nearest) = (distance, Some(span));
        }
        if work > WORK_LIMIT {
            break;
        }
    }
    nearest
}

/// The fewest edits that make `pattern` occur in `line` (Sellers's algorithm).
fn distance_within(pattern: &[Option<u8>], line: &[u8]) -> usize {
    let mut row = vec![0; line.len() + 1];
    for wanted in pattern {
        let mut diagonal = row[0];
        row[0] += usize::from(wanted.is_some());
        for (at, byte) in line.iter().enumerate() {
            let (left, above) = (row[at], row[at + 1]);
            row[at + 1] = match wanted {
                None => left.min(above),
                Some(wanted) => (diagonal + usize::from(wanted != byte)).min(left.min(above) + 1),
            };
            diagonal = above;
        }
    }
    row.into_iter().min().unwrap_or(0)
}
