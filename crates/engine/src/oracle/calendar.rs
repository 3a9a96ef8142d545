//! Finds dates and times of day in text, each with the patterns that another one written that way would match.

use std::ops::Range;
use std::sync::LazyLock;

use jiff::civil::Date;
use model::Span;
use model::text::byte_pattern;
use regex::bytes::{Captures, Match, Regex};

use super::patterns::literal;

const MONTHS: &str = "January|February|March|April|May|June|July|August|September|October|November|December";
const WEEKDAYS: &str = "Monday|Tuesday|Wednesday|Thursday|Friday|Saturday|Sunday";
/// Of each way of writing. A text with more is a log that the program was given.
const MAX_FOUND: usize = 2000;

/// Y is a year, Z one that may have two digits, M a month, N its name and D a day. The marks s and t are one.
const FORMS: [&str; 12] = [
    r"Y[-/._:]M[-/._:]D",
    r"Y\xe5\xb9\xb4M\xe6\x9c\x88D",
    r"(?<y>20\d\d)(?<m>\d\d)(?<d>\d\d)(?:\d{6}|\d{4})?",
    r"M(?<s>[-/._])D(?<t>[-/._])Z",
    r"D(?<s>[-/._])M(?<t>[-/._])Z",
    r"(?<y>\d\d)(?<s>[-/._])(?<m>\d\d)(?<t>[-/._])(?<d>\d\d)",
    r"Y[-/ ]N[-/ ]+D",
    r"N\.?[-/ ]+D(?:,?[-/ ]+(?:\d\d:\d\d(?::\d\d)?[.\d]*(?: [[:upper:]]{2,5}| [-+]\d+)* )?Y)?",
    r"D[-/]N[-/]Z",
    r"D(?: of|\.)? *N(?:,? +Y)?",
    r"N,? Y",
    r"Y[-/](?<m>\d\d)",
];

static DATES: LazyLock<Vec<Regex>> = LazyLock::new(|| {
    let spelled = |letter: char| match letter {
        'Y' => r"(?<y>\d{4})".into(),
        'Z' => r"(?<y>\d{4}|\d\d)".into(),
        'M' => r"(?<m>\d\d?)".into(),
        'D' => r"(?<d>\d\d?)(?<th>st|nd|rd|th)?".into(),
        'N' => format!("(?<n>(?i:{MONTHS}|{}))", abridged(MONTHS)),
        other => String::from(other),
    };
    let compiled = |form: &str| Regex::new(&format!(r"(?-u)(?:^|\D){}", form.chars().map(spelled).collect::<String>()));
    FORMS.iter().map(|form| compiled(form).expect("a valid pattern")).collect()
});

#[derive(Clone, Copy, PartialEq)]
pub enum Field {
    Year,
    Month,
    Day,
    Hour,
    /// Or a second.
    Minute,
    /// Such as a day of the year, or a quarter.
    Count,
    MonthName,
    Weekday,
    Meridiem,
    Ordinal,
}

pub struct WrittenDate {
    pub range: Range<usize>,
    /// What is not written is today's, or the nearest to it.
    pub date: Date,
    pub has_day: bool,
    pub year: Option<Span>,
    /// The other fields.
    pub spans: Vec<Span>,
    pub fields: Fields,
    /// Its fields could as well be read in another order.
    pub is_ambiguous: bool,
}

pub struct WrittenTime {
    pub range: Range<usize>,
    /// Since midnight, or since noon.
    pub seconds: i64,
    pub has_seconds: bool,
    pub spans: Vec<Span>,
    pub fields: Fields,
}

