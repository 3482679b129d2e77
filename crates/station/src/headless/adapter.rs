//! What the runner needs to know of a client. Each client's module has one of these.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crewline_protocol::ops::Mode;
use crewline_protocol::{AgentId, ClientKind, Code, Error, Name, Result};
use serde_json::Value;

use super::account::Account;
use super::{Binding, WayBack};
use crate::clients::{claude, codex, gemini, hermes, openclaw, opencode};
use crate::files::{on_path, write_private};
use crate::process::Vars;

pub struct Adapter {
    /// Why it cannot be run read-only, if it cannot.
    pub always_writes: Option<&'static str>,
    /// A test has proved that its turn heeds [`Setting::is_confined`].
    pub can_confine: bool,
    /// Its turns run in a server of its own: not in the agent's folder, nor with a turn's tools.
    pub runs_elsewhere: bool,
    /// Nothing but a backslash keeps it from reading the file that `@path` names.
    pub expands_mentions: bool,
    /// The variables that say which model provider it uses and how, as `NAME` or `PREFIX*`.
    pub vars: fn(&Vars) -> Vec<String>,
    pub turn: fn(&Setting, &TurnSetting) -> Result<Launch>,
    /// For a window in the same mode, which resumes the conversation if there is one.
    pub window: Option<fn(&Setting) -> Result<Command>>,
    pub probe: Probe,
}

/// How to learn, with no model request, whether the installed client accepts a command.
pub enum Probe {
    /// Its help lists the subcommand and each flag. No flag that it is given may be a hidden one.
    Help,
    /// Given the command, then `extra`, and no prompt, it finds no fault before the one that it
    /// `says`. Its own parser judges, so values and hidden flags count too.
    Refusal { extra: &'static [&'static str], says: &'static str },
}

pub struct Setting<'a> {
    pub binding: &'a Binding,
    pub conversation: Option<&'a str>,
    /// What the client's environment holds.
    pub vars: &'a Vars,
    /// A private folder, for files that the client is to read.
    pub scratch: &'a Path,
    /// The turn has another owner's mail: no writes, no commands, no other MCP server, and no
    /// reading outside its folder, whatever its binding and the client's settings allow.
    pub is_confined: bool,
}

pub struct TurnSetting<'a> {
    pub prompt: &'a str,
    pub way_back: &'a WayBack,
    pub agent: AgentId,
    pub team: &'a Name,
    pub timeout: Duration,
}

/// A client's arguments, and the variables to add to its environment. Neither holds a prompt.
#[derive(Debug, Default)]
pub struct Command {
    pub args: Vec<String>,
    pub vars: Vars,
}

pub struct Launch {
    pub command: Command,
    pub input: Input,
    pub reader: Box<dyn Reader>,
}

pub enum Input {
    /// The prompt, and then its end.
    Prompt,
    /// This line, and then whatever the reader has to say.
    Dialogue(Value),
    Nothing,
}

/// Reads one turn's output into its account.
pub trait Reader: Send {
    fn event(&mut self, event: &Value, account: &mut Account);

    /// A line of standard output.
    fn line(&mut self, line: &str, account: &mut Account) {
        match serde_json::from_str::<Value>(line) {
            Ok(event) if event.is_object() => self.event(&event, account),
            _ => account.complained(line),
        }
    }

    /// A line of standard error.
    fn complaint(&mut self, line: &str, account: &mut Account);

    /// The client has exited.
    fn finish(&mut self, _: &mut Account) {}
}

/// A client as a person's window.
#[derive(Debug)]
pub struct Window {
    pub program: PathBuf,
    pub args: Vec<String>,
    pub vars: Vars,
}

pub fn of(client: ClientKind) -> Result<&'static Adapter> {
    match client {
        ClientKind::ClaudeCode => Ok(&claude::headless::ADAPTER),
        ClientKind::Codex => Ok(&codex::headless::ADAPTER),
        ClientKind::Gemini => Ok(&gemini::headless::ADAPTER),
        ClientKind::Opencode => Ok(&opencode::headless::ADAPTER),
        ClientKind::OpenClaw => Ok(&openclaw::ADAPTER),
        ClientKind::Hermes => Ok(&hermes::ADAPTER),
        _ => Err(Error::new(Code::UnknownClient, format!("{client} cannot be run headless"))
            .hint("Name claude, codex, gemini, opencode, openclaw or hermes.")),
    }
}

/// Refuses what no turn could be run with. Gives the client's program.
pub fn check(client: ClientKind, mode: Mode, vars: &Vars) -> Result<PathBuf> {
    if let Some(why) = of(client)?.always_writes.filter(|_| mode == Mode::ReadOnly) {
        let cause = format!("{} cannot be run read-only: {why}", client.title());
        return Err(Error::new(Code::NoReadOnlyMode, cause));
    }
    let name = client.label();
    // A relative folder on PATH would mean the agent's own, where a turn can leave a program.
    let path = std::env::split_paths(vars.get("PATH").map_or("", String::as_str));
    let mut absolute = path.filter(|dir| dir.is_absolute());
    absolute.find_map(|dir| on_path(dir.to_str()?, name.as_str())).ok_or_else(|| {
        Error::new(Code::UnknownClient, format!("`{name}` is not on PATH"))
            .hint(format!("Install {}, or add its folder to PATH.", client.title()))
    })
}

/// How to show a binding's client in a terminal. `scratch` must last as long as it does.
pub fn window(
    binding: &Binding,
    conversation: Option<&str>,
    vars: &Vars,
    scratch: &Path,
) -> Result<Window> {
    let window = of(binding.client)?.window.ok_or_else(|| no_window(binding.client))?;
    let program = check(binding.client, binding.mode, vars)?;
    let Command { args, vars } =
        window(&Setting { binding, conversation, vars, scratch, is_confined: false })?;
    Ok(Window { program, args, vars })
}

pub fn no_window(client: ClientKind) -> Error {
    Error::new(Code::Usage, format!("Crewline cannot open {} in a terminal", client.title()))
        .hint("Run it headless, and read its turns with `crewline check`.")
}

impl Setting<'_> {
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
}

impl TurnSetting<'_> {
    pub fn bridge(&self) -> String {
        self.way_back.program.to_string_lossy().into_owned()
    }
}

impl Command {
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

pub fn owned(names: &[&str]) -> Vec<String> {
    names.iter().map(|name| (*name).to_owned()).collect()
}

/// Puts `over` into `base`, object by object.
pub fn merge(base: &mut Value, over: Value) {
    match (base, over) {
        (Value::Object(base), Value::Object(over)) => {
            over.into_iter()
                .for_each(|(key, value)| merge(base.entry(key).or_insert(Value::Null), value));
        }
        (base, over) => *base = over,
    }
}
