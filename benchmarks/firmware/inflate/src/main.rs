//! Firmware that compresses a text at several levels, and checks that it inflates again.
#![no_std]
#![no_main]

extern crate alloc;

use core::alloc::{GlobalAlloc, Layout};
use core::hint::black_box;
use miniz_oxide::{deflate::compress_to_vec_zlib, inflate::decompress_to_vec_zlib};

/// It frees nothing, and grows from above the variables towards the stack.
struct Heap;

static mut NEXT: usize = 0x2000_1000;

unsafe impl GlobalAlloc for Heap {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        let start = NEXT.next_multiple_of(layout.align());
        NEXT = start + layout.size();
        start as *mut u8
    }

    unsafe fn dealloc(&self, _: *mut u8, _: Layout) {}
}

#[global_allocator]
static HEAP: Heap = Heap;

fn exit(has_passed: bool) -> ! {
    let reason = if has_passed { 0x20026 } else { 0x20023 };
    loop {
        unsafe { core::arch::asm!("bkpt 0xab", in("r0") 0x18, in("r1") reason) };
    }
}

#[no_mangle]
extern "C" fn reset() -> ! {
    let text = black_box(include_bytes!("main.rs").as_slice());
    exit([0, 1, 6, 9].into_iter().all(|level| {
        let packed = compress_to_vec_zlib(text, black_box(level));
        decompress_to_vec_zlib(&packed).is_ok_and(|again| again == text)
    }))
}

extern "C" {
    fn stack_top() -> !;
}

#[used]
#[link_section = ".vectors"]
static VECTORS: [unsafe extern "C" fn() -> !; 2] = [stack_top, reset];

#[panic_handler]
fn stop(_: &core::panic::PanicInfo) -> ! {
    exit(false)
}
