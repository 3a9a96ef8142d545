//! What compressed files, archives and images hold.

use std::io::Read;

use super::structured::{Content, Structured};
use super::writer::Writer;
use super::{Format, binary, csv, json, lines, log, prose, tar};
use crate::edges;

/// A sample that holds more is not unpacked, since to pack it anew would slow the search.
const MAX_UNPACKED_BYTES: usize = 1 << 16;
pub const MAX_MEMBERS: usize = 8;
/// Seconds since 1970: a usual time, the start, an odd second, and past 31 bits.
pub const TIMES: [usize; 5] = [1_614_834_368, 1_614_834_368, 0, 946_684_799, 2_200_000_000];

pub fn unpacked(reader: impl Read) -> Option<Vec<u8>> {
    let mut data = Vec::new();
    reader.take(MAX_UNPACKED_BYTES as u64 + 1).read_to_end(&mut data).ok()?;
    (data.len() <= MAX_UNPACKED_BYTES).then_some(data)
}

fn text(out: &mut Writer) -> Vec<u8> {
    let formats: [&dyn Format; 6] = [&lines::Lines, &prose::Prose, &csv::Csv, &json::Json, &log::Log, &binary::Binary];
    let format = out.pick(&formats);
    let times = out.pick(&[1, 1, 1, 1, 1, 1, 8, 0]);
    out.generated(|grammar, rng| format.make(grammar, rng)).repeat(times)
}

/// What is compressed: text, or a tar archive.
pub struct Payload(pub Vec<u8>);

impl Content for Payload {
    fn invent(out: &mut Writer) -> Self {
        Payload(if out.sometimes() { tar::Tar::file(out) } else { text(out) })
    }

    fn vary(&mut self, out: &mut Writer) {
        self.0 = out.generated(|grammar, rng| {
            let mut data = self.0.clone();
            if tar::Tar.recognises(&data) {
                tar::Tar.mutate(&mut data, grammar, rng);
            } else {
                edges::roughen(&mut data, grammar, rng);
            }
            data
        });
        self.0.truncate(MAX_UNPACKED_BYTES);
    }

    fn is_tarball(&self) -> bool {
        tar::Tar.recognises(&self.0)
    }

    fn simpler(&self) -> Vec<Self> {
        let (first, second) = self.0.split_at(self.0.len() / 2);
        let inner = if tar::Tar.recognises(&self.0) { tar::Tar.shrink(&self.0) } else { Vec::new() };
        let cuts = [b"a\n", first, second].map(<[u8]>::to_vec);
        cuts.into_iter().chain(inner.into_iter().take(MAX_MEMBERS)).map(Payload).collect()
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    File,
    Folder,
    Symlink,
    /// Formats that lack hard links store a file.
    HardLink,
    Fifo,
}

/// An entry of an archive.
#[derive(Clone)]
pub struct Member {
    pub path: String,
    pub kind: Kind,
    /// For a link, its target.
    pub data: Vec<u8>,
    pub permissions: usize,
    pub time: usize,
    pub owner: usize,
}

impl Member {
    pub fn file(path: &str, data: Vec<u8>) -> Member {
        Member { path: path.into(), kind: Kind::File, data, permissions: 0o644, time: TIMES[0], owner: 0 }
    }

    /// As `stat` gives it.
    pub fn mode(&self) -> usize {
        self.permissions
            | match self.kind {
                Kind::File | Kind::HardLink => 0o100_000,
                Kind::Folder => 0o040_000,
                Kind::Symlink => 0o120_000,
                Kind::Fifo => 0o010_000,
            }
    }

    fn after(earlier: &[Member], out: &mut Writer) -> Member {
        let paths = ["a.txt", "b.txt", "c", "d/e.txt", "d/f/g.c", "a b", "é.txt", ".hidden", "./h", "A.TXT"];
        let path = match out.within(0..=15) {
            13 => "a-name-of-some-length.txt".into(),
            14 => format!("{}/{}.txt", "d".repeat(60), "n".repeat(60)),
            15 => "n".repeat(out.pick(&[99, 100, 101, 160])),
            _ if out.either() => out.pick(&paths).into(),
            _ => paths[earlier.len() % paths.len()].to_owned(),
        };
        let target = earlier.iter().find(|member| member.kind == Kind::File).map(|member| member.path.as_str());
        let special = |path, kind, data: &str| Member { kind, ..Member::file(path, data.into()) };
        let mut member = match (out.within(0..=19), target) {
            (12..=14, _) => Member { permissions: 0o755, ..special(out.pick(&["d", "empty"]), Kind::Folder, "") },
            (15 | 16, _) => {
                Member { permissions: 0o777, ..special("link", Kind::Symlink, target.unwrap_or("missing")) }
            }
            (17 | 18, Some(target)) => special("hard", Kind::HardLink, target),
            (19, Some(_)) => special("pipe", Kind::Fifo, ""),
            _ => Member::file(&path, text(out)),
        };
        if member.kind == Kind::File && out.sometimes() {
            member.permissions = out.pick(&[0o755, 0o600, 0o444, 0o4755, 0o666]);
        }
        Member { time: out.pick(&TIMES), owner: out.pick(&[0, 1000, 1000, 65534]), ..member }
    }
}

impl Content for Vec<Member> {
    fn invent(out: &mut Writer) -> Self {
        let mut members = Vec::new();
        for _ in 0..out.within(1..=4) {
            members.push(Member::after(&members, out));
        }
        members
    }

    fn vary(&mut self, out: &mut Writer) {
        if self.len() >= MAX_MEMBERS || self.len() > 1 && out.either() {
            self.remove(out.within(0..=self.len() - 1));
        } else {
            self.push(Member::after(self, out));
        }
    }

    fn simpler(&self) -> Vec<Self> {
        match &self[..] {
            [only] if only.kind == Kind::File => vec![vec![Member { data: Vec::new(), ..only.clone() }]],
            [] | [_] => Vec::new(),
            _ => (0..self.len()).map(|at| [&self[..at], &self[at + 1..]].concat()).collect(),
        }
    }
}

pub struct Picture {
    pub width: usize,
    pub height: usize,
    /// Red, green and blue. There are 2, 4 or 16.
    pub palette: Vec<[u8; 3]>,
    /// Indexes into the palette, row by row.
    pub pixels: Vec<u8>,
}

impl Picture {
    pub fn colour(&self, pixel: u8) -> [u8; 3] {
        self.palette[usize::from(pixel)]
    }
}

impl Content for Picture {
    /// One colour, stripes, squares or noise.
    fn invent(out: &mut Writer) -> Self {
        let sides = [1, 2, 7, 8, 16, 16, 16, 16, 17, 24];
        let (width, height, colours) = (out.pick(&sides), out.pick(&sides), out.pick(&[2, 4, 16]));
        let palette = (0..colours).map(|_| [(); 3].map(|()| out.within(0..=255) as u8)).collect();
        let (style, square) = (out.within(0..=3), out.within(1..=6));
        let pixel = |at: usize| match style {
            0 => 0,
            1 => (at % width * colours / width) as u8,
            2 => ((at % width / square + at / width / square) % colours) as u8,
            _ => out.within(0..=colours - 1) as u8,
        };
        Picture { width, height, palette, pixels: (0..width * height).map(pixel).collect() }
    }
}

/// Packs values of 1, 2, 4 or 8 bits into bytes, the first highest.
pub fn packed(values: &[u8], bits: usize) -> Vec<u8> {
    let byte = |group: &[u8]| (1..).zip(group).map(|(at, value)| value << (8 - at * bits)).sum();
    values.chunks(8 / bits).map(byte).collect()
}
