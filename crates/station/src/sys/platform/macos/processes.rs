//! Processes as `ps` shows them, for systems that have no `/proc`.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use crate::sys::process::{Info, Process, Vars};

const COLUMNS: &str = "pid=,ppid=,pgid=,tpgid=,tty=,state=,lstart=,comm=";

pub fn info(pid: u32) -> Option<Info> {
    parse(&run("ps", &["-o", COLUMNS, "-p", &pid.to_string()]))
}

/// Only the pid is checked, because `ps` may not be run on a timer. It is asked far more often than
/// pids come round again.
/// Here a start is kept as the wall clock read then, so `started_ms` is enough to compare it.
pub fn has_start_time(_: Process, _: &str) -> bool {
    false
}

pub fn is_alive(process: Process) -> bool {
    let pid = i32::try_from(process.pid).ok().and_then(rustix::process::Pid::from_raw);
    pid.is_some_and(|pid| rustix::process::test_kill_process(pid).is_ok())
}

pub fn all() -> Vec<Info> {
    run("ps", &["-A", "-o", COLUMNS]).lines().filter_map(parse).collect()
}

/// `ps` joins arguments with spaces, so one that holds a space comes back as several.
pub fn args(pid: u32) -> Vec<String> {
    let line = run("ps", &["-ww", "-o", "args=", "-p", &pid.to_string()]);
    line.split_whitespace().map(str::to_owned).collect()
}

pub fn vars(pid: u32) -> Vars {
    let is_name = |name: &str| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    let mut vars: Vec<(String, String)> = Vec::new();
    for word in run("ps", &["eww", "-o", "args=", "-p", &pid.to_string()]).trim_end().split(' ') {
        match (word.split_once('=').filter(|(name, _)| is_name(name)), vars.last_mut()) {
            (Some((name, value)), _) => vars.push((name.to_owned(), value.to_owned())),
            (None, Some((_, value))) => value.extend([" ", word]),
            (None, None) => {}
        }
    }
    vars.into_iter().collect()
}

/// The pids of those of `among` whose variable `name` has a value that is `wanted`.
pub fn with_var(among: &[Info], name: &str, wanted: &dyn Fn(&str) -> bool) -> Vec<u32> {
    let pids: Vec<_> = among.iter().map(|info| info.process.pid.to_string()).collect();
    let listed = run("ps", &["eww", "-o", "pid=,args=", "-p", &pids.join(",")]);
    let prefix = format!("{name}=");
    let has_it =
        |line: &&str| line.split(' ').any(|it| it.strip_prefix(&prefix).is_some_and(wanted));
    listed
        .lines()
        .filter(has_it)
        .filter_map(|it| it.split_whitespace().next()?.parse().ok())
        .collect()
}

pub fn cwd(pid: u32) -> Option<PathBuf> {
    files(pid, "cwd").into_iter().next()
}

/// Its own program is listed ahead of the libraries that it has mapped.
pub fn program(pid: u32) -> Option<PathBuf> {
    files(pid, "txt").into_iter().next()
}

pub fn is_run_by_pid(_: &Path) -> bool {
    false
}

pub fn open_files(pid: u32) -> Vec<PathBuf> {
    files(pid, "^cwd,^txt")
}

fn files(pid: u32, descriptors: &str) -> Vec<PathBuf> {
    let fields = run("lsof", &["-nP", "-a", "-d", descriptors, "-Fn", "-p", &pid.to_string()]);
    fields.lines().filter_map(|field| field.strip_prefix('n')).map(Into::into).collect()
}

pub fn terminal(pid: u32) -> Option<PathBuf> {
    let name = run("ps", &["-o", "tty=", "-p", &pid.to_string()]);
    name.trim().starts_with("tty").then(|| format!("/dev/{}", name.trim()).into())
}

pub fn polls(_: u32, _: &Path) -> bool {
    false
}

pub fn is_selecting(_: u32) -> bool {
    false
}

/// `123 1 123 123 ttys001 S Fri Dec 25 20:08:57 2026 /path/to/program`
fn parse(line: &str) -> Option<Info> {
    let words: Vec<&str> = line.split_whitespace().collect();
    let [
        pid,
        parent,
        group,
        front,
        terminal,
        state,
        _weekday,
        month,
        day,
        time,
        year,
        program @ ..,
    ] = &words[..]
    else {
        return None;
    };
    if state.starts_with('Z') {
        return None;
    }
    let started = format!("{year} {month} {day} {time} +0000");
    let started = jiff::Timestamp::strptime("%Y %b %d %H:%M:%S %z", started).ok()?;
    Some(Info {
        process: Process { pid: pid.parse().ok()?, stamp: started.as_second().unsigned_abs() },
        parent: parent.parse().ok()?,
        name: program.join(" ").rsplit('/').next()?.to_owned(),
        started_ms: started.as_millisecond(),
        group: group.parse().ok()?,
        terminal: (!terminal.starts_with('?')).then(|| (*terminal).to_owned()),
        front: front.parse().ok().filter(|group| *group > 0),
        is_stopped: state.starts_with('T'),
    })
}

fn run(program: &str, args: &[&str]) -> String {
    let mut command = Command::new(program);
    command.args(args).env("LC_ALL", "C").env("TZ", "UTC").stdin(Stdio::null());
    command.output().map(|done| String::from_utf8_lossy(&done.stdout).into()).unwrap_or_default()
}
