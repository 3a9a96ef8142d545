//! What a person can do at a terminal in one go, and the events that it takes.

use std::ops::RangeInclusive;

use fastrand::Rng;
use generate::one_in;
use learn::{RARER_KEYS, USUAL_KEYS, strokes};
use model::Event;

pub const SIZES: [(u16, u16); 5] = [(10, 40), (5, 20), (24, 60), (40, 132), (12, 79)];
pub const SIGNALS: [i32; 3] = [libc::SIGINT, libc::SIGTERM, libc::SIGHUP];
const NUMBERS: [&str; 12] = ["1", "2", "3", "5", "10", "25", "50", "0", "999", "3,4", "+2", "-2"];
const PATTERNS: [&str; 11] = ["a", "e", "(p)|(f)", "^p", "r$", ".*", "[a-f]", "p.*r", "PEAR", "*.txt", "^"];
const ODD_TEXTS: [&str; 9] = ["界é", "e\u{301}🍐", "a b", "2021-03-04", "-1", "(a)", "\"", "d/", "50%"];
const NEW_NAMES: [&str; 4] = ["new.txt", "b", "d/new", "a b.c"];
const PASTES: [&str; 4] = [
    "pear fig",
    "one\rtwo\r",
    "\t界 é\r\r  x",
    "a long line of pasted words that goes on and on, well past the right edge of any usual terminal window",
];

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Gesture {
    /// One key, or a sequence such as `gg`.
    Keys(String),
    /// Such as `:sort`, with Enter and perhaps arguments.
    Command(String),
    /// With Enter after it, or not.
    Type(Text, bool),
    /// A number before the next key.
    Count,
    Paste,
    Mouse(Mouse),
    Resize,
    Signal,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Text {
    Shown,
    File,
    NewName,
    Number,
    Documented,
    Pattern,
    Odd,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Mouse {
    Click,
    DoubleClick,
    RightClick,
    Drag,
    Wheel,
}

/// What there is to type, and where.
pub struct Scene<'a> {
    pub shown: &'a [String],
    pub files: &'a [String],
    pub documented: &'a [String],
    pub rows: u16,
    pub cols: u16,
}

const TEXTS: [Text; 7] =
    [Text::Shown, Text::File, Text::NewName, Text::Number, Text::Documented, Text::Pattern, Text::Odd];

/// All that any keyboard and mouse can do, each with how likely it is to mean something to a program.
/// The usual keys come first.
pub fn usual() -> Vec<(Gesture, f64)> {
    let keys = |text: &str, prior| (Gesture::Keys(text.to_owned()), prior);
    let each = |prefix: &'static str, codes: RangeInclusive<u8>, prior| {
        codes.map(move |code| keys(&format!("{prefix}{}", char::from(code)), prior))
    };
    let mice = [Mouse::Click, Mouse::DoubleClick, Mouse::RightClick, Mouse::Drag, Mouse::Wheel];
    let typed = TEXTS.iter().flat_map(|text| [false, true].map(|enters| (Gesture::Type(*text, enters), 1.0)));
    (USUAL_KEYS.iter().map(|(_, bytes)| keys(bytes, 1.0)))
        .chain(RARER_KEYS.iter().map(|(_, bytes)| keys(bytes, 0.3)))
        .chain(each("", b'!'..=b'~', 0.5))
        .chain(each("", 1..=26, 0.4))
        .chain(each("", 28..=31, 0.2))
        .chain(each("\x1b", b'a'..=b'z', 0.2))
        .chain(each("\x1b", b'!'..=b'>', 0.1))
        .chain(mice.map(|mouse| (Gesture::Mouse(mouse), 0.5)))
        .chain([(Gesture::Count, 1.0), (Gesture::Paste, 0.7), (Gesture::Resize, 1.0), (Gesture::Signal, 0.1)])
        .chain(typed)
        .collect()
}

