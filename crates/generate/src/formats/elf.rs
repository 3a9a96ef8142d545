//! ELF files of both widths and byte orders: relocatable objects, executables and shared libraries.

use super::structured::Structured;
use super::writer::Writer;

pub struct Elf;

impl Structured for Elf {
    type Content = ();
    const NAME: &str = "elf";
    const ENDINGS: &[&str] = &[".o", ".elf", ".so"];
    const WORDS: &str = r"(?:read)?elf(?:32|64|files?)?|obj(?:ect )?files?|relocations?|(?:section|program) headers?";

    fn has_signature(data: &[u8]) -> bool {
        data.starts_with(b"\x7fELF")
    }

    fn write((): &(), out: &mut Writer) {
        let kind = out.pick(&[Kind::Relocatable, Kind::Relocatable, Kind::Executable, Kind::Shared]);
        file(kind, out);
    }
}

/// The function that every file defines.
pub const ENTRY: &str = "main";
/// Each machine's number, the width of an address, whether it is big-endian, and a relocation of 32 bits.
/// Most tools know only the machine that they run on, so the usual one is repeated.
const MACHINES: [(usize, usize, bool, usize); 8] = [
    (62, 8, false, 10),
    (62, 8, false, 2),
    (62, 8, false, 4),
    (62, 8, false, 11),
    (3, 4, false, 1),
    (183, 8, false, 258),
    (20, 4, true, 1),
    (22, 8, true, 4),
];
/// Each symbol's name, binding and type, section, and size. The local ones come first.
const SYMBOLS: [(&str, usize, &str, usize); 10] = [
    ("a.c", 0x04, "absolute", 0),
    ("helper", 0x02, ".text", 4),
    ("count", 0x01, ".bss", 8),
    (ENTRY, 0x12, ".text", 12),
    ("puts", 0x10, "", 0),
    ("table", 0x11, ".data", 8),
    ("message", 0x11, ".rodata", 6),
    ("_ZN4pear3figEi", 0x22, ".text", 1),
    ("optional", 0x20, "", 0),
    ("shared", 0x11, "common", 4),
];
const DYNAMIC_STRINGS: &str = "\0libc.so.6\0liba.so.1\0$ORIGIN/lib\0";
/// The kind of a section that takes no room in the file.
const NO_BITS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Relocatable = 1,
    Executable,
    Shared,
}

#[derive(Clone, Copy, Default)]
struct Section {
    name: &'static str,
    kind: usize,
    flags: usize,
    link: usize,
    info: usize,
    entry_size: usize,
    alignment: usize,
    address: usize,
    offset: usize,
    size: usize,
}

struct Layout {
    kind: Kind,
    word: usize,
    /// Where the file is loaded.
    base: usize,
    sections: Vec<Section>,
}

pub fn relocatable(out: &mut Writer) {
    file(Kind::Relocatable, out);
}

