//! Live intervals of virtual registers, with lanes that are switched off allowed for.
//!
//! A thread runs its blocks in the order of the text while some lanes wait, and a waiting lane
//! still owns its bytes. So an interval has no holes: it runs from the first mention of a part to
//! the last, and then grows to cover
//!
//! - each loop that holds its last mention but not its first, as later passes read it again;
//! - each loop that holds its first mention but not its last, for the lanes that have left;
//! - every loop around it, if a pass can read what an earlier pass wrote.

use std::ops::{Range, RangeInclusive};

use super::carried::LoopAccesses;
use super::{Access, Effect, Layout, Parts};
use crate::analysis::BlockId;
use crate::entity::EntityVec;
use crate::isa::{GRF_BYTES, Inst, VReg};
use crate::machine::{Function, PayloadPlace, Storage};

/// The positions `start..=end`, or none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Interval {
    pub start: u32,
    pub end: u32,
}

impl Interval {
    const EMPTY: Interval = Interval {
        start: u32::MAX,
        end: 0,
    };

    pub fn is_empty(self) -> bool {
        self.start > self.end
    }

    pub fn positions(self) -> RangeInclusive<u32> {
        self.start..=self.end
    }
}

/// A register file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RegisterClass {
    Flag,
    General,
}

impl RegisterClass {
    /// The bytes of this file that each part of a register takes. A flag counts as a GRF's worth.
    #[inline]
    pub fn part_size(self, storage: Storage) -> u32 {
        match (self, storage) {
            (RegisterClass::Flag, Storage::Flag) => GRF_BYTES.into(),
            (RegisterClass::General, Storage::Bytes(bytes)) => {
                bytes.clamp(2, GRF_BYTES).next_power_of_two().into()
            }
            _ => 0,
        }
    }
}

#[derive(Clone, Debug)]
pub struct LiveRanges {
    pub layout: Layout,
    pub parts: Parts,
    /// By part.
    pub intervals: Vec<Interval>,
    /// The hull of each register's parts.
    pub hulls: EntityVec<VReg, Interval>,
    accesses: Vec<Access>,
    /// Where the accesses of each position end.
    access_ends: Vec<u32>,
}

/// Where a part is first and last mentioned.
#[derive(Clone, Copy)]
struct Mentions {
    first: BlockId,
    last: BlockId,
}

impl LiveRanges {
    pub fn new(function: &Function) -> Self {
        Self::of_body(function, &function.body)
    }

    /// The ranges that `function` would have with another body.
    pub fn of_body(function: &Function, body: &[Inst]) -> Self {
        let parts = Parts::new(&function.storage);
        let mut accesses = Vec::with_capacity(3 * body.len());
        let mut access_ends = Vec::with_capacity(body.len() + 1);
        access_ends.push(0);
        for inst in body {
            parts.collect(inst, &mut accesses);
            access_ends.push(accesses.len() as u32);
        }
        let mut live = Self {
            layout: Layout::new(body, function.labels.len()),
            intervals: Vec::new(),
            hulls: EntityVec::default(),
            parts,
            accesses,
            access_ends,
        };
        live.intervals = live.find_intervals(function);
        live.hulls = (function.storage.keys().map(|reg| live.hull(reg))).collect();
        live
    }

    /// One more than the last position that an interval can reach.
    pub fn position_count(&self) -> usize {
        self.access_ends.len() + 1
    }

    /// What the instruction at `position` touches: first its reads, then its writes.
    #[inline]
    pub fn accesses(&self, position: u32) -> &[Access] {
        let position = position as usize;
        &self.accesses[self.access_ends[position - 1] as usize..self.access_ends[position] as usize]
    }

    /// The intervals of the parts of `reg`.
    #[inline]
    pub fn of(&self, reg: VReg) -> &[Interval] {
        &self.intervals[self.parts.of(reg)]
    }

    /// The live registers that `wanted` picks, in the order that they start.
    pub fn by_start(&self, wanted: impl Fn(VReg) -> bool) -> Vec<VReg> {
        // A counting sort: `ranks` first counts the registers at each position, and then says where
        // the next of them goes.
        let is_picked = |&(reg, hull): &(VReg, &Interval)| !hull.is_empty() && wanted(reg);
        let mut picked = Vec::with_capacity(self.hulls.len());
        picked.extend((self.hulls.iter().filter(is_picked)).map(|(reg, hull)| (hull.start, reg)));
        if picked.is_sorted() {
            return picked.iter().map(|&(_, reg)| reg).collect();
        }
        let mut ranks = vec![0u32; self.position_count()];
        for &(start, _) in &picked {
            ranks[start as usize] += 1;
        }
        let mut total = 0;
        for rank in &mut ranks {
            total += std::mem::replace(rank, total);
        }
        let mut sorted = vec![VReg(0); picked.len()];
        for (start, reg) in picked {
            sorted[ranks[start as usize] as usize] = reg;
            ranks[start as usize] += 1;
        }
        sorted
    }

