//! Reads a program and the libraries that hold its logic, and gives each a copy with probes.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use iced_x86::Mnemonic;
use model::text::read_bytes;
use model::{Blocks, Bytes};
use sandbox::probing::{MAX_IMAGES, MAX_PROBES};
use serde::{Deserialize, Serialize};

use super::elf::{self, Edition, Pieces};
use super::flow::{Body, Targets, immediate};
use super::functions::Functions;
use super::go;
use super::image::Image;
use super::lines::LineTable;
use super::mutants::{Mutants, Patch};
use super::probes::{Probes, Subject};
use super::rewrite::Rewriter;
use crate::trace::{Mutant, Probe};
use crate::{Program, Side};

const MAX_BYTES: u64 = 1 << 30;
/// What the C library adds to a program has no unwind tables.
const START_CODE_BYTES: u64 = 512;
const MAX_CONSTANTS: usize = 2000;
const MAX_LISTED_FUNCTIONS: usize = 200;

/// The error for a binary most of whose functions cannot be found.
#[derive(Debug)]
pub struct Unmapped;

impl std::fmt::Display for Unmapped {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.write_str("it has no unwind tables and no symbols, so its code cannot be told from its data")
    }
}

/// How much of a program is read.
#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// The user's own lines, or else the blocks of the program.
    Lines,
    /// Those lines, and the faults that can be planted in them.
    Mutants,
    /// Those lines, and all blocks of the program and of its libraries.
    Blocks,
}

/// A program as a worker runs it from memory.
#[derive(Debug, Serialize, Deserialize)]
pub struct Replica {
    pub side: Side,
    /// The program, then its libraries.
    pub images: Vec<Pieces>,
    pub purpose: Use,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Use {
    /// With a byte for each probe: how often its comparison is logged.
    Probes(Bytes),
    /// It has no probe. These are the changes of each mutant.
    Mutants(Vec<Vec<Patch>>),
}

#[derive(Default)]
pub struct Blueprint {
    pub replicas: Vec<Arc<Replica>>,
    pub files: Vec<String>,
    /// Their names, which may be empty. The first stands for none.
    pub functions: Vec<String>,
    pub probes: Vec<Probe>,
    pub mutants: Vec<Mutant>,
    /// With [`Depth::Blocks`], strings and compared numbers for the dictionary.
    pub constants: Vec<String>,
    /// If the program has no lines, how to build one that has.
    pub build_for_lines: Option<&'static str>,
    /// The user's functions that cannot take probes.
    pub unprobed: Vec<String>,
    blocks: Vec<(usize, u32)>,
}

struct Reader {
    blueprint: Blueprint,
    depth: Depth,
    probes: Probes,
    mutants: Mutants,
    /// With probes, and without.
    images: [Vec<Pieces>; 2],
}

impl Blueprint {
    /// Opens the program, and each of its libraries that `may_read` allows.
    pub fn of(program: &Program, side: Side, depth: Depth, may_read: impl Fn(&Path) -> bool) -> Result<Self> {
        ensure!(cfg!(target_arch = "x86_64"), "machine code is read only on x86-64");
        ensure!(program.prefix.is_empty(), "it is behind a command prefix");
        let bytes = read_bytes(&program.path, MAX_BYTES)?;
        let image = Image::parse(&bytes)?;
        let (mut names, mut libraries): (Vec<String>, Vec<(PathBuf, Vec<u8>)>) = Default::default();
        for (name, path) in elf::libraries(&image, &program.path, depth == Depth::Blocks) {
            let bytes =
                (may_read(&path) && names.len() + 1 < MAX_IMAGES).then(|| read_bytes(&path, MAX_BYTES).ok()).flatten();
            let counts = |image: Image| depth == Depth::Blocks || image.section(".debug_line").is_some();
            if let Some(bytes) = bytes.filter(|bytes| Image::parse(bytes).is_ok_and(counts)) {
                names.push(name);
                libraries.push((path, bytes));
            }
        }
        let blueprint = Blueprint { functions: vec![String::new()], ..Blueprint::default() };
        let (probes, mutants, images) = Default::default();
        let mut reader = Reader { blueprint, depth, probes, mutants, images };
        reader.add(Edition { image: &image, path: &program.path, is_program: true, libraries: &names })?;
        for (path, bytes) in &libraries {
            let edition = Edition { image: &Image::parse(bytes)?, path, is_program: false, libraries: &names };
            reader.add(edition).with_context(|| format!("its library {}", path.display()))?;
        }
        reader.finish(side)
    }

