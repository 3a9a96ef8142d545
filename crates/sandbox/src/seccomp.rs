//! Compiles sandbox/policy.toml into filters. The worker installs them once and every run
//! inherits them; the few calls that the worker itself needs carry a secret pass.

use std::collections::BTreeMap;
use std::os::fd::{FromRawFd, OwnedFd};
use std::sync::LazyLock;

use anyhow::{Context, Result};
use nix::errno::Errno;
use seccompiler::SeccompCmpOp::{Eq, MaskedEq, Ne};
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter, SeccompRule,
    sock_filter,
};
use serde::Deserialize;
use syscalls::Sysno;

use super::{gate, metadata, shared_memory};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Policy {
    refused: Vec<String>,
    absent: Vec<String>,
    skipped: Vec<String>,
    skipped_without_namespaces: Vec<String>,
    signals: Vec<String>,
    last_known: String,
}

/// A random number in a call's unused sixth argument, which exempts the call.
#[derive(Clone, Copy)]
pub struct Pass(u64);

impl Pass {
    pub fn own() -> Self {
        use std::hash::BuildHasher;
        static PASS: LazyLock<u64> = LazyLock::new(|| std::hash::RandomState::new().hash_one(0));
        Pass(*PASS)
    }

    /// # Safety
    /// The arguments must be valid for the call, which must take at most four.
    pub unsafe fn call(self, number: libc::c_long, arguments: [libc::c_long; 4]) -> nix::Result<libc::c_long> {
        let [a, b, c, d] = arguments;
        // SAFETY: the caller vouches for the arguments, and the kernel ignores the last two.
        Errno::result(unsafe { libc::syscall(number, a, b, c, d, 0, self.0) })
    }

    fn absence(self) -> Result<SeccompCondition> {
        Ok(SeccompCondition::new(5, SeccompCmpArgLen::Qword, Ne, self.0)?)
    }

    fn is_missing(self) -> Result<Vec<SeccompRule>> {
        Ok(vec![SeccompRule::new(vec![self.absence()?])?])
    }
}

/// What the other mechanisms of the tier already take care of.
pub struct Covered {
    pub by_namespaces: bool,
    pub by_landlock: bool,
    pub signals: bool,
    pub truncation: bool,
    /// Each program gets [`refuse_unix_sockets`] as it starts.
    pub unix_sockets: bool,
    /// Landlock and the gate keep each run to its port.
    pub ports: bool,
    /// Runs need no /dev/shm of their own from the gate.
    pub shared_memory: bool,
}

type Rules = BTreeMap<i64, Vec<SeccompRule>>;

/// Returns the descriptor on which calls wait for the worker, if any must.
pub fn install(covered: &Covered) -> Result<Option<OwnedFd>> {
    let pass = Pass::own();
    let policy: Policy = toml::from_str(include_str!("../policy.toml"))?;
    let mut absent = rules(&policy.absent, &[]);
    let mut skipped = rules(&policy.skipped, &[]);
    if !covered.by_namespaces {
        skipped.extend(rules(&policy.skipped_without_namespaces, &pass.is_missing()?));
    }
    if !covered.signals {
        absent.insert(libc::SYS_pidfd_send_signal, Vec::new());
    }
    if !covered.truncation {
        // Its flags are in memory, where the filter cannot look for O_TRUNC.
        absent.insert(libc::SYS_openat2, Vec::new());
    }
    let filters = [
        refuse_unknown_calls(&policy.last_known)?,
        compile(refusals(&policy, covered, pass)?, SeccompAction::Errno(libc::EPERM as u32))?,
        compile(absent, SeccompAction::Errno(libc::ENOSYS as u32))?,
        compile(skipped, SeccompAction::Errno(0))?,
    ];
    for filter in filters {
        seccompiler::apply_filter(&filter).context("install the seccomp filter")?;
    }
    if covered.by_namespaces {
        return Ok(None);
    }
    // A process can have one listener, and a sandbox around this one may be it.
    listen_for(held(&policy, covered, pass)?).map(Some).context("install the seccomp listener")
}

