//! The memory allocator of `gbe-opt`.
//!
//! Each pass makes a few dozen small tables and drops them again, and with the system's allocator
//! that is an eighth of a compile. The well-known fast allocators need a C compiler to build.

use std::alloc::{GlobalAlloc, Layout, System};
use std::cell::Cell;
use std::ptr::null_mut;

/// The sizes of blocks are the powers of two in this range. Larger requests go to the system.
const SMALLEST: usize = 128;
const LARGEST: usize = 16 << 10;
const ALIGNMENT: usize = 16;
/// What new blocks are cut from.
const CHUNK: Layout = match Layout::from_size_align(4 * LARGEST, ALIGNMENT) {
    Ok(layout) => layout,
    Err(_) => panic!("the alignment is a power of two"),
};

/// Keeps freed blocks for the same thread to use again. It never gives them back to the system, so
/// it suits a short run.
pub struct Recycler;

struct Heap {
    /// By the logarithm of the size, a list that is linked through each block's first word.
    free: [Cell<*mut u8>; LARGEST.ilog2() as usize + 1],
    /// The start and the length of what is left of the last chunk.
    uncut: Cell<(*mut u8, usize)>,
}

thread_local! {
    static HEAP: Heap = const {
        Heap {
            free: [const { Cell::new(null_mut()) }; _],
            uncut: Cell::new((null_mut(), 0)),
        }
    };
}

/// The logarithm of the size of the block for `layout`, unless it is the system's to serve.
#[inline]
fn class(layout: Layout) -> Option<usize> {
    (layout.size() <= LARGEST && layout.align() <= ALIGNMENT)
        .then(|| (layout.size().wrapping_sub(1) | (SMALLEST - 1)).ilog2() as usize + 1)
}

impl Heap {
    #[inline]
    fn take(&self, class: usize) -> *mut u8 {
        let block = self.free[class].get();
        if block.is_null() {
            return self.cut(1 << class);
        }
        // SAFETY: `dealloc` wrote the link, and nothing else holds a block that is in a list.
        self.free[class].set(unsafe { block.cast::<*mut u8>().read() });
        block
    }

    #[inline(never)]
    fn cut(&self, size: usize) -> *mut u8 {
        let (mut start, mut length) = self.uncut.get();
        if length < size {
            // SAFETY: the size of a chunk is not zero.
            (start, length) = (unsafe { System.alloc(CHUNK) }, CHUNK.size());
        }
        if !start.is_null() {
            self.uncut.set((start.wrapping_add(size), length - size));
        }
        start
    }
}

// SAFETY: blocks do not overlap, are as large as their layouts, and are aligned because every size
// is a multiple of `ALIGNMENT`. Chunks are never freed, so a block may end up in any thread's list.
// A layout gives the same class when it is freed as when it was allocated.
unsafe impl GlobalAlloc for Recycler {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        match class(layout) {
            Some(class) => HEAP.with(|heap| heap.take(class)),
            // SAFETY: the caller's promises are the ones that `System` needs.
            None => unsafe { System.alloc(layout) },
        }
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: as for `alloc`, whose block has room for the zeros.
        unsafe {
            if class(layout).is_none() {
                return System.alloc_zeroed(layout);
            }
            let block = self.alloc(layout);
            if !block.is_null() {
                block.write_bytes(0, layout.size());
            }
            block
        }
    }

    #[inline]
    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        // SAFETY: the caller gives up a block from `alloc`, which has room for the link.
        HEAP.with(|heap| unsafe {
            match class(layout) {
                Some(class) => (block.cast::<*mut u8>()).write(heap.free[class].replace(block)),
                None => System.dealloc(block, layout),
            }
        });
    }

    #[inline]
    unsafe fn realloc(&self, block: *mut u8, old: Layout, size: usize) -> *mut u8 {
        // SAFETY: the caller promises that `size` makes a layout, and that `block` has `old`.
        unsafe {
            let new = Layout::from_size_align_unchecked(size, old.align());
            match (class(old), class(new)) {
                (None, None) => System.realloc(block, old, size),
                (from, to) if from == to => block,
                _ => {
                    let moved = self.alloc(new);
                    if !moved.is_null() {
                        moved.copy_from_nonoverlapping(block, size.min(old.size()));
                        self.dealloc(block, old);
                    }
                    moved
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn blocks_are_aligned_and_keep_their_bytes() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut held: Vec<(*mut u8, Layout, u8)> = Vec::new();
        for _ in 0..20_000 {
            let size = (1usize << rng.u32(1..17)) + rng.usize(..3) - 1;
            let mark = rng.u8(..);
            // SAFETY: each block is used with its own layout, and only until it is freed.
            unsafe {
                let holds = |block, length, mark| {
                    std::slice::from_raw_parts(block, length) == vec![mark; length]
                };
                let (block, align) = if held.len() < rng.usize(1..200) {
                    let layout = Layout::from_size_align(size, 1 << rng.u32(..7)).unwrap();
                    let block = Recycler.alloc_zeroed(layout);
                    assert!(holds(block, size, 0));
                    (block, layout.align())
                } else {
                    let (block, old, old_mark) = held.swap_remove(rng.usize(..held.len()));
                    assert!(holds(block, old.size(), old_mark));
                    if rng.bool() {
                        Recycler.dealloc(block, old);
                        continue;
                    }
                    let block = Recycler.realloc(block, old, size);
                    assert!(holds(block, size.min(old.size()), old_mark));
                    (block, old.align())
                };
                assert!(block.addr().is_multiple_of(align));
                block.write_bytes(mark, size);
                held.push((block, Layout::from_size_align(size, align).unwrap(), mark));
            }
        }
    }
}
