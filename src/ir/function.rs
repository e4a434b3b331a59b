//! A kernel in Gen IR, and the names of its registers and labels.

use super::{Bti, Family, ImageFact, Inst, Interface, PointerSize, SimdWidth, Special};
use crate::entity::{Entity, EntityVec, entity};

entity! {
    /// A register. Indices follow the order of declaration, so they survive printing and parsing;
    /// the number in the text is the register's [`Name`].
    Reg
}
entity! {
    /// A place that a branch can name.
    Label
}

/// How a register or label is written, less its `%` or `$`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Name {
    Number(u32),
    Text(Box<str>),
}

/// The names of one kind of entity.
#[derive(Clone, Debug)]
pub struct Names<K> {
    names: EntityVec<K, Name>,
    next_number: u32,
}

impl<K> Default for Names<K> {
    fn default() -> Self {
        Self {
            names: EntityVec::default(),
            next_number: 0,
        }
    }
}

impl<K: Entity> Names<K> {
    /// No names yet, and fresh numbers that `earlier` does not have.
    pub fn after<E>(earlier: &Names<E>) -> Self {
        Self {
            next_number: earlier.next_number,
            ..Self::default()
        }
    }

    #[inline]
    pub fn add(&mut self, name: Name) -> K {
        if let Name::Number(number) = name {
            self.next_number = self.next_number.max(number + 1);
        }
        self.names.push(name)
    }

    /// Adds an entity under a number that no other has.
    #[inline]
    pub fn fresh(&mut self) -> K {
        self.add(Name::Number(self.next_number))
    }

    /// The number that [`Names::fresh`] would give.
    pub fn next_number(&self) -> u32 {
        self.next_number
    }

    pub fn name(&self, key: K) -> &Name {
        &self.names[key]
    }

    pub fn get(&self, key: K) -> Option<&Name> {
        self.names.get(key)
    }

    /// The caller sees to it that no other entity has the new name.
    pub fn rename(&mut self, key: K, name: &str) {
        self.names[key] = Name::Text(name.into());
    }

    /// Those of `keys` that have a word for a name, as the text spells them.
    pub fn worded(
        &self,
        sigil: char,
        keys: impl Iterator<Item = K>,
    ) -> impl Iterator<Item = String> {
        keys.filter_map(move |key| match self.name(key) {
            Name::Text(word) => Some(format!("{sigil}{word}")),
            Name::Number(_) => None,
        })
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }
}

/// On entry `reg` holds the bytes at `offset` of argument number `arg`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pushed {
    pub reg: Reg,
    pub arg: u32,
    pub offset: u32,
}

/// On entry `reg` holds one fact about an image. `alloc-image-info` declares these.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ImageInfo {
    pub reg: Reg,
    pub image: Bti,
    pub fact: ImageFact,
}

/// What the `liveness` pass found, kept only to be printed. Any other pass makes it stale.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct LivenessReport {
    /// In the order of the body.
    pub sets: Vec<LiveSet>,
    pub intervals: Vec<LiveInterval>,
}

/// A `.live_in` or `.live_out` line.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct LiveSet {
    pub edge: BlockEdge,
    /// The line stands just before this index of the body, which may be its length.
    pub before: usize,
    /// The block's first or last position, on the scale of the intervals.
    pub position: u32,
    pub regs: Vec<Reg>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BlockEdge {
    In,
    Out,
}

/// An `.interval` line: the positions `start..=end`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct LiveInterval {
    pub reg: Reg,
    pub start: u32,
    pub end: u32,
}

/// One kernel. Its body is a flat list, as in the text; `analysis::Flow` finds the blocks.
#[derive(Clone, Debug)]
pub struct Function {
    pub interface: Interface,
    pub pointer_size: PointerSize,
    /// The sub-group size that the kernel requires.
    pub simd_width: Option<SimdWidth>,
    /// The register of each of `interface.args`.
    pub arg_regs: Vec<Reg>,
    pub pushed: Vec<Pushed>,
    pub image_infos: Vec<ImageInfo>,
    pub outputs: Vec<Reg>,
    pub families: EntityVec<Reg, Family>,
    pub reg_names: Names<Reg>,
    pub labels: Names<Label>,
    pub body: Vec<Inst>,
    pub liveness: Option<LivenessReport>,
}

impl Function {
    /// A function with the special registers and nothing else.
    pub fn new(interface: Interface, pointer_size: PointerSize) -> Self {
        let mut function = Self {
            interface,
            pointer_size,
            simd_width: None,
            arg_regs: Vec::new(),
            pushed: Vec::new(),
            image_infos: Vec::new(),
            outputs: Vec::new(),
            families: EntityVec::default(),
            reg_names: Names::default(),
            labels: Names::default(),
            body: Vec::new(),
            liveness: None,
        };
        for special in Special::ALL {
            function.new_reg(special.family());
        }
        if pointer_size == PointerSize::Bits64 {
            function.families[Special::StackPointer.reg()] = Family::Qword;
        }
        function
    }

    #[inline]
    pub fn new_reg(&mut self, family: Family) -> Reg {
        self.reg_names.fresh();
        self.families.push(family)
    }

    pub fn reg_count(&self) -> usize {
        self.families.len()
    }

    /// The registers that hold a value before the first instruction.
    pub fn entry_regs(&self) -> impl Iterator<Item = Reg> {
        (Special::ALL.iter().map(|special| special.reg()))
            .chain(self.arg_regs.iter().copied())
            .chain(self.pushed.iter().map(|pushed| pushed.reg))
            .chain(self.image_infos.iter().map(|info| info.reg))
    }
}
