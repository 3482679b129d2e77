//! Waiting for a condition, so that no test has to guess how long something takes.

use std::thread;
use std::time::{Duration, Instant};

/// The timeout of every wait, long enough for a loaded machine. Only a failing test waits this
/// long.
pub(crate) const DEADLINE: Duration = Duration::from_secs(60);

const MIN_BACKOFF: Duration = Duration::from_millis(1);
const MAX_BACKOFF: Duration = Duration::from_millis(200);

/// Polls until `check` gives `true` or `Some`, and panics naming `what` after a minute.
#[track_caller]
pub fn eventually<O: Outcome>(what: &str, mut check: impl FnMut() -> O) -> O::Value {
    let start = Instant::now();
    loop {
        if let Some(value) = check().reached() {
            return value;
        }
        assert!(start.elapsed() < DEADLINE, "gave up after {DEADLINE:?} waiting for: {what}");
        // Back off, because many checks start a process and would starve the work that they wait
        // for.
        thread::sleep((start.elapsed() / 4).clamp(MIN_BACKOFF, MAX_BACKOFF));
    }
}

/// What a condition given to [`eventually`] may return.
pub trait Outcome {
    type Value;

    fn reached(self) -> Option<Self::Value>;
}

impl Outcome for bool {
    type Value = ();

    fn reached(self) -> Option<()> {
        self.then_some(())
    }
}

impl<T> Outcome for Option<T> {
    type Value = T;

    fn reached(self) -> Option<T> {
        self
    }
}
