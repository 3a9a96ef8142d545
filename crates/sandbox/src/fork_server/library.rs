//! Is preloaded into a compiled rebuild, stops it before any of its own code has run, and forks it for each order.
//!
//! This is a crate of its own, which build.rs compiles. It allocates nothing, so that a fork finds the heap as a cold
//! start does. Descriptor 0 is a socket to the worker; exec/harness/warm.rs describes the messages.
#![no_std]

use core::ffi::{c_char, c_int, c_ulong, c_void};
use core::ptr::null_mut;

/// exec/harness/starter.rs sends no longer order.
const ORDER_BYTES: usize = 64 << 10;
/// Each word of an order takes at least a byte. The rest is for the auxiliary vector.
const VECTOR_WORDS: usize = ORDER_BYTES + 256;
const NEEDS_COLD_START: c_int = -1;
const RTLD_NEXT: *mut c_void = usize::MAX as *mut c_void;
const MSG_WAITALL: c_int = 0x100;
const PR_SET_PDEATHSIG: c_int = 1;
const SIGKILL: c_ulong = 9;

type Opaque = *mut c_void;
type Start = unsafe extern "C" fn(Opaque, c_int, *mut *mut c_char, Opaque, Opaque, Opaque, Opaque) -> c_int;

/// `struct msghdr`.
#[repr(C)]
struct Message {
    name: Opaque,
    name_length: u32,
    parts: *mut [usize; 2],
    part_count: usize,
    rights: *mut Rights,
    rights_length: usize,
    flags: c_int,
}

/// `struct cmsghdr`, and the three descriptors that follow it.
#[repr(C)]
#[derive(Default)]
struct Rights {
    length: usize,
    level_and_kind: [c_int; 2],
    stdio: [c_int; 3],
}

#[link(name = "c")]
unsafe extern "C" {
    static mut environ: *mut *mut c_char;
    fn dlsym(handle: Opaque, name: *const c_char) -> Option<Start>;
    fn recvmsg(socket: c_int, message: *mut Message, flags: c_int) -> isize;
    fn recv(socket: c_int, buffer: Opaque, length: usize, flags: c_int) -> isize;
    fn write(descriptor: c_int, buffer: *const c_void, length: usize) -> isize;
    fn fork() -> c_int;
    fn waitpid(process: c_int, status: *mut c_int, flags: c_int) -> c_int;
    fn prctl(option: c_int, ...) -> c_int;
    fn dup2(from: c_int, to: c_int) -> c_int;
    fn close(descriptor: c_int) -> c_int;
    fn chdir(path: *const c_char) -> c_int;
    fn strlen(text: *const c_char) -> usize;
    fn _exit(status: c_int) -> !;
}

static mut ORDER: [c_char; ORDER_BYTES] = [0; ORDER_BYTES];
static mut VECTOR: [*mut c_char; VECTOR_WORDS] = [null_mut(); VECTOR_WORDS];

/// Stands in for glibc's function, which runs the program's constructors and then `main`.
///
/// # Safety
/// Only a program's entry code may call it, with the kernel's own `argv`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn __libc_start_main(
    main: Opaque,
    count: c_int,
    args: *mut *mut c_char,
    init: Opaque,
    fini: Opaque,
    loader_fini: Opaque,
    stack_end: Opaque,
) -> c_int {
    // SAFETY: the process has one thread, and the symbol is the function of this name in glibc.
    unsafe {
        let Some(start) = dlsym(RTLD_NEXT, c"__libc_start_main".as_ptr()) else { _exit(1) };
        let mut end = args.add(count as usize + 1);
        while !(*end).is_null() {
            end = end.add(1);
        }
        let count = lay_out(serve(), end.add(1));
        start(main, count, (&raw mut VECTOR).cast(), init, fini, loader_fini, stack_end)
    }
}

/// Returns only in a fork, with the length of its order.
unsafe fn serve() -> usize {
    // SAFETY: each pointer is to a local or a static that is as long as the call is told.
    unsafe {
        chdir(c"/".as_ptr());
        write(0, c"!".as_ptr().cast(), 1);
        loop {
            let (mut length, mut rights) = (0u32, Rights::default());
            let mut part = [(&raw mut length) as usize, 4];
            let mut message = Message {
                name: null_mut(),
                name_length: 0,
                parts: &raw mut part,
                part_count: 1,
                rights: &raw mut rights,
                rights_length: size_of::<Rights>(),
                flags: 0,
            };
            let is_whole = recvmsg(0, &raw mut message, 0) == 4
                && length as usize <= ORDER_BYTES
                && recv(0, (&raw mut ORDER).cast(), length as usize, MSG_WAITALL) == length as isize;
            if !is_whole {
                _exit(0);
            }
            let child = fork();
            for (target, descriptor) in (0..).zip(rights.stdio) {
                if child == 0 {
                    dup2(descriptor, target);
                }
                close(descriptor);
            }
            if child == 0 {
                prctl(PR_SET_PDEATHSIG, SIGKILL);
                return length as usize;
            }
            let mut status = 0;
            // A crash may depend on where the stack lies, so a cold start has to show it.
            let has_exited = child > 0 && waitpid(child, &raw mut status, 0) == child && status & 0x7f == 0;
            let answer = [if has_exited { status } else { NEEDS_COLD_START }, 0];
            write(0, answer.as_ptr().cast(), size_of_val(&answer));
        }
    }
}

/// Enters the folder, and fills `VECTOR` as the kernel fills a new stack. Returns the number of arguments.
///
/// An order is the folder, the variables, an empty word and the arguments, each with a NUL after it.
unsafe fn lay_out(length: usize, mut auxiliary: *mut *mut c_char) -> c_int {
    // SAFETY: the order ends with a NUL, `VECTOR` has room for all of it, and the kernel ends its
    // auxiliary vector with a pair whose first word is zero.
    unsafe {
        let folder: *mut c_char = (&raw mut ORDER).cast();
        chdir(folder);
        let after = |word: *mut c_char| word.add(strlen(word) + 1);
        let words_from = |first| core::iter::successors(Some(first), move |word| Some(after(*word)));
        let variables = || words_from(after(folder)).take_while(|word| **word != 0);
        let separator = after(variables().last().unwrap_or(folder));
        let mut next: *mut *mut c_char = (&raw mut VECTOR).cast();
        let mut push = |word| {
            next.write(word);
            next = next.add(1);
            next
        };
        let (mut word, mut count) = (after(separator), 0);
        while word < folder.add(length) {
            push(word);
            (word, count) = (after(word), count + 1);
        }
        environ = push(null_mut());
        variables().for_each(|variable| _ = push(variable));
        push(null_mut());
        loop {
            push(*auxiliary);
            push(*auxiliary.add(1));
            if (*auxiliary).is_null() {
                return count;
            }
            auxiliary = auxiliary.add(2);
        }
    }
}

#[panic_handler]
fn give_up(_: &core::panic::PanicInfo) -> ! {
    // SAFETY: it takes no pointer.
    unsafe { _exit(1) }
}
