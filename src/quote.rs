//! Keeps users' text as text in the commands that we print.

use std::ffi::OsStr;

/// `text` as one word for a POSIX shell.
pub fn quote(text: impl AsRef<OsStr>) -> String {
    let text = text.as_ref().to_string_lossy();
    // shlex would quote these too, which is safe but makes every option hard to read.
    if !text.is_empty()
        && text
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "-_=,./:+".contains(c))
    {
        return text.into_owned();
    }
    let quoted = shlex::Quoter::new().allow_nul(true).quote(&text);
    quoted.unwrap_or_default().into_owned()
}
