//! Finds the values that a loop carries although every mention of them lies inside it.
//!
//! Such a value is read on some path before it is written, so the read may see what an earlier
//! pass of the loop left. The search for that path stays among the blocks that mention the value.

use super::{Access, Effect, Layout};
use crate::analysis::{BlockId, MultiMap};
use crate::entity::EntityVec;

/// A value spread over more blocks is taken to be carried, which keeps the work linear.
const MAX_BLOCKS_SEARCHED: u32 = 512;
const NO_VISIT: u32 = u32::MAX;

/// What one block does with one part.
struct Visit {
    block: BlockId,
    /// Bytes that it reads before it writes them.
    exposed: u32,
    written: u32,
    earlier: u32,
}

#[derive(Clone, Copy)]
struct History {
    latest: u32,
    exposed: u32,
    maybe_written: u32,
}

/// The accesses that lie inside loops.
pub(super) struct LoopAccesses {
    visits: Vec<Visit>,
    parts: Vec<History>,
    search: Option<Search>,
}

struct Search {
    predecessors: MultiMap<BlockId, BlockId>,
    /// The last part for which the block needs no further look.
    settled: EntityVec<BlockId, usize>,
    pending: Vec<BlockId>,
}

impl LoopAccesses {
    pub fn new(part_count: usize) -> Self {
        let unvisited = History {
            latest: NO_VISIT,
            exposed: 0,
            maybe_written: 0,
        };
        Self {
            visits: Vec::new(),
            parts: vec![unvisited; part_count],
            search: None,
        }
    }

    #[inline]
    pub fn record(&mut self, block: BlockId, access: &Access, part: usize) {
        let history = &mut self.parts[part];
        let latest = self.visits.get(history.latest as usize);
        if latest.is_none_or(|visit| visit.block != block) {
            self.visits.push(Visit {
                block,
                exposed: 0,
                written: 0,
                earlier: history.latest,
            });
            history.latest = self.visits.len() as u32 - 1;
        }
        let visit = &mut self.visits[history.latest as usize];
        let bytes = access.bytes_of(part);
        match access.effect {
            Effect::Read => {
                visit.exposed |= bytes & !visit.written;
                history.exposed |= visit.exposed;
            }
            Effect::Write | Effect::Undefine => visit.written |= bytes,
            Effect::MayWrite => {}
        }
        if access.writes() {
            history.maybe_written |= bytes;
        }
    }

    /// Whether a lane can read `part` without having written it since it entered `first..=last`.
    pub fn is_carried(
        &mut self,
        layout: &Layout,
        part: usize,
        first: BlockId,
        last: BlockId,
    ) -> bool {
        let history = self.parts[part];
        // Bytes that nothing writes, such as padding in a payload, carry nothing.
        let wanted = history.exposed & history.maybe_written;
        if wanted == 0 {
            return false;
        }
        if first == last || last.0 - first.0 > MAX_BLOCKS_SEARCHED {
            return true;
        }
        let search = self.search.get_or_insert_with(|| Search {
            predecessors: layout.predecessors(),
            settled: EntityVec::filled(layout.blocks.len(), usize::MAX),
            pending: Vec::new(),
        });
        search.pending.clear();
        let mut next = history.latest;
        while let Some(visit) = self.visits.get(next as usize) {
            if visit.exposed & wanted != 0 {
                search.pending.push(visit.block);
            }
            if wanted & !visit.written == 0 {
                search.settled[visit.block] = part;
            }
            next = visit.earlier;
        }
        while let Some(block) = search.pending.pop() {
            for &earlier in &search.predecessors[block] {
                if earlier < first || earlier > last {
                    return true;
                }
                if std::mem::replace(&mut search.settled[earlier], part) != part {
                    search.pending.push(earlier);
                }
            }
        }
        false
    }
}
