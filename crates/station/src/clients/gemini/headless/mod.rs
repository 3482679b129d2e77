//! Gemini CLI, over the Agent Client Protocol.

mod chats;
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
use self::settings::{Settings, config_dir};
use crate::client::headless::Binding;
use crate::client::headless::acp::{self, Agent, Dialect};
use crate::client::headless::adapter::{
    Adapter, Command, Driver, Setting, TurnSetting, endpoint_of,
};
use crate::client::headless::environment::BRIDGE_VARS;
use crate::client::headless::turn_log::{Count, items, text};
use crate::client::headless::variables::{matches_any, named_in, patterns};
use crate::sys::process::Vars;

pub const ADAPTER: Adapter = Adapter {
    always_writes: None,
    can_confine: false,
    runs_elsewhere: false,
    project_files: &[".gemini", ".env"],
    driver: &Gemini,
};

const DIALECT: Dialect =
    Dialect { denial_signs: &["denied by policy"], log_signs: &["[STARTUP]"], moved_session: None };

const ACCOUNT_VARS: &str = "GEMINI_* GOOGLE_API_KEY GOOGLE_APPLICATION_CREDENTIALS GOOGLE_CLOUD_* \
    GOOGLE_GEMINI_* GOOGLE_GENAI_* GOOGLE_VERTEX_* CLOUDSDK_*";

struct Gemini;

#[async_trait]
impl Driver for Gemini {
    fn account_vars(&self, binding: &Binding, all: &Vars) -> Vec<String> {
        let mut names = patterns(ACCOUNT_VARS);
        for layer in Settings::read(binding, all).iter().flat_map(Settings::layers) {
            // Any text in a setting can be `$NAME`.
            let sections = ["security", "model", "modelConfigs", "proxy"];
            names.extend(sections.iter().flat_map(|it| named_in(&layer.settings[it].to_string())));
        }
        names
    }

    async fn account(&self, setting: &Setting) -> Result<ClientAccount> {
        let users = Settings::read(&setting.binding, &setting.vars)?;
        users.check(setting)?;
        policy::command(setting, &users, true)?;
        let mut vars = users.dotenv_beyond(&setting.vars);
        vars.extend(setting.vars.clone());
        let (provider, url, login) = match text(users.get("/security/auth/selectedType")) {
            "oauth-personal" => (Some("Google"), "CODE_ASSIST_ENDPOINT", Some("your Google login")),
            "vertex-ai" => (Some("Google Vertex AI"), "GOOGLE_VERTEX_BASE_URL", None),
            "gemini-api-key" => {
                (Some("Google"), "GOOGLE_GEMINI_BASE_URL", Some("your Gemini API key"))
            }
            _ => (None, "GOOGLE_GEMINI_BASE_URL", None),
        };
        let model = setting.binding.model.as_ref().or(vars.get("GEMINI_MODEL")).map(String::as_str);
        Ok(ClientAccount {
            provider: provider.map(str::to_owned),
            endpoint: vars.get(url).and_then(|url| endpoint_of(url)),
            login: login.map(str::to_owned),
            model: model.or(users.get("/model/name").as_str()).map(str::to_owned),
        })
    }

    async fn run_turn(&self, setting: &Setting, turn: &TurnSetting) -> Result<()> {
        let users = Settings::read(&setting.binding, &setting.vars)?;
        let hooks = Hooks::find(&users);
        let command = turn_command(setting, turn, &users, &hooks)?;
        setting.conversation.iter().try_for_each(|id| chats::bring_back(&users.dir, id))?;
        if hooks.rule_out_acp(setting.writes())
            || setting.writes() && users_rules::restrict_edits(&users)
        {
            return stream::run_turn(setting, command, &turn.prompt).await;
        }

        let mut agent = start_acp(setting, &users, command).await?;
        // Its settings have the bridge, in place of any entry that `install` or `connect` wrote.
        let (cwd, servers) = (&setting.binding.cwd, Vec::new());
        match &setting.conversation {
            None => drop(agent.new_session(cwd, servers).await?),
            Some(id) => match agent.load_session(id, cwd, servers).await? {
                Err(error)
                    if ["Invalid session identifier", "No previous sessions"]
                        .iter()
                        .any(|sign| error.message.contains(sign)) =>
                {
                    return Err(setting.lost(&error.message));
                }
                loaded => drop(loaded?),
            },
        }
        // It goes on replaying a loaded session after it has answered, and answers this after that.
        agent.set_mode(if setting.writes() { "autoEdit" } else { "default" }).await?;
        let response = agent.prompt(&turn.prompt).await?;
        let by_model = json!(response.meta)["quota"]["model_usage"].take();
        let counts = match (items(&by_model), &response.usage) {
            ([only], Some(usage)) => {
                vec![acp::count(usage, only["model"].as_str().map(str::to_owned))]
            }
            ([], usage) => usage.iter().map(|usage| acp::count(usage, None)).collect(),
            (several, _) => several.iter().map(count_of_model).collect(),
        };
        setting.log().usage = counts;
        agent.close().await;
        Ok(())
    }

