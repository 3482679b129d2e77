//! One Gemini CLI process: following its turns, and handing it mail from its hooks.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use crewline_protocol::ops::{FailureCause, InputSource, Joined, Presence, SeatEvent, TurnEnd};
use crewline_protocol::{Carries, Result, Route, Wake, WakeId, limits};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::blockers;
use crate::client::SeatedWindow;
use crate::client::UNTRACKED;
use crate::link::wire::Failure;
use crate::seats::courier::{self, Carrier};
use crate::seats::frame;
use crate::seats::seat::{self, Seat};
use crate::sys::process::{self, Process};
use crate::util::now_ms;

pub const SESSION_START: &str = "SessionStart";
pub const PROMPT: &str = "BeforeAgent";
pub const AFTER_TOOL: &str = "AfterTool";
pub const STOP: &str = "AfterAgent";
pub const NOTIFICATION: &str = "Notification";

pub const IDLE: &str =
    "an idle Gemini CLI can be woken only in tmux, so it is told at its next prompt";
const UNTIL_A_TOOL: &str = "held until its next tool call or its turn ends";
/// The response that Gemini CLI reports for a turn whose model request failed.
const NO_RESPONSE: &str = "[no response text]";

/// How long a new window counts as starting, unless a hook runs first. Gemini CLI draws its prompt
/// before it has started up, and a prompt that is sent that early loses its history.
const START_TIMEOUT_MS: i64 = 20_000;
/// How long the screen must be idle before the turn counts as ended by Esc, which fires no hook.
const IDLE_TIMEOUT: Duration = Duration::from_millis(900);
/// The longest that handling a hook may take for its wake to count as shown. The hook gives up on
/// the daemon soon after this, and then prints nothing.
const HOOK_TIMEOUT: Duration = Duration::from_millis(500);

#[derive(Debug, Clone, Copy, Serialize, Deserialize)]
pub struct GeminiLocator {
    pub process: Process,
    pub tracker: bool,
}

#[derive(Debug, Default, Deserialize)]
#[serde(default)]
pub struct Hook {
    hook_event_name: String,
    pub session_id: String,
    cwd: Option<String>,
    prompt: String,
    prompt_response: String,
    notification_type: String,
    transcript_path: String,
}

pub struct GeminiWindow {
    pub seat: Arc<Seat>,
    locator: GeminiLocator,
    turn: Mutex<Option<Turn>>,
    is_in_a_turn: AtomicBool,
    has_run_a_hook: AtomicBool,
    /// The number of waiting messages that the model has not been told about yet.
    unannounced_mail: AtomicUsize,
}

struct Turn {
    id: String,
    presence: Presence,
    idle_since: Option<Instant>,
    /// A wake that a hook has printed. The next hook confirms that the turn continued with it.
    printed_wake: Option<WakeId>,
}

impl Turn {
    fn new(id: String) -> Self {
        Self { id, presence: Presence::Busy, idle_since: None, printed_wake: None }
    }

    fn ended(self, end: TurnEnd) -> SeatEvent {
        SeatEvent::TurnEnded { turn: self.id, end }
    }

    fn confirmation(&mut self) -> Option<SeatEvent> {
        Some(SeatEvent::Input {
            turn: self.id.clone(),
            source: InputSource::Wake(self.printed_wake.take()?),
        })
    }
}

impl GeminiWindow {
    pub fn start(seat: Arc<Seat>, locator: GeminiLocator, open_turn: Option<String>) -> Arc<Self> {
        let (is_in_a_turn, unannounced_mail) = Default::default();
        // A known conversation means that a hook has run, perhaps under an earlier daemon.
        let has_run_a_hook = seat.conversation().is_some().into();
        let turn = open_turn.map(Turn::new).into();
        let window =
            Arc::new(Self { seat, locator, turn, is_in_a_turn, has_run_a_hook, unannounced_mail });
        window.seat.set_carrier(window.clone());
        window
    }

    pub fn welcome(&self, joined: Joined) {
        self.unannounced_mail.store(joined.waiting, Ordering::SeqCst);
    }

    /// Records whether a turn is open, and returns the window's presence and obstacle.
    fn status_events(&self, turn: Option<&Turn>) -> [SeatEvent; 2] {
        self.is_in_a_turn.store(turn.is_some(), Ordering::SeqCst);
        let is_young = || {
            process::info(self.locator.process.pid)
                .is_some_and(|it| now_ms() - it.started_ms < START_TIMEOUT_MS)
        };
        let is_starting =
            self.locator.tracker && !self.has_run_a_hook.load(Ordering::SeqCst) && is_young();
        let (presence, obstacle) = match turn {
            Some(turn) => (turn.presence, None),
            None => (if is_starting { Presence::Busy } else { Presence::Idle }, Some(IDLE)),
        };
        let obstacle = if self.locator.tracker { obstacle } else { Some(UNTRACKED) };
        [SeatEvent::State(presence), SeatEvent::Obstacle(obstacle.map(str::to_owned))]
    }

