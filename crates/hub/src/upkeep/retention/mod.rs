//! Retention, which deletes old data so that no table grows without bound.

mod mail;

use std::collections::HashMap;
use std::sync::Arc;

use crewline_protocol::{Config, Error, Result, TeamId, setting};

use self::mail::MailCursor;
use super::Failures;
use crate::call::audit;
use crate::call::context::Work;
use crate::store::clock::{DAY, HOUR, Millis};
use crate::store::{Store, Tx};

/// Bounds how long one round holds the writer.
const BATCH_SIZE: i64 = 200;
const INTERVAL: Millis = HOUR;

/// The progress of earlier retention runs. This only saves work, so it is not persisted.
#[derive(Default)]
pub struct Retention {
    ran_at: Option<Millis>,
    cursors: HashMap<TeamId, MailCursor>,
}

/// The times before which a team's data has expired. `None` keeps the data forever.
struct Cutoffs {
    team: TeamId,
    mail: Option<Millis>,
    finished_channels: Option<Millis>,
}

impl Retention {
    /// Runs once an hour, and at once if the clock has been set back.
    pub async fn run_if_due(&mut self, store: &Store, config: Arc<Config>) -> Result<()> {
        let now = store.now();
        match self.ran_at.map(|at| now - at) {
            Some(0..INTERVAL) => return Ok(()),
            // The clock was set back, so the cursors hold times that are now in the future.
            Some(..0) => self.cursors.clear(),
            _ => {}
        }
        let teams = store.read(move |tx| cutoffs(&Work { tx, config: &config })).await?;
        self.ran_at = Some(now);
        // Delete retry keys first, and no later than any message, so that a retry never returns a
        // deleted id.
        let latest = teams.iter().filter_map(|team| team.mail).max();
        if let Some(latest) = latest {
            while store.read(move |tx| tx.has_retry_keys_before(latest)).await? {
                store.write(move |tx| tx.delete_retry_keys_before(latest, BATCH_SIZE)).await?;
            }
        }

        let mut failures = Failures::default();
        if let Some(latest) = latest {
            let stale = move |tx: &Tx| tx.alerts_due_before(latest, BATCH_SIZE);
            failures.note(delete_all(store, stale, |tx, id| tx.delete_old_alert(*id)).await);
        }
        let old = move |tx: &Tx| tx.old_audit_entries(now - audit::TTL, BATCH_SIZE);
        failures.note(delete_all(store, old, |tx, it| tx.delete_audit_entry(it)).await);
        let expired = |tx: &Tx| tx.expired_tokens(BATCH_SIZE);
        failures
            .note(delete_all(store, expired, |tx, it| tx.delete_unused_token(it).map(drop)).await);
        for Cutoffs { team, mail, finished_channels } in teams {
            // An unfinished channel may only be slow, so it is kept as long as mail is.
            for (finished, cutoff) in [(true, finished_channels), (false, mail)] {
                let Some(cutoff) = cutoff else { continue };
                let still = move |tx: &Tx| tx.idle_channels(team, finished, cutoff, 10);
                failures.note(delete_all(store, still, |tx, it| tx.delete_channel(it.id)).await);
            }
            let Some(cutoff) = mail else { continue };
            failures.note(self.cursors.entry(team).or_default().prune(store, team, cutoff).await);
            prune_rest(store, team, cutoff, &mut failures).await;
        }
        failures.first()
    }
}

fn cutoffs(work: &Work) -> Result<Vec<Cutoffs>> {
    let mut all = Vec::new();
    for team in work.teams()? {
        let cutoff = |key| {
            let days = work.days_kept(key, &team)?;
            Ok::<_, Error>((days > 0).then_some(work.now - days * DAY))
        };
        let (mail, finished_channels) =
            (cutoff(setting::RETENTION_DAYS)?, cutoff(setting::CHANNEL_KEEP_DAYS)?);
        all.push(Cutoffs { team: team.id, mail, finished_channels });
    }
    Ok(all)
}

/// Deletes a team's old tasks, landings, usage, conversations and agents. Agents come last, since each is
/// kept while anything refers to it.
async fn prune_rest(store: &Store, team: TeamId, cutoff: Millis, failures: &mut Failures) {
    let tasks = move |tx: &Tx| tx.prunable_tasks(team, cutoff, BATCH_SIZE);
    failures.note(delete_all(store, tasks, |tx, task| tx.delete_task(task.id)).await);
    let landings = move |tx: &Tx| tx.landings_ended_before(team, cutoff, BATCH_SIZE);
    failures.note(delete_all(store, landings, |tx, it| tx.delete_landing(it.id)).await);
    // Delete whole days, so that no daily total is partial.
    let usage = move |tx: &Tx| tx.usage_events_before(team, cutoff / DAY, BATCH_SIZE);
    failures.note(delete_all(store, usage, |tx, it| tx.delete_usage_event(it.0, &it.1)).await);
    let agents = move |tx: &Tx| tx.agents_with_old_conversations(team, cutoff, BATCH_SIZE);
    let conversations = move |tx: &Tx, agent: &_| tx.delete_old_conversations(*agent, cutoff);
    failures.note(delete_all(store, agents, conversations).await);
    // Use a smaller batch, since each agent takes a dozen statements to delete.
    let agents = move |tx: &Tx| tx.unused_agents(team, cutoff, BATCH_SIZE / 10);
    failures.note(delete_all(store, agents, |tx, agent| tx.delete_agent(*agent)).await);
}

/// Deletes a batch at a time, until `find` returns nothing.
async fn delete_all<T: Send + 'static>(
    store: &Store,
    find: impl Fn(&Tx) -> Result<Vec<T>> + Copy + Send + 'static,
    delete: impl Fn(&Tx, &T) -> Result<()> + Copy + Send + 'static,
) -> Result<()> {
    while !store.read(find).await?.is_empty() {
        store.write(move |tx| find(tx)?.iter().try_for_each(|it| delete(tx, it))).await?;
    }
    Ok(())
}
