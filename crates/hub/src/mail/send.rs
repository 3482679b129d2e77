//! Sending and answering.

use crewline_protocol::ops::{
    AnswerQuestion, Answered, Receipts, Replied, Reply, SendMessage, Sent,
};
use crewline_protocol::{Address, Body, Code, Error, MessageId, Result};

use super::post::{Draft, Sender, post};
use super::{groups, progress, receipts};
use crate::call::caller::Caller;
use crate::call::context::{Cx, Work};
use crate::call::idempotency::RetryKey;
use crate::call::paging::Page;
use crate::seats::wakes;
use crate::store::{AgentKind, Delivery, Ending, Purpose, Seat, StoredMessage, Team, Tx};
use crate::teams::names::{self, Recipient};

pub async fn send_message(cx: Cx, input: SendMessage) -> Result<Sent> {
    let key = RetryKey::of(&cx, &input)?;
    let (named, address) = Address::parse_with_team(&input.to)?;
    let body = cx.body(input.body, input.attach.as_deref())?;
    cx.write(move |work, caller| {
        let id = key.once(work, caller.agent.id, || {
            let parent = input.reply_to.map(|id| caller.message(work, &id)).transpose()?;
            let team = match &parent {
                Some(parent)
                    if named.is_none() && caller.means_team_of(work, parent, &address)? =>
                {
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
            let recipients = groups::with_room(&draft.sender, recipients);
            match caller.answerable(work, parent.as_ref(), &recipients)? {
                Some(delivery) => caller.answer(work, delivery, draft, &recipients),
                None => post(work, &draft, &recipients),
            }
        })?;
        let mut group =
            if address.is_group() { groups::notes(work, caller, id)? } else { Default::default() };
        let mut page = Page::for_model(&caller.request.acting);
        page.iter_mut().for_each(|page| page.reserve(&group));
        let Receipts { deliveries, not_shown } =
            receipts::fit(receipts::of_message(work, caller.reader(), id)?, page);
        group.not_shown.extend(not_shown);
        Ok(Sent { id, deliveries, group, attached: None })
    })
    .await
}

pub async fn reply(cx: Cx, input: Reply) -> Result<Replied> {
    let key = RetryKey::of(&cx, &input)?;
    let body = cx.body(input.body, input.attach.as_deref())?;
    cx.write(move |work, caller| {
        key.once(work, caller.agent.id, || {
            let id = caller.reply(work, &input.id, &body, |_| Ok(()))?;
            Ok(Replied { id, attached: None })
        })
    })
    .await
}

pub async fn answer_question(cx: Cx, input: AnswerQuestion) -> Result<Answered> {
    let key = RetryKey::of(&cx, &input)?;
    let body = cx.body(input.body, None)?;
    cx.write(move |work, caller| {
        let still_open = |question: &Delivery| match question.ending {
            Some(Ending::Answered) => {
                Err(Error::new(Code::Changed, "that question has been answered already")
                    .hint("Nothing was sent. Its thread has the answer."))
            }
            _ => Ok(()),
        };
        let id =
            key.once(work, caller.agent.id, || caller.reply(work, &input.id, &body, still_open))?;
        Ok(Answered { id, deliveries: receipts::of_message(work, caller.reader(), id)? })
    })
    .await
}

impl<'a> Caller<'a> {
    /// Answers the message `id`, unless `check` refuses the caller's delivery of it.
    fn reply(
        &mut self,
        work: &Work,
        id: &str,
        body: &Body,
        check: impl FnOnce(&Delivery) -> Result<()>,
    ) -> Result<MessageId> {
        let parent = self.message(work, id)?;
        let delivery = work.delivery(parent.id, self.agent.id)?.ok_or_else(|| {
            Error::new(Code::UnknownMessage, format!("{} was not sent to you", parent.id))
                .hint("To add to its thread, send a message with reply_to.")
        })?;
        check(&delivery)?;
        let team = self.still_shared(work, work.team(parent.team_id)?)?;
        let asker = work.current_agent(parent.sender_id)?;
        if asker.kind == AgentKind::Crewline {
            if delivery.purpose != Purpose::Question {
                return Err(names::notices_take_no_answer());
            }
            crate::work::landings::reviews::take_from_reply(
                work,
                self.agent.id,
                parent.id,
                body.as_str(),
            )?;
        }
        let to = work.address_in(team.id, asker.id)?;
        let draft = Draft { parent: Some(&parent), ..self.draft(work, &team, to, body)? };
        self.answer(work, delivery, draft, &[asker.into()])
    }

    /// Whether a bare `address` in a reply to `parent` should be resolved in `parent`'s team.
    ///
    /// Each team sees a cross-team thread with its own members under bare names, so those names
    /// take priority.
    fn means_team_of(&self, tx: &Tx, parent: &StoredMessage, address: &Address) -> Result<bool> {
        if let Some(own) = self.team(tx).ok().filter(|own| own.id != parent.team_id) {
            let is_in_own_history = parent.guest_team_id == Some(own.id);
            let is_own = match address {
                Address::Agent(name) => tx
                    .member_named(own.id, name)?
                    .is_some_and(|it| is_in_own_history || it.agent_id == parent.sender_id),
                _ => is_in_own_history,
            };
            if is_own {
                return Ok(false);
            }
        }
        self.is_in(tx, parent.team_id)
    }

    /// Creates a draft of a plain message from the caller.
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

    /// Returns the caller's delivery of `parent`, if `recipients` includes `parent`'s sender.
    fn answerable(
        &self,
        tx: &Tx,
        parent: Option<&StoredMessage>,
        recipients: &[Recipient],
    ) -> Result<Option<Delivery>> {
        let Some(parent) = parent else { return Ok(None) };
        let asker = tx.current_agent(parent.sender_id)?.id;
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
        // An answer proves that the message was read, even if its handover is not yet confirmed.
        if delivery.stage.is_unread() {
            progress::read(work, &mut delivery, self.seat.as_mut())?;
            self.seat.iter().try_for_each(|seat| work.save_seat(seat))?;
            wakes::fetched(work, self.agent.id, delivery.wake_id.as_slice())?;
            draft.sender = self.as_sender(work)?;
        }
        answer(work, delivery, draft, recipients)
    }
}

/// Answers `question` on a seat's behalf, with text from its screen or its last message. `mark`
/// records on the draft how the text was obtained.
pub fn answer_for(
    work: &Work,
    seat: &Seat,
    question: Delivery,
    body: &Body,
    mark: impl FnOnce(&mut Draft),
) -> Result<()> {
    let parent = work.message(question.message_id)?;
    let (team, asker) = (work.team(parent.team_id)?, work.current_agent(parent.sender_id)?);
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
    // Further replies are plain mail. Otherwise one question would let a peer bypass every hold
    // forever.
    if delivery.purpose == Purpose::Question && !progress::has_explicit_answer(work, &delivery)? {
        draft.outcome_for = Some(work.current_agent(delivery.sender_id)?.id);
    }
    let id = post(work, &draft, recipients)?;
    progress::answered(work, &mut delivery, id)?;
    Ok(id)
}
