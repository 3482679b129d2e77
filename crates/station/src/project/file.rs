//! Reading `.crewline.toml` and `.worktreeinclude`.

use std::path::{Component, Path, PathBuf};
use std::time::Duration;

use crewline_protocol::{Code, Error, Result, limits, parse_duration};
use serde::Serialize;
use toml_edit::{Document, Item};

use crate::sys::files::{read_optional, split_mark};
use crate::sys::process::{Vars, var};

pub const FILE: &str = ".crewline.toml";
/// A list of ignored files to copy into worktrees, which other tools read too.
pub const INCLUDE_FILE: &str = ".worktreeinclude";
const MAX_FILE_BYTES: u64 = 64 << 10;
const DEFAULT_CHECK_TIMEOUT_S: u64 = 30 * 60;

/// What a project asks for. Fields that are not set are left out of its JSON, and so of its digest.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Settings {
    /// The shell command to run in each new worktree.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub setup: Option<String>,
    /// The shell command that tests the project.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub check_timeout_s: Option<u64>,
    /// The ignored files to copy, as paths or globs from the top of the repository.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub copy: Vec<String>,
    /// The patterns of `.worktreeinclude`, in the syntax of `.gitignore`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub include: Vec<String>,
    /// Whether the check and workers' commands may use the network.
    pub network: bool,
    /// More paths that they may write to. Each is absolute or begins with `~/`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub writable: Vec<String>,
    /// Whether Crewline runs an agent's code in its sandbox.
    pub sandbox: bool,
}

impl Default for Settings {
    fn default() -> Self {
        let (setup, check, check_timeout_s, copy, include, network, writable) = Default::default();
        Self { setup, check, check_timeout_s, copy, include, network, writable, sandbox: true }
    }
}

impl Settings {
    pub(super) fn read(root: &Path) -> Result<Self> {
        let path = root.join(FILE);
        let mut settings = parse(&read(&path)?).map_err(|(line, cause)| {
            Error::new(Code::InvalidConfig, format!("{}, line {line}: {cause}", path.display()))
                .hint("Correct the file. docs/guides/project.md lists its keys.")
        })?;
        let patterns = read(&root.join(INCLUDE_FILE))?;
        let patterns = patterns.lines().map(str::trim_end);
        settings.include =
            patterns.filter(|it| !it.is_empty() && !it.starts_with('#')).map(Into::into).collect();
        Ok(settings)
    }

    pub fn check_timeout(&self) -> Duration {
        Duration::from_secs(self.check_timeout_s.unwrap_or(DEFAULT_CHECK_TIMEOUT_S))
    }

    pub(super) fn writable_paths(&self, vars: &Vars) -> Vec<PathBuf> {
        let expand = |path: &String| match path.strip_prefix("~/") {
            Some(rest) => Some(Path::new(var(vars, "HOME")?).join(rest)),
            None => Some(path.into()),
        };
        self.writable.iter().filter_map(expand).collect()
    }

    /// Returns everything to copy, in the syntax of `.gitignore`.
    pub(super) fn patterns(&self) -> Vec<String> {
        let from_the_top = |path: &String| format!("/{}", path.trim_start_matches("./"));
        self.include.iter().cloned().chain(self.copy.iter().map(from_the_top)).collect()
    }
}

/// Reads a small text file. A missing file is empty.
fn read(path: &Path) -> Result<String> {
    if path.metadata().is_ok_and(|it| !it.is_file() || it.len() > MAX_FILE_BYTES) {
        return Err(Error::file("read", path, "it is not a file of at most 64 KiB"));
    }
    Ok(split_mark(&read_optional(path)?.unwrap_or_default()).1.to_owned())
}

