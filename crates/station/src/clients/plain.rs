//! Seats that are only a process: they report no turns, and they pull their mail.

use std::sync::Arc;

use crewline_protocol::ops::{Join, SeatEvent, SeatRecord, to_json};
use crewline_protocol::{ClientKind, Error, Result};

use crate::process::Process;
use crate::seat::{Seat, Seats};
use crate::wire::Context;

/// The seat of a bridge under a client that Crewline does not know.
pub async fn bridge(seats: &Seats, process: Process, context: &Context) -> Result<Arc<Seat>> {
    let obstacle = "its client cannot be woken, and reads mail when it calls get_inbox";
    join(seats, ClientKind::Custom, process, None, obstacle, context).await
}

/// The seat of a caller. `thread` tells apart the seats of a process that has several.
pub async fn join(
    seats: &Seats,
    client: ClientKind,
    process: Process,
    thread: Option<&str>,
    obstacle: &str,
    context: &Context,
) -> Result<Arc<Seat>> {
    let join = request(client, process, thread, obstacle, context);
    if let Some(seat) = seats.get(&join.seat.key) {
        return Ok(seat);
    }
    let admitted = seats.join(join, Some(process), context).await?;
    admitted
        .map(|it| it.seat)
        .ok_or_else(|| Error::internal("a seat that asked to join was kept out"))
}

fn request(
    client: ClientKind,
    process: Process,
    thread: Option<&str>,
    obstacle: &str,
    context: &Context,
) -> Join {
    let seat = SeatRecord {
        key: format!("{client}:{process}:{}", thread.unwrap_or_default()),
        client,
        locator: to_json(process).to_string(),
        conversation: context.thread.clone(),
        cwd: context.cwd.clone(),
        open_turn: None,
    };
    let events = vec![SeatEvent::Obstacle(Some(obstacle.to_owned()))];
    Join { seat, name: context.name.clone(), asked: true, reports_turns: false, events }
}

pub fn restore(seats: &Seats, record: &SeatRecord) -> bool {
    serde_json::from_str(&record.locator).map(|process| seats.adopt(record, Some(process))).is_ok()
}
