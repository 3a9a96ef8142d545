//! One step of a case: a start of the program, or something done to a running one.

use std::borrow::Cow;
use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize, Serializer};

use super::{Action, Bytes, Mode, ProgramKind, Reply, Request, StdinKind, StdoutKind, Surroundings, Terminal};

const MAX_NAME_BYTES: usize = 255;
/// Linux refuses a longer argument or variable.
const MAX_ARGUMENT_BYTES: usize = (128 << 10) - 1;
const MAX_COMMAND_LINE_BYTES: usize = 1 << 20;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Deserialize)]
#[serde(try_from = "StoredStep<'static>")]
pub struct Step {
    /// For a server, how it is started.
    pub args: Vec<Bytes>,
    pub stdin: Bytes,
    pub env: BTreeMap<String, Bytes>,
    /// What the scripted HTTP server answers, in order; the last one repeats.
    pub replies: Vec<Reply>,
    pub kind: StepKind,
    pub surroundings: Surroundings,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum StepKind {
    /// The program runs on three pipes.
    #[default]
    Pipes,
    /// It runs on a pseudo-terminal, and the screen is compared.
    Terminal(Terminal),
    /// It is a server, and gets this request.
    Request(Request),
    /// It is a web app, and this is done in a browser.
    Action(Action),
}

// Case ids hash this form, so its fields keep their order.
#[derive(Default, Serialize, Deserialize, JsonSchema)]
#[serde(rename = "Step", default, deny_unknown_fields)]
struct StoredStep<'a> {
    args: Cow<'a, [Bytes]>,
    #[serde(skip_serializing_if = "Bytes::is_empty")]
    stdin: Cow<'a, Bytes>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    env: Cow<'a, BTreeMap<String, Bytes>>,
    /// Run on a pseudo-terminal, and compare the screen.
    #[serde(skip_serializing_if = "Option::is_none")]
    terminal: Option<Cow<'a, Terminal>>,
    /// What the scripted HTTP server answers, in order; the last one repeats.
    #[serde(skip_serializing_if = "<[Reply]>::is_empty")]
    replies: Cow<'a, [Reply]>,
    /// The program is a server, and this step is a request to it.
    #[serde(skip_serializing_if = "Option::is_none")]
    request: Option<Cow<'a, Request>>,
    /// The program is a web app, and this step is done in a browser.
    #[serde(skip_serializing_if = "Option::is_none")]
    action: Option<Cow<'a, Action>>,
    /// In place of a pipe. Of a file, the offset at which a successful run leaves it is compared.
    #[serde(skip_serializing_if = "Option::is_none")]
    stdin_is: Option<StdinKind>,
    /// In place of a pipe.
    #[serde(skip_serializing_if = "Option::is_none")]
    stdout_is: Option<StdoutKind>,
    #[serde(skip_serializing_if = "Option::is_none")]
    umask: Option<Mode>,
    /// Stdin stays open, and this signal is sent once the program waits.
    #[serde(skip_serializing_if = "Option::is_none")]
    signal: Option<i32>,
}

impl Step {
    pub fn with_args<T: Into<Bytes>>(args: impl IntoIterator<Item = T>) -> Self {
        Step { args: args.into_iter().map(Into::into).collect(), ..Step::default() }
    }

    pub fn program_kind(&self) -> ProgramKind {
        match self.kind {
            StepKind::Pipes | StepKind::Terminal(_) => ProgramKind::Cli,
            StepKind::Request(_) => ProgramKind::Service,
            StepKind::Action(_) => ProgramKind::Web,
        }
    }

    /// Whether the step starts the program, as opposed to talking to a running one.
    pub fn is_command(&self) -> bool {
        self.program_kind() == ProgramKind::Cli
    }

    pub fn terminal(&self) -> Option<&Terminal> {
        if let StepKind::Terminal(terminal) = &self.kind { Some(terminal) } else { None }
    }

    pub fn terminal_mut(&mut self) -> Option<&mut Terminal> {
        if let StepKind::Terminal(terminal) = &mut self.kind { Some(terminal) } else { None }
    }

    /// Moves a step from a terminal to pipes.
    pub fn drop_terminal(&mut self) {
        if self.is_command() {
            self.kind = StepKind::Pipes;
        }
    }

    pub fn request(&self) -> Option<&Request> {
        if let StepKind::Request(request) = &self.kind { Some(request) } else { None }
    }

