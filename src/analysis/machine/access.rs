//! The parts of virtual registers that each instruction reads and writes.

use std::ops::Range;

use crate::entity::{Entity, EntityVec};
use crate::isa::MathFunction::IntDivBoth;
use crate::isa::{Base, Flag, GRF_BYTES, Inst, Opcode, Operand, VReg};
use crate::machine::Storage;

const GRF: u32 = GRF_BYTES as u32;

/// Numbers the parts of every virtual register.
#[derive(Clone, Debug)]
pub struct Parts {
    /// The first part of each register, and then the number of parts.
    firsts: Vec<u32>,
}

impl Parts {
    pub fn new(storage: &EntityVec<VReg, Storage>) -> Self {
        let mut total = 0;
        let ends = storage.values().iter().map(|storage| {
            total += match storage {
                Storage::Flag => 1,
                Storage::Bytes(bytes) => u32::from(*bytes).div_ceil(GRF).max(1),
            };
            total
        });
        Self {
            firsts: [0].into_iter().chain(ends).collect(),
        }
    }

    pub fn len(&self) -> usize {
        self.firsts[self.firsts.len() - 1] as usize
    }

    /// The indices of the parts of `reg`.
    #[inline]
    pub fn of(&self, reg: VReg) -> Range<usize> {
        self.firsts[reg.index()] as usize..self.firsts[reg.index() + 1] as usize
    }

    /// Appends what `inst` touches: first its reads, then its writes.
    #[inline]
    pub fn collect(&self, inst: &Inst, out: &mut Vec<Access>) {
        if let Some(Flag::Virtual(flag)) = inst.flag_read() {
            out.push(self.whole(flag, Effect::Read, inst.predicate_bits().into()));
        }
        let is_send = inst.opcode.is_send();
        for (index, source) in inst.srcs.iter().enumerate() {
            match source.base {
                Base::Null | Base::Immediate(_) => {}
                Base::Virtual(reg) => out.push(match element_stride(source, inst.exec_size) {
                    Some(stride) if !is_send => {
                        self.elements(inst, source, reg, Effect::Read, stride)
                    }
                    _ => self.run(reg, Effect::Read, inst.source_bytes(index)),
                }),
                base => out.extend(self.unsliced(base, Effect::Read)),
            }
        }
        let effect = if inst.is_write_predicated() {
            Effect::MayWrite
        } else {
            Effect::Write
        };
        let dst = &inst.dst;
        match dst.base {
            Base::Virtual(reg) | Base::Flag(Flag::Virtual(reg)) if inst.opcode == Opcode::Undef => {
                out.push(self.whole(reg, Effect::Undefine, u64::MAX));
            }
            Base::Virtual(reg) if is_send || inst.opcode == Opcode::Math(IntDivBoth) => {
                out.push(self.run(reg, effect, inst.destination_bytes()));
            }
            Base::Virtual(reg) => {
                let stride = u32::from(dst.region.horizontal) * u32::from(dst.ty.bytes());
                out.push(self.elements(inst, dst, reg, effect, stride));
            }
            Base::Flag(_) if dst.ty.bytes() >= 2 => out.extend(self.unsliced(dst.base, effect)),
            base => out.extend(self.unsliced(base, Effect::MayWrite)),
        }
        if let Some(Flag::Virtual(flag)) = inst.flag_written() {
            out.push(self.whole(flag, effect, inst.channel_bits().into()));
        }
    }

    /// A flag or an indirect operand, which may touch all of its register.
    #[inline]
    fn unsliced(&self, base: Base, effect: Effect) -> Option<Access> {
        match base {
            Base::Flag(Flag::Virtual(flag)) => Some(self.whole(flag, effect, 0xffff)),
            Base::Indirect { within, .. } => Some(self.whole(within?, effect, u64::MAX)),
            _ => None,
        }
    }

    fn whole(&self, reg: VReg, effect: Effect, bytes: u64) -> Access {
        let parts = self.of(reg);
        Access {
            reg,
            first: parts.start as u32,
            count: parts.len() as u16,
            effect,
            bytes,
        }
    }

    /// Every byte of `range`.
    #[inline(always)]
    fn run(&self, reg: VReg, effect: Effect, range: Range<u32>) -> Access {
        let (first, length) = (range.start / GRF, range.end - range.start);
        Access {
            reg,
            first: self.firsts[reg.index()] + first,
            count: (range.end.div_ceil(GRF) - first) as u16,
            effect,
            bytes: u64::MAX >> (64 - length.clamp(1, 64)) << (range.start % GRF),
        }
    }

    /// An element for each channel, `stride` bytes apart.
    #[inline(always)]
    fn elements(
        &self,
        inst: &Inst,
        operand: &Operand,
        reg: VReg,
        effect: Effect,
        stride: u32,
    ) -> Access {
        let (start, size) = (u32::from(operand.offset), u32::from(operand.ty.bytes()));
        let end = start + u32::from(inst.exec_size - 1) * stride + size;
        let mut access = self.run(reg, effect, start..end);
        if stride > size && access.count <= 2 && stride < 64 && stride.is_power_of_two() {
            // All ones, divided by `stride` ones, has a one every `stride` bits.
            let elements = u64::MAX / ((1 << stride) - 1) * ((1 << size) - 1);
            access.bytes &= elements << (start % GRF);
        } else if stride > size && effect == Effect::Write {
            access.effect = Effect::MayWrite;
        }
        access
    }
}

/// The bytes from each channel of a source to the next, if that is the same for all.
#[inline]
pub fn element_stride(source: &Operand, exec_size: u8) -> Option<u32> {
    let region = source.region;
    let (vertical, horizontal) = (u32::from(region.vertical), u32::from(region.horizontal));
    let elements = if region.width == 1 {
        vertical
    } else if region.width >= exec_size || vertical == u32::from(region.width) * horizontal {
        horizontal
    } else {
        return None;
    };
    Some(elements * u32::from(source.ty.bytes()))
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    Read,
    /// Every running lane writes its bytes.
    Write,
    /// A predicate or an address decides what is written.
    MayWrite,
    Undefine,
}

/// One operand's use of a run of parts.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    pub reg: VReg,
    first: u32,
    count: u16,
    pub effect: Effect,
    /// The bytes of the first two parts, or the bits of a flag. Further parts are touched whole.
    bytes: u64,
}

impl Access {
    /// The indices of the parts.
    #[inline]
    pub fn parts(&self) -> Range<usize> {
        self.first as usize..self.first as usize + usize::from(self.count)
    }

    /// A bit for each byte of `part`, or for each bit of a flag.
    #[inline]
    pub fn bytes_of(&self, part: usize) -> u32 {
        match part - self.first as usize {
            0 => self.bytes as u32,
            1 => (self.bytes >> 32) as u32,
            _ => u32::MAX,
        }
    }

    pub fn writes(&self) -> bool {
        matches!(self.effect, Effect::Write | Effect::MayWrite)
    }
}
