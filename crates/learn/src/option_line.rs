//! Reads a line of help that introduces an option, in whichever style it is written.

use model::text::pattern;
use model::{Opt, Takes};

use super::Shape;
use super::messages::choices_in;

pub struct OptionLine {
    /// More than one for `--[no-]x` and for ranges such as `-1 ... -9`.
    pub options: Vec<Opt>,
    pub description: String,
}

pub fn read(line: &str) -> Option<OptionLine> {
    let line = line.trim().trim_end_matches(':');
    // A row of predicates, such as `-empty -name PATTERN -true`, is not the spellings of one option.
    if pattern!(r"^-[a-z][\w-]+( [A-Z]+)* -[a-z][\w-]+( [^-\s]\S*)* -[a-z]").is_match(line) {
        return None;
    }
    let gap = pattern!(r"\s{2,}|\t|:\s").find_iter(line).find(|gap| {
        let goes_on = pattern!(r"(,| or)$").is_match(&line[..gap.start()])
            || pattern!(r"^or +-").is_match(&line[gap.end()..])
            || (line[gap.end()..].starts_with("--") && gap.start() == 2);
        !goes_on
    });
    let (mut head, after) = gap.map_or((line, ""), |gap| (&line[..gap.start()], &line[gap.end()..]));
    let mut option = Opt::default();
    let mut extra: Vec<Vec<String>> = Vec::new();
    while let Some(found) =
        pattern!(r"^(--?|\+)(\[no-?\])?([A-Za-z0-9?#@](?:[A-Za-z0-9_.-]*[A-Za-z0-9])?)").captures(head)
    {
        let (dashes, name) = (&found[1], &found[3]);
        head = &head[found[0].len()..];
        if dashes == "+" && name.len() > 1 {
            return None;
        }
        extra.extend(found.get(2).map(|no| vec![format!("{dashes}{}{name}", no.as_str().trim_matches(['[', ']']))]));
        if dashes == "-" && matches!(name, "#" | "NUM" | "NUMBER") {
            (option.takes, option.value.name) = (Takes::Optional, "NUMBER".into());
            option.names.push("-#".into());
        } else {
            option.names.push(format!("{dashes}{name}"));
        }
        if let Some(range) = pattern!(r"^ ?(?:\.\.\.?|to) ?-(\d)").captures(head).filter(|_| name.len() == 1) {
            extra.extend(
                (name.as_bytes()[0] + 1..=range[1].as_bytes()[0]).map(|digit| vec![format!("-{}", char::from(digit))]),
            );
            head = &head[range[0].len()..];
        }
        option.is_joined |= head.starts_with('=');
        head = read_value(head, &mut option);
        match pattern!(r"^(?:,? +or +|\s*[,|/]\s*|\s+)[-+]").find(head) {
            Some(separator) => head = &head[separator.end() - 1..],
            None => break,
        }
    }
    if option.names.is_empty() || head.starts_with(|letter: char| !" ,:;.".contains(letter)) {
        return None;
    }
    let mut seen = std::collections::HashSet::new();
    // `-Ldirectory / -L directory` shows the value attached, and is no name.
    let attached: Vec<String> = option.names.iter().map(|name| format!("{name}{}", option.value.name)).collect();
    option.names.retain(|name| seen.insert(name.clone()) && (option.value.name.is_empty() || !attached.contains(name)));
    // So does `-pnum or --strip=num`.
    let value = option.value.name.as_str();
    for name in option.names.iter_mut().filter(|name| !name.starts_with("--") && name.get(2..) == Some(value)) {
        name.truncate(2);
    }
    let others = extra.into_iter().map(|names| Opt { names, ..Opt::default() });
    let description =
        format!("{} {}", head.trim_start_matches([' ', ',', ':', '.']), after.trim_start_matches([':', ' ']))
            .trim()
            .to_owned();
    Some(OptionLine { options: [option].into_iter().chain(others).collect(), description })
}