/// The name of each group that matched, and where it did, in the order of the text.
pub type Fields = Vec<(&'static str, Range<usize>)>;

fn fields_of(found: &Captures, groups: &[&'static str], offset: usize) -> Fields {
    let field = |group: &&'static str| found.name(group).map(|own| (*group, offset + own.start()..offset + own.end()));
    let mut fields: Fields = groups.iter().filter_map(field).collect();
    fields.sort_by_key(|(_, range)| range.start);
    fields
}

/// A pattern that finds the fields of any date or time that is written in the same way.
pub fn reader(text: &[u8], fields: &Fields) -> String {
    let (mut pattern, mut done) = (String::new(), fields.first().map_or(0, |(_, range)| range.start));
    for (group, range) in fields {
        for part in byte_pattern!("(?s-u)[0-9]+| +|.").find_iter(&text[done..range.start]) {
            pattern += &match part.as_bytes() {
                [b'0'..=b'9', ..] => "[0-9]+".into(),
                [b' ', ..] => " +".into(),
                other => literal(other),
            };
        }
        let own = match *group {
            "y" => format!("[0-9]{{{}}}", range.len()),
            "n" => format!("(?i:{MONTHS}|{})", abridged(MONTHS)),
            "p" => "[AaPp][Mm]".into(),
            "th" => "[a-z]{2}".into(),
            _ => "[0-9]{1,2}".into(),
        };
        pattern += &format!("(?P<{group}>{own})");
        done = range.end;
    }
    pattern
}

pub fn month_named(name: &[u8]) -> Option<i8> {
    let start = name.get(..3)?;
    MONTHS.split('|').position(|own| own.as_bytes()[..3].eq_ignore_ascii_case(start)).map(|at| at as i8 + 1)
}

fn abridged(names: &str) -> String {
    names.split('|').map(|name| &name[..3]).collect::<Vec<_>>().join("|")
}

impl Field {
    /// The field at `range`. Only a zero before it shows that it is padded with zeros, unless that is known.
    pub fn span(self, text: &[u8], range: Range<usize>, is_padded: bool) -> Span {
        let own = &text[range.clone()];
        let is_padded = is_padded || (own.len() > 1 && own[0] == b'0');
        let zero = match (is_padded, own.len()) {
            (true, _) => "0",
            (false, 1) => " ?",
            (false, _) => "[ 0]?",
        };
        let in_own_case = |names: String| match own {
            [b'a'..=b'z', ..] => names.to_lowercase(),
            [_, b'A'..=b'Z', ..] => names.to_uppercase(),
            _ => names,
        };
        let named = |names: &str| match own.len() {
            3 if own.eq_ignore_ascii_case(b"may") => in_own_case(format!("{names}|{}", abridged(names))),
            3 => in_own_case(abridged(names)),
            _ => in_own_case(names.into()),
        };
        let pattern = match self {
            Field::Year if own.len() == 2 => "[0-9]{2}".into(),
            Field::Year if own >= &b"2020"[..] && own < &b"2100"[..] => "20[2-9][0-9]".into(),
            Field::Year => "[0-9]{4}".into(),
            Field::Month => format!("{zero}[1-9]|1[0-2]"),
            Field::Day => format!("{zero}[1-9]|[12][0-9]|3[01]"),
            Field::Hour => format!("{zero}[0-9]|1[0-9]|2[0-3]"),
            Field::Minute => format!("{zero}[0-9]|[1-5][0-9]"),
            Field::Count => " {0,2}[0-9]{1,3}".into(),
            Field::MonthName => named(MONTHS),
            Field::Weekday => named(WEEKDAYS),
            Field::Meridiem => in_own_case("AM|PM".into()),
            Field::Ordinal => "st|nd|rd|th".into(),
        };
        // One digit may be padded with a space.
        let before = &text[..range.start];
        let has_space = own.len() == 1 && (before == b" " || before.ends_with(b"  ") || before.ends_with(b"\n "));
        Span::matching(range.start - usize::from(has_space)..range.end, format!("(?:{pattern})"))
    }
}

fn number(found: Match) -> i16 {
    found.as_bytes().iter().fold(0, |sum, digit| sum * 10 + i16::from(digit - b'0'))
}

/// A colour code ends in a letter.
fn stands_alone(text: &[u8], name: &Range<usize>) -> bool {
    let joins = |byte: Option<&u8>| byte.is_some_and(u8::is_ascii_alphabetic);
    let follows_code = matches!(text[..name.start], [.., b'0'..=b'9' | b'[', b'm']);
    (follows_code || !joins(text[..name.start].last())) && !joins(text.get(name.end))
}

/// Text that can be read in several ways is read in the fullest, and then as today.
pub fn dates(text: &[u8], today: Date) -> Vec<WrittenDate> {
    let read = |form: &Regex| -> Vec<WrittenDate> {
        form.captures_iter(text).take(MAX_FOUND).filter_map(|found| date(text, &found, today)).collect()
    };
    let mut readings: Vec<WrittenDate> = DATES.iter().flat_map(read).collect();
    readings.sort_by_key(|one| (!one.has_day, one.year.is_none(), one.date != today));
    let mut is_taken = vec![false; if readings.is_empty() { 0 } else { text.len() }];
    readings.retain(|one| {
        let is_free = !is_taken[one.range.clone()].contains(&true);
        is_taken[one.range.clone()].iter_mut().for_each(|taken| *taken |= is_free);
        is_free
    });
    readings
}

fn date(text: &[u8], found: &Captures, today: Date) -> Option<WrittenDate> {
    let [year, month, name, day, ordinal] = ["y", "m", "n", "d", "th"].map(|group| found.name(group));
    let is_cut_short = text.get(found.get(0)?.end()).is_some_and(u8::is_ascii_digit);
    let [mark, next_mark] = ["s", "t"].map(|group| found.name(group).map(|mark| mark.as_bytes()));
    if is_cut_short || mark != next_mark || name.is_some_and(|name| !stands_alone(text, &name.range())) {
        return None;
    }
    let in_year = month.map(|month| number(month) as i8).or_else(|| month_named(name?.as_bytes()))?;
    let in_month = day.map_or(if in_year == today.month() { today.day() } else { 1 }, |day| number(day) as i8);
    let years = match year {
        Some(year) => vec![number(year) + if year.len() == 2 { 2000 } else { 0 }],
        None => vec![today.year() - 1, today.year(), today.year() + 1],
    };
    let candidates = years.into_iter().filter_map(|year| Date::new(year, in_year, in_month).ok());
    let date = candidates.min_by_key(|date| date.duration_since(today).abs())?;
    let leads = year.zip(month).is_some_and(|(year, month)| year.end() <= month.start());
    let is_iso = leads
        && month.is_some_and(|month| month.len() == 2 && !matches!(text[month.start() - 1], b'/' | b'.' | 0x80..));
    let may_be_swapped = !leads && day.is_some() && in_month <= 12 && (date != today || in_month == in_year);
    let fields = [
        (month, if may_be_swapped { Field::Day } else { Field::Month }),
        (name, Field::MonthName),
        (day, Field::Day),
        (ordinal, Field::Ordinal),
    ];
    let span = |(found, field): (Option<Match>, Field)| {
        found.map(|found| field.span(text, found.range(), is_iso && found.len() == 2))
    };
    let all = || [year, month, name, day, ordinal].into_iter().flatten();
    let range = all().map(|one| one.start()).min()?..all().map(|one| one.end()).max()?;
    let spans = fields.into_iter().filter_map(span).chain(weekday_beside(text, &range)).collect();
    let is_year_like_day =
        year.is_some_and(|year| year.len() == 2 && (date != today || number(year) == i16::from(in_month)));
    Some(WrittenDate {
        range,
        date,
        has_day: day.is_some(),
        year: span((year, Field::Year)),
        spans,
        fields: fields_of(found, &["y", "m", "n", "d", "th"], 0),
        is_ambiguous: month.is_some() && (may_be_swapped || is_year_like_day),
    })
}

fn weekday_beside(text: &[u8], date: &Range<usize>) -> Option<Span> {
    const REACH: usize = 20;
    let from = date.start.saturating_sub(REACH);
    let names = byte_pattern!(&format!("(?i-u){WEEKDAYS}|{}", abridged(WEEKDAYS)));
    let mut near = names.find_iter(&text[from..text.len().min(date.end + REACH)]);
    let name = near.find_map(|name| {
        Some(from + name.start()..from + name.end())
            .filter(|name| stands_alone(text, name) && are_beside(text, name, date))
    })?;
    Some(Field::Weekday.span(text, name, false))
}

/// Parted by no more than `, at ` or `, the `.
pub fn are_beside(text: &[u8], one: &Range<usize>, other: &Range<usize>) -> bool {
    let gap = text.get(one.end.min(other.end)..one.start.max(other.start)).unwrap_or_default();
    gap.len() <= 6 && !gap.iter().any(|byte| byte.is_ascii_digit() || *byte == b'\n')
}

/// Those with colons, and those that follow a date as in a file's name or a server's log.
pub fn times(text: &[u8], dates: &[WrittenDate]) -> Vec<WrittenTime> {
    let plain = byte_pattern!(
        r"(?-u)(?:^|[^0-9:+])(?<h>\d\d?):(?<m>\d\d)(?::(?<s>\d\d))?(?:[.,]\d+)?(?: ?(?<p>[AP]M|[ap]m)\b)?"
    );
    let joined = byte_pattern!(r"(?-u)^[-T_ .:]?(?<h>\d\d)[-._:]?(?<m>\d\d)(?:[-._:]?(?<s>\d\d))?");
    let after = |date: &WrittenDate| Some((date.range.end, joined.captures(&text[date.range.end..])?));
    let found = plain.captures_iter(text).take(MAX_FOUND).map(|found| (0, found)).chain(dates.iter().filter_map(after));
    found.filter_map(|(offset, found)| time(text, offset, &found)).collect()
}

fn time(text: &[u8], offset: usize, found: &Captures) -> Option<WrittenTime> {
    let [hour, minute, second] = ["h", "m", "s"].map(|group| found.name(group).map_or(0, number));
    let range = offset + found.name("h")?.start()..offset + found.get(0)?.end();
    if hour > 23 || minute > 59 || second > 60 || text.get(range.end).is_some_and(u8::is_ascii_digit) {
        return None;
    }
    let span = |(group, field): (&str, Field)| {
        let own = found.name(group)?;
        Some(field.span(text, offset + own.start()..offset + own.end(), field == Field::Minute))
    };
    let fields = [("h", Field::Hour), ("m", Field::Minute), ("s", Field::Minute), ("p", Field::Meridiem)];
    Some(WrittenTime {
        range,
        seconds: i64::from(hour) * 3600 + i64::from(minute) * 60 + i64::from(second),
        has_seconds: found.name("s").is_some(),
        spans: fields.into_iter().filter_map(span).collect(),
        fields: fields_of(found, &["h", "m", "s", "p"], offset),
    })
}
