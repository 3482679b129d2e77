//! The courier, which claims each wake that is due for a seat and sends it on the first ready
//! route.

use std::sync::Arc;
use std::time::Duration;

use async_trait::async_trait;
use crewline_protocol::ops::{AwaitWake, ClaimWake, EndPoke, Poked, SeatEvent};
use crewline_protocol::{Carries, Code, Error, Result, Route, Wake, WakeId, limits};
use tokio::sync::mpsc;

use super::pane_route::ReservedPane;
use super::seat::{Seat, Waits};
use crate::link::wire::Failure;
use crate::sys::process::Process;

/// How long a client's own route has to accept a wake.
const SEND_TIMEOUT: Duration = Duration::from_secs(5);
const LONG_POLL: Duration = Duration::from_secs(600);
const RETRY_DELAY: Duration = Duration::from_secs(1);
/// The first delay before a held wake is checked again. The delay grows to `MAX_BACKOFF`.
const INITIAL_BACKOFF: Duration = Duration::from_millis(10);
const MAX_BACKOFF: Duration = Duration::from_millis(500);

/// A client's own route for waking a seat.
#[async_trait]
pub trait Carrier: Send + Sync + 'static {
    /// The most mail, in bytes, that reaches the model without being truncated.
    fn room(&self) -> usize;

    fn carries(&self) -> Carries {
        Carries::Exact
    }

    /// The route that this carrier uses, or `None` while the client has no route.
    fn route(&self) -> Option<Route>;

    /// Why the client's own settings turn away messages on this route. While the route is not in use, no
    /// other may take its place.
    fn refusal(&self) -> Option<&'static str> {
        None
    }

    /// Called just before a wake, to report anything that affects whether the seat may be woken. An
    /// error holds the wake back.
    async fn check(&self) -> Result<(), Failure>;

    /// Sends a wake. Success means that the client received it, not that the model has seen it.
    async fn send(&self, wake: &Wake) -> Result<(), Failure>;

    /// Returns a pending event that must be reported now, because the seat is ending.
    async fn last_event(&self) -> Option<SeatEvent> {
        None
    }

    /// The thread that wakes go to, for a client that has threads. `poke` reports this id.
    fn thread_id(&self) -> Option<String> {
        None
    }

    /// The windows that may be showing the seat, if it has no process of its own.
    fn windows(&self) -> Vec<Process> {
        Vec::new()
    }
}

/// Wakes `seat` until it ends. Each of `pokes` is sent even if no wake is due.
pub async fn run(seat: Arc<Seat>, pokes: mpsc::UnboundedReceiver<WakeId>) {
    let mut courier = Courier { seat: &seat, pokes, hold_delay: None };
    let rounds = async {
        loop {
            if let Err(error) = courier.round().await {
                tokio::time::sleep(RETRY_DELAY).await;
                // Log after the delay, so that an error caused by the seat ending is never logged.
                tracing::warn!(seat = seat.key, %error, "waking failed and will be tried again");
            }
        }
    };
    seat.ended.run_until_cancelled(rounds).await;
    // Break the reference cycle between the seat and its carrier.
    seat.routes().own = None;
}

struct Courier<'a> {
    seat: &'a Seat,
    pokes: mpsc::UnboundedReceiver<WakeId>,
    /// While a wake is held, the delay before the next check.
    hold_delay: Option<Duration>,
}

enum Ready<'a> {
    Own(Route, Arc<dyn Carrier>),
    Channel(String),
    Pane(Box<dyn ReservedPane + 'a>),
}

impl<'a> Courier<'a> {
    async fn round(&mut self) -> Result<()> {
        let seat = self.seat;
        let mut waits = seat.waits();
        let open = *waits.borrow_and_update();
        let hold_delay = self.hold_delay;
        let due = async {
            if let Some(pause) = hold_delay {
                tokio::time::sleep(pause).await;
            }
            let wait = if hold_delay.is_some() { Duration::ZERO } else { LONG_POLL };
            let (seat_key, talking) = (seat.key.clone(), open.talk > 0);
            seat.hub.ask(AwaitWake { seat: seat_key, talking, wait_s: wait.as_secs_f64() }).await
        };
        let is_due = tokio::select! {
            biased;
            Some(id) = self.pokes.recv() => return self.poke(id).await,
            _ = waits.changed() => return Ok(()),
            // An open `get_inbox` call receives all mail, so no wake is needed until it ends.
            due = due, if open.inbox == 0 && open.is_reachable => due?,
        };
        let ready = if is_due { Some(self.first_ready().await) } else { None };
        let hold = ready.as_ref().and_then(|it| Some(it.as_ref().err()?.reason.clone()));
        self.hold_delay = hold
            .as_ref()
            .map(|_| hold_delay.map_or(INITIAL_BACKOFF, |it| MAX_BACKOFF.min(it * 3 / 2)));
        if hold.is_some() || hold_delay.is_some() {
            seat.report(vec![SeatEvent::Hold(hold)]).await?;
        }
        if let Some(Ok(ready)) = ready {
            // A failed send has already been reported to the hub.
            let _ = self.send_wake(ready, Some(open)).await?;
        }
        Ok(())
    }

    async fn poke(&self, id: WakeId) -> Result<()> {
        let sent = match self.first_ready().await {
            Ok(ready) => self.send_wake(ready, None).await?,
            Err(failure) => Err(failure),
        };
        let result = sent.map_err(Error::from).and_then(|route| {
            let route = route.ok_or_else(|| Error::internal("a poke was given no wake"))?;
            let own = self.seat.routes().own.clone();
            let thread_id =
                own.filter(|it| it.route() == Some(route)).and_then(|it| it.thread_id());
            Ok(Poked { ok: true, transport_used: route, thread_id })
        });
        self.seat.hub.ask(EndPoke { id, result }).await
    }

