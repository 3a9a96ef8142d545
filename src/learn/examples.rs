//! Turns the shell lines in the docs into cases. Only the program's own words are kept, and
//! nothing else on a line is ever run.

use super::Document;
use crate::model::text::pattern;
use crate::model::{Case, FileEntry, Step};

const MAX_EXAMPLES: usize = 600;
const SAMPLE: &str = "name,size\npear,3\napple,12\n";

pub fn examples(name: &str, document: &Document) -> Vec<Case> {
    let lines: Vec<&str> = document.text.lines().map(str::trim).collect();
    let in_text = lines.iter().enumerate().filter(|(_, line)| line.contains(name)).filter_map(|(at, line)| {
        let mut case = example(name, line)?;
        // Some manuals give the input on the next line, and the output after an arrow.
        if let [input, output, ..] = &lines[at + 1..]
            && output.starts_with("=>")
        {
            case.steps[0].stdin = format!("{input}\n").into();
        }
        Some(case)
    });
    in_text.chain(document.spans.iter().filter_map(|span| example(name, span))).take(MAX_EXAMPLES).collect()
}

fn example(name: &str, line: &str) -> Option<Case> {
    let prompt = pattern!(r"^(?:[$%>] +|(?i:examples?): +)").find(line);
    let words = shlex::split(&line[prompt.map_or(0, |found| found.end())..])?;
    let is_program = |word: &String| word.rsplit('/').next() == Some(name);
    let commands: Vec<&[String]> = words.split(|word| matches!(word.as_str(), "|" | "&&" | "||" | ";" | "&")).collect();
    let at = commands.iter().position(|command| command.first().is_some_and(is_program))?;
    let args: Vec<&String> =
        commands[at][1..].iter().take_while(|word| !pattern!(r"^(\d?>>?|<)(&\d|[\w./-]*)$").is_match(word)).collect();
    let is_prose = args.iter().filter(|arg| pattern!("^[A-Za-z]+[.,]?$").is_match(arg)).count() > 3
        || args.first().is_some_and(|arg| *arg == "-" && args.len() > 2);
    let is_synopsis = args.iter().any(|arg| pattern!(r"^(\[(-|<|[A-Za-z._-]{3,}\]?)|<\w+>)").is_match(arg))
        && !line.contains(['\'', '"']);
    if args.is_empty() || is_synopsis || (is_prose && prompt.is_none()) {
        return None;
    }
    let mut case = Case::single(Step::with_args(args.iter().map(|arg| arg.as_str())));
    case.steps[0].stdin = match at.checked_sub(1).map(|before| commands[before]) {
        Some([echo, words @ ..]) if echo == "echo" => format!("{}\n", words.join(" ")).into(),
        Some([printf, format]) if printf == "printf" => format.replace("\\n", "\n").replace("\\t", "\t").into(),
        _ => SAMPLE.into(),
    };
    for arg in args.into_iter().filter(|arg| pattern!(r"^(\w[\w-]*\.[a-z]{1,5}|\w*file\w*)$").is_match(arg)) {
        if case.file(arg.as_bytes()).is_none() {
            case.files.push(FileEntry::file(arg.as_str(), case.steps[0].stdin.clone()));
        }
    }
    case.validate().is_ok().then_some(case)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_programs_own_words_are_kept() {
        let case = example("tool", "$ echo 'a b' | ./tool -n 2 'x y' > out && rm -r out").unwrap();
        assert_eq!(case.steps, [Step { stdin: "a b\n".into(), ..Step::with_args(["-n", "2", "x y"]) }]);
        assert_eq!(example("tool", "tool reads every file and prints it."), None);
        assert_eq!(example("tool", "$ rm -r tool"), None);
    }
}
