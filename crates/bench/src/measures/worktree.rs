//! What making or removing a large worktree does to other calls.
//!
//! Git's work on the disk slows any synced write, so the baseline is the same calls beside the same
//! Git command, run outside the daemon.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;
use std::process::Command;
use std::thread;
use std::time::{Duration, Instant};

use crewline_rig::Connection;
use serde_json::json;

use super::headless::CLIENT;
use crate::crewline::Daemon;
use crate::report::{Row, Target, Unit};
use crate::stats::Samples;
use crate::{Programs, Result, process, sandbox, timing};

const FILES: usize = 50_000;
const ROUNDS: usize = 5;
const CALL_INTERVAL: Duration = Duration::from_millis(20);

pub fn take(programs: &Programs) -> Result<Vec<Row>> {
    let (daemon, folder) = (Daemon::warm(programs)?, sandbox::new_folder()?);
    let (repository, client) = (folder.path().join("large"), folder.path().join("codex"));
    make_repository(&repository, FILES)?;
    fs::write(&client, CLIENT)?;
    fs::set_permissions(&client, fs::Permissions::from_mode(0o755))?;
    let crewline = |args: &[&str]| {
        let mut command = daemon.command(args);
        let path = format!("{}:/usr/bin:/bin", folder.path().display());
        process::run(command.env("PATH", path).current_dir(&repository)).map(drop)
    };
    let worktrees = daemon.home().join("worktrees");
    let spawn = || {
        crewline(&["spawn", "codex", "--name", "ann", "--worktree"])?;
        let last = worktrees.join("large/ann").join(name_of(FILES - 1));
        if last.exists() { Ok(()) } else { Err("the worktree is not whole".into()) }
    };
    let remove = || {
        crewline(&["rm", "ann", "--worktree"])?;
        // The files may still be being deleted.
        process::until("the worktree to be deleted", || {
            thread::sleep(CALL_INTERVAL);
            Ok(fs::read_dir(&worktrees).into_iter().flatten().next().is_none().then_some(()))
        })
    };

    let mut caller = daemon.connect("other")?;
    let [mut made, mut added, mut removed, mut bare_removed] = [(); 4].map(|()| Vec::new());
    for _ in 0..ROUNDS {
        made.extend(calls_during(&mut caller, spawn)?);
        removed.extend(calls_during(&mut caller, remove)?);
        let add = ["worktree", "add", "--quiet", "--detach", "../bare"];
        added.extend(calls_during(&mut caller, || git(&repository, &add))?);
        let remove = ["worktree", "remove", "../bare"];
        bare_removed.extend(calls_during(&mut caller, || git(&repository, &remove))?);
    }
    let row = |what: &str, ours, command, theirs| {
        let measure = format!("Other calls while a large worktree is {what}");
        let row = Row::percentile(99, measure, Unit::Milliseconds, &Samples::new(ours));
        row.against(command, &Samples::new(theirs)).target(Target::RatioAtMost(3.0))
    };
    Ok(vec![
        row("made", made, "beside `git worktree add`", added),
        row("removed", removed, "beside `git worktree remove`", bare_removed),
    ])
}

/// Returns each call's latency in milliseconds, measured from when it was due. A stall therefore
/// counts against every call that it delays, not only the call that hit it.
fn calls_during(
    caller: &mut Connection,
    work: impl FnOnce() -> Result<()> + Send,
) -> Result<Vec<f64>> {
    process::run(&mut Command::new("sync"))?;
    thread::scope(|scope| {
        let working = scope.spawn(|| work().map_err(|error| error.to_string()));
        let (mut due, mut times) = (Instant::now(), Vec::new());
        while !working.is_finished() || due < Instant::now() {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            match times.len() % 2 {
                0 => caller.call("list_agents", &json!({})),
                _ => caller.call("send_message", &json!({"to": "me", "body": timing::body(0)})),
            }?;
            times.push(due.elapsed().as_secs_f64() * 1000.0);
            due += CALL_INTERVAL;
        }
        working.join().map_err(|_| "the work panicked")??;
        Ok(times)
    })
}

pub fn name_of(number: usize) -> String {
    format!("part-{}/file-{number}.txt", number / 100)
}

pub fn make_repository(top: &Path, files: usize) -> Result<()> {
    for number in 0..files {
        let path = top.join(name_of(number));
        fs::create_dir_all(path.parent().unwrap_or(top))?;
        // A hundred different contents, so that adding them is quick.
        fs::write(path, timing::body(number % 100))?;
    }
    git(top, &["init", "-q", "-b", "main", "--template="])?;
    git(top, &["add", "."])?;
    let who = ["-c", "user.name=Bench", "-c", "user.email=bench@example.invalid"];
    git(top, &[&who[..], &["-c", "gc.auto=0", "commit", "-q", "-m", "Start"]].concat())
}

pub fn git(cwd: &Path, args: &[&str]) -> Result<()> {
    process::run(Command::new("git").args(args).current_dir(cwd)).map(drop)
}
