//! `try`: one given case on both sides.

use std::time::Duration;

use anyhow::{Result, bail};
use engine::fuzz::RIPENING;
use engine::oracle::{Comparison, Profile};
use engine::report::{unjudged_reason, unstable_title};
use engine::store::{Manifest, Suite};
use engine::triage::{Wrong, finding};
use exec::{Halt, Patience, RunMode, Runner};
use learn::{installed_manual, interface_from_docs};
use model::{Case, Edits, Entry, Judgement, Outcome, Reason, Report, Step, SuiteScore};

use super::session::Session;
use super::{Settings, preflight, truth};

/// Also gives what the original did, for the user to see when the rebuild does the same.
pub fn try_one(settings: &Settings, case: &Case) -> Result<(Report, Outcome)> {
    case.validate()?;
    let existing = settings.suite.as_deref().filter(|path| Suite::exists(path)).map(Suite::open).transpose()?;
    let settings = &Settings {
        mode: settings.mode.or(Some(case.kind())),
        warm_start: false,
        aim: Default::default(),
        ..settings.clone()
    };
    let session = Session::open(settings, existing.as_ref())?;
    let mut patience = preflight::measure(&session, &Step::with_args(case.steps[0].args.clone()))?;
    patience.original = settings.timeout.unwrap_or(patience.original.max(Duration::from_millis(1250)));
    patience.rebuilt = patience.rebuilt.max(patience.original * 2);
    let name = &session.subjects.name;
    let interface = existing.as_ref().map_or_else(
        || Ok(interface_from_docs(name, installed_manual(name).ok().flatten().as_slice())),
        Suite::interface,
    )?;
    let oracle = session.oracle(interface, patience)?;
    if let Some(suite) = &existing {
        truth::vouch(&session, &oracle, suite)?;
    }
    let run = |runner: &mut Runner| -> Result<_, Halt> {
        let mut own = settings.timeout.map_or_else(|| Patience::new(&session.pool.clock, 0), |_| Patience::default());
        let runner = &mut own.over(runner);
        let outcome = oracle.original(runner, case, RunMode::Exact)?.outcome;
        let comparison = oracle.confirm(runner, case)?;
        let mut entry = None;
        if settings.suite.is_some() && !matches!(comparison, Comparison::Inconclusive(_)) {
            let features: Vec<_> = Profile::of(case, &oracle.interface).features.into_iter().collect();
            let effects = oracle.effects(runner, case, &outcome, &features)?;
            std::thread::sleep(RIPENING);
            entry = oracle
                .settle(runner, case, outcome.clone())?
                .map(|expected| Entry { effects, ..Entry::new(case.clone(), expected, Reason::User) });
        }
        Ok((outcome, comparison, entry.map(|entry| Entry { seconds: own.seconds(), ..entry })))
    };
    let (outcome, comparison, entry) = session.pool.with_runner(run).map_err(Halt::into_error)?;
    let mut report = Report { cases: 1, ..session.report("try", &oracle) };
    match comparison {
        Comparison::Inconclusive(why) => {
            let reason = oracle.read_trouble().or(oracle.read_note()).or(unstable_title(why));
            bail!("this case cannot be judged: {}", reason.unwrap_or(unjudged_reason(why.reason).into()))
        }
        Comparison::Agrees(tolerated) => {
            report.counts.count(Judgement::Agreed, 1);
            tolerated.iter().for_each(|rule| report.counts.tolerate(rule, 1));
        }
        Comparison::Differs(mismatch) => {
            report.counts.count(Judgement::Differed, 1);
            let earlier = existing.as_ref().map(Suite::history).transpose()?.map(|history| history.findings());
            let case = mismatch.difference.cut(case);
            let earlier = earlier.unwrap_or_default();
            let (cause, profile) =
                (mismatch.symptom.cause_of_shrunk(&case, &oracle.interface), Profile::of(&case, &oracle.interface));
            let edits = mismatch.fixed_edits(&case);
            let cause = session.waivers(&earlier).identify(
                cause,
                [&edits, &Edits::new()],
                &profile,
                Wrong::of(&case, &mismatch),
            );
            let mut finding = finding(&case, &profile, &mismatch, cause, &session.reproducer());
            finding.reason = oracle.rules.reason_to_ignore(&finding).map(str::to_owned);
            if finding.reason.is_some() { &mut report.ignored } else { &mut report.findings }.push(finding);
        }
    }
    if let Some(path) = &settings.suite {
        let Some(entry) = entry else {
            bail!("this case cannot join the suite: the original's outcome is not stable, or does not end")
        };
        let suite = Suite::open_or_create(path, Manifest::new(name, session.mode, session.channels.clone()))?;
        suite.add_origin(truth::origin(&session))?;
        let added = u64::from(suite.add_entry(&entry)?);
        report.suite = Some(SuiteScore {
            path: path.display().to_string(),
            cases: suite.folder.list("cases")?.len() as u64,
            added,
            ..SuiteScore::default()
        });
    }
    report.notes.extend(oracle.read_note());
    settings.conclude(&mut report);
    Ok((report, outcome))
}
