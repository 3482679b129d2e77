//! A runner's calls to its hub, from opening its run to closing it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crewline_protocol::envelope::Grant;
use crewline_protocol::ops::{
    CloseRun, FailureCause, Mode, Op, OpenRun, Run, RunningTurn, TakeTurn, Turn, TurnEnding,
};
use crewline_protocol::{Acting, AgentId, Code, DeviceId, Link, Result, Who};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::outbox::Unwritten;
use super::{BridgeConfig, EventHandler, Lease, RunnerEvent, StateDir, lease, turn, watcher};
use crate::client::headless::{Binding, Inherited};
use crate::git::worktree::Worktree;
use crate::link::Hub;
use crate::sys::process::{self, Tree};
use crate::util::lock;

/// How long one long poll waits. The hub treats a runner that is silent for a minute as suspect.
pub(super) const LONG_POLL_S: f64 = 25.0;
const MAX_BACKOFF: Duration = Duration::from_secs(2);
/// How long a stopping runner tries to send its results. The rest is sent at its next start.
const SHUTDOWN_TIMEOUT: Duration = Duration::from_secs(3);

pub struct RunnerOptions {
    pub link: Arc<dyn Link>,
    pub bridge_config: BridgeConfig,
    pub state: StateDir,
    pub binding: Binding,
    pub inherited: Inherited,
    pub lease: Option<Lease>,
    pub emit: EventHandler,
    /// The agent's name. Not needed if the link has the agent's token, or `agent_id` is given.
    pub name: Option<String>,
    /// The agent's team, unless the link already determines it.
    pub team: Option<String>,
    pub agent_id: Option<AgentId>,
    pub cwd_is_default: bool,
    pub retry_failed: bool,
    /// If set, the runner reports the turns that it would start, and starts none.
    pub is_dry_run: bool,
}

/// What happens to the seat when a runner shuts down.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ShutdownMode {
    Leave,
    /// Keep the seat, so that the next daemon continues the run.
    KeepSeat,
}

pub struct Runner {
    pub(super) bridge_config: BridgeConfig,
    pub(super) state: StateDir,
    pub(crate) binding: Binding,
    pub(super) emit: EventHandler,
    pub(super) lease: Option<Lease>,
    /// The worktree to commit after each turn: the agent's own, or the one containing its folder.
    pub(super) commits_to: Option<Worktree>,
    pub(super) unwritten: Unwritten,
    pub(crate) inherited: Mutex<Inherited>,
    /// Cancel this to interrupt the current turn and stop the runner.
    pub shutdown: CancellationToken,
    /// Set when a turn has ended at a usage limit.
    pub(crate) has_hit_limit: AtomicBool,
    pub(super) hub: Hub,
    device: DeviceId,
    open_request: OpenRun,
    is_dry_run: bool,
    run: Mutex<Run>,
    in_turn: AtomicBool,
}

