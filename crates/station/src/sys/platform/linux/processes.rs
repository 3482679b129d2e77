//! Processes as Linux shows them in `/proc`.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use rustix::time::{ClockId, clock_gettime};

use crate::sys::process::{Info, Process, Vars};

/// Start times count from boot, and seats are remembered across one.
static BOOT: LazyLock<u64> = LazyLock::new(|| {
    let id = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    u64::from_str_radix(id.get(..8).unwrap_or_default(), 16).unwrap_or_default() << 32
});

pub fn info(pid: u32) -> Option<Info> {
    let stat = fs::read(format!("/proc/{pid}/stat")).ok()?;
    let stat = String::from_utf8_lossy(&stat);
    // The name is in brackets and may hold brackets and spaces itself.
    let (name, rest) = stat.split_once('(')?.1.rsplit_once(')')?;
    let mut fields = rest.split_ascii_whitespace();
    let state = fields.next()?;
    if matches!(state, "Z" | "X") {
        return None;
    }
    let parent = fields.next()?.parse().ok()?;
    let group = fields.next()?.parse().ok()?;
    let terminal = Some(fields.nth(1)?).filter(|device| *device != "0").map(str::to_owned);
    let front = fields.next()?.parse().ok().filter(|group| *group > 0);
    let ticks: u64 = fields.nth(13)?.parse().ok()?;

    let uptime = clock_gettime(ClockId::Boottime);
    let booted_ms = crate::util::now_ms() - uptime.tv_sec * 1000 - uptime.tv_nsec / 1_000_000;
    let since_boot_ms =
        i64::try_from(ticks * 1000 / rustix::param::clock_ticks_per_second()).ok()?;
    let process = Process { pid, stamp: *BOOT ^ ticks };
    let (name, started_ms) = (name.to_owned(), booted_ms + since_boot_ms);
    Some(Info {
        process,
        parent,
        name,
        started_ms,
        group,
        terminal,
        front,
        is_stopped: state == "T",
    })
}

/// Whether `text` is the process's start as `/proc` gives it, in ticks since boot.
pub fn has_start_time(process: Process, text: &str) -> bool {
    text.parse().is_ok_and(|ticks: u64| *BOOT ^ ticks == process.stamp)
}

pub fn is_alive(process: Process) -> bool {
    info(process.pid).is_some_and(|info| info.process == process)
}

pub fn all() -> Vec<Info> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| info(entry.file_name().to_str()?.parse().ok()?)).collect()
}

pub fn args(pid: u32) -> Vec<String> {
    strings(pid, "cmdline")
}

pub fn vars(pid: u32) -> Vars {
    let pair =
        |entry: &String| entry.split_once('=').map(|(name, value)| (name.into(), value.into()));
    strings(pid, "environ").iter().filter_map(pair).collect()
}

/// The pids of those of `among` whose variable `name` has a value that is `wanted`.
pub fn with_var(among: &[Info], name: &str, wanted: &dyn Fn(&str) -> bool) -> Vec<u32> {
    let pids = among.iter().map(|info| info.process.pid);
    pids.filter(|pid| vars(*pid).get(name).is_some_and(|value| wanted(value))).collect()
}

pub fn cwd(pid: u32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/cwd")).ok()
}

pub fn program(pid: u32) -> Option<PathBuf> {
    let link = PathBuf::from(format!("/proc/{pid}/exe"));
    let path = fs::read_link(&link).ok()?;
    // The link still runs a program that an upgrade has deleted.
    Some(if path.exists() { path } else { link })
}

/// Whether a path that [`program`] gave is good only while its process lives.
pub fn is_run_by_pid(program: &Path) -> bool {
    program.starts_with("/proc")
}

pub fn open_files(pid: u32) -> Vec<PathBuf> {
    let entries = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
    entries.filter_map(|entry| fs::read_link(entry.path()).ok()).collect()
}

pub fn terminal(pid: u32) -> Option<PathBuf> {
    fs::read_link(format!("/proc/{pid}/fd/0")).ok().filter(|path| path.starts_with("/dev"))
}

pub fn polls(pid: u32, terminal: &Path) -> bool {
    const EPOLLIN: u32 = 1;
    // Such as `tfd:       17 events:       19 data: …`, in what is said of an epoll descriptor.
    let is_for_input = |line: &str| {
        let ["tfd:", fd, "events:", events, ..] = line.split_whitespace().collect::<Vec<_>>()[..]
        else {
            return false;
        };
        u32::from_str_radix(events, 16).is_ok_and(|events| events & EPOLLIN != 0)
            && fs::read_link(format!("/proc/{pid}/fd/{fd}")).is_ok_and(|path| path == terminal)
    };
    let entries = fs::read_dir(format!("/proc/{pid}/fdinfo")).into_iter().flatten().flatten();
    let mut described = entries.filter_map(|entry| fs::read_to_string(entry.path()).ok());
    described.any(|text| text.lines().any(is_for_input))
}

pub fn is_selecting(pid: u32) -> bool {
    let place = fs::read_to_string(format!("/proc/{pid}/wchan")).unwrap_or_default();
    ["do_select", "do_sys_poll", "poll_schedule"].iter().any(|name| place.starts_with(name))
}

fn strings(pid: u32, file: &str) -> Vec<String> {
    let bytes = fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
    String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect()
}
