//! The operations on settings.

use crewline_protocol::ops::{ConfigView, GetConfig, ListAgents, SetConfig};
use crewline_protocol::{Key, Name, Result};

use crate::calls::Asker;
use crate::{Station, config};

impl Station {
    pub(crate) async fn get_config(&self, asker: &Asker, input: GetConfig) -> Result<ConfigView> {
        self.config_view(if input.global == Some(true) {
            None
        } else {
            Some(self.team_of(asker).await?)
        })
    }

    pub(crate) async fn set_config(&self, asker: &Asker, input: SetConfig) -> Result<ConfigView> {
        let key = Key::parse(&input.setting)?;
        let value = input.value.map(|value| key.check(&value)).transpose()?;
        let team = Some(self.team_of(asker).await?)
            .filter(|_| key.per_team() && input.global != Some(true));
        config::edit(&self.config().path, key, team.as_ref(), value.as_ref())?;
        let view = self.config_view(team)?;
        self.seats.review().await;
        Ok(view)
    }

    async fn team_of(&self, asker: &Asker) -> Result<Name> {
        Ok(self.ask_for(asker, ListAgents {}).await?.team)
    }

    fn config_view(&self, team: Option<Name>) -> Result<ConfigView> {
        let loaded = self.config().reload()?;
        let lookup = |&key| loaded.config.lookup(key, team.as_ref().map(Name::as_str));
        let settings = Key::ALL.iter().map(lookup).collect();
        let path = self.config().path.display().to_string();
        Ok(ConfigView { path, team, settings, ignored: loaded.ignored })
    }
}