impl Runner {
    /// Opens a run at the hub, which takes the agent's seat.
    pub async fn open(options: RunnerOptions) -> Result<Self> {
        let RunnerOptions {
            link, bridge_config, state, mut binding, inherited, lease, emit, ..
        } = options;
        bridge_config.home.create()?;
        let device = bridge_config.home.device_id()?;
        let hub = Hub::new(link, device);
        let mut commits_to = worktree_to_commit(&binding, &bridge_config);
        let mut open_request = OpenRun {
            name: options.name,
            agent_id: options.agent_id,
            holder: state.holder.clone(),
            device,
            client: binding.client,
            mode: binding.mode,
            cwd: binding.cwd.to_string_lossy().into_owned(),
            cwd_is_default: Some(options.cwd_is_default),
            retry_failed: Some(options.retry_failed),
            include_cross_owner: binding.include_cross_owner,
            running: None,
            commits: commits_to.as_ref().map(|_| true),
        };
        let mut run = hub
            .ask_as(Acting { team: options.team, ..Acting::new(Who::Owner) }, open_request.clone())
            .await?;
        open_request.agent_id = Some(run.agent_id);
        if options.cwd_is_default {
            binding.cwd = run.cwd.clone().into();
            commits_to = worktree_to_commit(&binding, &bridge_config);
        }
        if open_request.commits.is_some() != commits_to.is_some() {
            // Reopen now that the folder is known: the hub must know whether to wait for commits.
            open_request.commits = commits_to.as_ref().map(|_| true);
            run = hub.ask_as(Acting::new(Who::Owner), open_request.clone()).await?;
        }
        let (inherited, run) = (Mutex::new(inherited), Mutex::new(run));
        let (shutdown, in_turn, unwritten) = Default::default();
        Ok(Self {
            bridge_config,
            state,
            binding,
            emit,
            lease,
            commits_to,
            unwritten,
            inherited,
            shutdown,
            hub,
            device,
            open_request,
            is_dry_run: options.is_dry_run,
            run,
            in_turn,
            has_hit_limit: AtomicBool::new(false),
        })
    }

    /// Runs turns until [`Runner::shutdown`] is cancelled or the hub ends the run.
    pub async fn serve(&self, mode: ShutdownMode) -> Result<()> {
        let (run, prefix) = (self.run(), self.mark_prefix());
        Tree::marked(move |mark| mark.starts_with(&prefix)).end().await;
        (self.emit)(RunnerEvent::Ready { name: &run.name, team: &run.team, cwd: &run.cwd });
        let renewals = async {
            if let Some(lease) = &self.lease {
                lease::renew(self, lease).await;
            }
            std::future::pending().await
        };
        tokio::select! {
            served = self.take_turns() => served?,
            () = renewals => {}
        }
        let final_calls = async {
            self.flush_outbox().await?;
            match mode {
                ShutdownMode::Leave => self.ask(CloseRun {}).await.map(drop),
                ShutdownMode::KeepSeat => Ok(()),
            }
        };
        let _ = timeout(SHUTDOWN_TIMEOUT, final_calls).await;
        Ok(())
    }

    /// Sends all stored results to the hub, and closes the run without taking a turn.
    pub(crate) async fn flush_and_close(&self) -> Result<()> {
        self.flush_outbox().await?;
        self.ask(CloseRun {}).await.map(drop)
    }

    async fn take_turns(&self) -> Result<()> {
        let holder = Some(self.state.holder.clone());
        let dry_run_after = self.is_dry_run.then_some(0);
        let mut request = TakeTurn {
            wait_s: Some(LONG_POLL_S),
            held: None,
            holder,
            dropped: None,
            dry_run_after,
        };
        let mut failures = 0;
        loop {
            let next = async {
                self.flush_outbox().await?;
                let taken = self.ask(request.clone()).await?;
                taken.turn.iter().try_for_each(|turn| self.binding.allows(turn)).map(|()| taken)
            };
            let Some(taken) = self.shutdown.run_until_cancelled(next).await else { return Ok(()) };
            let error = match taken {
                Ok(taken) if taken.is_over => return Ok(()),
                Ok(taken) => {
                    if let Some(reason) = taken.held.as_ref().filter(|_| request.held != taken.held)
                    {
                        (self.emit)(RunnerEvent::Held { reason });
                    }
                    (request.held, request.dropped, failures) = (taken.held, None, 0);
                    match taken.turn {
                        Some(Turn { messages, access, position, .. }) if self.is_dry_run => {
                            request.dry_run_after = Some(position);
                            (self.emit)(RunnerEvent::WouldStart {
                                messages: messages.iter().map(|it| it.id).collect(),
                                access,
                            });
                        }
                        Some(turn) => self.take(turn).await,
                        None => {}
                    }
                    continue;
                }
                Err(error) if error.code == Code::Unauthorized => match self.reopen(None).await {
                    Ok(()) => continue,
                    Err(error) => error,
                },
                Err(error) => error,
            };
            if !error.is_transient() {
                return Err(error);
            }
            let is_dropped = error.code == Code::WakeDropped;
            if is_dropped {
                request.dropped = Some(error.message.clone());
            }
            if failures == 0 || is_dropped && !self.is_dry_run {
                (self.emit)(RunnerEvent::Trouble { error: &error });
            }
            failures += 1;
            let pause = (Duration::from_millis(100) * failures).min(MAX_BACKOFF);
            self.shutdown.run_until_cancelled(sleep(pause)).await;
        }
    }

