//! Hints, which tell a waiting call to query again. A hint carries no data: the tables decide.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crewline_protocol::{AgentId, ChannelId, DeviceId, OwnerId, TeamId, WakeId};
use tokio::sync::Notify;

use crate::lock;

/// The subject of a hint: an agent's mailbox and seat, a team's history, a channel, an owner's
/// alerts, a device's pokes or one poke.
///
/// If ids of two kinds collide, the only cost is an unnecessary query.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Topic(pub i64);

impl Topic {
    /// The topic that reaches every waiter. It cannot collide, since no id is 0.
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
    /// Each watched topic's signal and number of watchers.
    watched: Mutex<HashMap<Topic, (Arc<Signal>, usize)>>,
}

/// A counter that can be awaited. It is much smaller than a `watch` channel, which matters because
/// every waiting agent has one.
#[derive(Default)]
struct Signal {
    sent: AtomicU64,
    notify: Notify,
}

impl Signal {
    fn send(&self) {
        self.sent.fetch_add(1, Ordering::SeqCst);
        self.notify.notify_waiters();
    }
}

impl Hints {
    pub fn send(&self, topics: &[Topic]) {
        if topics.contains(&Topic::ALL) {
            return self.send_to_all();
        }
        let watched = lock(&self.watched);
        topics.iter().filter_map(|topic| watched.get(topic)).for_each(|it| it.0.send());
    }

    pub fn send_to_all(&self) {
        lock(&self.watched).values().for_each(|it| it.0.send());
    }

    /// Hints every waiter, slowly enough that their queries leave the database free for other
    /// calls.
    pub async fn send_to_all_throttled(&self) {
        let topics: Vec<_> = lock(&self.watched).keys().copied().collect();
        for some in topics.chunks(10) {
            self.send(some);
            tokio::time::sleep(Duration::from_millis(100)).await;
        }
    }

    pub fn watch(self: &Arc<Self>, topic: Topic) -> Watch {
        let mut watched = lock(&self.watched);
        let (signal, watchers) = watched.entry(topic).or_default();
        *watchers += 1;
        Watch {
            topic,
            seen: signal.sent.load(Ordering::SeqCst),
            signal: signal.clone(),
            hints: self.clone(),
        }
    }
}

pub struct Watch {
    pub topic: Topic,
    signal: Arc<Signal>,
    seen: u64,
    hints: Arc<Hints>,
}

impl Watch {
    /// Waits until a hint has been sent since this method last returned.
    pub async fn hinted(&mut self) {
        // Create the future before reading the counter, so that no hint in between is missed.
        let notified = self.signal.notify.notified();
        if self.signal.sent.load(Ordering::SeqCst) == self.seen {
            notified.await;
        }
        self.seen = self.signal.sent.load(Ordering::SeqCst);
    }
}

impl Drop for Watch {
    fn drop(&mut self) {
        let mut watched = lock(&self.hints.watched);
        match watched.get_mut(&self.topic) {
            Some((_, watchers @ 2..)) => *watchers -= 1,
            _ => drop(watched.remove(&self.topic)),
        }
    }
}
