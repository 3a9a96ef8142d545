//! Tries each way of giving a configuration until a key has an effect, and then goes through the keys.

use std::collections::VecDeque;

use fastrand::Rng;
use foldhash::HashSet;
use generate::{Context, Draft, Grammar, Observation, Parents, Purpose, Source, one_in};
use learn::{Flag, Line, is_refusal};
use model::{Bytes, Case, ConfigKey, Feature, Interface};

use super::file::Way;
use crate::kinds::command::CommandGenerator;

/// A program may name a file that it never reads here, so guessing ends.
const MAX_PROBES: usize = 150;
/// A key without an option may show under any command.
const MAX_PLAIN_CASES: usize = 4;
const MAX_BASE_BYTES: usize = 600;
/// Random keys never run out, and must not keep the share of the planned ones.
const RANDOM_KEYS_ONE_IN: u32 = 4;
const MAX_VALUES: usize = 6;
const WRONG_VALUES: [&str; 7] = ["text", "-1", "1.5", "true", "[1]", "", "\"1\""];

/// A key, with a case in which its effect can show.
#[derive(Clone)]
struct Knob {
    key: ConfigKey,
    /// The likeliest to have an effect first.
    values: Vec<String>,
    base: Case,
    /// The same case with the option that stands for the key.
    with_option: Option<Case>,
}

/// A probe's ticket is the way and the knob that it tries.
type Planned = (Draft, Option<(Way, usize)>);

#[derive(Default)]
pub struct Configs {
    ways: Vec<Way>,
    working: Vec<Way>,
    knobs: Vec<Knob>,
    /// The options and commands that have given their knobs.
    seen: HashSet<Feature>,
    plain_cases: usize,
    probes: usize,
    /// The knobs before this one were gone through.
    swept: usize,
    queue: VecDeque<Planned>,
}

fn is_same_name(one: &str, other: &str) -> bool {
    let letters = |name: &str| name.to_lowercase().replace(['-', '_'], "");
    letters(one) == letters(other)
}

/// What the docs show is often the default, so a value next to it goes first.
fn values_of(key: &ConfigKey, grammar: &Grammar, rng: &mut Rng) -> Vec<String> {
    let other = |shown: &String| match shown.as_str() {
        "true" | "false" => Some((shown == "false").to_string()),
        "on" | "off" => Some(if shown == "on" { "off" } else { "on" }.into()),
        "yes" | "no" => Some(if shown == "yes" { "no" } else { "yes" }.into()),
        number => number.parse::<u32>().ok().map(|number| if number == 2 { "1" } else { "2" }.into()),
    };
    let drawn = key.value.kinds.first().map(|kind| Bytes(grammar.expand(kind, Context::default(), rng)).text().into());
    let (shown, mut seen) = (&key.value.hints, HashSet::default());
    let values = shown.iter().filter_map(other).chain(key.value.listed.iter().rev().chain(shown).cloned()).chain(drawn);
    let usual = ["true", "2"].map(String::from).into_iter().filter(|_| key.notation.is_none());
    values.chain(usual).filter(|value| !value.contains('\n') && seen.insert(value.clone())).take(MAX_VALUES).collect()
}

impl Configs {
    pub fn new(interface: &Interface) -> Self {
        Configs { ways: Way::all(interface), ..Configs::default() }
    }

    fn find_knobs(&mut self, observed: &Observation, interface: &Interface) {
        let Draft { case, line, .. } = observed.draft;
        let (step, result) = (case.last_step(), observed.outcome.last());
        let is_plain = case.is_on_pipes() && case.size() < MAX_BASE_BYTES && step.env.is_empty();
        if !is_plain
            || !observed.accepted
            || is_refusal(result)
            || case.files.iter().any(|file| interface.is_config(file))
        {
            return;
        }
        let command = Feature::Verb(interface.commands[line.command].path.join(" "));
        match line.flags().collect::<Vec<_>>()[..] {
            [flag]
                if observed.effects.contains(&flag.feature(interface)) && self.seen.insert(flag.feature(interface)) =>
            {
                self.add_option(case, line, flag, interface);
            }
            [] if !result.stdout.is_empty() && self.plain_cases < MAX_PLAIN_CASES && self.seen.insert(command) => {
                self.plain_cases += 1;
                let knob = |key: &ConfigKey| Knob {
                    key: key.clone(),
                    values: Vec::new(),
                    base: case.clone(),
                    with_option: None,
                };
                self.knobs.extend(interface.config_keys.iter().map(knob));
            }
            _ => {}
        }
    }

