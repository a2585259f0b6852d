// Two panics, chosen by the first byte of standard input.
extern "C" {
    fn getchar() -> i32;
}

#[inline(never)]
fn header(byte: i32) -> i32 {
    [1, 2, 3][byte as usize]
}

#[inline(never)]
fn length(byte: i32) -> i32 {
    byte.checked_mul(i32::MAX).unwrap()
}

#[no_mangle]
pub extern "C" fn parse() -> i32 {
    match unsafe { getchar() } {
        byte @ 65..=72 => header(byte),
        byte @ 73..=90 => length(byte),
        _ => 0,
    }
}
