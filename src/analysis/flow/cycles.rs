//! Finds the nest of loops of any graph in near-linear time.
//!
//! This is Havlak's method with Ramalingam's repair ("Identifying loops in almost linear time",
//! 1999). A depth-first search finishes inner loops first, and each then counts as one block. An
//! edge is put aside until the search finishes the nearest common ancestor of its ends, so that an
//! edge into the middle of a deep nest is looked at once.

use smallvec::SmallVec;

use super::{Block, BlockId};
use crate::analysis::UnionFind;
use crate::entity::EntityVec;

pub struct Cycles {
    pub is_head: EntityVec<BlockId, bool>,
    /// The head of the innermost loop around a block, not counting the loop that it heads.
    pub outer_head: EntityVec<BlockId, Option<BlockId>>,
    /// For each forward edge of a block, the head of the outermost loop that the edge enters, or
    /// else its target.
    pub entered: EntityVec<BlockId, [Option<BlockId>; 2]>,
}

#[derive(Clone, Copy)]
struct Edge {
    from: BlockId,
    slot: u8,
    to: BlockId,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Visit {
    #[default]
    Unseen,
    Open,
    Finished,
}

#[derive(Clone, Default)]
struct Node {
    visit: Visit,
    /// The sources of edges that come back to this block.
    latches: SmallVec<[BlockId; 2]>,
    /// The edges whose ends have this block as their nearest common ancestor.
    put_aside: SmallVec<[Edge; 2]>,
    /// The edges known so far that enter this block, or the loop that it heads.
    incoming: SmallVec<[Edge; 2]>,
}

struct Search {
    nodes: EntityVec<BlockId, Node>,
    /// Leads from a block to its nearest open ancestor.
    ancestors: UnionFind<BlockId>,
    /// Leads from a block to the head of the outermost loop found around it.
    loops: UnionFind<BlockId>,
    cycles: Cycles,
}

impl Cycles {
    pub fn new(blocks: &EntityVec<BlockId, Block>) -> Cycles {
        let count = blocks.len();
        let mut search = Search {
            nodes: EntityVec::filled(count, Node::default()),
            ancestors: UnionFind::new(count),
            loops: UnionFind::new(count),
            cycles: Cycles {
                is_head: EntityVec::filled(count, false),
                outer_head: EntityVec::filled(count, None),
                entered: EntityVec::filled(count, [None; 2]),
            },
        };
        search.run(blocks);
        search.cycles
    }
}

impl Search {
    fn run(&mut self, blocks: &EntityVec<BlockId, Block>) {
        self.nodes[BlockId(0)].visit = Visit::Open;
        let mut stack = vec![(BlockId(0), 0)];
        while let Some((from, slot)) = stack.pop() {
            // The first block found in an irreducible loop becomes its head. Going by the branch's
            // sense, and not by the text's order, makes that choice survive a reordering.
            let Some(to) = blocks[from].exit.successors().nth_back(usize::from(slot)) else {
                self.finish(from);
                if let Some(&(parent, _)) = stack.last() {
                    self.ancestors.join(from, parent);
                }
                continue;
            };
            stack.push((from, slot + 1));
            let edge = Edge { from, slot, to };
            match self.nodes[to].visit {
                Visit::Open => self.nodes[to].latches.push(from),
                Visit::Finished => self.nodes[self.ancestors.find(to)].put_aside.push(edge),
                Visit::Unseen => {
                    self.nodes[from].put_aside.push(edge);
                    self.nodes[to].visit = Visit::Open;
                    stack.push((to, 0));
                }
            }
        }
    }

    /// Gathers the loop that `head` starts, if any, by walking back from its latches.
    fn finish(&mut self, head: BlockId) {
        self.nodes[head].visit = Visit::Finished;
        for edge in std::mem::take(&mut self.nodes[head].put_aside) {
            let entered = self.loops.find(edge.to);
            self.cycles.entered[edge.from][usize::from(edge.slot)] = Some(entered);
            self.nodes[entered].incoming.push(edge);
        }
        let mut work = std::mem::take(&mut self.nodes[head].latches);
        self.cycles.is_head[head] = !work.is_empty();
        while let Some(block) = work.pop() {
            let member = self.loops.find(block);
            if member != head {
                self.loops.join(member, head);
                self.cycles.outer_head[member] = Some(head);
                work.extend(self.nodes[member].incoming.iter().map(|edge| edge.from));
            }
        }
    }
}
