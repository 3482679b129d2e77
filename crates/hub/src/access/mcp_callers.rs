//! Which agent a model is when it comes over HTTP with the owner's token.
//!
//! Its MCP session or Codex thread is a binding, which `register_agent` ties to an agent. A client
//! can vanish without a word, so a binding holds its name against others only while it is in use.

use crewline_protocol::ops::OpName;
use crewline_protocol::{AgentId, Code, Error, Name, OwnerId, Result};

use crate::call::caller::wrong_token;
use crate::store::clock::{MINUTE, Millis};
use crate::store::{Agent, AgentKind, McpCallerKey, Store, Team, Tx};
use crate::teams::{names, roster};

/// Longer than any one call waits, so a model that keeps waiting for mail keeps its name.
const HOLD: Millis = 2 * MINUTE;
/// How far a hold may run down before a call renews it, so that most calls write nothing.
const SLACK: Millis = MINUTE / 2;
/// How long a binding is kept unused.
const LIFE: Millis = 30 * 24 * 60 * MINUTE;

/// The agent that makes a call. Only in order to register may it be the owner.
pub fn agent(tx: &Tx, op: OpName, token: &str, binding: &str) -> Result<Agent> {
    let bearer = tx.bearer(token)?.filter(|it| it.agent_id.is_none()).ok_or_else(wrong_token)?;
    match bound(tx, &McpCallerKey::new(token, binding))? {
        Some(agent) => tx.agent_now(agent),
        None if is_open_to_all(op) => tx.standing_agent(bearer.owner_id, AgentKind::Human),
        None => Err(Error::new(
            Code::NotRegistered,
            "you have no name here yet, or another client took it while you were away",
        )),
    }
}

/// Whether a model may make this call before it has a name.
pub fn is_open_to_all(op: OpName) -> bool {
    matches!(op, OpName::RegisterAgent | OpName::Identify)
}

fn bound(tx: &Tx, key: &McpCallerKey) -> Result<Option<AgentId>> {
    Ok(tx.mcp_caller(key)?.and_then(|binding| binding.agent_id))
}

/// Names or renames the binding's agent, or moves the binding to the mailbox of a known name.
pub fn register(
    tx: &Tx,
    owner: OwnerId,
    (token, binding): (&str, &str),
    team: &Team,
    name: &Name,
) -> Result<AgentId> {
    let key = McpCallerKey::new(token, binding);
    let current = bound(tx, &key)?.map(|agent| tx.agent_now(agent)).transpose()?.map(|it| it.id);
    let agent = names::choose(tx, owner, team, name, current)?;
    roster::expect_without_a_seat(tx, agent)?;
    save(tx, &key, Some(agent))?;
    tx.set_home_team(agent, team.id)?;
    Ok(agent)
}

pub fn open_session(tx: &Tx, key: &McpCallerKey) -> Result<()> {
    save(tx, key, None)
}

/// Whether a channel's binding exists, and is in no danger of being cleared as unused.
pub fn is_channel_kept(tx: &Tx, key: &McpCallerKey) -> Result<bool> {
    Ok(tx.mcp_caller(key)?.is_some_and(|it| it.held_until > tx.now - LIFE / 2))
}

/// Makes or renews a channel's binding. It holds no name, so its agent can always register again.
pub fn keep_channel(tx: &Tx, key: &McpCallerKey) -> Result<()> {
    let agent = bound(tx, key)?;
    tx.delete_bindings_unused_since(tx.now - LIFE)?;
    tx.save_mcp_caller(key, agent, tx.now)
}

/// Old rows are cleared wherever one is added, which is enough to bound them.
fn save(tx: &Tx, key: &McpCallerKey, agent: Option<AgentId>) -> Result<()> {
    tx.delete_bindings_unused_since(tx.now - LIFE)?;
    tx.save_mcp_caller(key, agent, tx.now + HOLD)
}

/// Notes that a binding is in use, and says whether it exists.
pub async fn touch(store: &Store, key: McpCallerKey, via: Option<McpCallerKey>) -> Result<bool> {
    let sought = key.clone();
    let left = store.read(move |tx| Ok(tx.mcp_caller(&sought)?.map(|it| it.held_until - tx.now)));
    let Some(left) = left.await? else { return Ok(false) };
    if left < HOLD - SLACK {
        hold(store, key, via).await;
    }
    Ok(true)
}

/// Marks a binding as in use from now, in the session `via`.
pub async fn hold(store: &Store, key: McpCallerKey, via: Option<McpCallerKey>) {
    let held = store.write(move |tx| tx.hold_mcp_caller(&key, via.as_ref(), tx.now + HOLD));
    // Mail can still be read from a full disk.
    if let Err(error) = held.await {
        tracing::warn!(%error, "an MCP client's hold on its name was not renewed");
    }
}
