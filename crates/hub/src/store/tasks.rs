//! Tasks, with their details, dependencies and notes.
//!
//! The lock of the task's team covers all these rows. Reading a [`StoredTask`] takes that lock, so
//! the queries on details, dependencies and notes do not.

use crewline_protocol::ops::TaskStatus;
use crewline_protocol::{AgentId, Error, OwnerId, Result, TaskId, TeamId};

use super::clock::Millis;
use super::session::Params;
use super::tx::{Tx, record, sql};

record! {
    pub struct StoredTask {
        pub id: TaskId,
        pub team_id: TeamId,
        /// The task's position in its team's queue. For a finished task it is a large number that
        /// decreases with the finish time, so the latest sorts first.
        pub position: i64,
        pub title: String,
        pub status: TaskStatus,
        pub author_id: AgentId,
        pub assignee_id: Option<AgentId>,
        /// The holder or, for an open task, the headless agent that gets it back when it runs
        /// again.
        pub holder_id: Option<AgentId>,
        /// The agent that assigned the task may wake a seat that bypasses approvals.
        pub trusted: bool,
        /// The number of dependencies that are not done.
        pub pending: i64,
        pub notes: i64,
        pub lease: i64,
        /// The lease's length, negated while the task awaits a commit. Use [`Self::lease_length`].
        pub lease_ms: Millis,
        /// When the lease expires. Set if and only if the task is held.
        pub expires_at: Option<Millis>,
        pub updated_at: Millis,
        /// The branch that the holder was on when the task was done.
        pub branch: Option<String>,
    }
}

impl StoredTask {
    pub fn lease_length(&self) -> Millis {
        self.lease_ms.abs()
    }

    /// Whether the holder has marked the task done, but the work is not committed yet.
    pub fn awaits_commit(&self) -> bool {
        self.lease_ms < 0
    }

    pub fn set_awaits_commit(&mut self, awaits: bool) {
        self.lease_ms = if awaits { -self.lease_length() } else { self.lease_length() };
    }
}

record! {
    pub struct Note {
        pub task_id: TaskId,
        pub number: i64,
        pub author_id: AgentId,
        pub noted_at: Millis,
        pub text: Vec<u8>,
    }
}

/// `tasks!(self, "WHERE …", parameters…)`
macro_rules! tasks {
    ($tx:ident, $rest:literal $(, $param:expr)*) => {
        $tx.tasks(sql!("SELECT {} FROM tasks {}", StoredTask::COLUMNS, $rest), &[$(&$param),*])
    };
}

