//! Lays the user's interface file and aim over what was learned.

use anyhow::{Result, ensure};
use engine::oracle::Scope;
use engine::store::{InterfaceFile, Results, Steering, Suite, files_named_in};
use generate::overlay::lay;
use model::{Demands, Finding, Interface, Leeway, ProgramKind, Tolerance};

use super::Settings;

/// What steers a session: the settings, and for the rest what the suite remembers.
pub struct Steered {
    interface: Option<InterfaceFile>,
    pub tolerances: Vec<Tolerance>,
    /// Those that a focus may name.
    findings: Vec<Finding>,
    pub notes: Vec<String>,
}

impl Steered {
    pub fn of(settings: &Settings, suite: Option<&Suite>) -> Result<Self> {
        let remembered = suite.map(Suite::steering).transpose()?.unwrap_or_default();
        let is_recalled = settings.steering.interface.is_none()
            && remembered.interface.as_ref().is_some_and(|file| file.overlay != Default::default());
        let note = "the suite remembers an interface file, which was used; --interface with an empty file drops it";
        let Steering { interface, tolerances } = settings.steering.clone().over(remembered);
        let mut findings = Vec::new();
        if !settings.aim.focus.is_empty() {
            findings.extend(Results::at(&settings.out).report().iter().flat_map(|last| last.every_finding()).cloned());
            findings.extend(suite.map(Suite::history).transpose()?.iter().flat_map(|history| history.findings()));
        }
        let left_out = interface.iter().flat_map(|file| file.notes.clone());
        let notes = left_out.chain((is_recalled && settings.original.is_some()).then(|| note.into())).collect();
        Ok(Steered {
            interface,
            tolerances: tolerances.into_iter().flatten().filter(|one| one.leeway != Leeway::Nothing).collect(),
            findings,
            notes,
        })
    }

    fn lay(&self, name: &str, interface: &mut Interface) -> Result<Demands> {
        let Some(file) = &self.interface else { return Ok(Demands::default()) };
        let demands = lay(&file.overlay, name, interface).map_err(|mistake| file.complaint(&mistake))?;
        Ok(Demands { fixtures: file.fixtures.clone(), ..demands })
    }

    pub fn scope(
        &self,
        settings: &Settings,
        name: &str,
        mode: ProgramKind,
        interface: &mut Interface,
    ) -> Result<Scope> {
        let (mut demands, mut aim) = (self.lay(name, interface)?, settings.aim.clone());
        if mode != ProgramKind::Cli {
            ensure!(demands.setup.is_empty(), "`setup` in the interface file is for commands, not for --mode {mode}");
            // There the arguments after `--` start the server.
            aim.template.clear();
        }
        let mut left_out = Vec::new();
        let named = files_named_in(&aim.template, &mut left_out)?;
        interface.notes.extend(left_out);
        let is_new = |file: &_| !demands.fixtures.contains(file);
        demands.fixtures.extend(named.into_iter().filter(is_new).collect::<Vec<_>>());
        let scope = Scope::new(&aim, demands, interface, &self.findings)?;
        // An example is known by its whole case.
        interface.examples.iter_mut().for_each(|example| scope.furnish(example));
        Ok(scope)
    }
}

/// For a command that runs nothing.
pub fn interface_of(suite: &Suite) -> Result<Interface> {
    let mut interface = suite.interface()?;
    Steered::of(&Settings::default(), Some(suite))?.lay(&suite.manifest.name, &mut interface)?;
    Ok(interface)
}
