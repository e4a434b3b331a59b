//! Runs a test with `cat` in the place of `gbe-check`, to learn what would have been checked.

use std::path::Path;
use std::{fs, io};

use tempfile::NamedTempFile;

use super::template::{Section, sections};
use crate::check::Options;
use crate::lit::command::{Redirection, Stream};
use crate::lit::discover::Test;
use crate::lit::invocation::{Expectation, Invocation};
use crate::lit::run::{Prepared, Settings};
use crate::lit::shell::Failure;

/// More output than this makes no test that anyone could read.
const MAX_OUTPUT_BYTES: u64 = 16 << 20;

/// One call of `gbe-check` on the test itself.
pub(super) struct Run {
    /// The line of its `RUN:`, from 1.
    pub line: usize,
    pub options: Options,
    pub sections: Vec<Section>,
}

struct Call {
    line: usize,
    options: Options,
    input: NamedTempFile,
}

pub(super) fn capture(test: &Test, settings: &Settings) -> Result<Vec<Run>, String> {
    let report = |error: io::Error| format!("error: {error}\n");
    let mut calls = Vec::new();
    let mut on_check = |line, check: &mut Invocation, folder: &Path| {
        calls.extend(divert(check, line, folder, test)?);
        Ok(())
    };
    let (failure, account) =
        (Prepared::new(test, settings)?.execute(&mut on_check, false)).map_err(report)?;
    if failure.is_some() {
        return Err(account);
    }
    let mut runs = Vec::new();
    for Call {
        line,
        options,
        input,
    } in calls
    {
        let place = format!("the RUN: line at {}:{line}", test.name);
        if input.as_file().metadata().map_err(report)?.len() > MAX_OUTPUT_BYTES {
            return Err(format!("error: {place} prints more than 16 MiB\n"));
        }
        let output = fs::read(input.path()).map_err(report)?;
        let sections = sections(&String::from_utf8_lossy(&output), test.folder());
        if sections.is_empty() {
            return Err(format!("error: {place} prints nothing to check\n"));
        }
        runs.push(Run {
            line,
            options,
            sections,
        });
    }
    Ok(runs)
}

/// Makes `check` copy its input to a file, unless it is to fail or has another check file.
fn divert(
    check: &mut Invocation,
    line: usize,
    folder: &Path,
    test: &Test,
) -> Result<Option<Call>, Failure> {
    let Some(args) = check.check_args() else {
        return Ok(None);
    };
    let check_file = args
        .check_file
        .and_then(|it| folder.join(it).canonicalize().ok());
    if check.expectation != Expectation::Success || check_file != Some(test.path.canonicalize()?) {
        return Ok(None);
    }
    let input = NamedTempFile::new()?;
    check.is_checker = false;
    check.program = "cat".into();
    check.arguments = vec!["--".into(), args.input_file.into()];
    check.redirections.push(Redirection::Write {
        stream: Stream::Output,
        file: input.path().into(),
        appends: false,
    });
    Ok(Some(Call {
        line,
        options: args.options,
        input,
    }))
}
