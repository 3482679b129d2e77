//! A window whose client runs hooks: following its turns, and handing it mail.
//!
//! During a turn, a hook's output carries the mail. An idle window is woken through a bridge if its
//! client has an [`IdleRoute`], and otherwise by typing.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::time::Duration;

use crewline_protocol::ops::{FailureCause, Joined, Presence, SeatEvent};
use crewline_protocol::{Carries, Result, Route, Wake, limits};
use serde_json::{Value, json};
use tokio::sync::Mutex;
use tokio::time::Instant;

use super::bridges::Bridges;
pub use super::follower::FollowRules;
use super::follower::Follower;
pub use super::turns::HookEvent;
use super::turns::{State, Turn};
use crate::client::UNTRACKED;
use crate::link::wire::{Failure, Post};
use crate::seats::courier::{self, Carrier};
use crate::seats::frame;
use crate::seats::seat::{self, Seat};
use crate::sys::process::{self, Process};
use crate::util::now_ms;

const UNTIL_A_TOOL: &str = "held until its next tool call or its turn ends";
/// The longest that handling a hook may take for its wake to count as shown. The hook gives up on
/// the daemon soon after this, and then prints nothing.
const HOOK_TIMEOUT: Duration = Duration::from_millis(500);

/// How long a turn stays open after its client has said that it is idle. How it ended can be reported later.
const ENDING_TIMEOUT: Duration = Duration::from_secs(4);

pub struct HookRules {
    /// The route by which a hook hands over mail during a turn.
    pub hook_route: Route,
    pub idle_route: Option<IdleRoute>,
    /// Reads a hook's input. It returns `None` for one that says nothing about the window's turns.
    pub read_hook: fn(&Value) -> Option<Hook>,
    /// Builds the output that shows a text to the model, given the hook's input.
    pub add_context: fn(&Value, String) -> Value,
    pub follow: Option<FollowRules>,
    /// How long a new window counts as starting, unless a hook runs first.
    pub start_timeout: Duration,
    /// How long the screen must look idle before a turn counts as interrupted. A client that is slow to
    /// draw looks idle as its turn begins.
    pub idle_timeout: Duration,
    /// The start of a row of the dialog that the client shows at a usage limit.
    pub limit_dialog: Option<&'static str>,
}

/// A route to an idle window through one of its own child processes.
pub struct IdleRoute {
    pub route: Route,
    /// The variable in the context of a bridge that can post.
    pub bridge_var: &'static str,
    pub carries: Carries,
    /// Reads why a window's settings turn away messages on this route, if they do.
    pub refusal: fn(Process) -> Option<&'static str>,
}

/// One run of a hook, in the same form for every client.
pub struct Hook {
    pub session: String,
    pub cwd: Option<String>,
    pub events: Vec<HookEvent>,
    /// How many bytes of mail the hook's output can carry. `None` if the model is not shown it.
    pub room: Option<usize>,
}

/// Builds the output that shows a text to the model, in the form that most clients take.
pub fn additional_context(input: &Value, text: String) -> Value {
    let output = json!({ "hookEventName": input["hook_event_name"], "additionalContext": text });
    json!({ "hookSpecificOutput": output })
}

pub struct HookWindow {
    pub seat: Arc<Seat>,
    rules: &'static HookRules,
    process: Process,
    obstacle: &'static str,
    refusal: Option<&'static str>,
    bridges: Arc<Bridges>,
    state: Mutex<State>,
    is_in_a_turn: AtomicBool,
    has_run_a_hook: AtomicBool,
    /// Whether the window has been given a prompt or a wake, and so has a transcript.
    is_active: AtomicBool,
    /// The number of waiting messages that the model has not been told about yet.
    unannounced_mail: AtomicUsize,
}

