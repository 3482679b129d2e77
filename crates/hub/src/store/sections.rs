//! Each team's section in an owner's `config.toml`, where the section is not the team's name.
//!
//! These queries take no team's lock, since no write changes which section a team has.

use crewline_protocol::{Name, OwnerId, Result, TeamId};

use super::Tx;
use super::teams::OF_OWNER;
use super::tx::sql;

impl Tx<'_> {
    /// The section that is stored for the team, and whether `owner` has joined it as a guest.
    pub fn stored_section(&self, owner: OwnerId, team: TeamId) -> Result<(Option<String>, bool)> {
        let sql = "SELECT (SELECT section FROM team_sections WHERE owner_id = ?1 AND team_id = ?2),
                   (SELECT count(*) FROM team_owners WHERE owner_id = ?1 AND team_id = ?2)";
        self.one(sql, &[&owner, &team])
    }

    pub fn is_section_stored(&self, owner: OwnerId, section: &str) -> Result<bool> {
        let sql = "SELECT team_id FROM team_sections WHERE owner_id = ?1 AND section = ?2";
        self.exists(sql, &[&owner, &section])
    }

    /// Does nothing if the team has a stored section already.
    pub fn store_section(&self, owner: OwnerId, team: TeamId, section: &str) -> Result<()> {
        let sql = "INSERT INTO team_sections (owner_id, team_id, section) VALUES (?1, ?2, ?3)
                   ON CONFLICT (owner_id, team_id) DO NOTHING";
        self.execute(sql, &[&owner, &team, &section])
    }

    /// The name and the stored section of each of the owner's teams that has one.
    pub fn stored_sections(&self, owner: OwnerId) -> Result<Vec<(Name, String)>> {
        let sql = sql!(
            "SELECT name, section FROM team_sections JOIN teams ON teams.id = team_id
             WHERE team_sections.owner_id = ?1 AND team_id IN ({OF_OWNER})"
        );
        self.all(sql, &[&owner])
    }
}
