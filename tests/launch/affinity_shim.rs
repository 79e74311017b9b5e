//! Preloaded on the pretend hosts, so that they have 16 CPUs: it records the affinity that a process asks for,
//! and gives it back. Nothing enforces it. Built by the tests as a `cdylib`.

use std::ffi::c_int;
use std::{fs, process, slice};

const EVERY_CPU: [u8; 2] = [0xff, 0xff];

fn record(pid: c_int) -> String {
    format!("/run/affinity/{}", if pid == 0 { process::id() as c_int } else { pid })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sched_setaffinity(pid: c_int, size: usize, mask: *const u8) -> c_int {
    // SAFETY: the caller passes a mask of `size` bytes.
    let mask = unsafe { slice::from_raw_parts(mask, size) };
    if fs::write(record(pid), &mask[..EVERY_CPU.len()]).is_ok() { 0 } else { -1 }
}

#[unsafe(no_mangle)]
unsafe extern "C" fn sched_getaffinity(pid: c_int, size: usize, mask: *mut u8) -> c_int {
    // SAFETY: the caller passes room for `size` bytes.
    let mask = unsafe { slice::from_raw_parts_mut(mask, size) };
    let recorded = fs::read(record(pid)).ok().and_then(|bytes| bytes.try_into().ok());
    mask.fill(0);
    mask[..EVERY_CPU.len()].copy_from_slice(&recorded.unwrap_or(EVERY_CPU));
    0
}
