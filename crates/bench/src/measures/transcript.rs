//! Reading the end of a huge transcript, beside a small one.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::Path;

use serde_json::{Value, json};

use super::headless::install_client;
use crate::crewline::Daemon;
use crate::report::{Row, Target, Unit};
use crate::timing::{self, Rounds};
use crate::{Programs, Result, process, sandbox};

const ROUNDS: Rounds = Rounds { warm_up: 5, measured: 50 };

pub fn take(programs: &Programs) -> Result<Vec<Row>> {
    let (daemon, folder) = (Daemon::fresh(programs)?, sandbox::new_folder()?);
    let (path, codex_home) = (install_client(folder.path())?, folder.path().join("codex-home"));
    let crewline = |args: &[&str]| -> Result<Value> {
        let mut command = daemon.command(args);
        Ok(process::run(command.env("PATH", &path).env("CODEX_HOME", &codex_home))?.parse()?)
    };
    fs::create_dir_all(codex_home.join("archived_sessions"))?;
    let (large, small) = (folder.path().join("large"), folder.path().join("small"));
    write_rollout(&large, 200_000_000)?;
    write_rollout(&small, 2_000_000)?;
    let rollout = codex_home.join("archived_sessions/rollout-t.jsonl");
    fs::hard_link(&small, &rollout)?;
    crewline(&["spawn", "codex", "Have a turn", "--name", "ann"])?;
    process::until("the first turn", || Ok(crewline(&["transcript", "ann"]).ok()))?;

    let read = |file: &Path| {
        fs::remove_file(&rollout)?;
        fs::hard_link(file, &rollout)?;
        match timing::paced(&[daemon.pid()], || crewline(&["transcript", "ann"]))? {
            (time, read) if read["entries"].as_array().is_some_and(|it| it.len() == 50) => Ok(time),
            (_, read) => Err(format!("the transcript was {read:.200}").into()),
        }
    };
    let (ours, baseline) = ROUNDS.interleave(|_| read(&large), |_| read(&small))?;
    let peak = process::mebibytes(&format!("/proc/{}/status", daemon.pid()), "VmHWM")?;
    Ok(vec![
        Row::median("The end of a 200 MB transcript", Unit::Milliseconds, &ours)
            .against("of a 2 MB one", &baseline)
            .target(Target::RatioAtMost(2.0)),
        Row::once("The daemon's peak memory meanwhile", Unit::Mebibytes, peak)
            .target(Target::Under(50.0)),
    ])
}

/// Writes a Codex rollout in which each answer follows 10 kB of a tool's output.
fn write_rollout(path: &Path, bytes: usize) -> Result<()> {
    let row = |payload: Value| {
        format!("{}\n", json!({ "timestamp": "2027-01-01T00:00:00Z", "payload": payload }))
    };
    let answer = json!({ "type": "AgentMessage", "content": [{ "text": timing::body(0) }] });
    let rows = row(json!({ "type": "function_call_output", "output": "x".repeat(10_000) }))
        + &row(json!({ "type": "item_completed", "item": answer }));
    let mut file = BufWriter::new(File::create(path)?);
    (0..bytes / rows.len()).try_for_each(|_| file.write_all(rows.as_bytes()))?;
    Ok(file.flush()?)
}
