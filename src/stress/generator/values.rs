//! The pool of values that statements read and write, and how they reach the kernel's output.

use smallvec::SmallVec;

use super::{Generator, result_family};
use crate::ir::{AluOp, Comparison, Family, Op, Reg, Type, eval};

/// How much a value differs between work-items.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spread {
    /// Certainly the same throughout the work-group, so a barrier may depend on it.
    Group,
    /// Made from uniform values, but perhaps written again, or under a divergent branch.
    Seeming,
    Lane,
}

#[derive(Clone, Copy, Debug)]
pub struct Value {
    pub reg: Reg,
    pub spread: Spread,
    pub writable: bool,
    /// It may come from float arithmetic, which does not fix the bits of a NaN or a denormal. Only
    /// float instructions read it.
    pub only_float: bool,
}

impl Value {
    pub fn read_only(reg: Reg, spread: Spread) -> Self {
        Self {
            reg,
            spread,
            writable: false,
            only_float: false,
        }
    }

    /// A new register that was computed from this one.
    pub fn derived(self, reg: Reg) -> Self {
        Self { reg, ..self }
    }
}

const FLOAT_EDGES: &[f64] = &[
    0.0,
    1.0,
    0.5,
    1.5,
    2.0,
    2.5,
    0.1,
    255.0,
    65504.0,
    16_777_216.0,
    2_147_483_648.0,
    4_294_967_296.0,
    9_223_372_036_854_775_808.0,
    1e-40,
    3e38,
    f64::INFINITY,
    f64::NAN,
];

impl Generator {
    pub(super) fn any_type(&mut self) -> Type {
        self.types[self.rng.usize(..self.types.len())]
    }

    pub(super) fn int_type(&mut self) -> Type {
        loop {
            let ty = self.any_type();
            if ty.is_int() {
                return ty;
            }
        }
    }

    /// The most that the operands of the next instruction may differ between work-items.
    pub(super) fn any_spread(&mut self) -> Spread {
        match self.rng.u32(..10) {
            0 => Spread::Group,
            1 | 2 => Spread::Seeming,
            _ => Spread::Lane,
        }
    }

    /// The bits of a value, which is often one at the edge of some type's range.
    pub(super) fn random_bits(&mut self, ty: Type) -> u64 {
        if ty.is_float() {
            let size = match self.chance(50) {
                true => self.pick(FLOAT_EDGES),
                false => f64::from(self.rng.u16(..)) / 64.0,
            };
            let negative = self.chance(35) && !size.is_nan();
            return eval::float_bits(ty, if negative { -size } else { size });
        }
        let bits = match self.rng.u32(..10) {
            0..3 => self.rng.i64(-2..=8) as u64,
            3..5 => {
                let edge = 1u64 << (self.pick(&[7, 8, 15, 16, 31, 32, 63]) % ty.bits());
                let edge = if self.chance(25) {
                    edge.wrapping_neg()
                } else {
                    edge
                };
                edge.wrapping_add_signed(self.rng.i64(-1..=1))
            }
            5 => 1 << self.rng.u32(..ty.bits()),
            6 => self.rng.u64(..) >> self.rng.u32(..64),
            _ => self.rng.u64(..),
        };
        bits & eval::mask(ty)
    }

    pub(super) fn constant(&mut self, ty: Type) -> Value {
        let bits = self.random_bits(ty);
        // Beignet loads a constant with whichever sign it likes.
        let loaded_as = if ty.is_int() && self.chance(50) {
            unsigned(ty.family())
        } else {
            ty
        };
        let value = Value::read_only(self.imm(loaded_as, bits), Spread::Group);
        if self.chance(15) {
            self.pool.push(value);
        }
        value
    }

    /// A constant or a variable.
    pub(super) fn operand(&mut self, ty: Type, spread: Spread) -> Value {
        match self.chance(22) {
            true => self.constant(ty),
            false => self.variable(ty, spread),
        }
    }

    /// A value from the pool, or one made from it, that may be read as `ty`.
    pub(super) fn variable(&mut self, ty: Type, spread: Spread) -> Value {
        let least = if self.chance(70) {
            spread
        } else {
            Spread::Group
        };
        let found = self.find(|g, value| {
            g.family(value) == ty.family()
                && (least..=spread).contains(&value.spread)
                && (ty.is_float() || !value.only_float)
        });
        match found {
            // Arbitrary bits are seldom a float of a useful size.
            Some(value) if !ty.is_float() || value.only_float || self.chance(35) => value,
            _ if ty.is_bool() => self.new_condition(spread),
            None if ty.is_int() && ty.bytes() == 4 => match least {
                Spread::Group => self.constant(ty),
                _ => self.variable(ty, spread),
            },
            _ => self.converted(ty, spread),
        }
    }

    /// Like [`Self::variable`], but with bits that every correct compiler agrees on.
    pub(super) fn exact(&mut self, ty: Type, spread: Spread) -> Value {
        let value = self.variable(ty, spread);
        self.settled(value)
    }

    fn converted(&mut self, ty: Type, spread: Spread) -> Value {
        let from = self.pick(&[Type::I32, Type::U32]);
        let source = self.variable(from, spread);
        let reg = if ty.is_float() {
            let small = self.alu_imm(AluOp::Asr, Type::I32, source.reg, 20);
            self.cvt(ty, Type::I32, small)
        } else if ty.bytes() == 8 && self.chance(60) {
            let upper = self.variable(Type::U32, source.spread).reg;
            self.compute(Op::Bitcast { from: Type::U32 }, ty, &[source.reg, upper])
        } else {
            self.cvt(ty, from, source.reg)
        };
        // As the caller reads it at once, it has the spread of its source.
        self.add_to_pool(reg, source.spread, ty.is_float());
        Value {
            only_float: ty.is_float(),
            ..source.derived(reg)
        }
    }

