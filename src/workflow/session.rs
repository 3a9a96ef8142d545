//! Finds the programs and starts the workers: what every command that runs something begins with.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use anyhow::{Context, Result, ensure};
use engine::oracle::{Oracle, Rules, Timeouts};
use engine::rebuild::{LineTally, Outline, Python, Wording};
use engine::store::{Origin, Suite};
use engine::triage::{Names, Reproducer, Waivers};
use exec::{Blueprint, Clock, Pool, Program, Scratch, Script, Side, Subjects, choose_tier};
use model::{Blocks, Channel, Finding, Interface, ProgramKind, Report, Step, Tolerance};
use sandbox::{Limits, Plan, Tier, View};

use super::fingerprint::Fingerprint;
use super::reading::{Interest, Reader, Reading, python};
use super::{Settings, Steered, confinement, preflight};

const BROWSERS: [&str; 4] = ["chromium", "chromium-browser", "google-chrome", "chrome"];

pub struct Session<'a> {
    pub settings: &'a Settings,
    pub pool: Pool,
    pub subjects: Subjects,
    pub mode: ProgramKind,
    pub tier: Tier,
    /// What each side may read, where the tier confines that.
    views: Vec<View>,
    pub channels: Vec<Channel>,
    pub blueprints: Vec<(Side, Blueprint)>,
    pub outline: Option<Outline>,
    pub wording: Wording,
    steered: Steered,
    /// Of the cases that were replayed.
    pub lines: Mutex<LineTally>,
    /// What each side says for `--version`.
    pub versions: [OnceLock<String>; 2],
    notes: Mutex<Vec<String>>,
    trouble: Mutex<Vec<String>>,
    /// The programs' files, as they were at the start.
    pub fingerprint: Fingerprint,
    /// The file name of a recorded original that is now the rebuild.
    recorded_as: Option<String>,
    /// Holds the browser's profiles.
    _scratch: Option<Scratch>,
}

impl<'a> Session<'a> {
    /// A suite supplies the name and the mode.
    pub fn open(settings: &'a Settings, suite: Option<&Suite>) -> Result<Self> {
        Self::reading(settings, suite, Interest::None)
    }

    /// In a sandbox that `furnish` adds to or hides from.
    pub fn furnished(settings: &'a Settings, suite: &Suite, furnish: &dyn Fn(&mut Plan)) -> Result<Self> {
        Self::start(settings, Some(suite), furnish, Interest::None)
    }

    /// Also reads the rebuild.
    pub fn reading(settings: &'a Settings, suite: Option<&Suite>, interest: Interest) -> Result<Self> {
        Self::start(settings, suite, &|_| {}, interest)
    }

