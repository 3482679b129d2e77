//! Taking one landing from its author's work to its result.

use std::sync::Arc;
use std::time::Duration;

use crewline_protocol::ops::{
    ApprovalStatus, AwaitLanding, AwaitLandingApproval, Evidence, LAND_TOOL, LandingRequest,
    LandingStage, LandingState, LandingStatus, Op, OrderKind, Party, PartyState, PermissionRequest,
    SaveLanding,
};
use crewline_protocol::{Code, Error, LandingId, Name, Result};
use tokio::sync::Mutex;
use tokio_util::sync::{CancellationToken, DropGuard};

use super::order::{Caller, Order, Place};
use super::queue::{Attempt, Candidate};
use super::schedule::LONG_POLL_S;
use super::{Landings, message, prompts};
use crate::git::worktree::{Kind, Worktree};
use crate::project::{Host, Preparer, Project};
use crate::runner::preparing;
use crate::seats::Requester;
use crate::sys::process::{RUN_VAR, Tree, Vars};

/// How many reviews can follow each other with no round between them. Each new change voids a verdict.
const MAX_REVIEWS_IN_A_ROW: usize = 3;
const RETRY_DELAY: Duration = Duration::from_secs(1);

pub struct Start {
    pub id: LandingId,
    pub position: usize,
    pub cancel: CancellationToken,
    /// Cancelled once the landing before this one has its place in the queue, or has to wait. That
    /// makes work which is ready land in the order in which it was named.
    pub after: Option<CancellationToken>,
    /// The same for the next landing, on drop.
    pub queued: Option<DropGuard>,
}

pub struct Driver<'a> {
    pub landings: &'a Landings,
    pub order: &'a Order,
    pub place: &'a Place,
    pub start: Start,
    /// The landing as the hub has it, with any progress that is still to be saved.
    pub state: LandingState,
    /// The caller's variables, with this landing's mark.
    pub vars: Vars,
    /// Held while the branch moves, which nothing may interrupt.
    pub moving: Arc<Mutex<()>>,
    /// The latest merge that has passed, which is not verified again while nothing has moved.
    pub passed: Option<Candidate>,
    /// A sentence for each handoff. These stay among the warnings, which each merge otherwise replaces.
    pub handoffs: Vec<String>,
}

/// How a landing ends, if its work does not land.
pub struct Ending {
    pub status: LandingStatus,
    pub reason: Option<String>,
}

/// Something that the author can fix.
pub enum Setback {
    Conflict(String),
    Failure(Box<Evidence>),
    Findings,
}

impl Ending {
    pub fn new(status: LandingStatus, reason: impl Into<String>) -> Self {
        Self { status, reason: Some(reason.into()) }
    }
}

/// Drives a landing until it has ended or is cancelled. An error means that the hub has not been told.
pub async fn run(landings: &Landings, order: &Order, start: Start) -> Result<()> {
    let (mark, mut vars, cancel) = (landings.mark(start.id), order.vars(), start.cancel.clone());
    vars.insert(RUN_VAR.into(), mark.clone());
    let (requester, look) = (
        order.requester(&order.cwd),
        AwaitLanding { id: start.id, party: Party::Author, wait_s: 0.0 },
    );
    let state = landings.supervisor.hub.ask_for(&requester, look.clone()).await?.state;
    let place = order
        .place(start.position)
        .ok_or_else(|| Error::internal("the hub has more landings than the order"))?;
    let moving = Arc::new(Mutex::new(()));
    let mut driver = Driver {
        landings,
        order,
        place,
        start,
        state,
        vars,
        moving: moving.clone(),
        passed: None,
        handoffs: Vec::new(),
    };
    {
        // The future outlives the `select!`, so that Git gets SIGTERM first and removes its lock.
        let mut driving = Box::pin(driver.drive());
        let cancelled = async {
            cancel.cancelled().await;
            moving.lock().await
        };
        tokio::select! {
            driven = &mut driving => driven?,
            _ = cancelled => Tree::marked(move |it| it == mark).end().await,
        }
    }
    if landings.shutdown.is_cancelled() {
        return Ok(());
    }
    driver.state = landings.supervisor.hub.ask_for(&requester, look).await?.state;
    driver.discard_unstarted_worker().await?;
    driver.discard_reviewer().await
}

