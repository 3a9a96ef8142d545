//! Netpbm images: bitmaps, greys and colours, in text and in binary, and PAM.

use super::contents::{Picture, packed};
use super::structured::Structured;
use super::writer::Writer;

pub struct Netpbm;

impl Structured for Netpbm {
    type Content = Picture;
    const NAME: &str = "netpbm";
    const ENDINGS: &[&str] = &[".pnm", ".ppm", ".pgm", ".pbm", ".pam"];
    const WORDS: &str = r"netpbm|p[bgnp]m|pam (?:image|file)s?|portable (?:any|pix|gray|bit)maps?";

    fn has_signature(data: &[u8]) -> bool {
        matches!(data, [b'P', b'1'..=b'7', b'\n', b'#' | b'W' | b'0'..=b'9', ..])
    }

    fn write(picture: &Picture, out: &mut Writer) {
        let (kind, channels) = out.pick(&[(6, 3), (6, 3), (5, 1), (4, 1), (3, 3), (2, 1), (1, 1), (7, 4), (7, 1)]);
        let is_bitmap = matches!(kind, 1 | 4);
        let most = if is_bitmap { 1 } else { out.pick(&[255, 255, 255, 15, 1, 1000, 65535]) };
        out.magic(format!("P{kind}"));
        let comment = out.pick(&["\n", "\n", "\n# a comment\n"]);
        out.raw(comment);
        let [width, height] = [picture.width, picture.height].map(|side| out.field(side, u32::MAX as usize));
        let header = if is_bitmap {
            format!("{width} {height}\n")
        } else if kind == 7 {
            let (depth, most) = (out.field(channels, 255), out.field(most, 1 << 16));
            let tuple = if channels == 4 { "RGB_ALPHA" } else { "GRAYSCALE" };
            format!("WIDTH {width}\nHEIGHT {height}\nDEPTH {depth}\nMAXVAL {most}\nTUPLTYPE {tuple}\nENDHDR\n")
        } else {
            format!("{width}{}{height}\n{}\n", out.pick(&[" ", " ", "\n", "\t "]), out.field(most, 1 << 16))
        };
        out.raw(header);
        for row in picture.pixels.chunks(picture.width) {
            let parts = row.iter().flat_map(|pixel| picture.colour(*pixel).into_iter().cycle().take(channels));
            let samples = parts.map(|part| (usize::from(part) * (most + 1) / 256) as u16);
            match kind {
                1..=3 => out.raw(samples.map(|sample| sample.to_string()).collect::<Vec<_>>().join(" ") + "\n"),
                4 => out.raw(packed(&samples.map(|sample| sample as u8).collect::<Vec<_>>(), 1)),
                _ => samples.for_each(|sample| out.raw(&sample.to_be_bytes()[usize::from(most < 256)..])),
            }
        }
    }
}
