//! Opening the runners of one spawned agent.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use async_trait::async_trait;
use crewline_protocol::{AgentId, Code, Error, Link, Name, Result};

use crate::client::headless::{Binding, Inherited};
use crate::runner::{BridgeConfig, Identity, Runner, RunnerOptions, ShutdownMode, StateDir};
use crate::supervisor::log;
use crate::supervisor::slot::RunnerSource;
use crate::util::lock;

pub(super) struct SpawnSource {
    pub link: Arc<dyn Link>,
    pub bridge_config: BridgeConfig,
    /// The agent's own folder in the Crewline home.
    pub dir: PathBuf,
    pub is_dry_run: bool,
    pub agent: AgentId,
    pub team: Name,
    pub binding: Binding,
    /// The variables for the next runner, with the secrets that the last one had in memory.
    pub inherited: Mutex<Inherited>,
}

#[async_trait]
impl RunnerSource for SpawnSource {
    const SHUTDOWN_MODE: ShutdownMode = ShutdownMode::KeepSeat;

    async fn open(&self) -> Result<Runner> {
        let (agent, team, mode) = (self.agent, self.team.to_string(), self.binding.mode);
        let identity = Identity { hub: "local".into(), team, name: agent.to_string(), mode };
        let inherited = lock(&self.inherited).clone();
        Runner::open(RunnerOptions {
            link: self.link.clone(),
            bridge_config: self.bridge_config.clone(),
            state: StateDir::open(&self.dir.join("state"), identity)?,
            binding: self.binding.clone(),
            inherited,
            lease: None,
            emit: Box::new(move |event| log(agent, &event)),
            name: None,
            agent_id: Some(agent),
            cwd_is_default: false,
            retry_failed: false,
            team: None,
            is_dry_run: self.is_dry_run,
        })
        .await
    }

    fn on_error(&self, error: &Error, failed: Option<&Runner>) {
        if let Some(runner) = failed {
            lock(&self.inherited).clone_from(&lock(&runner.inherited));
        }
        if error.code != Code::UnknownRecipient {
            tracing::warn!(agent = %self.agent, %error, "a spawned agent's runner has failed");
        }
    }

    /// Deletes the folder of an agent that has been removed.
    async fn on_final_result(&self, result: Result<()>) {
        if result.err().is_none_or(|error| error.code == Code::UnknownRecipient) {
            let dir = self.dir.clone();
            let _ = tokio::task::spawn_blocking(|| std::fs::remove_dir_all(dir)).await;
        }
    }
}
