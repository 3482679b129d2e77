//! Running any agent that speaks the Agent Client Protocol, inside Crewline's sandbox.
//!
//! Nothing is known of such an agent's own restrictions, and many run commands without asking.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use async_trait::async_trait;
use crewline_protocol::ops::{ClientAccount, OpName, PermissionRequest};
use crewline_protocol::{Code, Error, Result};
use serde_json::Value;

use super::Binding;
use super::acp::{self, Agent, Dialect};
use super::adapter::{Adapter, Driver, LaunchContext, TurnInput, endpoint_of};
use super::approvals::{Approvals, plain_edits};
use super::relay::{RELAY_VAR, Relay};
use super::turn_log::{items, text};
use super::variables::matches_any;
use crate::home::folder;
use crate::project;
use crate::sandbox::{self, Access, Sandbox, Sandboxed};
use crate::sys::files::{in_home, make_private};
use crate::sys::process::{RUN_VAR, Vars};

/// The fields are those of an entry in `config.toml`.
pub struct SandboxedAgent {
    pub command: &'static [&'static str],
    pub state: &'static [&'static str],
    pub env: &'static [&'static str],
    pub ports: &'static [u16],
}

impl SandboxedAgent {
    pub const fn adapter(&'static self, project_files: &'static [&'static str]) -> Adapter {
        Adapter {
            always_writes: Some("Crewline cannot tell which of its tools change things"),
            can_confine: false,
            runs_elsewhere: false,
            project_files,
            approvals: Approvals::WithoutReasons,
            driver: self,
        }
    }

    /// The URLs in the variables of its account.
    fn urls<'a>(&self, context: &'a LaunchContext) -> impl Iterator<Item = &'a String> {
        let names = self.account_vars(&context.binding, &context.vars);
        let of_account = context.vars.iter().filter(move |(name, _)| matches_any(&names, name));
        of_account.map(|(_, value)| value).filter(|value| value.starts_with("http"))
    }

    fn state_paths(&self, context: &LaunchContext) -> Result<Vec<PathBuf>> {
        let paths = Vec::from_iter(self.state.iter().map(|path| in_home(path, &context.vars)));
        let home = folder::resolved(&in_home("~/", &context.vars));
        if let Some(path) = paths.iter().find(|path| home.starts_with(folder::resolved(path))) {
            let cause = format!(
                "`state` of [clients.{}] has {}, which holds your whole home folder",
                context.client.id,
                path.display()
            );
            return Err(
                Error::new(Code::InvalidConfig, cause).hint("Name only the agent's own folders.")
            );
        }
        Ok(paths)
    }

    fn sandboxed(
        &self,
        context: &LaunchContext,
        bridge: &Path,
        relay_port: Option<u16>,
    ) -> Result<Sandboxed> {
        let (top, access, state) =
            (context.project(), &context.commands, self.state_paths(context)?);
        context.ensure_home_hidden(&top)?;
        // An earlier turn could have replaced its subfolder, to get another folder to write in.
        let cwd = &context.binding.cwd;
        if cwd
            .ancestors()
            .take_while(|it| folder::checkout(it.parent().unwrap_or(it)).is_some())
            .any(Path::is_symlink)
        {
            return Err(Error::file("enter", cwd, "a link has replaced the agent's folder"));
        }
        state.iter().filter(|path| !path.exists()).try_for_each(|path| make_private(path))?;
        let mut hidden = sandbox::credential_files(&context.vars);
        hidden.extend(access.logins.iter().cloned());
        hidden.retain(|path| !state.contains(path));
        hidden.extend(context.hidden_home().folders());
        // The first two decide what runs outside the sandbox. A link could lead to a hidden file.
        let read_only = [".git", project::FILE]
            .map(|name| top.join(name))
            .into_iter()
            .filter(|it| !it.is_symlink());
        let read_only = read_only
            .chain([bridge.to_owned(), context.program.clone()])
            .chain(access.repository.clone());

        let writable = state.iter().chain(&access.writable).chain([&top]);
        let mut rules = Vec::from_iter(writable.map(|path| (path.clone(), Access::Write)));
        rules.extend(read_only.map(|path| (path, Access::Read)));
        rules.extend(hidden.into_iter().map(|path| (path, Access::Hidden)));
        let mut local_ports = BTreeSet::from_iter(self.ports.iter().copied().chain(relay_port));
        local_ports.extend(self.urls(context).filter_map(|url| loopback_port(url)));
        let sandbox = Sandbox {
            rules,
            has_network: true,
            local_ports,
            is_interactive: true,
            program: bridge.to_owned(),
        };

        let mut vars = context.vars.clone();
        vars.retain(|name, _| !name.starts_with("CREWLINE_") || name == RUN_VAR);
        vars.extend(access.vars.clone());
        let program = context.program.to_string_lossy();
        let words =
            Vec::from_iter([&*program].into_iter().chain(self.command[1..].iter().copied()));
        sandbox.command(&words, &context.binding.cwd, &vars, &context.vars)
    }
}

