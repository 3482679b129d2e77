//! A peer's message that may not wake a window which bypasses approvals, shown as an approval.
//!
//! These have no rows of their own. They follow from the mailbox, like the hold itself.

use crewline_protocol::ops::{Approval, ApprovalStatus, PermissionRequest, WAKE_TOOL};
use crewline_protocol::{AgentId, MessageId, OwnerId, Result, limits};

use crate::call::context::Work;
use crate::mail::progress;
use crate::store::clock::timestamp;
use crate::store::{Delivery, Ending, Filter, Foreign, Seat, Stage};

/// How much of one window's unread mail is looked at.
const MAX_PER_SEAT: usize = 200;
/// How much of a message is shown. This fits `APPROVAL_BYTES` even if JSON escapes every byte.
const MAX_SHOWN_BYTES: usize = limits::APPROVAL_BYTES / 8;

pub struct HeldMessage {
    delivery: Delivery,
    cwd: String,
}

impl HeldMessage {
    pub fn all_at(work: &Work, seat: &Seat) -> Result<Vec<Self>> {
        if !work.takes_only_trusted(seat)? {
            return Ok(Vec::new());
        }
        // Another owner's mail never wakes a window.
        let own = Filter { foreign: Foreign::Own, ..Filter::default() };
        let unread = work.mailbox(seat.agent_id, &[Stage::Fresh], own, MAX_PER_SEAT)?;
        let held = unread.into_iter().filter(|delivery| !delivery.trusted);
        Ok(held.map(|delivery| Self { delivery, cwd: seat.cwd.clone() }).collect())
    }

    /// Finds a held message by its id as an approval, which is `MESSAGE.AGENT`.
    pub fn with_id(work: &Work, owner: OwnerId, id: &str) -> Result<Option<Self>> {
        let ids =
            id.split_once('.').and_then(|it| MessageId::parse(it.0).zip(AgentId::parse(it.1)));
        let Some((message, agent)) = ids else { return Ok(None) };
        match work.seat_of(agent)? {
            Some(seat) if work.agent(agent)?.owner_id == owner => Ok(Self::all_at(work, &seat)?
                .into_iter()
                .find(|it| it.delivery.message_id == message)),
            _ => Ok(None),
        }
    }

    pub fn show(&self, work: &Work) -> Result<Approval> {
        let Delivery { message_id, agent_id, sender_id, .. } = self.delivery;
        let (team, body) = (work.home_team(agent_id)?, work.body(message_id)?);
        let shown = limits::start_of(&body, MAX_SHOWN_BYTES);
        let mut reason = format!(
            "{} wrote this, and it would wake a window that bypasses approvals.",
            work.address_in(team.id, sender_id)?
        );
        if shown.len() < body.len() {
            reason += &format!(
                " Only its start is shown: read all of it with `crewline log --full --team {} --thread {message_id}`.",
                team.name
            );
        }
        Ok(Approval {
            id: format!("{message_id}.{agent_id}"),
            agent: work.name_in(team.id, agent_id)?,
            team: team.name,
            cwd: self.cwd.clone(),
            request: PermissionRequest {
                tool: WAKE_TOOL.into(),
                details: Some(shown.into()),
                reason: Some(reason),
                ..PermissionRequest::default()
            },
            status: ApprovalStatus::Waiting,
            asked_at: timestamp(work.message(message_id)?.sent_at),
        })
    }

    pub fn release(mut self, work: &Work) -> Result<()> {
        work.hint(self.delivery.agent_id);
        work.update_delivery(&mut self.delivery, |it| it.trusted = true)
    }

    /// Keeps the message in the mailbox as one that wakes nobody, and tells its asker.
    pub fn refuse(mut self, work: &Work, reason: Option<&str>) -> Result<()> {
        work.update_delivery(&mut self.delivery, |it| it.stage = Stage::Quiet)?;
        if !self.delivery.is_open_question() {
            return Ok(());
        }
        let (id, reason) = (self.delivery.message_id, reason.map(|it| format!(" {it}")));
        progress::end(work, &mut self.delivery, Ending::Unanswered, |name| {
            format!(
                "Your owner did not let your question {id} wake {name}.{}",
                reason.unwrap_or_default()
            )
        })
    }
}