    async fn after_turn(&self, setting: &Setting) -> Result<()> {
        let dir = config_dir(&setting.binding, &setting.vars)?;
        let conversation = setting.log().conversation.clone().or(setting.conversation.clone());
        conversation.iter().try_for_each(|id| chats::put_away(&dir, id))
    }

    async fn window(&self, setting: &Setting) -> Result<Command> {
        let users = Settings::read(&setting.binding, &setting.vars)?;
        users.refuse_home_in_workspace(setting)?;
        setting.conversation.iter().try_for_each(|id| chats::bring_back(&users.dir, id))?;
        let mut command = policy::command(setting, &users, false)?;
        carry_into_worktree(setting, &users, &mut command)?;
        command.option("--resume", setting.conversation.as_deref());
        Ok(command)
    }

    async fn check(&self, setting: &Setting, turn: &TurnSetting) -> Result<()> {
        let users = Settings::read(&setting.binding, &setting.vars)?;
        let command = turn_command(setting, turn, &users, &Hooks::find(&users))?;
        start_acp(setting, &users, command).await?.check().await
    }
}

/// As it starts, Gemini CLI saves an empty conversation that ACP never uses.
async fn start_acp<'a>(
    setting: &'a Setting,
    users: &Settings,
    mut command: Command,
) -> Result<Agent<'a>> {
    let unused = uuid::Uuid::new_v4().to_string();
    let agent =
        Agent::start(setting, command.args(["--acp", "--session-id", &unused]), &DIALECT).await;
    chats::delete(&users.dir, &unused)?;
    agent
}

fn turn_command(
    setting: &Setting,
    turn: &TurnSetting,
    users: &Settings,
    hooks: &Hooks,
) -> Result<Command> {
    users.check(setting)?;
    let mut command = policy::command(setting, users, true)?;
    carry_into_worktree(setting, users, &mut command)?;

    // Gemini keeps from its servers any variable that looks secret, unless it is named here.
    let passed = BRIDGE_VARS.iter().filter(|name| setting.vars.contains_key(**name));
    let env: Map<_, _> = passed.map(|name| (name.to_string(), format!("${name}").into())).collect();
    let mut own = users.user.settings.clone();
    if !own["mcpServers"].is_object() {
        own["mcpServers"] = json!({});
    }
    own["mcpServers"]["crewline"] = json!({ "command": turn.bridge, "args": ["mcp"], "env": env });
    if !setting.writes() {
        own["hooksConfig"] = hooks.only_guards(&own["hooksConfig"]);
        command.option("--allowed-mcp-server-names", Some("crewline"));
    }
    command.var("GEMINI_CLI_HOME", home::make(setting, users, &own)?.to_string_lossy());
    Ok(command)
}

/// A worktree gets its source's trust, and the account that the source's `.env` chooses.
fn carry_into_worktree(setting: &Setting, users: &Settings, command: &mut Command) -> Result<()> {
    if setting.binding.worktree.is_some() && users.is_trusted(setting)? {
        command.args(["--skip-trust"]);
        let dotenv = users.dotenv_beyond(&setting.vars).into_iter();
        command
            .vars
            .extend(dotenv.filter(|(name, _)| matches_any(ACCOUNT_VARS.split_whitespace(), name)));
    }
    Ok(())
}

fn count_of_model(used: &serde_json::Value) -> Count {
    Count {
        model: used["model"].as_str().map(str::to_owned),
        input: used["token_count"]["input_tokens"].as_i64(),
        output: used["token_count"]["output_tokens"].as_i64(),
        ..Count::default()
    }
}
