//! Landings: the progress of each piece of work on its way to a branch.
//!
//! A station does the Git work and runs the commands. The hub stores how far it has got, asks the
//! author and the reviewer, takes verdicts, and ends the task.
//!
//! ```text
//! waiting ─▶ starting ─▶ working ─▶ queued ─▶ checking ─▶ landing ─▶ cleaning ─▶ done
//!                                    ▲  ▲       │  │
//!                                    │  └─ reviewing
//!                                    └─── fixing ◀─┘
//! ```

pub mod approvals;
mod choosing;
pub mod ending;
pub mod listing;
pub mod merge_queue;
pub mod opening;
pub mod parties;
pub mod reviews;

use crewline_protocol::ops::{LandingRequest, LandingStage, LandingState, Party, SaveLanding};
use crewline_protocol::{AgentId, Body, Code, Error, LandingId, MessageId, Name, Result};

use super::tasks;
use crate::call::caller::Caller;
use crate::call::context::{Cx, Work};
use crate::mail::post::{Draft, Sender, post};
use crate::runs;
use crate::store::{AgentKind, Naming, StoredLanding, Tx};

pub async fn save_landing(cx: Cx, input: SaveLanding) -> Result<LandingState> {
    cx.write(move |work, caller| {
        let mut landing = find(work, caller, input.id)?;
        if !landing.is_active || landing.revision != input.revision {
            return state(work, &landing);
        }
        landing.revision += 1;
        input.evidence.iter().try_for_each(|entry| work.insert_evidence(landing.id, entry))?;
        let goes_on = input.progress.status.is_none();
        if let Some(obstacle) = listing::obstacle(work, &landing)?.filter(|_| goes_on) {
            ending::block(work, caller, &mut landing, obstacle)?;
            return state(work, &landing);
        }
        let had_status = landing.details.progress.status.is_some();
        landing.details.progress = input.progress;
        if let Some(request) = input.request {
            make_request(work, caller, &mut landing, request)?;
        }
        if !had_status && !goes_on {
            ending::conclude(work, caller, &mut landing)?;
        }
        match landing.details.progress.stage {
            LandingStage::Done => ending::finish(work, &mut landing)?,
            _ => work.save_landing(&landing)?,
        }
        state(work, &landing)
    })
    .await
}

fn make_request(
    work: &Work,
    caller: &Caller,
    landing: &mut StoredLanding,
    request: LandingRequest,
) -> Result<()> {
    let (author, _) = live_member(work, landing, landing.agent_id)?
        .ok_or_else(|| Error::new(Code::UnknownRecipient, "the author has been removed"))?;
    let text = match request {
        LandingRequest::Review { text, name, change, counts } => {
            return reviews::request(work, caller, landing, (&text, name), (change, counts));
        }
        LandingRequest::Task { text } => {
            if work.runner(author)?.is_some_and(|runner| runner.halt.is_some()) {
                runs::stopping::resume(work, author, true)?;
            }
            landing.task_id.iter().try_for_each(|task| tasks::landed::hold(work, *task, author))?;
            if landing.details.question_id.is_some() {
                return Ok(());
            }
            text
        }
        LandingRequest::Fix { text } => {
            landing.details.review.iter_mut().for_each(|review| review.is_sent_back = true);
            text
        }
    };
    landing.details.question_id = Some(ask(work, landing, author, text)?);
    Ok(())
}

/// Asks a question in Crewline's own name. It may wake a window that bypasses approvals only if the
/// owner or that window gave the order.
fn ask(work: &Work, landing: &StoredLanding, agent: AgentId, text: String) -> Result<MessageId> {
    let (team, body) = (work.team(landing.team_id)?, Body::parse(text)?);
    let trusted = is_owners_order(work, landing)? || landing.details.ordered_by == agent;
    let sender = Sender { trusted, starts_chain: trusted, ..Sender::crewline(work, agent)? };
    let draft = Draft::new(&team, sender, work.address_in(team.id, agent)?, body.as_str());
    post(work, &Draft { question: true, preamble: true, ..draft }, &[work.agent(agent)?.into()])
}

