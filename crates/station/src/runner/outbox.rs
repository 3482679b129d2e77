//! The outbox: calls that a runner stores until its hub has accepted them.
//!
//! A turn whose result is lost is run, and paid for, again. So a call that cannot be written to
//! disk, as when the disk is full, is kept in memory. A completed turn also gets empty marker
//! files, which need no space, in case the runner exits before space is freed.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use crewline_protocol::ops::{EndTurn, Op, ReportUsage, TurnEnding, to_json};
use crewline_protocol::{Class, Error, MessageId, Result, WakeId};
use serde_json::Value;

use super::{Runner, RunnerEvent, StateDir};
use crate::sys::files;
use crate::util::lock;

const USAGE: &str = "usage";
const ENDINGS: &str = "endings";
/// A marker is named `KIND.TURN.MESSAGE`, and there is one for each message of the turn.
const COMPLETED: &str = "completed";
/// The kind of marker for a turn that completed, and whose commit failed.
const UNCOMMITTED: &str = "uncommitted";

struct Marker {
    path: PathBuf,
    message: MessageId,
    has_commit_problem: bool,
}

/// The calls that could not be written, by their queue and name.
pub type Unwritten = Mutex<BTreeMap<(&'static str, String), Value>>;

impl Runner {
    pub(super) fn store_result(&self, ended: &EndTurn, usage: &[ReportUsage]) {
        for report in usage {
            self.enqueue(USAGE, report.event_id.clone(), to_json(report));
        }
        let is_written = self.enqueue(ENDINGS, ended.turn.to_string(), to_json(ended));
        if !is_written && ended.ending == TurnEnding::Completed {
            let kind = if ended.commit_problem.is_some() { UNCOMMITTED } else { COMPLETED };
            for message in &ended.messages {
                // If even this fails, the copy in memory is all that can be kept.
                let _ =
                    File::create(self.state.dir().join(format!("{kind}.{}.{message}", ended.turn)));
            }
        }
    }

    /// Queues a call. Returns whether it was written to disk, rather than only kept in memory.
    fn enqueue(&self, queue: &'static str, name: String, call: Value) -> bool {
        let Err(error) = self.state.enqueue(queue, &name, &call) else { return true };
        (self.emit)(RunnerEvent::Trouble { error: &error });
        lock(&self.unwritten).insert((queue, name), call);
        false
    }

    /// Sends every queued call. No turn may start until this has succeeded.
    ///
    /// Usage goes first, so that the hub sees a spent budget in time. A failure to send usage does
    /// not block the other calls.
    pub(super) async fn flush_outbox(&self) -> Result<()> {
        let _ = self.flush_queue::<ReportUsage>(USAGE).await;
        self.flush_queue::<EndTurn>(ENDINGS).await?;
        self.flush_markers().await
    }

    async fn flush_queue<I: Op>(&self, queue: &'static str) -> Result<()> {
        for path in self.state.queued(queue) {
            match files::load::<I>(&path) {
                Ok(Some(call)) => self.send(call).await?,
                Ok(None) => continue,
                Err(error) => (self.emit)(RunnerEvent::Trouble { error: &error }),
            }
            fs::remove_file(&path).map_err(|cause| Error::file("delete", &path, cause))?;
        }
        let unwritten = lock(&self.unwritten).clone();
        for (key, call) in unwritten.into_iter().filter(|(key, _)| key.0 == queue) {
            self.send(serde_json::from_value::<I>(call).map_err(Error::internal)?).await?;
            lock(&self.unwritten).remove(&key);
        }
        Ok(())
    }

    /// Reports the turns that have marker files. The hub ignores a turn whose full result it has.
    async fn flush_markers(&self) -> Result<()> {
        const LOST: &str = "the disk was full when its turn ended, and its runner has restarted";
        for (turn, markers) in markers_in(self.state.dir()) {
            let has_commit_problem = markers.iter().any(|it| it.has_commit_problem);
            let is_committed = self.commits_to.is_some() && !has_commit_problem;
            let ended = EndTurn {
                blocker: None,
                turn,
                ending: TurnEnding::Completed,
                messages: markers.iter().map(|marker| marker.message).collect(),
                conversation: None,
                last_message: None,
                problem: None,
                output: format!("The turn completed. Its output was lost, since {LOST}."),
                diffstat: is_committed.then(|| format!("unknown, since {LOST}")),
                // Whether there was anything new to commit is not known.
                committed: is_committed.then_some(false),
                commit_problem: has_commit_problem.then(|| LOST.into()),
                origin: None,
            };
            self.send(ended).await?;
            markers.iter().try_for_each(|marker| files::remove_all(&marker.path))?;
        }
        Ok(())
    }

    /// Sends a call. A call that the hub rejects as invalid or too large is reported and dropped.
    async fn send(&self, call: impl Op) -> Result<()> {
        match self.ask(call).await {
            Err(error) if matches!(error.code.class(), Class::Usage | Class::TooLarge) => {
                (self.emit)(RunnerEvent::Trouble { error: &error });
                Ok(())
            }
            sent => sent.map(drop),
        }
    }

    /// Counts the unsent turn results in the runner folder `dir`.
    pub(crate) fn unsent(dir: &Path) -> usize {
        StateDir::queued_in(dir, ENDINGS).len() + markers_in(dir).len()
    }
}

fn markers_in(dir: &Path) -> BTreeMap<WakeId, Vec<Marker>> {
    let parse = |path: PathBuf| {
        let mut parts = path.file_name()?.to_str()?.split('.');
        let kind = parts.next().filter(|kind| [COMPLETED, UNCOMMITTED].contains(kind))?;
        let (turn, message) = (WakeId::parse(parts.next()?)?, MessageId::parse(parts.next()?)?);
        Some((turn, Marker { has_commit_problem: kind == UNCOMMITTED, message, path }))
    };
    let mut turns = BTreeMap::<_, Vec<_>>::new();
    let entries = fs::read_dir(dir).into_iter().flatten().flatten();
    for (turn, marker) in entries.filter_map(|entry| parse(entry.path())) {
        turns.entry(turn).or_default().push(marker);
    }
    turns
}
