//! The bridge's standing connection to the daemon, by which its seat joins and its wakes arrive.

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

/// How long a call or the handshake waits to be attached. Some clients allow a server 1.5 s.
const TIMEOUT: Duration = Duration::from_secs(1);
const INITIAL_BACKOFF: Duration = Duration::from_millis(50);
const MAX_BACKOFF: Duration = Duration::from_secs(1);

#[derive(Default)]
pub struct Attachment {
    is_attached: watch::Sender<bool>,
    /// A call needs the daemon, so it is to be started even if someone stopped it.
    wanted: Notify,
    /// The daemon has said that it cannot wake this bridge's client.
    must_fetch: AtomicBool,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum FromDaemon {
    Post(Post),
    /// Its last word, when it stops or makes way for another.
    Goodbye(Response),
    Other(serde::de::IgnoredAny),
}

impl Attachment {
    /// Gives the attachment a moment to be made. Calls work without it.
    pub async fn ready(&self, client: &Client) {
        if client.remote.is_none() && !*self.is_attached.borrow() {
            self.wanted.notify_waiters();
            let _ = timeout(TIMEOUT, self.is_attached.subscribe().wait_for(|it| *it)).await;
        }
    }

    /// How this bridge's model gets its mail.
    pub fn wording(&self, client: &Client) -> Wording {
        if client.context.token.clone().is_some_and(|token| !Who::Token(token).is_a_turn()) {
            Wording::Pulls { max_wait: ToolLimits::DEFAULT.max_wait, must_register: false }
        } else if self.must_fetch.load(Ordering::SeqCst) && client.context.token.is_none() {
            Wording::Fetches
        } else {
            Wording::Woken
        }
    }

    /// Stays attached for ever, through any number of daemons.
    pub async fn keep(&self, client: &Client, channel: Option<&Channel>) {
        if client.remote.is_some() {
            return std::future::pending().await;
        }
        let (results, mut posted) = mpsc::unbounded_channel();
        let mut route = clients::bridge_route(&results);
        let (mut may_start, mut pause) = (true, INITIAL_BACKOFF);
        loop {
            let connection = match may_start {
                true => client.local.connect_or_start().await.ok(),
                false => client.local.connect().await.ok().flatten(),
            };
            let mut is_due_a_start = false;
            if let Some(mut connection) = connection {
                match connection.ask(&client.context, Ask::Attach).await {
                    Some(Response::Done { output, .. }) => {
                        self.must_fetch.store(output["is_woken"] == false, Ordering::SeqCst);
                        self.is_attached.send_replace(true);
                        let has_parted =
                            carry(connection, route.as_mut(), channel, &mut posted).await;
                        self.is_attached.send_replace(false);
                        // A daemon that is stopping still has its pid file, as a crashed one does.
                        is_due_a_start = !has_parted && has_crashed(client);
                        pause = INITIAL_BACKOFF;
                    }
                    // It is making way for this binary.
                    Some(Response::Failed(error)) => {
                        is_due_a_start = error.code == Code::DaemonRestarting
                    }
                    None => is_due_a_start = has_crashed(client),
                }
            }
            may_start = timeout(pause, self.wanted.notified()).await.is_ok() || is_due_a_start;
            pause = MAX_BACKOFF.min(pause * 2);
        }
    }
}

/// Posts wakes until the connection ends. Gives whether the daemon ended it on purpose.
async fn carry(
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
            // If the daemon has gone, reading says how.
            let _ = wire::write(&mut writing, &result).await;
        }
        std::future::pending().await
    };
    tokio::select! {
        has_parted = post => has_parted,
        never = report => never,
    }
}

/// Whether the daemon died, and nobody else is going to bring it back.
fn has_crashed(client: &Client) -> bool {
    let home = &client.local.home;
    LastRun::load(home).is_ok_and(|last| last.automatic && last.pid_file(home).exists())
}
