//! The sessions of protocol revisions before 2026-07-28, kept in the database.
//!
//! Those revisions cancel a call by a notification in another request, and may leave the call's
//! own response open and unread. So a cancellation is stored too, where any hub can see it.

use crewline_protocol::ops::to_json;
use crewline_protocol::{Code, Error, Result};
use rmcp::model::RequestId;

use crate::access::mcp_callers;
use crate::store::McpCallerKey;
use crate::store::clock::{MINUTE, Millis};
use crate::{Hub, new_token};

/// How long a cancellation is kept. This is longer than any single call waits.
const CANCELLATION_TTL: Millis = 2 * MINUTE;

#[derive(Clone)]
pub struct Session {
    hub: Hub,
    key: McpCallerKey,
    pub binding: String,
}

impl Session {
    fn new(hub: &Hub, token: &str, id: &str) -> Self {
        let binding = format!("session {id}");
        Self { hub: hub.clone(), key: McpCallerKey::new(token, &binding), binding }
    }

    /// Opens a session and returns its id, which is valid only with this token.
    pub async fn open(hub: &Hub, token: &str) -> Result<String> {
        // The id is as hard to guess as a token, but has no prefix, so it is not mistaken for one.
        let id = new_token()?.replace("crew_", "");
        let key = Self::new(hub, token, &id).key;
        hub.0.store.write(move |tx| mcp_callers::open_session(tx, &key)).await?;
        Ok(id)
    }

    pub async fn resume(hub: &Hub, token: &str, id: &str) -> Result<Self> {
        let session = Self::new(hub, token, id);
        match mcp_callers::touch(&hub.0.store, session.key(), None).await? {
            true => Ok(session),
            false => Err(Error::new(Code::UnknownSession, "this token has no such MCP session")),
        }
    }

    pub async fn end(self) -> Result<()> {
        let Self { hub, key, .. } = self;
        hub.0.store.write(move |tx| tx.delete_session(&key)).await
    }

    pub fn key(&self) -> McpCallerKey {
        self.key.clone()
    }

    pub async fn cancel(&self, call: &RequestId) -> Result<()> {
        let (key, call) = (self.key(), to_json(call).to_string());
        let cancelled = self.hub.0.store.write(move |tx| {
            tx.delete_cancellations_before(tx.now - CANCELLATION_TTL)?;
            tx.insert_cancellation(&key, &call)
        });
        cancelled.await
    }

    /// Whether the client still wants this call's result. Returns false on error, since a receipt
    /// may lag but must never lead.
    pub async fn awaits(&self, call: &RequestId) -> bool {
        let (key, call) = (self.key(), to_json(call).to_string());
        let awaited = self.hub.0.store.read(move |tx| {
            Ok(tx.mcp_caller(&key)?.is_some()
                && !tx.is_cancelled_since(&key, &call, tx.now - CANCELLATION_TTL)?)
        });
        awaited.await.unwrap_or(false)
    }
}
