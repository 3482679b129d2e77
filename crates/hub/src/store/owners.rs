//! Owners, and the teams that they share.

use crewline_protocol::{DeviceId, Name, OwnerId, Result, TeamId};

use super::tx::{record, sql};
use super::{AgentKind, Team, Tx};

record! {
    pub struct Owner {
        pub id: OwnerId,
        /// The name, normalised for comparison.
        pub name: Name,
    }
}

impl Tx<'_> {
    /// Finds the owner with this name, or creates the owner and its two built-in agents.
    pub fn ensure_owner(&self, name: &str) -> Result<OwnerId> {
        if let Some(owner) = self.owner_named(name)? {
            return Ok(owner);
        }
        let owner = OwnerId(self.new_id());
        let sql = "INSERT INTO owners (id, name, created_at) VALUES (?1, ?2, ?3)";
        self.execute(sql, &[&owner, &name, &self.now])?;
        self.insert_agent(owner, AgentKind::Human, None)?;
        self.insert_agent(owner, AgentKind::Crewline, None)?;
        Ok(owner)
    }

    pub fn owner_named(&self, name: &str) -> Result<Option<OwnerId>> {
        self.optional("SELECT id FROM owners WHERE name = ?1", &[&name])
    }

    pub fn owner_name(&self, owner: OwnerId) -> Result<Name> {
        self.one("SELECT name FROM owners WHERE id = ?1", &[&owner])
    }

    pub fn is_owner_id(&self, id: i64) -> Result<bool> {
        self.exists("SELECT id FROM owners WHERE id = ?1", &[&id])
    }

    pub fn owners(&self) -> Result<Vec<Owner>> {
        self.all(sql!("SELECT {} FROM owners ORDER BY name", Owner::COLUMNS), &[])
    }

    /// The team's creator, followed by the owners who have joined it.
    pub fn owners_of(&self, team: &Team) -> Result<Vec<OwnerId>> {
        self.lock_team(team.id)?;
        let sql =
            "SELECT owner_id FROM team_owners WHERE team_id = ?1 ORDER BY joined_at, owner_id";
        Ok([vec![team.owner_id], self.all(sql, &[&team.id])?].concat())
    }

    /// Whether `owner` made the team, or has joined it.
    pub fn has_team(&self, owner: OwnerId, team: &Team) -> Result<bool> {
        if team.owner_id == owner {
            return Ok(true);
        }
        self.lock_team(team.id)?;
        let sql = "SELECT joined_at FROM team_owners WHERE team_id = ?1 AND owner_id = ?2";
        self.exists(sql, &[&team.id, &owner])
    }

    /// `invited_from` is the paired device on which the invitation was made, if it was made on one.
    pub fn insert_team_owner(
        &self,
        team: TeamId,
        owner: OwnerId,
        invited_from: Option<DeviceId>,
    ) -> Result<()> {
        self.lock_team(team)?;
        self.execute("UPDATE teams SET shared = 1 WHERE id = ?1", &[&team])?;
        let sql = "INSERT INTO team_owners (team_id, owner_id, joined_at, invited_from)
                   VALUES (?1, ?2, ?3, ?4)";
        self.execute(sql, &[&team, &owner, &self.now, &invited_from])
    }

    /// The owners who joined a team by an invitation from this device, as (owner, team) names.
    pub fn invited_from(&self, device: DeviceId) -> Result<Vec<(Name, Name)>> {
        let sql = "SELECT owners.name, teams.name FROM team_owners
                   JOIN owners ON owners.id = team_owners.owner_id
                   JOIN teams ON teams.id = team_owners.team_id
                   WHERE invited_from = ?1 ORDER BY joined_at, owners.name";
        self.all(sql, &[&device])
    }

    /// Removes an owner from a team. Hints the team, so that calls that are following its history
    /// have their access checked again.
    pub fn delete_team_owner(&self, team: TeamId, owner: OwnerId) -> Result<()> {
        self.lock_team(team)?;
        self.hint(team);
        self.execute(
            "DELETE FROM team_owners WHERE team_id = ?1 AND owner_id = ?2",
            &[&team, &owner],
        )
    }
}
