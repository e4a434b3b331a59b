//! Prints results as they come, with a progress bar on a terminal, and a summary in lit's form.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};
use std::time::Duration;

use codespan_reporting::term::termcolor::{Buffer, Color, ColorSpec, WriteColor};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

use super::discover::Test;
use super::run::{Outcome, Verdict};

/// Which tests get a line of their own. A failure always does, with its account.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Detail {
    /// Only failures, and no progress bar or counts.
    Quiet,
    Failures,
    EveryTest,
    EveryAccount,
}

pub(super) struct Reporter {
    detail: Detail,
    progress: ProgressBar,
    total: usize,
    done: usize,
    failed: usize,
}

impl Reporter {
    pub fn new(total: usize, detail: Detail) -> Self {
        let target = match io::stdout().is_terminal() && detail != Detail::Quiet {
            true => ProgressDrawTarget::stdout(),
            false => ProgressDrawTarget::hidden(),
        };
        let progress = ProgressBar::with_draw_target(Some(total as u64), target);
        if let Ok(style) = ProgressStyle::with_template("{wide_bar} {pos}/{len} {msg}") {
            progress.set_style(style);
        }
        Self {
            detail,
            progress,
            total,
            done: 0,
            failed: 0,
        }
    }

    pub fn test_ended(&mut self, test: &Test, outcome: &Outcome) -> io::Result<()> {
        self.done += 1;
        self.progress.inc(1);
        let failed = outcome.verdict.is_failure();
        if failed {
            self.failed += 1;
            self.progress
                .set_message(format!("({} failed)", self.failed));
        } else if matches!(self.detail, Detail::Quiet | Detail::Failures) {
            return Ok(());
        }
        let mut text = match crate::cli::wants_color(&io::stdout()) {
            true => Buffer::ansi(),
            false => Buffer::no_color(),
        };
        text.set_color(ColorSpec::new().set_fg(Some(if failed {
            Color::Red
        } else {
            Color::Green
        })))?;
        write!(text, "{}", outcome.verdict.names().0)?;
        text.reset()?;
        writeln!(text, ": {} ({} of {})", test.name, self.done, self.total)?;
        if failed || self.detail == Detail::EveryAccount {
            writeln!(text, "{}", outcome.account)?;
        }
        self.progress
            .suspend(|| io::stdout().write_all(text.as_slice()))
    }

    pub fn summarize(self, results: &[(&Test, Outcome)], duration: Duration) -> io::Result<()> {
        self.progress.finish_and_clear();
        let mut by_verdict: BTreeMap<Verdict, Vec<&str>> = BTreeMap::new();
        for (test, outcome) in results {
            by_verdict
                .entry(outcome.verdict)
                .or_default()
                .push(&test.name);
        }
        let mut out = io::stdout().lock();
        for (verdict, names) in by_verdict.iter().filter(|(it, _)| it.is_failure()) {
            writeln!(out, "{} Tests ({}):", verdict.names().1, names.len())?;
            names
                .iter()
                .try_for_each(|name| writeln!(out, "  {name}"))?;
        }
        if self.detail == Detail::Quiet {
            return Ok(());
        }
        writeln!(out, "\nTesting Time: {:.2}s", duration.as_secs_f64())?;
        for (verdict, names) in by_verdict {
            writeln!(out, "  {}: {}", verdict.names().1, names.len())?;
        }
        Ok(())
    }
}
