//! Approvals: a headless turn's requests for a permission, and the owner's decisions on them.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{is_false, none_if_blank};
use crate::{Name, WakeId, first_words};

/// The `tool` of an approval that releases a message to a window which bypasses approvals.
pub const WAKE_TOOL: &str = "wake";

/// What an agent asks to be allowed to do.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct PermissionRequest {
    /// The client's name for the tool
    pub tool: String,
    /// The whole command line
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
    /// Everything else that decides what the call does, such as a patch
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub details: Option<String>,
    /// Why it is needed, in the model's or the client's words
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

impl PermissionRequest {
    /// Whether both requests would do the same. A model words its reason anew each time.
    pub fn is_same_call(&self, other: &Self) -> bool {
        Self { reason: other.reason.clone(), ..self.clone() } == *other
    }

    /// The start of the request, on one line.
    pub fn summary(&self) -> String {
        let paths = Some(self.paths.join(" ")).filter(|paths| !paths.is_empty());
        let subject = self.command.as_ref().or(paths.as_ref()).or(self.details.as_ref());
        first_words(&format!("{} {}", self.tool, subject.map_or("", String::as_str)), 200)
    }
}

crate::words! {
    pub enum ApprovalStatus {
        Waiting = "waiting",
        Approved = "approved",
        Denied = "denied",
        /// The turn went on without a decision, or ended. The owner can still decide.
        Expired = "expired",
    }
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct AwaitApproval {
    #[schemars(with = "String")]
    pub turn: WakeId,
    /// A new random text for each request. Repeat it to keep waiting
    pub request_id: String,
    #[serde(flatten)]
    pub request: PermissionRequest,
    /// As for take_turn
    pub wait_s: Option<f64>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Decision {
    pub status: ApprovalStatus,
    /// The owner's reason for a denial.
    pub reason: Option<String>,
}

impl From<ApprovalStatus> for Decision {
    fn from(status: ApprovalStatus) -> Self {
        Self { status, reason: None }
    }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListApprovals {}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Approvals {
    /// The requests that need a decision, in all of the owner's teams. Those that hold up a turn
    /// come first.
    pub approvals: Vec<Approval>,
    /// There are more than fit in one result.
    #[serde(default, skip_serializing_if = "is_false")]
    pub more: bool,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Approval {
    pub id: String,
    pub agent: Name,
    pub team: Name,
    /// The agent's folder.
    pub cwd: String,
    #[serde(flatten)]
    pub request: PermissionRequest,
    pub status: ApprovalStatus,
    #[schemars(schema_with = "crate::schema::time")]
    pub asked_at: Timestamp,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct DecideApproval {
    /// A request's id, or the name of an agent that has just one request
    pub id: String,
    /// true allows the request once, and false denies it
    pub approve: bool,
    /// For a denial: what the agent is told
    #[serde(default, deserialize_with = "none_if_blank")]
    pub reason: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Decided {
    /// The request, with its new status.
    #[serde(flatten)]
    pub approval: Approval,
    /// The request had expired, so the agent learns of the decision in a later turn.
    pub is_late: bool,
}
