//! The resident memory of a new daemon, once it has served calls on its socket and over HTTP.

use serde_json::json;

use crate::crewline::Daemon;
use crate::messenger::Messenger;
use crate::report::{Row, Target, Unit};
use crate::stats::Samples;
use crate::{Programs, Result, process, timing};

const DAEMONS: usize = 5;

pub fn take(programs: &Programs) -> Result<Vec<Row>> {
    let sizes = (0..DAEMONS).map(|_| resident(programs)).collect::<Result<_>>()?;
    let row =
        Row::median("A fresh daemon's resident memory", Unit::Mebibytes, &Samples::new(sizes));
    Ok(vec![row.target(Target::Under(25.0))])
}

fn resident(programs: &Programs) -> Result<f64> {
    let daemon = Daemon::fresh(programs)?;
    let (shell, body) = (daemon.shell()?, timing::body(0));
    let sent = process::run(&mut shell.send(&body))?;
    shell.check(&body, &sent, &process::run(&mut shell.receive())?)?;
    daemon.connect("sender")?.call("list_agents", &json!({}))?;
    process::settle(&[daemon.pid()])?;
    daemon.resident()
}
