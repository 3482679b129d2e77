//! The settings, their defaults, and how a team's values override the global ones.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::ops::Sections;
use crate::{Catalog, Code, Error, Result, Route};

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

    pub fn settings(&self, team: Option<&str>) -> Settings {
        let value = |key| self.lookup(key, team).value;
        Settings {
            notify: value(Key::Notify).as_str().unwrap_or_default().to_owned(),
            port: value(Key::Port).as_u64().and_then(|it| it.try_into().ok()).unwrap_or_default(),
        }
    }

    /// The items of a setting that is a list.
    pub fn list(&self, key: Key, team: Option<&str>) -> Vec<String> {
        let value = self.lookup(key, team).value;
        items(value.as_str().unwrap_or_default()).map(str::to_owned).collect()
    }

    /// The routes that may be used, in order.
    pub fn routes(&self, team: Option<&str>) -> Vec<Route> {
        match &self.list(Key::Routes, team)[..] {
            [] => self.clients.routes(),
            named => named.iter().filter_map(|word| Route::from_word(word)).collect(),
        }
    }

    pub fn panes(&self, team: Option<&str>) -> PaneSettings {
        let value = |key| self.lookup(key, team).value;
        let pattern = |key| value(key).as_str().filter(|it| !it.is_empty()).map(str::to_owned);
        PaneSettings {
            enter_delay_ms: value(Key::PasteEnterDelayMs).as_u64(),
            prompt: pattern(Key::PanePrompt),
            busy: pattern(Key::PaneBusy),
            dialog: pattern(Key::PaneDialog),
            allowed: self.list(Key::PaneAllow, team),
            multi_line: value(Key::PaneMultiLine) == true,
        }
    }
}

