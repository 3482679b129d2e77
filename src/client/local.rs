//! The daemon's Unix socket, from the caller's side.

use std::io::ErrorKind;
use std::path::PathBuf;
use std::time::Duration;

use crewline_protocol::ops::{OpName, Status};
use crewline_protocol::{Code, Error, Result};
use crewline_station::home::Home;
use crewline_station::link::wire::{self, Ask, Confirm, Context, Progress, Request, Response};
use rustix::io::Errno;
use serde_json::{Value, json};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::net::UnixStream;

use super::{Failure, Receipt, Reply, typed};
use crate::package::copy;

const STATUS_TIMEOUT: Duration = Duration::from_secs(5);

#[derive(Clone)]
pub struct Local {
    pub home: Home,
    /// Whether a call starts the daemon if none is running.
    pub may_start: bool,
    /// This binary's path at start-up. A daemon is started from whichever binary is at that path
    /// later.
    program: Option<PathBuf>,
}

pub struct Connection(pub BufReader<UnixStream>);

impl Local {
    pub fn new(home: Home) -> Self {
        Self { home, may_start: true, program: std::env::current_exe().ok() }
    }

    /// Returns the binary to start a daemon from. Falls back to the home's copy if the package has
    /// since been deleted.
    pub fn program(&self) -> Result<PathBuf> {
        let mut paths = self.program.clone().into_iter().chain([copy::path(&self.home)]);
        paths.find(|path| path.exists()).ok_or_else(|| {
            Error::new(Code::DaemonUnavailable, "this binary has been moved or deleted")
                .hint("Run `crewline install` again, and restart this window.")
        })
    }

    /// Returns a path that turns can use to run Crewline for as long as this process lives.
    pub fn stable_program(&self) -> Result<PathBuf> {
        copy::stable_path(&self.home).map_or_else(|| self.program(), Ok)
    }

    /// Connects to the daemon. Returns `None` if no daemon is listening.
    pub async fn connect(&self) -> Result<Option<Connection>> {
        let link = self.home.socket();
        let path = std::fs::read_link(&link).unwrap_or(link);
        let stream = loop {
            match UnixStream::connect(&path).await {
                Ok(stream) => break stream,
                // The socket's accept queue is full.
                Err(cause) if cause.kind() == ErrorKind::WouldBlock => {
                    tokio::time::sleep(Duration::from_millis(5)).await;
                }
                Err(cause) if Errno::from_io_error(&cause) == Some(Errno::PERM) => {
                    return Err(sandboxed());
                }
                Err(cause) if cause.kind() == ErrorKind::PermissionDenied => {
                    return Err(Error::file("connect to", &path, cause));
                }
                Err(_) => return Ok(None),
            }
        };
        // Check the peer's user: a link left by a dead daemon can point into a shared folder, where
        // any user could listen.
        let (ours, theirs) =
            (rustix::process::geteuid().as_raw(), stream.peer_cred().map(|it| it.uid()));
        let is_ours = theirs.is_ok_and(|theirs| theirs == ours);
        Ok(is_ours.then(|| Connection(BufReader::new(stream))))
    }

    pub(super) async fn call(
        &self,
        context: &Context,
        op: OpName,
        input: &Value,
        on_progress: &(dyn Fn(Option<String>) + Sync),
    ) -> Result<Reply, Failure> {
        let mut connection = self.connect_or_start().await.map_err(Failure::Refused)?;
        let ask = Ask::Call { op: op.to_string(), input: input.clone() };
        match connection.ask_with_progress(context, ask, on_progress).await {
            Some(Response::Done { output, confirm: true }) => {
                Ok(Reply { output, receipt: Receipt::OnSocket(connection) })
            }
            Some(Response::Done { output, .. }) => {
                Ok(Reply { output, receipt: Receipt::NoneNeeded })
            }
            Some(Response::Failed(error)) => Err(Failure::Refused(error)),
            None => Err(Failure::CutOff("it keeps closing the connection mid-call".into())),
        }
    }

    /// Calls `get_status` or `stop_daemon` without starting a daemon. Returns `None` if none is
    /// running.
    pub async fn status(&self, op: OpName) -> Result<Option<Status>> {
        let ask = async {
            let Some(mut connection) = self.connect().await? else { return Ok(None) };
            match connection
                .ask(&Context::default(), Ask::Call { op: op.to_string(), input: json!({}) })
                .await
            {
                Some(Response::Done { output, .. }) => typed(&output).map(Some),
                Some(Response::Failed(error)) => Err(error),
                None => Ok(None),
            }
        };
        tokio::time::timeout(STATUS_TIMEOUT, ask).await.unwrap_or_else(|_| {
            Err(Error::new(Code::DaemonUnavailable, "the daemon is running and does not answer")
                .hint(
                    "End it with `kill`: its pid is in daemon.pid in the Crewline home. No \
                     accepted mail is lost.",
                ))
        })
    }
}

impl Connection {
    /// Sends a request and reads the response. Returns `None` if the connection closes first.
    pub async fn ask(&mut self, context: &Context, ask: Ask) -> Option<Response> {
        self.ask_with_progress(context, ask, &drop).await
    }

    async fn ask_with_progress(
        &mut self,
        context: &Context,
        ask: Ask,
        on_progress: &(dyn Fn(Option<String>) + Sync),
    ) -> Option<Response> {
        let (version, context) = (crate::version().into(), context.clone());
        let request = Request { version, context, ask, takes_progress: true };
        // A write error is ignored, because the daemon can refuse a large request and close the
        // connection before all of it is written.
        let _ = wire::write(&mut self.0, &request).await;
        self.response(on_progress).await
    }

    /// Reads the response, passing on any progress lines before it. Unlike a request, a response
    /// has no size limit, because each of a group's answers can be a megabyte.
    async fn response(
        &mut self,
        on_progress: &(dyn Fn(Option<String>) + Sync),
    ) -> Option<Response> {
        loop {
            let mut line = Vec::new();
            self.0.read_until(b'\n', &mut line).await.ok()?;
            match Progress::parse(&line) {
                Some(Progress { progress }) => on_progress(progress),
                None => return serde_json::from_slice(&line).ok(),
            }
        }
    }

    pub(super) async fn confirm(mut self, ack: bool) {
        if wire::write(&mut self.0, &Confirm { ack }).await.is_ok() {
            self.response(&drop).await;
        }
    }
}

pub(super) fn sandboxed() -> Error {
    Error::new(Code::SandboxDenied, "a sandbox forbids this command to open sockets")
}
