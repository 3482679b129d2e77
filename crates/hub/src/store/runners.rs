//! How each headless or spawned agent is run, and what its latest turn printed.

use crewline_protocol::ops::{Halt, Mode};
use crewline_protocol::{AgentId, ClientId, DeviceId, MessageId, OwnerId, Result, TeamId, WakeId};

use super::Tx;
use super::clock::Millis;
use super::tx::{record, sql};

record! {
    pub struct Runner {
        pub agent_id: AgentId,
        pub team_id: TeamId,
        pub kind: RunnerKind,
        pub spawner_id: Option<AgentId>,
        /// The number of agents in the chain that spawned this one. It is 0 if the owner started
        /// it.
        pub depth: i64,
        /// The agent has not finished the job that it was spawned for.
        pub errand: bool,
        pub device_id: DeviceId,
        /// The id of the runner that had the latest run.
        pub holder: Option<String>,
        /// When upkeep should next check that the run is alive. `None` if there is no run.
        pub check_at: Option<Millis>,
        pub doubted: bool,
        pub client: ClientId,
        pub mode: Mode,
        pub cwd: String,
        pub branch: Option<String>,
        /// A summary of the changes. Set if the runner commits after each turn, and empty until the
        /// first turn ends.
        pub diffstat: Option<String>,
        pub conversation: Option<String>,
        /// The latest turn, until its ending is reported. A later run can report that ending.
        pub turn_id: Option<WakeId>,
        pub in_turn: bool,
        /// The question that the latest turn's final message answers.
        pub question_id: Option<MessageId>,
        pub halt: Option<Halt>,
        /// The runner is paused while a person has the conversation open in a window.
        pub lent: bool,
        /// The latest turn was denied a permission.
        pub blocked: bool,
        pub problem: Option<String>,
        /// How many turns in a row failed.
        pub failures: i64,
        /// The earliest time for the next turn.
        pub retry_at: Millis,
        /// The binding lets foreign mail start confined turns.
        pub confines: bool,
        /// If the latest turn was confined, the owner whose mail started it.
        pub foreign_id: Option<OwnerId>,
    }
}

crewline_protocol::words! {
    pub enum RunnerKind {
        Supervised = "supervised",
        Spawned = "spawned",
        /// Spawned by `talk` because the client had no open window.
        StandIn = "stand-in",
        /// Spawned into a pane, so there is no run.
        Pane = "pane",
    }
}

impl Runner {
    pub fn new(
        (agent_id, team_id): (AgentId, TeamId),
        kind: RunnerKind,
        device_id: DeviceId,
        (client, mode): (ClientId, Mode),
        cwd: String,
    ) -> Self {
        Self {
            agent_id,
            team_id,
            kind,
            spawner_id: None,
            depth: 0,
            errand: false,
            device_id,
            holder: None,
            check_at: None,
            doubted: false,
            client,
            mode,
            cwd,
            branch: None,
            diffstat: None,
            conversation: None,
            turn_id: None,
            in_turn: false,
            question_id: None,
            halt: None,
            lent: false,
            blocked: false,
            problem: None,
            failures: 0,
            retry_at: 0,
            confines: false,
            foreign_id: None,
        }
    }
}

impl Tx<'_> {
    pub fn runner(&self, agent: AgentId) -> Result<Option<Runner>> {
        self.lock_agent(agent)?;
        self.optional(
            sql!("SELECT {} FROM runners WHERE agent_id = ?1", Runner::COLUMNS),
            &[&agent],
        )
    }

    pub fn runners_in(&self, team: TeamId) -> Result<Vec<Runner>> {
        self.lock_team(team)?;
        let sql = sql!("SELECT {} FROM runners WHERE team_id = ?1", Runner::COLUMNS);
        self.all_locked(sql, &[&team], |runner: &Runner| runner.agent_id)
    }

    /// The runners that have a run on `device`.
    pub fn runners_on(&self, device: DeviceId) -> Result<Vec<Runner>> {
        let sql = sql!(
            "SELECT {} FROM runners WHERE check_at IS NOT NULL AND device_id = ?1",
            Runner::COLUMNS
        );
        self.all_locked(sql, &[&device], |runner: &Runner| runner.agent_id)
    }

    /// The runners that are overdue to call the hub.
    pub fn overdue_runners(&self, limit: i64) -> Result<Vec<Runner>> {
        let sql = sql!("SELECT {} FROM runners WHERE check_at <= ?1 LIMIT ?2", Runner::COLUMNS);
        self.all_locked(sql, &[&self.now, &limit], |runner: &Runner| runner.agent_id)
    }

    /// Writes the whole row, and hints its agent.
    pub fn save_runner(&self, runner: &Runner) -> Result<()> {
        self.lock_agent(runner.agent_id)?;
        let sql = sql!(
            "INSERT INTO runners ({0}) VALUES ({1}) ON CONFLICT (agent_id) DO UPDATE SET ({0}) = ({1})",
            Runner::COLUMNS,
            Runner::placeholders()
        );
        self.hint(runner.agent_id);
        self.execute(sql, &runner.values())
    }

    pub fn delete_runner(&self, agent: AgentId) -> Result<()> {
        self.lock_agent(agent)?;
        self.hint(agent);
        self.execute("DELETE FROM turn_outputs WHERE agent_id = ?1", &[&agent])?;
        self.delete_foreign_conversations(agent)?;
        self.delete_approvals(agent)?;
        self.execute("DELETE FROM runners WHERE agent_id = ?1", &[&agent])
    }

    pub fn foreign_conversation(&self, agent: AgentId, owner: OwnerId) -> Result<Option<String>> {
        self.lock_agent(agent)?;
        let sql =
            "SELECT conversation FROM foreign_conversations WHERE agent_id = ?1 AND owner_id = ?2";
        self.optional(sql, &[&agent, &owner])
    }

    pub fn save_foreign_conversation(
        &self,
        agent: AgentId,
        owner: OwnerId,
        conversation: Option<&str>,
    ) -> Result<()> {
        self.lock_agent(agent)?;
        let sql = "DELETE FROM foreign_conversations WHERE agent_id = ?1 AND owner_id = ?2";
        self.execute(sql, &[&agent, &owner])?;
        let sql = "INSERT INTO foreign_conversations (agent_id, owner_id, conversation) VALUES (?1, ?2, ?3)";
        conversation.iter().try_for_each(|id| self.execute(sql, &[&agent, &owner, id]))
    }

    pub fn delete_foreign_conversations(&self, agent: AgentId) -> Result<()> {
        self.lock_agent(agent)?;
        self.execute("DELETE FROM foreign_conversations WHERE agent_id = ?1", &[&agent])
    }

    pub fn turn_output(&self, agent: AgentId) -> Result<String> {
        self.lock_agent(agent)?;
        let sql = "SELECT output FROM turn_outputs WHERE agent_id = ?1";
        let bytes: Vec<u8> = self.optional(sql, &[&agent])?.unwrap_or_default();
        Ok(String::from_utf8_lossy(&bytes).into())
    }

    pub fn save_turn_output(&self, agent: AgentId, output: &str) -> Result<()> {
        self.lock_agent(agent)?;
        let sql = "INSERT INTO turn_outputs (agent_id, output) VALUES (?1, ?2)
                   ON CONFLICT (agent_id) DO UPDATE SET output = ?2";
        self.execute(sql, &[&agent, &output.as_bytes()])
    }
}