/// The calls that wait for the gate.
fn held(policy: &Policy, covered: &Covered, pass: Pass) -> Result<Rules> {
    let always = pass.is_missing()?;
    let mut held = rules(&gate::SCHEDULING, &[when(&[(0, Ne, 0)])?]);
    held.extend(rules(&gate::PRIORITIES.map(|(name, _)| name), &always));
    if !covered.signals {
        held.extend(rules(&policy.signals, &always));
    }
    if covered.by_landlock {
        held.extend(rules(&metadata::CALLS.map(|(name, _)| name), &always));
        held.insert(libc::SYS_openat, vec![when(&[(2, Eq, gate::TMPFILE_FLAGS as u64)])?]);
        let asks_for = |request: u64| {
            let is_asked = SeccompCondition::new(1, SeccompCmpArgLen::Dword, Eq, request)?;
            Ok(SeccompRule::new(vec![is_asked, pass.absence()?])?)
        };
        let requests = metadata::REQUESTS.into_iter().chain([libc::TIOCGPTPEER as _]);
        held.insert(libc::SYS_ioctl, requests.map(asks_for).collect::<Result<_>>()?);
    }
    if covered.ports {
        held.extend(rules(&["connect"], &[]));
    }
    if !covered.truncation {
        held.extend(rules(&["truncate"], &always));
    }
    if !covered.shared_memory {
        held.extend(rules(&shared_memory::CALLS, &always));
    }
    Ok(held)
}

fn refusals(policy: &Policy, covered: &Covered, pass: Pass) -> Result<Rules> {
    let mut refused = rules(&policy.refused, &[]);
    refused.insert(libc::SYS_ptrace, pass.is_missing()?);
    let has_flag = |flag: i32| when(&[(0, MaskedEq(flag as u64), flag as u64)]);
    // Every other namespace needs a capability. CLONE_PARENT is harmless: the worker reaps all.
    refused.insert(libc::SYS_clone, vec![has_flag(libc::CLONE_NEWUSER)?]);
    let requests = [libc::TIOCSTI, libc::TIOCLINUX].map(|request| when(&[(1, Eq, request as _)]));
    refused.insert(libc::SYS_ioctl, requests.into_iter().collect::<Result<_>>()?);
    // A read-only mount does not stop a connection to the host's Unix sockets, and a datagram
    // pair can be pointed at one.
    let datagrams = [libc::SOCK_DGRAM, libc::SOCK_RAW].map(|kind| when(&[(1, MaskedEq(0xf), kind as u64)]));
    refused.insert(libc::SYS_socketpair, datagrams.into_iter().collect::<Result<_>>()?);
    refused.insert(libc::SYS_socket, foreign_sockets(covered)?);
    if covered.ports {
        // With this flag they connect, and Landlock does not see that.
        for (name, at) in [("sendto", 3), ("sendmsg", 2), ("sendmmsg", 3)] {
            let flag = libc::MSG_FASTOPEN as u64;
            refused.extend(rules(&[name], &[when(&[(at, MaskedEq(flag), flag)])?]));
        }
    }
    refused.insert(libc::SYS_prlimit64, vec![when(&[(0, Ne, 0)])?]);
    if !covered.signals {
        // Both make the kernel signal a process of the caller's choice.
        const F_SETOWN_EX: i32 = 15;
        let owners = [libc::F_SETOWN, F_SETOWN_EX].map(|command| when(&[(1, Eq, command as u64)]));
        refused.insert(libc::SYS_fcntl, owners.into_iter().collect::<Result<_>>()?);
    }
    if !covered.truncation {
        // Opened with neither O_WRONLY nor O_RDWR, a file is emptied with no right to write.
        let mask = MaskedEq((libc::O_TRUNC | libc::O_ACCMODE) as u64);
        for (name, at) in [("open", 1), ("openat", 2)] {
            let modes = [libc::O_RDONLY, libc::O_ACCMODE].map(|mode| (libc::O_TRUNC | mode) as u64);
            let empties = modes.into_iter().map(|flags| when(&[(at, mask.clone(), flags)]));
            refused.extend(rules(&[name], &empties.collect::<Result<Vec<_>>>()?));
        }
    }
    Ok(refused)
}

/// With no rule, every socket is foreign.
fn foreign_sockets(covered: &Covered) -> Result<Vec<SeccompRule>> {
    let internet = [libc::AF_INET, libc::AF_INET6];
    let others = [(libc::AF_NETLINK, covered.by_namespaces), (libc::AF_UNIX, covered.unix_sockets)];
    let families = internet.into_iter().chain(others.into_iter().filter(|(_, is_open)| *is_open).map(|(it, _)| it));
    let mut foreign = vec![when(&Vec::from_iter(families.map(|family| (0, Ne, family as u64))))?];
    if covered.ports {
        // Landlock governs only plain TCP, and the gate only what has to connect.
        for kind in (0..=0xf).filter(|kind| *kind != libc::SOCK_STREAM as u64) {
            foreign.push(when(&[(1, MaskedEq(0xf), kind)])?);
        }
        foreign.push(when(&[(2, Ne, 0), (2, Ne, libc::IPPROTO_TCP as u64)])?);
    }
    Ok(if covered.by_namespaces || covered.ports { foreign } else { Vec::new() })
}

