//! Applies the ending of a headless turn to its mail and its agent.

use crewline_protocol::ops::{Done, EndTurn, Halt, Mode, TurnEnding};
use crewline_protocol::{MessageId, Result, first_words};

use super::reports::Report;
use super::{blocked, mail, notices, stopping, turns};
use crate::call::context::{Cx, Work};
use crate::mail::progress;
use crate::mail::turn_end::{self, CompletedTurn};
use crate::seats::blockers;
use crate::seats::wakes::{self, MAX_WAKES};
use crate::store::{Delivery, Ending, Runner, RunnerKind, Stage};
use crate::work::tasks;

/// The number of consecutive failures that pauses an agent.
pub const MAX_FAILURES: i64 = 3;
const MAX_CAUSE_CHARS: usize = 400;
/// The maximum length of a diffstat, which also names the files that were left out of the commit.
const MAX_DIFFSTAT_CHARS: usize = 2000;

pub async fn end_turn(cx: Cx, mut input: EndTurn) -> Result<Done> {
    turns::check_report(input.conversation.as_deref(), &input.output)?;
    input.origin.iter().try_for_each(|origin| origin.check())?;
    // Shorten these texts, since they go into Crewline's one-line notices.
    for text in [&mut input.problem, &mut input.commit_problem].into_iter().flatten() {
        *text = first_words(text, MAX_CAUSE_CHARS);
    }
    input.diffstat = input.diffstat.map(|text| first_words(&text, MAX_DIFFSTAT_CHARS));
    cx.write(move |work, caller| {
        let mut runner = crate::runs::of(work, caller)?;
        if runner.turn_id != Some(input.turn) {
            return Ok(Done { ok: false });
        }
        work.save_turn_output(runner.agent_id, &input.output)?;
        if input.conversation.is_some() {
            mail::set_conversation(work, &mut runner, input.conversation.clone())?;
        }
        let last_message = input.last_message.clone();
        if runner.foreign_id.is_some() {
            confine(&mut input);
        }
        let report = Report::new(work, &mut runner, &input)?;
        if let Some(origin) = &input.origin {
            runner.branch.clone_from(&origin.branch);
        }
        reclaim_mail(work, &runner, &input.messages)?;
        if input.ending == TurnEnding::Completed {
            report.add_to_task_notes(work, &runner)?;
        }
        // Set the seat, so that notices of finished tasks count toward the loop guard like the
        // turn's own mail.
        caller.seat = crate::runs::seat_of(work, runner.agent_id)?;
        if input.committed.is_some() || input.commit_problem.is_some() {
            tasks::commits::settle(work, caller, input.commit_problem.as_deref())?;
        }
        match input.ending {
            TurnEnding::Completed => {
                completed(work, &mut runner, EndTurn { last_message, ..input }, &report)?;
            }
            TurnEnding::Denied => denied(work, &mut runner, input.problem)?,
            TurnEnding::Failed => match input.blocker {
                Some(blocker) => blocked::end_turn(work, &mut runner, blocker)?,
                None => failed(work, &mut runner, input.problem)?,
            },
            TurnEnding::Lost if mail::conversation(work, &runner)?.is_none() => {
                failed(work, &mut runner, input.problem)?;
            }
            TurnEnding::Lost => {
                blocked::start_over(work, &mut runner, input.blocker.map(|it| it.cause))?;
            }
            TurnEnding::Interrupted => {
                crate::runs::requeue_mail(work, &runner, 0)?;
                report.send_if_uncommitted(work, &runner)?;
            }
        }
        work.delete_temporary_tokens(runner.agent_id, crewline_protocol::ops::TURN_TOKEN)?;
        (runner.turn_id, runner.in_turn) = (None, false);
        crate::approvals::late::between_turns(work, &mut runner)?;
        stopping::save(work, &runner).map(|()| Done { ok: true })
    })
    .await
}

/// Removes a confined turn's text, so that it stays out of notices that the owner's other agents
/// read. A denied permission is expected under confinement, so the turn counts as completed.
fn confine(ended: &mut EndTurn) {
    if ended.ending == TurnEnding::Denied {
        ended.ending = TurnEnding::Completed;
    }
    let cause = "the turn handled another owner's mail; `crewline check` shows why".to_owned();
    ended.problem = (ended.ending != TurnEnding::Completed).then_some(cause);
    ended.last_message = None;
}

/// Handles a turn that the runner refused to start. The agent is not paused, since no turn failed.
pub fn dropped(work: &Work, mut runner: Runner, why: &str) -> Result<()> {
    if runner.in_turn {
        crate::runs::abandon_turn(work, &mut runner)?;
        (runner.turn_id, runner.failures) = (None, runner.failures + 1);
        runner.retry_at = work.now + wakes::back_off(runner.failures);
        (runner.blocked, runner.problem) = (false, Some(first_words(why, MAX_CAUSE_CHARS)));
    }
    stopping::save(work, &runner)
}

