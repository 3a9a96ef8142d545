//! Go's own table of functions and lines, as it is laid out since 1.18. It survives stripping.

use std::ops::Range;

use bstr::ByteSlice;
use gimli::{EndianSlice, LittleEndian, Reader};
use object::{Object, ObjectSymbol};

use super::image::Image;
use super::lines::{LineTable, Row};

pub struct Table<'a> {
    bytes: &'a [u8],
    pub functions: Vec<Function<'a>>,
}

pub struct Function<'a> {
    pub addresses: Range<u64>,
    pub name: &'a str,
    /// Where its record is in the table.
    record: usize,
}

/// Offsets in the table's header.
mod header {
    pub const COUNT: usize = 8;
    pub const TEXT: usize = 24;
    pub const NAMES: usize = 32;
    pub const UNITS: usize = 40;
    pub const FILES: usize = 48;
    pub const STEPS: usize = 56;
    pub const RECORDS: usize = 64;
}

/// Offsets in a function's record.
mod record {
    pub const NAME: usize = 4;
    pub const FILES: usize = 20;
    pub const LINES: usize = 24;
    pub const UNIT: usize = 32;
}

impl<'a> Table<'a> {
    pub fn of(image: &Image<'a>) -> Option<Self> {
        let bytes = [".gopclntab", ".data.rel.ro.gopclntab"].iter().find_map(|name| image.section(name))?;
        let mut table = Table { bytes, functions: Vec::new() };
        table.word(0).filter(|magic| matches!(magic, 0xffff_fff0 | 0xffff_fff1))?;
        // A position-independent program has its start filled in only when it is loaded.
        let stated = bytes.get(header::TEXT..)?.first_chunk().map(|start| u64::from_le_bytes(*start));
        let named = || image.file.symbol_by_name("runtime.text").map(|symbol| symbol.address());
        let text = stated.filter(|start| *start != 0).or_else(named).unwrap_or(image.text.start);
        let records = table.word(header::RECORDS)?;
        for entry in (0..table.word(header::COUNT)?).map(|at| records + at * 8) {
            let [start, end] = [entry, entry + 8].map(|at| text.checked_add(table.word(at)? as u64));
            let record = records + table.word(entry + 4)?;
            let name = table.string(table.word(header::NAMES)? + table.word(record + record::NAME)?)?;
            table.functions.push(Function { addresses: start?..end?, name, record });
        }
        Some(table)
    }

    pub fn lines(&self) -> LineTable {
        let home_of = |name: &str| {
            let function = self.functions.iter().find(|function| function.name == name)?;
            self.files(function).next().map(|(_, file)| file)
        };
        let library = home_of("runtime.main").and_then(|file| file.strip_suffix("runtime/proc.go")).unwrap_or("");
        let main = home_of("main.main").unwrap_or("");
        let (mut table, mut is_own) = (LineTable::default(), foldhash::HashMap::default());
        for function in &self.functions {
            let mut own = |file: &'a str| *is_own.entry(file).or_insert_with(|| belongs(file, main, library));
            let files = Vec::from_iter(self.files(function).map(|(start, file)| (start, own(file).then_some(file))));
            if files.iter().all(|(_, file)| file.is_none()) {
                continue;
            }
            let lines = Vec::from_iter(self.steps(function, record::LINES));
            let mut starts = Vec::from_iter(files.iter().map(|step| step.0).chain(lines.iter().map(|step| step.0)));
            starts.sort_unstable();
            starts.dedup();
            for address in starts {
                let place = value_at(&files, address).flatten().zip(value_at(&lines, address));
                let place = place.map(|(file, line)| table.place(file, line as u32, 0));
                table.rows.push(Row { address, place, is_borrowed: false, is_statement: true });
            }
        }
        table
    }

    fn files(&self, function: &Function) -> impl Iterator<Item = (u64, &'a str)> {
        let unit = self.word(function.record + record::UNIT);
        self.steps(function, record::FILES).filter_map(move |(start, file)| {
            let offset = self.word(self.word(header::UNITS)? + (unit? + file) * 4)?;
            Some((start, self.string(self.word(header::FILES)? + offset)?))
        })
    }

    /// Each address at which a value changes, with the new value.
    fn steps(&self, function: &Function, field: usize) -> impl Iterator<Item = (u64, usize)> {
        let start = self.word(function.record + field).filter(|at| *at != 0).zip(self.word(header::STEPS));
        let bytes = start.and_then(|(at, all)| self.bytes.get(all + at..)).unwrap_or_default();
        let (mut reader, Range { start, end }) = (EndianSlice::new(bytes, LittleEndian), function.addresses.clone());
        let (mut address, mut value) = (start, -1i32);
        std::iter::from_fn(move || {
            let change =
                reader.read_uleb128().ok().filter(|change| address < end && (*change != 0 || address == start))?;
            value = value.wrapping_add((change >> 1) as i32 ^ -((change & 1) as i32));
            let length = reader.read_uleb128().ok().filter(|length| *length > 0)?;
            let next = address.checked_add(length)?;
            Some((std::mem::replace(&mut address, next), value.max(0) as usize))
        })
    }

    fn word(&self, at: usize) -> Option<usize> {
        Some(u32::from_le_bytes(*self.bytes.get(at..)?.first_chunk()?) as usize)
    }

    fn string(&self, at: usize) -> Option<&'a str> {
        self.bytes.get(at..)?.split_str("\0").next()?.to_str().ok()
    }
}

fn value_at<T: Copy>(steps: &[(u64, T)], address: u64) -> Option<T> {
    steps[..steps.partition_point(|(start, _)| *start <= address)].last().map(|(_, value)| *value)
}

/// Whether a file is of the main module. `library` is the standard library's folder, which `-trimpath` empties.
fn belongs(file: &str, main: &str, library: &str) -> bool {
    fn versioned(path: &str) -> Option<&str> {
        path.split_once('@').map(|(module, _)| module)
    }
    let module = |path| {
        let mut parts = str::split(path, '/');
        let host = parts.next().unwrap_or_default();
        (host, if host.contains('.') { parts.next() } else { None })
    };
    let is_near = if library.is_empty() { module(file) == module(main) } else { !file.starts_with(library) };
    is_near
        && file.ends_with(".go")
        && !file.contains("_cgo_")
        && !file.contains("/vendor/")
        && versioned(file) == versioned(main)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_library_and_dependencies_are_not_of_the_main_module() {
        let files = ["/app/lex/lex.go", "/go/src/fmt/print.go", "/mod/a.b/c@v1/c.go", "/app/vendor/x/x.go"];
        assert_eq!(files.map(|file| belongs(file, "/app/main.go", "/go/src/")), [true, false, false, false]);
        let trimmed = ["a.b/me/tool/lex/lex.go", "fmt/print.go", "a.b/me/other@v1/c.go", "a.b/you/lib/c.go"];
        assert_eq!(trimmed.map(|file| belongs(file, "a.b/me/tool/main.go", "")), [true, false, false, false]);
    }
}
