//! Maps a model that calls over HTTP with the owner's token to an agent.
//!
//! The model's MCP session or Codex thread is a binding, which `register_agent` ties to an agent. A
//! client can disappear without notice, so a binding reserves its name only while it is in use.

use crewline_protocol::{AgentId, Name, OwnerId, Result};

use crate::call::mcp_session::bound;
use crate::store::clock::{MINUTE, Millis};
use crate::store::{McpCallerKey, Store, Team, Tx};
use crate::teams::{names, roster};

/// How long a call reserves its binding's name. This is longer than any single wait, so a model
/// that keeps waiting for mail keeps its name.
const HOLD_DURATION: Millis = 2 * MINUTE;
/// How much of a hold may elapse before a call renews it, so that most calls write nothing.
const RENEW_AFTER: Millis = MINUTE / 2;
/// How long an unused binding is kept.
const TTL: Millis = 30 * 24 * 60 * MINUTE;

/// Names or renames the binding's agent, or moves the binding to the mailbox of a known name.
pub fn register(
    tx: &Tx,
    owner: OwnerId,
    (token, binding): (&str, &str),
    team: &Team,
    name: &Name,
) -> Result<AgentId> {
    let key = McpCallerKey::new(token, binding);
    let current =
        bound(tx, &key)?.map(|agent| tx.current_agent(agent)).transpose()?.map(|it| it.id);
    let agent = names::choose(tx, owner, team, name, current)?;
    roster::mark_seatless(tx, agent)?;
    save(tx, &key, Some(agent))?;
    tx.set_home_team(agent, team.id)?;
    Ok(agent)
}

pub fn open_session(tx: &Tx, key: &McpCallerKey) -> Result<()> {
    save(tx, key, None)
}

/// Whether a channel's binding exists and is not close to being deleted as unused.
pub fn is_channel_kept(tx: &Tx, key: &McpCallerKey) -> Result<bool> {
    Ok(tx.mcp_caller(key)?.is_some_and(|it| it.held_until > tx.now - TTL / 2))
}

/// Creates or renews a channel's binding. The binding reserves no name, so its agent can always
/// register again.
pub fn keep_channel(tx: &Tx, key: &McpCallerKey) -> Result<()> {
    let agent = bound(tx, key)?;
    tx.delete_bindings_unused_since(tx.now - TTL)?;
    tx.save_mcp_caller(key, agent, tx.now)
}

/// Saves a binding and deletes expired ones, which is enough to bound the table's size.
fn save(tx: &Tx, key: &McpCallerKey, agent: Option<AgentId>) -> Result<()> {
    tx.delete_bindings_unused_since(tx.now - TTL)?;
    tx.save_mcp_caller(key, agent, tx.now + HOLD_DURATION)
}

/// Marks a binding as in use, and returns whether it exists.
pub async fn touch(store: &Store, key: McpCallerKey, via: Option<McpCallerKey>) -> Result<bool> {
    let sought = key.clone();
    let left = store.read(move |tx| Ok(tx.mcp_caller(&sought)?.map(|it| it.held_until - tx.now)));
    let Some(left) = left.await? else { return Ok(false) };
    if left < HOLD_DURATION - RENEW_AFTER {
        hold(store, key, via).await;
    }
    Ok(true)
}

/// Marks a binding as in use from now, in the session `via`.
pub async fn hold(store: &Store, key: McpCallerKey, via: Option<McpCallerKey>) {
    let held =
        store.write(move |tx| tx.hold_mcp_caller(&key, via.as_ref(), tx.now + HOLD_DURATION));
    // A failure is only logged, so that mail can still be read when the disk is full.
    if let Err(error) = held.await {
        tracing::warn!(%error, "could not renew an MCP client's hold on its name");
    }
}
