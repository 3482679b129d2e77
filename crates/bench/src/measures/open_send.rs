//! From writing a send on an open connection to reading it from a blocked `get_inbox` on another.

use crate::crewline::Daemon;
use crate::pair::Pair;
use crate::postgres::Postgres;
use crate::report::{Row, Target, Unit};
use crate::sqlite::Sqlite;
use crate::timing::{self, Rounds};
use crate::{Programs, Result};

const ROUNDS: Rounds = Rounds { warm_up: 100, measured: 2000 };

pub fn take(programs: &Programs) -> Result<Vec<Row>> {
    let (daemon, sqlite) = (Daemon::warm(programs)?, Sqlite::warm()?);
    let (pair, measure) = (Pair::between(&daemon, &daemon)?, "HTTP send to a blocked receiver");
    let [p50, p99] = compare(pair, &[daemon.pid()], |body| sqlite.commit(body), measure)?;
    Ok(vec![p50.target(Target::RatioAtMost(3.0)), p99.target(Target::RatioAtMost(8.0))])
}

pub fn take_across_replicas(programs: &Programs) -> Result<Vec<Row>> {
    let postgres = Postgres::warm(&programs.dir)?;
    let [one, other] = Daemon::replicas(programs, &postgres.url())?;
    let (pair, measure) = (Pair::between(&one, &other)?, "The same across two replicas");
    let idle = [vec![one.pid(), other.pid()], postgres.backends()?].concat();
    let [p50, p99] = compare(pair, &idle, |body| postgres.commit(body), measure)?;
    Ok(vec![p50.target(Target::RatioAtMost(5.0)), p99])
}

fn compare(
    mut pair: Pair,
    idle: &[u32],
    commit: impl Fn(&str) -> Result<()>,
    measure: &str,
) -> Result<[Row; 2]> {
    let commit = |round| {
        let body = timing::body(round);
        Ok(timing::paced(idle, || commit(&body))?.0)
    };
    let (ours, theirs) = ROUNDS.interleave(|round| pair.pass(idle, round), commit)?;
    Ok([50, 99].map(|percent| {
        Row::percentile(percent, format!("{measure}, p{percent}"), Unit::Milliseconds, &ours)
            .against("paced commit", &theirs)
    }))
}
