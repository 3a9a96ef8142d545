//! The report for a pull request.

use model::text::clip;
use model::{Finding, Report};

use super::diff::{label, unified};
use super::phrases::{self, safe};
use super::{advice, reach, source};

/// GitHub cuts a comment at 65,536 characters.
const LIMIT: usize = 56_000;
/// The findings that are shown in full, and the most that are named.
const DETAILED: usize = 10;
const LISTED: usize = 100;
const MAX_VARIANTS: usize = 3;
/// For the names of what was not reached.
const NAMES_BYTES: usize = 2500;

/// Entities keep text from being read as Markdown, HTML, a mention or a link.
pub fn escaped(text: &str) -> String {
    let letter = |letter: char| {
        if "\\`*_[]<>&|~#@!$".contains(letter) { format!("&#{};", letter as u32) } else { letter.to_string() }
    };
    safe(text).chars().map(letter).collect::<String>().replace("://", "&#58;//")
}

pub fn fenced(language: &str, lines: &[String]) -> String {
    let longest = lines.iter().flat_map(|line| line.split(|letter| letter != '`')).map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}\n\n", lines.join("\n"))
}

fn diffs(finding: &Finding) -> String {
    let block = |diff| {
        if let Some(screens) = super::screens::Screens::of(diff) {
            return fenced("text", &screens.lines(200, 30));
        }
        let lines = unified(diff, 200, 20).into_iter().map(|(mark, line)| format!("{mark} {line}"));
        fenced(
            "diff",
            &Vec::from_iter([format!("@@ {} (- original, + rebuild) @@", label(diff))].into_iter().chain(lines)),
        )
    };
    finding.diffs.iter().take(3).map(block).collect()
}

/// For the rebuild's maintainers, who have neither equivfuzz nor this machine's paths.
pub fn bug_report(report: &Report, finding: &Finding) -> String {
    let own = report.pairs.iter().find(|pair| Some(&pair.name) == finding.pair.as_ref()).unwrap_or(report);
    let name = report.argv0_for(finding);
    let [original, rebuilt] = [&own.original_version, &own.rebuilt_version]
        .map(|version| escaped(version.as_deref().unwrap_or("version not known")));
    let steps = Vec::from_iter(phrases::steps(&finding.case, name).into_iter().chain(phrases::exits(finding.exits)));
    format!(
        "## {}: {}\n\n- Original: {original}\n- Rebuild: {rebuilt}\n\nIn an empty folder, with `LC_ALL=C.UTF-8` and `TZ=UTC`:\n\n{}{}",
        escaped(name),
        escaped(&finding.title),
        fenced("console", &steps),
        diffs(finding)
    )
}

fn section(report: &Report, finding: &Finding) -> String {
    let mut text = format!(
        "<details><summary><code>{}</code> {} ({})</summary>\n\n",
        escaped(&finding.id),
        escaped(&finding.title),
        escaped(&phrases::tags(finding))
    );
    text += &fenced(
        "text",
        &phrases::steps(&finding.case, report.argv0_for(finding))
            .iter()
            .map(|line| clip(line, 400))
            .chain(phrases::exits(finding.exits))
            .chain(source::suspects(finding))
            .collect::<Vec<_>>(),
    );
    text += &diffs(finding);
    let mut remarks = phrases::remarks(finding, report.argv0_for(finding), MAX_VARIANTS);
    remarks.extend(phrases::covers(finding, 250));
    remarks
        .extend(finding.variants.iter().take(MAX_VARIANTS).map(|it| safe(&format!("also as {} {}", it.id, it.title))));
    text.extend(
        (!remarks.is_empty()).then(|| fenced("text", &Vec::from_iter(remarks.iter().map(|line| clip(line, 300))))),
    );
    if finding.reproduce.len() < 1500 {
        text += &fenced("sh", &finding.reproduce.split('\n').map(safe).collect::<Vec<_>>());
    }
    text + "</details>\n\n"
}

pub fn markdown(report: &Report) -> String {
    let bullets =
        |lines: Vec<String>| lines.iter().map(|line| format!("- {}\n", escaped(line))).collect::<String>() + "\n";
    let mut text =
        format!("## equivfuzz: {}\n\n{}\n\n", escaped(&phrases::verdict(report)), escaped(&phrases::subject(report)));
    text.extend(phrases::news(report).iter().map(|line| format!("**{}**\n\n", escaped(line))));
    text += &bullets(phrases::summary(report, NAMES_BYTES));
    let lacking = phrases::lacking(&Vec::from_iter(&report.findings), 2 * NAMES_BYTES);
    let is_listed = |finding: &&Finding| !lacking.is_empty() && phrases::is_plainly_lacking(finding);
    let mut findings = Vec::from_iter(report.findings.iter().filter(|it| !is_listed(it))).into_iter().peekable();
    for _ in 0..DETAILED {
        let Some(finding) = findings.next_if(|_| text.len() < LIMIT / 3) else { break };
        text += &section(report, finding);
    }
    if findings.peek().is_some() {
        let title =
            |finding: &Finding| format!("{} {} ({})", finding.id, clip(&finding.title, 90), phrases::tags(finding));
        let titles = bullets(findings.by_ref().take(LISTED).map(title).collect());
        text += &format!("<details><summary>The next findings</summary>\n\n{titles}</details>\n\n");
    }
    if findings.len() > 0 {
        text += &format!("… and {} more, which the HTML report holds.\n\n", findings.len());
    }
    if !report.pairs.is_empty() {
        text += "| Pair | Equivalence | Features reached | Findings | Cases |\n|---|--:|--:|--:|--:|\n";
        for pair in &report.pairs {
            let findings = report.findings.iter().filter(|finding| finding.pair.as_ref() == Some(&pair.name)).count();
            let (worked, all) = reach::total(pair);
            text += &format!(
                "| {} | {} | {worked} of {all} | {findings} | {} |\n",
                escaped(&pair.name),
                phrases::score(pair).unwrap_or("not tested".into()),
                pair.cases
            );
        }
        text += "\n";
    }
    let fixed = report.fixed.iter().take(30).map(|finding| format!("{} {}", finding.id, finding.title)).collect();
    for (title, lines) in [
        ("Missing options", lacking),
        ("Not reached", reach::by_pair(report, 2 * NAMES_BYTES)),
        ("Fixed", fixed),
        ("Coverage", phrases::coverage(report)),
        ("Notes", report.notes.iter().take(20).cloned().collect::<Vec<_>>()),
    ] {
        if !lines.is_empty() {
            text += &format!("### {title}\n\n{}", bullets(lines));
        }
    }
    text.extend(
        advice::best(report).map(|[step, command]| format!("{}\n\n{}", escaped(&step), fenced("text", &[command]))),
    );
    text
}
