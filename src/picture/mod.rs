//! Pictures of a kernel: its control-flow graph for Graphviz, and a page of every pass's output.

mod chart;
mod dot;
mod graph;
mod listing;
mod page;

pub use dot::dot;
pub use page::Recorder;
