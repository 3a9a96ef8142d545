//! cpio archives in the newc, crc, odc and old binary dialects.

use super::contents::{Kind, Member};
use super::structured::Structured;
use super::writer::Writer;

pub struct Cpio;

impl Structured for Cpio {
    type Content = Vec<Member>;
    const NAME: &str = "cpio";
    const ENDINGS: &[&str] = &[".cpio"];
    const WORDS: &str = r"cpio|newc|initramfs";

    fn has_signature(data: &[u8]) -> bool {
        [&b"07070"[..], b"\xc7\x71"].iter().any(|start| data.starts_with(start))
            && bstr::ByteSlice::contains_str(data, TRAILER)
    }

    fn write(members: &Vec<Member>, out: &mut Writer) {
        let dialect =
            out.pick(&[Dialect::Newc, Dialect::Newc, Dialect::Crc, Dialect::Odc, Dialect::Odc, Dialect::Binary]);
        for (inode, member) in (1..).zip(members) {
            entry(inode, member.mode(), member, dialect, out);
        }
        entry(0, 0, &Member::file(TRAILER, Vec::new()), dialect, out);
        out.align(512);
    }
}

const TRAILER: &str = "TRAILER!!!";

#[derive(Clone, Copy, PartialEq)]
enum Dialect {
    Newc,
    Crc,
    Odc,
    Binary,
}

fn entry(inode: usize, mode: usize, member: &Member, dialect: Dialect, out: &mut Writer) {
    let Member { owner, time, .. } = *member;
    let (name, size, links) = (member.path.len() + 1, member.data.len(), 1 + usize::from(member.kind == Kind::Folder));
    let alignment = match dialect {
        Dialect::Newc | Dialect::Crc => {
            let is_summed = dialect == Dialect::Crc && member.kind != Kind::Symlink;
            let sum = if is_summed { member.data.iter().map(|byte| usize::from(*byte)).sum() } else { 0 };
            out.magic(if dialect == Dialect::Crc { "070702" } else { "070701" });
            for value in [inode, mode, owner, owner, links, time, size, 8, 1, 0, 0, name, sum] {
                let value = out.field(value, u32::MAX as usize);
                out.raw(format!("{value:08X}"));
            }
            4
        }
        Dialect::Odc => {
            out.magic("070707");
            [1, inode, mode, owner, owner, links, 0].into_iter().for_each(|value| out.octal(6, value));
            [(11, time), (6, name), (11, size)].into_iter().for_each(|(width, value)| out.octal(width, value));
            1
        }
        Dialect::Binary => {
            out.ints(2, &[0o070_707, 1, inode, mode, owner, owner, links, 0, time >> 16, time, name, size >> 16, size]);
            2
        }
    };
    out.magic(format!("{}\0", member.path));
    out.align(alignment);
    out.raw(&member.data);
    out.align(alignment);
}
