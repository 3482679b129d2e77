//! Finds a team's settings.
//!
//! A `config.toml` keeps them under `[teams.SECTION]`. Team names are not unique across owners and
//! can be reused, so each owner sees each team under one permanent section name:
//!
//! - A team that they made or joined has the name that it had then.
//! - Another owner's team has `MAKER/NAME`, and so does a joined one whose name was used before.
//! - A new team of their own whose name was used before has `NAME.2`, `NAME.3` and so on.
//!
//! The hub reads the file in its own home directory, so it uses its administrator's section names.

use crewline_protocol::ops::{FindSection, ListSections, Sections, TeamSection};
use crewline_protocol::setting::Typed;
use crewline_protocol::{Code, Config, Error, Name, OwnerId, Result};
use serde::de::DeserializeOwned;

use crate::access::owners;
use crate::call::context::{Cx, Work};
use crate::store::{Team, Tx};

impl Work<'_> {
    /// Returns a setting's value for `team`.
    pub fn setting<T: DeserializeOwned + Default>(
        &self,
        setting: Typed<T>,
        team: &Team,
    ) -> Result<T> {
        let key = setting.key;
        // Most settings are the same in every team, and then cost no query.
        let section = match self.config.varies_by_team(key) {
            true => Some(section_for(self, admin(self)?, team)?),
            false => None,
        };
        Ok(setting.read(&self.config.in_section(key, section.as_deref()).value))
    }

    /// Returns how many days `setting` keeps the team's old mail or channels. 0 means forever.
    pub fn days_kept(&self, setting: Typed<i64>, team: &Team) -> Result<i64> {
        let days = self.setting(setting, team)?;
        // A section that belongs to no team yet may have been meant for this one. Deletion cannot
        // be undone, so such a section can extend retention, though it has no other effect.
        let name = plain_section(&team.name);
        let written =
            self.config.teams.get(&name).and_then(|layer| layer.get(&setting.key)?.as_i64());
        let Some(longer) = written.filter(|it| days != 0 && (*it == 0 || *it > days)) else {
            return Ok(days);
        };
        let admin = admin(self)?;
        let is_claimed = self.team_named(admin, &team.name)?.is_some()
            || self.is_section_stored(admin, &name)?;
        Ok(if is_claimed { days } else { longer })
    }
}

/// Returns the team's section name in the config files of `owner`.
fn section_for(tx: &Tx, owner: OwnerId, team: &Team) -> Result<String> {
    match tx.stored_section(owner, team.id)? {
        (Some(section), _) => Ok(section),
        (None, is_guest) if is_guest || team.owner_id == owner => Ok(plain_section(&team.name)),
        (None, _) => qualified_section(tx, team),
    }
}

fn plain_section(name: &Name) -> String {
    Config::section_key(name.as_str())
}

fn qualified_section(tx: &Tx, team: &Team) -> Result<String> {
    Ok(format!("{}/{}", tx.owner_name(team.owner_id)?, section_for(tx, team.owner_id, team)?))
}

fn admin(tx: &Tx) -> Result<OwnerId> {
    tx.owner_named(owners::ADMIN)?.ok_or_else(|| Error::internal("the hub has no administrator"))
}

/// Gives a new team a section that no earlier team of the same owner had.
pub fn assign_to_new_team(tx: &Tx, team: &Team) -> Result<()> {
    let name = plain_section(&team.name);
    let (mut section, mut number) = (name.clone(), 1);
    while tx.is_section_stored(team.owner_id, &section)? {
        number += 1;
        section = format!("{name}.{number}");
    }
    if section == name { Ok(()) } else { tx.store_section(team.owner_id, team.id, &section) }
}

/// Gives a team that `owner` is about to join a section that none of their earlier teams had.
pub fn assign_section(work: &Work, owner: OwnerId, team: &Team) -> Result<()> {
    let qualified = qualified_section(work, team)?;
    let is_in_use = work.config.teams.contains_key(&qualified) && owner == admin(work)?;
    if is_in_use || work.is_section_stored(owner, &plain_section(&team.name))? {
        work.store_section(owner, team.id, &qualified)?;
    }
    Ok(())
}

/// Stores a team's current section. Call this before `owner` frees the team's name by renaming or
/// leaving the team.
pub fn keep_section(tx: &Tx, owner: OwnerId, team: &Team) -> Result<()> {
    tx.store_section(owner, team.id, &section_for(tx, owner, team)?)
}

pub async fn list_sections(cx: Cx, _: ListSections) -> Result<Sections> {
    let job = cx.job(|work, request| {
        let stored = work.stored_sections(request.owner)?.into_iter();
        let by_name = stored.map(|(name, section)| (plain_section(&name), section));
        Ok(by_name.filter(|(name, section)| name != section).collect())
    });
    cx.store().read(job).await
}

pub async fn find_section(cx: Cx, input: FindSection) -> Result<TeamSection> {
    cx.read(move |work, caller| {
        if !caller.is_admin() || caller.request.credential.is_some() {
            let cause =
                "only the hub's administrator, on its machine, can name a team by its owner";
            return Err(Error::new(Code::Forbidden, cause).hint("Give the team's name alone."));
        }
        let owner = owners::named(work, &input.owner)?;
        let team = work.team_named(owner, &Name::parse(&input.name)?)?.ok_or_else(|| {
            Error::new(
                Code::UnknownTeam,
                format!("{} has no team called {}", input.owner, input.name),
            )
            .hint("Ask them for its name, which their `crewline list` shows.")
        })?;
        Ok(TeamSection {
            section: section_for(work, caller.agent.owner_id, &team)?,
            team: team.name,
        })
    })
    .await
}
