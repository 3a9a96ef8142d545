//! Makes binary data longer or shorter, and keeps true the fields that give its lengths.
//!
//! The aim is that of FrameShift (arXiv 2507.05421), which finds such fields by coverage. With a black box they are
//! inferred from the bytes: a number is a length if it leads to the end of the data, alone or as one of a chain.

use std::ops::Range;

use fastrand::Rng;

use super::writer::number;
use crate::{one_in, weighted};

/// Totals, counts and the first record are looked for this near the start.
const HEADER_BYTES: usize = 48;
/// What may lie between one record's content and the next length: checksums, tags and flags.
const MAX_GAP: isize = 12;
/// A chain that is longer is mostly a run of zeros.
const MAX_RECORDS: usize = 256;
const MAX_DEPTH: usize = 3;
/// Evidence is in bits. Among all the ways that are tried to read the data, one with less fits by chance.
const LEAST_EVIDENCE: f64 = 7.0;
/// Each byte of slack is one more way to fit by chance.
const SLACK_BITS: f64 = 0.5;
/// Sizes at which readers tend to change their ways.
const SIZES: [usize; 10] = [1, 1, 2, 3, 8, 16, 64, 127, 256, 600];
const MAX_GROWN_BYTES: usize = 1 << 18;

#[derive(Clone, Copy)]
struct Field {
    at: usize,
    width: usize,
    is_big_endian: bool,
}

impl Field {
    /// Each way to read a number that lies near the start of the region.
    fn all_in(region: &Range<usize>) -> impl Iterator<Item = Field> {
        let forms = [(8, false), (8, true), (4, false), (4, true), (2, false), (2, true), (1, false)];
        let places = region.start..region.end.min(region.start + HEADER_BYTES);
        let end = region.end;
        let fields = move |(width, is_big_endian)| places.clone().map(move |at| Field { at, width, is_big_endian });
        forms.into_iter().flat_map(fields).filter(move |field| field.end() <= end)
    }

    fn end(self) -> usize {
        self.at + self.width
    }

    fn value(self, data: &[u8]) -> Option<usize> {
        number(data, self.at, self.width, self.is_big_endian).filter(|value| *value <= data.len())
    }

    fn overlaps(self, other: Field) -> bool {
        self.at < other.end() && other.at < self.end()
    }

    /// Nothing if the sum does not fit.
    fn add(self, data: &mut [u8], change: isize) -> Option<()> {
        let sum = number(data, self.at, self.width, self.is_big_endian)?.checked_add_signed(change)?.to_le_bytes();
        let (digits, rest) = sum.split_at(self.width);
        let place = &mut data[self.at..self.end()];
        place.copy_from_slice(digits);
        if self.is_big_endian {
            place.reverse();
        }
        rest.iter().all(|byte| *byte == 0).then_some(())
    }
}

/// Records that follow each other to the end of a region.
struct Chain {
    /// Each one's length, and the bytes that it counts.
    records: Vec<(Field, Range<usize>)>,
    evidence: f64,
}

impl Chain {
    /// A negative gap is for lengths that count themselves.
    fn follow(data: &[u8], first: Field, gap: isize, end: usize) -> Option<Chain> {
        let (mut records, mut field, mut evidence) = (Vec::new(), first, 0.0);
        // Random bytes of this width seldom give a number that fits, and small ones are rare even as single bytes.
        let surprise = |value: usize| (8.0 * first.width.min(4) as f64 - (value as f64 + 8.0).log2()).max(0.0);
        loop {
            let value = field.value(data)?;
            let content = field.end()..(field.end() + value).checked_add_signed(gap.min(0))?;
            if content.start > content.end || content.end > end || records.len() >= MAX_RECORDS {
                return None;
            }
            evidence += if value > 0 { surprise(value) } else { 0.0 };
            let (next, left) = (content.end + gap.max(0) as usize, end - content.end);
            records.push((field, content));
            if next + field.width > end {
                evidence -= SLACK_BITS * (left + gap.unsigned_abs()) as f64;
                return Some(Chain { records, evidence });
            }
            field.at = next;
        }
    }

    /// Mostly the likeliest. A wrong guess costs one run.
    fn any_in(data: &[u8], region: &Range<usize>, rng: &mut Rng) -> Option<Chain> {
        let firsts = Field::all_in(region).filter(|field| field.value(data).is_some_and(|value| value > 0));
        let chains = firsts.flat_map(|first| {
            (-(first.width as isize) - 4..=MAX_GAP).filter_map(move |gap| Chain::follow(data, first, gap, region.end))
        });
        let chains: Vec<Chain> = chains.filter(|chain| chain.records.len() > 1).collect();
        let best = chains.iter().map(|chain| chain.evidence).fold(LEAST_EVIDENCE, f64::max);
        let likely = chains.into_iter().filter(|chain| chain.evidence >= LEAST_EVIDENCE);
        let weigh = |chain: Chain| {
            let weight = (chain.evidence - best).exp2();
            (chain, weight)
        };
        weighted(likely.map(weigh), rng)
    }
}

