//! Waiting until a landing's author or reviewer has finished, or cannot.

use crewline_protocol::ops::{
    AwaitLanding, AwaitedLanding, FailureCause, Halt, Party, PartyState, Presence,
};
use crewline_protocol::{AgentId, MessageId, Result};

use super::{find, live_member, state};
use crate::call::caller::Caller;
use crate::call::context::{Cx, Look, Work};
use crate::mail::questions;
use crate::runs::{self, budgets};
use crate::store::clock::{Millis, SECOND, timestamp};
use crate::store::{Delivery, Ending, Runner, RunnerKind, Seat, Stage};
use crate::teams::roster;

pub async fn await_landing(cx: Cx, input: AwaitLanding) -> Result<AwaitedLanding> {
    cx.wait(cx.wait, move |work, request| {
        let landing = find(work, &Caller::of(work, request)?, input.id)?;
        let details = &landing.details;
        let (agent, question) = match input.party {
            Party::Author => (landing.agent_id, details.question_id),
            Party::Reviewer => details.review_question.unzip(),
        };
        let agent = live_member(work, &landing, agent)?.map(|(agent, _)| agent);
        let mut party = match agent {
            Some(agent) => party_state(work, agent, question)?,
            None => PartyState {
                obstacle: Some("has been removed".into()),
                is_unfinished: true,
                ..PartyState::default()
            },
        };
        // A reviewer that was started is removed next, so its turn must end and its usage be counted.
        let is_started = agent.is_some_and(|agent| details.started_reviewers.contains(&agent));
        if input.party == Party::Reviewer && landing.reviewer_id.is_none() && !is_started {
            party.is_busy = false;
        }
        let waits_for = agent.filter(|_| party.is_busy && landing.is_active);
        let awaited = AwaitedLanding { state: state(work, &landing)?, party };
        Ok(match waits_for {
            None => Look::Ready(awaited),
            // Not every change of a window's state sends a hint.
            Some(agent) => {
                Look::Pending { so_far: awaited, topic: agent.into(), again_in: Some(SECOND) }
            }
        })
    })
    .await
}

fn party_state(work: &Work, agent: AgentId, question: Option<MessageId>) -> Result<PartyState> {
    let seat = work.seat_of(agent)?;
    let runner = work.runner(agent)?.filter(|it| it.kind != RunnerKind::Pane && !it.lent);
    let presence = roster::presence(&work.agent(agent)?, seat.as_ref());
    let delivery = question.map(|id| work.delivery(id, agent)).transpose()?.flatten();
    let is_open = delivery.as_ref().is_some_and(Delivery::is_open_question);
    let is_answered = delivery.as_ref().is_some_and(|it| it.ending == Some(Ending::Answered));
    let is_unfinished = !is_answered && delivery.as_ref().is_some_and(|it| it.stage != Stage::Done);

    let (is_in_turn, has_turn_due) = match &runner {
        Some(runner) => (runner.in_turn, !runs::mail::due(work, runner, None, 1)?.is_empty()),
        None => (matches!(presence, Presence::Busy | Presence::Waiting), false),
    };
    let is_held = delivery.as_ref().map_or(Ok(false), |it| questions::is_held_for(work, it))?;
    let of_runner =
        runner.as_ref().map(|it| obstacle_of_runner(work, it, is_unfinished && !is_open));
    let obstacle =
        seat.as_ref().and_then(|seat| blocker(seat, work.now)).or(of_runner.transpose()?.flatten());
    let obstacle = obstacle.or(match presence {
        Presence::Gone if runner.is_none() => Some("has gone".into()),
        _ if is_held || work.agent(agent)?.muted => {
            Some("is not being woken, and `crewline list` says why".into())
        }
        _ => None,
    });
    let answer = delivery.and_then(|it| it.ending_id).filter(|_| is_answered);
    let mut others = work.whole_mailbox(agent, &Stage::UNFINISHED)?.into_iter();
    Ok(PartyState {
        is_busy: is_in_turn || obstacle.is_none() && (is_open || has_turn_due),
        obstacle,
        limited_until: seat.as_ref().and_then(|it| it.resets_at).map(timestamp),
        is_limited: seat
            .is_some_and(|it| it.blocked_by(work.now) == Some(FailureCause::UsageLimit)),
        is_unfinished,
        answer: answer.map(|id| work.body(id)).transpose()?,
        has_window: runner.is_none() && presence != Presence::Gone,
        has_other_work: others.any(|it| it.is_open_question())
            || !work.tasks_held_by(agent)?.is_empty(),
    })
}

/// Words a blocker with no advice on resuming, since the landing stops or removes its agent.
fn blocker(seat: &Seat, now: Millis) -> Option<String> {
    Some(match (seat.blocked_by(now)?, seat.resets_at) {
        (FailureCause::UsageLimit, Some(at)) => {
            format!("is at its usage limit until {}", timestamp(at).strftime("%Y-%m-%d %H:%M UTC"))
        }
        (FailureCause::UsageLimit, None) => "is at its usage limit".into(),
        (FailureCause::LoginExpired, _) => "is signed out, or its key was refused".into(),
        (FailureCause::ContextFull, _) => "is out of context".into(),
    })
}

/// Says why a headless agent takes no turn. `was_set_aside` means that its question gets no more turns.
fn obstacle_of_runner(work: &Work, runner: &Runner, was_set_aside: bool) -> Result<Option<String>> {
    Ok(match (runner.halt, &runner.problem) {
        (Some(Halt::HandingOff), _) => None,
        (Some(Halt::Stopped), _) => Some("has been stopped".into()),
        (Some(Halt::Paused), why) => {
            Some(format!("keeps failing ({})", why.as_deref().unwrap_or_default()))
        }
        (None, Some(why)) if was_set_aside => Some(format!("is blocked ({why})")),
        (None, _) => budgets::why_spent(work, runner)?.map(|why| format!("is held, since {why}")),
    })
}
