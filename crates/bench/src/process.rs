//! Running programs, and watching them through `/proc`.

use std::collections::HashMap;
use std::ffi::OsString;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use crate::Result;

/// How long anything may take before the run is given up.
pub const TIMEOUT: Duration = Duration::from_secs(30);

/// Runs a command to completion and returns its standard output. Fails if the command fails.
pub fn run(command: &mut Command) -> Result<String> {
    finish(start(command)?, command)
}

pub fn start(command: &mut Command) -> Result<Child> {
    let child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    Ok(child.map_err(|cause| format!("cannot start {}: {cause}", label(command)))?)
}

pub fn finish(child: Child, command: &Command) -> Result<String> {
    let output = child.wait_with_output()?;
    let stdout = String::from_utf8(output.stdout)?;
    if !output.status.success() {
        let stderr = String::from_utf8_lossy(&output.stderr);
        return Err(format!("{}: {}\n{stdout}{stderr}", label(command), output.status).into());
    }
    Ok(stdout)
}

fn label(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    format!("`{}`", words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" "))
}

/// Waits until the processes have finished their work and are blocked.
///
/// Neither tool says when a receiver is blocked, but the kernel does: a thread with work to do is
/// running or waiting for the disk. Threads cannot all be read at one instant, so this needs two
/// samples between which no thread has run.
pub fn settle(pids: &[u32]) -> Result<()> {
    let mut before = None;
    until("a process to block", || {
        let now = switches_if_asleep(pids)?;
        let is_still = now.is_some() && now == before;
        before = now;
        Ok(is_still.then_some(()))
    })
}

/// How often each thread has gone to sleep, if all of them are asleep now.
fn switches_if_asleep(pids: &[u32]) -> Result<Option<Vec<u64>>> {
    let mut switches = Vec::new();
    for pid in pids {
        for task in fs::read_dir(format!("/proc/{pid}/task"))? {
            // A thread may end while it is looked at.
            let Ok(status) = fs::read_to_string(task?.path().join("status")) else {
                return Ok(None);
            };
            match field(&status, "State")? {
                "S (sleeping)" => {
                    switches.push(field(&status, "voluntary_ctxt_switches")?.parse()?)
                }
                "Z (zombie)" => return Err(format!("process {pid} ended too soon").into()),
                _ => return Ok(None),
            }
        }
    }
    Ok(Some(switches))
}

/// Polls until `check` returns `Some`.
pub fn until<T>(what: &str, mut check: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let start = Instant::now();
    while start.elapsed() < TIMEOUT {
        if let Some(found) = check()? {
            return Ok(found);
        }
        thread::sleep(Duration::from_micros(200));
    }
    Err(format!("gave up waiting for {what}").into())
}

/// The share of one core that these processes use together while nothing is asked of them.
pub fn idle_percent(pids: &[u32]) -> Result<f64> {
    let used_ns = || {
        let each = pids.iter().map(|pid| Ok(cpu_ns_by_thread(*pid)?.values().sum::<f64>()));
        each.sum::<Result<f64>>()
    };
    // An exiting thread's CPU time drops out of the sum, so first wait for spare threads, which
    // exit after 10 s.
    thread::sleep(Duration::from_secs(12));
    let (before, start) = (used_ns()?, Instant::now());
    thread::sleep(Duration::from_secs(20));
    Ok((used_ns()? - before) / start.elapsed().as_nanos() as f64 * 100.0)
}

/// The milliseconds of CPU that a process uses while `work` runs, in the threads that outlive it.
pub fn cpu_during(pid: u32, work: impl FnOnce() -> Result<()>) -> Result<f64> {
    let before = cpu_ns_by_thread(pid)?;
    work()?;
    settle(&[pid])?;
    let used = |(thread, ns): (OsString, f64)| ns - before.get(&thread).unwrap_or(&0.0);
    Ok(cpu_ns_by_thread(pid)?.into_iter().map(used).sum::<f64>() / 1e6)
}

fn cpu_ns_by_thread(pid: u32) -> Result<HashMap<OsString, f64>> {
    let mut used = HashMap::new();
    for task in fs::read_dir(format!("/proc/{pid}/task"))? {
        let task = task?;
        // A thread may end while it is looked at.
        let Ok(stat) = fs::read_to_string(task.path().join("schedstat")) else { continue };
        used.insert(task.file_name(), stat.split(' ').next().unwrap_or_default().parse()?);
    }
    Ok(used)
}

/// A size from a file such as `/proc/meminfo`.
pub fn mebibytes(path: &str, name: &str) -> Result<f64> {
    let text = fs::read_to_string(path)?;
    Ok(field(&text, name)?.trim_end_matches(" kB").parse::<f64>()? / 1024.0)
}

/// The value in the first line of the form `name: value`.
pub fn field<'t>(text: &'t str, name: &str) -> Result<&'t str> {
    let mut fields = text.lines().filter_map(|line| line.split_once(':'));
    let found = fields.find(|(key, _)| key.trim().eq_ignore_ascii_case(name));
    Ok(found.ok_or_else(|| format!("no `{name}` in: {text}"))?.1.trim())
}
