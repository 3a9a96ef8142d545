//! PNG images of every colour type and depth, with and without the optional chunks.

use std::io::{Cursor, Write};

use fastrand::Rng;
use png::text_metadata::{ITXtChunk, TEXtChunk, ZTXtChunk};
use png::{BitDepth, ColorType, Decoder, Encoder, Filter, Info, Limits, PixelDimensions, ScaledFloat};

use super::png_chunks::{Chunks, SIGNATURE};
use super::writer::Writer;
use super::{Format, RARE};
use crate::{Grammar, one_in};

/// Mostly large enough for any rectangle that `shapes` makes, and sometimes a pixel, a strip or an odd size.
const SIDES: [u32; 12] = [16, 16, 16, 16, 17, 20, 24, 32, 33, 1, 2, 7];
/// A larger sample is passed on as it is, since to encode it anew would slow the search.
const MAX_DECODED_BYTES: usize = 1 << 20;
/// How often an image has each optional part.
const OPTIONAL_ONE_IN: u32 = 6;
/// One that is repeated is likelier.
const KINDS: [(ColorType, &[u8]); 7] = [
    (ColorType::Rgb, &[8, 8, 8, 16]),
    (ColorType::Rgb, &[8]),
    (ColorType::Rgba, &[8, 8, 8, 16]),
    (ColorType::Rgba, &[8]),
    (ColorType::Indexed, &[1, 2, 4, 8]),
    (ColorType::Grayscale, &[1, 2, 4, 8, 8, 16]),
    (ColorType::GrayscaleAlpha, &[8, 16]),
];
/// Where each of the seven passes of an interlaced image begins and how it steps, across and down.
const PASSES: [[usize; 4]; 7] =
    [[0, 8, 0, 8], [4, 8, 0, 8], [0, 4, 4, 8], [2, 4, 0, 4], [0, 2, 2, 4], [1, 2, 0, 2], [0, 1, 1, 2]];

pub struct Png;

#[derive(Clone)]
struct Image {
    info: Info<'static>,
    /// Each row has the samples of its pixels, one after another.
    rows: Vec<Vec<u16>>,
}

impl Format for Png {
    fn name(&self) -> &'static str {
        "png"
    }

    fn endings(&self) -> &'static [&'static str] {
        &[".png"]
    }

    fn prior(&self) -> f64 {
        RARE
    }

    fn words(&self) -> Option<&'static str> {
        Some(r"png\w*|images?|pictures?|photos?")
    }

    fn recognises(&self, data: &[u8]) -> bool {
        data.starts_with(SIGNATURE)
    }

    fn make(&self, _: &Grammar, rng: &mut Rng) -> Vec<u8> {
        let (colour, depths) = KINDS[rng.usize(..KINDS.len())];
        let mut info = Info::with_size(SIDES[rng.usize(..SIDES.len())], SIDES[rng.usize(..SIDES.len())]);
        info.color_type = colour;
        info.bit_depth = BitDepth::from_u8(depths[rng.usize(..depths.len())]).unwrap_or(BitDepth::Eight);
        if colour == ColorType::Indexed {
            let colours = rng.usize(2..=1 << info.bit_depth as u8);
            info.palette = Some((0..3 * colours).map(|_| rng.u8(..)).collect());
        }
        add_optional_parts(&mut info, rng);
        let filters = [Filter::Adaptive, Filter::NoFilter, Filter::Sub, Filter::Up, Filter::Avg, Filter::Paeth];
        let data = Image::painted(info, rng).encode(filters[rng.usize(..filters.len())]).unwrap_or_default();
        let Some(mut chunks) = Chunks::of(&data).filter(|_| rng.bool()) else { return data };
        chunks.add_optional(&mut Writer::new(None, rng.u64(..)));
        chunks.file()
    }

    /// About half of the changes leave a valid image.
    fn mutate(&self, data: &mut Vec<u8>, grammar: &Grammar, rng: &mut Rng) {
        if let Some(mut chunks) = Chunks::of(data).filter(|_| !one_in(3, rng)) {
            match one_in(4, rng) {
                true => _ = chunks.add_optional(&mut Writer::new(None, rng.u64(..))),
                false => chunks.spoil(rng),
            }
            return *data = chunks.file();
        }
        let Some(mut image) = Image::decode(data) else { return *data = self.make(grammar, rng) };
        let at = rng.usize(SIGNATURE.len()..data.len());
        match rng.u8(..6) {
            0 => return data.truncate(at),
            1 => return data[at] ^= 1 << rng.u8(..8),
            2 => return data.extend(b"trailing"),
            3 => image = Image::painted(image.info, rng),
            4 => image = image.cropped(rng.u32(1..=image.info.width), rng.u32(1..=image.info.height)),
            _ => add_optional_parts(&mut image.info, rng),
        }
        *data = image.encode(Filter::Adaptive).unwrap_or_default();
    }

    fn shrink(&self, data: &[u8]) -> Vec<Vec<u8>> {
        let thinned: Vec<_> = Chunks::of(data).iter().flat_map(Chunks::thinned).collect();
        let Some(image) = Image::decode(data) else { return thinned };
        let (width, height) = (image.info.width, image.info.height);
        let mut bare = Info::with_size(width, height);
        (bare.color_type, bare.bit_depth) = (image.info.color_type, image.info.bit_depth);
        bare.palette.clone_from(&image.info.palette);
        let simpler = [
            image.cropped(1, 1),
            Image { info: bare, rows: image.rows.clone() },
            image.cropped(width.div_ceil(2), height),
            image.cropped(width, height.div_ceil(2)),
            Image { rows: image.rows.iter().map(|row| vec![0; row.len()]).collect(), info: image.info.clone() },
        ];
        simpler.iter().filter_map(|image| image.encode(Filter::NoFilter)).chain(thinned).collect()
    }
}

