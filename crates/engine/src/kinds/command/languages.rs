//! The families of languages that a program may run, and the places where it may take code.

use generate::{Draft, formats};
use learn::OptionId;
use model::{Case, FileEntry, Frame, Interface, Step};

/// What each question works out. It is in no question, so only a program that runs the code prints it.
pub const ANSWER: &[u8] = b"42049";

#[derive(PartialEq)]
pub struct Language {
    /// In `corpora/`.
    pub rule: &'static str,
    pub question: &'static str,
    /// The input to its question. Empty if its programs need none.
    pub input: &'static str,
    /// The format of its programs' input, if they read only one.
    pub reads: Option<&'static str>,
    pub joint: &'static str,
    /// Around a piece, this keeps its failure from ending the others.
    pub guard: Option<[&'static str; 2]>,
}

const fn language(rule: &'static str, question: &'static str, input: &'static str) -> Language {
    Language { rule, question, input, reads: None, joint: "\n", guard: None }
}

/// The more particular come first.
pub const LANGUAGES: &[Language] = &[
    language("sql", "SELECT 6007*7;", ""),
    language("shell", "a=7; echo $((6007*a))", ""),
    language("python", "print([6007*x for x in [7]][0])", ""),
    language("javascript", "console.log([7].map(x => 6007*x)[0])", ""),
    language("stylesheet", "$x: 7; a { top: 6007*$x }", ""),
    language("action", "{print $1*7}", "6007\n"),
    language("edit-script", "s/a/2/", "4a049\n"),
    Language { guard: Some(["", "\n,n"]), ..language("edit-session", "1s/a/2/\n1p", "4a049\n") },
    Language {
        reads: Some("json"),
        joint: ", ",
        guard: Some(["(try (", ") catch .)"]),
        ..language("filter", ".a*7", "{\"a\":6007}\n")
    },
    language("script", "print(6007*7)", ""),
    language("calculation", "6007*7", ""),
];

pub fn is_language(rule: &str) -> bool {
    rule == "fragment" || LANGUAGES.iter().any(|language| language.rule == rule)
}

#[derive(Clone, Copy, PartialEq, Hash)]
pub enum Place {
    Operand,
    Option(OptionId),
    /// The input is then a file, which is the operand.
    Stdin,
}

/// One way to give the program code.
#[derive(Clone, Copy, PartialEq)]
pub struct Stage {
    pub language: &'static Language,
    pub place: Place,
    /// The place holds the name of a file with the code.
    pub is_file: bool,
}

impl Stage {
    pub fn draft(&self, code: &[u8], input: &[u8], interface: &Interface) -> Draft {
        let (mut case, line) = (Case::single(Step { stdin: input.into(), ..Step::default() }), [code, b"\n"].concat());
        let name = ["p", formats::by_name(self.language.rule).map_or(".txt", |format| format.endings()[0])].concat();
        let value = if self.is_file { name.as_bytes() } else { code }.iter().copied().filter(|byte| *byte != 0);
        let (value, step) = (Vec::from_iter(value).into(), case.last_step_mut());
        match self.place {
            Place::Operand => step.args = vec![value],
            Place::Option((command, at)) => {
                step.args = vec![interface.commands[command].options[at].name().into(), value]
            }
            Place::Stdin => {
                step.stdin = line.as_slice().into();
                if !input.is_empty() {
                    step.args = vec![Frame::FILE.into()];
                    case.files.push(FileEntry::file(Frame::FILE, input));
                }
            }
        }
        case.files.extend(self.is_file.then(|| FileEntry::file(name, line)));
        Draft::parsed(case, interface)
    }
}
