//! Querying a client outside any turn: for its account, for a window command, or for `doctor`.
//!
//! No client is given a prompt, so none makes a model request or a conversation.

use std::path::{Path, PathBuf};
use std::time::Duration;

use crewline_protocol::ops::ClientAccount;
use crewline_protocol::{AgentId, ClientId, Code, Error, Name, Result};
use tempfile::TempDir;

use super::confinement;
use super::launch;
use crate::client::checks::Check;
use crate::client::headless::adapter::{Command, LaunchContext, TurnInput};
use crate::client::headless::{Binding, Inherited};
use crate::clients;
use crate::clients::ClientNames;
use crate::home::Home;
use crate::sys::process::{RUN_VAR, Vars};

/// The time limit for a probe. OpenClaw takes ten seconds to print its help on a busy machine.
const PROBE_TIMEOUT: Duration = Duration::from_secs(45);
const NO_CONVERSATION: &str = "00000000-0000-4000-8000-000000000000";

/// The command that opens a client as an interactive window.
#[derive(Debug)]
pub struct WindowCommand {
    pub program: PathBuf,
    pub args: Vec<String>,
    /// The variables to add to its environment.
    pub vars: Vars,
}

/// The account that a binding's turns would use, or `None` if its client fails to say.
///
/// An error means that every turn would be refused.
pub async fn account(
    binding: &Binding,
    inherited: &Inherited,
    home: &Home,
) -> Result<Option<ClientAccount>> {
    let step = format!("asking {} for its account", binding.client.title());
    match crate::util::slow::step(step, ask_account(binding, inherited, home, PROBE_TIMEOUT)).await
    {
        // The agent's first turn will then fail with the cause, and be retried.
        Err(error) if error.code == Code::ClientFailed => Ok(None),
        account => account.map(Some),
    }
}

/// Reports the account that a binding's turns would use, as a `doctor` check.
pub async fn check_account(binding: &Binding, inherited: &Inherited, home: &Home) -> Check {
    if let missing @ [_, ..] = inherited.missing().as_slice() {
        let names = missing.join(", ");
        return Check::ok("account", format!("it depends on {names}, which only the daemon has"));
    }
    match ask_account(binding, inherited, home, PROBE_TIMEOUT).await {
        Ok(account) => Check::ok("account", format!("a headless turn uses {account}")),
        Err(error) => Check::warning(
            "account",
            format!("no headless turn can run: {}", error.message),
            error.hint,
        ),
    }
}

/// Reports what an administrator's settings prevent Crewline from doing in a client.
pub async fn check_policy(binding: &Binding, inherited: &Inherited, home: &Home) -> Vec<Check> {
    let checks = async {
        let probe = Probe::new(binding, inherited, home)?;
        probe
            .within(
                PROBE_TIMEOUT,
                clients::adapter(binding.client)?.driver.check_policy(&probe.context),
            )
            .await
    };
    // Ignore errors, since the account check reports why a client does not answer.
    checks.await.unwrap_or_default()
}

async fn ask_account(
    binding: &Binding,
    inherited: &Inherited,
    home: &Home,
    limit: Duration,
) -> Result<ClientAccount> {
    let probe = Probe::new(binding, inherited, home)?;
    probe.within(limit, clients::adapter(binding.client)?.driver.account(&probe.context)).await
}

/// Returns the command that opens a binding's client in a terminal. `scratch` must last as long as
/// the window.
pub async fn window(
    binding: &Binding,
    conversation: Option<&str>,
    inherited: &Inherited,
    home: &Home,
    scratch: &Path,
) -> Result<WindowCommand> {
    let mut probe = Probe::new(binding, inherited, home)?;
    probe.context.conversation = conversation.map(str::to_owned);
    scratch.clone_into(&mut probe.context.scratch);
    if probe.context.writes() {
        probe.context.commands.writable.extend(probe.context.worktree_above().map(Path::to_owned));
    }
    let command = clients::adapter(binding.client)?.driver.window(&probe.context);
    let Command { args, vars, .. } = probe.within(PROBE_TIMEOUT, command).await?;
    Ok(WindowCommand { program: probe.context.program, args, vars })
}

