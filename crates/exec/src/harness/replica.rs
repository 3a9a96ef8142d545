//! Holds a copy of a program in memory, where no run can change it or come across it, and reads what its probes noted.

use std::ffi::CString;
use std::fs::File;
use std::io;
use std::os::fd::{AsRawFd, RawFd};
use std::os::unix::fs::FileExt;

use nix::sys::memfd::{MFdFlags, memfd_create};
use sandbox::probing::{self, BUDGETS, LOG_BYTES, MARKS, RECORD_BYTES, SHARED_DESCRIPTOR};

use super::context::c_string;
use crate::binary::{Patch, Pieces, Replica, Use, read_log};
use crate::{Ran, RunMode, Side, Trace};

pub struct Loaded {
    pub side: Side,
    purpose: Use,
    images: Vec<File>,
    shared: File,
    /// A byte for each probe: room to read the marks into, and zeros.
    buffers: [Vec<u8>; 2],
    /// The mutant that is planted, and the bytes that it took the place of.
    planted: (Option<u32>, Vec<Patch>),
}

fn in_memory(pieces: &Pieces) -> io::Result<File> {
    let file = File::from(memfd_create("replica", MFdFlags::MFD_CLOEXEC)?);
    pieces.iter().try_for_each(|(offset, bytes)| file.write_all_at(bytes, *offset))?;
    Ok(file)
}

impl Loaded {
    pub fn new(replica: &Replica) -> io::Result<Self> {
        let images = replica.images.iter().map(in_memory).collect::<io::Result<_>>()?;
        let shared = in_memory(&Vec::new())?;
        shared.set_len(probing::SHARED_BYTES as u64)?;
        let probes = if let Use::Probes(budgets) = &replica.purpose { budgets.len() } else { 0 };
        let (side, purpose, buffers) = (replica.side, replica.purpose.clone(), [vec![0; probes], vec![0; probes]]);
        Ok(Loaded { side, purpose, images, shared, buffers, planted: Default::default() })
    }

    /// The original has a copy only if the user asks for its blocks.
    pub fn serves(&self, side: Side, mode: RunMode) -> bool {
        side == self.side
            && match self.purpose {
                Use::Probes(_) if side == Side::Original => matches!(mode, RunMode::Quick | RunMode::Impatient),
                Use::Probes(_) => matches!(mode, RunMode::Probed | RunMode::Logged),
                Use::Mutants(_) => matches!(mode, RunMode::Mutated(_)),
            }
    }

    pub fn path(&self) -> CString {
        c_string(probing::image_path(0))
    }

    /// Each descriptor, with the number that a run has it under.
    pub fn descriptors(&self) -> Vec<(RawFd, RawFd)> {
        let numbered = [&self.shared].into_iter().chain(&self.images).zip(SHARED_DESCRIPTOR..);
        numbered.map(|(file, to)| (file.as_raw_fd(), to)).collect()
    }

    /// A fork server sees a mutant too, since it maps the same pages.
    pub fn prepare(&mut self, mode: RunMode) -> io::Result<()> {
        match (&self.purpose, mode) {
            (Use::Probes(budgets), RunMode::Logged) => self.shared.write_all_at(budgets, BUDGETS as u64),
            (Use::Mutants(all), RunMode::Mutated(mutant)) if mutant != self.planted.0 => {
                for (image, offset, old) in std::mem::take(&mut self.planted).1.iter().rev() {
                    self.images[*image].write_all_at(old, *offset as u64)?;
                }
                for (image, offset, new) in mutant.and_then(|mutant| all.get(mutant as usize)).into_iter().flatten() {
                    let mut old = vec![0; new.len()];
                    self.images[*image].read_exact_at(&mut old, *offset as u64)?;
                    self.planted.1.push((*image, *offset, old));
                    self.images[*image].write_all_at(new, *offset as u64)?;
                }
                self.planted.0 = mutant;
                Ok(())
            }
            _ => Ok(()),
        }
    }

    /// Adds what the run noted, and clears that for the next.
    pub fn collect(&mut self, mode: RunMode, ran: &mut Ran) -> io::Result<()> {
        let (Use::Probes(_), [marks, blank]) = (&self.purpose, &mut self.buffers) else { return Ok(()) };
        if mode == RunMode::Logged {
            let mut length = [0; 4];
            self.shared.read_exact_at(&mut length, 0)?;
            let mut log = vec![0; (u32::from_le_bytes(length) as usize).min(LOG_BYTES - RECORD_BYTES)];
            self.shared.read_exact_at(&mut log, RECORD_BYTES as u64)?;
            ran.compared = read_log(&log);
            self.shared.write_all_at(&[0; 4], 0)?;
            self.shared.write_all_at(blank, BUDGETS as u64)?;
        }
        self.shared.read_exact_at(marks, MARKS as u64)?;
        ran.trace = Some(Trace::of(marks));
        self.shared.write_all_at(blank, MARKS as u64)
    }
}
