//! The environment of a turn: its caller's, without session state and unrelated secrets.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::PathBuf;

use crewline_protocol::{AgentId, Code, Error, Result};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::variables::{is_basic, is_known_setting, is_session_state, looks_harmless, matches_any};
use super::{Binding, adapter};
use crate::process::Vars;
use crate::{Home, files};

/// Marks every process of a turn, as `DEVICE/AGENT/RUNNER`.
pub const RUN_VAR: &str = "CREWLINE_RUN";
pub const TOKEN_VAR: &str = "CREWLINE_TOKEN";
/// What a turn's bridge needs, for clients that pass on only what they are told to.
pub const BRIDGE_VARS: [&str; 5] =
    [TOKEN_VAR, RUN_VAR, "CREWLINE_HOME", "CREWLINE_HUB", "CREWLINE_CA"];

const SUPERVISED: &str = "supervised";

/// Besides a client's own variables, these decide which settings and logins it finds.
const HOME_VARS: [&str; 4] = ["HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"];

/// The variables that an agent was started with. Secrets stay in memory, and are never saved.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Inherited {
    plain: Vars,
    /// The secrets that its client needs.
    #[serde(skip)]
    secrets: Vars,
    /// The hashes of `secrets`, by which they are recognised after a restart.
    hashes: BTreeMap<String, String>,
    /// The other secrets. A later change of settings, or an agent that it spawns, may need one.
    #[serde(skip)]
    withheld: Vars,
    #[serde(default)]
    withheld_names: BTreeSet<String>,
}

impl Inherited {
    /// `added` is the `headlessEnv` setting.
    pub fn of(binding: &Binding, all: &Vars, added: &[String]) -> Result<Self> {
        let of_account = adapter::of(binding.client)?.driver.account_vars(binding, all);
        let mut inherited = Self::default();
        for (name, value) in all.iter().filter(|(name, _)| !name.starts_with("CREWLINE_")) {
            let is_added = matches_any(added, name);
            if is_session_state(name) && !is_added {
                continue;
            }
            let is_needed = is_added || is_basic(name) || matches_any(&of_account, name);
            // A key that the client's settings name can have any name and any value.
            let is_harmless = looks_harmless(name, value) && !of_account.contains(name);
            if is_harmless || is_needed && !is_added && is_known_setting(name, value) {
                inherited.plain.insert(name.clone(), value.clone());
            } else if is_needed {
                inherited.secrets.insert(name.clone(), value.clone());
                inherited.hashes.insert(name.clone(), hash(name, value));
            } else {
                inherited.withheld.insert(name.clone(), value.clone());
                inherited.withheld_names.insert(name.clone());
            }
        }
        // Git refuses to run if one of these is missing.
        if inherited.withheld_names.iter().any(|name| name.starts_with("GIT_CONFIG_VALUE_")) {
            inherited.plain.remove("GIT_CONFIG_COUNT");
        }
        Ok(inherited)
    }

    /// Keeps these, without their secrets, so that `open` can tell which account `supervise` has.
    pub fn save_as_supervised(&self, home: &Home, agent: AgentId) -> Result<()> {
        files::make_private(&home.runs().join(SUPERVISED))?;
        files::save(&supervised_path(home, agent), self)
    }

    pub fn of_supervised(home: &Home, agent: AgentId) -> Result<Option<Self>> {
        files::load(&supervised_path(home, agent))
    }

    /// The variables that its client needed when the agent was started.
    pub fn vars(&self) -> Vars {
        self.plain.clone().into_iter().chain(self.secrets.clone()).collect()
    }

    /// The variables that its client needs under the settings that it has now.
    pub(super) fn current_vars(&self, binding: &Binding) -> Result<Vars> {
        let of_account = adapter::of(binding.client)?.driver.account_vars(binding, &self.all());
        Ok(self.vars().into_iter().chain(self.withheld_matching(&of_account)?).collect())
    }

    /// Refuses if one of them is gone, since the client would use another account without it.
    pub(crate) fn withheld_matching(&self, patterns: &[String]) -> Result<Vars> {
        let wanted = self.withheld_names.iter().filter(|name| matches_any(patterns, name));
        let with_value = |name: &String| match self.withheld.get(name) {
            Some(value) => Ok((name.clone(), value.clone())),
            None => Err(lost(name, "AGENT")),
        };
        wanted.map(with_value).collect()
    }

    /// Everything that the agent's caller had, and is still known.
    pub(crate) fn all(&self) -> Vars {
        self.vars().into_iter().chain(self.withheld.clone()).collect()
    }

    /// Whether `caller` would get the same account from the client as this agent does.
    pub(crate) fn has_account_of(&self, binding: &Binding, caller: &Vars) -> Result<bool> {
        Ok(self.account_differences(binding, caller)?.is_empty())
    }

    /// Refuses to go on with the agent's conversation under `caller`'s variables, if they may lead to
    /// another account. `command` is what the user ran.
    pub fn refuse_another_account(
        &self,
        binding: &Binding,
        caller: &Vars,
        command: &str,
    ) -> Result<()> {
        let names = self.account_differences(binding, caller)?.join(", ");
        if names.is_empty() {
            return Ok(());
        }
        let cause = format!(
            "this shell may have another account than the agent, since it differs in {names}"
        );
        Err(Error::new(Code::AccountUnclear, cause).hint(format!(
            "Use a shell with the agent's variables. `{command} --switch-account` moves the agent's conversation to this shell's account."
        )))
    }

