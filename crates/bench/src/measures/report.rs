//! From writing a report on an open connection to reading it from a blocked wait on another.

use serde_json::json;

use crate::crewline::Daemon;
use crate::report::{Row, Target, Unit};
use crate::sqlite::Sqlite;
use crate::timing::{self, Rounds};
use crate::{Programs, Result};

const ROUNDS: Rounds = Rounds { warm_up: 300, measured: 2000 };

pub fn take(programs: &Programs) -> Result<Vec<Row>> {
    let (daemon, sqlite) = (Daemon::warm(programs)?, Sqlite::warm()?);
    let (mut worker, mut lead) = (daemon.connect("worker")?, daemon.connect("lead")?);
    let (on, idle) = (lead.call("open_channel", &json!({}))?, [daemon.pid()]);
    let pass = |round: usize| {
        lead.begin("wait_worker_event", &on)?;
        let (mut report, summary) = (on.clone(), timing::body(round));
        // `done` is the only kind of report that is never throttled.
        (report["kind"], report["summary"]) = ("done".into(), summary.as_str().into());
        report["worker"] = format!("w{}", round % 4).into();
        let report = worker.request("report", &report);
        let (time, news) = timing::paced(&idle, || {
            worker.write(&report)?;
            Ok(lead.read()?)
        })?;
        let (_, news) = (worker.read()?.json()?, news.json()?);
        match news["events"].as_array().map(Vec::as_slice) {
            Some([only]) if only["summary"] == summary => Ok(time),
            _ => Err(format!("`{summary}` did not arrive as sent\n{news}").into()),
        }
    };
    let commit = |round| {
        let body = timing::body(round);
        Ok(timing::paced(&idle, || sqlite.commit(&body))?.0)
    };
    let (ours, theirs) = ROUNDS.interleave(pass, commit)?;
    let row = Row::median("HTTP report to a blocked waiter", Unit::Milliseconds, &ours);
    Ok(vec![row.against("paced commit", &theirs).target(Target::RatioAtMost(5.0))])
}
