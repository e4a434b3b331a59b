//! The bytes of one buffer, image or memory space, and what is known about each.

use std::borrow::Cow;
use std::ops::Range;

use rustc_hash::FxHashMap;

use super::{Value, from_le_bytes, write_le_bytes};
use crate::exec::engine::Site;

/// The marks of a byte.
const WRITTEN: u8 = 1;
const POISON: u8 = 2;

/// One worker's view of a surface. It shares the initial bytes until its first write.
#[derive(Clone, Debug, Default)]
pub struct Surface<'a> {
    bytes: Cow<'a, [u8]>,
    /// One for each byte, or none before the first write.
    marks: Vec<u8>,
    /// For poison that an instruction stored, the instruction that first read it.
    origins: FxHashMap<u32, Site>,
    /// Whether each dword was read. Only a worker that runs beside others keeps track.
    read: Vec<bool>,
}

impl<'a> Surface<'a> {
    pub(super) fn new(bytes: impl Into<Cow<'a, [u8]>>) -> Self {
        Self {
            bytes: bytes.into(),
            ..Self::default()
        }
    }

    pub(super) fn track_reads(&mut self) {
        self.read = vec![false; self.bytes.len().div_ceil(4)];
    }

    /// Makes every byte poison.
    pub(super) fn forget(&mut self) {
        self.bytes.to_mut().fill(0);
        self.marks.clear();
        self.marks.resize(self.bytes.len(), POISON);
        self.origins.clear();
    }

    pub fn bytes(&self) -> &[u8] {
        &self.bytes
    }

    pub fn is_written(&self) -> bool {
        !self.marks.is_empty()
    }

    #[inline]
    pub(super) fn holds(&self, offset: u32, len: u32) -> bool {
        offset as usize + len as usize <= self.bytes.len()
    }

    /// The value in `place`, which is at most 8 bytes and lies within the surface.
    #[inline(always)]
    pub fn value(&self, place: Range<usize>) -> Value {
        let mut value = Value::defined(from_le_bytes(&self.bytes[place.clone()]));
        if let Some(marks) = self.marks.get(place.clone())
            && from_le_bytes(marks) & u64::from_le_bytes([POISON; 8]) != 0
        {
            self.add_poison(&mut value, place);
        }
        value
    }

    #[cold]
    fn add_poison(&self, value: &mut Value, place: Range<usize>) {
        for (byte, at) in place.enumerate() {
            if self.marks[at] & POISON != 0 {
                value.poison |= 1 << byte;
                value.origin = value.origin.or(self.origins.get(&(at as u32)).copied());
            }
        }
    }

    #[inline(always)]
    pub(super) fn load(&mut self, offset: u32, len: u32) -> Value {
        let (start, end) = (offset as usize, offset as usize + len as usize);
        if !self.read.is_empty() {
            self.read[start / 4] = true;
            self.read[(end - 1) / 4] = true;
            if len > 4 {
                self.read[start / 4 + 1] = true;
            }
        }
        self.value(start..end)
    }

    #[inline(always)]
    pub(super) fn store(&mut self, offset: u32, len: u32, value: Value) {
        let place = offset as usize..offset as usize + len as usize;
        if self.marks.is_empty() {
            self.marks = vec![0; self.bytes.len()];
        }
        write_le_bytes(&mut self.bytes.to_mut()[place.clone()], value.bits);
        write_le_bytes(&mut self.marks[place], u64::from_le_bytes([WRITTEN; 8]));
        if value.poison != 0 {
            self.store_poison(offset, len, value);
        }
    }

    #[cold]
    fn store_poison(&mut self, offset: u32, len: u32, value: Value) {
        for byte in (0..len).filter(|byte| value.poison >> byte & 1 != 0) {
            self.marks[(offset + byte) as usize] |= POISON;
            match value.origin {
                Some(origin) => self.origins.insert(offset + byte, origin),
                None => self.origins.remove(&(offset + byte)),
            };
        }
    }

    /// Whether this worker wrote anything that `other` read or wrote.
    pub(super) fn disturbs(&self, other: &Surface) -> bool {
        let other_read = |(marks, &read): (&[u8], _)| read && from_le_bytes(marks) != 0;
        self.marks.chunks(4).zip(&other.read).any(other_read)
            || (self.marks.iter().zip(&other.marks)).fold(0, |both, (a, b)| both | a & b) != 0
    }

    /// Takes over the writes and reads of a worker that this one neither disturbs nor is
    /// disturbed by.
    pub(super) fn absorb(&mut self, other: Surface<'a>) {
        for (read, other) in self.read.iter_mut().zip(other.read) {
            *read |= other;
        }
        self.origins.extend(other.origins);
        if self.marks.is_empty() {
            (self.bytes, self.marks) = (other.bytes, other.marks);
            return;
        }
        let ours = self.bytes.to_mut().iter_mut().zip(&mut self.marks);
        for ((byte, mark), (&new, &new_mark)) in ours.zip(other.bytes.iter().zip(&other.marks)) {
            *byte = if new_mark == 0 { *byte } else { new };
            *mark |= new_mark;
        }
    }

    pub fn into_owned(self) -> Surface<'static> {
        Surface {
            bytes: Cow::Owned(self.bytes.into_owned()),
            marks: self.marks,
            origins: self.origins,
            read: Vec::new(),
        }
    }
}
