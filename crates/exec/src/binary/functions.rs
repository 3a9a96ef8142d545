//! The bounds and names of a binary's functions. Unwind tables survive stripping, and cover only code.

use std::cell::RefCell;
use std::ops::Range;

use foldhash::HashMap;
use gimli::{BaseAddresses, CieOrFde, EhFrame, LittleEndian, UnwindSection};
use iced_x86::{Decoder, DecoderOptions, Instruction, Mnemonic, OpKind};
use model::text::pattern;
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};

use super::go;
use super::image::{Image, Slot};

pub struct Functions<'a> {
    image: &'a Image<'a>,
    /// In order, and within the image's code.
    pub all: Vec<Range<u64>>,
    symbols: HashMap<u64, &'a str>,
    roles: RefCell<HashMap<u64, Role>>,
}

/// What a call of a function means.
#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Ordinary,
    /// Compilers call it when a check of their own fails.
    Guard,
    /// Go resumes at its call after a panic.
    Resumption,
    Compares(Convention),
}

/// How a function is handed two texts.
#[derive(Clone, Copy, PartialEq)]
pub enum Convention {
    Terminated,
    /// Terminated, and the second is looked for in the first.
    Search,
    /// Two addresses, and the bytes that count.
    Memory,
    RustSlices,
    /// A `String` and a `str`, and a `String` and a `&str`.
    RustString,
    RustStringAndReference,
    /// The second text is looked for in the first at its start, at its end, or anywhere.
    RustPrefix,
    RustSuffix,
    RustSearch,
    GoMemory,
    GoStrings,
}

impl<'a> Functions<'a> {
    pub fn of(image: &'a Image<'a>, go: Option<&go::Table<'a>>) -> Self {
        let symbols = image.file.symbols().chain(image.file.dynamic_symbols());
        let symbols = Vec::from_iter(symbols.filter(|one| one.kind() == SymbolKind::Text && one.address() != 0));
        let mut all = unwound(image).unwrap_or_default();
        let mut names: HashMap<u64, &str> =
            symbols.iter().filter_map(|symbol| Some((symbol.address(), symbol.name().ok()?))).collect();
        for function in go.iter().flat_map(|table| &table.functions) {
            all.push(function.addresses.clone());
            names.insert(function.addresses.start, function.name);
        }
        // Small programs are built without unwind tables.
        all.extend(symbols.iter().map(|symbol| symbol.address()..symbol.address().saturating_add(symbol.size())));
        all.retain(|one| !one.is_empty() && image.text.start <= one.start && one.end <= image.text.end);
        all.sort_by_key(|function| function.start);
        all.dedup_by(|next, before| next.start < before.end);
        Functions { image, all, symbols: names, roles: RefCell::default() }
    }

    pub fn name(&self, start: u64) -> Option<String> {
        self.symbols.get(&start).map(|symbol| demangled(symbol))
    }

    /// The function that the last of these instructions calls.
    pub fn callee(&self, code: &[Instruction]) -> Option<String> {
        self.symbol_behind(called(code)?).map(demangled)
    }

    /// Unoptimised Rust reaches its library's comparisons through generic wrappers, so they log for themselves.
    pub fn rust_comparison(&self, start: u64) -> Option<Convention> {
        let symbol =
            self.symbols.get(&start).filter(|symbol| symbol.contains("PartialEq") || symbol.contains("Pattern"))?;
        if let Role::Compares(convention) = role_of(&demangled(symbol)) { Some(convention) } else { None }
    }

    pub fn role(&self, code: &[Instruction]) -> Role {
        let Some(address) = called(code) else { return Role::Ordinary };
        let role = || self.symbol_behind(address).map_or(Role::Ordinary, |symbol| role_of(&demangled(symbol)));
        *self.roles.borrow_mut().entry(address).or_insert_with(role)
    }

