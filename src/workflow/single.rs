//! `try`: one given case on both sides.

use std::time::Duration;

use anyhow::{Result, bail};

use super::session::Session;
use super::{Settings, preflight};
use crate::judge::{Profile, Ruling};
use crate::learn::{installed_manual, interface_from_docs};
use crate::model::{Case, Entry, Outcome, Report, Source, Step, SuiteScore};
use crate::run::{Halt, Manner, Runner};
use crate::search::{RIPENING, effects_of};
use crate::store::{Manifest, Suite};

/// Also gives what the original did, for the user to see when the rebuild does the same.
pub fn try_one(settings: &Settings, case: &Case) -> Result<(Report, Outcome)> {
    case.validate()?;
    let existing = settings.suite.as_deref().filter(|path| Suite::exists(path)).map(Suite::open).transpose()?;
    let settings = &Settings { mode: settings.mode.or(Some(case.kind())), warm_start: false, ..settings.clone() };
    let session = Session::open(settings, existing.as_ref(), &[])?;
    let mut patience = preflight::measure(&session, &Step::with_args(case.steps[0].args.clone()))?;
    patience.original = settings.timeout.unwrap_or(patience.original.max(Duration::from_millis(1250)));
    patience.rebuilt = patience.rebuilt.max(patience.original * 2);
    let name = &session.subjects.name;
    let interface = existing
        .as_ref()
        .map_or_else(|| Ok(interface_from_docs(name, installed_manual(name).as_slice())), Suite::interface)?;
    let referee = session.referee(interface, patience);
    let run = |runner: &mut Runner| -> Result<_, Halt> {
        let outcome = referee.original(runner, case, Manner::Exact)?.outcome;
        let ruling = outcome
            .breakdown()
            .map_or_else(|| referee.confirm(runner, case), |exit| Ok(Ruling::Void(exit.to_string())))?;
        let mut entry = None;
        if settings.suite.is_some() && !matches!(ruling, Ruling::Void(_)) {
            let features: Vec<String> = Profile::of(case, &referee.interface).features.into_iter().collect();
            let effects = effects_of(&referee, runner, case, &outcome, &features)?;
            std::thread::sleep(RIPENING);
            entry = referee
                .settle(runner, case, outcome.clone())?
                .map(|expected| Entry { effects, ..Entry::new(case.clone(), expected, Source::User) });
        }
        Ok((outcome, ruling, entry))
    };
    let (outcome, ruling, entry) = session.pool.with_runner(run).map_err(Halt::into_error)?;
    let mut report = Report { cases: 1, ..session.report("try", &referee) };
    match ruling {
        Ruling::Void(reason) => bail!("this case cannot be judged: the original gives nothing to go by ({reason})"),
        Ruling::Same => {}
        Ruling::Differs(dispute) => {
            let mut finding = referee.finding(case, &dispute, None);
            finding.reason = referee.rules.reason_to_ignore(&finding).map(str::to_owned);
            if finding.reason.is_some() { &mut report.ignored } else { &mut report.findings }.push(finding);
        }
    }
    if let Some(path) = &settings.suite {
        let Some(entry) = entry else {
            bail!("this case cannot join the suite: the original's outcome is not stable, or does not end")
        };
        let suite = Suite::open_or_create(path, Manifest::new(name, session.mode, session.channels.clone()))?;
        let added = u64::from(suite.add_entry(&entry)?);
        report.suite = Some(SuiteScore {
            path: path.display().to_string(),
            cases: suite.folder.list("cases")?.len() as u64,
            added,
            ..SuiteScore::default()
        });
    }
    settings.conclude(&mut report);
    Ok((report, outcome))
}
