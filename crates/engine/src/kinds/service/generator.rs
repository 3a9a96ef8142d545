//! Proposes sequences of HTTP requests, from the docs and from what the server replies.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use bstr::ByteSlice;
use fastrand::Rng;
use generate::{Bandit, one_in, remember, weighted};
use generate::{Claim, Context, Grammar, Listed, Parents};
use generate::{Draft, Generator, Observation, Parent, paths, trees};
use model::text::pattern;
use model::{Bytes, Case, Exit, FileEntry, Interface, Reply, Request, Step, StepKind};
use percent_encoding::{AsciiSet, CONTROLS, percent_encode};

const MAX_STEPS: usize = 8;
/// Requests that are added at once to stir the state.
const BURST: usize = 16;
const FEW_REQUESTS: usize = 3;
/// How seldom, as one in so many: a path is guessed and not taken from the docs, a request gets a query
/// or a header, a request that succeeded is replaced, a burst is sent, and the last request is sent again.
const GUESSED: u32 = 4;
const EXTRA: u32 = 6;
const REPLACED: u32 = 5;
const BURSTS: u32 = 3;
const AGAIN: u32 = 6;
/// A route with an id mostly fails until something was created.
const BEFORE_CREATING: f64 = 0.1;
/// What is remembered of replies, which may hold endless links and fields.
const MAX_READ: usize = 40;
const MAX_PATHS: usize = 200;
const MAX_FIELDS: usize = 60;
const MAX_ACCEPTED: usize = 60;
/// The ids that the server gave out are the likeliest to exist.
const IDS: [(&str, f64); 6] = [("{{1}}", 4.0), ("{{2}}", 1.5), ("1", 1.0), ("a", 0.5), ("99", 0.3), ("-1", 0.1)];
/// Bytes above 0x7f are encoded as well.
const NOT_IN_PATH: &AsciiSet = &CONTROLS.add(b' ');
const METHODS: [(&str, f64); 7] =
    [("GET", 4.0), ("POST", 2.0), ("PUT", 1.0), ("DELETE", 1.0), ("PATCH", 0.5), ("HEAD", 0.3), ("OPTIONS", 0.1)];
const HEADERS: [(&str, &str); 7] = [
    ("accept", "application/json"),
    ("accept", "text/plain"),
    ("range", "bytes=1-2"),
    ("range", "bytes=-1"),
    ("authorization", "Bearer {{1}}"),
    ("if-modified-since", "Sat, 01 Jan 2005 00:00:00 GMT"),
    ("origin", "http://127.0.0.1"),
];

#[derive(Clone)]
pub struct RequestGenerator {
    /// How the server is started.
    launch: Step,
    grammar: Rc<Grammar>,
    bandit: Bandit,
    /// Method and path, where `{id}` stands for a value.
    documented: Vec<(String, String)>,
    paths: Vec<String>,
    fields: Vec<String>,
    bodies: Vec<String>,
    /// One request that succeeded for each route.
    accepted: BTreeMap<(String, String), Step>,
}

/// What the scripted server says to a client.
pub fn replies(grammar: &Grammar, rng: &mut Rng) -> Vec<Reply> {
    let (rule, media) =
        [("sentence", "text/plain"), ("json", "application/json"), ("xml", "text/html")][rng.usize(..3)];
    let mut reply = Reply::ok(grammar.expand(rule, Context::default(), rng));
    reply.headers.insert("Content-Type".into(), media.into());
    let before = |status, name: &str, value: &str| Reply {
        status,
        headers: [(name.to_owned(), value.to_owned())].into(),
        body: "moved\n".into(),
    };
    match rng.u8(..12) {
        0 | 1 => vec![before([301, 302, 303, 307][rng.usize(..4)], "Location", "/next"), reply],
        2 => vec![before(401, "WWW-Authenticate", "Basic realm=\"x\""), reply],
        3 => vec![before(200, "Set-Cookie", "a=1"), reply],
        4 | 5 => vec![Reply { status: [404, 500, 403, 201][rng.usize(..4)], ..reply }],
        _ => vec![reply],
    }
}

