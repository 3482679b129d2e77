//! From the start of the `send` command to the line that a blocked receiving command prints.

use std::io::{BufRead, BufReader, Read};

use crate::crewline::Daemon;
use crate::hcom::Hcom;
use crate::messenger::Messenger;
use crate::report::{Row, Unit};
use crate::timing::{self, Rounds};
use crate::{Programs, Result, process};

const ROUNDS: Rounds = Rounds { warm_up: 20, measured: 300 };

pub fn take(programs: &Programs) -> Result<Vec<Row>> {
    let daemon = Daemon::warm(programs)?;
    let (shell, hcom) = (daemon.shell()?, Hcom::start(programs)?);
    let (ours, theirs) = ROUNDS
        .interleave(|round| pass(&shell, &daemon, round), |round| pass(&hcom, &daemon, round))?;
    let row = Row::median("CLI send to a blocked inbox", Unit::Milliseconds, &ours);
    Ok(vec![row.against("hcom", &theirs)])
}

fn pass(tool: &impl Messenger, daemon: &Daemon, round: usize) -> Result<f64> {
    let body = timing::body(round);
    let (mut send, mut receive) = (tool.send(&body), tool.receive());
    let mut receiver = process::start(&mut receive)?;
    let mut output = BufReader::new(receiver.stdout.take().ok_or("no pipe")?);
    let mut received = String::new();
    let (time, sender) = timing::paced(&[receiver.id(), daemon.pid()], || {
        let sender = process::start(&mut send)?;
        output.read_line(&mut received)?;
        Ok(sender)
    })?;
    let sent = process::finish(sender, &send)?;
    output.read_to_string(&mut received)?;
    process::finish(receiver, &receive)?;
    tool.check(&body, &sent, &received)?;
    Ok(time)
}
