//! The time from a send to real Claude Code's model request, and Crewline's overhead beside an idle
//! window.

use std::fs;
use std::io::Write;
use std::os::unix::net::UnixStream;
use std::time::Instant;

use crewline_rig::{Connection, World, children};
use serde_json::{Value, json};

use crate::report::{Row, Target, Unit};
use crate::timing::{self, Rounds};
use crate::{Programs, Result, process};

/// The rounds are few because Claude Code accepts a burst of only 30 messages from one sender.
const ROUNDS: Rounds = Rounds { warm_up: 3, measured: 25 };

pub fn take(programs: &Programs) -> Result<Vec<Row>> {
    let world = World::new(&programs.crewline);
    let (model, json) =
        (world.claude_model(), |args: &[&str]| world.crewline(["--json"]).args(args).run().json());
    json(&["install", "claude"]);
    let window = world.claude().open();
    process::until("Claude Code to join", || {
        Ok((json(&["list"])["agents"][0]["state"] == "idle").then_some(()))
    })?;
    let (token, status) = (json(&["token", "sender"]), json(&["status"]));
    let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
    let mut sender = Connection::open(&text(&status["url"]), &text(&token["token"]))?;
    let daemon = u32::try_from(status["pid"].as_u64().ok_or("no daemon")?)?;
    let session = world.home().join(format!(".claude/sessions/{}.json", window.pid()));
    let socket = text(&fs::read_to_string(session)?.parse::<Value>()?["messagingSocketPath"]);

    let time = |body: &str, send: &mut dyn FnMut() -> Result<()>| {
        let (_, start) = timing::paced(&[daemon, window.pid()], || {
            let start = Instant::now();
            send().map(|()| start)
        })?;
        let at = model.wait_for(body).at;
        window.wait_idle();
        Ok((at - start).as_secs_f64() * 1000.0)
    };
    let (ours, theirs) = ROUNDS.interleave(
        |round| {
            let body = timing::body(2 * round);
            let message = json!({"to": "claude", "body": body});
            time(&body, &mut || Ok(sender.call("send_message", &message).map(drop)?))
        },
        |round| {
            let body = timing::body(2 * round + 1);
            let line = format!(
                "{}\n",
                json!({"type": "user", "message": {"role": "user", "content": body}})
            );
            time(&body, &mut || Ok(UnixStream::connect(&socket)?.write_all(line.as_bytes())?))
        },
    )?;

    let is_ours = |pid: &u32| {
        fs::read_link(format!("/proc/{pid}/exe")).is_ok_and(|it| it == programs.crewline)
    };
    let bridge = children(window.pid()).into_iter().find(is_ours).ok_or("no bridge")?;
    let wake = Row::median("Send to Claude Code's model request", Unit::Milliseconds, &ours);
    let dirty = process::mebibytes(&format!("/proc/{bridge}/smaps_rollup"), "Private_Dirty")?;
    let idle = process::idle_percent(&[daemon, bridge])?;
    Ok(vec![
        wake.against("its socket", &theirs).target(Target::Within(20.0)),
        Row::once("Its bridge's private dirty memory", Unit::Mebibytes, dirty)
            .target(Target::Under(1.5)),
        Row::once("Daemon and bridge beside an idle window", Unit::PercentOfACore, idle)
            .target(Target::Under(0.1)),
    ])
}
