//! Processes that are not our children, seen through `/proc`.

use std::fs;

use rustix::io::Errno;
use rustix::process::{Pid, Signal, kill_process};

/// Whether the process still runs, or is merely stopped. A zombie is dead.
pub fn alive(pid: u32) -> bool {
    // The main thread can be a zombie while the others still hold the process's files and locks.
    Stat::of(pid).is_some_and(|stat| !stat.zombie || stat.threads > 1)
}

/// Sends a signal. A process that has already gone is not an error.
#[track_caller]
pub fn signal(pid: u32, signal: Signal) {
    let target = i32::try_from(pid).ok().and_then(Pid::from_raw).expect("a valid process id");
    match kill_process(target, signal) {
        Ok(()) | Err(Errno::SRCH) => {}
        Err(error) => panic!("cannot send {signal:?} to {pid}: {error}"),
    }
}

/// The parent, its parent and so on, nearest first.
pub fn ancestors(pid: u32) -> Vec<u32> {
    std::iter::successors(parent(pid), |&pid| parent(pid)).collect()
}

/// Returns the process's anonymous memory in MiB, which excludes its program's code.
pub fn private_mebibytes(pid: u32) -> f64 {
    let sums = fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).expect("a live process");
    let size = sums.lines().find_map(|line| line.strip_prefix("Anonymous:")?.strip_suffix("kB"));
    size.and_then(|size| size.trim().parse::<f64>().ok()).expect("a size") / 1024.0
}

pub fn children(pid: u32) -> Vec<u32> {
    let entries = fs::read_dir("/proc").expect("list /proc").flatten();
    let pids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    pids.filter(|&other| parent(other) == Some(pid)).collect()
}

fn parent(pid: u32) -> Option<u32> {
    Stat::of(pid).map(|stat| stat.parent).filter(|&parent| parent != 0)
}

struct Stat {
    zombie: bool,
    parent: u32,
    threads: u32,
}

impl Stat {
    fn of(pid: u32) -> Option<Self> {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
        // The program's name comes first, and may itself hold spaces and brackets.
        let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
        Some(Self {
            zombie: matches!(*fields.first()?, "Z" | "X"),
            parent: fields.get(1)?.parse().ok()?,
            threads: fields.get(17)?.parse().ok()?,
        })
    }
}

pub(crate) fn is_node(pid: u32) -> bool {
    fs::read_link(format!("/proc/{pid}/exe")).is_ok_and(|program| program.ends_with("node"))
}
