//! The hardware and versions of a run, which are needed to interpret its figures.

use std::process::Command;
use std::{env, fmt, fs, thread};

use serde::Serialize;

use crate::hcom::Hcom;
use crate::postgres::Postgres;
use crate::{Programs, Result, process};

#[derive(Serialize)]
pub struct Machine {
    processor: String,
    cores: usize,
    memory_gib: f64,
    kernel: String,
    filesystem: String,
    device: String,
    crewline: String,
    hcom: String,
    sqlite: &'static str,
    postgres: String,
    pub warning: Option<String>,
}

impl Machine {
    pub fn describe(programs: &Programs) -> Result<Self> {
        let dir = &programs.dir;
        let cpuinfo = fs::read_to_string("/proc/cpuinfo")?;
        // If mounts are stacked, the last one listed is in use.
        let mount = |column| -> Result<String> {
            let mounts =
                process::run(Command::new("findmnt").args(["-no", column, "-T"]).arg(dir))?;
            Ok(mounts.lines().last().unwrap_or_default().trim().to_owned())
        };
        let filesystem = mount("FSTYPE")?;
        let warning = matches!(filesystem.as_str(), "tmpfs" | "ramfs").then(|| {
            format!(
                "{} is on a {filesystem}, where a sync costs nothing, so these figures say nothing \
                 of a disk. Name a folder on one with --dir.",
                dir.display()
            )
        });
        Ok(Self {
            // ARM processors give no name.
            processor: process::field(&cpuinfo, "model name").unwrap_or(env::consts::ARCH).into(),
            cores: thread::available_parallelism()?.get(),
            memory_gib: process::mebibytes("/proc/meminfo", "MemTotal")? / 1024.0,
            kernel: fs::read_to_string("/proc/sys/kernel/osrelease")?.trim().to_owned(),
            filesystem,
            device: mount("SOURCE")?,
            crewline: version(Command::new(&programs.crewline).arg("--version"))?,
            hcom: version(&mut Hcom::start(programs)?.command(&["--version"]))?,
            sqlite: rusqlite::version(),
            postgres: Postgres::version(),
            warning,
        })
    }
}

fn version(command: &mut Command) -> Result<String> {
    Ok(process::run(command)?.split_whitespace().nth(1).ok_or("no version was given")?.to_owned())
}

impl fmt::Display for Machine {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { processor, cores, memory_gib, kernel, crewline, hcom, sqlite, .. } = self;
        writeln!(f, "Hardware    {processor}, {cores} cores, {memory_gib:.1} GiB")?;
        writeln!(f, "Filesystem  {} on {}", self.filesystem, self.device)?;
        write!(f, "Versions    Crewline {crewline}, hcom {hcom}, SQLite {sqlite}, ")?;
        write!(f, "PostgreSQL {}, Linux {kernel}", self.postgres)?;
        self.warning.iter().try_for_each(|warning| write!(f, "\n\nWARNING: {warning}"))
    }
}
