//! Calling operations: on this machine's daemon, or over HTTP on the hub in `CREWLINE_HUB`.

mod http;
mod local;
mod long_poll;
mod pairing;
mod remote;
mod start;

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use crewline_protocol::ops::{Op, OpName, to_json};
use crewline_protocol::{Code, Error, Result};
use crewline_station::home::Home;
use crewline_station::link::wire::{Context, Via};
use crewline_station::{attach, clients};
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::sync::{Notify, watch};

pub use self::http::{base_address, http_client, parse_url, root_cause};
pub use self::local::{Connection, Local};
use self::long_poll::LongPoll;
pub use self::pairing::About;
pub use self::remote::Remote;
pub use self::start::STARTED_A_DAEMON_AT;

/// How long a call may go with no answer and no progress, on top of the wait that it asked for.
const TIMEOUT: Duration = Duration::from_secs(15);
/// How many times in a row a call may be cut off before it gives up.
const MAX_ATTEMPTS: u32 = 10;

#[derive(Clone)]
pub struct Client {
    pub local: Local,
    pub remote: Option<Arc<Remote>>,
    pub context: Context,
    /// A private certificate authority for the hub's certificate.
    pub ca: Option<PathBuf>,
    /// The value of `--team`.
    team: Option<String>,
    /// The slow step that the daemon last reported for the current call.
    step: Arc<watch::Sender<Option<String>>>,
}

/// An operation's output. Any mail in it stays unread until [`Reply::confirm`].
pub struct Reply {
    pub output: Value,
    receipt: Receipt,
}

enum Receipt {
    NoneNeeded,
    OnSocket(Connection),
    /// A hub marks mail read as it sends it, and keeps showing it until it is acknowledged.
    OverHttp(Box<Client>),
}

/// How one attempt at a call failed.
enum Failure {
    Refused(Error),
    /// The connection ended with no answer, so the call may or may not have run.
    CutOff(String),
    /// A proxy answered 502 or 504 instead of the hub. The call may or may not have run.
    Proxy(String),
}

impl Client {
    pub fn new(
        home: Home,
        via: Via,
        team: Option<String>,
        hub: Option<String>,
        ca: Option<PathBuf>,
    ) -> Result<Self> {
        let var = |name: &str| std::env::var(name).ok();
        // A shell can be left in a folder that has been deleted.
        let cwd =
            std::env::current_dir().ok().or_else(|| Some(var("PWD")?.into())).unwrap_or_default();
        let hub = hub.or_else(|| var("CREWLINE_HUB")).filter(|url| !url.trim().is_empty());
        let ca = ca.or_else(|| Remote::saved_authority(hub.as_deref()?, &home));
        let remote = hub.map(|url| Remote::new(&url, ca.as_deref()).map(Arc::new)).transpose()?;
        let (local, context) = (Local::new(home), clients::context_of(via, cwd, var));
        Ok(Self { local, remote, context, ca, team, step: Arc::default() })
    }

    /// The slow step that the current call is in, if any.
    pub fn step(&self) -> Option<String> {
        self.step.borrow().clone()
    }

    /// Returns a client for this machine's daemon, ignoring `CREWLINE_HUB`.
    pub fn into_local(mut self) -> Self {
        if self.remote.take().is_some() {
            self.context.token = None;
        }
        self
    }

    pub fn in_team(&self, team: String) -> Self {
        Self { team: Some(team), ..self.clone() }
    }

    /// The team that `--team` or `CREWLINE_TEAM` names.
    pub fn named_team(&self) -> Option<&str> {
        self.team.as_deref().or(self.context.team.as_deref())
    }

    /// Whether calls go to this home's daemon and it is not running, so that a call might start it.
    pub async fn is_own_daemon_down(&self) -> bool {
        let is_own = self.remote.as_ref().is_none_or(|it| it.is_daemon_of(&self.local.home));
        is_own && matches!(self.local.connect().await, Ok(None))
    }

    pub async fn call<I: Op>(&self, input: I) -> Result<(I::Output, Reply)> {
        let reply = self.call_raw(I::NAME, to_json(input)).await?;
        Ok((typed(&reply.output)?, reply))
    }

