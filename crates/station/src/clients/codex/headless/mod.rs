//! Codex, over an app-server of the turn's own.
//!
//! The app-server loads the user's settings, rules and login as it does for a window. It is asked
//! for the result, and the thread gets a permission profile that is made from the user's.

mod account;
mod confined;
mod events;
mod overrides;
mod permissions;

use std::path::{Path, PathBuf};

use async_trait::async_trait;
use crewline_protocol::ops::ClientAccount;
use crewline_protocol::{Code, Error, Result};
use serde_json::{Value, json};
use toml_edit::DocumentMut;

use self::events::Events;
use super::install::CONFIG;
use crate::client::headless::Binding;
use crate::client::headless::adapter::{Adapter, Command, Driver, Setting, TurnSetting};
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
    driver: &Codex,
};

/// A key for a machine with no login. Only `codex exec` reads it by itself.
const KEY_VAR: &str = "CODEX_API_KEY";

struct Codex;

/// An app-server that is ready for a thread.
struct Server<'a> {
    rpc: Rpc<'a, Events>,
    /// The settings in force in the agent's folder.
    config: Value,
}

#[async_trait]
impl Driver for Codex {
    fn account_vars(&self, binding: &Binding, all: &Vars) -> Vec<String> {
        account::vars(&binding.cwd, all)
    }

    async fn account(&self, setting: &Setting) -> Result<ClientAccount> {
        let (server, login) = Server::signed_in(setting).await?;
        permissions::for_thread(setting, &server.config)?;
        let account = account::describe(&server.config, &login, setting);
        server.rpc.connection.close().await;
        Ok(account)
    }

    async fn run_turn(&self, setting: &Setting, turn: &TurnSetting) -> Result<()> {
        let (mut server, _) = Server::signed_in(setting).await?;
        let thread = server.open_thread(setting, turn).await?;
        server.rpc.handler.thread.clone_from(&thread);
        let input = json!([{ "type": "text", "text": turn.prompt }]);
        server.rpc.call("turn/start", json!({ "threadId": thread, "input": input })).await?;
        setting.log().conversation = Some(thread.clone());
        while !server.rpc.handler.has_ended {
            server.rpc.receive().await?;
        }
        events::read_denials(&server.rpc.handler.rollout, &mut setting.log());
        // If this fails, `after_turn` tries again.
        let is_archived = server.set_archived(&thread, true).await.unwrap_or(false);
        setting.log().is_put_away = is_archived;
        server.rpc.connection.close().await;
        Ok(())
    }

    async fn after_turn(&self, setting: &Setting) -> Result<()> {
        let thread = {
            let log = setting.log();
            let thread = log.conversation.clone().or(setting.conversation.clone());
            thread.filter(|_| !log.is_put_away && !log.is_lost && !setting.is_confined)
        };
        let Some(thread) = thread else { return Ok(()) };
        let mut server = Server::start(setting, &[]).await?;
        server.set_archived(&thread, true).await?;
        server.rpc.connection.close().await;
        Ok(())
    }

    async fn window(&self, setting: &Setting) -> Result<Command> {
        let mut server = Server::start(setting, &[]).await?;
        // These flags also keep the window off the shared daemon, which has another terminal's
        // variables and would hold the thread for a minute after the window closes.
        let mut command = overrides::as_flags(&permissions::for_thread(setting, &server.config)?);
        let model = setting.binding.model.as_deref().or(server.config["model"].as_str());
        command.option("--model", model);
        if let Some(thread) = &setting.conversation {
            server.set_archived(thread, false).await?;
            command.args(["resume", "--", thread]);
        }
        server.rpc.connection.close().await;
        Ok(command)
    }

    async fn check(&self, setting: &Setting, turn: &TurnSetting) -> Result<()> {
        let (mut server, _) = Server::signed_in(setting).await?;
        // It reads the whole request before it looks for the thread, which it does not have.
        let opened = server.open_thread(setting, turn).await;
        server.rpc.connection.close().await;
        if setting.log().is_lost { Ok(()) } else { opened.map(drop) }
    }
}

