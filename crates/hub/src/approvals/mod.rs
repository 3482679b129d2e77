//! Approvals: listing what waits for the owner's permission, and applying their decisions.
//!
//! ```text
//! waiting ──────────▶ approved or denied ──▶ used by one call ──▶ deleted when the turn ends
//!   │  ▲                  ▲
//!   ▼  │ asked again      │ late: the agent is told by mail, and asks again
//!  expired ───────────────┘
//! ```

mod held_mail;
pub mod late;
pub mod requests;

use crewline_protocol::ops::{
    Approval, ApprovalStatus, Approvals, DecideApproval, Decided, ListApprovals,
};
use crewline_protocol::{
    AgentId, ApprovalId, Class, Code, Error, OwnerId, Result, limits, short_text,
};

use self::held_mail::HeldMessage;
use crate::call::caller::Caller;
use crate::call::context::{Cx, Work};
use crate::call::idempotency::RetryKey;
use crate::store::clock::timestamp;
use crate::store::{Runner, StoredApproval, StoredLanding, Tx};
use crate::teams::names;
use crate::work::landings;

/// The maximum number listed of each of requests and held messages. All fit in one result.
const MAX_LISTED: usize = 40;
const MAX_LISTED_LANDINGS: usize = 10;
const MAX_REASON_CHARS: usize = 10 * limits::NOTE_CHARS;

/// Something that the owner can approve.
enum Pending {
    Request(StoredApproval),
    Message(Box<HeldMessage>),
    Landing(Box<StoredLanding>),
}

impl Pending {
    fn show(&self, work: &Work) -> Result<Approval> {
        match self {
            Self::Request(approval) => show(work, approval),
            Self::Message(held) => held.show(work),
            Self::Landing(landing) => landings::approvals::show(work, landing),
        }
    }
}

pub async fn list_approvals(cx: Cx, _: ListApprovals) -> Result<Approvals> {
    cx.read(|work, caller| {
        let (approvals, total) = undecided(work, caller.agent.owner_id)?;
        Ok(Approvals { more: total > approvals.len(), approvals })
    })
    .await
}

/// Returns the first of the owner's undecided approvals, and how many there are.
pub fn undecided(work: &Work, owner: OwnerId) -> Result<(Vec<Approval>, usize)> {
    let (requests, request_count) = work.undecided_approvals(owner, MAX_LISTED as i64)?;
    let mut held = Vec::new();
    for seat in work.unrestricted_seats(owner)? {
        held.extend(HeldMessage::all_at(work, &seat)?);
    }
    let requests = requests.iter().map(|approval| show(work, approval));
    let asking = work.landings_to_approve(owner)?;
    let listed = requests
        .chain(
            asking.iter().take(MAX_LISTED_LANDINGS).map(|it| landings::approvals::show(work, it)),
        )
        .chain(held.iter().take(MAX_LISTED).map(|held| held.show(work)));
    Ok((listed.collect::<Result<_>>()?, request_count as usize + asking.len() + held.len()))
}

/// Whether the runner's turn is paused for a decision.
pub fn is_waiting(tx: &Tx, runner: &Runner) -> Result<bool> {
    Ok(runner.in_turn
        && tx.approvals_of(runner.agent_id)?.iter().any(|it| it.status == ApprovalStatus::Waiting))
}

pub async fn decide_approval(cx: Cx, input: DecideApproval) -> Result<Decided> {
    let key = RetryKey::of(&cx, &input)?;
    let reason = input.reason.as_deref().filter(|_| !input.approve);
    let reason = reason.map(|it| short_text("reason", it, MAX_REASON_CHARS)).transpose()?;
    let status = if input.approve { ApprovalStatus::Approved } else { ApprovalStatus::Denied };
    cx.write(move |work, caller| {
        let decided: Decided = key.once(work, caller.agent.id, || {
            let pending = find(work, caller, input.id.trim())?;
            let before = pending.show(work)?;
            match pending {
                Pending::Request(approval) => decide(work, approval, status, reason)?,
                Pending::Landing(landing) => {
                    landings::approvals::decide(work, *landing, status, reason)?
                }
                Pending::Message(held) if input.approve => held.release(work)?,
                Pending::Message(held) => held.refuse(work, reason.as_deref())?,
            }
            let is_late = before.status == ApprovalStatus::Expired;
            Ok(Decided { approval: Approval { status, ..before }, is_late })
        })?;
        caller.subject = audit_subject(&decided.approval);
        Ok(decided)
    })
    .await
}

