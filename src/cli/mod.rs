//! Entry points of the command-line tools, and the conventions that they share.

mod args;
mod compile;
mod input;
mod opt;
mod output;
mod run;

pub(crate) use args::parse_args;
pub(crate) use output::{wants_color, write_atomically};
pub use opt::opt;
pub use run::run;
