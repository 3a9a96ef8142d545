//! Triage against programs that are functions: does this bug shrink to exactly this, and is it told once?

use std::time::Duration;

use bstr::ByteSlice;
use exec::{Executor, Halt, Ran, RunMode, Side, Stop};
use model::{Case, Exit, Features, Finding, Judgement, Kind, Limit, StepOutcome, Unjudged};

use super::{Candidate, Doubt, Reproducer, Triage, TriageResult, Waivers};
use crate::oracle::fakes::{case, oracle, prints, refuses};
use crate::oracle::{Behaviour, Comparison, Oracle, Profile};

const HELP: &str = "  -n, --number  number lines\n  -u, --upper  capitals\n  -w, --width=N  cut lines\n";

#[derive(Clone, Copy, PartialEq)]
enum Bug {
    CountsFromZero,
    DropsTabs,
    LacksUpper,
    Greets,
}

/// A filter of lines, which has these bugs on the rebuild's side.
fn tool(bugs: &[Bug]) -> impl Executor {
    move |side: Side, case: &Case| {
        let step = case.last_step();
        let has = |name: &str| step.args.iter().any(|arg| arg == name);
        let is = |bug| side == Side::Rebuilt && bugs.contains(&bug);
        if has("-u") && is(Bug::LacksUpper) {
            return refuses("tool: invalid option -- 'u'\n");
        }
        let mut output = if is(Bug::Greets) { b"made by them\n".to_vec() } else { b"made by us\n".to_vec() };
        for (at, line) in step.stdin.lines().enumerate() {
            if has("-n") {
                output.extend(format!("{} ", at + usize::from(!is(Bug::CountsFromZero))).bytes());
            }
            let line = if is(Bug::DropsTabs) { line.replace("\t", "x") } else { line.to_vec() };
            output.extend(if has("-u") { line.to_ascii_uppercase() } else { line });
            output.push(b'\n');
        }
        prints(output)
    }
}

fn triage(programs: &mut dyn Executor, cases: &[Case], earlier: &[Finding], waivers: Waivers) -> TriageResult {
    triage_within(None, programs, cases, earlier, waivers)
}

fn triage_within(
    allowance: Option<Duration>,
    programs: &mut dyn Executor,
    cases: &[Case],
    earlier: &[Finding],
    waivers: Waivers,
) -> TriageResult {
    let oracle = oracle(HELP);
    let mut triage = Triage::new(&oracle, earlier.to_vec(), Default::default(), waivers);
    work_off(&mut triage, &oracle, programs, allowance);
    for case in cases.iter().cloned() {
        observe(&mut triage, &oracle, programs, case);
        work_off(&mut triage, &oracle, programs, allowance);
    }
    triage.finish()
}

fn work_off(triage: &mut Triage, oracle: &Oracle, programs: &mut dyn Executor, allowance: Option<Duration>) {
    while let Some(job) = triage
        .next_earlier()
        .or_else(|| triage.next_waiting(allowance, |_| true))
        .or_else(|| triage.next_doubted(Doubt::Any, allowance))
    {
        let triaged = job.run(oracle, &Reproducer::default(), programs).unwrap();
        triage.conclude(job, triaged);
    }
}

fn observe(triage: &mut Triage, oracle: &Oracle, programs: &mut dyn Executor, case: Case) {
    let original = oracle.original(programs, &case, RunMode::Plain).unwrap().outcome;
    let actual = oracle.exact_rebuilt(programs, &case).unwrap();
    let profile = Profile::of(&case, &oracle.interface);
    let behaviour = Behaviour::of(&case, &original, &Features::new(), &oracle.interface);
    match oracle.compare_quickly(programs, &case, &original, &actual).unwrap() {
        Comparison::Agrees(_) => triage.agreed(&case, &profile, &behaviour, true, false),
        Comparison::Inconclusive(inconclusive) => triage.not_judged(&case, inconclusive),
        Comparison::Differs(mismatch) => triage.observed(Candidate {
            case,
            derived: Vec::new(),
            profile,
            behaviour,
            edits: mismatch.edits().unwrap_or_default(),
            mismatch,
            under: Vec::new(),
            is_ordinary: false,
            example: None,
            is_own: false,
            broke: false,
            judgement: Judgement::Differed,
            is_real: true,
            is_distinct: true,
            is_sample: false,
            delay: None,
            source: 0,
        }),
    }
}

