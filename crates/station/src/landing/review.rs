//! Having a change reviewed. Only a verdict approves: an outage or a silence never does.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::Duration;

use crewline_protocol::ops::{
    Identify, LandingRequest, LandingStage, LandingStatus, OrderKind, Party, PartyState,
    ReviewedChange, Verdict,
};
use crewline_protocol::{ClientId, Code, Error, Result};

use super::driver::{Driver, Ending, sentences};
use super::order::{Caller, Reviewer};
use super::prompts::{self, ReviewSubject};
use super::queue::Candidate;
use super::warnings::{self, is_client_setting};
use crate::attach::{Restrictions, patch, secrets_in};
use crate::clients;
use crate::git::worktree::{Merged, quote_paths};

/// How long a reviewer may take, with the time that a window is busy with other things.
const REVIEW_TIMEOUT: Duration = Duration::from_secs(60 * 60);

impl Driver<'_> {
    /// Carries out `review`, which runs no command and changes no checkout.
    pub async fn review_only(&mut self) -> Result<Ending> {
        if self.state.progress.stage != LandingStage::Reviewing {
            self.discard_reviewer().await?;
            self.save(LandingStage::Working).await?;
            // An agent may be the author, or be what the author is waiting for.
            if self.order.caller == Caller::Owner {
                self.wait_for(Party::Author).await?;
            }
            if let Some(ending) = self.ask_about_snapshot().await? {
                return Ok(ending);
            }
        }
        if let Some(ending) = self.finish_review().await? {
            return Ok(ending);
        }
        let is_approved =
            self.state.review.as_ref().is_some_and(|it| it.verdict == Some(Verdict::Approve));
        Ok(Ending {
            status: if is_approved {
                LandingStatus::Ready
            } else {
                LandingStatus::ChangesRequested
            },
            reason: None,
        })
    }

    async fn ask_about_snapshot(&mut self) -> Result<Option<Ending>> {
        let (worktree, target, vars) = (self.worktree()?, &self.place.target, &self.vars.clone());
        let snapshot = worktree.snapshot(vars).await?;
        let mut merged = None;
        if let Some(base) = target.tip(vars).await.ok().filter(|_| !worktree.is_main())
            && let Merged::Tree(tree) = target.merge(&base, &snapshot.commit, vars).await?
        {
            merged = Some((base, tree));
        }
        let (base, tree) = match merged {
            Some(merged) => merged,
            None => (
                worktree.fork_point(&snapshot, vars).await?,
                target.tree_of(&snapshot.commit, vars).await?,
            ),
        };
        if target.changed(&base, &tree, vars).await?.is_empty() {
            return Ok(Some(Ending::new(LandingStatus::NoChanges, "It has no changes to review.")));
        }
        let check = self.project().ok().and_then(|project| project.in_force().check);
        let mut warnings = warnings::about(target, &base, &tree, check.as_deref(), vars).await?;
        warnings.extend(
            snapshot.left_out.iter().map(|files| format!("The review leaves out {files}.")),
        );
        self.state.progress.warnings = warnings;
        let uncommitted = target.diff(&snapshot.head, &snapshot.commit, &["--patch"], vars).await?;
        self.ask_reviewer(
            ReviewedChange { commit: snapshot.commit, base, tree },
            Some(&uncommitted),
            None,
        )
        .await
    }

    /// Asks for a verdict on a change that is to land. `answer` is the author's to earlier findings.
    pub async fn ask_for_review(
        &mut self,
        candidate: &Candidate,
        answer: Option<String>,
    ) -> Result<Option<Ending>> {
        let (commit, base, tree) =
            (candidate.commit.clone(), candidate.base.clone(), candidate.verified.tree.clone());
        self.ask_reviewer(ReviewedChange { commit, base, tree }, None, answer).await
    }

    /// `uncommitted` is given for a review alone, which leaves secret files out. A change that is to
    /// land must be seen whole.
    async fn ask_reviewer(
        &mut self,
        change: ReviewedChange,
        uncommitted: Option<&str>,
        answer: Option<String>,
    ) -> Result<Option<Ending>> {
        let (target, vars) = (&self.place.target, &self.vars.clone());
        let (name, client) = match self.choose_reviewer().await {
            Ok(chosen) => chosen,
            Err(error) => return Ok(Some(self.unavailable(&sentences(&error)))),
        };
        let is_same_client = name.is_none() && client == self.state.client;
        if is_same_client && self.order.usable_clients(0).len() < self.order.rules.clients.len() {
            let warning = "Its reviewer uses the same client as its author, since the others are at their usage limits.";
            self.state.progress.warnings.push(warning.into());
        }
        let rules = client.map(|client| Restrictions::of_client(client, vars, &target.source));
        let diff = target.diff(&change.base, &change.tree, &["--patch"], vars).await?;
        let mut patches = patch::split(&diff);
        let uncommitted_patches = patch::split(uncommitted.unwrap_or_default());
        let secrets = secrets_in(
            &patches,
            &uncommitted_patches,
            &rules.transpose()?.unwrap_or_default(),
            &target.source,
        );
        self.note_secrets(&secrets, uncommitted.is_some())?;
        patches.retain(|patch| !secrets.contains_key(&patch.path));
        // The reviewer's folder lacks changes to clients' settings, so they must be in the prompt.
        patches.sort_by_key(|patch| !is_client_setting(patch.path.as_ref()));
        let of_settings = patches.iter().take_while(|patch| is_client_setting(patch.path.as_ref()));
        if of_settings.map(|patch| patch.text.len()).sum::<usize>() > prompts::MAX_DIFF_BYTES {
            return Ok(Some(self.unavailable(
                "Its changes to coding clients' settings are too large to be shown.",
            )));
        }
        if patches.is_empty() {
            return Ok(Some(self.unavailable("Nothing in it may be shown to the reviewer.")));
        }

        if let Some(client) = client.filter(|_| name.is_none()) {
            // A client's settings can run commands, so the reviewer does not get the author's.
            let is_withheld = |path: &Path| {
                is_client_setting(path) || secrets.contains_key(&*path.to_string_lossy())
            };
            let tree = target.undoing(&change.base, &change.tree, is_withheld, vars).await?;
            let commit = target.draft(&tree, &[&change.base], "The change to review", vars).await?;
            if let Err(error) = self.start_reviewer(client, commit).await {
                return Ok(Some(
                    self.unavailable(&format!("The reviewer did not start. {}", sentences(&error))),
                ));
            }
        }
        let folder = name.as_ref().map(|_| self.worktree()).transpose()?.map(|it| it.path);
        let text = prompts::review(&ReviewSubject {
            state: &self.state,
            branch: &target.branch,
            patches: &patches,
            answer,
            folder,
        });
        let counts = secrets.is_empty() && !self.order.rules.is_advisory;
        let request = LandingRequest::Review { text, name, change, counts };
        self.save_with(LandingStage::Reviewing, Vec::new(), Some(request)).await.map(|()| None)
    }

    fn note_secrets(
        &mut self,
        secrets: &BTreeMap<String, String>,
        may_leave_out: bool,
    ) -> Result<()> {
        let Some(why) = secrets.values().next() else { return Ok(()) };
        let cause = format!(
            "the reviewer may not see {}, since {why}",
            quote_paths(&Vec::from_iter(secrets.keys()))
        );
        let error = Error::new(Code::LandingBlocked, cause);
        if !may_leave_out {
            return Err(error.hint(
                "Take that out of its branch, or read it yourself and land with --no-review.",
            ));
        }
        self.state.progress.warnings.push(sentences(&error.hint("")));
        Ok(())
    }

    /// Returns the name of the agent to ask, if it is not a new one, and its client.
    async fn choose_reviewer(&self) -> Result<(Option<String>, Option<ClientId>)> {
        let (rules, own) = (&self.order.rules, self.state.client);
        match &rules.reviewer {
            Some(Reviewer::Client(client)) => Ok((None, Some(*client))),
            Some(Reviewer::Agent(name)) => {
                let agent = self.ask(Identify { name: Some(name.to_string()) }).await?.agent;
                if agent == self.state.author.as_ref().map(|it| it.0) {
                    return Err(
                        Error::new(Code::Forbidden, "an agent cannot review its own work").hint("")
                    );
                }
                let mut team =
                    self.landings.supervisor.hub.all_agents(&self.requester()).await?.into_iter();
                Ok((
                    Some(name.to_string()),
                    team.find(|it| it.name.key() == name.key()).and_then(|it| it.client),
                ))
            }
            _ => {
                // Start after the author's client, so that reviews are spread too.
                let after =
                    rules.clients.iter().position(|it| Some(*it) == own).map_or(0, |at| at + 1);
                let mut others = self.order.usable_clients(after).into_iter();
                let can_review = |client: &ClientId| {
                    clients::adapter(*client).is_ok_and(|it| it.always_writes.is_none())
                };
                let client =
                    others.find(|it| Some(*it) != own && can_review(it)).or(own.filter(can_review));
                let unknown = || {
                    Error::new(
                        Code::UnknownClient,
                        "no client that can run read-only has been named to review it",
                    )
                    .hint("")
                };
                Ok((None, Some(client.ok_or_else(unknown)?)))
            }
        }
    }

    /// Waits for a review that is under way, and removes any reviewer that was started. Returns an
    /// ending if there is no verdict.
    pub async fn finish_review(&mut self) -> Result<Option<Ending>> {
        let (mut why, mut is_replaced) = (None, false);
        if self.state.progress.stage == LandingStage::Reviewing {
            why = Some(
                match tokio::time::timeout(REVIEW_TIMEOUT, self.wait_for(Party::Reviewer)).await {
                    Ok(reviewer) => {
                        let reviewer = reviewer?;
                        is_replaced = reviewer.is_limited && self.give_up_on_reviewer(&reviewer);
                        reviewer.obstacle.unwrap_or("ended its turn with no verdict".into())
                    }
                    Err(_) => "gave no verdict within an hour".into(),
                },
            );
        }
        self.discard_reviewer().await?;
        let unanswered =
            self.state.review.as_ref().filter(|it| it.verdict.is_none() && !is_replaced);
        Ok(unanswered
            .zip(why)
            .map(|(review, why)| self.unavailable(&format!("{} {why}.", review.reviewer))))
    }

    /// Notes that the reviewer's client is at its usage limit. Returns whether `work` has another client
    /// to ask, which the next attempt then does.
    fn give_up_on_reviewer(&self, party: &PartyState) -> bool {
        let is_ours_to_choose = self.order.kind == OrderKind::Work
            && matches!(self.order.rules.reviewer, Some(Reviewer::Other));
        let reviewer = self.state.started_reviewer.as_ref().filter(|_| is_ours_to_choose);
        let Some(binding) =
            reviewer.and_then(|(agent, _)| self.landings.supervisor.binding_of(*agent))
        else {
            return false;
        };
        self.order.note_limit(binding.client, party);
        !self.order.usable_clients(0).is_empty()
    }

    fn unavailable(&self, why: &str) -> Ending {
        let name = self.name().map_or("NAME", |name| name.as_str());
        let command = match self.order.kind {
            OrderKind::Review => format!("`crewline review {name}`"),
            _ => self.order.rules.land_command(name),
        };
        Ending::new(
            LandingStatus::ReviewUnavailable,
            format!("{why} Run {command} again, or name another reviewer with --by."),
        )
    }

    /// Fails if hooks have put a credential into the tree. Returns whether they have changed only files
    /// that the latest review was about, as a formatter does.
    pub async fn check_hook_changes(&self, before: &str, after: &str) -> Result<bool> {
        let (target, vars) = (&self.place.target, &self.vars);
        if before == after {
            return Ok(true);
        }
        let diff = target.diff(before, after, &["--patch"], vars).await?;
        let patches = patch::split(&diff);
        let secrets = secrets_in(&patches, &patches, &Restrictions::default(), &target.source);
        if !secrets.is_empty() {
            let cause = format!(
                "a commit hook has put what looks like a credential into {}",
                quote_paths(&Vec::from_iter(secrets.keys()))
            );
            return Err(Error::new(Code::LandingBlocked, cause));
        }
        let Some(review) = &self.state.review else { return Ok(false) };
        let reviewed = target
            .changed(&review.change.base, &review.change.tree, vars)
            .await
            .unwrap_or_default();
        Ok(target.changed(before, after, vars).await?.iter().all(|path| reviewed.contains(path)))
    }

    /// Returns the verdict that stands for `tree`, which is the author's work merged into `base`.
    ///
    /// A verdict stands while the reviewed commit still merges to the same tree. So a new commit
    /// voids it, and a clean merge does not.
    pub async fn verdict_on(&self, base: &str, tree: &str) -> Option<Verdict> {
        let (review, target) = (self.state.review.as_ref()?, &self.place.target);
        let has_findings_to_send = review.verdict == Some(Verdict::Changes) && !review.is_sent_back;
        let stands = self.order.rules.reviewer.is_some()
            && review.counts
            && (review.verdict == Some(Verdict::Approve) || has_findings_to_send)
            // On a branch that lacks the reviewed base, the same commit brings more than was seen.
            && target.has(base, &review.change.base, &self.vars).await
            && matches!(target.merge(base, &review.change.commit, &self.vars).await, Ok(Merged::Tree(it)) if it == tree);
        review.verdict.filter(|_| stands)
    }
}
