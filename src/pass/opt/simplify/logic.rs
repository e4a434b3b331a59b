//! The identities of bools, compares and selects.

use super::expr::{Expr, Operator, Outcome, Val, ZERO};
use super::state::Sweep;
use crate::ir::AluOp::{self, Add, And, Or, Sub, Xor};
use crate::ir::Comparison::{self, Eq, Ge, Gt, Le, Lt, Ne, Ord};
use crate::ir::{Type, eval};

const TRUE: Val = Val::Const(1);

/// The comparison that is true just when `comparison` is false. A NaN fails both `<` and `>=`.
fn opposite(comparison: Comparison, ty: Type) -> Option<Comparison> {
    match comparison {
        Eq => Some(Ne),
        Ne => Some(Eq),
        _ if ty.is_float() => None,
        Lt => Some(Ge),
        Le => Some(Gt),
        Gt => Some(Le),
        Ge => Some(Lt),
        Ord => None,
    }
}

impl Sweep<'_> {
    /// The bool that `value` is the negation of.
    pub fn negated(&self, value: Val) -> Option<Val> {
        self.with_constant(value, Xor)
            .filter(|&(_, bit)| bit == 1)
            .map(|(opposite, _)| opposite)
    }

    pub fn fold_logic(&mut self, op: AluOp, a: Val, b: Val) -> Option<Outcome> {
        match (op, b) {
            (And, TRUE) | (Or | Xor, ZERO) => a.outcome(),
            (And, ZERO) | (Or, TRUE) => b.outcome(),
            (And | Or, _) if a == b => a.outcome(),
            (Xor, _) if a == b => ZERO.outcome(),
            (Xor, TRUE) => self.fold_not(a),
            _ => {
                // A uniform compare is as cheap to repeat as its result is to reload.
                let [new_a, new_b] =
                    [a, b].map(|arg| self.compare_to_repeat(arg).map_or(arg, |it| self.build(it)));
                ((new_a, new_b) != (a, b))
                    .then(|| Expr::binary(op, Type::Bool, new_a, new_b))?
                    .outcome()
            }
        }
    }

    fn fold_not(&self, value: Val) -> Option<Outcome> {
        if let Some(opposite) = self.negated(value) {
            return opposite.outcome();
        }
        let Operator::Compare(comparison) = self.op_of(value)? else {
            return None;
        };
        let Expr {
            ty,
            args: [a, b, _],
            ..
        } = self
            .def(value)
            .filter(|compare| compare.ty.bytes() <= 4 || self.is_read_once(value))?;
        Expr::compare(opposite(comparison, ty)?, ty, a, b).outcome()
    }

    pub fn fold_compare(
        &mut self,
        comparison: Comparison,
        ty: Type,
        a: Val,
        b: Val,
    ) -> Option<Outcome> {
        match (comparison, b) {
            (Ne, _) if ty.is_bool() => Expr::binary(Xor, ty, a, b).outcome(),
            _ if ty.is_float() || ty.is_bool() => None,
            _ if a == b => Val::Const(eval::compare(comparison, ty, 0, 0).into()).outcome(),
            (_, Val::Const(bits)) => self.fold_test(comparison, ty, a, bits),
            _ => None,
        }
    }

    /// An integer compared with the constant `c`.
    fn fold_test(&mut self, comparison: Comparison, ty: Type, a: Val, c: u64) -> Option<Outcome> {
        let test = |bits| eval::compare(comparison, ty, bits, c);
        let is_equality = matches!(comparison, Eq | Ne);
        match self.op_of(a) {
            Some(Operator::Select) => {
                let [condition, if_true, if_false] = self.def(a)?.args;
                match (test(if_true.bits()?), test(if_false.bits()?)) {
                    (first, second) if first == second => Val::Const(first.into()).outcome(),
                    _ if self.regs[a.reg()?].write.block != self.block.0 => None,
                    (true, _) => condition.outcome(),
                    (false, _) => Expr::not(condition).outcome(),
                }
            }
            Some(Operator::Alu(op @ (Add | Sub | Xor))) if is_equality && self.is_read_once(a) => {
                let (x, y) = self.operands(a, op)?;
                let other = match (op, y) {
                    (Add, Val::Const(added)) => Val::Const(c.wrapping_sub(added) & eval::mask(ty)),
                    (Sub | Xor, _) if c == 0 => y,
                    _ => return None,
                };
                Expr::compare(comparison, ty, x, other).outcome()
            }
            _ if ty.is_unsigned_int() && c == 0 && matches!(comparison, Lt | Ge) => {
                Val::Const(test(0).into()).outcome()
            }
            _ => None,
        }
    }

    pub fn fold_select(&mut self, expr: Expr) -> Option<Outcome> {
        let (ty, [condition, a, b]) = (expr.ty, expr.args);
        match (condition, a, b) {
            (Val::Const(bit), ..) => return if bit != 0 { a } else { b }.outcome(),
            _ if a == b => return a.outcome(),
            _ if !ty.is_bool() => {}
            (_, TRUE, _) => return Expr::binary(Or, ty, condition, b).outcome(),
            (_, _, ZERO) => return Expr::binary(And, ty, condition, a).outcome(),
            (_, ZERO, _) => {
                return Expr::binary(And, ty, self.build(Expr::not(condition)), b).outcome();
            }
            (_, _, TRUE) => {
                return Expr::binary(Or, ty, self.build(Expr::not(condition)), a).outcome();
            }
            _ => {}
        }
        if let Some(opposite) = self.negated(condition) {
            return Expr::select(ty, opposite, b, a).outcome();
        }
        let compare = self.compare_to_repeat(condition)?;
        Expr::select(ty, self.build(compare), a, b).outcome()
    }
}