impl Tx<'_> {
    fn tasks(&self, sql: &str, params: Params) -> Result<Vec<StoredTask>> {
        self.all_team_locked(sql, params, |task: &StoredTask| task.team_id)
    }

    pub fn task(&self, id: TaskId) -> Result<Option<StoredTask>> {
        Ok(tasks!(self, "WHERE id = ?1", id)?.pop())
    }

    pub fn listed_tasks(
        &self,
        team: TeamId,
        status: Option<TaskStatus>,
        (skip, limit): (i64, i64),
        only_by: Option<OwnerId>,
    ) -> Result<Vec<StoredTask>> {
        let only_by = only_by.unwrap_or(OwnerId(0));
        match status {
            Some(status) => tasks!(
                self,
                "WHERE team_id = ?1 AND status = ?5
                 AND (?4 = 0 OR (SELECT owner_id FROM agents WHERE id = author_id) = ?4)
                 ORDER BY position, id LIMIT ?2 OFFSET ?3",
                team,
                limit,
                skip,
                only_by,
                status
            ),
            None => tasks!(
                self,
                "WHERE team_id = ?1
                 AND (?4 = 0 OR (SELECT owner_id FROM agents WHERE id = author_id) = ?4)
                 ORDER BY position, id LIMIT ?2 OFFSET ?3",
                team,
                limit,
                skip,
                only_by
            ),
        }
    }

    pub fn count_tasks(&self, team: TeamId, status: TaskStatus) -> Result<i64> {
        self.lock_team(team)?;
        self.one("SELECT count(*) FROM tasks WHERE team_id = ?1 AND status = ?2", &[&team, &status])
    }

    /// The oldest ready task assigned to `agent`, or else the oldest ready task that is unassigned.
    pub fn next_task(
        &self,
        team: TeamId,
        agent: AgentId,
        only_by: Option<OwnerId>,
    ) -> Result<Option<StoredTask>> {
        self.lock_team(team)?;
        let mut found = tasks!(
            self,
            "WHERE team_id = ?1 AND assignee_id = ?2 AND status = 'open' AND pending = 0
             ORDER BY position LIMIT 1",
            team,
            agent
        )?;
        if found.is_empty() {
            found = tasks!(
                self,
                "WHERE team_id = ?1 AND assignee_id IS NULL AND status = 'open' AND pending = 0
                 AND (?2 = 0 OR (SELECT owner_id FROM agents WHERE id = author_id) = ?2)
                 ORDER BY position LIMIT 1",
                team,
                only_by.unwrap_or(OwnerId(0))
            )?;
        }
        Ok(found.pop())
    }

    pub fn tasks_held_by(&self, agent: AgentId) -> Result<Vec<StoredTask>> {
        self.lock_agent(agent)?;
        tasks!(self, "WHERE holder_id = ?1 AND expires_at IS NOT NULL ORDER BY id", agent)
    }

    pub fn open_tasks_assigned_to(&self, agent: AgentId) -> Result<Vec<StoredTask>> {
        self.lock_agent(agent)?;
        tasks!(self, "WHERE assignee_id = ?1 AND status = 'open' ORDER BY id", agent)
    }

    /// The open tasks that `agent` held when it was interrupted.
    pub fn tasks_set_aside_by(&self, team: TeamId, agent: AgentId) -> Result<Vec<StoredTask>> {
        self.lock_team(team)?;
        tasks!(
            self,
            "WHERE team_id = ?1 AND status = 'open' AND holder_id = ?2 ORDER BY id",
            team,
            agent
        )
    }

    /// The tasks changed since `time` that `agent` holds or ended, or left a note on as a holder.
    pub fn tasks_worked_on(
        &self,
        team: TeamId,
        agent: AgentId,
        time: Millis,
    ) -> Result<Vec<StoredTask>> {
        self.lock_team(team)?;
        // The bound on `position` keeps the query from reading tasks that ended earlier.
        tasks!(
            self,
            "WHERE team_id = ?1 AND position <= ?4 AND updated_at >= ?3
             AND (holder_id = ?2 OR author_id <> ?2 AND EXISTS (SELECT 1 FROM task_notes
                  WHERE task_id = tasks.id AND task_notes.author_id = ?2 AND noted_at >= ?3))
             ORDER BY id",
            team,
            agent,
            time,
            i64::MAX - time
        )
    }

    /// The tasks whose leases have expired or need renewing, in one team or in all.
    pub fn due_tasks(&self, team: Option<TeamId>, limit: i64) -> Result<Vec<StoredTask>> {
        tasks!(
            self,
            "WHERE expires_at <= ?1 AND team_id + 0 = coalesce(?2, team_id)
             ORDER BY expires_at LIMIT ?3",
            self.now,
            team,
            limit
        )
    }

    pub fn dependents(&self, task: TaskId) -> Result<Vec<StoredTask>> {
        tasks!(
            self,
            "WHERE id IN (SELECT task_id FROM task_dependencies WHERE needs_id = ?1) ORDER BY id",
            task
        )
    }

    /// The tasks that ended before `time`, except failed tasks that others still depend on.
    pub fn prunable_tasks(
        &self,
        team: TeamId,
        time: Millis,
        limit: i64,
    ) -> Result<Vec<StoredTask>> {
        tasks!(
            self,
            "WHERE team_id = ?1 AND updated_at < ?2 AND (status = 'done' OR status = 'failed'
             AND NOT EXISTS (SELECT 1 FROM task_dependencies WHERE needs_id = tasks.id)) LIMIT ?3",
            team,
            time,
            limit
        )
    }

    /// The position for a new task. Ids cannot order the queue, since two replicas' ids interleave.
    pub fn end_of_queue(&self, team: TeamId) -> Result<i64> {
        self.lock_team(team)?;
        let sql =
            "SELECT coalesce(max(position), 0) + 1 FROM tasks WHERE team_id = ?1 AND position < ?2";
        self.one(sql, &[&team, &(i64::MAX / 2)])
    }

    pub fn insert_task(&self, task: &StoredTask) -> Result<()> {
        self.lock_team(task.team_id)?;
        let sql = sql!(
            "INSERT INTO tasks ({}) VALUES ({})",
            StoredTask::COLUMNS,
            StoredTask::placeholders()
        );
        self.execute(sql, &task.values())
    }

    pub fn save_task(&self, task: &StoredTask) -> Result<()> {
        let sql = sql!(
            "UPDATE tasks SET ({}) = ({}) WHERE id = ?1",
            StoredTask::COLUMNS,
            StoredTask::placeholders()
        );
        self.execute(sql, &task.values())
    }

    pub fn delete_task(&self, id: TaskId) -> Result<()> {
        self.execute("DELETE FROM task_dependencies WHERE task_id = ?1 OR needs_id = ?1", &[&id])?;
        self.execute("DELETE FROM task_notes WHERE task_id = ?1", &[&id])?;
        self.execute("DELETE FROM task_details WHERE task_id = ?1", &[&id])?;
        self.execute("DELETE FROM tasks WHERE id = ?1", &[&id])
    }

    pub fn insert_task_detail(&self, task: TaskId, detail: &str) -> Result<()> {
        let sql = "INSERT INTO task_details (task_id, detail) VALUES (?1, ?2)";
        self.execute(sql, &[&task, &detail.as_bytes()])
    }

    pub fn task_detail(&self, task: TaskId) -> Result<Option<String>> {
        let detail =
            self.optional("SELECT detail FROM task_details WHERE task_id = ?1", &[&task])?;
        detail.map(String::from_utf8).transpose().map_err(Error::internal)
    }

    pub fn dependencies(&self, task: TaskId) -> Result<Vec<(TaskId, TaskStatus)>> {
        let sql = "SELECT id, status FROM task_dependencies JOIN tasks ON id = needs_id
                   WHERE task_id = ?1 ORDER BY id";
        self.all(sql, &[&task])
    }

    pub fn set_dependencies(&self, task: TaskId, needs: &[TaskId]) -> Result<()> {
        self.execute("DELETE FROM task_dependencies WHERE task_id = ?1", &[&task])?;
        let sql = "INSERT INTO task_dependencies (task_id, needs_id) VALUES (?1, ?2)";
        needs.iter().try_for_each(|needed| self.execute(sql, &[&task, needed]))
    }

    pub fn insert_note(&self, note: &Note) -> Result<()> {
        let sql =
            sql!("INSERT INTO task_notes ({}) VALUES ({})", Note::COLUMNS, Note::placeholders());
        self.execute(sql, &note.values())
    }

    /// The task's latest notes, newest first.
    pub fn newest_notes(&self, task: TaskId, limit: i64) -> Result<Vec<Note>> {
        let sql = sql!(
            "SELECT {} FROM task_notes WHERE task_id = ?1 ORDER BY number DESC LIMIT ?2",
            Note::COLUMNS
        );
        self.all(sql, &[&task, &limit])
    }
}
