//! The blocks and loops of a Gen IR function, in the order that a thread runs them.
//!
//! Block ids are that order. Each loop is a contiguous run of blocks, and every edge goes forward
//! except those to the head of a loop around their source. A thread always runs the first block
//! that has lanes waiting; lanes that go back to a loop's head wait until the loop's last block
//! has had its turn. An irreducible loop is one that forward edges enter in the middle.

use std::ops::Range;

use crate::entity::{EntityVec, entity};
use crate::ir::Reg;

entity! {
    /// A reachable basic block.
    BlockId
}
entity! {
    /// A loop. Outer loops come before the loops that they hold.
    LoopId
}

/// How lanes leave a block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Jump(BlockId),
    /// The instruction just after the block's `insts` is the branch. The two blocks differ.
    Branch {
        condition: Reg,
        if_true: BlockId,
        if_false: BlockId,
    },
    Return,
}

#[derive(Clone, Debug)]
pub struct Block {
    /// Places in the function's body. No label or branch is among them.
    pub insts: Range<usize>,
    pub exit: Exit,
    /// The innermost loop around the block.
    pub within: Option<LoopId>,
}

/// The blocks `head..=last`. No two loops share a head.
#[derive(Clone, Copy, Debug)]
pub struct Loop {
    pub head: BlockId,
    pub last: BlockId,
    pub parent: Option<LoopId>,
}

/// Block 0 is the entry, and is in no loop. The block that returns, if one is reachable, is last.
#[derive(Clone, Debug)]
pub struct Flow {
    pub blocks: EntityVec<BlockId, Block>,
    pub loops: EntityVec<LoopId, Loop>,
}
