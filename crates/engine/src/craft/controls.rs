//! Takes a control out of a web app's markup, and out of the pages that are compared.

use bstr::ByteSlice;
use model::text::byte_pattern;
use model::{Control, ControlName, Expectation, Outcome, Rule, Span, StepOutcome, Stream};

use super::definitions::assigned_name;
use super::draft::{Draft, item_deletion};
use super::hollows::mark;
use super::script::{self, Edit, Script, above, is_statement, parts, with_lines};
use super::source::is_own;

/// What a template fills in.
const FILLED_IN: &str = r"<%.*?%>|\{%.*?%\}|\$?\{\{?.*?\}\}?";

struct Element<'a> {
    span: script::Span,
    attributes: &'a [u8],
    inside: &'a [u8],
}

impl Element<'_> {
    fn attribute(&self, name: &str) -> Option<&[u8]> {
        let all =
            byte_pattern!(r#"(?-u)([\w-]+)=\\?(?:"([^"\\]*)|'([^'\\]*)|([^\s"'>]+))"#).captures_iter(self.attributes);
        all.filter(|found| found[1] == *name.as_bytes())
            .find_map(|found| Some(found.iter().skip(2).flatten().next()?.as_bytes()))
    }

    fn is_named(&self, control: &ControlName) -> bool {
        let caption = byte_pattern!(&format!(r"(?s-u){FILLED_IN}|<[^>]*>")).replace_all(self.inside, &b""[..]);
        let given = ["aria-label", "placeholder", "value", "title"].into_iter().filter_map(|name| self.attribute(name));
        given.chain([&*caption]).any(|name| control.has_name(&html_escape::decode_html_entities(&name.to_str_lossy())))
    }
}

/// A parser of HTML would not find those in templates and in strings.
fn elements(text: &[u8]) -> Vec<Element<'_>> {
    let opening =
        byte_pattern!(&format!(r"(?s-u)<(a|button|input|label|select|summary|textarea)\b((?:{FILLED_IN}|[^<>])*)>"));
    let element = |found: regex::bytes::Captures| {
        let (tag, attributes) = (found.get(0)?.range(), &text[found.get(2)?.range()]);
        let closing = if found[1] == *b"input" { Vec::new() } else { [b"</", &found[1], b">"].concat() };
        let length = text[tag.end..].find(&closing)?;
        Some(Element {
            span: tag.start..tag.end + length + closing.len(),
            attributes,
            inside: &text[tag.end..][..length],
        })
    };
    opening.captures_iter(text).filter_map(element).collect()
}

impl Draft<'_> {
    /// Says whether the markup has it. The statements that use it by its id go too, since they would fail without it.
    pub fn remove_control(&mut self, control: &ControlName) -> Option<bool> {
        let (mut ids, mut edits) = (Vec::new(), Vec::new());
        for (path, text) in self.tree.files().filter(|(path, text)| is_own(path, text)) {
            let all = elements(text);
            let labelled: Vec<&[u8]> =
                all.iter().filter(|one| one.is_named(control)).filter_map(|one| one.attribute("for")).collect();
            let is_meant =
                |one: &&Element| one.is_named(control) || one.attribute("id").is_some_and(|id| labelled.contains(&id));
            ids.extend(all.iter().filter(is_meant).filter_map(|one| Some(one.attribute("id")?.to_vec())));
            let deletions: Vec<Edit> =
                all.iter().filter(is_meant).map(|one| (with_lines(text, one.span.clone()), Vec::new())).collect();
            edits.extend((!deletions.is_empty()).then(|| (path.to_owned(), deletions)));
        }
        let is_found = !edits.is_empty();
        edits.into_iter().try_for_each(|(path, deletions)| self.edit(&path, deletions))?;
        for (path, script) in self.scripts.clone() {
            self.edit(path, ids.iter().flat_map(|id| uses_of(&script, id)).collect())?;
        }
        Some(is_found)
    }
}

/// Deletes each statement or entry with a string that selects the id, and those that use what it is assigned to.
fn uses_of(script: &Script, id: &[u8]) -> Vec<Edit> {
    let holder = |at: usize| {
        let node = script.root().descendant_for_byte_range(at, at + 1)?;
        above(node).find(|node| node.kind() == "pair" || is_statement(*node))
    };
    let selectors = byte_pattern!(r#"(?-u)(?:#|ById\(\s*["'`])([\w-]+)"#).captures_iter(&script.text);
    let direct: Vec<_> =
        selectors.filter(|found| found[1] == *id).filter_map(|found| holder(found.get(1)?.start())).collect();
    let aliases = direct.iter().filter_map(|node| assigned_name(script, *parts(*node).first()?));
    let indirect: Vec<_> =
        aliases.flat_map(|alias| script.mentions_of(&alias).iter().filter_map(|at| holder(*at))).collect();
    let deletion = |node: tree_sitter::Node| match node.kind() {
        "pair" => item_deletion(script, &node.byte_range()),
        _ => mark(script, node.byte_range()),
    };
    direct.into_iter().chain(indirect).map(deletion).collect()
}

/// Both as they would be if no page had these controls.
pub fn without_controls(expected: &Expectation, actual: &Outcome, controls: &[&ControlName]) -> (Expectation, Outcome) {
    let (mut expected, mut actual) = (expected.clone(), actual.clone());
    for (at, step) in expected.outcome.steps.iter_mut().enumerate() {
        let mask = expected.masks.iter_mut().find(|mask| mask.step == at && mask.stream == Stream::Stdout);
        match mask.map(|mask| &mut mask.rule) {
            Some(Rule::Spans(spans) | Rule::ShuffledSpans(spans)) => cut(&mut step.stdout, spans, controls),
            _ => cut(&mut step.stdout, &mut Vec::new(), controls),
        }
    }
    actual.steps.iter_mut().for_each(|step| cut(&mut step.stdout, &mut Vec::new(), controls));
    (expected, actual)
}

/// The texts on both sides of a control become one line, as page_reader.js would write them.
fn cut(page: &mut Vec<u8>, masked: &mut Vec<Span>, controls: &[&ControlName]) {
    let control_on = |line: &[u8]| Control::all_on(&line.to_str_lossy()).pop();
    let is_gone =
        |line: &[u8]| control_on(line).is_some_and(|one| controls.contains(&&ControlName::new(&one.role, &one.name)));
    let is_dialog = |line: &[u8]| line.starts_with(StepOutcome::DIALOG.trim_start().as_bytes());
    while let Some((at, line)) = page.lines_with_terminator().enumerate().find(|(_, line)| is_gone(line)) {
        let start: usize = page.lines_with_terminator().take(at).map(<[u8]>::len).sum();
        let end = start + line.len();
        let is_text = |line: Option<&[u8]>| line.is_some_and(|line| control_on(line).is_none() && !is_dialog(line));
        let joins = is_text(page[..start].lines().next_back()) && is_text(page[end..].lines().next());
        let needs_space = joins && !b".,:;!?)".contains(&page[end]) && !page[..start].ends_with(b"(\n");
        let gone = start - usize::from(joins)..end;
        let shorter_by = gone.len() - usize::from(needs_space);
        masked.retain(|span| span.end <= gone.start || span.start >= gone.end);
        for span in masked.iter_mut().filter(|span| span.start >= gone.end) {
            (span.start, span.end) = (span.start - shorter_by, span.end - shorter_by);
        }
        page.splice(gone, needs_space.then_some(b' '));
    }
}
