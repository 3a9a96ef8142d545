//! The bounds of a binary's functions. Unwind tables survive stripping, and cover only code.

use std::collections::BTreeMap;
use std::ops::Range;

use gimli::{BaseAddresses, CieOrFde, EhFrame, LittleEndian, UnwindSection};
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};

pub struct Function {
    pub addresses: Range<u64>,
    pub name: Option<String>,
}

pub fn functions(file: &object::File) -> Vec<Function> {
    let symbols = file.symbols().chain(file.dynamic_symbols()).filter(|symbol| symbol.kind() == SymbolKind::Text);
    let names: BTreeMap<u64, &str> =
        symbols.filter_map(|symbol| Some((symbol.address(), symbol.name().ok()?))).collect();
    let named = |addresses: Range<u64>| Function {
        name: names.get(&addresses.start).map(|name| format!("{:#}", rustc_demangle::demangle(name))),
        addresses,
    };
    let mut functions: Vec<Function> = unwound(file).unwrap_or_default().into_iter().map(named).collect();
    functions.extend(of_go(file).unwrap_or_default());
    functions.sort_by_key(|function| function.addresses.start);
    functions.dedup_by(|next, before| next.addresses.start < before.addresses.end);
    functions
}

fn unwound(file: &object::File) -> Option<Vec<Range<u64>>> {
    let section = file.section_by_name(".eh_frame")?;
    let frames = EhFrame::new(section.data().ok()?, LittleEndian);
    let bases = BaseAddresses::default().set_eh_frame(section.address());
    let (mut entries, mut ranges) = (frames.entries(&bases), Vec::new());
    while let Ok(Some(entry)) = entries.next() {
        if let CieOrFde::Fde(partial) = entry
            && let Ok(frame) = partial.parse(EhFrame::cie_from_offset)
        {
            ranges.push(frame.initial_address()..frame.end_address());
        }
    }
    Some(ranges)
}

/// Go has a table of its own, laid out like this since 1.18. Its runtime is left out: which of
/// those blocks run depends on the scheduler, not on the input.
fn of_go(file: &object::File) -> Option<Vec<Function>> {
    let table =
        [".gopclntab", ".data.rel.ro.gopclntab"].iter().find_map(|name| file.section_by_name(name))?.data().ok()?;
    let number = |at: usize, width: usize| {
        Some(
            table.get(at..at.checked_add(width)?)?.iter().rev().fold(0usize, |sum, byte| sum << 8 | usize::from(*byte)),
        )
    };
    if !matches!(number(0, 4)?, 0xffff_fff0 | 0xffff_fff1) {
        return None;
    }
    let (count, names, entries) = (number(8, 8)?, number(32, 8)?, number(64, 8)?);
    // A position-independent program has its start filled in only when it is loaded.
    let text = Some(number(24, 8)? as u64)
        .filter(|start| *start != 0)
        .or(file.section_by_name(".text").map(|text| text.address()))?;
    let mut functions = Vec::new();
    for entry in (0..count.min(table.len() / 8)).map(|at| entries.saturating_add(at * 8)) {
        let (start, end) = (number(entry, 4)? as u64, number(entry + 8, 4)? as u64);
        let name = table
            .get(names.checked_add(number(entries + number(entry + 4, 4)? + 4, 4)?)?..)?
            .split(|byte| *byte == 0)
            .next()?;
        let name = String::from_utf8_lossy(name).into_owned();
        if name.contains('.')
            && !["runtime", "internal/", "sync", "syscall", "crypto/"].iter().any(|package| name.starts_with(package))
        {
            functions.push(Function { addresses: text.checked_add(start)?..text.checked_add(end)?, name: Some(name) });
        }
    }
    Some(functions)
}
