//! bzip2 files of one or two streams.

use std::io::Read;

use bzip2::Compression;
use bzip2::read::{BzEncoder, MultiBzDecoder};

use super::contents::{Payload, unpacked};
use super::structured::Structured;
use super::writer::Writer;

pub struct Bzip2;

impl Structured for Bzip2 {
    type Content = Payload;
    const NAME: &str = "bzip2";
    const ENDINGS: &[&str] = &[".bz2", ".txt.bz2", ".bz", ".tbz2", ".tar.bz2", ".tbz"];
    const TARBALL_ENDINGS: usize = 3;
    const WORDS: &str = r"bzip2?|bunzip2|t?bz2|bzcat";

    fn has_signature(data: &[u8]) -> bool {
        matches!(data, [b'B', b'Z', b'h', b'1'..=b'9', 0x31 | 0x17, ..])
    }

    fn write(Payload(data): &Payload, out: &mut Writer) {
        let (first, second) = data.split_at(if out.sometimes() { data.len() / 2 } else { 0 });
        if !first.is_empty() {
            stream(first, out);
        }
        stream(second, out);
    }

    fn read(data: &[u8]) -> Option<Payload> {
        unpacked(MultiBzDecoder::new(data)).map(Payload)
    }
}

pub fn stream(data: &[u8], out: &mut Writer) {
    let start = out.at();
    // The least block size is the quickest to set up, and its blocks are valid under any other.
    _ = BzEncoder::new(data, Compression::fast()).read_to_end(&mut out.bytes);
    let size = out.pick(b"9915");
    out.set(start + 3, 1, size.into());
    // The signature, then a block's signature, checksum, origin and map of bytes.
    for (at, width) in [(0, 3), (4, 6), (10, 4), (14, 1), (15, 2), (17, 2)] {
        out.expose(start + at, width);
    }
    // Within the checksum of the stream.
    out.expose(out.at() - 3, 1);
}
