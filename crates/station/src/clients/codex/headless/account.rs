//! Which provider and login Codex uses.

use std::path::{Path, PathBuf};

use crewline_protocol::ops::ClientAccount;
use serde_json::Value;

use super::{CONFIG, KEY_VAR, own_config, parse};
use crate::client::headless::adapter::{LaunchContext, endpoint_of};
use crate::client::headless::turn_log::text;
use crate::client::headless::variables::{named_in, named_in_command, patterns};
use crate::sys::process::Vars;

/// Lists the account variables: Codex's own, those that a provider's settings name, and those of
/// the cloud provider in use.
pub fn vars(cwd: &Path, all: &Vars) -> Vec<String> {
    let mut names = patterns("CODEX_* OPENAI_* AZURE_OPENAI_*");
    let system = [CONFIG, "managed_config.toml", "requirements.toml"];
    let system = system.map(|file| PathBuf::from("/etc/codex").join(file));
    for path in system.into_iter().chain(own_config(all)) {
        let mut config = parse(&cwd.join(path)).unwrap_or_default();
        config.retain(|key, _| key.starts_with("model_provider"));
        let providers = config.to_string();
        names.extend(named_in(&providers).into_iter().chain(named_in_command(&providers, all)));
        let chosen = config.get("model_provider").and_then(|it| it.as_str()).unwrap_or_default();
        if chosen.contains("bedrock") {
            names.push("AWS_*".into());
        } else if ["gcp", "google", "vertex"].iter().any(|cloud| chosen.contains(cloud)) {
            names.extend(patterns("CLOUDSDK_* GOOGLE_APPLICATION_CREDENTIALS GOOGLE_CLOUD_*"));
        }
    }
    names
}

pub fn provider(config: &Value) -> &str {
    config["model_provider"].as_str().unwrap_or("openai")
}

/// Describes the account. `config` and `login` are the app-server's own reports.
pub fn describe(config: &Value, login: &Value, context: &LaunchContext) -> ClientAccount {
    let id = provider(config);
    let defined = &config["model_providers"][id];
    let url = if id == "openai" { &config["openai_base_url"] } else { &defined["base_url"] };
    let login = match (defined["env_key"].as_str(), text(&login["type"])) {
        (Some(name), _) => Some(name.to_owned()),
        (_, KEY_VAR) => Some(KEY_VAR.to_owned()),
        (_, "apiKey") => Some("your saved API key".to_owned()),
        (_, "unknown") => Some("your saved login".to_owned()),
        (_, "chatgpt") => Some(format!("your ChatGPT {} login", text(&login["planType"]))),
        (_, "amazonBedrock") => {
            let profile = defined["aws"]["profile"].as_str();
            let profile = profile.or(context.vars.get("AWS_PROFILE").map(String::as_str));
            profile.map(|profile| format!("the profile {profile}"))
        }
        _ => None,
    };
    ClientAccount {
        provider: Some(if id == "openai" { "OpenAI" } else { id }.to_owned()),
        endpoint: endpoint_of(text(url)),
        login,
        model: context.binding.model.as_deref().or(config["model"].as_str()).map(str::to_owned),
    }
}
