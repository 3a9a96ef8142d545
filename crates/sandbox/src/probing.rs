//! The machine code that a copy with probes carries, and the memory that it shares with its worker.
//!
//! The shared memory lies just before the routines. It holds the log of comparisons, a budget for each probe, and a
//! mark for each. A run that crashes or is killed has left its marks all the same.

use std::os::fd::RawFd;

pub const MAX_PROBES: usize = 3 << 20;
/// The program and its libraries.
pub const MAX_IMAGES: usize = 8;

/// A record is a tag, and twice a length and a value. The log begins with the number of bytes that were asked for.
pub const VALUE_BYTES: usize = 29;
pub const RECORD_BYTES: usize = 4 + 2 * (1 + VALUE_BYTES);
pub const LOG_BYTES: usize = 512 << 10;
pub const BUDGETS: usize = LOG_BYTES;
pub const MARKS: usize = BUDGETS + MAX_PROBES;
pub const SHARED_BYTES: usize = MARKS + MAX_PROBES;
/// As the length of a text that ends at a NUL.
pub const TERMINATED: i32 = -1;

/// A copy starts with the shared memory under this descriptor, and its images under the next ones. It closes them.
pub const SHARED_DESCRIPTOR: RawFd = 50;
const NAME_BYTES: usize = 16;

#[derive(Clone, Copy)]
pub enum Routine {
    /// Maps the shared memory.
    Attach,
    /// At a program's entry: closes the descriptors, and takes the real program's name and path.
    Pose,
    /// Each logs a record. On the stack are two values or addresses, their lengths, and the tag.
    NoteNumbers,
    NoteTexts,
}

impl Routine {
    pub fn offset(self) -> usize {
        self as usize * 8
    }
}

pub fn image_path(image: usize) -> String {
    format!("/proc/self/fd/{}", SHARED_DESCRIPTOR as usize + 1 + image)
}

/// They change no register, and work at any address.
pub fn routines(name: &[u8], path: &[u8]) -> Vec<u8> {
    let name = name.iter().take(NAME_BYTES - 1).chain(std::iter::repeat(&0)).take(NAME_BYTES);
    code().iter().chain(name).chain(path).chain(&[0]).copied().collect()
}

#[cfg(not(target_arch = "x86_64"))]
fn code() -> &'static [u8] {
    &[]
}

#[cfg(target_arch = "x86_64")]
use x86_64::code;

#[cfg(target_arch = "x86_64")]
mod x86_64 {
    use super::*;

    const CODE_BYTES: usize = 512;

    std::arch::global_asm!(
        include_str!("probing.s"),
        code_bytes = const CODE_BYTES,
        name_bytes = const NAME_BYTES,
        shared_bytes = const SHARED_BYTES,
        log_bytes = const LOG_BYTES,
        record_bytes = const RECORD_BYTES,
        value_bytes = const VALUE_BYTES,
        terminated = const TERMINATED,
        shared = const SHARED_DESCRIPTOR,
        images = const MAX_IMAGES,
    );

    // SAFETY: probing.s defines this many bytes of constant data under this name. They never run in this process.
    unsafe extern "C" {
        safe static equivfuzz_routines: [u8; CODE_BYTES];
    }

    pub fn code() -> &'static [u8] {
        &equivfuzz_routines
    }
}
