//! Tells whoever waits on something to look again. A hint carries nothing: the tables decide.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crewline_protocol::{AgentId, ChannelId, DeviceId, OwnerId, TeamId, WakeId};
use tokio::sync::watch;

use crate::lock;

/// An agent's mailbox and seat, a team's record, a channel, an owner's alerts, a device's pokes or
/// one poke.
///
/// A clash between ids of two kinds would only cost a needless look.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Topic(pub i64);

impl Topic {
    /// Every wait looks again. No id is 0.
    pub const ALL: Self = Self(0);
}

macro_rules! topics {
    ($($id:ty),*) => {$(
        impl From<$id> for Topic {
            fn from(id: $id) -> Self {
                Self(id.0)
            }
        }
    )*};
}

topics!(AgentId, ChannelId, DeviceId, OwnerId, TeamId, WakeId);

#[derive(Default)]
pub struct Hints {
    watched: Mutex<HashMap<Topic, watch::Sender<()>>>,
}

impl Hints {
    pub fn send(&self, topics: &[Topic]) {
        if topics.contains(&Topic::ALL) {
            return self.send_to_all();
        }
        let watched = lock(&self.watched);
        topics.iter().filter_map(|topic| watched.get(topic)).for_each(|it| it.send_replace(()));
    }

    pub fn send_to_all(&self) {
        lock(&self.watched).values().for_each(|sender| sender.send_replace(()));
    }

    /// The same, at a pace that leaves the database free for calls however many wait.
    pub async fn send_to_all_gently(&self) {
        let topics: Vec<_> = lock(&self.watched).keys().copied().collect();
        for some in topics.chunks(10) {
            self.send(some);
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    pub fn watch(self: &Arc<Self>, topic: Topic) -> Watch {
        let receiver = lock(&self.watched).entry(topic).or_default().subscribe();
        Watch { topic, receiver, hints: self.clone() }
    }
}

pub struct Watch {
    pub topic: Topic,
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
        if watched.get(&self.topic).is_some_and(|sender| sender.receiver_count() == 1) {
            watched.remove(&self.topic);
        }
    }
}
