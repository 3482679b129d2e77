//! Which model opencode's window would use. Its ACP mode would fall back to a free one.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crewline_protocol::ops::ClientAccount;
use crewline_protocol::{Code, Error, Result};
use serde::Deserialize;
use serde_json::Value;

use super::super::Flavor;
use crate::client::headless::Binding;
use crate::client::headless::adapter::endpoint_of;
use crate::client::headless::turn_log::{items, text};
use crate::client::headless::variables::{named_in, patterns};
use crate::sys::files::{load, settings_in};
use crate::sys::process::{Vars, var};

/// Clouds whose libraries read more variables than opencode's catalogue lists.
const CLOUDS: [(&str, &str); 3] = [
    ("bedrock", "AWS_*"),
    ("vertex", "CLOUDSDK_* GOOGLE_APPLICATION_CREDENTIALS GOOGLE_CLOUD_* GOOGLE_VERTEX_* VERTEX_*"),
    ("azure", "AZURE_*"),
];

/// An entry of opencode's catalogue of providers.
#[derive(Deserialize)]
pub struct Provider {
    #[serde(default)]
    pub env: Vec<String>,
}

/// The agent that a window starts with. `plan` is only a first step, so the default is used instead.
pub fn agent_name<'a>(flavor: &Flavor, config: &'a Value) -> &'a str {
    config["default_agent"].as_str().filter(|name| *name != "plan").unwrap_or(flavor.default_agent)
}

/// The models that the user has chosen, as `provider/model`. The first that is available is used.
pub fn chosen(flavor: &Flavor, binding: &Binding, config: &Value, vars: &Vars) -> Vec<String> {
    let configured =
        config["agent"][agent_name(flavor, config)]["model"].as_str().or(config["model"].as_str());
    if let Some(model) = binding.model.as_deref().or(configured) {
        return vec![with_vars(model, vars)];
    }
    let state = flavor.folder(vars, "XDG_STATE_HOME", ".local/state").join("model.json");
    let state = settings_in(&state).unwrap_or_default();
    let name = |it: &Value| format!("{}/{}", text(&it["providerID"]), text(&it["modelID"]));
    items(&state["recent"]).iter().map(name).collect()
}

pub fn provider_of(model: &str) -> &str {
    model.split('/').next().unwrap_or(model)
}

/// Lists the variables of the providers in use. If the user has chosen no model, every provider
/// counts, since any key can select one.
pub fn vars(flavor: &Flavor, binding: &Binding, config: &Value, all: &Vars) -> Vec<String> {
    let mut models = chosen(flavor, binding, config, all);
    let has_chosen = !models.is_empty();
    models.extend(config["small_model"].as_str().map(str::to_owned));
    let is_in_use = |id: &str| !has_chosen || models.iter().any(|model| provider_of(model) == id);

    let mut names = patterns(&flavor.var("*"));
    for (_, provider) in catalogue(flavor, all).into_iter().filter(|(id, _)| is_in_use(id)) {
        names.extend(provider.env);
    }
    for (_, provider) in
        config["provider"].as_object().into_iter().flatten().filter(|it| is_in_use(it.0))
    {
        names.extend(named_in(&provider.to_string()));
    }
    for id in models.iter().map(|model| provider_of(model)) {
        // Add variables such as `OPENAI_BASE_URL`, which the provider's own library reads.
        let prefix = id.to_uppercase().replace('-', "_");
        names.extend(["API_KEY", "BASE_URL"].map(|ending| format!("{prefix}_{ending}")));
        names.extend(CLOUDS.iter().filter(|it| id.contains(it.0)).flat_map(|it| patterns(it.1)));
    }
    names
}

/// Reads the provider catalogue that opencode has downloaded. If there is none, the result is
/// empty, and opencode uses a built-in copy.
fn catalogue(flavor: &Flavor, vars: &Vars) -> BTreeMap<String, Provider> {
    let cached = flavor.folder(vars, "XDG_CACHE_HOME", ".cache").join("models.json");
    let path = var(vars, &flavor.var("MODELS_PATH")).map_or(cached, PathBuf::from);
    load(&path).ok().flatten().unwrap_or_default()
}

/// The model for a turn. `available` is the running client's list of its providers.
pub fn choose(flavor: &Flavor, chosen: &[String], available: &Value) -> Result<String> {
    let (title, name) = (flavor.profile.title, flavor.name());
    let providers = items(&available["providers"]);
    let is_available = |model: &&String| {
        let (provider, model) = model.split_once('/').unwrap_or_default();
        providers.iter().any(|it| it["id"] == provider && it["models"].get(model).is_some())
    };
    if let Some(first) = chosen.first() {
        return chosen.iter().find(is_available).cloned().ok_or_else(|| {
            let hint = format!(
                "Start the agent where its provider's key is set, or choose a model in `{name}`."
            );
            Error::new(
                Code::AccountUnclear,
                format!("{title} cannot use {first}, the model that you chose"),
            )
            .hint(hint)
        });
    }
    // Skip opencode's free models, which need no account and may train on what they are sent.
    let with_account = providers
        .iter()
        .find(|it| !["public", "anonymous"].contains(&text(&it["options"]["apiKey"])));
    let model = with_account
        .map(|it| text(&it["id"]))
        .map(|id| format!("{id}/{}", text(&available["default"][id])));
    model.ok_or_else(|| {
        Error::new(
            Code::AccountUnclear,
            format!("{title} has no model chosen, and would use a free one"),
        )
        .hint(format!("Choose one with /models in `{name}`."))
    })
}

/// Describes the account, as far as opencode's files show it.
pub fn describe(flavor: &Flavor, binding: &Binding, config: &Value, vars: &Vars) -> ClientAccount {
    let (chosen, catalogue) = (chosen(flavor, binding, config, vars), catalogue(flavor, vars));
    let logins = flavor.folder(vars, "XDG_DATA_HOME", ".local/share").join("auth.json");
    let logins = settings_in(&logins).unwrap_or_default();
    let login_of = |id: &str| {
        let mut names = named_in(&config["provider"][id]["options"]["apiKey"].to_string());
        names.extend(catalogue.get(id).iter().flat_map(|it| it.env.clone()));
        let saved = logins.get(id).map(|_| "your saved login".to_owned());
        saved.or(names.into_iter().find(|name| var(vars, name).is_some()))
    };
    let may_be_available = |model: &&String| {
        let id = provider_of(model);
        login_of(id).is_some()
            || config["provider"].get(id).is_some()
            || !catalogue.contains_key(id)
            || id == flavor.name()
    };
    let model = chosen.iter().find(may_be_available).or(chosen.first());
    let Some((id, model)) = model.and_then(|model| model.split_once('/')) else {
        return ClientAccount::default();
    };
    ClientAccount {
        provider: Some(id.to_owned()),
        endpoint: endpoint_of(&with_vars(
            text(&config["provider"][id]["options"]["baseURL"]),
            vars,
        )),
        login: login_of(id),
        model: Some(model.to_owned()),
    }
}

/// Fills in each `{env:NAME}`.
fn with_vars(template: &str, vars: &Vars) -> String {
    let fill = |text: String, name: String| {
        text.replace(&format!("{{env:{name}}}"), var(vars, &name).unwrap_or_default())
    };
    named_in(template).into_iter().fold(template.to_owned(), fill)
}
