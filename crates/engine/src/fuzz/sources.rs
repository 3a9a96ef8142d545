//! The sources of cases that every kind of program has. Those of its own kind follow them in the one list.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use exec::Clock;
use fastrand::Rng;
use generate::Claim::{Capped, Earned, First, Promised};
use generate::{Draft, Generator, Listed, Parents, Purpose};
use model::Case;

use super::corpus::Corpus;
use super::guide::Guide;
use super::panel::Panel;
use super::{Stored, Supply};

/// Enough for a bound of 1%. The sample then grows slowly, up to the most.
const ENOUGH_SAMPLE: u64 = 300;
const LATE_SAMPLE_ONE_IN: u32 = 6;
const MAX_SAMPLE: u64 = 3000;
/// After this share of a budget, stored cases get only one turn in so many.
const REPLAY_SHARE: f64 = 0.5;
const LATE_REPLAY_ONE_IN: u32 = 4;

/// What these sources share with the explorer.
pub struct Stock {
    pub generator: Rc<RefCell<dyn Generator>>,
    pub corpus: Rc<Corpus>,
    pub clock: Arc<Clock>,
    pub seeds: VecDeque<Case>,
    pub stored: Stored,
    /// New cases again, without the option for which the rebuild refused them, and with another spelling of it.
    pub workarounds: Vec<Case>,
    pub guide: Guide,
    pub panel: Panel,
    pub supply: Option<Supply>,
}

/// A suite's sample must not be one of a part, so that has no `may_sample`.
pub fn all(stock: &Rc<RefCell<Stock>>, may_sample: bool) -> Vec<Listed> {
    vec![
        Listed::function("seed", First, stock, |stock, _, _| {
            Some(Draft::of(stock.seeds.pop_front()?).with(Purpose::Seed))
        }),
        Listed::function("suite", First, stock, replay),
        Listed::function("workarounds", First, stock, |stock, _, _| stock.workarounds.pop().map(Draft::of)),
        Listed::function("panel", Capped, stock, for_panel),
        Listed::function("sample", Capped, stock, sample(if may_sample { MAX_SAMPLE } else { 0 })),
        Listed::function("generator", Promised, stock, |stock, _, rng| stock.supply.as_mut()?.next(&stock.clock, rng)),
        Listed::function("hints", Promised, stock, |stock, _, rng| stock.guide.next_hint(rng).map(Draft::of)),
        Listed::function("siblings", Earned, stock, sibling),
        Listed::function("havoc", Earned, stock, |stock, _, rng| stock.corpus.havoc(rng)),
    ]
}

fn replay(stock: &mut Stock, _: &dyn Parents, rng: &mut Rng) -> Option<Draft> {
    let is_early = stock.clock.spent().is_none_or(|spent| spent < REPLAY_SHARE);
    let entry = stock.stored.next_if(|| is_early || generate::one_in(LATE_REPLAY_ONE_IN, rng))?;
    Some(Draft::of(entry.case.clone()).with(Purpose::Replay(Arc::new(entry))))
}

fn for_panel(Stock { panel, generator, .. }: &mut Stock, _: &dyn Parents, rng: &mut Rng) -> Option<Draft> {
    let draft = panel.is_open().then(|| generator.borrow().ordinary(&|feature| panel.wants(feature), rng))??;
    draft.about.iter().for_each(|feature| panel.note_draw(feature));
    Some(draft)
}

/// It is drawn from a copy of the generator that learns no more, and so is independent of the search.
fn sample(most: u64) -> impl FnMut(&mut Stock, &dyn Parents, &mut Rng) -> Option<Draft> {
    let (mut sampler, mut drawn) = (None, 0);
    move |stock, _, rng| {
        (drawn < most && (drawn < ENOUGH_SAMPLE || generate::one_in(LATE_SAMPLE_ONE_IN, rng))).then_some(())?;
        let sampler = sampler.get_or_insert_with(|| stock.generator.borrow().frozen()).as_ref()?;
        drawn += 1;
        Some(sampler.fresh(rng).with(Purpose::Sample))
    }
}

/// Bugs lie near each other.
fn sibling(stock: &mut Stock, _: &dyn Parents, rng: &mut Rng) -> Option<Draft> {
    stock.generator.borrow_mut().mutate(stock.corpus.any_solution(rng)?, rng)
}