    /// Calls an operation with JSON input. Starts the daemon if needed, and retries if the daemon
    /// dies or is replaced.
    pub async fn call_raw(&self, op: OpName, mut input: Value) -> Result<Reply> {
        // A command that has `--key` always sends the field, as null if the flag is not given.
        let takes_key = input.get("key").is_some();
        if let Some(fields) = input.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
            if let Some(team) = &self.team {
                fields.entry("team").or_insert(team.as_str().into());
            }
            if op.entry().stores {
                fields.entry("key").or_insert_with(|| new_key().into());
            }
        }
        let mut attached = None;
        if self.remote.is_some() {
            // Calls to a remote hub bypass the station, so attachments are collected here.
            let (cwd, pid) = (self.context.cwd.as_ref(), Some(std::process::id()));
            attached = attach::add_to_message(op, &mut input, cwd, pid, &self.context).await?;
        }
        let (mut poll, mut tries) = (LongPoll::start(op, &input)?, 0);
        loop {
            let wait = poll.next_attempt(&mut input);
            let progress = Notify::new();
            let on_progress = |step| {
                self.step.send_replace(step);
                progress.notify_one();
            };
            let once = async {
                match &self.remote {
                    Some(remote) => remote.call(self, op, &input).await,
                    None => self.local.call(&self.context, op, &input, &on_progress).await,
                }
            };
            let tried = timeout_without_progress(wait + TIMEOUT, &progress, once).await;
            self.step.send_replace(None);
            let in_doubt = |error| in_doubt(error, &input, takes_key);
            let cause = match tried {
                Some(Ok(mut reply)) => {
                    if let Some(attached) = attached {
                        reply.output["attached"] = attached;
                    }
                    return Ok(reply);
                }
                Some(Err(Failure::Refused(error))) => match error.code {
                    Code::DaemonRestarting => error.message,
                    Code::DatabaseUnreachable => return Err(in_doubt(error)),
                    // The daemon may have lost its hub in the middle of the call.
                    Code::HubUnreachable if self.remote.is_none() => {
                        return Err(in_doubt(error));
                    }
                    _ => return Err(error),
                },
                Some(Err(Failure::CutOff(cause))) => cause,
                // These retries do not count as attempts. The deadline bounds them, however short
                // the proxy's timeout is.
                Some(Err(Failure::Proxy(_))) if poll.could_have_timed_out() => continue,
                Some(Err(Failure::Proxy(cause))) => {
                    return Err(in_doubt(self.no_answer_error(&cause)));
                }
                None => {
                    return Err(match self.unresponsive_hub_error().await {
                        Some(error) => in_doubt(error),
                        None => in_doubt(self.no_answer_error("it is not responding")),
                    });
                }
            };
            tries = if poll.attempt_time() > TIMEOUT { 1 } else { tries + 1 };
            if tries == MAX_ATTEMPTS {
                return Err(in_doubt(self.no_answer_error(&cause)));
            }
            tokio::time::sleep(Duration::from_millis(10) * tries).await;
        }
    }

    /// Blames the hub for a timeout if a paired daemon still answers status requests, since that
    /// daemon must be waiting for its hub.
    async fn unresponsive_hub_error(&self) -> Option<Error> {
        if self.remote.is_some() || !self.local.home.pairing().exists() {
            return None;
        }
        let hub = self.local.status(OpName::GetStatus).await.ok()??.device?.hub;
        Some(Error::new(Code::HubUnreachable, format!("the hub at {hub} is not responding")))
    }

    fn no_answer_error(&self, cause: &str) -> Error {
        match &self.remote {
            Some(remote) => remote.unreachable(cause),
            None => {
                Error::new(Code::DaemonUnavailable, format!("the daemon did not answer: {cause}"))
            }
        }
    }
}

/// Runs `work`, and returns `None` if it is not done within `limit`. Each notification of
/// `progress` restarts the timer.
async fn timeout_without_progress<T>(
    limit: Duration,
    progress: &Notify,
    work: impl Future<Output = T>,
) -> Option<T> {
    let mut work = std::pin::pin!(work);
    loop {
        tokio::select! {
            biased;
            done = &mut work => return Some(done),
            () = progress.notified() => {}
            () = tokio::time::sleep(limit) => return None,
        }
    }
}

/// Adds a hint that a call which stores something may have succeeded. The hint names the
/// idempotency key, which may be a generated one, only if the command accepts `--key`.
fn in_doubt(error: Error, input: &Value, takes_key: bool) -> Error {
    let advice = match input["key"].as_str() {
        None => return error,
        Some(key) if takes_key => format!("a retry with the key {key} does it at most once"),
        Some(_) => "check before you try again".to_owned(),
    };
    let hint = format!("It may yet have been done; {advice}. {}", error.hint);
    error.hint(hint)
}

impl Reply {
    /// Confirms that the mail has been passed on. With `ack`, it is also not delivered again.
    ///
    /// Errors are ignored, because the only consequence is that the mail is delivered again.
    pub async fn confirm(self, ack: bool) {
        let confirm = async {
            match self.receipt {
                Receipt::OnSocket(connection) => connection.confirm(ack).await,
                Receipt::OverHttp(client) if ack => {
                    remote::acknowledge(&client, &self.output).await
                }
                Receipt::OverHttp(_) | Receipt::NoneNeeded => {}
            }
        };
        let _ = tokio::time::timeout(TIMEOUT, confirm).await;
    }
}

pub fn typed<T: DeserializeOwned>(output: &Value) -> Result<T> {
    T::deserialize(output).map_err(Error::unreadable_answer)
}

/// Generates an idempotency key. It starts with the time, so that new keys go at the end of the
/// hub's index.
fn new_key() -> String {
    let now = jiff::Timestamp::now().as_millisecond();
    format!("{now:x}-{:x}-{:x}", std::process::id(), fastrand::u64(..))
}