/// Some servers serve their folder.
fn lay_site(case: &mut Case, rng: &mut Rng) {
    trees::folder(case, b"some text\n", rng);
    paths::put(case, FileEntry::file("index.html", "<a href=\"d/a.txt\">a</a>\n"));
}

impl RequestGenerator {
    pub fn new(interface: &Interface, launch: Step, dictionary: &[Bytes]) -> Self {
        let vocabulary = &interface.vocabulary;
        let documented: Vec<_> = vocabulary.routes.iter().cloned().collect();
        let as_path = |word: &Bytes| percent_encode(word, NOT_IN_PATH).to_string();
        let usual = ["/", "/d/", "/d", "/d/a.txt", "/index.html", "/missing"].map(String::from);
        let mut requests = RequestGenerator {
            launch,
            grammar: Rc::new(Grammar::new(vocabulary, dictionary)),
            bandit: Bandit::default(),
            paths: usual
                .into_iter()
                .chain(documented.iter().map(|(_, path)| path.clone()))
                .chain(dictionary.iter().filter(|word| word.starts_with(b"/")).map(as_path))
                .collect(),
            fields: vec!["name".into()],
            bodies: vocabulary.fragments.iter().filter(|code| code.starts_with("{\"")).cloned().collect(),
            accepted: BTreeMap::new(),
            documented,
        };
        vocabulary.fragments.iter().for_each(|code| requests.read(code, &mut Rng::with_seed(0)));
        requests
    }

