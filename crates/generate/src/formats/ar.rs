//! ar archives of object files and text, with GNU or BSD long names and an index of symbols.

use super::contents::{Kind, Member};
use super::elf::{self, Elf};
use super::structured::Content;
use super::structured::Structured;
use super::writer::Writer;

pub struct Ar;

impl Structured for Ar {
    type Content = Vec<Member>;
    const NAME: &str = "ar";
    const ENDINGS: &[&str] = &[".a", ".ar"];
    const WORDS: &str = r"ranlib|ar (?:archive|file|format)s?|archive (?:index|symbol table)|thin archives?|lib\w+\.a";

    fn has_signature(data: &[u8]) -> bool {
        data.starts_with(SIGNATURE)
    }

    fn invent(out: &mut Writer) -> Vec<Member> {
        let mut members: Vec<Member> = Content::invent(out);
        if out.either() {
            members.truncate(out.within(0..=1));
            for name in &["a.o", "a-longer-object-name.o"][..out.within(1..=2)] {
                members.push(Member::file(name, out.part(elf::relocatable)));
            }
        }
        members
    }

    fn write(members: &Vec<Member>, out: &mut Writer) {
        let (is_bsd, mut long_names, mut objects) = (out.sometimes(), String::new(), Vec::new());
        let body = out.part(|out| {
            for member in members.iter().filter(|member| member.kind != Kind::Folder) {
                let name = member.path.rsplit('/').next().unwrap_or_default();
                objects.extend(Elf::has_signature(&member.data).then_some(out.at()));
                let (label, before) = match (is_bsd, name.len() < NAME_BYTES && !name.contains(' ')) {
                    (true, true) => (name.to_owned(), ""),
                    (true, false) => (format!("#1/{}", out.field(name.len(), 999)), name),
                    (false, true) => (format!("{name}/"), ""),
                    (false, false) => {
                        let label = format!("/{}", out.field(long_names.len(), 999));
                        long_names += &format!("{name}/\n");
                        (label, "")
                    }
                };
                entry(&label, &Member { data: [before.as_bytes(), &member.data].concat(), ..member.clone() }, out);
            }
        });
        let names = out.part(|out| {
            if !long_names.is_empty() {
                entry("//", &Member::file("", long_names.into()), out);
            }
        });
        out.magic(SIGNATURE);
        if !is_bsd && !objects.is_empty() && !out.sometimes() {
            let symbols = format!("{}\0", elf::ENTRY).repeat(objects.len());
            let start =
                out.at() + HEADER_BYTES + (4 + 4 * objects.len() + symbols.len()).next_multiple_of(2) + names.len();
            let index = out.part(|out| {
                out.is_big_endian = true;
                out.int(4, objects.len());
                objects.iter().for_each(|at| out.int(4, start + at));
                out.raw(symbols);
                out.align(2);
            });
            entry("/", &Member::file("", index), out);
        }
        out.raw([names, body].concat());
    }
}

const SIGNATURE: &[u8] = b"!<arch>\n";
const NAME_BYTES: usize = 16;
const HEADER_BYTES: usize = 60;

fn entry(label: &str, member: &Member, out: &mut Writer) {
    let (time, owner) = (out.field(member.time, 999_999_999_999), out.field(member.owner, 999_999));
    let (mode, size) =
        (out.field(0o100_000 | member.permissions, 0o7777_7777), out.field(member.data.len(), 9_999_999_999));
    out.padded(NAME_BYTES, format!("{label}{:NAME_BYTES$}", ""));
    out.raw(format!("{time:<12}{owner:<6}{owner:<6}{mode:<8o}{size:<10}"));
    out.magic("`\n");
    out.raw(&member.data);
    out.raw(&"\n"[..member.data.len() % 2]);
}
