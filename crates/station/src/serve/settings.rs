//! The operations on settings.

use crewline_protocol::ops::{
    ConfigView, FindSection, GetConfig, ListAgents, SetConfig, TeamSection,
};
use crewline_protocol::{Code, Config, Error, Key, Result};

use super::Station;
use crate::home::config;
use crate::seats::Requester;

impl Station {
    pub(crate) async fn get_config(
        &self,
        requester: &Requester,
        input: GetConfig,
    ) -> Result<ConfigView> {
        if input.global == Some(true) {
            return self.config_view(None);
        }
        match self.team_of(requester).await {
            Err(error) if error.is_hub_access_lost() => self.config_view(None),
            team => self.config_view(Some(team?)),
        }
    }

    pub(crate) async fn set_config(
        &self,
        requester: &Requester,
        input: SetConfig,
    ) -> Result<ConfigView> {
        let key = Key::parse(&input.setting)?;
        let value = input.value.map(|value| key.check(&value)).transpose()?;
        if let Some(value) = &value {
            self.config().current().clients.check_routes(key, value)?;
        }
        if let Some(device) = self.status.device.as_ref().filter(|_| !key.is_read_by_station()) {
            let cause = format!("{key} is the hub's setting, and would do nothing on this device");
            return Err(Error::new(Code::InvalidConfig, cause)
                .hint(format!("Run `crewline config` on the machine of {}.", device.hub)));
        }
        let is_team_setting = key.per_team() && input.global != Some(true);
        let team = if is_team_setting { Some(self.team_of(requester).await?) } else { None };
        if is_team_setting
            && key.is_read_by_station()
            && value.is_some()
            && owner_and_team(requester).is_some()
        {
            let cause = format!("{key} is read on each owner's own machine, not on the hub");
            return Err(Error::new(Code::InvalidConfig, cause)
                .hint("Have the team's owner run `crewline config` on their machine."));
        }
        let section = team.as_ref().map(|team| team.section.as_str());
        config::edit(&self.config().path, key, section, value.as_ref())?;
        let view = self.config_view(team)?;
        self.seats.review().await;
        Ok(view)
    }

    async fn team_of(&self, requester: &Requester) -> Result<TeamSection> {
        if let Some(wanted) = owner_and_team(requester) {
            return self.hub.ask_for(&Requester { team: None, ..requester.clone() }, wanted).await;
        }
        let team = match self.hub.ask_for(requester, ListAgents::default()).await {
            Err(error) if error.is_hub_access_lost() => {
                requester.named_team().unwrap_or_else(|| {
                    Err(error
                        .hint("Only the hub knows this folder's team. Give --team or --global."))
                })?
            }
            roster => {
                let team = roster?.team;
                self.seats.fetch_sections().await;
                team
            }
        };
        let section = self.config().current().section_of(team.as_str()).to_owned();
        Ok(TeamSection { team, section })
    }

    fn config_view(&self, team: Option<TeamSection>) -> Result<ConfigView> {
        let loaded = self.config().reload()?;
        let (team, section) = team.map(|it| (it.team, it.section)).unzip();
        let lookup = |&key| loaded.config.in_section(key, section.as_deref());
        let is_in_force = |key: &&Key| self.status.device.is_none() || key.is_read_by_station();
        let settings = Key::ALL.iter().filter(is_in_force).map(lookup).collect();
        let path = self.config().path.display().to_string();
        let name = team.as_ref().map(|team| Config::section_key(team.as_str()));
        let section = section.filter(|section| Some(Config::section_key(section)) != name);
        Ok(ConfigView { path, team, section, settings, ignored: loaded.ignored, hint: None })
    }
}

/// Reads a `team` that is written as `OWNER/NAME`.
fn owner_and_team(requester: &Requester) -> Option<FindSection> {
    let (owner, name) = requester.team.as_deref()?.split_once('/')?;
    Some(FindSection { owner: owner.into(), name: name.into() })
}