    /// Returns the first route that is ready. If none is, the error says why the first is not.
    async fn first_ready(&self) -> Result<Ready<'a>, Failure> {
        let seat = self.seat;
        seat.check_suspension().await;
        let (own, channel) = {
            let routes = seat.routes();
            (routes.own.clone(), routes.bound.channel.clone())
        };
        // Check with the client on every route: its window may have changed conversation or mode.
        let checked = match &own {
            Some(carrier) => carrier.check().await,
            None => Ok(()),
        };
        let open = seat
            .open_routes()
            .map_err(|obstacle| checked.clone().err().unwrap_or(Failure::new(obstacle)))?;
        let mut holds = Vec::new();
        for route in open {
            let ready = match (route, &own, &channel) {
                (Route::TMUX_POKE, ..) => {
                    seat.shared.panes.reserve(seat).await.map(Ready::Pane).map_err(Failure::new)
                }
                (Route::CHANNEL, _, Some(id)) => Ok(Ready::Channel(id.clone())),
                (_, Some(carrier), _) => {
                    checked.clone().map(|()| Ready::Own(route, carrier.clone()))
                }
                _ => continue,
            };
            match ready {
                Ok(ready) => return Ok(ready),
                Err(hold) => holds.push(hold),
            }
        }
        Err(holds.into_iter().next().unwrap_or_else(|| Failure::new("its routes are changing")))
    }

    /// Claims a wake and sends it. Returns the route used, or `None` if no wake was due after all.
    ///
    /// `due_with` holds the waits that were open when the wake was found due. It is `None` for a
    /// poke.
    async fn send_wake(
        &self,
        ready: Ready<'_>,
        due_with: Option<Waits>,
    ) -> Result<Result<Option<Route>, Failure>> {
        let seat = self.seat;
        let (route, room, carries) = match &ready {
            Ready::Own(route, carrier) => (*route, carrier.room(), carrier.carries()),
            Ready::Channel(_) => (Route::CHANNEL, limits::PAGE_BYTES, Carries::Exact),
            Ready::Pane(typist) if typist.has_tools() => (Route::TMUX_POKE, 0, Carries::Exact),
            Ready::Pane(_) => (Route::TMUX_POKE, limits::TYPED_BYTES, Carries::AnyOne),
        };
        // Hold the reporter, so that a quick confirmation from the client is reported after the
        // send.
        let reporter = seat.reporter().await;
        if due_with.is_some_and(|open| *seat.waits().borrow() != open) {
            return Ok(Ok(None));
        }
        let (talking, is_poke) = (due_with.is_some_and(|open| open.talk > 0), due_with.is_none());
        let claim = ClaimWake {
            seat: seat.key.clone(),
            talking,
            room,
            carries,
            route: Some(route),
            is_poke,
        };
        let Some(wake) = seat.hub.ask(claim).await? else { return Ok(Ok(None)) };
        seat.routes().note_sent(wake.id, route);

        let with_timeout = async |sending| {
            let sent = tokio::time::timeout(SEND_TIMEOUT, sending).await;
            sent.unwrap_or_else(|_| Err(Failure::new("the client did not respond")))
        };
        let (sent, mut reporter) = match ready {
            Ready::Own(_, carrier) => (with_timeout(carrier.send(&wake)).await, reporter),
            Ready::Channel(id) => (seat.shared.channels.send(&id, &wake), reporter),
            // Release the reporter: typing can wait for a person, and other reports must go on.
            Ready::Pane(typist) => {
                drop(reporter);
                (typist.send(&wake).await, seat.reporter().await)
            }
        };
        let mut events = vec![SeatEvent::Hold(None)];
        match &sent {
            Ok(()) => events.push(SeatEvent::WakeSent { wake: wake.id, route }),
            Err(failure) => events.push(failed(wake.id, failure.clone())),
        }
        if sent.is_ok() && carries == Carries::AnyOne {
            events.push(SeatEvent::WakeTyped(wake.id));
        }
        events.iter().for_each(|event| seat.routes().note(event));
        reporter.report(events).await?;
        Ok(sent.map(|()| Some(route)))
    }
}

/// Claims the due wake, if any, and reports it as sent. This is for routes that are open only
/// briefly.
pub async fn take_now(
    seat: &Seat,
    route: Route,
    room: usize,
    carries: Carries,
) -> Result<Option<Wake>> {
    let open = *seat.waits().borrow();
    if open.inbox > 0 || !seat.open_routes().is_ok_and(|routes| routes.contains(&route)) {
        return Ok(None);
    }
    let (key, talking) = (seat.key.clone(), open.talk > 0);
    // Check before claiming: the check needs no database write, and usually nothing is due.
    if !seat.hub.ask(AwaitWake { seat: key.clone(), talking, wait_s: 0.0 }).await? {
        return Ok(None);
    }
    let claim = ClaimWake { seat: key, talking, room, carries, route: Some(route), is_poke: false };
    let Some(wake) = seat.hub.ask(claim).await? else { return Ok(None) };
    seat.report(vec![SeatEvent::WakeSent { wake: wake.id, route }]).await?;
    Ok(Some(wake))
}

pub fn failed(wake: WakeId, Failure { reason, refused, .. }: Failure) -> SeatEvent {
    tracing::info!(%wake, reason, "a wake failed");
    SeatEvent::WakeFailed { wake, reason, refused }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Self::new(failure.code.unwrap_or(Code::NotWoken), failure.reason)
    }
}

impl From<Error> for Failure {
    fn from(error: Error) -> Self {
        Self { code: Some(error.code), ..Self::new(error.message) }
    }
}