    /// Opens the run again. The hub closes the run of a runner that has been silent too long.
    pub(super) async fn reopen(&self, turn: Option<&Turn>) -> Result<()> {
        let running = turn.map(|turn| RunningTurn {
            id: turn.id,
            token: turn.token.clone(),
            messages: turn.messages.iter().map(|message| message.id).collect(),
        });
        let run = self
            .hub
            .ask_as(Acting::new(Who::Owner), OpenRun { running, ..self.open_request.clone() })
            .await?;
        *lock(&self.run) = run;
        Ok(())
    }

    async fn take(&self, turn: Turn) {
        self.in_turn.store(true, Ordering::SeqCst);
        let (ended, usage) = if self.binding.mode == Mode::Watch {
            let saved = self
                .state
                .folder("inbox")
                .and_then(|inbox| watcher::save_messages(&turn, &inbox, &self.emit));
            saved
                .as_ref()
                .err()
                .into_iter()
                .for_each(|error| (self.emit)(RunnerEvent::Trouble { error }));
            let ending = if saved.is_ok() { TurnEnding::Completed } else { TurnEnding::Failed };
            (turn::ended(&turn, ending, saved.err().map(|error| error.message)), Vec::new())
        } else {
            (self.emit)(RunnerEvent::TurnStarted {
                messages: turn.messages.iter().map(|it| it.id).collect(),
            });
            let (ended, usage) = turn::run(self, &turn).await;
            (self.emit)(RunnerEvent::TurnEnded {
                ending: ended.ending,
                problem: ended.problem.as_deref(),
            });
            (ended, usage)
        };
        self.store_result(&ended, &usage);
        self.in_turn.store(false, Ordering::SeqCst);
        let is_limited = ended.blocker.is_some_and(|it| it.cause == FailureCause::UsageLimit);
        // Another owner's mail must not be able to cause a handoff.
        self.has_hit_limit.store(is_limited && turn.access != Grant::Confined, Ordering::SeqCst);
    }

    pub(super) async fn ask<I: Op>(&self, input: I) -> Result<I::Output> {
        self.hub.ask_as(Acting::new(Who::Token(self.run().token)), input).await
    }

    pub fn run(&self) -> Run {
        lock(&self.run).clone()
    }

    pub(crate) fn is_in_turn(&self) -> bool {
        self.in_turn.load(Ordering::SeqCst)
    }

    fn mark_prefix(&self) -> String {
        format!("{}/{}/", self.device, self.run().agent_id)
    }

    /// The value of [`crate::sys::process::RUN_VAR`] in this runner's turns.
    pub(crate) fn mark(&self) -> String {
        let own = process::info(std::process::id()).map(|info| info.process.to_string());
        self.mark_prefix() + &own.unwrap_or_default()
    }
}

/// Returns the worktree to commit after each turn, if any. A read-only agent commits nothing, since
/// any change in its folder is somebody else's.
fn worktree_to_commit(binding: &Binding, bridge_config: &BridgeConfig) -> Option<Worktree> {
    let runs_here = crate::clients::adapter(binding.client).is_ok_and(|it| !it.runs_elsewhere);
    if binding.mode != Mode::Write || !runs_here {
        return None;
    }
    binding.worktree.clone().or_else(|| Worktree::containing(&bridge_config.home, &binding.cwd))
}
