//! Tells whoever waits on an agent to look again. A hint carries nothing: the tables decide.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use crewline_protocol::AgentId;
use tokio::sync::watch;

use crate::lock;

#[derive(Default)]
pub struct Hints {
    watched: Mutex<HashMap<AgentId, watch::Sender<()>>>,
}

impl Hints {
    pub fn send(&self, agents: &[AgentId]) {
        let watched = lock(&self.watched);
        agents.iter().filter_map(|agent| watched.get(agent)).for_each(|it| it.send_replace(()));
    }

    pub fn send_to_all(&self) {
        lock(&self.watched).values().for_each(|sender| sender.send_replace(()));
    }

    pub fn watch(self: &Arc<Self>, agent: AgentId) -> Watch {
        let receiver = lock(&self.watched).entry(agent).or_default().subscribe();
        Watch { agent, receiver, hints: self.clone() }
    }
}

pub struct Watch {
    pub agent: AgentId,
    receiver: watch::Receiver<()>,
    hints: Arc<Hints>,
}

impl Watch {
    /// Resolves once there has been a hint since it last did.
    pub async fn hinted(&mut self) {
        // The sender stays in the map for as long as this receiver lives.
        let _ = self.receiver.changed().await;
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut watched = lock(&self.hints.watched);
        if watched.get(&self.agent).is_some_and(|sender| sender.receiver_count() == 1) {
            watched.remove(&self.agent);
        }
    }
}
