//! The `send` command, from its start to its exit, with nobody waiting for the message.

use crate::crewline::Daemon;
use crate::hcom::Hcom;
use crate::messenger::Messenger;
use crate::report::{Row, Target, Unit};
use crate::timing::{self, Rounds};
use crate::{Programs, Result, process};

const ROUNDS: Rounds = Rounds { warm_up: 20, measured: 300 };

pub fn take(programs: &Programs) -> Result<Vec<Row>> {
    let daemon = Daemon::warm(programs)?;
    let (shell, hcom) = (daemon.shell()?, Hcom::start(programs)?);
    let (ours, theirs) = ROUNDS
        .interleave(|round| send(&shell, &daemon, round), |round| send(&hcom, &daemon, round))?;
    let row = Row::median("CLI send, whole process", Unit::Milliseconds, &ours);
    Ok(vec![row.against("hcom", &theirs).target(Target::RatioAtMost(0.5))])
}

fn send(tool: &impl Messenger, daemon: &Daemon, round: usize) -> Result<f64> {
    let body = timing::body(round);
    let mut command = tool.send(&body);
    let (time, sent) = timing::paced(&[daemon.pid()], || process::run(&mut command))?;
    // Reading the message now also gives every send an empty mailbox.
    tool.check(&body, &sent, &process::run(&mut tool.receive())?)?;
    Ok(time)
}
