//! Running a runner in the foreground, for `supervise` and `watch`.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crewline_protocol::ops::{ListAgents, Mode, TaskList};
use crewline_protocol::{Answer, Call, Code, Error, Link, Name, Result, Who, setting};
use crewline_station::client::headless::{Binding, Inherited, own_vars};
use crewline_station::clients;
use crewline_station::runner::{
    BridgeConfig, Identity, Lease, Runner, RunnerEvent, RunnerOptions, ShutdownMode, StateDir,
};
use crewline_station::supervisor::is_final;
use tokio::signal::unix::{SignalKind, signal};

use crate::client::Client;
use crate::daemon::shutdown_signal;
use crate::output::{Output, listed, short_path};

#[derive(clap::Args)]
pub struct RunnerArgs {
    /// The agent, which is created if it is new [default: CREWLINE_TOKEN's agent, or CREWLINE_NAME]
    #[arg(long)]
    name: Option<String>,
    /// The task that its usage is counted under
    #[arg(long, value_name = "ID")]
    task: Option<String>,
    /// Keep renewing this lease number on --task
    #[arg(long, value_name = "N", requires = "task")]
    lease: Option<i64>,
    /// Its private folder [default: one in the Crewline home for each hub, agent and mode]
    #[arg(long, value_name = "DIR")]
    state: Option<PathBuf>,
    /// Use this hub, with CREWLINE_TOKEN [default: CREWLINE_HUB, or this machine's]
    #[arg(long, value_name = "URL", alias = "host")]
    pub hub: Option<String>,
}

/// Options that only `supervise` lets the user choose.
#[derive(Default)]
pub struct ForegroundOptions {
    pub cwd_is_default: bool,
    pub retry_failed: bool,
}

/// Runs until a signal arrives, or the runner loses its agent.
pub async fn run(
    args: RunnerArgs,
    binding: Binding,
    options: ForegroundOptions,
    client: &Client,
    output: &Output,
) -> Result<()> {
    let (ending, mut hangup) =
        (shutdown_signal()?, signal(SignalKind::hangup()).map_err(Error::internal)?);
    let (home, hub) = (client.local.home.clone(), client.remote.as_ref().map(|it| it.address()));
    let name = args.name.or(client.context.name.clone().filter(|_| client.context.token.is_none()));
    let (team, agent) = team_and_name(name.as_deref(), client).await?;
    let lease = task_and_lease(args.task, args.lease, binding.mode, client).await?;
    let inherited = match binding.mode {
        Mode::Watch => Inherited::default(),
        _ => {
            let added =
                clients::load_config(&home)?.config.get(setting::HEADLESS_ENV, Some(&team)).0;
            Inherited::of(&binding, &own_vars(), &added)?
        }
    };
    let identity = Identity {
        hub: client.remote.as_ref().map_or("local".into(), |it| it.origin()),
        team,
        name: agent,
        mode: binding.mode,
    };
    home.create()?;
    let state =
        StateDir::open(&args.state.unwrap_or_else(|| identity.default_dir(&home)), identity)?;
    if binding.mode != Mode::Watch {
        crate::package::updates::spawn_daily_check(home.clone(), output);
    }
    let (output, mode) = (Output::new(output.json), binding.mode);
    let runner = Runner::open(RunnerOptions {
        link: Arc::new(ClientLink { client: client.clone(), was_stopped: AtomicBool::new(false) }),
        bridge_config: BridgeConfig {
            home: home.clone(),
            program: client.local.stable_program()?,
            hub,
            authority: client.ca.clone(),
        },
        state,
        binding,
        inherited: inherited.clone(),
        lease,
        emit: Box::new(move |event| print_event(&event, mode, &output)),
        name,
        team: None,
        agent_id: None,
        is_dry_run: false,
        cwd_is_default: options.cwd_is_default,
        retry_failed: options.retry_failed,
    })
    .await?;
    if mode != Mode::Watch {
        inherited.save_as_supervised(&home, runner.run().agent_id)?;
    }
    let shutdown = runner.shutdown.clone();
    tokio::spawn(async move {
        tokio::select! {
            () = ending => {}
            _ = hangup.recv() => {}
        }
        shutdown.cancel();
    });
    runner.serve(ShutdownMode::Leave).await
}

async fn task_and_lease(
    task: Option<String>,
    number: Option<i64>,
    mode: Mode,
    client: &Client,
) -> Result<Option<Lease>> {
    let Some(mut task) = task else { return Ok(None) };
    if number.is_none() {
        if mode == Mode::Watch {
            let cause = "a watcher has no usage to count, so --task does nothing without --lease";
            return Err(
                Error::new(Code::Usage, cause).hint("Add the --lease that is to be renewed.")
            );
        }
        // Check that the task exists. With no lease to renew, a mistyped id would go unnoticed and
        // usage would be counted under it.
        let (found, _) =
            client.call(TaskList { id: Some(task.clone()), ..TaskList::default() }).await?;
        task = found.tasks.first().map_or(task, |found| found.id.to_string());
    }
    Ok(Some(Lease { task, number }))
}

