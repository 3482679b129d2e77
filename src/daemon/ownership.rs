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

/// How long to wait for a daemon that is starting or exiting.
const TIMEOUT: Duration = Duration::from_secs(4);
/// How long to wait for a daemon to stop. It first has to end its headless turns.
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

    /// Whether the lock file still exists. Once it is deleted, another daemon could start.
    pub fn is_held(&self) -> bool {
        self.lock.metadata().is_ok_and(|metadata| metadata.nlink() > 0)
    }

    /// Resolves when the lock file has been deleted.
    pub async fn lost(&self) {
        while self.is_held() {
            sleep(Duration::from_secs(5)).await;
        }
    }
}

/// Returns the daemon's status, if one is running. Waits for a daemon that holds the lock but has
/// no socket, since it is starting, exiting, or about to recreate a deleted socket.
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

/// Stops the daemon and waits until it releases its lock. Returns its last status, if it was
/// running.
pub async fn stop(local: &Local) -> Result<Option<Status>> {
    let path = local.home.daemon_lock();
    if !path.exists() {
        return Ok(None);
    }
    let (lock, deadline) = (open_lock(&path)?, Instant::now() + STOP_TIMEOUT);
    let mut stopped = None;
    while !try_lock(&lock, &path)? {
        // A daemon that is still starting is asked again once it is serving.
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

/// The daemon's pid file. It is removed on a clean exit, so a leftover file indicates a crash.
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
