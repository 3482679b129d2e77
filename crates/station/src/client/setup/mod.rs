//! How Crewline is put into a client's settings, and editors for each format of settings file.

pub mod guide;
mod json_entry;
pub mod json_list;
pub mod plugin;
pub mod servers;
pub mod simple;
pub mod toml_entry;
pub mod turn_vars;
pub mod yaml_entry;

use std::path::{Path, PathBuf};

use crewline_protocol::ops::{OpName, ToolSet};
use crewline_protocol::{Code, Error, Result};

use self::servers::Servers;
use super::checks::{Check, CheckContext};
use crate::home::Home;
use crate::sys::files::read_optional;
use crate::sys::process::{Info, Vars};

/// How Crewline is put into one client.
pub struct Setup {
    pub config_dir: fn(&Vars) -> Option<PathBuf>,
    /// Returns the edits that install Crewline. The draft already removes any entry that `connect`
    /// wrote.
    pub with_crewline: fn(&Path, &Installer, &Draft) -> Result<Vec<FileEdit>>,
    pub without_crewline: fn(&Path, &Vars, WasMade) -> Result<Vec<FileEdit>>,
    pub servers: Servers,
    /// A file that every install writes. Its time shows whether a window is older than the install.
    pub marker: Option<fn(&Path) -> PathBuf>,
    pub is_window: fn(&Info) -> bool,
    /// Runs `doctor`'s checks that are specific to this client.
    pub examine: fn(&CheckContext) -> Vec<Check>,
}

/// The facts about this Crewline and its user that an install needs.
pub struct Installer {
    pub home: Home,
    /// The path by which clients are to run Crewline.
    pub program: String,
    /// The person's variables, which say where each client keeps its settings.
    pub vars: Vars,
}

impl Installer {
    /// The arguments with which a client is to run one of Crewline's commands.
    pub fn args(&self, command: &str) -> Vec<String> {
        let home = (!self.home.is_default())
            .then(|| ["--home".into(), self.home.path().to_string_lossy().into()]);
        [command.to_owned()].into_iter().chain(home.into_iter().flatten()).collect()
    }

    /// The shell command with which a client is to run Crewline's hook.
    pub fn hook_command(&self) -> String {
        let words = [self.program.clone()].into_iter().chain(self.args("hook"));
        Vec::from_iter(words.map(|word| crate::util::shell_word(&word))).join(" ")
    }

    pub fn on_path(&self, program: &str) -> Option<PathBuf> {
        crate::sys::files::on_path(self.vars.get("PATH")?, program)
    }
}

/// A file's path and its desired contents. `None` means that the file should not exist.
pub type FileEdit = (PathBuf, Option<String>);

/// Pending edits to a client's files, so that one edit can build on another.
#[derive(Default)]
pub struct Draft {
    pub files: Vec<FileEdit>,
    /// The file that will hold a token, and so must be private.
    pub private: Option<PathBuf>,
    /// The files whose only edit takes out the install or connection that this draft replaces.
    pub cleanups: Vec<PathBuf>,
}

impl Draft {
    pub fn read(&self, path: &Path) -> Result<Option<String>> {
        match self.files.iter().find(|(it, _)| it == path) {
            Some((_, text)) => Ok(text.clone()),
            None => read_optional(path),
        }
    }

    pub fn extend(&mut self, wanted: impl IntoIterator<Item = FileEdit>) {
        for (path, text) in wanted {
            self.files.retain(|(it, _)| *it != path);
            self.cleanups.retain(|it| *it != path);
            self.files.push((path, text));
        }
    }

    /// Marks the edits so far as cleanups. Editing one of those files again unmarks it.
    pub fn mark_as_cleanups(&mut self) {
        self.cleanups = self.files.iter().map(|(path, _)| path.clone()).collect();
    }
}

/// Says whether Crewline made a file. A relative path is from the client's folder.
pub type WasMade<'a> = &'a dyn Fn(&Path) -> bool;

/// The text that marks a file as written entirely by Crewline.
pub const SIGNATURE: &str = "Written by `crewline install`.";

/// Whether Crewline wrote a file. `None` if the file does not exist.
pub fn is_signed(path: &Path) -> Result<Option<bool>> {
    Ok(read_optional(path)?.map(|text| text.contains(SIGNATURE)))
}

/// Returns the edits that remove `files`, if Crewline wrote the last of them. That one is removed last,
/// since it identifies the others.
pub fn without_signed(dir: &Path, files: &[&str]) -> Result<Vec<FileEdit>> {
    let is_ours = is_signed(&dir.join(files.last().unwrap_or(&"")))? == Some(true);
    Ok(files.iter().filter(|_| is_ours).map(|file| (dir.join(file), None)).collect())
}

pub fn refuse_unsigned(path: &Path) -> Result<()> {
    if is_signed(path)? == Some(false) {
        let cause = format!("{} was not written by `install`", path.display());
        return Err(Error::new(Code::ForeignEntry, cause));
    }
    Ok(())
}

/// The tools that a model may call without asking. None starts a writer, stops an agent, lands work
/// or reads another conversation.
pub fn granted_tools() -> impl Iterator<Item = OpName> {
    let tools = OpName::tools(&[ToolSet::Core, ToolSet::Workers, ToolSet::Tasks, ToolSet::Review]);
    tools.filter(|op| {
        !matches!(
            op,
            OpName::SpawnAgent | OpName::StopAgent | OpName::Land | OpName::ReadTranscript
        )
    })
}
