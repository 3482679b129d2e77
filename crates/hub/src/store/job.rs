//! Jobs, which are the closures that transactions run, and their type-erased form.
//!
//! The engines take the erased form. If they were generic, each of several hundred jobs would get
//! its own copy of them. That is megabytes of code, which slows the start of every command.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use crewline_protocol::{Error, Result};

use super::Tx;

/// The body of a transaction. A job may run more than once, so it must change only the database.
pub trait Job<T>: FnOnce(&Tx) -> Result<T> + Clone + Send + 'static {}

impl<T, F: FnOnce(&Tx) -> Result<T> + Clone + Send + 'static> Job<T> for F {}

pub type AnyOutput = Box<dyn Any + Send>;

pub struct AnyJob(Box<Repeatable>);

type Repeatable = dyn Fn(&Tx) -> Result<AnyOutput> + Send;

impl AnyJob {
    pub fn of<T: Send + 'static>(job: impl Job<T>) -> Self {
        Self(Box::new(move |tx| Ok(Box::new(job.clone()(tx)?))))
    }

    /// Runs the job. A panic becomes an error, so that it fails one call and not the hub.
    pub fn run(&self, tx: &Tx) -> Result<AnyOutput> {
        catch_unwind(AssertUnwindSafe(|| self.0(tx)))
            .unwrap_or_else(|_| Err(Error::internal("a transaction panicked")))
    }
}

pub fn typed<T: 'static>(output: Result<AnyOutput>) -> Result<T> {
    output?.downcast().map(|it| *it).map_err(|_| Error::internal("a job returned the wrong type"))
}
