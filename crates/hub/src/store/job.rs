//! A transaction's work, and the one type in which the engines take it.
//!
//! Were they generic, each of some hundreds of jobs would have its own copy of them. That is
//! megabytes of code, which every command pays for when it starts.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crewline_protocol::{Error, Result};

use super::Tx;

/// It may be run more than once, so it changes nothing but the database.
pub trait Job<T>: FnOnce(&Tx) -> Result<T> + Clone + Send + 'static {}

impl<T, F: FnOnce(&Tx) -> Result<T> + Clone + Send + 'static> Job<T> for F {}

pub type AnyOutput = Box<dyn Any + Send>;

pub struct AnyJob(Box<Repeatable>);

type Repeatable = dyn Fn(&Tx) -> Result<AnyOutput> + Send;

impl AnyJob {
    pub fn of<T: Send + 'static>(job: impl Job<T>) -> Self {
        Self(Box::new(move |tx| Ok(Box::new(job.clone()(tx)?))))
    }

    /// A panic ends one call, not the hub.
    pub fn run(&self, tx: &Tx) -> Result<AnyOutput> {
        catch_unwind(AssertUnwindSafe(|| self.0(tx)))
            .unwrap_or_else(|_| Err(Error::internal("a transaction panicked")))
    }
}

pub fn typed<T: 'static>(output: Result<AnyOutput>) -> Result<T> {
    output?.downcast().map(|it| *it).map_err(|_| Error::internal("a job gave another's output"))
}
