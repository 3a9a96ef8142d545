//! Runs the commands in the docs: each `sh` block, page by page, with a small budget.
//! Blocks marked `console` are transcripts or need what a test lacks, and are only parsed.

use crate::support::{Desk, needs, needs_tier, project};

fn pages() -> Vec<String> {
    let paths =
        std::fs::read_dir(project("docs")).unwrap().map(|entry| entry.unwrap().path()).chain([project("README.md")]);
    paths.filter(|path| path.extension().unwrap() == "md").map(|path| std::fs::read_to_string(path).unwrap()).collect()
}

fn lines_of_blocks(page: &str, language: &str) -> Vec<String> {
    let opening = format!("```{language}\n");
    let blocks = page.split(&opening).skip(1).map(|rest| rest.split("```").next().unwrap().replace("\\\n", ""));
    blocks.collect::<String>().lines().map(|line| line.replace("cargo run --release --", "equivfuzz")).collect()
}

#[test]
fn every_command_in_the_docs_runs() {
    needs!("busybox", "hexyl", "chromium", "/usr/bin/python3");
    needs_tier!("namespaces");
    let (mut ran, time) = (0, regex::Regex::new(r" --time \w+").unwrap());
    for page in pages() {
        let desk = Desk::new();
        desk.sh("ln -s $PROJECT/targets .").ends(0);
        for line in lines_of_blocks(&page, "sh").iter().filter(|line| !line.starts_with("cargo ")) {
            let cases = if line.contains("--mode") { 2 } else { 15 };
            let line = time.replace(line, "").replace("equivfuzz ", &format!("equivfuzz --cases {cases} "));
            let result = desk.sh(&line);
            assert!(result.status < 2, "{line}: {result:?}");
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
fn layers_import_downward_in_the_order_of_the_architecture_page() {
    let page = std::fs::read_to_string(project("docs/architecture.md")).unwrap();
    let layers: Vec<&str> = page.lines().filter_map(|line| line.strip_prefix("| `")?.split('`').next()).collect();
    let folders = std::fs::read_dir(project("src")).unwrap().flatten().filter(|entry| entry.path().is_dir());
    assert_eq!(folders.count(), layers.len());
    for (at, layer) in layers.iter().enumerate() {
        for file in walkdir::WalkDir::new(project("src").join(layer)) {
            let source = std::fs::read_to_string(file.unwrap().path()).unwrap_or_default();
            let above = layers[..at].iter().find(|above| source.contains(&format!("crate::{above}")));
            assert_eq!(above, None, "{layer} imports from above");
        }
    }
}
