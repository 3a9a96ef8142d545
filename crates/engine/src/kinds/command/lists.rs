//! The lists that the original prints when it is given no input, such as its languages, types or themes.

use bstr::ByteSlice;
use generate::Observation;
use model::Bytes;
use model::text::byte_pattern;
use model::words::opens_with_usage;

const MAX_LISTS: usize = 12;
const MAX_WORDS: usize = 1500;
const LEAST_LINES: usize = 4;
/// A longer line is a sentence.
const USUAL_WORDS_A_LINE: usize = 8;

/// The first word of each line of a list is an entry's name. The others may be its file endings.
#[derive(Clone, PartialEq)]
pub struct List {
    pub names: Vec<Bytes>,
    pub words: Vec<Bytes>,
}

pub fn learn(lists: &mut Vec<List>, Observation { draft, outcome, .. }: &Observation) {
    let (case, result) = (&draft.case, outcome.last());
    let asks = (1..=2).contains(&draft.line.items().len()) && draft.line.operands().count() == 0;
    let has_input = case.data().any(|data| !data.is_empty()) && draft.line.flags().count() != 1;
    if !asks
        || has_input
        || !case.is_on_pipes()
        || !case.files.is_empty()
        || !result.exit.is_success()
        || lists.len() >= MAX_LISTS
    {
        return;
    }
    let text = &result.stdout;
    let words_in =
        |line| byte_pattern!(r"[A-Za-z][A-Za-z0-9_+#-]{0,30}").find_iter(line).map(|word| Bytes::from(word.as_bytes()));
    let names = Vec::from_iter(text.lines().filter_map(|line| words_in(line).next()).take(MAX_WORDS));
    let words = Vec::from_iter(text.lines().flat_map(|line| words_in(line).skip(1)).take(MAX_WORDS));
    let is_own = !case.data().any(|data| names.iter().any(|name| name.len() > 1 && data.contains_str(name)));
    let is_list = names.len() >= LEAST_LINES && words.len() < names.len() * USUAL_WORDS_A_LINE;
    let is_help = opens_with_usage(text) || text.contains_str(" --");
    if is_list && is_own && !is_help && lists.iter().all(|list| list.names[..LEAST_LINES] != names[..LEAST_LINES]) {
        lists.push(List { names, words });
    }
}