fn messy_cases() -> Vec<Case> {
    let inputs = ["pear\n\nplum 12\tfig\nkiwi", "é, b\n", "x\ty\r\n  z\n"];
    let lines: [&[&str]; 5] = [&["-w", "40", "-n", "-u"], &["-n"], &["-u", "-w3"], &[], &["-w", "9"]];
    lines.iter().flat_map(|args| inputs.map(|stdin| case(args, stdin))).collect()
}

fn findings(bugs: &[Bug]) -> Vec<Finding> {
    triage(&mut tool(bugs), &messy_cases(), &[], Waivers::default()).findings
}

fn told(findings: &[Finding]) -> Vec<(&str, &Case)> {
    findings.iter().map(|finding| (finding.title.as_str(), &finding.case)).collect()
}

#[test]
fn a_bug_in_an_option_shrinks_to_that_option_and_one_plain_line() {
    let expected = [("stdout has other numbers with --number", &case(&["-n"], "a\n"))];
    assert_eq!(told(&findings(&[Bug::CountsFromZero])), expected);
}

#[test]
fn a_bug_in_the_data_shrinks_to_the_one_character() {
    assert_eq!(told(&findings(&[Bug::DropsTabs])), [("stdout differs with a tab in the input", &case(&[], "\t\n"))]);
}

#[test]
fn three_bugs_that_show_together_are_three_findings_and_every_case_is_counted() {
    let mut programs = tool(&[Bug::CountsFromZero, Bug::DropsTabs, Bug::LacksUpper]);
    let result = triage(&mut programs, &messy_cases(), &[], Waivers::default());
    let mut titles: Vec<&str> = told(&result.findings).into_iter().map(|(title, _)| title).collect();
    titles.sort_unstable();
    let expected =
        ["lacks the option -u", "stdout differs with a tab in the input", "stdout has other numbers with --number"];
    assert_eq!(titles, expected);
    let judged = result.counts.judged;
    assert_eq!((judged.agreed, judged.differed, judged.unjudged), (2, 13, 0));
}

#[test]
fn an_earlier_finding_is_fixed_only_if_its_case_agrees() {
    let earlier = findings(&[Bug::CountsFromZero]);
    let fixed = |programs: &mut dyn Executor| triage(programs, &[], &earlier, Waivers::default()).fixed.len();
    assert_eq!(fixed(&mut tool(&[])), 1);
    assert_eq!(fixed(&mut tool(&[Bug::CountsFromZero])), 0);
    assert_eq!(fixed(&mut |_: Side, _: &Case| StepOutcome::ended(Exit::Signal(libc::SIGSEGV))), 0);
}

#[test]
fn an_accepted_banner_covers_itself_and_no_other_wrong_line() {
    let banner = findings(&[Bug::Greets]);
    let open = |bugs: &[Bug]| {
        let mut waivers = Waivers::new([banner[0].id.clone()]);
        waivers.pin(&banner[0], false);
        let findings = triage(&mut tool(bugs), &messy_cases(), &banner, waivers).findings;
        findings
            .into_iter()
            .filter(|finding| finding.id != banner[0].id)
            .map(|finding| finding.case)
            .collect::<Vec<_>>()
    };
    assert_eq!(open(&[Bug::Greets]), []);
    assert_eq!(open(&[Bug::Greets, Bug::DropsTabs]), [case(&[], "\t\n")]);
}

#[test]
fn a_hang_is_reported_though_time_ends_while_it_is_shrunk() {
    struct Tiring(u32);
    impl Executor for Tiring {
        fn run(&mut self, side: Side, case: &Case, mode: RunMode, limit: Duration) -> Result<Ran, Halt> {
            self.0 += u32::from(side == Side::Rebuilt);
            let hang = StepOutcome::ended(Exit::Limit(Limit::Time));
            let mut program = |_: Side, _: &Case| if side == Side::Rebuilt { hang.clone() } else { prints("a\n") };
            if self.0 > 3 { Err(Halt::Stopped(Stop::OutOfTime)) } else { program.run(side, case, mode, limit) }
        }

        fn is_over(&self) -> bool {
            self.0 > 3
        }
    }
    let found = triage(&mut Tiring(0), &[case(&["-n", "-u"], "a\nb\n")], &[], Waivers::default()).findings;
    assert_eq!(Vec::from_iter(found.iter().map(|finding| finding.cause.kind)), [Kind::Hang]);
}

