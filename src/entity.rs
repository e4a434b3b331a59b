//! Typed `u32` indices, and vectors that only such an index can address.

use std::marker::PhantomData;
use std::ops::{Index, IndexMut};

/// A typed index into an [`EntityVec`].
pub trait Entity: Copy {
    fn new(index: usize) -> Self;
    fn index(self) -> usize;
}

/// Declares a typed index.
macro_rules! entity {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(pub u32);

        impl $crate::entity::Entity for $name {
            #[inline]
            fn new(index: usize) -> Self {
                Self(index as u32)
            }
            #[inline]
            fn index(self) -> usize {
                self.0 as usize
            }
        }
    };
}
pub(crate) use entity;

/// One `V` for each `K`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct EntityVec<K, V>(Vec<V>, PhantomData<K>);

impl<K: Entity, V> EntityVec<K, V> {
    pub fn filled(len: usize, value: V) -> Self
    where
        V: Clone,
    {
        vec![value; len].into()
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn reserve(&mut self, additional: usize) {
        self.0.reserve(additional);
    }

    pub fn push(&mut self, value: V) -> K {
        self.0.push(value);
        K::new(self.0.len() - 1)
    }

    pub fn get(&self, key: K) -> Option<&V> {
        self.0.get(key.index())
    }

    pub fn keys(&self) -> impl DoubleEndedIterator<Item = K> + use<K, V> {
        (0..self.0.len()).map(K::new)
    }

    pub fn values(&self) -> &[V] {
        &self.0
    }

    pub fn values_mut(&mut self) -> &mut [V] {
        &mut self.0
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (K, &V)> {
        self.0.iter().enumerate().map(|(i, v)| (K::new(i), v))
    }
}

impl<K, V> Default for EntityVec<K, V> {
    fn default() -> Self {
        Vec::new().into()
    }
}

impl<K, V> From<Vec<V>> for EntityVec<K, V> {
    fn from(values: Vec<V>) -> Self {
        Self(values, PhantomData)
    }
}

impl<K, V> FromIterator<V> for EntityVec<K, V> {
    fn from_iter<I: IntoIterator<Item = V>>(values: I) -> Self {
        Vec::from_iter(values).into()
    }
}

impl<K: Entity, V> Index<K> for EntityVec<K, V> {
    type Output = V;
    #[inline]
    fn index(&self, key: K) -> &V {
        &self.0[key.index()]
    }
}

impl<K: Entity, V> IndexMut<K> for EntityVec<K, V> {
    #[inline]
    fn index_mut(&mut self, key: K) -> &mut V {
        &mut self.0[key.index()]
    }
}
