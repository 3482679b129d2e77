//! Which provider and login Claude Code uses.

use crewline_protocol::ops::ClientAccount;
use crewline_protocol::{Code, Error, Result};
use serde_json::Value;

use super::settings::{Files, HELPERS, env_of};
use crate::client::headless::adapter::{Setting, endpoint_of};
use crate::client::headless::turn_log::{items, text};
use crate::client::headless::variables::{
    is_on, matches_any, named_in, named_in_command, patterns,
};
use crate::sys::process::Vars;

pub const KEY_VAR: &str = "ANTHROPIC_API_KEY";
/// A window remembers its user's answer about a key by this many of the key's last characters.
const KEY_ENDING_CHARS: usize = 20;

struct Cloud {
    /// As Claude Code names the provider. Its variables have this in capitals.
    id: &'static str,
    title: &'static str,
    vars: &'static str,
}

const CLOUDS: [Cloud; 4] = [
    Cloud { id: "bedrock", title: "Amazon Bedrock", vars: "AWS_*" },
    Cloud { id: "mantle", title: "Amazon Bedrock", vars: "AWS_*" },
    Cloud {
        id: "vertex",
        title: "Google Vertex AI",
        vars: "CLOUD_ML_REGION CLOUDSDK_* GCLOUD_PROJECT GOOGLE_APPLICATION_CREDENTIALS GOOGLE_CLOUD_* VERTEX_*",
    },
    Cloud { id: "foundry", title: "Microsoft Foundry", vars: "AZURE_*" },
];

/// Claude Code's own variables, those of a cloud that is turned on, and those that a helper reads.
pub fn vars(files: &Files, all: &Vars) -> Vec<String> {
    let mut names = patterns("ANTHROPIC_* CLAUDE_*");
    let settings = files.all_settings();
    let layers: Vec<_> = settings.iter().map(env_of).chain([all.clone()]).collect();
    for cloud in CLOUDS {
        let switch = format!("CLAUDE_CODE_USE_{}", cloud.id.to_uppercase());
        if layers.iter().any(|vars| vars.get(&switch).is_some_and(|value| is_on(value))) {
            names.extend(patterns(cloud.vars));
        }
    }
    for helper in settings.iter().flat_map(|it| HELPERS.map(|key| text(&it[key]))) {
        names.extend(named_in(helper).into_iter().chain(named_in_command(helper, all)));
    }
    names
}

/// What the user has told a window about `ANTHROPIC_API_KEY`. A run with no terminal never asks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Key {
    Absent,
    Approved,
    Declined,
    NotAskedAbout,
}

impl Key {
    pub fn find(files: &Files, loaded: &Value, setting: &Setting) -> Self {
        let env = env(loaded, setting);
        let Some(key) = env.get(KEY_VAR).map(|key| key.trim()).filter(|key| !key.is_empty()) else {
            return Self::Absent;
        };
        let start = key.char_indices().nth_back(KEY_ENDING_CHARS - 1).map_or(0, |(at, _)| at);
        let is_in = |list| {
            items(&files.answers["customApiKeyResponses"][list]).contains(&key[start..].into())
        };
        match (is_in("approved"), is_in("rejected")) {
            (true, _) => Self::Approved,
            (false, true) => Self::Declined,
            (false, false) => Self::NotAskedAbout,
        }
    }
}

/// `login` is the client's own report. It refuses where a window might use another account.
pub fn describe(
    login: &Value,
    loaded: &Value,
    key: Key,
    setting: &Setting,
) -> Result<ClientAccount> {
    let (key_source, token_source) = (text(&login["apiKeySource"]), text(&login["tokenSource"]));
    if key == Key::NotAskedAbout && key_source == KEY_VAR && token_source == "claude.ai" {
        let cause = format!(
            "Claude Code has both a login and {KEY_VAR}, and you have not told it which to use"
        );
        let hint = format!("Open `claude` here once and answer its question, or unset {KEY_VAR}.");
        return Err(Error::new(Code::AccountUnclear, cause).hint(hint));
    }
    let (env, provider) = (env(loaded, setting), text(&login["apiProvider"]));
    let mut account = ClientAccount {
        provider: Some(if provider == "firstParty" { "Anthropic" } else { provider }.to_owned()),
        model: loaded["applied"]["model"].as_str().map(str::to_owned),
        ..ClientAccount::default()
    };
    let mut url_var = "ANTHROPIC_BASE_URL".to_owned();
    if let Some(cloud) = CLOUDS.iter().find(|cloud| cloud.id == provider) {
        refuse_without_keys(cloud, setting)?;
        url_var = format!("ANTHROPIC_{}_BASE_URL", cloud.id.to_uppercase());
        account.provider = Some(cloud.title.to_owned());
        let names = patterns(cloud.vars);
        let sources = [
            "AWS_BEARER_TOKEN_BEDROCK",
            "AWS_PROFILE",
            "AWS_ACCESS_KEY_ID",
            "GOOGLE_APPLICATION_CREDENTIALS",
        ];
        let is_used = |name: &&str| env.contains_key(*name) && matches_any(&names, name);
        account.login = sources.into_iter().find(is_used).map(|name| match name {
            "AWS_PROFILE" => format!("the profile {}", env[name]),
            _ => name.to_owned(),
        });
    } else {
        account.login = Some(match (login["subscriptionType"].as_str(), token_source) {
            (Some(plan), _) => format!("your {plan} login"),
            (_, "ANTHROPIC_AUTH_TOKEN") => token_source.to_owned(),
            _ if !key_source.is_empty() => key_source.to_owned(),
            (_, "none" | "") => "no login".to_owned(),
            _ => token_source.to_owned(),
        });
    }
    account.endpoint = env.get(&url_var).and_then(|url| endpoint_of(url));
    Ok(account)
}

/// An administrator's settings can turn a cloud on, and only the client knows those.
fn refuse_without_keys(cloud: &Cloud, setting: &Setting) -> Result<()> {
    let withheld = setting.inherited.withheld_matching(&patterns(cloud.vars))?;
    let Some(name) = withheld.keys().find(|name| !setting.vars.contains_key(*name)) else {
        return Ok(());
    };
    let cause = format!("Claude Code is set to use {}, and was not given {name}", cloud.title);
    let hint = format!("Run `crewline config set headlessEnv '{}'`, and try again.", cloud.vars);
    Err(Error::new(Code::AccountUnclear, cause).hint(hint))
}

/// The client's variables. Those of its settings outrank the environment.
fn env(loaded: &Value, setting: &Setting) -> Vars {
    setting.vars.clone().into_iter().chain(env_of(&loaded["effective"])).collect()
}
