//! The policies, listed in the table of operations, that a station applies to each call.

use serde_json::Value;

use super::OpName;

/// Something that a station does, or allows, for a call from its socket.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Policy {
    /// Anyone on the socket may make the call, since they could also signal the daemon.
    Anonymous,
    /// The call uses only local files, so the owner can make it while the hub is unreachable.
    WorksOffline,
    /// The call can start a headless agent, so the team's settings are refreshed first.
    StartsAgents,
    /// The call looks up names in the folder's team, so `tmux-team.json` is read first.
    UsesNames,
    /// From the owner's shell in a registered pane, the call acts as the owner, not as the pane.
    SetsUp,
    /// The result depends on which agents are present, so every seat is checked first.
    NeedsPresence,
    /// The call is also served over HTTP, but only to the owner of the hub's machine. It has no folder of
    /// its own, so it uses that of the agent that it is about.
    ForDashboard,
}

/// The operations that a station runs itself.
///
/// The table names one for each `Station` row, and the station matches on them all. So the compiler
/// finds a row that has no handler.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StationOp {
    AddBinding,
    AddPane,
    BindChannel,
    BindRuntimeIdentity,
    CheckPane,
    CheckSignature,
    DetectTmuxPane,
    GetConfig,
    GetDiff,
    GetStatus,
    HandOff,
    Land,
    LandReady,
    ListPanes,
    ListSnapshots,
    Migrate,
    ReadTranscript,
    RegisterClaudeSelf,
    RemoveBinding,
    RequestReview,
    Restore,
    SetConfig,
    SpawnAgent,
    StartWork,
    StopDaemon,
    TrustProject,
    UpdateAgent,
    ViewDiff,
    ViewSnapshots,
    ViewTranscript,
}

impl OpName {
    pub fn has(self, policy: Policy) -> bool {
        self.entry().policies.contains(&policy)
    }

    /// Whether this is a `talk` that asks nothing new, and only waits for an earlier question.
    pub fn is_waiting_again(self, input: &Value) -> bool {
        self == Self::Talk && !input["id"].is_null()
    }
}
