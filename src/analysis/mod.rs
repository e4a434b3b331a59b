//! Facts about a function that passes and the interpreter share, worked out from the text alone.

mod dominators;
mod flow;
mod multimap;
mod union_find;

pub use dominators::Dominators;
pub use flow::*;
pub use multimap::MultiMap;
pub use union_find::UnionFind;
