//! The user's Pi settings, as far as they choose an account.

use std::path::{Path, PathBuf};

use crewline_protocol::Result;
use serde_json::Value;

use crate::client::headless::Binding;
use crate::client::headless::adapter::merge;
use crate::client::headless::variables::{named_in, named_in_command, patterns};
use crate::home::folder;
use crate::sys::files::{in_home, settings_in};
use crate::sys::process::{Vars, var};

/// The start of a provider's id, and its variables, where those do not follow from the id.
const PROVIDER_VARS: [(&str, &str); 13] = [
    ("amazon-bedrock", "AWS_*"),
    ("anthropic", "ANTHROPIC_*"),
    ("azure", "AZURE_*"),
    ("cloudflare", "CLOUDFLARE_*"),
    ("github-copilot", "COPILOT_GITHUB_TOKEN"),
    ("google", "GEMINI_API_KEY GOOGLE_APPLICATION_CREDENTIALS GOOGLE_CLOUD_*"),
    ("huggingface", "HF_TOKEN"),
    ("kimi", "KIMI_API_KEY"),
    ("moonshotai", "MOONSHOT_API_KEY"),
    ("opencode", "OPENCODE_API_KEY"),
    ("qwen", "QWEN_TOKEN_PLAN_*"),
    ("vercel", "AI_GATEWAY_API_KEY"),
    ("xiaomi", "XIAOMI_*"),
];

/// The built-in providers whose key is `PROVIDER_API_KEY`.
const OTHER_PROVIDERS: &str = "ant-ling baseten cerebras deepseek fireworks groq meta minimax \
    minimax-cn mistral nvidia openai openrouter radius together typesafe xai zai zai-coding-cn";

pub fn config_dir(vars: &Vars) -> Option<PathBuf> {
    let given = var(vars, "PI_CODING_AGENT_DIR");
    Some(in_home(given.or(var(vars, "HOME").and(Some("~/.pi/agent")))?, vars))
}

pub struct PiSettings {
    pub dir: PathBuf,
    /// Whether the user trusts the project in their own checkout.
    pub is_trusted: bool,
    /// The user's settings, under the project's if those are trusted.
    merged: Value,
}

impl PiSettings {
    pub fn read(binding: &Binding, vars: &Vars) -> Result<Self> {
        let dir = config_dir(vars).unwrap_or_default();
        let (mut merged, decisions) =
            (settings_in(&dir.join("settings.json"))?, settings_in(&dir.join("trust.json"))?);
        let checkout = folder::resolved(binding.user_checkout());
        let decision = checkout.ancestors().find_map(|it| decisions[it.to_str()?].as_bool());
        let is_trusted = decision.unwrap_or(merged["defaultProjectTrust"] == "always");
        if is_trusted {
            merge(&mut merged, settings_in(&checkout.join(Path::new(".pi/settings.json")))?);
        }
        Ok(Self { dir, is_trusted, merged })
    }

    /// The provider and the model that the user has chosen, if they have.
    pub fn chosen(&self) -> Option<(&str, &str)> {
        self.merged["defaultProvider"].as_str().zip(self.merged["defaultModel"].as_str())
    }

    /// Lists the variables of the chosen provider. If none is chosen, any key can select one.
    pub fn account_vars(&self, binding: &Binding, all: &Vars) -> Vec<String> {
        let provider = match &binding.model {
            Some(model) => model.split_once('/').map(|it| it.0),
            None => self.chosen().map(|it| it.0),
        };
        let is_used = |id: &str| provider.is_none_or(|provider| provider.starts_with(id));
        let mut names = patterns("PI_*");
        names.extend(PROVIDER_VARS.iter().filter(|it| is_used(it.0)).flat_map(|it| patterns(it.1)));
        let others = OTHER_PROVIDERS.split_whitespace().filter(|id| is_used(id));
        names.extend(others.map(|id| format!("{}_API_KEY", id.to_uppercase().replace('-', "_"))));
        // A key in these files can be `$NAME`, or `!COMMAND`.
        let file = |name| settings_in(&self.dir.join(name)).unwrap_or_default();
        for providers in [&file("models.json")["providers"], &file("auth.json")] {
            for (_, entry) in providers.as_object().into_iter().flatten().filter(|it| is_used(it.0))
            {
                names.extend(named_in(&entry.to_string()));
                let commands = ["apiKey", "key"]
                    .iter()
                    .filter_map(|key| entry[key].as_str()?.strip_prefix('!'));
                names.extend(commands.flat_map(|command| named_in_command(command, all)));
            }
        }
        names
    }
}
