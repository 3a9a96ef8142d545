//! gzip files, with each optional part of the header and sometimes two members.

use std::io::Read;

use flate2::Compression;
use flate2::read::{DeflateEncoder, MultiGzDecoder};

use super::contents::{Payload, TIMES, unpacked};
use super::structured::Structured;
use super::writer::{Writer, crc32};

pub struct Gzip;

impl Structured for Gzip {
    type Content = Payload;
    const NAME: &str = "gzip";
    const ENDINGS: &[&str] = &[".gz", ".txt.gz", ".z", ".tgz", ".tar.gz", ".taz"];
    const TARBALL_ENDINGS: usize = 3;
    const WORDS: &str = r"gzip\w*|gunzip|t?gz|zcat";

    fn has_signature(data: &[u8]) -> bool {
        data.starts_with(b"\x1f\x8b")
    }

    fn write(Payload(data): &Payload, out: &mut Writer) {
        let (first, second) = data.split_at(if out.sometimes() { data.len() / 2 } else { 0 });
        if !first.is_empty() {
            member(first, out);
        }
        member(second, out);
    }

    fn read(data: &[u8]) -> Option<Payload> {
        unpacked(MultiGzDecoder::new(data)).map(Payload)
    }
}

fn member(data: &[u8], out: &mut Writer) {
    let start = out.at();
    let flags = [out.sometimes(), out.sometimes(), out.sometimes(), out.either(), out.sometimes()];
    let [_is_text, has_checksum, has_extra, has_name, has_comment] = flags;
    out.magic(b"\x1f\x8b");
    out.ints(1, &[8, flags.iter().rev().fold(0, |bits, flag| bits << 1 | usize::from(*flag))]);
    out.any(4, &TIMES);
    out.any(1, &[0, 2, 4]);
    out.any(1, &[3, 3, 0, 255]);
    if has_extra {
        out.ints(2, &[6, usize::from(u16::from_le_bytes(*b"Ap")), 2, 1]);
    }
    if has_name {
        let name = out.pick(&["a.txt\0", "other\0", "d/é b.txt\0"]);
        out.magic(name);
    }
    if has_comment {
        out.magic("a comment\0");
    }
    if has_checksum {
        out.int(2, crc32(&out.bytes[start..]));
    }
    let deflated = deflated(data, out);
    out.magic(deflated);
    out.ints(4, &[crc32(data), data.len()]);
}

pub fn deflated(data: &[u8], out: &mut Writer) -> Vec<u8> {
    let mut packed = Vec::new();
    _ = DeflateEncoder::new(data, Compression::new(out.pick(&[6, 9, 1, 0]))).read_to_end(&mut packed);
    packed
}
