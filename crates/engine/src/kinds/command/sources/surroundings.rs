//! Puts a case that works into other surroundings: times, links, holes, kinds of stream, a zone, a umask, a signal.

use bstr::ByteSlice;
use fastrand::Rng;
use foldhash::HashMap;
use generate::{Draft, Parent, Parents, Purpose, paths};
use learn::Item;
use model::text::byte_pattern;
use model::{FileEntry, FileKind, FileTime, MAX_FIFO_BYTES, Mode, StdinKind, StdoutKind, StepOutcome};

use crate::kinds::command::CommandGenerator;
use crate::oracle::Moment;

/// Ordinary uses go first.
const FIRST_RUN: u64 = 400;
/// A program fails in one way whatever else it does, so each way is tried this often for a command.
const TRIES_TO_FAIL: usize = 2;
const TRIES_TO_FIT: usize = 6;
/// Seconds and nanoseconds: near the usual time, a leap day, both ends of the range, and ties but for a fraction.
const TIMES: [(i64, i32); 8] = [
    (946_684_801, 0),
    (946_684_800, 500_000_000),
    (946_598_400, 0),
    (1_582_934_400, 0),
    (1_614_834_367, 123_456_789),
    (1_614_834_367, 0),
    (0, 0),
    (2_000_000_000, 0),
];
/// As POSIX writes them, which needs no file of zones.
const ZONES: [&str; 3] = ["IST-5:30", "EST5EDT,M3.2.0,M11.1.0", "NZST-12"];
const HOLES: [u32; 2] = [64 << 10, 200_000];

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Change {
    Times,
    Hardlink,
    Fifo,
    Hole,
    StdinFile,
    Zone,
    Umask,
    Stdout(StdoutKind),
    Signal(i32),
}

const CHANGES: [(Change, f64); 11] = [
    (Change::Times, 3.0),
    (Change::Hardlink, 1.5),
    (Change::Fifo, 0.7),
    (Change::Hole, 0.3),
    (Change::StdinFile, 1.0),
    (Change::Zone, 3.0),
    (Change::Umask, 2.0),
    (Change::Stdout(StdoutKind::Full), 1.0),
    (Change::Stdout(StdoutKind::Closed), 0.5),
    (Change::Signal(libc::SIGINT), 0.5),
    (Change::Signal(libc::SIGTERM), 0.3),
];

pub fn source() -> impl FnMut(&mut CommandGenerator, &dyn Parents, &mut Rng) -> Option<Draft> {
    let mut failures = HashMap::<(usize, Change), usize>::default();
    move |generator, parents, rng| {
        // Behind a prefix the original has a shell around it, and files that cannot be seen.
        (generator.bases.runs >= FIRST_RUN && !generator.may_be_privileged).then_some(())?;
        let Parent { mut draft, outcome, .. } = parents.pick(rng)?;
        let (result, command) = (outcome.last(), draft.line.command);
        let works = result.exit.is_success() && draft.line.informative(&generator.interface).is_none();
        (works && draft.case.is_on_pipes()).then_some(())?;
        (draft.case.last_step_mut().surroundings.stdout, draft.case.last_step_mut().surroundings.signal) = (None, None);
        (0..TRIES_TO_FIT).find_map(|_| {
            let open =
                CHANGES.into_iter().filter(|(change, _)| failures.get(&(command, *change)) != Some(&TRIES_TO_FAIL));
            let mut draft = draft.clone();
            let change = generator.values.bandit.decide("surroundings", open, &mut draft, rng)?;
            apply(change, &mut draft, result, rng)?;
            if matches!(change, Change::Stdout(_) | Change::Signal(_)) {
                *failures.entry((command, change)).or_default() += 1;
                draft.purpose = Purpose::Question;
            }
            Some(draft)
        })
    }
}

/// Nothing if the change could not matter to this case, whose last step gave `result`.
fn apply(change: Change, draft: &mut Draft, result: &StepOutcome, rng: &mut Rng) -> Option<()> {
    let case = &mut draft.case;
    let is_named = |file: &FileEntry| case.last_step().args.contains(&file.path);
    let plain = Vec::from_iter((0..case.files.len()).filter(|at| case.files[*at].kind.is_file()));
    let named = rng.choice(Vec::from_iter(plain.iter().copied().filter(|at| is_named(&case.files[*at]))));
    let has_stdin = !case.last_step().stdin.is_empty();
    let shows_a_time = |text: &[u8]| byte_pattern!(r"\d\d:\d\d|\b(19|20)\d\d\b").is_match(text);
    let around = &mut case.steps.last_mut()?.surroundings;
    match change {
        Change::StdinFile if has_stdin => around.stdin = Some(StdinKind::File),
        Change::Umask if !result.files.is_empty() => around.umask = rng.choice([0o077, 0o027, 0]).map(Mode),
        Change::Stdout(kind) if !result.stdout.is_empty() => around.stdout = Some(kind),
        Change::Signal(number) if has_stdin && plain.is_empty() => (around.signal, around.stdin) = (Some(number), None),
        // What depends on today is masked in a suite, and so tells nothing.
        Change::Zone
            if (shows_a_time(&result.stdout) || !result.times.is_empty())
                && !Moment::now().shows_in(&result.stdout) =>
        {
            case.last_step_mut().env.insert("TZ".into(), rng.choice(ZONES)?.into());
        }
        Change::Times if !case.files.is_empty() => {
            let any = |(seconds, nanoseconds)| FileTime::at(seconds, nanoseconds);
            case.files.iter_mut().for_each(|file| file.time = rng.choice(TIMES).and_then(any));
        }
        Change::Fifo => {
            let file = case.files.get_mut(named?).filter(|file| file.content.len() <= MAX_FIFO_BYTES)?;
            *file = FileEntry { kind: FileKind::Fifo, ..FileEntry::file(file.path.clone(), file.content.clone()) };
        }
        Change::Hole => case.files[named.or(rng.choice(plain))?].hole = rng.choice(HOLES)?,
        Change::Hardlink => {
            let target = case.files[named.or(rng.choice(plain))?].path.clone();
            let folder = target.rfind_byte(b'/').map_or(0, |slash| slash + 1);
            let link = paths::put(
                case,
                FileEntry::hardlink([&target[..folder], b"z", &target[folder..]].concat(), target.clone()),
            );
            // The link joins its target among the operands, or takes the place of another.
            let others = draft.line.positions(|item| item.is_operand() && item.values()[0] != target);
            match rng.choice(others).filter(|_| rng.bool()) {
                _ if named.is_none() || rng.bool() => {}
                Some(at) => _ = draft.edit(|line| line.put((at, 0), link)),
                None => draft.edit(|line| line.push(Item::Operand(link))),
            }
        }
        _ => return None,
    }
    Some(())
}
