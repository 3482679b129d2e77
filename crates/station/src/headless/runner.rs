//! A runner's dealings with its hub, from opening its run to closing it.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crewline_protocol::ops::{
    CloseRun, Mode, Op, OpenRun, Run, RunningTurn, TakeTurn, Turn, TurnEnding,
};
use crewline_protocol::{Acting, AgentId, Code, DeviceId, Result, Who};
use tokio::time::{sleep, timeout};
use tokio_util::sync::CancellationToken;

use super::outbox::Unwritten;
use super::worktree::Worktree;
use super::{Binding, Inherited, Lease, Listener, News, State, WayBack, filing, lease, turn};
use crate::link::{Hub, HubLink};
use crate::lock;
use crate::process::{self, Tree};

/// How long one call waits. The hub doubts a runner that is silent for a minute.
pub(super) const POLL_S: f64 = 25.0;
const LONGEST_PAUSE: Duration = Duration::from_secs(2);
/// How long a runner that is ending tries to be heard. What is not is kept for its next start.
const LAST_WORDS: Duration = Duration::from_secs(3);

pub struct Start {
    pub link: Arc<dyn HubLink>,
    pub way_back: WayBack,
    pub state: State,
    pub binding: Binding,
    pub inherited: Inherited,
    pub lease: Option<Lease>,
    pub tell: Listener,
    /// The agent's name, unless the link has its token, or `agent_id` is given.
    pub name: Option<String>,
    /// Its team, unless the link knows that.
    pub team: Option<String>,
    pub agent_id: Option<AgentId>,
    pub cwd_is_default: bool,
    pub retry_failed: bool,
    /// It tells of the turns that it would start, and starts none.
    pub is_dry_run: bool,
}

/// What becomes of the seat when a runner is told to end.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Parting {
    Leave,
    /// The next daemon goes on with it.
    KeepSeat,
}

pub struct Runner {
    pub(super) way_back: WayBack,
    pub(super) state: State,
    pub(crate) binding: Binding,
    pub(super) tell: Listener,
    pub(super) lease: Option<Lease>,
    /// The worktree that it commits after each turn: its own, or the one that its folder is in.
    pub(super) commits_to: Option<Worktree>,
    pub(super) unwritten: Unwritten,
    pub(crate) inherited: Mutex<Inherited>,
    /// Cancelled to interrupt its turn, and end it.
    pub ending: CancellationToken,
    hub: Hub,
    device: DeviceId,
    opening: OpenRun,
    is_dry_run: bool,
    run: Mutex<Run>,
    in_turn: AtomicBool,
}

impl Runner {
    /// Takes the agent's seat.
    pub async fn open(start: Start) -> Result<Self> {
        let Start { link, way_back, state, mut binding, inherited, lease, tell, .. } = start;
        way_back.home.create()?;
        let device = way_back.home.device_id()?;
        let hub = Hub::new(link, device);
        let mut commits_to = worktree_to_commit(&binding, &way_back);
        let mut opening = OpenRun {
            name: start.name,
            agent_id: start.agent_id,
            holder: state.holder.clone(),
            device,
            client: binding.client,
            mode: binding.mode,
            cwd: binding.cwd.to_string_lossy().into_owned(),
            cwd_is_default: Some(start.cwd_is_default),
            retry_failed: Some(start.retry_failed),
            include_cross_owner: binding.include_cross_owner,
            running: None,
            commits: commits_to.as_ref().map(|_| true),
        };
        let mut run = hub
            .ask_as(Acting { team: start.team, ..Acting::new(Who::Owner) }, opening.clone())
            .await?;
        opening.agent_id = Some(run.agent_id);
        if start.cwd_is_default {
            binding.cwd = run.cwd.clone().into();
            commits_to = worktree_to_commit(&binding, &way_back);
        }
        if opening.commits.is_some() != commits_to.is_some() {
            // Only now is its folder known, and the hub must know whether to wait for commits.
            opening.commits = commits_to.as_ref().map(|_| true);
            run = hub.ask_as(Acting::new(Who::Owner), opening.clone()).await?;
        }
        let (inherited, run) = (Mutex::new(inherited), Mutex::new(run));
        let (ending, in_turn, unwritten) = Default::default();
        Ok(Self {
            way_back,
            state,
            binding,
            tell,
            lease,
            commits_to,
            unwritten,
            inherited,
            ending,
            hub,
            device,
            opening,
            is_dry_run: start.is_dry_run,
            run,
            in_turn,
        })
    }

    /// Takes turns until [`Runner::ending`] is cancelled, or the agent is no longer its to run.
    pub async fn serve(&self, parting: Parting) -> Result<()> {
        let (run, prefix) = (self.run(), self.agents_mark());
        Tree::marked(move |mark| mark.starts_with(&prefix)).end().await;
        (self.tell)(News::Ready { name: &run.name, team: &run.team, cwd: &run.cwd });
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
        let last_words = async {
            self.upload().await?;
            match parting {
                Parting::Leave => self.ask(CloseRun {}).await.map(drop),
                Parting::KeepSeat => Ok(()),
            }
        };
        let _ = timeout(LAST_WORDS, last_words).await;
        Ok(())
    }

