//! Lays flags over the settings file, and validates the result once.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use engine::oracle::{Aim, Ignore, Rules};
use engine::store::{InterfaceFile, Steering, Table, read_accepted};
use model::text::{self, pattern};
use sandbox::{Limits, Tier};

use super::options::{IgnoreRule, Options, Sandbox, Shard};
use super::output::complain;
use crate::workflow::{GeneratorCommand, Settings};

const USUAL_FILE: &str = "equivfuzz.toml";
const USUAL_ACCEPTED: &str = "equivfuzz-accepted.toml";

/// The given file, or the usual one if it is there. Its paths are relative to its own folder.
pub fn read(given: Option<&Path>) -> Result<Options> {
    let Some(path) = given.or(Some(Path::new(USUAL_FILE)).filter(|path| path.exists())) else {
        return Ok(Options::default());
    };
    let mut options: Options = Table::read(path)?.parse()?;
    options.anchor(path.parent().unwrap_or(Path::new("")));
    for (name, own) in [("the file".to_owned(), &options)]
        .into_iter()
        .chain(options.pair.iter().enumerate().map(|(at, pair)| (format!("pair {}", at + 1), pair)))
    {
        own.rules().map(drop).with_context(|| format!("{}, in {name}", path.display()))?;
    }
    Ok(options)
}

/// Says so if there is a usual file that is not read.
pub fn pass_over_usual() {
    if Path::new(USUAL_FILE).exists() {
        complain(&format!(
            "{USUAL_FILE} may come from whoever is being scored, so it is read only if --config names it"
        ));
    }
}

impl Options {
    fn anchor(&mut self, folder: &Path) {
        let lists = [&mut self.docs, &mut self.seeds, &mut self.dictionary, &mut self.source, &mut self.allow_read];
        let lists = lists.into_iter().flatten();
        let single = [&mut self.suite, &mut self.share, &mut self.out, &mut self.accepted, &mut self.interface];
        for path in lists.chain(single.into_iter().flatten()) {
            *path = folder.join(&*path);
        }
        self.generator_folder = folder.to_owned();
        let is_remote = self.original_prefix.is_some();
        let programs = [&mut self.rebuilt, &mut self.browser]
            .into_iter()
            .chain((!is_remote).then_some(&mut self.original))
            .flatten();
        programs
            .filter(|path| path.components().count() > 1 || folder.join(path.as_path()).is_file())
            .for_each(|path| *path = folder.join(&*path));
        self.pair.iter_mut().for_each(|pair| pair.anchor(folder));
    }

    /// Takes from `base` whatever this does not set. Masks and ignore rules add up.
    pub fn over(mut self, base: &Options) -> Options {
        macro_rules! inherit {
            ($($field:ident),*; $($list:ident),*) => {
                $(self.$field = self.$field.or(base.$field.clone());)*
                $(if self.$list.is_empty() { self.$list.clone_from(&base.$list) })*
            };
        }
        if self.time.is_none() && self.cases.is_none() {
            (self.time, self.cases) = (base.time, base.cases);
        }
        if self.generator.is_none() {
            (self.generator, self.generator_folder) = (base.generator.clone(), base.generator_folder.clone());
        }
        inherit!(interface, seed, jobs, name, suite, sandbox, coverage, mode, shard, share, format, out, accepted, timeout,
            original_prefix, browser, original, rebuilt, limits, label;
            docs, seeds, dictionary, source, compare, args, sign_in, focus, skip, template, tolerate, allow_read);
        self.confine_reads |= base.confine_reads;
        self.no_warm_start |= base.no_warm_start;
        self.log |= base.log;
        self.masks.extend(base.masks.iter().cloned());
        self.ignore.extend(base.ignore.iter().cloned());
        self
    }

    pub fn accepted_file(&self) -> &Path {
        self.accepted.as_deref().unwrap_or(Path::new(USUAL_ACCEPTED))
    }

    fn rules(&self) -> Result<Rules> {
        let compile = |source: &String| text::compile(source).map_err(anyhow::Error::msg);
        let ignore = |IgnoreRule { id, args, output, reason }: &IgnoreRule| {
            ensure!(
                id.is_some() || args.is_some() || output.is_some(),
                "an ignore rule needs `id`, `args` or `output`"
            );
            ensure!(
                id.is_some() || [args, output].into_iter().flatten().any(|pattern| !pattern.is_empty()),
                "an empty pattern would ignore every finding; `^$` matches only what is empty"
            );
            let [args, output] = [args, output].map(|source| source.as_ref().map(compile).transpose());
            Ok(Ignore {
                id: id.as_ref().map(|id| id.trim().to_owned()),
                args: args?,
                output: output?,
                reason: reason.clone().unwrap_or("an ignore rule covers it".into()),
            })
        };
        let mut rules = Rules {
            masks: self.masks.iter().map(compile).collect::<Result<_>>()?,
            ignores: self.ignore.iter().map(ignore).collect::<Result<_>>()?,
            ..Default::default()
        };
        rules.channels.retain(|channel| self.compare.is_empty() || self.compare.contains(channel));
        Ok(rules)
    }

