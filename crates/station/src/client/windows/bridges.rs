//! The daemon's side of the bridges that post wakes to their own client.
//!
//! The bridge posts instead of the daemon, because a client trusts its own child. Claude Code and
//! Qwen Code can hold a post from an outside process for the person to review.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crewline_protocol::{Result, WakeId};
use serde_json::json;
use tokio::sync::{mpsc, oneshot};

use crate::link::wire::{self, Connection, Failure, Post, Posted};
use crate::seats::channels::{self, ChannelPosts};
use crate::seats::courier;
use crate::seats::seat::Seat;
use crate::sys::process::Process;
use crate::util::lock;

type PostRequest = (Post, oneshot::Sender<Option<Failure>>);

#[derive(Default)]
pub struct Bridges {
    /// The connected bridges. A window has several if Crewline is also in its own list of MCP
    /// servers.
    attached: Mutex<Vec<Attached>>,
}

struct Attached {
    window: Process,
    has_inbox: bool,
    requests: mpsc::UnboundedSender<PostRequest>,
}

impl Bridges {
    pub fn add(&self, window: Process, has_inbox: bool) -> Bridge {
        let (sender, requests) = mpsc::unbounded_channel();
        let mut attached = lock(&self.attached);
        attached.retain(|bridge| !bridge.requests.is_closed());
        attached.push(Attached { window, has_inbox, requests: sender });
        Bridge { requests }
    }

    fn find<T>(&self, window: Process, take: impl FnOnce(&Attached) -> T) -> Option<T> {
        let attached = lock(&self.attached);
        let live = attached.iter().filter(|it| it.window == window && !it.requests.is_closed());
        live.max_by_key(|bridge| bridge.has_inbox).map(take)
    }

    /// Whether the window's bridge has an inbox socket. `None` if the window has no bridge.
    pub fn can_post(&self, window: Process) -> Option<bool> {
        self.find(window, |bridge| bridge.has_inbox)
    }

    pub async fn post(&self, window: Process, post: Post) -> Result<(), Failure> {
        let (sender, posted) = oneshot::channel();
        // If the bridge is missing or has gone, the sender is dropped and `posted` returns an
        // error.
        self.find(window, |bridge| bridge.requests.send((post, sender)).is_ok());
        posted
            .await
            .unwrap_or_else(|_| Some(Failure::new("its Crewline bridge has gone")))
            .map_or(Ok(()), Err)
    }
}

pub struct Bridge {
    requests: mpsc::UnboundedReceiver<PostRequest>,
}

impl Bridge {
    /// Sends posts to the bridge and reads their results, until the connection closes.
    pub async fn serve(
        mut self,
        connection: &mut Connection,
        mut channel: Option<ChannelPosts>,
        seat: impl Fn() -> Option<Arc<Seat>>,
    ) -> Result<()> {
        wire::say(connection, json!({ "is_woken": true }), false).await;
        let on_late_failure = |wake: WakeId, failure: Failure| {
            let Some(seat) = seat() else { return };
            // Do not fall back to typing, which would bypass the client's own rate limit.
            seat.routes().unconfirmed.take_if(|_| failure.is_too_soon);
            tokio::spawn(
                async move { seat.report_or_log(vec![courier::failed(wake, failure)]).await },
            );
        };
        let (reading, mut writing) = tokio::io::split(connection);
        let mut reading = tokio::io::BufReader::new(reading);
        let unanswered = Mutex::new(HashMap::new());
        let send = async {
            loop {
                let post = tokio::select! {
                    Some((post, posted)) = self.requests.recv() => {
                        lock(&unanswered).insert(post.wake, posted);
                        post
                    }
                    Some(post) = channels::next(&mut channel) => post,
                    else => break,
                };
                if wire::write(&mut writing, &post).await.is_err() {
                    break;
                }
            }
            Ok(())
        };
        let receive = async {
            while let Some(Posted { wake, failure }) = wire::read(&mut reading).await? {
                let posted = lock(&unanswered).remove(&wake);
                match (posted, failure) {
                    (Some(posted), failure) => drop(posted.send(failure)),
                    (None, Some(failure)) => on_late_failure(wake, failure),
                    (None, None) => {}
                }
            }
            Ok(())
        };
        tokio::select! {
            ended = send => ended,
            ended = receive => ended,
        }
    }
}