    pub fn request_mut(&mut self) -> Option<&mut Request> {
        if let StepKind::Request(request) = &mut self.kind { Some(request) } else { None }
    }

    pub fn action(&self) -> Option<&Action> {
        if let StepKind::Action(action) = &self.kind { Some(action) } else { None }
    }

    /// Its stdin, or the body of its request.
    pub fn input(&self) -> &Bytes {
        self.request().map_or(&self.stdin, |request| &request.body)
    }

    pub fn input_mut(&mut self) -> &mut Bytes {
        if let StepKind::Request(request) = &mut self.kind { &mut request.body } else { &mut self.stdin }
    }

    pub(super) fn size(&self) -> usize {
        let args: usize = self.args.iter().map(|arg| 4 + arg.len()).sum();
        let env: usize = self.env.iter().map(|(name, value)| name.len() + value.len()).sum();
        let replies: usize = self.replies.iter().map(Reply::size).sum();
        let own = match &self.kind {
            StepKind::Pipes => 0,
            StepKind::Terminal(terminal) => terminal.size(),
            StepKind::Request(request) => request.size(),
            StepKind::Action(action) => action.text.len(),
        };
        let oddities = self.surroundings.forms().count() + usize::from(self.surroundings.signal.is_some());
        16 + args + env + self.stdin.len() + replies + own + 4 * oddities
    }

    pub(super) fn validate(&self) -> Result<()> {
        let strings = || self.args.iter().chain(self.env.values());
        for string in strings() {
            ensure!(!string.contains(&0), "an argument or variable holds a NUL byte");
            ensure!(
                string.len() <= MAX_ARGUMENT_BYTES - MAX_NAME_BYTES,
                "an argument or variable is longer than Linux allows (128 KiB)"
            );
        }
        ensure!(
            strings().map(|string| string.len() + 9).sum::<usize>() <= MAX_COMMAND_LINE_BYTES,
            "a command line is over 1 MiB"
        );
        for name in self.env.keys() {
            let usable = (1..MAX_NAME_BYTES).contains(&name.len()) && !name.contains(['=', '\0']);
            ensure!(usable, "{name:?} is not the name of a variable");
        }
        self.surroundings.validate(self.kind == StepKind::Pipes)?;
        self.terminal().map_or(Ok(()), Terminal::validate)?;
        self.request().map_or(Ok(()), Request::validate)?;
        self.replies.iter().try_for_each(Reply::validate)
    }
}

impl Serialize for Step {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let stored = StoredStep {
            args: Cow::Borrowed(&self.args),
            stdin: Cow::Borrowed(&self.stdin),
            env: Cow::Borrowed(&self.env),
            terminal: self.terminal().map(Cow::Borrowed),
            replies: Cow::Borrowed(&self.replies),
            request: self.request().map(Cow::Borrowed),
            action: self.action().map(Cow::Borrowed),
            stdin_is: self.surroundings.stdin,
            stdout_is: self.surroundings.stdout,
            umask: self.surroundings.umask,
            signal: self.surroundings.signal,
        };
        stored.serialize(serializer)
    }
}

impl TryFrom<StoredStep<'_>> for Step {
    type Error = &'static str;

    fn try_from(stored: StoredStep) -> Result<Self, Self::Error> {
        let kind = match (stored.request, stored.action, stored.terminal) {
            (Some(_), Some(_), _) => return Err("a step cannot be both a request and an action"),
            (Some(request), ..) => StepKind::Request(request.into_owned()),
            (_, Some(action), _) => StepKind::Action(action.into_owned()),
            (.., Some(terminal)) => StepKind::Terminal(terminal.into_owned()),
            (None, None, None) => StepKind::Pipes,
        };
        Ok(Step {
            args: stored.args.into_owned(),
            stdin: stored.stdin.into_owned(),
            env: stored.env.into_owned(),
            replies: stored.replies.into_owned(),
            kind,
            surroundings: Surroundings {
                stdin: stored.stdin_is,
                stdout: stored.stdout_is,
                umask: stored.umask,
                signal: stored.signal,
            },
        })
    }
}

impl JsonSchema for Step {
    fn schema_name() -> Cow<'static, str> {
        "Step".into()
    }

    fn json_schema(generator: &mut schemars::SchemaGenerator) -> schemars::Schema {
        StoredStep::json_schema(generator)
    }
}
