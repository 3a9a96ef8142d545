//! Reads a grammar that the docs state in BNF or EBNF.

use std::collections::BTreeMap;
use std::iter::Peekable;
use std::vec::IntoIter;

use model::text::pattern;

/// Bounds the recursion; no grammar that people read nests so deep.
const MAX_NESTING: usize = 12;

type Rules = BTreeMap<String, Vec<String>>;

/// Rules are named `bnf.NAME`. `bnf.statement` leads to those that are statements or programs.
pub fn rules(text: &str) -> Rules {
    let mut bodies: BTreeMap<&str, String> = BTreeMap::new();
    let mut open: Option<(&str, String)> = None;
    for line in text.lines().chain([""]) {
        let head = pattern!(r"^\s*<?([A-Za-z][\w-]*)>?\s*::=(.*)").captures(line);
        if head.is_some() || line.trim().is_empty() {
            // Manuals state a rule in parts, and again in full.
            if let Some((name, body)) =
                open.take().filter(|(name, body)| bodies.get(name).is_none_or(|known| known.len() < body.len()))
            {
                bodies.insert(name, body);
            }
            open = head.and_then(|head| Some((head.get(1)?.as_str(), head[2].to_owned())));
        } else if let Some((_, body)) = &mut open {
            *body += line;
        }
    }
    let mut reader = Reader { bodies: &bodies, rules: Rules::new() };
    for (name, body) in &bodies {
        let tokens = pattern!(r#"‘[^’]+’|'[^']+'|"[^"]+"|<?[\w-]+>?|\S"#).find_iter(body).map(|token| token.as_str());
        let mut choices = reader.choices(&mut tokens.collect::<Vec<_>>().into_iter().peekable(), 0);
        if pattern!("(?i)^exp(r|ression)?$").is_match(name) {
            choices.extend(["<expression>", "<expression>", "<call>", "<literal>"].map(String::from));
        }
        if pattern!("(?i)^(stat|stmt|statement|command|program)$").is_match(name) {
            reader.rules.entry("bnf.statement".into()).or_default().push(format!("<bnf.{name}.rule>"));
        }
        reader.rules.insert(format!("bnf.{name}.rule"), choices);
    }
    reader.rules
}

struct Reader<'a> {
    bodies: &'a BTreeMap<&'a str, String>,
    rules: Rules,
}

impl Reader<'_> {
    /// Reads up to a closing bracket. The choice with the fewest references comes first.
    fn choices(&mut self, tokens: &mut Peekable<IntoIter<&str>>, nesting: usize) -> Vec<String> {
        let mut choices = vec![Vec::new()];
        while let Some(token) = tokens.next() {
            let piece = match token {
                "}" | "]" | ")" => break,
                "|" => {
                    choices.push(Vec::new());
                    continue;
                }
                "{" | "[" | "(" if nesting < MAX_NESTING => {
                    let inner = self.choices(tokens, nesting + 1);
                    self.group(token, inner)
                }
                _ => self.symbol(token),
            };
            let suffix = tokens.next_if(|next| matches!(*next, "*" | "?" | "+")).filter(|suffix| *suffix != "+");
            let piece =
                suffix.map_or(piece.clone(), |suffix| self.group(if suffix == "*" { "{" } else { "[" }, vec![piece]));
            choices.last_mut().into_iter().for_each(|choice| choice.push(piece.clone()));
        }
        let mut choices: Vec<String> = choices.into_iter().map(|pieces| pieces.join(" ")).collect();
        choices.sort_by_key(|choice| choice.matches("<bnf.").count());
        choices
    }

    fn group(&mut self, bracket: &str, inner: Vec<String>) -> String {
        let name = format!("bnf.group{}", self.rules.len());
        let again = inner.iter().filter(|_| bracket == "{").map(|choice| format!("{choice} <{name}>"));
        let empty = (bracket != "(").then(String::new);
        self.rules.insert(name.clone(), empty.into_iter().chain(again).chain(inner.clone()).collect());
        format!("<{name}>")
    }

    fn symbol(&self, token: &str) -> String {
        if let Some(quoted) = pattern!(r#"^[‘'"](.+)[’'"]$"#).captures(token) {
            return quoted[1].to_owned();
        }
        let name = token.trim_matches(['<', '>']);
        if self.bodies.contains_key(name) {
            return format!("<bnf.{name}.rule>");
        }
        let undefined = [
            ("name", "<variable>"),
            ("ident", "<variable>"),
            ("num", "<number-literal>"),
            ("integer", "<number-literal>"),
            ("string", "<string-literal>"),
        ];
        undefined.iter().find(|(part, _)| name.to_lowercase().contains(part)).map_or(token, |(_, rule)| rule).to_owned()
    }
}
