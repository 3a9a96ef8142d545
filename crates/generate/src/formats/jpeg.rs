//! JPEG images, baseline and progressive, with Exif and IPTC data, a thumbnail and comments.

use jpeg_encoder::{ColorType, Encoder, SamplingFactor};

use super::contents::Picture;
use super::structured::Content;
use super::structured::Structured;
use super::writer::{Writer, number};

pub struct Jpeg;

impl Structured for Jpeg {
    type Content = Picture;
    const NAME: &str = "jpeg";
    const ENDINGS: &[&str] = &[".jpg", ".jpeg", ".JPG", ".jpe"];
    const WORDS: &str = r"[cd]?jpe?g\w*|exif\w*|jfif";

    fn has_signature(data: &[u8]) -> bool {
        data.starts_with(b"\xff\xd8\xff")
    }

    fn write(picture: &Picture, out: &mut Writer) {
        out.is_big_endian = true;
        let image = encoded(picture, out);
        out.magic(&image[..2]);
        let mut at = 2;
        while let Some(&[0xff, marker]) = image.get(at..at + 2) {
            let end = at + 2 + number(&image, at + 2, 2, true).unwrap_or(2);
            let start = out.at();
            segment(marker, &image[at + 4..end], out);
            // The first bytes of each segment say what its tables are for, and how large the image is.
            (start + 4..out.at().min(start + 13)).for_each(|at| out.expose(at, 1));
            if at == 2 {
                add_metadata(picture, out);
            }
            at = end;
            if marker == START_OF_SCAN {
                break;
            }
        }
        out.magic(&image[at..]);
    }
}

const START_OF_SCAN: u8 = 0xda;

