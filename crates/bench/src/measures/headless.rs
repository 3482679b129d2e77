//! The delay that a supervisor adds to a client's start, and its memory use while idle.

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::crewline::Daemon;
use crate::report::{Row, Target, Unit};
use crate::timing::{self, Rounds};
use crate::{Programs, Result, process, sandbox};

const ROUNDS: Rounds = Rounds { warm_up: 10, measured: 100 };

/// A fake Codex, because a real client's start-up time would hide Crewline's. Its first action is
/// to signal that it has started.
pub const CLIENT: &str = r#"#!/bin/sh
echo > "${0%/*}/started"
while IFS= read -r line; do
    case $line in *'"id":'*) id=${line#*'"id":'} ;; *) continue ;; esac
    echo '{"id":'"${id%%,*}"',"result":{"thread":{"id":"t"},"activePermissionProfile":{"id":"crewline"}}}'
    case $line in *'"turn/start"'*)
        case $line in *'Edit a file'*) echo edited > edited; esac
        echo '{"method":"turn/completed","params":{"threadId":"t","turn":{"status":"completed"}}}'
    esac
done
"#;

/// Puts [`CLIENT`] in `folder`, and returns a `PATH` that has it.
pub fn install_client(folder: &Path) -> Result<String> {
    fs::write(folder.join("codex"), CLIENT)?;
    fs::set_permissions(folder.join("codex"), fs::Permissions::from_mode(0o755))?;
    Ok(format!("{}:/usr/bin:/bin", folder.display()))
}

struct Supervisor(Child);

impl Drop for Supervisor {
    fn drop(&mut self) {
        let _ = kill_process(Pid::from_child(&self.0), Signal::TERM);
        let _ = self.0.wait();
    }
}

pub fn take(programs: &Programs) -> Result<Vec<Row>> {
    let (daemon, bin) = (Daemon::warm(programs)?, sandbox::new_folder()?);
    let (client, pipe) = (bin.path().join("codex"), bin.path().join("started"));
    let path = install_client(bin.path())?;
    process::run(Command::new("mkfifo").arg(&pipe))?;
    // The FIFO is also opened for writing, so that reads never reach end-of-file.
    let starts = RefCell::new(BufReader::new(File::options().read(true).write(true).open(&pipe)?));

    let mut command = daemon.command(&["supervise", "--client", "codex", "--name", "ann"]);
    command.args(["--team", "bench"]).env("PATH", path);
    let supervisor = Supervisor(process::start(&mut command)?);
    let mut sender = daemon.connect("sender")?;
    process::until("the supervisor to start", || {
        Ok(daemon.run(&["check", "ann", "--team", "bench"]).ok())
    })?;

    let idle = [daemon.pid(), supervisor.0.id()];
    let await_start = || Ok(starts.borrow_mut().read_line(&mut String::new()).map(drop)?);
    let (ours, theirs) = ROUNDS.interleave(
        |round| {
            let message = json!({"to": "ann", "body": timing::body(round)});
            let (time, sent) = timing::paced(&idle, || {
                let sent = sender.call("send_message", &message)?;
                await_start().map(|()| sent)
            })?;
            process::until("the turn to end", || {
                let status = sender.call("get_delivery_status", &json!({"id": sent["id"]}))?;
                Ok((status["deliveries"][0]["state"] == "done").then_some(time))
            })
        },
        |_| {
            let mut bare = Command::new(&client);
            let (time, child) = timing::paced(&idle, || {
                let child = process::start(bare.stdin(Stdio::null()))?;
                await_start().map(|()| child)
            })?;
            process::finish(child, &bare).map(|_| time)
        },
    )?;
    process::settle(&idle)?;
    let size = process::mebibytes(&format!("/proc/{}/smaps_rollup", idle[1]), "Rss")?;
    let start = Row::median("Send to a headless client's start", Unit::Milliseconds, &ours);
    let memory = Row::once("An idle supervisor's resident memory", Unit::Mebibytes, size);
    Ok(vec![
        start.against("a bare start", &theirs).target(Target::Under(50.0)),
        memory.target(Target::Under(20.0)),
    ])
}
