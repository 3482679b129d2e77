//! What a station tells its hub about seats, and how it takes wakes.

use serde::{Deserialize, Serialize};

use super::Presence;
use crate::{ClientKind, Name, Origin, Route, WakeId};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ListSeats {}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Seats {
    pub seats: Vec<SeatRecord>,
}

/// What a station needs to find a seat again after a restart.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SeatRecord {
    /// Chosen by the station, and unique on its device.
    pub key: String,
    pub client: ClientKind,
    /// The station's own description of where the seat is. The hub only keeps it.
    pub locator: String,
    pub conversation: Option<String>,
    pub cwd: String,
    /// The turn whose end the hub has yet to hear of.
    pub open_turn: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Join {
    pub seat: SeatRecord,
    /// A chosen name. Without one the agent gets an automatic one.
    pub name: Option<String>,
    /// The client called a tool, which joins it whatever `autoJoin` says.
    pub asked: bool,
    pub reports_turns: bool,
    /// How the seat starts out.
    pub events: Vec<SeatEvent>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Joined {
    pub name: Name,
    pub team: Name,
    /// Mail that waits for it and will not wake it.
    pub waiting: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ReportSeat {
    pub seat: String,
    /// A report that repeats the id of the one before it is not applied again.
    pub id: Option<i64>,
    pub events: Vec<SeatEvent>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Reported {
    /// Why a wake that the client is about to take in must be kept from its model after all.
    pub withdraw: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SeatEvent {
    State(Presence),
    /// Whether the seat bypasses approvals.
    Unrestricted(bool),
    /// Why no route reaches the seat now, or `None` once one does.
    Obstacle(Option<String>),
    Place(Origin),
    /// The start of what a person has typed there.
    Asked(String),
    Locator(String),
    /// The seat shows another conversation, as after `/clear` or `/resume`.
    Conversation(String),
    /// The client took something into the turn that it calls `turn`.
    Input {
        turn: String,
        source: InputSource,
    },
    TurnEnded {
        turn: String,
        end: TurnEnd,
    },
    WakeSent {
        wake: WakeId,
        route: Route,
    },
    /// `refused`: by the client's own setting, so trying again would be going around it.
    WakeFailed {
        wake: WakeId,
        reason: String,
        refused: bool,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum InputSource {
    Person,
    Wake(WakeId),
    /// A wake that the client can still be told to drop: see [`Reported::withdraw`].
    WakeOnApproval(WakeId),
    /// The client's own machinery, or another tool.
    Other,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum TurnEnd {
    Completed { last_message: Option<String>, background_work: bool },
    Interrupted,
    Failed,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Leave {
    pub seat: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AwaitWake {
    pub seat: String,
    /// A `talk` is open at the seat, and takes questions and outcomes itself.
    pub talking: bool,
    pub wait_s: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ClaimWake {
    pub seat: String,
    pub talking: bool,
    /// The most mail that the route can carry, in bytes.
    pub room: usize,
}
