//! The `claude-channel` route: bridges started with `--channel`, keyed by the ids they announced.
//!
//! Claude Code acknowledges nothing on a channel, and drops every event unless it was launched with
//! channels enabled. A successful send therefore shows only that a bridge has the wake.

use std::collections::HashMap;
use std::sync::Mutex;

use crewline_protocol::ops::Notice;
use crewline_protocol::{Code, Error, Result, Wake, WakeContent};
use tokio::sync::mpsc;

use super::frame;
use super::seat::Seat;
use crate::link::wire::{self, Connection};
use crate::link::wire::{Context, Failure, Post};
use crate::sys::process::Process;
use crate::util::lock;
use serde_json::json;
use tokio::io::AsyncBufReadExt;

pub type ChannelPosts = mpsc::UnboundedReceiver<Post>;

#[derive(Default)]
pub struct Channels(Mutex<HashMap<String, Channel>>);

#[derive(Clone)]
pub struct Channel {
    pub bridge: Process,
    posts: mpsc::UnboundedSender<Post>,
}

impl Channels {
    /// Opens a channel, which stays open until the returned receiver is dropped.
    pub fn open(&self, id: &str, bridge: Process) -> ChannelPosts {
        let (posts, receiver) = mpsc::unbounded_channel();
        let mut channels = lock(&self.0);
        channels.retain(|_, channel| !channel.posts.is_closed());
        channels.insert(id.to_owned(), Channel { bridge, posts });
        receiver
    }

    pub fn get(&self, id: &str) -> Result<Channel> {
        let channel = lock(&self.0).get(id).filter(|it| !it.posts.is_closed()).cloned();
        channel.ok_or_else(|| {
            Error::new(Code::UnknownChannel, format!("no running channel has the id {id:.80?}"))
        })
    }

    pub fn has(&self, id: &str) -> bool {
        self.get(id).is_ok()
    }

    pub fn send(&self, id: &str, wake: &Wake) -> Result<(), Failure> {
        let post = Post {
            wake: wake.id,
            text: frame::text(wake, None),
            conversation: None,
            is_for_channel: true,
        };
        self.get(id)?.posts.send(post).map_err(|_| Failure::new("its channel has closed"))
    }
}

/// Waits for the next wake for a bridge to forward. Returns `None` at once if there is no channel.
pub async fn next(channel: &mut Option<ChannelPosts>) -> Option<Post> {
    channel.as_mut()?.recv().await
}

/// Binds a bridge's channel to its own seat, unless the seat is already bound to a live channel.
pub async fn bind_own(seat: &Seat, context: &Context) {
    let Some(id) = &context.channel else { return };
    let is_bound =
        seat.routes().bound.channel.as_ref().is_some_and(|it| seat.shared.channels.has(it));
    if is_bound {
        seat.review().await;
    } else if let Err(error) = seat.bind(|bound| bound.channel = Some(id.clone())).await {
        tracing::info!(%error, "a channel was not bound");
    }
}

/// Formats a notice that a bridge fetched directly from its hub, the way a station would.
pub fn post_of(Notice { id, to, unread }: Notice) -> Post {
    let wake = Wake { id, to, content: WakeContent::Notice, unread, owed: Vec::new() };
    Post { wake: id, text: frame::text(&wake, None), conversation: None, is_for_channel: true }
}

/// Tells a bridge whether its seat can be woken, and forwards channel wakes until it disconnects.
pub async fn serve_bridge(
    connection: &mut Connection,
    mut channel: Option<ChannelPosts>,
    is_woken: bool,
) {
    wire::say(connection, json!({ "is_woken": is_woken }), false).await;
    loop {
        tokio::select! {
            // This kind of bridge sends nothing, so a readable socket means it has disconnected.
            _ = connection.fill_buf() => return,
            Some(post) = next(&mut channel) => drop(wire::write(connection, &post).await),
        }
    }
}
