//! The protocol of the daemon's Unix socket: one JSON value per line.
//!
//! A connection carries one [`Request`] and its [`Response`]. Closing it early cancels a wait. An
//! older bridge can outlive an upgrade, so fields are only ever added, with defaults.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crewline_protocol::ops::{call_too_large, is_large_result, parse_json};
use crewline_protocol::{Code, Error, Result, WakeId, limits};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::io::{
    AsyncBufRead, AsyncBufReadExt, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader,
};
use tokio::net::UnixStream;

use crate::home::folder;

/// The variable that names the client to its bridge, for a client that gives no name of its own over MCP.
pub const CLIENT_VAR: &str = "CREWLINE_CLIENT";

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Request {
    /// The caller's version. A newer caller may replace the daemon.
    pub version: String,
    pub context: Context,
    pub ask: Ask,
    /// Whether the caller can read [`Progress`] lines before the response.
    #[serde(default)]
    pub takes_progress: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ask {
    Call {
        op: String,
        input: Value,
    },
    /// The input that a client gave a hook. The output is what the hook should print.
    Hook(Value),
    /// Keeps the connection open, for [`Post`]s one way and [`Posted`] the other.
    Attach,
    /// Keeps the connection open, for messages between a client's plugin and the daemon.
    Plugin,
}

/// What a caller reports about itself. It can choose among the identities that its process allows.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Context {
    pub via: Via,
    pub cwd: String,
    pub token: Option<String>,
    pub name: Option<String>,
    pub team: Option<String>,
    /// Whether `CREWLINE_JOIN=0` is set.
    pub stays_out: bool,
    /// The Codex thread that made this tool call, or the session that a plugin belongs to.
    pub thread: Option<String>,
    /// The `channel_session_id` of a bridge that was started with `--channel`.
    pub channel: Option<String>,
    /// The name that a bridge's client gave itself, in the bridge's entry or over MCP.
    pub client_name: Option<String>,
    /// The caller's variables that a client sets or is configured by. None is a secret.
    pub vars: BTreeMap<String, String>,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Via {
    #[default]
    Command,
    Bridge,
    Hook,
}

impl Context {
    /// Builds the context of a process in `cwd`, reading variables with `var`. `vars` is left
    /// empty.
    pub fn new(via: Via, cwd: PathBuf, var: impl Fn(&str) -> Option<String>) -> Self {
        let var = |name: &str| var(name).filter(|value| !value.trim().is_empty());
        let is_off =
            |value: String| matches!(value.to_lowercase().trim(), "0" | "false" | "off" | "no");
        Self {
            via,
            cwd: cwd.to_string_lossy().into_owned(),
            token: var("CREWLINE_TOKEN").map(|token| token.trim().to_owned()),
            name: var("CREWLINE_NAME"),
            team: var("CREWLINE_TEAM"),
            stays_out: var("CREWLINE_JOIN").is_some_and(is_off),
            thread: None,
            channel: None,
            client_name: var(CLIENT_VAR),
            vars: BTreeMap::new(),
        }
    }

    pub(crate) fn folder(&self) -> crewline_protocol::Folder {
        folder::of(self.cwd.as_ref())
    }

    pub fn var(&self, name: &str) -> Option<&str> {
        self.vars.get(name).map(String::as_str)
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Response {
    /// A successful result. If `confirm` is set, the output holds mail. The mail stays unread until
    /// the caller has passed it on and sent [`Confirm`], which gets its own response.
    Done {
        output: Value,
        confirm: bool,
    },
    Failed(Error),
}

/// What a slow call is doing. It is repeated every few seconds to show that the daemon is alive.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Progress {
    /// `None` once the slow part is over.
    pub progress: Option<String>,
}

impl Progress {
    /// Parses a progress line. A [`Response`] line, which can be very large, is rejected unparsed.
    pub fn parse(line: &[u8]) -> Option<Self> {
        line.starts_with(br#"{"progress":"#).then(|| serde_json::from_slice(line).ok())?
    }
}

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct Confirm {
    pub ack: bool,
}

/// A wake for a bridge to post to its client.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Post {
    pub wake: WakeId,
    pub text: String,
    /// The conversation that the wake is for, if the client should check that.
    #[serde(default)]
    pub conversation: Option<String>,
    /// Whether the wake is for the bridge's channel rather than the client's inbox. A channel wake
    /// gets no [`Posted`] reply.
    #[serde(default)]
    pub is_for_channel: bool,
}

/// The result of a [`Post`]. A failure can follow a success, if the client reports one later.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Posted {
    pub wake: WakeId,
    pub failure: Option<Failure>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub reason: String,
    /// Whether the client's own setting refused the wake.
    pub refused: bool,
    /// Whether the route works, but the client needs more time between wakes.
    #[serde(default)]
    pub is_too_soon: bool,
    /// The error code for a caller that is waiting on this wake.
    #[serde(default)]
    pub code: Option<Code>,
}

impl Failure {
    pub fn new(reason: impl Into<String>) -> Self {
        Self { reason: reason.into(), refused: false, is_too_soon: false, code: None }
    }
}

pub fn encode(value: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(value).expect("wire types have string keys");
    line.push(b'\n');
    line
}

pub async fn write(
    to: &mut (impl AsyncWrite + Unpin),
    value: &impl Serialize,
) -> std::io::Result<()> {
    to.write_all(&encode(value)).await
}

/// Reads the next value, or `None` once the other side has disconnected. Not cancel-safe.
pub async fn read<T: DeserializeOwned>(
    from: &mut (impl AsyncBufRead + Unpin),
) -> Result<Option<T>> {
    let mut line = Vec::new();
    let read = from.take(limits::CALL_BYTES as u64 + 1).read_until(b'\n', &mut line).await;
    match read {
        Ok(_) if line.ends_with(b"\n") => parse_json(&line).map(Some),
        Ok(bytes) if bytes > limits::CALL_BYTES => Err(call_too_large()),
        Ok(0) | Err(_) => Ok(None),
        Ok(_) => Err(Error::new(Code::InvalidJson, "the request ends before its line does")),
    }
}

/// The daemon's end of a connection.
pub type Connection = BufReader<UnixStream>;

/// The process at the other end of a connection.
pub struct Peer {
    /// The peer's pid, as reported by the kernel.
    pub pid: Option<u32>,
    pub context: Context,
}

/// Sends a successful response. Write errors are ignored: a caller that has disconnected has
/// confirmed nothing, so there is nothing to undo.
pub async fn say(connection: &mut Connection, output: Value, confirm: bool) {
    let is_large = is_large_result(&output);
    let encode = move || encode(&Response::Done { output, confirm });
    let line = match is_large {
        true => tokio::task::spawn_blocking(encode).await.unwrap_or_default(),
        false => encode(),
    };
    let _ = connection.write_all(&line).await;
}

pub fn unknown_caller(cause: &str) -> Error {
    Error::new(Code::UnknownCaller, format!("cannot tell who is calling: {cause}"))
}
