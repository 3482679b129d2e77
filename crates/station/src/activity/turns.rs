//! Taking a snapshot of a checkout, and telling the hub what it shows.

use std::path::PathBuf;
use std::time::Duration;

use crewline_protocol::ops::ReportChanges;
use crewline_protocol::{Acting, Code, Error, Result};

use crate::git::snapshots::{Occasion, Store};
use crate::home::Home;
use crate::link::Hub;
use crate::sys::process::Vars;
use crate::util::{now_ms, slow};

/// Git can hang, as on a pipe named `.gitignore`.
const SNAPSHOT_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct Recorder {
    pub home: Home,
    pub hub: Hub,
    /// The owner, or a runner.
    pub acting: Acting,
    pub vars: Vars,
}

impl Recorder {
    /// Takes a snapshot of the checkout that holds `cwd`, if there is one. `turn` tells the turns that
    /// run there apart.
    pub async fn record_or_log(&self, cwd: PathBuf, turn: String, occasion: Occasion) {
        let recorder = self.clone();
        let recording = async move {
            let Some(mut store) = Store::open(&recorder.home, &cwd, &recorder.vars)? else {
                return Ok(());
            };
            recorder.record(&mut store, &turn, occasion).await
        };
        if let Err(error) = slow::off_thread(recording).await {
            tracing::warn!(%error, "a snapshot was not taken");
        }
    }

    pub(super) async fn record(
        &self,
        store: &mut Store<'_>,
        turn: &str,
        occasion: Occasion,
    ) -> Result<()> {
        let taken =
            tokio::time::timeout(SNAPSHOT_TIMEOUT, store.take(turn, occasion, now_ms())).await;
        // The turn's start or end is saved even so.
        taken.unwrap_or_else(|_| {
            store.save().and(Err(Error::new(Code::GitFailed, "git did not finish in time")))
        })?;
        let report: ReportChanges = store.unreported();
        if report.changes.is_empty() && report.losses.is_empty() {
            return Ok(());
        }
        // If the hub cannot be reached, the next snapshot reports it.
        match self.hub.ask_as(self.acting.clone(), report).await {
            Ok(_) => store.mark_reported(),
            Err(error) if error.is_transient() => Ok(()),
            Err(error) => Err(error),
        }
    }
}
