//! Cuts an output into functions, and makes each line a pattern with holes for its registers.

use std::collections::HashMap;
use std::path::Path;
use std::sync::LazyLock;

use regex::Regex;

use crate::lit::script::has_keyword;

/// Stands for a register in a line's pattern. No pattern has control characters of its own.
pub(super) const HOLE: char = '\0';

/// Matches the `0x0010: [07 d6 01 20]` before an encoded instruction.
const ENCODING: &str = "{{0x[^]]+]}}";

/// Register numbers, but not named registers, and not `r0`, which the hardware fixes.
static REGISTER: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?-u)%[0-9]+\b|[%$.][A-Za-z_]\w*|\br[1-9][0-9]*\b|\bf[0-9]\.[0-9]\b")
        .expect("the regex is valid")
});

/// A function's name, and how many of that name came before it. `None` is for any other text.
pub(super) type Key = Option<(String, usize)>;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Class {
    Virtual,
    General,
    Flag,
}

impl Class {
    fn of(word: &str) -> Option<Self> {
        match word.as_bytes() {
            [b'%', b'0'..=b'9', ..] => Some(Self::Virtual),
            [b'r', ..] => Some(Self::General),
            [b'f', ..] => Some(Self::Flag),
            _ => None,
        }
    }

    pub fn regex(self) -> &'static str {
        match self {
            Self::Virtual => "%[0-9]+",
            Self::General => "r[0-9]+",
            Self::Flag => r"f[0-9]\.[0-9]",
        }
    }

    /// How the names of its variables start.
    pub fn letter(self) -> char {
        match self {
            Self::Virtual => 'V',
            Self::General => 'R',
            Self::Flag => 'F',
        }
    }
}

#[derive(PartialEq)]
pub(super) struct Line {
    pub pattern: String,
    /// What fills each hole. A section's variables are numbered in order of first mention.
    pub variables: Vec<usize>,
}

pub(super) struct Section {
    pub key: Key,
    pub lines: Vec<Line>,
    /// The class of each variable.
    pub classes: Vec<Class>,
    /// The lines as they were printed.
    pub printed: Vec<String>,
}

impl Section {
    fn new(key: Key, mut printed: &[&str], folder: &Path) -> Option<Self> {
        let is_text = |line: &&str| !line.trim().is_empty();
        printed =
            &printed[printed.iter().position(is_text)?..=printed.iter().rposition(is_text)?];
        let mut numbers = HashMap::new();
        let mut classes = Vec::new();
        let mut lines = Vec::new();
        for (index, line) in printed.iter().enumerate() {
            let line = escape(line, folder);
            let mut variables = Vec::new();
            let is_label = index == 0 && key.is_some();
            let pattern = REGISTER.replace_all(&line, |found: &regex::Captures| {
                let Some(class) = Class::of(&found[0]).filter(|_| !is_label) else {
                    return found[0].to_owned();
                };
                variables.push(*numbers.entry(found[0].to_owned()).or_insert_with(|| {
                    classes.push(class);
                    classes.len() - 1
                }));
                HOLE.into()
            });
            lines.push(Line {
                pattern: pattern.into_owned(),
                variables,
            });
        }
        let printed = printed.iter().map(|&line| line.to_owned()).collect();
        Some(Self {
            key,
            lines,
            classes,
            printed,
        })
    }

    /// Whether the same checks fit both: they differ in register numbers at most.
    pub fn is_like(&self, other: &Self) -> bool {
        self.lines == other.lines && self.classes == other.classes
    }
}

/// The name that a `.decl_function` line declares.
pub(super) fn function_name(line: &str) -> Option<&str> {
    let rest = line
        .trim_start_matches('\u{feff}')
        .trim_start()
        .strip_prefix(".decl_function")?;
    let mut words = rest.split(|c: char| c.is_whitespace() || ";/{".contains(c));
    words.find(|word| !word.is_empty())
}

/// The function that a line of output opens, in IR or in assembly (`// NAME: skl, SIMD16`).
pub(super) fn opened_function(line: &str) -> Option<&str> {
    function_name(line).or_else(|| {
        let (name, facts) = line.trim_start().strip_prefix("// ")?.split_once(": ")?;
        facts.contains(", SIMD").then_some(name)
    })
}

/// Gives each function its key.
#[derive(Default)]
pub(super) struct KeyCounter(HashMap<String, usize>);

impl KeyCounter {
    pub fn next(&mut self, name: &str) -> Key {
        let count = self.0.entry(name.to_owned()).or_default();
        *count += 1;
        Some((name.to_owned(), *count - 1))
    }
}

/// `folder` is the test's. It differs from machine to machine, so no pattern may spell it.
pub(super) fn sections(output: &str, folder: &Path) -> Vec<Section> {
    let lines: Vec<&str> = output.lines().collect();
    let mut keys = KeyCounter::default();
    let section = |lines: &[&str]| {
        let key = opened_function(lines[0]).and_then(|name| keys.next(name));
        Section::new(key, lines, folder)
    };
    let chunks = lines.chunk_by(|_, next| opened_function(next).is_none());
    chunks.filter_map(section).collect()
}

/// A pattern that matches `line`, and in which neither `gbe-check` nor `gbe-lit` sees syntax.
fn escape(line: &str, folder: &Path) -> String {
    static SPECIAL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"\{*[\x00-\x08\x0a-\x1f\u{fffd}]+|\{*\[\[+|\{\{+").expect("the regex is valid")
    });
    let line = line.replace(&format!("{}/", folder.display()), "\0/");
    let mut pattern = SPECIAL
        .replace_all(&line, |found: &regex::Captures| {
            let brackets = found[0].matches(['{', '[']).map(|it| format!("\\{it}"));
            let rest = match found[0].chars().next_back() {
                Some('{' | '[') => "",
                Some('\0') => ".+",
                _ => "[^ -~]+",
            };
            format!("{{{{{}{rest}}}}}", brackets.collect::<String>())
        })
        .into_owned();
    // An encoded instruction's offset and bytes would change with every register and insertion.
    if pattern.starts_with("0x")
        && let Some((place, instruction)) = pattern.split_once("] ")
        && place.contains(": [")
    {
        pattern = format!("{ENCODING} {instruction}");
    }
    if has_keyword(&pattern) {
        pattern = pattern.replace(':', "{{:}}");
    }
    if pattern.trim_end().ends_with("END.") {
        pattern = pattern.replace("END.", "END{{[.]}}");
    }
    pattern
}
