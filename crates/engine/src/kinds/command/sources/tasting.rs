//! Finds what a program reads that refuses plain prose, by giving it once each format of text that its docs name.

use fastrand::Rng;
use generate::formats::{self, Format};
use generate::{Draft, Observation, Parents, Purpose, Source};
use learn::is_refusal;
use model::{Case, FileEntry, Interface, Step};

use crate::kinds::command::CommandGenerator;

const PROSE: &[u8] = b"The pear (and a fig, it's said.\n";

const MAX_FORMATS: usize = 6;

pub struct Tasting {
    /// The input is a file that the only operand names.
    is_file: bool,
    /// The last is given next. Nothing stands for prose.
    waiting: Vec<Option<&'static dyn Format>>,
}

impl Tasting {
    pub fn new(interface: &Interface) -> Self {
        let root = &interface.commands[0];
        let needed = root.forms.iter().map(|form| Vec::from_iter(form.iter().filter(|operand| !operand.optional)));
        let needed = needed.min_by_key(Vec::len).unwrap_or_default();
        let is_simple = needed.len() <= 1 && needed.iter().all(|operand| operand.value.kinds.contains(&"file".into()));
        let is_open = is_simple
            && !interface.vocabulary.formats.is_empty()
            && interface.commands.len() == 1
            && interface.input.formats.is_empty();
        Tasting { is_file: !needed.is_empty(), waiting: Vec::from_iter(is_open.then_some(None)) }
    }
}

impl Source<CommandGenerator> for Tasting {
    type Ticket = Option<&'static str>;

    fn next(
        &mut self,
        generator: &mut CommandGenerator,
        _: &dyn Parents,
        rng: &mut Rng,
    ) -> Option<(Draft, Self::Ticket)> {
        let made = std::iter::from_fn(|| self.waiting.pop())
            .map(|format| (format, format.map_or(PROSE.into(), |format| format.make(&generator.values.grammar, rng))));
        let (format, data) = { made }.find(|(_, data)| formats::is_text(data))?;
        let name = ["a", format.map_or(".txt", |format| format.endings()[0])].concat();
        let case = match self.is_file {
            true => Case { steps: vec![Step::with_args([name.as_str()])], files: vec![FileEntry::file(name, data)] },
            false => Case::single(Step { stdin: data.into(), ..Step::default() }),
        };
        Some((Draft::of(case).with(Purpose::Question), format.map(Format::name)))
    }

    fn redeem(&mut self, generator: &mut CommandGenerator, format: Self::Ticket, observed: Option<&Observation>) {
        let Some(observed) = observed else { return };
        match (format, observed.accepted && !is_refusal(observed.outcome.last())) {
            (None, false) => self
                .waiting
                .extend(formats::named(&generator.interface.vocabulary).into_iter().take(MAX_FORMATS).rev().map(Some)),
            (Some(format), true) => generator.values.note_read(format),
            _ => {}
        }
    }
}
