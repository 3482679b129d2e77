//! From writing a send on an open connection to reading it from a blocked `get_inbox` on another.

use serde_json::json;

use crate::crewline::{Daemon, holds_only};
use crate::process::PATIENCE;
use crate::report::{Row, Target, Unit};
use crate::sqlite::Sqlite;
use crate::timing::{self, Rounds};
use crate::{Programs, Result};

const ROUNDS: Rounds = Rounds { warm_up: 100, measured: 2000 };

pub fn take(programs: &Programs) -> Result<Vec<Row>> {
    let (daemon, sqlite) = (Daemon::warm(programs)?, Sqlite::warm()?);
    let (mut sender, mut receiver) = (daemon.connect("sender")?, daemon.connect("receiver")?);
    let mut ack = Vec::new();
    let pass = |round| {
        // With no seat, the receiver would be given the last message again unless it said so.
        let wait = json!({"wait_s": PATIENCE.as_secs(), "ack": ack});
        receiver.write(&receiver.request("get_inbox", &wait))?;
        let body = timing::body(round);
        let send = sender.request("send_message", &json!({"to": "receiver", "body": body}));
        let (time, inbox) = timing::paced(&[daemon.pid()], || {
            sender.write(&send)?;
            receiver.read()
        })?;
        let (sent, inbox) = (sender.read()?.json()?, inbox.json()?);
        if !holds_only(&inbox, &sent, &body) {
            return Err(format!("`{body}` did not arrive as sent\n{sent}\n{inbox}").into());
        }
        ack = vec![sent["id"].clone()];
        Ok(time)
    };
    let commit = |round| {
        let body = timing::body(round);
        Ok(timing::paced(&[daemon.pid()], || sqlite.commit(&body))?.0)
    };
    let (ours, theirs) = ROUNDS.interleave(pass, commit)?;
    let row = |percent, measure| {
        Row::percentile(percent, measure, Unit::Milliseconds, &ours)
            .against("paced commit", &theirs)
    };
    Ok(vec![
        row(50, "HTTP send to a blocked receiver, p50").target(Target::RatioAtMost(5.0)),
        row(99, "HTTP send to a blocked receiver, p99"),
    ])
}
