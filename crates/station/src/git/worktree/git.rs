//! Running Git on a worktree, with no hook and with only the variables that it needs.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::process::{Output, Stdio};

use crewline_protocol::{Code, Error, Result, first_words};
use tokio::io::AsyncWriteExt;
use tokio::process::Command;

use crate::sys::process::{RUN_VAR, Vars};

pub struct Git<'a> {
    cwd: &'a Path,
    vars: &'a Vars,
    options: Vec<OsString>,
    index: Option<&'a Path>,
    has_all_vars: bool,
    is_offline: bool,
}

/// Whether a variable can change Git's settings, and with them its ignore rules.
pub fn is_git_setting(name: &str) -> bool {
    ["HOME", "XDG_CONFIG_HOME"].contains(&name) || name.starts_with("GIT_CONFIG_")
}

impl<'a> Git<'a> {
    /// Runs Git in one of the user's own checkouts, whose `.git` can be trusted.
    pub fn at(cwd: &'a Path, vars: &'a Vars) -> Self {
        Self { cwd, vars, options: Vec::new(), index: None, has_all_vars: false, is_offline: false }
    }

    pub fn in_checkout(top: &'a Path, git_dir: &Path, vars: &'a Vars) -> Self {
        let options = vec!["--git-dir".into(), git_dir.into(), "--work-tree=.".into()];
        Self { options, ..Self::at(top, vars) }
    }

    pub fn in_git_dir(git_dir: &'a Path, vars: &'a Vars) -> Self {
        Self { options: vec!["--git-dir=.".into()], ..Self::at(git_dir, vars) }
    }

    /// Uses another index file, if one is given.
    pub fn with_index(self, index: Option<&'a Path>) -> Self {
        Self { index, ..self }
    }

    /// Passes all of the caller's variables on, as the program that signs a commit needs.
    pub fn with_all_vars(self) -> Self {
        Self { has_all_vars: true, ..self }
    }

    /// Forbids fetching, which a partial clone does by itself, with a program that its settings name.
    pub fn offline(self) -> Self {
        Self { is_offline: true, ..self }
    }

    pub async fn text(&self, args: &[impl AsRef<OsStr> + Sync]) -> Result<String> {
        Ok(as_text(&self.bytes(args, &[]).await?))
    }

    pub async fn lines(&self, args: &[impl AsRef<OsStr> + Sync]) -> Result<Vec<String>> {
        Ok(self.text(args).await?.lines().map(str::to_owned).collect())
    }

    /// Runs a command that exits with 1 when it finds nothing, and returns `None` in that case.
    pub async fn find(&self, args: &[impl AsRef<OsStr> + Sync]) -> Result<Option<String>> {
        Ok(self.find_bytes(args).await?.map(|output| as_text(&output)))
    }

    pub async fn find_bytes(&self, args: &[impl AsRef<OsStr> + Sync]) -> Result<Option<Vec<u8>>> {
        let output = self.run(args, &[]).await?;
        if output.status.code() == Some(1) { Ok(None) } else { succeeded(output).map(Some) }
    }

    /// Runs a command that has `-z`, and returns the paths that it prints.
    pub async fn paths(&self, args: &[impl AsRef<OsStr> + Sync]) -> Result<Vec<PathBuf>> {
        Ok(entries(&self.bytes(args, &[]).await?).map(as_path).collect())
    }

    /// Runs a command that has `-z --stdin` with `paths` as input, since arguments have a size
    /// limit.
    pub async fn with_paths(&self, args: &[&str], paths: &[PathBuf]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let mut input = Vec::new();
        for path in paths {
            input.extend(path.as_os_str().as_bytes());
            input.push(0);
        }
        self.bytes(args, &input).await.map(drop)
    }

    pub async fn bytes(&self, args: &[impl AsRef<OsStr> + Sync], input: &[u8]) -> Result<Vec<u8>> {
        succeeded(self.run(args, input).await?)
    }

