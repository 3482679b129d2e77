//! A runner in the foreground, as `supervise` and `watch` are.

use std::path::PathBuf;
use std::pin::Pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crewline_protocol::ops::{ListAgents, Mode, TaskList};
use crewline_protocol::{Answer, Call, Code, Error, Key, Name, Result, Who};
use crewline_station::client::headless::{Binding, Inherited, own_vars};
use crewline_station::clients;
use crewline_station::home::config;
use crewline_station::link::HubLink;
use crewline_station::runner::{
    BridgeConfig, Identity, Lease, Runner, RunnerEvent, RunnerOptions, ShutdownMode, StateDir,
};
use crewline_station::supervisor::is_final;
use tokio::signal::unix::{SignalKind, signal};

use crate::client::Client;
use crate::daemon::ending_signal;
use crate::output::{Output, listed, short_path};

#[derive(clap::Args)]
pub struct RunnerArgs {
    /// The agent, which is made if it is new [default: that of CREWLINE_TOKEN, or CREWLINE_NAME]
    #[arg(long)]
    name: Option<String>,
    /// The task that its usage is counted under
    #[arg(long, value_name = "ID")]
    task: Option<String>,
    /// Keep renewing the lease with this number on that task
    #[arg(long, value_name = "N", requires = "task")]
    lease: Option<i64>,
    /// Its private folder [default: one in the Crewline home for each hub, agent and mode]
    #[arg(long, value_name = "DIR")]
    state: Option<PathBuf>,
    /// Use this hub, with CREWLINE_TOKEN [default: CREWLINE_HUB, or this machine's]
    #[arg(long, value_name = "URL", alias = "host")]
    pub hub: Option<String>,
}

/// What `supervise` alone can be asked.
#[derive(Default)]
pub struct Manner {
    pub cwd_is_default: bool,
    pub retry_failed: bool,
}

/// Runs until a signal ends it, or its agent is taken from it.
pub async fn run(
    args: RunnerArgs,
    binding: Binding,
    manner: Manner,
    client: &Client,
    output: &Output,
) -> Result<()> {
    let (ending, mut hangup) =
        (ending_signal()?, signal(SignalKind::hangup()).map_err(Error::internal)?);
    let (home, hub) = (client.local.home.clone(), client.remote.as_ref().map(|it| it.address()));
    let name = args.name.or(client.context.name.clone().filter(|_| client.context.token.is_none()));
    let (team, agent) = team_and_name(name.as_deref(), client).await?;
    let lease = task_and_lease(args.task, args.lease, binding.mode, client).await?;
    let inherited = match binding.mode {
        Mode::Watch => Inherited::default(),
        _ => {
            let added = config::load(&home.config(), clients::catalog())?
                .config
                .list(Key::HeadlessEnv, Some(&team));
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
    let state = StateDir::open(&args.state.unwrap_or_else(|| identity.usual_dir(&home)), identity)?;
    if binding.mode != Mode::Watch {
        crate::package::updates::tell_daily(home.clone(), output);
    }
    let (output, mode) = (Output::new(output.json), binding.mode);
    let runner = Runner::open(RunnerOptions {
        link: Arc::new(Link { client: client.clone(), was_stopped: AtomicBool::new(false) }),
        bridge_config: BridgeConfig {
            home: home.clone(),
            program: client.local.lasting_program()?,
            hub,
            authority: client.ca.clone(),
        },
        state,
        binding,
        inherited: inherited.clone(),
        lease,
        emit: Box::new(move |news| tell(&news, mode, &output)),
        name,
        team: None,
        agent_id: None,
        is_dry_run: false,
        cwd_is_default: manner.cwd_is_default,
        retry_failed: manner.retry_failed,
    })
    .await?;
    if mode != Mode::Watch {
        inherited.save_as_supervised(&home, runner.run().agent_id)?;
    }
    let told = runner.shutdown.clone();
    tokio::spawn(async move {
        tokio::select! {
            () = ending => {}
            _ = hangup.recv() => {}
        }
        told.cancel();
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
        // No renewal would show a mistyped id, and usage would be counted under it.
        let (found, _) =
            client.call(TaskList { id: Some(task.clone()), ..TaskList::default() }).await?;
        task = found.tasks.first().map_or(task, |found| found.id.to_string());
    }
    Ok(Some(Lease { task, number }))
}

/// Each in lower case, as names are compared.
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
        // Opening the run makes it.
        (Err(error), Some(name)) if error.code == Code::UnknownTeam => {
            Ok((client.named_team().ok_or(error)?.trim().to_lowercase(), name.key()))
        }
        (Err(error), _) => Err(error),
    }
}

/// A watcher's standard output holds messages alone.
fn tell(news: &RunnerEvent, mode: Mode, output: &Output) {
    match in_words(news, Some(mode)) {
        Some(_) if output.json && mode == Mode::Watch => output.json_note(news),
        Some(line) if !output.json => output.progress(line),
        _ => drop(output.json_line(news)),
    }
}

/// `mode` is that of a runner that has the terminal to itself. A message is never put in words.
pub fn in_words(news: &RunnerEvent, mode: Option<Mode>) -> Option<String> {
    Some(match (news, mode) {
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
        (RunnerEvent::WouldStart { messages, access }, _) => format!(
            "Verified: a {} turn would start on {}.",
            access.map_or("", |it| it.as_str()),
            listed(messages)
        ),
        (RunnerEvent::TurnEnded { ending, problem: None }, _) => {
            format!("The turn has ended: {ending}.")
        }
        (RunnerEvent::TurnEnded { ending, problem: Some(why) }, _) => {
            format!("The turn has ended: {ending} ({why}).")
        }
        (RunnerEvent::LeaseStale { task, reason }, _) => {
            format!("The lease on {task} is renewed no more: {reason}.")
        }
        (RunnerEvent::Trouble { error }, _) if is_final(error) => {
            format!("No longer served, since {}. {}", error.message, error.hint)
        }
        (RunnerEvent::Trouble { error }, _) => format!("Trying again, since {}.", error.message),
    })
}

/// Makes a runner's calls as any command's are made.
struct Link {
    client: Client,
    /// After `daemon stop` a runner waits for the daemon, and does not start it.
    was_stopped: AtomicBool,
}

impl HubLink for Link {
    fn call(
        &self,
        Call { op, input, acting }: Call,
    ) -> Pin<Box<dyn Future<Output = Result<Answer>> + Send + '_>> {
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
