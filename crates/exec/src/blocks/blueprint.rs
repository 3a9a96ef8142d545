//! Reads a program and the libraries that hold its logic, and plans a trap for every block.

use std::collections::{BTreeSet, HashSet};
use std::ops::Range;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use bstr::ByteSlice;
use model::Blocks;
use model::text::{pattern, read_bytes};
use object::{Architecture, Object, ObjectSection, ObjectSymbol};
use serde::{Deserialize, Serialize};

use super::functions::functions;
use super::leaders::leaders;
use crate::Program;

const MAX_BYTES: u64 = 1 << 30;
const MAX_CONSTANTS: usize = 2000;
const MAX_LISTED_FUNCTIONS: usize = 200;
const LIBRARY_FOLDERS: [&str; 6] =
    ["/usr/local/lib", "/usr/lib/x86_64-linux-gnu", "/lib/x86_64-linux-gnu", "/usr/lib64", "/lib64", "/usr/lib"];
const DT_NEEDED: u64 = 1;
const DT_SEARCH_PATHS: [u64; 2] = [15, 29];

/// What a worker needs. Blocks are numbered through all images, in order.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Traps {
    /// The program, then its libraries: each file's path, and the offsets of its blocks, sorted.
    pub images: Vec<(PathBuf, Vec<u32>)>,
    /// A child that dies at a trap may go unnoticed.
    pub forks: bool,
}

#[derive(Default)]
pub struct Blueprint {
    pub traps: Traps,
    /// Strings and compared numbers, for the dictionary.
    pub constants: Vec<String>,
    /// Each named function with its blocks.
    functions: Vec<(String, Range<u32>)>,
    total: u32,
}

impl Blueprint {
    pub fn of(program: &Program) -> Result<Self> {
        ensure!(cfg!(target_arch = "x86_64"), "blocks are measured only on x86-64");
        ensure!(program.prefix.is_empty(), "it is behind a command prefix");
        let mut blueprint = Blueprint::default();
        let libraries = blueprint.add(&program.path)?;
        for library in libraries {
            blueprint.add(&library).with_context(|| format!("its library {}", library.display()))?;
        }
        ensure!(blueprint.total > 0, "it has no unwind tables, so its functions cannot be told from its data");
        Ok(blueprint)
    }

    /// Returns the libraries that the file names.
    fn add(&mut self, path: &Path) -> Result<Vec<PathBuf>> {
        let bytes = read_bytes(path, MAX_BYTES)?;
        let file = object::File::parse(bytes.as_slice()).ok().context("it is not an ELF binary")?;
        ensure!(file.architecture() == Architecture::X86_64, "it is not an x86-64 binary");
        let text = file.section_by_name(".text").context("it has no .text section")?;
        let (code, (offset, _)) = (text.data()?, text.file_range().context("its code is not in the file")?);
        let (mut sites, mut numbers) = (Vec::new(), BTreeSet::new());
        for function in functions(&file) {
            let within = |address: u64| usize::try_from(address.checked_sub(text.address())?).ok();
            let Some(body) = within(function.addresses.start)
                .zip(within(function.addresses.end))
                .and_then(|(start, end)| code.get(start..end))
            else {
                continue;
            };
            let first = self.total + sites.len() as u32;
            sites.extend(
                leaders(body, function.addresses.start, &mut numbers)
                    .into_iter()
                    .map(|address| (address - text.address() + offset) as u32),
            );
            self.functions.extend(function.name.map(|name| (name, first..self.total + sites.len() as u32)));
        }
        self.total += sites.len() as u32;
        self.traps.images.push((path.to_owned(), sites));
        self.traps.forks |= file.dynamic_symbols().any(|symbol| matches!(symbol.name(), Ok("fork" | "vfork")));
        let numbers =
            numbers.into_iter().filter(|number| (2..=u64::from(u32::MAX)).contains(number)).flat_map(|number| {
                let letter =
                    u8::try_from(number).ok().filter(u8::is_ascii_graphic).map(|letter| char::from(letter).to_string());
                [number.to_string(), (number + 1).to_string()].into_iter().chain(letter)
            });
        let data = file.section_by_name(".rodata").and_then(|section| section.data().ok()).unwrap_or_default();
        let strings = data
            .split(|byte| *byte == 0)
            .filter(|string| (2..24).contains(&string.len()) && string.iter().all(u8::is_ascii_graphic));
        self.constants.extend(
            numbers
                .take(MAX_CONSTANTS / 4)
                .chain(strings.map(|string| string.to_str_lossy().into_owned()))
                .take(MAX_CONSTANTS),
        );
        Ok(libraries(&file, path).unwrap_or_default())
    }

    pub fn coverage(&self, reached: impl Iterator<Item = u32>) -> Blocks {
        let reached: HashSet<u32> = reached.collect();
        let mut unreached: Vec<_> = self
            .functions
            .iter()
            .filter(|(_, blocks)| !blocks.is_empty() && !blocks.clone().any(|block| reached.contains(&block)))
            .collect();
        unreached.sort_by_key(|(_, blocks)| std::cmp::Reverse(blocks.len()));
        let unreached_functions =
            unreached.into_iter().take(MAX_LISTED_FUNCTIONS).map(|(name, _)| name.clone()).collect();
        Blocks { reached: reached.len(), total: self.total as usize, unreached_functions }
    }
}

/// Those that the file itself asks for, less the language runtimes.
fn libraries(file: &object::File, path: &Path) -> Option<Vec<PathBuf>> {
    let (dynamic, strings) =
        (file.section_by_name(".dynamic")?.data().ok()?, file.section_by_name(".dynstr")?.data().ok()?);
    let entries = dynamic.as_chunks::<8>().0.as_chunks::<2>().0.iter().filter_map(|[tag, value]| {
        let string =
            strings.get(usize::try_from(u64::from_le_bytes(*value)).ok()?..)?.split(|byte| *byte == 0).next()?;
        Some((u64::from_le_bytes(*tag), string.to_str().ok()?))
    });
    let origin = path.canonicalize().ok()?.parent()?.to_str()?.to_owned();
    let own = entries.clone().filter(|(tag, _)| DT_SEARCH_PATHS.contains(tag)).flat_map(|(_, list)| list.split(':'));
    let folders: Vec<String> = own
        .map(|folder| folder.replace("${ORIGIN}", &origin).replace("$ORIGIN", &origin))
        .chain(LIBRARY_FOLDERS.map(String::from))
        .collect();
    let runtime = pattern!(
        r"^(ld-|lib(c|m|dl|rt|pthread|util|resolv|gcc_s|stdc\+\+|c\+\+\w*|selinux|tinfo\w*|readline|ssl|crypto)\.so)|/"
    );
    let names = entries.filter(|(tag, name)| *tag == DT_NEEDED && !runtime.is_match(name));
    Some(
        names
            .filter_map(|(_, name)| {
                folders.iter().map(|folder| Path::new(folder).join(name)).find(|path| path.is_file())
            })
            .collect(),
    )
}
