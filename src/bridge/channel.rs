//! The bridge's side of `claude-channel`, which delivers wakes to its client as MCP notifications.
//!
//! A bridge that has a seat gets its wakes from the station. A bridge with a token has no seat, so
//! it long-polls the hub for them.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use crewline_protocol::ops::{OpName, TakeNotice};
use crewline_protocol::{Error, Who};
use crewline_station::link::wire::{Post, Via};
use rmcp::model::{CustomNotification, ServerNotification};
use rmcp::{Peer, RoleServer};
use serde_json::{Value, json};
use tokio::sync::{Mutex, mpsc};

use crate::client::Client;

pub const CAPABILITY: &str = "claude/channel";
const METHOD: &str = "notifications/claude/channel";

/// The length of one long poll. It is shorter than the usual proxy timeouts.
const LONG_POLL: Duration = Duration::from_secs(45);
const INITIAL_BACKOFF: Duration = Duration::from_millis(250);
const MAX_BACKOFF: Duration = Duration::from_secs(15);

pub struct Channel {
    pub id: String,
    events: mpsc::UnboundedSender<Value>,
    pending_events: Mutex<mpsc::UnboundedReceiver<Value>>,
    /// Whether the hub has accepted this channel, so that its id can be bound there.
    is_open_at_hub: AtomicBool,
}

impl Channel {
    pub fn new() -> Self {
        let (events, pending_events) = mpsc::unbounded_channel();
        let is_open_at_hub = AtomicBool::new(false);
        Self {
            id: uuid::Uuid::new_v4().to_string(),
            events,
            pending_events: pending_events.into(),
            is_open_at_hub,
        }
    }

    /// Whether a bridge with this client gets its wakes from the hub, and not from a station.
    pub fn waits_at_hub(client: &Client) -> bool {
        match &client.context.token {
            Some(token) => !Who::Token(token.clone()).is_turn(),
            None => client.remote.is_some(),
        }
    }

    pub fn post(&self, Post { wake, text, .. }: Post) {
        self.emit(text, json!({ "wake": wake }));
    }

    /// Queues an event. It is sent once the client has finished the MCP handshake.
    fn emit(&self, content: String, meta: Value) {
        // Sending cannot fail, because `self` also owns the receiver.
        let _ = self.events.send(json!({ "content": content, "meta": meta }));
    }

    fn announce(&self) {
        let id = &self.id;
        let greeting = format!(
            "Crewline's channel is open: channel_session_id {id}. Nothing needs doing, unless you \
             use Crewline through another server: then pass that id to its bind_channel."
        );
        self.emit(greeting, json!({ "channel_session_id": id }));
    }

    /// Announces the channel once it is open, and then waits for wakes if no station sends them.
    pub async fn keep_open(&self, client: &Client) {
        if !Self::waits_at_hub(client) {
            self.announce();
            return std::future::pending().await;
        }
        // These calls do not come from a model, so an owner's token is allowed to make them.
        let mut client = client.clone();
        client.context.via = Via::Command;
        let mut request = TakeNotice {
            channel_session_id: self.id.clone(),
            unrestricted: Some(crewline_station::clients::is_under_an_unrestricted_client()),
            ..TakeNotice::default()
        };
        let (mut backoff, mut has_reported_closed) = (INITIAL_BACKOFF, false);
        loop {
            let is_open = self.is_open_at_hub.load(Ordering::SeqCst);
            request.wait_s = is_open.then_some(LONG_POLL.as_secs_f64());
            // A daemon that its owner has stopped stays stopped until a tool is called.
            if is_open && client.is_own_daemon_down().await {
                tokio::time::sleep(INITIAL_BACKOFF).await;
                continue;
            }
            match client.call(request.clone()).await {
                Ok((taken, _)) => {
                    (backoff, has_reported_closed) = (INITIAL_BACKOFF, false);
                    if !self.is_open_at_hub.swap(true, Ordering::SeqCst) {
                        self.announce();
                    }
                    if let Some(notice) = taken.notice {
                        request.after = Some(notice.id);
                        self.post(crewline_station::seats::channels::post_of(notice));
                    }
                }
                Err(error) => {
                    // Every event starts a turn, so a transient outage of an open channel is not
                    // reported.
                    if (!is_open || !error.is_transient()) && !has_reported_closed {
                        has_reported_closed = true;
                        self.is_open_at_hub.store(false, Ordering::SeqCst);
                        self.report_closed(&error);
                    }
                    tokio::time::sleep(backoff).await;
                    backoff = MAX_BACKOFF.min(backoff * 2);
                }
            }
        }
    }

    fn report_closed(&self, Error { code, message, hint, .. }: &Error) {
        let text = format!(
            "Crewline's channel is not open, so no mail wakes you: {message}. {hint} It keeps \
             trying. Tell your user."
        );
        self.emit(text, json!({ "error": code }));
    }

    /// Adds this channel's id to a registration call. A remote hub has no other way to know that
    /// the caller has a channel.
    pub fn add_to_registration(&self, op: OpName, input: &mut Value) {
        let names_a_route = !input["channel_session_id"].is_null() || !input["delivery"].is_null();
        if matches!(op, OpName::RegisterAgent | OpName::RegisterClaudeSelf)
            && !names_a_route
            && self.is_open_at_hub.load(Ordering::SeqCst)
        {
            input["channel_session_id"] = self.id.as_str().into();
        }
    }

    /// Sends queued events to the client until it disconnects.
    pub async fn serve(&self, client: Peer<RoleServer>) {
        let mut pending_events = self.pending_events.lock().await;
        while let Some(params) = pending_events.recv().await {
            let event = ServerNotification::CustomNotification(CustomNotification::new(
                METHOD,
                Some(params),
            ));
            if client.send_notification(event).await.is_err() {
                return;
            }
        }
    }
}