#[test]
fn a_failure_that_never_comes_again_is_not_judged() {
    let mut runs = 0;
    let mut programs = |side: Side, _: &Case| {
        runs += u32::from(side == Side::Rebuilt);
        prints(if side == Side::Rebuilt && runs == 1 { "wrong\n" } else { "right\n" })
    };
    let result = triage(&mut programs, &[case(&[], "")], &[], Waivers::default());
    assert_eq!((result.findings.len(), result.counts.because(Unjudged::NotRepeated)), (0, 1));
}

fn titles_of(mut programs: impl FnMut(bool, &[String]) -> StepOutcome, lines: &[&[&str]]) -> Vec<String> {
    let mut programs = |side: Side, case: &Case| {
        programs(
            side == Side::Rebuilt,
            &Vec::from_iter(case.last_step().args.iter().map(|arg| arg.text().into_owned())),
        )
    };
    let cases = Vec::from_iter(lines.iter().map(|args| case(args, "")));
    triage(&mut programs, &cases, &[], Waivers::default()).findings.into_iter().map(|finding| finding.title).collect()
}

#[test]
fn a_bug_that_shows_only_beside_a_known_one_is_found() {
    let program = |is_rebuilt: bool, args: &[String]| {
        let count = |name: &str| args.iter().filter(|arg| *arg == name).count() * usize::from(is_rebuilt);
        prints(format!("{}\n", 100 + count("-u") + 10 * count("-n")))
    };
    for (first, both) in [(["-n"], ["-n", "-u"]), (["-n"], ["-u", "-n"]), (["-u"], ["-n", "-u"])] {
        assert_eq!(titles_of(program, &[&first, &both]).len(), 2, "{both:?}");
    }
}

#[test]
fn files_that_cannot_be_read_are_one_finding_and_other_refusals_are_their_own() {
    let program = |is_rebuilt: bool, args: &[String]| match args.first().map(String::as_str) {
        Some("x7") if !is_rebuilt => refuses("tool: open x7: No such file or directory\n"),
        Some("y7") if !is_rebuilt => refuses("tool: read y7: Is a directory\n"),
        Some("z7") if !is_rebuilt => refuses("tool: malformed record\n"),
        _ => prints(""),
    };
    assert_eq!(titles_of(program, &[&["x7"], &["y7"], &["z7"]]).len(), 2);
}

#[test]
fn a_refusal_that_also_comes_before_other_errors_is_one_finding_in_any_order() {
    let program = |is_rebuilt: bool, args: &[String]| match args {
        [first, ..] if first == "x7" && is_rebuilt => refuses("tool: wrong address\n"),
        [_, _] => refuses("tool: extra operand\n"),
        _ => prints(""),
    };
    for lines in [[&["x7"][..], &["x7", "1"]], [&["x7", "1"], &["x7"]]] {
        assert_eq!(titles_of(program, &lines), ["rejects what the original accepts: tool: wrong address"]);
    }
}

#[test]
fn one_replacement_is_one_finding_however_often_it_is_made_in_a_row() {
    let mut programs = |side: Side, case: &Case| {
        let text = &case.last_step().stdin;
        prints(if side == Side::Original { text.replace("<", "&lt;") } else { text.to_vec() })
    };
    let cases = ["<\n", "<<\n", "a <<<\n"].map(|stdin| case(&[], stdin));
    assert_eq!(triage(&mut programs, &cases, &[], Waivers::default()).findings.len(), 1);
}

#[test]
fn a_message_is_one_finding_whatever_it_repeats_of_the_case() {
    let program = |is_rebuilt: bool, args: &[String]| match args.first() {
        Some(arg) if is_rebuilt && arg.starts_with("x7") => {
            refuses(format!("tool: {}: not a real number\n", &arg[2..]))
        }
        Some(arg) if is_rebuilt && arg == "y7" => refuses("tool: y7: not a whole number\n"),
        _ => prints(""),
    };
    assert_eq!(titles_of(program, &[&["x71"], &["x7'"], &["x7\nab"], &["x7ab"], &["y7"]]).len(), 2);
}

