use std::io::Write;
use std::process::{Command, Stdio};

#[test]
fn counts_words() {
    let mut program = Command::new(env!("CARGO_BIN_EXE_tally"))
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()
        .unwrap();
    program.stdin.take().unwrap().write_all(b"To be, or not to be").unwrap();
    assert_eq!(program.wait_with_output().unwrap().stdout, b"2 be\n2 to\n1 not\n1 or\n");
}
