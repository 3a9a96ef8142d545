//! The library that makes a compiled rebuild a fork server.

use std::fs::File;
use std::io::{self, Write};

use nix::sys::memfd::{MFdFlags, memfd_create};

const LIBRARY: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/fork_server.so"));

/// A file in memory, so that no folder has to allow running code.
pub fn fork_server() -> io::Result<File> {
    if LIBRARY.is_empty() {
        return Err(io::ErrorKind::Unsupported.into());
    }
    let mut file = File::from(memfd_create("fork-server", MFdFlags::MFD_CLOEXEC)?);
    file.write_all(LIBRARY)?;
    Ok(file)
}
