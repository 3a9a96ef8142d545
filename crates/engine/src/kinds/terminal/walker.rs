//! Plans a session as a walk through the states that earlier ones have shown, towards the keys that are untried there.
//! Where a plan goes astray, its screens still teach what each key did.

use std::time::Duration;

use fastrand::Rng;
use foldhash::{HashMap, HashSet};
use generate::{Arrival, Atlas, Observation, one_in, remember, weighted};
use learn::USUAL_KEYS;
use model::text::pattern;
use model::{Case, Event, Exit, Interface, Picture, Terminal, quick_hash};

use super::keyboard::{self, Gesture, Scene};
use crate::oracle::{Tour, Visit};

/// Gestures in a session, after the way to its first place.
const LENGTH: std::ops::Range<usize> = 15..70;
const MAX_PLACES: usize = 2000;
const MAX_GESTURES: usize = 1500;
const MAX_SIGHTS: usize = 100_000;
const MAX_ECHOES: i32 = 20;
const LISTING_ROWS: usize = 3;
const MAX_WORDS: usize = 60;
/// A session favours a few gestures, so that it goes far in their direction.
const FAVOURITES: usize = 6;
const FAVOUR: f64 = 12.0;
/// How seldom, as one in so many, a key is held down, and a session ends as an earlier one did.
const HELD: u32 = 14;
const LEAVE: u32 = 3;
const MAX_HELD: usize = 8;
const ENDING_GESTURES: usize = 3;
const MAX_ENDINGS: usize = 30;
/// Text is typed in this share of the turns: at an empty prompt, and where there is some already, as in an editor.
const TYPING: [f64; 2] = [0.6, 0.08];
/// Keys that move about make the states in which others differ. After a command they gain more, since they show what it did.
const FOR_USUAL_KEYS: [f64; 2] = [2.5, 15.0];
/// A way back to where the session began gains with each gesture away from there, since a plan goes further astray with each.
const FOR_RETURN: f64 = 3.0;
const MAX_AWAY: i32 = 7;
const LONG_PAUSE: Duration = Duration::from_millis(200);
const SAMPLED_KEYS: usize = 4;
const ORDINARY_KEY: Duration = Duration::from_millis(4);

/// Each gesture by its number, with its events.
pub type Plan = Vec<(usize, Vec<Event>)>;

#[derive(Default)]
struct Place {
    /// Letters that appeared at the cursor, less those that did not.
    echoes: i32,
    words: Vec<String>,
}

pub struct Walker {
    /// Each with its prior.
    gestures: Vec<(Gesture, f64)>,
    documented: Vec<String>,
    atlas: Atlas,
    places: HashMap<u64, Place>,
    sights: HashSet<u64>,
    /// The last gestures of sessions that the program ended.
    endings: Vec<Plan>,
}

/// What a session has shown.
#[derive(Default)]
pub struct Lesson {
    /// Each place with the number of gestures that first led there.
    pub reached: Vec<(u64, usize)>,
    /// Gestures that showed something new.
    pub news: usize,
}

/// Of the gesture between these screens, in ordinary keys. It also pays if the next key lies unread for long, and if
/// all keys are slow from then on.
fn cost(pauses: &[Duration], start: usize, end: usize) -> f64 {
    let within = |from: usize, count: usize| pauses.iter().skip(from).take(count).copied();
    let own: Duration =
        within(start + 1, end - start).chain(within(end + 1, 1).filter(|next| *next > LONG_PAUSE)).sum();
    let [before, after] = [within(start.saturating_sub(SAMPLED_KEYS - 1), SAMPLED_KEYS), within(end + 1, SAMPLED_KEYS)]
        .map(|some| some.min().unwrap_or_default());
    (own + after.saturating_sub(before) * LENGTH.end as u32).div_duration_f64(ORDINARY_KEY)
}

impl Walker {
    pub fn new(interface: &Interface) -> Self {
        let options = interface.commands.iter().flat_map(|command| &command.options);
        let names = options.map(|option| option.name().trim_start_matches('-'));
        let settings = interface.config_keys.iter().map(|key| key.name.as_str());
        let words = names.chain(settings).chain(interface.vocabulary.keywords.iter().map(String::as_str));
        let documented = words.filter(|word| pattern!(r"^\w[\w-]{1,20}$").is_match(word)).map(str::to_owned).collect();
        let (atlas, places, sights, endings) = Default::default();
        let mut walker = Walker { gestures: Vec::new(), documented, atlas, places, sights, endings };
        keyboard::usual().into_iter().for_each(|(gesture, prior)| walker.add(gesture, prior));
        interface.vocabulary.keys.iter().for_each(|keys| walker.add_documented(keys));
        walker
    }

