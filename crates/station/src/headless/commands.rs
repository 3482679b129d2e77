//! Whether the installed client accepts the commands of a binding's turns, for `doctor`.
//!
//! No client is given a prompt, so none makes a model request or a conversation.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use crewline_protocol::{AgentId, Code, Error, Name, Result, first_words};

use super::adapter::{self, Command, Probe, Setting, TurnSetting};
use super::{Binding, Inherited, RUN_VAR, WayBack, confinement};
use crate::Home;
use crate::doctor::Check;
use crate::install::setup;
use crate::process::{Tree, Vars};

/// For each run. OpenClaw takes ten seconds to print its help on a busy machine.
const PATIENCE: Duration = Duration::from_secs(45);
const NO_CONVERSATION: &str = "00000000-0000-4000-8000-000000000000";
const CAUSE_CHARS: usize = 300;

/// Gives the checks `create` and `resume`, or else one `commands` that says why there are none.
pub async fn check_commands(binding: &Binding, is_confined: bool, vars: &Vars) -> Vec<Check> {
    let mut trial = match Trial::prepare(binding, is_confined, vars).await {
        Ok(trial) => trial,
        Err(error) => return vec![Check::of_error("commands", error)],
    };
    let mut checks = Vec::new();
    for (name, conversation) in [("create", None), ("resume", Some(NO_CONVERSATION))] {
        checks.push(match trial.fault(conversation).await {
            Ok(None) => Check::ok(name, format!("{} accepts the command", binding.client.title())),
            Ok(Some(fault)) => Check::failed(name, fault, trial.remedy()),
            Err(error) => Check::of_error(name, error),
        });
    }
    checks
}

struct Trial<'a> {
    binding: &'a Binding,
    is_confined: bool,
    program: PathBuf,
    vars: Vars,
    /// In place of a runner's state.
    state: tempfile::TempDir,
    /// The latest help and its subcommand, since a client can take seconds to print it.
    help: Option<(Vec<String>, String)>,
}

impl<'a> Trial<'a> {
    async fn prepare(binding: &'a Binding, is_confined: bool, vars: &Vars) -> Result<Self> {
        let (client, vars) = (binding.client, Inherited::of(binding.client, vars, &[])?.vars());
        if is_confined {
            confinement::check_kind(client)?;
            let vars = vars.clone();
            let checked =
                tokio::task::spawn_blocking(move || confinement::check_version(client, &vars));
            checked.await.map_err(|cause| Error::new(Code::Internal, cause.to_string()))??;
        }
        let program = adapter::check(client, binding.mode, &vars)?;
        if !binding.cwd.is_dir() {
            return Err(Error::file("enter", &binding.cwd, "the agent's folder is gone"));
        }
        let state = tempfile::tempdir()
            .map_err(|cause| Error::file("create a folder in", &std::env::temp_dir(), cause))?;
        Ok(Self { binding, is_confined, program, vars, state, help: None })
    }

    /// What the client has against the command, if anything.
    async fn fault(&mut self, conversation: Option<&str>) -> Result<Option<String>> {
        let Command { mut args, vars } = self.command(conversation)?;
        let name = self.binding.client.label();
        if let Probe::Refusal { extra, says } = adapter::of(self.binding.client)?.probe {
            args.extend(adapter::owned(extra));
            let printed = self.run(&args, &vars).await?;
            let why = || format!("`{name}` does not accept the command: {}", complaint(&printed));
            return Ok((!printed.contains(says)).then(why));
        }
        let words: Vec<_> = args.iter().take_while(|it| !it.starts_with('-')).cloned().collect();
        let asked = [words.clone(), vec!["--help".into()]].concat();
        let help = match self.help.take() {
            Some((of, help)) if of == words => help,
            _ => self.run(&asked, &vars).await?,
        };
        let missing = missing_from(&help, name.as_str(), &words, &args[words.len()..]);
        self.help = Some((words, help));
        let why = || format!("`{name} {}` does not list {}", asked.join(" "), missing.join(", "));
        Ok((!missing.is_empty()).then(why))
    }