impl HookWindow {
    pub(super) fn start(
        rules: &'static HookRules,
        seat: Arc<Seat>,
        process: Process,
        obstacle: &'static str,
        bridges: Arc<Bridges>,
        open_turn: Option<String>,
    ) -> Arc<Self> {
        let follow = |(rules, conversation)| Follower::start(rules, process, conversation);
        let state = State {
            turn: open_turn.map(Turn::restored),
            follower: rules.follow.as_ref().zip(seat.conversation()).map(follow),
            ..State::default()
        };
        let window = Arc::new(Self {
            // A known conversation means that a hook has run, perhaps under an earlier daemon.
            has_run_a_hook: seat.conversation().is_some().into(),
            seat,
            rules,
            process,
            obstacle,
            refusal: rules.idle_route.as_ref().and_then(|route| (route.refusal)(process)),
            bridges,
            state: state.into(),
            is_in_a_turn: false.into(),
            is_active: false.into(),
            unannounced_mail: 0.into(),
        });
        window.seat.set_carrier(window.clone());
        window
    }

    pub(super) fn welcome(&self, joined: Joined) {
        self.unannounced_mail.store(joined.waiting, Ordering::SeqCst);
    }

    fn idle_route(&self) -> Option<&IdleRoute> {
        self.rules.idle_route.as_ref().filter(|_| self.bridges.can_post(self.process).is_some())
    }

    fn is_starting(&self) -> bool {
        let is_young = |info: process::Info| {
            u128::try_from(now_ms() - info.started_ms).unwrap_or(0)
                < self.rules.start_timeout.as_millis()
        };
        self.obstacle != UNTRACKED
            && !self.has_run_a_hook.load(Ordering::SeqCst)
            && process::info(self.process.pid).is_some_and(is_young)
    }

    /// Records whether a turn is open, and returns the window's presence and obstacle.
    fn status_events(&self, turn: Option<&Turn>) -> [SeatEvent; 2] {
        self.is_in_a_turn.store(turn.is_some(), Ordering::SeqCst);
        let between_turns = || if self.is_starting() { Presence::Busy } else { Presence::Idle };
        let has_route = self.obstacle != UNTRACKED && self.route().is_some();
        [
            SeatEvent::State(turn.map_or_else(between_turns, |turn| turn.presence)),
            SeatEvent::Obstacle((!has_route).then(|| self.obstacle.to_owned())),
        ]
    }

    fn follow_transcript(&self, state: &mut State, events: &mut Vec<SeatEvent>) {
        let Some((rules, follower)) = self.rules.follow.as_ref().zip(state.follower.as_mut())
        else {
            return;
        };
        // A turn can end while no daemon runs, and its last rows can be written later still.
        if let Some(turn) = state.turn.as_mut().filter(|turn| turn.is_restored)
            && turn.reported_idle_at.is_none()
            && follower.is_at_rest(rules)
        {
            turn.reported_idle_at = Some(Instant::now());
        }
        for event in follower.read(rules, self.process, self.is_active.load(Ordering::SeqCst)) {
            state.apply(event, events);
        }
        state.apply_overdue_stops(events);
    }

    /// Reports what is new in the transcript, so that a turn is known before a tool call that it makes.
    pub(super) async fn catch_up(&self) {
        if self.rules.follow.is_none() {
            return;
        }
        let (mut state, mut events) = (self.state.lock().await, Vec::new());
        self.follow_transcript(&mut state, &mut events);
        events.extend(self.status_events(state.turn.as_ref()));
        self.seat.report_or_log(events).await;
    }

    /// Reports the window's presence, and ends a turn that was interrupted without a hook. The screen
    /// is read only while a turn is open.
    pub(super) async fn refresh(&self) {
        let panes = &self.seat.shared.panes;
        let shown = match self.is_in_a_turn.load(Ordering::SeqCst) {
            true => panes.presence(&self.seat).await,
            false => None,
        };
        let (mut state, mut events) = (self.state.lock().await, Vec::new());
        if let Some(turn) = state.turn.as_mut() {
            let is_a_new_dialog =
                shown == Some(Presence::Waiting) && turn.presence != Presence::Waiting;
            if let Some(dialog) = self.rules.limit_dialog.filter(|_| is_a_new_dialog)
                && panes.shows(&self.seat, dialog).await
            {
                events.push(SeatEvent::Blocked(FailureCause::UsageLimit.into()));
            }
            let since = turn.looks_idle_since.or(Some(Instant::now()));
            turn.looks_idle_since = since.filter(|_| shown == Some(Presence::Idle));
            turn.presence = shown.filter(|it| *it != Presence::Idle).unwrap_or(turn.presence);
        }
        self.follow_transcript(&mut state, &mut events);
        let is_past =
            |since: Option<Instant>, timeout| since.is_some_and(|at| at.elapsed() > timeout);
        let is_over = |turn: &Turn| {
            is_past(turn.looks_idle_since, self.rules.idle_timeout)
                || is_past(turn.reported_idle_at, ENDING_TIMEOUT)
        };
        if state.turn.as_ref().is_some_and(is_over) {
            state.cut_short(&mut events);
        }
        events.extend(self.status_events(state.turn.as_ref()));
        self.seat.report_or_log(events).await;
    }

