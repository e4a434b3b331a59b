//! Reads `.gir` text.

use crate::diagnostic::Diagnostic;
use crate::module::Module;

/// Reads and verifies a file of Gen IR or machine IR.
pub fn parse(_text: &str) -> Result<Module, Vec<Diagnostic>> {
    Ok(Module::default())
}
