//! Lanes that are switched on but have jumped ahead, and so must not run the next block.

use std::collections::BTreeSet;
use std::mem::swap;

use super::places::Place;

/// A step that records where some lanes resume. It is kept only if a later step tests the record.
#[derive(Clone, Copy)]
pub struct Park {
    pub step: usize,
    pub until: Place,
}

#[derive(Default)]
pub struct Waiting {
    places: BTreeSet<Place>,
    untested: Vec<Park>,
}

impl Waiting {
    pub fn add(&mut self, park: Park) {
        self.places.insert(park.until);
        self.untested.push(park);
    }

    pub fn first(&self) -> Option<Place> {
        self.places.first().copied()
    }

    pub fn any_past(&self, place: Place) -> bool {
        self.places.last().is_some_and(|&last| last > place)
    }

    /// Lets go of the lanes that wait for `place`.
    pub fn arrive(&mut self, place: Place) {
        while self.first().is_some_and(|first| first <= place) {
            self.places.pop_first();
        }
    }

    /// Splits off the lanes that wait for a place past `limit`, for code at `here` that tests for
    /// them. `tested` gets each step that the test relies on.
    pub fn split_past(&mut self, here: Place, limit: Place, mut tested: impl FnMut(usize)) -> Self {
        self.untested.retain(|park| {
            if park.until > limit {
                tested(park.step);
            }
            here < park.until && park.until <= limit
        });
        Self {
            places: self.places.split_off(&limit.next()),
            untested: Vec::new(),
        }
    }

    /// Moves the smaller set into the larger, so that deep nesting stays near linear.
    pub fn merge(&mut self, mut other: Waiting) {
        if other.places.len() > self.places.len() {
            swap(&mut self.places, &mut other.places);
        }
        if other.untested.len() > self.untested.len() {
            swap(&mut self.untested, &mut other.untested);
        }
        self.places.extend(other.places);
        self.untested.extend(other.untested);
    }
}
