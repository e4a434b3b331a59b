//! Entry points of the command-line tools, and the conventions that they share.

mod args;
mod compile;
mod output;

pub(crate) use args::parse_args;
pub(crate) use output::{wants_color, write_atomically};
