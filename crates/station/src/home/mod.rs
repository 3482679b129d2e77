//! The Crewline home and what is kept in it: settings, the pairing, and what `install` did.

pub mod acp_entries;
pub mod config;
pub mod folder;
mod hidden;
pub mod install_record;
mod pairing;
pub mod signs;

use std::fs;
use std::path::{Path, PathBuf};

use crewline_protocol::{Code, DeviceId, Error, Result};

pub use self::hidden::HiddenHome;
pub use self::pairing::Pairing;
use crate::sys::files::{make_private, read_optional, remove_all, write_private};

const IGNORE_ALL: &str = "# Crewline's mail and token are never committed or attached.\n*\n";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Home(PathBuf);

macro_rules! files {
    ($($(#[$meta:meta])* $method:ident $name:literal;)*) => {
        impl Home {
            $($(#[$meta])* pub fn $method(&self) -> PathBuf { self.0.join($name) })*

            const FILES: &[&str] = &[$($name),*];
        }
    };
}

files! {
    database "data.db";
    config "config.toml";
    /// The teams whose section in `config.toml` is not their name.
    sections "sections.json";
    /// The owner's token.
    token "token";
    /// The daemon's socket, or a link to it where this path is too long for one.
    socket "daemon.sock";
    pid "daemon.pid";
    log "daemon.log";
    older_log "daemon.log.1";
    /// Locked by the daemon for as long as it lives.
    daemon_lock "daemon.lock";
    /// Locked by the process that is starting the daemon.
    start_lock "start.lock";
    /// How the daemon last ran.
    last_run "daemon.json";
    /// The port and the database that earlier daemons had.
    history "daemon-history.json";
    /// What `install` did.
    installed "installed.json";
    /// The project files that the owner has trusted.
    trusted_projects "trusted-projects.json";
    device "device";
    /// The hub that this home is paired with, and the device's credential.
    pairing "pairing.json";
    hub_authority "hub-ca.pem";
    /// The signed wakes that have been used.
    seen_wakes "wakes.json";
    /// A page that redirects a browser to the latest sign-in link.
    sign_in_page "sign-in.html";
    /// Locked by the `start` that is pairing this home.
    pairing_lock "pairing.lock";
    /// The owner's own guide, which this home's hub serves.
    skill "skill.md";
    /// The guide that a paired machine's hub serves.
    hub_skill "hub-skill.md";
    /// When the registry was last asked for a newer version, and what it said.
    update_check "update-check.json";
}

impl Home {
    /// Returns the home at `given`, or else at `~/.crewline`.
    pub fn locate(given: Option<PathBuf>) -> Result<Self> {
        let given = given.filter(|path| !path.as_os_str().is_empty());
        let path = given.or_else(Self::default_path).ok_or_else(|| {
            Error::new(Code::FileError, "there is no home folder").hint("Set CREWLINE_HOME.")
        })?;
        std::path::absolute(&path).map(Self).map_err(|cause| Error::file("find", &path, cause))
    }

    fn default_path() -> Option<PathBuf> {
        Some(std::env::home_dir()?.join(".crewline"))
    }

    /// Whether this is the default home, `~/.crewline`.
    pub fn is_default(&self) -> bool {
        Self::default_path().as_ref() == Some(&self.0)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    /// The folder that holds the copy of a packaged binary.
    pub fn program(&self) -> PathBuf {
        self.0.join("program")
    }

    /// A folder of [`Signs`](signs::Signs).
    pub(crate) fn seen(&self) -> PathBuf {
        self.0.join("seen")
    }

    /// The folder of every runner's state.
    pub(crate) fn runs(&self) -> PathBuf {
        self.0.join("runs")
    }

    /// The folder of conversation records, briefings and snapshots.
    pub(crate) fn activity(&self) -> PathBuf {
        self.0.join("activity")
    }

    pub(crate) fn bindings(&self) -> PathBuf {
        self.0.join("bindings")
    }

    /// The tokens that `connect` keeps out of clients' files.
    pub(crate) fn connections(&self) -> PathBuf {
        self.0.join("connections")
    }

    pub(crate) fn worktrees(&self) -> PathBuf {
        self.0.join("worktrees")
    }

    /// Makes the folder if need be, and keeps other users out of it.
    pub fn create(&self) -> Result<()> {
        let is_new = !self.0.exists();
        make_private(&self.0)?;
        if is_new { write_private(&self.0.join(".gitignore"), IGNORE_ALL) } else { Ok(()) }
    }

    /// Deletes Crewline's own files, and the folder if nothing else is in it.
    pub fn delete(&self) -> Result<()> {
        for name in Self::FILES.iter().chain(&["data.db-wal", "data.db-shm", "data.db-lock"]) {
            let path = self.0.join(name);
            match fs::remove_file(&path) {
                Err(cause) if cause.kind() != std::io::ErrorKind::NotFound => {
                    return Err(Error::file("delete", &path, cause));
                }
                _ => {}
            }
        }
        // Worktrees stay, since they hold work.
        [self.runs(), self.activity(), self.bindings(), self.connections()]
            .iter()
            .try_for_each(|dir| remove_all(dir))?;
        let ignore = self.0.join(".gitignore");
        let has_worktrees = self.worktrees().exists();
        if !has_worktrees && fs::read_to_string(&ignore).is_ok_and(|text| text == IGNORE_ALL) {
            fs::remove_file(&ignore).map_err(|cause| Error::file("delete", &ignore, cause))?;
        }
        remove_all(&self.seen())?;
        // This fails, as intended, if the user keeps other files here.
        let _ = fs::remove_dir(&self.0);
        Ok(())
    }

    /// Returns the device id from the pairing, or else this home's own id, if it has one yet.
    pub fn known_device_id(&self) -> Result<Option<DeviceId>> {
        if let Some(pairing) = Pairing::load(self)? {
            return Ok(Some(pairing.device));
        }
        let path = self.device();
        let parse = |text: String| {
            DeviceId::parse(&text).ok_or_else(|| Error::file("read", &path, "it holds no id"))
        };
        read_optional(&path)?.map(parse).transpose()
    }

    /// This machine's id, made on first use.
    pub(crate) fn device_id(&self) -> Result<DeviceId> {
        if let Some(known) = self.known_device_id()? {
            return Ok(known);
        }
        let device = DeviceId(fastrand::i64(1..));
        write_private(&self.device(), &format!("{device}\n"))?;
        Ok(device)
    }
}
