//! Runs hcom, the most similar tool, in its own folder.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::messenger::Messenger;
use crate::process::{self, TIMEOUT};
use crate::{Programs, Result, sandbox};

pub struct Hcom {
    program: PathBuf,
    folder: TempDir,
}

impl Hcom {
    pub fn start(programs: &Programs) -> Result<Self> {
        let hcom = Self { program: programs.hcom.clone(), folder: sandbox::new_folder()? };
        // These files tell hcom that it has just checked for updates, so that it does not check
        // again.
        let flags = hcom.folder.path().join(".tmp/flags");
        fs::create_dir_all(&flags)?;
        for flag in ["update_check", "update_check.attempt"] {
            fs::write(flags.join(flag), "")?;
        }
        for name in ["sender", "receiver"] {
            process::run(&mut hcom.command(&["start", "--as", name]))?;
        }
        Ok(hcom)
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(&self.program);
        command.args(args).env("HCOM_DIR", self.folder.path());
        command
    }
}

impl Messenger for Hcom {
    fn send(&self, body: &str) -> Command {
        self.command(&["send", "@receiver", "--name", "sender", "--json", "--", body])
    }

    fn receive(&self) -> Command {
        self.command(&["listen", &TIMEOUT.as_secs().to_string(), "--name", "receiver", "--json"])
    }

    fn passed(&self, body: &str, sent: &Value, received: &Value) -> bool {
        sent["delivered_to"] == json!(["receiver"])
            && received["event_id"] == sent["event_id"]
            && received["from"] == "sender"
            && received["text"] == body
    }
}