    fn start(
        settings: &'a Settings,
        suite: Option<&Suite>,
        furnish: &dyn Fn(&mut Plan),
        interest: Interest,
    ) -> Result<Self> {
        let clock = Clock::start(settings.time, settings.interrupt.clone());
        let find_original = |path: &Path| {
            settings
                .original_prefix
                .as_ref()
                .map_or_else(|| Program::find(path), |prefix| Program::behind(prefix, path))
        };
        let original = settings.original.as_deref().map(find_original).transpose()?;
        let rebuilt = settings.rebuilt.as_deref().map(Program::find).transpose()?;
        let manifest = suite.map(|suite| &suite.manifest);
        let named = original.iter().chain(&rebuilt).next().map(Program::file_name);
        let name = settings
            .name
            .clone()
            .or(manifest.map(|manifest| manifest.name.clone()))
            .or(named)
            .context("there is no program to run")?;
        let mode = settings.mode.or(manifest.map(|manifest| manifest.mode)).unwrap_or_default();
        let browser = (mode == ProgramKind::Web).then(|| find_browser(settings)).transpose()?;
        let subjects =
            Subjects { original, rebuilt, name, browser, warm_start: settings.warm_start, ..Subjects::default() };
        let tier = choose_tier(settings.tier)?;
        let is_remote = subjects.programs().any(|program| !program.prefix.is_empty());
        if mode != ProgramKind::Cli {
            tier.offers_ports().with_context(|| format!("--mode {mode} needs a private loopback"))?;
        }
        ensure!(
            mode == ProgramKind::Cli || !is_remote,
            "--mode {mode} cannot reach a server through --original-prefix"
        );
        let mut channels = manifest.map_or(Channel::ALL.into(), |manifest| manifest.channels.clone());
        channels.retain(|channel| *channel != Channel::Files || !is_remote);
        let scratch = (mode == ProgramKind::Web).then(Scratch::new).transpose()?;
        let writable = scratch.as_ref().map(|scratch| scratch.path().to_owned());
        // A browser alone has over a hundred threads.
        let limits = if mode == ProgramKind::Web {
            Limits {
                memory: settings.limits.memory + (3 << 30),
                processes: settings.limits.processes + 1000,
                disk: settings.limits.disk + (512 << 20),
                ..settings.limits
            }
        } else {
            settings.limits
        };
        let origins =
            suite.filter(|_| subjects.original.is_none()).map(Suite::origins).transpose()?.unwrap_or_default();
        // A build may have taken an original's place.
        let is_still_there = |then: &&Origin| Origin::of(then.path.as_ref()).is_some_and(|now| now.size == then.size);
        let recorded: Vec<PathBuf> =
            origins.iter().filter(is_still_there).map(|origin| origin.path.clone().into()).collect();
        let views = confinement::views(settings, &subjects, &recorded)?;
        let mut plan =
            Plan { views, writable, for_browser: mode == ProgramKind::Web, ..Plan::new(tier, limits, View::default()) };
        furnish(&mut plan);
        let views = plan.views.clone();
        let view = &views[Side::Rebuilt as usize];
        let reader = Reader { settings, subjects: &subjects, origins: &origins, mode, tier, view, clock: &clock };
        let mut fingerprint = Fingerprint::of_programs(&subjects);
        if interest != Interest::None && subjects.rebuilt.is_some() {
            fingerprint = fingerprint.with_files(settings, view, tier != Tier::Seccomp, reader.is_compiled());
        }
        let mut reading = reader.read(interest)?;
        let can_fork = mode == ProgramKind::Cli && settings.warm_start && reader.may_fork();
        let pool = reader.pool(plan, Subjects { can_fork, ..subjects.clone() }, interest, &mut reading)?;
        let Reading { outline, blueprints, wording, notes } = reading;
        let steered = Steered::of(settings, suite)?;
        let notes = Mutex::new([preflight::warnings(&subjects, tier), notes, steered.notes.clone()].concat());
        let was_recorded = |name: &String| origins.iter().any(|origin| Path::new(&origin.path).ends_with(name));
        let recorded_as = subjects.rebuilt.as_ref().map(Program::file_name).filter(was_recorded);
        Ok(Session {
            trouble: Mutex::default(),
            fingerprint,
            recorded_as,
            settings,
            pool,
            subjects,
            mode,
            tier,
            views,
            channels,
            blueprints,
            outline,
            wording,
            steered,
            lines: Mutex::default(),
            versions: Default::default(),
            notes,
            _scratch: scratch,
        })
    }

    /// The fingerprint, with all that the rebuild has been shown so far.
    pub fn fingerprint_so_far(&self) -> &Fingerprint {
        self.pool.views_of(Side::Rebuilt).iter().for_each(|view| self.fingerprint.note_view(view));
        &self.fingerprint
    }

    /// Nothing unless that side's blocks are counted.
    pub fn blocks_of(&self, side: Side, is_reached: impl Fn(usize) -> bool) -> Option<Blocks> {
        self.blueprints.iter().find(|(own, _)| *own == side)?.1.coverage(is_reached)
    }

    /// Tells the user, with the report.
    pub fn note(&self, note: String) {
        self.notes.lock().unwrap_or_else(PoisonError::into_inner).push(note);
    }

    /// Tells the user why the run is no pass.
    pub fn trouble(&self, trouble: String) {
        self.trouble.lock().unwrap_or_else(PoisonError::into_inner).push(trouble);
    }

