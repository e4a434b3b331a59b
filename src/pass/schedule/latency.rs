//! `schedule`: starts loads early, and fills the wait for each result with other work.
//!
//! This is list scheduling by longest path, with a promise about registers. The *frontier* is the
//! first instruction of the old order that has yet to be placed. Another may pass it only if its
//! result fits at every position that it passes. So the rest can always follow in the old order,
//! and a kernel that fitted before still does.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::ops::Range;

use super::graph::Graph;
use super::{GRF, capacity, general_pressure, general_size, peak, regions, reorder, timing};
use crate::analysis::machine::{Effect, LiveRanges, RegisterClass};
use crate::entity::EntityVec;
use crate::isa::{Inst, VReg};
use crate::machine::{Function, Storage};
use crate::pass::{Context, PassResult, regalloc};

/// How far an instruction may pass the frontier, which keeps the work linear.
const WINDOW: u32 = 384;
/// The GRFs left for gaps between values: where there is plenty of room, and where there is not.
const ROOMY_MARGIN: u32 = 16;
const TIGHT_MARGIN: u32 = 6;
/// The GRFs that may be added even where pressure is high.
const LEAST_ROOM: u32 = 8;
const FLAGS: u32 = 4;

pub fn run(function: &mut Function, cx: &mut Context) -> PassResult {
    let live = cx.analysis(|| LiveRanges::new(function));
    let (pressure, capacity) = (general_pressure(function, &live), capacity(cx));
    if cx.can_narrow && peak(&pressure) > capacity + capacity / 8 {
        // This width is about to be given up.
        cx.keep_all();
        return Ok(());
    }
    let body = &function.body;
    let is_allowed = |region: &Range<u32>| cx.allow_rewrite(body[region.start as usize - 1].span);
    let regions: Vec<_> = regions(body).filter(is_allowed).collect();
    let fitted = peak(&pressure) <= capacity;
    // Gaps between values can still defeat `regalloc`, so a crowded result is tried first.
    for planned in [capacity, capacity - capacity / 8] {
        let mut room = Room::new(function, &live, &pressure, planned, fitted);
        let body = schedule(function, &live, &mut room, &regions);
        let new_live = LiveRanges::of_body(function, &body);
        let is_crowded = || peak(&general_pressure(function, &new_live)) > capacity / 4 * 3;
        if !fitted || !is_crowded() || regalloc::fits(function, &body, &new_live, capacity / GRF) {
            function.body = body;
            cx.invalidate();
            cx.analysis(|| new_live);
            break;
        }
    }
    cx.keep_all();
    Ok(())
}

fn schedule(
    function: &Function,
    live: &LiveRanges,
    room: &mut Room,
    regions: &[Range<u32>],
) -> Vec<Inst> {
    let mut body = function.body.clone();
    let (mut graph, mut list) = (Graph::new(live), List::default());
    for region in regions {
        graph.build(function, live, region);
        list.schedule(function, &graph, room, region);
        reorder(&function.body, &mut body, region, &list.order);
    }
    body
}

/// What is free at each position of the old order, given the moves made so far.
struct Room<'a> {
    live: &'a LiveRanges,
    bytes: Vec<i16>,
    flags: Vec<i16>,
    /// Where each register starts now.
    starts: EntityVec<VReg, u32>,
    /// For each part, its mentions in the region that have yet to be placed.
    mentions: Vec<u32>,
}

impl<'a> Room<'a> {
    /// A kernel that has not `fitted` will spill, so a few more registers matter less.
    fn new(
        function: &Function,
        live: &'a LiveRanges,
        pressure: &[u32],
        capacity: u32,
        fitted: bool,
    ) -> Self {
        let below = |margin: u32| capacity.saturating_sub(margin * GRF);
        let ceiling = if fitted {
            below(TIGHT_MARGIN)
        } else {
            u32::MAX
        };
        let free_bytes = |&taken: &u32| {
            let limit = below(ROOMY_MARGIN).max(ceiling.min(taken + LEAST_ROOM * GRF));
            limit.saturating_sub(taken) as i16
        };
        let flags = live.pressure(|reg| RegisterClass::Flag.part_size(function.storage[reg]));
        let free_flags = |&taken: &u32| FLAGS.saturating_sub(taken / GRF) as i16;
        Self {
            live,
            bytes: pressure.iter().map(free_bytes).collect(),
            flags: flags.iter().map(free_flags).collect(),
            starts: live.hulls.values().iter().map(|hull| hull.start).collect(),
            mentions: vec![0; live.parts.len()],
        }
    }

