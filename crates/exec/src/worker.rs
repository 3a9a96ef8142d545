//! A worker process: both its main loop, and the handle by which a runner holds it.

use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::net::UnixStream;
use std::path::PathBuf;
use std::process::Child;
use std::time::Duration;

use anyhow::{Context, Result, anyhow};
use sandbox::{self, Jail, Tier};
use wait_timeout::ChildExt;

use super::harness::{Drivers, Harness, Loaded};
use super::protocol::{Answer, Link, Order, Ready, Setup};

/// A worker that is silent for this long past a run's own limits is taken for dead.
const SILENCE: Duration = Duration::from_secs(60);

/// The main loop of a worker process, or the work of a stand-in or a keeper. Returns its exit status.
pub fn serve(drivers: Drivers) -> i32 {
    if let Some(status) = super::capture::serve().or_else(super::keeper::keep) {
        return status;
    }
    // A panic is reported by the runner, as a worker that died.
    std::panic::set_hook(Box::new(|_| {}));
    i32::from(serve_until_closed(drivers).is_err())
}

fn serve_until_closed(drivers: Drivers) -> io::Result<()> {
    let socket = |descriptor: BorrowedFd| descriptor.try_clone_to_owned().map(UnixStream::from);
    let open = || io::Result::Ok(Link::new(socket(io::stdin().as_fd())?, socket(io::stdout().as_fd())?));
    // Entering the sandbox closes every descriptor above 2, so the link is opened twice.
    let mut setup: Setup = open()?.receive()?;
    // Inside, no file may grow past the runs' limit.
    let replicas = std::mem::take(&mut setup.subjects.replicas).into_iter().map(|replica| Loaded::new(&replica));
    let replicas = replicas.collect::<io::Result<Vec<_>>>()?;
    let kept = Vec::from_iter(replicas.iter().flat_map(Loaded::descriptors).map(|(own, _)| own));
    let entered = Jail::enter(&setup.plan, &kept);
    let mut link = open()?;
    let mut harness = match entered {
        Ok(jail) => Harness::new(jail, setup.subjects, replicas, drivers),
        Err(error) => return link.send(&Ready::Err(format!("{error:#}"))),
    };
    link.send(&Ready::Ok(harness.jail.folders.root.path.clone()))?;
    loop {
        let order: Order = link.receive()?;
        link.send(&harness.perform(&order))?;
    }
}

pub struct Worker {
    process: Child,
    link: Link,
    /// Its folder on the host, which it removes itself unless it is killed.
    host_folder: Option<PathBuf>,
    patience: Duration,
}

impl Worker {
    pub fn start(setup: &Setup) -> Result<Worker> {
        let pair = || UnixStream::pair().context("connect to a worker");
        let ((orders, stdin), (answers, stdout)) = (pair()?, pair()?);
        let started = sandbox::worker_command().stdin(OwnedFd::from(stdin)).stdout(OwnedFd::from(stdout)).spawn();
        let (process, link) = (started.context("start a worker")?, Link::new(answers, orders));
        let mut worker = Worker { process, link, host_folder: None, patience: Duration::ZERO };
        worker.be_patient(SILENCE)?;
        let ready: Ready =
            worker.link.send(setup).and_then(|()| worker.link.receive()).context("the worker died while setting up")?;
        let folder = ready.map_err(|reason| anyhow!(reason))?;
        worker.host_folder = (setup.plan.tier != Tier::Namespaces).then_some(folder);
        Ok(worker)
    }

    pub fn ask(&mut self, order: &Order) -> io::Result<Answer> {
        self.be_patient(SILENCE + order.timeout * 5 * order.case.steps.len() as u32)?;
        self.link.send(order)?;
        self.link.receive()
    }

    fn be_patient(&mut self, patience: Duration) -> io::Result<()> {
        if patience > self.patience {
            self.patience = patience;
            self.link.wait_at_most(patience)?;
        }
        Ok(())
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        self.link.close();
        if !matches!(self.process.wait_timeout(Duration::from_secs(1)), Ok(Some(_))) {
            let _ = self.process.kill();
            let _ = self.process.wait();
        }
        if let Some(folder) = &self.host_folder {
            let _ = sandbox::remove_tree(folder);
        }
    }
}
