//! The interface between the runner and a client. Each client's module has one [`Adapter`].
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

use super::approvals::{Approvals, Asker};
use super::connection::Recorder;
use super::turn_log::TurnLog;
use super::variables::matches_any;
use super::{Binding, Inherited};
use crate::client::checks::Check;
use crate::home::{HiddenHome, Home, folder};
use crate::project::CommandAccess;
use crate::sys::files::write_private;
use crate::sys::process::Vars;
use crate::util::lock;

pub struct Adapter {
    /// Why the client cannot be run read-only. `None` if it can.
    pub always_writes: Option<&'static str>,
    /// Whether a test has proved that the client's turns obey [`LaunchContext::is_confined`].
    pub can_confine: bool,
    /// Whether turns run in the client's own server, outside the agent's folder and without the
    /// turn's tools. Such a client has no window either.
    pub runs_elsewhere: bool,
    /// The files and folders that hold a project's settings for this client.
    pub project_files: &'static [&'static str],
    pub approvals: Approvals,
    pub driver: &'static dyn Driver,
}

/// Talks to one client.
#[async_trait]
pub trait Driver: Sync {
    /// The name or the path of the client's program, if that is not the client's label.
    fn program(&self) -> Option<&str> {
        None
    }

    /// Whether the whole client runs in Crewline's sandbox. Such a client has no window.
    fn is_sandboxed(&self) -> bool {
        false
    }

    /// Lists the variables that select the client's account under the user's settings, as `NAME` or
    /// `PREFIX*`. They are the only secrets that the client is given.
    fn account_vars(&self, binding: &Binding, all: &Vars) -> Vec<String>;

    /// The account that a turn would use, found with no model request.
    async fn account(&self, context: &LaunchContext) -> Result<ClientAccount>;

    /// Runs one turn, and records what happens in [`LaunchContext::log`].
    async fn run_turn(&self, context: &LaunchContext, turn: &TurnInput) -> Result<()>;

    /// Cleans up after a turn's processes have exited, however the turn ended.
    async fn after_turn(&self, _: &LaunchContext) -> Result<()> {
        Ok(())
    }

    /// The command for a window in the same mode, which resumes the conversation if there is one.
    async fn window(&self, context: &LaunchContext) -> Result<Command> {
        Err(no_window(context.client))
    }

    /// For `doctor`: reports the administrator's settings that restrict Crewline in this client.
    async fn check_policy(&self, _: &LaunchContext) -> Result<Vec<Check>> {
        Ok(Vec::new())
    }

    /// Checks, with no model request, that the installed client can start and resume turns.
    async fn check(&self, context: &LaunchContext, turn: &TurnInput) -> Result<()>;
}

/// Everything needed to start a headless client.
pub struct LaunchContext {
    pub client: &'static ClientProfile,
    pub binding: Binding,
    pub conversation: Option<String>,
    pub program: PathBuf,
    /// The client's environment.
    pub vars: Vars,
    /// The environment that `vars` was built from, including the secrets that were withheld.
    pub inherited: Inherited,
    /// The Crewline home, which the client is not to read.
    pub home: Home,
    /// A private folder, for files that the client is to read.
    pub scratch: PathBuf,
    /// Whether the turn has another owner's mail. A confined turn gets no writes, no commands, no
    /// other MCP server and no reads outside its folder, whatever its binding and the client's
    /// settings allow.
    pub is_confined: bool,
    /// What the project lets a writer's commands reach.
    pub commands: CommandAccess,
    /// Where requests for a permission go. `None` if the turn may not ask.
    pub(crate) asker: Option<Asker>,
    pub(crate) recorder: Recorder,
}

pub struct TurnInput {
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
    /// The working directory, if it is not the agent's folder.
    pub cwd: Option<PathBuf>,
}

pub fn no_window(client: &ClientProfile) -> Error {
    Error::new(Code::Usage, format!("Crewline cannot open {} in a terminal", client.title))
        .hint("Run it headless, and read its turns with `crewline check`.")
}

