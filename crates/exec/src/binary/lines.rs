//! Which line of the user's own source each address comes from.

use std::borrow::Cow;
use std::ops::Range;
use std::path::PathBuf;

use foldhash::HashMap;
use gimli::{ColumnType, Dwarf, DwarfSections, EndianSlice, LittleEndian, Unit};
use model::text::pattern;
use object::{Object, ObjectSection};

use super::image::Image;

type Slice<'a> = EndianSlice<'a, LittleEndian>;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Place {
    pub file: u32,
    pub line: u32,
    /// Zero if it is not known.
    pub column: u32,
}

/// Holds until the next row's address.
#[derive(Clone, Copy)]
pub struct Row {
    pub address: u64,
    /// None in other people's code, unless that was inlined into the user's.
    pub place: Option<Place>,
    /// The place is that of the call which was inlined.
    pub is_borrowed: bool,
    /// Optimised code also has rows for instructions that were moved away from their statement.
    pub is_statement: bool,
}

#[derive(Default)]
pub struct LineTable {
    pub files: Vec<String>,
    numbers: HashMap<String, u32>,
    /// By address.
    pub rows: Vec<Row>,
}

impl LineTable {
    /// What cannot be read is left out.
    pub fn of_dwarf(image: &Image) -> Self {
        let load = |id: gimli::SectionId| {
            let section = image.file.section_by_name(id.name()).and_then(|section| section.uncompressed_data().ok());
            Ok::<_, ()>(section.unwrap_or(Cow::Borrowed(&[])))
        };
        let mut table = LineTable::default();
        let Ok(sections) = DwarfSections::load(load) else { return table };
        let dwarf = sections.borrow(|section| EndianSlice::new(section, LittleEndian));
        let (mut units, mut sequences, mut calls) = (dwarf.units(), Vec::new(), Vec::new());
        while let Ok(Some(header)) = units.next() {
            dwarf.unit(header).iter().for_each(|unit| {
                if let Some(files) = table.read_unit(&dwarf, unit, &mut sequences) {
                    _ = inlined_calls(&dwarf, unit, &files, &mut calls);
                }
            });
        }
        // The linker leaves the rows of functions that it dropped, at address zero.
        sequences.retain(|rows: &Vec<Row>| rows.first().is_some_and(|first| image.text.contains(&first.address)));
        sequences.sort_by_key(|rows| rows[0].address);
        table.rows = sequences.concat();
        table.rows.sort_by_key(|row| row.address);
        for (addresses, place) in calls.into_iter().filter(|(addresses, _)| image.text.contains(&addresses.start)) {
            let within = table.span(&addresses);
            for row in table.rows[within].iter_mut().filter(|row| row.place.is_none() || row.is_borrowed) {
                (row.place, row.is_borrowed) = (Some(place), true);
            }
        }
        table
    }

    /// Gives the numbers of the unit's files, if any of them is the user's.
    fn read_unit(
        &mut self,
        dwarf: &Dwarf<Slice>,
        unit: &Unit<Slice>,
        sequences: &mut Vec<Vec<Row>>,
    ) -> Option<Vec<Option<u32>>> {
        let program = unit.line_program.clone()?;
        let header = program.header();
        let text = |value| Some(dwarf.attr_string(unit, value).ok()?.to_string_lossy().into_owned());
        let own_file = |number: u64| {
            let file = header.file(number)?;
            let top = unit.comp_dir.map(|folder| folder.to_string_lossy().into_owned());
            let folder = file.directory(header).filter(|_| file.directory_index() != 0).and_then(text);
            let path = tidy([top, folder, text(file.path_name())].into_iter().flatten().collect());
            (!is_foreign(&path)).then(|| self.place(&path, 0, 0).file)
        };
        let files = Vec::from_iter((0..=header.file_names().len() as u64).map(own_file));
        files.iter().flatten().next()?;
        let (mut rows, mut sequence) = (program.rows(), Vec::new());
        while let Ok(Some((_, row))) = rows.next_row() {
            let file = files.get(row.file_index() as usize).copied().flatten().filter(|_| !row.end_sequence());
            let column = if let ColumnType::Column(column) = row.column() { column.get() as u32 } else { 0 };
            let place = file.zip(row.line()).map(|(file, line)| Place { file, line: line.get() as u32, column });
            sequence.push(Row { address: row.address(), place, is_borrowed: false, is_statement: row.is_stmt() });
            if row.end_sequence() {
                sequences.push(std::mem::take(&mut sequence));
            }
        }
        Some(files)
    }

