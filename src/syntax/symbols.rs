//! Finds a register or label by how the text writes it.

use rustc_hash::FxHashMap;

use super::limits;
use super::reader::Reader;
use crate::diagnostic::Span;
use crate::entity::Entity;
use crate::ir::{Name, Names};

/// A [`Name`] that borrows from the text.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Symbol<'t> {
    Number(u32),
    Text(&'t str),
}

/// The reverse of a [`Names`]. A dump numbers its registers in order, so there a number is its
/// own index and the table stays empty.
pub struct Symbols<'t, K>(FxHashMap<Symbol<'t>, K>);

impl<K> Default for Symbols<'_, K> {
    fn default() -> Self {
        Self(FxHashMap::default())
    }
}

impl<'t, K: Entity> Symbols<'t, K> {
    #[inline]
    pub fn find(&self, symbol: Symbol<'t>, names: &Names<K>) -> Option<K> {
        if let Symbol::Number(number) = symbol {
            let key = K::new(number as usize);
            if matches!(names.get(key), Some(&Name::Number(own)) if own == number) {
                return Some(key);
            }
        }
        if self.0.is_empty() {
            None
        } else {
            self.0.get(&symbol).copied()
        }
    }

    #[inline]
    pub fn add(&mut self, symbol: Symbol<'t>, names: &mut Names<K>) -> K {
        let key = names.add(match symbol {
            Symbol::Number(number) => Name::Number(number),
            Symbol::Text(text) => Name::Text(text.into()),
        });
        if !matches!(symbol, Symbol::Number(number) if number as usize == key.index()) {
            self.alias(symbol, key);
        }
        key
    }

    pub fn alias(&mut self, symbol: Symbol<'t>, key: K) {
        self.0.insert(symbol, key);
    }

    pub fn find_or_add(&mut self, symbol: Symbol<'t>, names: &mut Names<K>) -> K {
        (self.find(symbol, names)).unwrap_or_else(|| self.add(symbol, names))
    }
}

impl<'t> Reader<'t> {
    #[inline]
    pub fn register_symbol(&mut self, span: Span) -> Symbol<'t> {
        self.symbol(span, 1)
    }

    /// Takes `label$name`, `$name` and `name` alike.
    pub fn label_symbol(&mut self, span: Span) -> Symbol<'t> {
        let text = self.slice(span);
        if text.contains(['.', '+', '-']) {
            self.error(span, "a label's name has only letters, digits and `_`");
        }
        self.symbol(span, text.find('$').map_or(0, |sigil| sigil + 1))
    }

    #[inline]
    fn symbol(&mut self, span: Span, prefix: usize) -> Symbol<'t> {
        let name = span.start as usize + prefix..span.end as usize;
        let mut number = 0u64;
        for byte in &self.text.as_bytes()[name.clone()] {
            let digit = byte.wrapping_sub(b'0');
            if digit > 9 {
                return Symbol::Text(&self.text[name]);
            }
            number = number * 10 + u64::from(digit);
            if number > limits::NAME_NUMBER.0 as u64 {
                self.errors.push(limits::NAME_NUMBER.error(span));
                return Symbol::Text(&self.text[name]);
            }
        }
        Symbol::Number(number as u32)
    }
}
