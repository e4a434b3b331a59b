//! Control flow: a thread has one instruction pointer, and each channel that is switched off has an
//! address at which it resumes (Ivy Bridge manual, volume 4 part 3, pages 171 to 184 and 223).
//!
//! Brackets are never matched at run time: only JIP and UIP say where the thread and its channels go.

use super::operand::{CHANNELS, set_bits};
use super::step::{Action, Refusal, Step, StepId};
use crate::entity::EntityVec;
use crate::isa::{Base, Extra, Inst, Jump, Opcode};

#[derive(Clone, Copy)]
pub struct Branch {
    /// An `add` to the instruction pointer counts as `jmpi`.
    pub opcode: Opcode,
    pub jip: StepId,
    pub uip: StepId,
}

impl Branch {
    /// A branch whose targets [`resolve`] has yet to fill in.
    pub fn new(inst: &Inst) -> Result<Self, String> {
        jumps(inst).ok_or("the simulator can only add an immediate to the instruction pointer")?;
        Ok(Self {
            opcode: if inst.opcode == Opcode::Add {
                Opcode::Jmpi
            } else {
                inst.opcode
            },
            jip: StepId(0),
            uip: StepId(0),
        })
    }
}

/// Which channels of a thread run, and where the others resume.
#[derive(Clone, Copy, Default)]
pub struct Channels {
    pub active: u16,
    waiting: u16,
    resume: [u32; CHANNELS],
}

impl Channels {
    pub fn new(active: u16) -> Self {
        Self {
            active,
            ..Self::default()
        }
    }

    /// Switches on the channels that wait for the thread to reach `step`.
    pub fn arrive(&mut self, step: StepId) {
        for channel in set_bits(self.waiting) {
            if self.resume[channel] == step.0 {
                self.waiting &= !(1 << channel);
                self.active |= 1 << channel;
            }
        }
    }

    /// A channel that is still switched off, and where it would have resumed.
    pub fn first_waiting(&self) -> Option<(usize, StepId)> {
        set_bits(self.waiting)
            .next()
            .map(|channel| (channel, StepId(self.resume[channel])))
    }

    fn park(&mut self, channels: u16, until: StepId) {
        self.active &= !channels;
        self.waiting |= channels;
        for channel in set_bits(channels) {
            self.resume[channel] = until.0;
        }
    }

    /// Runs the branch at `here`, for which the predicate holds in the channels of `taken`, and
    /// returns where the thread goes.
    pub fn branch(&mut self, here: StepId, branch: &Branch, taken: u16) -> StepId {
        let next = StepId(here.0 + 1);
        let jumps = match branch.opcode {
            Opcode::Jmpi => taken != 0,
            Opcode::While => {
                self.park(self.active & !taken, next);
                self.active != 0
            }
            opcode => {
                match opcode {
                    Opcode::If => self.park(self.active & !taken, branch.jip),
                    Opcode::Else => self.park(self.active, branch.jip),
                    Opcode::Break => self.park(taken, StepId(branch.uip.0 + 1)),
                    Opcode::Cont => self.park(taken, branch.uip),
                    _ => {}
                }
                let any_resumes =
                    set_bits(self.waiting).any(|channel| self.resume[channel] == next.0);
                self.active == 0 && !any_resumes
            }
        };
        if jumps { branch.jip } else { next }
    }
}

fn jumps(inst: &Inst) -> Option<(Jump, Jump)> {
    match inst.extra {
        Extra::Branch { jip, uip } => Some((jip, uip)),
        _ if inst.opcode == Opcode::Add && inst.srcs[0].base == Base::IP => Some((
            Jump::Offset(inst.srcs[1].immediate_bits()? as i32),
            Jump::Implied,
        )),
        _ => None,
    }
}