    fn add(&mut self, gesture: Gesture, prior: f64) {
        match self.gestures.iter().position(|(known, _)| *known == gesture) {
            Some(at) => self.gestures[at].1 = self.gestures[at].1.max(prior),
            None if self.gestures.len() < MAX_GESTURES => self.gestures.push((gesture, prior)),
            None => {}
        }
    }

    /// Much that reads like a sequence or a command is none.
    fn add_documented(&mut self, keys: &str) {
        self.add(Gesture::documented(keys), if learn::strokes(keys).count() == 1 { 1.0 } else { 0.5 });
    }

    fn takes_text(&self, place: u64) -> bool {
        self.places.get(&place).is_some_and(|known| known.echoes > 0)
    }

    /// A key means one thing where there is text to edit, and another elsewhere.
    fn move_of(gesture: usize, takes_text: bool) -> u64 {
        gesture as u64 * 2 + u64::from(takes_text)
    }

    pub fn promise(&self, place: u64) -> f64 {
        self.atlas.promise(place)
    }

    /// Goes on from a plan that has led from `home` to `place`.
    pub fn walk(&self, case: &Case, mut plan: Plan, [home, mut place]: [u64; 2], rng: &mut Rng) -> Plan {
        let own = case.files.iter().map(|file| file.path.text().into_owned()).filter(|path| !path.starts_with(".git/"));
        let (files, usual) = (Vec::from_iter(own), Terminal::default());
        let Terminal { rows, cols, .. } = *case.last_step().terminal().unwrap_or(&usual);
        let (mut favourites, mut has_typed, mut away) = (Vec::new(), false, 0);
        for _ in 0..rng.usize(LENGTH) {
            let takes_text = self.takes_text(place);
            let is_after_command = plan.last().is_some_and(|(last, _)| *last >= USUAL_KEYS.len());
            let types = takes_text && rng.f64() < TYPING[usize::from(has_typed || place == home)];
            let suits = |gesture: &Gesture| gesture.suits(takes_text) && matches!(gesture, Gesture::Type(..)) == types;
            let weights =
                self.gestures.iter().enumerate().filter(|(_, (gesture, _))| suits(gesture)).map(|(at, (_, prior))| {
                    let is_return = place != home && self.atlas.next(place, Self::move_of(at, takes_text)) == home;
                    let reasons = [
                        (favourites.contains(&at), FAVOUR),
                        (at < USUAL_KEYS.len(), FOR_USUAL_KEYS[usize::from(is_after_command)]),
                        (is_return, FOR_RETURN.powi(away.min(MAX_AWAY))),
                    ];
                    let favour: f64 =
                        reasons.iter().filter(|(applies, _)| *applies).map(|(_, factor)| factor).product();
                    (at, favour * self.atlas.appeal(place, Self::move_of(at, takes_text), *prior))
                });
            let Some(at) = weighted(weights, rng) else { break };
            let shown = self.places.get(&place).map_or(&[][..], |known| &known.words);
            let scene = Scene { shown, files: &files, documented: &self.documented, rows, cols };
            let (gesture, next) = (&self.gestures[at].0, self.atlas.next(place, Self::move_of(at, takes_text)));
            let is_held = next == place && matches!(gesture, Gesture::Keys(_)) && one_in(HELD, rng);
            let times = if is_held { rng.usize(2..=MAX_HELD) } else { 1 };
            plan.extend(std::iter::repeat_n((at, gesture.events(&scene, rng)), times));
            favourites.extend((favourites.len() < FAVOURITES && one_in(3, rng)).then_some(at));
            away = if next == home { 0 } else { away + 1 };
            (has_typed, place) = (next == place && (has_typed || types), next);
        }
        plan.extend(rng.choice(&self.endings).filter(|_| one_in(LEAVE, rng)).into_iter().flatten().cloned());
        plan
    }

