use fastrand::Rng;
use learn::{Document, interface_from_docs};
use model::{Demands, Interface, Mistake, Takes};

use super::lay;
use crate::{Context, Grammar};

const HELP: &str = "Usage: tool [OPTION]... FILE\n  -w, --width=N  how wide\n  --sort  in order\n  --key=K  by this\n";

fn laid(file: &str) -> Result<(Interface, Demands), Mistake> {
    let mut interface = interface_from_docs("tool", &[Document::plain(HELP)]);
    let demands = lay(&toml::from_str(file).unwrap(), "tool", &mut interface)?;
    Ok((interface, demands))
}

fn widths(slot: &str, rest: &str) -> Vec<String> {
    let (interface, _) = laid(&format!("options.-w = {{ {slot} }}\n{rest}")).unwrap();
    let (grammar, rng) = (Grammar::new(&interface.vocabulary, &[]), &mut Rng::with_seed(1));
    let kind = &interface.commands[0].options[0].value.kinds[0];
    (0..200).map(|_| String::from_utf8_lossy(&grammar.expand(kind, Context::default(), rng)).into()).collect()
}

#[test]
fn a_deep_grammar_reaches_its_leaves_or_is_refused() {
    let chain = |levels: usize| {
        let links = (1..levels).map(|at| format!("grammar.r{at} = '<r{}>'\n", at + 1));
        String::from_iter(links) + &format!("grammar.r{levels} = 'leaf<digit>'")
    };
    assert!(widths("grammar = '<r1>'", &chain(100)).iter().all(|text| text.len() == 5 && text.starts_with("leaf")));
    assert!(laid(&chain(101)).unwrap_err().message.contains("within 100 levels"));
}

#[test]
fn values_follow_their_range_pattern_or_grammar() {
    // Every value fits the first pattern, and some fit the second.
    for (slot, rest, all, some) in [
        ("range = [-3, 40]", "", "-[1-3]|[1-3]?[0-9]|40", "40"),
        (r"pattern = '^<word>(ab|c)+[0-9]{3}\.?$'", "", r"<word>(ab|c)+[0-9]{3}\.?", r"abc.*\."),
        (r"pattern = '[α-ω]\w*'", "", r"[α-ω]\w*", "ω.."),
        ("grammar = '<digit>x<list>'", "grammar.list = ['<list>,<list>', 'a']", r"\dxa(,a)*", "a,a"),
        ("kind = 'tag'", "grammar.tag = ['<b><bit></b>', '<lt>hr><>']", "<b>[01]</b>|<hr><>", "hr"),
    ] {
        let values = widths(slot, rest);
        let [all, some] = [&format!("^(?:{all})$"), some].map(|form| regex::Regex::new(form).unwrap());
        assert_eq!(values.iter().find(|value| !all.is_match(value)), None, "{slot}");
        assert!(values.iter().any(|value| some.is_match(value)), "{slot}: {values:?}");
    }
}

#[test]
fn a_rule_of_the_user_hides_no_built_in_one() {
    assert!(widths("kind = 'in-radix'", "grammar.hex-digit = 'Z'").iter().all(|value| !value.contains('Z')));
}

#[test]
fn a_grammar_that_explodes_without_writing_ends() {
    let rules: String =
        (0..20).map(|at| format!("grammar.r{at} = '{}'\n", format!("<r{}>", at + 1).repeat(9))).collect();
    let (interface, _) = laid(&format!("{rules}grammar.r20 = ''")).unwrap();
    assert_eq!(Grammar::new(&interface.vocabulary, &[]).expand("own.r0", Context::default(), &mut Rng::new()), b"");
}

#[test]
fn options_and_subcommands_are_corrected_or_added() {
    let file = "options.--sort.values = ['up']\noptions.'-k, --key'.needs = '--sort'\n\
        commands.'remote add'.usage = 'NAME [URL]...'\noptions.--widht = {}";
    let (interface, demands) = laid(file).unwrap();
    let [_, sort, key, _] = &interface.commands[0].options[..] else { panic!("{interface:?}") };
    assert!(sort.takes == Takes::One && key.is_spelled("-k"));
    assert_eq!(demands.needs[0].1.to_string(), "--sort");
    assert_eq!(interface.commands[2].usage(), ["NAME [URL]..."]);
    assert!(interface.notes.iter().any(|note| note.contains("did you mean `--width`?")));
}

#[test]
fn a_mistake_has_a_place_and_a_suggestion() {
    for (file, place, said) in [
        ("options.-w.kind = 'numbr'", "options -w kind", "did you mean `number`?"),
        ("options.-w.range = [9, 1]", "options -w range", "[1, 9]"),
        ("options.-w.pattern = '('", "options -w pattern", "unclosed group"),
        ("options.width = {}", "options width", "\"--width\""),
        ("commands.a.options.-w.needs = '--srot'", "commands a options -w needs", "did you mean `--sort`?"),
        ("operands.FIEL = {}", "operands FIEL", "did you mean `FILE`?"),
        ("input = 'jsno'", "input", "did you mean `json`?"),
        ("grammar.expr = ['1', '(<exrp>)']", "grammar expr", "did you mean `expr`?"),
        ("grammar.expr = '(<expr>)'", "grammar expr", "never ends"),
        ("setup = ['init | cat']", "setup", "not a shell line"),
    ] {
        let Mistake { at, message } = laid(file).unwrap_err();
        assert!(at.join(" ") == place && message.contains(said), "{file}: {at:?} {message}");
    }
}
