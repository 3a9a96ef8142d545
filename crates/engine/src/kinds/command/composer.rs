//! Puts a step together: a command, operands in one of its forms, options and input.

use fastrand::Rng;
use generate::{Draft, Policy, one_in, trees, weighted};
use learn::{Flag, Item, Line, OptionId, Spot, ValueKind, kinds_for};
use model::{Bytes, Feature, Interface, Operand, Step, Takes, Value, quick_hash};

use super::places::plant_project;
use super::values::{Setting, option_slot};
use super::{CommandGenerator, priors};

/// The odds of a spelling or an order that the docs do not show.
const OTHER_SPELLING: f64 = 0.07;
/// An option that takes a command may take the next arguments too, up to a mark.
const COMMAND_ENDS: [(&str, f64); 4] = [("", 1.0), ("{} ;", 2.0), ("a ;", 0.5), ("{} +", 1.0)];

pub type Form = Vec<Operand>;

fn usual_forms() -> Vec<Form> {
    let operand = |name: &&str| Operand {
        value: Value { name: (*name).into(), kinds: kinds_for(name, ""), ..Value::default() },
        ..Operand::default()
    };
    let forms: [&[&str]; 6] = [&[], &["file"], &["?"], &["?", "file"], &["?", "??"], &["path", "dest"]];
    forms.iter().map(|names| names.iter().map(operand).collect()).collect()
}

/// For each command, the forms from the docs and then the usual ones, with their priors.
pub fn forms(interface: &Interface) -> Vec<Vec<(Form, f64)>> {
    let forms = interface.commands.iter().map(|command| {
        let prior = match command.forms.as_slice() {
            _ if command.is_stated => 0.0,
            [] => 1.0,
            [only] if only.is_empty() => priors::form::BESIDE_FLAGS_ONLY,
            _ => priors::form::BESIDE_DOCUMENTED,
        };
        let documented = command.forms.iter().map(|form| {
            (form.clone(), if form.is_empty() && command.forms.len() > 1 { priors::form::BARE } else { 1.0 })
        });
        documented.chain(usual_forms().into_iter().map(|form| (form, prior))).collect()
    });
    forms.collect()
}

impl CommandGenerator {
    /// Favours options that have shown no effect yet, and those that the line's own options mention.
    pub(super) fn pick_option(&self, Draft { line, policy, .. }: &Draft, rng: &mut Rng) -> Option<OptionId> {
        use priors::option::*;
        let interface = &self.interface;
        let present: Vec<&Flag> = line.flags().collect();
        let candidates = interface
            .lineage(line.command)
            .flat_map(|at| (0..interface.commands[at].options.len()).map(move |index| (at, index)));
        let may_inform = *policy != Policy::Safe && one_in(INFORMATIVE_ONE_IN, rng);
        let weight = |id: OptionId| {
            let option = &interface.commands[id.0].options[id.1];
            let eagerness = if *policy == Policy::Safe {
                // Caution would leave out an option for being untried.
                1.0 + EAGERNESS / (1.0 + self.values.bandit.tries(id)).powi(2)
            } else if self.settled.contains(&id) {
                1.0
            } else {
                1.0 + EAGERNESS / (1.0 + self.values.bandit.tries(id) / PATIENCE)
            };
            let is_related = present.iter().any(|flag| flag.option(interface).is_related_to(option));
            let clashes = present.iter().any(|flag| {
                flag.id == id
                    || self.clashes.get(&(flag.id.min(id), flag.id.max(id))).is_some_and(|tries| *tries > CLASH_TRIES)
            });
            let is_ours = self.shard.is_some_and(|(number, count)| id.1 % count == number);
            let factors = [
                (option.is_informative() && !may_inform, 0.0),
                (option.hidden, HIDDEN),
                (is_related, RELATED),
                (clashes, CLASHING),
                (is_ours, OF_THIS_SHARD),
                (option.takes != Takes::Nothing, WITH_VALUE),
            ];
            let share = if id.0 == line.command {
                1.0
            } else {
                (INHERITED / interface.commands[id.0].options.len() as f64).min(1.0)
            };
            factors.iter().filter(|(applies, _)| *applies).map(|(_, factor)| factor).product::<f64>()
                * share
                * eagerness
                * self.values.bandit.weight_under(if *policy == Policy::Safe { *policy } else { Policy::Learned }, id)
        };
        weighted(candidates.map(|id| (id, weight(id))), rng)
    }

