//! Which provider and login Claude Code uses.

use crewline_protocol::ops::ClientAccount;
use crewline_protocol::{Code, Error, Result};
use serde_json::Value;

use super::settings::{ClaudeFiles, HELPERS, env_of};
use crate::client::headless::adapter::{LaunchContext, endpoint_of};
use crate::client::headless::turn_log::{items, text};
use crate::client::headless::variables::{
    is_on, matches_any, named_in, named_in_command, patterns,
};
use crate::sys::process::Vars;

pub const KEY_VAR: &str = "ANTHROPIC_API_KEY";
/// Claude Code stores the user's approval of a key under this many of the key's last characters.
const KEY_SUFFIX_CHARS: usize = 20;

struct Cloud {
    /// Claude Code's name for the provider. Its variables contain this name in capitals.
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

/// Lists the account variables: Claude Code's own, those of an enabled cloud provider, and those
/// that a credential helper reads.
pub fn vars(files: &ClaudeFiles, all: &Vars) -> Vec<String> {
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

/// Whether the user has approved `ANTHROPIC_API_KEY` in a window. A headless run never asks.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum KeyApproval {
    Absent,
    Approved,
    Declined,
    Unanswered,
}

impl KeyApproval {
    pub fn find(files: &ClaudeFiles, loaded: &Value, context: &LaunchContext) -> Self {
        let env = env(loaded, context);
        let Some(key) = env.get(KEY_VAR).map(|key| key.trim()).filter(|key| !key.is_empty()) else {
            return Self::Absent;
        };
        let start = key.char_indices().nth_back(KEY_SUFFIX_CHARS - 1).map_or(0, |(at, _)| at);
        let is_in = |list| {
            items(&files.answers["customApiKeyResponses"][list]).contains(&key[start..].into())
        };
        match (is_in("approved"), is_in("rejected")) {
            (true, _) => Self::Approved,
            (false, true) => Self::Declined,
            (false, false) => Self::Unanswered,
        }
    }
}

/// Describes the account from `login`, the client's own report. Fails if a window might use a
/// different account.
pub fn describe(
    login: &Value,
    loaded: &Value,
    key: KeyApproval,
    context: &LaunchContext,
) -> Result<ClientAccount> {
    let (key_source, token_source) = (text(&login["apiKeySource"]), text(&login["tokenSource"]));
    if key == KeyApproval::Unanswered && key_source == KEY_VAR && token_source == "claude.ai" {
        let cause = format!(
            "Claude Code has both a login and {KEY_VAR}, and you have not told it which to use"
        );
        let hint = format!("Open `claude` here once and answer its question, or unset {KEY_VAR}.");
        return Err(Error::new(Code::AccountUnclear, cause).hint(hint));
    }
    let (env, provider) = (env(loaded, context), text(&login["apiProvider"]));
    let mut account = ClientAccount {
        provider: Some(if provider == "firstParty" { "Anthropic" } else { provider }.to_owned()),
        model: loaded["applied"]["model"].as_str().map(str::to_owned),
        ..ClientAccount::default()
    };
    let mut url_var = "ANTHROPIC_BASE_URL".to_owned();
    if let Some(cloud) = CLOUDS.iter().find(|cloud| cloud.id == provider) {
        refuse_without_keys(cloud, context)?;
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

/// Fails if the cloud provider's keys were withheld from the client. That can happen when an
/// administrator's settings enable the provider, since only the client sees those.
fn refuse_without_keys(cloud: &Cloud, context: &LaunchContext) -> Result<()> {
    let withheld = context.inherited.withheld_matching(&patterns(cloud.vars))?;
    let Some(name) = withheld.keys().find(|name| !context.vars.contains_key(*name)) else {
        return Ok(());
    };
    let cause = format!("Claude Code is set to use {}, and was not given {name}", cloud.title);
    let hint = format!("Run `crewline config set headlessEnv '{}'`, and try again.", cloud.vars);
    Err(Error::new(Code::AccountUnclear, cause).hint(hint))
}

/// The client's effective environment. Variables from its settings override inherited ones.
fn env(loaded: &Value, context: &LaunchContext) -> Vars {
    context.vars.clone().into_iter().chain(env_of(&loaded["effective"])).collect()
}
