//! What happens because time has passed.

use std::sync::atomic::Ordering;
use std::time::Duration;

use crewline_protocol::Result;

use crate::channels::urgent;
use crate::clock::HOUR;
use crate::context::Work;
use crate::progress::{self, READ_PATIENCE};
use crate::store::{AgentKind, Delivery, Seat, Stage, Tx};
use crate::tasks::leases;
use crate::{Hub, alerts, devices, lock, post, questions, receipts, retention, runs, search};

/// Whatever has to be prompter than this is also done by the call that meets it.
const EVERY: Duration = Duration::from_secs(5);
/// Bounds how long one round holds the writer.
const BATCH: i64 = 200;

impl Hub {
    /// Does upkeep until the future is dropped, whenever no other replica does.
    pub async fn keep_up(&self) {
        loop {
            tokio::time::sleep(EVERY).await;
            if self.0.store.leads()
                && let Err(error) = self.upkeep().await
            {
                tracing::warn!(%error, "upkeep failed and will be tried again");
            }
        }
    }

    /// Does everything that is due now.
    pub async fn upkeep(&self) -> Result<()> {
        let (store, config) = (&self.0.store, lock(&self.0.config).clone());
        if self.0.upkept_at.swap(store.now(), Ordering::SeqCst) > store.now() {
            store.write(|tx| tx.correct_timers()).await?;
            self.0.prune_at.store(0, Ordering::SeqCst);
            self.0.hints.send_to_all();
        }
        let has_expired = |tx: &Tx| tx.questions_open_since(tx.now - questions::MAX_AGE, 1);
        if !store.read(has_expired).await?.is_empty() {
            let config = config.clone();
            store.write(move |tx| questions::expire(&Work { tx, config: &config }, BATCH)).await?;
        }
        while !store.read(|tx| tx.due_deliveries(1)).await?.is_empty() {
            let config = config.clone();
            let round = store.write(move |tx| {
                let work = Work { tx, config: &config };
                tx.due_deliveries(BATCH)?.into_iter().try_for_each(|it| attend_to(&work, it))
            });
            round.await?;
        }

        let is_work_due =
            |tx: &Tx| Ok(!tx.due_tasks(None, 1)?.is_empty() || !tx.urgent_channels(1)?.is_empty());
        // One round, since a very short lease of a busy holder is always due.
        if store.read(is_work_due).await? {
            let config = config.clone();
            let round = store.write(move |tx| {
                let work = Work { tx, config: &config };
                leases::settle_due(&work, None).and_then(|()| urgent::tell_those_due(&work))
            });
            round.await?;
        }

        if !store.read(|tx| tx.quiet_runners(1)).await?.is_empty() {
            let config = config.clone();
            store
                .write(move |tx| runs::attend_to_quiet(&Work { tx, config: &config }, BATCH))
                .await?;
        }

        if !store.read(|tx| tx.quiet_devices(1)).await?.is_empty() {
            let config = config.clone();
            store
                .write(move |tx| devices::attend_to_quiet(&Work { tx, config: &config }, BATCH))
                .await?;
        }
        let settings = config.clone();
        let look = store
            .read(move |tx| Ok((alerts::stuck_seats(&Work { tx, config: &settings })?, tx.now)));
        let (stuck, now) = look.await?;
        if !stuck.is_empty() {
            let config = config.clone();
            store
                .write(move |tx| alerts::raise_for_stuck_seats(&Work { tx, config: &config }))
                .await?;
        }

        search::index::catch_up(store).await?;
        if self.0.prune_at.load(Ordering::SeqCst) <= now {
            retention::prune(store, config).await?;
            self.0.prune_at.store(now + HOUR, Ordering::SeqCst);
        }
        Ok(())
    }
}

fn attend_to(work: &Work, mut delivery: Delivery) -> Result<()> {
    work.update_delivery(&mut delivery, |it| it.due_at = None)?;
    if delivery.stage.is_unread() {
        return if delivery.is_open_question() { still_unread(work, &delivery) } else { Ok(()) };
    }
    if delivery.is_open_question() && work.agent(delivery.agent_id)?.kind == AgentKind::Human {
        // A person may take days.
        return Ok(());
    }
    let seat = work.seat_of(delivery.agent_id)?;
    if seat.as_ref().is_some_and(Seat::is_working) {
        return work
            .update_delivery(&mut delivery, |it| it.due_at = Some(work.now + READ_PATIENCE));
    }
    if delivery.is_open_question() {
        progress::unanswered(work, &mut delivery, "let ten minutes pass")?;
    }
    // A reader with no seat is shown its mail until it acknowledges, however long that takes.
    if seat.is_some() || delivery.stage == Stage::Acked {
        progress::acknowledge(work, &mut delivery)?;
    }
    Ok(())
}

fn still_unread(work: &Work, question: &Delivery) -> Result<()> {
    let id = question.message_id;
    let why = receipts::why_unread(work, question)?.map(|why| format!(" ({why})"));
    let text = |name: &str| {
        let why = why.unwrap_or_default();
        format!("{name} has not read your question {id} after five minutes{why}. It stays open.")
    };
    post::tell_asker(work, question, false, text).map(drop)
}
