//! Running Git to read a checkout.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use crewline_protocol::{Code, Error, Result, limits};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;

use crate::home::folder;
use crate::link::wire::Context;

/// Where the person's Git settings are, and with them their list of ignored files.
pub const VARS: &[&str] = &["HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"];

#[derive(Clone)]
pub struct Git {
    pub top: PathBuf,
    vars: Vec<(&'static str, OsString)>,
}

pub struct Ran {
    pub code: Option<i32>,
    /// Cut off just past the most that a message holds.
    pub output: Vec<u8>,
    complaint: String,
}

impl Git {
    pub fn new(top: &Path, context: &Context) -> Self {
        let var = |name| context.var(name).map(OsString::from).or_else(|| std::env::var_os(name));
        let vars = VARS.iter().chain(&["PATH"]).filter_map(|&name| Some((name, var(name)?)));
        Self { top: top.to_owned(), vars: vars.collect() }
    }

    /// In a repository of dotfiles, all of the person's secrets are new files that nothing ignores.
    pub fn holds_the_home(&self) -> bool {
        let home = self.vars.iter().find(|(name, _)| *name == "HOME");
        home.is_some_and(|(_, home)| folder::resolved(home.as_ref()).starts_with(&self.top))
    }

    pub fn in_checkout(&self, top: &Path) -> Self {
        Self { top: top.to_owned(), ..self.clone() }
    }

    pub fn with_var(mut self, name: &'static str, value: impl Into<OsString>) -> Self {
        self.vars.push((name, value.into()));
        self
    }

    pub async fn run(&self, args: &[impl AsRef<OsStr>]) -> Result<Ran> {
        let mut child = Command::new("git")
            .args(["--literal-pathspecs", "--no-optional-locks"])
            // The first is a program that a repository can name, and the second writes to `.git`.
            .args(["-c", "core.fsmonitor=false", "-c", "core.splitIndex=false"])
            .args(["-c", "core.quotePath=false"])
            .args(args)
            .current_dir(&self.top)
            .env_clear()
            .envs(self.vars.iter().cloned())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .map_err(|cause| refused(format!("cannot run git: {cause}")).hint("Install Git."))?;
        let (output, complaint) =
            tokio::join!(read_pipe(child.stdout.take()), read_pipe(child.stderr.take()));
        let code = child.wait().await.map_err(Error::internal)?.code();
        Ok(Ran { code, output: output?, complaint: String::from_utf8_lossy(&complaint?).into() })
    }

    /// The one line that a command prints, or `None` if it finds nothing.
    pub async fn line(&self, args: &[&str]) -> Result<Option<String>> {
        let ran = self.run(args).await?;
        if ran.code == Some(1) {
            return Ok(None);
        }
        Ok(Some(String::from_utf8_lossy(&ran.ok()?).trim_end_matches('\n').to_owned()))
    }
}

impl Ran {
    pub fn ok(self) -> Result<Vec<u8>> {
        match self.code {
            Some(0) => Ok(self.output),
            _ => Err(refused(format!("git failed: {:.500}", self.complaint.trim()))
                .hint("See whether `git status` works in that folder.")),
        }
    }
}

/// Closing the pipe early ends a Git that has more to say.
async fn read_pipe(pipe: Option<impl AsyncRead + Unpin>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        let mut limited = pipe.take(limits::BODY_BYTES as u64 + 1);
        limited.read_to_end(&mut bytes).await.map_err(Error::internal)?;
    }
    Ok(bytes)
}

/// The error for an attachment that cannot be read, or may not be.
pub fn refused(cause: impl Into<String>) -> Error {
    Error::new(Code::AttachmentRefused, cause)
}
