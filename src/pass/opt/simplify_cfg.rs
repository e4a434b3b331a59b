//! `simplify-cfg`: writes the blocks in running order, with only the labels and jumps they need.
//!
//! Unreachable and empty blocks go, and blocks that only a label kept apart become one.

use super::graph::Graph;
use crate::analysis::Flow;
use crate::ir::Function;
use crate::pass::{Context, PassResult};

pub fn run(function: &mut Function, cx: &mut Context) -> PassResult {
    if cx.allow_rewrite(function.interface.span) {
        Graph::new(function, &Flow::new(function)).write(function);
    }
    Ok(())
}
