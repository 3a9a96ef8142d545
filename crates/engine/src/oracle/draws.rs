//! Narrows the mask of what is drawn at random from a few words, or from a range of numbers. That takes many runs.
//! A pid, a duration or a size is no draw: it climbs or lies about one value, and may be any other elsewhere.

use std::collections::BTreeMap;
use std::time::{Duration, Instant};

use bstr::ByteSlice;
use exec::{Executor, Halt, RunMode};
use model::text::byte_pattern;
use model::{Case, Expectation, Outcome, Rule, Span, Stream};

use super::Oracle;
use super::masks::{Alignment, fits};
use super::noise::expectation_of;
use super::patterns::literal;

/// Runs that a narrow mask takes at least, and those that are made if there is time.
const LEAST_RUNS: usize = 60;
const MOST_RUNS: usize = 200;
const TIME: Duration = Duration::from_secs(5);
/// A value that came less often suggests that there are others that have not come yet.
const LEAST_REPEATS: usize = 5;
/// These runs are stalled, so that a duration stands out.
const STALLED_RUNS: [usize; 2] = [57, 58];
/// The first runs come in another order than they were made in.
const UNORDERED: usize = 3;
/// An output with more varying parts is random throughout.
const MAX_SPANS: usize = 16;
const TELLING_RUNS: usize = 20;
const FEW_NUMBERS: i64 = 30;

/// What stood in one span in each run.
struct Values<'a> {
    all: Vec<&'a [u8]>,
    /// Its line speaks of a measure.
    is_measure: bool,
}

fn whole_number(text: &[u8]) -> Option<i64> {
    byte_pattern!("^(0|[1-9][0-9]{0,14})$").is_match(text).then(|| text.to_str().ok()?.parse().ok())?
}

/// `texts[0]` is the one that has the spans.
fn values<'a>(spans: &[Span], texts: &[&'a [u8]]) -> Vec<Option<Values<'a>>> {
    let alignments: Vec<_> = texts.iter().map(|text| Alignment::of(texts[0], text)).collect();
    let measure = byte_pattern!(concat!(
        r"(?i-u)(?:time|took|elapsed|duration|latency|usage|load|memory|\bcpu|\bp?pid|thread|worker)[a-z]*\W*$",
        r"|\x00[.0-9]* ?(?:%|(?:[num]?s|secs?|[a-z]*seconds?|[kmg]i?b)\b|\xc2\xb5s)"
    ));
    let of = |span: &Span| {
        let each = texts.iter().zip(&alignments).map(|(text, alignment)| text.get(alignment.locate(&span.range())));
        let all = each.map(|value| Some(value?.trim_with(|letter| letter == ' '))).collect::<Option<_>>()?;
        let lead = texts[0][..span.start].rsplit_str("\n").next()?;
        let tail = [b"\0", texts[0][span.end..].lines().next().unwrap_or_default()].concat();
        let is_measure = measure.is_match(lead) || measure.find(&tail).is_some_and(|unit| unit.start() == 0);
        (!span.multiline).then_some(Values { all, is_measure })
    };
    spans.iter().map(of).collect()
}

