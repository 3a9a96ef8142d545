//! Runs a private copy of a program that has a trap at every block not seen yet. A run that
//! meets none costs nothing extra; one that does is run again under the tracer.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use model::{Exit, Step, StepOutcome};
use sandbox::Tracer;

use super::context::{RunContext, c_path, c_string};
use super::piped;
use super::pipes::{Pipes, borrowed};
use crate::blocks::Traps;
use crate::protocol::Failure;

const TRAP: u8 = 0xcc;

struct Image {
    copy: PathBuf,
    /// By offset: the block's number, and the byte that the trap replaces.
    sites: HashMap<u32, (u32, u8)>,
}

pub struct Trapped {
    folder: PathBuf,
    images: Vec<Image>,
    pub forks: bool,
    /// The image and offset of each trap that was met, and is still in its copy.
    met: Vec<(usize, u32)>,
}

impl Trapped {
    pub fn prepare(traps: &Traps, scratch: &Path) -> io::Result<Self> {
        let folder = tempfile::tempdir_in(scratch)?.keep();
        let mut numbers = 0u32..;
        let mut images = Vec::new();
        for (path, offsets) in &traps.images {
            let mut bytes = fs::read(path)?;
            let plant = |offset: &u32| {
                Some((*offset, (numbers.next()?, std::mem::replace(bytes.get_mut(*offset as usize)?, TRAP))))
            };
            let sites = offsets.iter().filter_map(plant).collect();
            let copy = folder.join(path.file_name().unwrap_or_default());
            fs::write(&copy, bytes)?;
            fs::set_permissions(&copy, std::os::unix::fs::PermissionsExt::from_mode(0o755))?;
            images.push(Image { copy, sites });
        }
        Ok(Trapped { folder, images, forks: traps.forks, met: Vec::new() })
    }

    pub fn program(&self) -> &Path {
        &self.images[0].copy
    }

    /// Go's runtime catches the signal, and says so.
    pub fn was_met(outcome: &StepOutcome) -> bool {
        matches!(outcome.exit, Exit::Signal(libc::SIGTRAP) | Exit::Code(133))
            || (!outcome.exit.is_success() && outcome.stderr.contains_str("SIGTRAP"))
    }

    pub fn run(&mut self, context: &RunContext, step: &Step, traced: bool) -> Result<StepOutcome, Failure> {
        let mut invocation = context.invocation(step, &[]);
        (invocation.program, invocation.traced) = (c_path(self.program()), traced);
        invocation.env.extend(
            (self.images.len() > 1)
                .then(|| c_string([b"LD_LIBRARY_PATH=", self.folder.as_os_str().as_bytes()].concat())),
        );
        if !traced {
            return piped::run(context, &invocation, &step.stdin);
        }
        let tracer = Tracer::new()?;
        let (pipes, theirs) = Pipes::new(&step.stdin, context.jail.limits.output)?;
        let child = context.spawn(&invocation, borrowed(&theirs)).map_err(|failure| match failure {
            Failure::Exec(libc::EPERM) => {
                Failure::Other("ptrace is denied here, so blocks cannot be measured; use --coverage behaviour".into())
            }
            other => other,
        })?;
        drop(theirs);
        let (mut has_started, mut maps) = (false, HashMap::new());
        let mut lookup = |thread: i32, address: u64| {
            let find = |maps: &Vec<Mapping>| {
                maps.iter()
                    .find(|map| map.addresses.contains(&address))
                    .map(|map| (map.image, (address - map.addresses.start + map.offset) as u32))
            };
            let (image, offset) = maps
                .get(&thread)
                .and_then(find)
                .or_else(|| find(maps.entry(thread).insert_entry(mappings(thread, &self.images)).get()))?;
            let (_, byte) = self.images[image].sites.get(&offset)?;
            self.met.push((image, offset));
            Some(*byte)
        };
        Ok(piped::collect(context, pipes, tracer.event(), || tracer.attend(&child, &mut has_started, &mut lookup)))
    }

    /// Takes the traps that were met out of the copies, and returns their blocks. Nothing may be running.
    pub fn remove_met(&mut self) -> io::Result<Vec<u32>> {
        self.met.sort_unstable();
        let mut blocks = Vec::new();
        for in_image in std::mem::take(&mut self.met).chunk_by(|a, b| a.0 == b.0) {
            let image = &mut self.images[in_image[0].0];
            let copy = File::options().write(true).open(&image.copy)?;
            for (offset, (block, byte)) in in_image.iter().filter_map(|(_, offset)| image.sites.remove_entry(offset)) {
                copy.write_all_at(&[byte], offset.into())?;
                blocks.push(block);
            }
        }
        Ok(blocks)
    }
}

struct Mapping {
    addresses: std::ops::Range<u64>,
    offset: u64,
    image: usize,
}

fn mappings(thread: i32, images: &[Image]) -> Vec<Mapping> {
    let mapping = |line: &str| {
        let image = images.iter().position(|image| image.copy.to_str().is_some_and(|copy| line.ends_with(copy)))?;
        let mut numbers = line
            .split([' ', '-'])
            .filter(|field| field.len() >= 8)
            .map_while(|field| u64::from_str_radix(field, 16).ok());
        Some(Mapping { addresses: numbers.next()?..numbers.next()?, offset: numbers.next()?, image })
    };
    fs::read_to_string(format!("/proc/{thread}/maps")).unwrap_or_default().lines().filter_map(mapping).collect()
}
