//! Finds the shapes that the docs state for a value, in the notation that `Shape` reads.

use model::Value;
use model::text::pattern;

use super::Shape;
use super::help::extend_once;

/// A description that seems to hold more is about something else as well.
const MAX_SHAPES: usize = 10;
/// One directive may be a mention; several are the language of the value.
const MIN_DIRECTIVES: usize = 2;

/// `about` is all that the docs say of the value, and `tags` the left column of a table about it.
pub fn shapes(value: &Value, about: &str, tags: &[&str], whole: &str) -> Vec<String> {
    let is_shape = |text: &String| Shape::parse(text).is_some();
    let mut shapes: Vec<String> = Vec::new();
    let is_table_of_shapes = tags.iter().any(|tag| is_shape(&(*tag).to_owned()));
    // Among the rows `N-M` and `N-`, a plain `N` is a shape too.
    let rows = tags.iter().filter(|_| is_table_of_shapes).map(|tag| (*tag).to_owned());
    let rows = rows.map(|row| if pattern!("^[A-Z]$").is_match(&row) { "<1..9>".to_owned() } else { row });
    // Beside a placeholder that is a shape, the description only names its parts.
    let stated = in_prose(about).filter(|_| !is_shape(&value.name));
    let found = [value.name.clone()].into_iter().chain(stated).chain(rows);
    extend_once(&mut shapes, found.map(|shape| with_letters(&shape, whole)).filter(is_shape));
    let is_list = pattern!(r"(?i)comma[ -](separated|delimited)|separated\s+(by|with)\s+(a\s+)?comma").is_match(about);
    if shapes.is_empty() && !is_list {
        shapes.extend(bounds(about).filter(|_| is_number(value)).or_else(|| units(about)).or_else(|| template(about)));
    }
    if is_list {
        let choices = value.listed.iter().map(|choice| format!("'{choice}'"));
        let items: Vec<String> = shapes.iter().filter(|shape| !shape.contains(',')).cloned().chain(choices).collect();
        shapes.extend((!items.is_empty()).then(|| format!("({})[,...]", items.join("|"))));
    }
    shapes.retain(is_shape);
    shapes.truncate(MAX_SHAPES);
    shapes
}

/// Words that are introduced as a form, or that can be nothing else.
fn in_prose(about: &str) -> impl Iterator<Item = String> {
    let word = pattern!(r"(?i)(\b(?:form|format|syntax|as)(?: of| is)?:?\s+)?(\S+)");
    let marked = pattern!(concat!(
        // A size, a date or a time.
        r"^[^a-z]*[A-Z]x[A-Z][^a-z]*$|YY|HH|hh",
        // Capitals or angle brackets on both sides of a sign, or before an optional part.
        r"|^[\[+]*[A-Z]+\d?(?:\]?[:=,+]|\[[^a-z]|\.\.)[^a-z]*[A-Z\]]\d?$|^[A-Z]-[A-Z]$|>[^\s<>|]+<",
    ));
    word.captures_iter(about).filter_map(move |found| {
        let bare = pattern!(r#"^[("'`‘“]*(.*?(?:\.\.\.)?)[)"'`’”.,;:]*$"#).captures(&found[2])?.get(1)?.as_str();
        let is_introduced = found.get(1).is_some() && pattern!(r"\w[:=,\[+]\D|\wx[hr]|^\w+-\w+$").is_match(bare);
        let is_other = bare.starts_with(['-', '%', '$']) || bare.contains("//") || is_plain_list(bare);
        ((is_introduced || marked.is_match(bare)) && !is_other).then(|| bare.to_owned())
    })
}

/// `K,M,G` and `auto,never` list choices, unlike `X,Y`.
fn is_plain_list(word: &str) -> bool {
    pattern!(r"^\w+(,\w+)+$").is_match(word)
        && !pattern!(r"(?i)^[nxrwi],[mygh-j](,[bzwk](,[ah])?)?$|min|start|from|first|width").is_match(word)
}

/// Fills in a part that the docs define as "OPTS is one or more of the letters [bdf]".
fn with_letters(shape: &str, whole: &str) -> String {
    let letters = |found: &regex::Captures| {
        let definition = whole.match_indices(&format!("{} is ", &found[0])).map(|(at, _)| &whole[at..]).next();
        let set = definition.and_then(|text| pattern!(r"\A[^.\[]{0,100}\[([A-Za-z]{3,})\]").captures(text));
        let quoted = |set: regex::Captures| set[1].chars().map(|letter| format!("'{letter}'")).collect::<Vec<_>>();
        set.map_or(found[0].to_owned(), |set| format!("({})", quoted(set).join("|")))
    };
    pattern!(r"\b[A-Z]{3,}\b").replace_all(shape, letters).into_owned()
}

fn is_number(value: &Value) -> bool {
    value.kinds.is_empty() || value.kinds.iter().any(|kind| kind.contains("number") || kind == "size")
}

/// "(0-100)", "from 1 to 9" or "between 2 and 256".
fn bounds(about: &str) -> Option<String> {
    let range = pattern!(concat!(
        r"(?i)(?:[(\[]|range:? (?:of |is )?|values?:? )(-?\d+) ?(?:-|\.\.=?|–| to ) ?(\d+)(?:[^\d.-]|\.?$|\.\s)",
        r"|(?:from|between) (-?\d+)(?: \([^)]*\))?\s+(?:to|and|through)\s+(\d+)(?:[^\d.]|\.?$|\.\s)",
    ));
    let (_, [low, high]) = range.captures(about)?.extract();
    Some(format!("<{low}..{high}>"))
}

/// The suffixes that a size or a duration may have.
fn units(about: &str) -> Option<String> {
    let at = pattern!(r"(?i)suffix|units?\b").find(about)?.start();
    let unit = pattern!(r#"(?:^|[\s,('"‘])([KMGTk](?:i?B)?|[mnu]s)\b|['"‘]([smhdwbc])['"’]"#);
    let mut units = Vec::new();
    let found = unit.captures_iter(&about[at..]).map(|found| format!("'{}'", found.extract::<1>().1[0]));
    extend_once(&mut units, found);
    (units.len() > 1).then(|| format!("N[{}]", units.join("|")))
}

/// The directives or placeholders that the description lists, such as `%n` or `{name}`.
fn template(about: &str) -> Option<String> {
    let directive = pattern!(r"(?:^|[^\w%])(%[A-Za-z]\b|%\{\w+\}|\{\{ ?\.?\w+ ?\}\}|\{[\w./]*\})");
    let mut directives = Vec::new();
    extend_once(&mut directives, directive.captures_iter(about).map(|found| format!("'{}'", &found[1])));
    (directives.len() >= MIN_DIRECTIVES).then(|| format!("[<word>:]({})[' '...]", directives.join("|")))
}
