//! Works out what the usual small tools print, without running them. Anything unusual gives nothing.

use bstr::ByteSlice;
use model::text::pattern;

use crate::escapes::unescape;

/// An example with more input than this is about speed, and makes a poor case.
pub const MAX_BYTES: usize = 256 << 10;
/// `yes` never ends, so it stands for this many lines.
const YES_LINES: usize = 1000;
/// What `head` and `tail` print when they are given no number.
const USUAL_LINES: usize = 10;

/// What a tool that reads no input prints.
pub fn source(name: &str, args: &[Vec<u8>]) -> Option<Vec<u8>> {
    let output = match name {
        "echo" => echo(args),
        "printf" => printf(args.strip_prefix(&[b"--".to_vec()]).unwrap_or(args))?,
        "seq" => seq(&args.iter().map(|arg| arg.to_str().ok()).collect::<Option<Vec<_>>>()?)?,
        "yes" => echo(args.get(..1).unwrap_or(&[b"y".to_vec()])).repeat(YES_LINES),
        "true" | ":" => Vec::new(),
        _ => return None,
    };
    (output.len() <= MAX_BYTES).then_some(output)
}

pub fn is_filter(name: &str) -> bool {
    ["cat", "head", "tail", "paste", "sort", "tac", "tr", "uniq"].contains(&name)
}

/// What a filter with these options makes of its input.
pub fn filter(name: &str, options: &[&str], input: &[u8]) -> Option<Vec<u8>> {
    let mut lines: Vec<&[u8]> = input.lines().collect();
    match (name, options) {
        ("cat", [] | ["-"]) => return Some(input.to_vec()),
        ("head" | "tail", _) => return part(name == "head", &options.concat(), input),
        ("paste", _) => return paste(&options.join(" "), &lines),
        ("tr", _) => return translate(options, input),
        ("sort", _) => sort(&options.concat(), &mut lines)?,
        ("tac", []) => lines.reverse(),
        ("uniq", []) => lines.dedup(),
        _ => return None,
    }
    Some(lines.iter().flat_map(|line| [line, &b"\n"[..]]).flatten().copied().collect())
}

fn echo(args: &[Vec<u8>]) -> Vec<u8> {
    let count = args.iter().take_while(|arg| pattern!("^-[neE]+$").is_match(&arg.to_str_lossy())).count();
    let (flags, text) = (args[..count].concat(), bstr::join(" ", &args[count..]));
    let mut text = if flags.contains(&b'e') { unescape(&text) } else { text };
    text.extend((!flags.contains(&b'n')).then_some(b'\n'));
    text
}

fn printf(args: &[Vec<u8>]) -> Option<Vec<u8>> {
    let (format, mut values) = (args.first()?.to_str().ok()?, args[1..].iter());
    let mut output = Vec::new();
    loop {
        let left = values.len();
        for piece in pattern!(r"([^%]+)|%([-0]?)(\d{0,3})(.?)").captures_iter(format) {
            if let Some(text) = piece.get(1) {
                output.extend(unescape(text.as_str().as_bytes()));
                continue;
            }
            let value = match &piece[4] {
                "%" => b"%".to_vec(),
                "s" => values.next().cloned().unwrap_or_default(),
                "b" => unescape(values.next().map_or(&[], Vec::as_slice)),
                "d" | "i" => values.next().cloned().unwrap_or(b"0".into()),
                _ => return None,
            };
            let missing = piece[3].parse().unwrap_or(0usize).saturating_sub(value.len());
            let padding = if &piece[2] == "0" { b"0" } else { b" " }.repeat(missing);
            output.extend(if &piece[2] == "-" { [value, padding] } else { [padding, value] }.concat());
        }
        if values.len() == 0 || values.len() == left || output.len() > MAX_BYTES {
            return Some(output);
        }
    }
}