    /// `plan` made the events of the case's last step.
    pub fn learn(&mut self, plan: &Plan, observed: &Observation) -> Lesson {
        let (case, result) = (&observed.draft.case, observed.outcome.last());
        let Tour(mut visits) = Tour::of(case, result);
        // No later screen is compared, so the key that leads to one of these costs the rest of a session.
        let has_ended = (result.exit != Exit::Running).then_some(result.screens.0.len());
        // Another program has the terminal then, such as an editor, and is not to be explored.
        let hands_over = result.pauses.processes.iter().position(|count| *count > result.pauses.processes[0]);
        let differs = observed.differs_after.filter(|events| *events > 0);
        visits.truncate(
            [has_ended, result.leaves_its_folder(case), differs, hands_over]
                .into_iter()
                .flatten()
                .min()
                .unwrap_or(usize::MAX),
        );
        let news = Vec::from_iter(visits.iter().enumerate().map(|(at, visit)| self.note(visit, result.screen(at))));
        let mut lesson = Lesson { reached: Vec::from_iter(visits.first().map(|first| (first.place, 0))), news: 0 };
        // A slow session has lost its last events.
        let (mut start, sent) = (0, case.last_step().terminal().map_or(0, |terminal| terminal.events.len()));
        for (done, (gesture, events)) in plan.iter().enumerate() {
            let end = start + events.len();
            let Some(from) = visits.get(start).filter(|_| end <= sent) else { break };
            self.note_echoes(&visits[start..(end + 1).min(visits.len())], events);
            let pauses = if observed.is_timed { &result.pauses.each[..] } else { &[] };
            let arrival = Arrival {
                place: visits.get(end).map(|visit| visit.place),
                has_changed: visits.get(start + 1..=end).is_none_or(|seen| seen.iter().any(|visit| visit.has_changed)),
                is_news: news.get(end) == Some(&true),
                cost: cost(pauses, start, end),
            };
            self.atlas.note(from.place, Self::move_of(*gesture, self.takes_text(from.place)), arrival);
            lesson.news += usize::from(arrival.is_news);
            let is_first = |place: &u64| lesson.reached.iter().all(|(known, _)| known != place);
            lesson.reached.extend(arrival.place.filter(is_first).map(|place| (place, done + 1)));
            if has_ended.is_some_and(|last| (start + 1..=end).contains(&last)) && result.exit.is_success() {
                let ending = plan[(done + 1).saturating_sub(ENDING_GESTURES)..=done].to_vec();
                remember(&mut self.endings, ending, MAX_ENDINGS, &mut Rng::with_seed(quick_hash(case)));
            }
            start = end;
        }
        lesson.reached.retain(|(place, _)| self.places.contains_key(place));
        lesson
    }

    /// Says whether the screen has a kind of row that none had. Such a one may be a help screen or a key bar.
    fn note(&mut self, visit: &Visit, screen: &[u8]) -> bool {
        let known = self.sights.len();
        self.sights.extend(visit.sights.iter().filter(|_| known < MAX_SIGHTS));
        let is_new_place = !self.places.contains_key(&visit.place) && self.places.len() < MAX_PLACES;
        // One new row is mostly what was typed.
        let may_list_keys = self.sights.len() >= known + LISTING_ROWS;
        if is_new_place || may_list_keys {
            let rows = Picture::of(screen).map(|picture| picture.rows.join("\n")).unwrap_or_default();
            let text = Picture::plain(&rows);
            if may_list_keys {
                learn::documented_keys(&text).iter().for_each(|keys| self.add_documented(keys));
            }
            if is_new_place {
                let words = pattern!(r"\w[\w.]{1,11}").find_iter(&text).map(|word| word.as_str().to_owned());
                let words = Rng::with_seed(visit.place).choose_multiple(words, MAX_WORDS);
                self.places.insert(visit.place, Place { words, echoes: 0 });
            }
        }
        self.sights.len() > known
    }

    /// Digits are echoed by programs that take no text, as the count before a command.
    fn note_echoes(&mut self, visits: &[Visit], events: &[Event]) {
        for (pair, event) in visits.windows(2).zip(events) {
            let Some([letter]) = event.keys().map(|keys| keys.as_slice()) else { continue };
            let Some(place) = self.places.get_mut(&pair[0].place).filter(|_| letter.is_ascii_alphabetic()) else {
                continue;
            };
            let is_echoed =
                pair[0].lead.as_ref().zip(pair[1].lead.as_ref()).is_some_and(|(before, after)| {
                    after.len() == before.len() + 1 && after.ends_with(char::from(*letter))
                });
            place.echoes = (place.echoes + if is_echoed { 1 } else { -1 }).clamp(-MAX_ECHOES, MAX_ECHOES);
        }
    }
}