fn file(kind: Kind, out: &mut Writer) {
    let (machine, word, is_big_endian, relocation) = out.pick(&MACHINES);
    out.is_big_endian = is_big_endian;
    let base = if kind == Kind::Executable { 0x40_0000 } else { 0 };
    let mut layout = Layout { kind, word, base, sections: vec![Section::default()] };
    let is_linked = kind != Kind::Relocatable;
    let is_dynamic = kind == Kind::Shared || is_linked && out.either();
    let (header_size, segment_size, section_size) = (40 + 3 * word, 8 + 6 * word, 16 + 6 * word);
    let (has_note, has_interpreter) = (out.either(), is_dynamic && kind == Kind::Executable);
    let segments =
        if is_linked { 2 + [has_note, has_interpreter, is_dynamic].into_iter().filter(|has| *has).count() } else { 0 };
    out.padded(header_size + segments * segment_size, []);
    if has_interpreter {
        layout.add(".interp", (1, 2, 1), out, |out| out.magic("/lib/ld.so.1\0"));
    }
    if has_note {
        layout.add(".note.gnu.build-id", (7, 2, 4), out, |out| {
            out.ints(4, &[4, 8, 3]);
            out.raw("GNU\0pear-fig");
        });
    }
    layout.add_program(is_dynamic, out);
    if !is_linked || !out.sometimes() {
        layout.add_symbols(relocation, out);
    }
    let names: String =
        layout.sections.iter().map(|section| section.name).chain([".shstrtab", ""]).collect::<Vec<_>>().join("\0");
    layout.add(".shstrtab", (3, 0, 1), out, |out| out.magic(names));
    out.align(word);
    let table = out.at();
    layout.write_sections(out);
    let count = layout.sections.len();
    let head = out.part(|out| {
        out.magic(b"\x7fELF");
        out.ints(1, &[word / 4, 1 + usize::from(is_big_endian), 1]);
        out.any(1, &[0, 0, 0, 3]);
        out.align(16);
        out.ints(2, &[kind as usize, machine]);
        out.int(4, 1);
        out.ints(word, &[layout.named(".text").address, if is_linked { header_size } else { 0 }, table]);
        out.int(4, 0);
        out.ints(2, &[header_size, if is_linked { segment_size } else { 0 }, segments, section_size, count, count - 1]);
        if is_linked {
            layout.write_segments(out);
        }
    });
    out.bytes[..head.len()].copy_from_slice(&head);
}

impl Layout {
    fn index(&self, name: &str) -> Option<usize> {
        self.sections.iter().position(|section| section.name == name)
    }

    fn named(&self, name: &str) -> Section {
        self.sections[self.index(name).unwrap_or(0)]
    }

    fn add(
        &mut self,
        name: &'static str,
        (kind, flags, alignment): (usize, usize, usize),
        out: &mut Writer,
        write: impl FnOnce(&mut Writer),
    ) -> &mut Section {
        out.align(alignment);
        let offset = out.at();
        write(out);
        let address = if self.kind != Kind::Relocatable && flags & 2 != 0 { self.base + offset } else { 0 };
        let (size, at) = (out.at() - offset, self.sections.len());
        self.sections.push(Section { name, kind, flags, alignment, address, offset, size, ..Section::default() });
        &mut self.sections[at]
    }

    fn add_program(&mut self, is_dynamic: bool, out: &mut Writer) {
        let word = self.word;
        self.add(".text", (1, 6, 16), out, |out| out.raw(b"\x55\x48\x89\xe5\xe8\0\0\0\0\x5d\x90\xc3\x31\xc0\x90\xc3"));
        if out.either() {
            self.add(".rodata", (1, 2, 1), out, |out| out.raw("hello\0a longer string\n\0"));
        }
        if is_dynamic {
            let strings = *self.add(".dynstr", (3, 2, 1), out, |out| out.magic(DYNAMIC_STRINGS));
            let link = self.sections.len() - 1;
            let symbols = self.add(".dynsym", (11, 2, word), out, |out| out.padded(8 + 2 * word, []));
            (symbols.link, symbols.info, symbols.entry_size) = (link, 1, symbols.size);
            let symbols = *symbols;
            let dynamic = self.add(".dynamic", (6, 3, word), out, |out| {
                // A library that it needs, its own name, where it looks for libraries, and flags.
                for entry in [[1, 1], [14, 11], [out.pick(&[29, 15]), 21], [30, 8]] {
                    if !out.sometimes() {
                        out.ints(word, &entry);
                    }
                }
                out.ints(word, &[5, strings.address, 10, strings.size, 6, symbols.address, 11, symbols.size, 0, 0]);
            });
            (dynamic.link, dynamic.entry_size) = (link, 2 * word);
        }
        if out.either() {
            self.add(".data", (1, 3, 8), out, |out| out.raw([1, 0, 0, 0, 2, 0, 0, 0]));
        }
        if out.either() {
            self.add(".bss", (NO_BITS, 3, 8), out, |_| {}).size = out.pick(&[8, 4096, 1 << 20]);
        }
        if out.sometimes() {
            self.add(".comment", (1, 0x30, 1), out, |out| out.raw("cc 1.0\0")).entry_size = 1;
        }
        if out.sometimes() {
            self.add(".debug_str", (1, 0x30, 1), out, |out| out.raw("int\0")).entry_size = 1;
        }
    }

