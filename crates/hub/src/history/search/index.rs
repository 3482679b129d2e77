//! Updates the search index in batches, separately from sending.

use crewline_protocol::{Result, TeamId};

use super::text;
use crate::store::{Direction, Gram, LogQuery, Store, StoredMessage, Tx};

/// The maximum number of messages in a batch. With `TARGET_BATCH_BYTES`, this bounds how long a
/// batch holds the writer.
const MAX_MESSAGES: i64 = 200;
const TARGET_BATCH_BYTES: usize = 64 << 10;

pub async fn catch_up(store: &Store) -> Result<()> {
    for team in store.read(|tx| tx.teams_to_index()).await? {
        // The goal is fixed up front. Otherwise a busy team could delay the rest of upkeep forever.
        let (goal, mut reached) = (store.read(move |tx| tx.last_seq(team)).await?, 0);
        while reached < goal {
            let batch = store.read(move |tx| next_batch(tx, team)).await?;
            reached = batch.up_to;
            store.write(move |tx| batch.store(tx, team)).await?;
        }
    }
    Ok(())
}

#[derive(Clone)]
struct Batch {
    messages: Vec<(StoredMessage, Vec<Gram>)>,
    up_to: i64,
}

fn next_batch(tx: &Tx, team: TeamId) -> Result<Batch> {
    let query = LogQuery::new(team, Direction::OldestFirst, MAX_MESSAGES);
    let (mut messages, mut bytes) = (Vec::new(), 0);
    for message in tx.log(&LogQuery { after_seq: tx.index_seq(team)?, ..query })? {
        let body = tx.body(message.id)?;
        messages.push((message, text::grams(&body)));
        bytes += body.len();
        if bytes >= TARGET_BATCH_BYTES {
            break;
        }
    }
    let up_to = messages.last().and_then(|(last, _)| last.seq_in(team));
    Ok(Batch { up_to: up_to.map_or_else(|| tx.last_seq(team), Ok)?, messages })
}

impl Batch {
    fn store(&self, tx: &Tx, team: TeamId) -> Result<()> {
        self.messages
            .iter()
            .try_for_each(|(message, grams)| tx.insert_grams(team, message, grams))?;
        // Do this last, because it blocks the team's sends until the commit.
        tx.raise_index_seq(team, self.up_to)
    }
}
