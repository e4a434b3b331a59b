//! The Rust integration tests. They are modules of one binary, since each binary costs a link.

mod dumps;
mod filecheck;
mod lit;
mod lit_update;
mod operations;
mod page;
mod support;
mod text;
mod widths;