    /// Most keys are named after options, and this case shows what the option does.
    fn add_option(&mut self, case: &Case, line: &Line, flag: &Flag, interface: &Interface) {
        let (option, mut base, mut rest) = (flag.option(interface), case.clone(), line.clone());
        let Some(name) = option.name().strip_prefix("--").filter(|_| !option.is_informative()) else { return };
        rest.remove_flags(|_| true);
        base.last_step_mut().args = rest.render();
        let value = flag.values.first().map_or("true".into(), |value| value.text().into_owned());
        let unlisted =
            |name: &str| ConfigKey { name: name.into(), value: option.value.clone(), ..ConfigKey::default() };
        let mut keys: Vec<(ConfigKey, &str)> = Vec::new();
        for key in &interface.config_keys {
            keys.extend(is_same_name(&key.name, name).then(|| (key.clone(), &*value)));
            keys.extend(
                name.strip_prefix("no-").filter(|stem| is_same_name(&key.name, stem)).map(|_| (key.clone(), "false")),
            );
        }
        if keys.is_empty() {
            keys.push((unlisted(name), &value));
            keys.extend(name.contains('-').then(|| (unlisted(&name.replace('-', "_")), &*value)));
        }
        let knobs = keys.into_iter().map(|(key, value)| Knob {
            key,
            values: vec![value.to_owned()],
            base: base.clone(),
            with_option: Some(case.clone()),
        });
        let knobs: Vec<Knob> = knobs.collect();
        self.queue.extend(knobs.first().into_iter().flat_map(|knob| knob.against_variable(interface)).map(swept));
        self.knobs.extend(knobs.into_iter().filter(|_| !self.ways.is_empty()));
    }

    /// The first location gets faulty files, and each later one is set against those before it.
    fn begin_way(&mut self, way: Way, at: usize, interface: &Interface) {
        let knob = self.knobs[at].clone();
        let (first, second) = (knob.values[0].as_str(), knob.other_value());
        for earlier in &self.working {
            for [own, theirs] in [[first, second], [second, first]] {
                let both = knob.given(&way, own, &knob.base, interface);
                self.queue.extend(both.and_then(|case| knob.given(earlier, theirs, &case, interface)).map(swept));
            }
        }
        let (name, section) = (knob.key.name.as_str(), &knob.key.section);
        let sound = way.write(section, &[(name, first)]);
        let faulty = [
            way.write(section, &[("no_such_key", "1"), (name, first)]),
            format!("{sound}= [\"\n"),
            String::new(),
            way.write(section, &[(name, second), (name, first)]),
            format!("# note\n\n{sound}"),
            way.write("other", &[(name, first)]),
            way.write(section, &[(&name.to_uppercase(), first)]),
            sound.replace('\n', "\r\n"),
            format!("\u{feff}{sound}"),
            sound.trim_end().to_owned(),
        ];
        for content in faulty.into_iter().take(if self.working.is_empty() { usize::MAX } else { 2 }) {
            let mut case = knob.base.clone();
            self.queue.extend(way.place(&mut case, content.into(), interface).map(|()| swept(case)));
        }
        if self.working.is_empty() {
            let is_alike = |other: &&Way| {
                other.location != way.location
                    && (other.notation == way.notation
                        || self.ways.iter().filter(|one| one.location == other.location).count() == 1)
            };
            for other in self.ways.iter().filter(is_alike).cloned().collect::<Vec<_>>() {
                let probe = self.probe(other, at, interface);
                probe.into_iter().for_each(|probe| self.queue.push_front(probe));
            }
        }
        self.working.push(way);
    }

    fn probe(&self, way: Way, at: usize, interface: &Interface) -> Option<Planned> {
        let knob = &self.knobs[at];
        let case = knob.given(&way, knob.values.first()?, &knob.base, interface)?;
        Some((Draft::of(case).with(Purpose::Prove(knob.key.feature())), Some((way, at))))
    }

    fn fill_values(&mut self, at: usize, grammar: &Grammar, rng: &mut Rng) {
        let knob = &mut self.knobs[at];
        if knob.values.len() < 2 {
            let more = values_of(&knob.key, grammar, rng).into_iter().filter(|value| !knob.values.contains(value));
            knob.values.extend(more.collect::<Vec<_>>());
        }
    }

