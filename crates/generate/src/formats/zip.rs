//! zip archives, stored and compressed, with comments, extra fields, data descriptors and Zip64.

use flate2::read::DeflateDecoder;

use super::contents::{Kind, MAX_MEMBERS, Member, unpacked};
use super::gzip::deflated;
use super::structured::Structured;
use super::writer::{Writer, crc32, number};

pub struct Zip;

impl Structured for Zip {
    type Content = Vec<Member>;
    const NAME: &str = "zip";
    const ENDINGS: &[&str] = &[".zip", ".jar", ".ZIP"];
    const WORDS: &str = r"(?:un|pk)?zip(?:files?|info|64)?";

    fn has_signature(data: &[u8]) -> bool {
        data.starts_with(b"PK\x03\x04")
    }

    fn write(members: &Vec<Member>, out: &mut Writer) {
        let is_zip64 = out.sometimes();
        let directory: Vec<u8> = members.iter().flat_map(|member| entry(member, is_zip64, out)).collect();
        let (start, count) = (out.at(), members.len());
        out.raw(&directory);
        if is_zip64 {
            let end = out.at();
            out.magic(b"PK\x06\x06");
            out.int(8, 44);
            out.ints(2, &[45, 45]);
            out.ints(4, &[0, 0]);
            out.ints(8, &[count, count, directory.len(), start]);
            out.magic(b"PK\x06\x07");
            out.int(4, 0);
            out.int(8, end);
            out.int(4, 1);
        }
        out.magic(b"PK\x05\x06");
        out.ints(2, &[0, 0, count, count]);
        out.ints(4, &[directory.len(), if is_zip64 { IN_ZIP64 } else { start }]);
        let comment = out.pick(&["", "", "a comment\n"]);
        out.int(2, comment.len());
        out.raw(comment);
    }

    fn read(data: &[u8]) -> Option<Vec<Member>> {
        let int = |at, width| number(data, at, width, false);
        let member = |at: usize| {
            let (name, local) = (data.get(at + 46..)?.get(..int(at + 28, 2)?)?, int(at + 42, 4)?);
            let stored = data.get(local + 30 + int(local + 26, 2)? + int(local + 28, 2)?..)?.get(..int(at + 20, 4)?)?;
            let data = match int(at + 10, 2)? {
                STORED => unpacked(stored),
                BZIP2 => unpacked(bzip2::read::BzDecoder::new(stored)),
                _ => unpacked(DeflateDecoder::new(stored)),
            }?;
            let (path, mode) = (str::from_utf8(name).ok()?, int(at + 40, 2)?);
            let kind = if path.ends_with('/') {
                Kind::Folder
            } else if mode >> 12 == 0o12 {
                Kind::Symlink
            } else {
                Kind::File
            };
            let permissions = if mode == 0 { 0o755 } else { mode & 0o7777 };
            Some(Member { kind, permissions, ..Member::file(path.trim_end_matches('/'), data) })
        };
        let entries = bstr::ByteSlice::find_iter(data, b"PK\x01\x02").take(MAX_MEMBERS);
        entries.map(member).collect::<Option<Vec<_>>>().filter(|members| !members.is_empty())
    }
}

const STORED: usize = 0;
const DEFLATED: usize = 8;
const BZIP2: usize = 12;
/// Stands for a number that a Zip64 record holds.
const IN_ZIP64: usize = 0xffff_ffff;
/// Times and dates as MS-DOS packs them: one in 2021, the first, and the last of 1999.
const DOS_TIMES: [usize; 3] = [0x5264_28c4, 0x0021_0000, 0x279f_bf7d];

/// Writes a member, and gives its entry in the central directory.
fn entry(member: &Member, is_zip64: bool, out: &mut Writer) -> Vec<u8> {
    let (start, data, is_folder) = (out.at(), &member.data, member.kind == Kind::Folder);
    let name = format!("{}{}", member.path, if is_folder { "/" } else { "" });
    let is_packed = !data.is_empty() && out.either();
    let (method, stored) = match is_packed {
        true if out.sometimes() => (BZIP2, out.part(|out| super::bzip2::stream(data, out))),
        true => (DEFLATED, deflated(data, out)),
        false => (STORED, data.clone()),
    };
    let has_descriptor = is_packed && out.sometimes();
    let flags = usize::from(has_descriptor) << 3 | usize::from(!name.is_ascii()) << 11;
    let opening = [
        if method == BZIP2 {
            46
        } else if is_zip64 {
            45
        } else {
            20
        },
        flags,
        method,
    ];
    let (time, sizes) = (out.pick(&DOS_TIMES), [crc32(data), stored.len(), data.len()]);
    let mut extra = out.part(|out| {
        if out.either() {
            out.ints(2, &[0x5455, 5]);
            out.int(1, 1);
            out.int(4, member.time);
        }
        if out.sometimes() {
            // The three times of NTFS, in tenths of a microsecond since 1601.
            out.ints(2, &[0x000a, 32, 0, 0, 1, 24]);
            out.ints(8, &[(member.time + 11_644_473_600) * 10_000_000; 3]);
        }
        if !has_descriptor && out.sometimes() {
            // The name again, in UTF-8. After it, Info-ZIP's reader takes a descriptor for a wide one.
            out.ints(2, &[0x7075, 5 + name.len()]);
            out.int(1, 1);
            out.int(4, crc32(name.as_bytes()));
            out.raw(&name);
        }
        if out.sometimes() {
            out.ints(2, &[0x7875, 7]);
            out.int(1, 1);
            for _ in 0..2 {
                out.int(1, 2);
                out.int(2, member.owner);
            }
        }
    });
    out.magic(b"PK\x03\x04");
    out.ints(2, &opening);
    out.int(4, time);
    out.ints(4, if has_descriptor { &[0; 3] } else { &sizes });
    out.ints(2, &[name.len(), extra.len()]);
    out.raw([name.as_bytes(), &extra, &stored].concat());
    if has_descriptor {
        out.magic(b"PK\x07\x08");
        out.ints(4, &sizes);
    }
    if is_zip64 {
        extra.extend(out.part(|out| {
            out.ints(2, &[1, 8]);
            out.int(8, data.len());
        }));
    }
    out.part(|out| {
        let (is_from_dos, comment) = (out.sometimes(), out.pick(&["", "", "", "note"]));
        out.magic(b"PK\x01\x02");
        // The systems that keep DOS attributes, and those that keep a Unix mode.
        out.any(2, if is_from_dos { &[20, 0x0614, 0x0b14] } else { &[0x031e, 0x031e, 0x1314] });
        out.ints(2, &opening);
        out.ints(4, &[time, sizes[0], sizes[1], if is_zip64 { IN_ZIP64 } else { sizes[2] }]);
        out.ints(2, &[name.len(), extra.len(), comment.len(), 0, usize::from(data.is_ascii())]);
        out.ints(2, &[usize::from(is_folder) << 4, if is_from_dos { 0 } else { member.mode() }]);
        out.int(4, start);
        out.raw([name.as_bytes(), &extra, comment.as_bytes()].concat());
    })
}
