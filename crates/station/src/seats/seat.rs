//! One live seat: the state and behaviour that are the same for every client.

use std::sync::{Arc, Mutex, MutexGuard};

use crewline_protocol::ops::{
    InputSource, Leave, OpName, Presence, Reported, SeatEvent, SeatRecord, to_json,
};
use crewline_protocol::{ClientId, Code, Result, Route, WakeId, first_words, limits};
use tokio::sync::{mpsc, watch};
use tokio_util::sync::CancellationToken;

use super::courier::{self, Carrier};
use super::moments::{Moment, MomentKind};
use super::pane_route::PaneHistory;
use super::reporter::Reporter;
use super::routes::{Bound, Routes, SharedState};
use crate::home::folder;
use crate::home::signs::{Sign, Signs};
use crate::link::Hub;
use crate::sys::process::Process;
use crate::tmux::Pane;
use crate::util::{lock, now_ms};

pub struct Seat {
    pub key: String,
    /// The seat ends when this process exits. If `None`, the client's module ends the seat.
    pub process: Option<Process>,
    pub ended: CancellationToken,
    pub hub: Hub,
    pub shared: Arc<SharedState>,
    pub pane_history: PaneHistory,
    signs: Signs,
    reported: Mutex<ReportedState>,
    routes: Mutex<Routes>,
    /// Cancelled when the client's route is replaced.
    route_token: Mutex<CancellationToken>,
    waits: watch::Sender<Waits>,
    pokes: mpsc::UnboundedSender<WakeId>,
    reporter: tokio::sync::Mutex<Reporter>,
}

/// The state that was last reported for a seat.
struct ReportedState {
    client: ClientId,
    cwd: String,
    presence: Option<Presence>,
    hold: Option<String>,
    /// The folder in which the running turn started. Its last snapshot is taken there too.
    turn_cwd: Option<String>,
    /// The conversations that this seat has shown, oldest first.
    conversations: Vec<String>,
}

/// The state that decides whether the courier should wait for a wake.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Waits {
    /// The number of open `get_inbox` calls. Like `talk` calls, they receive mail without a wake.
    pub inbox: usize,
    pub talk: usize,
    pub is_reachable: bool,
}

pub fn place(cwd: &str) -> SeatEvent {
    SeatEvent::Place(folder::origin(cwd.as_ref()))
}

/// Builds the event for a prompt that a person typed. Only the prompt's start leaves the station.
pub fn asked(typed: &str) -> SeatEvent {
    SeatEvent::Asked(first_words(typed, limits::ASKED_CHARS))
}

impl Seat {
    pub fn start(
        record: &SeatRecord,
        process: Option<Process>,
        hub: Hub,
        signs: Signs,
        shared: Arc<SharedState>,
    ) -> Arc<Self> {
        let SeatRecord { key, client, conversation, cwd, routes: bound, .. } = record.clone();
        let mut routes = Routes::default();
        routes.bound = bound.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default();
        let reported = ReportedState {
            client,
            cwd,
            presence: None,
            hold: None,
            turn_cwd: None,
            conversations: Vec::from_iter(conversation),
        };
        let (pokes, wanted) = mpsc::unbounded_channel();
        let seat = Arc::new(Self {
            reporter: Reporter::new(hub.clone(), key.clone()).into(),
            key,
            process,
            ended: CancellationToken::new(),
            hub,
            shared,
            pane_history: PaneHistory::default(),
            signs,
            reported: reported.into(),
            routes: routes.into(),
            route_token: Mutex::default(),
            waits: watch::Sender::default(),
            pokes,
        });
        seat.push_moment(MomentKind::ConversationShown, seat.cwd());
        tokio::spawn(courier::run(seat.clone(), wanted));
        seat
    }

    /// Tells the hub that the seat has ended. On failure the seat stays, so that this can be
    /// retried.
    pub async fn end(&self) {
        let carrier = self.routes().own.clone();
        let last = match carrier {
            Some(carrier) => Vec::from_iter(carrier.last_event().await),
            None => Vec::new(),
        };
        // Send pending reports first, since the last turn may have ended with an answer.
        if (self.has_unsent_reports() || !last.is_empty()) && self.report(last).await.is_err() {
            return;
        }
        self.note_moment(&SeatEvent::State(Presence::Gone));
        match self.hub.ask(Leave { seat: self.key.clone() }).await {
            Ok(()) => {
                tracing::info!(seat = self.key, "left");
                self.ended.cancel();
            }
            Err(error) => tracing::warn!(seat = self.key, %error, "a seat could not be ended"),
        }
    }

