//! Reports to a spawner whether a turn's work is finished, and whether it is committed.

use crewline_protocol::ops::EndTurn;
use crewline_protocol::{AgentId, Result};

use super::notices;
use crate::call::context::Work;
use crate::mail::turn_end::Settled;
use crate::store::clock::{Ids, Millis};
use crate::store::{AgentKind, Runner};
use crate::work::tasks;

const NOT_COMMITTED: &str = "not committed, since ";

/// The facts about an ending turn that are not in its runner's row.
pub struct Report {
    started_at: Millis,
    /// The sender of the question that the turn's last message answers.
    asker: Option<AgentId>,
    has_committed: bool,
    /// Whether the changes differ from the last report's. This can be true without a commit, as
    /// when the turn wrote only ignored files.
    has_new_changes: bool,
    has_commit_problem: bool,
    message: Option<String>,
}

impl Report {
    /// Records the turn's changes on `runner`, which the caller saves.
    pub fn new(work: &Work, runner: &mut Runner, ended: &EndTurn) -> Result<Self> {
        // After an outage the seat is newer than the turn, so the earlier of the two times is used.
        let seat_time =
            crate::runs::seat_of(work, runner.agent_id)?.map_or(work.now, |it| it.state_at);
        let question = runner.question_id.map(|id| work.delivery(id, runner.agent_id));
        let problem = ended.commit_problem.as_ref().map(|why| format!("{NOT_COMMITTED}{why}"));
        let changes = problem.or(ended.diffstat.clone());
        let has_new_changes =
            changes.as_ref().is_some_and(|it| it != "none") && changes != runner.diffstat;
        runner.diffstat = changes.or(runner.diffstat.take());
        Ok(Self {
            started_at: Ids::time_of(ended.turn.0).min(seat_time),
            asker: question.transpose()?.flatten().map(|question| question.sender_id),
            has_committed: ended.committed == Some(true),
            has_new_changes,
            has_commit_problem: ended.commit_problem.is_some(),
            message: ended.last_message.clone().filter(|message| !message.trim().is_empty()),
        })
    }

    pub fn add_to_task_notes(&self, work: &Work, runner: &Runner) -> Result<()> {
        let is_about_tasks =
            self.asker.is_none() || runner.errand && self.asker == runner.spawner_id;
        self.message.iter().try_for_each(|message| {
            tasks::reports::keep_last_message(
                work,
                runner,
                self.started_at,
                message,
                is_about_tasks,
            )
        })
    }

    /// Reports a completed turn, if there is anything new. `denial` is a permission that it was
    /// denied.
    pub fn send(
        &self,
        work: &Work,
        runner: &mut Runner,
        mail: Settled,
        denial: Option<&str>,
    ) -> Result<()> {
        let tasks = tasks::reports::progress(work, runner, self.started_at)?;
        let was_due = mail.is_done && (runner.errand || tasks.has_changed);
        let is_finished = mail.is_done && (runner.errand || tasks.has_finished_one);
        runner.errand &= !mail.is_done || tasks.has_work_left || self.has_commit_problem;
        if self
            .asker
            .map(|it| work.agent(it))
            .transpose()?
            .is_some_and(|it| it.kind == AgentKind::Crewline)
        {
            // The turn was for a landing, which reports its own result.
            return Ok(());
        }
        let shortfall = tasks.shortfall();
        let denial = denial
            .map(|cause| format!("has ended a turn in which it was denied a permission ({cause})"));
        let needs_help =
            denial.is_some() || self.has_commit_problem || was_due && shortfall.is_some();
        let what = match (denial, shortfall.filter(|_| was_due)) {
            (Some(denial), Some(shortfall)) => format!("{denial}, and {shortfall}"),
            (Some(denial), None) => denial,
            _ if self.has_commit_problem => "has ended a turn whose work is not committed".into(),
            (None, Some(shortfall)) => shortfall,
            _ if is_finished => "has finished".into(),
            _ if self.has_committed => "has committed work".into(),
            _ if self.has_new_changes => "has ended a turn".into(),
            _ => return Ok(()),
        };
        // Do not wake a person who was already alerted to the answer.
        let wakes = needs_help
            || mail.is_done && !(mail.has_answered && notices::is_spawned_by_owner(work, runner)?);
        let message = self.message.as_deref().filter(|_| !mail.has_answered);
        if let Some(spawner) = notices::spawner(runner) {
            notices::tell_quoting(work, runner, spawner, (&what, message), wakes)?;
        }
        if self.has_commit_problem {
            self.warn_others(work, runner, &what)?;
        }
        Ok(())
    }

    /// Reports a failed commit to the asker, whose answer says that the work is done. With no asker
    /// or spawner, tells the owner.
    fn warn_others(&self, work: &Work, runner: &Runner, what: &str) -> Result<()> {
        let owner = work.agent(runner.agent_id)?.owner_id;
        let other = match (self.asker, notices::spawner(runner)) {
            (Some(asker), spawner) => Some(asker).filter(|it| spawner != Some(*it)),
            (None, None) => Some(work.builtin_agent(owner, AgentKind::Human)?.id),
            (None, Some(_)) => None,
        };
        other
            .into_iter()
            .try_for_each(|to| notices::tell_quoting(work, runner, to, (what, None), true))
    }

    /// Reports a failed commit after a turn that was interrupted, which has no other notice.
    pub fn send_if_uncommitted(&self, work: &Work, runner: &Runner) -> Result<()> {
        if !self.has_commit_problem || !self.has_new_changes {
            return Ok(());
        }
        notices::tell_spawner_or_owner(work, runner, "has work that is not committed", &[])
    }
}

/// Returns "not committed, since …" if the agent's latest commit failed.
pub fn uncommitted(runner: &Runner) -> Option<&str> {
    runner.diffstat.as_deref().filter(|changes| changes.starts_with(NOT_COMMITTED))
}
