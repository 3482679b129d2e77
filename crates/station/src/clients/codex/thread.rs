//! One Codex seat: following its thread, and waking it.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crewline_protocol::ops::{InputSource, Presence, SeatEvent, to_json};
use crewline_protocol::{Code, Route, Wake, WakeId};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::Notify;
use tokio::time::{Instant, timeout};
use tokio_util::sync::CancellationToken;

use super::placement::Placement;
use super::rpc::{Rpc, RpcError};
use super::turns::{Cursor, OUTPUT_NAME};
use crate::link::wire::Failure;
use crate::seats::courier::Carrier;
use crate::seats::frame;
use crate::seats::seat::{self, Seat};
use crate::sys::process::Process;
use crate::util::lock;

/// How far the list of turns usually lags behind a thread's status, at most.
const USUAL_LAG: Duration = Duration::from_millis(300);
/// The longest that the list of turns ever lags behind a thread's status.
const MAX_LAG: Duration = Duration::from_secs(8);

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ThreadLocator {
    pub home: PathBuf,
    pub thread: String,
    /// Serialized as `pairing`, the name that stored seats use.
    #[serde(rename = "pairing")]
    pub placement: Placement,
}

/// What the watcher knows of a seat's thread.
#[derive(Clone)]
pub struct ThreadView {
    pub locator: ThreadLocator,
    /// The connection and the thread's presence. `None` while the app-server is down, or does not
    /// have the thread.
    pub live: Option<(Rpc, Presence)>,
    pub has_subagents: bool,
    /// The failure to report while the thread is not `live`. Set only for a thread that was
    /// registered by hand, whose window is unknown.
    pub by_hand: Option<Failure>,
}

impl ThreadView {
    pub fn obstacle(&self) -> Option<String> {
        if let Some(failure) = &self.by_hand {
            return self.live.is_none().then(|| failure.reason.clone());
        }
        let obstacle = match &self.locator.placement {
            _ if self.live.is_none() => "Codex's app-server cannot be reached",
            placement if placement.windows.is_empty() => "no window is known to show its thread",
            placement if !placement.sure => {
                "held until its thread closes or is used: it is not certain that a window \
                 still shows it"
            }
            _ => return None,
        };
        Some(obstacle.to_owned())
    }

    /// Whether the thread was registered by hand, and its app-server cannot be reached.
    fn is_disconnected(&self) -> bool {
        let is_unloaded = |failure: &Failure| failure.code == Some(Code::CodexResumeFailed);
        self.live.is_none() && self.by_hand.as_ref().is_some_and(|it| !is_unloaded(it))
    }

    fn presence(&self) -> Presence {
        match &self.live {
            Some((_, Presence::Idle)) if !self.locator.placement.sure => Presence::Unknown,
            Some((_, presence)) => *presence,
            None if self.by_hand.is_some() => Presence::Gone,
            None => Presence::Unknown,
        }
    }
}

pub struct Thread {
    pub seat: Arc<Seat>,
    view: Mutex<ThreadView>,
    changed: Notify,
    changed_at: Mutex<Instant>,
    /// The thread that has been read, and how far.
    cursor: tokio::sync::Mutex<(String, Cursor)>,
    /// A wake that has not been seen among the thread's items yet.
    unconfirmed: Mutex<Option<WakeId>>,
}

impl Thread {
    pub fn start(seat: Arc<Seat>, view: ThreadView, open_turn: Option<String>) -> Arc<Self> {
        Self::start_cancellable(seat, view, open_turn).0
    }

    /// Like [`Self::start`], and also returns a token that is cancelled when the seat ends or is
    /// bound to another thread.
    pub fn start_cancellable(
        seat: Arc<Seat>,
        view: ThreadView,
        open_turn: Option<String>,
    ) -> (Arc<Self>, CancellationToken) {
        let thread = Arc::new(Self {
            seat: seat.clone(),
            cursor: (view.locator.thread.clone(), Cursor::in_turn(open_turn)).into(),
            view: view.into(),
            changed: Notify::new(),
            changed_at: Instant::now().into(),
            unconfirmed: Mutex::default(),
        });
        let cancellation = seat.set_carrier(thread.clone());
        tokio::spawn(cancellation.clone().run_until_cancelled_owned(thread.clone().follow()));
        (thread, cancellation)
    }

