//! A hub on which 10,000 agents each hold a wait, and its memory use after they disconnect.

use crewline_rig::Connection;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use serde_json::json;

use crate::crewline::{Daemon, messages};
use crate::pair::Pair;
use crate::report::{Row, Target, Unit};
use crate::timing::Rounds;
use crate::{Programs, Result, process};

const ROUNDS: Rounds = Rounds { warm_up: 50, measured: 1000 };
const TEAMS: usize = 100;
const AGENTS: usize = 10_000;

pub fn take(programs: &Programs) -> Result<Vec<Row>> {
    let limit = getrlimit(Resource::Nofile);
    setrlimit(Resource::Nofile, Rlimit { current: limit.maximum, ..limit })?;
    let (crowded, quiet) = (Daemon::warm(programs)?, Daemon::warm(programs)?);
    let (mut owner, team) =
        (crowded.connect_as_owner()?, |number| format!("team-{}", number % TEAMS));
    let join = |number: usize| {
        let agent = json!({"name": format!("agent-{number}"), "team": team(number)});
        let issued = owner.call("issue_token", &agent)?;
        let mut connection = crowded.connect_with(issued["token"].as_str().ok_or("no token")?)?;
        connection.begin("get_inbox", &json!({"wait_s": 600}))?;
        Ok(connection)
    };
    let waits: Vec<Connection> = (0..AGENTS).map(join).collect::<Result<_>>()?;
    process::until("every wait to begin", || {
        Ok(owner.metric("crewline_waits")?.filter(|it| *it == AGENTS as f64))
    })?;

    let idle = [crowded.pid(), quiet.pid()];
    let (mut among, mut alone) =
        (Pair::between(&crowded, &crowded)?, Pair::between(&quiet, &quiet)?);
    let (ours, theirs) =
        ROUNDS.interleave(|round| among.pass(&idle, round), |round| alone.pass(&idle, round))?;
    let held = crowded.resident()?;

    // Wake every agent. The first team gets a message of the maximum size.
    for number in 0..TEAMS {
        let body = "x ".repeat(if number == 0 { 1 << 19 } else { 40 });
        owner.call("send_message", &json!({"team": team(number), "to": "all", "body": body}))?;
    }
    for mut wait in waits {
        if messages(&wait.read()?.json()?).len() != 1 {
            return Err("a wait was not woken".into());
        }
    }
    let (kept, idle) =
        (crowded.resident_after_a_minute()?, process::idle_percent(&[crowded.pid()])?);
    let latency = Row::median("Send to a blocked receiver among them", Unit::Milliseconds, &ours);
    Ok(vec![
        Row::once("A daemon with 10,000 waits", Unit::Mebibytes, held).target(Target::Under(300.0)),
        latency.against("no other waits", &theirs).target(Target::RatioAtMost(1.5)),
        Row::once("A minute after they have gone", Unit::Mebibytes, kept)
            .target(Target::Under(50.0)),
        Row::once("That daemon, idle", Unit::PercentOfACore, idle).target(Target::Under(0.1)),
    ])
}
