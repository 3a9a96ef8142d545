//! xz files, with each kind of check, filters before LZMA2, and sometimes two streams.

use std::io::Write;
use std::ops::Range;

use lzma_rust2::{CheckType, FilterType, XzOptions, XzReader, XzWriter};

use super::contents::{Payload, unpacked};
use super::structured::Structured;
use super::writer::{Writer, crc32, number};

pub struct Xz;

impl Structured for Xz {
    type Content = Payload;
    const NAME: &str = "xz";
    const ENDINGS: &[&str] = &[".xz", ".txt.xz", ".txz", ".tar.xz"];
    const TARBALL_ENDINGS: usize = 2;
    const WORDS: &str = r"(?:un|t)?xz|xzcat|lzma2?";

    fn has_signature(data: &[u8]) -> bool {
        data.starts_with(b"\xfd7zXZ\0")
    }

    fn write(Payload(data): &Payload, out: &mut Writer) {
        let (first, second) = data.split_at(if out.sometimes() { data.len() / 2 } else { 0 });
        for data in [first].into_iter().filter(|first| !first.is_empty()).chain([second]) {
            let stream = out.part(|out| _ = stream(data, out));
            out.raw(stream);
            if out.sometimes() {
                out.int(4, 0);
            }
        }
    }

    fn read(data: &[u8]) -> Option<Payload> {
        unpacked(XzReader::new_mem_limit(data, true, MAX_MEMORY_KB)).map(Payload)
    }
}

/// Enough for a sample made with the default preset.
const MAX_MEMORY_KB: u32 = 10 << 10;
/// The least that the format allows, and the quickest to set up.
const DICTIONARY_BYTES: u32 = 4096;

fn stream(data: &[u8], out: &mut Writer) -> Option<()> {
    let mut options = XzOptions::with_preset(0);
    let lzma = &mut options.lzma_options;
    lzma.dict_size = DICTIONARY_BYTES;
    (lzma.lc, lzma.lp, lzma.pb) = out.pick(&[(3, 0, 2), (3, 0, 2), (0, 2, 0), (4, 0, 4)]);
    options.check_type = out.pick(&[CheckType::Crc64, CheckType::Crc32, CheckType::Sha256, CheckType::None]);
    if out.sometimes() {
        let (filter, property) = out.pick(&[(FilterType::Delta, 1), (FilterType::BcjX86, 0), (FilterType::BcjArm, 0)]);
        options.prepend_pre_filter(filter, property);
    }
    let mut encoder = XzWriter::new(Vec::new(), options).ok()?;
    encoder.write_all(data).ok()?;
    out.raw(encoder.finish().ok()?);

    let footer = out.at() - 12;
    let index = footer - 4 * (number(&out.bytes, footer + 4, 4, false)? + 1);
    let block_checksum = 12 + 4 * usize::from(out.bytes[12]);
    let mut guarded = |fields: Range<usize>, checksum: usize| {
        fields.clone().for_each(|at| out.expose(at, 1));
        out.set(checksum, 4, crc32(&out.bytes[fields]));
    };
    guarded(6..8, 8);
    guarded(index..footer - 4, footer - 4);
    guarded(footer + 4..footer + 10, footer);
    if index > 12 {
        guarded(12..block_checksum, block_checksum);
        out.expose(block_checksum + 4, 1);
        out.expose(index - 1, 1);
    }
    Some(())
}
