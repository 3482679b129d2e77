//! What the merge queue adds to its checks, in a large repository.
//!
//! The time includes making the queue's checkout, and removing each author's worktree.

use std::fs;
use std::process::Command;
use std::time::Instant;

use super::headless::install_client;
use super::worktree::{git, make_repository};
use crate::crewline::Daemon;
use crate::report::{Row, Target, Unit};
use crate::stats::Samples;
use crate::{Programs, Result, process, sandbox};

const FILES: usize = 10_000;
const CHANGES: usize = 10;
const CHECK: &str = "sleep 5";

pub fn take(programs: &Programs) -> Result<Vec<Row>> {
    let (daemon, folder) = (Daemon::warm(programs)?, sandbox::new_folder()?);
    let (repository, path) = (folder.path().join("large"), install_client(folder.path())?);
    make_repository(&repository, FILES)?;
    git(&repository, &["config", "user.name", "Bench"])?;
    git(&repository, &["config", "user.email", "bench@example.invalid"])?;
    let crewline = |args: &[&str]| {
        process::run(daemon.command(args).env("PATH", &path).current_dir(&repository))
    };
    let names = Vec::from_iter((0..CHANGES).map(|number| format!("author-{number}")));
    for name in &names {
        crewline(&["spawn", "codex", "--name", name, "--write", "--worktree"])?;
        fs::write(daemon.home().join("worktrees/large").join(name).join(name), name)?;
    }
    process::run(&mut Command::new("sync"))?;

    let bare = milliseconds_of(|| {
        (0..CHANGES)
            .try_for_each(|_| process::run(Command::new("sh").args(["-c", CHECK])).map(drop))
    })?;
    let mut land = vec!["land", "--no-review", "--check", CHECK];
    land.extend(names.iter().map(String::as_str));
    let ours = milliseconds_of(|| crewline(&land).map(drop))?;
    if !names.iter().all(|name| repository.join(name).exists()) {
        return Err("not every change has landed".into());
    }
    let row = Row::median("Landing ten ready changes", Unit::Milliseconds, &ours);
    Ok(vec![row.against("ten bare checks", &bare).target(Target::RatioAtMost(1.2))])
}

fn milliseconds_of(work: impl FnOnce() -> Result<()>) -> Result<Samples> {
    let started = Instant::now();
    work().map(|()| Samples::new(vec![started.elapsed().as_secs_f64() * 1000.0]))
}
