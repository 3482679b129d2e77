//! Reporting a seat's events to the hub: in order, exactly once, and also after an outage.

use std::collections::{HashMap, VecDeque};
use std::mem::{Discriminant, discriminant};

use crewline_protocol::Result;
use crewline_protocol::ops::{ReportSeat, Reported, SeatEvent};

use crate::link::Hub;

/// The most reports to queue. Beyond this the oldest are dropped, and the hub treats a turn whose
/// start or end it missed as interrupted.
const MAX_UNSENT: usize = 1000;

/// Sends one seat's events to the hub. It skips state that the hub already has, so an idle seat
/// causes no writes.
pub struct Reporter {
    hub: Hub,
    key: String,
    last_state: HashMap<Discriminant<SeatEvent>, SeatEvent>,
    /// Unsent reports. The hub may have applied the first already, and detects that by its id.
    unsent: VecDeque<ReportSeat>,
}

impl Reporter {
    pub fn new(hub: Hub, key: String) -> Self {
        Self { hub, key, last_state: HashMap::new(), unsent: VecDeque::new() }
    }

    pub fn has_unsent_reports(&self) -> bool {
        !self.unsent.is_empty()
    }

    /// Reports `events`. If the error is an outage, they stay queued and go with a later report.
    pub async fn report(&mut self, mut events: Vec<SeatEvent>) -> Result<Reported> {
        if self.unsent.len() >= MAX_UNSENT {
            self.unsent.pop_front();
            self.last_state.clear();
        }
        events.retain(|event| self.last_state.get(&discriminant(event)) != Some(event));
        let has_new_events = !events.is_empty();
        if has_new_events {
            let state_events = events.iter().filter(|event| is_state_event(event));
            self.last_state.extend(state_events.map(|event| (discriminant(event), event.clone())));
            let id = Some(fastrand::i64(..));
            self.unsent.push_back(ReportSeat { seat: self.key.clone(), id, events });
        }
        let mut latest = Ok(Reported::default());
        while let Some(report) = self.unsent.front() {
            latest = self.hub.ask(report.clone()).await;
            match &latest {
                Err(error) if error.is_outage() => return latest,
                Err(_) => self.last_state.clear(),
                Ok(_) => {}
            }
            self.unsent.pop_front();
        }
        if has_new_events { latest } else { Ok(Reported::default()) }
    }
}

/// Whether an event describes current state, rather than something that happened.
fn is_state_event(event: &SeatEvent) -> bool {
    use SeatEvent::*;
    matches!(
        event,
        State(_)
            | Unrestricted(_)
            | Obstacle(_)
            | Hold(_)
            | Routes(_)
            | Place(_)
            | Locator(_)
            | Conversation(_)
            | Client { .. }
    )
}
