//! Running Hermes over the Agent Client Protocol, since its command line takes a prompt only as an
//! argument.

use async_trait::async_trait;
use crewline_protocol::Result;
use crewline_protocol::ops::ClientAccount;
use serde_json::Value;

use super::install;
use crate::client::headless::Binding;
use crate::client::headless::acp::{self, Agent, Dialect};
use crate::client::headless::adapter::{
    Adapter, Command, Driver, LaunchContext, TurnInput, endpoint_of,
};
use crate::client::headless::approvals::Approvals;
use crate::client::headless::turn_log::text;
use crate::client::headless::variables::{named_in, patterns};
use crate::client::setup::yaml_entry;
use crate::sys::files::read_optional;
use crate::sys::process::Vars;

pub const ADAPTER: Adapter = Adapter {
    always_writes: Some(
        "it runs most commands without asking, and its file tools cannot be limited to reading",
    ),
    can_confine: false,
    runs_elsewhere: false,
    project_files: &[],
    approvals: Approvals::Unsupported,
    driver: &Hermes,
};

const DIALECT: Dialect = Dialect {
    // Hermes's log quotes the prompt, so those lines are dropped.
    log_markers: &["[INFO]"],
    // Compressing a conversation can move it to a new session.
    session_id_pointer: Some("/_meta/hermes/sessionProvenance/currentHermesSessionId"),
    ..Dialect::STANDARD
};

/// The keys by which Hermes chooses a provider, if its config names none.
const PROVIDER_KEYS: &str = "ALIBABA_CODING_PLAN_* ANTHROPIC_* ARCEEAI_API_KEY AZURE_FOUNDRY_* \
    CLAUDE_CODE_OAUTH_TOKEN COPILOT_* DASHSCOPE_* DEEPINFRA_* DEEPSEEK_* FIREWORKS_* GEMINI_API_KEY \
    GLM_* GMI_* GOOGLE_API_KEY KILOCODE_* KIMI_* LM_API_KEY MINIMAX_* NOUS_* NOVITA_* NVIDIA_API_KEY \
    OLLAMA_* OPENAI_* OPENCODE_GO_* OPENCODE_ZEN_* OPENROUTER_* QWEN_* STEPFUN_* TOKENHUB_* \
    UPSTAGE_* XAI_* XIAOMI_* ZAI_* Z_AI_*";

/// Providers whose keys grant access to more than a model. The keys are passed on only if the
/// config names the provider.
const BROAD_ACCESS_KEYS: [(&str, &str); 4] = [
    ("bedrock", "AWS_*"),
    ("copilot", "GH_TOKEN GITHUB_TOKEN"),
    ("huggingface", "HF_TOKEN"),
    ("vertex", "GOOGLE_APPLICATION_CREDENTIALS GOOGLE_CLOUD_* VERTEX_*"),
];

/// The sections of Hermes's config that choose a model or provider.
const MODEL_SECTIONS: [&str; 6] =
    ["model", "providers", "custom_providers", "fallback_model", "fallback_providers", "auxiliary"];

struct Hermes;

#[async_trait]
impl Driver for Hermes {
    fn account_vars(&self, binding: &Binding, all: &Vars) -> Vec<String> {
        let config = config(all);
        let models = MODEL_SECTIONS.map(|section| config[section].to_string()).join(" ");
        let models = models + binding.model.as_deref().unwrap_or_default();
        let wide = BROAD_ACCESS_KEYS.iter().filter(|(provider, _)| models.contains(provider));
        let lists = wide.map(|it| it.1).chain(["HERMES_*", PROVIDER_KEYS]);
        lists.flat_map(patterns).chain(named_in(&models)).collect()
    }

    async fn account(&self, context: &LaunchContext) -> Result<ClientAccount> {
        let model = config(&context.vars)["model"].take();
        let name =
            context.binding.model.as_deref().or(model.as_str()).or(model["default"].as_str());
        Ok(ClientAccount {
            provider: model["provider"].as_str().filter(|it| *it != "auto").map(str::to_owned),
            endpoint: endpoint_of(text(&model["base_url"])),
            login: None,
            model: name.map(str::to_owned),
        })
    }

    async fn run_turn(&self, context: &LaunchContext, turn: &TurnInput) -> Result<()> {
        let mut agent = Agent::start(context, &Command::of(["acp"]), &DIALECT).await?;
        let (cwd, servers) = (&context.binding.cwd, acp::bridge(context, turn));
        let opened = match &context.conversation {
            None => agent.new_session(cwd, servers).await?,
            Some(id) => agent.load_session(id, cwd, servers).await??,
        };
        if opened.as_object().is_none_or(|it| it.is_empty()) {
            return Err(context.lost("Hermes does not have it"));
        }
        // In this mode, edits in the agent's folder need no approval.
        agent.set_mode("accept_edits").await?;
        if let Some(model) = &context.binding.model {
            agent.set_model(model).await?;
        }
        let model =
            context.binding.model.as_deref().or(opened["models"]["currentModelId"].as_str());
        let usage = agent.prompt(&turn.prompt).await?.usage;
        {
            let mut log = context.log();
            match usage {
                Some(usage) => log.usage = vec![acp::count(&usage, model.map(str::to_owned))],
                // When its API fails, Hermes ends the turn normally, with the error as the message.
                None => {
                    let cause = log.last_message.take();
                    let cause = cause.unwrap_or_else(|| log.with_diagnostic("it reached no model"));
                    log.failed(&cause);
                }
            }
        }
        agent.close().await;
        Ok(())
    }

    async fn window(&self, context: &LaunchContext) -> Result<Command> {
        let mut command = Command::of(["chat"]);
        command
            .option("--resume", context.conversation.as_deref())
            .option("--model", context.binding.model.as_deref());
        Ok(command)
    }

    async fn check(&self, context: &LaunchContext, _: &TurnInput) -> Result<()> {
        Agent::start(context, &Command::of(["acp"]), &DIALECT).await?.check().await
    }
}

/// Reads Hermes's config. Returns null if it cannot be read, which Hermes itself then reports.
fn config(vars: &Vars) -> Value {
    let path = (install::SETUP.config_dir)(vars).unwrap_or_default().join("config.yaml");
    let text = read_optional(&path).ok().flatten().unwrap_or_default();
    yaml_entry::settings(&path, &text).unwrap_or_default()
}