impl Driver<'_> {
    async fn drive(&mut self) -> Result<()> {
        if self.state.progress.status.is_none() {
            let ending = match self.order.kind {
                OrderKind::Review => self.review_only().await.map(Some),
                OrderKind::Land | OrderKind::Work => self.land().await,
            };
            let ending = ending.unwrap_or_else(|error| {
                Some(Ending::new(LandingStatus::Blocked, sentences(&error)))
            });
            self.discard_reviewer().await?;
            let progress = &mut self.state.progress;
            match ending {
                _ if progress.stage == LandingStage::Done => return Ok(()),
                Some(Ending { status, reason }) => {
                    (progress.status, progress.reason) = (Some(status), reason)
                }
                None => progress.status = Some(LandingStatus::Landed),
            }
        }
        if self.state.progress.stage != LandingStage::Done {
            self.clean_up().await?;
            self.state.progress.stage = LandingStage::Done;
            self.send(Vec::new(), None).await?;
        }
        Ok(())
    }

    /// Returns `None` once the work has landed.
    async fn land(&mut self) -> Result<Option<Ending>> {
        let target = &self.place.target;
        if let Some(commit) = &self.state.progress.commit
            && target.has(&target.tip(&self.vars).await?, commit, &self.vars).await
        {
            return Ok(None);
        }
        let mut reviews_in_a_row = 0;
        if self.state.progress.stage <= LandingStage::Starting {
            self.begin().await?;
        }
        loop {
            if let Some(ending) = self.finish_review().await? {
                return Ok(Some(ending));
            }
            let author = self.wait_for(Party::Author).await?;
            if self.replace_limited_worker(&author).await? {
                continue;
            }
            if let Some(ending) = self.take_answer(&author) {
                return Ok(Some(ending));
            }
            let attempt = match self.commit_work().await? {
                Ok(commit) => self.attempt(&commit).await?,
                Err(setback) => Attempt::Setback(setback),
            };
            let ending = match attempt {
                Attempt::Landed => return Ok(None),
                Attempt::Ended(ending) => Some(ending),
                Attempt::NeedsReview(_) if reviews_in_a_row == MAX_REVIEWS_IN_A_ROW => {
                    let cause = "its files keep changing after they are approved";
                    return Err(Error::new(Code::LandingBlocked, cause)
                        .hint("Stop whatever writes to its worktree, and run it again."));
                }
                Attempt::NeedsReview(candidate) => {
                    reviews_in_a_row += 1;
                    self.ask_for_review(&candidate, author.answer).await?
                }
                Attempt::Setback(setback) => {
                    (reviews_in_a_row, self.state.progress.commit) = (0, None);
                    self.send_back(setback).await?
                }
            };
            if ending.is_some() {
                return Ok(ending);
            }
        }
    }

    async fn begin(&mut self) -> Result<()> {
        if self.order.kind == OrderKind::Work {
            return self.start_worker().await;
        }
        if self.order.caller == Caller::Turn {
            let details = format!(
                "Land the work of {} on {}, as order {}",
                self.name()?,
                self.place.target.branch,
                self.order.id
            );
            let reason = "A headless agent has asked to land work.";
            self.get_approval(
                PermissionRequest { details: Some(details), ..request(reason) },
                true,
            )
            .await?;
        }
        self.save(LandingStage::Working).await
    }

    /// Takes the commit message from the author's answer, or ends the landing if it gave none.
    fn take_answer(&mut self, author: &PartyState) -> Option<Ending> {
        let progress = &mut self.state.progress;
        if !matches!(progress.stage, LandingStage::Working | LandingStage::Fixing) {
            return None;
        }
        if author.is_unfinished {
            let name = self.state.author.as_ref().map_or("Its author", |(_, name)| name.as_str());
            let why = author.obstacle.as_deref().unwrap_or("did not finish its turn");
            let next = match self.order.kind {
                _ if self.state.author.is_none() => String::new(),
                OrderKind::Work => format!(
                    " `crewline work{}` then goes on with it.",
                    self.order.rules.work_flags()
                ),
                _ => format!(" Then run {}.", self.order.rules.land_command(name)),
            };
            return Some(Ending::new(LandingStatus::Blocked, format!("{name} {why}.{next}")));
        }
        author.answer.iter().for_each(|answer| message::take_from_answer(answer, progress));
        None
    }

    /// Commits what the author has left in its worktree, and returns its commit.
    async fn commit_work(&self) -> Result<Result<String, Setback>> {
        let worktree = self.worktree()?;
        if let Err(error) = worktree.commit_for(self.name()?, "to land it", true, &self.vars).await
        {
            return match worktree.conflicts(&self.vars).await {
                Ok(Some(files)) => Ok(Err(Setback::Conflict(files))),
                _ => Err(Error::new(
                    Code::LandingBlocked,
                    format!("its work is not committed, since {}", error.message),
                )),
            };
        }
        worktree.head(&self.vars).await.map(Ok)
    }

    /// Gives the author the evidence and a new round. Returns an ending if it can have none.
    async fn send_back(&mut self, mut setback: Setback) -> Result<Option<Ending>> {
        let (author, branch) = (self.wait_for(Party::Author).await?, &self.place.target.branch);
        let (name, rounds) = (self.name()?.clone(), self.state.progress.rounds.len());
        let why_not = match author.obstacle {
            _ if rounds >= self.order.rules.rounds => {
                Some(format!("It has no rounds left, after {rounds}."))
            }
            obstacle => obstacle.map(|why| format!("It was not sent back, since {name} {why}.")),
        };
        if let Some(why_not) = why_not {
            let left = format!(
                "{why_not} The work is kept on {}. Fix it there, and run {}.",
                self.worktree()?.branch,
                self.order.rules.land_command(&name)
            );
            return Ok(Some(Ending::new(
                setback.status(),
                prompts::reason(&setback, branch, &left),
            )));
        }
        let mut notes = Vec::new();
        // The author needs the target's code to see the fault, and a sandboxed client cannot merge.
        if !matches!(setback, Setback::Findings)
            && self.worktree()?.conflicts(&self.vars).await?.is_none()
        {
            // The author may have worked on while it was being checked.
            if let Err(conflict) = self.commit_work().await? {
                setback = conflict;
            } else {
                match (
                    self.catch_up(&self.place.target.tip(&self.vars).await?, &mut notes).await?,
                    &setback,
                ) {
                    (Some(files), _) => setback = Setback::Conflict(files),
                    // The worktree's own merge settings have resolved it.
                    (None, Setback::Conflict(_)) => return Ok(None),
                    (None, _) => {}
                }
            }
        }
        let text = prompts::fix(&setback, &self.state, branch, self.order.rules.rounds, &notes);
        self.state.progress.rounds.push(setback.status());
        self.save_with(LandingStage::Fixing, Vec::new(), Some(LandingRequest::Fix { text }))
            .await
            .map(|()| None)
    }

    /// Merges `commit` into the author's worktree. Returns the files that have conflicts.
    pub async fn catch_up(&self, commit: &str, notes: &mut Vec<String>) -> Result<Option<String>> {
        let (mut worktree, project, host) = (self.worktree()?, self.project()?, self.host());
        let binding = self
            .state
            .author
            .as_ref()
            .and_then(|(agent, _)| self.landings.supervisor.binding_of(*agent));
        let mut preparer = match binding {
            Some(binding) => preparing::preparer(&project, &host, &binding, &worktree.path)?,
            None => Preparer {
                project: &project,
                host: &host,
                client_settings: Vec::new(),
                lacks: Vec::new(),
            },
        };
        let conflicts =
            match preparer.catch_up(&mut worktree, commit, &self.place.target.branch).await {
                // The author has broken the setup, and is about to be told so.
                Err(error) if error.code == Code::SetupFailed => {
                    preparer.give_up_setup(&mut worktree).map(|()| None)?
                }
                conflicts => conflicts?,
            };
        notes.append(&mut preparer.lacks);
        Ok(conflicts)
    }

    pub fn name(&self) -> Result<&Name> {
        let author = self.state.author.as_ref().map(|(_, name)| name);
        author.ok_or_else(|| {
            Error::new(Code::UnknownRecipient, "its author has been removed")
                .hint("Any work is kept on its branch.")
        })
    }

    /// The author's worktree, as its record has it now.
    pub fn worktree(&self) -> Result<Worktree> {
        let of_worker =
            || self.landings.supervisor.binding_of(self.state.author.as_ref()?.0)?.worktree;
        let known = self.place.worktree.clone().or_else(of_worker);
        let known = known.ok_or_else(|| {
            Error::new(Code::NoWorktree, "its worker has been removed")
                .hint("Any work is kept on its branch.")
        })?;
        let current = Worktree::containing(self.landings.home(), &known.path)
            .filter(|_| known.kind == Kind::Spawned);
        Ok(current.unwrap_or(known))
    }

    pub fn project(&self) -> Result<Project> {
        let project = Project::at(self.landings.home(), &self.place.target.source)?;
        project.check_trusted().map(|()| project)
    }

    pub fn host(&self) -> Host {
        preparing::host(
            self.landings.home(),
            &self.landings.supervisor.bridge_config().program,
            self.vars.clone(),
        )
    }

    pub fn requester(&self) -> Requester {
        self.order.requester(&self.order.cwd)
    }

    /// Calls the hub, and tries again for as long as it is unreachable.
    pub async fn ask<I: Op + Clone + Sync>(&self, input: I) -> Result<I::Output> {
        loop {
            match self.landings.supervisor.hub.ask_for(&self.requester(), input.clone()).await {
                Err(error) if error.is_outage() => tokio::time::sleep(RETRY_DELAY).await,
                answer => return answer,
            }
        }
    }

    pub async fn save(&mut self, stage: LandingStage) -> Result<()> {
        self.save_with(stage, Vec::new(), None).await
    }

    /// Saves the progress. Fails if the hub has ended the landing, so that no further step is taken.
    pub async fn save_with(
        &mut self,
        stage: LandingStage,
        evidence: Vec<Evidence>,
        request: Option<LandingRequest>,
    ) -> Result<()> {
        self.state.progress.stage = stage;
        self.send(evidence, request).await?;
        self.check_goes_on()
    }

    async fn send(
        &mut self,
        evidence: Vec<Evidence>,
        request: Option<LandingRequest>,
    ) -> Result<()> {
        let LandingState { id, revision, progress, .. } = self.state.clone();
        self.state = self.ask(SaveLanding { id, revision, progress, evidence, request }).await?;
        Ok(())
    }

    fn check_goes_on(&self) -> Result<()> {
        match self.state.progress.stage {
            LandingStage::Done => Err(Error::new(Code::Changed, "the landing has been ended")),
            _ => Ok(()),
        }
    }

    /// Reads a party's state, waiting up to `wait_s` for it to finish. Unsaved progress is kept.
    pub async fn look_at(&mut self, party: Party, wait_s: f64) -> Result<PartyState> {
        let awaited = self.ask(AwaitLanding { id: self.state.id, party, wait_s }).await?;
        let unsaved = std::mem::replace(&mut self.state, awaited.state).progress;
        if self.state.progress.stage != LandingStage::Done {
            self.state.progress = unsaved;
        }
        Ok(awaited.party)
    }

    pub async fn wait_for(&mut self, party: Party) -> Result<PartyState> {
        let mut state = self.look_at(party, 0.0).await?;
        while state.is_busy && self.check_goes_on().is_ok() {
            self.start.queued = None;
            state = self.look_at(party, LONG_POLL_S).await?;
        }
        self.check_goes_on().map(|()| state)
    }

    /// Fails unless the owner has approved `request`. With `waits`, they have `approvalTimeout` to do so.
    pub async fn get_approval(&mut self, request: PermissionRequest, waits: bool) -> Result<()> {
        let (request_id, mut wait_s) = (format!("{:032x}", fastrand::u128(..)), 0.0);
        let reason = request.reason.clone().unwrap_or_default();
        let decision = loop {
            let ask = AwaitLandingApproval {
                id: self.state.id,
                request_id: request_id.clone(),
                request: request.clone(),
                wait_s,
            };
            let decision = self.ask(ask).await?;
            if decision.status != ApprovalStatus::Waiting || !waits {
                break decision;
            }
            (self.start.queued, wait_s) = (None, LONG_POLL_S);
        };
        let (name, blocked) =
            (self.name()?, |cause: String| Error::new(Code::LandingBlocked, cause));
        match decision.status {
            ApprovalStatus::Approved => Ok(()),
            ApprovalStatus::Denied => Err(blocked(format!("{reason} The owner has denied it"))
                .hint(decision.reason.unwrap_or_default())),
            _ => Err(blocked(reason).hint(format!(
                "The owner reads it with `crewline approve`, and then runs {}.",
                self.order.rules.land_command(name)
            ))),
        }
    }
}

impl Setback {
    fn status(&self) -> LandingStatus {
        match self {
            Self::Conflict(_) => LandingStatus::Conflict,
            Self::Failure(_) => LandingStatus::CheckFailed,
            Self::Findings => LandingStatus::ChangesRequested,
        }
    }
}

/// Starts a request for an approval.
pub fn request(reason: &str) -> PermissionRequest {
    PermissionRequest {
        tool: LAND_TOOL.into(),
        reason: Some(reason.into()),
        ..PermissionRequest::default()
    }
}

/// Words an error as a landing's reason: its cause, and then the next step.
pub fn sentences(error: &Error) -> String {
    let (cause, hint) = (error.message.trim_end_matches('.'), &error.hint);
    // A name or a path must keep its case.
    let is_a_word =
        ["the ", "its ", "a ", "an ", "no ", "it "].iter().any(|word| cause.starts_with(word));
    let (first, rest) = cause.split_at(usize::from(is_a_word));
    let end = if cause.contains('\n') { "\n" } else { ". " };
    format!("{}{rest}{end}{hint}", first.to_uppercase()).trim_end().to_owned()
}