    /// Reports the window's presence, and ends a turn that Esc interrupted. The screen is read only
    /// while a turn is open.
    pub async fn refresh(&self) {
        let shown = match self.is_in_a_turn.load(Ordering::SeqCst) {
            true => self.seat.shared.panes.presence(&self.seat).await,
            false => None,
        };
        let mut turn = self.turn.lock().await;
        let is_a_new_dialog = shown == Some(Presence::Waiting)
            && turn.as_ref().is_some_and(|turn| turn.presence != Presence::Waiting);
        if is_a_new_dialog && self.seat.shared.panes.shows(&self.seat, blockers::LIMIT_DIALOG).await
        {
            self.seat
                .report_or_log(vec![SeatEvent::Blocked(FailureCause::UsageLimit.into())])
                .await;
        }
        if let Some(turn) = turn.as_mut() {
            turn.idle_since =
                turn.idle_since.or(Some(Instant::now())).filter(|_| shown == Some(Presence::Idle));
            turn.presence = shown.filter(|it| *it != Presence::Idle).unwrap_or(turn.presence);
        }
        let escaped =
            turn.take_if(|turn| turn.idle_since.is_some_and(|at| at.elapsed() > IDLE_TIMEOUT));
        let mut events = Vec::from_iter(escaped.map(|turn| turn.ended(TurnEnd::Interrupted)));
        events.extend(self.status_events(turn.as_ref()));
        self.seat.report_or_log(events).await;
    }

    pub async fn hook(&self, hook: Hook) -> Result<Value> {
        let (began, event) = (Instant::now(), hook.hook_event_name.as_str());
        self.has_run_a_hook.store(true, Ordering::SeqCst);
        let mut turn = self.turn.lock().await;
        let left = turn.take_if(|_| [SESSION_START, PROMPT].contains(&event));
        let mut events = Vec::from_iter(left.map(|turn| turn.ended(TurnEnd::Interrupted)));
        events.push(SeatEvent::Conversation(hook.session_id));
        events.extend(hook.cwd.as_deref().map(seat::place));
        if event != SESSION_START {
            // A run that joined by calling a tool is in a turn already.
            let open = turn.get_or_insert_with(|| Turn::new(now_ms().to_string()));
            events.extend(open.confirmation());
            open.idle_since = None;
            let is_asking = event == NOTIFICATION && hook.notification_type == "ToolPermission";
            open.presence = if is_asking { Presence::Waiting } else { Presence::Busy };
            if event == PROMPT {
                events.extend(frame::inputs(&open.id, &hook.prompt));
            }
        }
        if event == STOP && hook.prompt_response == NO_RESPONSE {
            let blocker = blockers::of_failed_turn(hook.transcript_path.as_ref());
            events.extend(blocker.map(SeatEvent::Blocked));
        }
        let end = match hook.prompt_response.as_str() {
            NO_RESPONSE => TurnEnd::Failed,
            _ => TurnEnd::Completed {
                last_message: Some(hook.prompt_response),
                background_work: false,
            },
        };
        events.extend(turn.take_if(|_| event == STOP).map(|turn| turn.ended(end)));
        events.extend(self.status_events(turn.as_ref()));
        self.seat.report(events).await?;

        let Some(turn) = turn.as_mut().filter(|_| [PROMPT, AFTER_TOOL].contains(&event)) else {
            return Ok(Value::Null);
        };
        // After a tool call, the text is added to the tool's result. At a prompt it is added to the
        // user's own words, so it may carry no mail.
        let room = if event == AFTER_TOOL { limits::PAGE_BYTES } else { 0 };
        let context =
            match courier::take_now(&self.seat, super::HOOK_ROUTE, room, Carries::Prose).await? {
                Some(wake) => {
                    turn.printed_wake = Some(wake.id).filter(|_| began.elapsed() < HOOK_TIMEOUT);
                    frame::text(&wake, Some(frame::UNSEEN))
                }
                None => match self.unannounced_mail.swap(0, Ordering::SeqCst) {
                    0 => return Ok(Value::Null),
                    count => frame::mail_is_waiting(count),
                },
            };
        Ok(
            json!({ "hookSpecificOutput": { "hookEventName": event, "additionalContext": context } }),
        )
    }
}

/// Refuses every wake from the courier, because the window's hooks fetch wakes themselves.
#[async_trait::async_trait]
impl Carrier for GeminiWindow {
    fn room(&self) -> usize {
        0
    }

    fn route(&self) -> Option<Route> {
        self.is_in_a_turn.load(Ordering::SeqCst).then_some(super::HOOK_ROUTE)
    }

    async fn check(&self) -> Result<(), Failure> {
        if self.is_in_a_turn.load(Ordering::SeqCst) {
            Err(Failure::new(UNTIL_A_TOOL))
        } else {
            Ok(())
        }
    }

    async fn send(&self, _: &Wake) -> Result<(), Failure> {
        Err(Failure::new(UNTIL_A_TOOL))
    }
}

impl SeatedWindow for GeminiWindow {
    fn seat(&self) -> &Seat {
        &self.seat
    }
}
