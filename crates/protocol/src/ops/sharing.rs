//! Operations of a shared hub: owners, their tokens and devices, invitations, and the audit log.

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
    /// This owner is the administrator: the user with a shell in the hub's own home.
    pub is_admin: bool,
    /// The number of valid tokens, including devices' credentials.
    pub tokens: usize,
    pub devices: usize,
}

crate::words! {
    /// What a token allows.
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
        /// The owner, from the dashboard. This does not count as being in person.
        Browser = "browser",
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListTokens {}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct RevokeToken {
    /// The id from list_tokens
    pub id: String,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Tokens {
    /// Oldest first.
    pub tokens: Vec<ListedToken>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct ListedToken {
    /// The start of the token's SHA-256, which is not secret.
    pub id: String,
    pub scope: Scope,
    pub agent: Option<Name>,
    pub team: Option<Name>,
    /// From `list_tokens`: this is the token that made the call.
    #[serde(default, skip_serializing_if = "super::is_false")]
    pub is_callers: bool,
    /// The paired device that the token is for, or was created from.
    pub device: Option<DeviceId>,
    #[schemars(schema_with = "crate::schema::time")]
    pub created_at: Timestamp,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schemars(schema_with = "crate::schema::time")]
    pub expires_at: Option<Timestamp>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ApproveDevice {
    /// The code that `crewline start` shows, such as BCDF-GHJK
    pub code: String,
    /// For the hub's administrator: the owner that the device will belong to
    pub owner: Option<String>,
    /// Deny the request instead
    pub deny: Option<bool>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Approved {
    /// The name that the device gave.
    pub name: String,
    /// The network address that the request came from.
    pub address: String,
    pub owner: Name,
    pub approved: bool,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListDevices {}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct RevokeDevice {
    /// The device's id, or its name if that is unique
    pub device: String,
    /// For the owner in person: ids of tokens or invitations from the device that stay valid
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
    /// The device has called the hub within the last few minutes.
    pub is_online: bool,
    #[schemars(schema_with = "crate::schema::time")]
    pub paired_at: Timestamp,
    /// When the device last called, to within a minute.
    #[schemars(schema_with = "crate::schema::time")]
    pub seen_at: Timestamp,
    /// The ids of the tokens, invitations and browser sessions that are revoked with the device.
    pub tokens: Vec<String>,
    /// From `revoke_device`: the ids of the tokens that were kept.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kept: Vec<String>,
    /// The owners who joined a team by an invitation from this device. They stay in that team.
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
    /// The invitation's lifetime; one day by default, and at most 30 days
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
    /// A new name for your own team, if it has the same name as the team that you are joining
    pub rename_own: Option<String>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct LeaveTeam {
    /// For the team's creator: the owner to remove
    pub owner: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct SharedTeam {
    pub team: Name,
    /// The team's creator comes first.
    pub owners: Vec<Name>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct IncludeCrossOwner {
    pub name: String,
    /// false turns it off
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
    /// The caller's owner.
    pub owner: Name,
    /// If set, why the hub cannot store mail.
    pub failure: Option<String>,
}

/// A paired station's test of signing. The hub returns `nonce` in a signed envelope.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Probe {
    pub nonce: String,
}
