//! MessagePack values, in their shortest and in their wider encodings.

use serde::de::{Deserialize, IgnoredAny};

use super::structured::Structured;
use super::writer::Writer;

pub struct Msgpack;

impl Structured for Msgpack {
    type Content = ();
    const NAME: &str = "msgpack";
    const ENDINGS: &[&str] = &[".msgpack", ".mpk"];
    const WORDS: &str = r"msgpack\w*|messagepack";

    fn has_signature(data: &[u8]) -> bool {
        // It has no signature, so only a whole map with a short text as its first key counts.
        let mut rest = data;
        matches!(data, [0x81..=0x8f, 0xa1..=0xbf, ..])
            && {
                let mut reader = rmp_serde::Deserializer::new(&mut rest);
                reader.set_max_depth(MAX_READ_DEPTH);
                IgnoredAny::deserialize(&mut reader).is_ok()
            }
            && rest.is_empty()
    }

    fn write((): &(), out: &mut Writer) {
        out.is_big_endian = true;
        if out.sometimes() { value(0, out) } else { map(0, out) }
    }
}

const MAX_DEPTH: usize = 3;
/// A sample that nests deeper could exhaust the stack.
const MAX_READ_DEPTH: usize = 32;

/// A length within the tag `short`, or after one of the `wide` tags, each with its width.
fn length(count: usize, (short, most): (usize, usize), wide: &[(usize, usize)], out: &mut Writer) {
    if count <= most && !(out.sometimes() && out.sometimes()) {
        return out.int(1, short | count);
    }
    let (tag, width) = out.pick(wide);
    out.int(1, tag);
    out.int(width, count);
}

fn text(text: &str, out: &mut Writer) {
    length(text.len(), (0xa0, 31), &[(0xd9, 1), (0xda, 2), (0xdb, 4)], out);
    out.raw(text);
}

fn map(depth: usize, out: &mut Writer) {
    let count = out.pick(&[1, 2, 3, 4, 0]);
    length(count, (0x80, 15), &[(0xde, 2), (0xdf, 4)], out);
    for key in &["a", "name", "b", "x"][..count] {
        text(key, out);
        value(depth + 1, out);
    }
}

fn value(depth: usize, out: &mut Writer) {
    match out.within(0..=if depth < MAX_DEPTH { 11 } else { 8 }) {
        0 => out.any(1, &[1, 0, 7, 0x7f, 0xff, 0xe0]),
        1 => out.any(1, &[0xc0, 0xc2, 0xc3]),
        2 | 3 => {
            let (first, size) = (out.pick(&[0xcc, 0xd0]), out.within(0..=3));
            let top = 1 << ((8 << size) - 1);
            out.int(1, first + size);
            out.any(1 << size, &[1, 200, top - 1, top, usize::MAX]);
        }
        4 => {
            let number: f64 = out.pick(&[1.5, 0.1, -0.0, 3.0, 1e30, f64::INFINITY, f64::NAN]);
            let forms = [(0xcb, 8, number.to_bits() as usize), (0xca, 4, (number as f32).to_bits() as usize)];
            let (tag, width, bits) = out.pick(&forms);
            out.int(1, tag);
            out.int(width, bits);
        }
        5..=7 => {
            text(out.pick(&["pear", "", "a b", "é日本😀", "\"\n\\\0", "a text of more than thirty-one bytes"]), out)
        }
        8 => {
            // Bytes, a timestamp, and the extensions of an application.
            let (head, size) = out.pick(&[
                (&[0xc4, 3][..], 3),
                (&[0xc5, 0, 0], 0),
                (&[0xd6, 0xff], 4),
                (&[0xd4, 1], 1),
                (&[0xc7, 3, 5], 3),
            ]);
            let body = out.noise(size);
            out.ints(1, head);
            out.raw(body);
        }
        9 => map(depth, out),
        _ => {
            let count = out.pick(&[1, 2, 3, 3, 0, 16]);
            length(count, (0x90, 15), &[(0xdc, 2), (0xdd, 4)], out);
            (0..count).for_each(|_| value(if count > 3 { MAX_DEPTH } else { depth + 1 }, out));
        }
    }
}
