//! The operations `restore` and `list_snapshots`, and who has changed what in a shared checkout.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use crewline_protocol::ops::{
    FindConversations, NameAgents, Restore, Restored, SnapshotSummary, Snapshots,
};
use crewline_protocol::{Acting, AgentId, Code, Error, Result, Who};

use super::Activity;
use super::conversations::Conversation;
use super::turns::Recorder;
use crate::git::snapshots::{Label, Occasion, Store, Version};
use crate::home::folder;
use crate::seats::Requester;
use crate::sys::process::Vars;
use crate::util::{now_ms, slow};

/// How long `list_agents` waits for a snapshot, before it lists what the last one showed.
const LIST_TIMEOUT: Duration = Duration::from_secs(2);

impl Activity {
    fn recorder(&self, vars: Vars) -> Recorder {
        Recorder {
            home: self.home.clone(),
            hub: self.hub.clone(),
            acting: Acting::new(Who::Owner),
            vars,
        }
    }

    fn store<'a>(&self, cwd: &Path, vars: &'a Vars) -> Result<Store<'a>> {
        Store::open(&self.home, cwd, vars)?.ok_or_else(|| {
            Error::new(Code::NoSnapshot, format!("{} has no snapshots", cwd.display()))
                .hint("Run it in the checkout that the agent worked in. A spawned worktree's work is on its branch.")
        })
    }

    /// Updates the lists of changed files, if Git has been used in the caller's checkout since its
    /// last snapshot. A commit would otherwise leave them listed until the next turn.
    pub async fn refresh_changes(&self, cwd: &Path, vars: impl FnOnce() -> Vars) {
        if Store::is_outdated(&self.home, cwd) {
            let (recorder, cwd) = (self.recorder(vars()), cwd.to_owned());
            let recording = tokio::spawn(async move {
                recorder.record_or_log(cwd, String::new(), Occasion::Other).await
            });
            let _ = tokio::time::timeout(LIST_TIMEOUT, recording).await;
        }
    }

    /// The uncommitted files that an agent has or may have changed in a checkout. This call blocks.
    pub async fn files_changed_by(
        &self,
        agent: AgentId,
        cwd: &Path,
        vars: &Vars,
    ) -> Result<Option<BTreeSet<String>>> {
        // Waiting here lets the snapshots of earlier moments be taken first.
        let _in_order = self.checkouts.lock(folder::checkout(cwd).unwrap_or_default()).await;
        let Some(mut store) = Store::open(&self.home, cwd, vars)? else {
            return Ok(None);
        };
        self.recorder(vars.clone()).record(&mut store, "", Occasion::Other).await?;
        Ok(store.files_changed_by(agent))
    }

    /// Lists the snapshots of the caller's checkout, or `only` those around one agent's turns.
    pub async fn list_snapshots(
        self: &Arc<Self>,
        requester: &Requester,
        vars: Vars,
        only: Option<AgentId>,
    ) -> Result<Snapshots> {
        let (activity, requester) = (self.clone(), requester.clone());
        slow::off_thread(slow::step("listing the snapshots", async move {
            let _in_order = activity
                .checkouts
                .lock(folder::checkout(&requester.cwd()).unwrap_or_default())
                .await;
            let store = activity.store(&requester.cwd(), &vars)?;
            let agents = BTreeSet::from_iter(store.list().iter().filter_map(|it| it.label.agent()));
            let names = NameAgents { agents: agents.into_iter().collect() };
            let names = activity.hub.ask_for(&requester, names).await?;
            let name = |agent| {
                names.iter().find(|it| it.0 == agent).map_or("an agent", |it| it.1.as_str())
            };
            let wanted =
                store.list().iter().filter(|it| only.is_none() || it.label.agent() == only);
            let snapshots = wanted.rev().map(|kept| SnapshotSummary {
                id: kept.id(),
                at: jiff::Timestamp::from_millisecond(kept.at_ms).unwrap_or_default(),
                occasion: match kept.label {
                    Label::Before(agent) => format!("before a turn of {}", name(agent)),
                    Label::After(agent) => format!("after a turn of {}", name(agent)),
                    Label::Undo => "what a restore replaced".into(),
                    Label::Other => "when asked what had changed".into(),
                },
                files: kept.files,
                skipped: kept.skipped.clone(),
            });
            Ok(Snapshots {
                checkout: store.top().to_string_lossy().into_owned(),
                snapshots: snapshots.collect(),
            })
        }))
        .await
    }

    pub async fn restore(
        self: &Arc<Self>,
        requester: &Requester,
        input: Restore,
        vars: Vars,
    ) -> Result<Restored> {
        let (activity, requester) = (self.clone(), requester.clone());
        let restoring = async move { activity.find_and_restore(&requester, input, vars).await };
        slow::off_thread(slow::step("restoring files", restoring)).await
    }

    async fn find_and_restore(
        &self,
        requester: &Requester,
        input: Restore,
        vars: Vars,
    ) -> Result<Restored> {
        let mut cwd = requester.cwd();
        let version = match (input.name, input.at) {
            (Some(name), None) => {
                let found = self.hub.ask_for(requester, FindConversations { name }).await?;
                // A notice's command must work from any folder.
                let latest = found
                    .here
                    .first()
                    .map(|key| Conversation::load(&self.home, key))
                    .transpose()?
                    .flatten();
                if let Some(latest) =
                    latest.filter(|_| !Store::has_edits_of(&self.home, &cwd, found.agent))
                {
                    cwd = latest.cwd;
                }
                Version::LastBy(found.agent, found.name)
            }
            (None, Some(id)) => Version::Snapshot(id),
            _ => return Err(Error::new(Code::Usage, "name either an agent or a snapshot")),
        };
        let paths = Vec::from_iter(
            input.paths.into_iter().flatten().map(|path| requester.cwd().join(path)),
        );
        let _in_order = self.checkouts.lock(folder::checkout(&cwd).unwrap_or_default()).await;
        let (mut store, recorder) = (self.store(&cwd, &vars)?, self.recorder(vars.clone()));
        recorder.record(&mut store, "", Occasion::Other).await?;
        let restored = store.restore(&version, &paths, input.force == Some(true), now_ms()).await?;
        recorder.record(&mut store, "", Occasion::Restored).await.map(|()| restored)
    }
}
