//! What the runner needs to know of a client. Each client's module has one [`Adapter`].
//!
//! An adapter lets its client find the user's own account and settings, and only adds restrictions.
//! Where it cannot be sure of either, it refuses before the prompt is sent.

use std::path::{Path, PathBuf};
use std::sync::MutexGuard;
use std::time::Duration;

use async_trait::async_trait;
use crewline_protocol::ops::{ClientAccount, Mode};
use crewline_protocol::{AgentId, ClientProfile, Code, Error, Name, Result};
use serde_json::Value;

use super::connection::Recorder;
use super::turn_log::TurnLog;
use super::{Binding, Inherited};
use crate::client::checks::Check;
use crate::home::{Home, folder};
use crate::sys::files::write_private;
use crate::sys::process::Vars;
use crate::util::lock;

pub struct Adapter {
    /// Why it cannot be run read-only, if it cannot.
    pub always_writes: Option<&'static str>,
    /// A test has proved that its turn heeds [`Setting::is_confined`].
    pub can_confine: bool,
    /// Its turns run in a server of its own: not in the agent's folder, nor with a turn's tools.
    /// It has no window either.
    pub runs_elsewhere: bool,
    /// The files and folders that hold a project's settings for this client.
    pub project_files: &'static [&'static str],
    pub driver: &'static dyn Driver,
}

/// Talks to one client.
#[async_trait]
pub trait Driver: Sync {
    /// The variables that decide the client's account under the user's settings, as `NAME` or
    /// `PREFIX*`. They are the only secrets that it is given.
    fn account_vars(&self, binding: &Binding, all: &Vars) -> Vec<String>;

    /// The account that a turn would use, found with no model request.
    async fn account(&self, setting: &Setting) -> Result<ClientAccount>;

    /// Runs one turn, and writes what happens to the setting's log.
    async fn run_turn(&self, setting: &Setting, turn: &TurnSetting) -> Result<()>;

    /// Runs once a turn's processes have gone, however the turn ended.
    async fn after_turn(&self, _: &Setting) -> Result<()> {
        Ok(())
    }

    /// The command for a window in the same mode, which resumes the conversation if there is one.
    async fn window(&self, setting: &Setting) -> Result<Command> {
        Err(no_window(setting.client))
    }

    /// For `doctor`: what an administrator's settings keep Crewline from doing in this client.
    async fn check_policy(&self, _: &Setting) -> Result<Vec<Check>> {
        Ok(Vec::new())
    }

    /// Checks, with no model request, that the installed client can start and resume turns.
    async fn check(&self, setting: &Setting, turn: &TurnSetting) -> Result<()>;
}

/// All that a client is started with.
pub struct Setting {
    pub client: &'static ClientProfile,
    pub binding: Binding,
    pub conversation: Option<String>,
    pub program: PathBuf,
    /// The client's environment.
    pub vars: Vars,
    /// Where `vars` came from. It also has the secrets that were left out of them.
    pub inherited: Inherited,
    /// The Crewline home, which the client is not to read.
    pub home: Home,
    /// A private folder, for files that the client is to read.
    pub scratch: PathBuf,
    /// The turn has another owner's mail: no writes, no commands, no other MCP server, and no
    /// reading outside its folder, whatever its binding and the client's settings allow.
    pub is_confined: bool,
    pub(crate) recorder: Recorder,
}

pub struct TurnSetting {
    pub prompt: String,
    /// The binary that is the turn's MCP server.
    pub bridge: String,
    pub agent: AgentId,
    pub team: Name,
    pub timeout: Duration,
}

/// A client's arguments, and the variables to add to its environment. Neither holds a prompt.
#[derive(Debug, Default, Clone)]
pub struct Command {
    pub args: Vec<String>,
    pub vars: Vars,
    pub removed_vars: Vec<String>,
    /// In place of the agent's folder.
    pub cwd: Option<PathBuf>,
}

pub fn no_window(client: &ClientProfile) -> Error {
    Error::new(Code::Usage, format!("Crewline cannot open {} in a terminal", client.title))
        .hint("Run it headless, and read its turns with `crewline check`.")
}

impl Setting {
    pub fn log(&self) -> MutexGuard<'_, TurnLog> {
        lock(&self.recorder.log)
    }

    /// The error for a conversation that cannot be resumed. The hub then begins a new one.
    pub fn lost(&self, why: &str) -> Error {
        self.log().is_lost = true;
        Error::new(Code::ClientFailed, format!("the conversation cannot be resumed: {why}"))
    }

    pub fn writes(&self) -> bool {
        self.binding.mode == Mode::Write && !self.is_confined
    }

    /// What the turn's bridge is run with.
    pub fn bridge_args(&self) -> &'static [&'static str] {
        if self.is_confined { &["mcp", "--tools", "core"] } else { &["mcp"] }
    }

    /// Writes a file that only the owner can read, and gives its path.
    pub fn file(&self, name: &str, text: &str) -> Result<String> {
        let path = self.scratch.join(name);
        write_private(&path, text).map(|()| path.to_string_lossy().into_owned())
    }

    /// The parts of the Crewline home that the client is to be denied.
    pub fn hidden_paths(&self) -> Vec<PathBuf> {
        self.home.hidden_from(&self.binding.cwd)
    }

    /// Refuses a folder that holds the Crewline home, for a client whose searches skip no path.
    pub fn refuse_home_within(&self, folder: &Path) -> Result<()> {
        let folder = folder::resolved(folder);
        let overlaps = |hidden: &PathBuf| hidden.starts_with(&folder) || folder.starts_with(hidden);
        if !self.hidden_paths().iter().any(overlaps) {
            return Ok(());
        }
        let (title, folder) = (self.client.title, folder.display());
        let cause = format!("{title} would be able to read the Crewline home, through {folder}");
        let hint = "Run the agent in a project's own folder, or use Claude Code or Codex.";
        Err(Error::new(Code::CannotRestrict, cause).hint(hint))
    }
}

impl Command {
    pub fn of<const N: usize>(args: [&str; N]) -> Self {
        Self { args: args.map(str::to_owned).into(), ..Self::default() }
    }

    pub fn args<const N: usize>(&mut self, args: [&str; N]) -> &mut Self {
        self.args.extend(args.map(str::to_owned));
        self
    }

    /// One word, so that a value which begins with a hyphen is no flag.
    pub fn option(&mut self, flag: &str, value: Option<&str>) -> &mut Self {
        self.args.extend(value.map(|value| format!("{flag}={value}")));
        self
    }

    pub fn var(&mut self, name: &str, value: impl Into<String>) -> &mut Self {
        self.vars.insert(name.to_owned(), value.into());
        self
    }
}

/// The host and port of an address. The rest of it can hold a key.
pub fn endpoint_of(url: &str) -> Option<String> {
    let url = reqwest::Url::parse(url).ok()?;
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    Some(format!("{}{port}", url.host_str()?))
}

/// Puts `over` into `base`, object by object. A file that is not there is null, and changes nothing.
pub fn merge(base: &mut Value, over: Value) {
    match (base, over) {
        (_, Value::Null) => {}
        (Value::Object(base), Value::Object(over)) => {
            for (key, value) in over.into_iter().filter(|(_, value)| !value.is_null()) {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, over) => *base = over,
    }
}