    pub(super) fn add_option(&self, id: OptionId, setting: &Setting, draft: &mut Draft, rng: &mut Rng) -> Flag {
        let option = &self.interface.commands[id.0].options[id.1];
        draft.chose(id);
        let name = &option.names[rng.usize(..option.names.len())];
        let is_long = name.starts_with("--");
        let count = match option.takes {
            Takes::Nothing => 0,
            Takes::Optional => {
                // A short name beside a long one seldom takes the long one's optional value.
                let is_usual = is_long || option.names.len() == 1;
                usize::from(name == "-#" || one_in(priors::option::UNUSUAL_ONE_IN, rng) != is_usual)
            }
            Takes::One => 1,
            Takes::Two => 2,
        };
        let mut values = Vec::new();
        for position in 0..count {
            values.extend(
                self.values.make(option_slot(option, position), &option.value, setting, draft, rng).into_iter().take(1),
            );
        }
        // Of two values the first is often a name, which a program among the operands can use.
        if let Some(code) = draft.line.items().iter().position(Item::is_operand)
            && values.len() == 2
            && self.values.bandit.decide((id, "binds"), [(true, 1.0), (false, 1.0)], draft, rng) == Some(true)
        {
            values[0] = "x".into();
            draft.edit(|line| line.put((code, 0), "$x".into()));
        }
        // Mostly as the docs have it, so that a rebuild that lacks another spelling can still show its other bugs.
        let styles = [true, false]
            .map(|attached| (attached, if attached == (is_long && option.is_joined) { 1.0 } else { OTHER_SPELLING }));
        let attached = option.takes == Takes::Optional
            || (count == 1 && self.values.bandit.decide(("attach", is_long), styles, draft, rng) == Some(true));
        let mut flag = Flag {
            id,
            spelled: if name == "-#" { "-".into() } else { name.clone() },
            values,
            attached,
            bundled: rng.f64() < OTHER_SPELLING,
        };
        let own = draft.line.options_of(id.0, &self.interface);
        let has_operands = draft.line.items().get(own.end).is_some_and(Item::is_operand);
        let at = match has_operands && self.order.follows(id, rng) {
            true => draft.line.items().len(),
            false if one_in(priors::option::UNUSUAL_ONE_IN, rng) => rng.usize(own.start..=own.end),
            false => own.end,
        };
        let may_take_more = count == 1 && has_operands && at == draft.line.items().len();
        let kind = may_take_more.then(|| ValueKind::of_parameter(&option.value.name)).flatten();
        let mut rest = "";
        if let Some(command) = kind.filter(|kind| kind.is("command")) {
            rest = self.values.bandit.decide((id, "command"), COMMAND_ENDS, draft, rng).unwrap_or_default();
            if let Some(name) = rng.choice(command.values(false)).filter(|_| !rest.is_empty()) {
                flag.set_value(name);
            }
        }
        draft.edit(|line| {
            line.insert(at, Item::Flag(flag.clone()));
            rest.split_whitespace().for_each(|word| line.push(Item::Operand(word.into())));
        });
        flag
    }

    pub(super) fn add_feature(&self, draft: &mut Draft, step: usize, feature: &Feature, rng: &mut Rng) {
        let data = draft.case.data().find(|data| !data.is_empty()).cloned().unwrap_or_default();
        let setting = Setting { data: &data, ending: self.values.ending(&data, rng), seen: &[] };
        let later = draft.case.steps.split_off(step + 1);
        draft.parse_again(&self.interface);
        if let Feature::Variable(name) = feature {
            let value = self.values.variable(name, &setting, draft, rng);
            draft.case.steps[step].env.entry(name.clone()).or_insert(value);
        } else if let Some(id) = draft.line.find_option(&feature.without_value(), &self.interface) {
            if draft.line.flags().all(|flag| flag.id != id) {
                self.add_option(id, &setting, draft, rng);
            }
            if let Feature::Value { value, .. } = feature {
                draft.edit(|line| line.flags_mut().filter(|flag| flag.id == id).for_each(|flag| flag.set_value(value)));
            }
        }
        draft.case.steps.extend(later);
    }

    pub(super) fn slot_at(&self, line: &Line, (at, position): Spot) -> Option<(u64, &Value)> {
        match line.items().get(at)? {
            Item::Flag(flag) => {
                let option = flag.option(&self.interface);
                Some((option_slot(option, position), &option.value))
            }
            Item::Operand(_) => {
                let before = line.items()[..at].iter().filter(|item| item.is_operand()).count();
                Some(self.operand_slot(line.command, before, line.operands().count()))
            }
            Item::Word(_) | Item::EndOfOptions => None,
        }
    }

