//! Masks who recorded a suite, and where. Reruns cannot find it, and another user will replay it.

use std::sync::LazyLock;

use bstr::ByteSlice;
use exec::{Executor, Halt, RunMode};
use model::text::byte_pattern;
use model::words::{Echoes, whole_words};
use model::{Case, Expectation, Span};
use nix::unistd::{getegid, geteuid, gethostname};

use super::Oracle;
use super::masks::add_spans;

/// Smaller ids, such as root's, are too common in output to stand for anyone.
const LEAST_ID: u32 = 1001;
/// A smaller case has too little in it to count up to an id.
const BARE_BYTES: usize = 100;

struct Identity {
    /// Of the user and the group.
    names: Vec<String>,
    ids: Vec<u32>,
    /// Only one that no program would print for another reason.
    host: Option<String>,
}

static OWN: LazyLock<Identity> = LazyLock::new(|| {
    let (user, group) = (geteuid().as_raw(), getegid().as_raw());
    let host = gethostname().ok().and_then(|name| name.into_string().ok());
    Identity {
        names: [name_in("/etc/passwd", user), name_in("/etc/group", group)].into_iter().flatten().collect(),
        ids: [user, group].into_iter().filter(|id| *id >= LEAST_ID).collect(),
        host,
    }
});

impl Oracle {
    /// A user's name is masked only in lines that change when the program cannot look it up.
    pub(super) fn mask_identity(
        &self,
        executor: &mut dyn Executor,
        case: &Case,
        echoes: &Echoes,
        expected: &mut Expectation,
    ) -> Result<(), Halt> {
        let is_named = expected.outcome.steps.iter().any(|step| {
            step.streams().any(|stream| OWN.names.iter().any(|name| !spans(&step.stream(stream), name).is_empty()))
        });
        let anonymous = is_named.then(|| self.original(executor, case, RunMode::Anonymous)).transpose()?;
        add_spans(expected, |step, stream, text| {
            let other = anonymous.as_ref().and_then(|ran| ran.outcome.steps.get(step));
            let other = other.map(|step| step.stream(stream)).unwrap_or_default();
            let looked_up = OWN.names.iter().filter(|name| spans(&other, name).len() < spans(text, name).len());
            let mut found: Vec<Span> = looked_up.flat_map(|name| spans(text, name)).collect();
            found.retain(|span| !other.lines().any(|line| line == line_at(text, span.start)));
            let ids = OWN.ids.iter().filter(|id| is_id_in(text, **id, case)).map(u32::to_string);
            let host = OWN.host.iter().filter(|host| is_host_in(text, host)).cloned();
            let facts = ids.chain(host).filter(|fact| !echoes.contains(fact.as_bytes()));
            found.extend(facts.flat_map(|fact| spans(text, &fact)));
            found
        });
        Ok(())
    }
}

/// A number may as well be a result. It is an id where the text calls it one, where the group's follows it, or
/// where the case has nothing to compute it from.
fn is_id_in(text: &[u8], id: u32, case: &Case) -> bool {
    let places = spans(text, &id.to_string());
    let is_called_so = |span: &Span| {
        let rest = text[span.end..].trim_start_with(|letter| " \t:/".contains(letter));
        byte_pattern!(r"(?i-u)[ug]id|user|group|owner").is_match(line_at(text, span.start))
            || OWN.ids.iter().any(|next| rest.starts_with(next.to_string().as_bytes()))
    };
    let given = || case.steps.iter().flat_map(|step| &step.args).chain(case.data());
    let is_bare = || case.size() < BARE_BYTES && !given().any(|text| text.iter().any(u8::is_ascii_digit));
    places.iter().any(is_called_so) || (!places.is_empty() && is_bare())
}

/// A host's name cannot be withheld. One that is a plain word counts only where a host's name would stand.
fn is_host_in(text: &[u8], host: &str) -> bool {
    let is_word = host.bytes().all(|byte| byte.is_ascii_alphabetic());
    let leads = ["@", "Linux ", "host: ", "Host: ", "hostname: ", "Hostname: "];
    let is_introduced = || leads.iter().any(|lead| text.contains_str(format!("{lead}{host}")));
    host != "localhost" && (!is_word || text.trim() == host.as_bytes() || is_introduced())
}

fn line_at(text: &[u8], place: usize) -> &[u8] {
    let start = text[..place].rfind_byte(b'\n').map_or(0, |end| end + 1);
    text[start..].lines().next().unwrap_or_default()
}

/// With the padding after the word, less the space that parts it from the next column.
fn spans(text: &[u8], word: &str) -> Vec<Span> {
    let pattern = if word.bytes().all(|byte| byte.is_ascii_digit()) { " *[0-9]+ *" } else { r" *\S+ *" };
    let span = |start: usize| {
        let end = start + word.len();
        let padding = text[end..].iter().take_while(|byte| **byte == b' ').count();
        let parts_columns = padding > 0 && text.get(end + padding) != Some(&b']');
        Span::matching(start..end + padding - usize::from(parts_columns), pattern.into())
    };
    whole_words(text, word.as_bytes()).map(span).collect()
}

/// libc's own lookup loads shared libraries, which a static build cannot rely on.
fn name_in(table: &str, id: u32) -> Option<String> {
    let table = std::fs::read_to_string(table).ok()?;
    let row = table.lines().find(|row| row.split(':').nth(2) == Some(&id.to_string()))?;
    row.split(':').next().filter(|name| !name.is_empty()).map(str::to_owned)
}
