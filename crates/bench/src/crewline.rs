//! A Crewline daemon in its own home, and the ways to call it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Duration;

use crewline_rig::Connection;
use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::messenger::Messenger;
use crate::process::{self, TIMEOUT};
use crate::{Programs, Result, sandbox, timing};

/// Enough sends to take the write-ahead log past a checkpoint.
const WARMING_SENDS: usize = 2000;

pub struct Daemon {
    program: PathBuf,
    home: TempDir,
    child: Child,
    url: String,
}

impl Daemon {
    pub fn fresh(programs: &Programs) -> Result<Self> {
        Self::start(programs, &[])
    }

    /// Starts two daemons on one database, and warms their query plans and connections.
    pub fn replicas(programs: &Programs, database: &str) -> Result<[Self; 2]> {
        let start = || Self::start(programs, &["--db", database]);
        Ok([start()?.warmed()?, start()?.warmed()?])
    }

    fn start(programs: &Programs, flags: &[&str]) -> Result<Self> {
        let (program, home) = (programs.crewline.clone(), sandbox::new_folder()?);
        let errors = home.path().join("stderr");
        let child = Command::new(&program)
            .args(["daemon", "--port", "0"])
            .args(flags)
            .env("CREWLINE_HOME", home.path())
            .stdout(Stdio::null())
            .stderr(File::create(&errors)?)
            .spawn()?;
        let mut daemon = Self { program, home, child, url: String::new() };
        daemon.url = process::until("the daemon to serve", || {
            if daemon.child.try_wait()?.is_some() {
                return Err(format!("the daemon ended: {}", fs::read_to_string(&errors)?).into());
            }
            Ok(daemon.run(&["status"])?["url"].as_str().map(str::to_owned))
        })?;
        Ok(daemon)
    }

    /// A daemon whose write-ahead log has stopped growing, like that of [`crate::sqlite::Sqlite`].
    pub fn warm(programs: &Programs) -> Result<Self> {
        Self::fresh(programs)?.warmed()
    }

    fn warmed(self) -> Result<Self> {
        let mut connection = self.connect("warm-up")?;
        for number in 0..WARMING_SENDS {
            connection.call("send_message", &json!({"to": "me", "body": timing::body(number)}))?;
        }
        Ok(self)
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// A connection as the agent `name`, which is made if it is new.
    pub fn connect(&self, name: &str) -> Result<Connection> {
        self.connect_in("bench", name)
    }

    pub fn connect_in(&self, team: &str, name: &str) -> Result<Connection> {
        self.connect_with(&self.token(&[name, "--team", team])?)
    }

    pub fn connect_as_owner(&self) -> Result<Connection> {
        self.connect_with(fs::read_to_string(self.home.path().join("token"))?.trim())
    }

    pub fn connect_with(&self, token: &str) -> Result<Connection> {
        Ok(Connection::open(&self.url, token)?)
    }

    pub fn home(&self) -> &Path {
        self.home.path()
    }

    pub fn database(&self) -> PathBuf {
        self.home.path().join("data.db")
    }

    /// Waits until the hub has indexed all mail for search. Fails if indexing stops making
    /// progress.
    pub fn wait_for_index(&self) -> Result<()> {
        let (mut owner, mut left) = (self.connect_as_owner()?, f64::MAX);
        while left > 0.0 {
            left = process::until("more mail to be indexed", || {
                thread::sleep(Duration::from_millis(500));
                Ok(owner.metric("crewline_unindexed_messages")?.filter(|now| *now < left))
            })?;
        }
        Ok(())
    }

    /// Returns the resident memory in MiB. `smaps_rollup` counts each page, whereas `status`
    /// estimates.
    pub fn resident(&self) -> Result<f64> {
        process::mebibytes(&format!("/proc/{}/smaps_rollup", self.pid()), "Rss")
    }

    pub fn resident_after_a_minute(&self) -> Result<f64> {
        thread::sleep(Duration::from_secs(60));
        self.resident()
    }

    pub fn shell(&self) -> Result<Shell<'_>> {
        Ok(Shell { daemon: self, receiver_token: self.token(&["receiver"])? })
    }

    fn token(&self, args: &[&str]) -> Result<String> {
        Ok(self.run(&[&["token"], args].concat())?["token"]
            .as_str()
            .ok_or("no token was given")?
            .to_owned())
    }

    pub fn run(&self, args: &[&str]) -> Result<Value> {
        Ok(process::run(&mut self.command(args))?.parse()?)
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        command.arg("--json").args(args).env("CREWLINE_HOME", self.home.path());
        command
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        if matches!(self.child.try_wait(), Ok(None)) {
            // SIGKILL would leave the daemon's socket behind if the socket is outside the home.
            let _ = kill_process(Pid::from_child(&self.child), Signal::TERM);
            let _ = self.child.wait();
        }
    }
}

/// The owner's shell, which sends with no token, and an agent that receives with one.
pub struct Shell<'d> {
    daemon: &'d Daemon,
    receiver_token: String,
}

impl Messenger for Shell<'_> {
    fn send(&self, body: &str) -> Command {
        self.daemon.command(&["send", "receiver", body])
    }

    fn receive(&self) -> Command {
        let mut command = self.daemon.command(&["inbox", "--wait", &TIMEOUT.as_secs().to_string()]);
        command.env("CREWLINE_TOKEN", &self.receiver_token);
        command
    }

    fn passed(&self, body: &str, sent: &Value, received: &Value) -> bool {
        // Any other sender would mean that the daemon took the shell for a coding client.
        holds_only(received, sent, body) && received["messages"][0]["from"] == "human"
    }
}

/// Whether `inbox` holds the message for which `sent` is the receipt, and no other.
pub fn holds_only(inbox: &Value, sent: &Value, body: &str) -> bool {
    matches!(messages(inbox), [only] if only["id"] == sent["id"] && only["body"] == body)
}

pub fn messages(inbox: &Value) -> &[Value] {
    inbox["messages"].as_array().map_or(&[], Vec::as_slice)
}
