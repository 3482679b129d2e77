//! `crewline open`: resumes the conversation of a headless agent, or of a window that is gone.

use std::path::Path;
use std::process::ExitCode;

use crewline_protocol::ops::{GetRunner, LendConversation, ListAgents, Mode, Presence, RunnerView};
use crewline_protocol::{Address, Code, Error, Result};
use crewline_station::activity::conversations::Conversation;
use crewline_station::client::headless::{Binding, Inherited, own_vars};
use crewline_station::home::{Home, folder};
use crewline_station::runner;
use crewline_station::supervisor::listener::BindingRecord;
use crewline_station::supervisor::spawns::spawned_binding;
use tokio::process::Command;
use tokio::signal::unix::{SignalKind, signal};

use crate::client::Client;
use crate::output::Output;

/// Resume an agent's conversation in this terminal
///
/// A window that is gone, as after a reboot, opens again in its folder. A headless agent runs no turns
/// until the window closes, and that window has the same mode, with your own hooks and MCP servers.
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
    let view = match client.call(GetRunner { name: name.clone() }).await {
        Ok((view, _)) => view,
        Err(error) => return reopen(&name, error, client, output).await,
    };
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
        let mut command = Command::new(window.program);
        command.args(window.args).envs(window.vars);
        show(command, &binding.cwd).await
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

/// Opens a window that is gone again. `not_headless` is the error if the agent is no such window.
async fn reopen(
    address: &str,
    not_headless: Error,
    client: &Client,
    output: &Output,
) -> Result<ExitCode> {
    let (team, Address::Agent(name)) = Address::parse_with_team(address)? else {
        return Err(not_headless);
    };
    let in_team = team.map(|team| client.in_team(team.to_string()));
    let (roster, _) = in_team.as_ref().unwrap_or(client).call(ListAgents::default()).await?;
    let Some(agent) =
        roster.agents.into_iter().find(|it| it.name.key() == name.key() && !it.foreign)
    else {
        return Err(not_headless);
    };
    let Some(key) = agent.client.zip(agent.conversation) else {
        return Err(match agent.state {
            Presence::Gone | Presence::Unknown => not_headless,
            _ => Error::new(Code::StateInUse, format!("{name} is open in a window already"))
                .hint("`crewline list` shows where."),
        });
    };
    // The folder and the command come from this machine's own record, so that no hub can choose them.
    let Some(conversation) = Conversation::load(&client.local.home, &key)? else {
        return Err(Error::new(
            Code::NoTranscript,
            format!("this machine has no conversation of {name}"),
        )
        .hint("Run it on the machine that had the window."));
    };
    if !output.is_terminal {
        return Err(Error::new(Code::Usage, "`open` needs a terminal")
            .hint(format!("`crewline transcript {name}` prints its conversation.")));
    }
    let cwd = folder::enter(&conversation.cwd)?;
    let mut command = Command::new(runner::check(conversation.client, Mode::Write, &own_vars())?);
    conversation.resume_in(command.env("CREWLINE_TEAM", roster.team.as_str()));
    show(command, &cwd).await
}

async fn show(mut command: Command, cwd: &Path) -> Result<ExitCode> {
    // Catch these signals and leave them to the window. This process must outlive the window, to
    // return the conversation to its runner.
    let _caught = [SignalKind::interrupt(), SignalKind::quit(), SignalKind::hangup()].map(signal);
    let status = command.env("PWD", cwd).current_dir(cwd).status().await;
    let status = status
        .map_err(|cause| Error::file("run", command.as_std().get_program().as_ref(), cause))?;
    Ok(if status.success() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}
