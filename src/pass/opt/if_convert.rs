//! `if-convert`: replaces a branch around a few cheap instructions with `SEL`s, and joins two
//! branches to one place into one.
//!
//! The arms then run for all lanes. What they write to a variable goes to a new register instead,
//! and a `SEL` picks between the two sides.

use std::cell::OnceCell;

use smallvec::SmallVec;

use super::census::{Census, Usage};
use super::cfg::Cfg;
use super::graph::Graph;
use super::{as_copy, copy_type, is_lane_local};
use crate::analysis::{BlockId, Exit};
use crate::ir::{AluOp, Family, Function, Inst, Op, Reg, Type};
use crate::pass::{Context, PassResult};

/// The most machine instructions that may run for lanes that do not need them.
const MAX_COST: u32 = 6;
/// A branch that all lanes take alike is one jump, and often skips its arm.
const MAX_UNIFORM_COST: u32 = 2;
/// The most Gen IR instructions in a block that is looked at or copied.
const MAX_LENGTH: usize = 24;

pub fn run(function: &mut Function, cx: &mut Context) -> PassResult {
    let shared = Cfg::shared(function, cx);
    let cfg = &*shared.borrow();
    if cfg.flow.blocks.len() < 3 {
        return Ok(());
    }
    let graph = Graph::new(function, &cfg.flow);
    let mut converter = Converter {
        first_new_reg: Reg(function.reg_count() as u32),
        function,
        graph,
        cfg,
        census: OnceCell::new(),
    };
    let mut changed = false;
    // Inner branches come later than the branches around them.
    for block in cfg.flow.blocks.keys().rev() {
        while converter.convert(block, cx) {
            changed = true;
        }
    }
    if changed {
        converter.graph.write(converter.function);
        cx.invalidate();
    }
    Ok(())
}

/// The variables that an arm writes, each with the register that holds the arm's value.
type Writes = SmallVec<[(Reg, Reg); 8]>;

struct Converter<'a> {
    function: &'a mut Function,
    graph: Graph<'a>,
    cfg: &'a Cfg,
    /// Made when the first arm is found that may be cheap enough.
    census: OnceCell<Census>,
    first_new_reg: Reg,
}

