//! A throw-away copy of a source, built and started in the sandbox.

use std::collections::BTreeSet;
use std::os::unix::fs::{MetadataExt, symlink};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use engine::craft::without_controls;
use engine::oracle::{Comparison, Oracle};
use engine::store::{Suite, write_tree};
use exec::{Program, Scratch, choose_tier, needs};
use model::{Entry, Outcome, Recipe, TaskManifest, Tree};
use sandbox::Plan;

use crate::workflow::Settings;
use crate::workflow::building::{Build, last_words};
use crate::workflow::session::Session;

/// It gets the source, a folder for caches, and the user's command.
const BUILD: &str = r#"exec 2>&1; cd "$0" && export HOME="$1" TMPDIR="$1" && eval "$2""#;

/// What all the checkouts of one command share.
pub struct Workshop<'a> {
    pub settings: &'a Settings,
    pub suite: &'a Suite,
    pub recipe: &'a Recipe,
    /// The answers, which no program may read.
    pub hidden: Vec<PathBuf>,
    /// For a source that is not the user's own: the first line of the task's program, whose interpreter it may use.
    pub trusted: Option<String>,
}

pub struct Checkout<'a> {
    workshop: &'a Workshop<'a>,
    settings: Settings,
    pub source: PathBuf,
    /// The only folder outside a run's own that the program may write.
    pub scratch: PathBuf,
    top: Scratch,
}

impl Workshop<'_> {
    pub fn checkout(&self, jobs: usize) -> Result<Checkout<'_>> {
        let top = Scratch::new()?;
        let [source, scratch] = ["source", "scratch"].map(|name| top.path().join(name));
        [&source, &scratch].into_iter().try_for_each(std::fs::create_dir)?;
        let settings = Settings {
            original: None,
            rebuilt: Some(source.join(&self.recipe.program)),
            readable: [self.settings.readable.clone(), vec![top.path().to_owned()]].concat(),
            time: None,
            jobs,
            on_progress: Settings::default().on_progress,
            ..self.settings.clone()
        };
        Ok(Checkout { workshop: self, settings, source, scratch, top })
    }
}

impl Checkout<'_> {
    /// Gives the files of `tree` that the build has written anew. The inner error is the build's.
    pub fn fill(&self, tree: &Tree) -> Result<Result<Vec<PathBuf>, String>> {
        write_tree(tree, &self.source)?;
        let built = self.workshop.recipe.build.as_ref().map_or(Ok(Ok(Vec::new())), |command| self.build(tree, command));
        // The source is read-only, so Python would compile it again at every cold start.
        let modules = tree.0.keys().filter(|path| path.extension().is_some_and(|ending| ending == "py"));
        for (at, folder) in modules.filter_map(|path| path.parent()).collect::<BTreeSet<_>>().into_iter().enumerate() {
            let cache = self.scratch.join(format!("bytecode-{at}"));
            _ = std::fs::create_dir(&cache).and_then(|()| symlink(cache, self.source.join(folder).join("__pycache__")));
        }
        built
    }

    fn build(&self, tree: &Tree, command: &str) -> Result<Result<Vec<PathBuf>, String>> {
        let changed = |path: &PathBuf| {
            self.source.join(path).symlink_metadata().ok().map(|found| (found.mtime(), found.mtime_nsec()))
        };
        let before: Vec<_> = tree.0.keys().map(changed).collect();
        let build = Build {
            top: self.top.path(),
            container: None,
            tier: choose_tier(self.settings.tier)?,
            hidden: &self.workshop.hidden,
        };
        let built = build.run(&self.settings, BUILD, &[&self.source, &self.scratch, Path::new(command)])?;
        Ok(match built.exit.is_success() {
            true => Ok(tree
                .0
                .keys()
                .zip(before)
                .filter(|(path, then)| changed(path) != *then)
                .map(|(path, _)| path.clone())
                .collect()),
            false => Err(format!("the build failed ({}): {}", built.exit, last_words(&built.stdout.text()))),
        })
    }

    pub fn start(&self) -> Result<Session<'_>> {
        // A link would make what it leads to a part of the program, and so readable.
        let program = &self.workshop.recipe.program;
        let leads_out = self.source.join(program).canonicalize().is_ok_and(|path| !path.starts_with(self.top.path()));
        ensure!(!leads_out, "{} is a link that leads out of the source", program.display());
        let hidden = [self.workshop.hidden.clone(), self.strange_interpreters()].concat();
        let furnish = |plan: &mut Plan| {
            plan.writable = Some(self.scratch.clone());
            plan.views.iter_mut().for_each(|view| hidden.iter().for_each(|answer| view.seal(answer)));
        };
        Session::furnished(&self.settings, self.workshop.suite, &furnish)
    }

    /// A program may read what its `#!` line names, which for an attempt could be a copy of the answer.
    fn strange_interpreters(&self) -> Vec<PathBuf> {
        let Some(trusted) = &self.workshop.trusted else { return Vec::new() };
        let line =
            Program { path: self.source.join(&self.workshop.recipe.program), prefix: Vec::new() }.interpreter_line();
        let mut view = needs::machine();
        self.settings.readable.iter().for_each(|path| view.grant(path));
        let is_trusted = |word: &&str| trusted.trim_start_matches("#!").split_whitespace().any(|own| own == *word);
        let named =
            line.iter().flat_map(|line| line.split_whitespace()).filter(|word| word.contains('/') && !is_trusted(word));
        named.map(PathBuf::from).filter(|path| !view.shows(path) && needs::environments_of(path).is_empty()).collect()
    }
}

/// Judges a hidden case. It does not fail for want of a control that a later link is about.
pub fn judge(oracle: &Oracle, task: &TaskManifest, entry: &Entry, actual: &Outcome) -> Comparison {
    let (expected, actual) = without_controls(&entry.expected, actual, &task.controls_beyond(entry));
    oracle.compare(&entry.case, &expected, &actual)
}
