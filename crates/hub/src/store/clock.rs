//! The hub's time, and the ids that are made from it.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};

use jiff::Timestamp;

/// Milliseconds, either since 1970 or as a duration.
pub type Millis = i64;

pub const SECOND: Millis = 1000;
pub const MINUTE: Millis = 60 * SECOND;
pub const HOUR: Millis = 60 * MINUTE;
pub const DAY: Millis = 24 * HOUR;

/// The system's time, plus however far a test has skipped.
#[derive(Debug, Clone, Default)]
pub struct Clock {
    stopped_at: Option<Timestamp>,
    skipped: Arc<AtomicI64>,
}

impl Clock {
    /// A clock that moves only by [`Self::skip`], so that no timer fires early on a slow machine.
    pub fn stopped() -> Self {
        Self { stopped_at: Some(Timestamp::now()), ..Self::default() }
    }

    pub fn now(&self) -> Millis {
        let base = self.stopped_at.unwrap_or_else(Timestamp::now);
        base.as_millisecond() + self.skipped.load(Ordering::SeqCst)
    }

    pub fn skip(&self, millis: Millis) {
        self.skipped.fetch_add(millis, Ordering::SeqCst);
    }
}

pub fn timestamp(at: Millis) -> Timestamp {
    Timestamp::from_millisecond(at).unwrap_or_default()
}

/// Generates ids that increase with time. They are short, new rows land at the end of every index,
/// and an id from a deleted database matches nothing in its replacement.
#[derive(Debug, Default)]
pub struct Ids {
    last: AtomicI64,
}

impl Ids {
    /// The start of 2026.
    const EPOCH: Millis = 1_767_225_600_000;

    pub fn next(&self, now: Millis) -> i64 {
        let min_id = (now - Self::EPOCH).max(1) << 10 | fastrand::i64(0..512);
        self.last.fetch_max(min_id - 1, Ordering::SeqCst);
        self.last.fetch_add(1, Ordering::SeqCst) + 1
    }

    /// Makes later ids greater than `id`, which was generated before the clock was set back.
    pub fn skip_past(&self, id: i64) {
        self.last.fetch_max(id, Ordering::SeqCst);
    }

    /// The time at which an id was generated. The result can be slightly late, since ids never
    /// repeat.
    pub fn time_of(id: i64) -> Millis {
        (id >> 10) + Self::EPOCH
    }

    /// Skips ids after a conflict, doubling with each attempt up to a millisecond's worth. If the
    /// clock has been set back, another replica may have used a long run of the next ids.
    pub fn skip_after_conflict(&self, tries: u32) {
        self.last.fetch_add(1 << tries.min(10), Ordering::SeqCst);
    }
}