impl Gesture {
    pub fn documented(keys: &str) -> Self {
        if keys.len() > 2 && keys.starts_with(':') { Gesture::Command(keys.into()) } else { Gesture::Keys(keys.into()) }
    }

    /// Where keys are text, letters are not tried one by one, and elsewhere no text is typed.
    pub fn suits(&self, takes_text: bool) -> bool {
        match self {
            Gesture::Keys(keys) => !takes_text || keys.starts_with(char::is_control) || keys == " ",
            Gesture::Command(_) | Gesture::Count => !takes_text,
            Gesture::Type(..) | Gesture::Paste => takes_text,
            Gesture::Mouse(_) | Gesture::Resize | Gesture::Signal => true,
        }
    }

    pub fn events(&self, scene: &Scene, rng: &mut Rng) -> Vec<Event> {
        let keys = |text: &str| Vec::from_iter(strokes(text).map(|stroke| Event::Keys(stroke.into())));
        match self {
            Gesture::Keys(text) => keys(text),
            Gesture::Command(name) => {
                let words = (0..pick(&[0, 1, 1, 2], rng)).map(|_| format!(" {}", pick(&TEXTS, rng).draw(scene, rng)));
                keys(&format!("{name}{}\r", String::from_iter(words)))
            }
            Gesture::Type(text, enters) => {
                keys(&format!("{}{}", text.draw(scene, rng), if *enters { "\r" } else { "" }))
            }
            Gesture::Count => keys(pick(&NUMBERS[..7], rng)),
            Gesture::Paste => vec![Event::Keys(format!("\x1b[200~{}\x1b[201~", pick(&PASTES, rng)).into())],
            Gesture::Mouse(mouse) => mouse.events(scene, rng),
            Gesture::Resize => {
                let (rows, cols) = if rng.bool() { (24, 80) } else { pick(&SIZES, rng) };
                vec![Event::Resize { rows, cols }]
            }
            Gesture::Signal => vec![Event::Signal(pick(&SIGNALS, rng))],
        }
    }
}

pub fn pick<T: Copy>(items: &[T], rng: &mut Rng) -> T {
    items[rng.usize(..items.len())]
}

impl Text {
    fn draw<'a>(self, scene: &Scene<'a>, rng: &mut Rng) -> &'a str {
        let words = match self {
            Text::Shown => scene.shown,
            Text::File => scene.files,
            Text::Documented => scene.documented,
            Text::NewName => return pick(&NEW_NAMES, rng),
            Text::Number => return pick(&NUMBERS, rng),
            Text::Pattern => return pick(&PATTERNS, rng),
            Text::Odd => return pick(&ODD_TEXTS, rng),
        };
        let word = rng.choice(words).map_or("pear", String::as_str);
        // A beginning finds more, and leaves something to complete.
        if one_in(4, rng) { &word[..word.floor_char_boundary(2)] } else { word }
    }
}

impl Mouse {
    fn events(self, scene: &Scene, rng: &mut Rng) -> Vec<Event> {
        let mut spot = || {
            let row =
                if one_in(4, rng) { pick(&[1, scene.rows - 1, scene.rows], rng) } else { rng.u16(1..=scene.rows) };
            (row, rng.u16(1..=if row % 2 == 0 { scene.cols } else { scene.cols.min(20) }))
        };
        let (here, there) = (spot(), spot());
        let report = |button: u8, (row, column), end| Event::Keys(format!("\x1b[<{button};{column};{row}{end}").into());
        let click = |button| vec![report(button, here, 'M'), report(button, here, 'm')];
        match self {
            Mouse::Click => click(0),
            Mouse::DoubleClick => [click(0), click(0)].concat(),
            Mouse::RightClick => click(2),
            Mouse::Drag => vec![report(0, here, 'M'), report(32, there, 'M'), report(0, there, 'm')],
            Mouse::Wheel => vec![report(rng.u8(64..=65), here, 'M')],
        }
    }
}
