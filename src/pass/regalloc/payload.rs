//! Lays out the constant payload (CURBE), which the hardware loads from r1 up.
//!
//! Fields that the code reads come first, with scalars packed so that those which die early share
//! registers. The rest follow: the allocator may reuse their registers at once.

use std::cmp::Reverse;

use super::GRF;
use crate::analysis::machine::LiveRanges;
use crate::diagnostic::Diagnostic;
use crate::ir::{ArgumentKind, Special};
use crate::isa::{GRF_COUNT, VReg};
use crate::machine::{Function, PayloadEntry, PayloadField, PayloadPlace, Storage};

pub struct Curbe {
    pub entries: Vec<PayloadEntry>,
    /// The byte address, counted from r0, of each register that starts in the payload.
    pub addresses: Vec<(VReg, u16)>,
    pub size: u16,
}

struct Field {
    field: PayloadField,
    reg: Option<VReg>,
    /// A power of two, or whole GRFs.
    bytes: u32,
    /// The last position at which it is live.
    end: u32,
}

impl Curbe {
    pub fn lay_out(function: &Function, live: &LiveRanges) -> Result<Self, Diagnostic> {
        let mut fields = fields(function, live);
        fields.sort_by_key(|field| (field.end == 0, Reverse((field.bytes.min(GRF), field.end))));
        let (mut entries, mut addresses) = (Vec::with_capacity(fields.len()), Vec::new());
        let mut size = 0u32;
        for field in fields {
            let offset = size.next_multiple_of(field.bytes.min(GRF));
            size = offset.saturating_add(field.bytes);
            if size > (u32::from(GRF_COUNT) - 1) * GRF {
                let message = "allocation failed: the arguments do not fit in the 127 registers \
                               of the thread payload";
                return Err(Diagnostic::error(function.interface.span, message));
            }
            entries.push(PayloadEntry {
                field: field.field,
                place: PayloadPlace::Curbe(offset as u16),
            });
            addresses.extend(field.reg.map(|reg| (reg, (GRF + offset) as u16)));
        }
        Ok(Self {
            entries,
            addresses,
            size: size.next_multiple_of(GRF) as u16,
        })
    }
}

/// The function's own fields, and those that the runtime needs although the code does not.
fn fields(function: &Function, live: &LiveRanges) -> Vec<Field> {
    let field = |field, reg: Option<VReg>| {
        let own_bytes = match reg.map(|reg| function.storage[reg]) {
            Some(Storage::Bytes(bytes)) => bytes.into(),
            _ => 0,
        };
        let bytes = match field_bytes(function, field).max(own_bytes) {
            bytes @ ..GRF => bytes.next_power_of_two().max(4),
            bytes => bytes.checked_next_multiple_of(GRF).unwrap_or(bytes),
        };
        Field {
            field,
            reg,
            bytes,
            end: reg.map_or(0, |reg| live.hulls[reg].end),
        }
    };
    let own = function.payload.iter().map(|entry| match entry.place {
        PayloadPlace::Virtual(reg) => field(entry.field, Some(reg)),
        PayloadPlace::Curbe(_) => field(entry.field, None),
    });
    let missing = required_fields(function).filter(|&required| !has_field(function, required));
    own.chain(missing.map(|required| field(required, None)))
        .collect()
}

fn has_field(function: &Function, field: PayloadField) -> bool {
    function.payload.iter().any(|entry| entry.field == field)
}

/// The runtime binds no buffer that lacks a field, and asserts that the other two exist
/// (Beignet, `cl_command_queue.c` and `cl_command_queue_gen7.c`).
fn required_fields(function: &Function) -> impl Iterator<Item = PayloadField> {
    use ArgumentKind::{Constant, Global, Local, Pipe};
    let buffers = (function.interface.args.iter().zip(0..))
        .filter(|(arg, _)| matches!(arg.kind, Global | Constant | Local | Pipe))
        .map(|(_, index)| PayloadField::Argument(index));
    let has_block_ip = has_field(function, PayloadField::Special(Special::DwBlockIp));
    let block_ip = (!has_block_ip).then_some(Special::BlockIp);
    let stack = (function.interface.stack_size > 0).then_some(Special::StackBuffer);
    buffers.chain(block_ip.into_iter().chain(stack).map(PayloadField::Special))
}

/// The bytes that the runtime writes.
fn field_bytes(function: &Function, field: PayloadField) -> u32 {
    use Special::*;
    let lanes = u32::from(function.width.lanes());
    match field {
        PayloadField::Special(BlockIp) => 2 * lanes,
        PayloadField::Special(
            LocalId0 | LocalId1 | LocalId2 | DwBlockIp | ProfilingTimestamps0
            | ProfilingTimestamps1 | ProfilingTimestamps2 | ProfilingTimestamps3
            | ProfilingTimestamps4,
        ) => 4 * lanes,
        PayloadField::Special(
            StackBuffer | ProfilingBuffer | ConstantStart | StackSize | EnqueueBuffer,
        ) => 8,
        PayloadField::Special(_) | PayloadField::ImageInfo(..) => 4,
        PayloadField::Argument(index) => {
            let arg = &function.interface.args[index as usize];
            match arg.kind {
                ArgumentKind::Structure { bytes } => bytes,
                _ => arg.size.unwrap_or(8),
            }
        }
    }
}