/// Checks that the client accepts Crewline's commands. Returns the checks `create` and `resume`, or
/// a single `commands` check that says why they could not run.
pub async fn check_commands(
    binding: &Binding,
    is_confined: bool,
    inherited: &Inherited,
    home: &Home,
) -> Vec<Check> {
    let probe = match Probe::for_commands(binding, is_confined, inherited, home).await {
        Ok(probe) => probe,
        Err(error) => return vec![Check::of_error("commands", error)],
    };
    // These are placeholders, since no client gets as far as starting its bridge.
    let turn = TurnInput {
        prompt: String::new(),
        bridge: "crewline".into(),
        agent: AgentId(1),
        team: Name::from_folder("doctor"),
        timeout: PROBE_TIMEOUT,
    };
    let checked =
        async { clients::adapter(binding.client)?.driver.check(&probe.context, &turn).await };
    let checked = probe.within(PROBE_TIMEOUT, checked).await;
    let check = |name| match checked.clone() {
        Ok(()) => Check::ok(name, format!("{} accepts the command", binding.client.title())),
        Err(error) if error.code == Code::ClientFailed => {
            Check::failed(name, error.message, remedy(binding.client))
        }
        Err(error) => Check::of_error(name, error),
    };
    vec![check("create"), check("resume")]
}

fn remedy(client: ClientId) -> String {
    match clients::tested_version(client) {
        Some(tested) => format!(
            "Correct any setting that it names. Otherwise install {} {tested}, which Crewline is \
             tested with, or upgrade Crewline.",
            client.title()
        ),
        None => format!("Upgrade {}. If it is up to date, upgrade Crewline.", client.title()),
    }
}

/// A client's launch settings, with a temporary folder in place of a runner's state folder.
pub(crate) struct Probe {
    pub context: LaunchContext,
    _state: TempDir,
}

impl Probe {
    pub fn new(binding: &Binding, inherited: &Inherited, home: &Home) -> Result<Self> {
        let state = tempfile::tempdir()
            .map_err(|cause| Error::file("create a folder in", &std::env::temp_dir(), cause))?;
        let scratch = state.path().join("turn");
        crate::sys::files::make_private(&scratch)?;
        let mut context = launch::context(binding, inherited.clone(), home, scratch)?;
        context.vars.insert(RUN_VAR.into(), format!("probe/{:x}", fastrand::u64(..)));
        Ok(Self { context, _state: state })
    }

    /// Prepares to check the resume command, which includes everything in a new turn's command.
    async fn for_commands(
        binding: &Binding,
        is_confined: bool,
        inherited: &Inherited,
        home: &Home,
    ) -> Result<Self> {
        if is_confined {
            let (client, vars) = (binding.client, inherited.vars());
            confinement::check_supported(client)?;
            let checked =
                tokio::task::spawn_blocking(move || confinement::check_version(client, &vars));
            checked.await.map_err(Error::internal)??;
        }
        let mut probe = Self::new(binding, inherited, home)?;
        probe.context.conversation = Some(NO_CONVERSATION.into());
        probe.context.is_confined = is_confined;
        Ok(probe)
    }

    /// Waits up to `limit` for `work`, and then ends any processes that it left running.
    pub async fn within<T>(
        &self,
        limit: Duration,
        work: impl Future<Output = Result<T>>,
    ) -> Result<T> {
        let result = tokio::time::timeout(limit, work).await;
        self.context.end_processes().await;
        result.unwrap_or_else(|_| {
            let (program, seconds) = (self.context.program.display(), limit.as_secs());
            Err(Error::new(
                Code::ClientFailed,
                format!("{program} did not answer within {seconds} s"),
            ))
        })
    }
}
