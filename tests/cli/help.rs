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
    Desk::new().run("check cat --docs unused --suite absent").ends(2).says("not a suite");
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
fn a_setting_takes_effect_on_either_side_of_the_command() {
    let desk = Desk::new();
    for args in ["--format json --name one try true true", "--name two try true true --format json --name one"] {
        assert_eq!(desk.run(args).ends(0).json()["name"], "one");
    }
}