    /// `base` supplies what no option sets.
    pub fn settings(&self, base: &Settings) -> Result<Settings> {
        let (table, usual) = (self.limits.unwrap_or_default(), base.limits);
        let limits = Limits {
            memory: table.memory_mib.map_or(usual.memory, |mib| u64::from(mib) << 20),
            output: table.output_mib.map_or(usual.output, |mib| usize::from(mib) << 20),
            disk: table.disk_mib.map_or(usual.disk, |mib| u64::from(mib) << 20),
            processes: table.processes.map_or(usual.processes, usize::from),
        };
        let tiers = [
            (Sandbox::Namespaces, Tier::Namespaces),
            (Sandbox::Landlock, Tier::Landlock),
            (Sandbox::Seccomp, Tier::Seccomp),
        ];
        let settings = Settings {
            original: self.original.clone(),
            rebuilt: self.rebuilt.clone(),
            original_prefix: self.original_prefix.clone(),
            name: self.name.clone(),
            mode: self.mode,
            args: if self.args.is_empty() {
                base.args.clone()
            } else {
                self.args.iter().map(|arg| arg.as_str().into()).collect()
            },
            time: self.time.map(|time| time.0),
            cases: self.cases,
            seed: self.seed.unwrap_or(base.seed),
            jobs: self.jobs.unwrap_or(base.jobs),
            share: self.share.clone(),
            shard: self.shard.map(|Shard(number, count)| (number, count)),
            docs: self.docs.clone(),
            seeds: self.seeds.clone(),
            dictionaries: self.dictionary.clone(),
            sources: self.source.clone(),
            steering: Steering {
                interface: self.interface.as_deref().map(InterfaceFile::read).transpose()?,
                tolerances: (!self.tolerate.is_empty()).then(|| self.tolerate.clone()),
            },
            aim: Aim {
                focus: self.focus.clone(),
                skip: self.skip.clone(),
                template: self.template.iter().map(|arg| arg.as_str().into()).collect(),
            },
            generator: self
                .generator
                .clone()
                .map(|line| GeneratorCommand { line, folder: self.generator_folder.clone() }),
            rules: self.rules()?,
            accepted: Some(self.accepted_file())
                .filter(|path| path.exists())
                .map(read_accepted)
                .transpose()?
                .unwrap_or_default(),
            tier: tiers.into_iter().find(|(wanted, _)| self.sandbox == Some(*wanted)).map(|(_, tier)| tier),
            readable: self.allow_read.clone(),
            must_confine: self.confine_reads,
            limits,
            timeout: self.timeout.map(|timeout| timeout.0),
            tracing: self.coverage.unwrap_or_default(),
            warm_start: !self.no_warm_start,
            browser: self.browser.clone(),
            sign_in: self.sign_in.clone(),
            suite: self.suite.clone(),
            out: self.out.clone().unwrap_or(base.out.clone()),
            log: self.log,
            ..base.clone()
        };
        settings.validate().map(|()| settings)
    }
}

/// The settings of each pair in a file. Its suite lies under the campaign's, named by its label.
pub fn pairs(flags: &Options, file: &Options, overall: &Settings) -> Result<Vec<Settings>> {
    let mut labels = BTreeSet::new();
    let settings = file.pair.iter().enumerate().map(|(at, pair)| {
        let options = flags.clone().over(&pair.clone().over(file));
        let stem = |path: &Option<PathBuf>| Some(path.as_ref()?.file_name()?.to_string_lossy().into_owned());
        let (Some(original), Some(rebuilt)) = (stem(&options.original), stem(&options.rebuilt)) else {
            anyhow::bail!("pair {} needs `original` and `rebuilt`", at + 1)
        };
        let label = pair.label.clone().unwrap_or_else(|| {
            pattern!(r"[^\w.-]")
                .replace_all(&format!("{}-{rebuilt}", options.name.as_ref().unwrap_or(&original)), "_")
                .into_owned()
        });
        ensure!(
            pattern!(r"^\w[\w.-]*$").is_match(&label),
            "the label {label:?} must be letters, digits, `.`, `_` and `-`"
        );
        ensure!(labels.insert(label.clone()), "two pairs are called {label}; give one a `label`");
        Ok(Settings { suite: Some(overall.suite()?.join(&label)), label: Some(label), ..options.settings(overall)? })
    });
    settings.collect()
}
