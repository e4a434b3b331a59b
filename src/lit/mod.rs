//! `gbe-lit`: finds tests and runs their `RUN:` lines, as LLVM's lit does.
//!
//! [`discover`] finds the files, [`script`] and [`command`] read one, [`shell`] runs its pipelines,
//! and [`run`] gives the verdict. [`update`](mod@update) writes a test's checks.

mod command;
mod condition;
mod config;
mod discover;
mod expand;
pub(crate) mod fork_server;
#[cfg(test)]
mod fuzz;
mod inline_check;
mod invocation;
mod junit;
pub(crate) mod process;
mod report;
mod run;
mod script;
mod shell;
mod substitute;
mod update;

use std::io;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc;
use std::time::Instant;

pub(crate) use config::parse_seconds;
pub(crate) use discover::{Test, discover};
pub(crate) use process::{MAX_JOBS, SearchPath, end_tests_on_signal};
pub(crate) use report::Detail;
use report::Reporter;
pub(crate) use run::Settings;
pub(crate) use update::update;

/// How to run a set of tests.
pub(crate) struct Session<'a> {
    pub settings: &'a Settings,
    pub jobs: usize,
    /// No test starts after this many have failed.
    pub max_failures: usize,
    pub detail: Detail,
    pub junit_file: Option<&'a Path>,
}

impl Session<'_> {
    /// Tells whether no test failed.
    pub fn run(&self, tests: &[Test]) -> io::Result<bool> {
        let started = Instant::now();
        let mut reporter = Reporter::new(tests.len(), self.detail);
        let mut results = Vec::new();
        let (next, failures) = (&AtomicUsize::new(0), &AtomicUsize::new(0));
        std::thread::scope(|scope| {
            let (sender, receiver) = mpsc::channel();
            for sender in vec![sender; self.jobs.min(tests.len())] {
                scope.spawn(move || {
                    while failures.load(Relaxed) < self.max_failures
                        && let Some(test) = tests.get(next.fetch_add(1, Relaxed))
                    {
                        let outcome = run::run(test, self.settings);
                        failures.fetch_add(outcome.verdict.is_failure().into(), Relaxed);
                        if sender.send((test, outcome)).is_err() {
                            break;
                        }
                    }
                });
            }
            receiver.into_iter().try_for_each(|(test, mut outcome)| {
                if let Err(error) = test.remember(outcome.verdict.is_failure()) {
                    outcome.account +=
                        &format!("note: --filter-failed will miss this test: {error}\n");
                }
                let printed = reporter.test_ended(test, &outcome);
                results.push((test, outcome));
                printed
            })
        })?;
        results.sort_by_key(|(test, _)| &test.name);
        reporter.summarize(&results, started.elapsed())?;
        if let Some(path) = self.junit_file {
            let xml = junit::to_xml(&results, started.elapsed());
            crate::cli::write_atomically(path, xml.as_bytes()).map_err(|error| {
                io::Error::other(format!("cannot write {}: {error}", path.display()))
            })?;
        }
        Ok(failures.load(Relaxed) == 0)
    }
}
