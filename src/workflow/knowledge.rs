//! Gathers what can be known of the original before the search: docs, seeds and its own help.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result};
use engine::oracle::Timeouts;
use engine::store::{files_under, read_dictionary, read_seeds};
use exec::{Executor, Halt, Pool, Program, RunMode, Side, Subjects, needs};
use generate::GeneratorConfig;
use generate::formats::Formats;
use generate::samples::{Provenance, SampleFile};
use learn::{Document, Section, installed_manual, interface_from_docs, survey};
use model::text::pattern;
use model::{Bytes, Case, FileEntry, Interface, ProgramKind, Step, Swept};
use sandbox::{Limits, Plan, Tier};

use super::samples::{self, Found};
use super::seeding;
use super::session::Session;

const DOCUMENT_ENDINGS: [&str; 12] =
    ["md", "markdown", "txt", "text", "rst", "adoc", "asciidoc", "html", "htm", "man", "ronn", "org"];
const MAX_DOCUMENTS: usize = 500;

pub struct Knowledge {
    pub interface: Interface,
    pub config: GeneratorConfig,
    /// Each is one case, or the uses of a sample input.
    pub seeds: Vec<Vec<Case>>,
    pub dictionary: Vec<Bytes>,
    pub sections: Vec<Section>,
}

pub fn gather(session: &Session, patience: &Timeouts, swept: Swept) -> Result<Knowledge> {
    let settings = session.settings;
    let name = session.subjects.name.clone();
    let (documents, mut samples) = documents(session)?;
    let mut dictionary = Vec::new();
    for path in &settings.dictionaries {
        let entries = read_dictionary(path)?;
        if entries.is_empty() {
            session.note(format!("--dictionary {} holds no entry", path.display()));
        }
        dictionary.extend(entries);
    }
    let mut interface = match session.mode {
        ProgramKind::Cli => {
            survey(&session.pool, &name, &documents, &Formats, patience.original).map_err(Halt::into_error)?
        }
        ProgramKind::Service => interface_from_docs(&name, &documents).for_server(),
        ProgramKind::Web => Interface::blank(),
    };
    let names = seeding::names(session, &interface);
    let mut scripts = Vec::new();
    let takes_script = |path: &Path, content: &[u8]| {
        let script =
            (session.mode == ProgramKind::Cli).then(|| seeding::script_in(session, &names, path, content)).flatten();
        script.map(|script| scripts.push((path.to_owned(), script))).is_some()
    };
    let mut seeds = read_seeds(&settings.seeds, |path| is_original(session, path), takes_script)?;
    std::mem::take(&mut seeds.notes).into_iter().for_each(|note| session.note(note));
    if session.mode != ProgramKind::Cli && !seeds.samples.is_empty() {
        session.note(format!("--mode {} takes only cases as seeds, so the sample inputs were not used", session.mode));
    }
    seeds.cases.extend(seeding::cases_of(session, &names, scripts, patience.original)?);
    seeds.cases.extend(settings.captured.iter().cloned());
    let sections = Section::all_in(&documents, &interface);
    let mut uses = Vec::from_iter(seeds.cases.into_iter().map(|case| vec![case]));
    let is_remote = settings.original_prefix.is_some();
    let config = match session.mode {
        ProgramKind::Service | ProgramKind::Web => GeneratorConfig {
            dictionary: dictionary.clone(),
            launch: session.launch(),
            sign_in: settings.sign_in.clone(),
            ..GeneratorConfig::default()
        },
        ProgramKind::Cli => {
            let lack = session.tier.offers_ports().err().map(|why| why.to_string());
            let lack = is_remote.then(|| "the original is behind a prefix".to_owned()).or(lack);
            let has_loopback = lack.is_none();
            let takes_url = interface
                .commands
                .iter()
                .flat_map(|command| command.forms.iter().flatten())
                .any(|operand| operand.value.kinds.first().is_some_and(|kind| kind == "url"));
            if let Some(lack) = lack.filter(|_| takes_url) {
                session.note(format!("this program takes URLs, and its requests were not tested: {lack}"));
            }
            for (file_name, content) in &seeds.samples {
                let piped = Case::single(Step { stdin: content.clone(), ..Step::default() });
                // A leading dash would make the name an option.
                let dot: &[u8] = if file_name.starts_with(b"-") { b"./" } else { b"" };
                let named = Case {
                    files: vec![FileEntry::file(file_name.clone(), content.clone())],
                    steps: vec![Step::with_args([[dot, file_name].concat()])],
                };
                uses.push(vec![piped, named]);
            }
            samples::count_mentions(&mut samples, &documents);
            samples::furnish_examples(&mut interface, &samples);
            samples.extend(samples::from_blocks(&name, &documents));
            let seed = |(name, content): (Bytes, Bytes)| SampleFile::new(Provenance::Seed, &name.text(), content);
            samples.extend(seeds.samples.into_iter().map(seed));
            GeneratorConfig {
                dictionary: dictionary.clone(),
                constants: session
                    .blueprints
                    .iter()
                    .flat_map(|(_, blueprint)| blueprint.constants.clone())
                    .chain(session.wording.constants())
                    .collect(),
                samples,
                fixtures: interface
                    .vocabulary
                    .speaks_of_git
                    .then(|| git_repository(session))
                    .flatten()
                    .into_iter()
                    .collect(),
                has_loopback,
                has_terminal: !is_remote,
                confines_files: session.tier != Tier::Seccomp,
                may_be_privileged: is_remote,
                shard: settings.shard,
                swept,
                ..GeneratorConfig::default()
            }
        }
    };
    uses.iter().flatten().try_for_each(Case::validate).context("a seed cannot be run")?;
    Ok(Knowledge { interface, config, seeds: uses, dictionary, sections })
}

