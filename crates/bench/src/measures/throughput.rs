//! Synced sends a second, with keys, from many agents that each keep one send in flight.

use std::ops::Range;

use serde_json::json;

use crate::crewline::{Daemon, messages};
use crate::http::Connection;
use crate::postgres::Postgres;
use crate::report::{Row, Unit};
use crate::sqlite::Sqlite;
use crate::timing::{self, Rounds};
use crate::{Programs, Result};

const ROUNDS: Rounds = Rounds { warm_up: 1, measured: 9 };
const AGENTS: usize = 64;
const COMMITS: usize = 3000;

pub fn take(programs: &Programs) -> Result<Vec<Row>> {
    let (daemon, sqlite) = (Daemon::warm(programs)?, Sqlite::warm()?);
    let agents = (0..AGENTS).map(|agent| daemon.connect(&name(agent))).collect::<Result<_>>()?;
    // A round is then long enough to pay for its checkpoints.
    let load = Load { agents, teams: 1, sends: 100 };
    let measure = "Sends with keys, 64 connections";
    Ok(vec![load.compare(measure, &[daemon.pid()], |body| sqlite.commit(body))?])
}

/// Writes in one team take turns, and those of different teams need not.
pub fn take_on_replicas(programs: &Programs) -> Result<Vec<Row>> {
    let postgres = Postgres::warm(&programs.dir)?;
    let replicas = Daemon::replicas(programs, &postgres.url())?;
    let row = |(teams, measure): (usize, _)| {
        let team = |agent| format!("team-{}-of-{teams}", agent % teams);
        let connect =
            |agent: usize| replicas[agent / teams % 2].connect_in(&team(agent), &name(agent));
        let load =
            Load { agents: (0..AGENTS).map(connect).collect::<Result<_>>()?, teams, sends: 20 };
        load.compare(measure, &replicas.each_ref().map(Daemon::pid), |body| postgres.commit(body))
    };
    [(1, "The same on two replicas, in one team"), (16, "The same on two replicas, in 16 teams")]
        .into_iter()
        .map(row)
        .collect()
}

/// Agents whose numbers differ by `teams` are in one team.
struct Load {
    agents: Vec<Connection>,
    teams: usize,
    /// For each agent in a round.
    sends: usize,
}

impl Load {
    fn compare(
        self,
        measure: &'static str,
        idle: &[u32],
        commit: impl Fn(&str) -> Result<()>,
    ) -> Result<Row> {
        let Self { mut agents, teams, sends } = self;
        let ours = |round| {
            let numbers = round * sends..(round + 1) * sends;
            let batch = || send_all(&mut agents, teams, numbers.clone());
            let rate = timing::rate(idle, AGENTS * sends, batch)?;
            for (index, agent) in agents.iter_mut().enumerate() {
                collect(agent, &name(index + AGENTS - teams), numbers.clone())?;
            }
            Ok(rate)
        };
        let theirs = |round| {
            let body = timing::body(round);
            timing::rate(idle, COMMITS, || (0..COMMITS).try_for_each(|_| commit(&body)))
        };
        let (ours, theirs) = ROUNDS.interleave(ours, theirs)?;
        Ok(Row::median(measure, Unit::PerSecond, &ours).against("commits in a row", &theirs))
    }
}

/// A team's agents stand in a ring, and each sends to the next.
fn name(index: usize) -> String {
    format!("agent-{}", index % AGENTS)
}

/// One thread drives every connection, since a thread for each would take the daemon's cores.
fn send_all(agents: &mut [Connection], teams: usize, numbers: Range<usize>) -> Result<()> {
    for number in numbers.clone() {
        let (body, key) = (timing::body(number), format!("{number:016}"));
        for (index, agent) in agents.iter_mut().enumerate() {
            if number > numbers.start {
                agent.read()?;
            }
            let input = json!({"to": name(index + teams), "body": body, "key": key});
            agent.write(&agent.request("send_message", &input))?;
        }
    }
    agents.iter_mut().try_for_each(|agent| agent.read().map(drop))
}

/// Checks that each message came once and in order, and empties the mailbox.
fn collect(agent: &mut Connection, from: &str, numbers: Range<usize>) -> Result<()> {
    let inbox = agent.call("get_inbox", &json!({"limit": numbers.len() + 1}))?;
    let arrived = messages(&inbox).iter().map(|it| json!([it["from"], it["body"]]));
    if !arrived.eq(numbers.map(|number| json!([from, timing::body(number)]))) {
        return Err(format!("the messages from {from} did not arrive as sent\n{inbox}").into());
    }
    let ack: Vec<_> = messages(&inbox).iter().map(|message| &message["id"]).collect();
    agent.call("get_inbox", &json!({"ack": ack})).map(drop)
}
