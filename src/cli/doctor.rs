//! `doctor`: tries each sandbox tier for real.

use anyhow::Result;
use exec::{choose_tier, probe_tier, remedy};
use model::Report;
use sandbox::Tier;
use serde_json::json;

use super::output::Output;
use crate::workflow::Settings;

const TIERS: [(Tier, &str); 3] = [
    (Tier::Namespaces, "private network, processes and temporary folders; the host is read-only"),
    (Tier::Landlock, "reads only what it needs, and writes only in the run's folders"),
    (Tier::Seccomp, "files are not confined; only with --sandbox seccomp"),
];

pub fn run(settings: &Settings, output: &Output) -> Result<u8> {
    let (mut text, mut tiers) = (String::new(), Vec::new());
    for (tier, offer) in TIERS {
        let problem = probe_tier(tier).err().map(|error| format!("{error:#}"));
        let no_ports =
            tier.offers_ports().err().map(|why| format!("\n{:<11} no servers, clients or web apps: {why}", ""));
        text += &match &problem {
            None => format!("{:<11} works: {offer}{}\n", tier.to_string(), no_ports.unwrap_or_default()),
            Some(problem) => {
                format!("{:<11} does not work: {problem}\n{:<11} remedy: {}\n", tier.to_string(), "", remedy(tier))
            }
        };
        let remedy = problem.as_ref().map(|_| remedy(tier));
        tiers.push(json!({"tier": tier.to_string(), "works": problem.is_none(), "remedy": remedy, "problem": problem}));
    }
    let chosen = choose_tier(settings.tier).ok().map(|tier| tier.to_string());
    text += &chosen
        .as_ref()
        .map_or("No confining tier works here.\n".to_owned(), |tier| format!("Runs will use the {tier} sandbox.\n"));
    output.either(&text, &json!({"schema": Report::SCHEMA, "sandbox": chosen, "tiers": tiers}))?;
    Ok(if chosen.is_some() { 0 } else { 2 })
}
