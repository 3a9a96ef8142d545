//! One ELF file as it lies in memory.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use foldhash::HashMap;
use object::elf::{self, ProgramHeader64};
use object::read::elf::{ElfFile64, ProgramHeader, Rela, SectionHeader};
use object::{Architecture, LittleEndian as LE, Object, ObjectSection, ObjectSymbol};

pub struct Image<'a> {
    pub bytes: &'a [u8],
    pub file: ElfFile64<'a, LE>,
    /// Where the code is.
    pub text: Range<u64>,
    /// What the loader writes at each address.
    pub slots: HashMap<u64, Slot<'a>>,
}

#[derive(Clone, Copy)]
pub enum Slot<'a> {
    Address(u64),
    Symbol(&'a str),
}

impl<'a> Image<'a> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let file = ElfFile64::<LE>::parse(bytes).ok().context("it is not an ELF binary of 64 bits")?;
        ensure!(file.architecture() == Architecture::X86_64, "it is not an x86-64 binary");
        let text = file.section_by_name(".text").context("it has no .text section")?;
        let length = text.data().context("its code is not in the file")?.len() as u64;
        let text = text.address()..text.address().checked_add(length).context("its code has no address")?;
        let tables = file.elf_section_table().iter().filter_map(|section| section.rela(LE, bytes).ok()?);
        let names: HashMap<usize, &str> =
            file.dynamic_symbols().filter_map(|symbol| Some((symbol.index().0, symbol.name().ok()?))).collect();
        let slots = tables.flat_map(|(table, _)| table).filter_map(|entry| {
            let slot = match entry.r_type(LE, false) {
                elf::R_X86_64_RELATIVE | elf::R_X86_64_IRELATIVE => Slot::Address(entry.r_addend(LE) as u64),
                elf::R_X86_64_GLOB_DAT | elf::R_X86_64_JUMP_SLOT => {
                    Slot::Symbol(names.get(&(entry.r_sym(LE, false) as usize))?)
                }
                _ => return None,
            };
            Some((entry.r_offset(LE), slot))
        });
        Ok(Image { bytes, slots: slots.collect(), text, file })
    }

    pub fn loads(&self) -> impl Iterator<Item = &ProgramHeader64<LE>> {
        self.file.elf_program_headers().iter().filter(|header| header.p_type(LE) == elf::PT_LOAD)
    }

    /// The part of the file from this address to the end of its segment.
    pub fn place(&self, address: u64) -> Option<Range<usize>> {
        self.loads().find_map(|load| {
            let within = address.checked_sub(load.p_vaddr(LE)).filter(|within| *within < load.p_filesz(LE))?;
            let end = load.p_offset(LE).checked_add(load.p_filesz(LE)).filter(|end| *end <= self.bytes.len() as u64)?;
            Some((load.p_offset(LE) + within) as usize..end as usize)
        })
    }

    /// Empty where the file has nothing.
    pub fn from(&self, address: u64) -> &'a [u8] {
        self.place(address).map_or(&[], |place| &self.bytes[place])
    }

    pub fn section(&self, name: &str) -> Option<&'a [u8]> {
        self.file.section_by_name(name)?.data().ok()
    }

    /// Whether the address lies among the data that no run changes.
    pub fn is_constant(&self, address: u64) -> bool {
        let data = self.file.section_by_name(".rodata");
        data.is_some_and(|data| address.checked_sub(data.address()).is_some_and(|within| within < data.size()))
    }

    /// The address that lies here once the file is loaded.
    pub fn pointer(&self, address: u64) -> Option<u64> {
        match self.slots.get(&address) {
            Some(Slot::Address(target)) => Some(*target),
            Some(Slot::Symbol(_)) => None,
            None => self.from(address).first_chunk().map(|word| u64::from_le_bytes(*word)),
        }
    }

    /// Only such a file has addresses as plain numbers in its code.
    pub fn is_fixed(&self) -> bool {
        self.file.elf_header().e_type.get(LE) == elf::ET_EXEC
    }
}
