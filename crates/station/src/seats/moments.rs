//! The moments at which a window's conversation or turn changes. They are queued, so that what
//! follows from them, such as a snapshot, never delays a wake or a hook.

use std::sync::Mutex;

use crewline_protocol::ClientId;
use crewline_protocol::ops::{Presence, SeatEvent};
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender, unbounded_channel};

use crate::sys::process::Process;
use crate::util::lock;

pub struct Moment {
    pub kind: MomentKind,
    pub at_ms: i64,
    pub seat: String,
    pub client: ClientId,
    pub cwd: String,
    pub conversation: Option<String>,
    pub window: Option<Process>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum MomentKind {
    ConversationShown,
    TurnStarted,
    TurnEnded,
}

impl MomentKind {
    /// Returns the moment that `event` is for a seat, if any. Not every client reports its turns, so
    /// a change of state counts too.
    pub fn of(event: &SeatEvent, is_in_turn: bool) -> Option<Self> {
        match event {
            SeatEvent::Conversation(_) => Some(Self::ConversationShown),
            SeatEvent::Input { .. } | SeatEvent::State(Presence::Busy) if !is_in_turn => {
                Some(Self::TurnStarted)
            }
            SeatEvent::TurnEnded { .. } | SeatEvent::State(Presence::Idle | Presence::Gone)
                if is_in_turn =>
            {
                Some(Self::TurnEnded)
            }
            _ => None,
        }
    }
}

pub struct Moments {
    sender: UnboundedSender<Moment>,
    receiver: Mutex<Option<UnboundedReceiver<Moment>>>,
}

impl Default for Moments {
    fn default() -> Self {
        let (sender, receiver) = unbounded_channel();
        Self { sender, receiver: Some(receiver).into() }
    }
}

impl Moments {
    pub fn push(&self, moment: Moment) {
        // The receiver is gone only while the daemon stops.
        let _ = self.sender.send(moment);
    }

    /// Returns the queue to its one reader.
    pub fn take_receiver(&self) -> Option<UnboundedReceiver<Moment>> {
        lock(&self.receiver).take()
    }
}
