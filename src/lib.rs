//! A compiler back end for Intel Gen7 to Gen9 GPUs in which every stage is readable text.
#![allow(dead_code, unused_imports)]

mod analysis;
mod check;
#[doc(hidden)]
pub mod cli;
mod diagnostic;
mod dump;
mod emit;
mod entity;
mod exec;
#[cfg(test)]
mod fuzzing;
mod ir;
mod isa;
mod lit;
mod machine;
mod module;
mod pass;
mod picture;
mod program;
mod quote;
mod reduce;
mod spelling;
mod stress;
mod syntax;
mod verify_exec;

pub use diagnostic::{Diagnostic, Source};
pub use module::Module;
pub use syntax::parse;
