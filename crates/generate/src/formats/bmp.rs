//! BMP images of each depth and version of header, some of them run-length coded or top-down.

use super::contents::{Picture, packed};
use super::structured::Structured;
use super::writer::Writer;

pub struct Bmp;

impl Structured for Bmp {
    type Content = Picture;
    const NAME: &str = "bmp";
    const ENDINGS: &[&str] = &[".bmp", ".dib"];
    const WORDS: &str = r"bmp\w*|windows bitmaps?";

    fn has_signature(data: &[u8]) -> bool {
        data.starts_with(b"BM") && matches!(data.get(14..18), Some([12 | 40 | 108 | 124, 0, 0, 0]))
    }

    fn write(picture: &Picture, out: &mut Writer) {
        let header = out.pick(&[40, 40, 40, 108, 124, OLDEST_HEADER]);
        let least = if picture.palette.len() == 2 { 1 } else { 4 };
        let bits = out.pick(&[24, least, 8, 24, 16, 32][..if header == OLDEST_HEADER { 3 } else { 6 }]);
        let is_coded = header != OLDEST_HEADER && matches!(bits, 4 | 8) && out.either();
        let is_top_down = header != OLDEST_HEADER && !is_coded && out.sometimes();
        let mut rows: Vec<_> =
            picture.pixels.chunks(picture.width).map(|pixels| row(picture, pixels, bits, is_coded)).collect();
        if !is_top_down {
            rows.reverse();
        }
        let pixels = [rows.concat(), if is_coded { vec![0, 1] } else { Vec::new() }].concat();
        let colours = if bits > 8 {
            0
        } else if header == OLDEST_HEADER {
            1 << bits
        } else {
            picture.palette.len()
        };
        let entry = if header == OLDEST_HEADER { 3 } else { 4 };
        let start = 14 + header + entry * colours;
        out.magic("BM");
        out.ints(4, &[start + pixels.len(), 0, start, header]);
        if header == OLDEST_HEADER {
            out.ints(2, &[picture.width, picture.height, 1, bits]);
        } else {
            out.ints(4, &[picture.width, if is_top_down { picture.height.wrapping_neg() } else { picture.height }]);
            out.ints(2, &[1, bits]);
            let has_masks = header > 40 && bits == 32;
            let compression = if is_coded {
                8 / bits
            } else if has_masks {
                3
            } else {
                0
            };
            out.ints(4, &[compression, pixels.len(), 2835, 2835, colours, 0]);
            if header > 40 {
                out.ints(4, if has_masks { &[0xff_0000, 0xff00, 0xff, 0xff00_0000] } else { &[0; 4] });
                out.padded(header - 56, "BGRs");
            }
        }
        for [red, green, blue] in picture.palette.iter().cycle().take(colours) {
            out.padded(entry, [*blue, *green, *red]);
        }
        out.raw(pixels);
    }
}

/// The size of the header of OS/2.
const OLDEST_HEADER: usize = 12;

fn row(picture: &Picture, pixels: &[u8], bits: usize, is_coded: bool) -> Vec<u8> {
    if is_coded {
        let runs = pixels.chunk_by(u8::eq).flat_map(|run| [run.len() as u8, run[0] * if bits == 4 { 0x11 } else { 1 }]);
        return runs.chain([0, 0]).collect();
    }
    let colours = pixels.iter().map(|pixel| picture.colour(*pixel));
    let narrow = |colour: [u8; 3]| colour.iter().fold(0, |all, part| all << 5 | u16::from(part >> 3));
    let mut row: Vec<u8> = match bits {
        16 => colours.flat_map(|colour| narrow(colour).to_le_bytes()).collect(),
        24 | 32 => colours.flat_map(|[red, green, blue]| [blue, green, red, 255].into_iter().take(bits / 8)).collect(),
        _ => packed(pixels, bits),
    };
    row.resize(row.len().next_multiple_of(4), 0);
    row
}
