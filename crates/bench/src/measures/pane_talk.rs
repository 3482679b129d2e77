//! The `talk` command, from its start to its exit, to a pane that answers at once on its screen.

use std::time::Instant;

use crate::crewline::Daemon;
use crate::process::{self, TIMEOUT};
use crate::report::{Row, Target, Unit};
use crate::timing::{self, Rounds};
use crate::tmux::Tmux;
use crate::{Programs, Result};

const ROUNDS: Rounds = Rounds { warm_up: 5, measured: 100 };

pub fn take(programs: &Programs) -> Result<Vec<Row>> {
    let (tmux, daemon) = (Tmux::start()?, Daemon::warm(programs)?);
    let (named, bare) = (tmux.new_agent()?, tmux.new_agent()?);
    daemon.run(&["config", "set", "pasteEnterDelayMs", "0"])?;
    process::run(daemon.command(&["add", "ann", &named]).env("TMUX", tmux.variable()))?;
    let (ours, theirs) = ROUNDS.interleave(
        |round| talk(&daemon, round),
        |round| type_blindly(&tmux, &bare, &daemon, round),
    )?;
    let row = Row::median("CLI talk to a pane", Unit::Milliseconds, &ours);
    Ok(vec![row.against("bare tmux", &theirs).target(Target::Under(250.0))])
}

fn talk(daemon: &Daemon, round: usize) -> Result<f64> {
    let body = timing::body(round);
    let (time, talked) = timing::paced(&[daemon.pid()], || daemon.run(&["talk", "ann", &body]))?;
    if talked["response"] != format!("{round:08}") {
        return Err(format!("the wrong answer to {body:?}: {talked}").into());
    }
    Ok(time)
}

/// The baseline: types, presses Enter and reads the screen, with no checks and nothing stored.
fn type_blindly(tmux: &Tmux, pane: &str, daemon: &Daemon, round: usize) -> Result<f64> {
    let line = format!("{} crewline reply {round}", timing::body(round));
    let (end, started) = (format!("CREWLINE-END-{round}\n"), Instant::now());
    let (time, ()) = timing::paced(&[daemon.pid()], || {
        tmux.run(&["send-keys", "-t", pane, "-l", &line])?;
        tmux.run(&["send-keys", "-t", pane, "Enter"])?;
        while !tmux.screen(pane)?.contains(&end) {
            if started.elapsed() > TIMEOUT {
                return Err("the pane did not answer".into());
            }
        }
        Ok(())
    })?;
    Ok(time)
}
