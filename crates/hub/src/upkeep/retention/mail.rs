//! Deletes a team's old mail, without rereading the retained mail every hour.

use std::collections::BTreeSet;

use crewline_protocol::{MessageId, Result, TeamId};

use super::BATCH_SIZE;
use crate::store::clock::Millis;
use crate::store::{Direction, LogQuery, Store, StoredMessage, Tx};

/// How far a team's mail has been scanned.
#[derive(Default)]
pub struct MailCursor {
    after_seq: i64,
    /// The scanned messages that were kept, each with the time that the cutoff must pass before it
    /// can be deleted.
    kept: BTreeSet<(Millis, MessageId)>,
}

impl MailCursor {
    pub async fn prune(&mut self, store: &Store, team: TeamId, cutoff: Millis) -> Result<()> {
        loop {
            let due = self.kept.iter().take_while(|(at, _)| *at < cutoff).take(BATCH_SIZE as usize);
            let due = Vec::from_iter(due.copied());
            if due.is_empty() {
                break;
            }
            let kept = delete_expired(store, due.iter().map(|it| it.1).collect(), cutoff).await?;
            for entry in &due {
                self.kept.remove(entry);
            }
            self.kept.extend(kept);
        }
        loop {
            let query = LogQuery {
                after_seq: self.after_seq,
                ..LogQuery::new(team, Direction::OldestFirst, BATCH_SIZE)
            };
            let (next, now) = store.read(move |tx| Ok((tx.log(&query)?, tx.now))).await?;
            // A message that a wrong clock dated in the future must not hold up the rest.
            let is_due = |it: &&StoredMessage| it.sent_at < cutoff || it.sent_at > now;
            let old = Vec::from_iter(next.iter().take_while(is_due));
            let Some(last) = old.last().and_then(|it| it.seq_in(team)) else { return Ok(()) };
            let own = old.iter().filter(|it| it.team_id == team).map(|it| it.id);
            self.kept.extend(delete_expired(store, own.collect(), cutoff).await?);
            self.after_seq = last;
        }
    }
}

/// Deletes the expired messages among `ids`, and returns the rest. A question must come before its
/// answer in `ids`, because a kept question keeps its answer.
async fn delete_expired(
    store: &Store,
    ids: Vec<MessageId>,
    cutoff: Millis,
) -> Result<Vec<(Millis, MessageId)>> {
    let round = store.write(move |tx| {
        let mut kept = Vec::new();
        for id in ids {
            // Another replica may have deleted the message.
            let Some(message) = tx.find_message(id)? else { continue };
            match needed_until(tx, &message)? {
                at if at < cutoff => tx.delete_message(id)?,
                at => kept.push((at, id)),
            }
        }
        Ok(kept)
    });
    round.await
}

/// Returns when a message's retention period starts. For pending mail, that is no earlier than now.
fn needed_until(tx: &Tx, message: &StoredMessage) -> Result<Millis> {
    let own = done_at(tx, message)?;
    // An answer or notice that ended a question is kept as long as the question is.
    match message.reply_to.map(|id| tx.find_message(id)).transpose()?.flatten() {
        Some(question) if tx.is_ended_by(question.id, message.id)? => {
            Ok(own.max(done_at(tx, &question)?))
        }
        _ => Ok(own),
    }
}

/// Returns when the last recipient finished with a message. Agents that were removed, or whose
/// window closed and lost its name, are ignored.
fn done_at(tx: &Tx, message: &StoredMessage) -> Result<Millis> {
    let mut latest = message.sent_at;
    for delivery in tx.deliveries_of(message.id)? {
        match delivery.done_at {
            Some(at) => latest = latest.max(at),
            None if tx.is_abandoned(delivery.agent_id)? => {}
            None => return Ok(latest.max(tx.now)),
        }
    }
    Ok(latest)
}
