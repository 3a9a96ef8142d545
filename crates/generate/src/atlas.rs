//! The graph of a program's states as far as it is known: which move led where, and which are untried.
//! Places and moves are known by their hashes, so screens and web pages share it.

use foldhash::HashMap;

/// An untried move has this appeal, times what it did in other places.
const UNTRIED: f64 = 3.0;
/// A move that never did anything here may yet in another state that looks the same.
const IDLE: f64 = 0.02;
const FOR_NEWS: f64 = 4.0;
/// A move to a place where nothing was tried has so many times the appeal, and half the gain after so many moves there.
const LURE: f64 = 8.0;
const HALVING_MOVES: f64 = 20.0;
/// Of a move that always ends a visit: where it did, and where it is untried.
const LEAST_SAFETY: [f64; 2] = [0.003, 0.1];

/// What a move did.
#[derive(Clone, Copy, Default)]
pub struct Arrival {
    /// Nothing if nothing after it could be compared.
    pub place: Option<u64>,
    pub has_changed: bool,
    /// It showed what was never seen.
    pub is_news: bool,
    /// In ordinary moves, beyond the first.
    pub cost: f64,
}

#[derive(Clone, Copy, Default)]
struct Tally {
    tries: f64,
    changes: f64,
    news: f64,
    ends: f64,
    cost: f64,
    /// Where it mostly leads, and by how many tries.
    next: Option<(u64, u32)>,
}

#[derive(Clone, Default)]
pub struct Atlas {
    edges: HashMap<(u64, u64), Tally>,
    moves: HashMap<u64, Tally>,
    places: HashMap<u64, Tally>,
}

impl Tally {
    fn add(&mut self, arrival: Arrival) {
        self.tries += 1.0;
        self.changes += f64::from(arrival.has_changed);
        self.news += f64::from(arrival.is_news);
        self.ends += f64::from(arrival.place.is_none());
        self.cost += arrival.cost;
        self.next = match (self.next, arrival.place) {
            (next, None) => next,
            (Some((own, lead)), Some(place)) if own == place => Some((own, lead + 1)),
            (Some((own, lead @ 1..)), _) => Some((own, lead - 1)),
            (_, Some(place)) => Some((place, 0)),
        };
    }

    fn ease(&self, least_safety: f64) -> f64 {
        let tries = self.tries.max(1.0);
        (1.0 - self.ends / tries).powi(3).max(least_safety) / (1.0 + self.cost / tries)
    }
}

impl Atlas {
    pub fn note(&mut self, from: u64, by: u64, arrival: Arrival) {
        self.edges.entry((from, by)).or_default().add(arrival);
        self.moves.entry(by).or_default().add(arrival);
        self.places.entry(from).or_default().add(arrival);
    }

    /// `prior` is how likely the move is to do anything, from 0 to 1.
    pub fn appeal(&self, from: u64, by: u64, prior: f64) -> f64 {
        let anywhere = self.moves.get(&by).copied().unwrap_or_default();
        let Some(edge) = self.edges.get(&(from, by)) else {
            let promise = (anywhere.changes + prior) / (anywhere.tries + 1.0);
            // Where few moves have done anything, few more will.
            let liveliness = self.places.get(&from).map_or(1.0, |own| (own.changes + 1.0) / (own.tries + 1.0));
            return UNTRIED * liveliness * prior.sqrt() * promise * anywhere.ease(LEAST_SAFETY[1]);
        };
        let lure = edge.next.filter(|(next, _)| *next != from).map_or(0.0, |(next, _)| self.promise(next));
        let worth = IDLE * prior + (edge.changes + FOR_NEWS * edge.news) / edge.tries;
        worth * (1.0 + LURE * lure) * edge.ease(LEAST_SAFETY[0]) / edge.tries.sqrt()
    }

    /// From 1 for a place where nothing was tried, down to 0 for one where much was, and showed nothing new.
    pub fn promise(&self, place: u64) -> f64 {
        self.places.get(&place).map_or(1.0, |own| (HALVING_MOVES + own.news) / (HALVING_MOVES + own.tries + own.cost))
    }

    /// Where a move is likely to lead. An untried one is taken to stay, unless it always leads to one place.
    pub fn next(&self, from: u64, by: u64) -> u64 {
        let always =
            |tally: &&Tally| tally.next.is_some_and(|(_, lead)| f64::from(lead + 1) >= tally.tries && lead > 0);
        let tally = self.edges.get(&(from, by)).or_else(|| self.moves.get(&by).filter(always));
        tally.and_then(|tally| tally.next).map_or(from, |(next, _)| next)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_way_to_an_unexplored_place_goes_before_an_untried_move_and_that_before_an_idle_or_a_final_one() {
        let mut atlas = Atlas::default();
        let to = |place, has_changed| Arrival { place, has_changed, ..Arrival::default() };
        for (by, arrival) in [(1, to(Some(9), true)), (3, to(Some(0), false)), (4, to(None, true))] {
            atlas.note(0, by, arrival);
        }
        assert!([4, 3, 2, 1].map(|by| atlas.appeal(0, by, 1.0)).is_sorted());
        assert_eq!([1, 2].map(|by| atlas.next(0, by)), [9, 0]);
    }
}
