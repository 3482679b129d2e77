//! Running Codex headless, through an app-server that is started for the turn.
//!
//! The app-server loads the user's settings, rules and login as it does for a window. Crewline
//! reads the effective settings from it, and gives the thread a permission profile derived from the
//! user's.

mod account;
mod confined;
mod events;
mod home_rules;
mod no_sandbox;
mod overrides;
mod path_rules;
mod permissions;
mod reader;

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use crewline_protocol::ops::ClientAccount;
use crewline_protocol::{Code, Error, Result};
use serde_json::{Value, json};
use toml_edit::DocumentMut;

use self::events::Events;
use super::install::CONFIG;
use crate::client::headless::Binding;
use crate::client::headless::adapter::{Adapter, Command, Driver, LaunchContext, TurnInput};
use crate::client::headless::approvals::Approvals;
use crate::client::headless::rpc::Rpc;
use crate::client::headless::turn_log::text;
use crate::home::config::not_toml;
use crate::sys::files::read_optional;
use crate::sys::process::{Vars, var};

pub const ADAPTER: Adapter = Adapter {
    always_writes: None,
    can_confine: true,
    runs_elsewhere: false,
    project_files: &[".codex"],
    approvals: Approvals::WithoutReasons,
    driver: &Codex,
};

/// The variable with an API key for a machine with no login. Only `codex exec` reads it
/// automatically.
const KEY_VAR: &str = "CODEX_API_KEY";

struct Codex;

/// An app-server that is ready for a thread.
struct CodexServer<'a> {
    rpc: Rpc<'a, Events>,
    /// The settings in force in the agent's folder.
    config: Value,
}

#[async_trait]
impl Driver for Codex {
    fn account_vars(&self, binding: &Binding, all: &Vars) -> Vec<String> {
        account::vars(&binding.cwd, all)
    }

    async fn account(&self, context: &LaunchContext) -> Result<ClientAccount> {
        let (server, login) = CodexServer::signed_in(context).await?;
        permissions::for_thread(context, &server.config)?;
        let account = account::describe(&server.config, &login, context);
        server.rpc.connection.close().await;
        Ok(account)
    }

    async fn run_turn(&self, context: &LaunchContext, turn: &TurnInput) -> Result<()> {
        let (mut server, _) = CodexServer::signed_in(context).await?;
        let thread = server.open_thread(context, turn).await?;
        server.rpc.handler.thread.clone_from(&thread);
        server.rpc.handler.cwd.clone_from(&context.binding.cwd);
        let input = json!([{ "type": "text", "text": turn.prompt }]);
        server.rpc.call("turn/start", json!({ "threadId": thread, "input": input })).await?;
        context.log().conversation = Some(thread.clone());
        while !server.rpc.handler.has_ended {
            server.rpc.receive().await?;
        }
        events::read_denials(&server.rpc.handler.rollout, &mut context.log());
        // If this fails, `after_turn` tries again.
        let is_archived = server.set_archived(&thread, true).await.unwrap_or(false);
        context.log().is_archived = is_archived;
        server.rpc.connection.close().await;
        Ok(())
    }

    async fn after_turn(&self, context: &LaunchContext) -> Result<()> {
        let thread = {
            let log = context.log();
            let thread = log.conversation.clone().or(context.conversation.clone());
            thread.filter(|_| !log.is_archived && !log.is_lost && !context.is_confined)
        };
        let Some(thread) = thread else { return Ok(()) };
        let mut server = CodexServer::start(context, &[]).await?;
        server.set_archived(&thread, true).await?;
        server.rpc.connection.close().await;
        Ok(())
    }

    async fn window(&self, context: &LaunchContext) -> Result<Command> {
        let mut server = CodexServer::start(context, &[]).await?;
        // These flags also keep the window off the shared daemon, which has another terminal's
        // variables and would hold the thread for a minute after the window closes.
        let mut config = permissions::for_thread(context, &server.config)?;
        if context.writes() {
            config["approval_policy"] = overrides::approval_policy(context, &server.config);
        }
        let mut command = overrides::as_flags(&config);
        let model = context.binding.model.as_deref().or(server.config["model"].as_str());
        command.option("--model", model);
        if let Some(thread) = &context.conversation {
            server.set_archived(thread, false).await?;
            command.args(["resume", "--", thread]);
        }
        server.rpc.connection.close().await;
        Ok(command)
    }

    async fn check(&self, context: &LaunchContext, turn: &TurnInput) -> Result<()> {
        let (mut server, _) = CodexServer::signed_in(context).await?;
        // The app-server validates the whole request before it fails to find the thread.
        let opened = server.open_thread(context, turn).await;
        server.rpc.connection.close().await;
        if context.log().is_lost { Ok(()) } else { opened.map(drop) }
    }
}

