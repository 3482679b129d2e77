//! Retention: mail, tasks, channels and audit entries that are long over are deleted. Nothing else
//! ever is.

use std::sync::Arc;

use crewline_protocol::{Config, Error, Key, Result, TeamId};

use crate::audit;
use crate::clock::{DAY, Millis};
use crate::context::Work;
use crate::store::{Direction, LogQuery, Store, StoredMessage, Tx};

/// Bounds how long one round holds the writer.
const BATCH: i64 = 200;

pub async fn prune(store: &Store, config: Arc<Config>) -> Result<()> {
    let found = store.read(move |tx| {
        let (work, mut teams) = (Work { tx, config: &config }, Vec::new());
        for team in tx.teams()? {
            let cutoff = |key| {
                let days = work.days_kept(key, &team)?;
                Ok::<_, Error>((days > 0).then_some(tx.now - days * DAY))
            };
            teams.push((team.id, cutoff(Key::RetentionDays)?, cutoff(Key::ChannelKeepDays)?));
        }
        Ok((teams, tx.now))
    });
    let (teams, now) = found.await?;
    let cutoffs = Vec::from_iter(teams.iter().filter_map(|&(team, mail, _)| Some((team, mail?))));
    // A key goes first, and no later than any message, so that a retry is never given a dead id.
    if let Some(latest) = cutoffs.iter().map(|(_, cutoff)| *cutoff).max() {
        while store.read(move |tx| tx.has_retry_keys_before(latest)).await? {
            store.write(move |tx| tx.delete_retry_keys_before(latest, BATCH)).await?;
        }
    }
    for (team, cutoff) in cutoffs {
        prune_team(store, team, cutoff).await?;
        let spent = move |tx: &Tx| tx.spent_tasks(team, cutoff, BATCH);
        delete_all(store, spent, |tx, task| tx.delete_task(task.id)).await?;
    }
    delete_all(
        store,
        move |tx| tx.old_audited(now - audit::LIFE, BATCH),
        |tx, it| tx.delete_audited(it),
    )
    .await?;
    delete_all(store, |tx| tx.expired_tokens(BATCH), |tx, it| tx.spend_token(it).map(drop)).await?;
    for (team, mail_cutoff, channel_cutoff) in teams {
        // One that was never finished may only be slow, so it is kept as long as mail is.
        for (finished, cutoff) in [(true, channel_cutoff), (false, mail_cutoff)] {
            if let Some(cutoff) = cutoff {
                let still = move |tx: &Tx| tx.still_channels(team, finished, cutoff, 10);
                delete_all(store, still, |tx, channel| tx.delete_channel(channel.id)).await?;
            }
        }
    }
    Ok(())
}

/// Deletes a batch at a time, until `find` gives nothing.
async fn delete_all<T: Send + 'static>(
    store: &Store,
    find: impl Fn(&Tx) -> Result<Vec<T>> + Copy + Send + 'static,
    delete: fn(&Tx, &T) -> Result<()>,
) -> Result<()> {
    while !store.read(find).await?.is_empty() {
        store.write(move |tx| find(tx)?.iter().try_for_each(|it| delete(tx, it))).await?;
    }
    Ok(())
}

async fn prune_team(store: &Store, team: TeamId, cutoff: Millis) -> Result<()> {
    let mut query = LogQuery::new(team, Direction::OldestFirst, BATCH);
    loop {
        let stretch = query.clone();
        let mut old = store.read(move |tx| tx.log(&stretch)).await?;
        old.retain(|message| message.sent_at < cutoff);
        let Some(last) = old.last().and_then(|it| it.seq_in(team)) else { return Ok(()) };
        query.after_seq = last;
        let round = store.write(move |tx| {
            // Oldest first, so a question is gone by the time that its answer is looked at.
            for message in old.iter().filter(|message| message.team_id == team) {
                if is_spent(tx, message, cutoff)? {
                    tx.delete_message(message.id)?;
                }
            }
            Ok(())
        });
        round.await?;
    }
}

fn is_spent(tx: &Tx, message: &StoredMessage, cutoff: Millis) -> Result<bool> {
    let deliveries = tx.deliveries_of(message.id)?;
    let of_parent = message.reply_to.map(|parent| tx.deliveries_of(parent)).transpose()?;
    // A question that is kept needs what tells how it ended.
    let is_needed = of_parent.iter().flatten().any(|it| it.ending_id == Some(message.id));
    Ok(!is_needed && deliveries.iter().all(|it| it.done_at.is_some_and(|at| at < cutoff)))
}