impl Values<'_> {
    fn numbers(&self) -> Option<Vec<i64>> {
        self.all.iter().map(|value| whole_number(value)).collect()
    }

    fn counts(&self) -> BTreeMap<&[u8], usize> {
        let mut counts = BTreeMap::new();
        self.all.iter().for_each(|value| *counts.entry(*value).or_default() += 1);
        counts
    }

    /// Chance takes a value down as often as up, also between runs of one mode. A clock or a counter does not.
    fn falls(&self) -> usize {
        let runs = self.all.get(UNORDERED..).unwrap_or_default();
        runs.windows(3).filter(|runs| (runs[2].len(), runs[2]) < (runs[0].len(), runs[0])).count()
    }

    fn may_be_drawn(&self) -> bool {
        let runs = self.all.len();
        let numbers = self.numbers();
        let is_plausible = match numbers.as_deref().zip(numbers.as_deref().and_then(extremes)) {
            Some(_) if self.is_measure => false,
            Some((_, (least, most))) if runs < TELLING_RUNS => most - least < FEW_NUMBERS || least < (most - least) * 2,
            // A speed or a size shows its skew by now, which saves the other runs.
            Some((numbers, (least, most))) => {
                let size = most - least + 1;
                let is_dense = size <= FEW_NUMBERS && self.counts().len() as i64 * 3 > size;
                is_dense || (least <= size / 2 && thinnest_third(numbers, least, size) * 12 >= runs)
            }
            None => !self.all.iter().any(|value| value.iter().any(u8::is_ascii_digit)),
        };
        let may_climb = runs >= if self.counts().len() == runs { TELLING_RUNS / 2 } else { TELLING_RUNS };
        is_plausible && (!may_climb || self.falls() > 0)
    }

    /// Whether a narrow mask would surely take this value, so that no more runs are needed.
    fn vouch_for(&self, value: &[u8]) -> bool {
        let is_one_of_many = self.all.len() >= 12 && self.counts().len() == self.all.len();
        self.all.contains(&value)
            || match self.numbers().as_deref().and_then(extremes) {
                Some((least, most)) => whole_number(value).is_some_and(|number| (least..=most).contains(&number)),
                None => is_one_of_many && !value.contains(&b' '),
            }
    }

    fn pattern(&self) -> Option<String> {
        let (runs, counts) = (self.all.len(), self.counts());
        if !self.may_be_drawn() || self.falls() * 15 < runs {
            return None;
        }
        let rarest = *counts.values().min()?;
        let one_of = |values: Vec<String>| format!("(?:{})", values.join("|"));
        let Some(numbers) = self.numbers() else {
            let is_one_word =
                counts.keys().all(|value| !value.is_empty() && !value.iter().any(u8::is_ascii_whitespace));
            return match rarest >= LEAST_REPEATS {
                true => Some(one_of(counts.keys().map(|value| literal(value)).collect())),
                false => is_one_word.then(|| r"\S+".into()),
            };
        };
        let (least, most) = extremes(&numbers)?;
        let size = most - least + 1;
        if counts.len() as i64 == size && rarest >= LEAST_REPEATS && rarest * counts.len() * 3 >= runs {
            Some(one_of((least..=most).map(|number| number.to_string()).collect()))
        } else {
            let is_even = thinnest_third(&numbers, least, size) * 7 >= runs && least <= size / 2;
            is_even.then(|| format!("[0-9]{{1,{}}}", (most + size / 2 + 1).to_string().len()))
        }
    }
}

/// How many of the numbers lie in the third of their range that has the fewest.
fn thinnest_third(numbers: &[i64], least: i64, size: i64) -> usize {
    let in_third = |third| numbers.iter().filter(|number| (*number - least) * 3 / size == third).count();
    (0..3).map(in_third).min().unwrap_or(0)
}

fn extremes(numbers: &[i64]) -> Option<(i64, i64)> {
    Some((*numbers.iter().min()?, *numbers.iter().max()?))
}

/// `spans` lie in `texts[0]`, and fit the others.
pub fn narrowed(spans: Vec<Span>, texts: &[&[u8]]) -> Vec<Span> {
    if texts.len() < LEAST_RUNS || spans.len() > MAX_SPANS {
        return spans;
    }
    let narrow = |(span, values): (&Span, Option<Values>)| {
        let pattern = values.and_then(|values| values.pattern()).map(|pattern| format!(" *{pattern} *"));
        // A name of a known length has a closer shape than "one word".
        let is_closer =
            |pattern: &String| !pattern.contains(r"\S+") || span.pattern.as_ref().is_none_or(|own| own.contains(".*"));
        Span { pattern: pattern.filter(is_closer).or(span.pattern.clone()), ..span.clone() }
    };
    let rule = Rule::Spans(spans.iter().zip(values(&spans, texts)).map(narrow).collect());
    if texts.iter().all(|text| fits(texts[0], Some(&rule), text)) { rule.spans().to_vec() } else { spans }
}

/// Whether more runs may give a narrower mask; with `actual`, one that it does not fit.
fn is_open(expected: &Expectation, samples: &[Outcome], actual: Option<&Outcome>) -> bool {
    let in_stream = |step: usize, stream: Stream, spans: &[Span]| {
        let outcomes = samples.iter().chain(actual);
        let texts =
            outcomes.map(|outcome| Some(outcome.steps.get(step)?.stream(stream))).collect::<Option<Vec<_>>>()?;
        let is_open = |mut values: Values| {
            let own = actual.and_then(|_| values.all.pop());
            values.may_be_drawn() && !own.is_some_and(|own| values.vouch_for(own))
        };
        Some(values(spans, &Vec::from_iter(texts.iter().map(AsRef::as_ref))).into_iter().flatten().any(is_open))
    };
    expected.masks.iter().any(|mask| match &mask.rule {
        Rule::Spans(spans) if spans.len() <= MAX_SPANS => in_stream(mask.step, mask.stream, spans) == Some(true),
        _ => false,
    })
}

