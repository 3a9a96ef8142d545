//! Bugs that only ordinary use meets, each in a fake program that wants something of its own.

use bstr::ByteSlice;
use exec::Side;
use generate::GeneratorConfig;
use generate::samples::{Provenance, SampleFile};
use model::{Case, FileEntry, StepOutcome};

use super::tests::{Program, Run, search_on};
use crate::oracle::fakes::{case, oracle, prints, refuses};

const SEEDS: u64 = 8;

/// What it prints, and whether the rebuild gets that wrong; or its complaint.
type Answer = Result<(Vec<u8>, bool), String>;

#[derive(Clone, Copy)]
struct Fake(fn(&Case, &[String]) -> Answer);

impl Program for Fake {
    fn run(&self, side: Side, case: &Case) -> StepOutcome {
        match self.0(case, &Vec::from_iter(case.last_step().args.iter().map(|arg| arg.text().into_owned()))) {
            Ok((text, is_wrong)) if is_wrong && side == Side::Rebuilt => prints([&text[..], b"oops\n"].concat()),
            Ok((text, _)) => prints(text),
            Err(complaint) => refuses(format!("tool: {complaint}\n")),
        }
    }
}

#[track_caller]
fn assert_mostly_found(fake: Fake, help: &str, blocks: &[&str], uses: &[Case], cases: u64) {
    let is_found = |seed: &u64| {
        let samples =
            blocks.iter().map(|text| SampleFile::new(Provenance::Block, "block.txt", (*text).into())).collect();
        let known = GeneratorConfig { samples, ..GeneratorConfig::default() };
        let seeds = uses.iter().map(|case| vec![case.clone()]).collect();
        !search_on(fake, oracle(help), known, Run { cases, seed: *seed, is_whole: false }, |config| {
            config.seeds = seeds
        })
        .triage
        .findings
        .is_empty()
    };
    let count = (0..SEEDS).filter(is_found).count() as u64;
    assert!(count >= SEEDS - 2, "{count} of {SEEDS}");
}

fn read<'a>(case: &'a Case, name: &[u8]) -> Result<&'a [u8], String> {
    let file = case.file(name).filter(|file| file.kind.is_file()).map(|file| file.content.as_slice());
    file.ok_or_else(|| format!("cannot open '{}'", name.as_bstr()))
}

#[test]
fn a_file_that_the_program_misses_is_made_and_filled_with_a_block_of_the_docs() {
    let planner = Fake(|case, _| {
        let lines = Vec::from_iter(read(case, b"tool.plan")?.lines());
        let has = |word: &str| lines.contains(&word.as_bytes());
        match lines.iter().find(|line| !["goal", "step", "undo"].iter().any(|word| word.as_bytes() == **line)) {
            Some(_) => Err("syntax error".into()),
            None => Ok((format!("{} lines\n", lines.len()).into(), has("goal") && has("step") && has("undo"))),
        }
    });
    assert_mostly_found(planner, "Usage: tool\n", &["goal\n", "goal\nstep\nundo\n", "not in it\n"], &[], 600);
}

#[test]
fn the_files_that_the_input_names_are_made() {
    let counter = Fake(|case, _| {
        let names = Vec::from_iter(case.last_step().stdin.lines());
        let sizes = names.iter().map(|name| read(case, name).map(<[u8]>::len)).collect::<Result<Vec<_>, _>>()?;
        Ok((
            format!("{sizes:?}\n").into(),
            names.len() > 1 && names.iter().all(|name| name.iter().all(u8::is_ascii_digit)),
        ))
    });
    assert_mostly_found(counter, "Usage: tool\n", &[], &[], 1000);
}

#[test]
fn a_program_that_only_counts_what_it_finds_gets_a_project() {
    let counter = Fake(|case, _| {
        let count = |ending: &str| case.files.iter().filter(|file| file.path.ends_with(ending.as_bytes())).count();
        Ok(("*\n".repeat(count(".rs") + count(".go") + count(".lua") + count(".hs")).into(), count(".lua") > 0))
    });
    assert_mostly_found(counter, "Usage: tool\n", &[], &[], 300);
}

#[test]
fn a_pattern_is_drawn_from_the_users_data_in_another_letter_case() {
    let searcher = Fake(|case, args| {
        let [pattern] = args else { return Err("one pattern is needed".into()) };
        let data = &case.last_step().stdin;
        let found = data.lines_with_terminator().filter(|line| line.contains_str(pattern)).flatten().copied().collect();
        Ok((found, ["QUINCE", "MEDLAR"].contains(&pattern.as_str()) && data == "medlar\nquince\n"))
    });
    assert_mostly_found(searcher, "Usage: tool PATTERN\n", &[], &[case(&["medlar"], "medlar\nquince\n")], 1500);
}

#[test]
fn an_operand_is_the_backup_of_another() {
    let copier = Fake(|case, args| {
        let [from, to] = args else { return Err("two files are needed".into()) };
        let both = [read(case, from.as_bytes())?, read(case, to.as_bytes())?].concat();
        Ok((both, from.strip_suffix('~') == Some(to) || to.strip_suffix('~') == Some(from)))
    });
    assert_mostly_found(copier, "Usage: tool FILE1 FILE2\n", &[], &[], 1500);
}

#[test]
fn each_pair_of_options_is_tried_on_the_users_case() {
    let help = String::from_iter(('a'..='l').map(|letter| format!("  -{letter}  does something\n")));
    let reader = Fake(|case, args| {
        let has = |name: &str| args.iter().any(|arg| arg == name);
        let is_users = args.last().is_some_and(|name| read(case, name.as_bytes()).is_ok_and(|text| text == b"magic\n"));
        is_users.then(|| (args.join("\n").into(), args.len() == 3 && has("-c") && has("-k"))).ok_or("bad magic".into())
    });
    let own = Case { files: vec![FileEntry::file("own", "magic\n")], ..case(&["own"], "") };
    assert_mostly_found(reader, &format!("Usage: tool [OPTION]... FILE\n{help}"), &[], &[own], 700);
}

#[test]
fn options_that_are_refused_before_the_operands_go_after_them_with_their_commands() {
    let finder = Fake(|case, args| {
        let tests = &args[args.iter().position(|arg| arg != "-L").ok_or("usage")?..];
        let has = |name: &str| tests.iter().any(|arg| arg == name);
        read(case, tests[0].as_bytes()).map_err(|_| "usage")?;
        let is_whole = !has("-L") && (!has("-run") || has(";"));
        is_whole.then(|| (args.join("\n").into(), has("-run") && has("-new") && has("-big"))).ok_or("usage".into())
    });
    let help = "Usage: tool [-L] FILE\n  -L  follow\n  -new  only new\n  -big  only big\n  -run COMMAND  run this\n";
    assert_mostly_found(finder, help, &[], &[], 800);
}

#[test]
fn a_listing_of_the_files_is_given_back_beside_them() {
    let auditor = Fake(|case, args| {
        let listing = case.files.iter().flat_map(|file| [b"has ", &file.path[..], b"\n"].concat()).collect::<Vec<_>>();
        match args {
            [] => Ok((b"checked\n".into(), case.files.len() > 2 && *case.last_step().stdin == listing)),
            _ => Ok((listing, false)),
        }
    });
    assert_mostly_found(auditor, "Usage: tool [-c]\n  -c  list the files\n", &[], &[], 150);
}
