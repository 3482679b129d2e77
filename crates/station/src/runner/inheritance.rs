//! Choosing which of a caller's variables a turn inherits, and comparing the resulting accounts.

use std::collections::{BTreeMap, BTreeSet};

use crewline_protocol::{Code, Error, Result};

use crate::client::headless::environment::hash;
use crate::client::headless::variables::{
    self, is_basic, is_known_setting, looks_harmless, matches_any,
};
use crate::client::headless::{Binding, Inherited};
use crate::clients;
use crate::sys::process::Vars;

/// Besides a client's own variables, these decide which settings and logins it finds.
const HOME_VARS: [&str; 4] = ["HOME", "XDG_CONFIG_HOME", "XDG_DATA_HOME", "XDG_STATE_HOME"];

impl Inherited {
    /// Selects the variables to inherit from `all`. `added` is the `headlessEnv` setting.
    pub fn of(binding: &Binding, all: &Vars, added: &[String]) -> Result<Self> {
        Self::of_several(std::slice::from_ref(binding), all, added)
    }

    /// The same, for a caller that may start an agent with any of `bindings`.
    pub fn of_several(bindings: &[Binding], all: &Vars, added: &[String]) -> Result<Self> {
        let mut of_account = Vec::new();
        for binding in bindings {
            of_account.extend(clients::adapter(binding.client)?.driver.account_vars(binding, all));
        }
        let mut inherited = Self::default();
        for (name, value) in all.iter().filter(|(name, _)| !name.starts_with("CREWLINE_")) {
            let is_added = matches_any(added, name);
            if is_session_state(name) && !is_added {
                continue;
            }
            let is_needed = is_added || is_basic(name) || matches_any(&of_account, name);
            // A key variable named in the client's settings can have any name and value, so looks
            // prove nothing.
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
        // Git refuses to run if `GIT_CONFIG_COUNT` counts a value that is missing.
        if inherited.withheld_names.iter().any(|name| name.starts_with("GIT_CONFIG_VALUE_")) {
            inherited.plain.remove("GIT_CONFIG_COUNT");
        }
        Ok(inherited)
    }

    /// Returns the variables that the client needs under its current settings.
    pub(super) fn current_vars(&self, binding: &Binding) -> Result<Vars> {
        let of_account =
            clients::adapter(binding.client)?.driver.account_vars(binding, &self.all());
        Ok(self.vars().into_iter().chain(self.withheld_matching(&of_account)?).collect())
    }

    /// Whether `caller` would get the same account from the client as this agent does.
    pub(crate) fn has_account_of(&self, binding: &Binding, caller: &Vars) -> Result<bool> {
        Ok(self.account_differences(binding, caller)?.is_empty())
    }

    /// Fails if `caller`'s variables may select another account for the agent's conversation.
    /// `command` is what the user ran.
    pub fn check_same_account(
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

    /// Returns the names of the account-selecting variables that differ in `caller`.
    fn account_differences(&self, binding: &Binding, caller: &Vars) -> Result<Vec<String>> {
        let driver = clients::adapter(binding.client)?.driver;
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
}

/// Whether a variable describes the caller's own process, terminal or client session.
fn is_session_state(name: &str) -> bool {
    let of_clients = clients::all().flat_map(|client| client.session_state_vars.split_whitespace());
    variables::is_session_state(name) || matches_any(of_clients, name)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crewline_protocol::ClientId;
    use crewline_protocol::ops::Mode;

    fn vars<const N: usize>(pairs: [(&str, &str); N]) -> Vars {
        pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
    }

    fn binding(client: ClientId) -> Binding {
        Binding::new(client, Mode::ReadOnly, "/nowhere".into())
    }

    #[test]
    fn cloud_key_is_inherited_only_when_cloud_is_enabled() {
        let mut all = vars([("AWS_SECRET_ACCESS_KEY", "s"), ("CREWLINE_TOKEN", "t")]);
        let claude = binding(ClientId::new("claude-code"));
        let given = |all: &Vars| Inherited::of(&claude, all, &["CREW*".into()]).unwrap().vars();
        assert_eq!(given(&all), Vars::new());
        for (switch, is_given) in [("0", false), ("1", true)] {
            all.insert("CLAUDE_CODE_USE_BEDROCK".into(), switch.into());
            assert_eq!(given(&all).contains_key("AWS_SECRET_ACCESS_KEY"), is_given);
        }
    }

    #[test]
    fn inherits_settings_but_not_session_state() {
        let kept = [("CLAUDE_CODE_EFFORT_LEVEL", "high"), ("JAVA_HOME", "/usr/lib/jvm")];
        let mut all = vars(kept);
        all.extend(vars([("CLAUDE_CODE_MESSAGING_TOKEN", "t"), ("TMUX_PANE", "%1")]));
        let inherited = Inherited::of(&binding(ClientId::new("claude-code")), &all, &[]).unwrap();
        assert_eq!(inherited.all(), vars(kept));
    }

    #[test]
    fn secrets_are_unsaved_and_recovered_only_if_equal() {
        let url = ("OPENAI_BASE_URL", "https://gateway.example/sk-4eC39HqLyjWD/v1");
        let needed = vars([
            ("OPENAI_API_KEY", "sk-1"),
            url,
            ("HTTPS_PROXY", "http://a:pw@p"),
            ("TZ", "UTC"),
        ]);
        let mut all = needed.clone();
        all.insert("ANTHROPIC_API_KEY".into(), "sk-3".into());
        let inherited = Inherited::of(&binding(ClientId::new("codex")), &all, &[]).unwrap();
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
