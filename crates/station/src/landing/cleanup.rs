//! Removing an author and its worktree once its work has landed, unless something would be lost.

use crewline_protocol::ops::{LandingStage, LandingStatus, OrderKind, Party, PartyState};
use crewline_protocol::{Code, Error, Result};

use super::driver::Driver;
use crate::clients;
use crate::git::worktree::{Kind, Worktree};
use crate::install::windows::open_windows;
use crate::util::lock;

impl Driver<'_> {
    /// Cleans up if the result calls for that. A failure is only a warning, since the result stands.
    pub async fn clean_up(&mut self) -> Result<()> {
        let status = self.state.progress.status;
        let is_idle_worker =
            self.order.kind == OrderKind::Work && status == Some(LandingStatus::NoChanges);
        if status != Some(LandingStatus::Landed) && !is_idle_worker {
            return Ok(());
        }
        self.save(LandingStage::Cleaning).await?;
        let warning = self.remove_author().await.unwrap_or_else(|error| {
            Some(format!("Its worktree is kept, since {}.", error.message))
        });
        self.state.progress.warnings.extend(warning);
        Ok(())
    }

    async fn remove_author(&mut self) -> Result<Option<String>> {
        let (worktree, author) =
            (self.worktree_to_clean()?, self.look_at(Party::Author, 0.0).await?);
        let (supervisor, requester) = (&self.landings.supervisor, self.requester());
        let landed = self.state.progress.authors_commit.clone().unwrap_or_default();
        let is_kept = self.order.rules.keeps_worktree || worktree.kind == Kind::Users;
        let is_unused = if is_kept { Ok(()) } else { self.check_unused(&worktree, &author).await };
        if is_kept || is_unused.is_err() {
            if !author.is_busy {
                self.merge_landed_commit(&worktree, &landed).await?;
            }
            return is_unused.map(|()| None);
        }
        worktree.check_all_landed(&landed, &self.vars).await?;
        if let Some(agent) = &self.state.author {
            supervisor.dismiss(&requester, agent).await?;
            // A turn may have started just before.
            worktree.check_all_landed(&landed, &self.vars).await?;
        }
        let built = Worktree::of_queue(
            &self.landings.queues.folder_of(&self.place.target),
            &self.place.target,
        );
        worktree.remove_landed(&built.path, &self.vars).await
    }

    /// Returns the author's worktree, and records it, since it is found through an agent that is
    /// about to be removed.
    fn worktree_to_clean(&self) -> Result<Worktree> {
        let position = self.start.position;
        if let Some((_, worktree)) = lock(&self.order.cleaning).iter().find(|it| it.0 == position) {
            return Ok(worktree.clone());
        }
        let worktree = self.worktree()?;
        lock(&self.order.cleaning).push((position, worktree.clone()));
        self.order.save(&self.landings.folder).map(|()| worktree)
    }

    async fn check_unused(&self, worktree: &Worktree, author: &PartyState) -> Result<()> {
        let mut windows =
            clients::all().flat_map(|client| open_windows(client.profile.id, &self.vars));
        let in_use = |cause: &str| Err(Error::new(Code::UnsavedWork, cause));
        if author.has_window || windows.any(|window| window.cwd.starts_with(&worktree.path)) {
            return in_use("a window is open in it");
        }
        if author.is_busy || author.has_other_work {
            return in_use("its agent has other work");
        }
        let Some((_, name)) = &self.state.author else { return Ok(()) };
        self.landings
            .supervisor
            .check_nobody_works_in(&self.requester(), name.as_str(), &worktree.path)
            .await
    }

    /// Brings a worktree that stays up to the landed commit. That commit holds the branch's changes
    /// but not its history, so later work on the same lines would otherwise conflict with it.
    async fn merge_landed_commit(&self, worktree: &Worktree, authors_commit: &str) -> Result<()> {
        let (target, vars) = (&self.place.target, &self.vars);
        let Some(landed) = &self.state.progress.commit else { return Ok(()) };
        if worktree.head(vars).await? != authors_commit
            || worktree.check_committed(vars).await.is_err()
        {
            return Ok(());
        }
        let (tree, message) =
            (target.tree_of(landed, vars).await?, format!("Merge {}", target.branch));
        let merge = target.draft(&tree, &[authors_commit, landed], &message, vars).await?;
        self.catch_up(&merge, &mut Vec::new()).await.map(drop)
    }
}