/// The value of an Exif tag.
enum Value {
    Text(&'static str),
    Bytes(&'static [u8]),
    Short(usize),
    Long(usize),
    Ratios(Vec<usize>),
    SignedRatio(i32, usize),
}

fn encoded(picture: &Picture, out: &mut Writer) -> Vec<u8> {
    let mut image = Vec::new();
    let mut encoder = Encoder::new(&mut image, out.pick(&[75, 90, 100, 30, 1]));
    encoder.set_sampling_factor(out.pick(&[
        SamplingFactor::F_1_1,
        SamplingFactor::F_2_2,
        SamplingFactor::F_2_1,
        SamplingFactor::F_1_2,
    ]));
    encoder.set_progressive(out.sometimes());
    // Never both, since the encoder's fitted tables lack the codes that a restart needs.
    if out.sometimes() {
        encoder.set_optimized_huffman_tables(true);
    } else {
        encoder.set_restart_interval(out.pick(&[0, 0, 0, 1, 2]));
    }
    let (colour, channels) =
        out.pick(&[(ColorType::Rgb, 3), (ColorType::Rgb, 3), (ColorType::Rgb, 3), (ColorType::Luma, 1)]);
    let samples: Vec<u8> =
        picture.pixels.iter().flat_map(|pixel| picture.colour(*pixel).into_iter().take(channels)).collect();
    encoder.encode(&samples, picture.width as u16, picture.height as u16, colour).expect("a small picture, to memory");
    image
}

fn segment(marker: u8, body: &[u8], out: &mut Writer) {
    out.magic([0xff, marker]);
    out.int(2, body.len() + 2);
    out.raw(body);
}

fn add_metadata(picture: &Picture, out: &mut Writer) {
    if out.either() || out.either() {
        let exif = out.part(|out| exif(picture, out));
        segment(0xe1, &[b"Exif\0\0", &exif[..]].concat(), out);
    }
    if out.sometimes() {
        segment(0xe1, b"http://ns.adobe.com/xap/1.0/\0<x:xmpmeta xmlns:x='adobe:ns:meta/'/>", out);
    }
    if out.sometimes() {
        let records = out.part(iptc);
        let resource = out.part(|out| {
            out.magic(b"Photoshop 3.0\08BIM\x04\x04\0\0");
            out.int(4, records.len());
            out.raw(records);
            out.align(2);
        });
        segment(0xed, &resource, out);
    }
    if out.sometimes() {
        let comment = out.phrase();
        segment(0xfe, &comment, out);
    }
}

/// Some of the fields that a press photo has, each by its number.
fn iptc(out: &mut Writer) {
    let numbers = [5, 15, 20, 25, 40, 55, 60, 80, 85, 90, 92, 95, 100, 101, 103, 105, 110, 115, 116, 120, 122];
    out.raw(b"\x1c\x02\0\0\x02\0\x04");
    for number in numbers {
        let text = if number == 55 { b"20210304".to_vec() } else { out.phrase() };
        if out.either() {
            out.ints(1, &[0x1c, 2, number]);
            out.int(2, text.len());
            out.raw(text);
        }
    }
}

fn exif(picture: &Picture, out: &mut Writer) {
    use Value::*;
    out.is_big_endian = out.either();
    out.magic(if out.is_big_endian { "MM" } else { "II" });
    out.int(2, 42);
    out.int(4, 8);
    let date = out.pick(&["2021:03:04 05:06:07", "1999:12:31 23:59:59", "0000:00:00 00:00:00"]);
    let mut main = vec![
        (0x010e, Text("pear and fig")),
        (0x010f, Text("Acme")),
        (0x0110, Text(out.pick(&["One", "Model 2 "]))),
        (0x0112, Short(out.within(1..=8))),
        (0x011a, Ratios(vec![72, 1])),
        (0x011b, Ratios(vec![72, 1])),
        (0x0128, Short(out.within(1..=3))),
        (0x0131, Text("Editor 1.0")),
        (0x0132, Text(date)),
        (0x013b, Text("A. Maker")),
        (0x8298, Text("(c) 2021")),
    ];
    let mut photo = vec![
        (0x829a, Ratios(vec![out.pick(&[1, 10, 300]), out.pick(&[125, 3, 1])])),
        (0x829d, Ratios(vec![out.within(10..=220), 10])),
        (0x8822, Short(out.within(0..=8))),
        (0x8827, Short(out.pick(&[100, 6400]))),
        (0x9000, Bytes(b"0230")),
        (0x9003, Text(date)),
        (0x9004, Text(date)),
        (0x9201, SignedRatio(out.pick(&[7, -1]), 1)),
        (0x9202, Ratios(vec![out.within(1..=8), 1])),
        (0x9204, SignedRatio(out.pick(&[0, -2, 1]), 3)),
        (0x9206, Ratios(vec![out.pick(&[25, 0, 0xffff_ffff]), 10])),
        (0x9207, Short(out.within(0..=6))),
        (0x9208, Short(out.within(0..=24))),
        (0x9209, Short(out.pick(&[0, 1, 5, 7, 9, 0x0d, 0x0f, 0x10, 0x18, 0x19, 0x1d, 0x1f, 0x41, 0x49, 0x59]))),
        (0x920a, Ratios(vec![out.within(4..=300), 1])),
        (0x927c, Bytes(b"a maker's note")),
        (0x9286, Bytes(b"ASCII\0\0\0a comment")),
        (0xa001, Short(out.pick(&[1, 0xffff]))),
        (0xa002, Long(picture.width)),
        (0xa003, Long(picture.height)),
        (0xa20e, Ratios(vec![out.within(1..=4000), 1])),
        (0xa210, Short(out.within(1..=5))),
        (0xa402, Short(out.within(0..=2))),
        (0xa403, Short(out.within(0..=1))),
        (0xa404, Ratios(vec![out.within(0..=4), 2])),
        (0xa405, Short(out.pick(&[0, 35, 200]))),
        (0xa40c, Short(out.within(0..=3))),
    ];
    main.retain(|_| !out.sometimes());
    photo.retain(|_| !out.sometimes());
    let mut inner = vec![(0x8769, photo)];
    if out.sometimes() {
        let mut angle = || Ratios(vec![out.within(0..=89), 1, 30, 1, 1525, 100]);
        let (latitude, longitude) = (angle(), angle());
        let mut place = vec![(1, Text(out.pick(&["N", "S"]))), (2, latitude), (3, Text("W")), (4, longitude)];
        place.extend([(5, Bytes(out.pick(&[b"\0", b"\x01"]))), (6, Ratios(vec![1234, 10]))]);
        inner.push((0x8825, place));
    }
    let first_pointer = main.len();
    main.extend(inner.iter().map(|(tag, _)| (*tag, Long(0))));
    let places = directory(&main, out);
    for (place, (_, tags)) in places[first_pointer..].iter().zip(&inner) {
        out.set(*place, 4, out.at());
        directory(tags, out);
    }
    if out.sometimes() {
        let thumbnail = encoded(&Picture::invent(&mut Writer::default()), &mut Writer::default());
        out.set(places[main.len()], 4, out.at());
        let places = directory(&[(0x0103, Short(6)), (0x0201, Long(0)), (0x0202, Long(thumbnail.len()))], out);
        out.set(places[1], 4, out.at());
        out.raw(thumbnail);
    }
}

/// Gives the place of each tag's value, and last that of the offset of the next directory.
fn directory(tags: &[(usize, Value)], out: &mut Writer) -> Vec<usize> {
    out.int(2, tags.len());
    let (after, mut long_values, mut places) = (out.at() + 12 * tags.len() + 4, Vec::new(), Vec::new());
    for (tag, value) in tags {
        let (kind, size, bytes) = match value {
            Value::Text(text) => (2, 1, format!("{text}\0").into()),
            Value::Bytes(bytes) => (7, 1, bytes.to_vec()),
            Value::Short(value) => (3, 2, out.part(|out| out.int(2, *value))),
            Value::Long(value) => (4, 4, out.part(|out| out.int(4, *value))),
            Value::SignedRatio(above, below) => (10, 8, out.part(|out| out.ints(4, &[*above as u32 as usize, *below]))),
            Value::Ratios(terms) => (5, 8, out.part(|out| out.ints(4, terms))),
        };
        out.ints(2, &[*tag, kind]);
        out.int(4, bytes.len() / size);
        places.push(out.at());
        if bytes.len() <= 4 {
            out.padded(4, bytes);
        } else {
            out.int(4, after + long_values.len());
            long_values.extend(bytes);
            long_values.resize(long_values.len().next_multiple_of(2), 0);
        }
    }
    places.push(out.at());
    out.int(4, 0);
    out.raw(long_values);
    places
}
