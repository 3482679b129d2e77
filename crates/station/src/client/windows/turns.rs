//! The turns of a window that runs hooks, as its events open and end them.

use std::time::Duration;

use crewline_protocol::WakeId;
use crewline_protocol::ops::{Blocker, FailureCause, InputSource, Presence, SeatEvent, TurnEnd};
use tokio::time::Instant;

use super::follower::Follower;
use crate::seats::frame;

/// Something that a hook or a transcript's row says, in the same form for every client.
pub enum HookEvent {
    SessionStarted,
    /// A prompt starts a turn, and ends any turn that is open.
    Prompt(String),
    /// Input that joins the open turn, if there is one.
    Input(String),
    Working,
    /// A dialog waits for the person.
    Asking,
    /// A message from the model, which is the turn's last unless another follows.
    Said(String),
    /// A model request has failed, in the turn with this id of the client's. The turn fails if it ends
    /// without another message.
    RequestFailed(String, Option<Blocker>),
    Completed,
    Failed(Option<Blocker>),
    Interrupted,
    /// The window is idle. The client's own id of the turn that has just ended may be given.
    Idle(Option<String>),
    /// The turn that is open has this id of the client's.
    Begun(String),
    /// The turn with this id has completed, with this message. A hook can say so before the transcript has
    /// the turn's start.
    Stopped {
        turn: String,
        last_message: String,
    },
    Unrestricted(bool),
}

#[derive(Default)]
pub(super) struct State {
    pub turn: Option<Turn>,
    /// The client's own id of the last turn that stopped or had a failed request.
    pub stopped: Option<String>,
    pub follower: Option<Follower>,
    /// The client's own id of the last turn whose start is known.
    pub begun: Option<String>,
    /// The stops whose turns are not yet known to have begun: when each came, its id and its last message.
    pub early_stops: Vec<(Instant, String, String)>,
}

pub(super) struct Turn {
    id: String,
    pub presence: Presence,
    /// Since when the screen has shown the window idle.
    pub looks_idle_since: Option<Instant>,
    /// When a hook said that the window is idle.
    pub reported_idle_at: Option<Instant>,
    /// Whether an earlier daemon saw the turn begin, and it has shown no sign of life since.
    pub is_restored: bool,
    last_message: Option<String>,
    failed_request: Option<Option<Blocker>>,
    /// A wake that a hook has printed. The next hook confirms that the turn continued with it.
    pub printed_wake: Option<WakeId>,
}

impl Turn {
    pub fn new(id: String) -> Self {
        let (looks_idle_since, reported_idle_at, last_message, failed_request, printed_wake) =
            Default::default();
        let presence = Presence::Busy;
        Self {
            id,
            presence,
            looks_idle_since,
            reported_idle_at,
            is_restored: false,
            last_message,
            failed_request,
            printed_wake,
        }
    }

    pub fn restored(id: String) -> Self {
        Self { is_restored: true, ..Self::new(id) }
    }

    fn confirmation(&mut self) -> Option<SeatEvent> {
        let source = InputSource::Wake(self.printed_wake.take()?);
        Some(SeatEvent::Input { turn: self.id.clone(), source })
    }
}

impl State {
    /// Returns the open turn, which has just shown a sign of life. A run that joined by calling a
    /// tool is in a turn already.
    fn running(&mut self, presence: Presence, events: &mut Vec<SeatEvent>) -> &mut Turn {
        let turn = self.turn.get_or_insert_with(|| Turn::new(format!("{:x}", fastrand::u64(..))));
        events.extend(turn.confirmation());
        (turn.presence, turn.looks_idle_since, turn.reported_idle_at) = (presence, None, None);
        turn.is_restored = false;
        turn
    }

    fn end(&mut self, end: TurnEnd, events: &mut Vec<SeatEvent>) {
        events.extend(self.turn.take().map(|turn| SeatEvent::TurnEnded { turn: turn.id, end }));
    }

    fn stop(&mut self, turn: String, last_message: String, events: &mut Vec<SeatEvent>) {
        self.stopped = Some(turn);
        self.apply(HookEvent::Said(last_message), events);
        self.apply(HookEvent::Completed, events);
    }

