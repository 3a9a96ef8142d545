//! Reads the tag of a list's entry, such as `perc[:N]`, `ARG1 + ARG2` or `min(f), max(f)`.

use model::Syntax;
use model::text::pattern;

use super::signature;

const MAX_TAG_BYTES: usize = 120;
/// Optional parts are added one by one up to so many, and then all at once.
const SINGLE_PARTS: usize = 3;

#[derive(Clone, Debug, PartialEq)]
pub struct Tagged {
    pub word: String,
    pub forms: Vec<Syntax>,
}

/// Nothing if any part of the tag is prose.
pub fn read(tag: &str) -> Vec<Tagged> {
    let tag = tag.replace("···", "...").replace('…', "...");
    let tag = tag.trim();
    let tag = tag.strip_suffix(':').filter(|rest| rest.ends_with(|last: char| !"%: ".contains(last))).unwrap_or(tag);
    if tag.len() > MAX_TAG_BYTES || !tag.is_ascii() || is_cut_off(tag) {
        return Vec::new();
    }
    let tag = pattern!(r"^[`']([^`']+)[`']$").replace(tag, "$1");
    let mut found: Vec<Tagged> = Vec::new();
    for alternative in alternatives(&tag) {
        let mut spellings = with_and_without_optional_parts(alternative).into_iter().map(|text| read_one(&text));
        let Some((word, form)) = spellings.next().flatten() else { return Vec::new() };
        let longer = spellings.flatten().filter(|(other, _)| *other == word).map(|(_, form)| form);
        let forms: Vec<Syntax> = [form].into_iter().chain(longer).collect();
        match found.iter_mut().find(|known| known.word == word) {
            Some(known) => known.forms.extend(forms),
            None => found.push(Tagged { word, forms }),
        }
    }
    found
}

/// For a tag that the layout marks as one: all that follows its first word stands for arguments, as in `take rows`.
pub fn read_loosely(tag: &str) -> Vec<Tagged> {
    let is_usage = pattern!(r"[\[{|]|<[\w-]+ ").is_match(tag);
    let strict = Some(signature::read(tag)).filter(|found| is_usage && !found.is_empty()).unwrap_or_else(|| read(tag));
    let Some(found) = pattern!(r"^([a-z][\w-]+)((?: \S*[^\s.,:]){1,6})$").captures(tag).filter(|_| strict.is_empty())
    else {
        return strict;
    };
    let parts = || found[2].split_whitespace();
    let placeholder = |part: &str| match pattern!(r"[A-Za-z][\w-]*").find(part) {
        _ if pattern!(r"\w\.[a-z]{1,4}$").is_match(part) => " <file>".to_owned(),
        Some(name) => format!(" <{}>", name.as_str()),
        None => format!(" {part}"),
    };
    let form = Syntax(format!("{}{}", &found[1], parts().map(placeholder).collect::<String>()));
    let is_prose = parts().chain([&found[1]]).any(is_filler);
    (!is_prose).then(|| Tagged { word: found[1].to_owned(), forms: vec![form] }).into_iter().collect()
}

pub fn is_filler(word: &str) -> bool {
    pattern!("^(an?|and|are|as|be|by|for|i[fnst]|o[fnr]|the|to|with)$").is_match(word)
}

fn alternatives(tag: &str) -> Vec<&str> {
    if pattern!(r"^[a-z][\w-]+(?:[/|][a-z][\w-]*)+$").is_match(tag) {
        return tag.split(['/', '|']).collect();
    }
    if pattern!(r"^[A-Za-z]( [A-Za-z])+$").is_match(tag) && tag.len() == 3 && tag[..1].eq_ignore_ascii_case(&tag[2..]) {
        return tag.split(' ').collect();
    }
    let (mut parts, mut start, mut depth) = (Vec::new(), 0, 0usize);
    for (at, letter) in tag.char_indices() {
        match letter {
            '(' | '[' => depth += 1,
            ')' | ']' => depth = depth.saturating_sub(1),
            ' ' if depth == 0 && at > start + 1 => {
                let (before, after) = (&tag[start..at], &tag[at + 1..]);
                let is_listed = before.ends_with(',') && !before.ends_with(" ,");
                if is_listed || (before.ends_with(')') && pattern!(r"^\w+\(").is_match(after)) {
                    parts.push(before.strip_suffix(',').unwrap_or(before));
                    start = at + 1;
                }
            }
            _ => {}
        }
    }
    parts.push(pattern!("^(and|or) ").find(&tag[start..]).map_or(&tag[start..], |joint| &tag[start + joint.end()..]));
    parts
}