    /// Handles a hook, and returns any text that it is to show to the model.
    pub(super) async fn hook(&self, hook: Hook) -> Result<Option<String>> {
        let began = Instant::now();
        self.has_run_a_hook.store(true, Ordering::SeqCst);
        let is_between_turns = |event: &HookEvent| {
            matches!(
                event,
                HookEvent::SessionStarted | HookEvent::Idle(_) | HookEvent::Unrestricted(_)
            )
        };
        if hook.events.is_empty() || !hook.events.iter().all(is_between_turns) {
            self.is_active.store(true, Ordering::SeqCst);
        }
        let (mut state, mut events) = (self.state.lock().await, Vec::new());
        self.follow_transcript(&mut state, &mut events);
        if self.seat.conversation().is_some_and(|it| it != hook.session) {
            state.cut_short(&mut events);
        }
        events.push(SeatEvent::Conversation(hook.session.clone()));
        if let Some(rules) = &self.rules.follow
            && state.follower.as_ref().is_none_or(|it| it.conversation != hook.session)
        {
            state.follower = Some(Follower::start(rules, self.process, hook.session));
        }
        events.extend(hook.cwd.as_deref().map(seat::place));
        hook.events.into_iter().for_each(|event| state.apply(event, &mut events));
        events.extend(self.status_events(state.turn.as_ref()));
        self.seat.report(events).await?;

        let Some((turn, room)) = state.turn.as_mut().zip(hook.room) else { return Ok(None) };
        match courier::take_now(&self.seat, self.rules.hook_route, room, Carries::Prose).await? {
            Some(wake) => {
                turn.printed_wake = Some(wake.id).filter(|_| began.elapsed() < HOOK_TIMEOUT);
                Ok(Some(frame::text(&wake, Some(frame::UNSEEN))))
            }
            None => Ok(match self.unannounced_mail.swap(0, Ordering::SeqCst) {
                0 => None,
                count => Some(frame::mail_is_waiting(count)),
            }),
        }
    }
}

/// Holds every wake during a turn, because the window's hooks then fetch wakes themselves.
#[async_trait::async_trait]
impl Carrier for HookWindow {
    fn room(&self) -> usize {
        limits::PAGE_BYTES
    }

    fn carries(&self) -> Carries {
        self.idle_route().map_or(Carries::Exact, |route| route.carries)
    }

    fn route(&self) -> Option<Route> {
        match self.is_in_a_turn.load(Ordering::SeqCst) {
            true => Some(self.rules.hook_route),
            false => self.idle_route().map(|it| it.route),
        }
    }

    fn refusal(&self) -> Option<&'static str> {
        self.refusal
    }

    async fn check(&self) -> Result<(), Failure> {
        if self.is_in_a_turn.load(Ordering::SeqCst) {
            return Err(Failure::new(UNTIL_A_TOOL));
        }
        if self.idle_route().is_none() {
            return Ok(());
        }
        // Looking at the screen also reports whether the person has turned approvals off.
        self.seat.shared.panes.presence(&self.seat).await;
        if self.is_starting() { Err(Failure::new("held: it is starting")) } else { Ok(()) }
    }

    async fn send(&self, wake: &Wake) -> Result<(), Failure> {
        self.is_active.store(true, Ordering::SeqCst);
        let post = Post {
            wake: wake.id,
            text: frame::text(wake, None),
            conversation: self.seat.conversation(),
            is_for_channel: false,
        };
        self.bridges.post(self.process, post).await
    }
}
