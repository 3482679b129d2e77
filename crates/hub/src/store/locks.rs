//! Row locks, which let a rule read, decide and write as if no other transaction were running.
//!
//! In a write, each query first locks the team or agent that its rows belong to, until the commit.
//! So rules take no locks themselves, but every new query must use one of the methods here. The
//! methods do nothing on SQLite, which has one writer, or in a read, which has a snapshot.

use crewline_protocol::{AgentId, Error, Result, TeamId};

use super::Tx;
use super::session::Params;
use super::tx::FromRow;

/// A lock on a team or an agent. A transaction that waits for locks takes them in this type's
/// order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lock {
    /// Covers the team's names, channels, tasks, landings and budgets, and appending to its history.
    Team(i64),
    /// Covers the agent's row, seat, pane, runner, approvals, usage, mailbox, retry keys, recent wakes and
    /// bindings.
    Agent(i64),
}

impl Tx<'_> {
    pub(super) fn lock_team(&self, team: TeamId) -> Result<()> {
        self.session.lock(Lock::Team(team.0)).map(drop)
    }

    pub(super) fn lock_agent(&self, agent: AgentId) -> Result<()> {
        self.session.lock(Lock::Agent(agent.0)).map(drop)
    }

    /// Runs a query, locks the agent of each row, and repeats until no new lock was needed.
    pub(super) fn all_locked<T: FromRow>(
        &self,
        sql: &str,
        params: Params,
        agent_of: impl Fn(&T) -> AgentId,
    ) -> Result<Vec<T>> {
        self.all_with_locks(sql, params, |row| Lock::Agent(agent_of(row).0))
    }

    /// Like [`Self::all_locked`], for rows that belong to teams.
    pub(super) fn all_team_locked<T: FromRow>(
        &self,
        sql: &str,
        params: Params,
        team_of: impl Fn(&T) -> TeamId,
    ) -> Result<Vec<T>> {
        self.all_with_locks(sql, params, |row| Lock::Team(team_of(row).0))
    }

    fn all_with_locks<T: FromRow>(
        &self,
        sql: &str,
        params: Params,
        lock_of: impl Fn(&T) -> Lock,
    ) -> Result<Vec<T>> {
        loop {
            let (found, mut may_be_stale) = (self.all(sql, params)?, false);
            for row in &found {
                may_be_stale |= self.session.lock(lock_of(row))?;
            }
            if !may_be_stale {
                return Ok(found);
            }
        }
    }

    /// Fails unless the agent is already locked. Call this before writing back a whole row: if the
    /// row was read without the lock, the write could undo another transaction's change.
    pub(super) fn require_lock(&self, agent: AgentId) -> Result<()> {
        match self.session.lock(Lock::Agent(agent.0))? {
            true => Err(Error::internal("a row was read without its agent's lock")),
            false => Ok(()),
        }
    }
}
