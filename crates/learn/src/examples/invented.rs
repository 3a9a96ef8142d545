//! Content for input that an example names and does not show, with the words and fields that it asks for.

use model::Bytes;
use model::text::pattern;

use crate::help::extend_once;

const ROWS: usize = 6;
/// A longer argument list is mostly code, whose words are not all names.
const MAX_NAMES: usize = 12;
/// Every table has these columns too, since examples often count them.
const USUAL_NAMES: [&str; 5] = ["a", "b", "x", "y", "name"];
/// Unsorted, and with ties, so that a result tells something.
const NUMBERS: [u32; 7] = [3, 12, 3, 7, 40, 12, 5];
const FRUITS: [&str; 4] = ["pear", "apple", "fig", "apple"];

/// A valid file in one of the formats that can be generated.
pub struct Sample {
    /// With their dots.
    pub endings: &'static [&'static str],
    pub content: Vec<u8>,
    /// The docs speak of this format above others.
    pub is_suggested: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Layout {
    Lines,
    Numbers,
    Tsv,
    Csv,
    /// `a=1,b=2`.
    Pairs,
    JsonObject,
    JsonArray,
    /// By its position among the samples.
    Sample(usize),
    /// Lines, but nothing in a file with an unknown ending, which may be a script.
    EmptyScripts,
}

pub struct Inventor<'a> {
    line: String,
    names: Vec<String>,
    samples: &'a [Sample],
}

impl<'a> Inventor<'a> {
    pub fn new(args: &[Bytes], samples: &'a [Sample]) -> Self {
        let args: Vec<String> = args.iter().map(|arg| arg.text().replace("\\-", "-")).collect();
        let mut names = Vec::new();
        for arg in args.iter().filter(|arg| !arg.starts_with('-')) {
            let field = pattern!(r"(?:\$|(?:^|[\s(\[|,\]])\.)([A-Za-z_]\w*)");
            let name = if field.is_match(arg) { field } else { pattern!(r"([A-Za-z_][\w-]*)") };
            extend_once(&mut names, name.captures_iter(arg).take(MAX_NAMES).map(|found| found[1].to_owned()));
            names.truncate(MAX_NAMES);
        }
        extend_once(&mut names, USUAL_NAMES.map(String::from));
        Inventor { line: args.join(" "), names, samples }
    }

    /// Every layout, the likeliest first.
    pub fn layouts(&self, favourite: Option<Layout>) -> Vec<Layout> {
        use Layout::*;
        let clue = pattern!(r"(csv)|(tsv)|(json|(?:^|[\s(|])\.[A-Za-z\[])|(\$[a-z*])");
        let hinted = clue.captures_iter(&self.line).filter_map(|found| {
            Some([Csv, Tsv, JsonObject, Pairs][found.iter().skip(1).position(|group| group.is_some())?])
        });
        let suggested = (0..self.samples.len()).filter(|at| self.samples[*at].is_suggested).map(Sample);
        let usual = [Lines, Numbers, Tsv, Pairs, JsonObject, JsonArray, Csv, EmptyScripts];
        let mut layouts = Vec::new();
        for layout in hinted.chain(favourite).chain(suggested).chain(usual) {
            layouts.extend((!layouts.contains(&layout)).then_some(layout));
        }
        layouts
    }

    /// The ending of `path` outweighs `layout`. The files of one case differ by their `number`.
    pub fn content(&self, path: &str, layout: Layout, number: usize) -> Vec<u8> {
        let ending = path.rfind('.').map_or(String::new(), |dot| path[dot..].to_lowercase());
        let sample = self.samples.iter().position(|sample| sample.endings.contains(&ending.as_str()));
        let layout = match ending.as_str() {
            ".csv" => Layout::Csv,
            ".tsv" => Layout::Tsv,
            ".json" if layout == Layout::JsonArray => layout,
            ".json" => Layout::JsonObject,
            "" | ".txt" => layout,
            _ if layout == Layout::EmptyScripts && sample.is_none() => return Vec::new(),
            _ => sample.map_or(layout, Layout::Sample),
        };
        let rows = number..number + ROWS;
        let cell = |row: usize, column: usize| NUMBERS[(row + column) % NUMBERS.len()];
        let row = |row: usize, separator: &str, show: &dyn Fn(&str, u32) -> String| {
            let cells = self.names.iter().enumerate().map(|(column, name)| show(name, cell(row, column)));
            cells.collect::<Vec<_>>().join(separator)
        };
        let numbers = |separator| rows.clone().map(move |at| row(at, separator, &|_, number| number.to_string()));
        let object = |at| format!("{{{}}}", row(at, ", ", &|name, number| format!("\"{name}\": {number}")));
        let lines: Vec<String> = match layout {
            Layout::Sample(at) => return self.samples[at].content.clone(),
            Layout::Lines | Layout::EmptyScripts => {
                let words = rows.clone().map(|at| format!("{} {}", FRUITS[at % FRUITS.len()], cell(at, 0)));
                words.chain([self.names.join(" ")]).collect()
            }
            Layout::Numbers => numbers("\t").collect(),
            Layout::Tsv => [self.names.join("\t")].into_iter().chain(numbers("\t")).collect(),
            Layout::Csv => [self.names.join(",")].into_iter().chain(numbers(",")).collect(),
            Layout::Pairs => rows.clone().map(|at| row(at, ",", &|name, number| format!("{name}={number}"))).collect(),
            Layout::JsonObject => vec![object(number)],
            Layout::JsonArray => vec![format!("[{}]", rows.clone().map(object).collect::<Vec<_>>().join(",\n"))],
        };
        (lines.join("\n") + "\n").into_bytes()
    }
}
