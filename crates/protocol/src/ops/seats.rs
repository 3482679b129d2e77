//! What a station tells its hub about seats and panes, and how it takes wakes.

use serde::{Deserialize, Serialize};

use super::{Blocker, Poked, Presence};
use crate::{AgentId, Carries, ClientId, Error, MessageId, Name, Origin, Route, WakeId};

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ListSeats {}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Seats {
    pub seats: Vec<SeatRecord>,
    #[serde(default)]
    pub occupants: Vec<Occupant>,
}

/// An agent that has a seat or a registered pane on the device.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Occupant {
    pub seat: Option<String>,
    pub pane: Option<PaneRecord>,
    /// Its home team comes first.
    pub names: Vec<Membership>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Membership {
    pub team: Name,
    /// What a repository's team is keyed by.
    pub root: Option<String>,
    pub name: Name,
    pub remark: Option<String>,
}

/// A registered pane. While no client has joined from it, its seat has the same key.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PaneRecord {
    pub key: String,
    /// Its `%id`.
    pub label: String,
    /// The station's own description of it.
    pub locator: String,
}

/// What a station needs to find a seat again after a restart.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SeatRecord {
    /// Chosen by the station, and unique on its device.
    pub key: String,
    pub client: ClientId,
    /// The station's own description of where the seat is. The hub only keeps it.
    pub locator: String,
    pub conversation: Option<String>,
    pub cwd: String,
    /// The turn whose end the hub has yet to hear of.
    pub open_turn: Option<String>,
    /// The latest [`SeatEvent::Routes`].
    #[serde(default)]
    pub routes: Option<String>,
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
    /// The key of the pane that it is in. If that is registered, the seat is that agent's.
    #[serde(default)]
    pub pane: Option<String>,
    /// The seat, new or not, is for this agent, which has registered from outside any.
    #[serde(default)]
    pub agent: Option<AgentId>,
}

impl Join {
    pub fn new(
        seat: SeatRecord,
        name: Option<String>,
        asked: bool,
        events: Vec<SeatEvent>,
    ) -> Self {
        Self { seat, name, asked, reports_turns: true, events, pane: None, agent: None }
    }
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
    /// Why a wake that is due has to wait, as for a draft, or `None` once it need not.
    Hold(Option<String>),
    /// The station's own description of the routes that were bound to the seat.
    Routes(String),
    /// What the seat has turned out to be.
    Client {
        client: ClientId,
        reports_turns: bool,
    },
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
    /// Its client cannot run turns. If that has ended a turn, the end is reported too.
    Blocked(Blocker),
    WakeSent {
        wake: WakeId,
        route: Route,
    },
    /// A program took the wake from its terminal, and can confirm nothing more.
    WakeTyped(WakeId),
    /// The seat's screen shows the answer to a question.
    Answered {
        question: MessageId,
        text: String,
        truncated: bool,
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
    #[serde(default)]
    pub carries: Carries,
    #[serde(default)]
    pub route: Option<Route>,
    /// A notice is wanted now, due or not.
    #[serde(default)]
    pub is_poke: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AwaitOwed {
    pub seat: String,
    pub wait_s: f64,
}

/// A question that a seat has been given and has yet to answer.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Owed {
    pub question: MessageId,
    /// The most lines that its asker wants from a screen.
    pub lines: u32,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AwaitPokes {
    pub wait_s: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct PendingPoke {
    pub id: WakeId,
    pub seat: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct EndPoke {
    pub id: WakeId,
    pub result: Result<Poked, Error>,
}

/// Made as the caller.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Identify {
    /// Describe this agent instead.
    pub name: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Identity {
    /// `None` for the owner, and for a model that has yet to register.
    pub agent: Option<AgentId>,
    /// The caller is the owner, or has the owner's token.
    pub is_trusted: bool,
    pub team: Name,
    /// The keys of its seat and its registered pane, if they are on the calling device.
    pub seat: Option<String>,
    pub pane: Option<String>,
}

/// Made as the caller.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct NamePane {
    /// Without one, the pane is for the caller's own agent.
    pub name: Option<String>,
    pub pane: Option<PaneRecord>,
    /// The key of the client's seat that is in the pane now.
    pub seat: Option<String>,
    pub remark: Option<String>,
    pub role: Option<String>,
    pub preamble: Option<String>,
    pub how: PaneNaming,
}

#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum PaneNaming {
    /// The name must be free.
    #[default]
    Add,
    /// The name must be known, and leaves any other pane.
    Update,
    /// From tmux-team, for good. A name that has a pane of its own already keeps it.
    Migrate,
    /// From a `tmux-team.json`, for as long as that says so. Other names are left alone.
    Borrow,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ForgetPane {
    pub pane: String,
}

/// Made as the owner.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DropBorrowed {
    pub keep: Vec<Name>,
}
