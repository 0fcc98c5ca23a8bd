#![no_std]
use core::fmt::{self, Write};

pub struct Line {
    pub bytes: [u8; 512],
    pub length: usize,
}

impl Write for Line {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        let end = self.length + text.len();
        self.bytes.get_mut(self.length..end).ok_or(fmt::Error)?.copy_from_slice(text.as_bytes());
        self.length = end;
        Ok(())
    }
}

pub fn primes(limit: u32) -> impl Iterator<Item = u32> {
    (2..limit).filter(|n| (2..*n).all(|d| n % d != 0))
}

pub fn listing(limit: u32) -> Line {
    let mut line = Line { bytes: [0; 512], length: 0 };
    for prime in primes(limit) {
        let _ = write!(line, "{prime:>3}/{:.2};", 1.0 / prime as f32);
    }
    line
}