pub fn refuse_unix_sockets() -> Result<BpfProgram> {
    compile(
        [(libc::SYS_socket, vec![when(&[(0, Eq, libc::AF_UNIX as u64)])?])].into(),
        SeccompAction::Errno(libc::EPERM as u32),
    )
}

fn rules(names: &[impl AsRef<str>], conditions: &[SeccompRule]) -> Rules {
    let known = names.iter().filter_map(|name| name.as_ref().parse::<Sysno>().ok());
    known.map(|call| (i64::from(call.id()), conditions.to_vec())).collect()
}

fn when(conditions: &[(u8, SeccompCmpOp, u64)]) -> Result<SeccompRule> {
    let all = conditions
        .iter()
        .map(|(at, test, value)| SeccompCondition::new(*at, SeccompCmpArgLen::Dword, test.clone(), *value));
    Ok(SeccompRule::new(all.collect::<Result<_, _>>()?)?)
}

fn compile(rules: Rules, action: SeccompAction) -> Result<BpfProgram> {
    let architecture = std::env::consts::ARCH.try_into()?;
    Ok(SeccompFilter::new(rules, SeccompAction::Allow, action, architecture)?.try_into()?)
}

/// seccompiler has no rule for a range of calls.
fn refuse_unknown_calls(last_known: &str) -> Result<BpfProgram> {
    let last: Sysno = last_known.parse().ok().context("the policy's last_known call is unknown")?;
    let step = |code: u32, jf: u8, k: u32| sock_filter { code: code as u16, jt: 0, jf, k };
    Ok(vec![
        step(libc::BPF_LD | libc::BPF_W | libc::BPF_ABS, 0, 0),
        step(libc::BPF_JMP | libc::BPF_JGT | libc::BPF_K, 1, last.id() as u32),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ERRNO | libc::ENOSYS as u32),
        step(libc::BPF_RET, 0, libc::SECCOMP_RET_ALLOW),
    ])
}

/// For the calling thread and all that it starts.
pub fn listen_for_exec() -> Result<OwnedFd> {
    // Only a process that may not install a filter as it is must give up gaining privileges.
    let listen = || listen_for(rules(&["execve"], &[]));
    listen().or_else(|_| nix::sys::prctl::set_no_new_privs().map_err(Into::into).and_then(|()| listen()))
}

/// seccompiler has no notify action either, so a placeholder action is rewritten.
fn listen_for(rules: Rules) -> Result<OwnedFd> {
    let mut filter = compile(rules, SeccompAction::Trace(0))?;
    for step in &mut filter {
        if u32::from(step.code) == libc::BPF_RET && step.k == libc::SECCOMP_RET_TRACE {
            step.k = libc::SECCOMP_RET_USER_NOTIF;
        }
    }
    let program = libc::sock_fprog { len: filter.len() as u16, filter: filter.as_mut_ptr().cast() };
    // SAFETY: seccompiler's `sock_filter` has the kernel's layout, and `filter` outlives the call.
    let listener = Errno::result(unsafe {
        libc::syscall(
            libc::SYS_seccomp,
            libc::SECCOMP_SET_MODE_FILTER,
            libc::SECCOMP_FILTER_FLAG_NEW_LISTENER,
            &program,
        )
    })?;
    // SAFETY: the call returned a new descriptor, which nothing else owns.
    Ok(unsafe { OwnedFd::from_raw_fd(listener as i32) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    #[cfg(target_arch = "x86_64")]
    fn every_name_in_the_policy_is_a_system_call() {
        let policy: Policy = toml::from_str(include_str!("../policy.toml")).unwrap();
        let lists = [policy.refused, policy.absent, policy.skipped, policy.skipped_without_namespaces, policy.signals];
        let held = metadata::CALLS.map(|(name, _)| name).into_iter().chain(gate::PRIORITIES.map(|(name, _)| name));
        let held = held.chain(gate::SCHEDULING).chain(shared_memory::CALLS).map(String::from);
        let unknown: Vec<_> =
            lists.concat().into_iter().chain(held).filter(|name| name.parse::<Sysno>().is_err()).collect();
        assert_eq!(unknown, Vec::<String>::new());
    }
}
