//! Agents whose client cannot run turns because of a usage limit, an expired login or a full
//! context.
//!
//! Their askers are told immediately, their owner is alerted once, and nothing wakes them until
//! there is a reason to retry. The cause is kept during a retry, and cleared when a turn completes.

use crewline_protocol::ops::{AlertKind, Blocker, FailureCause};
use crewline_protocol::{AgentId, Result};

use super::wakes::{self, MAX_WAKES};
use crate::call::context::Work;
use crate::mail::progress::{self, READ_TIMEOUT, UNREAD_TIMEOUT};
use crate::monitoring::alerts;
use crate::store::clock::{MINUTE, Millis, timestamp};
use crate::store::{Ending, Seat, Stage, Tx};

/// The minimum time between retries that new questions trigger in a window. Each retry adds its
/// mail to the conversation again.
const WINDOW_RETRY_DELAY: Millis = 10 * MINUTE;

impl Seat {
    /// Returns the reason that the seat cannot run a turn now, if there is one.
    pub fn blocked_by(&self, now: Millis) -> Option<FailureCause> {
        self.cause.filter(|_| self.blocked_at.is_some() && self.resets_at.is_none_or(|at| at > now))
    }

    /// Returns when work that is due at `due` may start, or `None` if the blocker has no known end.
    pub fn unblocked_at(&self, due: Millis) -> Option<Millis> {
        if self.blocked_at.is_some() { self.resets_at.map(|at| at.max(due)) } else { Some(due) }
    }

    /// Whether a new question should trigger a retry.
    pub fn should_retry_for_question(&self, now: Millis) -> bool {
        let delay = if self.is_run() { 0 } else { WINDOW_RETRY_DELAY };
        self.resets_at.is_none() && self.blocked_at.is_some_and(|at| at + delay <= now)
    }
}

/// Records the blocker, and tells the agent's askers and owner. The caller saves `seat`.
pub fn block(work: &Work, seat: &mut Seat, blocker: Blocker) -> Result<()> {
    let resets_at = blocker.resets_at.map(|at| at.as_millisecond()).filter(|at| *at > work.now);
    // A window that waits for the reset by itself reports the same limit repeatedly.
    let is_news =
        seat.cause != Some(blocker.cause) || seat.resets_at.is_some_and(|at| at <= work.now);
    (seat.cause, seat.resets_at, seat.blocked_at) =
        (Some(blocker.cause), resets_at, Some(work.now));

    let what = format!("is {}", describe(work, seat)?.unwrap_or_default());
    let askers = progress::end_questions(work, seat.agent_id, |_| true, Ending::Unanswered, &what)?;
    let human = work.human_of(seat.agent_id)?;
    // An owner who asked one of the questions is alerted to its outcome instead.
    if is_news && !askers.contains(&human) {
        let team = work.home_team(seat.agent_id)?;
        let name = work.name_in(team.id, seat.agent_id)?;
        let text = format!("{name} in {} {what}.", team.name);
        alerts::tell_owner(work, &team, AlertKind::Blocked, seat.agent_id, &text)?;
    }
    Ok(())
}

/// Clears the blocker after a turn has completed. The caller saves `seat`.
pub fn clear(tx: &Tx, seat: &mut Seat) -> Result<()> {
    if seat.cause.take().is_none() {
        return Ok(());
    }
    (seat.resets_at, seat.blocked_at) = (None, None);
    if !seat.is_run() {
        wakes::reset_retries(tx, seat)?;
    }
    reopen_questions(tx, seat.agent_id)
}

/// Reopens the questions that ended as unanswered but will still get a turn, so that they can be
/// answered.
pub fn reopen_questions(tx: &Tx, agent: AgentId) -> Result<()> {
    for mut question in tx.whole_mailbox(agent, &Stage::UNFINISHED)? {
        let is_unread = question.stage.is_unread();
        if question.ending == Some(Ending::Unanswered) && (!is_unread || question.wakes < MAX_WAKES)
        {
            let due_at = tx.now + if is_unread { UNREAD_TIMEOUT } else { READ_TIMEOUT };
            tx.update_delivery(&mut question, |it| {
                (it.ending, it.ending_id, it.due_at) = (None, None, Some(due_at));
            })?;
        }
    }
    Ok(())
}

/// Describes what blocks the seat and how to clear it, in words that follow "NAME is".
pub fn describe(work: &Work, seat: &Seat) -> Result<Option<String>> {
    let Some(cause) = seat.blocked_by(work.now) else { return Ok(None) };
    let team = work.home_team(seat.agent_id)?;
    let resume =
        format!("`crewline resume {}/{}`", team.name, work.name_in(team.id, seat.agent_id)?);
    let client = work.config.clients.title(seat.client);
    Ok(Some(match (cause, seat.resets_at) {
        (FailureCause::UsageLimit, Some(at)) => {
            let at = timestamp(at).strftime("%Y-%m-%d %H:%M UTC");
            format!("at its usage limit until {at}, when it goes on by itself")
        }
        (FailureCause::UsageLimit, None) => {
            format!("at its usage limit, with no known reset. {resume} tries again")
        }
        (FailureCause::LoginExpired, _) => format!(
            "signed out: its login has expired or its key was refused. Sign in to {client}, and run {resume}"
        ),
        (FailureCause::ContextFull, _) => {
            format!("out of context. Clear or compact its conversation, and run {resume}")
        }
    }))
}
