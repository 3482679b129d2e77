//! What a snapshot costs in a large repository, and what it adds to a wake.

use std::cell::RefCell;
use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::process::Command;
use std::time::SystemTime;

use serde_json::Value;

use super::headless::install_client;
use super::worktree::{git, make_repository, name_of};
use crate::crewline::Daemon;
use crate::report::{Row, Target, Unit};
use crate::timing::{self, Rounds};
use crate::{Programs, Result, process, sandbox};

const FILES: usize = 50_000;
const CHANGED: usize = 10;
const ROUNDS: Rounds = Rounds { warm_up: 3, measured: 30 };

pub fn take(programs: &Programs) -> Result<Vec<Row>> {
    let (daemon, folder) = (Daemon::warm(programs)?, sandbox::new_folder()?);
    let (repository, path) = (folder.path().join("large"), install_client(folder.path())?);
    make_repository(&repository, FILES)?;
    let pipe = folder.path().join("started");
    process::run(Command::new("mkfifo").arg(&pipe))?;
    let starts = RefCell::new(BufReader::new(File::options().read(true).write(true).open(&pipe)?));
    let crewline = |args: &[&str]| -> Result<Value> {
        Ok(process::run(daemon.command(args).env("PATH", &path).current_dir(&repository))?
            .parse()?)
    };
    let await_start = || Result::Ok(starts.borrow_mut().read_line(&mut String::new())?);
    let idle = [daemon.pid()];

    // Only a writer's turns have snapshots. A spawn starts the client once, to find its account.
    crewline(&["spawn", "codex", "--name", "writer", "--write"]).and_then(|_| await_start())?;
    crewline(&["spawn", "codex", "--name", "reader"]).and_then(|_| await_start())?;
    crewline(&["send", "writer", "Edit a file"])?;
    await_start()?;
    process::until("the edit to be listed", || {
        Ok(crewline(&["list"])?["agents"][1]["changed"]["total"].as_u64())
    })?;

    let (ours, bare) = ROUNDS.interleave(
        |round| {
            // With the writer's own, that makes ten.
            (1..CHANGED).try_for_each(|number| {
                fs::write(repository.join(name_of(number * 100)), timing::body(1000 + round))
            })?;
            // `list` takes a snapshot once Git's index is newer than the last one.
            File::options()
                .write(true)
                .open(repository.join(".git/index"))?
                .set_modified(SystemTime::now())?;
            Ok(timing::paced(&idle, || crewline(&["list"]))?.0)
        },
        |_| {
            Ok(timing::paced(&idle, || {
                git(&repository, &["--no-optional-locks", "status", "--porcelain"])
            })?
            .0)
        },
    )?;
    let kept = crewline(&["restore", "--list"])?["snapshots"].take();
    // Only the newest are kept, and their ids count all that were taken.
    let taken = kept[0]["id"].as_str().and_then(|id| id.strip_prefix('s')?.parse::<usize>().ok());
    if kept[0]["files"] != CHANGED || taken <= Some(ROUNDS.measured) {
        return Err(format!("not every snapshot was taken: {kept}").into());
    }

    let wake = |name: &str| {
        let time = timing::paced(&idle, || {
            crewline(&["send", name, "Wake up"]).and_then(|_| await_start())
        })?
        .0;
        let is_idle = |agent: &Value| agent["state"] == "idle" && agent["unread"] == 0;
        process::until("the turn to end", || {
            Ok(crewline(&["list"])?["agents"]
                .as_array()
                .filter(|it| it.iter().all(is_idle))
                .map(|_| time))
        })
    };
    let (with, without) = ROUNDS.interleave(|_| wake("writer"), |_| wake("reader"))?;
    Ok(vec![
        Row::median("A snapshot of ten changed files", Unit::Milliseconds, &ours)
            .against("`git status`", &bare)
            .target(Target::RatioAtMost(2.0)),
        Row::median("Send to a writer's start", Unit::Milliseconds, &with)
            .against("a reader's, with no snapshot", &without)
            .target(Target::Within(5.0)),
    ])
}
