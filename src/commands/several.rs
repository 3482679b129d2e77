//! Reporting on a command that acts on several agents, and goes on past one that fails.

use std::process::ExitCode;

use crewline_protocol::{Error, Result};
use serde_json::{Value, json};

use crate::client::Reply;
use crate::output::Output;

pub struct Several<'a> {
    output: &'a Output,
    /// One agent was named, so its result or its error is the command's own.
    is_single: bool,
    results: Vec<Value>,
    failed: Vec<(String, Error)>,
}

impl<'a> Several<'a> {
    pub fn new(is_single: bool, output: &'a Output) -> Self {
        Self { output, is_single, results: Vec::new(), failed: Vec::new() }
    }

    /// Records one agent's result, and lets `for_people` print it.
    pub fn add<T>(
        &mut self,
        name: &str,
        result: Result<(T, Reply)>,
        for_people: impl FnOnce(T) -> Result<()>,
    ) -> Result<()> {
        match result {
            Ok((done, reply)) => {
                self.results.push(reply.output);
                if self.output.json { Ok(()) } else { for_people(done) }
            }
            Err(error) => {
                self.failed.push((name.to_owned(), error));
                Ok(())
            }
        }
    }

    /// Prints the JSON and the errors. Returns the exit code of the first error, if there is one.
    pub fn finish(self) -> Result<Option<ExitCode>> {
        let Self { output, is_single, results, failed } = self;
        if is_single {
            results.iter().try_for_each(|result| output.show(result, || Ok(())))?;
        } else {
            let failed = Vec::from_iter(
                failed.iter().map(|(name, error)| json!({ "name": name, "error": error })),
            );
            output.show(json!({ "results": results, "failed": failed }), || Ok(()))?;
        }
        let codes = Vec::from_iter(failed.iter().map(|(_, error)| output.fail(error)));
        Ok(codes.into_iter().next())
    }
}
