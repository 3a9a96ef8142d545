//! tar archives in the ustar, GNU and pax dialects.

use tar::EntryType;

use super::contents::{Kind, MAX_MEMBERS, Member, unpacked};
use super::structured::Structured;
use super::writer::Writer;

pub struct Tar;

impl Structured for Tar {
    type Content = Vec<Member>;
    const NAME: &str = "tar";
    const ENDINGS: &[&str] = &[".tar"];
    const WORDS: &str = r"tar|tarballs?|tarfiles?|ustar";

    fn has_signature(data: &[u8]) -> bool {
        data.get(257..262) == Some(b"ustar")
    }

    fn write(members: &Vec<Member>, out: &mut Writer) {
        let dialect = out.pick(&[Dialect::Gnu, Dialect::Ustar, Dialect::Pax]);
        if dialect == Dialect::Pax && out.sometimes() {
            extension(b'g', record("comment", "pear").into(), dialect, out);
        }
        members.iter().for_each(|member| entry(member, dialect, out));
        out.padded(2 * BLOCK, []);
    }

    fn read(data: &[u8]) -> Option<Vec<Member>> {
        let member = |entry: std::io::Result<tar::Entry<&[u8]>>| {
            let entry = entry.ok()?;
            let header = entry.header().clone();
            let kind = match header.entry_type() {
                EntryType::Directory => Kind::Folder,
                EntryType::Symlink => Kind::Symlink,
                EntryType::Link => Kind::HardLink,
                EntryType::Fifo => Kind::Fifo,
                _ => Kind::File,
            };
            Some(Member {
                path: String::from_utf8_lossy(&entry.path_bytes()).trim_end_matches('/').into(),
                kind,
                permissions: header.mode().ok()? as usize,
                time: header.mtime().ok()? as usize,
                owner: header.uid().ok()? as usize,
                data: entry.link_name_bytes().map(Vec::from).or_else(|| unpacked(entry))?,
            })
        };
        let mut archive = tar::Archive::new(data);
        let is_member = |entry: &std::io::Result<tar::Entry<&[u8]>>| {
            !entry.as_ref().is_ok_and(|entry| entry.header().entry_type().is_pax_global_extensions())
        };
        archive.entries().ok()?.filter(is_member).take(MAX_MEMBERS).map(member).collect()
    }
}

const BLOCK: usize = 512;
const NAME_BYTES: usize = 100;
const PREFIX_BYTES: usize = 155;
const CHECKSUM_AT: usize = 148;

#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    Ustar,
    Gnu,
    Pax,
}

fn entry(member: &Member, dialect: Dialect, out: &mut Writer) {
    let path = format!("{}{}", member.path, if member.kind == Kind::Folder { "/" } else { "" });
    let (flag, target, data): (u8, &[u8], &[u8]) = match member.kind {
        Kind::File => (b'0', b"", &member.data),
        Kind::HardLink => (b'1', &member.data, b""),
        Kind::Symlink => (b'2', &member.data, b""),
        Kind::Folder => (b'5', b"", b""),
        Kind::Fifo => (b'6', b"", b""),
    };
    let fits = |(prefix, name): &(&str, &str)| prefix.len() <= PREFIX_BYTES && (1..=NAME_BYTES).contains(&name.len());
    let split =
        path.rsplit_once('/').filter(|parts| dialect == Dialect::Ustar && path.len() > NAME_BYTES && fits(parts));
    let (prefix, name) = split.unwrap_or(("", &path));
    let mut records = String::new();
    for (flag, key, value) in [(b'K', "linkpath", target), (b'L', "path", name.as_bytes())] {
        match dialect {
            _ if value.len() <= NAME_BYTES => {}
            Dialect::Gnu => extension(flag, [value, b"\0"].concat(), dialect, out),
            _ => records += &record(key, &String::from_utf8_lossy(value)),
        }
    }
    if dialect == Dialect::Pax && out.either() {
        let (key, value) =
            out.pick(&[("mtime", "1614834367.25"), ("uname", "zoë"), ("gid", "3000000"), ("atime", "1")]);
        records += &record(key, value);
    }
    if !records.is_empty() {
        extension(b'x', records.into(), dialect, out);
    }
    blocks(member, flag, [prefix.as_bytes(), name.as_bytes(), target, data], dialect, out);
}

/// A line of a pax header, whose length counts its own digits.
fn record(key: &str, value: &str) -> String {
    let rest = format!(" {key}={value}\n");
    let with_digits = |length: usize| rest.len() + length.to_string().len();
    format!("{}{rest}", with_digits(with_digits(rest.len())))
}

/// An entry that describes the next one.
fn extension(flag: u8, data: Vec<u8>, dialect: Dialect, out: &mut Writer) {
    let name = if dialect == Dialect::Gnu { "././@LongLink" } else { "PaxHeaders/a" };
    blocks(&Member::file(name, Vec::new()), flag, [b"", name.as_bytes(), b"", &data], dialect, out);
}

fn blocks(member: &Member, flag: u8, [prefix, name, target, data]: [&[u8]; 4], dialect: Dialect, out: &mut Writer) {
    let start = out.at();
    // Early archivers pad their numbers with spaces.
    let is_spaced = dialect == Dialect::Ustar && out.sometimes();
    let number = |out: &mut Writer, width: usize, value: usize| {
        let at = out.at();
        out.octal(width, value);
        let zeros = out.bytes[at..].iter_mut().take(width - 1).take_while(|digit| is_spaced && **digit == b'0');
        zeros.for_each(|digit| *digit = b' ');
    };
    out.padded(NAME_BYTES, name);
    for (width, value) in
        [(7, member.permissions), (7, member.owner), (7, member.owner), (11, data.len()), (11, member.time)]
    {
        number(out, width, value);
        out.raw([0]);
    }
    out.raw([b' '; 8]);
    out.int(1, flag.into());
    out.padded(NAME_BYTES, target);
    out.magic(if dialect == Dialect::Gnu { b"ustar  \0" } else { b"ustar\x0000" });
    let owner = if member.owner == 0 { "root" } else { out.pick(&["user", ""]) };
    for (width, text) in [(32, owner), (32, owner), (8, "0000000"), (8, "0000000")] {
        out.padded(width, text);
    }
    out.padded(PREFIX_BYTES, prefix);
    out.align(BLOCK);
    let sum = out.bytes[start..].iter().map(|byte| usize::from(*byte)).sum();
    let checksum = out.part(|out| number(out, 6, sum));
    out.bytes[start + CHECKSUM_AT..][..7].copy_from_slice(&[&checksum[..], b"\0"].concat());
    out.raw(data);
    out.align(BLOCK);
}
