//! `daemon.log`, which is rotated so that it never grows without bound. No message's text or token
//! is ever logged.

use std::fs::{self, OpenOptions};
use std::io::{self, IsTerminal, Write};
use std::os::unix::fs::OpenOptionsExt;
use std::sync::Mutex;

use crewline_station::home::Home;
use tracing_subscriber::Layer as _;
use tracing_subscriber::filter::{LevelFilter, Targets};
use tracing_subscriber::prelude::*;

use super::LastRun;

const ROTATE_AT_BYTES: u64 = 1 << 20;

pub fn start(home: &Home, flags: &LastRun) {
    // Echo to a pipe only with --log-json, because a pipe that nobody reads would block the daemon.
    let echo = !flags.automatic && (flags.log_json || io::stderr().is_terminal());
    let lines = tracing_subscriber::fmt::layer()
        .with_target(false)
        .log_internal_errors(false)
        .with_writer(Mutex::new(Log { home: home.clone(), echo }));
    let lines = match flags.log_json {
        true => lines.json().flatten_event(true).boxed(),
        false => lines.boxed(),
    };
    // The MCP library's log is off: it writes several lines for each request, and some quote the
    // request.
    let wanted =
        Targets::new().with_default(LevelFilter::INFO).with_target("rmcp", LevelFilter::OFF);
    tracing_subscriber::registry().with(lines).with(wanted).init();
    std::panic::set_hook(Box::new(|panic| tracing::error!(%panic)));
}

struct Log {
    home: Home,
    echo: bool,
}

impl Write for Log {
    /// Opens the file for each line, so that it can be moved or deleted at any time. Lines are rare
    /// enough for that to be cheap.
    fn write(&mut self, line: &[u8]) -> io::Result<usize> {
        if self.echo {
            let _ = io::stderr().write_all(line);
        }
        let path = self.home.log();
        if fs::metadata(&path).is_ok_and(|log| log.len() >= ROTATE_AT_BYTES) {
            fs::rename(&path, self.home.older_log())?;
        }
        OpenOptions::new().create(true).append(true).mode(0o600).open(path)?.write(line)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
