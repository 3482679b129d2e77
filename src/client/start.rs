//! Starting the daemon on demand.

use std::os::fd::OwnedFd;
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::time::Duration;

use crewline_protocol::{Code, Error, Result};
use jiff::Timestamp;
use tokio::io::AsyncReadExt;
use tokio::net::UnixStream;
use tokio::time::{sleep, timeout};

use super::{Connection, Local};
use crate::daemon::{LastRun, open_lock, try_lock};

const START_TIMEOUT: Duration = Duration::from_secs(5);
const POLL: Duration = Duration::from_millis(5);

/// When this process first started a daemon, if it has.
pub static STARTED_A_DAEMON_AT: OnceLock<Timestamp> = OnceLock::new();

/// The environment variables that every daemon inherits. The rest are dropped, because they can
/// hold sessions and secrets.
const KEPT_VARS: &[&str] = &[
    "HOME",
    "PATH",
    "LANG",
    "TMPDIR",
    "TMUX_TMPDIR",
    "TZ",
    "XDG_CONFIG_HOME",
    // These are needed to show desktop alerts.
    "DBUS_SESSION_BUS_ADDRESS",
    "DISPLAY",
    "WAYLAND_DISPLAY",
    "XDG_RUNTIME_DIR",
];

/// The variables needed to reach a remote hub. A proxy's address can hold a password, so only a
/// daemon with a remote hub inherits them.
const NETWORK_VARS: &[&str] = &[
    "HTTPS_PROXY",
    "https_proxy",
    "HTTP_PROXY",
    "http_proxy",
    "ALL_PROXY",
    "all_proxy",
    "NO_PROXY",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
];

impl Local {
    pub async fn connect_or_start(&self) -> Result<Connection> {
        if let Some(connection) = self.connect().await? {
            return Ok(connection);
        }
        if !self.may_start {
            return Err(Error::new(Code::DaemonUnavailable, "the daemon is not running")
                .hint("Any command starts it."));
        }
        timeout(START_TIMEOUT, self.start()).await.unwrap_or_else(|_| {
            let log = self.home.log();
            Err(Error::new(Code::DaemonUnavailable, "the daemon did not start within 5 s")
                .hint(format!("Read {}, or run `crewline daemon` to see why.", log.display())))
        })
    }

    /// Starts the daemon and connects. If several callers race, one starts it and the rest wait for
    /// its socket.
    async fn start(&self) -> Result<Connection> {
        self.home.create()?;
        let lock = open_lock(&self.home.start_lock())?;
        loop {
            let is_our_turn = try_lock(&lock, &self.home.start_lock())?;
            if let Some(connection) = self.connect().await? {
                return Ok(connection);
            }
            if is_our_turn {
                self.spawn().await?;
                if let Some(connection) = self.connect().await? {
                    return Ok(connection);
                }
            }
            sleep(if is_our_turn { 20 * POLL } else { POLL }).await;
        }
    }

    /// Spawns the daemon and waits until it is serving or has exited. A daemon that fails to start
    /// writes the error to its standard output.
    async fn spawn(&self) -> Result<()> {
        let failed = |cause| {
            Error::new(Code::DaemonUnavailable, format!("the daemon could not be started: {cause}"))
        };
        let program = self.program()?;
        STARTED_A_DAEMON_AT.get_or_init(Timestamp::now);
        let is_hub_elsewhere = self.home.pairing().exists()
            || LastRun::load(&self.home).is_ok_and(|flags| flags.hub.is_some());
        let kept = KEPT_VARS.iter().chain(NETWORK_VARS.iter().filter(|_| is_hub_elsewhere));
        let (ours, theirs) = std::os::unix::net::UnixStream::pair().map_err(failed)?;
        let mut launcher = Command::new(program)
            .args(["daemon", "--automatic", "--detach", "--home"])
            .arg(self.home.path())
            .env_clear()
            .envs(kept.filter_map(|name| Some((name, std::env::var_os(name)?))))
            .current_dir("/")
            .stdin(Stdio::null())
            .stdout(OwnedFd::from(theirs))
            .stderr(Stdio::null())
            .spawn()
            .map_err(failed)?;
        // The launcher exits as soon as it has started the daemon.
        launcher.wait().map_err(failed)?;

        let mut report = Vec::new();
        ours.set_nonblocking(true).map_err(failed)?;
        UnixStream::from_std(ours)
            .map_err(failed)?
            .read_to_end(&mut report)
            .await
            .map_err(failed)?;
        match serde_json::from_slice::<Error>(&report) {
            Ok(error) if error.code != Code::DaemonRunning => Err(error),
            _ => Ok(()),
        }
    }
}
