//! Learns a language by its pieces: the statements of the samples, of the docs' blocks, and of inputs that were accepted.
//! An input grows by a few at a time, and keeps those that the original takes.

use bstr::ByteSlice;
use fastrand::Rng;
use generate::{Draft, Observation, Parents, Policy, Source, formats, one_in, records, remember, weighted};
use learn::{is_refusal, quoted_in};
use model::words::whole_words;
use model::{Bytes, Feature, quick_hash};

use crate::kinds::command::CommandGenerator;
use crate::kinds::command::moves::{input, input_mut};

const MAX_PIECES: usize = 3000;
const MAX_PIECE_BYTES: usize = 1000;
const ENOUGH_LINES: usize = 10;
const MAX_HOSTS: usize = 24;
const MAX_HOST_BYTES: usize = 4000;
/// So many pieces are drawn and weighed.
const CANDIDATES: usize = 12;
const COUNTS: [(usize, f64); 3] = [(1, 1.0), (2, 1.0), (5, 1.0)];
/// A piece that another needs may need a third.
const MAX_MENDS: usize = 2;

pub struct Pieces {
    shown: Vec<Bytes>,
    learned: Vec<Bytes>,
    /// Cases whose input was accepted, each with how much it made the original do.
    hosts: Vec<(Draft, f64)>,
    /// Refused cases, each with the word that the complaint quotes, and with how often it was mended.
    refused: Vec<(Draft, Bytes, usize)>,
    /// Until it has refused an input, a program has shown no language.
    is_picky: bool,
}

impl Pieces {
    pub fn new(generator: &CommandGenerator) -> Self {
        let texts = generator.values.samples.contents().filter(|text| formats::is_text(text));
        let mut shown =
            Vec::from_iter(texts.flat_map(|text| records::statements(text).into_iter().chain([text.as_slice()])));
        shown.retain(|piece| piece.len() <= MAX_PIECE_BYTES && !piece.trim().is_empty());
        shown.sort_unstable();
        shown.dedup();
        let shown = Rng::with_seed(0).choose_multiple(shown, MAX_PIECES).into_iter().map(Bytes::from).collect();
        Pieces { shown, learned: Vec::new(), hosts: Vec::new(), refused: Vec::new(), is_picky: false }
    }

    fn any(
        &self,
        word: Option<&Bytes>,
        generator: &CommandGenerator,
        draft: &mut Draft,
        rng: &mut Rng,
    ) -> Option<&Bytes> {
        let pool = if self.learned.is_empty() || (!self.shown.is_empty() && !one_in(3, rng)) {
            &self.shown
        } else {
            &self.learned
        };
        let candidates = match word {
            Some(word) => {
                let all = self.shown.iter().chain(&self.learned);
                Vec::from_iter(all.filter(|piece| {
                    whole_words(piece, word).next().is_some() && !input(&draft.case).contains_str(piece)
                }))
            }
            None => Vec::from_iter((0..CANDIDATES).filter_map(|_| rng.choice(pool))),
        };
        let weight = |piece: &Bytes| generator.values.bandit.weight_under(draft.policy, ("piece", piece));
        let piece = weighted(candidates.into_iter().map(|piece| (piece, weight(piece))), rng)?;
        draft.chose(("piece", piece));
        Some(piece)
    }

    fn adopt(&mut self, observed: &Observation) {
        let (draft, result) = (observed.draft, observed.outcome.last());
        let (text, rng) = (input(&draft.case), &mut Rng::with_seed(quick_hash(&draft.case)));
        if observed.accepted
            && result.stderr.is_empty()
            && !observed.is_costly()
            && observed.productivity() == 1.0
            && is_host(draft)
        {
            remember(
                &mut self.learned,
                rng.choice(records::statements(text)).unwrap_or_default().into(),
                MAX_PIECES,
                rng,
            );
            let mut host = draft.as_base();
            // A program that is given a file mostly leaves its stdin alone.
            if host.case.files.iter().any(|file| !file.content.is_empty())
                && !observed.effects.contains(&Feature::Stdin)
            {
                host.case.last_step_mut().stdin.clear();
            }
            self.hosts.push((
                host,
                1.0 + result.stdout.lines().take(ENOUGH_LINES).count() as f64 + result.files.len() as f64,
            ));
            if self.hosts.len() > MAX_HOSTS {
                self.hosts.swap_remove(rng.usize(..MAX_HOSTS));
            }
        }
    }
}

fn is_host(Draft { case, line, .. }: &Draft) -> bool {
    let text = input(case);
    (1..MAX_HOST_BYTES).contains(&text.len())
        && formats::is_text(text)
        && case.is_on_pipes()
        && line.flags().count() < 3
}

impl Source<CommandGenerator> for Pieces {
    /// How often the case was mended.
    type Ticket = usize;

    fn next(&mut self, generator: &mut CommandGenerator, _: &dyn Parents, rng: &mut Rng) -> Option<(Draft, usize)> {
        if let Some((mut draft, word, mends)) = self.refused.pop()
            && let Some(piece) = self.any(Some(&word), generator, &mut draft, rng)
        {
            input_mut(&mut draft.case).0.splice(..0, piece.iter().copied());
            return Some((draft, mends + 1));
        }
        let mut draft = weighted(self.hosts.iter().map(|(host, work)| (host, *work)), rng)
            .filter(|_| self.is_picky || generator.values.has_samples())?
            .clone();
        let count = generator.values.bandit.decide("pieces added", COUNTS, &mut draft, rng)?;
        draft.policy = if count > 1 { Policy::Safe } else { Policy::Learned };
        let old = input(&draft.case).clone();
        let mut statements = if one_in(8, rng) { Vec::new() } else { records::statements(&old) };
        for _ in 0..count {
            let at = if rng.bool() { statements.len() } else { rng.usize(..=statements.len()) };
            statements.insert(at, self.any(None, generator, &mut draft, rng)?);
        }
        let ended = statements.iter().flat_map(|text| [*text, if text.ends_with(b"\n") { b"" } else { b"\n" }]);
        input_mut(&mut draft.case).0 = ended.flatten().copied().collect();
        Some((draft, 0))
    }

    fn redeem(&mut self, _: &mut CommandGenerator, mends: usize, observed: Option<&Observation>) {
        let Some(observed @ Observation { draft, .. }) = observed else { return };
        let is_own = |word: &Bytes| input(&draft.case).contains_str(word);
        match quoted_in(&observed.outcome.last().stderr).into_iter().find(is_own) {
            Some(word) if mends < MAX_MENDS => self.refused.push((draft.as_base(), word, mends)),
            _ if observed.novelty == 0.0 => self.adopt(observed),
            _ => {}
        }
    }

    fn observe(&mut self, _: &mut CommandGenerator, observed: &Observation) {
        let (Draft { case, line, .. }, result) = (observed.draft, observed.outcome.last());
        let names_files = line.operands().all(|operand| case.file(operand).is_some());
        self.is_picky |= is_refusal(result) && line.flags().count() == 0 && names_files && is_host(observed.draft);
        if observed.novelty > 0.0 {
            self.adopt(observed);
        }
    }
}