fn seq(mut args: &[&str]) -> Option<Vec<u8>> {
    let (mut separator, mut is_padded) = ("\n", false);
    loop {
        match args {
            ["-s", given, rest @ ..] => (separator, args) = (given, rest),
            [option, rest @ ..] if option.starts_with("-s") => (separator, args) = (&option[2..], rest),
            ["-w", rest @ ..] => (is_padded, args) = (true, rest),
            _ => break,
        }
    }
    let texts = match *args {
        [last] => ["1", "1", last],
        [first, last] => [first, "1", last],
        [first, step, last] => [first, step, last],
        _ => return None,
    };
    let number = |text: &str| text.parse::<f64>().ok().filter(|_| pattern!(r"^-?\d{0,15}(\.\d{1,9})?$").is_match(text));
    let (first, step, last) = (number(texts[0])?, number(texts[1])?, number(texts[2])?);
    let places = texts[..2].iter().filter_map(|text| Some(text.split_once('.')?.1.len())).max().unwrap_or(0);
    // Steps such as 0.1 do not add up exactly.
    const SLACK: f64 = 1e-9;
    let count = Some(((last - first) / step + SLACK).floor() + 1.0).filter(|count| *count <= MAX_BYTES as f64)?;
    let width = if is_padded { format!("{first:.places$}").len().max(format!("{last:.places$}").len()) } else { 0 };
    let numbers: Vec<String> =
        (0..count as usize).map(|at| format!("{:0width$.places$}", first + at as f64 * step)).collect();
    let end = if numbers.is_empty() { "" } else { "\n" };
    (numbers.len() * separator.len() <= MAX_BYTES).then(|| (numbers.join(separator) + end).into_bytes())
}

fn part(is_head: bool, options: &str, input: &[u8]) -> Option<Vec<u8>> {
    let found = pattern!(r"^(?:-([nc]?)(\+?)(\d+))?$").captures(options)?;
    let count = found.get(3).map_or(Some(USUAL_LINES), |count| count.as_str().parse().ok())?;
    let is = |group, text| found.get(group).is_some_and(|found| found.as_str() == text);
    let units: Vec<&[u8]> =
        if is(1, "c") { input.chunks(1).collect() } else { input.lines_with_terminator().collect() };
    let skipped = if is(2, "+") { count.saturating_sub(1) } else { units.len().saturating_sub(count) };
    Some(if is_head { &units[..count.min(units.len())] } else { &units[skipped.min(units.len())..] }.concat())
}

fn paste(options: &str, lines: &[&[u8]]) -> Option<Vec<u8>> {
    let found = pattern!(r"^(?:-(s?) ?-?d ?(\\?.) ?|-(s) ?)?((?:- ?)*)$").captures(options)?;
    let separator = found.get(2).map_or(b"\t".into(), |given| unescape(given.as_str().as_bytes()));
    let is_serial = found.get(1).or(found.get(3)).is_some_and(|flag| !flag.is_empty());
    let columns = if is_serial { lines.len() } else { found[4].matches('-').count() }.max(1);
    let row = |cells: &[&[u8]]| {
        [bstr::join(&separator, cells), separator.repeat(columns - cells.len()), b"\n".into()].concat()
    };
    Some(lines.chunks(columns).flat_map(row).collect())
}

fn sort(options: &str, lines: &mut Vec<&[u8]>) -> Option<()> {
    let found = pattern!(r"^(?:-[nru]+)*(?:-k([1-9])(?:,[1-9])?[nr]*)?$").captures(options)?;
    let field = found.get(1).and_then(|field| field.as_str().parse::<usize>().ok()).unwrap_or(1) - 1;
    let key = |line: &[u8]| line.fields().nth(field).unwrap_or_default().to_vec();
    let number = |line: &[u8]| key(line).to_str_lossy().parse().unwrap_or(0.0);
    lines.sort();
    if options.contains('n') {
        lines.sort_by(|one, other| f64::total_cmp(&number(one), &number(other)));
    } else if field > 0 {
        lines.sort_by_key(|line| key(line));
    }
    if options.contains('u') {
        lines.dedup();
    }
    if options.contains('r') {
        lines.reverse();
    }
    Some(())
}

/// Only for sets that list their characters.
fn translate(args: &[&str], input: &[u8]) -> Option<Vec<u8>> {
    let set = |text: &str| Some(unescape(text.as_bytes())).filter(|set| !set.is_empty() && !text.contains(['-', '[']));
    match *args {
        ["-d", gone] => set(gone).map(|gone| input.iter().copied().filter(|byte| !gone.contains(byte)).collect()),
        [from, to] => {
            let (from, to) = (set(from)?, set(to)?);
            Some(input.iter().map(|byte| from.find_byte(*byte).map_or(*byte, |at| to[at.min(to.len() - 1)])).collect())
        }
        _ => None,
    }
}
