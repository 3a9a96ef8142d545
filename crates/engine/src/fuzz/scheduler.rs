//! Shares the time among the sources of cases, by the reward that each has lately earned per second.

use std::time::Duration;

use fastrand::Rng;
use generate::{Claim, weighted};

/// Of the time, so much is only for the sources with these claims, and the rest is for all.
const RESERVED: [(Claim, f64); 2] = [(Claim::Promised, 0.42), (Claim::Steady, 0.3)];
/// Of each of those parts, this much is shared evenly, whatever the yields.
const FLOOR: f64 = 0.3;
const LEAST_GAIN: f64 = 1e-12;
/// Of the cases, for all sources that measure.
const CAP: f64 = 0.15;
/// A source's record fades over this many of its cases, or over this part of them all.
const LEAST_MEMORY: f64 = 30.0;
const MEMORY_PART: f64 = 0.25;
/// A new source counts as one that has earned this much in one ordinary case.
const FIRST_REWARD: f64 = 1.0;
/// A source with nothing to give sits out twice as many turns each time, up to 2 to the power of this.
const MOST_DOUBLINGS: u32 = 4;
/// But for no more than this part of the turns so far, since a slow program gets few.
const RESTED_PART: u64 = 32;
/// As of a documented word's first effect.
const FULL_WORTH: f64 = 6.0;

/// A part of the time: that of the sources with one claim, or the common one.
type Share = Option<Claim>;
const COMMON: Share = None;

/// What a source earns. One case's behaviour earns at most 1.
#[derive(Clone, Copy)]
pub enum Reward {
    Finding,
    RebuildsCode,
    /// The worth of the families in which it is new.
    Behaviour(f64),
}

impl Reward {
    fn amount(self) -> f64 {
        match self {
            Reward::Finding => 20.0,
            Reward::RebuildsCode => 3.0,
            Reward::Behaviour(worth) => (worth / FULL_WORTH).min(1.0),
        }
    }
}

struct Account {
    name: &'static str,
    claim: Claim,
    cases: u64,
    time: Duration,
    /// Of findings, code and behaviour.
    rewards: [u64; 3],
    earned: f64,
    /// In ordinary cases.
    work: f64,
    /// These fade. Work is counted in ordinary cases.
    recent_reward: f64,
    recent_work: f64,
    recent_cases: f64,
    misses: u32,
    rests_until: u64,
}

pub struct Scheduler {
    accounts: Vec<Account>,
    /// The numbers of the sources that go first, of those that measure, and of the others.
    groups: [Vec<usize>; 3],
    turn: u64,
    /// The share of all work that the leading source may have before any but the first are asked.
    pub lead: f64,
}

