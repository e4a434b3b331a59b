//! `gbe-lit -update`: writes a test's `CHECK` lines from what its `RUN:` lines really print.
//!
//! [`capture`] runs the test and keeps each input of `gbe-check`. [`template`] cuts those into
//! functions and takes out the register numbers, [`cover`] picks the prefix for each function,
//! [`names`] carries the old variable names over, and [`file`] puts the lines in place.

mod capture;
mod cover;
mod file;
mod names;
mod template;

use std::fs;

use similar::TextDiff;

use super::discover::Test;
use super::run::{self, Prepared, Settings};
use crate::cli::write_atomically;

/// Output that quotes line numbers changes when checks are put in, and settles a round later.
const MAX_ROUNDS: usize = 3;

/// Updates one test, and returns what to tell the user. After an error the file is as it was.
pub(crate) fn update(test: &Test, settings: &Settings) -> Result<String, String> {
    let prepared = Prepared::new(test, settings)?;
    let name = &test.name;
    if let Some(reason) = &prepared.script.unsupported {
        return Ok(format!("{name}: skipped: {reason}\n"));
    }
    if prepared.script.expects_failure {
        return Ok(format!(
            "{name}: skipped: its checks are expected to fail\n"
        ));
    }
    let old = fs::read_to_string(&test.path)
        .map_err(|error| format!("error: cannot update {name}: {error}\n"))?;
    let mut text = old.clone();
    match rewrite(test, settings, &mut text) {
        Ok(()) if text == old => Ok(format!("{name}: up to date\n")),
        Ok(()) => Ok(TextDiff::from_lines(&old, &text)
            .unified_diff()
            .header(name, name)
            .to_string()),
        Err(report) => {
            if text != old {
                write(test, &old)?;
            }
            Err(format!("{report}note: {name} is left as it was\n"))
        }
    }
}

/// Keeps `text` equal to what the file holds.
fn rewrite(test: &Test, settings: &Settings, text: &mut String) -> Result<(), String> {
    for _ in 0..MAX_ROUNDS {
        let runs = capture::capture(test, settings)?;
        let new = file::with_checks(text, &runs, &cover::cover(&runs, &test.name)?);
        if new == *text {
            break;
        }
        write(test, &new)?;
        *text = new;
    }
    let outcome = run::run(test, settings);
    match outcome.verdict.is_failure() {
        true => Err(format!(
            "{}error: the test fails even with new checks\n",
            outcome.account
        )),
        false => Ok(()),
    }
}

fn write(test: &Test, text: &str) -> Result<(), String> {
    write_atomically(&test.path, text.as_bytes())
        .map_err(|error| format!("error: cannot write {}: {error}\n", test.name))
}