#[test]
fn a_bug_in_equal_arguments_is_one_finding_whatever_they_are() {
    let mut programs = |side: Side, case: &Case| match &case.last_step().args[..] {
        [one, other] if one == other && side == Side::Rebuilt => prints("\n"),
        args => prints([args.first().map_or(&[][..], |arg| arg), b"\n"].concat()),
    };
    let cases = [["a", "a"], ["10.5", "10.5"]].map(|args| case(&args, "pear\n"));
    let findings = triage(&mut programs, &cases, &[], Waivers::default()).findings;
    assert_eq!((findings.len(), findings[0].variants.len()), (1, 0));
}

/// With `-n`, the rebuild takes this long. Notes how long it was waited for each time in vain.
struct Sluggish(Duration, Vec<Duration>);

impl Executor for Sluggish {
    fn run(&mut self, side: Side, case: &Case, mode: RunMode, timeout: Duration) -> Result<Ran, Halt> {
        // Its first run is late in any case, and so makes a candidate.
        let is_slow = case.last_step().args.contains(&"-n".into()) && timeout < self.0;
        let is_late = side == Side::Rebuilt && (is_slow || self.1.is_empty());
        self.1.extend(is_late.then_some(timeout));
        let outcome = if is_late { StepOutcome::ended(Exit::Limit(Limit::Time)) } else { prints("a\n") };
        (|_: Side, _: &Case| outcome.clone()).run(side, case, mode, timeout)
    }

    fn is_over(&self) -> bool {
        false
    }
}

#[test]
fn with_a_budget_in_time_a_hang_is_waited_for_once_and_a_slow_run_is_none() {
    let look_into = |takes: Duration| {
        let (mut programs, cases) = (Sluggish(takes, Vec::new()), [case(&["-u", "-n"], "a\nb\n")]);
        let result = triage_within(Some(Duration::MAX / 8), &mut programs, &cases, &[], Waivers::default());
        let long_waits = programs.1[1..].iter().filter(|wait| **wait >= Duration::from_secs(2)).count();
        (Vec::from_iter(result.findings.into_iter().map(|finding| finding.case)), long_waits)
    };
    assert_eq!(look_into(Duration::MAX), (vec![case(&["-n"], "")], 1));
    assert_eq!(look_into(Duration::from_millis(1500)), (Vec::new(), 0));
}

#[test]
fn large_differences_are_given_up_for_room_only_once_there_is_a_finding() {
    let programs = &mut |side: Side, case: &Case| match (side, case.last_step().args.first()) {
        (Side::Rebuilt, Some(arg)) if *arg == *"-u" => refuses("tool: invalid option -- 'u'\n"),
        _ => prints(vec![b'a' + side as u8; 500_000]),
    };
    for (has_finding, left) in [(false, 12), (true, 8)] {
        let oracle = oracle(HELP);
        let mut triage = Triage::new(&oracle, Vec::new(), Default::default(), Waivers::default());
        if has_finding {
            observe(&mut triage, &oracle, programs, case(&["-u"], ""));
            work_off(&mut triage, &oracle, programs, None);
        }
        (0..12).for_each(|number| observe(&mut triage, &oracle, programs, case(&[], &number.to_string())));
        assert_eq!(triage.waiting(), left);
    }
}

#[test]
fn a_known_hang_is_expected_again_unless_it_is_accepted() {
    let programs = &mut |side: Side, case: &Case| match side == Side::Rebuilt && !case.last_step().args.is_empty() {
        true => StepOutcome::ended(Exit::Limit(Limit::Time)),
        false => prints("a\n"),
    };
    let (oracle, hanging) = (oracle(HELP), case(&["-n"], ""));
    let mut triage = Triage::new(&oracle, Vec::new(), Default::default(), Waivers::default());
    observe(&mut triage, &oracle, programs, hanging.clone());
    work_off(&mut triage, &oracle, programs, None);
    let profile = Profile::of(&hanging, &oracle.interface);
    assert!(triage.buckets.expects_hang(&profile, &oracle.rules));
    triage.buckets.waivers = Waivers::new([triage.buckets.all[0].finding.id.clone()]);
    assert!(!triage.buckets.expects_hang(&profile, &oracle.rules));
}
