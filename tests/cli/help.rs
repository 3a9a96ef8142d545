//! `--help`, and what is made from the same definition.

use regex::Regex;

use crate::support::Desk;

fn help(command: &str) -> String {
    Desk::new().run(&format!("{command} --help")).ends(0).stdout
}

fn all(pattern: &str, text: &str) -> Vec<String> {
    Regex::new(pattern).unwrap().captures_iter(text).map(|found| found[1].to_owned()).collect()
}

fn flags(command: &str) -> Vec<String> {
    all(r"(?m)^ {6}--([a-z-]+)", &help(command))
}

fn commands() -> Vec<String> {
    let mut commands = all(r"(?m)^  ([a-z]+)  ", &help(""));
    commands.retain(|command| command != "help");
    assert!(commands.len() >= 14, "{commands:?}");
    commands
}

#[test]
fn a_command_shows_the_settings_that_apply_to_it() {
    assert_eq!(flags("report"), ["config", "out", "format"]);
    assert!(flags("mcp").is_empty() && flags("").is_empty());
    let check = flags("check");
    assert!(check.contains(&"finding".into()) && check.contains(&"timeout".into()) && !check.contains(&"docs".into()));
    assert!(help("compare").contains("\nBudget:\n      --time"));
    for wrong in ["check cat --docs unused --suite absent", "report --seed 1", "--format json report"] {
        Desk::new().run(wrong).ends(2).says("unexpected argument");
    }
}

#[test]
fn every_setting_is_shown_by_some_command() {
    let desk = Desk::new();
    let shown: Vec<String> = commands().iter().flat_map(|command| flags(command)).collect();
    // Completions for bash have every flag that is accepted.
    let accepted = all(r#"[ "]--([a-z][a-z-]+)"#, &desk.run("generate bash").ends(0).stdout);
    assert!(accepted.contains(&"log".into()));
    for flag in accepted.iter().filter(|flag| !["help", "version"].contains(&flag.as_str())) {
        assert!(shown.contains(flag), "no command shows --{flag}");
    }
}

#[test]
fn every_command_describes_its_operands_and_gives_an_example_that_parses() {
    let manual = Desk::new().run("generate man").ends(0).stdout;
    for command in commands() {
        let text = help(&command);
        assert_eq!(all(r"(?m)^  ([<\[]\S+) *$", &text), [""; 0], "{command}");
        let example = &all(r"Example:\n  equivfuzz (.*)", &text)[0];
        let example = example.split(" -- ").next().unwrap().split(" > ").next().unwrap();
        assert_eq!(help(example), text);
        assert!(manual.contains(&format!(".SH \"EQUIVFUZZ {}\"", command.to_uppercase())), "{command}");
    }
}

#[test]
fn the_last_of_a_repeated_setting_counts() {
    assert_eq!(Desk::new().report("try --name two true true --name one", 0)["name"], "one");
}
