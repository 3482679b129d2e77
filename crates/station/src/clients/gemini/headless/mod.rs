//! Gemini CLI, over the Agent Client Protocol.

mod asking_rules;
pub(super) mod chats;
mod home;
mod hooks;
mod policy;
mod settings;
mod stream;
mod users_rules;

use async_trait::async_trait;
use crewline_protocol::Result;
use crewline_protocol::ops::ClientAccount;
use serde_json::{Map, json};

use self::hooks::Hooks;
use self::settings::{GeminiSettings, config_dir};
use crate::client::checks::Check;
use crate::client::headless::Binding;
use crate::client::headless::acp::{self, Agent, Dialect};
use crate::client::headless::adapter::{
    Adapter, Command, Driver, LaunchContext, TurnInput, endpoint_of,
};
use crate::client::headless::approvals::Approvals;
use crate::client::headless::environment::BRIDGE_VARS;
use crate::client::headless::turn_log::{TokenUsage, items, text};
use crate::client::headless::variables::{matches_any, named_in, patterns};
use crate::sys::process::Vars;

pub const ADAPTER: Adapter = Adapter {
    always_writes: None,
    can_confine: false,
    runs_elsewhere: false,
    project_files: &[".gemini", ".env"],
    approvals: Approvals::WithoutReasons,
    driver: &Gemini,
};

const DIALECT: Dialect = Dialect {
    denial_markers: &["denied by policy"],
    log_markers: &["[STARTUP]"],
    ..Dialect::STANDARD
};

const ACCOUNT_VARS: &str = "GEMINI_* GOOGLE_API_KEY GOOGLE_APPLICATION_CREDENTIALS GOOGLE_CLOUD_* \
    GOOGLE_GEMINI_* GOOGLE_GENAI_* GOOGLE_VERTEX_* CLOUDSDK_*";

const NO_COMMANDS: &str = "Crewline: with your owner's settings you cannot ask, so every command is \
    denied. Say in your answer which commands should be run.\n";

struct Gemini;

#[async_trait]
impl Driver for Gemini {
    fn account_vars(&self, binding: &Binding, all: &Vars) -> Vec<String> {
        let mut names = patterns(ACCOUNT_VARS);
        for layer in GeminiSettings::read(binding, all).iter().flat_map(GeminiSettings::layers) {
            // Any text in a setting can be `$NAME`.
            let sections = ["security", "model", "modelConfigs", "proxy"];
            names.extend(sections.iter().flat_map(|it| named_in(&layer.settings[it].to_string())));
        }
        names
    }

    async fn account(&self, context: &LaunchContext) -> Result<ClientAccount> {
        let user_settings = GeminiSettings::read(&context.binding, &context.vars)?;
        user_settings.check(context)?;
        policy::command(context, &user_settings, true)?;
        let mut vars = user_settings.extra_dotenv_vars(&context.vars);
        vars.extend(context.vars.clone());
        let (provider, url, login) = match text(user_settings.get("/security/auth/selectedType")) {
            "oauth-personal" => (Some("Google"), "CODE_ASSIST_ENDPOINT", Some("your Google login")),
            "vertex-ai" => (Some("Google Vertex AI"), "GOOGLE_VERTEX_BASE_URL", None),
            "gemini-api-key" => {
                (Some("Google"), "GOOGLE_GEMINI_BASE_URL", Some("your Gemini API key"))
            }
            _ => (None, "GOOGLE_GEMINI_BASE_URL", None),
        };
        let model = context.binding.model.as_ref().or(vars.get("GEMINI_MODEL")).map(String::as_str);
        Ok(ClientAccount {
            provider: provider.map(str::to_owned),
            endpoint: vars.get(url).and_then(|url| endpoint_of(url)),
            login: login.map(str::to_owned),
            model: model.or(user_settings.get("/model/name").as_str()).map(str::to_owned),
        })
    }

    async fn run_turn(&self, context: &LaunchContext, turn: &TurnInput) -> Result<()> {
        let user_settings = GeminiSettings::read(&context.binding, &context.vars)?;
        let command = turn_command(context, turn, &user_settings)?;
        context.conversation.iter().try_for_each(|id| chats::unarchive(&user_settings.dir, id))?;
        if is_one_way(&user_settings, context.writes()) {
            let note = if context.writes() { NO_COMMANDS } else { "" };
            return stream::run_turn(context, command, &format!("{}{note}", turn.prompt)).await;
        }

        let mut agent = start_acp(context, &user_settings, command).await?;
        if context.writes() {
            agent.allow_unasked(asking_rules::is_plain_edit);
        }
        // No servers are passed. The turn's settings have the bridge, in place of any entry that
        // `install` or `connect` wrote.
        let (cwd, servers) = (&context.binding.cwd, Vec::new());
        match &context.conversation {
            None => drop(agent.new_session(cwd, servers).await?),
            Some(id) => match agent.load_session(id, cwd, servers).await? {
                Err(error)
                    if ["Invalid session identifier", "No previous sessions"]
                        .iter()
                        .any(|sign| error.message.contains(sign)) =>
                {
                    return Err(context.lost(&error.message));
                }
                loaded => drop(loaded?),
            },
        }
        // Gemini keeps replaying a loaded session after it has responded. It answers this call only
        // when the replay is done. Under `autoEdit` it would edit and fetch without any policy.
        agent.set_mode("default").await?;
        let response = agent.prompt(&turn.prompt).await?;
        let by_model = json!(response.meta)["quota"]["model_usage"].take();
        let counts = match (items(&by_model), &response.usage) {
            ([only], Some(usage)) => {
                vec![acp::count(usage, only["model"].as_str().map(str::to_owned))]
            }
            ([], usage) => usage.iter().map(|usage| acp::count(usage, None)).collect(),
            (several, _) => several.iter().map(count_of_model).collect(),
        };
        context.log().usage = counts;
        agent.close().await;
        Ok(())
    }

