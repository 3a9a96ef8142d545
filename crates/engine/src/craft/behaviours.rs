//! A behaviour is the code that the very same cases run. One depends on another if only the other's cases show it.

use std::cmp::Reverse;

use fixedbitset::FixedBitSet;
use foldhash::HashMap;
use model::content_id;

use super::Samples;

/// A rare behaviour lies inside a common one by chance. The odds of that must be below this.
const CHANCE: f64 = 0.01;

pub struct Behaviour {
    /// Names it in the journal.
    pub id: String,
    /// Statements or features, by number.
    pub parts: Vec<usize>,
    /// The samples that use it, its dependants' included.
    pub users: FixedBitSet,
}

pub struct Behaviours {
    /// In an order that mixes the parts of the program, so that a run that is cut short has some of each.
    pub all: Vec<Behaviour>,
    /// For each, those that depend on it, the ones with the longest chains first.
    pub dependants: Vec<Vec<usize>>,
}

impl Behaviours {
    /// Each has `least` users, and as many more than each of its dependants.
    pub fn mine(samples: &Samples, least: usize) -> Behaviours {
        let total = samples.all.len();
        let mut users = vec![FixedBitSet::with_capacity(total); samples.parts];
        for (at, sample) in samples.all.iter().enumerate() {
            sample.parts.ones().for_each(|part| users[part].insert(at));
        }
        let mut classes: HashMap<FixedBitSet, Vec<usize>> = HashMap::default();
        users.into_iter().enumerate().for_each(|(part, users)| classes.entry(users).or_default().push(part));
        // What remains must still do some work.
        let leaves_work = |users: &FixedBitSet| users.zeroes().any(|other| samples.all[other].does_work());
        let behaviour = |(users, parts): (FixedBitSet, Vec<usize>)| Behaviour {
            id: content_id(format!("{parts:?} {users}").as_bytes(), 12),
            parts,
            users,
        };
        let classes = classes.into_iter().filter(|(users, _)| users.count_ones(..) >= least && leaves_work(users));
        let mut all: Vec<Behaviour> = classes.map(behaviour).collect();
        all.sort_by(|one, other| one.id.cmp(&other.id));

        let sizes: Vec<usize> = all.iter().map(|one| one.users.count_ones(..)).collect();
        let depends = |inner: usize, outer: usize| {
            let follows = || {
                all[inner]
                    .users
                    .ones()
                    .all(|user| samples.all[user].parent.is_some_and(|parent| all[outer].users[parent]))
            };
            sizes[inner] + least <= sizes[outer]
                && all[inner].users.is_subset(&all[outer].users)
                && ((sizes[outer] as f64 / total as f64).powi(sizes[inner] as i32) < CHANCE || follows())
        };
        let (mut dependants, mut heights) = (vec![Vec::new(); all.len()], vec![0; all.len()]);
        let mut rarest_first: Vec<usize> = (0..all.len()).collect();
        rarest_first.sort_by_key(|at| sizes[*at]);
        for outer in rarest_first {
            let mut inner: Vec<usize> = (0..all.len()).filter(|inner| depends(*inner, outer)).collect();
            inner.sort_by_key(|at| Reverse((heights[*at], all[*at].parts.len())));
            heights[outer] = inner.first().map_or(0, |first| heights[*first] + 1);
            dependants[outer] = inner;
        }
        Behaviours { all, dependants }
    }
}