fn decide(
    work: &Work,
    mut approval: StoredApproval,
    status: ApprovalStatus,
    reason: Option<String>,
) -> Result<()> {
    if approval.status == ApprovalStatus::Expired
        && status == ApprovalStatus::Denied
        && reason.is_none()
    {
        // The agent has been denied already, and there is nothing new to tell it.
        return work.delete_approval(&approval);
    }
    (approval.status, approval.denial) = (status, reason.map(String::into_bytes));
    work.save_approval(&approval)?;
    let mut runner = runner_of(work, &approval)?;
    if !runner.in_turn {
        late::between_turns(work, &mut runner)?;
        crate::runs::stopping::save(work, &runner)?;
    }
    Ok(())
}

/// Finds an undecided approval by its id, or as the only one of the agent that `target` names.
fn find(work: &Work, caller: &Caller, target: &str) -> Result<Pending> {
    let owner = caller.agent.owner_id;
    let by_id = ApprovalId::parse(target).map(|id| work.approval(id)).transpose()?.flatten();
    if let Some(approval) = by_id.filter(|it| it.owner_id == owner && it.is_undecided()) {
        return Ok(Pending::Request(approval));
    }
    let asking = work.landings_to_approve(owner)?;
    if let Some(landing) = asking.into_iter().find(|it| it.approval_id == ApprovalId::parse(target))
    {
        return Ok(Pending::Landing(landing.into()));
    }
    if let Some(held) = HeldMessage::with_id(work, owner, target)? {
        return Ok(Pending::Message(held.into()));
    }
    let unknown =
        || Error::new(Code::UnknownApproval, format!("nothing waits under `{target:.80}`"));
    let agent = match names::member(work, caller, target) {
        Err(error) if matches!(error.code.class(), Class::NotFound | Class::Usage) => {
            return Err(unknown());
        }
        member => member?.1.agent_id,
    };
    let mut all = pending_of(work, agent)?;
    if all.len() > 1 {
        let ids = all.iter().take(MAX_LISTED).map(|it| Ok(it.show(work)?.id));
        let error = Error::new(Code::Usage, format!("{target} has {} requests", all.len()))
            .hint("Give the id of one. `crewline approve` shows them.");
        return Err(Error { candidates: ids.collect::<Result<_>>()?, ..error });
    }
    all.pop().ok_or_else(unknown)
}

fn pending_of(work: &Work, agent: AgentId) -> Result<Vec<Pending>> {
    let requests = work.approvals_of(agent)?.into_iter().filter(StoredApproval::is_undecided);
    let held = work.seat_of(agent)?.map(|seat| HeldMessage::all_at(work, &seat)).transpose()?;
    let held = held.into_iter().flatten().map(|held| Pending::Message(held.into()));
    let landing = work.latest_landing_of_agent(agent)?.filter(|it| it.approval_id.is_some());
    let landing = landing.map(|it| Pending::Landing(it.into()));
    Ok(requests.map(Pending::Request).chain(landing).chain(held).collect())
}

fn runner_of(tx: &Tx, approval: &StoredApproval) -> Result<Runner> {
    tx.runner(approval.agent_id)?.ok_or_else(|| Error::internal("an approval has no runner"))
}

fn show(work: &Work, approval: &StoredApproval) -> Result<Approval> {
    let runner = runner_of(work, approval)?;
    Ok(Approval {
        id: approval.id.to_string(),
        agent: work.name_in(runner.team_id, runner.agent_id)?,
        team: work.team(runner.team_id)?.name,
        cwd: runner.cwd,
        request: approval.request()?,
        status: approval.status,
        asked_at: timestamp(approval.asked_at),
    })
}

/// Describes a decision for the audit log. It leaves out the details, which can be mail or a file.
fn audit_subject(Approval { id, agent, team, request, status, .. }: &Approval) -> String {
    let mut request = request.clone();
    request.details = None;
    format!("{status} {id} of {agent} in {team}: {}", request.summary())
}