    /// The ranges once instructions have moved within straight code, so that `order` lists the old
    /// position of each. Moves must keep each part's writes in order with its other mentions.
    ///
    /// Returns nothing if a part starts with a read, since another read may have passed that.
    pub fn reordered(&self, order: &[u32]) -> Option<Self> {
        let mut live = Self {
            layout: self.layout.clone(),
            parts: self.parts.clone(),
            intervals: self.intervals.clone(),
            hulls: EntityVec::default(),
            accesses: Vec::with_capacity(self.accesses.len()),
            access_ends: Vec::with_capacity(self.access_ends.len()),
        };
        live.access_ends.push(0);
        for block in self.layout.blocks.values() {
            // An end of an interval moves only if it lies in this block, and then it is a mention.
            let Range { start, end } = block.positions;
            for position in start..end {
                let old_position = order[position as usize - 1];
                for access in self.accesses(old_position) {
                    live.accesses.push(*access);
                    let new = &mut live.intervals[access.parts()];
                    for (new, old) in new.iter_mut().zip(&self.intervals[access.parts()]) {
                        if old.start == old_position {
                            if access.effect == Effect::Read {
                                return None;
                            }
                            new.start = position;
                        }
                        if access.effect != Effect::Undefine && old.end < end {
                            new.end = position;
                        }
                    }
                }
                live.access_ends.push(live.accesses.len() as u32);
            }
        }
        live.hulls = self.hulls.keys().map(|reg| live.hull(reg)).collect();
        Some(live)
    }

    /// The bytes that are taken at each position, where `size` gives those of a register's parts.
    /// A register takes its place when its first part starts, and gives it up part by part.
    pub fn pressure(&self, size: impl Fn(VReg) -> u32) -> Vec<u32> {
        let mut pressure = vec![0u32; self.position_count() + 1];
        for (reg, hull) in self.hulls.iter().filter(|(_, hull)| !hull.is_empty()) {
            let size = size(reg);
            for part in self.of(reg).iter().filter(|part| !part.is_empty()) {
                let (start, after) = (hull.start as usize, part.end as usize + 1);
                pressure[start] = pressure[start].wrapping_add(size);
                pressure[after] = pressure[after].wrapping_sub(size);
            }
        }
        let mut taken = 0u32;
        for change in &mut pressure {
            taken = taken.wrapping_add(*change);
            *change = taken;
        }
        pressure
    }

    fn hull(&self, reg: VReg) -> Interval {
        (self.of(reg).iter()).fold(Interval::EMPTY, |hull, part| Interval {
            start: hull.start.min(part.start),
            end: hull.end.max(part.end),
        })
    }

    fn find_intervals(&self, function: &Function) -> Vec<Interval> {
        let count = self.parts.len();
        let entry = Mentions {
            first: BlockId(0),
            last: BlockId(0),
        };
        let mut intervals = vec![Interval::EMPTY; count];
        let mut mentions = vec![entry; count];
        let mut in_loops = LoopAccesses::new(if self.layout.has_loops() { count } else { 0 });
        for entry in &function.payload {
            if let PayloadPlace::Virtual(reg) = entry.place {
                intervals[self.parts.of(reg)].fill(Interval { start: 0, end: 0 });
            }
        }
        for (id, block) in self.layout.blocks.iter() {
            for position in block.positions.clone() {
                for access in self.accesses(position) {
                    let is_undef = access.effect == Effect::Undefine;
                    let touched = intervals[access.parts()].iter_mut();
                    for (interval, mention) in touched.zip(&mut mentions[access.parts()]) {
                        // An `undef` leaves an interval empty. Its start counts only if a loop
                        // may lie between it and here.
                        if interval.is_empty()
                            && (is_undef || interval.start >= block.positions.start)
                        {
                            (interval.start, mention.first) = (position, id);
                        }
                        if !is_undef {
                            (interval.end, mention.last) = (position, id);
                        }
                    }
                    if block.within.is_some() {
                        (access.parts()).for_each(|part| in_loops.record(id, access, part));
                    }
                }
            }
        }
        for (part, interval) in intervals.iter_mut().enumerate() {
            if interval.is_empty() {
                *interval = Interval::EMPTY;
            } else if self.layout.has_loops() {
                self.cover_loops(interval, mentions[part], part, &mut in_loops);
            }
        }
        intervals
    }

    /// An interval that covers a loop ends one position past it, to show that it outlives a read by
    /// the loop's last instruction.
    #[inline]
    fn cover_loops(
        &self,
        interval: &mut Interval,
        Mentions { first, last }: Mentions,
        part: usize,
        in_loops: &mut LoopAccesses,
    ) {
        let Interval { start, end } = *interval;
        let layout = &self.layout;
        if layout.blocks[first].within.is_some()
            && in_loops.is_carried(layout, part, first, last)
            && let Some(outer) = layout.outermost(first, |_| true)
        {
            (interval.start, interval.end) = (outer.head, end.max(outer.end + 1));
        }
        if first == last {
            return;
        }
        if let Some(outer) = layout.outermost(last, |outer| outer.head >= start) {
            interval.end = interval.end.max(outer.end + 1);
        }
        if let Some(outer) = layout.outermost(first, |outer| outer.end < end) {
            interval.start = interval.start.min(outer.head);
        }
    }
}