/// A piece of a longer text, which opens a bracket and does not close it, or the reverse.
fn is_cut_off(tag: &str) -> bool {
    let count = |letter: char| tag.matches(letter).count();
    let is_lone = tag.split(' ').any(|part| part.len() == 1) && !tag.contains(char::is_alphabetic);
    !is_lone && !tag.starts_with('\\') && (count('(') != count(')') || count('[') != count(']'))
}

/// With none of them, and then with more and more.
fn with_and_without_optional_parts(text: &str) -> Vec<String> {
    // A call that takes any number of further arguments is shown with one.
    let text = pattern!(r"\(\.\.\.\)$").replace(text, "(value, ...)");
    let text = pattern!(r", ?\.\.\.\)$").replace(&text, "[, value])");
    let text = pattern!(r",? ?\.\.\.").replace_all(&text, "");
    let text = pattern!(r"\?([A-Z][\w-]*)\?").replace_all(&text, "[$1]");
    if text.starts_with("[:") || text.starts_with(".[") || !text.contains(']') {
        return vec![text.split_whitespace().collect::<Vec<_>>().join(" ")];
    }
    let with_first = |count: usize| {
        let (mut kept, mut opened, mut hidden) = (String::new(), 0, 0);
        for letter in text.chars() {
            match letter {
                '[' if hidden == 0 && opened < count => opened += 1,
                '[' => hidden += 1,
                ']' if hidden > 0 => hidden -= 1,
                _ if letter == ']' || hidden > 0 => {}
                _ => kept.push(letter),
            }
        }
        kept.split_whitespace().collect::<Vec<_>>().join(" ")
    };
    let mut spellings: Vec<String> = (0..=SINGLE_PARTS).chain([usize::MAX]).map(with_first).collect();
    spellings.dedup();
    spellings
}

/// Lower-case words that docs use as placeholders, without marking them.
fn is_usual_placeholder(word: &str) -> bool {
    pattern!(concat!(
        r"^(expr|expression|exp|var|variable|value|val|string|str|text|list|statement|stmt|op|fld|field|col|column",
        r"|file|filename|name|num|number|pattern|regexp?|arg|cond|condition|label|[a-dnmxy])[0-9]?$"
    ))
    .is_match(word)
}

