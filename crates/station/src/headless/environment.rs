//! The variables that a turn gets: an allow-list of those of whoever started its agent.

use std::collections::BTreeMap;
use std::ffi::OsString;

use crewline_protocol::{ClientKind, Result};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::adapter;
use crate::process::Vars;

/// Marks every process of a turn, as `DEVICE/AGENT/RUNNER`.
pub const RUN_VAR: &str = "CREWLINE_RUN";
pub const TOKEN_VAR: &str = "CREWLINE_TOKEN";
/// What a turn's bridge needs, for clients that pass on only what they are told to.
pub const BRIDGE_VARS: [&str; 5] =
    [TOKEN_VAR, RUN_VAR, "CREWLINE_HOME", "CREWLINE_HUB", "CREWLINE_CA"];

const FOR_EVERY_CLIENT: &[&str] = &[
    "HOME",
    "PATH",
    "USER",
    "LOGNAME",
    "SHELL",
    "LANG",
    "LC_*",
    "TZ",
    "TMPDIR",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
    "XDG_STATE_HOME",
    "XDG_RUNTIME_DIR",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "ALL_PROXY",
    "NO_PROXY",
    "http_proxy",
    "https_proxy",
    "all_proxy",
    "no_proxy",
    "SSL_CERT_FILE",
    "SSL_CERT_DIR",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "CURL_CA_BUNDLE",
];

/// For a client that can use any of them.
pub const PROVIDERS: &[&str] = &[
    "ANTHROPIC_*",
    "OPENAI_*",
    "AZURE_OPENAI_*",
    "AZURE_RESOURCE_NAME",
    "GEMINI_API_KEY",
    "GOOGLE_API_KEY",
    "GOOGLE_GENERATIVE_AI_API_KEY",
    "OPENROUTER_*",
    "DEEPSEEK_API_KEY",
    "GROQ_API_KEY",
    "MISTRAL_API_KEY",
    "XAI_API_KEY",
];

/// The variables that an agent was started with. Secrets are never saved, only their hashes.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Inherited {
    plain: Vars,
    #[serde(skip)]
    secrets: Vars,
    hashes: BTreeMap<String, String>,
}

impl Inherited {
    /// `added` is the `headlessEnv` setting.
    pub fn of(client: ClientKind, all: &Vars, added: &[String]) -> Result<Self> {
        let usual = [adapter::owned(FOR_EVERY_CLIENT), (adapter::of(client)?.vars)(all)].concat();
        let mut inherited = Self::default();
        for (name, value) in all.iter().filter(|(name, _)| !name.starts_with("CREWLINE_")) {
            let is_usual = matches_any(&usual, name);
            if is_usual && is_plain(name, value) {
                inherited.plain.insert(name.clone(), value.clone());
            } else if is_usual || matches_any(added, name) {
                inherited.secrets.insert(name.clone(), value.clone());
                inherited.hashes.insert(name.clone(), hash(name, value));
            }
        }
        Ok(inherited)
    }

    pub fn vars(&self) -> Vars {
        self.plain.clone().into_iter().chain(self.secrets.clone()).collect()
    }

    /// The secrets that it had before it was saved and loaded.
    pub fn missing(&self) -> Vec<String> {
        self.hashes.keys().filter(|name| !self.secrets.contains_key(*name)).cloned().collect()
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

pub fn own_vars() -> Vars {
    let text =
        |(name, value): (OsString, OsString)| name.into_string().ok().zip(value.into_string().ok());
    std::env::vars_os().filter_map(text).collect()
}

fn matches_any(patterns: &[impl AsRef<str>], name: &str) -> bool {
    patterns.iter().map(AsRef::as_ref).any(|pattern| match pattern.strip_suffix('*') {
        Some(prefix) => name.starts_with(prefix),
        None => name == pattern,
    })
}

/// Whether it is known to be no secret. A provider's key can have any name.
fn is_plain(name: &str, value: &str) -> bool {
    const PLACES: [&str; 8] =
        ["_CERTIFICATE", "_CONFIG", "_CREDENTIALS", "_DIR", "_FILE", "_HOME", "_PATH", "_ROOT"];
    const CHOICES: [&str; 8] =
        ["_ENDPOINT", "_LOCATION", "_MODEL", "_MS", "_PROFILE", "_PROJECT", "_REGION", "_URL"];
    let ends_with = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    let is_a_place =
        name == "PATH" || name == "HOME" || ends_with(&PLACES) && value.starts_with('/');
    let is_a_choice = ends_with(&CHOICES) || matches_any(FOR_EVERY_CLIENT, name);
    // An address can hold a password or a key.
    is_a_place
        || is_a_choice && !value.contains(['@', '?'])
        || ["", "0", "1", "false", "true"].contains(&value)
}

fn hash(name: &str, value: &str) -> String {
    format!("{:x}", Sha256::digest(format!("{name}={value}")))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn vars<const N: usize>(pairs: [(&str, &str); N]) -> Vars {
        pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
    }

    #[test]
    fn a_cloud_key_goes_only_to_a_client_that_is_set_to_use_that_cloud() {
        let mut all = vars([("AWS_SECRET_ACCESS_KEY", "s"), ("CREWLINE_TOKEN", "t")]);
        let given = |all: &Vars| Inherited::of(ClientKind::ClaudeCode, all, &["CREW*".into()]);
        assert_eq!(given(&all).unwrap().vars(), Vars::new());
        for (switch, is_given) in [("0", false), ("1", true)] {
            all.insert("CLAUDE_CODE_USE_BEDROCK".into(), switch.into());
            assert_eq!(given(&all).unwrap().vars().contains_key("AWS_SECRET_ACCESS_KEY"), is_given);
        }
    }

    #[test]
    fn whatever_is_not_known_to_be_plain_is_a_secret() {
        assert!(!is_plain("CORP_LLM_PAT", "abc") && !is_plain("OPENAI_BASE_URL", "http://a?key=b"));
        assert!(is_plain("CODEX_HOME", "/home/a@b") && is_plain("OPENAI_BASE_URL", "http://a"));
    }

    #[test]
    fn a_secret_is_not_saved_and_only_the_same_value_takes_its_place() {
        let all =
            vars([("OPENAI_API_KEY", "sk-1"), ("HTTPS_PROXY", "http://a:pw@p"), ("TZ", "UTC")]);
        let saved = serde_json::to_string(&Inherited::of(ClientKind::Codex, &all, &[]).unwrap());
        let saved = saved.unwrap();
        assert!(!saved.contains("sk-1") && !saved.contains(":pw@"), "{saved}");

        let mut loaded: Inherited = serde_json::from_str(&saved).unwrap();
        loaded.recover(&vars([("OPENAI_API_KEY", "sk-2"), ("HTTPS_PROXY", "http://a:pw@p")]));
        assert_eq!(loaded.missing(), ["OPENAI_API_KEY"]);
        loaded.recover(&all);
        assert_eq!(loaded.vars(), all);
    }
}
