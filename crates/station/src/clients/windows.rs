//! The running [`WindowTracker`] of each client that has windows.

use std::any::Any;
use std::sync::Arc;

use crewline_protocol::{ClientId, Error, Result};

use super::lookup::with_windows;
use crate::client::WindowTracker;
use crate::seats::Seats;
use crate::seats::seat::Seat;
use crate::sys::process::Process;

#[derive(Clone)]
pub struct WindowTrackers(Arc<[(ClientId, Arc<dyn WindowTracker>)]>);

impl WindowTrackers {
    pub fn start(seats: &Arc<Seats>) -> Self {
        Self(with_windows().map(|(id, rules)| (id, (rules.start)(seats.clone()))).collect())
    }

    pub fn of(&self, client: ClientId) -> Result<&dyn WindowTracker> {
        let found = self.0.iter().find(|(id, _)| *id == client).map(|(_, it)| &**it);
        found.ok_or_else(|| Error::internal(format!("{client} has no windows")))
    }

    /// Finds one vendor's implementation, for an operation that is about that client alone.
    pub fn of_type<T: WindowTracker>(&self) -> Option<&T> {
        self.all().find_map(|tracker| (tracker as &dyn Any).downcast_ref())
    }

    pub fn all(&self) -> impl Iterator<Item = &dyn WindowTracker> {
        self.0.iter().map(|(_, tracker)| &**tracker)
    }

    /// The windows that may be showing `seat`, if `process` is a server that several windows share.
    pub async fn behind(&self, process: Process, seat: Option<&Seat>) -> Option<Vec<Process>> {
        for (_, tracker) in self.0.iter() {
            if let Some(windows) = tracker.windows_behind(process, seat).await {
                return Some(windows);
            }
        }
        None
    }

    pub async fn tick(&self) {
        for (_, tracker) in self.0.iter() {
            tracker.tick().await;
        }
    }

    pub async fn refresh(&self) {
        for (_, tracker) in self.0.iter() {
            tracker.refresh().await;
        }
    }
}
