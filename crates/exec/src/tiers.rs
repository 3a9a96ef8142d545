//! Finds out which sandbox tiers work here, by setting each one up for real.

use anyhow::{Result, anyhow, bail};
use sandbox::{Limits, Plan, Tier, View};

use super::Subjects;
use super::protocol::Setup;
use super::worker::Worker;

pub fn probe_tier(tier: Tier) -> Result<()> {
    let plan = Plan::new(tier, Limits::default(), View::default());
    let subjects = Subjects::default();
    Worker::start(&Setup { plan, subjects }).map(drop)
}

/// gVisor gives itself away by the name of its release, or by the date in the version that it makes up.
fn is_gvisor() -> bool {
    nix::sys::utsname::uname().is_ok_and(|system| {
        system.release().to_string_lossy().ends_with("gvisor")
            || system.version() == "#1 SMP Sun Jan 10 15:06:54 PST 2016"
    })
}

pub fn remedy(tier: Tier) -> &'static str {
    match tier {
        _ if is_gvisor() => {
            "this is gVisor, which has no Landlock and too little of seccomp and mounts: start the container \
             with another runtime, such as `docker run --runtime runc`, or use a virtual machine"
        }
        Tier::Namespaces => {
            "allow unprivileged user namespaces: on Ubuntu 24.04 `sysctl kernel.apparmor_restrict_unprivileged_userns=0`, \
             in Docker `--security-opt seccomp=unconfined --security-opt apparmor=unconfined \
             --security-opt systempaths=unconfined`"
        }
        Tier::Landlock => {
            "use Linux 5.13 or later with `landlock` in its `lsm=` list, and in a container Docker 23 or later"
        }
        Tier::Seccomp | Tier::Prefix => "use Linux 5.5 or later with seccomp filters, and a writable temporary folder",
    }
}

/// The wanted tier, or with no wish the best one that confines files.
pub fn choose_tier(wanted: Option<Tier>) -> Result<Tier> {
    let attempt = |tier| {
        probe_tier(tier)
            .map(|()| tier)
            .map_err(|error| anyhow!("the {tier} sandbox does not work here: {error:#}\n  remedy: {}", remedy(tier)))
    };
    if let Some(tier) = wanted {
        return attempt(tier);
    }
    attempt(Tier::Namespaces).or_else(|first| match attempt(Tier::Landlock) {
        Err(second) => {
            bail!("{first}\n{second}\nIn a throw-away container, `--sandbox seccomp` runs without confining files.")
        }
        works => works,
    })
}
