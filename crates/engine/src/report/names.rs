//! What reports call the values of the model's enums.

use model::{FeatureKind, FeatureStatus, Kind, Status, Unjudged};

pub fn kind_name(kind: Kind) -> &'static str {
    match kind {
        Kind::Crash => "crash",
        Kind::Hang => "hang",
        Kind::WrongOutput => "wrong output",
        Kind::WrongFiles => "wrong files",
        Kind::Rejects => "rejects",
        Kind::Accepts => "accepts",
        Kind::ExitCode => "exit code",
        Kind::MissingOption => "missing option",
        Kind::Wording => "wording",
    }
}

pub fn status_name(status: Status) -> &'static str {
    match status {
        Status::New => "new",
        Status::Open => "still open",
        Status::Fixed => "fixed",
        Status::Regressed => "regressed",
    }
}

pub fn plural(kind: FeatureKind) -> &'static str {
    match kind {
        FeatureKind::Subcommand => "subcommands",
        FeatureKind::Option => "options",
        FeatureKind::Value => "listed values",
        FeatureKind::Variable => "variables",
        FeatureKind::Setting => "settings",
        FeatureKind::Terminal => "terminals",
        FeatureKind::Route => "routes",
        FeatureKind::Action => "actions",
        FeatureKind::Operation => "operations",
        FeatureKind::Function => "functions",
        FeatureKind::Operator => "operators",
        FeatureKind::Keyword => "keywords",
        FeatureKind::Directive => "directives",
        FeatureKind::Operand => "operands",
        FeatureKind::Example => "examples",
        FeatureKind::Error => "error classes",
    }
}

pub fn feature_status_name(status: FeatureStatus) -> &'static str {
    match status {
        FeatureStatus::Agrees => "agrees",
        FeatureStatus::Differs => "differs",
        FeatureStatus::Reached => "reached",
        FeatureStatus::NotReached => "not reached",
        FeatureStatus::LeftOut => "left out",
    }
}

/// Follows "because".
pub fn unjudged_reason(reason: Unjudged) -> &'static str {
    match reason {
        Unjudged::OriginalBroke => "the original crashed, hung or met a limit",
        Unjudged::OriginalVaries => "the original varies from run to run",
        Unjudged::OutputLimit => "both outputs passed the output limit (output-mib)",
        Unjudged::StreamVaries => "all of a stream varies, so it was not compared",
        Unjudged::MixedScreen => "a screen mixes results with a refusal, whose wording is tolerated",
        Unjudged::LeftItsFolder => "keys led out of the case's folder",
        Unjudged::TakenEarly => "a screen was taken before it was drawn",
        Unjudged::SandboxRefused => "the sandbox refused a program something",
        Unjudged::ReadRefused => "a program was refused a file, which --allow-read can show it",
        Unjudged::NotRepeated => "the rebuild was wrong too seldom to confirm it",
        Unjudged::HarnessFailed => "the harness failed",
        Unjudged::Unconfirmed => "the run ended before a difference was confirmed",
        Unjudged::NotRun => "the run ended first",
        Unjudged::OriginalOnly => "only the original ran",
        Unjudged::Damaged => "the case's file is damaged",
    }
}