impl Oracle {
    /// Adds runs of the original while they may narrow a mask, and says whether it did add any.
    pub(super) fn sample_draws(
        &self,
        executor: &mut dyn Executor,
        case: &Case,
        samples: &mut Vec<Outcome>,
        actual: Option<&Outcome>,
    ) -> Result<bool, Halt> {
        let (began, known, mut took) = (Instant::now(), samples.len(), Duration::ZERO);
        // A program that is too slow to run so often keeps its wide mask.
        let has_time = |took: Duration| began.elapsed() < TIME && took * LEAST_RUNS as u32 <= TIME;
        while case.is_on_pipes()
            && samples.len() < MOST_RUNS
            && has_time(took)
            && expectation_of(samples).is_some_and(|expected| is_open(&expected, samples, actual))
        {
            let mut quickest = Duration::MAX;
            for _ in 0..(samples.len() / 2).max(2).min(MOST_RUNS - samples.len()) {
                let is_stalled = STALLED_RUNS.contains(&samples.len());
                let ran =
                    self.original(executor, case, if is_stalled { RunMode::Stalled(took) } else { RunMode::Exact })?;
                quickest = quickest.min(ran.took);
                samples.push(ran.outcome);
                if !has_time(quickest) {
                    break;
                }
            }
            took = quickest;
        }
        Ok(samples.len() > known)
    }
}

#[cfg(test)]
mod tests {
    use exec::Side;
    use model::{Case, quick_hash};

    use crate::oracle::Comparison;
    use crate::oracle::fakes::{case, oracle, prints};

    /// By `compare`, and by a suite. The original is given the number of its run and a random one.
    fn accepts(original: fn(u64, u64) -> String, rebuilt: &str) -> [bool; 2] {
        let (mut runs, case, oracle) = (0, case(&[], ""), oracle(""));
        let mut programs = |side: Side, _: &Case| {
            runs += u64::from(side == Side::Original);
            prints(if side == Side::Original { original(runs, quick_hash(runs) >> 8) } else { rebuilt.into() })
        };
        let earlier = oracle.original(&mut programs, &case, exec::RunMode::Exact).unwrap().outcome;
        let compared = oracle.confirm(&mut programs, &case).unwrap();
        let expected = oracle.settle(&mut programs, &case, earlier).unwrap().unwrap();
        let checked = oracle.compare(&case, &expected, &oracle.exact_rebuilt(&mut programs, &case).unwrap());
        [compared, checked].map(|comparison| match comparison {
            Comparison::Inconclusive(why) => panic!("{rebuilt}: {why:?}"),
            comparison => comparison.mismatch().is_none(),
        })
    }

    #[test]
    fn a_draw_must_be_one_that_the_original_makes() {
        type Row = (fn(u64, u64) -> String, &'static [&'static str], &'static [&'static str]);
        let rows: [Row; 6] = [
            (
                |_, luck| ["is heads", "is tails"][luck as usize % 2].into(),
                &["is heads", "is tails"],
                &["is edge", "is not yet"],
            ),
            (|_, luck| format!("roll {}", luck % 6 + 1), &["roll 1", "roll 6"], &["roll 0", "roll 7", "roll 99999"]),
            (|_, luck| format!("n {}", luck % 500), &["n 0", "n 499"], &["n 99999"]),
            (|run, _| format!("child {}", run * 2), &["child 99999"], &["child none"]),
            (|_, luck| format!("took {} ms", luck % 3), &["took 900 ms"], &[]),
            (|_, luck| format!("rss {}", 1200 + luck % 5 * 4), &["rss 88000"], &[]),
        ];
        for (original, right, wrong) in rows {
            right.iter().for_each(|text| assert_eq!(accepts(original, text), [true; 2], "{text}"));
            wrong.iter().for_each(|text| assert_eq!(accepts(original, text), [false; 2], "{text}"));
        }
    }
}