    /// Nothing if only lines are counted.
    pub fn coverage(&self, is_reached: impl Fn(usize) -> bool) -> Option<Blocks> {
        let reached = |blocks: &[(usize, u32)]| blocks.iter().filter(|(_, probe)| is_reached(*probe as usize)).count();
        let mut unreached = Vec::from_iter(self.blocks.chunk_by(|a, b| a.0 == b.0).filter(|own| reached(own) == 0));
        unreached.sort_by_key(|blocks| std::cmp::Reverse(blocks.len()));
        let names = unreached.into_iter().map(|blocks| self.functions[blocks[0].0].clone());
        (!self.blocks.is_empty()).then(|| Blocks {
            reached: reached(&self.blocks),
            total: self.blocks.len(),
            unreached_functions: names.filter(|name| !name.is_empty()).take(MAX_LISTED_FUNCTIONS).collect(),
            build_for_lines: self.build_for_lines.map(String::from),
        })
    }
}

impl Reader {
    fn add(&mut self, edition: Edition) -> Result<()> {
        let (image, number, blueprint) = (edition.image, self.images[0].len(), &mut self.blueprint);
        let go = go::Table::of(image);
        let lines = go.as_ref().map_or_else(|| LineTable::of_dwarf(image), go::Table::lines);
        let has_lines = lines.rows.iter().any(|row| row.place.is_some());
        let is_rust = || image.section(".rodata").is_some_and(|data| data.contains_str("RUST_BACKTRACE"));
        if number == 0 && !has_lines {
            blueprint.build_for_lines =
                Some(if is_rust() { "debug = \"line-tables-only\" and no strip" } else { "-g and no strip" });
        }
        let counts_blocks = self.depth == Depth::Blocks || (number == 0 && !has_lines);
        let functions = Functions::of(image, go.as_ref());
        let known: u64 = functions.all.iter().map(|function| function.end - function.start).sum();
        // A share of the few functions that are known would pass for one of the program.
        ensure!(
            number > 0
                || has_lines
                || known >= (image.text.end - image.text.start).saturating_sub(START_CODE_BYTES) / 2,
            Unmapped
        );
        let targets = Targets::of(image, &functions);
        let (name, shared) = (edition.path.file_name().unwrap_or_default(), elf::free_address(image)?);
        let blank = || Rewriter::new(shared, name.as_bytes(), edition.path.as_os_str().as_bytes());
        let (mut new, mut numbers, first_file) = (blank(), BTreeSet::new(), blueprint.files.len());
        for (at, addresses) in functions.all.iter().enumerate() {
            let rows = lines.within(addresses);
            let is_own = rows.iter().any(|row| row.place.is_some());
            if !is_own && !counts_blocks && functions.rust_comparison(addresses.start).is_none() {
                continue;
            }
            let name = functions.name(addresses.start).unwrap_or_default();
            if targets.is_opaque(at) {
                blueprint.unprobed.extend(is_own.then_some(name));
                continue;
            }
            // Which of its runtime's blocks run depends on Go's scheduler, not on the input.
            let runtime = ["runtime", "internal/", "sync", "syscall", "crypto/"];
            if go.is_some() && !is_own && (!name.contains('.') || runtime.iter().any(|start| name.starts_with(start))) {
                continue;
            }
            let body = &Body::decode(image, addresses);
            let (functions, targets) = (&functions, &targets);
            let subject = Subject {
                body,
                functions,
                targets,
                rows,
                number: blueprint.functions.len(),
                first_file,
                counts_blocks,
            };
            let is_generated = name.starts_with("__static_initialization") || name.starts_with("_GLOBAL__");
            blueprint.functions.push(name);
            let plan = self.probes.plan(&subject);
            ensure!(self.probes.all.len() <= MAX_PROBES, "it would need over {MAX_PROBES} probes");
            new.function(&subject, &plan)
                .with_context(|| format!("its code at {:#x} cannot be moved", addresses.start))?;
            match self.depth {
                Depth::Mutants if is_generated => {}
                Depth::Mutants => self.mutants.add((number, image), &subject, &plan),
                Depth::Blocks => {
                    numbers.extend(body.code.iter().filter(|one| one.mnemonic() == Mnemonic::Cmp).filter_map(immediate))
                }
                Depth::Lines => {}
            }
        }
        blueprint.files.extend(lines.files);
        if self.depth == Depth::Blocks {
            blueprint.constants.extend(constants(image, numbers));
        }
        self.images[0].push(edition.write(new)?);
        self.images[1].extend((self.depth == Depth::Mutants).then(|| edition.write(blank())).transpose()?);
        Ok(())
    }

    fn finish(self, side: Side) -> Result<Blueprint> {
        let Reader { blueprint, probes, mutants, images: [probed, plain], .. } = self;
        ensure!(!probes.all.is_empty(), "it has no code that can take a probe");
        let (mutants, patches) = mutants.finish();
        let replicas = [(probed, Use::Probes(probes.budgets.into())), (plain, Use::Mutants(patches))];
        let replicas = replicas.into_iter().filter(|(images, _)| !images.is_empty());
        let replicas = replicas.map(|(images, purpose)| Arc::new(Replica { side, images, purpose })).collect();
        Ok(Blueprint { replicas, mutants, probes: probes.all, blocks: probes.blocks, ..blueprint })
    }
}

fn constants(image: &Image, numbers: BTreeSet<u64>) -> impl Iterator<Item = String> {
    let numbers = numbers.into_iter().filter(|number| (2..=u64::from(u32::MAX)).contains(number)).flat_map(|number| {
        let letter =
            u8::try_from(number).ok().filter(u8::is_ascii_graphic).map(|letter| char::from(letter).to_string());
        [number.to_string(), (number + 1).to_string()].into_iter().chain(letter)
    });
    let is_word = |string: &&[u8]| (2..24).contains(&string.len()) && string.iter().all(u8::is_ascii_graphic);
    let strings = image.section(".rodata").unwrap_or_default().split_str("\0").filter(is_word);
    numbers.take(MAX_CONSTANTS / 4).chain(strings.map(|string| string.to_str_lossy().into_owned())).take(MAX_CONSTANTS)
}
