//! The text of `grade` and of `task`.

use model::text::{clip, count};
use model::{Grade, Stage, Standing, Task};

use super::phrases::{percent, safe, steps};

const MAX_LISTED: usize = 25;

pub fn grade_text(grade: &Grade) -> String {
    let failed_stage = grade.failure.as_ref().map(|(stage, _)| usize::from(*stage == Stage::Start));
    let stage = |at: usize| match (failed_stage, &grade.failure) {
        (Some(failed), Some((_, reason))) if failed == at => format!("no: {}", safe(reason)),
        (Some(failed), _) if failed < at => "not tried".to_owned(),
        _ if at < 2 => "yes".to_owned(),
        _ => format!("{} of {}", grade.passed(), count(grade.tests.len(), "test")),
    };
    let standing = match grade.standing() {
        Standing::Resolved => "resolved",
        Standing::Almost => "almost",
        Standing::Unresolved => "unresolved",
        Standing::NotJudged => "some tests were not judged",
    };
    let trouble = grade
        .report
        .iter()
        .flat_map(|report| &report.trouble)
        .chain(&grade.warnings)
        .map(|trouble| safe(trouble) + "\n");
    let causes =
        grade.report.iter().flat_map(|report| &report.findings).take(MAX_LISTED).map(|finding| {
            format!("  {} {} ({})\n", finding.id, clip(&finding.title, 140), count(finding.cases, "test"))
        });
    format!(
        "1. builds: {}\n2. starts: {}\n3. passes: {}\nScore {} ({standing})\n{}",
        stage(0),
        stage(1),
        stage(2),
        percent(grade.score()),
        causes.chain(trouble).collect::<String>()
    )
}

pub fn task_text(task: &Task) -> String {
    let verdict = match (task.broken.len(), task.not_restored) {
        (0, _) => "Not a task: the removal breaks no behaviour of the suite".to_owned(),
        (broken, 0) => format!(
            "A valid task: the removal breaks {}, their prerequisites still pass, and the whole program restores them",
            count(broken, "behaviour")
        ),
        (_, failing) => format!("Not a valid task: the whole program fails {}", count(failing, "case")),
    };
    let mut text = format!(
        "{verdict}.\nOf {}, {} are unaffected and {} blocked by a broken behaviour.\n",
        count(task.cases, "case"),
        task.unaffected,
        task.blocked
    );
    for broken in task.broken.iter().take(MAX_LISTED) {
        let last = steps(&broken.case, "program").pop().unwrap_or_default();
        text += &format!(
            "  {} depth {}, {}: {}\n",
            &broken.id[..8],
            broken.depth,
            if broken.restored { "restored" } else { "not restored" },
            clip(&last, 160)
        );
    }
    text
}
