//! Changes to a body, gathered by place and made in one sweep.

use crate::ir::Inst;

#[derive(Default)]
pub struct Edits {
    removed: Vec<usize>,
    inserted: Vec<(usize, Inst)>,
}

impl Edits {
    pub fn remove(&mut self, place: usize) {
        self.removed.push(place);
    }

    /// Instructions inserted before one place keep the order of the calls.
    pub fn insert_before(&mut self, place: usize, inst: Inst) {
        self.inserted.push((place, inst));
    }

    pub fn apply(mut self, body: &mut Vec<Inst>) {
        self.removed.sort_unstable();
        let mut removed = self.removed.into_iter().peekable();
        if self.inserted.is_empty() {
            if removed.peek().is_some() {
                let mut places = 0..;
                body.retain(|_| removed.next_if_eq(&places.next().unwrap_or(0)).is_none());
            }
            return;
        }
        self.inserted.sort_by_key(|&(place, _)| place);
        let mut edited = Vec::with_capacity(body.len() + self.inserted.len());
        let mut inserted = self.inserted.into_iter().peekable();
        for (place, inst) in body.drain(..).enumerate() {
            while let Some((_, new)) = inserted.next_if(|&(before, _)| before == place) {
                edited.push(new);
            }
            if removed.next_if_eq(&place).is_none() {
                edited.push(inst);
            }
        }
        *body = edited;
    }
}
