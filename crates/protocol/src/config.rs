//! The values of the settings, and how a team's values override the global ones.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::ops::Sections;
use crate::setting::{self, Typed};
use crate::{Catalog, Key, Route};

/// Everything in `config.toml`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Config {
    pub global: Layer,
    /// Each team's values, keyed by the team's section, which is usually its name.
    pub teams: BTreeMap<String, Layer>,
    /// The values from the `tmux-team.json` of each team that has not been migrated.
    pub borrowed: BTreeMap<String, Layer>,
    /// The sections of the local owner's teams, where the section differs from the team's name. The
    /// hub supplies this list.
    pub sections: Sections,
    /// The clients that this machine knows.
    pub clients: Catalog,
}

/// Values that have passed [`Key::check`].
pub type Layer = BTreeMap<Key, Value>;

impl Config {
    /// Normalises a section or team name for comparison.
    pub fn section_key(name: &str) -> String {
        name.to_lowercase()
    }

    /// The section for the local owner's team called `name`.
    pub fn section_of<'a>(&'a self, name: &'a str) -> &'a str {
        self.sections.get(&Self::section_key(name)).map_or(name, String::as_str)
    }

    /// Looks up a setting for one of the local owner's teams, by team name.
    ///
    /// A hub also has other owners' teams, so it resolves the section itself and calls
    /// [`Self::in_section`].
    pub fn lookup(&self, key: Key, team: Option<&str>) -> Setting {
        self.in_section(key, team.map(|name| self.section_of(name)))
    }

    pub fn varies_by_team(&self, key: Key) -> bool {
        self.teams.values().chain(self.borrowed.values()).any(|layer| layer.contains_key(&key))
    }

    pub fn in_section(&self, key: Key, section: Option<&str>) -> Setting {
        let team = section.map(Self::section_key);
        let layers = [
            (team.as_ref().and_then(|team| self.teams.get(team)), Source::Team),
            (team.as_ref().and_then(|team| self.borrowed.get(team)), Source::TmuxTeam),
            (Some(&self.global), Source::Global),
        ];
        let found =
            layers.iter().find_map(|(it, source)| Some(((*it)?.get(&key)?.clone(), *source)));
        let (value, source) = found.unwrap_or_else(|| (key.default(), Source::Default));
        Setting { key, value, source }
    }

    /// Returns a setting's value for one of the local owner's teams, or its global value.
    pub fn get<T: DeserializeOwned + Default>(&self, setting: Typed<T>, team: Option<&str>) -> T {
        setting.read(&self.lookup(setting.key, team).value)
    }

    /// The routes that may be used, in order.
    pub fn routes(&self, team: Option<&str>) -> Vec<Route> {
        let named = |setting: Typed<setting::types::List>| {
            Vec::from_iter(self.get(setting, team).0.iter().filter_map(|it| Route::from_word(it)))
        };
        if !self.get(setting::ROUTES, team).0.is_empty() {
            return named(setting::ROUTES);
        }
        let (mut routes, extra) = (self.clients.routes(), named(setting::EXTRA_ROUTES));
        routes.retain(|route| !self.clients.is_opt_in(*route) || extra.contains(route));
        routes
    }

    pub fn panes(&self, team: Option<&str>) -> PaneSettings {
        let pattern = |setting| Some(self.get(setting, team)).filter(|it: &String| !it.is_empty());
        PaneSettings {
            enter_delay_ms: self.get(setting::PASTE_ENTER_DELAY_MS, team),
            prompt: pattern(setting::PANE_PROMPT),
            busy: pattern(setting::PANE_BUSY),
            dialog: pattern(setting::PANE_DIALOG),
            allowed: self.get(setting::PANE_ALLOW, team).0,
            multi_line: self.get(setting::PANE_MULTI_LINE, team),
        }
    }
}

/// One team's settings for typing into panes.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct PaneSettings {
    pub enter_delay_ms: Option<u64>,
    pub prompt: Option<String>,
    pub busy: Option<String>,
    pub dialog: Option<String>,
    pub allowed: Vec<String>,
    pub multi_line: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Setting {
    pub key: Key,
    pub value: Value,
    pub source: Source,
}

crate::words! {
    pub enum Source {
        Default = "default",
        Global = "global",
        Team = "team",
        TmuxTeam = "tmux-team.json",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn team_value_overrides_global_for_that_team_only() {
        let config = Config {
            global: Layer::from([(Key::MaxHops, 7.into())]),
            teams: [("api".to_owned(), Layer::from([(Key::MaxHops, 3.into())]))].into(),
            ..Config::default()
        };
        assert_eq!(config.lookup(Key::MaxHops, Some("API")).value, 3);
        assert_eq!(config.lookup(Key::MaxHops, Some("web")).value, 7);
        assert_eq!(config.lookup(Key::AutoJoin, Some("api")).source, Source::Default);
    }
}
