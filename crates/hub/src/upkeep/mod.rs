//! Periodic upkeep: timeouts, expiry, search indexing and retention.

pub mod retention;

use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use crewline_protocol::{Config, Error, Result};

use crate::access::devices;
use crate::call::context::Work;
use crate::history::search;
use crate::mail::progress::{self, READ_TIMEOUT};
use crate::mail::{post, questions, receipts};
use crate::monitoring::alerts;
use crate::store::{AgentKind, Delivery, Seat, Stage, Store};
use crate::work::channels::urgent;
use crate::work::tasks::leases;
use crate::{Hub, lock, runs};

/// The time between upkeep rounds. Anything more urgent is also done by the call that encounters
/// it.
const INTERVAL: Duration = Duration::from_secs(5);
/// Bounds how long one round holds the writer.
const BATCH_SIZE: i64 = 200;

impl Hub {
    /// Runs upkeep periodically while this replica is the leader, until the future is dropped.
    ///
    /// Retention has a loop of its own, because one pass can take minutes.
    pub async fn run_upkeep(&self) {
        tokio::join!(self.repeat(|| self.run_timers()), self.repeat(|| self.run_retention()));
    }

    async fn repeat<F: Future<Output = Result<()>>>(&self, round: impl Fn() -> F) {
        loop {
            tokio::time::sleep(INTERVAL).await;
            if self.0.store.is_leader()
                && let Err(error) = round().await
            {
                tracing::warn!(%error, "upkeep failed and will be tried again");
            }
        }
    }

    /// Does everything that is due now. A failed stage does not stop the others, and the first
    /// error is returned.
    pub async fn upkeep(&self) -> Result<()> {
        let timers = self.run_timers().await;
        timers.and(self.run_retention().await)
    }

    async fn run_retention(&self) -> Result<()> {
        self.0.retention.lock().await.run_if_due(&self.0.store, self.config()).await
    }

    async fn run_timers(&self) -> Result<()> {
        let (store, config) = (&self.0.store, lock(&self.0.config).clone());
        let (stages, mut failures) = (Stages { store, config: &config }, Failures::default());
        if self.0.last_upkeep_at.swap(store.now(), Ordering::SeqCst) > store.now() {
            failures.note(store.write(|tx| tx.correct_timers()).await);
            self.0.hints.send_to_all();
        }
        let is_due: IsDue =
            |work| Ok(!work.questions_open_since(work.now - questions::MAX_AGE, 1)?.is_empty());
        failures.note(stages.run(is_due, |work| questions::expire(work, BATCH_SIZE)).await);
        failures.note(stages.deliveries().await);
        // Each of these runs only one round, since a busy holder's very short lease is always due.
        let is_due: IsDue = |work| Ok(!work.due_tasks(None, 1)?.is_empty());
        failures.note(stages.run(is_due, |work| leases::settle_due(work, None)).await);
        let is_due: IsDue = |work| Ok(!work.urgent_channels(1)?.is_empty());
        failures.note(stages.run(is_due, urgent::send_due_notices).await);
        let is_due: IsDue = |work| Ok(!work.overdue_runners(1)?.is_empty());
        failures.note(stages.run(is_due, |work| runs::check_silent(work, BATCH_SIZE)).await);
        let is_due: IsDue = |work| Ok(!work.overdue_devices(1)?.is_empty());
        failures.note(stages.run(is_due, |work| devices::check_silent(work, BATCH_SIZE)).await);
        let is_due: IsDue = |work| Ok(!alerts::stuck_seats(work)?.is_empty());
        failures.note(stages.run(is_due, alerts::raise_for_stuck_seats).await);
        failures.note(search::index::catch_up(store).await);
        failures.first()
    }
}

/// Keeps the first error from several steps, all of which run even if one fails.
#[derive(Default)]
pub struct Failures(Option<Error>);

impl Failures {
    pub fn note<T>(&mut self, result: Result<T>) {
        self.0 = self.0.take().or(result.err());
    }

    pub fn first(self) -> Result<()> {
        self.0.map_or(Ok(()), Err)
    }
}

type IsDue = fn(&Work) -> Result<bool>;

struct Stages<'a> {
    store: &'a Store,
    config: &'a Arc<Config>,
}

impl Stages<'_> {
    /// Runs `round` if `is_due`, and returns whether it ran. Reading first means that an idle hub
    /// writes nothing.
    async fn run(&self, is_due: IsDue, round: fn(&Work) -> Result<()>) -> Result<bool> {
        let config = self.config.clone();
        if !self.store.read(move |tx| is_due(&Work { tx, config: &config })).await? {
            return Ok(false);
        }
        let config = self.config.clone();
        self.store.write(move |tx| round(&Work { tx, config: &config })).await.map(|()| true)
    }

    async fn deliveries(&self) -> Result<()> {
        let is_due: IsDue = |work| Ok(!work.due_deliveries(1)?.is_empty());
        let round = |work: &Work| {
            work.due_deliveries(BATCH_SIZE)?.into_iter().try_for_each(|it| handle_timeout(work, it))
        };
        while self.run(is_due, round).await? {}
        Ok(())
    }
}

fn handle_timeout(work: &Work, mut delivery: Delivery) -> Result<()> {
    work.update_delivery(&mut delivery, |it| it.due_at = None)?;
    if delivery.stage.is_unread() {
        return if delivery.is_open_question() {
            notify_still_unread(work, &delivery)
        } else {
            Ok(())
        };
    }
    if delivery.is_open_question() && work.agent(delivery.agent_id)?.kind == AgentKind::Human {
        // A person may take days to answer.
        return Ok(());
    }
    let seat = work.seat_of(delivery.agent_id)?;
    if seat.as_ref().is_some_and(Seat::is_working) {
        return work.update_delivery(&mut delivery, |it| it.due_at = Some(work.now + READ_TIMEOUT));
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

fn notify_still_unread(work: &Work, question: &Delivery) -> Result<()> {
    let id = question.message_id;
    let why = receipts::why_unread(work, question)?.map(|why| format!(" ({why})"));
    let text = |name: &str| {
        let why = why.unwrap_or_default();
        format!("{name} has not read your question {id} after five minutes{why}. It stays open.")
    };
    post::tell_asker(work, question, false, text).map(drop)
}