fn read_one(text: &str) -> Option<(String, Syntax)> {
    let whole =
        pattern!(r"^(%[-:_^#]*[A-Za-z%+@]{1,2}|\\[a-z0\\]|\[:[a-z]+:\]|[A-Za-z]|\$_*[A-Za-z]\w*|\{[a-z/.#]*\})$");
    if whole.is_match(text) {
        return Some((text.into(), Syntax(text.into())));
    }
    if let Some(call) = pattern!(r"^([A-Za-z_@][\w.]*) ?\(([^()]*)\)$").captures(text) {
        return read_call(&call[1], &call[2]);
    }
    if let Some(pair) = pattern!(r"^([a-z][\w-]*=)<?([A-Za-z][\w-]*)>?\S*$").captures(text) {
        return Some((pair[1].into(), Syntax(format!("{}<{}>", &pair[1], &pair[2]))));
    }
    let token = pattern!(r"<[A-Za-z][\w -]*>|%[A-Za-z]|(?:--?|[.@])?[A-Za-z_](?:[\w-]*\w)?|[0-9]+| |[^\w\s<]+|<[<=>]?");
    let tokens: Vec<&str> = token.find_iter(text).map(|found| found.as_str()).collect();
    let is_name = |token: &str| token.starts_with(|first: char| first.is_ascii_alphabetic());
    let is_symbol = |token: &str| !token.contains(|letter: char| letter.is_ascii_alphanumeric() || letter == ' ');
    // In `expr + expr` the first word is not the term, as it is in `text FILE`.
    let is_infix =
        tokens.get(1) == Some(&" ") && tokens.get(2).is_some_and(|next| is_symbol(next) && !["\\", "("].contains(next));
    let (mut word, mut form, mut prose) = (None, String::new(), 0);
    for (at, token) in tokens.iter().copied().enumerate() {
        let is_capitals = is_name(token) && !token.contains(char::is_lowercase) && (token.len() > 1 || at > 0);
        let is_placeholder = is_capitals
            || (token.starts_with('<') && token.len() > 2)
            || (is_usual_placeholder(token) && (at > 0 || is_infix));
        if is_placeholder {
            form += &format!("<{}>", token.trim_matches(['<', '>']).replace(' ', "-"));
            continue;
        }
        form += token;
        let stands_apart = at == 0 || (tokens[at - 1] == " " && tokens.get(at + 1).is_none_or(|next| *next == " "));
        if token != " " && word.is_none() {
            // A dash or a slash between placeholders shows the shape of a value.
            let joins = is_symbol(token) && form.starts_with('<') && !"-/:.=".contains(token);
            word = Some((stands_apart || joins).then_some(token)?);
        } else if is_name(token) {
            prose += 1;
        }
    }
    let word = word?;
    let is_word =
        pattern!(r"^(--?|[.@])?[a-z_]|^%?[A-Z]$|^%[a-z]$").is_match(word) || (is_symbol(word) && word.len() <= 3);
    let is_prose = pattern!(r#"\b(the|an?|is|of)\b [<a-z]|"|(^| )\d+$"#).is_match(&form[form.find(' ').unwrap_or(0)..])
        || form.contains('"');
    let is_misplaced = form.starts_with('<') && is_name(word) && !form.ends_with('>');
    let has_room = !is_prose
        && !is_misplaced
        && (prose == 0
            || (prose <= 2 && form.contains('<') && !form.contains('.') && form.starts_with(word) && !is_infix));
    let ends_sentence = text.len() > 2 && text.ends_with(['.', ',']);
    (is_word && has_room && !ends_sentence).then(|| (word.to_owned(), Syntax(form)))
}

fn read_call(name: &str, parameters: &str) -> Option<(String, Syntax)> {
    let separator = if parameters.contains(';') { "; " } else { ", " };
    let mut names = Vec::new();
    for parameter in parameters.split([',', ';']).map(str::trim).filter(|parameter| !parameter.is_empty()) {
        // A type or a default may follow the name. A number there makes it a manual's section, as in `ls(1)`.
        let name = pattern!(r"^[<$]?([A-Za-z][\w-]*)>?(?: ?[:=].*| \w+)?$").captures(parameter)?;
        names.push(format!("<{}>", &name[1]));
    }
    Some((name.to_owned(), Syntax(format!("{name}({})", names.join(separator)))))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summary(tag: &str) -> String {
        let one = |found: Tagged| {
            format!("{} = {}", found.word, found.forms.into_iter().map(|form| form.0).collect::<Vec<_>>().join(" or "))
        };
        read(tag).into_iter().map(one).collect::<Vec<_>>().join(" & ")
    }

    #[test]
    fn a_tag_gives_its_words_and_their_forms() {
        for (tag, expected) in [
            ("top[:COUNT]", "top = top or top:<COUNT>"),
            ("lo/hi", "lo = lo & hi = hi"),
            ("NUM1 -eq NUM2", "-eq = <NUM1> -eq <NUM2>"),
            ("expr <= expr", "<= = <expr> <= <expr>"),
            ("ARG1 < ARG2", "< = <ARG1> < <ARG2>"),
            ("size=BYTES", "size= = size=<BYTES>"),
            ("pad(s [, n]), trim", "pad = pad(<s>) or pad(<s>, <n>) & trim = trim"),
            ("s/<regexp>/<new text>/", "s = s/<regexp>/<new-text>/"),
            ("by X,Y,... op fld ...", "by = by <X>,<Y> <op> <fld>"),
            ("%:z", "%:z = %:z"),
            (".open ?FILE?", ".open = .open or .open <FILE>"),
            ("cat (t [, s [, i]])", "cat = cat(<t>) or cat(<t>, <s>) or cat(<t>, <s>, <i>)"),
            ("fmt (text, ···)", "fmt = fmt(<text>) or fmt(<text>, <value>)"),
            ("g G", "g = g & G = G"),
        ] {
            assert_eq!(summary(tag), expected, "{tag}");
        }
    }

    #[test]
    fn prose_variables_numbers_and_files_are_no_tags() {
        for tag in
            ["read the file", "Note", "LC_ALL", "0", "127", "N-M", "ls(1)", "Ctrl-C", "done.", "/etc/x.conf", "[-0"]
        {
            assert_eq!(summary(tag), "", "{tag}");
        }
    }
}
