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
    // Not into a pipe unasked, which would stop the daemon if nobody read it.
    let echo = !flags.automatic && (flags.log_json || io::stderr().is_terminal());
    let lines = tracing_subscriber::fmt::layer()
        .with_target(false)
        .log_internal_errors(false)
        .with_writer(Mutex::new(Log { home: home.clone(), echo }));
    let lines = match flags.log_json {
        true => lines.json().flatten_event(true).boxed(),
        false => lines.boxed(),
    };
    // The MCP library writes several lines for each request, and some quote it.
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
    /// Lines are few, so the file is opened for each, and can be moved or deleted at any time.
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
