//! Keeps a model with no seat from looping on old mail, which it is shown again until it
//! acknowledges it.

use crewline_protocol::ops::{Inbox, to_json};
use crewline_protocol::{MessageId, Result, TeamId};

use crate::call::caller::Caller;
use crate::call::context::Cx;
use crate::store::{Stage, Tx};

/// The maximum number of ids listed in the hint, limited by the space in a page.
const MAX_LISTED_IDS: usize = 8;

/// Whether the caller is a seatless model with no new mail. Mail that it has seen does not end its
/// wait, since a model that forgot to acknowledge would then spend a request every few seconds.
pub fn has_only_seen_mail(tx: &Tx, caller: &Caller, team: Option<TeamId>) -> Result<bool> {
    let filter = caller.mail().within(team);
    Ok(caller.seat.is_none()
        && caller.is_model()
        && tx.mailbox(caller.agent.id, &Stage::TAKEABLE, filter, 1)?.is_empty())
}

/// Adds a hint that tells a seatless model how to acknowledge `handed`.
pub fn explain(cx: &Cx, inbox: &mut Inbox, handed: &[MessageId]) {
    if !cx.is_seatless() || cx.acting.page_bytes.is_none() || handed.is_empty() {
        return;
    }
    let ids = match handed.len() {
        ..=MAX_LISTED_IDS => to_json(handed).to_string(),
        _ => "[every id above]".into(),
    };
    let how = format!(
        "This mail is repeated, ahead of newer mail, until you reply to it or call get_inbox \
         {{\"ack\":{ids}}}."
    );
    inbox.hint = [inbox.hint.take(), Some(how)].into_iter().flatten().reduce(|a, b| a + " " + &b);
}
