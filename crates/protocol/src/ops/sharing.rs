//! A hub that people share: owners, their tokens and devices, invitations, and the audit log.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::is_false;
use crate::{DeviceId, Name};

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct AddOwner {
    pub name: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct OwnerAdded {
    pub owner: Name,
    pub token: String,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListOwners {}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct RemoveOwner {
    pub name: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Owners {
    pub owners: Vec<ListedOwner>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ListedOwner {
    pub name: Name,
    /// Whoever has a shell in the hub's own home.
    pub is_admin: bool,
    /// How many are in force, devices' included.
    pub tokens: usize,
    pub devices: usize,
}

crate::words! {
    /// What a token is good for.
    pub enum Scope {
        Owner = "owner",
        /// One agent, which can write to any of its owner's teams.
        Agent = "agent",
        /// One agent, in one team alone.
        Team = "team",
        /// The station of one paired device.
        Device = "device",
        /// Joining one team, once.
        Invite = "invite",
        /// Signing one browser in, once.
        Link = "link",
        /// The owner, from the dashboard, though not in person.
        Browser = "browser",
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListTokens {}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct RevokeToken {
    /// As list_tokens gives it
    pub id: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Tokens {
    /// Oldest first.
    pub tokens: Vec<ListedToken>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ListedToken {
    /// The start of its SHA-256, which is no secret.
    pub id: String,
    pub scope: Scope,
    pub agent: Option<Name>,
    pub team: Option<Name>,
    /// From `list_tokens`: it is the one that made this call.
    #[serde(default, skip_serializing_if = "super::is_false")]
    pub is_callers: bool,
    /// The paired device that it is for, or was made from.
    pub device: Option<DeviceId>,
    #[schemars(schema_with = "crate::schema::time")]
    pub created_at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "crate::schema::time")]
    pub expires_at: Option<Timestamp>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ApproveDevice {
    /// What `crewline start` shows, such as BCDF-GHJK
    pub code: String,
    /// From the hub's administrator: whose the device is to be
    pub owner: Option<String>,
    /// Turn it away instead
    pub deny: Option<bool>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Approved {
    /// What the device calls itself.
    pub name: String,
    /// Where its request came from.
    pub address: String,
    pub owner: Name,
    pub approved: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListDevices {}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct RevokeDevice {
    /// Its id, or its name if no other has that
    pub device: String,
    /// From the owner in person: ids of tokens or invitations made from it that are to outlive it
    pub keep: Option<Vec<String>>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Devices {
    pub devices: Vec<ListedDevice>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ListedDevice {
    pub id: DeviceId,
    pub name: String,
    pub owner: Name,
    /// It has called within the last few minutes.
    pub is_online: bool,
    #[schemars(schema_with = "crate::schema::time")]
    pub paired_at: Timestamp,
    /// To within a minute.
    #[schemars(schema_with = "crate::schema::time")]
    pub seen_at: Timestamp,
    /// The ids of the tokens, invitations and browsers that were made from it, and end with it.
    pub tokens: Vec<String>,
    /// From `revoke_device`: the ids of those that were kept.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kept: Vec<String>,
    /// Who has joined a team by an invitation that was made from it. They stay in that team.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub invited: Vec<InvitedOwner>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct InvitedOwner {
    pub owner: Name,
    pub team: Name,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Invite {
    /// How long it is good for; a day by default, and at most 30
    pub expires_s: Option<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Invitation {
    pub team: Name,
    pub invite: String,
    #[schemars(schema_with = "crate::schema::time")]
    pub expires_at: Timestamp,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct JoinTeam {
    pub invite: String,
    /// A new name for a team of your own that has this one's
    pub rename_own: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct LeaveTeam {
    /// From whoever made the team: the owner who is to leave it
    pub owner: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SharedTeam {
    pub team: Name,
    /// Whoever made it comes first.
    pub owners: Vec<Name>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct IncludeCrossOwner {
    pub name: String,
    /// false takes it back
    pub include: Option<bool>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Included {
    pub agent: Name,
    pub team: Name,
    pub include_cross_owner: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ReadAudit {
    /// How many of the newest entries; 50 by default
    pub limit: Option<u32>,
    /// Only entries older than the one with this id
    pub before: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Audit {
    /// Oldest first.
    pub entries: Vec<AuditEntry>,
    pub more: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct AuditEntry {
    pub id: String,
    #[schemars(schema_with = "crate::schema::time")]
    pub at: Timestamp,
    pub owner: Name,
    /// `token ID`, `device ID`, or `hub` for a shell on the hub's own machine.
    pub by: String,
    /// The operation.
    pub action: String,
    pub subject: String,
    #[serde(default, skip_serializing_if = "is_false")]
    pub refused: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct CheckHub {}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct HubChecked {
    pub version: String,
    pub protocol: u32,
    /// By the hub's clock.
    #[schemars(schema_with = "crate::schema::time")]
    pub time: Timestamp,
    /// The caller's.
    pub owner: Name,
    /// Why it cannot store mail, if it cannot.
    pub failure: Option<String>,
}

/// Made by a paired station. Its answer is its `nonce`, in an envelope.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Probe {
    pub nonce: String,
}
