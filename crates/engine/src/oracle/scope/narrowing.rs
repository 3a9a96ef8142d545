//! The part of an interface that lies within the scope: for the generator to plan with, and for the report.

use std::collections::HashSet;

use learn::kinds_for;
use model::{
    Case, Command, Feature, FeatureStatus, Features, Interface, Narrowing, Operand, Place, Report, Step, Value,
};

use super::Scope;
use crate::oracle::Profile;
use crate::oracle::scoreboard::documented;

impl Scope {
    /// Without what is skipped, and with no plans for what lies outside the focus.
    pub fn narrowed(&self, whole: &Interface) -> Interface {
        let mut interface = whole.clone();
        let is_kept = |feature: Feature| !self.skipped.contains(&feature);
        interface.commands.retain(|command| command.verb().is_none_or(is_kept));
        for command in &mut interface.commands {
            let mut options = std::mem::take(&mut command.options);
            options.retain(|option| is_kept(command.feature(option)));
            for option in &mut options {
                let listed = std::mem::take(&mut option.value.listed);
                option.value.listed =
                    listed.into_iter().filter(|it| is_kept(command.value_feature(option, it))).collect();
            }
            command.options = options;
        }
        interface.variables.retain(|name| is_kept(Feature::Variable(name.clone())));
        interface.config_keys.retain(|key| is_kept(key.feature()));
        interface.terms.retain(|term| is_kept(term.feature()));
        if !self.focus.is_empty() {
            self.set_aside(&mut interface);
        }
        if let Some(template) = &self.template {
            let value = Value { name: "FILE".into(), kinds: kinds_for("file", ""), ..Value::default() };
            let form = vec![Operand { value, ..Operand::default() }; template.holes()];
            interface.commands = vec![Command { forms: vec![form], is_stated: true, ..Command::default() }];
            interface.terms.retain(|term| term.place == Place::Input);
        }
        let commands = &interface.commands;
        interface.terms.retain(|term| commands.iter().any(|command| command.path == term.command));
        interface
    }

    fn set_aside(&self, interface: &mut Interface) {
        let can_have = |at: usize, feature: &Feature| {
            let mut lineage = interface.lineage(at).map(|above| &interface.commands[above]);
            match feature.without_value() {
                verb @ Feature::Verb(_) => interface.commands[at].verb() == Some(verb),
                option @ Feature::Option(_) => {
                    lineage.any(|command| command.options.iter().any(|own| command.feature(own) == option))
                }
                Feature::Keyword(word) if interface.term(&word).is_some() => lineage.any(|command| {
                    interface.terms.iter().any(|term| term.word == word && term.command == command.path)
                }),
                _ => true,
            }
        };
        let is_in_play = |at: &usize| self.focus.iter().any(|wanted| wanted.iter().all(|one| can_have(*at, one)));
        let in_play: HashSet<usize> = (0..interface.commands.len()).filter(is_in_play).collect();
        let above: HashSet<usize> = in_play.iter().flat_map(|at| interface.lineage(*at)).collect();
        for (at, command) in interface.commands.iter_mut().enumerate() {
            command.is_aside = !in_play.contains(&at);
            if !above.contains(&at) {
                command.options.clear();
                interface.terms.retain(|term| term.command != command.path);
            }
        }
        let is_keyword = |feature: &Feature| matches!(feature, Feature::Keyword(_));
        if self.focus.iter().all(|wanted| wanted.iter().any(is_keyword)) {
            interface.terms.retain(|term| self.focus.iter().any(|wanted| wanted.contains(&term.feature())));
        }
    }

    /// The documented features that the run was meant to reach.
    fn inside(&self, interface: &Interface) -> Features {
        let mut part = self.narrowed(interface);
        part.commands.retain(|command| !command.is_aside);
        part.unconfirmed.retain(|listed| !self.skipped.contains(&listed.feature()));
        let mut examples = interface.examples.iter();
        part.example_sources.retain(|_| examples.next().is_some_and(|case| self.covers(case, interface)));
        let wanted: Features = self.focus.iter().flatten().cloned().collect();
        let is_about_commands = wanted.iter().any(|feature| matches!(feature, Feature::Verb(_)));
        let is_meant = |feature: &Feature| match feature {
            _ if self.focus.is_empty() || wanted.contains(feature) || wanted.contains(&feature.without_value()) => true,
            Feature::Example(_) => true,
            Feature::Keyword(word) => is_about_commands && part.term(word).is_some(),
            Feature::Option(_) | Feature::Value { .. } => is_about_commands,
            _ => false,
        };
        let fixed = self.template.iter().map(|template| Case::single(Step::with_args(template.args().to_vec())));
        let fixed = fixed.flat_map(|case| Profile::of(&case, interface).features);
        documented(&part).into_iter().filter(is_meant).chain(fixed).collect()
    }

    /// Marks what was left out, and moves a partial score to where it cannot pass for the whole.
    pub fn describe(&self, interface: &Interface, report: &mut Report) {
        if self.narrowing == Narrowing::default() {
            return;
        }
        let inside: HashSet<String> = self.inside(interface).iter().map(Feature::to_string).collect();
        let coverage = &mut report.coverage;
        let mut left_out = HashSet::new();
        for feature in coverage.features.iter_mut().filter(|feature| feature.status == FeatureStatus::NotReached) {
            if !inside.contains(&feature.name) {
                feature.status = FeatureStatus::LeftOut;
                left_out.insert(feature.name.trim_matches('`').to_owned());
            }
        }
        coverage.absent.retain(|name| !left_out.contains(name.trim_matches('`')));
        coverage.sample.take_if(|_| self.narrowing.is_partial());
        let equivalence = coverage.equivalence.take_if(|_| self.narrowing.is_partial());
        report.scope = Some(Narrowing { equivalence, ..self.narrowing.clone() });
    }
}
