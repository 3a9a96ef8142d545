//! Small changes to the last step of a kept case, each of which respects its structure.

use bstr::ByteSlice;
use fastrand::Rng;
use generate::one_in;
use generate::{Context, Derived, TreeEdit, formats};
use generate::{Draft, Parent, paths};
use learn::{Flag, Item, Line, OptionId, TermUses, with_escaped};
use model::{Bytes, Case, FileEntry};

use super::values::{Setting, option_slot};
use super::{CommandGenerator, terms, workflows};

/// A longer line has so many ways to fail that it teaches little.
const MAX_OPTIONS: usize = 6;

#[derive(Clone, Copy, Hash)]
enum Edit {
    AddOption,
    SwapOption,
    BorrowOption,
    Remove,
    NewValue,
    TweakValue,
    AddOperand,
    Respell,
    NewData,
    Roughen,
    TweakData,
    /// The input gains the characters that the arguments spell as escapes.
    ShowEscapes,
    MoveToFiles,
    Variable,
    ConfigFile,
    NewReplies,
    SwapTerm,
    AddTerm,
    TermArgument,
    Tree(TreeEdit),
}

struct Editor<'a> {
    generator: &'a CommandGenerator,
    draft: &'a mut Draft,
    line: Line,
    data: Vec<u8>,
    seen: Vec<Bytes>,
    rng: &'a mut Rng,
}

pub fn edit(generator: &CommandGenerator, draft: &mut Draft, parent: &Parent, rng: &mut Rng) -> bool {
    let interface = &generator.interface;
    let given = |is_given: bool, prior: f64| if is_given { prior } else { 0.0 };
    let has_data = generator.reads_stdin() || !draft.case.files.is_empty();
    let has_terms = !TermUses::of(&draft.case, interface).occurrences.is_empty();
    let has_tree = draft.derived.iter().any(Derived::has_parts);
    let has_escape = draft.case.last_step().args.iter().any(|arg| arg.contains(&b'\\'));
    let edits = [
        (Edit::AddOption, 5.0),
        (Edit::SwapOption, 2.0),
        (Edit::BorrowOption, 1.5),
        (Edit::Remove, 0.7),
        (Edit::NewValue, 4.0),
        (Edit::TweakValue, 1.5),
        (Edit::AddOperand, 0.6),
        (Edit::Respell, 0.8),
        (Edit::NewData, given(has_data, 4.0)),
        (Edit::Roughen, given(has_data, 3.0)),
        (Edit::TweakData, given(has_data, 1.0)),
        (Edit::ShowEscapes, given(has_data && has_escape, 2.0)),
        (Edit::MoveToFiles, given(has_data, 0.8)),
        (Edit::Variable, given(!interface.variables.is_empty(), 0.5)),
        (Edit::ConfigFile, given(generator.configs.is_known() || !interface.config_files.is_empty(), 0.5)),
        (Edit::SwapTerm, given(has_terms, 5.0)),
        (Edit::AddTerm, given(has_terms, 2.0)),
        (Edit::TermArgument, given(has_terms, 2.0)),
        (Edit::Tree(TreeEdit::Regrow), given(has_tree, 5.0)),
        (Edit::Tree(TreeEdit::Splice), given(has_tree, 2.5)),
        (Edit::Tree(TreeEdit::Repeat), given(has_tree, 0.5)),
        (Edit::NewReplies, given(!draft.case.last_step().replies.is_empty(), 2.0)),
    ];
    let seen = workflows::seen_before_last(&draft.case, parent.outcome);
    let mut editor = Editor::new(generator, draft, seen, rng);
    let mut changed = false;
    for _ in 0..1 + usize::from(one_in(3, editor.rng)) {
        let edit = generator.values.bandit.decide("edit", edits, editor.draft, editor.rng).unwrap_or(Edit::AddOption);
        changed |= editor.apply(edit, parent.donor).is_some();
    }
    editor.finish();
    changed
}

/// Something to put into the last step that it did not have.
#[derive(Clone)]
pub enum Addition {
    Option(OptionId),
    Variable(String),
}

