//! Runs the `gbe-check` that ends a pipeline within this process. Starting a process for it would
//! cost several times as much as a typical check does.

use std::fs::File;
use std::io::{self, PipeReader, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::ExitStatus;
use std::time::Instant;

use codespan_reporting::term::termcolor::Buffer;

use super::invocation::Invocation;
use crate::cli::CheckArgs;

pub(super) struct InlineCheck<'a> {
    args: CheckArgs,
    folder: &'a Path,
}

impl<'a> InlineCheck<'a> {
    /// `None` unless `invocation` is a call of `gbe-check` that needs nothing of a process: no
    /// redirection, no options from the environment, and no file whose reading could block.
    pub fn new(invocation: &Invocation, folder: &'a Path) -> Option<Self> {
        let is_plain = invocation.is_checker
            && invocation.redirections.is_empty()
            && invocation.environment.is_inherited()
            && std::env::var_os("FILECHECK_OPTS").is_none();
        let args = is_plain.then(|| invocation.check_args())??;
        let is_regular = |path: &Path| {
            path == Path::new("-") || (folder.join(path).is_file() && !path.starts_with("/dev"))
        };
        let is_usable = args.is_plain_check()
            && is_regular(args.check_file.as_ref()?)
            && is_regular(&args.input_file);
        is_usable.then_some(Self { args, folder })
    }

    /// The status that the process would have had, or `None` if the deadline has passed.
    pub fn run(
        self,
        input: Option<PipeReader>,
        deadline: Option<Instant>,
        mut log: &File,
    ) -> io::Result<Option<ExitStatus>> {
        let mut stdin: Box<dyn Read> = match input {
            Some(pipe) => Box::new(TimedPipe { pipe, deadline }),
            None => Box::new(io::empty()),
        };
        let mut messages = Buffer::no_color();
        let status = self.args.run(self.folder, &mut stdin, &mut messages)?;
        if deadline.is_some_and(|deadline| deadline <= Instant::now()) {
            return Ok(None);
        }
        log.write_all(messages.as_slice())?;
        Ok(Some(ExitStatus::from_raw((status as i32) << 8)))
    }
}

/// A pipe whose reads fail once the deadline has passed.
struct TimedPipe {
    pipe: PipeReader,
    deadline: Option<Instant>,
}

impl Read for TimedPipe {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(deadline) = self.deadline {
            let left = deadline
                .checked_duration_since(Instant::now())
                .ok_or(io::ErrorKind::TimedOut)?;
            let milliseconds = i32::try_from(left.as_millis() + 1).unwrap_or(i32::MAX);
            let mut request = libc::pollfd {
                fd: self.pipe.as_raw_fd(),
                events: libc::POLLIN,
                revents: 0,
            };
            // SAFETY: `request` is one valid `pollfd`, and outlives the call.
            if unsafe { libc::poll(&mut request, 1, milliseconds) } > 0 {
                break;
            }
        }
        self.pipe.read(buffer)
    }
}
