use learn::{Document, interface_from_docs};
use model::{Bytes, Case, Command, Demands, FileEntry, Interface, Step};

use super::template::Template;
use super::{Aim, Scope};

fn interface() -> Interface {
    let options = |help: &str| interface_from_docs("x", &[Document::plain(help)]).commands.remove(0).options;
    let command = |path: &str, help| Command {
        path: path.split_whitespace().map(Into::into).collect(),
        options: options(help),
        ..Command::default()
    };
    let commands = [
        command("", "  -q, --quiet  hush\n"),
        command("sort", "  -r, --reverse  back\n  --by=KEY  [possible values: name, size]\n"),
        command("remote", ""),
        command("remote add", "  -f  force\n"),
    ];
    Interface { commands: commands.into(), ..Interface::default() }
}

fn scope(focus: &[&str], skip: &[&str]) -> anyhow::Result<Scope> {
    let [focus, skip] = [focus, skip].map(|names| names.iter().map(|name| name.to_string()).collect());
    Scope::new(&Aim { focus, skip, ..Aim::default() }, Demands::default(), &interface(), &[])
}

#[test]
fn names_select_the_cases_that_use_them() {
    const LINES: [&str; 5] = ["-q", "sort -r", "sort --by name", "remote", "-q remote add -f"];
    let covered = |focus: &[&str], skip: &[&str]| {
        let scope = scope(focus, skip).unwrap();
        let is_covered = |line: &&str| scope.covers(&Case::single(Step::with_args(line.split(' '))), &interface());
        Vec::from_iter(LINES.into_iter().filter(is_covered))
    };
    assert_eq!(covered(&["remote"], &[]), LINES[3..]);
    assert_eq!(covered(&["remote"], &["remote add"]), ["remote"]);
    assert_eq!(covered(&["reverse", "--by=name"], &[]), LINES[1..3]);
    assert_eq!(covered(&[], &["sort,-q"]), ["remote"]);
}

#[test]
fn an_unknown_or_contradictory_name_is_refused() {
    let error = |focus, skip| scope(focus, skip).err().unwrap().to_string();
    assert!(error(&["srot"], &[]).contains("did you mean `sort`?"));
    assert!(error(&["abc123"], &[]).contains("no such finding"));
    assert!(error(&["remote add"], &["remote"]).contains("is skipped"));
}

#[test]
fn the_generator_plans_only_for_the_focus() {
    let part = scope(&["sort"], &["-r"]).unwrap().narrowed(&interface());
    let shape: Vec<_> = part.commands.iter().map(|command| (command.is_aside, command.options.len())).collect();
    assert_eq!(shape, [(true, 1), (false, 1), (true, 0), (true, 0)]);
}

#[test]
fn a_template_puts_the_data_where_its_holes_are_and_only_once() {
    let start = Case {
        files: vec![FileEntry::file("x.csv", "one")],
        steps: vec![Step { stdin: "two".into(), ..Step::with_args(["-z", "x.csv"]) }],
    };
    let imposed = |args: &[&str]| {
        let template = Template::new(&Vec::from_iter(args.iter().copied().map(Bytes::from))).unwrap();
        let mut case = start.clone();
        template.impose(&mut case, &[], &Interface::blank());
        let once = case.clone();
        template.impose(&mut case, &[], &Interface::blank());
        assert!(case == once && template.fits(case.last_step()) && !template.fits(start.last_step()));
        case
    };
    let both = imposed(&["--in=@@", "@@.png:1"]);
    assert_eq!(both.steps, [Step::with_args(["--in=a.csv", "a.png:1"])]);
    assert_eq!(both.files, [FileEntry::file("a.csv", "one"), FileEntry::file("a.png", "two")]);
    assert_eq!(imposed(&["-c"]), Case::single(Step { stdin: "two".into(), ..Step::with_args(["-c"]) }));
}