impl Converter<'_> {
    fn convert(&mut self, block: BlockId, cx: &mut Context) -> bool {
        let node = &self.graph.nodes[block];
        let (
            Exit::Branch {
                condition,
                if_true,
                if_false,
            },
            1..,
        ) = (node.exit, node.entries)
        else {
            return false;
        };
        let arms =
            [if_true, if_false].map(|arm| Some(arm).filter(|&arm| self.can_run_early(block, arm)));
        if arms == [None, None] {
            return false;
        }
        let exit = |arm: Option<BlockId>| arm.map(|arm| self.graph.nodes[arm].exit);
        let (arms, join) = match arms.map(exit) {
            [Some(Exit::Jump(a)), Some(Exit::Jump(b))] if a == b => (arms, a),
            [Some(Exit::Jump(join)), _] if join == if_false => ([arms[0], None], join),
            [_, Some(Exit::Jump(join))] if join == if_true => ([None, arms[1]], join),
            _ => return self.join_branches(block, arms, cx),
        };
        if !self.is_worthwhile(condition, arms) || !cx.allow_rewrite(self.graph.nodes[block].span) {
            return false;
        }
        self.select_between(block, condition, arms);
        self.graph.set_exit(block, Exit::Jump(join));
        // A block that is left whole could not be the arm of an outer branch.
        if self.can_run_early(block, join) && self.graph.nodes[join].exit != Exit::Return {
            let insts: Vec<Inst> = self
                .graph
                .insts(&self.function.body, join)
                .cloned()
                .collect();
            self.graph.nodes[block].appended.extend(insts);
            self.graph.nodes[block].span = self.graph.nodes[join].span;
            self.graph.set_exit(block, self.graph.nodes[join].exit);
            self.graph.set_exit(join, Exit::Return);
        }
        true
    }

    /// Whether only `block` leads to `arm`, and `arm` is short and harmless.
    fn can_run_early(&self, block: BlockId, arm: BlockId) -> bool {
        let (flow, node) = (self.graph.flow, &self.graph.nodes[arm]);
        node.entries == 1
            && flow.blocks[arm].within == flow.blocks[block].within
            && flow.loop_headed_by(arm).is_none()
            && node.insts.len() + node.appended.len() <= MAX_LENGTH
            && self
                .graph
                .insts(&self.function.body, arm)
                .all(is_lane_local)
    }

    /// Nothing for a register that the pass has made.
    fn usage(&self, reg: Reg) -> Option<&Usage> {
        let census = (self.census).get_or_init(|| Census::new(self.function, self.cfg));
        census.regs.get(reg).filter(|_| reg < self.first_new_reg)
    }

    fn is_variable(&self, reg: Reg) -> bool {
        self.usage(reg).is_some_and(Usage::is_variable)
    }

    fn is_worthwhile(&self, condition: Reg, arms: [Option<BlockId>; 2]) -> bool {
        let insts =
            (arms.into_iter().flatten()).flat_map(|arm| self.graph.insts(&self.function.body, arm));
        let mut total: u32 = insts.clone().map(cost).sum();
        if total > MAX_COST {
            return false;
        }
        let mut variables = SmallVec::<[Reg; 8]>::new();
        for inst in insts {
            for &reg in inst.dsts().iter().filter(|&&reg| self.is_variable(reg)) {
                if !variables.contains(&reg) {
                    variables.push(reg);
                    total += match copy_type(self.function.families[reg]) {
                        None => return false,
                        Some(Type::Bool) => 3,
                        Some(_) => 1,
                    };
                }
            }
        }
        let is_uniform = self.usage(condition).is_some_and(|usage| !usage.varying);
        total
            <= if is_uniform {
                MAX_UNIFORM_COST
            } else {
                MAX_COST
            }
    }

    /// Moves the work of the true and false `arms` to the end of `block`.
    fn select_between(&mut self, block: BlockId, condition: Reg, arms: [Option<BlockId>; 2]) {
        let sides = arms.map(|arm| arm.map_or_else(Writes::new, |arm| self.absorb(block, arm)));
        let mut variables: SmallVec<[Reg; 8]> =
            sides.iter().flatten().map(|write| write.0).collect();
        // The condition changes last, if at all.
        variables.sort_by_key(|&reg| (reg == condition, reg));
        variables.dedup();
        let span = self.graph.nodes[block].span;
        for variable in variables {
            let [if_true, if_false] =
                [&sides[0], &sides[1]].map(|writes| current(writes, variable));
            let ty = copy_type(self.function.families[variable]).expect("the cost allowed for it");
            let select = Inst::new(
                Op::Select,
                ty,
                &[variable],
                &[condition, if_true, if_false],
                span,
            );
            self.graph.nodes[block].appended.push(select);
        }
    }

    /// Appends `arm`'s instructions to `block`, but leaves the variables as they are.
    fn absorb(&mut self, block: BlockId, arm: BlockId) -> Writes {
        let insts: Vec<Inst> = self
            .graph
            .insts(&self.function.body, arm)
            .cloned()
            .collect();
        let mut writes = Writes::new();
        for mut inst in insts {
            inst.srcs_mut()
                .iter_mut()
                .for_each(|reg| *reg = current(&writes, *reg));
            match as_copy(self.function, &inst) {
                Some((to, from)) if self.is_variable(to) && !self.is_variable(from) => {
                    writes.push((to, from))
                }
                _ => {
                    for reg in inst.dsts_mut() {
                        if self.is_variable(*reg) {
                            let new = self.function.new_reg(self.function.families[*reg]);
                            writes.push((std::mem::replace(reg, new), new));
                        }
                    }
                    self.graph.nodes[block].appended.push(inst);
                }
            }
        }
        self.graph.set_exit(arm, Exit::Return);
        writes
    }

    /// Turns "go there if p; else go there if q" into "go there if p or q".
    fn join_branches(
        &mut self,
        block: BlockId,
        arms: [Option<BlockId>; 2],
        cx: &mut Context,
    ) -> bool {
        let Exit::Branch {
            condition: first,
            if_true,
            if_false,
        } = self.graph.nodes[block].exit
        else {
            return false;
        };
        for (arm, shared, op) in [
            (arms[1], if_true, AluOp::Or),
            (arms[0], if_false, AluOp::And),
        ] {
            let Some(arm) = arm else { continue };
            let Exit::Branch {
                condition: second,
                if_true,
                if_false,
            } = self.graph.nodes[arm].exit
            else {
                continue;
            };
            let insts = self.graph.insts(&self.function.body, arm);
            let mut written = insts.clone().flat_map(Inst::dsts);
            let span = self.graph.nodes[arm].span;
            if ![if_true, if_false].contains(&shared)
                || insts.map(cost).sum::<u32>() > MAX_COST / 2
                || written.any(|&reg| self.is_variable(reg))
                || !cx.allow_rewrite(span)
            {
                continue;
            }
            drop(written);
            self.absorb(block, arm);
            let other = if shared == if_true { if_false } else { if_true };
            let (needed_true, needed_false) = if op == AluOp::Or {
                (shared, other)
            } else {
                (other, shared)
            };
            let second = if if_true == needed_true {
                second
            } else {
                self.negate(block, second)
            };
            let condition = self.compute(block, Op::Alu(op), &[first, second]);
            self.graph.set_exit(
                block,
                Exit::Branch {
                    condition,
                    if_true: needed_true,
                    if_false: needed_false,
                },
            );
            return true;
        }
        false
    }

    fn negate(&mut self, block: BlockId, condition: Reg) -> Reg {
        let truth = self.compute(block, Op::LoadImm(1), &[]);
        self.compute(block, Op::Alu(AluOp::Xor), &[condition, truth])
    }

    fn compute(&mut self, block: BlockId, op: Op, sources: &[Reg]) -> Reg {
        let (result, node) = (
            self.function.new_reg(Family::Bool),
            &mut self.graph.nodes[block],
        );
        node.appended
            .push(Inst::new(op, Type::Bool, &[result], sources, node.span));
        result
    }
}

/// The register that holds what `reg` would after `writes`.
fn current(writes: &Writes, reg: Reg) -> Reg {
    writes
        .iter()
        .rev()
        .find(|write| write.0 == reg)
        .map_or(reg, |write| write.1)
}

/// About how many simple machine instructions `inst` is worth. A copy becomes part of a `SEL`.
fn cost(inst: &Inst) -> u32 {
    use AluOp::*;
    match inst.op {
        _ if inst.ty.family() == Family::Qword => 8,
        Op::LoadImm(_) | Op::Alu(Mov) => 0,
        Op::Alu(Mul) if inst.ty.is_int() => 2,
        Op::Alu(Div | Rem | MulHi | Sqrt | Rsq | Rcp | Sin | Cos | Log | Exp | Pow | Bswap) => 8,
        _ => 1,
    }
}
