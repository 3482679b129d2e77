//! What the table of operations says about a station's part in each call.

use serde_json::Value;

use super::OpName;

/// Something that a station does, or allows, for a call from its socket.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Policy {
    /// Anyone on the socket may call it, since they could also signal the daemon.
    Anonymous,
    /// It is about this machine's own files, so the owner can call it while the hub is unreachable.
    WorksOffline,
    /// It can start a headless agent, so the team's settings are brought up to date first.
    StartsAgents,
    /// It looks up names in the folder's team, so the folder's `tmux-team.json` is read first.
    UsesNames,
    /// From the owner's shell in a registered pane, it acts as the owner and not as that pane.
    SetsUp,
    /// Its result depends on who is present, so every seat is checked first.
    NeedsPresence,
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
    GetStatus,
    ListPanes,
    Migrate,
    RegisterClaudeSelf,
    RemoveBinding,
    SetConfig,
    SpawnAgent,
    StopDaemon,
    UpdateAgent,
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
