//! Sending and answering.

use crewline_protocol::ops::{Replied, Reply, SendMessage, Sent};
use crewline_protocol::{Address, Body, Code, Error, MessageId, Result};

use crate::caller::Caller;
use crate::context::{Cx, Work};
use crate::keys::RetryKey;
use crate::names::{self, Recipient};
use crate::post::{Draft, Sender, post};
use crate::store::{AgentKind, Delivery, Purpose, Seat, StoredMessage, Team, Tx};
use crate::{progress, receipts, wakes};

pub async fn send_message(cx: Cx, input: SendMessage) -> Result<Sent> {
    let key = RetryKey::of(&cx, &input)?;
    let (named, address) = Address::parse_with_team(&input.to)?;
    let body = cx.body(input.body, input.attach.as_deref())?;
    cx.write(move |work, caller| {
        let id = key.once(work, caller.agent.id, || {
            let parent = input.reply_to.map(|id| caller.message(work, &id)).transpose()?;
            let team = match &parent {
                Some(parent) if named.is_none() && caller.is_in(work, parent.team_id)? => {
                    work.team(parent.team_id)?
                }
                _ => caller.addressed_team(work, named.as_ref())?,
            };
            let recipients = match parent.as_ref().map(|parent| parent.sender_id) {
                Some(author) => names::resolve_answer(work, &team, caller, &address, author),
                None => names::resolve(work, &team, caller, &address),
            }?;
            let draft = Draft {
                parent: parent.as_ref(),
                wake: input.wake.unwrap_or(true),
                preamble: input.preamble.unwrap_or(true),
                ..caller.draft(work, &team, &address, &body)?
            };
            match caller.answerable(work, parent.as_ref(), &recipients)? {
                Some(delivery) => caller.answer(work, delivery, draft, &recipients),
                None => post(work, &draft, &recipients),
            }
        })?;
        Ok(Sent {
            id,
            deliveries: receipts::of_message(work, caller.reader(), id)?,
            attached: None,
        })
    })
    .await
}

pub async fn reply(cx: Cx, input: Reply) -> Result<Replied> {
    let key = RetryKey::of(&cx, &input)?;
    let body = cx.body(input.body, input.attach.as_deref())?;
    cx.write(move |work, caller| {
        key.once(work, caller.agent.id, || {
            let parent = caller.message(work, &input.id)?;
            let delivery = work.delivery(parent.id, caller.agent.id)?.ok_or_else(|| {
                Error::new(Code::UnknownMessage, format!("{} was not sent to you", parent.id))
                    .hint("To add to its thread, send a message with reply_to.")
            })?;
            let team = caller.still_shared(work, work.team(parent.team_id)?)?;
            let asker = work.agent_now(parent.sender_id)?;
            if asker.kind == AgentKind::Crewline {
                return Err(names::notices_take_no_answer());
            }
            let to = work.address_in(team.id, asker.id)?;
            let draft = Draft { parent: Some(&parent), ..caller.draft(work, &team, to, &body)? };
            Ok(Replied {
                id: caller.answer(work, delivery, draft, &[asker.into()])?,
                attached: None,
            })
        })
    })
    .await
}

impl<'a> Caller<'a> {
    /// Plain mail from the caller.
    pub fn draft(
        &self,
        tx: &Tx,
        team: &'a Team,
        to: impl ToString,
        body: &'a Body,
    ) -> Result<Draft<'a>> {
        let origin = self.request.common.origin.as_ref();
        Ok(Draft { origin, ..Draft::new(team, self.as_sender(tx)?, to, body.as_str()) })
    }

    /// The caller's delivery of `parent`, if mail to `recipients` goes back to its sender.
    fn answerable(
        &self,
        tx: &Tx,
        parent: Option<&StoredMessage>,
        recipients: &[Recipient],
    ) -> Result<Option<Delivery>> {
        let Some(parent) = parent else { return Ok(None) };
        let asker = tx.agent_now(parent.sender_id)?.id;
        let goes_back = recipients.iter().any(|recipient| recipient.agent.id == asker);
        Ok(tx.delivery(parent.id, self.agent.id)?.filter(|_| goes_back))
    }

    fn answer(
        &mut self,
        work: &Work,
        mut delivery: Delivery,
        mut draft: Draft,
        recipients: &[Recipient],
    ) -> Result<MessageId> {
        // Answering shows that it was read, though the receipt for that may still be on its way.
        if delivery.stage.is_unread() {
            progress::read(work, &mut delivery, self.seat.as_mut())?;
            self.seat.iter().try_for_each(|seat| work.save_seat(seat))?;
            wakes::fetched(work, self.agent.id, delivery.wake_id.as_slice())?;
            draft.sender = self.as_sender(work)?;
        }
        answer(work, delivery, draft, recipients)
    }
}

/// Answers `question` with words that the seat did not send itself. `mark` says how they were had.
pub fn answer_for(
    work: &Work,
    seat: &Seat,
    question: Delivery,
    body: &Body,
    mark: impl FnOnce(&mut Draft),
) -> Result<()> {
    let parent = work.message(question.message_id)?;
    let (team, asker) = (work.team(parent.team_id)?, work.agent_now(parent.sender_id)?);
    let sender = Sender::new(work, seat.agent_id, Some(seat), true)?;
    let origin = seat.origin();
    let mut draft = Draft {
        parent: Some(&parent),
        origin: Some(&origin),
        ..Draft::new(&team, sender, work.address_in(team.id, asker.id)?, body.as_str())
    };
    mark(&mut draft);
    answer(work, question, draft, &[asker.into()]).map(drop)
}

fn answer(
    work: &Work,
    mut delivery: Delivery,
    mut draft: Draft,
    recipients: &[Recipient],
) -> Result<MessageId> {
    // Further replies are plain mail, or one question would let a peer past every hold for ever.
    if delivery.purpose == Purpose::Question && !progress::has_its_answer(work, &delivery)? {
        draft.outcome_for = Some(work.agent_now(delivery.sender_id)?.id);
    }
    let id = post(work, &draft, recipients)?;
    progress::answered(work, &mut delivery, id)?;
    Ok(id)
}
