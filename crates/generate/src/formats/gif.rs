//! GIF images, still and animated, with local palettes, interlacing and each extension.

use weezl::BitOrder;
use weezl::encode::Encoder;

use super::contents::Picture;
use super::structured::Structured;
use super::writer::Writer;

pub struct Gif;

impl Structured for Gif {
    type Content = Picture;
    const NAME: &str = "gif";
    const ENDINGS: &[&str] = &[".gif"];
    const WORDS: &str = r"gif\w{0,3}";

    fn has_signature(data: &[u8]) -> bool {
        data.starts_with(b"GIF87a") || data.starts_with(b"GIF89a")
    }

    fn write(picture: &Picture, out: &mut Writer) {
        let (frames, is_old, has_palette) = (out.pick(&[1, 1, 2, 3, 5]), out.sometimes(), !out.sometimes());
        out.magic(if is_old { "GIF87a" } else { "GIF89a" });
        out.ints(2, &[picture.width, picture.height]);
        out.int(1, 0x70 | if has_palette { palette_flags(picture) } else { 0 });
        out.any(1, &[0, 1]);
        out.any(1, &[0, 0, 49]);
        if has_palette {
            out.raw(picture.palette.concat());
        }
        if !is_old && frames > 1 && !out.sometimes() {
            let loops = out.pick(&[0, 1, 3]);
            extension(0xff, &[b"NETSCAPE2.0", &[1, loops, 0]], out);
        }
        for number in 0..frames {
            if !is_old && out.sometimes() {
                extension(0xfe, &[b"a comment"], out);
            }
            if !is_old && (frames > 1 || out.sometimes()) {
                let (disposal, is_transparent) = (out.within(0..=3) as u8, out.sometimes());
                let control =
                    [disposal << 2 | u8::from(is_transparent), out.pick(&[10, 0, 1, 200]), 0, out.pick(&[0, 1])];
                extension(0xf9, &[&control], out);
            }
            frame(picture, number, has_palette, out);
        }
        out.magic(";");
    }
}

fn palette_flags(picture: &Picture) -> usize {
    0x80 | (picture.palette.len().ilog2() as usize - 1)
}

fn extension(label: usize, pieces: &[&[u8]], out: &mut Writer) {
    out.ints(1, &[0x21, label]);
    blocks(pieces.iter().copied(), out);
}

fn blocks<'a>(pieces: impl Iterator<Item = &'a [u8]>, out: &mut Writer) {
    for piece in pieces {
        out.int(1, piece.len());
        out.raw(piece);
    }
    out.int(1, 0);
}

/// Later frames have other colours, and may cover only a part.
fn frame(picture: &Picture, number: usize, has_global_palette: bool, out: &mut Writer) {
    let mut start = |side: usize| if number > 0 && out.either() { out.within(0..=side - 1) } else { 0 };
    let (left, top) = (start(picture.width), start(picture.height));
    let (width, height) = (picture.width - left, picture.height - top);
    let (has_palette, is_interlaced) = (!has_global_palette || out.sometimes(), out.sometimes());
    out.magic(",");
    out.ints(2, &[left, top, width, height]);
    out.int(1, usize::from(is_interlaced) << 6 | if has_palette { palette_flags(picture) } else { 0 });
    if has_palette {
        picture.palette.iter().rev().for_each(|colour| out.raw(colour));
    }
    let passes: &[_] = if is_interlaced { &[(0, 8), (4, 8), (2, 4), (1, 2)] } else { &[(0, 1)] };
    let rows = passes.iter().flat_map(|(first, step)| (*first..height).step_by(*step));
    let pixels = rows.flat_map(|row| &picture.pixels[row * picture.width..][..width]);
    let pixels: Vec<u8> = pixels.map(|pixel| (pixel + number as u8) % picture.palette.len() as u8).collect();
    let bits = picture.palette.len().ilog2().max(2) as u8;
    out.int(1, bits.into());
    let codes = Encoder::new(BitOrder::Lsb, bits).encode(&pixels).unwrap_or_default();
    blocks(codes.chunks(out.pick(&[255, 255, 16])), out);
}