/// Parses a project file. An error has a line number and a cause.
fn parse(text: &str) -> Result<Settings, (usize, String)> {
    let line_at = |span: Option<std::ops::Range<usize>>| {
        1 + text.bytes().take(span.map_or(0, |it| it.start)).filter(|it| *it == b'\n').count()
    };
    let document =
        Document::parse(text).map_err(|it| (line_at(it.span()), it.message().to_owned()))?;
    let mut settings = Settings::default();
    for (name, item) in document.iter() {
        let parsed = match name {
            "setup" => command(item).map(|it| settings.setup = it),
            "check" => command(item).map(|it| settings.check = it),
            "check_timeout" => seconds(item).map(|it| settings.check_timeout_s = Some(it)),
            "copy" => paths(item, inside_repository).map(|it| settings.copy = it),
            "network" => switch(item).map(|it| settings.network = it),
            "writable" => paths(item, absolute).map(|it| settings.writable = it),
            "sandbox" => switch(item).map(|it| settings.sandbox = it),
            _ => Err(
                "is no key. The keys are setup, check, check_timeout, copy, network, writable and sandbox",
            ),
        };
        let line = line_at(document.key(name).and_then(|key| key.span()));
        parsed.map_err(|cause| (line, format!("`{name:.40}` {cause}")))?;
    }
    Ok(settings)
}

fn command(item: &Item) -> Result<Option<String>, &'static str> {
    let command = item.as_str().ok_or("must be a command in quotes")?.trim();
    // A file that was saved on Windows has these within a string of several lines.
    Ok((!command.is_empty()).then(|| command.replace("\r\n", "\n")))
}

fn switch(item: &Item) -> Result<bool, &'static str> {
    item.as_bool().ok_or("must be true or false, without quotes")
}

fn seconds(item: &Item) -> Result<u64, &'static str> {
    let text = item.as_str().map(str::to_owned).or(item.as_integer().map(|it| it.to_string()));
    let time = text.and_then(|text| parse_duration(&text)).filter(|it| *it <= limits::MAX_WAIT);
    time.map(|it| it.as_secs())
        .filter(|it| *it > 0)
        .ok_or("must be a time from 1s to 24h, such as \"30m\"")
}

fn paths(
    item: &Item,
    check: fn(&str) -> Result<(), &'static str>,
) -> Result<Vec<String>, &'static str> {
    const NOT_A_LIST: &str = "must be a list of paths in quotes, such as [\"a\", \"b\"]";
    let path = |value: &toml_edit::Value| {
        let path = value.as_str().filter(|it| !it.is_empty()).ok_or(NOT_A_LIST)?;
        check(path).map(|()| path.to_owned())
    };
    item.as_array().ok_or(NOT_A_LIST)?.iter().map(path).collect()
}

fn inside_repository(path: &str) -> Result<(), &'static str> {
    let is_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    let is_valid = Path::new(path).components().all(is_inside) && !path.starts_with("~/");
    is_valid.then_some(()).ok_or("can only hold paths within the repository, from its top")
}

fn absolute(path: &str) -> Result<(), &'static str> {
    let is_valid = path.starts_with('/') || path.starts_with("~/");
    is_valid
        .then_some(())
        .ok_or("can only hold paths that begin with / or ~/. The checkout is always writable")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mistakes_give_their_line_and_cause() {
        for (text, line, cause) in [
            ("# Ours\n\nsetpu = 'a'", 3, "`setpu` is no key"),
            ("copy = []\nsetup = ['a']", 2, "`setup` must be a command"),
            ("copy = '.env'", 1, "must be a list"),
            ("\ncopy = ['../other/.env']", 2, "within the repository"),
            ("copy = ['/etc/passwd']", 1, "within the repository"),
            ("copy = []\nsetup = npm ci", 2, "quoted"),
            ("network = 'true'", 1, "without quotes"),
            ("check_timeout = '5 days'", 1, "must be a time"),
            ("writable = ['../shared']", 1, "begin with / or ~/"),
        ] {
            let error = parse(text).unwrap_err();
            assert!(error.0 == line && error.1.contains(cause), "{text}: {error:?}");
        }
    }

    #[test]
    fn files_saved_on_windows_give_the_same_settings() {
        let read = |save: fn(&str) -> String| {
            let root = tempfile::tempdir().unwrap();
            std::fs::write(
                root.path().join(FILE),
                save("setup = \"\"\"\na\nb\n\"\"\"\ncopy = ['.env']\n"),
            )
            .unwrap();
            std::fs::write(root.path().join(INCLUDE_FILE), save("*.local\n# Keys\n\n")).unwrap();
            Settings::read(root.path()).unwrap()
        };
        let plain = read(str::to_owned);
        assert_eq!(plain.patterns(), ["*.local", "/.env"]);
        assert_eq!(read(|text| format!("\u{feff}{}", text.replace('\n', "\r\n"))), plain);
    }
}
