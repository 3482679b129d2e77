//! Addresses: a message's recipient, and how its sender is shown.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Error, Name, Result, limits, short_text};

/// A message's recipient or recipients, within one team.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Address {
    Agent(Name),
    All,
    Role(String),
    Me,
    Human,
}

impl Address {
    /// Parses an address that may begin with `team/`.
    pub fn parse_with_team(text: &str) -> Result<(Option<Name>, Self)> {
        // A role can contain a slash, so text with `@` before the slash is not a team.
        match text.split_once('/').filter(|(team, _)| !team.contains('@')) {
            Some((team, address)) => Ok((Some(Name::parse(team)?), Self::parse(address)?)),
            None => Ok((None, Self::parse(text)?)),
        }
    }

    pub fn parse(text: &str) -> Result<Self> {
        if let Some(role) = text.trim().strip_prefix('@') {
            return Ok(Self::Role(short_text("role", role, limits::NAME_CHARS)?));
        }
        let name = Name::parse(text)?;
        Ok(match name.key().as_str() {
            "all" => Self::All,
            "me" => Self::Me,
            "human" => Self::Human,
            _ => Self::Agent(name),
        })
    }

    /// Whether the address can refer to several agents.
    pub fn is_group(&self) -> bool {
        matches!(self, Self::All | Self::Role(_))
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Agent(name) => name.fmt(f),
            Self::All => f.write_str("all"),
            Self::Role(role) => write!(f, "@{role}"),
            Self::Me => f.write_str("me"),
            Self::Human => f.write_str("human"),
        }
    }
}

/// An agent's `name`, or `team/name` for a reader in another team. Safe in a prompt frame.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(inline)]
pub struct AgentAddress(String);

impl AgentAddress {
    pub fn in_team(team: &Name, name: &Name) -> Self {
        Self(format!("{team}/{name}"))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl From<Name> for AgentAddress {
    fn from(name: Name) -> Self {
        Self(name.to_string())
    }
}

impl TryFrom<String> for AgentAddress {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        match text.split_once('/') {
            Some((team, name)) => Ok(Self::in_team(&Name::parse(team)?, &Name::parse(name)?)),
            None => Name::parse(&text).map(Self::from),
        }
    }
}

impl fmt::Display for AgentAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_address_accepts_team_prefix() {
        let read = |text| {
            let (team, address) = Address::parse_with_team(text)?;
            Ok::<_, Error>((team.map(|team| team.to_string()), address.to_string()))
        };
        assert_eq!(read("web/codex"), Ok((Some("web".into()), "codex".into())));
        assert_eq!(read("web/@ui/ux"), Ok((Some("web".into()), "@ui/ux".into())));
        assert_eq!(read("@ui/ux"), Ok((None, "@ui/ux".into())));
        assert!(["/codex", "web/", "a/b/c"].map(read).iter().all(Result::is_err));
    }
}
