//! The bridge's long-lived connection to the daemon, which registers its seat and carries its
//! wakes.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crewline_protocol::mcp::{ToolLimits, Wording};
use crewline_protocol::{Code, Who};
use crewline_station::client::BridgeRoute;
use crewline_station::clients;
use crewline_station::link::wire::{self, Ask, Post, Posted, Response};
use serde::Deserialize;
use tokio::io::BufReader;
use tokio::sync::{Notify, mpsc, watch};
use tokio::time::timeout;

use super::channel::Channel;
use crate::client::{Client, Connection};
use crate::daemon::LastRun;

/// How long a call or the MCP handshake waits for the bridge to attach. Some clients give a server
/// only 1.5 s to start.
const TIMEOUT: Duration = Duration::from_secs(1);
const INITIAL_BACKOFF: Duration = Duration::from_millis(50);
const MAX_BACKOFF: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Attachment {
    is_attached: watch::Sender<bool>,
    /// Signalled when a call needs the daemon, which is then started even if someone stopped it.
    wanted: Notify,
    /// The daemon has said that it cannot wake this bridge's client.
    must_fetch: AtomicBool,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum FromDaemon {
    Post(Post),
    /// The daemon's final message, sent when it stops or is replaced.
    Goodbye(Response),
    Other(serde::de::IgnoredAny),
}

impl Attachment {
    /// Waits briefly for the bridge to attach. Calls still work if it does not.
    pub async fn ready(&self, client: &Client) {
        if client.remote.is_none() && !*self.is_attached.borrow() {
            self.wanted.notify_waiters();
            let _ = timeout(TIMEOUT, self.is_attached.subscribe().wait_for(|it| *it)).await;
        }
    }

    /// Returns the wording that tells this bridge's model how it gets its mail.
    pub fn wording(&self, client: &Client) -> Wording {
        if client.context.token.clone().is_some_and(|token| !Who::Token(token).is_turn()) {
            Wording::Pulls { max_wait: ToolLimits::DEFAULT.max_wait, must_register: false }
        } else if self.must_fetch.load(Ordering::SeqCst) && client.context.token.is_none() {
            Wording::Fetches
        } else {
            Wording::Woken
        }
    }

    /// Keeps the bridge attached, reconnecting across daemon restarts. Never returns.
    pub async fn keep_attached(&self, client: &Client, channel: Option<&Channel>) {
        if client.remote.is_some() {
            return std::future::pending().await;
        }
        let (results, mut posted) = mpsc::unbounded_channel();
        let mut route = clients::bridge_route(&client.context, results.clone());
        let (mut may_start, mut backoff) = (true, INITIAL_BACKOFF);
        loop {
            let connection = match may_start {
                true => client.local.connect_or_start().await.ok(),
                false => client.local.connect().await.ok().flatten(),
            };
            let mut should_start = false;
            if let Some(mut connection) = connection {
                match connection.ask(&client.context, Ask::Attach).await {
                    Some(Response::Done { output, .. }) => {
                        self.must_fetch.store(output["is_woken"] == false, Ordering::SeqCst);
                        self.is_attached.send_replace(true);
                        let closed_cleanly =
                            forward_wakes(connection, route.as_mut(), channel, &mut posted).await;
                        self.is_attached.send_replace(false);
                        // The pid file alone does not show a crash, because a daemon that is
                        // stopping still has one.
                        should_start = !closed_cleanly && has_crashed(client);
                        backoff = INITIAL_BACKOFF;
                    }
                    // A restarting daemon is exiting so that this binary can replace it.
                    Some(Response::Failed(error)) => {
                        should_start = error.code == Code::DaemonRestarting
                    }
                    None => should_start = has_crashed(client),
                }
            }
            may_start = timeout(backoff, self.wanted.notified()).await.is_ok() || should_start;
            backoff = MAX_BACKOFF.min(backoff * 2);
        }
    }
}

/// Forwards wakes until the connection ends. Returns whether the daemon closed it on purpose.
async fn forward_wakes(
    connection: Connection,
    mut route: Option<&mut Box<dyn BridgeRoute>>,
    channel: Option<&Channel>,
    posted: &mut mpsc::UnboundedReceiver<Posted>,
) -> bool {
    let (reading, mut writing) = tokio::io::split(connection.0);
    let mut reading = BufReader::new(reading);
    let post = async {
        while let Ok(Some(message)) = wire::read(&mut reading).await {
            match (message, &mut route) {
                (FromDaemon::Post(post), _) if post.is_for_channel => {
                    channel.into_iter().for_each(|it| it.post(post.clone()))
                }
                (FromDaemon::Post(post), Some(route)) => route.post(post).await,
                (FromDaemon::Goodbye(Response::Failed(_)), _) => return true,
                _ => {}
            }
        }
        false
    };
    let report = async {
        while let Some(result) = posted.recv().await {
            // A write error is ignored: the read side finds out why the daemon has gone.
            let _ = wire::write(&mut writing, &result).await;
        }
        std::future::pending().await
    };
    tokio::select! {
        closed_cleanly = post => closed_cleanly,
        never = report => never,
    }
}

/// Whether an automatically started daemon crashed. Nothing else will restart such a daemon.
fn has_crashed(client: &Client) -> bool {
    let home = &client.local.home;
    LastRun::load(home).is_ok_and(|last| last.automatic && last.pid_file(home).exists())
}
