//! `crewline open`: resumes a headless agent's conversation in a window.

use std::path::Path;
use std::process::ExitCode;

use crewline_protocol::ops::{GetRunner, LendConversation, RunnerView};
use crewline_protocol::{Code, Error, Result};
use crewline_station::client::headless::{Binding, Inherited, own_vars};
use crewline_station::home::Home;
use crewline_station::runner::{self, WindowCommand};
use crewline_station::supervisor::listener::BindingRecord;
use crewline_station::supervisor::spawns::spawned_binding;
use tokio::signal::unix::{SignalKind, signal};

use crate::client::Client;
use crate::output::Output;

/// Resume a headless agent's conversation in this terminal
///
/// The agent runs no headless turns until the window closes. The window has the same mode, with
/// your own hooks and MCP servers.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline open reviewer")]
pub struct Args {
    /// The agent's name
    name: String,
    /// Continue its conversation on the account in this shell's environment, if that differs
    #[arg(long)]
    switch_account: bool,
}

pub async fn run(
    Args { name, switch_account }: Args,
    client: &Client,
    output: &Output,
) -> Result<ExitCode> {
    let (view, _) = client.call(GetRunner { name: name.clone() }).await?;
    let (binding, own) = local_binding(&view, &client.local.home)?;
    if let Some(own) = own.filter(|_| !switch_account) {
        own.check_same_account(&binding, &own_vars(), &format!("crewline open {name}"))?;
    }
    if view.is_lent {
        return Err(Error::new(Code::StateInUse, format!("{name} is open in a window already"))
            .hint(format!("Close that one. If there is none, run `crewline resume {name}`.")));
    }
    let scratch =
        tempfile::tempdir().map_err(|cause| Error::file("create", &std::env::temp_dir(), cause))?;
    let inherited = Inherited::of(&binding, &own_vars(), &[])?;
    runner::check_window(&binding, &inherited.vars())?;
    if !output.is_terminal {
        return Err(Error::new(Code::Usage, "`open` needs a terminal")
            .hint(format!("`crewline check {name}` prints its latest turn.")));
    }
    let lend = |is_over| LendConversation {
        name: name.clone(),
        is_over: Some(is_over),
        wait_s: Some(if is_over { 0.0 } else { 25.0 }),
    };
    if view.in_turn {
        output.note(format_args!(
            "Waiting for the turn of {name} to end. `crewline stop {name}` ends it now."
        ));
    }
    let shown = async {
        let view = loop {
            let (view, _) = tokio::select! {
                lent = client.call(lend(false)) => lent?,
                _ = tokio::signal::ctrl_c() => return Ok(ExitCode::FAILURE),
            };
            if !view.in_turn {
                break view;
            }
        };
        let (conversation, home) = (view.conversation.as_deref(), &client.local.home);
        let mut window =
            runner::window(&binding, conversation, &inherited, home, scratch.path()).await?;
        // Name the agent explicitly: not every client says which conversation it has resumed before
        // it joins.
        window.vars.insert("CREWLINE_NAME".into(), view.name.to_string());
        window.vars.insert("CREWLINE_TEAM".into(), view.team.to_string());
        show(window, &binding.cwd).await
    };
    let shown = shown.await;
    client.call(lend(true)).await?;
    shown
}

/// Returns the binding for the window, and the agent's saved environment. For an agent that is
/// bound or spawned here, both come from local files, so that no hub can change them.
fn local_binding(view: &RunnerView, home: &Home) -> Result<(Binding, Option<Inherited>)> {
    let RunnerView { name, team, .. } = view;
    if Some(view.device) != home.known_device_id()? {
        let cause = format!("{name} runs on another machine, which has its conversation");
        return Err(Error::new(Code::NoSeat, cause).hint(format!(
            "Run `crewline open` there. `crewline check {team}/{name}` prints its latest turn."
        )));
    }
    let bound = BindingRecord::all(home)?.into_iter().flatten().find(|it| it.is_of(view));
    let known = bound.map(|record| (record.binding, record.inherited));
    Ok(match known.or(spawned_binding(home, view.agent_id)?) {
        Some((binding, inherited)) => (binding, Some(inherited)),
        None => {
            let binding = Binding::new(view.client, view.mode, view.cwd.clone().into());
            (binding, Inherited::of_supervised(home, view.agent_id)?)
        }
    })
}

async fn show(
    WindowCommand { program, args, vars }: WindowCommand,
    cwd: &Path,
) -> Result<ExitCode> {
    // Catch these signals and leave them to the window. This process must outlive the window, to
    // return the conversation to its runner.
    let _caught = [SignalKind::interrupt(), SignalKind::quit(), SignalKind::hangup()].map(signal);
    let mut command = tokio::process::Command::new(&program);
    let status = command.args(args).envs(vars).env("PWD", cwd).current_dir(cwd).status().await;
    let status = status.map_err(|cause| Error::file("run", &program, cause))?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