    /// The slot of the operand at `index` among `count`.
    pub(super) fn operand_slot(&self, command: usize, index: usize, count: usize) -> (u64, &Value) {
        let forms = self.forms[command].iter().map(|(form, _)| form);
        let fits = |form: &&Vec<Operand>| {
            form.iter().filter(|operand| !operand.optional).count() <= count
                && !form.is_empty()
                && (count <= form.len() || form.iter().any(|operand| operand.repeats))
        };
        let form = forms.clone().find(fits).unwrap_or(&self.forms[command][self.forms[command].len() - 2].0);
        let repeating = form.iter().position(|operand| operand.repeats).unwrap_or(form.len() - 1);
        let surplus = count.saturating_sub(form.len());
        let operand = &form
            [if index <= repeating { index } else { index.saturating_sub(surplus).max(repeating) }.min(form.len() - 1)];
        (quick_hash((command, &operand.value.name)), &operand.value)
    }

    /// `seen` holds what earlier steps used and printed.
    pub(super) fn add_step(&self, seen: &[Bytes], draft: &mut Draft, rng: &mut Rng) {
        let interface = &self.interface;
        let bandit = &self.values.bandit;
        let commands = interface.commands.iter().enumerate().map(|(at, command)| {
            use priors::command::*;
            let usual = if at == 0 && command.options.len() < FEW_OPTIONS { DISPATCHER } else { 1.0 };
            (
                at,
                if command.is_informative() {
                    INFORMATIVE
                } else if command.is_aside {
                    ASIDE / interface.commands.len() as f64
                } else {
                    usual + (command.options.len() as f64).sqrt().min(MOST_FOR_OPTIONS)
                },
            )
        });
        let command = bandit.decide(("command", seen.is_empty()), commands, draft, rng).unwrap_or(0);
        self.add_step_of(command, seen, draft, rng);
    }

    pub(super) fn add_step_of(&self, command: usize, seen: &[Bytes], draft: &mut Draft, rng: &mut Rng) {
        let (interface, bandit) = (&self.interface, &self.values.bandit);
        draft.case.steps.push(Step::default());
        draft.line = Line::default();
        draft.line.command = command;
        for at in interface.lineage(command).collect::<Vec<_>>().into_iter().rev() {
            let named = &interface.commands[at];
            let word =
                rng.choice(&named.aliases).filter(|_| one_in(priors::command::ALIAS_ONE_IN, rng)).or(named.path.last());
            word.into_iter().for_each(|word| draft.edit(|line| line.push(Item::Word(word.as_str().into()))));
        }
        let (data, ending) = self.values.data(command, draft, rng);
        let files_before = draft.case.files.len();
        let forms = self.forms[command].iter().enumerate().map(|(at, (_, prior))| (at, *prior));
        let form = &self.forms[command][bandit.decide(("form", command), forms, draft, rng).unwrap_or(0)].0;
        for operand in form {
            use priors::operand::*;
            let slot = quick_hash((command, &operand.value.name));
            let (none, more) =
                (if operand.optional { 1.0 } else { MISSING }, if operand.repeats { 1.0 } else { SURPLUS });
            let count = bandit
                .decide((slot, "count"), [(0, none), (1, 1.0), (2, TWICE * more), (3, THRICE * more)], draft, rng)
                .unwrap_or(1);
            for _ in 0..count {
                let other = (draft.case.files.len() > files_before).then(|| self.values.data(command, draft, rng));
                let (data, ending) = other.as_ref().map_or((&data, ending), |(data, ending)| (data, *ending));
                for word in self.values.make(slot, &operand.value, &Setting { data, ending, seen }, draft, rng) {
                    draft.edit(|line| line.push(Item::Operand(word)));
                }
            }
        }
        if self.values.walks.work_folder && draft.case.files.is_empty() {
            match bandit.decide(("world", command), [("tree", 1.5), ("project", 1.0), ("none", 1.0)], draft, rng) {
                Some("tree") => trees::plant(&mut draft.case, "", &data, rng),
                Some("project") => plant_project("", &self.values.lists, bandit, draft, rng),
                _ => {}
            }
        }
        let has_file = draft.case.files.len() > files_before || self.values.places.has_own_file(&draft.case);
        for _ in 0..bandit.decide(("options", command), priors::option::COUNTS, draft, rng).unwrap_or(1) {
            if let Some(id) = self.pick_option(draft, rng) {
                self.add_option(id, &Setting { data: &data, ending, seen }, draft, rng);
            }
        }
        let wants_stdin = draft.line.operands().any(|operand| operand == "-")
            || if has_file || !self.reads_stdin() {
                one_in(priors::stdin::NEEDLESS_ONE_IN, rng)
            } else {
                !one_in(priors::stdin::MISSING_ONE_IN, rng)
            };
        if wants_stdin {
            draft.case.last_step_mut().stdin = data.into();
        }
        self.screens.offer(bandit, draft, rng);
    }
}
