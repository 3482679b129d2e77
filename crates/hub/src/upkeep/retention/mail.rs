//! Deleting a team's old mail, without rereading every hour the mail that has to be kept.

use std::collections::BTreeSet;

use crewline_protocol::{MessageId, Result, TeamId};

use super::BATCH;
use crate::store::clock::Millis;
use crate::store::{Direction, LogQuery, Store, StoredMessage, Tx};

/// How far a team's mail has been looked through.
#[derive(Default)]
pub struct MailCursor {
    after_seq: i64,
    /// The older messages that were kept. None can go until the cutoff has passed its time.
    kept: BTreeSet<(Millis, MessageId)>,
}

impl MailCursor {
    pub async fn prune(&mut self, store: &Store, team: TeamId, cutoff: Millis) -> Result<()> {
        loop {
            let due = self.kept.iter().take_while(|(at, _)| *at < cutoff).take(BATCH as usize);
            let due = Vec::from_iter(due.copied());
            if due.is_empty() {
                break;
            }
            let kept = delete_spent(store, due.iter().map(|it| it.1).collect(), cutoff).await?;
            for entry in &due {
                self.kept.remove(entry);
            }
            self.kept.extend(kept);
        }
        loop {
            let query = LogQuery {
                after_seq: self.after_seq,
                ..LogQuery::new(team, Direction::OldestFirst, BATCH)
            };
            let (next, now) = store.read(move |tx| Ok((tx.log(&query)?, tx.now))).await?;
            // One that is dated in the future, by a clock that was wrong, must not hold up the rest.
            let is_due = |it: &&StoredMessage| it.sent_at < cutoff || it.sent_at > now;
            let old = Vec::from_iter(next.iter().take_while(is_due));
            let Some(last) = old.last().and_then(|it| it.seq_in(team)) else { return Ok(()) };
            let own = old.iter().filter(|it| it.team_id == team).map(|it| it.id);
            self.kept.extend(delete_spent(store, own.collect(), cutoff).await?);
            self.after_seq = last;
        }
    }
}

/// Gives those that are kept. A question must come before its answer, which it keeps.
async fn delete_spent(
    store: &Store,
    ids: Vec<MessageId>,
    cutoff: Millis,
) -> Result<Vec<(Millis, MessageId)>> {
    let round = store.write(move |tx| {
        let mut kept = Vec::new();
        for id in ids {
            // Another replica may have deleted it.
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

/// The time from which its retention runs. For mail that still waits, that is no earlier than now.
fn needed_until(tx: &Tx, message: &StoredMessage) -> Result<Millis> {
    let own = done_at(tx, message)?;
    // A question that is kept needs what tells how it ended.
    match message.reply_to.map(|id| tx.find_message(id)).transpose()?.flatten() {
        Some(question) if tx.is_ended_by(question.id, message.id)? => {
            Ok(own.max(done_at(tx, &question)?))
        }
        _ => Ok(own),
    }
}

/// An agent that was removed, or whose window closed and lost its name, is not waited for.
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
