//! Mail to `all` or a role. Members with full mailboxes are skipped, and reported to the sender.

use crewline_protocol::ops::GroupNotes;
use crewline_protocol::{Address, Code, MessageId, Result};

use super::post::{Sender, unread_limit};
use crate::call::caller::Caller;
use crate::call::context::Work;
use crate::teams::names::{self, Recipient};

/// The maximum number of skipped members named in a model's result. The rest are only counted.
const MAX_NAMED: usize = 20;

/// Drops the recipients whose mailboxes are full. If all are full, keeps them all, so that the send
/// is refused.
pub fn with_room(sender: &Sender, recipients: Vec<Recipient>) -> Vec<Recipient> {
    let (open, full): (Vec<_>, Vec<_>) =
        recipients.into_iter().partition(|it| !is_full(sender, it));
    if open.is_empty() { full } else { open }
}

fn is_full(sender: &Sender, recipient: &Recipient) -> bool {
    recipient.agent.unread >= unread_limit(sender, &recipient.agent)
}

/// Lists the members that the caller's message skipped. This reads the database, so a retried call
/// gets the list too.
pub fn notes(work: &Work, caller: &Caller, id: MessageId) -> Result<GroupNotes> {
    let (message, mut notes) = (work.message(id)?, GroupNotes::default());
    let (team, address) =
        (work.team(message.team_id)?, Address::parse_with_team(&message.address)?.1);
    let members = match names::resolve(work, &team, caller, &address) {
        Err(error) if error.code == Code::UnknownRecipient => Vec::new(),
        members => members?,
    };
    let sender = caller.as_sender(work)?;
    let max = if caller.request.acting.page_bytes.is_some() { MAX_NAMED } else { usize::MAX };
    for member in members.iter().filter(|member| is_full(&sender, member)) {
        if work.delivery(id, member.agent.id)?.is_some() {
            continue;
        }
        if notes.mailbox_full.len() < max {
            notes.mailbox_full.push(caller.reader().address(work, team.id, member.agent.id)?);
        } else {
            *notes.not_shown.entry(Code::MailboxFull.as_str().into()).or_default() += 1;
        }
    }
    Ok(notes)
}