    /// The part of every step that starts a server.
    pub fn launch(&self) -> Step {
        Step::with_args(self.settings.args.clone())
    }

    /// `interface` is as it was learned, and gets the user's corrections here.
    pub fn oracle(&self, mut interface: Interface, timeouts: Timeouts) -> Result<Arc<Oracle>> {
        let scope = self.steered.scope(self.settings, &self.subjects.name, self.mode, &mut interface)?;
        interface.notes.iter().for_each(|note| self.note(note.clone()));
        let mut rules = Rules { tolerances: self.steered.tolerances.clone(), ..self.settings.rules.clone() };
        rules.channels.retain(|channel| self.channels.contains(channel));
        rules.name.clone_from(&self.subjects.name);
        rules.recorded_as.clone_from(&self.recorded_as);
        let mut oracle = Oracle::new(rules, interface, timeouts, self.tier).within(scope);
        oracle.has_copy = self.outline.as_ref().is_some_and(|outline| !outline.is_script());
        Ok(Arc::new(oracle.confining_reads(if self.tier == Tier::Seccomp { Vec::new() } else { self.views.clone() })))
    }

    pub fn tolerances(&self) -> &[Tolerance] {
        &self.steered.tolerances
    }

    pub fn python<'s>(&'s self, script: &'s Script) -> Python<'s> {
        python(script, self.tier, &self.views[Side::Rebuilt as usize], &self.pool.clock)
    }

    pub fn pair_name(&self) -> &str {
        self.settings.label.as_ref().unwrap_or(&self.subjects.name)
    }

    /// With the ids of the `earlier` findings, which keep them.
    pub fn waivers(&self, earlier: &[Finding]) -> Waivers {
        let mut waivers = self.settings.waivers(earlier);
        let rebuilt = self.subjects.rebuilt.as_ref().map(Program::file_name).unwrap_or_default();
        let accepted = self.settings.accepted.iter().filter_map(|one| one.cause.as_ref());
        waivers.names = Names::new(&self.subjects.name, &rebuilt, earlier, accepted);
        waivers
    }

    pub fn reproducer(&self) -> Reproducer {
        Reproducer { subjects: self.subjects.clone() }
    }

    /// A report with all that does not depend on what was found.
    pub fn report(&self, command: &str, oracle: &Oracle) -> Report {
        let shown = |program: &Option<Program>| program.as_ref().map(|program| program.path.display().to_string());
        let mut notes = self.notes.lock().unwrap_or_else(PoisonError::into_inner).clone();
        if oracle.warm_start_failed() {
            notes.push(
                "a warm start of the rebuild gave another outcome than a cold one, so warm starts were turned off"
                    .into(),
            );
        }
        Report {
            schema: Report::SCHEMA,
            command: command.to_owned(),
            name: self.pair_name().to_owned(),
            argv0: self.settings.label.as_ref().map(|_| self.subjects.name.clone()),
            original: shown(&self.subjects.original),
            rebuilt: shown(&self.subjects.rebuilt),
            original_version: self.versions[Side::Original as usize].get().cloned(),
            rebuilt_version: self.versions[Side::Rebuilt as usize].get().cloned(),
            rules: Some(oracle.rules.digest()),
            sandbox: self.tier.to_string(),
            executions: self.pool.executions(),
            seconds: Report::seconds_in(self.pool.clock.elapsed()),
            notes,
            trouble: [
                self.trouble.lock().unwrap_or_else(PoisonError::into_inner).clone(),
                Vec::from_iter(self.fingerprint_so_far().trouble()),
            ]
            .concat(),
            ..Report::default()
        }
    }
}

fn find_browser(settings: &Settings) -> Result<PathBuf> {
    match &settings.browser {
        Some(given) => Ok(Program::find(given).context("the browser")?.path),
        None => BROWSERS.iter().find_map(Program::on_path).context(
            "--mode web needs Chromium: install it (Debian: `apt install chromium`) or name it with --browser",
        ),
    }
}