pub fn add(generator: &CommandGenerator, draft: &mut Draft, addition: &Addition, rng: &mut Rng) {
    let mut editor = Editor::new(generator, draft, Vec::new(), rng);
    match addition {
        Addition::Option(id) => editor.add(*id),
        Addition::Variable(name) => _ = editor.set_variable(name),
    }
    editor.finish();
}

/// Changes one item of the line, or the input if there is none at this position.
pub fn vary_part(generator: &CommandGenerator, draft: &mut Draft, position: usize, rng: &mut Rng) {
    let mut editor = Editor::new(generator, draft, Vec::new(), rng);
    let is_term = |operand: &Bytes| generator.interface.term(&operand.text()).is_some();
    match editor.line.items.get(position) {
        Some(Item::Flag(flag)) if flag.values.is_empty() => drop(editor.line.items.remove(position)),
        Some(Item::Operand(operand)) if is_term(operand) => _ = editor.edit_term(terms::swap),
        Some(Item::Flag(_) | Item::Operand(_)) => _ = editor.change_value_at(position, true),
        Some(Item::Word(_) | Item::EndOfOptions) => {}
        None => _ = editor.apply(Edit::TweakData, &Case::default()),
    }
    editor.finish();
}

/// The ways to spread one input over files. Several files show what happens where one ends and the next begins.
#[derive(Clone, Copy)]
pub enum Division {
    Whole,
    Twice,
    TwiceFirstUnended,
    BetweenLines,
    Anywhere,
    AfterAnEmptyFile,
}

impl Division {
    pub const ALL: [Division; 6] = [
        Division::Whole,
        Division::Twice,
        Division::TwiceFirstUnended,
        Division::BetweenLines,
        Division::Anywhere,
        Division::AfterAnEmptyFile,
    ];

    /// Adds the files to the case, and gives their names.
    fn files(self, case: &mut Case, data: &[u8], rng: &mut Rng) -> Vec<Bytes> {
        let cut = |at: usize| vec![&data[..at], &data[at..]];
        let parts = match self {
            Division::Whole => vec![data],
            Division::Twice => vec![data, data],
            Division::TwiceFirstUnended => vec![data.strip_suffix(b"\n").unwrap_or(data), data],
            Division::BetweenLines => cut(data.find_byte(b'\n').map_or(0, |end| end + 1)),
            Division::Anywhere => cut(rng.usize(..=data.len())),
            Division::AfterAnEmptyFile => cut(0),
        };
        parts.into_iter().map(|part| paths::plain_file(case, ".txt", part)).collect()
    }
}

/// Gives the last step files in place of its stdin.
pub fn move_to_files(case: &mut Case, division: Division, rng: &mut Rng) {
    let stdin = std::mem::take(&mut case.last_step_mut().stdin);
    let names = division.files(case, &stdin, rng);
    case.last_step_mut().args.extend(names);
}

/// The stdin of the last step, and each file with content outside hidden folders.
fn inputs(case: &mut Case) -> Vec<&mut Bytes> {
    let Case { files, steps } = case;
    let stdin = steps.last_mut().map(|step| &mut step.stdin).filter(|stdin| !stdin.is_empty() || files.is_empty());
    stdin
        .into_iter()
        .chain(
            files
                .iter_mut()
                .filter(|file| file.kind.is_file() && !file.path.starts_with(b"."))
                .map(|file| &mut file.content),
        )
        .collect()
}

impl<'a> Editor<'a> {
    fn new(generator: &'a CommandGenerator, draft: &'a mut Draft, seen: Vec<Bytes>, rng: &'a mut Rng) -> Self {
        let line = Line::parse(&draft.case.last_step().args, &generator.interface);
        let data = inputs(&mut draft.case)
            .into_iter()
            .find(|data| !data.is_empty())
            .map_or_else(|| b"a b\n".to_vec(), |data| data.to_vec());
        Editor { generator, draft, line, data, seen, rng }
    }

