//! Running Git to read a checkout.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::Stdio;

use crewline_protocol::{Code, Error, Result, limits};
use tokio::io::{AsyncRead, AsyncReadExt};
use tokio::process::Command;

use crate::home::folder;
use crate::link::wire::Context;

/// The variables that locate the user's Git settings, including their global ignore rules.
pub const VARS: &[&str] = &["HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"];

#[derive(Clone)]
pub struct Git {
    pub top: PathBuf,
    vars: Vec<(&'static str, OsString)>,
}

pub struct GitOutput {
    pub code: Option<i32>,
    /// Standard output, truncated to one byte more than the message size limit.
    pub output: Vec<u8>,
    stderr: String,
}

impl Git {
    pub fn new(top: &Path, context: &Context) -> Self {
        let var = |name| context.var(name).map(OsString::from).or_else(|| std::env::var_os(name));
        let vars = VARS.iter().chain(&["PATH"]).filter_map(|&name| Some((name, var(name)?)));
        Self { top: top.to_owned(), vars: vars.collect() }
    }

    /// Whether the checkout contains the user's home folder, as a dotfiles repository does. All of
    /// the user's secrets are then untracked files that no rule ignores.
    pub fn contains_home(&self) -> bool {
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

    pub async fn run(&self, args: &[impl AsRef<OsStr>]) -> Result<GitOutput> {
        let mut child = Command::new("git")
            .args(["--literal-pathspecs", "--no-optional-locks"])
            // `fsmonitor` runs a program that the repository names, and `splitIndex` writes to
            // `.git`.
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
        let (output, stderr) =
            tokio::join!(read_pipe(child.stdout.take()), read_pipe(child.stderr.take()));
        let code = child.wait().await.map_err(Error::internal)?.code();
        Ok(GitOutput { code, output: output?, stderr: String::from_utf8_lossy(&stderr?).into() })
    }

    /// Returns the single line that a command prints, or `None` if it exits with 1.
    pub async fn line(&self, args: &[&str]) -> Result<Option<String>> {
        let ran = self.run(args).await?;
        if ran.code == Some(1) {
            return Ok(None);
        }
        Ok(Some(String::from_utf8_lossy(&ran.ok()?).trim_end_matches('\n').to_owned()))
    }
}

impl GitOutput {
    pub fn ok(self) -> Result<Vec<u8>> {
        match self.code {
            Some(0) => Ok(self.output),
            _ => Err(refused(format!("git failed: {:.500}", self.stderr.trim()))
                .hint("See whether `git status` works in that folder.")),
        }
    }
}

/// Reads a pipe up to the size limit. Closing the pipe then ends Git if it has more output.
async fn read_pipe(pipe: Option<impl AsyncRead + Unpin>) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    if let Some(pipe) = pipe {
        let mut limited = pipe.take(limits::BODY_BYTES as u64 + 1);
        limited.read_to_end(&mut bytes).await.map_err(Error::internal)?;
    }
    Ok(bytes)
}

/// Builds the error for an attachment that is unreadable or not allowed.
pub fn refused(cause: impl Into<String>) -> Error {
    Error::new(Code::AttachmentRefused, cause)
}