    fn add_symbols(&mut self, relocation: usize, out: &mut Writer) {
        let (word, is_linked) = (self.word, self.kind != Kind::Relocatable);
        let (mut names, mut count, mut locals) = (String::from("\0"), 1, 1);
        let table = out.part(|out| {
            out.padded(8 + 2 * word, []);
            for (name, info, home, size) in SYMBOLS {
                let index = match home {
                    "absolute" => Some(0xfff1),
                    "common" => (!is_linked).then_some(0xfff2),
                    _ => self.index(home),
                };
                let Some(index) = index.filter(|_| name == ENTRY || out.either()) else { continue };
                let value = self.named(home).address
                    + match name {
                        "helper" => 12,
                        "shared" => 4,
                        _ => 0,
                    };
                let visibility = if index == 0 { 0 } else { out.pick(&[0, 0, 0, 2, 3]) };
                out.int(4, names.len());
                if word == 4 {
                    out.ints(4, &[value, size]);
                }
                out.ints(1, &[info, visibility]);
                out.int(2, index);
                if word == 8 {
                    out.ints(8, &[value, size]);
                }
                names += &format!("{name}\0");
                (count, locals) = (count + 1, locals + usize::from(info < 0x10));
            }
        });
        let at = self.sections.len();
        let symbols = self.add(".symtab", (2, 0, word), out, |out| out.raw(table));
        (symbols.link, symbols.info, symbols.entry_size) = (at + 1, locals, 8 + 2 * word);
        self.add(".strtab", (3, 0, 1), out, |out| out.magic(names));
        if !is_linked && out.either() {
            let (name, kind, words) =
                if word == 4 && !out.is_big_endian { (".rel.text", 9, 2) } else { (".rela.text", 4, 3) };
            let text = self.index(".text").unwrap_or(0);
            let section = self.add(name, (kind, 0x40, word), out, |out| {
                for offset in &[5, 12][..out.within(1..=2)] {
                    let info = out.within(locals..=count - 1) << if word == 8 { 32 } else { 8 } | relocation;
                    let addend = out.pick(&[0, 4_usize.wrapping_neg(), 16]);
                    out.ints(word, &[*offset, info, addend][..words]);
                }
            });
            (section.link, section.info, section.entry_size) = (at, text, words * word);
        }
    }

    fn write_sections(&self, out: &mut Writer) {
        let mut name = 0;
        for section in &self.sections {
            out.ints(4, &[name, section.kind]);
            out.ints(self.word, &[section.flags, section.address, section.offset, section.size]);
            out.ints(4, &[section.link, section.info]);
            out.ints(self.word, &[section.alignment, section.entry_size]);
            name += section.name.len() + 1;
        }
    }

    fn write_segments(&self, out: &mut Writer) {
        let loaded = self.sections.iter().filter(|section| section.address > 0);
        let end = |section: &Section| section.offset + section.size;
        let in_file = loaded.clone().filter(|section| section.kind != NO_BITS).map(end).max().unwrap_or(0);
        let all = Section { address: self.base, size: in_file, alignment: 0x1000, ..Section::default() };
        let part =
            |kind, flags, name| self.index(name).map(|at| (kind, flags, self.sections[at], self.sections[at].size));
        let stack = (0x6474_e551, out.pick(&[6, 6, 7]), Section::default(), 0);
        let load = (1, 7, all, loaded.map(end).max().unwrap_or(0));
        let segments =
            [part(3, 4, ".interp"), Some(load), part(2, 6, ".dynamic"), part(4, 4, ".note.gnu.build-id"), Some(stack)];
        for (kind, flags, section, in_memory) in segments.into_iter().flatten() {
            out.ints(4, &[kind, flags][..self.word / 4]);
            out.ints(self.word, &[section.offset, section.address, section.address, section.size, in_memory]);
            if self.word == 4 {
                out.int(4, flags);
            }
            out.int(self.word, section.alignment);
        }
    }
}