impl<'a> Server<'a> {
    async fn start(setting: &'a Setting, flags: &[&str]) -> Result<Self> {
        let mut command = Command::of(["app-server"]);
        command.args.extend(flags.iter().map(ToString::to_string));
        // Its log is read for denials.
        command.var("NO_COLOR", "1");
        if setting.is_confined {
            let path = own_config(&setting.vars).unwrap_or_default();
            confined::tighten(setting, &mut command, &path, &parse(&path)?)?;
        }
        let mut connection = setting.start(&command)?;
        connection.on_stderr = events::read_log;
        connection.log_signs = &["Codex will use the bundled bubblewrap"];
        let mut rpc = Rpc::new(connection, Events::default());
        let client = json!({ "name": "crewline", "version": env!("CARGO_PKG_VERSION") });
        let capabilities = json!({ "experimentalApi": true });
        rpc.call("initialize", json!({ "clientInfo": client, "capabilities": capabilities }))
            .await?;
        rpc.notify("initialized");

        let cwd = command.cwd.as_ref().unwrap_or(&setting.binding.cwd);
        let mut config = rpc.call("config/read", json!({ "cwd": cwd })).await?["config"].take();
        if !setting.is_confined && setting.binding.left_behind(".codex/config.toml").is_some() {
            // The worktree lacks settings that Git does not track, so those of its source count.
            let source = json!({ "cwd": setting.binding.users_folder() });
            let servers = config["mcp_servers"].take();
            config = rpc.call("config/read", source).await?["config"].take();
            config["mcp_servers"] = servers;
        }
        Ok(Self { rpc, config })
    }

    /// Also gives the client's report of its login.
    async fn signed_in(setting: &'a Setting) -> Result<(Self, Value)> {
        let mut server = Self::start(setting, &[]).await?;
        // To describe a ChatGPT login it asks OpenAI, and a failure of that need not stop a turn.
        let Ok(mut login) = server.rpc.try_call("account/read", json!({})).await? else {
            return Ok((server, json!({ "type": "unknown" })));
        };
        if !login["account"].is_null() || login["requiresOpenaiAuth"] != true {
            return Ok((server, login["account"].take()));
        }
        server.rpc.connection.close().await;
        let key = var(&setting.vars, KEY_VAR).ok_or_else(|| {
            Error::new(Code::AccountUnclear, "Codex is not signed in")
                .hint(format!("Run `codex login`, or set {KEY_VAR}."))
        })?;
        // The key then stays in its memory, and does not become the user's login.
        let in_memory = ["-c", r#"cli_auth_credentials_store="ephemeral""#];
        let mut server = Self::start(setting, &in_memory).await?;
        server.rpc.call("account/login/start", json!({ "type": "apiKey", "apiKey": key })).await?;
        Ok((server, json!({ "type": KEY_VAR })))
    }

    /// Starts or resumes the thread, and gives its id.
    ///
    /// The request names no folder, because Codex would then mark that folder as trusted.
    async fn open_thread(&mut self, setting: &Setting, turn: &TurnSetting) -> Result<String> {
        let mut request = overrides::for_thread(setting, turn, &self.config)?;
        let opened = match &setting.conversation {
            None => self.rpc.call("thread/start", request).await?,
            Some(thread) => {
                self.set_archived(thread, false).await?;
                (request["threadId"], request["excludeTurns"]) = (json!(thread), json!(true));
                // A thread would otherwise keep the provider that it began with.
                request["modelProvider"] = account::provider(&self.config).into();
                let gone = ["no rollout found", "invalid session id", "model provider"];
                match self.rpc.try_call("thread/resume", request).await? {
                    Err(error) if gone.iter().any(|sign| error.message.contains(sign)) => {
                        return Err(setting.lost(&error.message));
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

    /// A thread is archived between turns, or `codex resume --last` would take it for the user's.
    /// Gives whether that changed anything.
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
