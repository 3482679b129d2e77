//! Teams, and the names that agents have in them.

use crewline_protocol::{AgentId, DeviceId, Name, OwnerId, Result, TeamId};

use super::Tx;
use super::tx::{record, sql};

record! {
    pub struct Team {
        pub id: TeamId,
        pub owner_id: OwnerId,
        pub name: Name,
        /// Another owner has joined the team at some time.
        pub shared: bool,
    }
}

record! {
    pub struct Member {
        pub team_id: TeamId,
        pub agent_id: AgentId,
        pub name: Name,
        pub naming: Naming,
        pub role: Option<String>,
        pub remark: Option<String>,
        pub preamble: Option<String>,
        /// The number of messages that were eligible for the preamble since it was set.
        pub preamble_count: i64,
        /// The name comes from a `tmux-team.json` that has not been migrated.
        pub borrowed: bool,
    }
}

impl Member {
    pub fn new(team_id: TeamId, agent_id: AgentId, name: Name, naming: Naming) -> Self {
        let (role, remark, preamble, preamble_count, borrowed) = Default::default();
        Self { team_id, agent_id, name, naming, role, remark, preamble, preamble_count, borrowed }
    }
}

crewline_protocol::words! {
    pub enum Naming {
        Chosen = "chosen",
        /// A label. Once its agent has no seat, the next new conversation takes the label over.
        Automatic = "automatic",
        /// The agent lost its label. It is not listed, but its messages can still be answered.
        Retired = "retired",
    }
}

/// The ids of the teams that the owner `?1` has made or joined.
pub(super) const OF_OWNER: &str = "SELECT id FROM teams WHERE owner_id = ?1
                        UNION ALL SELECT team_id FROM team_owners WHERE owner_id = ?1";

