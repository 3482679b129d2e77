//! One daemon for each home: its lock, its pid file, and stopping it.

use std::fs::{File, OpenOptions, TryLockError};
use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crewline_protocol::ops::{OpName, Status};
use crewline_protocol::{Code, Error, Result};
use crewline_station::sys::files::read_optional;
use tokio::time::sleep;

use super::LastRun;
use crate::client::Local;

/// How long a daemon that is starting or ending gets to be done with that.
const TIMEOUT: Duration = Duration::from_secs(4);
/// A daemon that is stopping first ends its headless turns.
const STOP_TIMEOUT: Duration = Duration::from_secs(12);
const POLL: Duration = Duration::from_millis(5);

/// The lock that makes a process the daemon. The kernel frees it however the process ends.
pub struct Ownership {
    lock: File,
}

impl Ownership {
    pub async fn take(local: &Local) -> Result<Self> {
        let (path, deadline) = (local.home.daemon_lock(), Instant::now() + TIMEOUT);
        let lock = open_lock(&path)?;
        while !try_lock(&lock, &path)? {
            let pid = match local.status(OpName::GetStatus).await {
                Ok(Some(status)) => status.pid.map(|pid| pid.to_string()),
                Ok(None) if Instant::now() < deadline => {
                    sleep(POLL).await;
                    continue;
                }
                _ => read_optional(&LastRun::load(&local.home)?.pid_file(&local.home))?,
            };
            let pid = pid.unwrap_or_else(|| "unknown".into());
            return Err(Error::new(
                Code::DaemonRunning,
                format!("daemon already running pid={}", pid.trim()),
            ));
        }
        Ok(Self { lock })
    }

    /// False once the lock's file is deleted, after which another daemon could start.
    pub fn is_held(&self) -> bool {
        self.lock.metadata().is_ok_and(|metadata| metadata.nlink() > 0)
    }

    /// Resolves when it is no longer held.
    pub async fn lost(&self) {
        while self.is_held() {
            sleep(Duration::from_secs(5)).await;
        }
    }
}

/// The status of the daemon, if one is running. It waits for one that holds the lock and has no
/// socket, which is starting, ending, or about to make a deleted socket again.
pub async fn find(local: &Local) -> Result<Option<Status>> {
    let (path, deadline) = (local.home.daemon_lock(), Instant::now() + TIMEOUT);
    loop {
        let status = local.status(OpName::GetStatus).await?;
        if status.is_some() || !path.exists() || try_lock(&open_lock(&path)?, &path)? {
            return Ok(status);
        }
        if Instant::now() > deadline {
            let cause = "a daemon or an import holds this home, and no socket answers";
            return Err(Error::new(Code::DaemonUnavailable, cause)
                .hint("Try again in a moment, or read daemon.log in the Crewline home."));
        }
        sleep(POLL).await;
    }
}

/// Stops the daemon and waits until it has let go. Gives what it was, if one was running.
pub async fn stop(local: &Local) -> Result<Option<Status>> {
    let path = local.home.daemon_lock();
    if !path.exists() {
        return Ok(None);
    }
    let (lock, deadline) = (open_lock(&path)?, Instant::now() + STOP_TIMEOUT);
    let mut stopped = None;
    while !try_lock(&lock, &path)? {
        // One that is still starting is asked again once it serves.
        match &stopped {
            None => stopped = local.status(OpName::StopDaemon).await?,
            Some(Status { pid, .. })
                if local.status(OpName::GetStatus).await?.is_some_and(|now| now.pid != *pid) =>
            {
                break;
            }
            Some(_) => {}
        }
        if Instant::now() > deadline {
            return Err(Error::new(Code::DaemonUnavailable, "the daemon did not stop in time"));
        }
        sleep(POLL).await;
    }
    Ok(stopped)
}

pub fn open_lock(path: &Path) -> Result<File> {
    let mut options = OpenOptions::new();
    options
        .create(true)
        .append(true)
        .mode(0o600)
        .open(path)
        .map_err(|cause| Error::file("open", path, cause))
}

pub fn try_lock(lock: &File, path: &Path) -> Result<bool> {
    match lock.try_lock() {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(cause)) => Err(Error::file("lock", path, cause)),
    }
}

/// It is removed at a clean end, so one that outlives its daemon shows a crash.
pub struct PidFile(PathBuf);

impl PidFile {
    pub fn write(path: PathBuf) -> Result<Self> {
        let written = std::fs::write(&path, format!("{}\n", std::process::id()));
        written.map_err(|cause| Error::file("write", &path, cause)).map(|()| Self(path))
    }
}

impl Drop for PidFile {
    fn drop(&mut self) {
        let _ = std::fs::remove_file(&self.0);
    }
}