/// A placeholder without the brackets or quotes that stand around the whole of it.
pub fn unwrapped(name: &str) -> &str {
    let whole = pattern!(r#"^[<{'"]*([^<>{}]*?)[>}'".]*$"#).captures(name);
    whole.and_then(|found| found.get(1)).map_or(name, |inside| inside.as_str())
}

/// Reads what stands for the value after a name, and returns the rest.
fn read_value<'a>(head: &'a str, option: &mut Opt) -> &'a str {
    let optional = pattern!(r"^(?:\[=?((?:[^\[\]]|\[[^\]]*\])+)\]|(#)| \[=?([^\]\s-][^\]\s]*)\])");
    let attached = pattern!(r"^(?:=(<[^>]*>(?:[^\s,]|,<)*|\{[^}]*\}|\S*[^\s,]|)|(<[^>]*>))");
    let placeholder = pattern!(
        r#"^ (<[^>]+>(?:[^\s,]|,<)*|\{[^}]+\}|'[^']+'|"[^"]+"|#|[A-Z][A-Z0-9_-]*(?:[^\sa-z]*[^\sa-z,])?)(?:$|[\s,])"#
    );
    let plain_word = pattern!(r"^ ([a-z][\w:=|/.,\[\]-]*[\w\]]|[a-z])(?:$|, ?-| / -| [a-z][\w-]*$)");
    let mut set = |takes: Takes, name: &str| {
        option.takes = takes;
        option.value.listed.extend(
            choices_in(&format!("[{}]", name.trim_matches(['[', ']', '<', '>'])))
                .into_iter()
                .filter(|choice| !choice.chars().all(char::is_uppercase)),
        );
        if option.value.name.is_empty() {
            option.value.name = unwrapped(name).to_owned();
        } else if takes != Takes::Two && pattern!("^[a-z-]+$").is_match(name) && name != option.value.name {
            option.value.hints.push(name.to_owned());
        }
    };
    // A shape may begin with a bracket or a sign, and hold small letters, as `[+]N` and `WxH+X+Y` do.
    let word = pattern!(r"^ ([^\s-]\S*[^\s,])(?:$|,? )").captures(head).and_then(|found| found.get(1));
    let is_shape = |word: &str| {
        pattern!(r"[A-Z]x[A-Z]|^\[[^\]]+\][\w<\[]|^[+@][A-Z]|^[a-z]+[:=][A-Z]|^[A-Z]+[:=\[]\S*[a-z]|^[a-z]+-[a-z]+$")
            .is_match(word)
            && Shape::parse(word).is_some()
    };
    if let Some(shape) = word.filter(|word| is_shape(word.as_str())) {
        set(Takes::One, shape.as_str());
        return &head[shape.end()..];
    }
    for (form, takes) in [(optional, Takes::Optional), (attached, Takes::One)] {
        if let Some(found) = form.captures(head) {
            set(takes, found.iter().skip(1).flatten().next().map_or("", |name| name.as_str()));
            return &head[found[0].len()..];
        }
    }
    let mut rest = head;
    for takes in [Takes::One, Takes::Two] {
        // A second capital word is the start of the description more often than a value.
        let is_prose = |name: &regex::Match| {
            name.len() < rest.len() - 1
                && !rest[name.end()..].starts_with(',')
                && (name.as_str() == "A" || takes == Takes::Two)
        };
        let found = placeholder.captures(rest).or_else(|| plain_word.captures(rest));
        let Some(name) = found.and_then(|found| found.get(1)).filter(|name| !is_prose(name) && name.as_str() != "or")
        else {
            break;
        };
        set(takes, name.as_str());
        rest = &rest[name.end()..];
    }
    rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_style_gives_the_names_and_the_arity() {
        for (line, names, takes) in [
            ("-w, --width=COLS   use COLS columns", "-w --width", Takes::One),
            ("    --color[=WHEN]  colourise", "--color", Takes::Optional),
            ("-n, --length <N>", "-n --length", Takes::One),
            ("-o FILE, --output FILE", "-o --output", Takes::One),
            ("-timeout duration", "-timeout", Takes::One),
            ("-p, --port int32   the port", "-p --port", Takes::One),
            ("-k N[,M] Sort by Nth field", "-k", Takes::One),
            ("-r\tReverse the order", "-r", Takes::Nothing),
            ("-D FILE: use a dictionary", "-D", Takes::One),
            ("-B#    : block size", "-B", Takes::Optional),
            ("--set k v    set k to v;", "--set", Takes::Two),
            ("-V,  --version    print it", "-V --version", Takes::Nothing),
            ("-h|--help Show this message.", "-h --help", Takes::Nothing),
            ("--in or -i {name} Reads it.", "--in -i", Takes::One),
            ("-Ldir / -L dir:", "-L", Takes::One),
            ("-pnum or --strip=num", "-p --strip", Takes::One),
            ("-pnum  or  --strip=num", "-p --strip", Takes::One),
            ("-f file / --from file:", "-f --from", Takes::One),
            ("--key=<a>[,<b>]  which", "--key", Takes::One),
            ("-crop WxH+X+Y  cut", "-crop", Takes::One),
            ("-q be quiet about it all", "-q", Takes::Nothing),
        ] {
            let option = read(line).unwrap().options.remove(0);
            assert_eq!((option.names.join(" ").as_str(), option.takes), (names, takes), "{line}");
        }
    }

    #[test]
    fn negations_and_ranges_are_options_of_their_own() {
        let names = |line| read(line).unwrap().options.iter().map(|option| option.names[0].clone()).collect::<Vec<_>>();
        assert_eq!(names("--[no-]sparse : holes"), ["--sparse", "--no-sparse"]);
        assert_eq!(names("-1 ... -3  level"), ["-1", "-2", "-3"]);
        assert!(read("- a bullet").is_none() && read("-----").is_none());
    }
}