    /// Notes the links and field names in a reply or in the docs.
    fn read(&mut self, text: &str, rng: &mut Rng) {
        for link in
            pattern!(r#"(?:href|action|src)="/?([\w./?=&%-]+)"|(?:"|location: |127\.0\.0\.1:8080)/([\w./?=&%-]*)"#)
                .captures_iter(text)
                .take(MAX_READ)
        {
            let path = format!("/{}", pattern!(r"(^|/)\d+\b").replace_all(link.extract::<1>().1[0], "${1}{id}"));
            remember(&mut self.paths, path, MAX_PATHS, rng);
        }
        for field in
            pattern!(r#""(\w+)"\s*:|\bname="(\w+)"|(?:missing|field|parameter) ['`]?(\w+)|(\w+)['`]? is required"#)
                .captures_iter(text)
                .take(MAX_READ)
        {
            remember(&mut self.fields, field.extract::<1>().1[0].to_owned(), MAX_FIELDS, rng);
        }
    }

    fn request(&self, draft: &mut Draft, rng: &mut Rng) -> Step {
        let is_documented = !one_in(GUESSED, rng);
        let has_created = draft.case.steps.iter().any(|step| step.request().is_some_and(|sent| sent.method == "POST"));
        let weight = |route: &(String, String)| {
            f64::from(is_documented) * if has_created || !route.1.contains("{id}") { 1.0 } else { BEFORE_CREATING }
        };
        let (method, path) = match weighted(self.documented.iter().map(|route| (route, weight(route))), rng) {
            Some((method, path)) => (method.as_str(), path),
            None => {
                let path = self
                    .bandit
                    .decide("path", self.paths.iter().map(|path| (path, 1.0)), draft, rng)
                    .unwrap_or(&self.paths[0]);
                (self.bandit.decide(("method", path), METHODS, draft, rng).unwrap_or("GET"), path)
            }
        };
        let id = self.bandit.decide("id", IDS, draft, rng).unwrap_or("1");
        let mut request = Request::new(method, &path.replace("{id}", id));
        let mut expand = |rule: &str| self.grammar.expand(rule, Context::default(), rng).to_str_lossy().into_owned();
        let (plain, values) =
            (expand("word").replace('\'', ""), [expand("field-value"), expand("field-value"), expand("field-value")]);
        let field = |rng: &mut Rng| self.fields[rng.usize(..self.fields.len())].as_str();
        if one_in(EXTRA, rng) {
            let value = [plain.as_str(), "1", "0", "true", "%20"][rng.usize(..5)];
            request.path = format!("{}?{}={value}", request.path.split('?').next().unwrap_or_default(), field(rng));
        }
        if matches!(method, "POST" | "PUT" | "PATCH") {
            let bodies = [
                ("example", if self.bodies.is_empty() { 0.0 } else { 3.0 }),
                ("json", 3.0),
                ("form", 1.0),
                ("text", 0.5),
            ];
            let (media, body) = match self.bandit.decide(("body", path), bodies, draft, rng) {
                Some("example") => ("application/json", self.bodies[rng.usize(..self.bodies.len())].clone()),
                Some("form") => {
                    ("application/x-www-form-urlencoded", format!("{}={plain}&{}=1", field(rng), field(rng)))
                }
                Some("json") => {
                    let members: Vec<_> = values
                        .iter()
                        .take(rng.usize(1..=3))
                        .map(|value| format!("\"{}\":{value}", field(rng)))
                        .collect();
                    ("application/json", format!("{{{}}}", members.join(",")))
                }
                _ => ("text/plain", plain),
            };
            request.headers.insert("content-type".into(), media.into());
            request.body = body.into();
        }
        request.headers.extend(
            rng.choice(HEADERS).filter(|_| one_in(EXTRA, rng)).map(|(name, value)| (name.to_owned(), value.to_owned())),
        );
        Step { kind: StepKind::Request(request), ..self.launch.clone() }
    }
}

pub fn sources(shared: &Rc<RefCell<RequestGenerator>>) -> Vec<Listed> {
    let mut opener = Some(Request::new("GET", "/"));
    let open = move |generator: &mut RequestGenerator, _: &dyn Parents, rng: &mut Rng| {
        let mut case = Case::single(Step { kind: StepKind::Request(opener.take()?), ..generator.launch.clone() });
        lay_site(&mut case, rng);
        Some(Draft::of(case))
    };
    vec![
        Listed::function("examples", Claim::First, shared, open),
        Listed::function("generation", Claim::Earned, shared, |generator, _, rng| Some(generator.fresh(rng))),
        Listed::function("workflows", Claim::Promised, shared, |generator, parents, rng| {
            generator.mutate(parents.pick(rng)?, rng)
        }),
    ]
}

impl Generator for RequestGenerator {
    fn fresh(&self, rng: &mut Rng) -> Draft {
        let mut draft = Draft::default();
        if self.bandit.decide("files", [(true, 1.0), (false, 1.0)], &mut draft, rng) == Some(true) {
            lay_site(&mut draft.case, rng);
        }
        let step = self.request(&mut draft, rng);
        draft.case.steps.push(step);
        draft
    }

    /// A start costs far more than a request, so several are added at once.
    fn mutate(&mut self, Parent { mut draft, outcome, .. }: Parent, rng: &mut Rng) -> Option<Draft> {
        if !outcome.last().exit.is_success() || one_in(REPLACED, rng) {
            draft.case.steps.pop();
        }
        draft.case.steps.truncate(MAX_STEPS - FEW_REQUESTS);
        for _ in 0..if one_in(BURSTS, rng) { BURST } else { rng.usize(1..=FEW_REQUESTS) } {
            let step = if let Some(again) = draft.case.steps.last().filter(|_| one_in(AGAIN, rng)) {
                again.clone()
            } else if let Some(known) = rng.choice(self.accepted.values()).filter(|_| rng.bool()) {
                known.clone()
            } else {
                // Only the last step's outcome teaches.
                draft.choices.clear();
                self.request(&mut draft, rng)
            };
            draft.case.steps.push(step);
        }
        Some(draft)
    }

    fn learn(&mut self, observed: &Observation) {
        let draft = observed.draft;
        self.bandit.learn(observed);
        for (step, _) in
            draft.case.steps.iter().zip(&observed.outcome.steps).filter(|(_, reply)| reply.exit.is_success())
        {
            if let Some(Request { method, path, .. }) =
                step.request().filter(|sent| !sent.path.contains('?') && self.accepted.len() < MAX_ACCEPTED)
            {
                self.accepted.entry((method.clone(), path.clone())).or_insert_with(|| step.clone());
            }
        }
        for reply in
            observed.outcome.steps.iter().filter(|reply| observed.novelty > 0.0 && reply.exit != Exit::Status(404))
        {
            self.read(&reply.stdout.text(), &mut Rng::with_seed(draft.choices.len() as u64));
        }
    }

    fn frozen(&self) -> Option<Box<dyn Generator>> {
        Some(Box::new(self.clone()))
    }
}
