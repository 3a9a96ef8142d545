//! Brings a generated case within the scope, where a small change will do that.

use fastrand::Rng;
use generate::{Draft, Generator};
use learn::{Flag, Line};
use model::{Case, Feature, Interface, Step, Takes};

use super::Scope;

impl Scope {
    /// Doing so again changes nothing. It may still lie outside, as one of another subcommand does.
    pub fn conform(&self, draft: &mut Draft, generator: &dyn Generator, interface: &Interface, rng: &mut Rng) {
        let demands = &self.demands;
        draft.case.steps = self.own_steps(&draft.case).to_vec();
        draft.case.steps.iter_mut().for_each(|step| self.drop_skipped(step, interface));
        let last = draft.case.steps.len() - 1;
        if !self.is_in_focus(&draft.case, interface) {
            rng.choice(&self.focus).into_iter().flatten().for_each(|wanted| generator.add(draft, last, wanted, rng));
        }
        for at in 0..=last {
            for _ in 0..demands.always.len() + demands.needs.len() {
                let Some(option) = self.lacking(&draft.case.steps[at], interface) else { break };
                generator.add(draft, at, option, rng);
            }
            self.pin_values(&mut draft.case.steps[at], interface, rng);
        }
        let case = &mut draft.case;
        if let Some(template) = &self.template {
            template.impose(case, &demands.fixtures, interface);
        }
        self.furnish(case);
        draft.line = generator.parse(&draft.case);
    }

    /// Gives a case the files and the first steps that every case has.
    pub fn furnish(&self, case: &mut Case) {
        let demands = &self.demands;
        case.files.retain(|file| demands.fixtures.iter().all(|fixture| fixture.path != file.path));
        case.files.extend(demands.fixtures.iter().cloned());
        case.steps.splice(..0, demands.setup.iter().cloned());
    }

    fn drop_skipped(&self, step: &mut Step, interface: &Interface) {
        if self.skipped.is_empty() || !step.is_command() {
            return;
        }
        let is_skipped = |flag: &Flag| {
            let mut features = [flag.feature(interface)].into_iter().chain(flag.listed_feature(interface));
            features.any(|feature| self.skipped.contains(&feature))
        };
        let mut line = Line::parse(&step.args, interface);
        line.remove_flags(is_skipped);
        step.args = line.render();
        step.env.retain(|name, _| !self.skipped.contains(&Feature::Variable(name.clone())));
        if self.skipped.contains(&Feature::Terminal) {
            step.drop_terminal();
        }
    }

    /// A wrong value for an option that is always given would only repeat one error.
    fn pin_values(&self, step: &mut Step, interface: &Interface, rng: &mut Rng) {
        for (option, values) in &self.demands.always {
            let mut line = Line::parse(&step.args, interface);
            for flag in line.flags_mut().filter(|flag| flag.feature(interface) == *option) {
                if flag.option(interface).takes == Takes::Nothing {
                    flag.values.clear();
                } else if let Some(value) = rng.choice(values).filter(|_| flag.listed_feature(interface).is_none()) {
                    flag.set_value(value);
                }
            }
            step.args = line.render();
        }
    }
}