/// Gives each branch its targets, and marks the steps at which channels can resume.
pub fn resolve(
    insts: &[Inst],
    offsets: Option<&[u32]>,
    steps: &mut EntityVec<StepId, Step>,
) -> Result<(), Refusal> {
    let targets = Targets::new(insts, offsets);
    for (id, inst) in steps.keys().zip(insts) {
        let (Action::Branch(branch), Some((jip, uip))) = (&mut steps[id].action, jumps(inst))
        else {
            continue;
        };
        let nowhere = || (id, "this branch does not lead to an instruction".to_owned());
        let implied = targets.implied[id];
        branch.jip = targets.find(id, jip, implied.jip).ok_or_else(nowhere)?;
        if matches!(branch.opcode, Opcode::Break | Opcode::Cont) {
            branch.uip = targets.find(id, uip, implied.uip).ok_or_else(nowhere)?;
        }
        let join = match branch.opcode {
            Opcode::If | Opcode::Else => branch.jip,
            Opcode::While => StepId(id.0 + 1),
            Opcode::Break => StepId(branch.uip.0 + 1),
            Opcode::Cont => branch.uip,
            _ => continue,
        };
        steps
            .values_mut()
            .get_mut(join.0 as usize)
            .ok_or_else(nowhere)?
            .is_join = true;
    }
    Ok(())
}

/// The targets that the nesting of machine IR gives a branch.
#[derive(Clone, Copy, Default)]
struct Implied {
    jip: Option<StepId>,
    uip: Option<StepId>,
}

struct Targets<'a> {
    insts: &'a [Inst],
    offsets: Option<&'a [u32]>,
    labels: Vec<Option<StepId>>,
    implied: EntityVec<StepId, Implied>,
}

impl<'a> Targets<'a> {
    fn new(insts: &'a [Inst], offsets: Option<&'a [u32]>) -> Self {
        let mut labels = Vec::new();
        for (index, inst) in insts.iter().enumerate() {
            if let Opcode::Label(label) = inst.opcode {
                labels.resize(labels.len().max(label.0 as usize + 1), None);
                labels[label.0 as usize] = Some(StepId(index as u32));
            }
        }
        let implied = implied_targets(insts);
        Self {
            insts,
            offsets,
            labels,
            implied,
        }
    }

    /// The first real instruction at the target, so that every way to name a place agrees.
    fn find(&self, from: StepId, jump: Jump, implied: Option<StepId>) -> Option<StepId> {
        let place = match jump {
            Jump::Implied => implied?.0 as usize,
            Jump::Label(label) => (*self.labels.get(label.0 as usize)?)?.0 as usize,
            Jump::Offset(bytes) => {
                let offsets = self.offsets?;
                let target = offsets.get(from.0 as usize)?.checked_add_signed(bytes)?;
                let place = offsets.partition_point(|&offset| offset < target);
                (*offsets.get(place)? == target).then_some(place)?
            }
        };
        let is_real = |inst: &Inst| !matches!(inst.opcode, Opcode::Label(_) | Opcode::Do);
        let skipped = self.insts.get(place..)?.iter().position(is_real)?;
        Some(StepId((place + skipped) as u32))
    }
}

/// Follows the rules by which Mesa patches branches (`brw_set_uip_jip` in `brw_eu_emit.c`).
fn implied_targets(insts: &[Inst]) -> EntityVec<StepId, Implied> {
    let mut implied = EntityVec::<StepId, Implied>::filled(insts.len(), Implied::default());
    // Going backwards, the `else`, `endif` or `while` that ends each open block, and each `while`.
    let (mut ends, mut loops) = (Vec::new(), Vec::new());
    for id in implied.keys().rev() {
        let inst = &insts[id.0 as usize];
        let after = |step: StepId| StepId(step.0 + 1);
        match inst.opcode {
            Opcode::Endif => {
                implied[id].jip = Some(ends.last().copied().unwrap_or(after(id)));
                ends.push(id);
            }
            Opcode::Else => {
                implied[id].jip = ends.pop();
                ends.push(id);
            }
            Opcode::If => {
                let is_else = |end: StepId| insts[end.0 as usize].opcode == Opcode::Else;
                implied[id].jip = ends
                    .pop()
                    .map(|end| if is_else(end) { after(end) } else { end });
            }
            Opcode::While if matches!(jumps(inst), Some((Jump::Implied, _))) => {
                ends.push(id);
                loops.push(id);
            }
            Opcode::Do => {
                if let Some(end) = loops.pop() {
                    ends.pop();
                    implied[end].jip = Some(id);
                }
            }
            Opcode::Break | Opcode::Cont => {
                implied[id] = Implied {
                    jip: ends.last().copied(),
                    uip: loops.last().copied(),
                };
            }
            _ => {}
        }
    }
    implied
}
