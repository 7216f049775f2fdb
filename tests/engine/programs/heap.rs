//! Allocations whose counts can be worked out by hand. `--cfg own` gives it an allocator of its own,
//! which with `--cfg array` takes its memory from a static array.
use std::hint::black_box;

#[cfg(own)]
mod own {
    use std::alloc::{GlobalAlloc, Layout};
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    extern "C" {
        fn mmap(at: usize, size: usize, protection: i32, flags: i32, fd: i32, offset: i64) -> usize;
    }

    struct Bump(AtomicUsize);

    unsafe impl GlobalAlloc for Bump {
        unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
            if self.0.load(Relaxed) == 0 {
                static mut ARRAY: [u64; 1 << 17] = [0; 1 << 17];
                let array = std::ptr::addr_of_mut!(ARRAY) as usize;
                self.0.store(if cfg!(array) { array } else { mmap(0, 1 << 24, 3, 0x22, -1, 0) }, Relaxed);
            }
            self.0.fetch_add(layout.size().next_multiple_of(64), Relaxed) as *mut u8
        }

        unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
    }

    #[global_allocator]
    static BUMP: Bump = Bump(AtomicUsize::new(0));
}

/// 100 blocks of 8 bytes.
#[no_mangle]
#[inline(never)]
fn boxes() {
    for i in 0..100u64 {
        black_box(Box::new(i));
    }
}

/// Blocks of 4, 8, 16, 32, 64 and 128 numbers, and then 100,000 zeros, which are the peak.
#[no_mangle]
#[inline(never)]
fn vectors() {
    let mut numbers = Vec::new();
    for i in 0..100u64 {
        numbers.push(black_box(i));
    }
    drop(black_box(numbers));
    black_box(vec![0u8; 100_000]);
}

fn main() {
    boxes();
    vectors();
}
