//! Data port messages with an address for each lane.

use super::Transfer;
use crate::exec::memory::{self, SurfaceId};
use crate::exec::sim::operand::{CHANNELS, set_bits};
use crate::exec::sim::store::{Value, low_bits};
use crate::exec::sim::trap::Trap;
use crate::ir::{AtomicOp, Type};
use crate::isa::{AtomicOperation, Message, Surface};

/// Each enabled lane's surface and offset.
type Places = [(SurfaceId, u32); CHANNELS];

fn address_size(surface: Surface) -> usize {
    if surface == Surface::Flat { 8 } else { 4 }
}

impl Transfer<'_, '_, '_> {
    /// `unit` is the number of bytes that an address counts.
    fn places(
        &mut self,
        surface: Surface,
        unit: u64,
        atomic: Option<AtomicOp>,
    ) -> Result<Places, Trap> {
        let bound = match surface {
            Surface::Bound(bti) => self.bound_surface(bti, atomic)?,
            Surface::Flat => None,
        };
        let alignment = match self.parts.message {
            Message::ByteRead { .. } | Message::ByteWrite { .. } => 1,
            Message::Atomic { qword: true, .. } => 8,
            _ => 4,
        };
        let size = address_size(surface);
        let mut places = [(SurfaceId::LOCAL, 0); CHANNELS];
        for lane in set_bits(self.enabled) {
            let address =
                unit * Trap::require(self.payload(lane * size, size), "an address", lane)?;
            if address & (alignment - 1) != 0 {
                return Err(Trap::invalid(format!(
                    "the address {address:#x} of channel {lane} is not a multiple of {alignment}"
                )));
            }
            places[lane] = self.reach(bound, address)?;
        }
        Ok(places)
    }

    /// Reads `components` values of `bytes` each for each lane, into a dword each.
    #[inline]
    pub(super) fn gather(
        &mut self,
        surface: Surface,
        lanes: u8,
        components: u8,
        bytes: u8,
        unit: u64,
    ) -> Result<(), Trap> {
        let places = self.places(surface, unit, None)?;
        let undefined = !low_bits(8 * usize::from(bytes)) & low_bits(32);
        for lane in set_bits(self.enabled) {
            let ((surface, offset), by) = (places[lane], self.accessor(lane));
            for component in 0..components {
                let offset = offset.saturating_add(4 * u32::from(component));
                let mut value =
                    Value::from(self.context.memory.load(surface, offset, bytes.into(), by));
                value.poison |= undefined;
                self.respond(4 * (usize::from(component * lanes) + lane), 4, value);
            }
        }
        Ok(())
    }

    /// Writes `components` values of `bytes` each for each lane, from a dword each.
    #[inline]
    pub(super) fn scatter(
        &mut self,
        surface: Surface,
        lanes: u8,
        components: u8,
        bytes: u8,
    ) -> Result<(), Trap> {
        let places = self.places(surface, 1, None)?;
        let lanes = usize::from(lanes);
        let may_collide = !set_bits(self.enabled)
            .map(|lane| places[lane])
            .is_sorted_by(|a, b| a < b);
        for component in 0..usize::from(components) {
            let slot = lanes * (address_size(surface) + 4 * component);
            for lane in set_bits(self.enabled) {
                let data = |lane: usize| self.payload(slot + 4 * lane, bytes.into());
                let mut value = data(lane);
                // Lanes that write different values to one address leave it undefined (Intel's
                // virtual ISA, `SCATTER4_SCALED.md`).
                let disagrees =
                    |other: usize| places[other] == places[lane] && data(other) != value;
                if may_collide && set_bits(self.enabled).any(disagrees) {
                    value = Value {
                        poison: low_bits(8 * usize::from(bytes)),
                        ..value
                    }
                    .read_by(self.step);
                }
                let ((surface, offset), by) = (places[lane], self.accessor(lane));
                let offset = offset.saturating_add(4 * component as u32);
                self.context
                    .memory
                    .store(surface, offset, bytes.into(), value.into(), by);
            }
        }
        Ok(())
    }

    pub(super) fn atomic(
        &mut self,
        surface: Surface,
        lanes: u8,
        operation: AtomicOperation,
        qword: bool,
    ) -> Result<(), Trap> {
        let op = memory_operation(operation)?;
        let places = self.places(surface, 1, Some(op))?;
        let (ty, size) = if qword {
            (Type::U64, 8)
        } else {
            (Type::U32, 4)
        };
        let lanes = usize::from(lanes);
        let mut olds = [Value::default(); CHANNELS];
        for lane in set_bits(self.enabled) {
            let mut operands = [memory::Value::default(); 2];
            for (index, operand) in operands[..operation.operand_count().into()]
                .iter_mut()
                .enumerate()
            {
                let slot = lanes * (address_size(surface) + index * size);
                *operand = self.payload(slot + lane * size, size).into();
            }
            let by = self.accessor(lane);
            olds[lane] = self
                .context
                .memory
                .atomic(places[lane], op, ty, operands, by)
                .into();
            if operation == AtomicOperation::PreDecrement {
                olds[lane].bits = olds[lane].bits.wrapping_sub(1);
            }
        }
        if self.parts.response.size > 0 {
            for lane in set_bits(self.enabled) {
                self.respond(lane * size, size, olds[lane]);
            }
        }
        Ok(())
    }
}

fn memory_operation(operation: AtomicOperation) -> Result<AtomicOp, Trap> {
    use AtomicOperation::*;
    Ok(match operation {
        And => AtomicOp::And,
        Or => AtomicOp::Or,
        Xor => AtomicOp::Xor,
        Exchange => AtomicOp::Xchg,
        Increment => AtomicOp::Inc,
        Decrement | PreDecrement => AtomicOp::Dec,
        Add => AtomicOp::Add,
        Subtract => AtomicOp::Sub,
        SignedMax => AtomicOp::Imax,
        SignedMin => AtomicOp::Imin,
        UnsignedMax => AtomicOp::Umax,
        UnsignedMin => AtomicOp::Umin,
        CompareExchange => AtomicOp::CmpXchg,
        ReverseSubtract => {
            return Err(Trap::invalid(
                "the simulator cannot run the reverse subtraction",
            ));
        }
    })
}
