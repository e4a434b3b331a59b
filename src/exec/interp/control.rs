//! Which lanes run which block next, in the order that [`Flow`] defines.

use smallvec::SmallVec;

use crate::analysis::{BlockId, Flow};

/// When lanes get to run: after the turn of a block, with the heads of deeper loops first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    after: u32,
    order: u32,
}

/// The lanes of a thread that are not running, by turn, the earliest last.
#[derive(Default)]
pub(super) struct Waiting(SmallVec<[(Turn, BlockId, u16); 16]>);

impl Waiting {
    /// Makes `lanes` wait to go from the end of block `from` to block `to`.
    pub fn add(&mut self, flow: &Flow, from: BlockId, to: BlockId, lanes: u16) {
        if lanes == 0 {
            return;
        }
        let turn = match flow.loop_headed_by(to).filter(|_| to <= from) {
            Some(id) => Turn {
                after: flow.loops[id].last.0,
                order: u32::MAX - flow.loops[id].depth,
            },
            None => Turn {
                after: to.0 - 1,
                order: u32::MAX,
            },
        };
        match self.0.binary_search_by(|waiting| turn.cmp(&waiting.0)) {
            Ok(at) => self.0[at].2 |= lanes,
            Err(at) => self.0.insert(at, (turn, to, lanes)),
        }
    }

    /// The block whose turn it is, and its lanes.
    pub fn take_next(&mut self) -> Option<(BlockId, u16)> {
        self.0.pop().map(|(_, block, lanes)| (block, lanes))
    }
}
