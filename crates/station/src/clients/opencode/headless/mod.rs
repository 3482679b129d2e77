//! opencode, over the Agent Client Protocol, in a session whose rules and model Crewline sets.

mod config;
mod model;
mod rules;
mod server;
mod session;
mod shell;

use std::path::Path;
use std::time::Duration;

use async_trait::async_trait;
use crewline_protocol::ops::ClientAccount;
use crewline_protocol::{Code, Error, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use self::config::{CONTENT, OpencodeConfig};
use self::rules::Rule;
use self::server::OpencodeServer;
use super::{Flavor, Fork, blockers};
use crate::client::headless::Binding;
use crate::client::headless::acp::{Agent, Dialect};
use crate::client::headless::adapter::{Adapter, Command, Driver, LaunchContext, TurnInput, merge};
use crate::client::headless::approvals::Approvals;
use crate::client::headless::turn_log::{items, text};
use crate::home::folder;
use crate::sys::files::make_private;
use crate::sys::process::Vars;

pub const fn adapter<F: Fork>() -> Adapter {
    Adapter {
        always_writes: None,
        can_confine: false,
        runs_elsewhere: false,
        project_files: F::FLAVOR.project_files,
        approvals: Approvals::WithoutReasons,
        driver: &const { OpencodeDriver(F::FLAVOR) },
    }
}

const DIALECT: Dialect =
    Dialect { denial_markers: &["specified a rule", "unavailable tool"], ..Dialect::STANDARD };

/// How often a running turn's usage is read, so that a turn which is stopped is still counted.
const USAGE_INTERVAL: Duration = Duration::from_secs(2);

struct OpencodeDriver(&'static Flavor);

/// A running opencode, with the agent, rules and model that the user's window would use.
struct RunningOpencode<'a> {
    agent: Agent<'a>,
    server: OpencodeServer,
    /// The name of the user's agent.
    mode: String,
    /// The user's rules, within the agent's mode.
    rules: Vec<Rule>,
    model: Result<String>,
    /// Keys that opencode turned out to need.
    more_vars: Vars,
}

#[async_trait]
impl Driver for OpencodeDriver {
    fn account_vars(&self, binding: &Binding, all: &Vars) -> Vec<String> {
        let config =
            OpencodeConfig::read(self.0, binding, all).map(|it| it.merged()).unwrap_or_default();
        model::vars(self.0, binding, &config, all)
    }

    async fn account(&self, context: &LaunchContext) -> Result<ClientAccount> {
        let config = read_config(self.0, context)?.merged();
        Ok(model::describe(self.0, &context.binding, &config, &context.vars))
    }

    async fn run_turn(&self, context: &LaunchContext, turn: &TurnInput) -> Result<()> {
        let config = read_config(self.0, context)?;
        let mut command = command(self.0, context, &config, Some(turn))?;
        let mut prompt = turn.prompt.clone();
        let is_outside = !context.writes() && config.has_project_plugins();
        if is_outside {
            // Run in an empty folder, since opencode imports the plugins of the project that it
            // runs in.
            let empty = context.scratch.with_file_name("empty");
            make_private(&empty)?;
            command.cwd = Some(empty);
            let project = context.binding.cwd.display();
            prompt += &format!("The project is in {project}. Give tools absolute paths in it.\n");
        }
        let dir = command.cwd.clone().unwrap_or(context.binding.cwd.clone());
        let RunningOpencode { mut agent, server, mode, mut rules, model, .. } =
            RunningOpencode::start(self.0, context, command).await?;
        let model = model?;
        if is_outside {
            let (project, root) =
                (context.project(), server.get("/path").await?["worktree"].take());
            let base = folder::checkout(&project).unwrap_or("/".into());
            let prefix = path_between(Path::new(text(&root)), &base);
            rules = rules::from_outside(rules, &project.to_string_lossy(), &prefix);
        }

        let before = session::open(context, &server, &dir, &rules).await?;
        let id = text(&before["id"]);
        agent.load_session(id, &dir, Vec::new()).await??;
        agent.on_approval(shell::allow);
        agent.set_mode(&mode).await?;
        agent.set_model(&model).await?;
        let read_usage = async || {
            if let Ok(now) = server.get(&format!("/session/{id}")).await {
                context.log().usage = vec![session::usage_between(&before, &now, &model)];
            }
        };
        let keep_reading = async {
            loop {
                tokio::time::sleep(USAGE_INTERVAL).await;
                read_usage().await;
                let status = server.get("/session/status").await.unwrap_or_default();
                if let Some(limit) = blockers::in_status(&status[id], jiff::Timestamp::now()) {
                    context.log().blocker = Some(limit);
                    break Err(Error::new(Code::ClientFailed, text(&status[id]["message"])));
                }
            }
        };
        let ended = tokio::select! {
            ended = agent.prompt(&prompt) => ended.map(drop),
            limited = keep_reading => limited,
        };
        read_usage().await;
        agent.close().await;
        ended
    }

    async fn window(&self, context: &LaunchContext) -> Result<Command> {
        let config = read_config(self.0, context)?;
        let RunningOpencode { agent, rules, model, more_vars, .. } =
            RunningOpencode::start(self.0, context, command(self.0, context, &config, None)?)
                .await?;
        agent.close().await;
        if let Some(id) = &context.conversation {
            session::clear_parent(context, id).await?;
        }
        // The name is random, because a project could add rules to an agent whose name it knew.
        let name = format!("crewline-{:08x}", fastrand::u32(..));
        let agent =
            json!({ "mode": "primary", "model": model?, "permission": rules::as_config(&rules) });
        let mut content = config.with_project_loaded();
        merge(&mut content, json!({ "agent": { &name: agent } }));
        let mut command = Command { vars: more_vars, ..Command::of(["--agent", &name]) };
        command
            .var(&self.0.var(CONTENT), content.to_string())
            .option("--session", context.conversation.as_deref());
        Ok(command)
    }

    async fn check(&self, context: &LaunchContext, _: &TurnInput) -> Result<()> {
        let command = command(self.0, context, &read_config(self.0, context)?, None)?;
        let RunningOpencode { agent, model, .. } =
            RunningOpencode::start(self.0, context, command).await?;
        agent.check().await.and(model.map(drop))
    }
}

impl<'a> RunningOpencode<'a> {
    async fn start(
        flavor: &'static Flavor,
        context: &'a LaunchContext,
        mut command: Command,
    ) -> Result<Self> {
        let (running, missing) = Self::start_once(flavor, context, command.clone()).await?;
        if missing.is_empty() {
            return Ok(running);
        }
        // Restart with the missing keys. opencode's built-in catalogue names keys that none of the
        // user's files mention.
        running.agent.close().await;
        command.vars.extend(missing.clone());
        Ok(Self { more_vars: missing, ..Self::start_once(flavor, context, command).await?.0 })
    }

    /// Starts opencode. Also returns the withheld keys that it needs for the user's first choice of
    /// model.
    async fn start_once(
        flavor: &'static Flavor,
        context: &'a LaunchContext,
        mut command: Command,
    ) -> Result<(Self, Vars)> {
        let server = OpencodeServer::for_command(flavor, &mut command)?;
        let agent = Agent::start(context, &command, &DIALECT).await?;
        let mut config = server.get("/config").await?;
        let agents = server.get("/agent").await?;
        let is_primary = |it: &&Value| it["mode"] != "subagent" && it["hidden"] != true;
        let user_agent =
            items(&agents).iter().find(|it| it["name"] == model::agent_name(flavor, &config));
        let user_agent =
            user_agent.or(items(&agents).iter().find(is_primary)).unwrap_or(&Value::Null);
        let rules = Vec::<Rule>::deserialize(&user_agent["permission"]).map_err(|cause| {
            Error::new(
                Code::ClientFailed,
                format!("{} did not list its agent's rules: {cause}", flavor.profile.title),
            )
        })?;
        let mode = text(&user_agent["name"]).to_owned();
        config["default_agent"] = mode.as_str().into();

        let chosen = model::chosen(flavor, &context.binding, &config, &context.vars);
        let mut available = server.get("/config/providers").await?;
        let model = model::choose(flavor, &chosen, &available);
        // A provider that the config mentions is listed as available even without its key.
        let mut providers = available["providers"].take();
        if model.as_ref().ok().is_none_or(|model| chosen.first().is_some_and(|it| it != model)) {
            providers = server.get("/provider").await?["all"].take();
        }
        let is_wanted = |it: &&Value| {
            chosen.is_empty() || chosen.iter().any(|model| it["id"] == model::provider_of(model))
        };
        let names = items(&providers).iter().filter(is_wanted).flat_map(|it| items(&it["env"]));
        let names: Vec<_> = names.map(|it| text(it).to_owned()).collect();
        let mut missing = context.inherited.withheld_matching(&names)?;
        missing.retain(|name, _| !context.vars.contains_key(name));
        let rules =
            rules::within_mode(flavor, &rules, context.writes(), &context.hidden_home().folders());
        Ok((Self { agent, server, mode, rules, model, more_vars: Vars::new() }, missing))
    }
}

fn read_config(flavor: &'static Flavor, context: &LaunchContext) -> Result<OpencodeConfig> {
    context.ensure_home_hidden(&context.project())?;
    OpencodeConfig::read(flavor, &context.binding, &context.vars)
}

/// Builds the `opencode acp` command. Without a turn, opencode is only asked about its settings,
/// and runs nothing of the project's.
fn command(
    flavor: &'static Flavor,
    context: &LaunchContext,
    config: &OpencodeConfig,
    turn: Option<&TurnInput>,
) -> Result<Command> {
    let mut command = Command::of(["acp"]);
    command
        .vars
        .extend(flavor.turn_vars.iter().map(|(name, value)| (name.to_string(), value.to_string())));
    let mut content = if context.writes() && turn.is_some() {
        let mut content = config.with_project_loaded();
        content["shell"] = shell::write(flavor, context, config.merged()["shell"].as_str())?.into();
        // These run the project's own tools and their settings, which the writer can edit.
        (content["formatter"], content["lsp"]) = (false.into(), false.into());
        content
    } else {
        command.var(&flavor.var("DISABLE_PROJECT_CONFIG"), "1");
        config.with_project_disabled()
    };
    // A denial would otherwise end the turn with no answer.
    merge(
        &mut content,
        json!({ "share": "disabled", "experimental": { "continue_loop_on_deny": true } }),
    );
    if let Some(turn) = turn {
        let bridge = json!({ "type": "local", "command": [turn.bridge, "mcp"], "enabled": true });
        merge(&mut content, json!({ "mcp": { "crewline": bridge } }));
    }
    command.var(&flavor.var(CONTENT), content.to_string());
    Ok(command)
}

/// The relative path from one folder to another, ending in a slash unless they are the same.
fn path_between(from: &Path, to: &Path) -> String {
    let (ups, common) =
        from.ancestors().enumerate().find(|(_, it)| to.starts_with(it)).unwrap_or((0, from));
    let down =
        to.strip_prefix(common).unwrap_or(to).iter().map(|part| format!("{}/", part.display()));
    "../".repeat(ups) + &down.collect::<String>()
}
