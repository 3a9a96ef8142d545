//! WAV sounds of each usual encoding, with the optional chunks.

use super::structured::Structured;
use super::writer::Writer;

pub struct Wav;

impl Structured for Wav {
    type Content = ();
    const NAME: &str = "wav";
    const ENDINGS: &[&str] = &[".wav", ".wave", ".WAV"];
    const WORDS: &str = r"wav|wave files?|riff|pcm|(?:audio|sound) files?";

    fn has_signature(data: &[u8]) -> bool {
        data.starts_with(b"RIFF") && data.get(8..12) == Some(b"WAVE")
    }

    fn write((): &(), out: &mut Writer) {
        let encodings = [
            (PCM, 2),
            (PCM, 2),
            (PCM, 2),
            (PCM, 1),
            (PCM, 3),
            (PCM, 4),
            (FLOAT, 4),
            (FLOAT, 8),
            (A_LAW, 1),
            (MU_LAW, 1),
        ];
        let (encoding, width) = out.pick(&encodings);
        let (channels, rate) = (out.pick(&[1, 1, 2, 2, 6]), out.pick(&[8000, 44100, 44100, 48000, 11025]));
        let (frames, is_extensible) = (out.pick(&[1, 16, 33, 100, 200, 0]), encoding == PCM && out.sometimes());
        chunk("RIFF", out, |out| {
            out.magic("WAVE");
            chunk("fmt ", out, |out| {
                out.ints(2, &[if is_extensible { 0xfffe } else { encoding }, channels]);
                out.ints(4, &[rate, rate * channels * width]);
                out.ints(2, &[channels * width, 8 * width]);
                if is_extensible {
                    out.ints(2, &[22, 8 * width]);
                    out.ints(4, &[(1 << channels) - 1, encoding]);
                    out.magic(b"\0\0\x10\0\x80\0\0\xaa\0\x38\x9b\x71");
                } else if encoding != PCM {
                    out.int(2, 0);
                }
            });
            if encoding != PCM {
                chunk("fact", out, |out| out.int(4, frames));
            }
            if out.sometimes() {
                chunk("JUNK", out, |out| out.raw([0; 3]));
            }
            let is_tagged_first = out.sometimes();
            if is_tagged_first {
                tags(out);
            }
            chunk("data", out, |out| samples(encoding, width, frames * channels, out));
            if !is_tagged_first && out.sometimes() {
                tags(out);
            }
        });
    }
}

const PCM: usize = 1;
const FLOAT: usize = 3;
const A_LAW: usize = 6;
const MU_LAW: usize = 7;

fn chunk(tag: &str, out: &mut Writer, write: impl FnOnce(&mut Writer)) {
    let body = out.part(write);
    out.magic(tag);
    out.int(4, body.len());
    out.raw(body);
    out.align(2);
}

fn tags(out: &mut Writer) {
    chunk("LIST", out, |out| {
        out.magic("INFO");
        for tag in &["INAM", "IART", "ICMT"][..out.within(1..=3)] {
            let text = [out.phrase(), vec![0]].concat();
            chunk(tag, out, |out| out.raw(text));
        }
    });
}

/// Silence, a saw, a square at full scale, or noise.
fn samples(encoding: usize, width: usize, count: usize, out: &mut Writer) {
    let (style, period) = (out.within(0..=3), out.within(2..=40));
    for at in 0..count {
        let phase = (at % period) as f64 / period as f64;
        let level = match style {
            0 => 0.0,
            1 => phase - 0.5,
            2 => (phase - 0.5).signum(),
            _ => out.within(0..=2000) as f64 / 1000.0 - 1.0,
        };
        let whole = ((level * f64::from(i32::MAX)) as i32).to_le_bytes();
        match (encoding, width) {
            (FLOAT, 4) => out.raw((level as f32).to_le_bytes()),
            (FLOAT, _) => out.raw(level.to_le_bytes()),
            (_, 1) => out.raw([whole[3] ^ 0x80]),
            _ => out.raw(&whole[4 - width..]),
        }
    }
}