/// Returns the team and the agent's name in lower case, which is how names are compared.
async fn team_and_name(name: Option<&str>, client: &Client) -> Result<(String, String)> {
    let name = name.map(Name::for_agent).transpose()?;
    let roster = client.call(ListAgents::default()).await.map(|it| it.0);
    match (roster, name) {
        (Ok(roster), Some(name)) => Ok((roster.team.key(), name.key())),
        (Ok(roster), None) if client.context.token.is_some() && roster.you.as_str() != "human" => {
            Ok((roster.team.key(), roster.you.as_str().to_lowercase()))
        }
        (Ok(_), None) => Err(Error::new(Code::Usage, "the agent needs a name").hint(
            "Give --name, or set CREWLINE_TOKEN to its token. `crewline listen` wakes all of this \
             machine's agents.",
        )),
        // The team does not exist yet, and opening the run will create it.
        (Err(error), Some(name)) if error.code == Code::UnknownTeam => {
            Ok((client.named_team().ok_or(error)?.trim().to_lowercase(), name.key()))
        }
        (Err(error), _) => Err(error),
    }
}

/// Prints a runner's event. In `watch` mode only messages go to standard output.
fn print_event(event: &RunnerEvent, mode: Mode, output: &Output) {
    match describe(event, Some(mode)) {
        Some(_) if output.json && mode == Mode::Watch => output.json_note(event),
        Some(line) if !output.json => output.progress(line),
        _ => drop(output.json_line(event)),
    }
}

/// Describes an event for a person, or returns `None` for a message. `mode` is given only for a
/// runner that has the terminal to itself.
pub fn describe(event: &RunnerEvent, mode: Option<Mode>) -> Option<String> {
    Some(match (event, mode) {
        (RunnerEvent::Message { .. }, _) => return None,
        (RunnerEvent::Ready { name, team, .. }, Some(Mode::Watch)) => {
            format!("Watching the mail of {name} in {team}. Ctrl-C ends it.")
        }
        (RunnerEvent::Ready { name, team, cwd }, Some(mode)) => {
            format!("{name} is in the team {team}, {mode}, in {}. Ctrl-C ends it.", short_path(cwd))
        }
        (RunnerEvent::Ready { cwd, .. }, None) => format!("Ready, in {}.", short_path(cwd)),
        (RunnerEvent::Held { reason }, _) => format!("No turn starts: {reason}."),
        (RunnerEvent::TurnStarted { messages }, _) => {
            format!("A turn has started on {}.", listed(messages))
        }
        (RunnerEvent::WouldStart { messages, access }, _) => {
            format!("Verified: a {} turn would start on {}.", access, listed(messages))
        }
        (RunnerEvent::ApprovalNeeded { request }, _) => {
            format!("The turn waits for `crewline approve`: {}", request.summary())
        }
        (RunnerEvent::TurnEnded { ending, problem: None }, _) => {
            format!("The turn has ended: {ending}.")
        }
        (RunnerEvent::TurnEnded { ending, problem: Some(why) }, _) => {
            format!("The turn has ended: {ending} ({why}).")
        }
        (RunnerEvent::LeaseStale { task, reason }, _) => {
            format!("The lease on {task} is no longer renewed: {reason}.")
        }
        (RunnerEvent::Trouble { error }, _) if is_final(error) => {
            format!("No longer served, since {}. {}", error.message, error.hint)
        }
        (RunnerEvent::Trouble { error }, _) => format!("Trying again, since {}.", error.message),
    })
}

/// A [`Link`] that sends a runner's calls through the same [`Client`] that commands use.
struct ClientLink {
    client: Client,
    /// After `daemon stop` a runner waits for the daemon, and does not start it.
    was_stopped: AtomicBool,
}

impl Link for ClientLink {
    fn call(&self, Call { op, input, acting }: Call) -> crewline_protocol::PendingAnswer<'_> {
        Box::pin(async move {
            let mut client = self.client.clone();
            if let Who::Token(token) = acting.who {
                client.context.token = Some(token);
            }
            if self.was_stopped.load(Ordering::SeqCst) && client.is_own_daemon_down().await {
                return Err(Error::new(Code::DaemonStopped, "the daemon was stopped"));
            }
            let reply = client.call_raw(op, input).await;
            let is_stopped = reply.as_ref().is_err_and(|error| error.code == Code::DaemonStopped);
            self.was_stopped.store(is_stopped, Ordering::SeqCst);
            Ok(Answer { output: reply?.output, handover: None })
        })
    }
}
