//! Calls on a hub with a long message history, compared with a hub that has the same agents and no
//! history.

use std::fs;

use crewline_rig::Connection;
use serde_json::{Value, json};

use crate::crewline::{Daemon, holds_only, messages};
use crate::report::{Row, Target, Unit};
use crate::ring::Ring;
use crate::stats::Samples;
use crate::timing::{self, Rounds};
use crate::{Programs, Result};

const ROUNDS: Rounds = Rounds { warm_up: 50, measured: 500 };
const SEARCHES: usize = 20;
const SIZES: [(usize, &str); 2] = [(100_000, "100,000"), (1_000_000, "1,000,000")];

type Timed = fn(&mut Connection, &[u32], usize) -> Result<f64>;

pub fn take(programs: &Programs) -> Result<Vec<Row>> {
    let (full, mut rows) = (Daemon::warm(programs)?, Vec::new());
    let mut ring = Ring::on(&full, Ring::DEFAULT_SIZE)?;
    for (size, label) in SIZES {
        ring.fill(size)?;
        let empty = Daemon::warm(programs)?;
        Ring::on(&empty, Ring::DEFAULT_SIZE)?;
        full.wait_for_index()?;
        let (mut ours, mut theirs) = (full.connect("reader")?, empty.connect("reader")?);
        let idle = [full.pid(), empty.pid()];
        for (name, call) in [("Send", send as Timed), ("Inbox", inbox), ("List", list)] {
            let (with, without) = ROUNDS.interleave(
                |round| call(&mut ours, &idle, round),
                |round| call(&mut theirs, &idle, round),
            )?;
            let row = Row::median(format!("{name}, {label} stored"), Unit::Milliseconds, &with);
            rows.push(row.against("an empty hub", &without).target(Target::RatioAtMost(1.1)));
        }
        let slowest = slowest_search(&mut ours, &idle)?;
        let row = Row::median(
            format!("The slowest search, {label} stored"),
            Unit::Milliseconds,
            &slowest,
        );
        rows.push(row.target(Target::Under(50.0)));
        // The ring's connections have been idle for longer than a hub keeps them open.
        ring.reconnect(&full)?;
    }
    let bytes = fs::metadata(full.database())?.len() as f64;
    rows.push(Row::once("The database of those", Unit::Mebibytes, bytes / f64::from(1 << 20)));
    let resident = full.resident_after_a_minute()?;
    rows.push(
        Row::once("Its daemon, a minute later", Unit::Mebibytes, resident)
            .target(Target::Under(50.0)),
    );
    Ok(rows)
}

fn timed(
    connection: &mut Connection,
    idle: &[u32],
    op: &str,
    input: Value,
) -> Result<(f64, Value)> {
    let request = connection.request(op, &input);
    let (time, response) =
        timing::paced(idle, || Ok(connection.write(&request).and_then(|()| connection.read())?))?;
    Ok((time, response.json()?))
}

/// The times of sending a message and of fetching it.
fn pass(connection: &mut Connection, idle: &[u32], round: usize) -> Result<(f64, f64)> {
    let body = timing::body(round);
    let (sending, sent) =
        timed(connection, idle, "send_message", json!({"to": "me", "body": body}))?;
    let (fetching, inbox) = timed(connection, idle, "get_inbox", json!({}))?;
    if !holds_only(&inbox, &sent, &body) {
        return Err(format!("`{body}` did not arrive as sent\n{inbox}").into());
    }
    connection.call("get_inbox", &json!({"ack": [sent["id"]]}))?;
    Ok((sending, fetching))
}

fn send(connection: &mut Connection, idle: &[u32], round: usize) -> Result<f64> {
    Ok(pass(connection, idle, round)?.0)
}

fn inbox(connection: &mut Connection, idle: &[u32], round: usize) -> Result<f64> {
    Ok(pass(connection, idle, round)?.1)
}

fn list(connection: &mut Connection, idle: &[u32], _: usize) -> Result<f64> {
    match timed(connection, idle, "list_agents", json!({}))? {
        (time, listed) if listed["agents"][Ring::DEFAULT_SIZE].is_object() => Ok(time),
        (_, listed) => Err(format!("agents are missing from {listed}").into()),
    }
}

/// Times three searches and returns the slowest: for words in every message, for a number only in
/// old mail, and for a common word together with one that no message has.
fn slowest_search(connection: &mut Connection, idle: &[u32]) -> Result<Samples> {
    let mut all = Vec::new();
    for (text, is_found) in
        [("green branch", true), ("Message 00001234", true), ("green zebra", false)]
    {
        let search = |_| match timed(connection, idle, "search_log", json!({"text": text}))? {
            (time, found) if messages(&found).is_empty() != is_found => Ok(time),
            (_, found) => Err(format!("the search for `{text}` gave {found}").into()),
        };
        all.push(Samples::new((0..SEARCHES).map(search).collect::<Result<_>>()?));
    }
    Ok(all
        .into_iter()
        .max_by(|a, b| a.percentile(50).total_cmp(&b.percentile(50)))
        .ok_or("no search")?)
}