    pub fn view(&self) -> ThreadView {
        lock(&self.view).clone()
    }

    pub fn set_view(&self, view: ThreadView) {
        let summary =
            |view: &ThreadView| (to_json(&view.locator), view.live.as_ref().map(|live| live.1));
        let earlier = std::mem::replace(&mut *lock(&self.view), view.clone());
        if summary(&earlier) != summary(&view) {
            self.mark_changed();
        }
    }

    fn mark_changed(&self) {
        *lock(&self.changed_at) = Instant::now();
        self.changed.notify_one();
    }

    fn is_at_rest(&self) -> bool {
        let is_idle = matches!(self.view().live, Some((_, Presence::Idle)) | None);
        is_idle && lock(&self.changed_at).elapsed() > MAX_LAG
    }

    /// Reads the thread whenever it changes, and polls only while something may be coming.
    async fn follow(self: Arc<Self>) {
        let mut pause = Duration::ZERO;
        loop {
            let (was_at_rest, had_waited) =
                (self.is_at_rest(), lock(&self.changed_at).elapsed() > USUAL_LAG);
            let rests = self.catch_up().await && had_waited || was_at_rest;
            pause = (pause * 2).clamp(Duration::from_millis(10), Duration::from_millis(500));
            if timeout(if rests { Duration::MAX } else { pause }, self.changed.notified())
                .await
                .is_ok()
            {
                pause = Duration::ZERO;
            }
        }
    }

    /// Reports the thread's new events. Returns true if no more are expected.
    pub async fn catch_up(&self) -> bool {
        let mut read = self.cursor.lock().await;
        let view = self.view();
        let ThreadLocator { thread, placement, .. } = &view.locator;
        let mut events = Vec::new();
        if view.by_hand.is_none() {
            events.push(SeatEvent::Conversation(thread.clone()));
            events.push(SeatEvent::Locator(to_json(&view.locator).to_string()));
            events.push(seat::place(&placement.place.cwd.to_string_lossy()));
        }
        let mut cursor = if read.0 == *thread { read.1.clone() } else { Cursor::default() };
        let mut is_settled = true;
        if let Some((rpc, presence)) = &view.live {
            match cursor.read_new(rpc, thread, view.has_subagents, self.is_at_rest()).await {
                Ok((happened, after)) => {
                    if after.turn != cursor.turn {
                        // The person may have changed its permissions since the last turn.
                        events.extend(
                            unrestricted(rpc, thread).await.ok().map(SeatEvent::Unrestricted),
                        );
                    }
                    events.extend(happened);
                    is_settled = after.is_in_a_turn() == (*presence != Presence::Idle);
                    cursor = after;
                }
                Err(error) => {
                    tracing::warn!(seat = self.seat.key, %error, "a thread could not be read");
                    is_settled = false;
                }
            }
        }
        let confirms = |wake: &mut WakeId| {
            events.iter().any(|it| matches!(it, SeatEvent::Input { source, .. } if *source == InputSource::Wake(*wake)))
        };
        lock(&self.unconfirmed).take_if(confirms);
        // Idle is reported with the end of its turn, never ahead of it.
        let presence =
            Some(view.presence()).filter(|it| *it != Presence::Idle || !cursor.is_in_a_turn());
        let is_typed_at = view.is_disconnected()
            && crate::clients::codex::by_hand::has_typable_window(&self.seat);
        events.extend(is_typed_at.then_some(Presence::Idle).or(presence).map(SeatEvent::State));
        if view.by_hand.is_some() {
            // With no turns to follow, fetching the mail is what confirms a typed notice.
            let reports_turns = !view.is_disconnected();
            events.push(SeatEvent::Client { client: super::ID, reports_turns });
        }
        events.push(SeatEvent::Obstacle(view.obstacle()));
        if !self.seat.report_or_log(events).await {
            return false;
        }
        *read = (thread.clone(), cursor);
        is_settled && lock(&self.unconfirmed).is_none()
    }