    fn enter(&mut self, region: &Range<u32>) {
        for access in region.clone().flat_map(|at| self.live.accesses(at)) {
            access.parts().for_each(|part| self.mentions[part] += 1);
        }
    }

    /// The registers that the instruction at `position` would start if it ran at `frontier`, each
    /// with the room that it takes. A scalar counts as the GRF that it would like to itself.
    #[inline]
    fn started(&self, position: u32, frontier: u32) -> impl Iterator<Item = (VReg, i16)> {
        let accesses = self.live.accesses(position).iter();
        accesses.filter_map(move |access| {
            let start = self.starts[access.reg];
            let begins = match access.effect {
                Effect::Read => false,
                Effect::Undefine => start == position,
                Effect::Write | Effect::MayWrite => start <= position,
            };
            let parts = self.live.parts.of(access.reg).len().min(128) as u32;
            (begins && start > frontier).then_some((access.reg, (parts * GRF) as i16))
        })
    }

    /// The last position at which the instruction at `position` would not fit if it ran at
    /// `frontier` and left `spare` bytes free.
    fn obstacle(
        &self,
        function: &Function,
        position: u32,
        frontier: u32,
        spare: i16,
    ) -> Option<u32> {
        let last_short_of = |room: &[i16], reg: VReg, needed: i16| {
            let passed = &room[frontier as usize..self.starts[reg] as usize];
            let least = passed.iter().fold(i16::MAX, |least, &free| least.min(free));
            let index = (least < needed).then(|| passed.iter().rposition(|&free| free < needed))?;
            Some(frontier + index? as u32)
        };
        (self.started(position, frontier)).find_map(|(reg, size)| match function.storage[reg] {
            Storage::Flag => last_short_of(&self.flags, reg, 1),
            Storage::Bytes(_) => match size - self.freed_by(function, position) {
                ..=0 => None,
                growth => last_short_of(&self.bytes, reg, growth + spare),
            },
        })
    }

    /// The bytes that die if the instruction at `position` runs next.
    fn freed_by(&self, function: &Function, position: u32) -> i16 {
        let mut freed = 0;
        for access in self.live.accesses(position) {
            let dies = |&part: &usize| {
                self.mentions[part] == 1 && self.live.intervals[part].end == position
            };
            if access.effect == Effect::Read {
                freed +=
                    access.parts().filter(dies).count() as u32 * general_size(function, access.reg);
            }
        }
        freed.min(i16::MAX as u32) as i16
    }

    /// Records that the instruction at `position` runs at `frontier`.
    fn place(&mut self, function: &Function, position: u32, frontier: u32) {
        loop {
            let Some((reg, size)) = self.started(position, frontier).next() else {
                break;
            };
            let old_start = std::mem::replace(&mut self.starts[reg], frontier);
            self.change(function, reg, frontier..old_start, -size);
        }
        for access in self.live.accesses(position) {
            let mut ended = 0;
            for part in access.parts() {
                self.mentions[part] -= 1;
                let ends = self.mentions[part] == 0 && self.live.intervals[part].end == position;
                ended += u32::from(ends);
            }
            if ended > 0 && access.effect == Effect::Read {
                let size = ended.min(128) * general_size(function, access.reg).max(1);
                self.change(function, access.reg, frontier..position, size as i16);
            }
        }
    }

    /// Adds `bytes` of room for the class of `reg`. A flag is one flag, whatever `bytes` is.
    #[inline]
    fn change(&mut self, function: &Function, reg: VReg, positions: Range<u32>, bytes: i16) {
        let (room, amount) = match function.storage[reg] {
            Storage::Flag => (&mut self.flags, bytes.signum()),
            Storage::Bytes(_) => (&mut self.bytes, bytes),
        };
        for free in &mut room[positions.start as usize..positions.end as usize] {
            *free = free.saturating_add(amount);
        }
    }
}

#[derive(Clone, Copy, Default)]
struct Task {
    /// The cycles on the longest path from its start to the end of the region.
    height: u32,
    /// The first cycle at which it has all its operands.
    earliest: u32,
    unplaced_predecessors: u32,
    placed: bool,
}

