//! Headless agents' requests for a permission.

use crewline_protocol::ops::{ApprovalStatus, PermissionRequest};
use crewline_protocol::{AgentId, ApprovalId, Error, MessageId, OwnerId, Result};

use super::clock::Millis;
use super::tx::{record, sql};
use super::{Seat, Tx};

record! {
    pub struct StoredApproval {
        pub id: ApprovalId,
        pub agent_id: AgentId,
        pub owner_id: OwnerId,
        /// The runner's id for the latest call that made this request.
        pub request_id: String,
        /// The [`PermissionRequest`], as JSON.
        pub request: Vec<u8>,
        pub status: ApprovalStatus,
        /// The owner's reason for a denial.
        pub denial: Option<Vec<u8>>,
        pub asked_at: Millis,
        pub expires_at: Millis,
        /// The runner has been given the decision, so no other call can have it.
        pub is_used: bool,
        /// The message that told the agent of a late decision.
        pub notice_id: Option<MessageId>,
    }
}

impl StoredApproval {
    pub fn request(&self) -> Result<PermissionRequest> {
        serde_json::from_slice(&self.request).map_err(Error::internal)
    }

    pub fn denial(&self) -> Option<String> {
        self.denial.as_ref().map(|bytes| String::from_utf8_lossy(bytes).into_owned())
    }

    pub fn is_undecided(&self) -> bool {
        matches!(self.status, ApprovalStatus::Waiting | ApprovalStatus::Expired)
    }
}

impl Tx<'_> {
    pub fn approval(&self, id: ApprovalId) -> Result<Option<StoredApproval>> {
        let sql = sql!("SELECT {} FROM approvals WHERE id = ?1", StoredApproval::COLUMNS);
        Ok(self.all_locked(sql, &[&id], |it: &StoredApproval| it.agent_id)?.pop())
    }

    /// The agent's requests, oldest first.
    pub fn approvals_of(&self, agent: AgentId) -> Result<Vec<StoredApproval>> {
        self.lock_agent(agent)?;
        let sql = sql!(
            "SELECT {} FROM approvals WHERE agent_id = ?1 ORDER BY id",
            StoredApproval::COLUMNS
        );
        self.all(sql, &[&agent])
    }

    /// The owner's first undecided requests, and how many there are. Use this only in a read.
    pub fn undecided_approvals(
        &self,
        owner: OwnerId,
        limit: i64,
    ) -> Result<(Vec<StoredApproval>, i64)> {
        const FROM: &str =
            "FROM approvals WHERE owner_id = ?1 AND status IN ('waiting', 'expired')";
        let first =
            sql!("SELECT {} {FROM} ORDER BY status DESC, id LIMIT ?2", StoredApproval::COLUMNS);
        Ok((
            self.all(first, &[&owner, &limit])?,
            self.one(sql!("SELECT count(*) {FROM}"), &[&owner])?,
        ))
    }

    /// The seats of the owner's windows that bypass approvals. Use this only in a read.
    pub fn unrestricted_seats(&self, owner: OwnerId) -> Result<Vec<Seat>> {
        let sql = sql!(
            "SELECT {} FROM seats WHERE unrestricted = 1
             AND (SELECT owner_id FROM agents WHERE id = seats.agent_id) = ?1 ORDER BY agent_id",
            Seat::COLUMNS
        );
        self.all(sql, &[&owner])
    }

    /// Writes the whole row, and hints its agent.
    pub fn save_approval(&self, approval: &StoredApproval) -> Result<()> {
        self.require_lock(approval.agent_id)?;
        let sql = sql!(
            "INSERT INTO approvals ({0}) VALUES ({1}) ON CONFLICT (id) DO UPDATE SET ({0}) = ({1})",
            StoredApproval::COLUMNS,
            StoredApproval::placeholders()
        );
        self.hint(approval.agent_id);
        self.execute(sql, &approval.values())
    }

    pub fn delete_approval(&self, approval: &StoredApproval) -> Result<()> {
        self.require_lock(approval.agent_id)?;
        self.execute("DELETE FROM approvals WHERE id = ?1", &[&approval.id])
    }

    pub fn delete_approvals(&self, agent: AgentId) -> Result<()> {
        self.lock_agent(agent)?;
        self.execute("DELETE FROM approvals WHERE agent_id = ?1", &[&agent])
    }
}