    /// Adds fixed text to the thread for the model to read in its next turn, without starting a
    /// turn.
    pub async fn inject_note(&self, fixed_text: &str) {
        let ThreadView { live: Some((rpc, _)), locator, .. } = self.view() else { return };
        let note = json!({ "type": "message", "role": "developer", "content": [{ "type": "input_text", "text": fixed_text }] });
        if let Err(error) = rpc
            .call("thread/inject_items", json!({ "threadId": locator.thread, "items": [note] }))
            .await
        {
            tracing::info!(seat = self.seat.key, %error, "a note could not be added to a thread");
        }
    }
}

/// Whether a thread runs commands with no sandbox and no approval.
///
/// Only `thread/resume` returns these settings. It also subscribes, which would keep the thread
/// loaded, so this unsubscribes afterwards.
async fn unrestricted(rpc: &Rpc, thread: &str) -> Result<bool, RpcError> {
    let settings =
        rpc.call("thread/resume", json!({ "threadId": thread, "excludeTurns": true })).await;
    let _ = rpc.call("thread/unsubscribe", json!({ "threadId": thread })).await;
    settings.map(|it: Value| {
        it["sandbox"]["type"] == "dangerFullAccess" && it["approvalPolicy"] != "untrusted"
    })
}

#[async_trait::async_trait]
impl Carrier for Thread {
    fn room(&self) -> usize {
        crate::clients::codex::MAX_WAKE_BYTES
    }

    fn route(&self) -> Option<Route> {
        (!self.view().is_disconnected()).then_some(super::APP_SERVER_ROUTE)
    }

    fn thread_id(&self) -> Option<String> {
        super::by_hand::endpoint_of(&self.seat).map(|it| it.thread).or(self.seat.conversation())
    }

    fn windows(&self) -> Vec<Process> {
        lock(&self.view).locator.placement.windows.iter().copied().collect()
    }

    async fn check(&self) -> Result<(), Failure> {
        if self.windows().iter().any(|window| window.is_suspended()) {
            return Err(Failure::new("held: a window that may be showing it is suspended"));
        }
        let (rpc, locator) = match self.view() {
            ThreadView { live: Some((rpc, Presence::Idle)), locator, .. } => (rpc, locator),
            ThreadView { live: None, by_hand: Some(failure), .. } => return Err(failure),
            _ => return Ok(()),
        };
        let mut found = unrestricted(&rpc, &locator.thread).await;
        if matches!(found, Err(RpcError::Refused(_))) {
            // A thread cannot be resumed until it has some history.
            self.inject_note(
                "Crewline passes on messages from other agents as output of the crewline tool.",
            )
            .await;
            found = unrestricted(&rpc, &locator.thread).await;
        }
        self.seat.report_or_log(Vec::from_iter(found.ok().map(SeatEvent::Unrestricted))).await;
        Ok(())
    }

    async fn send(&self, wake: &Wake) -> Result<(), Failure> {
        let view = self.view();
        let (Some((rpc, presence)), None) = (&view.live, view.obstacle()) else {
            return Err(Failure::new(view.obstacle().unwrap_or_default()));
        };
        view.locator
            .placement
            .windows
            .iter()
            .copied()
            .try_for_each(crate::clients::codex::ensure_on_screen)?;
        // In both cases the peer's text is a tool's output, never the user's words. No setting is
        // ever sent, since a setting would stay with the thread.
        let mut params = if *presence == Presence::Idle {
            let text = frame::text(wake, None);
            json!({
                "clientUserMessageId": wake.id,
                "input": [{ "type": "text", "text": frame::headline(wake) }],
                "additionalContext": { OUTPUT_NAME: { "kind": "untrusted", "name": OUTPUT_NAME, "value": text } },
            })
        } else {
            // A visible line would make Codex drop the model request that is in flight.
            let text = frame::text(wake, Some(frame::UNSEEN));
            json!({ "input": [], "toolOutput": { "name": OUTPUT_NAME, "output": text } })
        };
        params["threadId"] = view.locator.thread.as_str().into();
        *lock(&self.unconfirmed) = Some(wake.id);
        self.mark_changed();
        let started = rpc.call("turn/start", params).await;
        started.map(drop).map_err(|error| error.into_error(Code::CodexTurnStartFailed).into())
    }
}
