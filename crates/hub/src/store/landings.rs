//! Landings and their evidence. The lock of the landing's team covers both.

use crewline_protocol::ops::{
    ApprovalStatus, Evidence, LandingProgress, OrderKind, PermissionRequest, Review, Used, to_json,
};
use crewline_protocol::{
    AgentId, ApprovalId, ClientId, DeviceId, Error, LandingId, MessageId, Name, OwnerId, Result,
    TaskId, TeamId,
};
use serde::{Deserialize, Serialize};

use super::clock::Millis;
use super::session::Params;
use super::tx::{Tx, record, sql};
use super::value::{FromValue, Value};

/// How many entries of evidence a landing keeps. A target that keeps moving adds one each time.
const MAX_EVIDENCE: i64 = 100;

record! {
    without_values pub struct StoredLanding {
        pub id: LandingId,
        pub team_id: TeamId,
        pub owner_id: OwnerId,
        pub device_id: DeviceId,
        pub order_id: String,
        pub task_id: Option<TaskId>,
        /// The author.
        pub agent_id: Option<AgentId>,
        /// The agent that may submit a verdict now.
        pub reviewer_id: Option<AgentId>,
        /// Set while the owner has not decided on [`LandingDetails::approval`].
        pub approval_id: Option<ApprovalId>,
        pub is_active: bool,
        /// How many times the station has saved its progress.
        pub revision: i64,
        pub updated_at: Millis,
        pub details: LandingDetails,
    }
}

/// The part of a landing that no query looks at. It is stored as JSON, so a new field needs a default.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LandingDetails {
    pub kind: OrderKind,
    pub ordered_by: AgentId,
    pub into: String,
    /// The flags that a command needs to go on with the order.
    pub flags: String,
    pub title: Option<String>,
    /// The question that the author was spawned with, if it has no task.
    pub job_id: Option<MessageId>,
    /// The author's name and client, which are shown after it has been removed.
    pub agent: Option<Name>,
    pub client: Option<ClientId>,
    /// The task was taken by `work`, and so is done only when it has landed.
    pub owns_task: bool,
    pub progress: LandingProgress,
    /// The latest question to the author.
    pub question_id: Option<MessageId>,
    pub review: Option<Review>,
    /// The agent that was last asked for a review, and that question.
    pub review_question: Option<(AgentId, MessageId)>,
    pub started_reviewers: Vec<AgentId>,
    /// The authors that have handed the work off.
    #[serde(default)]
    pub former_authors: Vec<AgentId>,
    pub approval: Option<LandingApproval>,
    /// The requests that the owner has approved for this author.
    pub granted: Vec<PermissionRequest>,
    pub usage: Option<Used>,
    /// The notice that the order has ended.
    pub notice_id: Option<MessageId>,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LandingApproval {
    pub request: PermissionRequest,
    pub status: ApprovalStatus,
    pub denial: Option<String>,
    pub asked_at: Millis,
    pub expires_at: Millis,
}

impl FromValue for LandingDetails {
    fn from_value(value: Value<'_>) -> Option<Self> {
        serde_json::from_slice(&Vec::from_value(value)?).ok()
    }
}

/// `landings!(self, "WHERE …", parameters…)`
macro_rules! landings {
    ($tx:ident, $rest:literal $(, $param:expr)*) => {
        $tx.landings(sql!("SELECT {} FROM landings {}", StoredLanding::COLUMNS, $rest), &[$(&$param),*])
    };
}

