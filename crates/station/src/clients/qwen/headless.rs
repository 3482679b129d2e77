//! Qwen Code, over the Agent Client Protocol.
//!
//! Its restrictions are given as the administrator's settings, whose rules are added to the user's.
//! A rule that denies or asks wins over one that allows.

use std::time::Duration;

use async_trait::async_trait;
use crewline_protocol::ops::{ClientAccount, FailureCause};
use crewline_protocol::{Code, Error, Result};
use serde_json::{Value, json};

use super::settings::{self, DEFAULTS_VAR, QwenSettings, SYSTEM_VAR};
use super::transcript::{self, AGENT_CHATS, USER_CHATS};
use crate::client::blockers::in_error;
use crate::client::headless::Binding;
use crate::client::headless::acp::{self, Agent, Dialect};
use crate::client::headless::adapter::{
    Adapter, Command, Driver, LaunchContext, TurnInput, endpoint_of, merge,
};
use crate::client::headless::approvals::{Approvals, plain_edits};
use crate::client::headless::archive::move_into;
use crate::client::headless::turn_log::{TokenUsage, items, text};
use crate::client::headless::variables::in_dotenv;
use crate::client::transcript::Tail;
use crate::home::folder;
use crate::sys::process::{Vars, var};

pub const ADAPTER: Adapter = Adapter {
    always_writes: None,
    can_confine: false,
    runs_elsewhere: false,
    project_files: &[".qwen", ".env"],
    approvals: Approvals::WithoutReasons,
    driver: &Qwen,
};

const DIALECT: Dialect = Dialect {
    denial_markers: &[
        "not found in registry",
        "permission was declined",
        "denied by permission",
        "is disabled",
    ],
    log_markers: &["[perf]"],
    usage_in,
    ..Dialect::STANDARD
};

/// Tools that would change the turn's mode, outlast the turn or wait for a person. A subagent would edit
/// without asking, and can be another client with another account.
const NEVER: &str = "agent artifact ask_user_question cron_create enter_plan_mode enter_worktree exit_plan_mode \
    exit_worktree list_agents propose_goal save_memory send_message update_goal workflow";
/// The other tools that a read-only turn must not have.
const CHANGING: &str = "edit monitor notebook_edit run_shell_command skill tool_call tool_search \
    web_fetch web_search write_file";
const READING: &str = "read_file,grep_search,glob,list_directory";
/// Qwen Code has no sandbox, so a writer asks for each of these, whatever the user's rules allow.
const ASKING: [&str; 5] = ["Bash", "Edit", "WebFetch", "monitor", "web_search"];
/// In `auto-edit` it would edit any path and fetch any page, whatever rule asks.
const MODE: &str = "default";
/// An edit under these names needs approval, since Qwen Code takes hooks and servers from them.
const PROTECTED: &[&str] = &[".qwen", ".env", ".mcp.json"];

struct Qwen;

#[async_trait]
impl Driver for Qwen {
    fn account_vars(&self, binding: &Binding, all: &Vars) -> Vec<String> {
        QwenSettings::read(binding, all).map(|it| it.account_vars()).unwrap_or_default()
    }

    async fn account(&self, context: &LaunchContext) -> Result<ClientAccount> {
        context.ensure_home_hidden(&context.project())?;
        let settings = QwenSettings::read(&context.binding, &context.vars)?;
        settings.check_trust(context)?;
        let dir = settings::config_dir(&context.vars).unwrap_or_default();
        let mut vars = in_dotenv(&dir.join(".env"));
        vars.extend(settings.dotenv_vars(&context.binding, &context.vars));
        vars.extend(context.vars.clone());
        let (auth, merged) = (&settings.merged["security"]["auth"], &settings.merged);
        let provider =
            auth["selectedType"].as_str().or(var(&vars, "OPENAI_API_KEY").and(Some("openai")));
        let own_var = |suffix| var(&vars, &format!("{}_{suffix}", provider?.to_uppercase()));
        let model = context
            .binding
            .model
            .as_deref()
            .or(merged["model"]["name"].as_str())
            .or(own_var("MODEL"));
        let listed = items(&merged["modelProviders"][provider.unwrap_or_default()])
            .iter()
            .find(|it| it["id"].as_str() == model);
        let url = listed
            .and_then(|it| it["baseUrl"].as_str())
            .or(own_var("BASE_URL"))
            .or(auth["baseUrl"].as_str());
        Ok(ClientAccount {
            provider: provider.map(str::to_owned),
            endpoint: url.and_then(endpoint_of),
            login: listed.and_then(|it| it["envKey"].as_str()).map(str::to_owned),
            model: model.map(str::to_owned),
        })
    }

    async fn run_turn(&self, context: &LaunchContext, turn: &TurnInput) -> Result<()> {
        let mut command = command(context, true)?;
        move_conversation(context, context.conversation.as_deref(), USER_CHATS)?;
        let mut agent = Agent::start(context, command.args(["--acp"]), &DIALECT).await?;
        let (is_plain_edit, asking) =
            (plain_edits(context, PROTECTED), settings::edits_to_ask_about(context)?);
        agent.allow_unasked(move |it| {
            is_plain_edit(it) && !it.paths.iter().any(|path| asking.denies(path.as_ref()))
        });
        let session = agent.open_session(acp::bridge(context, turn)).await?;
        // A session keeps the mode that a window last gave it.
        agent.set_mode(MODE).await?;
        let limited = wait_for_usage_limit(context, agent.session());
        let ended = tokio::select! {
            ended = agent.prompt_past_denials(&turn.prompt) => ended,
            limit = limited => Err(limit),
        };
        let models = &session["models"];
        let model = items(&models["availableModels"])
            .iter()
            .find(|it| it["modelId"] == models["currentModelId"]);
        context
            .log()
            .usage
            .iter_mut()
            .for_each(|it| it.model = model.map(|it| text(&it["name"]).to_owned()));
        agent.close().await;
        ended.map(drop)
    }

