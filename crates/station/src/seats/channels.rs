//! `claude-channel`: the bridges that were started with `--channel`, by the ids that they announced.
//!
//! Claude Code acknowledges nothing on a channel, and drops every event unless it was launched
//! with channels on. So a wake that is sent here shows only that a bridge has it.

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
    /// Opens the channel for as long as what it gives is kept.
    pub fn open(&self, id: &str, bridge: Process) -> ChannelPosts {
        let (posts, to_pass_on) = mpsc::unbounded_channel();
        let mut channels = lock(&self.0);
        channels.retain(|_, channel| !channel.posts.is_closed());
        channels.insert(id.to_owned(), Channel { bridge, posts });
        to_pass_on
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
        let post = Post { wake: wake.id, text: frame::text(wake, None), is_for_channel: true };
        self.get(id)?.posts.send(post).map_err(|_| Failure::new("its channel has closed"))
    }
}

/// The next wake for a bridge to pass on, or `None` at once if it has no channel.
pub async fn next(channel: &mut Option<ChannelPosts>) -> Option<Post> {
    channel.as_mut()?.recv().await
}

/// A bridge's channel leads to its own seat, unless that has been bound to another.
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

/// Words a notice that a bridge has taken from its hub, as a station would have.
pub fn post_of(Notice { id, to, unread }: Notice) -> Post {
    let wake = Wake { id, to, content: WakeContent::Notice, unread, owed: Vec::new() };
    Post { wake: id, text: frame::text(&wake, None), is_for_channel: true }
}

/// Tells a bridge whether its seat is woken, and passes it its channel's wakes until it disconnects.
pub async fn serve_bridge(
    connection: &mut Connection,
    mut channel: Option<ChannelPosts>,
    is_woken: bool,
) {
    wire::say(connection, json!({ "is_woken": is_woken }), false).await;
    loop {
        tokio::select! {
            // Such a bridge sends nothing, so anything to read means that it has gone.
            _ = connection.fill_buf() => return,
            Some(post) = next(&mut channel) => drop(wire::write(connection, &post).await),
        }
    }
}
