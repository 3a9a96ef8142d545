//! Runs the commands in the docs: each `sh` block, page by page, with a small budget.
//! Blocks marked `console` are transcripts or need what a test lacks, and are only parsed.

use crate::support::{Desk, Ran, needs, needs_tier, project};

fn paths() -> impl Iterator<Item = std::path::PathBuf> {
    let paths =
        std::fs::read_dir(project("docs")).unwrap().map(|entry| entry.unwrap().path()).chain([project("README.md")]);
    paths.filter(|path| path.extension().unwrap() == "md")
}

fn pages() -> Vec<String> {
    paths().map(|path| std::fs::read_to_string(path).unwrap()).collect()
}

fn lines_of_blocks(page: &str, language: &str) -> Vec<String> {
    let opening = format!("```{language}\n");
    let blocks = page.split(&opening).skip(1).map(|rest| rest.split("```").next().unwrap().replace("\\\n", ""));
    blocks.collect::<String>().lines().map(|line| line.replace("cargo run --release --", "equivfuzz")).collect()
}

#[test]
fn every_command_in_the_docs_runs() {
    needs!("bash", "busybox", "hexyl", "chromium", "/usr/bin/python3");
    needs_tier!("namespaces");
    let (mut ran, time) = (0, regex::Regex::new(r" --time \w+").unwrap());
    let verdict = regex::Regex::new(r"equivfuzz (compare|try|check|campaign|grade|task|audit) ").unwrap();
    let search = regex::Regex::new(r"equivfuzz (compare|record|campaign|learn) ").unwrap();
    for page in pages() {
        let desk = Desk::new();
        desk.sh("ln -s $PROJECT/targets .").ends(0);
        for line in lines_of_blocks(&page, "sh").iter().filter(|line| !line.starts_with("cargo ")) {
            let cases = if line.contains("--mode") { 2 } else { 15 };
            let line = search.replace_all(&time.replace(line, ""), format!("$0--cases {cases} ")).into_owned();
            // Only a verdict may end with 1; from any other command, or part of a pipe, that is a failure.
            let result = Ran::of(desk.shell(r#"exec bash -o pipefail -c "$LINE""#).env("LINE", &line));
            let may_differ = verdict.is_match(&line) && !result.stdout.is_empty();
            assert!(result.status == 0 || (result.status == 1 && may_differ), "{line}: {result:?}");
            ran += 1;
        }
    }
    assert!(ran > 15);
}

#[test]
fn every_flag_in_a_transcript_exists() {
    let commands: Vec<String> = pages().iter().flat_map(|page| lines_of_blocks(page, "console")).collect();
    let commands: Vec<&str> = commands.iter().filter_map(|line| line.strip_prefix("$ equivfuzz ")).collect();
    assert!(!commands.is_empty());
    for command in commands {
        Desk::new().run(&format!("{} --help", command.split(" -- ").next().unwrap())).ends(0);
    }
}

#[test]
fn every_link_leads_to_a_page_and_a_heading() {
    let link = regex::Regex::new(r"\]\(([\w./-]*)(?:#([\w-]+))?\)").unwrap();
    let anchor = |line: &str| {
        let title = line.strip_prefix('#')?.trim_start_matches(['#', ' ']).to_lowercase().replace(' ', "-");
        Some(title.replace(|letter: char| !letter.is_alphanumeric() && letter != '-', ""))
    };
    let (mut links, mut broken) = (0, Vec::new());
    for page in paths().chain([project("CHANGELOG.md")]) {
        for found in link.captures_iter(&std::fs::read_to_string(&page).unwrap()) {
            let target = if found[1].is_empty() { page.clone() } else { page.with_file_name(&found[1]) };
            let text = std::fs::read_to_string(&target).unwrap_or_default();
            let has_heading = |wanted: regex::Match| text.lines().filter_map(anchor).any(|own| own == wanted.as_str());
            if !target.exists() || !found.get(2).is_none_or(has_heading) {
                broken.push(format!("{}: {}", page.display(), &found[0]));
            }
            links += 1;
        }
    }
    assert!(links > 50 && broken.is_empty(), "{broken:#?}");
}
