//! The settings, their defaults, and how a team's values lie over the global ones.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Code, Error, Result};

/// Everything in `config.toml`.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Config {
    pub global: Layer,
    /// By the key of the team's name.
    pub teams: BTreeMap<String, Layer>,
}

/// Values that have passed [`Key::check`].
pub type Layer = BTreeMap<Key, Value>;

impl Config {
    pub fn lookup(&self, key: Key, team: Option<&str>) -> Setting {
        let of_team = team.and_then(|team| self.teams.get(&team.to_lowercase())?.get(&key));
        let (value, source) = match (of_team, self.global.get(&key)) {
            (Some(value), _) => (value.clone(), Source::Team),
            (None, Some(value)) => (value.clone(), Source::Global),
            (None, None) => (key.default(), Source::Default),
        };
        Setting { key, value, source }
    }

    pub fn settings(&self, team: Option<&str>) -> Settings {
        let switch = |key| self.lookup(key, team).value == true;
        let number = |key| self.lookup(key, team).value.as_i64().unwrap_or_default();
        Settings {
            auto_join: switch(Key::AutoJoin),
            max_hops: number(Key::MaxHops),
            max_wakes_per_hour: number(Key::MaxWakesPerHour),
            wake_unrestricted: switch(Key::WakeUnrestricted),
            notify: self.lookup(Key::Notify, team).value.as_str().unwrap_or_default().to_owned(),
            notify_after_s: number(Key::NotifyAfter),
            retention_days: number(Key::RetentionDays),
            port: u16::try_from(number(Key::Port)).unwrap_or_default(),
        }
    }
}

/// The values in force for one team.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Settings {
    pub auto_join: bool,
    pub max_hops: i64,
    pub max_wakes_per_hour: i64,
    pub wake_unrestricted: bool,
    pub notify: String,
    pub notify_after_s: i64,
    pub retention_days: i64,
    pub port: u16,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Setting {
    pub key: Key,
    pub value: Value,
    pub source: Source,
}

crate::words! {
    pub enum Source { Default = "default", Global = "global", Team = "team" }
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
    }
}

/// What a setting holds, with its default.
#[derive(Debug, Clone, Copy)]
pub enum Kind {
    Switch(bool),
    /// Empty by default.
    Text,
    Number {
        default: i64,
        least: i64,
        most: i64,
    },
}

impl Key {
    pub fn parse(text: &str) -> Result<Self> {
        let known = || Self::ALL.iter().copied();
        known().find(|key| key.as_str().eq_ignore_ascii_case(text)).ok_or_else(|| {
            let known = known().map(Self::as_str).collect::<Vec<_>>().join(", ");
            Error::new(Code::InvalidConfig, format!("no setting is called {text:?}"))
                .hint(format!("The settings are {known}."))
        })
    }

    pub const fn kind(self) -> Kind {
        match self {
            Self::AutoJoin => Kind::Switch(true),
            Self::MaxHops => Kind::Number { default: 100, least: 1, most: 1_000_000_000 },
            Self::MaxWakesPerHour => Kind::Number { default: 120, least: 1, most: 1_000_000_000 },
            Self::WakeUnrestricted => Kind::Switch(false),
            Self::Notify => Kind::Text,
            Self::NotifyAfter => Kind::Number { default: 60, least: 0, most: 86_400 },
            Self::RetentionDays => Kind::Number { default: 90, least: 0, most: 36_500 },
            Self::Port => Kind::Number { default: 9100, least: 0, most: 65_535 },
        }
    }

    pub const fn meaning(self) -> &'static str {
        match self {
            Self::AutoJoin => "An open client joins its folder's team by itself",
            Self::MaxHops => "Messages in a chain with no person in it, before mail is held",
            Self::MaxWakesPerHour => "Wakes that agents may cause one recipient in an hour",
            Self::WakeUnrestricted => "Any peer may wake a seat that bypasses approvals",
            Self::Notify => "A shell command that takes alerts as JSON, in place of the desktop",
            Self::NotifyAfter => {
                "Seconds that an agent with a question open waits on you before an alert"
            }
            Self::RetentionDays => "Days that mail is kept once it is done; 0 keeps it for ever",
            Self::Port => {
                "The daemon's HTTP port from its next start, unless it last had --port; 0 is any"
            }
        }
    }

    /// Whether a team can have its own value.
    pub const fn per_team(self) -> bool {
        !matches!(self, Self::Port)
    }

    pub fn default(self) -> Value {
        match self.kind() {
            Kind::Switch(default) => default.into(),
            Kind::Text => "".into(),
            Kind::Number { default, .. } => default.into(),
        }
    }

    /// Reads a value as a person types it.
    pub fn check(self, text: &str) -> Result<Value> {
        let (value, wanted) = match self.kind() {
            Kind::Text => return Ok(text.trim().into()),
            Kind::Switch(_) => {
                let value = match text.trim().to_lowercase().as_str() {
                    "true" | "on" | "yes" | "1" => Some(true.into()),
                    "false" | "off" | "no" | "0" => Some(false.into()),
                    _ => None,
                };
                (value, "true or false".to_owned())
            }
            Kind::Number { least, most, .. } => {
                let value = text.trim().parse::<i64>().ok().filter(|n| (least..=most).contains(n));
                (value.map(Value::from), format!("a whole number from {least} to {most}"))
            }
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
    fn a_teams_value_wins_over_the_global_one_for_that_team_only() {
        let config = Config {
            global: Layer::from([(Key::MaxHops, 7.into())]),
            teams: [("api".to_owned(), Layer::from([(Key::MaxHops, 3.into())]))].into(),
        };
        assert_eq!(config.settings(Some("API")).max_hops, 3);
        assert_eq!(config.settings(Some("web")).max_hops, 7);
        assert_eq!(config.lookup(Key::AutoJoin, Some("api")).source, Source::Default);
    }
}
