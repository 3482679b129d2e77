//! The bridge's side of `claude-channel`: wakes as notifications to its own client.
//!
//! A station sends the wakes of a bridge that has a seat. A bridge with a token has none, and waits
//! for them at its hub.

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

/// Shorter than the timeouts that proxies usually have.
const POLL: Duration = Duration::from_secs(45);
const FIRST_RETRY: Duration = Duration::from_millis(250);
const MAX_RETRY: Duration = Duration::from_secs(15);

pub struct Channel {
    pub id: String,
    events: mpsc::UnboundedSender<Value>,
    to_pass_on: Mutex<mpsc::UnboundedReceiver<Value>>,
    /// Its hub has accepted it, so its id can be bound there.
    is_open_at_hub: AtomicBool,
}

impl Channel {
    pub fn new() -> Self {
        let (events, to_pass_on) = mpsc::unbounded_channel();
        let is_open_at_hub = AtomicBool::new(false);
        Self {
            id: uuid::Uuid::new_v4().to_string(),
            events,
            to_pass_on: to_pass_on.into(),
            is_open_at_hub,
        }
    }

    /// Whether a bridge with this client gets its wakes from the hub, and not from a station.
    pub fn waits_at_hub(client: &Client) -> bool {
        match &client.context.token {
            Some(token) => !Who::Token(token.clone()).is_a_turn(),
            None => client.remote.is_some(),
        }
    }

    pub fn post(&self, Post { wake, text, .. }: Post) {
        self.emit(text, json!({ "wake": wake }));
    }

    /// An event is kept until the client has shaken hands.
    fn emit(&self, content: String, meta: Value) {
        // The receiver is here too.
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
        // No model makes these calls, so an owner's token may.
        let mut client = client.clone();
        client.context.via = Via::Command;
        let mut request = TakeNotice {
            channel_session_id: self.id.clone(),
            unrestricted: Some(crewline_station::clients::is_under_an_unrestricted_client()),
            ..TakeNotice::default()
        };
        let (mut retry, mut has_said_closed) = (FIRST_RETRY, false);
        loop {
            let is_open = self.is_open_at_hub.load(Ordering::SeqCst);
            request.wait_s = is_open.then_some(POLL.as_secs_f64());
            // A daemon that its owner has stopped stays stopped until a tool is called.
            if is_open && client.is_own_daemon_down().await {
                tokio::time::sleep(FIRST_RETRY).await;
                continue;
            }
            match client.call(request.clone()).await {
                Ok((taken, _)) => {
                    (retry, has_said_closed) = (FIRST_RETRY, false);
                    if !self.is_open_at_hub.swap(true, Ordering::SeqCst) {
                        self.announce();
                    }
                    if let Some(notice) = taken.notice {
                        request.after = Some(notice.id);
                        self.post(crewline_station::seats::channels::post_of(notice));
                    }
                }
                Err(error) => {
                    // An event starts a turn, so an outage of an open channel is ridden out in silence.
                    if (!is_open || !error.is_transient()) && !has_said_closed {
                        has_said_closed = true;
                        self.is_open_at_hub.store(false, Ordering::SeqCst);
                        self.report_closed(&error);
                    }
                    tokio::time::sleep(retry).await;
                    retry = MAX_RETRY.min(retry * 2);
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

    /// Names this channel in a registration at a hub, which cannot otherwise tell that it has one.
    pub fn add_to_registration(&self, op: OpName, input: &mut Value) {
        let names_a_route = !input["channel_session_id"].is_null() || !input["delivery"].is_null();
        if matches!(op, OpName::RegisterAgent | OpName::RegisterClaudeSelf)
            && !names_a_route
            && self.is_open_at_hub.load(Ordering::SeqCst)
        {
            input["channel_session_id"] = self.id.as_str().into();
        }
    }

    /// Passes events on for as long as the client listens.
    pub async fn serve(&self, client: Peer<RoleServer>) {
        let mut to_pass_on = self.to_pass_on.lock().await;
        while let Some(params) = to_pass_on.recv().await {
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