fn items(list: &str) -> impl Iterator<Item = &str> {
    list.split(',').map(str::trim).filter(|item| !item.is_empty())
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

/// The daemon's own settings, as they apply to one team.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Settings {
    pub notify: String,
    pub port: u16,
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

crate::words! {
    pub enum Key {
        AutoJoin = "autoJoin",
        MaxHops = "maxHops",
        MaxWakesPerHour = "maxWakesPerHour",
        WakeUnrestricted = "wakeUnrestricted",
        Notify = "notify",
        NotifyAfter = "notifyAfter",
        RetentionDays = "retentionDays",
        Port = "port",
        Routes = "routes",
        PreambleEvery = "preambleEvery",
        PasteEnterDelayMs = "pasteEnterDelayMs",
        PanePrompt = "panePrompt",
        PaneBusy = "paneBusy",
        PaneDialog = "paneDialog",
        PaneAllow = "paneAllow",
        PaneMultiLine = "paneMultiLine",
        CodexServers = "codexServers",
        ReadTmuxTeam = "readTmuxTeam",
        ChannelReadKeep = "channelReadKeep",
        ChannelKeepDays = "channelKeepDays",
        AutoSpawn = "autoSpawn",
        MaxSpawned = "maxSpawned",
        MaxSpawnDepth = "maxSpawnDepth",
        SpawnWrite = "spawnWrite",
        TurnTimeout = "turnTimeout",
        HeadlessEnv = "headlessEnv",
        UpdateCheck = "updateCheck",
    }
}

/// A setting's type and default value.
#[derive(Debug, Clone, Copy)]
pub enum Kind {
    Switch(bool),
    /// Free text. `Text`, `Pattern` and `List` are empty by default.
    Text,
    /// Text that is a regular expression.
    Pattern,
    /// Text with commas between its items.
    List,
    Number {
        default: i64,
        min: i64,
        max: i64,
    },
    /// Milliseconds, and null by default.
    Delay,
}

impl Key {
    pub fn parse(text: &str) -> Result<Self> {
        let known = || Self::ALL.iter().copied();
        known().find(|key| key.as_str().eq_ignore_ascii_case(text)).ok_or_else(|| {
            let near = known().map(|key| {
                (
                    strsim::levenshtein(
                        &key.as_str().to_lowercase(),
                        &format!("{text:.64}").to_lowercase(),
                    ),
                    key,
                )
            });
            let near =
                near.min().filter(|it| it.0 <= 2).map(|it| format!("; did you mean {}?", it.1));
            let known = known().map(Self::as_str).collect::<Vec<_>>().join(", ");
            Error::new(
                Code::InvalidConfig,
                format!("no setting is called {text:?}{}", near.unwrap_or_default()),
            )
            .hint(format!("The settings are {known}."))
        })
    }

    pub const fn kind(self) -> Kind {
        match self {
            Self::AutoJoin | Self::AutoSpawn | Self::UpdateCheck => Kind::Switch(true),
            Self::MaxSpawned => Kind::Number { default: 4, min: 0, max: 1000 },
            Self::MaxSpawnDepth => Kind::Number { default: 1, min: 0, max: 100 },
            Self::SpawnWrite => Kind::Switch(false),
            Self::TurnTimeout => Kind::Number { default: 900, min: 1, max: 86_400 },
            Self::MaxHops => Kind::Number { default: 100, min: 1, max: 1_000_000_000 },
            Self::MaxWakesPerHour => Kind::Number { default: 120, min: 1, max: 1_000_000_000 },
            Self::WakeUnrestricted => Kind::Switch(false),
            Self::Notify => Kind::Text,
            Self::NotifyAfter => Kind::Number { default: 60, min: 0, max: 86_400 },
            Self::RetentionDays => Kind::Number { default: 90, min: 0, max: 36_500 },
            Self::Port => Kind::Number { default: 9100, min: 0, max: 65_535 },
            Self::Routes | Self::PaneAllow | Self::CodexServers | Self::HeadlessEnv => Kind::List,
            Self::PreambleEvery => Kind::Number { default: 3, min: 0, max: 1_000_000 },
            Self::PasteEnterDelayMs => Kind::Delay,
            Self::PanePrompt | Self::PaneBusy | Self::PaneDialog => Kind::Pattern,
            Self::PaneMultiLine => Kind::Switch(false),
            Self::ReadTmuxTeam => Kind::Switch(true),
            Self::ChannelReadKeep => Kind::Number { default: 200, min: 0, max: 1_000_000 },
            Self::ChannelKeepDays => Kind::Number { default: 7, min: 0, max: 36_500 },
        }
    }

    pub const fn meaning(self) -> &'static str {
        match self {
            Self::AutoJoin => "An open client joins its folder's team automatically",
            Self::MaxHops => {
                "Maximum messages in a chain with no person involved, before mail is held"
            }
            Self::MaxWakesPerHour => "Maximum times per hour that agents may wake one recipient",
            Self::WakeUnrestricted => "Any peer may wake a seat that bypasses approvals",
            Self::Notify => {
                "A shell command that receives alerts as JSON, instead of desktop notifications"
            }
            Self::NotifyAfter => {
                "Seconds before an alert, when an agent that owes an answer is waiting on you"
            }
            Self::RetentionDays => {
                "Days that finished mail and tasks, usage and closed windows are kept; 0 is forever"
            }
            Self::Port => {
                "The daemon's HTTP port after a restart, unless it was started with --port; 0 picks a free port"
            }
            Self::Routes => "The wake routes to use, in order, or `none`; empty means all",
            Self::PreambleEvery => "Send the preamble with every Nth message; 0 is never",
            Self::PasteEnterDelayMs => {
                "The pause between a paste and its Enter; unset is what the client needs, or 500"
            }
            Self::PanePrompt => "A pattern for an unknown program's empty prompt line",
            Self::PaneBusy => "A pattern for a line near the prompt that shows the program is busy",
            Self::PaneDialog => "An extra pattern for a line near the prompt that shows a dialog",
            Self::PaneAllow => {
                "Programs to type into even though they can lead to a shell, such as ssh"
            }
            Self::PaneMultiLine => {
                "Paste newlines too, for unknown programs that take bracketed paste"
            }
            Self::CodexServers => {
                "Codex app-servers that are remote or need a token, each as its URL and the variables that may be sent to it"
            }
            Self::ReadTmuxTeam => "Use the folder's tmux-team.json; `migrate` turns this off",
            Self::AutoSpawn => "`talk` to an installed client that is not open starts it headless",
            Self::MaxSpawned => {
                "Maximum agents in a team that other agents have spawned and not stopped"
            }
            Self::MaxSpawnDepth => {
                "1 lets agents spawn, 2 also lets spawned agents spawn, and so on"
            }
            Self::SpawnWrite => "Agents may spawn agents that edit files",
            Self::TurnTimeout => "Seconds after which a headless turn is ended",
            Self::HeadlessEnv => {
                "Extra environment variables for headless turns, as NAME or PREFIX*"
            }
            Self::UpdateCheck => "`supervise` and `listen` look daily for a newer package",
            Self::ChannelReadKeep => "How many read events each channel keeps",
            Self::ChannelKeepDays => {
                "Days that a finished channel is kept once it is read; 0 is forever"
            }
        }
    }

    /// Whether a team can have its own value.
    pub const fn per_team(self) -> bool {
        !matches!(self, Self::Port | Self::CodexServers | Self::UpdateCheck)
    }

    pub fn default(self) -> Value {
        match self.kind() {
            Kind::Switch(default) => default.into(),
            Kind::Text | Kind::Pattern | Kind::List => "".into(),
            Kind::Delay => Value::Null,
            Kind::Number { default, .. } => default.into(),
        }
    }

    /// Parses and validates a value that a user typed.
    pub fn check(self, text: &str) -> Result<Value> {
        let number = |min: i64, max: i64| {
            let value = text.trim().parse::<i64>().ok().filter(|n| (min..=max).contains(n));
            (value.map(Value::from), format!("a whole number from {min} to {max}"))
        };
        let (value, wanted) = match self.kind() {
            Kind::Text => return Ok(text.trim().into()),
            Kind::Pattern => match regex_lite::Regex::new(text) {
                Ok(_) => return Ok(text.into()),
                Err(cause) => (None, format!("a regular expression ({cause})")),
            },
            // Which routes exist depends on the clients, so `Catalog::check_routes` checks the names.
            Kind::List if self == Self::Routes => {
                return Ok(items(&text.to_lowercase()).collect::<Vec<_>>().join(", ").into());
            }
            Kind::List => return Ok(items(text).collect::<Vec<_>>().join(", ").into()),
            Kind::Delay => number(0, 10_000),
            Kind::Switch(_) => {
                let value = match text.trim().to_lowercase().as_str() {
                    "true" | "on" | "yes" | "1" => Some(true.into()),
                    "false" | "off" | "no" | "0" => Some(false.into()),
                    _ => None,
                };
                (value, "true or false".to_owned())
            }
            Kind::Number { min, max, .. } => number(min, max),
        };
        value.ok_or_else(|| {
            Error::new(Code::InvalidConfig, format!("{self} cannot be {text:?}"))
                .hint(format!("Give {wanted}."))
        })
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
