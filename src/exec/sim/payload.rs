//! The constant payload (CURBE), filled from the patch list as Beignet's runtime fills it
//! (`cl_command_queue_gen7.c`). Bytes that no patch covers stay poison.

use super::operand::{Extent, Layout};
use super::store::{ROW, Store};
use crate::exec::device::Device;
use crate::exec::grid::Group;
use crate::ir::{ArgumentKind, Bti, PointerSize, Special};
use crate::isa::Base;
use crate::machine::{Function, PayloadEntry, PayloadField, PayloadPlace, Stage};

/// A field, and the room that there is for it in a thread's store.
pub struct Patch {
    field: PayloadField,
    room: Extent,
}

/// The patches of `function`, or why the runtime would not run it.
pub fn patches(function: &Function, layout: &Layout) -> Result<Vec<Patch>, String> {
    let has = |special| {
        (function.payload.iter()).any(|entry| entry.field == PayloadField::Special(special))
    };
    let curbe_size = match function.stage {
        Stage::Virtual => 0,
        Stage::Physical { curbe_size } | Stage::Encoded { curbe_size, .. } => {
            usize::from(curbe_size)
        }
    };
    if let Stage::Encoded { .. } = function.stage {
        if has(Special::BlockIp) == has(Special::DwBlockIp) {
            return Err(
                "the runtime needs exactly one of `block_ip` and `dwblockip` in the payload".into(),
            );
        }
        if function.interface.stack_size > 0 && !has(Special::StackBuffer) {
            return Err("the runtime binds no stack without `stack_buffer` in the payload".into());
        }
    }
    let curbe = layout.extent(Base::Grf(1))?.size.min(curbe_size);
    let patch = |entry: &PayloadEntry| {
        let room = match entry.place {
            PayloadPlace::Virtual(vreg) => layout.extent(Base::Virtual(vreg))?,
            PayloadPlace::Curbe(offset) if usize::from(offset) < curbe => Extent {
                start: ROW + usize::from(offset),
                size: curbe - usize::from(offset),
            },
            PayloadPlace::Curbe(offset) => {
                return Err(format!(
                    "a field at byte {offset} lies outside the payload of {curbe} bytes"
                ));
            }
        };
        Ok(Patch {
            field: entry.field,
            room,
        })
    };
    function.payload.iter().map(patch).collect()
}

/// The surfaces that the runtime leaves unbound, because their argument has no patch
/// (`cl_command_queue_bind_surface` in `cl_command_queue.c`).
pub fn unbound_surfaces(function: &Function) -> Vec<Bti> {
    if !matches!(function.stage, Stage::Encoded { .. }) {
        return Vec::new();
    }
    let is_patched =
        |index| (function.payload.iter()).any(|entry| entry.field == PayloadField::Argument(index));
    (0..)
        .zip(&function.interface.args)
        .filter(|&(index, argument)| argument.kind == ArgumentKind::Global && !is_patched(index))
        .filter_map(|(_, argument)| argument.bti)
        .collect()
}

/// The payload of one thread. It is the same in every work-group of one size.
#[derive(Default)]
pub struct Payload {
    runs: Vec<Extent>,
    bytes: Vec<u8>,
}

impl Payload {
    pub fn new(patches: &[Patch], device: &Device, group: &Group, thread: u32) -> Self {
        let mut payload = Self::default();
        for patch in patches {
            let before = payload.bytes.len();
            append_field(&mut payload.bytes, patch.field, device, group, thread);
            payload.bytes.truncate(before + patch.room.size);
            let size = payload.bytes.len() - before;
            payload.runs.push(Extent { size, ..patch.room });
        }
        payload
    }

    pub fn load_into(&self, store: &mut Store) {
        let mut rest = &self.bytes[..];
        for run in &self.runs {
            let bytes;
            (bytes, rest) = rest.split_at(run.size);
            store.define(run.start, bytes);
        }
    }
}

fn append_field(
    bytes: &mut Vec<u8>,
    field: PayloadField,
    device: &Device,
    group: &Group,
    thread: u32,
) {
    use Special::*;
    let is_flat = device.pointer_size == PointerSize::Bits64;
    match field {
        PayloadField::Argument(index) => {
            let value = device.argument(index);
            let size = match device
                .interface
                .args
                .get(index as usize)
                .map(|argument| argument.kind)
            {
                None | Some(ArgumentKind::Value | ArgumentKind::Structure { .. }) => value.len(),
                Some(ArgumentKind::Image) => 0,
                Some(ArgumentKind::Sampler) => 4,
                Some(_) => {
                    if is_flat {
                        8
                    } else {
                        4
                    }
                }
            };
            bytes.extend_from_slice(&value[..size]);
        }
        PayloadField::ImageInfo(bti, fact) => {
            bytes.extend(
                device
                    .image(bti)
                    .iter()
                    .flat_map(|image| image.shape.fact(fact).to_le_bytes()),
            );
        }
        PayloadField::Special(special) => {
            let size = special.family().bytes() as usize;
            let lanes = match special {
                // The local ids of lanes that hold no work-item are garbage.
                LocalId0 | LocalId1 | LocalId2 => group.dispatch_mask(thread).count_ones(),
                // These come from r0 or from the kernel's own code.
                GroupId0 | GroupId1 | GroupId2 | StackPointer | BarrierId | Zero | One | RetVal => {
                    0
                }
                _ => field.bytes(device.interface, group.width) / size as u32,
            };
            for lane in 0..lanes {
                bytes.extend_from_slice(
                    &device.special(special, group, thread, lane).to_le_bytes()[..size],
                );
            }
        }
    }
}
