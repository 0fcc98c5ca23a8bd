#![no_std]
#![no_main]

#[link(name = "c")]
extern "C" {
    fn write(file: i32, bytes: *const u8, length: usize) -> isize;
}

fn never_used() {}

fn print(bytes: &[u8]) {
    unsafe { write(1, bytes.as_ptr(), bytes.len()) };
}

#[no_mangle]
extern "C" fn main(count: i32) -> i32 {
    let line = numbers::listing(twice::twice!(20) + count as u32);
    print(env!("TITLE").as_bytes());
    print(b"total ");
    print(&line.bytes[..line.length]);
    0
}

#[no_mangle]
extern "C" fn rust_eh_personality() {}

#[no_mangle]
extern "C" fn _Unwind_Resume() {}

#[panic_handler]
fn stop(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
