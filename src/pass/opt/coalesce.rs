//! `coalesce`: gives the two sides of a copy one register, so that the copy goes.
//!
//! Two registers can be one unless either is written, other than by a copy of the other, while the
//! other is live (Chaitin's test). Copies in deeper loops are tried first. A uniform register does
//! not join a varying one, since all that is computed from it would then vary too.

use std::cell::LazyCell;

use smallvec::SmallVec;

use super::as_copy;
use super::cfg::Cfg;
use crate::analysis::{Flow, Liveness, Uniformity, UnionFind, VARYING_SPECIALS, always_varies};
use crate::entity::EntityVec;
use crate::ir::{AluOp, Function, Inst, Op, Reg, Special};
use crate::pass::{Context, PassResult};

/// A write meets at most this many live registers that it might join; past it, it joins none.
const MAX_NEIGHBOURS: usize = 64;

pub fn run(function: &mut Function, cx: &mut Context) -> PassResult {
    Cfg::keep(cx);
    if !function
        .body
        .iter()
        .any(|inst| as_copy(function, inst).is_some())
    {
        return Ok(());
    }
    let shared = Cfg::shared(function, cx);
    let flow = &shared.borrow().flow;
    let copies = candidates(function, flow);
    let mut graph = Interference::new(function, flow, &copies);
    for copy in copies {
        let (to, from) = (graph.classes.find(copy.to), graph.classes.find(copy.from));
        if to != from
            && !graph.interfere(to, from)
            && cx.allow_rewrite(function.body[copy.place].span)
        {
            // The stack pointer must keep its number; otherwise the variable's name says more.
            if from == Special::StackPointer.reg() {
                graph.merge(to, from)
            } else {
                graph.merge(from, to)
            }
        }
    }
    let classes = &mut graph.classes;
    function.body.retain_mut(|inst| {
        for reg in inst.operands_mut() {
            *reg = classes.find(*reg);
        }
        !(matches!(inst.op, Op::Alu(AluOp::Mov)) && inst.dsts()[0] == inst.srcs()[0])
    });
    Ok(())
}

#[derive(Clone, Copy)]
struct Candidate {
    place: usize,
    depth: u32,
    to: Reg,
    from: Reg,
}

#[derive(Clone, Copy, Default)]
struct Counts {
    reads: u32,
    writes: u32,
    /// Its last write is an operation that costs the same for one lane as for all.
    is_cheap: bool,
    is_constant: bool,
    /// It is computed from something that always varies.
    plainly_varies: bool,
    /// The register must keep its name and its writes.
    is_pinned: bool,
}

/// The copies worth removing, best first.
fn candidates(function: &Function, flow: &Flow) -> Vec<Candidate> {
    let mut counts = EntityVec::filled(function.reg_count(), Counts::default());
    for reg in function
        .entry_regs()
        .chain(function.outputs.iter().copied())
    {
        counts[reg].is_pinned = reg != Special::StackPointer.reg();
    }
    VARYING_SPECIALS
        .iter()
        .for_each(|special| counts[special.reg()].plainly_varies = true);
    let mut copies = Vec::new();
    for (id, block) in flow.blocks.iter() {
        for (place, inst) in block.insts.clone().zip(&function.body[block.insts.clone()]) {
            let (dsts, srcs) = inst.dsts_and_srcs();
            let mut varies = always_varies(inst.op);
            for &reg in srcs {
                counts[reg].reads += 1;
                varies |= counts[reg].plainly_varies;
            }
            for &reg in dsts {
                let counts = &mut counts[reg];
                counts.plainly_varies |= varies;
                counts.writes += 1;
                counts.is_cheap = is_cheap(inst.op);
                counts.is_constant = counts.writes == 1 && matches!(inst.op, Op::LoadImm(_));
                counts.is_pinned |= matches!(inst.op, Op::LoadUndefined);
            }
            if let Some((to, from)) = as_copy(function, inst) {
                copies.push(Candidate {
                    place,
                    depth: flow.depth(id),
                    to,
                    from,
                });
            }
        }
    }
    let uniformity = LazyCell::new(|| Uniformity::new(function, flow));
    let is_uniform = |reg| !counts[reg].plainly_varies && uniformity.is_uniform(reg);
    copies.retain(|&Candidate { to, from, .. }| {
        let source = counts[from];
        let is_only_copied = source.reads == 1 && source.writes == 1;
        let is_free =
            !counts[to].is_pinned && !source.is_pinned && (is_only_copied || !source.is_constant);
        is_free && ((is_only_copied && source.is_cheap) || is_uniform(to) == is_uniform(from))
    });
    copies.sort_by_key(|copy| std::cmp::Reverse(copy.depth));
    copies
}

#[inline]
fn is_cheap(op: Op) -> bool {
    use AluOp::*;
    matches!(
        op,
        Op::Alu(Mov | Add | Sub | And | Or | Xor | Shl | Shr | Asr)
            | Op::Select
            | Op::LoadImm(_)
            | Op::Convert { .. }
    )
}

