//! Alerts: mail to `human`, a stopped loop, and an agent that is blocked or stuck on a person.
//!
//! Each alert is given to one of the owner's stations, once. Losing it after that is harmless: the
//! mail is still in the inbox, and the state is still in `list`.

use crewline_protocol::ops::{Alert, AlertKind, AwaitAlert, ClaimAlert};
use crewline_protocol::{AgentId, MessageId, OwnerId, Result, setting};

use crate::call::context::{Cx, Look, Work};
use crate::mail::post::{self, Sender};
use crate::store::clock::{Millis, SECOND};
use crate::store::{AgentKind, Seat, StoredAlert, Team, Tx};

/// How long an outcome's alert is delayed. A person who is waiting for the outcome has read it by
/// then, and needs no alert.
const OUTCOME_GRACE: Millis = 2 * SECOND;
/// How long an alert is left for a station that can show it.
const OTHER_STATIONS_GRACE: Millis = 60 * SECOND;

pub fn raise(
    tx: &Tx,
    owner_id: OwnerId,
    kind: AlertKind,
    agent_id: AgentId,
    message_id: MessageId,
) -> Result<()> {
    let due_at = tx.now + if is_awaited(kind) { OUTCOME_GRACE } else { 0 };
    tx.insert_alert(&StoredAlert { id: tx.new_id(), owner_id, kind, agent_id, message_id, due_at })
}

/// Whether a person may be waiting for this kind of mail in a command.
fn is_awaited(kind: AlertKind) -> bool {
    matches!(kind, AlertKind::Outcome | AlertKind::Landing)
}

/// Sends the owner of `agent` a notice, and raises an alert of this kind for the notice.
pub fn tell_owner(
    work: &Work,
    team: &Team,
    kind: AlertKind,
    agent: AgentId,
    text: &str,
) -> Result<()> {
    let human = work.human_of(agent)?;
    // The notice does not wake, since that would raise a second alert for it as mail.
    let notice = post::notify(work, team, Sender::crewline(work, human)?, human, text, false)?;
    raise(work, work.agent(agent)?.owner_id, kind, agent, notice)
}

/// Returns the seats that have waited too long for a person, each with a question that is held up.
pub fn stuck_seats(work: &Work) -> Result<Vec<(Seat, MessageId)>> {
    let mut stuck = Vec::new();
    for seat in work.waiting_seats()? {
        let (agent, team) = (seat.agent_id, work.home_team(seat.agent_id)?);
        let timeout = work.setting(setting::NOTIFY_AFTER, &team)? * SECOND;
        if seat.state_at + timeout <= work.now {
            let question = work.open_question_to(agent)?.or(work.open_question_from(agent)?);
            stuck.extend(question.map(|question| (seat, question)));
        }
    }
    Ok(stuck)
}

pub fn raise_for_stuck_seats(work: &Work) -> Result<()> {
    for (seat, question) in stuck_seats(work)? {
        let owner = work.agent(seat.agent_id)?.owner_id;
        raise(work, owner, AlertKind::Waiting, seat.agent_id, question)?;
        work.save_seat(&Seat { alerted: true, ..seat })?;
    }
    Ok(())
}

/// Waits for an alert to be due, and returns whether one is. The station then claims it.
pub async fn await_alert(cx: Cx, _: AwaitAlert) -> Result<bool> {
    cx.wait(cx.wait, |work, request| {
        let due = work.next_alert(request.owner)?.map(|alert| alert.due_at);
        Ok(Look::due(due, work.now, request.owner))
    })
    .await
}

/// Claims the next alert. Returns `None` if it was already claimed or has become irrelevant.
pub async fn claim_alert(cx: Cx, input: ClaimAlert) -> Result<Option<Alert>> {
    let grace = if input.is_last_resort { OTHER_STATIONS_GRACE } else { 0 };
    let job = cx.job(move |work, request| {
        match work.next_alert(request.owner)?.filter(|alert| alert.due_at + grace <= work.now) {
            Some(alert) if work.delete_alert(&alert)? => compose(work, &alert),
            _ => Ok(None),
        }
    });
    cx.store().write(job).await
}

fn compose(work: &Work, alert: &StoredAlert) -> Result<Option<Alert>> {
    let Some(message) = work.find_message(alert.message_id)? else { return Ok(None) };
    let (kind, id) = (alert.kind, message.id);
    if is_awaited(kind) {
        let human = work.builtin_agent(alert.owner_id, AgentKind::Human)?;
        if !work.delivery(id, human.id)?.is_some_and(|it| it.stage.is_unread()) {
            return Ok(None);
        }
    }
    let team = match kind {
        AlertKind::Waiting => work.home_team(alert.agent_id)?,
        _ => work.team(message.team_id)?,
    };
    let agent = work.address_in(team.id, alert.agent_id)?;
    let who = format!("{agent} in {}", team.name);
    let title = match kind {
        AlertKind::Mail => format!("{who} wrote to you"),
        AlertKind::Question => format!("{who} has a question for you"),
        AlertKind::Outcome => match work.agent(alert.agent_id)?.kind {
            AgentKind::Crewline => format!("Your question in {} has no answer", team.name),
            _ => format!("{who} has answered you"),
        },
        AlertKind::Landing => format!("Work in {} has ended", team.name),
        AlertKind::Collision => format!("Edits by {who} have vanished"),
        AlertKind::Loop => format!("A loop has been stopped at {who}"),
        AlertKind::Waiting => format!("{who} is waiting on you"),
        AlertKind::Blocked => format!("{who} cannot run"),
        AlertKind::Held => format!("A question to {who} is held"),
        AlertKind::Approval => format!("{who} needs your approval"),
    };
    let body = match kind {
        AlertKind::Waiting => {
            let place = work.seat_of(alert.agent_id)?.map(|seat| format!(" in {}", seat.cwd));
            let place = place.unwrap_or_default();
            format!(
                "Its window{place} needs an approval or an answer, and the question {id} is open."
            )
        }
        _ => work.body(id)?,
    };
    Ok(Some(Alert { kind, team: team.name, agent, id, title, body }))
}
