//! Which registers each block's own lanes may still read.
//!
//! Each register is followed back from its uses, so the work is the size of the answer. What lanes
//! that wait elsewhere keep alive is added by way of [`Uniformity::waits`](super::Uniformity::waits).

use super::{BlockId, Flow, MultiMap};
use crate::entity::{Entity, EntityVec};
use crate::ir::{Function, Reg};

pub struct Liveness {
    live_in: MultiMap<BlockId, Reg>,
    live_out: MultiMap<BlockId, Reg>,
    writers: MultiMap<Reg, BlockId>,
    unknown: Vec<Reg>,
}

const NO_BLOCK: BlockId = BlockId(u32::MAX);
const NO_REG: Reg = Reg(u32::MAX);

impl Liveness {
    /// Follows the `wanted` registers, with work in proportion to the function's size.
    pub fn new(function: &Function, flow: &Flow, wanted: impl Fn(Reg) -> bool) -> Self {
        Self::with_limit(function, flow, wanted, 32 * function.body.len() + 4096)
    }

    /// Follows no more registers once the live-in sets hold `limit` entries.
    pub fn with_limit(
        function: &Function,
        flow: &Flow,
        wanted: impl Fn(Reg) -> bool,
        limit: usize,
    ) -> Self {
        let (readers, writers) = accesses(function, flow, wanted);
        let mut set_on_entry = EntityVec::filled(function.reg_count(), false);
        function
            .entry_regs()
            .for_each(|reg| set_on_entry[reg] = true);
        let mut walk = Walk::new(flow);
        let mut unknown = Vec::new();
        for reg in function
            .families
            .keys()
            .filter(|&reg| !readers[reg].is_empty())
        {
            if walk.live_in.len() > limit {
                unknown.push(reg);
            } else {
                walk.follow(reg, &readers[reg], &writers[reg], set_on_entry[reg]);
            }
        }
        Self {
            live_in: MultiMap::new(flow.blocks.len(), &walk.live_in),
            live_out: MultiMap::new(flow.blocks.len(), &walk.live_out),
            writers,
            unknown,
        }
    }

    /// In rising order.
    pub fn live_in(&self, block: BlockId) -> &[Reg] {
        &self.live_in[block]
    }

    /// In rising order. The condition of the block's branch is here only if it is read again.
    pub fn live_out(&self, block: BlockId) -> &[Reg] {
        &self.live_out[block]
    }

    /// The blocks that write a wanted register, in rising order.
    pub fn writers(&self, reg: Reg) -> &[BlockId] {
        &self.writers[reg]
    }

    /// The wanted registers that the limit left out. They may be live anywhere.
    pub fn unknown(&self) -> &[Reg] {
        &self.unknown
    }
}

/// For each register, the blocks that read it before they write it, and the blocks that write it.
fn accesses(
    function: &Function,
    flow: &Flow,
    wanted: impl Fn(Reg) -> bool,
) -> (MultiMap<Reg, BlockId>, MultiMap<Reg, BlockId>) {
    let count = function.reg_count();
    let mut written_in = EntityVec::filled(count, NO_BLOCK);
    let (mut reads, mut writes) = (Vec::new(), Vec::new());
    for (id, block) in flow.blocks.iter() {
        for inst in &function.body[block.insts.clone()] {
            for &reg in inst.srcs() {
                if wanted(reg) && written_in[reg] != id {
                    reads.push((reg, id));
                }
            }
            for &reg in inst.dsts() {
                if wanted(reg) && std::mem::replace(&mut written_in[reg], id) != id {
                    writes.push((reg, id));
                }
            }
        }
        let condition = block.exit.condition();
        if let Some(reg) = condition.filter(|&reg| wanted(reg) && written_in[reg] != id) {
            reads.push((reg, id));
        }
    }
    (MultiMap::new(count, &reads), MultiMap::new(count, &writes))
}

/// The last register that a block was found to write, and to have live on entry and on exit.
#[derive(Clone, Copy)]
struct Marks {
    writes: Reg,
    live_in: Reg,
    live_out: Reg,
}

struct Walk<'a> {
    flow: &'a Flow,
    /// The first block that may run again after each block, or else the next block.
    first_after: EntityVec<BlockId, BlockId>,
    marks: EntityVec<BlockId, Marks>,
    work: Vec<BlockId>,
    live_in: Vec<(BlockId, Reg)>,
    live_out: Vec<(BlockId, Reg)>,
}

impl<'a> Walk<'a> {
    fn new(flow: &'a Flow) -> Self {
        let mut first_after: EntityVec<BlockId, _> =
            (1..=flow.blocks.len()).map(BlockId::new).collect();
        for outermost in flow
            .loops
            .values()
            .iter()
            .filter(|around| around.parent.is_none())
        {
            first_after.values_mut()[outermost.head.index()..=outermost.last.index()]
                .fill(outermost.head);
        }
        let unmarked = Marks {
            writes: NO_REG,
            live_in: NO_REG,
            live_out: NO_REG,
        };
        Self {
            flow,
            first_after,
            marks: EntityVec::filled(flow.blocks.len(), unmarked),
            work: Vec::new(),
            live_in: Vec::new(),
            live_out: Vec::new(),
        }
    }

    fn follow(&mut self, reg: Reg, readers: &[BlockId], writers: &[BlockId], set_on_entry: bool) {
        // A path that reads a register without writing it must not stretch it back to the entry.
        let (first_out, first_in) = match writers.first() {
            Some(&first) if !set_on_entry => {
                (first.min(self.first_after[first]), self.first_after[first])
            }
            _ => (BlockId(0), BlockId(0)),
        };
        for &block in writers {
            self.marks[block].writes = reg;
        }
        self.work.extend(readers);
        while let Some(block) = self.work.pop() {
            if block < first_in || std::mem::replace(&mut self.marks[block].live_in, reg) == reg {
                continue;
            }
            self.live_in.push((block, reg));
            for &source in self.flow.predecessors(block) {
                let marks = &mut self.marks[source];
                if source >= first_out && std::mem::replace(&mut marks.live_out, reg) != reg {
                    self.live_out.push((source, reg));
                    if marks.writes != reg {
                        self.work.push(source);
                    }
                }
            }
        }
    }
}