impl Tx<'_> {
    pub fn team(&self, id: TeamId) -> Result<Team> {
        self.one(sql!("SELECT {} FROM teams WHERE id = ?1", Team::COLUMNS), &[&id])
    }

    pub fn team_named(&self, owner: OwnerId, name: &Name) -> Result<Option<Team>> {
        let sql = sql!(
            "SELECT {0} FROM teams WHERE owner_id = ?1 AND name_key = ?2
             UNION ALL SELECT {0} FROM teams
             WHERE id IN (SELECT team_id FROM team_owners WHERE owner_id = ?1) AND name_key = ?2",
            Team::COLUMNS
        );
        self.optional(sql, &[&owner, &name.key()])
    }

    pub fn team_at(&self, owner: OwnerId, device: DeviceId, root: &str) -> Result<Option<Team>> {
        let sql = sql!(
            "SELECT {} FROM teams WHERE owner_id = ?1 AND device_id = ?2 AND root = ?3",
            Team::COLUMNS
        );
        self.optional(sql, &[&owner, &device, &root])
    }

    pub fn insert_team(
        &self,
        owner: OwnerId,
        name: Name,
        place: Option<(DeviceId, &str)>,
    ) -> Result<Team> {
        let id = TeamId(self.new_id());
        let (device, root) = place.unzip();
        let sql = "INSERT INTO teams (id, owner_id, name, name_key, device_id, root, created_at)
                   VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)";
        self.execute(sql, &[&id, &owner, &name, &name.key(), &device, &root, &self.now])?;
        Ok(Team { id, owner_id: owner, name, shared: false })
    }

    pub fn rename_team(&self, team: TeamId, name: &Name) -> Result<()> {
        self.lock_team(team)?;
        self.execute(
            "UPDATE teams SET name = ?2, name_key = ?3 WHERE id = ?1",
            &[&team, name, &name.key()],
        )
    }

    pub fn teams(&self) -> Result<Vec<Team>> {
        self.all(sql!("SELECT {} FROM teams", Team::COLUMNS), &[])
    }

    /// The owner's teams that are not tied to a repository.
    pub fn named_teams(&self, owner: OwnerId) -> Result<Vec<Team>> {
        let sql = sql!(
            "SELECT {} FROM teams WHERE id IN ({OF_OWNER}) AND root IS NULL ORDER BY name_key",
            Team::COLUMNS
        );
        self.all(sql, &[&owner])
    }

    pub fn team_root(&self, team: TeamId) -> Result<Option<String>> {
        self.one("SELECT root FROM teams WHERE id = ?1", &[&team])
    }

    /// Allocates the next position in the team's history, and hints the calls that follow it.
    ///
    /// The position comes from a counter on the team's row, which stays locked until the commit. So
    /// positions are committed in order, and a cursor can never skip a message.
    pub(super) fn next_seq(&self, team: TeamId) -> Result<i64> {
        self.lock_team(team)?;
        self.hint(team);
        // This avoids `RETURNING`, for which SQLite builds a temporary table. On PostgreSQL the two
        // statements still take one round trip.
        self.execute("UPDATE teams SET last_seq = last_seq + 1 WHERE id = ?1", &[&team])?;
        self.last_seq(team)
    }

    pub fn last_seq(&self, team: TeamId) -> Result<i64> {
        self.one("SELECT last_seq FROM teams WHERE id = ?1", &[&team])
    }

    /// The owner's teams, other than `team`, in which someone has a seat.
    pub fn other_live_teams(&self, owner: OwnerId, team: &Team) -> Result<Vec<Name>> {
        let sql = sql!(
            "SELECT name FROM teams WHERE id IN ({OF_OWNER}) AND id <> ?2 AND EXISTS (
                       SELECT 1 FROM members JOIN seats ON seats.agent_id = members.agent_id
                       WHERE members.team_id = teams.id AND naming <> 'retired'
                   ) ORDER BY name_key LIMIT 100"
        );
        self.all(sql, &[&owner, &team.id])
    }

    /// The owner's teams in which someone is listed under `name`.
    pub fn teams_with_name(&self, owner: OwnerId, name: &Name) -> Result<Vec<Name>> {
        let sql = sql!(
            "SELECT teams.name FROM members JOIN teams ON teams.id = members.team_id
                   WHERE members.name_key = ?2 AND teams.id IN ({OF_OWNER})
             ORDER BY teams.name_key LIMIT 10"
        );
        self.all(sql, &[&owner, &name.key()])
    }

    pub fn member(&self, team: TeamId, agent: AgentId) -> Result<Option<Member>> {
        self.lock_team(team)?;
        let sql =
            sql!("SELECT {} FROM members WHERE team_id = ?1 AND agent_id = ?2", Member::COLUMNS);
        self.members.or_read((team, agent), || self.optional(sql, &[&team, &agent]))
    }

    pub fn member_named(&self, team: TeamId, name: &Name) -> Result<Option<Member>> {
        self.lock_team(team)?;
        let sql =
            sql!("SELECT {} FROM members WHERE team_id = ?1 AND name_key = ?2", Member::COLUMNS);
        let found: Option<Member> = self.optional(sql, &[&team, &name.key()])?;
        Ok(found.inspect(|member| self.cache_member(member)))
    }

    /// The team's removed members whose names start with `prefix`.
    pub fn retired_members(&self, team: TeamId, prefix: &str) -> Result<Vec<Member>> {
        self.lock_team(team)?;
        let sql = sql!(
            "SELECT {} FROM members
             WHERE team_id = ?1 AND naming = 'retired' AND substr(name_key, 1, length(?2)) = ?2",
            Member::COLUMNS
        );
        self.all(sql, &[&team, &prefix])
    }

    /// The team's listed members, sorted by name.
    pub fn members(&self, team: TeamId) -> Result<Vec<Member>> {
        self.lock_team(team)?;
        let sql = sql!(
            "SELECT {} FROM members WHERE team_id = ?1 AND naming <> 'retired' ORDER BY name_key",
            Member::COLUMNS
        );
        self.all(sql, &[&team])
            .inspect(|all| all.iter().for_each(|member| self.cache_member(member)))
    }

    /// The names under which `agent` is listed, in all its teams.
    pub fn names_of(&self, agent: AgentId) -> Result<Vec<Member>> {
        // The agent's lock is enough, since every change to its names takes that lock.
        self.lock_agent(agent)?;
        let sql = "SELECT team_id FROM members WHERE agent_id = ?1 ORDER BY team_id";
        let members = self.all(sql, &[&agent])?.into_iter().map(|team| self.member(team, agent));
        let members: Vec<_> = members.collect::<Result<_>>()?;
        Ok(members.into_iter().flatten().filter(|it| it.naming != Naming::Retired).collect())
    }

    fn cache_member(&self, member: &Member) {
        self.members.put((member.team_id, member.agent_id), Some(member.clone()));
    }

    pub fn save_member(&self, member: &Member) -> Result<()> {
        self.lock_team(member.team_id)?;
        self.lock_agent(member.agent_id)?;
        let sql = sql!(
            "INSERT INTO members ({0}, name_key) VALUES ({1}, ?10)
             ON CONFLICT (team_id, agent_id) DO UPDATE SET ({0}, name_key) = ({1}, ?10)",
            Member::COLUMNS,
            Member::placeholders()
        );
        self.cache_member(member);
        let key = member.name.key();
        self.execute(sql, &[member.values(), vec![&key]].concat())
    }
}
