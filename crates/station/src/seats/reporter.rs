//! Telling the hub what happens at a seat: in order, once, and after an outage too.

use std::collections::{HashMap, VecDeque};
use std::mem::{Discriminant, discriminant};

use crewline_protocol::Result;
use crewline_protocol::ops::{ReportSeat, Reported, SeatEvent};

use crate::link::Hub;

/// Past it the oldest go. The hub takes a turn whose start or end it missed for an interrupted one.
const MAX_KEPT: usize = 1000;

/// It leaves out what the hub has already been told, so a seat where nothing happens costs no write.
pub struct Reporter {
    hub: Hub,
    key: String,
    told: HashMap<Discriminant<SeatEvent>, SeatEvent>,
    /// The first may have been applied already, which its id lets the hub see.
    kept: VecDeque<ReportSeat>,
}

impl Reporter {
    pub fn new(hub: Hub, key: String) -> Self {
        Self { hub, key, told: HashMap::new(), kept: VecDeque::new() }
    }

    pub fn is_behind(&self) -> bool {
        !self.kept.is_empty()
    }

    /// After an error for which [`is_outage`] holds, the events go with a later report.
    pub async fn report(&mut self, mut events: Vec<SeatEvent>) -> Result<Reported> {
        if self.kept.len() >= MAX_KEPT {
            self.kept.pop_front();
            self.told.clear();
        }
        events.retain(|event| self.told.get(&discriminant(event)) != Some(event));
        let is_news = !events.is_empty();
        if is_news {
            let standing = events.iter().filter(|event| is_standing(event));
            self.told.extend(standing.map(|event| (discriminant(event), event.clone())));
            let id = Some(fastrand::i64(..));
            self.kept.push_back(ReportSeat { seat: self.key.clone(), id, events });
        }
        let mut latest = Ok(Reported::default());
        while let Some(report) = self.kept.front() {
            latest = self.hub.ask(report.clone()).await;
            match &latest {
                Err(error) if error.is_outage() => return latest,
                Err(_) => self.told.clear(),
                Ok(_) => {}
            }
            self.kept.pop_front();
        }
        if is_news { latest } else { Ok(Reported::default()) }
    }
}

/// Whether an event says how things stand, rather than that something happened.
fn is_standing(event: &SeatEvent) -> bool {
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