/// If `inst` is a copy, the registers that hold what it copies: its source, and the results of other
/// copies of that just `earlier`, as where one value feeds two phis.
fn equals(function: &Function, inst: &Inst, earlier: &[Inst]) -> SmallVec<[Reg; 4]> {
    let mut equals = SmallVec::new();
    let Some((_, source)) = as_copy(function, inst) else {
        return equals;
    };
    let nearby = &earlier[earlier.len().saturating_sub(8)..];
    for inst in nearby {
        equals.retain(|reg| !inst.dsts().contains(reg) && !inst.dsts().contains(&source));
        equals.extend(
            as_copy(function, inst)
                .filter(|copy| copy.1 == source)
                .map(|copy| copy.0),
        );
    }
    equals.push(source);
    equals
}

/// Which registers cannot be one. It covers only pairs that a chain of copies links.
struct Interference {
    classes: UnionFind<Reg>,
    /// An index into `nodes` for each register that a candidate names.
    node_of: EntityVec<Reg, Option<u32>>,
    nodes: Vec<Node>,
}

#[derive(Default)]
struct Node {
    neighbours: SmallVec<[Reg; 4]>,
    /// The neighbours are not all known, so the register joins no other.
    is_isolated: bool,
    /// The node that stands for all that copies link with this one.
    web: usize,
    /// In the node of a web, its registers that are live at the place being looked at.
    live: SmallVec<[Reg; 4]>,
}

impl Interference {
    fn new(function: &Function, flow: &Flow, copies: &[Candidate]) -> Self {
        let mut webs = UnionFind::new(function.reg_count());
        let mut graph = Interference {
            classes: webs.clone(),
            node_of: EntityVec::filled(function.reg_count(), None),
            nodes: Vec::new(),
        };
        for copy in copies {
            let (to, from) = (webs.find(copy.to), webs.find(copy.from));
            webs.join(from, to);
            for reg in [copy.to, copy.from] {
                graph.node_of[reg].get_or_insert_with(|| {
                    graph.nodes.push(Node::default());
                    graph.nodes.len() as u32 - 1
                });
            }
        }
        for reg in copies.iter().flat_map(|copy| [copy.to, copy.from]) {
            graph.node(reg).web = graph.index(webs.find(reg));
        }
        graph.find_edges(function, flow);
        graph
    }

    fn find_edges(&mut self, function: &Function, flow: &Flow) {
        let liveness = Liveness::new(function, flow, |reg| self.node_of[reg].is_some());
        liveness
            .unknown()
            .iter()
            .for_each(|&reg| self.node(reg).is_isolated = true);
        let mut touched_webs = Vec::new();
        for (id, block) in flow.blocks.iter() {
            for &reg in liveness.live_out(id).iter().chain(&block.exit.condition()) {
                self.read(reg, &mut touched_webs);
            }
            let mut earlier = &function.body[block.insts.clone()];
            while let Some(inst) = earlier.split_off_last() {
                // An instruction's results must differ from each other, whether or not they are read.
                let (dsts, srcs) = inst.dsts_and_srcs();
                if dsts.len() > 1 {
                    dsts.iter()
                        .for_each(|&reg| self.read(reg, &mut touched_webs));
                }
                for &reg in dsts {
                    if self.node_of[reg].is_some() {
                        self.write(reg, &equals(function, inst, earlier));
                    }
                }
                for &reg in srcs {
                    if self.node_of[reg].is_some() {
                        self.read(reg, &mut touched_webs);
                    }
                }
            }
            touched_webs
                .drain(..)
                .for_each(|web| self.nodes[web].live.clear());
        }
    }

    #[inline]
    fn read(&mut self, reg: Reg, touched_webs: &mut Vec<usize>) {
        let Some(index) = self.node_of[reg] else {
            return;
        };
        let web = self.nodes[index as usize].web;
        let live = &mut self.nodes[web].live;
        if live.contains(&reg) {
            return;
        }
        if live.len() < MAX_NEIGHBOURS {
            live.push(reg);
            touched_webs.push(web);
        } else {
            self.node(reg).is_isolated = true;
        }
    }

    fn write(&mut self, reg: Reg, equals: &[Reg]) {
        let web = self.node(reg).web;
        let mut live = std::mem::take(&mut self.nodes[web].live);
        live.retain(|other| *other != reg);
        for &other in live.iter().filter(|other| !equals.contains(other)) {
            self.node(reg).neighbours.push(other);
            self.node(other).neighbours.push(reg);
        }
        self.nodes[web].live = live;
    }

    fn interfere(&mut self, a: Reg, b: Reg) -> bool {
        let (of_a, of_b) = (&self.nodes[self.index(a)], &self.nodes[self.index(b)]);
        let (fewer, other) = if of_a.neighbours.len() < of_b.neighbours.len() {
            (of_a, b)
        } else {
            (of_b, a)
        };
        of_a.is_isolated
            || of_b.is_isolated
            || fewer
                .neighbours
                .iter()
                .any(|&reg| self.classes.find(reg) == other)
    }

    fn merge(&mut self, reg: Reg, into: Reg) {
        let mut moved = std::mem::take(&mut self.node(reg).neighbours);
        let kept = &mut self.node(into).neighbours;
        if moved.len() > kept.len() {
            std::mem::swap(&mut moved, kept);
        }
        kept.extend(moved);
        self.classes.join(reg, into);
    }

    fn index(&self, reg: Reg) -> usize {
        self.node_of[reg].expect("a candidate names the register") as usize
    }

    fn node(&mut self, reg: Reg) -> &mut Node {
        let index = self.index(reg);
        &mut self.nodes[index]
    }
}
