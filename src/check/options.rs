//! The options of a check, with FileCheck's names, defaults and rules for repeats.

use std::ffi::OsString;

use clap::builder::BoolishValueParser;
use clap::{Arg, ArgAction, Args, ValueEnum};

use super::directive::is_word_byte;

/// When to print the input. Of several, the first in this order wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub(crate) enum DumpMode {
    Help,
    Always,
    Fail,
    Never,
}

/// Which lines of the input to print. Of several, the first in this order wins.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub(crate) enum DumpFilter {
    All,
    AnnotationFull,
    Annotation,
    Error,
}

/// Lets a switch take a value, as in `--allow-empty=false`, which all of LLVM's do.
pub(crate) fn with_optional_value(arg: Arg) -> Arg {
    if !matches!(arg.get_action(), ArgAction::SetTrue) {
        return arg;
    }
    arg.num_args(0..=1)
        .require_equals(true)
        .value_name("BOOL")
        .value_parser(BoolishValueParser::new())
        .hide_possible_values(true)
}

#[derive(Args, Default)]
pub(crate) struct Options {
    /// Prefixes of the directives to check [default: CHECK]
    #[arg(
        long,
        visible_alias = "check-prefixes",
        value_name = "PREFIX,...",
        value_delimiter = ','
    )]
    pub check_prefix: Vec<String>,
    /// Prefixes that make the rest of a line a comment [default: COM,RUN]
    #[arg(long, value_name = "PREFIX,...", value_delimiter = ',')]
    pub comment_prefixes: Vec<String>,
    /// Allow a prefix that no directive has
    #[arg(long)]
    pub allow_unused_prefixes: bool,
    /// Define a string variable, or with `#NAME=EXPRESSION` a numeric one
    #[arg(short = 'D', value_name = "NAME=VALUE")]
    pub defines: Vec<OsString>,
    /// Act as if a CHECK-NOT with this pattern stood around every other directive
    #[arg(long, value_name = "PATTERN", allow_hyphen_values = true)]
    pub implicit_check_not: Vec<OsString>,
    /// Make each pattern, except CHECK-NOT's, match a whole line
    #[arg(long)]
    pub match_full_lines: bool,
    /// Do not treat all runs of spaces and tabs alike
    #[arg(long)]
    pub strict_whitespace: bool,
    /// Match letters in either case
    #[arg(long)]
    pub ignore_case: bool,
    /// Forget variables at each CHECK-LABEL, unless their names start with `$`
    #[arg(long)]
    pub enable_var_scope: bool,
    /// Allow the input to be empty
    #[arg(long)]
    pub allow_empty: bool,
    /// Allow the matches of adjacent CHECK-DAG directives to overlap
    #[arg(long)]
    pub allow_deprecated_dag_overlap: bool,
    /// Report misspelt directives, prefixes that no RUN: line uses, and matches that cover only a
    /// part of a register name or a number
    #[arg(long)]
    pub strict: bool,
    /// When to print the input with the results marked [default: fail]
    #[arg(long, value_name = "WHEN")]
    pub dump_input: Vec<DumpMode>,
    /// Which lines of the input to print [default: error, or all with --dump-input=always]
    #[arg(long, value_name = "LINES")]
    pub dump_input_filter: Vec<DumpFilter>,
    /// How many lines to print around those [default: 5]
    #[arg(long, value_name = "N")]
    pub dump_input_context: Vec<usize>,
    /// Also show good matches
    #[arg(short, long)]
    pub verbose: bool,
    /// Also show good matches, discarded CHECK-DAG matches and CHECK-NOT searches
    #[arg(long = "vv")]
    pub very_verbose: bool,
}

fn or_default<'a>(given: &'a [String], default: &[&'a str]) -> Vec<&'a str> {
    match given {
        [] => default.to_vec(),
        _ => given.iter().map(String::as_str).collect(),
    }
}

impl Options {
    pub(crate) fn check_prefixes(&self) -> Vec<&str> {
        or_default(&self.check_prefix, &["CHECK"])
    }

    pub(super) fn comment_prefixes(&self) -> Vec<&str> {
        or_default(&self.comment_prefixes, &["COM", "RUN"])
    }

    pub(super) fn validate_prefixes(&self) -> Result<(), String> {
        let prefixes = [self.check_prefixes(), self.comment_prefixes()].concat();
        for (index, prefix) in prefixes.iter().enumerate() {
            if prefix.is_empty() || !prefix.bytes().all(is_word_byte) {
                return Err(format!(
                    "the prefix `{prefix}` must consist of letters, digits, `-` and `_`"
                ));
            }
            if prefixes[..index].contains(prefix) {
                return Err(format!(
                    "`{prefix}` is twice among the check and comment prefixes"
                ));
            }
        }
        Ok(())
    }

    /// Whether blanks at either end of a pattern are a part of it.
    pub(crate) fn keeps_outer_blanks(&self) -> bool {
        self.strict_whitespace && self.match_full_lines
    }

    pub(crate) fn dump_mode(&self) -> DumpMode {
        self.dump_input
            .iter()
            .copied()
            .min()
            .unwrap_or(DumpMode::Fail)
    }

    pub(super) fn dump_filter(&self) -> DumpFilter {
        let default = match self.dump_mode() {
            DumpMode::Always => DumpFilter::All,
            _ => DumpFilter::Error,
        };
        self.dump_input_filter
            .iter()
            .copied()
            .min()
            .unwrap_or(default)
    }

    pub(super) fn dump_context(&self) -> usize {
        self.dump_input_context.iter().copied().max().unwrap_or(5)
    }
}