    pub fn place(&mut self, file: &str, line: u32, column: u32) -> Place {
        let file = self.numbers.get(file).copied().unwrap_or_else(|| {
            self.files.push(file.to_owned());
            *self.numbers.entry(file.to_owned()).or_insert(self.files.len() as u32 - 1)
        });
        Place { file, line, column }
    }

    pub fn within(&self, addresses: &Range<u64>) -> &[Row] {
        &self.rows[self.span(addresses)]
    }

    fn span(&self, addresses: &Range<u64>) -> Range<usize> {
        let [start, end] = [addresses.start, addresses.end].map(|at| self.rows.partition_point(|row| row.address < at));
        start..end.max(start)
    }
}

/// Adds the code of each call that the user wrote and the compiler inlined, outer calls first.
fn inlined_calls(
    dwarf: &Dwarf<Slice>,
    unit: &Unit<Slice>,
    files: &[Option<u32>],
    calls: &mut Vec<(Range<u64>, Place)>,
) -> gimli::Result<()> {
    let mut entries = unit.entries();
    while let Some(entry) = entries.next_dfs()? {
        if entry.tag() != gimli::DW_TAG_inlined_subroutine {
            continue;
        }
        let number = |name| entry.attr(name)?.udata_value();
        let file = number(gimli::DW_AT_call_file).and_then(|file| *files.get(file as usize)?);
        let Some((file, line @ 1..)) = file.zip(number(gimli::DW_AT_call_line)) else { continue };
        let mut ranges = dwarf.die_ranges(unit, entry)?;
        while let Some(range) = ranges.next()? {
            calls.push((range.begin..range.end, Place { file, line: line as u32, column: 0 }));
        }
    }
    Ok(())
}

/// One file is spelled in many ways by the units that include it.
fn tidy(path: PathBuf) -> String {
    let mut tidy = PathBuf::new();
    for part in path.components().filter(|part| *part != std::path::Component::CurDir) {
        if part.as_os_str() != ".." || tidy.file_name().is_none() || !tidy.pop() {
            tidy.push(part);
        }
    }
    tidy.display().to_string()
}

/// A toolchain's own files, packages, vendored code, and what a build script made.
fn is_foreign(path: &str) -> bool {
    pattern!(
        r"(?x) ^/(usr/(local/)?(include|lib\w*|share) | usr/src/rustc | rustc | rust/deps)\b
        | (^|/)(\.?cargo/(registry|git) | registry/src | rustlib | lib/(gcc|clang) | include/c\+\+ | sysroot | sysdeps
            | libgcc | libsanitizer | vendor | third[-_]?party | _deps | vcpkg_installed | \.conan2? | build/[^/]+/out)/
        | <[^/]*>$"
    )
    .is_match(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_users_files_are_their_own() {
        let own = ["/usr/src/app/main.c", "/home/a/library/lib/x.rs", "/usr/local/src/tool/include/a.h", "src/a.c"];
        assert_eq!(own.map(is_foreign), [false; 4]);
        let others = [
            "/usr/include/c++/12/vector",
            "/rustc/59807616/library/core/src/str/mod.rs",
            "/home/a/.cargo/registry/src/x/clap-4/src/lib.rs",
            "/app/vendor/cjson.c",
            "/app/target/debug/build/x-12/out/table.rs",
            "/app/<built-in>",
        ];
        assert_eq!(others.map(is_foreign), [true; 6]);
        assert_eq!(tidy("/app/build/./../src/a.c".into()), "/app/src/a.c");
    }
}
