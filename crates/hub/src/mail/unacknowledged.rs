//! A model with no seat is shown mail again until it acknowledges. This keeps it from going round.

use crewline_protocol::ops::{Inbox, to_json};
use crewline_protocol::{MessageId, Result, TeamId};

use crate::call::caller::Caller;
use crate::call::context::Cx;
use crate::store::{Stage, Tx};

/// As many ids as a page has room for in its hint.
const IDS_SPELLED_OUT: usize = 8;

/// Whether such a model has nothing new. Mail that it has seen does not end its wait, since a model
/// that forgot to acknowledge would then spend a request every few seconds.
pub fn is_all_there_is(tx: &Tx, caller: &Caller, team: Option<TeamId>) -> Result<bool> {
    let filter = caller.mail().within(team);
    Ok(caller.seat.is_none()
        && caller.is_model()
        && tx.mailbox(caller.agent.id, &Stage::TAKEABLE, filter, 1)?.is_empty())
}

/// Tells such a model which call stops `handed` from coming again.
pub fn explain(cx: &Cx, inbox: &mut Inbox, handed: &[MessageId]) {
    if !cx.is_seatless() || cx.acting.page_bytes.is_none() || handed.is_empty() {
        return;
    }
    let ids = match handed.len() {
        ..=IDS_SPELLED_OUT => to_json(handed).to_string(),
        _ => "[every id above]".into(),
    };
    let how = format!(
        "This mail comes again, ahead of newer mail, until you reply to it or call get_inbox \
         {{\"ack\":{ids}}}."
    );
    inbox.hint = [inbox.hint.take(), Some(how)].into_iter().flatten().reduce(|a, b| a + " " + &b);
}
