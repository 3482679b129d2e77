//! Processes on Linux, read from `/proc`.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use rustix::time::{ClockId, clock_gettime};

use crate::sys::System;
use crate::sys::process::{Info, Process, Vars};

/// Part of this boot's id, which is mixed into each stamp. Start times count from boot, so a stored
/// seat could otherwise match a new process after a reboot.
static BOOT: LazyLock<u64> = LazyLock::new(|| {
    let id = fs::read_to_string("/proc/sys/kernel/random/boot_id").unwrap_or_default();
    u64::from_str_radix(id.get(..8).unwrap_or_default(), 16).unwrap_or_default() << 32
});

pub(crate) struct Native;

impl System for Native {
    fn info(&self, pid: u32) -> Option<Info> {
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
        Some(Info {
            process: Process { pid, stamp: *BOOT ^ ticks },
            parent,
            name: name.to_owned(),
            started_ms: booted_ms + since_boot_ms,
            group,
            terminal,
            front,
            is_stopped: state == "T",
        })
    }

    fn pids(&self) -> Vec<u32> {
        let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
    }

    fn args(&self, pid: u32) -> Vec<String> {
        read_strings(pid, "cmdline")
    }

    fn vars(&self, pid: u32) -> Vars {
        let pair =
            |entry: &String| entry.split_once('=').map(|(name, value)| (name.into(), value.into()));
        read_strings(pid, "environ").iter().filter_map(pair).collect()
    }

    fn cwd(&self, pid: u32) -> Option<PathBuf> {
        fs::read_link(format!("/proc/{pid}/cwd")).ok()
    }

    fn program(&self, pid: u32) -> Option<PathBuf> {
        let link = PathBuf::from(format!("/proc/{pid}/exe"));
        let path = fs::read_link(&link).ok()?;
        // The link still runs a program that an upgrade has deleted.
        Some(if path.exists() { path } else { link })
    }

    fn open_files(&self, pid: u32) -> Vec<PathBuf> {
        let entries = fs::read_dir(format!("/proc/{pid}/fd")).into_iter().flatten().flatten();
        entries.filter_map(|entry| fs::read_link(entry.path()).ok()).collect()
    }

    fn input_device(&self, pid: u32) -> Option<PathBuf> {
        fs::read_link(format!("/proc/{pid}/fd/0")).ok().filter(|path| path.starts_with("/dev"))
    }

    fn polls(&self, pid: u32, terminal: &Path) -> bool {
        const EPOLLIN: u32 = 1;
        // An epoll descriptor has a line for each file it watches: `tfd: 17 events: 19 data: …`.
        let is_for_input = |line: &str| {
            let words = Vec::from_iter(line.split_whitespace());
            let ["tfd:", fd, "events:", events, ..] = words[..] else { return false };
            u32::from_str_radix(events, 16).is_ok_and(|events| events & EPOLLIN != 0)
                && fs::read_link(format!("/proc/{pid}/fd/{fd}")).is_ok_and(|path| path == terminal)
        };
        let entries = fs::read_dir(format!("/proc/{pid}/fdinfo")).into_iter().flatten().flatten();
        let mut described = entries.filter_map(|entry| fs::read_to_string(entry.path()).ok());
        described.any(|text| text.lines().any(is_for_input))
    }

    fn is_selecting(&self, pid: u32) -> bool {
        let place = fs::read_to_string(format!("/proc/{pid}/wchan")).unwrap_or_default();
        ["do_select", "do_sys_poll", "poll_schedule"].iter().any(|name| place.starts_with(name))
    }

    fn has_start_time(&self, process: Process, text: &str) -> bool {
        text.parse().is_ok_and(|ticks: u64| *BOOT ^ ticks == process.stamp)
    }
}

/// Reads a file in `/proc` that holds NUL-terminated strings.
fn read_strings(pid: u32, file: &str) -> Vec<String> {
    let bytes = fs::read(format!("/proc/{pid}/{file}")).unwrap_or_default();
    String::from_utf8_lossy(&bytes).split_terminator('\0').map(str::to_owned).collect()
}
