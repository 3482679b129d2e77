//! Starting the agents of a landing: a task's worker, and a reviewer.

use std::time::Duration;

use crewline_protocol::ops::{
    LandingRequest, LandingStage, OrderKind, Party, PartyState, Phase, SpawnAgent,
};
use crewline_protocol::{ClientId, Code, Error, Result};
use tokio::time::{Instant, sleep};

use super::driver::{Driver, sentences};
use super::prompts;
use crate::clients::ClientNames;
use crate::supervisor::spawns::ForLanding;
use crate::util::lock;

const WORKER_TURN_TIMEOUT_S: f64 = 3600.0;
/// How long to wait for lost secrets. Any call from a shell that has them supplies them.
const SECRET_TIMEOUT: Duration = Duration::from_secs(30);

impl Driver<'_> {
    /// Gives the task to its worker, which is started unless the task has one.
    pub async fn start_worker(&mut self) -> Result<()> {
        self.start.queued = None;
        self.save(LandingStage::Starting).await?;
        self.discard_unstarted_worker().await?;
        let (target, clients) = (&self.place.target, &self.order.rules.clients);
        if self.state.author.is_none() {
            // The setup runs as the owner on the owner's commit. What has landed since is merged after it.
            let from = target
                .merge_base(&self.place.start, &target.tip(&self.vars).await?, &self.vars)
                .await?;
            let asked = SpawnAgent {
                write: Some(true),
                phase: Some(Phase::Implementation.to_string()),
                from: from.or(Some(target.branch.clone())),
                timeout_s: Some(WORKER_TURN_TIMEOUT_S),
                ..SpawnAgent::default()
            };
            let own = clients[self.start.position % clients.len()];
            let client = self.order.usable_clients(self.start.position).first().copied();
            self.spawn(Party::Author, client.unwrap_or(own), asked).await?;
        }
        let check = self.order.rules.check.command(&self.project()?)?;
        let text = prompts::task(&self.state, &target.branch, check.as_deref());
        self.save_with(LandingStage::Working, Vec::new(), Some(LandingRequest::Task { text })).await
    }

    /// Hands the task of a worker that is at its usage limit to another of the order's clients. Returns
    /// whether it did.
    pub async fn replace_limited_worker(&mut self, author: &PartyState) -> Result<bool> {
        let is_stuck =
            author.is_limited && author.is_unfinished && self.order.kind == OrderKind::Work;
        let Some(limited) = self.state.client.filter(|_| is_stuck) else { return Ok(false) };
        self.order.note_limit(limited, author);
        let Some(&client) = self.order.usable_clients(self.start.position).first() else {
            return Ok(false);
        };
        self.wait_for_secrets().await?;
        // In a later round, the question that moves is only about what to fix.
        let job =
            self.state.job.clone().filter(|_| self.state.progress.stage != LandingStage::Working);
        let (name, requester) = (self.name()?.clone(), self.requester());
        let handed = self
            .landings
            .supervisor
            .replace(&requester, &name, client, self.order.vars(), job)
            .await;
        let note = match &handed {
            Ok(handed) => {
                format!("{name} hit its usage limit, so {} took its work over.", handed.to)
            }
            Err(error) => {
                format!("{} could not take the work over. {}", client.title(), sentences(error))
            }
        };
        self.state.progress.warnings.push(note.clone());
        self.handoffs.push(note);
        self.save(self.state.progress.stage).await.map(|()| handed.is_ok())
    }

    /// Removes a worker whose spawn was cut short. It has never had a turn.
    pub async fn discard_unstarted_worker(&mut self) -> Result<()> {
        let supervisor = &self.landings.supervisor;
        let is_unstarted =
            |(agent, _): &mut _| self.place.worktree.is_none() && !supervisor.has_started(*agent);
        match self.state.author.take_if(is_unstarted) {
            Some(worker) => {
                supervisor.discard(&self.requester(), &worker, &self.order.vars()).await
            }
            None => Ok(()),
        }
    }

    /// Starts a read-only agent in a worktree of `commit`.
    pub async fn start_reviewer(&mut self, client: ClientId, commit: String) -> Result<()> {
        let asked = SpawnAgent {
            phase: Some(Phase::Review.to_string()),
            from: Some(commit),
            ..SpawnAgent::default()
        };
        self.spawn(Party::Reviewer, client, asked).await
    }

    pub async fn discard_reviewer(&mut self) -> Result<()> {
        match self.state.started_reviewer.take() {
            Some(reviewer) => {
                self.landings
                    .supervisor
                    .discard(&self.requester(), &reviewer, &self.order.vars())
                    .await
            }
            None => Ok(()),
        }
    }

    async fn spawn(&mut self, party: Party, client: ClientId, asked: SpawnAgent) -> Result<()> {
        self.wait_for_secrets().await?;
        let cwd = if party == Party::Author { &self.order.cwd } else { &self.place.target.source };
        let asked = SpawnAgent { client: client.to_string(), worktree: Some(true), ..asked };
        let landing = ForLanding {
            id: self.state.id,
            party,
            target: self.place.target.clone(),
            vars: self.order.vars(),
        };
        let spawned = self
            .landings
            .supervisor
            .spawn_for_landing(&self.order.requester(cwd), asked, landing)
            .await;
        self.look_at(party, 0.0).await.and(spawned)
    }

    /// Fails if a key is lost for good. Without it, a client could use another account.
    async fn wait_for_secrets(&self) -> Result<()> {
        let deadline = Instant::now() + SECRET_TIMEOUT;
        loop {
            let missing = lock(&self.order.inherited).missing().join(", ");
            if missing.is_empty() {
                return Ok(());
            }
            if Instant::now() > deadline {
                let cause = format!("{missing} was lost when the daemon restarted");
                return Err(Error::new(Code::MissingAuthToken, cause)
                    .hint("Run the command again, in a shell that has it."));
            }
            sleep(SECRET_TIMEOUT / 300).await;
        }
    }
}
