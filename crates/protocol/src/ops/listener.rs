//! A machine's bindings, and the status of the listener that serves them.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::Mode;
use crate::{ClientId, DeviceId, Name};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct AddBinding {
    /// The agent's name in the team
    pub name: String,
    /// A client, such as claude, codex or gemini
    pub client: String,
    /// The folder that the agent's turns run in
    pub workspace: String,
    /// Let the agent edit files in turns on its own owner's mail
    pub write: Option<bool>,
    /// Let other owners' mail start confined turns
    pub include_cross_owner: Option<bool>,
    pub model: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct RemoveBinding {
    pub name: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ListedBinding {
    pub name: Name,
    pub team: Name,
    pub client: ClientId,
    pub workspace: String,
    pub mode: Mode,
    pub include_cross_owner: bool,
    pub model: Option<String>,
    /// The listener currently holds the agent's seat.
    pub is_served: bool,
    pub in_turn: bool,
    /// The number of turn results that have not reached the hub yet.
    pub unsent: usize,
    pub problem: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct PairedDevice {
    pub id: DeviceId,
    pub name: String,
    pub owner: Name,
    pub hub: String,
    /// The fingerprint of the key that wakes must be signed with.
    pub hub_key: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Listening {
    pub running: bool,
    /// The listener's latest call reached the hub.
    pub connected: bool,
    /// The hub has revoked this device. It must be paired again.
    #[serde(default)]
    pub revoked: bool,
    /// The listener starts no turns and wakes no seats.
    pub dry_run: bool,
    pub problem: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct CheckSignature {}