    async fn after_turn(&self, context: &LaunchContext) -> Result<()> {
        let dir = config_dir(&context.binding, &context.vars)?;
        let conversation = context.log().conversation.clone().or(context.conversation.clone());
        conversation.iter().try_for_each(|id| chats::archive(&dir, id))
    }

    async fn window(&self, context: &LaunchContext) -> Result<Command> {
        let user_settings = GeminiSettings::read(&context.binding, &context.vars)?;
        user_settings.refuse_home_in_workspace(context)?;
        context.conversation.iter().try_for_each(|id| chats::unarchive(&user_settings.dir, id))?;
        let mut command = policy::command(context, &user_settings, false)?;
        carry_into_worktree(context, &user_settings, &mut command)?;
        command.option("--resume", context.conversation.as_deref());
        Ok(command)
    }

    async fn check_policy(&self, context: &LaunchContext) -> Result<Vec<Check>> {
        let is_one_way = is_one_way(&GeminiSettings::read(&context.binding, &context.vars)?, true);
        let cause = "a writer cannot ask to run a command, since Gemini CLI would skip your hooks \
            or edit rules in the mode that can ask";
        let hint = "Use another client for work that needs commands.";
        Ok(Vec::from_iter(is_one_way.then(|| Check::warning("approvals", cause, hint))))
    }

    async fn check(&self, context: &LaunchContext, turn: &TurnInput) -> Result<()> {
        let user_settings = GeminiSettings::read(&context.binding, &context.vars)?;
        let command = turn_command(context, turn, &user_settings)?;
        start_acp(context, &user_settings, command).await?.check().await
    }
}

/// Whether a turn must use the one-way stream, which cannot ask, to keep the user's hooks and rules.
fn is_one_way(user_settings: &GeminiSettings, writes: bool) -> bool {
    Hooks::find(user_settings).rule_out_acp(writes)
        || writes && users_rules::restrict_edits(user_settings)
}

/// Starts Gemini CLI in ACP mode, and deletes the empty, unused conversation that it saves at
/// startup.
async fn start_acp<'a>(
    context: &'a LaunchContext,
    user_settings: &GeminiSettings,
    mut command: Command,
) -> Result<Agent<'a>> {
    let unused = uuid::Uuid::new_v4().to_string();
    let agent =
        Agent::start(context, command.args(["--acp", "--session-id", &unused]), &DIALECT).await;
    chats::delete(&user_settings.dir, &unused)?;
    agent
}

fn turn_command(
    context: &LaunchContext,
    turn: &TurnInput,
    user_settings: &GeminiSettings,
) -> Result<Command> {
    user_settings.check(context)?;
    let mut command = policy::command(context, user_settings, true)?;
    carry_into_worktree(context, user_settings, &mut command)?;

    // Gemini hides any variable that looks secret from its servers, unless the entry names it.
    let passed = BRIDGE_VARS.iter().filter(|name| context.vars.contains_key(**name));
    let env: Map<_, _> = passed.map(|name| (name.to_string(), format!("${name}").into())).collect();
    let mut own = user_settings.user.settings.clone();
    if !own["mcpServers"].is_object() {
        own["mcpServers"] = json!({});
    }
    own["mcpServers"]["crewline"] = json!({ "command": turn.bridge, "args": ["mcp"], "env": env });
    if !context.writes() {
        own["hooksConfig"] = Hooks::find(user_settings).only_guards(&own["hooksConfig"]);
        command.option("--allowed-mcp-server-names", Some("crewline"));
    }
    command.var("GEMINI_CLI_HOME", home::make(context, user_settings, &own)?.to_string_lossy());
    Ok(command)
}

/// Gives a worktree the trust of its source checkout, and the account variables from the source's
/// `.env`.
fn carry_into_worktree(
    context: &LaunchContext,
    user_settings: &GeminiSettings,
    command: &mut Command,
) -> Result<()> {
    if context.binding.worktree.is_some() && user_settings.is_trusted(context)? {
        command.args(["--skip-trust"]);
        let dotenv = user_settings.extra_dotenv_vars(&context.vars).into_iter();
        command
            .vars
            .extend(dotenv.filter(|(name, _)| matches_any(ACCOUNT_VARS.split_whitespace(), name)));
    }
    Ok(())
}

fn count_of_model(used: &serde_json::Value) -> TokenUsage {
    TokenUsage {
        model: used["model"].as_str().map(str::to_owned),
        input: used["token_count"]["input_tokens"].as_i64(),
        output: used["token_count"]["output_tokens"].as_i64(),
        ..TokenUsage::default()
    }
}