    fn command(&self, conversation: Option<&str>) -> Result<Command> {
        let Self { binding, is_confined, ref vars, .. } = *self;
        let scratch = self.state.path().join("turn");
        std::fs::create_dir_all(&scratch)
            .map_err(|cause| Error::file("create", &scratch, cause))?;
        // No client gets as far as starting its bridge.
        let home = Home::locate(Some(self.state.path().to_owned()))?;
        let way_back = WayBack { home, program: "crewline".into(), hub: None, authority: None };
        let launch = (adapter::of(binding.client)?.turn)(
            &Setting { binding, conversation, vars, scratch: &scratch, is_confined },
            &TurnSetting {
                prompt: "",
                way_back: &way_back,
                agent: AgentId(1),
                team: &Name::from_folder("doctor"),
                timeout: PATIENCE,
            },
        );
        Ok(launch?.command)
    }

    /// Gives all that it prints, its complaints first.
    async fn run(&self, args: &[String], more: &Vars) -> Result<String> {
        let mark = format!("doctor/{:x}", fastrand::u64(..));
        let mut command = tokio::process::Command::new(&self.program);
        command.args(args).env_clear().envs(self.vars.iter().chain(more)).env(RUN_VAR, &mark);
        command.env("PWD", &self.binding.cwd).current_dir(&self.binding.cwd);
        let run = command.stdin(Stdio::null()).kill_on_drop(true).output();
        let ended = tokio::time::timeout(PATIENCE, run).await;
        Tree::marked(move |it| it == mark).end().await;
        let output = ended
            .map_err(|_| too_slow(&self.program))?
            .map_err(|cause| Error::file("run", &self.program, cause))?;
        Ok(String::from_utf8_lossy(&[output.stderr, output.stdout].join(&b'\n')).into_owned())
    }

    fn remedy(&self) -> String {
        let client = self.binding.client;
        match setup(client).ok().and_then(|it| it.tested_version) {
            Some(tested) => format!(
                "Correct any setting that it names. Otherwise install {} {tested}, which Crewline \
                 is tested with, or upgrade Crewline.",
                client.title()
            ),
            None => format!("Upgrade {}. If it is up to date, upgrade Crewline.", client.title()),
        }
    }
}

fn too_slow(program: &Path) -> Error {
    let cause = format!("it did not answer within {} s", PATIENCE.as_secs());
    Error::file("run", program, cause).hint("Run it by hand, to see what it waits for.")
}

fn complaint(printed: &str) -> String {
    let mut lines = printed.lines().filter(|line| !line.trim().is_empty());
    let error = lines.clone().find(|line| line.to_lowercase().starts_with("error"));
    first_words(error.or_else(|| lines.next()).unwrap_or("it gives no reason"), CAUSE_CHARS)
}

/// Whichever of a subcommand, its flags and their values its help does not have.
fn missing_from(help: &str, program: &str, subcommand: &[String], rest: &[String]) -> Vec<String> {
    let usage = format!("{program} {}", subcommand.join(" "));
    // Asked about a subcommand that it lacks, a client prints its general help or an error.
    if !help.contains(usage.trim_end()) {
        return vec![format!("`{}`", usage.trim_end())];
    }
    let mut missing = Vec::new();
    for (at, word) in rest.iter().enumerate().filter(|(_, word)| word.starts_with('-')) {
        let next = rest.get(at + 1).map_or("", String::as_str);
        let (flag, value) = word.split_once('=').unwrap_or((word, next));
        // A flag that is only spoken of, in another's description, is not listed.
        let lists_it = |line: &&str| {
            let names = line.split_whitespace().take_while(|word| word.starts_with('-'));
            names.map(|name| name.trim_end_matches(',')).any(|name| name == flag)
        };
        let Some(line) = help.lines().find(lists_it) else {
            missing.push(flag.to_owned());
            continue;
        };
        let choices = line.split_once("[choices:").and_then(|(_, rest)| rest.split_once(']'));
        if choices.is_some_and(|(choices, _)| !choices.contains(&format!("\"{value}\""))) {
            missing.push(format!("{flag} {value}"));
        }
    }
    missing
}