/// The scheduler's state. Each node whose predecessors are placed is in one of the three queues.
#[derive(Default)]
struct List {
    order: Vec<u32>,
    tasks: Vec<Task>,
    /// By the cycle at which their operands arrive.
    waiting: BinaryHeap<Reverse<u64>>,
    /// By height, and then by the old order.
    ready: BinaryHeap<Reverse<u64>>,
    /// By the node that the frontier must pass first.
    held: BinaryHeap<Reverse<u64>>,
}

/// An entry of a queue. The least key comes first.
fn entry(key: u32, node: u32) -> Reverse<u64> {
    Reverse(u64::from(key) << 32 | u64::from(node))
}

/// Takes the first node from `queue`, if its key is at most `limit`.
fn pop_up_to(queue: &mut BinaryHeap<Reverse<u64>>, limit: u32) -> Option<u32> {
    queue
        .peek()
        .filter(|first| (first.0 >> 32) as u32 <= limit)?;
    queue.pop().map(|first| first.0 as u32)
}

impl List {
    fn schedule(
        &mut self,
        function: &Function,
        graph: &Graph,
        room: &mut Room,
        region: &Range<u32>,
    ) {
        self.prepare(graph);
        room.enter(region);
        let (mut cycle, mut frontier) = (0, 0);
        while self.order.len() < self.tasks.len() {
            let node = self.next(&mut cycle);
            let (position, at) = (region.start + node, region.start + frontier);
            // What does not lead to a load leaves some room for what does.
            let leads_to_load = self.tasks[node as usize].height >= timing::LOAD_LATENCY;
            let spare = if leads_to_load { 0 } else { 2 * GRF as i16 };
            let obstacle = match node - frontier {
                0 => None,
                1..=WINDOW => room.obstacle(function, position, at, spare),
                _ => Some(position - WINDOW),
            };
            if let Some(obstacle) = obstacle {
                self.held.push(entry(obstacle + 1 - region.start, node));
                continue;
            }
            room.place(function, position, at);
            self.place(graph, node, cycle);
            cycle += timing::issue(&function.body[position as usize - 1]);
            while (self.tasks.get(frontier as usize)).is_some_and(|task| task.placed) {
                frontier += 1;
            }
            while let Some(node) = pop_up_to(&mut self.held, frontier) {
                self.make_ready(node);
            }
        }
    }

    fn prepare(&mut self, graph: &Graph) {
        self.order.clear();
        self.tasks.clear();
        self.tasks.resize(graph.nodes.len(), Task::default());
        for node in (0..graph.nodes.len() as u32).rev() {
            let incoming = graph.incoming(node);
            let task = &mut self.tasks[node as usize];
            task.height = task.height.max(graph.nodes[node as usize].latency);
            task.unplaced_predecessors = incoming.len() as u32;
            let height = task.height;
            for edge in incoming {
                let earlier = &mut self.tasks[edge.from as usize];
                earlier.height = earlier.height.max(height + edge.latency);
            }
            if incoming.is_empty() {
                self.make_ready(node);
            }
        }
    }

    fn make_ready(&mut self, node: u32) {
        (self.ready).push(entry(!self.tasks[node as usize].height, node));
    }

    /// The most urgent node that can start, after waiting for one if need be.
    fn next(&mut self, cycle: &mut u32) -> u32 {
        if let (true, Some(first)) = (self.ready.is_empty(), self.waiting.peek()) {
            *cycle = (*cycle).max((first.0 >> 32) as u32);
        }
        while let Some(node) = pop_up_to(&mut self.waiting, *cycle) {
            self.make_ready(node);
        }
        pop_up_to(&mut self.ready, u32::MAX).expect("the frontier is never held")
    }

    fn place(&mut self, graph: &Graph, node: u32, cycle: u32) {
        self.order.push(node);
        self.tasks[node as usize].placed = true;
        for edge in graph.outgoing(node) {
            let later = &mut self.tasks[edge.to as usize];
            later.earliest = later.earliest.max(cycle + edge.latency);
            later.unplaced_predecessors -= 1;
            if later.unplaced_predecessors == 0 {
                self.waiting.push(entry(later.earliest, edge.to));
            }
        }
    }
}