fn is_owners_order(tx: &Tx, landing: &StoredLanding) -> Result<bool> {
    Ok(tx.builtin_agent(landing.owner_id, AgentKind::Human)?.id == landing.details.ordered_by)
}

/// Records an agent that has just been created for a landing.
pub fn enlisted(
    work: &Work,
    caller: &Caller,
    (id, party): (LandingId, Party),
    agent: AgentId,
) -> Result<()> {
    let mut landing = find(work, caller, id)?;
    if !landing.is_active {
        return Err(Error::new(Code::Changed, "the landing has ended"));
    }
    match party {
        Party::Author => set_author(work, &mut landing, agent)?,
        Party::Reviewer => landing.details.started_reviewers.push(agent),
    }
    work.save_landing(&landing)
}

fn set_author(tx: &Tx, landing: &mut StoredLanding, agent: AgentId) -> Result<()> {
    if landing.agent_id.replace(agent).is_some_and(|earlier| earlier != agent) {
        landing.details.question_id = None;
    }
    landing.details.agent = Some(tx.name_in(landing.team_id, agent)?);
    landing.details.client = client_of(tx, agent)?;
    Ok(())
}

/// Makes `to` the author of the latest landing of `from`, if it has the worktree. Returns whether that
/// landing is under way.
pub fn hand_over(tx: &Tx, from: AgentId, to: AgentId, takes_worktree: bool) -> Result<bool> {
    let Some(mut landing) = tx.latest_landing_of_agent(from)? else { return Ok(false) };
    if !takes_worktree && landing.is_active {
        let cause = "its work is being reviewed or landed, from its own checkout";
        return Err(Error::new(Code::CannotHandOff, cause)
            .hint("Wait for that, or end it with `crewline work --stop`."));
    }
    if takes_worktree {
        let question = landing.details.question_id;
        set_author(tx, &mut landing, to)?;
        landing.details.question_id = question;
        landing.details.former_authors.push(from);
        tx.save_landing(&landing)?;
    }
    Ok(landing.is_active)
}

fn client_of(tx: &Tx, agent: AgentId) -> Result<Option<crewline_protocol::ClientId>> {
    Ok(tx.runner(agent)?.map(|runner| runner.client).or(tx.agent(agent)?.client))
}

/// Returns a landing of the calling station.
fn find(tx: &Tx, caller: &Caller, id: LandingId) -> Result<StoredLanding> {
    let (owner, device) = (caller.agent.owner_id, caller.request.device()?);
    let landing = tx
        .landing(id)?
        .filter(|it| caller.is_owner() && (it.owner_id, it.device_id) == (owner, device));
    landing
        .ok_or_else(|| Error::new(Code::UnknownTask, format!("this machine has no landing {id}")))
}

fn live_member(
    tx: &Tx,
    landing: &StoredLanding,
    agent: Option<AgentId>,
) -> Result<Option<(AgentId, Name)>> {
    let member = agent.map(|agent| tx.member(landing.team_id, agent)).transpose()?.flatten();
    Ok(member.filter(|it| it.naming != Naming::Retired).map(|it| (it.agent_id, it.name)))
}

fn state(tx: &Tx, landing: &StoredLanding) -> Result<LandingState> {
    let details = &landing.details;
    let job = match (landing.task_id, details.job_id) {
        (Some(task), _) => {
            let parts = [details.title.clone(), tx.task_detail(task)?];
            parts.into_iter().flatten().reduce(|title, detail| format!("{title}\n\n{detail}"))
        }
        (None, Some(id)) => tx.find_message(id)?.map(|_| tx.body(id)).transpose()?,
        (None, None) => None,
    };
    Ok(LandingState {
        id: landing.id,
        revision: landing.revision,
        progress: details.progress.clone(),
        task: landing.task_id,
        title: details.title.clone(),
        job,
        author: live_member(tx, landing, landing.agent_id)?,
        client: details.client,
        started_reviewer: live_member(tx, landing, details.started_reviewers.last().copied())?,
        review: details.review.clone(),
    })
}
