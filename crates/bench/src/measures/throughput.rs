//! Synced sends a second, with keys, from many agents that each keep one send in flight.

use crate::crewline::Daemon;
use crate::postgres::Postgres;
use crate::report::{Row, Target, Unit};
use crate::ring::Ring;
use crate::sqlite::Sqlite;
use crate::timing::{self, Rounds};
use crate::{Programs, Result};

const ROUNDS: Rounds = Rounds { warm_up: 1, measured: 9 };
const COMMITS: usize = 3000;

pub fn take(programs: &Programs) -> Result<Vec<Row>> {
    let (daemon, sqlite) = (Daemon::warm(programs)?, Sqlite::warm()?);
    let (ring, measure) =
        (Ring::on(&daemon, Ring::DEFAULT_SIZE)?, "Sends with keys, 64 connections");
    // 100 sends each make a round long enough to include the cost of its checkpoints.
    let row = compare(measure, ring, 100, &[daemon.pid()], |body| sqlite.commit(body))?;
    Ok(vec![row.target(Target::RatioAtLeast(1.0))])
}

/// Measures two replicas with one team and with 16. Writes in one team are serialised, while writes
/// in different teams can run in parallel.
pub fn take_on_replicas(programs: &Programs) -> Result<Vec<Row>> {
    let postgres = Postgres::warm(&programs.dir)?;
    let replicas = Daemon::replicas(programs, &postgres.url())?;
    let row = |(teams, measure): (usize, _)| {
        let ring = Ring::new(Ring::DEFAULT_SIZE, teams, |agent, name| {
            replicas[agent / teams % 2]
                .connect_in(&format!("team-{}-of-{teams}", agent % teams), name)
        })?;
        compare(measure, ring, 20, &replicas.each_ref().map(Daemon::pid), |body| {
            postgres.commit(body)
        })
    };
    [(1, "The same on two replicas, in one team"), (16, "The same on two replicas, in 16 teams")]
        .into_iter()
        .map(row)
        .collect()
}

/// Compares the ring's rate with bare commits. In each round, each agent sends `sends` messages.
fn compare(
    measure: &str,
    mut ring: Ring,
    sends: usize,
    idle: &[u32],
    commit: impl Fn(&str) -> Result<()>,
) -> Result<Row> {
    let ours = |_| {
        let rate = timing::rate(idle, Ring::DEFAULT_SIZE * sends, || ring.send(sends))?;
        ring.collect().map(|()| rate)
    };
    let theirs = |round| {
        let body = timing::body(round);
        timing::rate(idle, COMMITS, || (0..COMMITS).try_for_each(|_| commit(&body)))
    };
    let (ours, theirs) = ROUNDS.interleave(ours, theirs)?;
    Ok(Row::median(measure, Unit::PerSecond, &ours).against("commits in a row", &theirs))
}