/// Reclaims a turn's mail. A turn can outlive its run, and closing the run made that mail unread.
pub(super) fn reclaim_mail(work: &Work, runner: &Runner, messages: &[MessageId]) -> Result<()> {
    for id in messages.iter().chain(&runner.question_id).filter(|_| !runner.in_turn) {
        if let Some(mut delivery) =
            work.delivery(*id, runner.agent_id)?.filter(|it| it.stage.is_unread())
        {
            work.update_delivery(&mut delivery, |it| {
                it.stage = Stage::Woken;
                if it.ending != Some(Ending::Answered) {
                    (it.ending, it.ending_id) = (None, None);
                }
            })?;
        }
    }
    Ok(())
}

fn completed(work: &Work, runner: &mut Runner, input: EndTurn, report: &Report) -> Result<()> {
    let agent = runner.agent_id;
    for mut delivery in mail::of_turn(work, runner, &[Stage::Woken])? {
        progress::read(work, &mut delivery, None)?;
    }
    if let Some(mut seat) = crate::runs::seat_of(work, agent)?.filter(|seat| seat.cause.is_some()) {
        blockers::clear(work, &mut seat)?;
        work.save_seat(&seat)?;
    }
    let was_blocked = runner.blocked;
    (runner.failures, runner.retry_at) = (0, 0);
    (runner.blocked, runner.problem) = (input.problem.is_some(), input.problem);
    if runner.mode == Mode::Watch {
        let mut written = work.whole_mailbox(agent, &[Stage::Read])?.into_iter();
        return written.try_for_each(|mut it| progress::acknowledge(work, &mut it));
    }
    let mut seat = crate::runs::new_seat(work, runner)?;
    seat.git_commit = input.origin.and_then(|origin| origin.commit);
    let turn = CompletedTurn {
        seat: &seat,
        last_message: input.last_message,
        question: runner.question_id,
        has_background_work: false,
        confined_to: runner.foreign_id,
    };
    let settled = turn_end::settle(work, turn, mail::of_turn(work, runner, &Stage::IN_PROGRESS)?)?;
    if runner.foreign_id.is_some() {
        return Ok(());
    }
    let denial = runner.problem.clone().filter(|_| !was_blocked);
    report.send(work, runner, settled, denial.as_deref())
}

/// Holds a denied turn's mail until `resume`, since it would only be denied again. Other mail still
/// starts turns.
fn denied(work: &Work, runner: &mut Runner, cause: Option<String>) -> Result<()> {
    let cause = cause.unwrap_or_else(|| "no cause was given".into());
    crate::runs::requeue_mail(work, runner, MAX_WAKES)?;
    let name = work.name_in(runner.team_id, runner.agent_id)?;
    let what = format!(
        "is blocked: it was denied a permission ({cause}). `crewline check {name}` shows the turn, \
         and `crewline resume {name}` tries again"
    );
    let is_parked = |it: &Delivery| it.wakes >= MAX_WAKES;
    let askers =
        progress::end_questions(work, runner.agent_id, is_parked, Ending::Unanswered, &what)?;
    (runner.blocked, runner.problem) = (true, Some(cause));
    notices::tell_spawner_or_owner(work, runner, &what, &askers)
}

fn failed(work: &Work, runner: &mut Runner, cause: Option<String>) -> Result<()> {
    let cause = cause.unwrap_or_else(|| "no cause was given".into());
    if runner.foreign_id.is_some() && runner.failures + 1 >= MAX_FAILURES {
        // Another owner's mail must not be able to pause an agent, so hold that mail instead.
        crate::runs::requeue_mail(work, runner, MAX_WAKES)?;
        (runner.failures, runner.retry_at, runner.problem) = (0, 0, None);
        let is_parked = |it: &Delivery| it.foreign_id.is_some() && it.wakes >= MAX_WAKES;
        let askers =
            progress::end_questions(work, runner.agent_id, is_parked, Ending::Unanswered, "")?;
        let what = format!(
            "has had {MAX_FAILURES} turns fail ({cause}). That mail waits for `crewline resume`"
        );
        return notices::tell_spawner_or_owner(work, runner, &what, &askers);
    }
    crate::runs::requeue_mail(work, runner, 0)?;
    runner.failures += 1;
    runner.retry_at = work.now + wakes::back_off(runner.failures);
    let what = format!("has had a turn fail ({cause}), which is tried again");
    (runner.blocked, runner.problem) = (false, Some(cause));
    if runner.failures >= MAX_FAILURES && runner.halt.is_none() {
        runner.halt = Some(Halt::Paused);
        let what = format!("is {}", stopping::describe(work, runner)?.unwrap_or_default());
        let askers =
            progress::end_questions(work, runner.agent_id, |_| true, Ending::Unanswered, &what)?;
        // A paused stand-in is retried for each new question, and its pause is reported only once.
        if runner.kind == RunnerKind::StandIn && runner.failures > MAX_FAILURES {
            return Ok(());
        }
        notices::tell_spawner_or_owner(work, runner, &what, &askers)
    } else if runner.failures == 1 {
        notices::tell_spawner(work, runner, &what, true)
    } else {
        Ok(())
    }
}