/// The fields before `limit` for which `fits` holds, each read as widely as it can be.
fn fields_where(region: &Range<usize>, limit: usize, fits: impl Fn(Field) -> bool) -> Vec<Field> {
    let mut found: Vec<Field> = Vec::new();
    for field in Field::all_in(region).filter(|field| field.end() <= limit && fits(*field)) {
        if !found.iter().any(|known| known.overlaps(field)) {
            found.push(field);
        }
    }
    found
}

/// Changes the size of the data, whose last `trailer` bytes stay as they are.
pub fn resize(data: &mut Vec<u8>, trailer: usize, rng: &mut Rng) {
    // A length may outgrow its field.
    let mut attempt = |_| {
        let mut changed = data.clone();
        resize_region(&mut changed, 0..data.len() - trailer, trailer, 0, rng).map(|_| changed)
    };
    if let Some(changed) = (0..MAX_DEPTH).find_map(&mut attempt).filter(|changed| changed.len() <= MAX_GROWN_BYTES) {
        *data = changed;
    }
}

/// Gives the change in size.
fn resize_region(
    data: &mut Vec<u8>,
    region: Range<usize>,
    trailer: usize,
    depth: usize,
    rng: &mut Rng,
) -> Option<isize> {
    let chain = Chain::any_in(data, &region, rng);
    let limit = chain.as_ref().map_or(region.end, |chain| chain.records[0].0.at);
    // A total counts from the start of the region, or from somewhere between itself and the first record.
    let is_total = |field: Field| {
        let starts = |value: usize| [0, trailer].map(|more| (region.end + more).checked_sub(value));
        let slack = if field.width > 1 { MAX_GAP as usize } else { 0 };
        let is_anchor = |start: usize| start == region.start || (field.end()..=field.end() + slack).contains(&start);
        field.value(data).is_some_and(|value| value > 1 && starts(value).into_iter().flatten().any(is_anchor))
    };
    let mut totals = fields_where(&region, limit, is_total);
    // Narrow numbers beside a wide one fit by chance.
    let widest = totals.first().map_or(0, |widest| widest.width.min(2));
    totals.retain(|total| total.width >= widest);
    let change = match chain {
        Some(chain) => resize_chain(data, &region, &chain, depth, rng)?,
        None if totals.is_empty() && depth > 0 => resize_content(data, region, rng),
        None => {
            let counted =
                totals.iter().filter_map(|total| Some(total.end().max(region.end.saturating_sub(total.value(data)?))));
            let start = counted.max().unwrap_or(region.start + region.len().min(HEADER_BYTES) / 2);
            resize_content(data, start..region.end, rng)
        }
    };
    totals.into_iter().try_for_each(|total| total.add(data, change))?;
    Some(change)
}

/// Repeats or drops a record, or changes the size of one.
fn resize_chain(
    data: &mut Vec<u8>,
    region: &Range<usize>,
    chain: &Chain,
    depth: usize,
    rng: &mut Rng,
) -> Option<isize> {
    let records = &chain.records;
    let at = rng.usize(..records.len());
    let (length, content) = records[at].clone();
    if at > 0 && one_in(3, rng) {
        let counts = fields_where(region, records[0].0.at, |field| field.value(data) == Some(records.len()));
        // From the end of one content to the end of the next, which takes in the tag before the length.
        let whole = records[at - 1].1.end..content.end;
        let times = rng.choice([0, 2])?;
        let copies = data[whole.clone()].repeat(times);
        data.splice(whole.clone(), copies);
        counts.first().map_or(Some(()), |count| count.add(data, times as isize - 1))?;
        return Some(whole.len() as isize * (times as isize - 1));
    }
    let change = match depth < MAX_DEPTH && !one_in(4, rng) {
        true => resize_region(data, content, 0, depth + 1, rng)?,
        false => resize_content(data, content, rng),
    };
    length.add(data, change).map(|()| change)
}

/// Empties the bytes, cuts some out, or adds more of the same.
fn resize_content(data: &mut Vec<u8>, content: Range<usize>, rng: &mut Rng) -> isize {
    let (before, at) = (data.len(), rng.usize(content.start..=content.end));
    let size = SIZES[rng.usize(..SIZES.len())];
    match rng.u8(..6) {
        0 if !content.is_empty() => drop(data.drain(content)),
        1 if at < content.end => drop(data.drain(at..content.end.min(at + size))),
        roll => {
            let own = if content.is_empty() || roll == 2 { vec![rng.u8(..)] } else { data[content].to_vec() };
            data.splice(at..at, own.into_iter().cycle().take(size));
        }
    }
    data.len() as isize - before as isize
}