    async fn after_turn(&self, context: &LaunchContext) -> Result<()> {
        let conversation = context.log().conversation.clone().or(context.conversation.clone());
        move_conversation(context, conversation.as_deref(), AGENT_CHATS)
    }

    async fn window(&self, context: &LaunchContext) -> Result<Command> {
        move_conversation(context, context.conversation.as_deref(), USER_CHATS)?;
        let mut command = command(context, false)?;
        command.option("--resume", context.conversation.as_deref());
        Ok(command)
    }

    async fn check(&self, context: &LaunchContext, _: &TurnInput) -> Result<()> {
        Agent::start(context, command(context, true)?.args(["--acp"]), &DIALECT)
            .await?
            .check()
            .await
    }
}

/// Returns once a request has met a usage limit. Qwen Code records that only after several tries, and then
/// waits for as long as its provider asks.
fn wait_for_usage_limit(
    context: &LaunchContext,
    conversation: String,
) -> impl Future<Output = Error> {
    let dir = settings::runtime_dir(&context.vars).unwrap_or_default();
    let mut tail = transcript::find(&dir, &conversation).map(Tail::from_end);
    let is_limit =
        |error: &&str| in_error(error).is_some_and(|it| it.cause == FailureCause::UsageLimit);
    async move {
        loop {
            tokio::time::sleep(Duration::from_secs(1)).await;
            tail = tail.or_else(|| transcript::find(&dir, &conversation).map(Tail::from_start));
            let rows = tail.as_mut().map(Tail::read).unwrap_or_default();
            if let Some(error) = rows.iter().filter_map(transcript::failed_request).find(is_limit) {
                return Error::new(Code::ClientFailed, error);
            }
        }
    }
}

fn command(context: &LaunchContext, is_headless: bool) -> Result<Command> {
    context.ensure_home_hidden(&context.project())?;
    let settings = QwenSettings::read(&context.binding, &context.vars)?;
    settings.check_trust(context)?;
    let mut command = Command::of(["--approval-mode", MODE]);
    command.option("--model", context.binding.model.as_deref());
    let top = folder::resolved(&context.project());
    command.option(
        "--include-directories",
        top.to_str().filter(|_| top != folder::resolved(&context.binding.cwd)),
    );
    if !context.writes() {
        command
            .option("--core-tools", Some(READING))
            .option("--allowed-mcp-server-names", Some("crewline"));
    }
    if context.binding.worktree.is_some() {
        command.vars = settings.dotenv_vars(&context.binding, &context.vars);
    }
    let system = context
        .file("qwen-settings.json", &restrictions(context, &settings, is_headless).to_string())?;
    command.var(SYSTEM_VAR, system).var(DEFAULTS_VAR, settings.defaults_path.to_string_lossy());
    Ok(command)
}

/// Builds the administrator's settings for a turn, on top of the real ones.
fn restrictions(context: &LaunchContext, settings: &QwenSettings, is_headless: bool) -> Value {
    let mut all = settings.missing_from_worktree.clone();
    let carried = all["permissions"].take();
    all["permissions"] = json!({});
    merge(&mut all, settings.system.clone());
    let mut add = |section: &str, key: &str, more: Vec<String>| {
        let earlier = items(&all[section][key]).iter().chain(items(&carried[key])).cloned();
        let list = Vec::from_iter(earlier.chain(more.into_iter().map(Value::from)));
        merge(&mut all, json!({ section: { key: list } }));
    };
    let removed = [NEVER, if context.writes() { "" } else { CHANGING }]
        .into_iter()
        .flat_map(str::split_whitespace);
    let removed = Vec::from_iter(removed.map(str::to_owned));
    let hidden = context.hidden_home().patterns('^').into_iter().flat_map(|glob| {
        ["Read(/{})", "Read(/{}/**)", "Edit(/{})", "Edit(/{}/**)"]
            .map(|rule| rule.replace("{}", &glob))
    });
    add("permissions", "deny", removed.iter().cloned().chain(hidden).collect());
    add("permissions", "ask", ASKING.map(str::to_owned).into());
    add("permissions", "allow", Vec::from_iter(is_headless.then(|| "mcp__crewline".into())));
    add("tools", "disabled", removed);
    // Its memory would carry a peer's words into the user's own conversations.
    let memory = json!({ "enableManagedAutoMemory": false, "enableManagedAutoDream": false, "enableAutoSkill": false });
    merge(&mut all, json!({ "memory": memory, "tools": { "toolSearch": { "enabled": false } } }));
    // The user's checkout is trusted by now, and its worktree must not lose the project's rules.
    merge(&mut all, json!({ "security": { "folderTrust": { "enabled": false } } }));
    all
}

fn move_conversation(context: &LaunchContext, conversation: Option<&str>, to: &str) -> Result<()> {
    let dir = settings::runtime_dir(&context.vars).unwrap_or_default();
    let Some(file) = conversation.and_then(|id| transcript::find(&dir, id)) else { return Ok(()) };
    move_into(&file, &file.parent().unwrap_or(&dir).with_file_name(to))
}

fn usage_in(update: &Value) -> Option<TokenUsage> {
    let used = &update["_meta"]["usage"];
    Some(TokenUsage {
        input: Some(used["inputTokens"].as_i64()?),
        output: used["outputTokens"].as_i64(),
        cached: used["cachedReadTokens"].as_i64(),
        ..TokenUsage::default()
    })
}
