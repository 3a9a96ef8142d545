//! Makes the file of an image that has new code, and that finds the libraries which the old file does.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use bstr::ByteSlice;
use model::Bytes;
use model::text::pattern;
use object::elf::{self, DynamicTag, ProgramHeader64};
use object::read::elf::{Dyn, ProgramHeader};
use object::{LittleEndian as LE, Object, ObjectSection, U32, U64, pod};
use sandbox::probing::{self, Routine};

use super::image::Image;
use super::rewrite::Rewriter;

const PAGE: u64 = 4096;
/// Lies unmapped before the new segment, so that a run past the end of the program's data still faults.
const GAP: u64 = 1 << 20;
/// Jumps reach no further.
const MAX_SPAN: u64 = 1 << 30;
/// Headers that a program runs without. The new segment takes the place of one.
const SPARE: [elf::ProgramType; 3] = [elf::PT_NOTE, elf::PT_GNU_PROPERTY, elf::PT_GNU_RELRO];
const SYSTEM_FOLDERS: [&str; 6] =
    ["/usr/local/lib", "/usr/lib/x86_64-linux-gnu", "/lib/x86_64-linux-gnu", "/usr/lib64", "/lib64", "/usr/lib"];

/// The parts of a file that are not zero, each with its offset.
pub type Pieces = Vec<(u64, Bytes)>;

/// The address for the new segment.
pub fn free_address(image: &Image) -> Result<u64> {
    let ends = image.loads().map(|load| load.p_vaddr(LE).saturating_add(load.p_memsz(LE)));
    let end = ends.max().filter(|end| *end < MAX_SPAN).context("it takes over 1 GiB of addresses")?;
    Ok(end.next_multiple_of(PAGE) + GAP)
}

/// One entry of the dynamic section: the offset of its value in the file, and that value.
fn entries(image: &Image, tags: &[DynamicTag]) -> Vec<(usize, u64)> {
    let table = |header: &ProgramHeader64<LE>| Some((header.p_offset(LE), header.dynamic(LE, image.bytes).ok()??));
    let (start, all) = image.file.elf_program_headers().iter().find_map(table).unwrap_or_default();
    let wanted = all.iter().enumerate().filter(|(_, entry)| tags.contains(&entry.d_tag(LE)));
    wanted.map(|(at, entry)| (start as usize + at * 16 + 8, entry.d_val(LE))).collect()
}

fn strings(image: &Image) -> u64 {
    entries(image, &[elf::DT_STRTAB]).first().map_or(0, |(_, address)| *address)
}

fn string<'a>(image: &Image<'a>, offset: u64) -> &'a str {
    let text = image.from(strings(image).wrapping_add(offset)).split_str("\0").next();
    text.and_then(|text| text.to_str().ok()).unwrap_or_default()
}

/// Each list of folders in which the file has its libraries looked for, with its entry.
fn search_paths(image: &Image, path: &Path) -> Vec<(usize, String)> {
    let origin = path.canonicalize().unwrap_or_default().with_file_name("").display().to_string();
    let spelled = |list: u64| string(image, list).replace("${ORIGIN}", &origin).replace("$ORIGIN", &origin);
    entries(image, &[elf::DT_RPATH, elf::DT_RUNPATH]).into_iter().map(|(entry, list)| (entry, spelled(list))).collect()
}

/// The libraries that the file names, less the language runtimes: each name and its path.
pub fn libraries(image: &Image, path: &Path, with_systems: bool) -> Vec<(String, PathBuf)> {
    let own = search_paths(image, path);
    let own = own.iter().flat_map(|(_, list)| list.split(':')).filter(|folder| folder.starts_with('/'));
    let folders = Vec::from_iter(own.chain(SYSTEM_FOLDERS.into_iter().filter(|_| with_systems)));
    let runtime = pattern!(
        r"^(ld-|lib(c|m|dl|rt|pthread|util|resolv|gcc_s|stdc\+\+|c\+\+\w*|selinux|tinfo\w*|readline|ssl|crypto)\.so)|/"
    );
    let names = entries(image, &[elf::DT_NEEDED]).into_iter().map(|(_, name)| string(image, name));
    let find = |name: &str| folders.iter().map(|folder| Path::new(folder).join(name)).find(|path| path.is_file());
    names.filter(|name| !runtime.is_match(name)).filter_map(|name| Some((name.to_owned(), find(name)?))).collect()
}