    pub async fn run(&self, args: &[impl AsRef<OsStr> + Sync], input: &[u8]) -> Result<Output> {
        let cannot_run =
            |cause| failed(&format!("it cannot be run in {}: {cause}", self.cwd.display()));
        let mut child = Command::new("git")
            .args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"])
            .args(["-c", "gc.auto=0", "-c", "maintenance.auto=false", "--no-optional-locks"])
            .args(&self.options)
            .args(args)
            .current_dir(self.cwd)
            .env_clear()
            .envs(self.vars.iter().filter(|(name, _)| {
                is_needed(name) || self.has_all_vars && !name.starts_with("GIT_")
            }))
            .envs(self.index.map(|index| ("GIT_INDEX_FILE", index)))
            .envs(self.is_offline.then_some(("GIT_ALLOW_PROTOCOL", "")))
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .kill_on_drop(true)
            .spawn()
            .map_err(cannot_run)?;
        let stdin = child.stdin.take();
        let write = async {
            if let Some(mut stdin) = stdin {
                // If Git has exited, its own message says why.
                let _ = stdin.write_all(input).await;
            }
        };
        tokio::join!(write, child.wait_with_output()).1.map_err(cannot_run)
    }
}

fn is_needed(name: &str) -> bool {
    [RUN_VAR, "PATH", "TMPDIR", "TZ"].contains(&name)
        || is_git_setting(name)
        || name.starts_with("GIT_AUTHOR_")
        || name.starts_with("GIT_COMMITTER_")
}

pub fn succeeded(output: Output) -> Result<Vec<u8>> {
    match as_text(&output.stderr) {
        _ if output.status.success() => Ok(output.stdout),
        message if message.is_empty() => Err(failed(&output.status.to_string())),
        message => Err(failed(&message)),
    }
}

fn failed(cause: &str) -> Error {
    Error::new(Code::GitFailed, format!("git failed: {}", first_words(cause, 300)))
}

fn as_text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).trim_end().to_owned()
}

/// The entries that a command prints when it is given `-z`.
pub fn entries(output: &[u8]) -> impl Iterator<Item = &[u8]> {
    output.split(|byte| *byte == 0).filter(|entry| !entry.is_empty())
}

/// Converts bytes to a path without decoding, since file names need not be UTF-8.
pub fn as_path(bytes: &[u8]) -> PathBuf {
    OsStr::from_bytes(bytes).into()
}

/// A pathspec with `magic`, such as `:(literal)`.
pub fn pathspec(magic: &str, path: &Path) -> OsString {
    [OsStr::new(magic), path.as_os_str()].join(OsStr::new(""))
}

/// One entry of the index.
pub struct IndexEntry {
    pub path: PathBuf,
    pub object: String,
    pub is_submodule: bool,
    /// 0, or in a conflict 1 for the base, 2 for this branch and 3 for the other.
    pub stage: u8,
    /// Whether it is marked `assume-unchanged` or `skip-worktree`, so `git status` hides its edits.
    pub is_unwatched: bool,
}

impl Git<'_> {
    pub async fn index(&self) -> Result<Vec<IndexEntry>> {
        let output = self.bytes(&["ls-files", "-z", "-v", "--stage"], &[]).await?;
        Ok(entries(&output).filter_map(IndexEntry::parse).collect())
    }
}

impl IndexEntry {
    fn parse(entry: &[u8]) -> Option<Self> {
        let tab = entry.iter().position(|byte| *byte == b'\t')?;
        let mut fields = str::from_utf8(&entry[..tab]).ok()?.split(' ');
        let (tag, mode) = (fields.next()?, fields.next()?);
        Some(Self {
            path: as_path(&entry[tab + 1..]),
            object: fields.next()?.to_owned(),
            is_submodule: mode == "160000",
            stage: fields.next()?.parse().ok()?,
            is_unwatched: ["h", "s", "S"].contains(&tag),
        })
    }
}