    /// Ends the open turn if a stop has waited too long for its turn's start. Its message is left out, since
    /// it may be another turn's.
    pub fn apply_overdue_stops(&mut self, events: &mut Vec<SeatEvent>) {
        const TRANSCRIPT_TIMEOUT: Duration = Duration::from_secs(15);
        let is_overdue = |stop: &mut (Instant, _, _)| stop.0.elapsed() > TRANSCRIPT_TIMEOUT;
        if self.early_stops.extract_if(.., is_overdue).count() > 0 {
            self.end(TurnEnd::Completed { last_message: None, background_work: false }, events);
        }
    }

    /// Ends a turn whose end the client did not report.
    pub fn cut_short(&mut self, events: &mut Vec<SeatEvent>) {
        match self.turn.as_ref().and_then(|turn| turn.failed_request) {
            Some(blocker) => self.apply(HookEvent::Failed(blocker), events),
            None => self.end(TurnEnd::Interrupted, events),
        }
    }

    pub fn apply(&mut self, event: HookEvent, events: &mut Vec<SeatEvent>) {
        match event {
            HookEvent::SessionStarted => self.cut_short(events),
            HookEvent::Prompt(text) => {
                self.cut_short(events);
                self.apply(HookEvent::Input(text), events);
            }
            HookEvent::Input(text) => {
                let inputs = frame::inputs(&self.running(Presence::Busy, events).id, &text);
                events.extend(inputs);
            }
            HookEvent::Working => drop(self.running(Presence::Busy, events)),
            HookEvent::Asking => drop(self.running(Presence::Waiting, events)),
            HookEvent::Said(text) => {
                let turn = self.running(Presence::Busy, events);
                (turn.last_message, turn.failed_request) = (Some(text), None);
            }
            HookEvent::RequestFailed(turn, blocker) => {
                self.stopped = Some(turn);
                // A client can go on trying for as long as a limit lasts.
                let limit = blocker
                    .filter(|it| it.cause == FailureCause::UsageLimit && self.turn.is_some());
                events.extend(limit.map(SeatEvent::Blocked));
                self.turn.iter_mut().for_each(|turn| turn.failed_request = Some(blocker));
            }
            HookEvent::Completed => {
                let last_message = self.running(Presence::Busy, events).last_message.take();
                self.end(TurnEnd::Completed { last_message, background_work: false }, events);
            }
            HookEvent::Failed(blocker) => {
                events.extend(self.turn.as_mut().and_then(Turn::confirmation));
                events.extend(blocker.map(SeatEvent::Blocked));
                self.end(TurnEnd::Failed, events);
            }
            HookEvent::Interrupted => self.end(TurnEnd::Interrupted, events),
            // This report can arrive after the next turn has begun.
            HookEvent::Idle(Some(turn)) if self.stopped.as_ref() == Some(&turn) => {
                if self.turn.as_ref().is_some_and(|turn| turn.failed_request.is_some()) {
                    self.cut_short(events);
                }
            }
            HookEvent::Idle(_) => {
                self.turn.iter_mut().for_each(|turn| turn.reported_idle_at = Some(Instant::now()));
            }
            HookEvent::Begun(turn) => {
                let early = self.early_stops.extract_if(.., |stop| stop.1 == turn).next();
                self.begun = Some(turn);
                self.turn.iter_mut().for_each(|turn| turn.failed_request = None);
                early
                    .into_iter()
                    .for_each(|(_, turn, last_message)| self.stop(turn, last_message, events));
            }
            // A turn that an earlier daemon saw begin has no known id.
            HookEvent::Stopped { turn, last_message }
                if self
                    .begun
                    .as_ref()
                    .map_or(self.turn.as_ref().is_some_and(|it| it.is_restored), |begun| {
                        *begun == turn
                    }) =>
            {
                self.stop(turn, last_message, events);
            }
            HookEvent::Stopped { turn, last_message } => {
                self.stopped = Some(turn.clone());
                self.early_stops.push((Instant::now(), turn, last_message));
            }
            HookEvent::Unrestricted(is_on) => events.push(SeatEvent::Unrestricted(is_on)),
        }
    }
}