    /// Files that no argument names any more would only pile up.
    fn finish(self) {
        let before = std::mem::replace(&mut self.draft.case.last_step_mut().args, self.line.render());
        let Case { files, steps } = &mut self.draft.case;
        let names = |args: &[Bytes], file: &FileEntry| args.iter().any(|arg| arg.ends_with(&file.path));
        files.retain(|file| !names(&before, file) || steps.iter().any(|step| names(&step.args, file)));
    }

    fn apply(&mut self, edit: Edit, donor: &Case) -> Option<()> {
        let values = &self.generator.values;
        match edit {
            Edit::AddOption | Edit::SwapOption => {
                if matches!(edit, Edit::SwapOption) || self.line.flags().count() >= MAX_OPTIONS {
                    self.remove(|item| matches!(item, Item::Flag(_)));
                }
                let id = self.generator.pick_option(&self.line, self.rng)?;
                self.add(id);
            }
            Edit::BorrowOption => self.borrow(donor)?,
            Edit::Remove => self.remove(|item| !matches!(item, Item::Word(_)))?,
            Edit::NewValue | Edit::TweakValue => self.change_value(matches!(edit, Edit::TweakValue))?,
            Edit::AddOperand => {
                let count = self.line.operands().count();
                let (slot, value) = self.generator.operand_slot(self.line.command, count, count + 1);
                let (data, ending) = values.data(self.line.command, self.draft, self.rng);
                let made =
                    values.make(slot, value, &Setting { data: &data, ending, seen: &self.seen }, self.draft, self.rng);
                self.line.items.extend(made.into_iter().map(Item::Operand));
            }
            Edit::Respell => self.respell()?,
            Edit::NewData => {
                let (data, _) = values.data(self.line.command, self.draft, self.rng);
                self.data.clone_from(&data);
                self.rng.choice(inputs(&mut self.draft.case))?.0 = data;
            }
            Edit::Roughen => {
                let data = self.rng.choice(inputs(&mut self.draft.case))?;
                formats::of(data).mutate(data, &values.grammar, self.rng);
            }
            Edit::TweakData => {
                let data = self.rng.choice(inputs(&mut self.draft.case))?;
                *data = values.tweak_data(data, self.rng);
                self.draft.values.push((0, data.clone()));
            }
            Edit::ShowEscapes => {
                let data = self.rng.choice(inputs(&mut self.draft.case))?;
                data.0 = with_escaped(data, &bstr::join(" ", self.line.render()))?;
            }
            Edit::MoveToFiles => self.move_to_files()?,
            Edit::Variable => {
                let names = self.generator.interface.variables.iter().map(|name| (name, 1.0));
                let name = values.bandit.decide("variable", names, self.draft, self.rng)?;
                self.set_variable(name)?;
            }
            Edit::ConfigFile if self.generator.configs.is_known() && !one_in(4, self.rng) => {
                self.draft.case.last_step_mut().args = self.line.render();
                self.generator.configs.add_any(&mut self.draft.case, &self.generator.interface, self.rng)?;
                self.line = Line::parse(&self.draft.case.last_step().args, &self.generator.interface);
            }
            // A file of patterns, of code, or in a notation that is not known.
            Edit::ConfigFile => {
                let path = self.rng.choice(&self.generator.interface.config_files)?;
                let content = [values.grammar.expand("config", Context::default(), self.rng), b"\n".to_vec()].concat();
                paths::put(&mut self.draft.case, FileEntry::file(path.as_str(), content));
                // A case has files only in the work folder, so that becomes the home folder.
                self.draft.case.last_step_mut().env.insert("HOME".into(), ".".into());
            }
            Edit::SwapTerm => self.edit_term(terms::swap)?,
            Edit::AddTerm => self.edit_term(terms::add)?,
            Edit::TermArgument => self.edit_term(terms::change_argument)?,
            Edit::Tree(edit) => self.edit_tree(edit)?,
            Edit::NewReplies => self.draft.case.last_step_mut().replies.clear(),
        }
        Some(())
    }

