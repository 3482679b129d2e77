//! The deadline of a call that may wait, across all of its attempts.

use std::time::{Duration, Instant};

use crewline_protocol::Result;
use crewline_protocol::ops::OpName;
use serde_json::Value;

/// The shortest delay that counts as a proxy timing out a long poll. A faster 502 or 504 means that
/// the proxy cannot reach the hub.
const MIN_PROXY_TIMEOUT: Duration = Duration::from_millis(900);

pub struct LongPoll {
    op: OpName,
    deadline: Instant,
    attempt_started: Instant,
}

impl LongPoll {
    pub fn start(op: OpName, input: &Value) -> Result<Self> {
        let now = Instant::now();
        Ok(Self { op, deadline: now + op.wait_of(input)?, attempt_started: now })
    }

    /// Shortens the wait in `input` to the time that is left, and returns that time.
    pub fn next_attempt(&mut self, input: &mut Value) -> Duration {
        self.attempt_started = Instant::now();
        let wait = self.deadline.saturating_duration_since(self.attempt_started);
        self.op.limit_wait(input, wait);
        wait
    }

    pub fn attempt_time(&self) -> Duration {
        self.attempt_started.elapsed()
    }

    /// Whether a 502 or 504 for the current attempt can mean that a proxy timed out the wait.
    pub fn could_have_timed_out(&self) -> bool {
        self.attempt_started < self.deadline && self.attempt_time() >= MIN_PROXY_TIMEOUT
    }
}