    /// Tells the hub all that has been kept for it, and leaves without taking a turn.
    pub(crate) async fn hand_in(&self) -> Result<()> {
        self.upload().await?;
        self.ask(CloseRun {}).await.map(drop)
    }

    async fn take_turns(&self) -> Result<()> {
        let holder = Some(self.state.holder.clone());
        let dry_run_after = self.is_dry_run.then_some(0);
        let mut asking =
            TakeTurn { wait_s: Some(POLL_S), held: None, holder, dropped: None, dry_run_after };
        let mut troubles = 0;
        loop {
            let next = async {
                self.upload().await?;
                let taken = self.ask(asking.clone()).await?;
                taken.turn.iter().try_for_each(|turn| self.binding.allows(turn)).map(|()| taken)
            };
            let Some(taken) = self.ending.run_until_cancelled(next).await else { return Ok(()) };
            let error = match taken {
                Ok(taken) if taken.is_over => return Ok(()),
                Ok(taken) => {
                    if let Some(reason) = taken.held.as_ref().filter(|_| asking.held != taken.held)
                    {
                        (self.tell)(News::Held { reason });
                    }
                    (asking.held, asking.dropped, troubles) = (taken.held, None, 0);
                    match taken.turn {
                        Some(Turn { messages, access, position, .. }) if self.is_dry_run => {
                            asking.dry_run_after = Some(position);
                            (self.tell)(News::WouldStart {
                                messages: messages.iter().map(|it| it.id).collect(),
                                access,
                            });
                        }
                        Some(turn) => self.take(turn).await,
                        None => {}
                    }
                    continue;
                }
                Err(error) if error.code == Code::Unauthorized => match self.open_again(None).await
                {
                    Ok(()) => continue,
                    Err(error) => error,
                },
                Err(error) => error,
            };
            if !error.is_passing() {
                return Err(error);
            }
            let is_dropped = error.code == Code::WakeDropped;
            if is_dropped {
                asking.dropped = Some(error.message.clone());
            }
            if troubles == 0 || is_dropped && !self.is_dry_run {
                (self.tell)(News::Trouble { error: &error });
            }
            troubles += 1;
            let pause = (Duration::from_millis(100) * troubles).min(LONGEST_PAUSE);
            self.ending.run_until_cancelled(sleep(pause)).await;
        }
    }

    /// The hub closes the run of a runner that it has not heard from.
    pub(super) async fn open_again(&self, turn: Option<&Turn>) -> Result<()> {
        let running = turn.map(|turn| RunningTurn {
            id: turn.id,
            token: turn.token.clone(),
            messages: turn.messages.iter().map(|message| message.id).collect(),
        });
        let run = self
            .hub
            .ask_as(Acting::new(Who::Owner), OpenRun { running, ..self.opening.clone() })
            .await?;
        *lock(&self.run) = run;
        Ok(())
    }

    async fn take(&self, turn: Turn) {
        self.in_turn.store(true, Ordering::SeqCst);
        let (ended, usage) = if self.binding.mode == Mode::Watch {
            let filed = self
                .state
                .folder("inbox")
                .and_then(|inbox| filing::file(&turn, &inbox, &self.tell));
            filed.as_ref().err().into_iter().for_each(|error| (self.tell)(News::Trouble { error }));
            let ending = if filed.is_ok() { TurnEnding::Completed } else { TurnEnding::Failed };
            (turn::ended(&turn, ending, filed.err().map(|error| error.message)), Vec::new())
        } else {
            (self.tell)(News::TurnStarted {
                messages: turn.messages.iter().map(|it| it.id).collect(),
            });
            let (ended, usage) = turn::run(self, &turn).await;
            (self.tell)(News::TurnEnded {
                ending: ended.ending,
                problem: ended.problem.as_deref(),
            });
            (ended, usage)
        };
        self.keep(&ended, &usage);
        self.in_turn.store(false, Ordering::SeqCst);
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

    fn agents_mark(&self) -> String {
        format!("{}/{}/", self.device, self.run().agent_id)
    }

    /// The value of [`super::RUN_VAR`] in this runner's turns.
    pub(crate) fn mark(&self) -> String {
        let own = process::info(std::process::id()).map(|info| info.process.to_string());
        self.agents_mark() + &own.unwrap_or_default()
    }
}

/// A read-only agent commits nothing, since any change in its folder is somebody else's.
fn worktree_to_commit(binding: &Binding, way_back: &WayBack) -> Option<Worktree> {
    let runs_here = super::adapter::of(binding.client).is_ok_and(|it| !it.runs_elsewhere);
    if binding.mode != Mode::Write || !runs_here {
        return None;
    }
    binding.worktree.clone().or_else(|| Worktree::containing(&way_back.home, &binding.cwd))
}
