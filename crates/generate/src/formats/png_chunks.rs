//! A PNG file as a list of chunks: the optional ones that the encoder lacks, and faults under a true checksum.

use std::io::Write;

use fastrand::Rng;

use super::writer::{Writer, crc32, number};

pub const SIGNATURE: &[u8] = b"\x89PNG\r\n\x1a\n";
/// The fields of a chunk lie this near its start.
const FIELD_BYTES: usize = 24;
/// The colour types that a chunk's length depends on.
const GREY: u8 = 0;
const INDEXED: u8 = 3;
const GREY_ALPHA: u8 = 4;
const RGBA: u8 = 6;

#[derive(Clone)]
struct Chunk {
    name: [u8; 4],
    body: Vec<u8>,
}

#[derive(Clone)]
pub struct Chunks(Vec<Chunk>);

impl Chunks {
    /// Nothing unless whole chunks fill the data.
    pub fn of(data: &[u8]) -> Option<Self> {
        let (mut rest, mut chunks) = (data.strip_prefix(SIGNATURE)?, Vec::new());
        while !rest.is_empty() {
            let (whole, after) = rest.split_at_checked(number(rest, 0, 4, true)? + 12)?;
            chunks.push(Chunk { name: whole[4..8].try_into().ok()?, body: whole[8..whole.len() - 4].to_vec() });
            rest = after;
        }
        (!chunks.is_empty()).then_some(Chunks(chunks))
    }

    pub fn file(&self) -> Vec<u8> {
        let mut data = SIGNATURE.to_vec();
        for Chunk { name, body } in &self.0 {
            let checked = [&name[..], body].concat();
            data.extend(
                [&(body.len() as u32).to_be_bytes()[..], &checked, &(crc32(&checked) as u32).to_be_bytes()].concat(),
            );
        }
        data
    }

    fn position(&self, name: &[u8; 4]) -> Option<usize> {
        self.0.iter().position(|chunk| chunk.name == *name)
    }

    /// Adds some of the chunks that the file lacks, each where it may stand.
    pub fn add_optional(&mut self, out: &mut Writer) -> Option<()> {
        let colour = *self.0.first()?.body.get(9)?;
        let palette = self.position(b"PLTE").map_or(0, |at| self.0[at].body.len() / 3);
        out.is_big_endian = true;
        let before_palette = [b"cHRM", b"iCCP", b"sBIT"];
        let others =
            [b"bKGD", b"hIST", b"oFFs", b"pCAL", b"sCAL", b"sPLT", b"sTER", b"tIME", b"eXIf", b"gIFg", b"prVt"];
        for name in before_palette.into_iter().chain(others) {
            let clashes = (name == b"hIST" && palette == 0)
                || (before_palette[..2].contains(&name) && self.position(b"sRGB").is_some());
            if out.sometimes() && !clashes && self.position(name).is_none() {
                let at = if before_palette.contains(&name) { 1 } else { self.position(b"IDAT")? };
                self.0.insert(at, Chunk { name: *name, body: out.part(|out| body(name, colour, palette, out)) });
            }
        }
        Some(())
    }

    /// Spoils one field, one chunk's length or name, or their order.
    pub fn spoil(&mut self, rng: &mut Rng) {
        let (at, other) = (rng.usize(..self.0.len()), rng.usize(..self.0.len()));
        let Chunk { name, body } = &mut self.0[at];
        match rng.u8(..12) {
            0 => drop(self.0.remove(at)),
            1 | 2 => self.0.insert(at, self.0[at].clone()),
            3 | 4 => self.0.swap(at, other),
            5 => name[rng.usize(..name.len())] ^= b'a' ^ b'A',
            6 => body.truncate(rng.usize(..=body.len().saturating_sub(1))),
            roll if roll == 7 || body.is_empty() => body.push(0),
            _ => {
                let place = rng.usize(..body.len().min(FIELD_BYTES));
                body[place] = [0, 1, 9, b' ', b'-', 0x80, 0xff, body[place].wrapping_add(1)][rng.usize(..8)];
            }
        }
    }

    /// The file without each of its optional chunks.
    pub fn thinned(&self) -> impl Iterator<Item = Vec<u8>> {
        (0..self.0.len()).filter(|at| self.0[*at].name[0].is_ascii_lowercase()).map(|at| {
            let mut fewer = self.clone();
            fewer.0.remove(at);
            fewer.file()
        })
    }
}

fn body(name: &[u8; 4], colour: u8, palette: usize, out: &mut Writer) {
    let is_grey = matches!(colour, GREY | GREY_ALPHA);
    let channels = if is_grey { 1 } else { 3 };
    match name {
        b"cHRM" => out.ints(4, &[31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000]),
        b"iCCP" => {
            let mut packer = flate2::write::ZlibEncoder::new(b"profile\0\0".to_vec(), flate2::Compression::none());
            packer.write_all(&out.part(|out| profile(is_grey, out))).expect("to memory");
            out.raw(packer.finish().expect("to memory"));
        }
        b"sBIT" => out.raw(vec![1; channels + usize::from(matches!(colour, GREY_ALPHA | RGBA))]),
        b"bKGD" if colour == INDEXED => out.int(1, 1),
        b"bKGD" => out.ints(2, &vec![1; channels]),
        b"hIST" => out.ints(2, &Vec::from_iter(1..=palette)),
        b"oFFs" => {
            out.ints(4, &[3, 0xffff_fffe]);
            out.any(1, &[0, 1]);
        }
        b"pCAL" => {
            let (equation, parameters) = out.pick(&[(0, 2), (1, 3), (2, 3), (3, 4)]);
            out.raw("depth\0");
            out.ints(4, &[0, 255]);
            out.ints(1, &[equation, parameters]);
            out.raw(["m", "1", "2.5", "-1e2", ".5"][..=parameters].join("\0"));
        }
        b"sCAL" => {
            out.any(1, &[1, 2]);
            let sizes = out.pick(&["1\x002", "0.5\x002.5e-3", "+1E2\x00.25"]);
            out.raw(sizes);
        }
        b"sPLT" => {
            let depth = out.pick(&[8, 16]);
            out.raw("few\0");
            out.int(1, depth);
            for frequency in [2, 1] {
                out.ints(depth / 8, &[10, 20, 30 * frequency, 255]);
                out.int(2, frequency);
            }
        }
        b"sTER" => out.any(1, &[0, 1]),
        b"tIME" => {
            out.any(2, &[2021, 1999]);
            let month = out.within(1..=12);
            out.ints(1, &[month, 4, 5, 6, 7]);
        }
        b"eXIf" => out.raw(b"MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0\x06\0\0\0\0\0\0"),
        b"gIFg" => out.ints(1, &[1, 0, 0, 10]),
        _ => out.raw("private"),
    }
}

/// The header of an ICC profile for a display, with no tags.
fn profile(is_grey: bool, out: &mut Writer) {
    out.ints(4, &[132, 0, 0x0210_0000]);
    out.padded(24, if is_grey { "mntrGRAYXYZ " } else { "mntrRGB XYZ " });
    out.padded(32, "acsp");
    out.ints(4, &[0xf6d6, 0x1_0000, 0xd32d]);
    out.padded(52, "");
}