    /// A random value of the pool that is `wanted`, favouring new and unread ones.
    pub(super) fn find(&mut self, wanted: impl Fn(&Self, Value) -> bool) -> Option<Value> {
        let fitting: SmallVec<[Value; 32]> = (self.pool.iter().copied())
            .filter(|&value| wanted(self, value))
            .collect();
        let newest = *fitting.last()?;
        Some(
            match self.chance(if self.is_used(newest) { 15 } else { 55 }) {
                true => newest,
                false => self.pick(&fitting),
            },
        )
    }

    pub(super) fn family(&self, value: Value) -> Family {
        self.function.families[value.reg]
    }

    fn is_used(&self, value: Value) -> bool {
        self.used.get(value.reg.0 as usize) == Some(&true)
    }

    pub(super) fn add_to_pool(&mut self, reg: Reg, spread: Spread, only_float: bool) -> Value {
        let writable = spread != Spread::Group || self.chance(50);
        let value = Value {
            reg,
            spread: if writable {
                spread.max(Spread::Seeming)
            } else {
                spread
            },
            writable,
            only_float,
        };
        self.pool.push(value);
        value
    }

    /// Where a result goes: a new value of the pool, or an old one that is not in `taken`.
    fn destination(
        &mut self,
        family: Family,
        spread: Spread,
        only_float: bool,
        taken: &[Reg],
    ) -> Reg {
        let reuses = self.chance(if self.region.depth > 0 { 45 } else { 15 });
        let old = self.find(|g, old| {
            reuses
                && old.writable
                && g.family(old) == family
                && old.only_float == only_float
                && !taken.contains(&old.reg)
        });
        let value = old.unwrap_or_else(|| {
            let reg = self.function.new_reg(family);
            self.add_to_pool(reg, spread, only_float)
        });
        value.reg
    }

    /// Emits `op` with its result in the pool.
    pub(super) fn define(&mut self, op: Op, ty: Type, srcs: &[Value]) {
        let family = result_family(op, ty);
        let spread = srcs.iter().map(|src| src.spread).max();
        let only_float = ty.is_float() && family != Family::Bool;
        let dst = self.destination(family, spread.unwrap_or(Spread::Group), only_float, &[]);
        let srcs: SmallVec<[Reg; 4]> = srcs.iter().map(|src| src.reg).collect();
        self.emit(op, ty, &[dst], &srcs);
    }

    /// Emits `op` with `count` results in the pool, whose bits are exact.
    pub(super) fn define_many(
        &mut self,
        op: Op,
        ty: Type,
        count: u32,
        spread: Spread,
        srcs: &[Reg],
    ) {
        let mut dsts = SmallVec::<[Reg; 8]>::new();
        for _ in 0..count {
            dsts.push(self.destination(ty.family(), spread, false, &dsts));
        }
        self.emit(op, ty, &dsts, srcs);
    }

    /// `value` with every NaN, denormal and zero made +0, if its bits are not exact.
    fn settled(&mut self, value: Value) -> Value {
        if !value.only_float {
            return value;
        }
        let (ty, least_normal) = match self.family(value) {
            Family::Word => (Type::Half, 1),
            Family::Dword => (Type::Float, f32::MIN_POSITIVE.to_bits().into()),
            _ => (Type::Double, 1),
        };
        let size = self.alu(AluOp::Abs, ty, &[value.reg]);
        let ordinary = self.compare_imm(Comparison::Ge, ty, size, least_normal);
        let zero = self.imm(ty, 0);
        let reg = self.compute(Op::Select, ty, &[ordinary, value.reg, zero]);
        Value::read_only(reg, value.spread)
    }

    /// Makes the kernel's output depend on `value`.
    pub(super) fn observe(&mut self, value: Value) {
        let reg = self.settled(value).reg;
        let dword = match self.family(value) {
            Family::Dword => reg,
            Family::Bool => {
                let bits = self.rng.u64(..);
                let [set, clear] = [bits, 0].map(|bits| self.imm(Type::U32, bits));
                self.compute(Op::Select, Type::U32, &[reg, set, clear])
            }
            Family::Qword => {
                let halves = [(); 2].map(|()| self.function.new_reg(Family::Dword));
                self.emit(Op::Bitcast { from: Type::U64 }, Type::U32, &halves, &[reg]);
                self.alu(AluOp::Sub, Type::U32, &halves)
            }
            narrow => self.cvt(Type::U32, unsigned(narrow), reg),
        };
        let op = self.pick(&[AluOp::Add, AluOp::Add, AluOp::Sub, AluOp::Xor]);
        let checksum = self.checksum;
        self.emit(Op::Alu(op), Type::U32, &[checksum], &[checksum, dword]);
    }

    /// Observes most of the values from `start` on in the pool that nothing has read since they
    /// were written, and a few others.
    pub(super) fn observe_since(&mut self, start: usize) {
        for index in start..self.pool.len() {
            let value = self.pool[index];
            if self.chance(if self.is_used(value) { 8 } else { 92 }) {
                self.observe(value);
            }
        }
    }
}

pub fn unsigned(family: Family) -> Type {
    match family {
        Family::Byte => Type::U8,
        Family::Word => Type::U16,
        Family::Qword => Type::U64,
        Family::Bool => Type::Bool,
        _ => Type::U32,
    }
}

pub fn signed(family: Family) -> Type {
    match family {
        Family::Byte => Type::I8,
        Family::Word => Type::I16,
        Family::Qword => Type::I64,
        _ => Type::I32,
    }
}
