//! Gives a run its port. Without namespaces all share the machine's loopback, and each run gets one port of it.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpListener};
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::sync::atomic::{AtomicBool, AtomicU16, Ordering::Relaxed};
use std::time::{Duration, Instant};

use anyhow::{Result, bail, ensure};
use nix::errno::Errno;
use nix::ifaddrs::getifaddrs;
use nix::net::if_::InterfaceFlags;
use nix::sys::socket::{AddressFamily, SockFlag, SockType, SockaddrStorage, bind, socket};

use super::Tier;
use super::caller::{Call, Reply};
use super::landlock::Landlock;

/// All have four digits, and browsers refuse none.
const PORTS: Range<u16> = 7000..9900;
/// Whoever listens this far above a port has claimed it, so that no other worker takes it before the program does.
const CLAIM_OFFSET: u16 = 20000;
/// So many ports are tried for one that was not closed in the last minute, which some servers insist on.
const FRESH_TRIES: usize = 100;
const ASK_EVERY: Duration = Duration::from_micros(500);

impl Tier {
    /// Whether runs can have a port, and if not, why. It cannot be asked inside the sandbox.
    pub fn offers_ports(self) -> Result<()> {
        match self {
            Tier::Namespaces => return Ok(()),
            Tier::Landlock => {}
            _ => bail!("the {self} sandbox has no sockets"),
        }
        ensure!(
            Landlock::probe()?.confines_ports(),
            "the landlock sandbox can keep a run to its port only from Linux 6.7"
        );
        // Landlock goes by the port alone, whatever the address.
        let is_outer = |flags: InterfaceFlags| !flags.contains(InterfaceFlags::IFF_LOOPBACK);
        let up = Vec::from_iter(getifaddrs()?.filter(|link| link.flags.contains(InterfaceFlags::IFF_UP)));
        if let Some(outer) = up.iter().find(|link| is_outer(link.flags)) {
            bail!(
                "the landlock sandbox has sockets only where there is no network, and here is {}; \
                 start the container with `--network none`",
                outer.interface_name
            );
        }
        ensure!(!up.is_empty(), "the loopback interface is down");
        Ok(())
    }
}

/// Goes round, since a closed port stays taken for a minute.
pub struct Ports(u16);

impl Ports {
    /// Workers that share a loopback begin far apart.
    pub fn new(is_shared: bool) -> Self {
        Ports(if is_shared { (u64::from(std::process::id()) * 997 % PORTS.len() as u64) as u16 } else { 0 })
    }

    /// Each once.
    pub fn round(&mut self) -> impl Iterator<Item = u16> {
        PORTS.map(|_| {
            self.0 = (self.0 + 1) % PORTS.len() as u16;
            PORTS.start + self.0
        })
    }
}

/// A port that nobody has, and what keeps other workers from it.
pub struct Claim {
    pub port: u16,
    listeners: Vec<TcpListener>,
}

impl Claim {
    /// For a server: the first of these that is free.
    pub fn any(ports: impl Iterator<Item = u16>) -> io::Result<Claim> {
        ports.enumerate().find_map(|(tried, port)| Self::of(port, tried < FRESH_TRIES)).ok_or_else(none_is_free)
    }

    /// For a client, whose outcome may depend on the port. So workers take turns at the `wanted` one, or, if that is
    /// the user's, all at the same other one that `fits`.
    pub fn in_turn(wanted: u16, fits: impl Fn(&u16) -> bool, patience: Duration) -> io::Result<Claim> {
        let (began, place) = (Instant::now(), wanted + CLAIM_OFFSET);
        let turn = loop {
            match TcpListener::bind((Ipv4Addr::LOCALHOST, place)) {
                Ok(turn) => break turn,
                Err(_) if began.elapsed() < patience => std::thread::sleep(ASK_EVERY),
                Err(error) => return Err(io::Error::other(format!("runs take turns through port {place}: {error}"))),
            }
        };
        let mut claim = match is_free(wanted, false) {
            true => Claim { port: wanted, listeners: Vec::new() },
            false => PORTS.rev().filter(fits).find_map(|port| Self::of(port, false)).ok_or_else(none_is_free)?,
        };
        claim.listeners.push(turn);
        Ok(claim)
    }

    fn of(port: u16, must_be_fresh: bool) -> Option<Claim> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port + CLAIM_OFFSET)).ok()?;
        is_free(port, must_be_fresh).then(|| Claim { port, listeners: vec![listener] })
    }
}

fn none_is_free() -> io::Error {
    io::Error::other(format!("no port from {} to {} is free", PORTS.start, PORTS.end - 1))
}

fn is_free(port: u16, must_be_fresh: bool) -> bool {
    let everywhere = [IpAddr::from(Ipv4Addr::UNSPECIFIED), Ipv6Addr::UNSPECIFIED.into()];
    !everywhere.into_iter().any(|address| is_taken(SocketAddr::new(address, port), must_be_fresh))
}

fn is_taken(address: SocketAddr, must_be_fresh: bool) -> bool {
    let family = if address.is_ipv4() { AddressFamily::Inet } else { AddressFamily::Inet6 };
    let strictly = || {
        let probe = socket(family, SockType::Stream, SockFlag::SOCK_CLOEXEC, None)?;
        bind(probe.as_raw_fd(), &SockaddrStorage::from(address))
    };
    let bound = if must_be_fresh { strictly().map_err(io::Error::from) } else { TcpListener::bind(address).map(drop) };
    // A machine may have no IPv6.
    bound.is_err_and(|error| address.is_ipv4() || error.kind() == io::ErrorKind::AddrInUse)
}

/// What the gate knows of the present run's port. 0 is none.
#[derive(Default)]
pub struct Lease {
    pub port: AtomicU16,
    pub wanted: AtomicU16,
    /// The run has asked for the wanted port, and has another.
    pub was_missed: AtomicBool,
}

/// Answers `connect` as a private loopback would. Landlock refuses the same, but in words that no program expects, and
/// it cannot follow the browser from port to port.
pub fn approve(call: &Call, lease: &Lease) -> io::Result<Reply> {
    let mut raw = [0; size_of::<libc::sockaddr_in6>()];
    call.read(1, &mut raw)?;
    let [f0, f1, p0, p1, a, b, c, d, long @ .., _, _, _, _] = raw;
    let address: IpAddr = match i32::from(u16::from_ne_bytes([f0, f1])) {
        libc::AF_INET => [a, b, c, d].into(),
        libc::AF_INET6 => Ipv6Addr::from(long).to_canonical(),
        // It ends a connection.
        libc::AF_UNSPEC => return Ok(Reply::Proceed),
        _ => return Err(Errno::ECONNREFUSED.into()),
    };
    match u16::from_be_bytes([p0, p1]) {
        _ if !address.is_loopback() && !address.is_unspecified() => Err(Errno::ENETUNREACH.into()),
        0 => Err(Errno::ECONNREFUSED.into()),
        port if port == lease.port.load(Relaxed) => Ok(Reply::Proceed),
        port => {
            lease.was_missed.fetch_or(port == lease.wanted.load(Relaxed), Relaxed);
            Err(Errno::ECONNREFUSED.into())
        }
    }
}
