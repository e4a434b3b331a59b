//! Messages that reach images: the sampler, typed writes and media blocks.

use super::Transfer;
use crate::exec::image::Image;
use crate::exec::memory;
use crate::exec::sim::operand::{CHANNELS, set_bits};
use crate::exec::sim::store::{ROW, Value};
use crate::exec::sim::trap::Trap;
use crate::ir::Bti;
use crate::isa::SamplerOperation;

/// A rectangle of an image's bytes, and how its rows lie in registers.
struct MediaBlock {
    x: i32,
    y: i32,
    width: usize,
    height: usize,
}

impl MediaBlock {
    /// Each row starts at a power of two (Broadwell manual, volume 7, "Media Block Read/Write").
    fn pitch(&self) -> usize {
        self.width.next_power_of_two().max(4)
    }

    /// Each byte's offset in the registers, and its column and row in the image.
    fn bytes(&self) -> impl Iterator<Item = (usize, i32, i32)> {
        (0..self.height * self.width).map(|index| {
            let (row, column) = (index / self.width, index % self.width);
            (
                row * self.pitch() + column,
                self.x.saturating_add(column as i32),
                self.y.saturating_add(row as i32),
            )
        })
    }
}

impl Transfer<'_, '_, '_> {
    fn image(&self, bti: Bti) -> Result<Image, Trap> {
        let image = self.context.device.image(bti).copied();
        image.ok_or_else(|| Trap::invalid(format!("no image is bound at index {}", bti.0)))
    }

    /// One lane's coordinates. `slot` gives the payload offset of each axis, unless it is left out.
    fn coordinates(
        &self,
        image: &Image,
        lane: usize,
        slot: impl Fn(usize) -> Option<usize>,
    ) -> Result<[u32; 3], Trap> {
        let mut coordinates = [0; 3];
        for (axis, coordinate) in coordinates[..image.coordinate_count()]
            .iter_mut()
            .enumerate()
        {
            *coordinate = self.parameter(slot(axis), lane)?;
        }
        Ok(coordinates)
    }

    fn parameter(&self, slot: Option<usize>, lane: usize) -> Result<u32, Trap> {
        let Some(slot) = slot else { return Ok(0) };
        Ok(Trap::require(
            self.payload(slot + 4 * lane, 4),
            "an image coordinate",
            lane,
        )? as u32)
    }

    fn require_first_level(&self, slot: Option<usize>, lane: usize) -> Result<(), Trap> {
        match self.parameter(slot, lane)? {
            0 => Ok(()),
            level => Err(Trap::invalid(format!(
                "channel {lane} asks for level {level} of an image that has one level"
            ))),
        }
    }

    pub(super) fn sample(
        &mut self,
        bti: Bti,
        sampler: u8,
        operation: SamplerOperation,
        lanes: u8,
        parameters: u8,
    ) -> Result<(), Trap> {
        let image = self.image(bti)?;
        let slot_size = 4 * usize::from(lanes);
        let slot = |index: usize| (index < parameters.into()).then_some(index * slot_size);
        let mut colours = [[memory::Value::default(); 4]; CHANNELS];
        for lane in set_bits(self.enabled) {
            let by = self.accessor(lane);
            colours[lane] = if operation == SamplerOperation::Sample {
                let state = self.context.device.sampler(sampler);
                let state = state
                    .ok_or_else(|| Trap::invalid(format!("the kernel has no sampler {sampler}")))?;
                let coordinates = self.coordinates(&image, lane, slot)?.map(f32::from_bits);
                image.sample(self.context.memory, state, coordinates, by)
            } else {
                let v_first = self.simulator.target().caps().ld_has_v_before_lod;
                let (axes, level) = if v_first {
                    ([0, 1, 3], 2)
                } else {
                    ([0, 2, 3], 1)
                };
                self.require_first_level(slot(level), lane)?;
                let coordinates = self.coordinates(&image, lane, |axis| slot(axes[axis]))?;
                image.fetch(self.context.memory, coordinates.map(u32::cast_signed), by)
            };
        }
        for lane in set_bits(self.enabled) {
            for (component, value) in colours[lane].into_iter().enumerate() {
                self.respond(component * slot_size + 4 * lane, 4, value.into());
            }
        }
        Ok(())
    }

    pub(super) fn write_texels(&mut self, bti: Bti, high_lanes: bool) -> Result<(), Trap> {
        let image = self.image(bti)?;
        let pixel_mask = self.header_dword(7, "a pixel mask")? >> if high_lanes { 8 } else { 0 };
        for lane in set_bits(self.enabled & pixel_mask as u16) {
            let coordinates = self.coordinates(&image, lane, |axis| Some((1 + axis) * ROW))?;
            self.require_first_level(Some(4 * ROW), lane)?;
            let colour = [5, 6, 7, 8].map(|row| self.payload(row * ROW + 4 * lane, 4).into());
            let by = self.accessor(lane);
            image.write(
                self.context.memory,
                coordinates.map(u32::cast_signed),
                colour,
                by,
            );
        }
        Ok(())
    }

    /// The block that the header describes, which must fit in `room` bytes.
    fn media_block(&self, room: usize) -> Result<MediaBlock, Trap> {
        self.require_every_channel()?;
        let size = self.header_dword(2, "a block's size")? as usize;
        let block = MediaBlock {
            x: self.header_dword(0, "an image coordinate")?.cast_signed(),
            y: self.header_dword(1, "an image coordinate")?.cast_signed(),
            width: (size & 0x3f) + 1,
            height: (size >> 16 & 0x3f) + 1,
        };
        let MediaBlock { width, height, .. } = block;
        if (block.pitch() * height).next_multiple_of(ROW) != room {
            return Err(Trap::invalid(format!(
                "a block of {height} rows of {width} bytes does not match the message's length"
            )));
        }
        Ok(block)
    }

    pub(super) fn read_media_block(&mut self, bti: Bti) -> Result<(), Trap> {
        let (image, by) = (self.image(bti)?, self.accessor(0));
        let block = self.media_block(self.parts.response.size)?;
        self.poison_response();
        for (offset, x, y) in block.bytes() {
            let byte =
                self.context
                    .memory
                    .load(image.surface, image.block_read_offset(x, y), 1, by);
            self.respond(offset, 1, Value::from(byte));
        }
        Ok(())
    }

    pub(super) fn write_media_block(&mut self, bti: Bti) -> Result<(), Trap> {
        let (image, by) = (self.image(bti)?, self.accessor(0));
        let block = self.media_block(usize::from(self.parts.message.lengths().data) * ROW)?;
        for (offset, x, y) in block.bytes() {
            if let Some(place) = image.block_write_offset(x, y) {
                let byte = self.payload(ROW + offset, 1);
                self.context
                    .memory
                    .store(image.surface, place, 1, byte.into(), by);
            }
        }
        Ok(())
    }
}