    pub fn cwd(&self) -> String {
        lock(&self.reported).cwd.clone()
    }

    pub fn client(&self) -> ClientId {
        lock(&self.reported).client
    }

    pub fn presence(&self) -> Option<Presence> {
        lock(&self.reported).presence
    }

    pub fn conversation(&self) -> Option<String> {
        lock(&self.reported).conversations.last().cloned()
    }

    pub fn has_shown(&self, conversation: &str) -> bool {
        lock(&self.reported).conversations.iter().any(|shown| shown == conversation)
    }

    pub fn note(&self, sign: Sign) {
        // A pane-only seat is no evidence that the client's installation works.
        if !self.is_pane_only() {
            self.signs.note(self.client(), sign);
        }
    }

    pub fn routes(&self) -> MutexGuard<'_, Routes> {
        lock(&self.routes)
    }

    pub fn team(&self) -> Option<String> {
        self.routes().team.clone()
    }

    pub fn pane(&self) -> Option<Pane> {
        self.routes().bound.pane.as_ref().map(|place| place.pane.clone())
    }

    /// Whether the seat is just the program in a registered pane, rather than a client that joined.
    pub fn is_pane_only(&self) -> bool {
        Pane::is_key(&self.key)
    }

    /// The routes to try, or why there is none.
    pub fn open_routes(&self) -> Result<Vec<Route>, String> {
        let client = self.client();
        self.routes().open(client, &self.shared)
    }

    /// Sets the client's own route. The returned token is cancelled when the route is replaced or
    /// the seat ends.
    pub fn set_carrier(&self, carrier: Arc<impl Carrier>) -> CancellationToken {
        self.routes().own = Some(carrier);
        let route_token = self.ended.child_token();
        std::mem::replace(&mut *lock(&self.route_token), route_token.clone()).cancel();
        route_token
    }

    pub async fn bind(&self, change: impl FnOnce(&mut Bound)) -> Result<()> {
        change(&mut self.routes().bound);
        let (bound, obstacle) = {
            let routes = self.routes();
            (to_json(&routes.bound).to_string(), routes.obstacle.clone())
        };
        self.report(vec![SeatEvent::Routes(bound), SeatEvent::Obstacle(obstacle)]).await.map(drop)
    }

    /// Tells the hub of any change in whether the seat can be reached.
    pub async fn review(&self) {
        let obstacle = self.routes().obstacle.clone();
        self.report_or_log(vec![SeatEvent::Obstacle(obstacle)]).await;
    }

    /// Detects that the seat's window was suspended or resumed, and tells the hub.
    ///
    /// A suspended client cannot say so itself. Its sockets still take wakes, which would all
    /// arrive together when it resumes.
    pub async fn check_suspension(&self) {
        let (carrier, in_pane) = {
            let routes = self.routes();
            (routes.own.clone(), routes.bound.pane.as_ref().and_then(|place| place.window))
        };
        let mut windows = carrier.map(|carrier| carrier.windows()).unwrap_or_default();
        if windows.is_empty() {
            windows.extend(self.process.or(in_pane));
        }
        let is_suspended = !windows.is_empty() && windows.iter().all(|it| it.is_suspended());
        let (bound, obstacle) = {
            let mut routes = self.routes();
            if std::mem::replace(&mut routes.bound.is_suspended, is_suspended) == is_suspended {
                return;
            }
            (to_json(&routes.bound).to_string(), routes.obstacle.clone())
        };
        let state = SeatEvent::State(self.presence().unwrap_or(Presence::Idle));
        self.report_or_log(vec![SeatEvent::Routes(bound), state, SeatEvent::Obstacle(obstacle)])
            .await;
    }

    /// Queues a poke. Returns `false` if the seat has ended.
    pub fn poke(&self, id: WakeId) -> bool {
        self.pokes.send(id).is_ok()
    }

    pub fn has_unsent_reports(&self) -> bool {
        self.reporter.try_lock().is_ok_and(|reporter| reporter.has_unsent_reports())
    }

    /// Locks the seat's reporter. No other report is sent while the guard is held.
    pub async fn reporter(&self) -> tokio::sync::MutexGuard<'_, Reporter> {
        self.reporter.lock().await
    }

    /// Records `events` and reports them to the hub. An `Obstacle` event refers only to the
    /// client's own route, and is cleared if another route reaches the seat.
    pub async fn report(&self, mut events: Vec<SeatEvent>) -> Result<Reported> {
        for event in &mut events {
            self.routes().note(event);
            match event {
                SeatEvent::Obstacle(obstacle) => {
                    *obstacle = self.open_routes().err();
                    let is_reachable = obstacle.is_none();
                    self.waits.send_if_modified(|it| {
                        std::mem::replace(&mut it.is_reachable, is_reachable) != is_reachable
                    });
                }
                SeatEvent::State(presence) => {
                    lock(&self.reported).presence = Some(*presence);
                    // A turn on Codex's shared daemon keeps running while its window is suspended.
                    let keeps_running = *presence == Presence::Busy
                        && self.process.is_none()
                        && !self.is_pane_only();
                    if self.routes().bound.is_suspended && !keeps_running {
                        *presence = Presence::Waiting;
                    }
                }
                SeatEvent::Hold(hold) => {
                    let was = std::mem::replace(&mut lock(&self.reported).hold, hold.clone());
                    if let Some(reason) = hold.as_ref().filter(|_| was != *hold) {
                        tracing::info!(seat = self.key, reason, "a wake is held");
                    }
                }
                SeatEvent::Client { client, .. } => lock(&self.reported).client = *client,
                SeatEvent::Place(origin) => origin.cwd.clone_into(&mut lock(&self.reported).cwd),
                SeatEvent::Input {
                    source: InputSource::Wake(_) | InputSource::WakeOnApproval(_),
                    ..
                } => self.note(Sign::Wake),
                SeatEvent::Conversation(shown) => {
                    let conversations = &mut lock(&self.reported).conversations;
                    conversations.retain(|earlier| earlier != shown);
                    conversations.push(shown.clone());
                }
                _ => {}
            }
            self.note_moment(event);
        }
        if events.iter().any(|event| matches!(event, SeatEvent::TurnEnded { .. })) {
            // Report the Git position first: the turn may have committed, and its final message may
            // become an answer that carries that position.
            events.insert(0, place(&self.cwd()));
        }
        self.reporter().await.report(events).await
    }

    pub(super) fn note_moment(&self, event: &SeatEvent) {
        let is_in_turn = lock(&self.reported).turn_cwd.is_some();
        let Some(kind) = MomentKind::of(event, is_in_turn) else { return };
        let mut cwd = self.cwd();
        match kind {
            MomentKind::TurnStarted => lock(&self.reported).turn_cwd = Some(cwd.clone()),
            MomentKind::TurnEnded => cwd = lock(&self.reported).turn_cwd.take().unwrap_or(cwd),
            MomentKind::ConversationShown => {}
        }
        self.push_moment(kind, cwd);
    }

    fn push_moment(&self, kind: MomentKind, cwd: String) {
        let (carrier, in_pane) = {
            let routes = self.routes();
            (routes.own.clone(), routes.bound.pane.as_ref().and_then(|place| place.window))
        };
        self.shared.moments.push(Moment {
            kind,
            at_ms: now_ms(),
            seat: self.key.clone(),
            client: self.client(),
            cwd,
            conversation: self.conversation(),
            window: self.process.or(in_pane).or_else(|| carrier?.windows().pop()),
        });
    }

    /// Reports `events` and logs any failure. Returns whether they were delivered or queued.
    pub async fn report_or_log(&self, events: Vec<SeatEvent>) -> bool {
        let had_unsent_reports = self.has_unsent_reports();
        let Err(error) = self.report(events).await else { return true };
        if error.code != Code::NoSeat && !had_unsent_reports {
            tracing::warn!(seat = self.key, %error, "a report was not recorded");
        }
        error.is_outage()
    }

    pub fn waits(&self) -> watch::Receiver<Waits> {
        self.waits.subscribe()
    }

    /// Counts a call among the seat's open waits, if it is one that takes mail.
    pub fn open_wait(self: Arc<Self>, op: OpName) -> Option<OpenWait> {
        let count: fn(&mut Waits) -> &mut usize = match op {
            OpName::GetInbox => |waits| &mut waits.inbox,
            OpName::Talk | OpName::Land | OpName::RequestReview => |waits| &mut waits.talk,
            _ => return None,
        };
        self.waits.send_modify(|waits| *count(waits) += 1);
        Some(OpenWait { seat: self, count })
    }
}

pub struct OpenWait {
    seat: Arc<Seat>,
    count: fn(&mut Waits) -> &mut usize,
}

impl Drop for OpenWait {
    fn drop(&mut self) {
        self.seat.waits.send_modify(|waits| *(self.count)(waits) -= 1);
    }
}
