//! Identifies a model that calls over HTTP with the owner's token, by its MCP session or thread.

use crewline_protocol::ops::OpName;
use crewline_protocol::{AgentId, Code, Error, Result};

use super::caller::wrong_token;
use crate::store::{Agent, AgentKind, McpCallerKey, Tx};

/// Returns the calling agent. An unregistered binding acts as the owner, but only for the
/// operations needed to register.
pub fn agent(tx: &Tx, op: OpName, token: &str, binding: &str) -> Result<Agent> {
    let bearer = tx.bearer(token)?.filter(|it| it.agent_id.is_none()).ok_or_else(wrong_token)?;
    match bound(tx, &McpCallerKey::new(token, binding))? {
        Some(agent) => tx.current_agent(agent),
        None if is_allowed_unregistered(op) => tx.builtin_agent(bearer.owner_id, AgentKind::Human),
        None => Err(Error::new(
            Code::NotRegistered,
            "you have no name here yet, or another client took it while you were away",
        )),
    }
}

/// Whether a model may make this call before it has a name.
pub fn is_allowed_unregistered(op: OpName) -> bool {
    matches!(op, OpName::RegisterAgent | OpName::Identify)
}

/// Returns the agent that a binding is registered as.
pub fn bound(tx: &Tx, key: &McpCallerKey) -> Result<Option<AgentId>> {
    Ok(tx.mcp_caller(key)?.and_then(|binding| binding.agent_id))
}