fn add_optional_parts(info: &mut Info, rng: &mut Rng) {
    let mut wants = || one_in(OPTIONAL_ONE_IN, rng);
    info.interlaced ^= wants();
    if wants() {
        info.trns = match info.color_type {
            ColorType::Indexed => Some(vec![0, 128].into()),
            ColorType::Grayscale | ColorType::Rgb => Some(vec![0; 2 * info.color_type.samples()].into()),
            _ => None,
        };
    }
    if wants() {
        info.source_gamma = Some(ScaledFloat::new(1.0 / 2.2));
    } else if wants() {
        info.srgb = Some(png::SrgbRenderingIntent::Perceptual);
    }
    if wants() {
        info.pixel_dims = Some(PixelDimensions { xppu: 2835, yppu: 2835, unit: png::Unit::Meter });
    }
    info.uncompressed_latin1_text.extend(wants().then(|| TEXtChunk::new("Title", "pear")));
    info.compressed_latin1_text.extend(wants().then(|| ZTXtChunk::new("Comment", "apple and fig")));
    info.utf8_text.extend(wants().then(|| ITXtChunk::new("Author", "Zoë")));
}

impl Image {
    /// One colour, gradients, squares, a few colours, or noise.
    fn painted(info: Info<'static>, rng: &mut Rng) -> Image {
        let (width, height, channels) = (info.width as usize, info.height as usize, info.color_type.samples());
        let indexes = info.palette.as_ref().filter(|_| info.color_type == ColorType::Indexed);
        let levels = indexes.map_or(usize::MAX, |palette| palette.len() / 3).clamp(1, 1 << info.bit_depth as u8);
        let colours: Vec<Vec<usize>> = (0..4).map(|_| (0..channels).map(|_| rng.usize(..levels)).collect()).collect();
        let (style, square, is_opaque) = (rng.u8(..5), rng.usize(1..=8), rng.bool());
        let mut pixel = |x: usize, y: usize| {
            let mut samples = match style {
                0 => colours[0].clone(),
                1 => [x * levels / width, y * levels / height].into_iter().cycle().take(channels).collect(),
                2 => colours[(x / square + y / square) % 2].clone(),
                3 => colours[rng.usize(..colours.len())].clone(),
                _ => (0..channels).map(|_| rng.usize(..levels)).collect(),
            };
            if is_opaque && matches!(info.color_type, ColorType::Rgba | ColorType::GrayscaleAlpha) {
                samples[channels - 1] = levels - 1;
            }
            samples.into_iter().map(|sample| sample as u16)
        };
        let rows = (0..height).map(|y| (0..width).flat_map(|x| pixel(x, y)).collect()).collect();
        Image { info, rows }
    }

    fn cropped(&self, width: u32, height: u32) -> Image {
        let mut info = self.info.clone();
        (info.width, info.height) = (width, height);
        let length = width as usize * info.color_type.samples();
        Image { rows: self.rows[..height as usize].iter().map(|row| row[..length].to_vec()).collect(), info }
    }

