//! Synced sends a second, with keys, from many agents that each keep one send in flight.

use std::ops::Range;

use serde_json::json;

use crate::crewline::{Daemon, messages};
use crate::http::Connection;
use crate::report::{Row, Unit};
use crate::sqlite::Sqlite;
use crate::timing::{self, Rounds};
use crate::{Programs, Result};

const ROUNDS: Rounds = Rounds { warm_up: 1, measured: 9 };
const AGENTS: usize = 64;
/// For each agent in a round, which is then long enough to pay for its checkpoints.
const SENDS: usize = 100;
const COMMITS: usize = 3000;

pub fn take(programs: &Programs) -> Result<Vec<Row>> {
    let (daemon, sqlite) = (Daemon::warm(programs)?, Sqlite::warm()?);
    let mut agents =
        (0..AGENTS).map(|agent| daemon.connect(&name(agent))).collect::<Result<Vec<_>>>()?;
    let sends = |round| {
        let numbers = round * SENDS..(round + 1) * SENDS;
        let batch = || send_all(&mut agents, numbers.clone());
        let rate = timing::rate(&[daemon.pid()], AGENTS * SENDS, batch)?;
        for (index, agent) in agents.iter_mut().enumerate() {
            collect(agent, &name(index + AGENTS - 1), numbers.clone())?;
        }
        Ok(rate)
    };
    let commits = |round| {
        let body = timing::body(round);
        timing::rate(&[daemon.pid()], COMMITS, || {
            (0..COMMITS).try_for_each(|_| sqlite.commit(&body))
        })
    };
    let (ours, theirs) = ROUNDS.interleave(sends, commits)?;
    let row = Row::median("Sends with keys, 64 connections", Unit::PerSecond, &ours);
    Ok(vec![row.against("commits in a row", &theirs)])
}

/// The agents stand in a ring, and each sends to the next.
fn name(index: usize) -> String {
    format!("agent-{}", index % AGENTS)
}

/// One thread drives every connection, since a thread for each would take the daemon's cores.
fn send_all(agents: &mut [Connection], numbers: Range<usize>) -> Result<()> {
    for number in numbers.clone() {
        let (body, key) = (timing::body(number), format!("{number:016}"));
        for (index, agent) in agents.iter_mut().enumerate() {
            if number > numbers.start {
                agent.read()?;
            }
            let input = json!({"to": name(index + 1), "body": body, "key": key});
            agent.write(&agent.request("send_message", &input))?;
        }
    }
    agents.iter_mut().try_for_each(|agent| agent.read().map(drop))
}

/// Checks that each message came once and in order, and empties the mailbox.
fn collect(agent: &mut Connection, from: &str, numbers: Range<usize>) -> Result<()> {
    let inbox = agent.call("get_inbox", &json!({"limit": SENDS + 1}))?;
    let arrived = messages(&inbox).iter().map(|it| json!([it["from"], it["body"]]));
    if !arrived.eq(numbers.map(|number| json!([from, timing::body(number)]))) {
        return Err(format!("the messages from {from} did not arrive as sent\n{inbox}").into());
    }
    let ack: Vec<_> = messages(&inbox).iter().map(|message| &message["id"]).collect();
    agent.call("get_inbox", &json!({"ack": ack})).map(drop)
}
