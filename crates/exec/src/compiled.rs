//! Recognises a compiled rebuild that does the same when it is forked just before its own code begins.

use bstr::ByteSlice;
use model::text::{pattern, read_bytes};
use object::read::elf::{Dyn, ElfFile64};
use object::{Endianness, Object, ObjectSymbol, elf};

use super::Program;

const MAX_BYTES: u64 = 256 << 20;
/// In a fork, these files of /proc still describe the server.
const TELLTALES: [&str; 2] = ["/cmdline", "/environ"];

/// Opens the file, so it is never for the original.
pub fn can_fork(rebuilt: &Program) -> bool {
    let Ok(bytes) = read_bytes(&rebuilt.path, MAX_BYTES) else { return false };
    let Ok(file) = ElfFile64::<Endianness>::parse(bytes.as_slice()) else { return false };
    // The constructor of any other library might keep the arguments, the folder or the time.
    let is_runtime = |name: &[u8]| {
        pattern!(r"^(lib(c|m|dl|rt|util|pthread|gcc_s|stdc\+\+)|ld-linux[\w-]*)\.so\.\d+$")
            .is_match(&name.to_str_lossy())
    };
    file.dynamic_symbols().any(|symbol| symbol.is_undefined() && symbol.name() == Ok("__libc_start_main"))
        && file.section_by_name(".preinit_array").is_none()
        && libraries(&file).is_some_and(|names| names.into_iter().all(is_runtime))
        && !TELLTALES.iter().any(|name| bytes.contains_str(name))
}

fn libraries<'a>(file: &ElfFile64<'a>) -> Option<Vec<&'a [u8]>> {
    let (endian, sections) = (file.endian(), file.elf_section_table());
    let (entries, link) = sections.dynamic(endian, file.data()).ok()??;
    let strings = sections.strings(endian, file.data(), link).ok()?;
    let needed = entries.iter().filter(|entry| entry.d_tag(endian) == elf::DT_NEEDED);
    needed.map(|entry| entry.string(endian, strings).ok()).collect()
}
