//! The one wake path: take each wake that a seat is due, and put it on the seat's route.

use std::sync::Arc;
use std::time::Duration;

use crewline_protocol::ops::{AwaitWake, ClaimWake, SeatEvent};
use crewline_protocol::{Result, Route, Wake};

use crate::seat::Seat;
use crate::wire::Failure;

/// How long a route gets to take a wake.
const SEND_PATIENCE: Duration = Duration::from_secs(5);
const LONG_POLL: Duration = Duration::from_secs(600);
const PAUSE_AFTER_ERROR: Duration = Duration::from_secs(1);

/// One means of making a seat notice its mail.
pub trait Carrier: Send + Sync + 'static {
    const ROUTE: Route;
    /// The most mail that reaches the model whole, in bytes.
    const ROOM: usize;

    /// Reports anything that bears on whether the seat may be woken, just before it is.
    fn check(&self) -> impl Future<Output = ()> + Send;

    /// Success means only that the client has the wake, not that it has taken it in.
    fn send(&self, wake: &Wake) -> impl Future<Output = Result<(), Failure>> + Send;
}

/// Wakes `seat` through `carrier` until the seat ends.
pub fn start(seat: Arc<Seat>, carrier: Arc<impl Carrier>) {
    tokio::spawn(seat.ended.clone().run_until_cancelled_owned(async move {
        loop {
            if let Err(error) = next_wake(&seat, &*carrier).await {
                tokio::time::sleep(PAUSE_AFTER_ERROR).await;
                // After the pause, which a seat that has merely ended does not outlast.
                tracing::warn!(seat = seat.key, %error, "waking failed and will be tried again");
            }
        }
    }));
}

async fn next_wake<C: Carrier>(seat: &Seat, carrier: &C) -> Result<()> {
    let mut waits = seat.waits();
    let open = *waits.borrow_and_update();
    let talking = open.talk > 0;
    let due = seat.hub.ask(AwaitWake {
        seat: seat.key.clone(),
        talking,
        wait_s: LONG_POLL.as_secs_f64(),
    });
    let is_due = tokio::select! {
        biased;
        _ = waits.changed() => false,
        // An open `get_inbox` takes everything, so there is nothing to wake for until it ends.
        due = due, if open.inbox == 0 => due?,
    };
    if !is_due {
        return Ok(());
    }
    carrier.check().await;

    // The client may confirm the wake before `send` returns. Its report has to come second.
    let mut reporter = seat.reporter().await;
    if *waits.borrow() != open {
        return Ok(());
    }
    let claim = ClaimWake { seat: seat.key.clone(), talking, room: C::ROOM };
    let Some(wake) = seat.hub.ask(claim).await? else { return Ok(()) };
    let sent = tokio::time::timeout(SEND_PATIENCE, carrier.send(&wake)).await;
    let event = match sent.unwrap_or_else(|_| Err(Failure::new("the client did not respond"))) {
        Ok(()) => SeatEvent::WakeSent { wake: wake.id, route: C::ROUTE },
        Err(failure) => failed(wake.id, failure),
    };
    reporter.report(vec![event]).await.map(drop)
}

pub fn failed(wake: crewline_protocol::WakeId, Failure { reason, refused }: Failure) -> SeatEvent {
    tracing::info!(%wake, reason, "a wake failed");
    SeatEvent::WakeFailed { wake, reason, refused }
}
