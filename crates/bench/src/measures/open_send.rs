//! From writing a send on an open connection to reading it from a blocked `get_inbox` on another.

use serde_json::json;

use crate::crewline::{Daemon, holds_only};
use crate::http::Connection;
use crate::postgres::Postgres;
use crate::process::PATIENCE;
use crate::report::{Row, Target, Unit};
use crate::sqlite::Sqlite;
use crate::timing::{self, Rounds};
use crate::{Programs, Result};

const ROUNDS: Rounds = Rounds { warm_up: 100, measured: 2000 };

pub fn take(programs: &Programs) -> Result<Vec<Row>> {
    let (daemon, sqlite) = (Daemon::warm(programs)?, Sqlite::warm()?);
    let ends = [daemon.connect("sender")?, daemon.connect("receiver")?];
    let measures = ["HTTP send to a blocked receiver, p50", "HTTP send to a blocked receiver, p99"];
    compare(ends, &[daemon.pid()], |body| sqlite.commit(body), measures)
}

pub fn take_across_replicas(programs: &Programs) -> Result<Vec<Row>> {
    let postgres = Postgres::warm(&programs.dir)?;
    let [one, other] = Daemon::replicas(programs, &postgres.url())?;
    let ends = [one.connect("sender")?, other.connect("receiver")?];
    let idle = [vec![one.pid(), other.pid()], postgres.backends()?].concat();
    let measures = ["The same across two replicas, p50", "The same across two replicas, p99"];
    compare(ends, &idle, |body| postgres.commit(body), measures)
}

fn compare(
    [mut sender, mut receiver]: [Connection; 2],
    idle: &[u32],
    commit: impl Fn(&str) -> Result<()>,
    [p50, p99]: [&'static str; 2],
) -> Result<Vec<Row>> {
    let mut ack = Vec::new();
    let pass = |round| {
        // With no seat, the receiver would be given the last message again unless it said so.
        let wait = json!({"wait_s": PATIENCE.as_secs(), "ack": ack});
        receiver.write(&receiver.request("get_inbox", &wait))?;
        let body = timing::body(round);
        let send = sender.request("send_message", &json!({"to": "receiver", "body": body}));
        let (time, inbox) = timing::paced(idle, || {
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
        Ok(timing::paced(idle, || commit(&body))?.0)
    };
    let (ours, theirs) = ROUNDS.interleave(pass, commit)?;
    let row = |percent, measure| {
        Row::percentile(percent, measure, Unit::Milliseconds, &ours)
            .against("paced commit", &theirs)
    };
    Ok(vec![row(50, p50).target(Target::RatioAtMost(5.0)), row(99, p99)])
}
