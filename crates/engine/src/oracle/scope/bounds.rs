//! Says whether a case lies within the scope.

use anyhow::{Result, anyhow, ensure};
use learn::Line;
use model::text::visible;
use model::{Bytes, Case, Demands, Feature, Features, Finding, Interface, Narrowing, Opt, Step, shell};

use super::names::{features_named, needs_of};
use super::template::Template;
use crate::oracle::Profile;

/// The shortest beginning of a finding's id that is taken as one.
const LEAST_ID: usize = 4;

/// What the user asked for, in their words.
#[derive(Clone, Debug, Default)]
pub struct Aim {
    pub focus: Vec<String>,
    pub skip: Vec<String>,
    /// Fixed arguments, if any.
    pub template: Vec<Bytes>,
}

#[derive(Default)]
pub struct Scope {
    /// A case is in focus if its last step has all the features of one of these.
    pub(super) focus: Vec<Features>,
    pub(super) skipped: Features,
    pub(super) template: Option<Template>,
    pub(super) demands: Demands,
    /// The cases of the findings in focus.
    pub starts: Vec<Case>,
    /// For the report.
    pub narrowing: Narrowing,
}

impl Scope {
    /// `findings` are those that a focus may name.
    pub fn new(aim: &Aim, demands: Demands, interface: &Interface, findings: &[Finding]) -> Result<Scope> {
        let mut scope = Scope::default();
        for name in &aim.focus {
            let id = name.trim().to_lowercase();
            let finding = findings.iter().find(|finding| id.len() >= LEAST_ID && finding.id.starts_with(&id));
            match (features_named(name, interface), finding) {
                (Ok(features), _) => scope.focus.extend(features.into_iter().map(|feature| [feature].into())),
                (Err(_), Some(finding)) => {
                    scope.focus.push(needs_of(finding, interface));
                    scope.starts.push(finding.case.clone());
                }
                (Err(_), None) if id.len() >= LEAST_ID && id.bytes().all(|byte| byte.is_ascii_hexdigit()) => {
                    return Err(anyhow!("--focus {name}: the last results and the suite have no such finding"));
                }
                (Err(why), None) => return Err(anyhow!("--focus {name}: {why}")),
            }
        }
        for name in &aim.skip {
            scope.skipped.extend(features_named(name, interface).map_err(|why| anyhow!("--skip {name}: {why}"))?);
        }
        for never in &demands.never {
            scope.skipped.extend(features_named(&never.to_string(), interface).into_iter().flatten());
        }
        let was_focused = !scope.focus.is_empty();
        scope.focus.retain(|wanted| wanted.is_disjoint(&scope.skipped));
        ensure!(!was_focused || !scope.focus.is_empty(), "all that --focus names is skipped, or is never given");
        if let Some((option, _)) = demands.always.iter().find(|(option, _)| scope.skipped.contains(option)) {
            return Err(anyhow!("`{option}` cannot be skipped: the interface file says that it is always given"));
        }
        let words = Vec::from_iter(aim.template.iter().map(shell::quote)).join(" ");
        scope.narrowing = Narrowing {
            focus: aim.focus.clone(),
            skipped: aim.skip.clone(),
            template: (!aim.template.is_empty()).then(|| visible(words.as_bytes())),
            never: demands.never.iter().map(Feature::to_string).collect(),
            equivalence: None,
        };
        Ok(Scope { template: Template::new(&aim.template), demands, ..scope })
    }

    /// Every case lies within it as it is.
    pub fn is_open(&self) -> bool {
        let Demands { always, needs, setup, fixtures, .. } = &self.demands;
        !self.narrowing.is_partial()
            && self.skipped.is_empty()
            && [always.len(), needs.len(), setup.len(), fixtures.len()] == [0; 4]
    }

    /// Whether a stored case or an earlier finding is to be replayed.
    pub fn covers(&self, case: &Case, interface: &Interface) -> bool {
        self.is_permitted(case, interface) && self.is_in_focus(case, interface)
    }

    /// Whether a case may be made, or shrunk to. A bug may turn out not to need the focus.
    pub fn allows(&self, case: &Case, interface: &Interface) -> bool {
        let is_complete = |step: &Step| self.lacking(step, interface).is_none();
        self.is_permitted(case, interface) && self.own_steps(case).iter().all(is_complete)
    }

    pub fn is_in_focus(&self, case: &Case, interface: &Interface) -> bool {
        self.focus.is_empty() || {
            let profile = Profile::of_steps(case, &case.steps[case.steps.len() - 1..], interface);
            self.focus.iter().any(|wanted| profile.meets(wanted))
        }
    }

    /// Whether steps outside the focus may be needed, to make the state that it works on.
    pub fn wants_state(&self, interface: &Interface) -> bool {
        !self.focus.is_empty() && interface.commands.len() > 1 && self.demands.setup.is_empty()
    }

    fn is_permitted(&self, case: &Case, interface: &Interface) -> bool {
        let uses_skipped = || {
            let profile = Profile::of_steps(case, self.own_steps(case), interface);
            profile.all().any(|feature| self.skipped.contains(feature))
        };
        self.template.as_ref().is_none_or(|template| template.fits(case.last_step()))
            && (self.skipped.is_empty() || !uses_skipped())
    }

    /// Those after the set-up, which is run as the user wrote it.
    pub(super) fn own_steps<'a>(&self, case: &'a Case) -> &'a [Step] {
        let earlier = &case.steps[..case.steps.len() - 1];
        &case.steps[earlier.iter().take_while(|step| self.demands.setup.contains(step)).count()..]
    }

    /// An option that the step must have, and lacks.
    pub(super) fn lacking(&self, step: &Step, interface: &Interface) -> Option<&Feature> {
        let Demands { always, needs, .. } = &self.demands;
        if (always.is_empty() && needs.is_empty()) || self.template.is_some() || !step.is_command() {
            return None;
        }
        let line = Line::parse(&step.args, interface);
        let is_given = |option: &Opt| line.flags().any(|flag| flag.option(interface).name() == option.name());
        let state = |feature: &Feature| {
            line.find_option(feature, interface).map(|(at, index)| is_given(&interface.commands[at].options[index]))
        };
        let needed = needs.iter().filter(|(option, _)| state(option) == Some(true)).map(|(_, needed)| needed);
        always.iter().map(|(option, _)| option).chain(needed).find(|option| state(option) == Some(false))
    }
}
