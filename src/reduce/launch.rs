//! Moves that shrink the launches written in a module.

use std::ops::Range;

use crate::exec::launch::{Arg, ArgKind, Data, Launch};
use crate::module::Module;

/// The ways to shrink one dimension of the grid, or one argument.
const WAYS: usize = 6;
const DIMENSIONS: usize = 3;

pub fn count(module: &Module) -> usize {
    module
        .embedded_launches()
        .map_or(0, |launches| launches.len())
}

pub fn keep_one(module: &mut Module, change: Range<usize>) -> Option<()> {
    let launches = module.embedded_launches().ok()?;
    module.embed_launches(&launches[change]);
    Some(())
}

fn parts(launch: &Launch) -> usize {
    launch.inputs.len() + DIMENSIONS
}

pub fn shrink_count(module: &Module) -> usize {
    WAYS * module
        .embedded_launches()
        .unwrap_or_default()
        .iter()
        .map(parts)
        .sum::<usize>()
}

/// Changes are tried from the last, so the grid shrinks before the buffers that it indexes, and
/// each by the boldest way first.
pub fn shrink(module: &mut Module, change: Range<usize>) -> Option<()> {
    let mut launches = module.embedded_launches().ok()?;
    let (mut part, way) = (change.start / WAYS, WAYS - 1 - change.start % WAYS);
    for launch in &mut launches {
        if let Some(later) = part.checked_sub(parts(launch)) {
            part = later;
            continue;
        }
        match part.checked_sub(launch.inputs.len()) {
            Some(dimension) => shrink_grid(launch, dimension, way)?,
            None => shrink_argument(launch, part, way)?,
        }
        break;
    }
    module.embed_launches(&launches);
    Some(())
}

fn shrink_grid(launch: &mut Launch, dimension: usize, way: usize) -> Option<()> {
    let global = launch.global_size[dimension];
    let local = launch.local_size.map_or(global, |sizes| sizes[dimension]);
    let groups = global.div_ceil(local);
    let (groups, local) = [
        (1, 1),
        (1, 2),
        (1, local),
        (groups / 2, local),
        (groups, local / 2),
        (groups, local - 1),
    ][way];
    launch.global_size[dimension] = Some(groups * local).filter(|&size| size > 0)?;
    if let Some(sizes) = &mut launch.local_size {
        sizes[dimension] = local;
    }
    Some(())
}

fn shrink_argument(launch: &mut Launch, input: usize, way: usize) -> Option<()> {
    let items = launch
        .global_size
        .iter()
        .fold(1u32, |items, &size| items.saturating_mul(size));
    let arg = &mut launch.inputs[input];
    let index = arg.index;
    match (way, arg.kind) {
        (0..=2, ArgKind::Buffer(len)) => {
            let len =
                Some([1, items, len / 2][way]).filter(|shorter| (1..len).contains(shorter))?;
            let args = launch.inputs.iter_mut().chain(&mut launch.outputs);
            args.filter(|arg| arg.index == index)
                .for_each(|arg| truncate(arg, len));
        }
        (3.., _) if matches!(arg.data, Data::Values(_) | Data::Repeat(_) | Data::Random) => {
            let pattern = match way {
                3 => vec![0],
                4 => arg.scalars().take(1).collect(),
                _ => arg.scalars().take(4).collect(),
            };
            arg.data = Data::Repeat(pattern);
            if arg.kind == ArgKind::Value || arg.scalar_count() <= 4 {
                arg.data = Data::Values(arg.scalars().collect());
            }
        }
        _ => return None,
    }
    Some(())
}

fn truncate(arg: &mut Arg, len: u32) {
    if let ArgKind::Buffer(own) = &mut arg.kind {
        *own = len.min(*own);
    }
    let count = arg.scalar_count();
    if let Data::Values(values) | Data::Repeat(values) = &mut arg.data {
        values.truncate(count);
    }
}
