//! Ends a headless turn that hit a usage limit, an expired login or a full context.

use crewline_protocol::Result;
use crewline_protocol::ops::{Blocker, FailureCause};

use super::{mail, notices};
use crate::call::context::Work;
use crate::mail::progress;
use crate::seats::blockers;
use crate::seats::wakes::MAX_WAKES;
use crate::store::{Delivery, Ending, Runner};

/// Ends a blocked turn. The agent is not at fault, so this does not count toward a pause. The
/// caller saves `runner`.
pub fn end_turn(work: &Work, runner: &mut Runner, blocker: Blocker) -> Result<()> {
    (runner.failures, runner.retry_at, runner.blocked, runner.problem) = (0, 0, false, None);
    if blocker.cause == FailureCause::ContextFull {
        return set_mail_aside(work, runner);
    }
    crate::runs::requeue_mail(work, runner, 0)?;
    let Some(mut seat) = crate::runs::seat_of(work, runner.agent_id)? else { return Ok(()) };
    let is_news = seat.cause != Some(blocker.cause);
    blockers::block(work, &mut seat, blocker)?;
    work.save_seat(&seat)?;
    if is_news && !notices::is_spawned_by_owner(work, runner)? {
        let what = format!("is {}", blockers::describe(work, &seat)?.unwrap_or_default());
        notices::tell_spawner(work, runner, &what, true)?;
    }
    Ok(())
}

/// Replays the turn's mail in a new conversation, which is told if the last one ran out of context.
pub fn start_over(work: &Work, runner: &mut Runner, cause: Option<FailureCause>) -> Result<()> {
    mail::set_conversation(work, runner, None)?;
    if let Some(mut seat) = crate::runs::seat_of(work, runner.agent_id)?.filter(|_| cause.is_some())
    {
        (seat.cause, seat.resets_at, seat.blocked_at) = (cause, None, None);
        work.save_seat(&seat)?;
    }
    crate::runs::requeue_mail(work, runner, 0)
}

/// Holds mail that overflowed even a new conversation until `resume`. Other mail still starts
/// turns.
fn set_mail_aside(work: &Work, runner: &mut Runner) -> Result<()> {
    mail::set_conversation(work, runner, None)?;
    crate::runs::requeue_mail(work, runner, MAX_WAKES)?;
    let what = "ran out of context even in a new conversation, so its mail is set aside. \
                Ask for less at a time";
    let is_set_aside = |it: &Delivery| it.wakes >= MAX_WAKES;
    let askers =
        progress::end_questions(work, runner.agent_id, is_set_aside, Ending::Unanswered, what)?;
    runner.problem = Some("it ran out of context even in a new conversation".to_owned());
    notices::tell_spawner_or_owner(work, runner, what, &askers)
}