    fn edit_term(&mut self, edit: fn(&CommandGenerator, &Case, &mut Rng) -> Option<Case>) -> Option<()> {
        let mut case = self.draft.case.clone();
        case.last_step_mut().args = self.line.render();
        self.draft.case = edit(self.generator, &case, self.rng)?;
        self.line = Line::parse(&self.draft.case.last_step().args, &self.generator.interface);
        Some(())
    }

    fn edit_tree(&mut self, edit: TreeEdit) -> Option<()> {
        let trees = self.draft.derived.iter().enumerate().filter(|(_, derived)| derived.has_parts());
        let (at, old) = self.rng.choice(trees.collect::<Vec<_>>())?;
        let new =
            self.generator.values.edit_tree(old, edit, Context { data: &self.data, seen: &self.seen }, self.rng)?;
        let mut case = self.draft.case.clone();
        case.last_step_mut().args = self.line.render();
        old.replace(&new, &mut case)?;
        self.line = Line::parse(&case.last_step().args, &self.generator.interface);
        (self.draft.case, self.draft.derived[at]) = (case, new);
        Some(())
    }

    fn add(&mut self, id: OptionId) {
        let ending = self.generator.values.ending(&self.data, self.rng);
        let setting = Setting { data: &self.data, ending, seen: &self.seen };
        let flag = self.generator.add_option(&mut self.line, id, &setting, self.draft, self.rng);
        self.fit_data(&flag);
    }

    /// An option that names a format may be about the input.
    fn fit_data(&mut self, flag: &Flag) -> Option<()> {
        let values = &self.generator.values;
        let name = flag.option(&self.generator.interface).name();
        let format = formats::named_by(name).or_else(|| formats::named_by(&flag.values.first()?.text()))?;
        if values.bandit.decide((flag.id, "fits data"), [(true, 2.0), (false, 1.0)], self.draft, self.rng)? {
            self.data = format.make(&values.grammar, self.rng);
            inputs(&mut self.draft.case).into_iter().for_each(|input| input.0.clone_from(&self.data));
        }
        Some(())
    }

    fn position(&mut self, wanted: impl Fn(&Item) -> bool) -> Option<usize> {
        self.rng.choice((0..self.line.items.len()).filter(|at| wanted(&self.line.items[*at])).collect::<Vec<_>>())
    }

    fn remove(&mut self, wanted: impl Fn(&Item) -> bool) -> Option<()> {
        self.position(wanted).map(|at| drop(self.line.items.remove(at)))
    }

    /// Takes an option with the value that worked elsewhere, and the file that it names.
    fn borrow(&mut self, donor: &Case) -> Option<()> {
        let theirs = Line::parse(&donor.last_step().args, &self.generator.interface);
        let applies = |command| self.generator.interface.lineage(self.line.command).any(|at| at == command);
        let flags: Vec<_> = theirs
            .flags()
            .filter(|flag| applies(flag.id.0) && !flag.option(&self.generator.interface).is_informative())
            .collect();
        let flag = self.rng.choice(flags).filter(|_| self.line.flags().count() < MAX_OPTIONS)?;
        flag.values
            .iter()
            .filter_map(|value| donor.file(value))
            .for_each(|file| drop(paths::put(&mut self.draft.case, file.clone())));
        let own_word =
            self.line.items.iter().rposition(|item| matches!(item, Item::Word(_))).filter(|_| flag.id.0 != 0);
        self.line.items.insert(own_word.map_or(0, |at| at + 1), Item::Flag(flag.clone()));
        self.draft.chose(flag.id);
        Some(())
    }

    fn change_value(&mut self, is_tweak: bool) -> Option<()> {
        let at = self.position(|item| {
            matches!(item, Item::Operand(_)) || matches!(item, Item::Flag(flag) if !flag.values.is_empty())
        })?;
        self.change_value_at(at, is_tweak)
    }