impl<'a> CodexServer<'a> {
    async fn start(context: &'a LaunchContext, flags: &[&str]) -> Result<Self> {
        let mut command = Command::of(["app-server"]);
        command.args.extend(flags.iter().map(ToString::to_string));
        // The app-server's log is parsed for denials, so it must have no color codes.
        command.var("NO_COLOR", "1");
        if context.is_confined {
            let path = own_config(&context.vars).unwrap_or_default();
            confined::restrict(context, &mut command, &path, &parse(&path)?)?;
        }
        let mut connection = context.start(&command)?;
        connection.on_stderr = events::read_log;
        connection.log_markers = &["Codex will use the bundled bubblewrap"];
        let mut rpc = Rpc::new(connection, Events::default());
        let client = json!({ "name": "crewline", "version": env!("CARGO_PKG_VERSION") });
        let capabilities = json!({ "experimentalApi": true });
        rpc.call("initialize", json!({ "clientInfo": client, "capabilities": capabilities }))
            .await?;
        rpc.notify("initialized");

        let cwd = command.cwd.as_ref().unwrap_or(&context.binding.cwd);
        let mut config = rpc.call("config/read", json!({ "cwd": cwd })).await?["config"].take();
        if !context.is_confined
            && context.binding.missing_from_worktree(".codex/config.toml").is_some()
        {
            // The worktree lacks settings that Git does not track, so use those of the user's
            // checkout.
            let source = json!({ "cwd": context.binding.user_checkout() });
            let servers = config["mcp_servers"].take();
            config = rpc.call("config/read", source).await?["config"].take();
            config["mcp_servers"] = servers;
        }
        Ok(Self { rpc, config })
    }

    /// Starts an app-server that is signed in, and also returns its report of the login.
    async fn signed_in(context: &'a LaunchContext) -> Result<(Self, Value)> {
        let mut server = Self::start(context, &[]).await?;
        // Codex contacts OpenAI to describe a ChatGPT login. A failure there need not stop a turn.
        let Ok(mut login) = server.rpc.try_call("account/read", json!({})).await? else {
            return Ok((server, json!({ "type": "unknown" })));
        };
        if !login["account"].is_null() || login["requiresOpenaiAuth"] != true {
            return Ok((server, login["account"].take()));
        }
        server.rpc.connection.close().await;
        let key = var(&context.vars, KEY_VAR).ok_or_else(|| {
            Error::new(Code::AccountUnclear, "Codex is not signed in")
                .hint(format!("Run `codex login`, or set {KEY_VAR}."))
        })?;
        // Keep the key in the app-server's memory, so that it does not become the user's saved
        // login.
        let in_memory = ["-c", r#"cli_auth_credentials_store="ephemeral""#];
        let mut server = Self::start(context, &in_memory).await?;
        server.rpc.call("account/login/start", json!({ "type": "apiKey", "apiKey": key })).await?;
        Ok((server, json!({ "type": KEY_VAR })))
    }

    /// Starts or resumes the thread, and returns its id.
    ///
    /// The request names no folder, because Codex would then mark that folder as trusted.
    async fn open_thread(&mut self, context: &LaunchContext, turn: &TurnInput) -> Result<String> {
        let mut request = overrides::for_thread(context, turn, &self.config)?;
        if !context.is_confined && !self.has_sandbox(context).await? {
            no_sandbox::restrict(&mut request, context, &self.config)?;
        }
        let opened = match &context.conversation {
            None => self.rpc.call("thread/start", request).await?,
            Some(thread) => {
                self.set_archived(thread, false).await?;
                (request["threadId"], request["excludeTurns"]) = (json!(thread), json!(true));
                // A thread would otherwise keep the provider that it began with.
                request["modelProvider"] = account::provider(&self.config).into();
                let gone = ["no rollout found", "invalid session id", "model provider"];
                match self.rpc.try_call("thread/resume", request).await? {
                    Err(error) if gone.iter().any(|sign| error.message.contains(sign)) => {
                        return Err(context.lost(&error.message));
                    }
                    opened => opened?,
                }
            }
        };
        if opened["activePermissionProfile"]["id"] != permissions::PROFILE {
            let cause = "Codex did not take Crewline's permission profile";
            let hint =
                format!("An administrator's requirements must allow `{}`.", permissions::PROFILE);
            return Err(Error::new(Code::CannotRestrict, cause).hint(hint));
        }
        self.rpc.handler.rollout = text(&opened["thread"]["path"]).into();
        self.rpc.handler.model = opened["model"].as_str().map(str::to_owned);
        Ok(text(&opened["thread"]["id"]).to_owned())
    }

    /// Whether Codex can make its sandbox here. It brings a bubblewrap of its own.
    async fn has_sandbox(&mut self, context: &LaunchContext) -> Result<bool> {
        if crate::sandbox::check(&context.vars).await.is_ok() {
            return Ok(true);
        }
        let probe =
            json!({ "command": ["/bin/sh", "-c", ":"], "sandboxPolicy": { "type": "readOnly" } });
        Ok(self.rpc.try_call("command/exec", probe).await?.is_ok_and(|ran| ran["exitCode"] == 0))
    }

    /// Archives or unarchives a thread, and returns whether that changed anything. A thread is
    /// archived between turns, so that the user's `codex resume --last` does not open it.
    async fn set_archived(&mut self, thread: &str, is_archived: bool) -> Result<bool> {
        let method = if is_archived { "thread/archive" } else { "thread/unarchive" };
        Ok(self.rpc.try_call(method, json!({ "threadId": thread })).await?.is_ok())
    }
}

fn own_config(vars: &Vars) -> Option<PathBuf> {
    (crate::clients::codex::SETUP.config_dir)(vars).map(|dir| dir.join(CONFIG))
}

fn parse(path: &Path) -> Result<DocumentMut> {
    let text = if path.is_file() { read_optional(path)? } else { None };
    text.unwrap_or_default().parse().map_err(|cause| not_toml(path, &cause))
}
