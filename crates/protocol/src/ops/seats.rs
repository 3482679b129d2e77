//! The calls in which a station reports seats and panes to its hub, and claims wakes.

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
    /// The agent's name in each of its teams, with the home team first.
    pub names: Vec<Membership>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Membership {
    pub team: Name,
    /// The root folder that identifies a repository's team.
    pub root: Option<String>,
    pub name: Name,
    pub remark: Option<String>,
}

/// A registered pane. Until a client joins from the pane, its seat has the same key as the pane.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PaneRecord {
    pub key: String,
    /// The pane's `%id`.
    pub label: String,
    /// The station's own description of the pane.
    pub locator: String,
}

/// What a station needs to find a seat again after a restart.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SeatRecord {
    /// Chosen by the station, and unique on its device.
    pub key: String,
    pub client: ClientId,
    /// The station's own description of where the seat is. The hub stores it without reading it.
    pub locator: String,
    pub conversation: Option<String>,
    pub cwd: String,
    /// The turn whose end has not been reported to the hub.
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
    /// The automatic name to use in place of its client's.
    #[serde(default)]
    pub label: Option<Name>,
    /// The client called a tool, so the seat joins even if `autoJoin` is off.
    pub asked: bool,
    pub reports_turns: bool,
    /// The events that set the seat's initial state.
    pub events: Vec<SeatEvent>,
    /// The key of the seat's pane. If the pane is registered, the seat goes to the pane's agent.
    #[serde(default)]
    pub pane: Option<String>,
    /// Gives the seat, new or existing, to this agent, which registered without a seat.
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
        Self {
            seat,
            name,
            label: None,
            asked,
            reports_turns: true,
            events,
            pane: None,
            agent: None,
        }
    }
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Joined {
    pub name: Name,
    pub team: Name,
    /// The number of unread messages that will not wake the agent.
    pub waiting: usize,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ReportSeat {
    pub seat: String,
    /// The report's id. A report with the same id as the previous one is not applied again.
    pub id: Option<i64>,
    pub events: Vec<SeatEvent>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Reported {
    /// If set, why the wake that the client is about to accept must be withheld from its model.
    pub withdraw: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SeatEvent {
    State(Presence),
    /// Whether the seat bypasses approvals.
    Unrestricted(bool),
    /// Why no route reaches the seat, or `None` once a route does.
    Obstacle(Option<String>),
    /// Why a due wake is delayed, such as an unsent draft, or `None` once the delay is over.
    Hold(Option<String>),
    /// The station's own description of the routes that were bound to the seat.
    Routes(String),
    /// The client that was detected at the seat.
    Client {
        client: ClientId,
        reports_turns: bool,
    },
    Place(Origin),
    /// The start of the prompt that a person typed at the seat.
    Asked(String),
    Locator(String),
    /// The seat shows another conversation, as after `/clear` or `/resume`.
    Conversation(String),
    /// The client accepted input into a turn. `turn` is the client's own id for that turn.
    Input {
        turn: String,
        source: InputSource,
    },
    TurnEnded {
        turn: String,
        end: TurnEnd,
    },
    /// The client cannot run turns. If the failure ended a turn, `TurnEnded` is reported too.
    Blocked(Blocker),
    WakeSent {
        wake: WakeId,
        route: Route,
    },
    /// A program read the wake from its terminal, and can give no further confirmation.
    WakeTyped(WakeId),
    /// The seat's screen shows the answer to a question.
    Answered {
        question: MessageId,
        text: String,
        truncated: bool,
    },
    /// A wake failed. `refused` means that a client setting blocked it, which a retry must not
    /// bypass.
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
    /// Input from the client itself, or from another tool.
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
    /// A `talk` call is waiting at the seat, and receives questions and outcomes without a wake.
    pub talking: bool,
    pub wait_s: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ClaimWake {
    pub seat: String,
    pub talking: bool,
    /// The maximum size of the mail that the route can carry, in bytes.
    pub room: usize,
    #[serde(default)]
    pub carries: Carries,
    #[serde(default)]
    pub route: Option<Route>,
    /// Requests a notice now, even if no wake is due.
    #[serde(default)]
    pub is_poke: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AwaitOwed {
    pub seat: String,
    pub wait_s: f64,
}

/// A question that a seat has received and not yet answered.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Owed {
    pub question: MessageId,
    /// The maximum number of screen lines that the asker wants.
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

/// Asks who the caller is. The station makes this call on behalf of the caller.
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
    /// The key of the agent's seat. `seat` and `pane` are set only if on the calling device.
    pub seat: Option<String>,
    pub pane: Option<String>,
}

/// Registers a pane under a name. The station makes this call on behalf of the caller.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct NamePane {
    /// If `None`, the pane is registered to the caller's own agent.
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
    /// The name must exist already, and is moved from any other pane.
    Update,
    /// Imports a name from tmux-team permanently. A name that already has a pane keeps that pane.
    Migrate,
    /// Uses a name for as long as `tmux-team.json` lists it. Other names are not changed.
    Borrow,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ForgetPane {
    pub pane: String,
}

/// Removes the names from `tmux-team.json` that are not in `keep`. Called as the owner.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct DropBorrowed {
    pub keep: Vec<Name>,
}
