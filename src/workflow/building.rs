//! Builds a submission as ProgramBench's `eval` does, and in the same places where the sandbox can offer them.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use engine::store::unpack;
use exec::showing::show_installed;
use exec::{Clock, Executor, Halt, Pool, Program, RunMode, Scratch, Side, Subjects, needs};
use model::text::{clip, pattern};
use model::{Bytes, Case, Stage, Step, StepOutcome};
use sandbox::{Container, Limits, Plan, Tier, View, remove_tree};

use super::{Settings, confinement};

const BUILD_TIME: Duration = Duration::from_secs(900);
const BUILD_LIMITS: Limits = Limits { memory: 16 << 30, output: 64 << 20, disk: 8 << 30, processes: 4096 };
/// Toolchains find themselves through these.
const TOOLCHAIN_VARIABLES: [(&str, Option<&str>); 6] = [
    ("RUSTUP_HOME", Some(".rustup")),
    ("PYENV_ROOT", Some(".pyenv")),
    ("GOROOT", None),
    ("JAVA_HOME", None),
    ("CC", None),
    ("CXX", None),
];
/// It gets the workspace, the temporary folder and a home. A submission with no repository gets the commit that
/// ProgramBench makes. Caches go outside the run's own folders, whose contents would be read back.
const BUILD: &str = r#"exec 2>&1; cd "$0" && export TMPDIR="$1" HOME="$2" || exit
if [ ! -d .git ] && command -v git > /dev/null; then (
    export GIT_AUTHOR_DATE=2000-01-01T00:00:00Z GIT_COMMITTER_DATE=2000-01-01T00:00:00Z
    git -c init.defaultBranch=gold init -q && git add -A &&
        git -c user.name=gold -c user.email=gold@local commit -q --allow-empty -m gold
) || exit; fi
chmod +x compile.sh && ./compile.sh"#;

pub type Failed = (Stage, anyhow::Error);

/// A submission's own copy, which goes when this does.
pub struct Workspace {
    top: Scratch,
    /// The build's, which ProgramBench keeps for the tests too.
    home: PathBuf,
    pub container: Container,
    tier: Tier,
}

impl Workspace {
    /// What is `skipped` in a folder is not copied.
    pub fn holding(submission: &Path, skipped: &[PathBuf], tier: Tier) -> Result<Workspace> {
        let top = Scratch::new()?;
        let skipped = [skipped, &[top.path().to_owned()]].concat();
        let workspace =
            Workspace { container: Container::make_in(top.path())?, home: top.path().join("home"), top, tier };
        fs::create_dir(&workspace.home)?;
        unpack(submission, &workspace.container.workspace, &skipped)?;
        remove_tree(&workspace.executable())?;
        Ok(workspace)
    }

    pub fn executable(&self) -> PathBuf {
        self.container.workspace.join("executable")
    }

    /// All in which a build can leave something for the tests.
    pub fn folders(&self) -> [&Path; 3] {
        [&self.container.workspace, &self.container.tmp, &self.home]
    }

    /// What the build left, and nothing that the submission could choose by a link or a `#!` line.
    pub fn view(&self, settings: &Settings, hidden: &[PathBuf]) -> Result<View> {
        let mut view = confinement::helper(settings, None, &[], hidden)?;
        view.grant(self.top.path());
        Ok(view)
    }

    /// Fails if not even a shell starts where the tests run, which is no verdict on the submission.
    pub fn vouch_for_sandbox(&self, settings: &Settings, view: View) -> Result<()> {
        let plan = Plan { container: Some(self.container.clone()), ..Plan::new(self.tier, settings.limits, view) };
        run_shell(settings, plan, Step::with_args(["-c", ":"])).map(drop)
    }

    /// A failure that this tier may have caused is no verdict on the submission.
    pub fn vouch_for_failure(&self, log: &str) -> Result<()> {
        if let Some(line) = log.lines().find(|line| line.contains("Read-only file system")) {
            bail!(
                "compile.sh writes outside /workspace, /tmp and its home, which only a container allows: {}",
                clip(line, 300)
            );
        }
        let script = fs::read(self.container.workspace.join("compile.sh")).unwrap_or_default();
        let script = String::from_utf8_lossy(&script);
        let needed = pattern!(r"(?m)^[^#\n]*?[^\w.}](/workspace|/tmp)\b").captures(&script);
        let needed = needed.filter(|_| self.tier != Tier::Namespaces).map(|found| found[1].to_owned());
        needed.map_or(Ok(()), |place| {
            Err(anyhow!(
                "compile.sh uses {place}, which only the namespaces sandbox can give it; see `equivfuzz doctor`"
            ))
        })
    }

