//! The `crewline` binary: a file for each command, the stdio bridge, hooks, and the wiring of hub
//! and station into a daemon. The rules of messaging are in the hub, not here.

mod bridge;
mod checkup;
mod cli;
mod client;
mod commands;
mod daemon;
mod demo;
mod foreground;
mod input;
mod output;
mod package;
mod top;

use std::process::ExitCode;

use crewline_protocol::{Code, Error};
use crewline_station::client::headless::relay;
use crewline_station::sandbox::init;

fn main() -> ExitCode {
    let mut words = std::env::args_os();
    if words.next().is_some_and(|name| name == init::PATH) {
        let cause = format!("the sandbox cannot start its command: {}", init::run(words));
        return output::Output::new(false).fail(&Error::new(Code::NoSandbox, cause));
    }
    if let Ok(address) = std::env::var(relay::RELAY_VAR) {
        let failed = |cause| {
            Error::new(Code::NoSandbox, format!("the turn's tools cannot be reached: {cause}"))
        };
        return relay::connect(&address).map_or_else(
            |cause| output::Output::new(false).fail(&failed(cause)),
            |()| ExitCode::SUCCESS,
        );
    }
    let cli = match cli::parse() {
        Ok(cli) => cli,
        Err(exit) => return exit,
    };
    let output = output::Output::new(cli.global.json);
    // One thread is enough for the daemon too, and starts in microseconds.
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let result = runtime.map_err(Error::internal).and_then(|runtime| {
        let result = runtime.block_on(commands::run(cli, &output));
        // A read of standard input cannot be cancelled, and must not hold up the exit.
        runtime.shutdown_background();
        result
    });
    result.unwrap_or_else(|error| output.fail(&error))
}

/// This binary's version.
fn version() -> &'static str {
    // Read from one labelled string, so that a test can make an older binary by patching a copy.
    const LABEL: &str = "crewline-version=";
    &std::hint::black_box(concat!("crewline-version=", env!("CARGO_PKG_VERSION")))[LABEL.len()..]
}