pub struct Edition<'a> {
    pub image: &'a Image<'a>,
    pub path: &'a Path,
    pub is_program: bool,
    /// The names of the libraries that have copies too, in the order of those.
    pub libraries: &'a [String],
}

impl Edition<'_> {
    pub fn write(&self, mut new: Rewriter) -> Result<Pieces> {
        let image = self.image;
        let end = image.loads().map(|load| load.p_offset(LE).saturating_add(load.p_filesz(LE))).max();
        let mut bytes = image.bytes.get(..end.unwrap_or(0) as usize).context("it is cut short")?.to_vec();
        let mut put = |at: usize, value: &[u8]| {
            bytes
                .get_mut(at..at.saturating_add(value.len()))
                .map(|room| room.copy_from_slice(value))
                .context("its headers are damaged")
        };
        for (address, door) in &new.doors {
            put(image.place(*address).map_or(usize::MAX, |place| place.start), door)?;
        }
        let mut rename = |text: &str| new.string(text.as_bytes()).wrapping_sub(strings(image));
        for (entry, list) in search_paths(image, self.path) {
            put(entry, &rename(&list).to_le_bytes())?;
        }
        for (entry, old) in entries(image, &[elf::DT_NEEDED]) {
            let copy = self.libraries.iter().position(|name| name == string(image, old));
            let Some(name) = copy.map(|at| rename(&probing::image_path(at + 1))) else { continue };
            put(entry, &name.to_le_bytes())?;
            version_needs(image, old).into_iter().try_for_each(|at| put(at, &(name as u32).to_le_bytes()))?;
        }
        let mut header = *image.file.elf_header();
        if self.is_program {
            header.e_entry.set(LE, new.prelude(&[Routine::Attach, Routine::Pose], image.file.entry()));
        } else {
            let (entry, init) =
                *entries(image, &[elf::DT_INIT]).first().context("it has no code that runs as it loads")?;
            put(entry, &new.prelude(&[Routine::Attach], init).to_le_bytes())?;
        }
        // Sections, and with them the debug information, are left behind.
        (header.e_shoff, header.e_shnum, header.e_shstrndx) = Default::default();
        put(0, pod::bytes_of(&header))?;
        let offset = end.unwrap_or(0).next_multiple_of(PAGE);
        put(header.e_phoff.get(LE) as usize, pod::bytes_of_slice(&self.segments(offset, new.code.len())?))?;
        Ok(vec![(0, bytes.into()), (offset + probing::SHARED_BYTES as u64, new.code.into())])
    }

    fn segments(&self, offset: u64, code: usize) -> Result<Vec<ProgramHeader64<LE>>> {
        let mut headers = self.image.file.elf_program_headers().to_vec();
        let spare = SPARE.iter().find_map(|kind| headers.iter().position(|header| header.p_type(LE) == *kind));
        headers.remove(spare.context("it has no room for another segment")?);
        let [address, size] =
            [free_address(self.image)?, (probing::SHARED_BYTES + code) as u64].map(|number| U64::new(LE, number));
        headers.push(ProgramHeader64 {
            p_type: U32::new(LE, elf::PT_LOAD),
            p_flags: U32::new(LE, elf::PF_R | elf::PF_W | elf::PF_X),
            p_offset: U64::new(LE, offset),
            p_vaddr: address,
            p_paddr: address,
            p_filesz: size,
            p_memsz: size,
            p_align: U64::new(LE, PAGE),
        });
        Ok(headers)
    }
}

/// Where the versions of symbols name this library again.
fn version_needs(image: &Image, name: u64) -> Vec<usize> {
    let word = |at: usize| image.bytes.get(at..)?.first_chunk().map(|word| u32::from_le_bytes(*word) as usize);
    let first = image.file.section_by_name(".gnu.version_r").and_then(|section| section.file_range());
    let next = |at: &usize| word(at + 12).filter(|step| *step != 0).map(|step| at + step);
    let needs = std::iter::successors(first.map(|(start, _)| start as usize), next);
    needs.map(|at| at + 4).filter(|at| word(*at) == Some(name as usize)).collect()
}
