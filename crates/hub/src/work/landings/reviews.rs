//! Asking for a verdict, and taking it from the agent that was asked.

use crewline_protocol::ops::{
    Done, Evidence, EvidenceKind, Review, ReviewedChange, SubmitReview, Verdict,
};
use crewline_protocol::{AgentId, Code, Error, MessageId, Result, TaskId, TeamId, choice, limits};

use super::{ask, client_of, ending};
use crate::call::caller::Caller;
use crate::call::context::{Cx, Work};
use crate::call::idempotency::RetryKey;
use crate::store::clock::timestamp;
use crate::store::{Stage, StoredLanding, Tx};
use crate::teams::names;

/// Asks the agent `name` for a review, or else the reviewer that was started last.
pub(super) fn request(
    work: &Work,
    caller: &Caller,
    landing: &mut StoredLanding,
    (text, name): (&str, Option<String>),
    (change, counts): (ReviewedChange, bool),
) -> Result<()> {
    let team = work.team(landing.team_id)?;
    let reviewer = match &name {
        Some(name) => names::member(work, caller, &format!("{}/{name}", team.name))?.1.agent_id,
        None => *landing
            .details
            .started_reviewers
            .last()
            .ok_or_else(|| Error::internal("no reviewer was started"))?,
    };
    if Some(reviewer) == landing.agent_id {
        return Err(Error::new(Code::Forbidden, "an agent cannot review its own work")
            .hint("Name another reviewer."));
    }
    ending::withdraw_review(work, landing)?;
    landing.details.review_question =
        Some((reviewer, ask(work, landing, reviewer, text.to_owned())?));
    landing.reviewer_id = Some(reviewer);
    landing.details.review = Some(Review {
        reviewer: work.name_in(team.id, reviewer)?,
        client: client_of(work, reviewer)?,
        change,
        verdict: None,
        summary: String::new(),
        findings: Vec::new(),
        counts,
        is_sent_back: false,
    });
    Ok(())
}

pub fn is_asked(tx: &Tx, agent: AgentId) -> Result<bool> {
    Ok(!tx.landings_to_review(agent)?.is_empty())
}

/// Returns the task that a reviewer was started for, which its usage counts under.
pub fn task_of(tx: &Tx, team: TeamId, reviewer: AgentId) -> Result<Option<TaskId>> {
    let mut active = tx.active_landings(team)?.into_iter();
    Ok(active.find(|it| it.details.started_reviewers.contains(&reviewer)).and_then(|it| it.task_id))
}

pub async fn submit_review(cx: Cx, input: SubmitReview) -> Result<Done> {
    let key = RetryKey::of(&cx, &input)?;
    cx.write(move |work, caller| {
        let agent = caller.agent.id;
        key.once(work, agent, || {
            let mut received = Vec::new();
            for landing in work.landings_to_review(agent)? {
                let question =
                    landing.details.review_question.map(|(_, id)| work.delivery(id, agent));
                let stage = question.transpose()?.flatten().map(|it| it.stage);
                received.extend(
                    stage.filter(|it| *it == Stage::Woken || !it.is_unread()).map(|_| landing),
                );
            }
            match (received.pop(), received.is_empty()) {
                (Some(landing), true) => record(work, landing, &input),
                (Some(_), false) => {
                    Err(Error::new(Code::Usage, "you have been asked for several reviews")
                        .hint("Call reply for each, with this JSON object as the whole body."))
                }
                (None, _) => Err(Error::new(Code::Forbidden, "no review waits for your verdict")
                    .hint("Only the agent that Crewline has asked can give one, and only once.")),
            }
        })
        .map(|()| Done { ok: true })
    })
    .await
}

/// Takes the verdict from an explicit reply to a request for a review. A window has listed its tools
/// before it was asked, so it answers this way.
pub fn take_from_reply(work: &Work, agent: AgentId, question: MessageId, body: &str) -> Result<()> {
    let mut asked = work.landings_to_review(agent)?.into_iter();
    let Some(landing) = asked.find(|it| it.details.review_question == Some((agent, question)))
    else {
        return Ok(());
    };
    let review = serde_json::from_str(body).map_err(|_| {
        Error::new(Code::InvalidInput, "the reply to a request for a review must be a verdict")
            .hint(r#"Send only {"verdict": "approve" or "changes", "summary": "…", "findings": ["…"]}."#)
    })?;
    record(work, landing, &review)
}

fn record(work: &Work, mut landing: StoredLanding, input: &SubmitReview) -> Result<()> {
    let verdict = choice("verdict", &input.verdict, Verdict::ALL)?;
    let (summary, findings) =
        (input.summary.trim().to_owned(), input.findings.clone().unwrap_or_default());
    let output =
        findings.iter().fold(summary.clone(), |text, finding| format!("{text}\n- {finding}"));
    if output.len() > limits::REVIEW_BYTES {
        let cause = format!("a review can hold at most {} bytes", limits::REVIEW_BYTES);
        return Err(Error::new(Code::TooLarge, cause).hint("Shorten it, and submit it again."));
    }
    let review = landing
        .details
        .review
        .as_mut()
        .ok_or_else(|| Error::internal("no review was requested"))?;
    (review.verdict, review.summary, review.findings) = (Some(verdict), summary, findings);
    let evidence = Evidence {
        kind: EvidenceKind::Review,
        at: timestamp(work.now),
        tree: review.change.tree.clone(),
        passed: verdict == Verdict::Approve,
        result: verdict.to_string(),
        command: None,
        reviewer: Some(review.reviewer.clone()),
        output,
    };
    work.insert_evidence(landing.id, &evidence)?;
    landing.reviewer_id.take().into_iter().for_each(|reviewer| work.hint(reviewer));
    work.save_landing(&landing)
}
