//! The operations on settings.

use crewline_protocol::ops::{ConfigView, GetConfig, ListAgents, SetConfig};
use crewline_protocol::{Code, Error, Key, Name, Result};

use crate::calls::Asker;
use crate::{Station, config};

impl Station {
    pub(crate) async fn get_config(&self, asker: &Asker, input: GetConfig) -> Result<ConfigView> {
        if input.global == Some(true) {
            return self.config_view(None);
        }
        match self.team_of(asker).await {
            Err(error) if error.is_cut_off() => self.config_view(None),
            team => self.config_view(Some(team?)),
        }
    }

    pub(crate) async fn set_config(&self, asker: &Asker, input: SetConfig) -> Result<ConfigView> {
        let key = Key::parse(&input.setting)?;
        let value = input.value.map(|value| key.check(&value)).transpose()?;
        if let Some(device) = self.status.device.as_ref().filter(|_| !is_a_devices(key)) {
            let cause = format!("{key} is the hub's setting, and would do nothing on this device");
            return Err(Error::new(Code::InvalidConfig, cause)
                .hint(format!("Run `crewline config` on the machine of {}.", device.hub)));
        }
        let is_a_teams = key.per_team() && input.global != Some(true);
        let team = if is_a_teams { Some(self.team_of(asker).await?) } else { None };
        config::edit(&self.config().path, key, team.as_ref(), value.as_ref())?;
        let view = self.config_view(team)?;
        self.seats.review().await;
        Ok(view)
    }

    async fn team_of(&self, asker: &Asker) -> Result<Name> {
        match self.ask_for(asker, ListAgents {}).await {
            Err(error) if error.is_cut_off() => asker.named_team().unwrap_or_else(|| {
                Err(error.hint("Only the hub knows this folder's team. Give --team or --global."))
            }),
            roster => Ok(roster?.team),
        }
    }

    fn config_view(&self, team: Option<Name>) -> Result<ConfigView> {
        let loaded = self.config().reload()?;
        let lookup = |&key| loaded.config.lookup(key, team.as_ref().map(Name::as_str));
        let is_in_force = |key: &&Key| self.status.device.is_none() || is_a_devices(**key);
        let settings = Key::ALL.iter().filter(is_in_force).map(lookup).collect();
        let path = self.config().path.display().to_string();
        Ok(ConfigView { path, team, settings, ignored: loaded.ignored })
    }
}

/// Whether a station reads it. The rest are read by the hub, from its own home.
fn is_a_devices(key: Key) -> bool {
    use Key::*;
    match key {
        Notify | Routes | HeadlessEnv | CodexServers | ReadTmuxTeam | PasteEnterDelayMs
        | PanePrompt | PaneBusy | PaneDialog | PaneAllow | PaneMultiLine | UpdateCheck => true,
        AutoJoin | MaxHops | MaxWakesPerHour | WakeUnrestricted | NotifyAfter | RetentionDays
        | Port | PreambleEvery | ChannelReadKeep | ChannelKeepDays | AutoSpawn | MaxSpawned
        | MaxSpawnDepth | SpawnWrite | TurnTimeout => false,
    }
}