    /// The outer error is trouble of ours, the inner one the submission's.
    pub fn build(&self, settings: &Settings, hidden: &[PathBuf], log: &mut String) -> Result<Result<(), Failed>> {
        if !self.container.workspace.join("compile.sh").is_file() {
            return Ok(Err((Stage::Compile, anyhow!("the submission has no compile.sh at its top"))));
        }
        let Container { workspace, tmp, .. } = &self.container;
        let places = if self.tier == Tier::Namespaces {
            [Container::WORKSPACE.as_ref(), "/tmp".as_ref(), &*self.home]
        } else {
            [&**workspace, tmp, &self.home]
        };
        let build = Build { top: self.top.path(), container: Some(&self.container), tier: self.tier, hidden };
        let result = build.run(settings, BUILD, &places)?;
        *log = format!("{}{}", result.stdout.text(), result.stderr.text());
        Ok(match result.exit.is_success() {
            true => self.take_executable(),
            false => Err((Stage::Compile, anyhow!("compile.sh failed ({}): {}", result.exit, last_words(log)))),
        })
    }

    /// ProgramBench moves it to another folder, hashes it there, and moves it back with the run bit set.
    fn take_executable(&self) -> Result<(), Failed> {
        let executable = self.executable();
        if executable.symlink_metadata().is_err() {
            return Err((Stage::CopyExecutable, anyhow!("compile.sh made no ./executable")));
        }
        let ready = || {
            if let Ok(target) = fs::read_link(&executable) {
                ensure!(
                    target.is_absolute(),
                    "./executable is a relative link, which breaks when ProgramBench moves it"
                );
                fs::remove_file(&executable)?;
                symlink(self.container.on_host(&target), &executable)?;
            }
            let file = executable.canonicalize().ok().filter(|path| path.is_file());
            let file = file.context("./executable is neither a file nor a link to one")?;
            if file.starts_with(self.top.path()) {
                fs::set_permissions(&file, fs::Permissions::from_mode(file.metadata()?.permissions().mode() | 0o111))?;
            }
            Ok(())
        };
        ready().map_err(|error| (Stage::HashExecutable, error))
    }
}

/// A sandbox with room and toolchains, in which only `top` can be written.
pub struct Build<'a> {
    pub top: &'a Path,
    pub container: Option<&'a Container>,
    pub tier: Tier,
    pub hidden: &'a [PathBuf],
}

impl Build<'_> {
    pub fn run(&self, settings: &Settings, script: &str, args: &[&Path]) -> Result<StepOutcome> {
        let toolchains = toolchains();
        let mut view = confinement::helper(settings, None, &[], self.hidden)?;
        let places = toolchains.iter().map(|(_, value)| value.as_path()).filter(|path| path.is_absolute());
        places.flat_map(needs::installed).for_each(|path| show_installed(&mut view, &path));
        let plan = Plan {
            writable: Some(self.top.to_owned()),
            container: self.container.cloned(),
            is_roomy: true,
            ..Plan::new(self.tier, BUILD_LIMITS, view)
        };
        let args = ["-c".as_ref(), script.as_ref()].into_iter().chain(args.iter().map(|arg| arg.as_os_str()));
        run_shell(settings, plan, Step { env: toolchains.into_iter().collect(), ..Step::with_args(args) })
    }
}

fn run_shell(settings: &Settings, plan: Plan, step: Step) -> Result<StepOutcome> {
    let shell = Program::find(&Program::on_path("bash").unwrap_or("/bin/sh".into()))?;
    let pool = Pool::new(plan, Subjects::only(shell), 1, Clock::start(None, settings.interrupt.clone()))?;
    let ran = pool.with_runner(|runner| runner.run(Side::Rebuilt, &Case::single(step), RunMode::Exact, BUILD_TIME));
    Ok(ran.map_err(Halt::into_error)?.outcome.last().clone())
}

pub fn last_words(log: &str) -> String {
    clip(log.trim().lines().last().unwrap_or("no output"), 300)
}

fn toolchains() -> Vec<(String, Bytes)> {
    let value = |(name, usual): (&str, Option<&str>)| {
        let in_home =
            std::env::home_dir().zip(usual).map(|(home, folder)| home.join(folder)).filter(|path| path.exists());
        let value = std::env::var_os(name).or(in_home.map(PathBuf::into_os_string))?;
        Some((name.to_owned(), value.as_os_str().into()))
    };
    TOOLCHAIN_VARIABLES.into_iter().filter_map(value).collect()
}
