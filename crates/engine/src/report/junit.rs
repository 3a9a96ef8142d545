//! The report for CI servers: a failed test for each finding, and a test for each feature.

use anyhow::Result;
use model::{FeatureStatus, Finding, Report, Verdict};
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::names::kind_name;
use super::phrases::{self, safe};
use super::text::finding_in_full;

pub fn junit(report: &Report) -> Result<String> {
    let mut whole = quick_junit::Report::new("equivfuzz");
    let parts = if report.pairs.is_empty() { std::slice::from_ref(report) } else { &report.pairs };
    for part in parts {
        let mut suite = TestSuite::new(safe(&part.name));
        let mut add = |name: String, status: TestCaseStatus| {
            let mut case = TestCase::new(safe(&name), status);
            case.set_classname(safe(&part.name));
            suite.add_test_case(case);
        };
        let is_own = |finding: &&Finding| report.pairs.is_empty() || finding.pair.as_ref() == Some(&part.name);
        for finding in report.findings.iter().filter(is_own) {
            let mut status = TestCaseStatus::non_success(NonSuccessKind::Failure);
            status.set_message(safe(&finding.title)).set_type(kind_name(finding.kind()));
            status.set_description(anstream::adapter::strip_str(&finding_in_full(report, finding)).to_string());
            add(format!("{} {}", finding.id, finding.title), status);
        }
        for finding in report.known.iter().chain(&report.ignored).filter(is_own) {
            add(format!("{} {}", finding.id, finding.title), skipped(finding.reason.as_deref().unwrap_or_default()));
        }
        for feature in &part.coverage.features {
            match feature.status {
                FeatureStatus::Agrees => add(feature.name.clone(), TestCaseStatus::success()),
                FeatureStatus::NotReached => add(feature.name.clone(), skipped("not reached")),
                FeatureStatus::LeftOut => add(feature.name.clone(), skipped("left out")),
                FeatureStatus::Differs | FeatureStatus::Reached => {}
            }
        }
        let mut ran = if part.verdict == Verdict::Trouble || !part.is_complete() {
            TestCaseStatus::non_success(NonSuccessKind::Error)
        } else {
            TestCaseStatus::success()
        };
        ran.set_message(safe(&[part.trouble.clone(), part.notes.clone()].concat().join("; ")));
        add("the programs could be tested".into(), ran);
        suite
            .set_time(std::time::Duration::try_from_secs_f64(part.seconds).unwrap_or_default())
            .set_system_out(phrases::summary(part, usize::MAX).join("\n"));
        whole.add_test_suite(suite);
    }
    Ok(whole.to_string()?)
}

fn skipped(reason: &str) -> TestCaseStatus {
    let mut status = TestCaseStatus::skipped();
    status.set_message(safe(reason));
    status
}
