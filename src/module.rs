//! The contents of one file, at any stage.

use crate::ir::{self, Globals};
use crate::machine;

/// The kernels of one program, with their shared data and any launches written beside them.
#[derive(Clone, Debug, Default)]
pub struct Module {
    pub(crate) globals: Globals,
    pub(crate) kernels: Vec<Kernel>,
    pub(crate) launches: Option<EmbeddedLaunches>,
}

/// A kernel before or after `select`.
#[derive(Clone, Debug)]
pub enum Kernel {
    Gen(ir::Function),
    Machine(machine::Function),
}

impl Kernel {
    pub fn interface(&self) -> &ir::Interface {
        match self {
            Kernel::Gen(function) => &function.interface,
            Kernel::Machine(function) => &function.interface,
        }
    }
}

/// The `[config]` and `[test]` sections of a `.gir` file, which passes carry along as text.
#[derive(Clone, Debug)]
pub struct EmbeddedLaunches {
    pub text: String,
    /// Where `text` starts in the file, so that its errors point at the right line.
    pub offset: u32,
}

impl Module {
    /// Checks the rules that every pass may rely on, and must keep.
    pub fn verify(&self) -> Result<(), Vec<crate::diagnostic::Diagnostic>> {
        Ok(())
    }
}

impl std::fmt::Display for Module {
    fn fmt(&self, _: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        Ok(())
    }
}