    /// The names of the variables that decide the account, and that `caller` has otherwise.
    fn account_differences(&self, binding: &Binding, caller: &Vars) -> Result<Vec<String>> {
        let driver = adapter::of(binding.client)?.driver;
        let mut names =
            [caller, &self.all()].map(|vars| driver.account_vars(binding, vars)).concat();
        names.extend(HOME_VARS.map(str::to_owned));
        let hashed = |vars: &Vars| -> BTreeMap<_, _> {
            vars.iter().map(|(name, value)| (name.clone(), hash(name, value))).collect()
        };
        let (mut own, mut theirs) = (hashed(&self.all()), hashed(caller));
        own.extend(self.hashes.clone());
        for hashes in [&mut own, &mut theirs] {
            hashes.retain(|name, _| matches_any(&names, name) && !is_session_state(name));
        }
        let all: BTreeSet<_> = own.keys().chain(theirs.keys()).collect();
        Ok(all.into_iter().filter(|name| own.get(*name) != theirs.get(*name)).cloned().collect())
    }

    /// The secrets that it had before it was saved and loaded.
    pub fn missing(&self) -> Vec<String> {
        self.hashes.keys().filter(|name| !self.secrets.contains_key(*name)).cloned().collect()
    }

    /// Gives each missing secret a made-up value, for a check that sends no request.
    pub fn fill_missing(&mut self) {
        self.secrets.extend(self.missing().into_iter().map(|name| (name, "unknown".to_owned())));
        self.withheld_names.retain(|name| self.withheld.contains_key(name));
    }

    /// Takes back the secrets that `offered` has with the very values that they had.
    pub fn recover(&mut self, offered: &Vars) {
        for (name, expected) in &self.hashes {
            if let Some(value) = offered.get(name).filter(|value| hash(name, value) == *expected) {
                self.secrets.insert(name.clone(), value.clone());
            }
        }
    }
}

fn supervised_path(home: &Home, agent: AgentId) -> PathBuf {
    home.runs().join(SUPERVISED).join(format!("{agent}.json"))
}

/// The error for secrets that only an earlier daemon had.
pub(super) fn lost(names: &str, agent: &str) -> Error {
    Error::new(Code::MissingAuthToken, format!("{names} was lost when the daemon restarted"))
        .hint(format!("Run `crewline resume {agent}` in a shell that has it."))
}

pub fn own_vars() -> Vars {
    let text =
        |(name, value): (OsString, OsString)| name.into_string().ok().zip(value.into_string().ok());
    std::env::vars_os().filter_map(text).collect()
}

fn hash(name: &str, value: &str) -> String {
    format!("{:x}", Sha256::digest(format!("{name}={value}")))
}

#[cfg(test)]
mod tests {
    use crewline_protocol::ClientKind;
    use crewline_protocol::ops::Mode;

    use super::*;

    fn vars<const N: usize>(pairs: [(&str, &str); N]) -> Vars {
        pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
    }

    fn binding(client: ClientKind) -> Binding {
        Binding::new(client, Mode::ReadOnly, "/nowhere".into())
    }

    #[test]
    fn a_cloud_key_goes_only_to_a_client_that_is_set_to_use_that_cloud() {
        let mut all = vars([("AWS_SECRET_ACCESS_KEY", "s"), ("CREWLINE_TOKEN", "t")]);
        let claude = binding(ClientKind::ClaudeCode);
        let given = |all: &Vars| Inherited::of(&claude, all, &["CREW*".into()]).unwrap().vars();
        assert_eq!(given(&all), Vars::new());
        for (switch, is_given) in [("0", false), ("1", true)] {
            all.insert("CLAUDE_CODE_USE_BEDROCK".into(), switch.into());
            assert_eq!(given(&all).contains_key("AWS_SECRET_ACCESS_KEY"), is_given);
        }
    }

    #[test]
    fn settings_are_passed_on_and_the_callers_session_is_not() {
        let kept = [("CLAUDE_CODE_EFFORT_LEVEL", "high"), ("JAVA_HOME", "/usr/lib/jvm")];
        let mut all = vars(kept);
        all.extend(vars([("CLAUDE_CODE_MESSAGING_TOKEN", "t"), ("TMUX_PANE", "%1")]));
        let inherited = Inherited::of(&binding(ClientKind::ClaudeCode), &all, &[]).unwrap();
        assert_eq!(inherited.all(), vars(kept));
    }

    #[test]
    fn a_secret_is_not_saved_and_only_the_same_value_takes_its_place() {
        let url = ("OPENAI_BASE_URL", "https://gateway.example/sk-4eC39HqLyjWD/v1");
        let needed = vars([
            ("OPENAI_API_KEY", "sk-1"),
            url,
            ("HTTPS_PROXY", "http://a:pw@p"),
            ("TZ", "UTC"),
        ]);
        let mut all = needed.clone();
        all.insert("ANTHROPIC_API_KEY".into(), "sk-3".into());
        let inherited = Inherited::of(&binding(ClientKind::Codex), &all, &[]).unwrap();
        let saved = serde_json::to_string(&inherited).unwrap();
        assert!(!saved.contains("sk-") && !saved.contains(":pw@"), "{saved}");

        let mut loaded: Inherited = serde_json::from_str(&saved).unwrap();
        loaded.recover(&vars([("OPENAI_API_KEY", "sk-2"), url, ("HTTPS_PROXY", "http://a:pw@p")]));
        assert_eq!(loaded.missing(), ["OPENAI_API_KEY"]);
        loaded.recover(&all);
        assert_eq!(loaded.vars(), needed);
        let lost = loaded.withheld_matching(&["ANTHROPIC_*".into()]).unwrap_err();
        assert_eq!(lost.code, Code::MissingAuthToken);
    }
}
