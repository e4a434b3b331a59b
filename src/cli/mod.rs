//! Entry points of the command-line tools, and the conventions that they share.

mod compile;

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;

/// Parses the process's arguments, taking long options with one dash or two as LLVM's tools do.
pub(crate) fn parse_args<T: clap::Parser>() -> T {
    T::parse_from(with_double_dashes(std::env::args_os()))
}

/// Rewrites `-name` as `--name`. One-letter options and everything after `--` stay as they are.
fn with_double_dashes(args: impl Iterator<Item = OsString>) -> impl Iterator<Item = OsString> {
    let mut options_ended = false;
    args.map(move |arg| {
        options_ended |= arg == "--";
        match arg.as_encoded_bytes() {
            [b'-', first, second, ..]
                if !options_ended && first.is_ascii_alphabetic() && *second != b'=' =>
            {
                let mut long = OsString::from("-");
                long.push(&arg);
                long
            }
            _ => arg,
        }
    })
}

/// Replaces `path` with `bytes` in one step, so that a failure leaves no half-written file.
pub(crate) fn write_atomically(path: &Path, bytes: &[u8]) -> io::Result<()> {
    let folder = path.parent().unwrap_or(Path::new("."));
    let mut file = tempfile::NamedTempFile::new_in(folder)?;
    file.write_all(bytes)?;
    file.persist(path)?;
    Ok(())
}