    fn change_value_at(&mut self, at: usize, is_tweak: bool) -> Option<()> {
        let (before, count) = (
            self.line.items[..at].iter().filter(|item| matches!(item, Item::Operand(_))).count(),
            self.line.operands().count(),
        );
        let generator = self.generator;
        let ((slot, value), old) = match &mut self.line.items[at] {
            Item::Flag(flag) => {
                let position = self.rng.usize(..flag.values.len());
                let option = flag.option(&generator.interface);
                ((option_slot(option, position), &option.value), &mut flag.values[position])
            }
            Item::Operand(old) => (generator.operand_slot(self.line.command, before, count), old),
            _ => return None,
        };
        if is_tweak && self.draft.case.file(old).is_none() {
            *old = generator
                .values
                .tweak(old, slot, Context { data: &self.data, seen: &self.seen }, self.rng)
                .replace("\0", "")
                .into();
            self.draft.values.push((slot, old.clone()));
            return Some(());
        }
        let ending = self.generator.values.ending(&self.data, self.rng);
        let setting = Setting { data: &self.data, ending, seen: &self.seen };
        let mut made = generator.values.make(slot, value, &setting, self.draft, self.rng).into_iter();
        *old = made.next()?;
        if matches!(self.line.items[at], Item::Operand(_)) {
            self.line.items.splice(at + 1..at + 1, made.map(Item::Operand));
        }
        Some(())
    }

    /// Says the same thing another way, or nearly.
    fn respell(&mut self) -> Option<()> {
        let first_operand = self.line.items.iter().position(|item| matches!(item, Item::Operand(_)));
        let roll = self.rng.u8(..10);
        if roll == 0 {
            self.line.items.insert(first_operand.unwrap_or(self.line.items.len()), Item::EndOfOptions);
            return Some(());
        }
        let at = self.position(|item| matches!(item, Item::Flag(_)))?;
        let Item::Flag(flag) = &mut self.line.items[at] else { return None };
        let id = flag.id;
        match roll {
            1 => flag.attached = !flag.attached && flag.values.len() == 1,
            2 if flag.spelled.len() > 4 => flag.spelled.truncate(self.rng.usize(3..flag.spelled.len())),
            3 | 4 => self.add(id),
            5 => {
                let moved = self.line.items.remove(at);
                self.line.items.push(moved);
            }
            6 => self.line.items.iter_mut().for_each(|item| {
                if let Item::Flag(flag) = item {
                    let short = flag
                        .option(&self.generator.interface)
                        .names
                        .iter()
                        .find(|name| name.len() == 2 && *name != "-#");
                    (flag.spelled, flag.bundled) = (short.unwrap_or(&flag.spelled).clone(), true);
                }
            }),
            7 => flag.values.pop().map(drop)?,
            _ => flag.spelled.clone_from(
                self.rng.choice(&flag.option(&self.generator.interface).names).filter(|name| *name != "-#")?,
            ),
        }
        Some(())
    }

    fn move_to_files(&mut self) -> Option<()> {
        let stdin = std::mem::take(&mut self.draft.case.last_step_mut().stdin);
        let data = if stdin.is_empty() { &self.data } else { &stdin.0 };
        let names = self.rng.choice(Division::ALL)?.files(&mut self.draft.case, data, self.rng);
        self.line.items.extend(names.into_iter().map(Item::Operand));
        Some(())
    }

    fn set_variable(&mut self, name: &str) -> Option<()> {
        let generator = self.generator;
        let ending = generator.values.ending(&self.data, self.rng);
        // Some variables hold options.
        let options = self
            .line
            .flags()
            .next()
            .filter(|_| one_in(4, self.rng))
            .map(|flag| Line { command: 0, items: vec![Item::Flag(flag.clone())] }.render());
        let text = match options {
            Some(args) => {
                self.line.items.retain(|item| !matches!(item, Item::Flag(_)));
                bstr::join(" ", args).into()
            }
            None => generator.values.variable(
                name,
                &Setting { data: &self.data, ending, seen: &self.seen },
                self.draft,
                self.rng,
            ),
        };
        self.draft.case.last_step_mut().env.insert(name.to_owned(), text);
        Some(())
    }
}
