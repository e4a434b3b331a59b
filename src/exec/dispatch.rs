//! Runs the work-groups of a launch, with the results of running them in order.
//!
//! Large launches first try all cores. Each worker takes groups in rising order and writes to its
//! own copy of the memory. If no worker wrote what another read or wrote, the copies are merged.
//! Otherwise, and after a fault or a global atomic, the launch starts again on one core. So even
//! a kernel with races gives the same results and the same messages every time.

use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use super::device::Device;
use super::engine::{
    Context, Engine, Fault, FaultKind, GroupRunner, Options, Site, Stats, TraceSink,
};
use super::memory::{AccessKind, Event, MAX_RACE_BYTES, Memory, Race, SurfaceId};

/// A launch with fewer work-items is over before other cores could help.
const PARALLEL_ITEMS: u32 = 4096;
/// The most bytes that the workers' copies of the memory may have together.
const PARALLEL_BYTES: usize = 256 << 20;
/// A worker takes about this many work-items at a time.
const BATCH_ITEMS: u32 = 512;

/// The state at the end of a launch.
pub(super) struct Finished<'a> {
    pub memory: Memory<'a>,
    pub stats: Stats,
}

pub(super) fn dispatch<'a>(
    engine: &dyn Engine,
    device: &'a Device<'a>,
    options: &Options,
    trace: TraceSink,
) -> Result<Finished<'a>, Fault> {
    let workers = worker_count(device, options);
    if workers > 1
        && let Some(finished) = in_parallel(engine, device, options, workers)
    {
        return Ok(finished);
    }
    let mut memory = Memory::new(device);
    if options.check_races {
        memory.check_races();
    }
    in_order(engine, device, options, memory, trace)
}

/// Runs the launch again to find the last write to one byte.
pub(super) fn last_write(
    engine: &dyn Engine,
    device: &Device,
    options: &Options,
    (surface, offset): (SurfaceId, u32),
) -> Option<Event> {
    let mut memory = Memory::new(device);
    memory.watch(surface, offset);
    let finished = in_order(engine, device, options, memory, &mut |_| {}).ok()?;
    finished.memory.last_watched_write
}

fn worker_count(device: &Device, options: &Options) -> usize {
    let grid = &device.grid;
    if options.check_races || options.trace.is_some() || grid.item_count() < PARALLEL_ITEMS {
        return 1;
    }
    let cores = || std::thread::available_parallelism().map_or(1, usize::from);
    let bytes: usize = device.initial_contents().map(<[u8]>::len).sum();
    (options.jobs.unwrap_or_else(cores))
        .min(grid.group_count() as usize)
        .min(PARALLEL_BYTES / bytes)
}

impl<'a> Finished<'a> {
    fn run_group(
        &mut self,
        runner: &mut dyn GroupRunner,
        device: &'a Device<'a>,
        options: &Options,
        number: u32,
        trace: TraceSink,
    ) -> Result<(), Fault> {
        self.memory.start_group(number);
        let mut context = Context {
            device,
            options,
            group: device.grid.group(number),
            memory: &mut self.memory,
            stats: Stats::default(),
            trace,
        };
        runner.run_group(&mut context)?;
        self.stats += context.stats;
        Ok(())
    }
}

fn in_order<'a>(
    engine: &dyn Engine,
    device: &'a Device<'a>,
    options: &Options,
    memory: Memory<'a>,
    trace: TraceSink,
) -> Result<Finished<'a>, Fault> {
    let mut runner = engine.runner(device);
    let stats = Stats::default();
    let mut state = Finished { memory, stats };
    for number in 0..device.grid.group_count() {
        let result = state.run_group(&mut *runner, device, options, number, trace);
        // A race comes first, as it may be the cause of any other fault.
        if let Some(race) = state.memory.first_race() {
            return Err(race_fault(device, race));
        }
        result?;
        if state.memory.race_check_is_full() {
            let message = format!("`-check-races` follows at most {MAX_RACE_BYTES} bytes");
            return Err(Fault::new(FaultKind::Instruction, Site(0), message)
                .with_note("use a launch that touches less memory"));
        }
    }
    Ok(state)
}

fn in_parallel<'a>(
    engine: &dyn Engine,
    device: &'a Device<'a>,
    options: &Options,
    workers: usize,
) -> Option<Finished<'a>> {
    let groups = device.grid.group_count();
    let batch = BATCH_ITEMS.div_ceil(device.grid.group(0).item_count());
    let next = AtomicU32::new(0);
    let abandoned = AtomicBool::new(false);
    let work = || {
        let mut runner = engine.runner(device);
        let (memory, stats) = (Memory::new(device), Stats::default());
        let mut state = Finished { memory, stats };
        state.memory.track_reads();
        let firsts = std::iter::repeat_with(|| next.fetch_add(batch, Ordering::Relaxed));
        let numbers = firsts.flat_map(|first| first..first + batch);
        for number in numbers.take_while(|&number| number < groups) {
            let result = state.run_group(&mut *runner, device, options, number, &mut |_| {});
            if result.is_err()
                || state.memory.used_shared_atomics
                || abandoned.load(Ordering::Relaxed)
            {
                abandoned.store(true, Ordering::Relaxed);
                return None;
            }
        }
        Some(state)
    };
    std::thread::scope(|scope| {
        // A worker that the system refuses only leaves more groups for the rest.
        let others: Vec<_> = (1..workers)
            .filter_map(|_| std::thread::Builder::new().spawn_scoped(scope, work).ok())
            .collect();
        others.into_iter().try_fold(work()?, |mut all, other| {
            let other = other
                .join()
                .unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
            all.stats += other.stats;
            all.memory = all.memory.merge(other.memory)?;
            Some(all)
        })
    })
}

/// Says who did what, as in "work-item 3 writes".
pub(super) fn describe_event(device: &Device, event: Event) -> String {
    let group = device.grid.group(event.group);
    let item = device.grid.describe_item(&group, event.by.item.into());
    let verb = match event.kind {
        AccessKind::Read => "reads",
        AccessKind::Write => "writes",
        AccessKind::Atomic => "atomically updates",
    };
    format!("{item} {verb}")
}

fn race_fault(device: &Device, race: Race) -> Fault {
    let [first, second] = [race.first, race.second].map(|event| describe_event(device, event));
    let (offset, surface) = (race.offset, device.describe_surface(race.surface));
    let message = format!("data race: {second} byte {offset} of {surface}, which {first}");
    let note = if race.first.group == race.second.group {
        "no barrier lies between the two accesses"
    } else {
        "the work-items are in different work-groups, which no barrier puts in order"
    };
    Fault::new(FaultKind::Race, race.second.by.site, message)
        .with_related(race.first.by.site, format!("{first} it here"))
        .with_note(note)
}