impl Tx<'_> {
    fn landings(&self, sql: &str, params: Params) -> Result<Vec<StoredLanding>> {
        self.all_team_locked(sql, params, |landing: &StoredLanding| landing.team_id)
    }

    /// An id that is greater than those of the team's landings. The latest landing is found by its id,
    /// and replicas' clocks differ.
    pub fn new_landing_id(&self, team: TeamId) -> Result<LandingId> {
        self.lock_team(team)?;
        let sql = "SELECT coalesce(max(id), 0) FROM landings WHERE team_id = ?1";
        self.skip_used_ids(self.one(sql, &[&team])?);
        Ok(LandingId(self.new_id()))
    }

    pub fn landing(&self, id: LandingId) -> Result<Option<StoredLanding>> {
        Ok(landings!(self, "WHERE id = ?1", id)?.pop())
    }

    pub fn landings_of_order(&self, owner: OwnerId, order: &str) -> Result<Vec<StoredLanding>> {
        landings!(self, "WHERE order_id = ?2 AND owner_id = ?1 ORDER BY id", owner, order)
    }

    pub fn active_landings(&self, team: TeamId) -> Result<Vec<StoredLanding>> {
        self.lock_team(team)?;
        landings!(self, "WHERE team_id = ?1 AND is_active = 1 ORDER BY id", team)
    }

    pub fn latest_landing_of_agent(&self, agent: AgentId) -> Result<Option<StoredLanding>> {
        Ok(landings!(self, "WHERE agent_id = ?1 ORDER BY id DESC LIMIT 1", agent)?.pop())
    }

    /// The latest landing of each of an owner's agents in a team, if it has ended. The `+ 0` keeps the
    /// database from walking all of the team's landings by their index.
    pub fn latest_ended_landings_of_members(
        &self,
        team: TeamId,
        owner: OwnerId,
    ) -> Result<Vec<StoredLanding>> {
        landings!(
            self,
            "WHERE id IN (SELECT (SELECT max(id) FROM landings WHERE agent_id = members.agent_id)
                          FROM members WHERE team_id = ?1 AND naming <> 'retired')
             AND team_id + 0 = ?1 AND owner_id = ?2 AND is_active = 0 ORDER BY id",
            team,
            owner
        )
    }

    pub fn newest_ended_landings(
        &self,
        team: TeamId,
        owner: OwnerId,
        limit: i64,
    ) -> Result<Vec<StoredLanding>> {
        landings!(
            self,
            "WHERE team_id = ?1 AND is_active = 0 AND owner_id = ?2 ORDER BY updated_at DESC LIMIT ?3",
            team,
            owner,
            limit
        )
    }

    /// The task's landings, oldest first.
    pub fn landings_of_task(&self, task: TaskId) -> Result<Vec<StoredLanding>> {
        landings!(self, "WHERE task_id = ?1 ORDER BY id", task)
    }

    /// The landings that wait for a verdict from `agent`.
    pub fn landings_to_review(&self, agent: AgentId) -> Result<Vec<StoredLanding>> {
        landings!(self, "WHERE reviewer_id IS NOT NULL AND reviewer_id = ?1 ORDER BY id", agent)
    }

    pub fn landings_to_approve(&self, owner: OwnerId) -> Result<Vec<StoredLanding>> {
        landings!(self, "WHERE approval_id IS NOT NULL AND owner_id = ?1 ORDER BY id", owner)
    }

    pub fn landings_ended_before(
        &self,
        team: TeamId,
        time: Millis,
        limit: i64,
    ) -> Result<Vec<StoredLanding>> {
        landings!(
            self,
            "WHERE team_id = ?1 AND is_active = 0 AND updated_at < ?2 LIMIT ?3",
            team,
            time,
            limit
        )
    }

    /// Writes the whole row, and hints its team.
    pub fn save_landing(&self, landing: &StoredLanding) -> Result<()> {
        self.lock_team(landing.team_id)?;
        self.hint(landing.team_id);
        let StoredLanding {
            id,
            team_id,
            owner_id,
            device_id,
            order_id,
            task_id,
            agent_id,
            reviewer_id,
            approval_id,
            is_active,
            revision,
            ..
        } = landing;
        let details = to_json(&landing.details).to_string().into_bytes();
        let sql = sql!(
            "INSERT INTO landings ({0}) VALUES ({1}) ON CONFLICT (id) DO UPDATE SET ({0}) = ({1})",
            StoredLanding::COLUMNS,
            StoredLanding::placeholders()
        );
        self.execute(
            sql,
            &[
                id,
                team_id,
                owner_id,
                device_id,
                order_id,
                task_id,
                agent_id,
                reviewer_id,
                approval_id,
                is_active,
                revision,
                &self.now,
                &details,
            ],
        )
    }

    pub fn delete_landing(&self, id: LandingId) -> Result<()> {
        self.execute("DELETE FROM evidence WHERE landing_id = ?1", &[&id])?;
        self.execute("DELETE FROM landings WHERE id = ?1", &[&id])
    }

    pub fn insert_evidence(&self, landing: LandingId, entry: &Evidence) -> Result<()> {
        let sql = "SELECT coalesce(max(id), 0) FROM evidence WHERE landing_id = ?1";
        self.skip_used_ids(self.one(sql, &[&landing])?);
        let sql = "INSERT INTO evidence (id, landing_id, entry) VALUES (?1, ?2, ?3)";
        self.execute(sql, &[&self.new_id(), &landing, &to_json(entry).to_string().into_bytes()])?;
        let sql = "DELETE FROM evidence WHERE landing_id = ?1 AND id NOT IN
                   (SELECT id FROM evidence WHERE landing_id = ?1 ORDER BY id DESC LIMIT ?2)";
        self.execute(sql, &[&landing, &MAX_EVIDENCE])
    }

    /// A landing's evidence, oldest first.
    pub fn evidence(&self, landing: LandingId) -> Result<Vec<Evidence>> {
        let sql = "SELECT entry FROM evidence WHERE landing_id = ?1 ORDER BY id";
        let entries: Vec<Vec<u8>> = self.all(sql, &[&landing])?;
        entries.iter().map(|entry| serde_json::from_slice(entry).map_err(Error::internal)).collect()
    }
}
