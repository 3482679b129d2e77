//! Seats that are tracked only as a process. They report no turns, and have no client-specific
//! route.

use std::sync::Arc;

use crewline_protocol::ops::{Join, SeatEvent, SeatRecord, to_json};
use crewline_protocol::{ClientId, Error, Result};

use crate::link::wire::Context;
use crate::seats::seat::Seat;
use crate::seats::{Seats, channels};
use crate::sys::process::Process;

const NO_ROUTE: &str = "its client cannot be woken, and reads mail when it calls get_inbox";

/// The seat of a bridge under a client that Crewline does not know.
pub async fn bridge(seats: &Seats, process: Process, context: &Context) -> Result<Arc<Seat>> {
    let seat = join(seats, ClientId::CUSTOM, process, None, NO_ROUTE, context).await?;
    channels::bind_own(&seat, context).await;
    Ok(seat)
}

/// Returns a caller's seat, joining it first if necessary. `thread` distinguishes the seats of a
/// process that has several.
pub async fn join(
    seats: &Seats,
    client: ClientId,
    process: Process,
    thread: Option<&str>,
    obstacle: &str,
    context: &Context,
) -> Result<Arc<Seat>> {
    let seat = SeatRecord {
        conversation: context.thread.clone(),
        ..record(client, Some(process), thread, &context.cwd)
    };
    if let Some(seat) = seats.get(&seat.key) {
        return Ok(seat);
    }
    let events = vec![SeatEvent::Obstacle(Some(obstacle.to_owned()))];
    let label = context
        .client_name
        .as_deref()
        .and_then(|name| seats.shared.config.current().clients.label_of_mcp_client(name));
    let label = label.filter(|_| client == ClientId::CUSTOM);
    let join =
        Join { reports_turns: false, label, ..Join::new(seat, context.name.clone(), true, events) };
    // A known client's plain seats are unattended runs and servers, which have no pane.
    let window = (client == ClientId::CUSTOM).then_some(process);
    let admitted = seats.join_window(join, Some(process), window, context).await?;
    let seat =
        admitted.ok_or_else(|| Error::internal("a seat that asked to join was not admitted"))?.seat;
    if seat.pane().is_some() {
        seat.review().await;
    }
    Ok(seat)
}

/// Builds the record of a plain seat. A seat without a process lasts until its name is removed or
/// taken over.
pub fn record(
    client: ClientId,
    process: Option<Process>,
    thread: Option<&str>,
    cwd: &str,
) -> SeatRecord {
    let which = process.map_or_else(|| format!("{:x}", fastrand::u64(..)), |it| it.to_string());
    SeatRecord {
        key: format!("{client}:{which}:{}", thread.unwrap_or_default()),
        client,
        locator: to_json(process).to_string(),
        conversation: None,
        cwd: cwd.to_owned(),
        open_turn: None,
        routes: None,
    }
}

pub fn restore(seats: &Seats, record: &SeatRecord) -> bool {
    serde_json::from_str(&record.locator).map(|process| seats.adopt(record, process)).is_ok()
}