    /// `address` is that of a function, of a slot that points to one, or of a jump through such a slot.
    fn symbol_behind(&self, address: u64) -> Option<&'a str> {
        let in_slot = |slot: u64| match self.image.slots.get(&slot) {
            Some(Slot::Symbol(name)) => Some(*name),
            _ => self.symbols.get(&self.image.pointer(slot)?).copied(),
        };
        self.symbols.get(&address).copied().or_else(|| in_slot(address)).or_else(|| {
            let stub = Decoder::with_ip(64, self.image.from(address), address, DecoderOptions::NONE);
            let jump = stub.into_iter().find(|one| one.mnemonic() != Mnemonic::Endbr64)?;
            let is_stub = jump.mnemonic() == Mnemonic::Jmp && jump.is_ip_rel_memory_operand();
            in_slot(is_stub.then(|| jump.ip_rel_memory_address())?)
        })
    }
}

fn called(code: &[Instruction]) -> Option<u64> {
    let (call, before) = code.split_last().filter(|(last, _)| last.mnemonic() == Mnemonic::Call)?;
    let source = match call.op0_kind() {
        OpKind::NearBranch64 => return Some(call.near_branch_target()),
        OpKind::Register => before.iter().rev().take(8).find(|one| one.op0_register() == call.op0_register())?,
        _ => call,
    };
    source.is_ip_rel_memory_operand().then(|| source.ip_rel_memory_address())
}

fn demangled(symbol: &str) -> String {
    let of_cpp = || {
        let options = cpp_demangle::DemangleOptions::new().no_params().no_return_type();
        cpp_demangle::Symbol::new(symbol)
            .ok()
            .filter(|_| symbol.starts_with("_Z"))?
            .demangle_with_options(&options)
            .ok()
    };
    let of_rust = rustc_demangle::try_demangle(symbol).ok().map(|name| format!("{name:#}"));
    of_rust.or_else(of_cpp).unwrap_or_else(|| symbol.to_owned())
}

fn role_of(name: &str) -> Role {
    let guard = pattern!(
        r"(?x) ^(__stack_chk_fail | __assert_fail | _Unwind_Resume | std::__throw_ | core::panicking::)
        | ^(core|alloc)::.*(_fail|_failed|handle_\w*error)$
        | ^runtime\.(morestack | panic | goPanic | growslice | gcWriteBarrier | wbMove | wbZero) | ^gcWriteBarrier"
    );
    let is_search = |methods: &[&str]| {
        name.strip_prefix("<&str as core::str::pattern::Pattern>::").is_some_and(|method| methods.contains(&method))
    };
    Role::Compares(match name {
        "strcmp" | "strcasecmp" | "strcoll" => Convention::Terminated,
        "strstr" | "strcasestr" => Convention::Search,
        "strncmp" | "strncasecmp" | "memcmp" | "bcmp" => Convention::Memory,
        "runtime.memequal" => Convention::GoMemory,
        "runtime.cmpstring" | "strings.EqualFold" => Convention::GoStrings,
        "runtime.deferreturn" => return Role::Resumption,
        "core::str::traits::<impl core::cmp::PartialEq for str>::eq" | "<str as core::cmp::PartialEq>::eq" => {
            Convention::RustSlices
        }
        "<alloc::string::String as core::cmp::PartialEq<str>>::eq" => Convention::RustString,
        "<alloc::string::String as core::cmp::PartialEq<&str>>::eq" => Convention::RustStringAndReference,
        _ if is_search(&["is_prefix_of", "strip_prefix_of"]) => Convention::RustPrefix,
        _ if is_search(&["is_suffix_of", "strip_suffix_of"]) => Convention::RustSuffix,
        _ if is_search(&["is_contained_in"]) => Convention::RustSearch,
        _ => return if guard.is_match(name) { Role::Guard } else { Role::Ordinary },
    })
}

fn unwound(image: &Image) -> Option<Vec<Range<u64>>> {
    let section = image.file.section_by_name(".eh_frame")?;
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