    fn decode(data: &[u8]) -> Option<Image> {
        let decoder = Decoder::new_with_limits(Cursor::new(data), Limits { bytes: MAX_DECODED_BYTES });
        let mut reader = decoder.read_info().ok().filter(|reader| !reader.info().is_animated())?;
        let mut bytes = vec![0; reader.output_buffer_size().filter(|size| *size <= MAX_DECODED_BYTES)?];
        let frame = reader.next_frame(&mut bytes).ok()?;
        let mut info = reader.info().clone();
        // The decoder narrows a transparent colour to the image's depth, and the encoder takes it as stored.
        if info.color_type != ColorType::Indexed && info.bit_depth != BitDepth::Sixteen {
            info.trns = info.trns.map(|colour| colour.iter().flat_map(|sample| [0, *sample]).collect());
        }
        let (depth, length) = (info.bit_depth as usize, info.width as usize * info.color_type.samples());
        let sample = |row: &[u8], at: usize| match depth {
            16 => u16::from_be_bytes([row[2 * at], row[2 * at + 1]]),
            _ => u16::from(row[at * depth / 8] << (at * depth % 8) >> (8 - depth)),
        };
        let rows = bytes.chunks(frame.line_size).map(|row| (0..length).map(|at| sample(row, at)).collect()).collect();
        Some(Image { info, rows })
    }

    fn packed(&self, samples: &[u16]) -> Vec<u8> {
        match self.info.bit_depth as usize {
            16 => samples.iter().flat_map(|sample| sample.to_be_bytes()).collect(),
            depth => {
                let byte =
                    |group: &[u16]| (1..).zip(group).map(|(at, sample)| (*sample as u8) << (8 - at * depth)).sum();
                samples.chunks(8 / depth).map(byte).collect()
            }
        }
    }

    fn encode(&self, filter: Filter) -> Option<Vec<u8>> {
        let mut data = Vec::new();
        let mut encoder = Encoder::with_info(&mut data, self.info.clone()).ok()?;
        encoder.set_filter(filter);
        let mut writer = encoder.write_header().ok()?;
        if self.info.interlaced {
            writer.write_chunk(png::chunk::IDAT, &self.interlaced()?).ok()?;
        } else {
            writer.write_image_data(&self.rows.iter().flat_map(|row| self.packed(row)).collect::<Vec<_>>()).ok()?;
        }
        writer.finish().ok()?;
        Some(data)
    }

    /// The encoder cannot interlace.
    fn interlaced(&self) -> Option<Vec<u8>> {
        let mut packer = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
        for [left, across, top, down] in PASSES.into_iter().filter(|pass| pass[0] < self.info.width as usize) {
            for row in self.rows.iter().skip(top).step_by(down) {
                let pixels = row.chunks(self.info.color_type.samples()).skip(left).step_by(across);
                let unfiltered = [vec![0], self.packed(&pixels.flatten().copied().collect::<Vec<_>>())];
                packer.write_all(&unfiltered.concat()).ok()?;
            }
        }
        packer.finish().ok()
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use model::Vocabulary;

    use super::*;

    #[test]
    fn images_of_every_kind_are_valid_and_stay_so_as_they_shrink() {
        let (grammar, rng) = (Grammar::new(&Vocabulary::default(), &[]), &mut Rng::with_seed(1));
        let (mut kinds, mut survivors) = (HashSet::new(), 0);
        for _ in 0..150 {
            let mut data = Png.make(&grammar, rng);
            let image = Image::decode(&data).unwrap();
            kinds.insert((image.info.color_type as u8, image.info.bit_depth as u8));
            let mut other = image.clone();
            other.info.interlaced ^= true;
            assert_eq!(Image::decode(&other.encode(Filter::Sub).unwrap()).unwrap().rows, image.rows);
            let sizes: Vec<_> = Png.shrink(&data).iter().map(|data| Image::decode(data).unwrap().info.size()).collect();
            assert_eq!((sizes[0], sizes[1]), ((1, 1), image.info.size()));
            Png.mutate(&mut data, &grammar, rng);
            survivors += usize::from(Image::decode(&data).is_some());
        }
        assert_eq!(kinds.len(), 15);
        assert!((75..140).contains(&survivors), "{survivors}");
    }
}