    fn next_planned(&mut self, interface: &Interface, grammar: &Grammar, rng: &mut Rng) -> Option<Planned> {
        if self.working.is_empty() && self.queue.is_empty() {
            let at = self
                .probes
                .checked_div(self.ways.len())
                .filter(|at| *at < self.knobs.len() && self.probes < MAX_PROBES)?;
            self.probes += 1;
            self.fill_values(at, grammar, rng);
            return self.probe(self.ways[(self.probes - 1) % self.ways.len()].clone(), at, interface);
        }
        if self.queue.is_empty() && self.swept < self.knobs.len() {
            self.fill_values(self.swept, grammar, rng);
            let (knob, way) = (&self.knobs[self.swept], &self.working[0]);
            let proof = |case| (Draft::of(case).with(Purpose::Prove(knob.key.feature())), None);
            let given = |value: &str| knob.given(way, value, &knob.base, interface);
            self.queue.extend(knob.values.iter().filter_map(|value| given(value)).map(proof));
            self.queue.extend(knob.against_others(way, interface).into_iter().map(swept));
            self.queue.extend(rng.choose_multiple(WRONG_VALUES, 3).into_iter().filter_map(given).map(swept));
            self.swept += 1;
        }
        self.queue.pop_front()
    }

    /// Gives a kept case a file with a key or two.
    fn add_any(&self, parents: &dyn Parents, interface: &Interface, rng: &mut Rng) -> Option<Draft> {
        one_in(RANDOM_KEYS_ONE_IN, rng).then_some(())?;
        let (way, first) = (rng.choice(&self.working)?, rng.choice(&self.knobs)?);
        let second = rng.choice(&self.knobs).filter(|other| other.key.section == first.key.section);
        let knobs = [first].into_iter().chain(second);
        let pairs: Vec<_> =
            knobs.filter_map(|knob| Some((&*knob.key.name, rng.choice(&knob.values)?.as_str()))).collect();
        let mut draft = parents.pick(rng)?.draft;
        way.place(&mut draft.case, way.write(&first.key.section, &pairs).into(), interface)?;
        Some(draft)
    }
}

impl Source<CommandGenerator> for Configs {
    type Ticket = Option<(Way, usize)>;

    fn next(&mut self, generator: &mut CommandGenerator, parents: &dyn Parents, rng: &mut Rng) -> Option<Planned> {
        let planned = self.next_planned(&generator.interface, &generator.values.grammar, rng);
        planned.or_else(|| Some((self.add_any(parents, &generator.interface, rng)?, None)))
    }

    fn redeem(&mut self, generator: &mut CommandGenerator, probe: Self::Ticket, observed: Option<&Observation>) {
        if let Some(((way, knob), observed)) = probe.zip(observed)
            && self.working.iter().all(|known| known.location != way.location)
            && observed.effects.contains(&self.knobs[knob].key.feature())
        {
            self.begin_way(way, knob, &generator.interface);
        }
    }

    fn observe(&mut self, generator: &mut CommandGenerator, observed: &Observation) {
        self.find_knobs(observed, &generator.interface);
    }
}

fn swept(case: Case) -> Planned {
    (Draft::of(case).with(Purpose::Sweep), None)
}

impl Knob {
    fn other_value(&self) -> &str {
        let first = self.values.first().map_or("", String::as_str);
        match first {
            "true" => "false",
            "false" => "true",
            _ => self
                .values
                .iter()
                .chain(&self.key.value.listed)
                .find(|value| *value != first)
                .map_or("1", String::as_str),
        }
    }

    fn given(&self, way: &Way, value: &str, base: &Case, interface: &Interface) -> Option<Case> {
        let mut case = base.clone();
        way.place(&mut case, way.write(&self.key.section, &[(&self.key.name, value)]).into(), interface)?;
        Some(case)
    }

    fn with_variable(&self, base: &Case, value: &str, interface: &Interface) -> Option<Case> {
        let own = self.key.name.to_uppercase().replace('-', "_");
        let name = interface.variables.iter().find(|name| **name == own || name.ends_with(&format!("_{own}")))?;
        let mut case = base.clone();
        case.last_step_mut().env.insert(name.clone(), value.into());
        Some(case)
    }

    /// The variable that is named after the key: alone, and at odds with the option.
    fn against_variable(&self, interface: &Interface) -> Vec<Case> {
        let settings = [(&self.base, self.values[0].as_str())]
            .into_iter()
            .chain(self.with_option.iter().map(|case| (case, self.other_value())));
        settings.filter_map(|(base, value)| self.with_variable(base, value, interface)).collect()
    }

    /// The file at odds with the option, and with the variable.
    fn against_others(&self, way: &Way, interface: &Interface) -> Vec<Case> {
        let variable = self.values.first().and_then(|value| self.with_variable(&self.base, value, interface));
        let others = self.with_option.iter().chain(&variable);
        others.filter_map(|other| self.given(way, self.other_value(), other, interface)).collect()
    }
}
