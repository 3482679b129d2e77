//! Alternating between two sides, and starting each timing under the same conditions.

use std::thread;
use std::time::{Duration, Instant};

use crate::stats::Samples;
use crate::{Result, process};

/// The pause before every timed operation, on either side. A commit after a pause costs several
/// times as much as one straight after another, because the processor and the disk have gone idle.
const PAUSE: Duration = Duration::from_millis(3);

pub struct Rounds {
    /// Rounds that run first and are discarded.
    pub warm_up: usize,
    pub measured: usize,
}

impl Rounds {
    /// Alternates the sides, so that whatever else the machine does falls on both.
    pub fn interleave(
        &self,
        mut crewline: impl FnMut(usize) -> Result<f64>,
        mut baseline: impl FnMut(usize) -> Result<f64>,
    ) -> Result<(Samples, Samples)> {
        let rounds = (0..self.warm_up + self.measured)
            .map(|round| Ok((crewline(round)?, baseline(round)?)))
            .collect::<Result<Vec<_>>>()?;
        let (ours, theirs) = rounds.into_iter().skip(self.warm_up).unzip();
        Ok((Samples::new(ours), Samples::new(theirs)))
    }
}

/// The milliseconds that `operation` takes, once the processes in `idle` have gone quiet.
///
/// Waiting for them ensures that a receiver is blocked, and keeps one side's late writes out of the
/// other's time.
pub fn paced<T>(idle: &[u32], operation: impl FnOnce() -> Result<T>) -> Result<(f64, T)> {
    process::settle(idle)?;
    thread::sleep(PAUSE);
    let start = Instant::now();
    let output = operation()?;
    Ok((start.elapsed().as_secs_f64() * 1000.0, output))
}

/// Returns the operations per second of `batch`, which performs `count` operations.
pub fn rate(idle: &[u32], count: usize, batch: impl FnOnce() -> Result<()>) -> Result<f64> {
    Ok(count as f64 * 1000.0 / paced(idle, batch)?.0)
}

/// A short message, different for each `number` so that a stale one cannot pass for it.
pub fn body(number: usize) -> String {
    format!("Message {number:08}: the build is green, and the branch is ready for review.")
}