impl LaunchContext {
    pub fn log(&self) -> MutexGuard<'_, TurnLog> {
        lock(&self.recorder.log)
    }

    /// Tells the runner that the log has new output to report.
    pub fn note_progress(&self) {
        self.recorder.printed.notify_one();
    }

    /// Marks the conversation as impossible to resume, and returns the error. The hub then starts a
    /// new conversation.
    pub fn lost(&self, why: &str) -> Error {
        self.log().is_lost = true;
        Error::new(Code::ClientFailed, format!("the conversation cannot be resumed: {why}"))
    }

    pub fn writes(&self) -> bool {
        self.binding.mode == Mode::Write && !self.is_confined
    }

    /// The arguments for the turn's bridge.
    pub fn bridge_args(&self) -> &'static [&'static str] {
        if self.is_confined { &["mcp", "--tools", "core"] } else { &["mcp"] }
    }

    /// Writes a scratch file that only the owner can read, and returns its path.
    pub fn file(&self, name: &str, text: &str) -> Result<String> {
        let path = self.scratch.join(name);
        write_private(&path, text).map(|()| path.to_string_lossy().into_owned())
    }

    /// What the client is to be denied of the Crewline home.
    pub fn hidden_home(&self) -> HiddenHome {
        HiddenHome::new(&self.home, &self.binding.cwd)
    }

    /// The paths that a writer's commands may not read: the clients' logins, and `more`. One that
    /// does not exist, or that holds the agent's folder, is left out.
    pub fn hidden_from_commands(&self, more: Vec<PathBuf>) -> Vec<PathBuf> {
        let all = self.commands.logins.iter().chain(&more).filter_map(|it| it.canonicalize().ok());
        all.filter(|path| !self.binding.cwd.starts_with(path)).collect()
    }

    /// The names of the secret variables that the client has for its account. Commands need none.
    pub fn account_secrets(&self, driver: &dyn Driver) -> Vec<String> {
        let of_account = driver.account_vars(&self.binding, &self.inherited.all());
        let is_secret = |name: &&String| !self.inherited.plain.contains_key(*name);
        self.vars
            .keys()
            .filter(is_secret)
            .filter(|name| matches_any(&of_account, name))
            .cloned()
            .collect()
    }

    /// The folder that the agent works in: its checkout, or else its own folder.
    pub fn project(&self) -> PathBuf {
        folder::checkout(&self.binding.cwd).unwrap_or(self.binding.cwd.clone())
    }

    /// The top of the agent's worktree, if the agent works in a subfolder of it.
    pub fn worktree_above(&self) -> Option<&Path> {
        self.binding
            .worktree
            .as_ref()
            .map(|it| it.path.as_path())
            .filter(|top| *top != self.binding.cwd)
    }

    /// Fails if `folder` overlaps the hidden parts of the Crewline home. This is for clients whose
    /// search tools cannot exclude a path.
    pub fn ensure_home_hidden(&self, folder: &Path) -> Result<()> {
        let folder = folder::resolved(folder);
        if !self.hidden_home().overlaps(&folder) {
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

    /// Adds `flag=value` if there is a value. It is a single argument, so that a value which starts
    /// with a hyphen is not parsed as a flag.
    pub fn option(&mut self, flag: &str, value: Option<&str>) -> &mut Self {
        self.args.extend(value.map(|value| format!("{flag}={value}")));
        self
    }

    pub fn var(&mut self, name: &str, value: impl Into<String>) -> &mut Self {
        self.vars.insert(name.to_owned(), value.into());
        self
    }
}

/// Returns only the host and port of a URL, since the rest can contain a key.
pub fn endpoint_of(url: &str) -> Option<String> {
    let url = reqwest::Url::parse(url).ok()?;
    let port = url.port().map(|port| format!(":{port}")).unwrap_or_default();
    Some(format!("{}{port}", url.host_str()?))
}

/// Merges `over` into `base` recursively. Null, which stands for a missing file, changes nothing.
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