#[async_trait]
impl Driver for SandboxedAgent {
    fn program(&self) -> Option<&str> {
        self.command.first().copied()
    }

    fn is_sandboxed(&self) -> bool {
        true
    }

    fn account_vars(&self, binding: &Binding, _: &Vars) -> Vec<String> {
        let own = format!("{}_*", binding.client.as_str().to_uppercase().replace('-', "_"));
        self.env.iter().map(ToString::to_string).chain([own]).collect()
    }

    async fn account(&self, context: &LaunchContext) -> Result<ClientAccount> {
        sandbox::check(&context.vars).await?;
        context.ensure_home_hidden(&context.project())?;
        self.state_paths(context)?;
        let endpoint = self.urls(context).find_map(|url| endpoint_of(url));
        Ok(ClientAccount {
            endpoint,
            model: context.binding.model.clone(),
            ..ClientAccount::default()
        })
    }

    async fn run_turn(&self, context: &LaunchContext, turn: &TurnInput) -> Result<()> {
        let (relay, bridge) =
            (Relay::start(context, turn).await?, folder::resolved(turn.bridge.as_ref()));
        let mut sandboxed = self.sandboxed(context, &bridge, Some(relay.port))?;
        let mut agent =
            Agent::greet(context.start_sandboxed(&mut sandboxed)?, &Dialect::STANDARD).await?;
        let is_plain_edit = plain_edits(context, &[]);
        agent.allow_unasked(move |request| is_plain_edit(request) || is_crewline_tool(request));
        let session = agent
            .open_session(acp::server(&bridge, &["mcp"], vec![(RELAY_VAR, &relay.address)]))
            .await?;
        if let Some(model) = &context.binding.model {
            choose_model(&mut agent, &session, model).await?;
        }
        let usage = agent.prompt_past_denials(&turn.prompt).await?.usage;
        context
            .log()
            .usage
            .extend(usage.map(|usage| acp::count(&usage, context.binding.model.clone())));
        let was_refused = agent.was_refused();
        agent.close().await;
        let mut log = context.log();
        // Kimi Code ends its turn in the same way when a model request has failed.
        if log.last_message.is_none() && !was_refused {
            log.failed("it ended its turn with no message, as after a failed request; its own log may say why");
        }
        Ok(())
    }

    async fn check(&self, context: &LaunchContext, _: &TurnInput) -> Result<()> {
        let bridge = std::env::current_exe().map_err(Error::internal)?;
        let mut sandboxed = self.sandboxed(context, &bridge, None)?;
        Agent::greet(context.start_sandboxed(&mut sandboxed)?, &Dialect::STANDARD)
            .await?
            .check()
            .await
    }
}

/// Sets the model through the session's option for it, if the agent lists one.
async fn choose_model(agent: &mut Agent<'_>, session: &Value, model: &str) -> Result<()> {
    let Some(option) = items(&session["configOptions"]).iter().find(|it| it["category"] == "model")
    else {
        return agent.set_model(model).await;
    };
    let named = items(&option["options"]).iter().find(|it| it["name"] == model);
    agent.set_option(text(&option["id"]), named.map_or(model, |it| text(&it["value"]))).await
}

/// Whether a request is for one of Crewline's tools. Agents join the server's name to the tool's in
/// several ways, and give the result as the call's title.
fn is_crewline_tool(request: &PermissionRequest) -> bool {
    const SEPARATORS: [char; 5] = ['_', '-', '/', '.', ':'];
    let title =
        request.details.as_deref().and_then(|details| details.lines().next()).unwrap_or_default();
    let tool =
        title.trim_start_matches("mcp").trim_start_matches(SEPARATORS).strip_prefix("crewline");
    let tool = tool.map(|it| it.trim_start_matches(SEPARATORS));
    request.tool == "other" && OpName::ALL.iter().any(|op| Some(op.as_str()) == tool)
}

fn loopback_port(url: &str) -> Option<u16> {
    let url = reqwest::Url::parse(url).ok()?;
    url.port_or_known_default()
        .filter(|_| matches!(url.host_str(), Some("localhost" | "127.0.0.1")))
}
