#![no_std]

#[no_mangle]
pub extern "C" fn primes_below(limit: u32) -> u32 {
    numbers::listing(limit).bytes.iter().filter(|byte| **byte == b';').count() as u32
}

#[cfg(unix)]
#[no_mangle]
extern "C" fn rust_eh_personality() {}

#[panic_handler]
fn stop(_: &core::panic::PanicInfo) -> ! {
    loop {}
}
