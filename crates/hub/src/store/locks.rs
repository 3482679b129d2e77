//! What lets a rule read, decide and write as though it were alone.
//!
//! In a write, each query first locks the team or agent that its rows belong to, until the commit.
//! So rules take no locks themselves, and a new query must: one of the calls here, before it runs.
//! SQLite has one writer and a read has a snapshot, so there they do nothing.

use crewline_protocol::{AgentId, Error, Result, TeamId};

use super::Tx;
use super::session::Params;
use super::tx::FromRow;

/// Locks that are waited for are taken in this order.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Lock {
    /// Its names, channels, tasks and budgets, and the end of its record.
    Team(i64),
    /// Its own row, seat, pane, runner, usage, mailbox, retry keys, recent wakes and bindings.
    Agent(i64),
}

impl Tx<'_> {
    pub(super) fn lock_team(&self, team: TeamId) -> Result<()> {
        self.session.lock(Lock::Team(team.0)).map(drop)
    }

    pub(super) fn lock_agent(&self, agent: AgentId) -> Result<()> {
        self.session.lock(Lock::Agent(agent.0)).map(drop)
    }

    /// For a query whose rows tell which agents they belong to. It runs again once those are locked.
    pub(super) fn all_locked<T: FromRow>(
        &self,
        sql: &str,
        params: Params,
        agent_of: impl Fn(&T) -> AgentId,
    ) -> Result<Vec<T>> {
        self.all_under(sql, params, |row| Lock::Agent(agent_of(row).0))
    }

    /// The same for rows that belong to teams.
    pub(super) fn all_of_teams<T: FromRow>(
        &self,
        sql: &str,
        params: Params,
        team_of: impl Fn(&T) -> TeamId,
    ) -> Result<Vec<T>> {
        self.all_under(sql, params, |row| Lock::Team(team_of(row).0))
    }

    fn all_under<T: FromRow>(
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

    /// For writing back a whole row, which would undo another's change if it was read unlocked.
    pub(super) fn require_lock(&self, agent: AgentId) -> Result<()> {
        match self.session.lock(Lock::Agent(agent.0))? {
            true => Err(Error::internal("a row was read without its agent's lock")),
            false => Ok(()),
        }
    }
}
