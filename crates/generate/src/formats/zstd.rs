//! Zstandard files, with each kind of block and header, and frames that are to be skipped.

use ruzstd::decoding::StreamingDecoder;
use ruzstd::encoding::{CompressionLevel, compress_to_vec};

use super::contents::{Payload, unpacked};
use super::structured::Structured;
use super::writer::Writer;

pub struct Zstd;

impl Structured for Zstd {
    type Content = Payload;
    const NAME: &str = "zstd";
    const ENDINGS: &[&str] = &[".zst", ".txt.zst", ".zstd", ".tzst", ".tar.zst"];
    const TARBALL_ENDINGS: usize = 2;
    const WORDS: &str = r"(?:un)?zstd\w*|zstandard|t?zst";

    fn has_signature(data: &[u8]) -> bool {
        data.starts_with(SIGNATURE)
    }

    fn write(Payload(data): &Payload, out: &mut Writer) {
        frame(data, out);
        if out.sometimes() {
            out.ints(4, &[SKIPPABLE, 4, 0]);
        }
        if out.sometimes() {
            frame(b"more\n", out);
        }
    }

    fn read(data: &[u8]) -> Option<Payload> {
        unpacked(StreamingDecoder::new(data).ok()?).map(Payload)
    }
}

const SIGNATURE: &[u8] = b"\x28\xb5\x2f\xfd";
const SKIPPABLE: usize = 0x184d_2a50;
/// The encoder writes the signature, the flags and the window's size, then the blocks and a checksum.
const ENCODED_HEADER_BYTES: usize = 6;

fn frame(data: &[u8], out: &mut Writer) {
    let is_stored = data.is_empty() || out.sometimes();
    let encoded =
        compress_to_vec(data, if is_stored { CompressionLevel::Uncompressed } else { CompressionLevel::Fastest });
    let (blocks, checksum) = encoded[ENCODED_HEADER_BYTES..].split_at(encoded.len() - ENCODED_HEADER_BYTES - 4);
    let (is_one_segment, has_checksum) = (is_stored && out.either(), !out.sometimes());
    let (size_flag, size_width) = match out.pick(&[(0, 0), (2, 4), (3, 8)]) {
        (0, _) if is_one_segment => {
            if data.len() < 256 {
                (0, 1)
            } else {
                (2, 4)
            }
        }
        chosen => chosen,
    };
    out.magic(SIGNATURE);
    out.int(1, size_flag << 6 | usize::from(is_one_segment) << 5 | usize::from(has_checksum) << 2);
    if !is_one_segment {
        out.any(1, &[0x38, 0x58, 0x3b]);
    }
    if size_width > 0 {
        out.int(size_width, data.len());
    }
    if is_stored && !data.is_empty() {
        let pieces = data.chunks(data.len().div_ceil(out.within(1..=4)));
        for (left, piece) in (0..pieces.len()).rev().zip(pieces) {
            let is_run = piece.iter().all(|byte| *byte == piece[0]);
            out.int(3, piece.len() << 3 | usize::from(is_run) << 1 | usize::from(left == 0));
            out.raw(if is_run { &piece[..1] } else { piece });
        }
    } else {
        let start = out.at();
        out.raw(blocks);
        out.expose(start, 3);
        out.expose(start + 3, 1);
    }
    if has_checksum {
        out.magic(checksum);
    }
}
