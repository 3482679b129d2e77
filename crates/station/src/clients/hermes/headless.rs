//! Hermes, over the Agent Client Protocol, since its command line takes a prompt only as an argument.

use async_trait::async_trait;
use crewline_protocol::Result;
use crewline_protocol::ops::ClientAccount;
use serde_json::Value;

use super::install;
use crate::client::headless::Binding;
use crate::client::headless::acp::{self, Agent, Dialect};
use crate::client::headless::adapter::{
    Adapter, Command, Driver, Setting, TurnSetting, endpoint_of,
};
use crate::client::headless::turn_log::text;
use crate::client::headless::variables::{named_in, patterns};
use crate::client::setup::yaml_entry;
use crate::sys::files::read_optional;
use crate::sys::process::Vars;

pub const ADAPTER: Adapter = Adapter {
    always_writes: Some(
        "it runs most commands without asking, and its file tools cannot be had for reading alone",
    ),
    can_confine: false,
    runs_elsewhere: false,
    project_files: &[],
    driver: &Hermes,
};

const DIALECT: Dialect = Dialect {
    denial_signs: &[],
    // Its log quotes the prompt.
    log_signs: &["[INFO]"],
    // Compressing a conversation can move it.
    moved_session: Some("/_meta/hermes/sessionProvenance/currentHermesSessionId"),
};

/// The keys by which Hermes chooses a provider, if its config names none.
const PROVIDER_KEYS: &str = "ALIBABA_CODING_PLAN_* ANTHROPIC_* ARCEEAI_API_KEY AZURE_FOUNDRY_* \
    CLAUDE_CODE_OAUTH_TOKEN COPILOT_* DASHSCOPE_* DEEPINFRA_* DEEPSEEK_* FIREWORKS_* GEMINI_API_KEY \
    GLM_* GMI_* GOOGLE_API_KEY KILOCODE_* KIMI_* LM_API_KEY MINIMAX_* NOUS_* NOVITA_* NVIDIA_API_KEY \
    OLLAMA_* OPENAI_* OPENCODE_GO_* OPENCODE_ZEN_* OPENROUTER_* QWEN_* STEPFUN_* TOKENHUB_* \
    UPSTAGE_* XAI_* XIAOMI_* ZAI_* Z_AI_*";

/// Providers whose keys open more than a model, and are passed on only if the config names them.
const WIDE_KEYS: [(&str, &str); 4] = [
    ("bedrock", "AWS_*"),
    ("copilot", "GH_TOKEN GITHUB_TOKEN"),
    ("huggingface", "HF_TOKEN"),
    ("vertex", "GOOGLE_APPLICATION_CREDENTIALS GOOGLE_CLOUD_* VERTEX_*"),
];

/// The sections of its config that lead to a model.
const MODEL_SECTIONS: [&str; 6] =
    ["model", "providers", "custom_providers", "fallback_model", "fallback_providers", "auxiliary"];

struct Hermes;

#[async_trait]
impl Driver for Hermes {
    fn account_vars(&self, binding: &Binding, all: &Vars) -> Vec<String> {
        let config = config(all);
        let models = MODEL_SECTIONS.map(|section| config[section].to_string()).join(" ");
        let models = models + binding.model.as_deref().unwrap_or_default();
        let wide = WIDE_KEYS.iter().filter(|(provider, _)| models.contains(provider));
        let lists = wide.map(|it| it.1).chain(["HERMES_*", PROVIDER_KEYS]);
        lists.flat_map(patterns).chain(named_in(&models)).collect()
    }

    async fn account(&self, setting: &Setting) -> Result<ClientAccount> {
        let model = config(&setting.vars)["model"].take();
        let name =
            setting.binding.model.as_deref().or(model.as_str()).or(model["default"].as_str());
        Ok(ClientAccount {
            provider: model["provider"].as_str().filter(|it| *it != "auto").map(str::to_owned),
            endpoint: endpoint_of(text(&model["base_url"])),
            login: None,
            model: name.map(str::to_owned),
        })
    }

    async fn run_turn(&self, setting: &Setting, turn: &TurnSetting) -> Result<()> {
        let mut agent = Agent::start(setting, &Command::of(["acp"]), &DIALECT).await?;
        let (cwd, servers) = (&setting.binding.cwd, acp::bridge(setting, turn));
        let opened = match &setting.conversation {
            None => agent.new_session(cwd, servers).await?,
            Some(id) => agent.load_session(id, cwd, servers).await??,
        };
        if opened.as_object().is_none_or(|it| it.is_empty()) {
            return Err(setting.lost("Hermes does not have it"));
        }
        // Edits in its folder are then made unasked.
        agent.set_mode("accept_edits").await?;
        if let Some(model) = &setting.binding.model {
            agent.set_model(model).await?;
        }
        let model =
            setting.binding.model.as_deref().or(opened["models"]["currentModelId"].as_str());
        let usage = agent.prompt(&turn.prompt).await?.usage;
        {
            let mut log = setting.log();
            match usage {
                Some(usage) => log.usage = vec![acp::count(&usage, model.map(str::to_owned))],
                // When its API fails it ends the turn as usual, with the error as its message.
                None => {
                    let cause = log.last_message.take();
                    let cause = cause.unwrap_or_else(|| log.with_complaint("it reached no model"));
                    log.failed(&cause);
                }
            }
        }
        agent.close().await;
        Ok(())
    }

    async fn window(&self, setting: &Setting) -> Result<Command> {
        let mut command = Command::of(["chat"]);
        command
            .option("--resume", setting.conversation.as_deref())
            .option("--model", setting.binding.model.as_deref());
        Ok(command)
    }

    async fn check(&self, setting: &Setting, _: &TurnSetting) -> Result<()> {
        Agent::start(setting, &Command::of(["acp"]), &DIALECT).await?.check().await
    }
}

/// Null if it cannot be read, which Hermes itself then reports.
fn config(vars: &Vars) -> Value {
    let path = (install::SETUP.config_dir)(vars).unwrap_or_default().join("config.yaml");
    let text = read_optional(&path).ok().flatten().unwrap_or_default();
    yaml_entry::settings(&path, &text).unwrap_or_default()
}