impl Scheduler {
    pub fn new(sources: impl Iterator<Item = (&'static str, Claim)>) -> Self {
        let account = |(name, claim)| Account {
            name,
            claim,
            cases: 0,
            time: Duration::ZERO,
            rewards: [0; 3],
            earned: 0.0,
            work: 0.0,
            recent_reward: FIRST_REWARD,
            recent_work: 1.0,
            recent_cases: 1.0,
            misses: 0,
            rests_until: 0,
        };
        let accounts = Vec::from_iter(sources.map(account));
        let with =
            |claims: &[Claim]| Vec::from_iter((0..accounts.len()).filter(|at| claims.contains(&accounts[*at].claim)));
        let groups =
            [with(&[Claim::First]), with(&[Claim::Capped]), with(&[Claim::Promised, Claim::Steady, Claim::Earned])];
        Scheduler { accounts, groups, turn: 0, lead: 0.0 }
    }

    /// Asks sources by their numbers until one gives something. None that measures is asked before `may_measure`.
    pub fn next<T>(
        &mut self,
        may_measure: bool,
        rng: &mut Rng,
        mut ask: impl FnMut(usize, &mut Rng) -> Option<T>,
    ) -> Option<T> {
        self.turn += 1;
        let [first, mut measuring, mut open] = self.groups.clone();
        measuring.truncate(if may_measure && rng.f64() < CAP { usize::MAX } else { 0 });
        rng.shuffle(&mut measuring);
        let due = self.lead * self.accounts.iter().map(|account| account.work).sum::<f64>();
        let leading = self.accounts.iter().position(|account| account.claim == Claim::Leading && account.work < due);
        if let Some(given) = first.into_iter().chain(leading).chain(measuring).find_map(|at| ask(at, rng)) {
            return Some(given);
        }
        // A source with nothing to give hands its turn on within the same share.
        let mut share = None;
        while let Some((drawn, at)) = self.draw(&open, share, rng).or_else(|| self.draw(&open, Some(COMMON), rng)) {
            share = Some(drawn);
            let (given, account) = (ask(at, rng), &mut self.accounts[at]);
            if given.is_some() {
                account.misses = 0;
                return given;
            }
            account.rests_until = self.turn + (1 << account.misses.min(MOST_DOUBLINGS)).min(self.turn / RESTED_PART);
            account.misses += 1;
            open.retain(|other| *other != at);
        }
        None
    }

    /// Each source's chance is its share of the time, over what one of its cases takes.
    fn draw(&self, open: &[usize], only: Option<Share>, rng: &mut Rng) -> Option<(Share, usize)> {
        let awake = Vec::from_iter(open.iter().copied().filter(|at| self.accounts[*at].rests_until <= self.turn));
        let ready = || if awake.is_empty() { open } else { &awake }.iter().map(|at| (*at, &self.accounts[*at]));
        // Most sources find something new now and then, so a lead must count for more than its size.
        let gain = |account: &Account| (account.recent_reward / account.recent_work).powi(2).max(LEAST_GAIN);
        let totals = |claim: Share| {
            let among = ready().filter(|(_, account)| claim.is_none_or(|claim| claim == account.claim));
            among.fold((0.0, 0.0), |(count, sum), (_, account)| (count + 1.0, sum + gain(account)))
        };
        let reserved = RESERVED.map(|(claim, size)| (Some(claim), size, totals(Some(claim))));
        // A share that no source can use goes to all.
        let used = reserved.iter().filter(|(.., (count, _))| *count > 0.0).map(|(_, size, _)| size);
        let pots = [(COMMON, 1.0 - used.sum::<f64>(), totals(COMMON)), reserved[0], reserved[1]];
        let chances = pots.iter().filter(|(share, ..)| only.is_none_or(|only| only == *share)).flat_map(|pot| {
            let (share, size, (count, gains)) = *pot;
            ready().filter(move |(_, account)| share.is_none_or(|claim| claim == account.claim)).map(
                move |(at, account)| {
                    let time = size * (FLOOR / count + (1.0 - FLOOR) * gain(account) / gains);
                    ((share, at), time * account.recent_cases / account.recent_work)
                },
            )
        });
        weighted(chances, rng)
    }

    /// `work` is in ordinary cases.
    pub fn charge(&mut self, source: usize, time: Duration, work: f64) {
        let account = &mut self.accounts[source];
        account.cases += 1;
        let kept = 1.0 - 1.0 / (account.cases as f64 * MEMORY_PART).max(LEAST_MEMORY);
        account.recent_reward *= kept;
        account.recent_work *= kept;
        account.recent_cases = account.recent_cases * kept + 1.0;
        self.charge_more(source, time, work);
    }

    /// For work on a case that was charged before.
    pub fn charge_more(&mut self, source: usize, time: Duration, work: f64) {
        let account = &mut self.accounts[source];
        account.work += work;
        (account.time, account.recent_work) = (account.time + time, account.recent_work + work);
    }

    pub fn pay(&mut self, source: usize, reward: Reward) {
        let (account, amount) = (&mut self.accounts[source], reward.amount());
        let sort = match reward {
            Reward::Finding => 0,
            Reward::RebuildsCode => 1,
            Reward::Behaviour(_) => 2,
        };
        account.rewards[sort] += u64::from(amount > 0.0);
        (account.earned, account.recent_reward) = (account.earned + amount, account.recent_reward + amount);
    }

    pub fn log(&self) {
        for Account { name, cases, time, rewards: [findings, code, behaviours], earned, .. } in &self.accounts {
            if *cases > 0 {
                let (seconds, reward) = (format_args!("{:.3}", time.as_secs_f64()), format_args!("{earned:.1}"));
                tracing::info!(name, seconds, cases, reward, findings, code, behaviours, "source");
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A source's claim, its work a case, and its reward at each turn.
    type Fake = (Claim, f64, fn(usize) -> f64);

    /// Each source's share of the work in these turns.
    fn shares(sources: &[Fake], turns: std::ops::Range<usize>) -> Vec<f64> {
        let mut spent = vec![0.0; sources.len()];
        for seed in 0..10 {
            let (mut scheduler, rng) =
                (Scheduler::new(sources.iter().map(|one| ("", one.0))), &mut Rng::with_seed(seed));
            for turn in 0..turns.end {
                let at = scheduler.next(true, rng, |at, _| Some(at)).unwrap();
                scheduler.charge(at, Duration::ZERO, sources[at].1);
                scheduler.pay(at, Reward::Behaviour(sources[at].2(turn)));
                spent[at] += if turns.contains(&turn) { sources[at].1 } else { 0.0 };
            }
        }
        spent.iter().map(|own| own / spent.iter().sum::<f64>()).collect()
    }

    #[test]
    fn time_goes_where_it_pays_and_a_barren_source_keeps_its_floor() {
        let shares = shares(&[(Claim::Earned, 1.0, |_| 1.0), (Claim::Earned, 1.0, |_| 0.0)], 500..2000);
        assert!((shares[1] - FLOOR / 2.0).abs() < 0.03, "{shares:?}");
    }

    #[test]
    fn a_slow_source_is_paid_by_the_second_and_not_by_the_case() {
        let shares = shares(&[(Claim::Earned, 1.0, |_| 1.0), (Claim::Earned, 50.0, |_| 2.0)], 500..5000);
        assert!(shares[1] < 0.3, "{shares:?}");
    }

    #[test]
    fn a_source_that_dries_up_gives_way_to_one_that_starts_to_pay() {
        let (early, late) = (|turn| f64::from(turn < 300), |turn| f64::from(turn >= 300));
        let shares = shares(&[(Claim::Earned, 1.0, early), (Claim::Earned, 1.0, late)], 1500..2000);
        assert!(shares[1] > 0.7, "{shares:?}");
    }

    #[test]
    fn promised_and_steady_sources_keep_their_shares_among_many_that_pay_more() {
        let mut sources: Vec<Fake> = vec![(Claim::Earned, 1.0, |_| 1.0); 20];
        sources.extend(RESERVED.map(|(claim, _)| -> Fake { (claim, 1.0, |_| 0.0) }));
        let shares = shares(&sources, 0..500);
        assert!(shares[20..].iter().zip(RESERVED).all(|(share, (_, reserved))| *share > reserved - 0.02), "{shares:?}");
    }

    #[test]
    fn a_barren_source_gains_no_share_that_was_reserved_for_others() {
        let mut sources: Vec<Fake> = vec![(Claim::Earned, 1.0, |_| 1.0); 20];
        sources.push((Claim::Steady, 1.0, |_| 0.0));
        let shares = shares(&sources, 0..500);
        assert!(shares[20] < RESERVED[1].1 + 0.05, "{shares:?}");
    }

    #[test]
    fn sources_with_nothing_to_give_cost_their_share_nothing() {
        let claims = [Claim::Steady, Claim::Earned].into_iter().chain([Claim::Promised; 9]);
        let is_promised = |seed: &u64| {
            let mut scheduler = Scheduler::new(claims.clone().map(|claim| ("", claim)));
            scheduler.next(true, &mut Rng::with_seed(*seed), |at, _| (at < 3).then_some(at)) == Some(2)
        };
        let share = (0..1000).filter(is_promised).count() as f64 / 1000.0;
        assert!(share > RESERVED[0].1, "{share}");
    }

    #[test]
    fn measuring_sources_share_one_cap_whatever_they_earn() {
        let shares = shares(
            &[(Claim::Capped, 1.0, |_| 9.0), (Claim::Capped, 1.0, |_| 0.0), (Claim::Earned, 1.0, |_| 0.0)],
            0..2000,
        );
        assert!((shares[0] + shares[1] - CAP).abs() < 0.02 && (shares[0] - shares[1]).abs() < 0.02, "{shares:?}");
    }

    #[test]
    fn what_must_run_goes_first_and_the_search_ends_only_when_no_source_has_a_case() {
        let mut scheduler =
            Scheduler::new([Claim::Earned, Claim::Earned, Claim::First].into_iter().map(|claim| ("", claim)));
        let (mut left, rng) = ([0, 40, 2], &mut Rng::with_seed(1));
        let mut take = |at: usize, _: &mut Rng| (left[at] > 0).then(|| left[at] -= 1).map(|()| at);
        let order = Vec::from_iter(std::iter::from_fn(|| scheduler.next(true, rng, &mut take)));
        assert_eq!(order, [vec![2; 2], vec![1; 40]].concat());
    }
}