/// In a folder only what is named like documentation counts, since the programs may lie there too. The rest may be
/// samples.
fn documents(session: &Session) -> Result<(Vec<Document>, Vec<SampleFile>)> {
    let (mut documents, mut samples) = (Vec::new(), Vec::new());
    for given in &session.settings.docs {
        let (read, others) = documents_in(session, given)?;
        let found = if session.mode == ProgramKind::Cli { samples::from_files(session, others) } else { Vec::new() };
        let is_empty = read.is_empty() && found.is_empty();
        let why = || {
            files_under(given).iter().flat_map(|all| all.notes()).map(|note| format!("; {note}")).collect::<String>()
        };
        anyhow::ensure!(!is_empty, "--docs {} holds no text, Markdown, HTML or manual page{}", given.display(), why());
        documents.extend(read);
        samples.extend(found);
    }
    if documents.is_empty() {
        let manual = installed_manual(&session.subjects.name);
        let manual = manual.inspect_err(|error| session.note(format!("the manual page was not learned: {error:#}")));
        documents.extend(manual.into_iter().flatten());
    }
    Ok((documents, samples))
}

/// The documents, and the files that may be samples.
fn documents_in(session: &Session, given: &Path) -> Result<(Vec<Document>, Vec<Found>)> {
    let listing = files_under(given)?;
    listing.notes().into_iter().for_each(|note| session.note(note));
    let (mut documents, mut others, mut unread) = (Vec::new(), Vec::new(), Vec::new());
    for path in listing.files.into_iter().filter(|path| !is_original(session, path)) {
        if path == given {
            documents.extend(Document::read(&path)?);
            continue;
        }
        let found = Found { below: path.strip_prefix(given).unwrap_or(&path).to_owned(), path };
        let document = match naming(&found.path) {
            Naming::Other => None,
            _ if documents.len() >= MAX_DOCUMENTS => {
                unread.push(found.path);
                continue;
            }
            Naming::Document => Document::read(&found.path)?,
            // A damaged archive or a huge dump is only a sample.
            Naming::Either => Document::read(&found.path).unwrap_or_else(|error| {
                session.note(format!("not learned as documentation: {error:#}"));
                None
            }),
        };
        if document.is_none() || found.is_among_samples() {
            others.push(found);
        }
        documents.extend(document);
    }
    if let Some(first_unread) = unread.first() {
        session.note(format!(
            "--docs {} holds {} documents, and only the first {MAX_DOCUMENTS} were read, up to but not including {}; \
             name the files or subfolders that matter",
            given.display(),
            MAX_DOCUMENTS + unread.len(),
            first_unread.display()
        ));
    }
    Ok((documents, others))
}

/// What a file's name says that it is.
enum Naming {
    Document,
    Either,
    Other,
}

fn naming(path: &Path) -> Naming {
    let Some(ending) = path.extension().map(|ending| ending.to_string_lossy().to_lowercase()) else {
        return if Program::is_executable(path) { Naming::Other } else { Naming::Either };
    };
    match ending.as_str() {
        "gz" if pattern!(r"\.(tar|json|csv|tsv|xml|log|f\w*[aq])\.gz$").is_match(&path.to_string_lossy()) => {
            Naming::Other
        }
        "gz" => Naming::Either,
        ending if DOCUMENT_ENDINGS.contains(&ending) => Naming::Document,
        ending if ending.starts_with(|letter: char| letter.is_ascii_digit()) => Naming::Either,
        _ => Naming::Other,
    }
}

/// The original is never read, even where it lies among docs or seeds.
fn is_original(session: &Session, path: &Path) -> bool {
    let file = Program { path: path.to_owned(), prefix: Vec::new() };
    session.subjects.original.as_ref().is_some_and(|original| original.is_same_file(&file))
}

/// A repository with branches, a merge, tags, a stash and uncommitted work, made by the installed git.
fn git_repository(session: &Session) -> Option<Vec<FileEntry>> {
    const SCRIPT: &str = include_str!("../../corpora/repository.sh");
    Program::on_path("git")?;
    let subjects = Subjects::only(Program::find(Path::new("/bin/sh")).ok()?);
    let plan = Plan::new(session.tier, Limits::default(), needs::machine());
    let pool = Pool::new(plan, subjects, 1, session.pool.clock.clone()).ok()?;
    let ran = pool
        .with_runner(|runner| {
            runner.run(
                Side::Rebuilt,
                &Case::single(Step::with_args(["-c", SCRIPT])),
                RunMode::Exact,
                Duration::from_secs(5),
            )
        })
        .ok()?;
    Some(ran.outcome.last()).filter(|made| made.exit.is_success()).map(|made| made.files.clone())
}
