//! The project file, which says how to set a repository up, how to test it, and what its workers need.
//!
//! The file names commands and grants access, and any agent or cloned repository could have written
//! it. So it is read only from the owner's checkout, and used only once the owner has trusted it.

mod access;
mod caches;
mod command;
mod detect;
mod file;
mod prepare;
mod verify;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use crewline_protocol::ops::to_json;
use crewline_protocol::{Code, Error, Result};
use serde::Serialize;
use sha2::{Digest, Sha256};

pub use self::access::{CommandAccess, Host};
pub use self::caches::cache_folder;
use self::command::Job;
pub use self::command::Outcome;
pub use self::file::{FILE, INCLUDE_FILE, Settings};
pub use self::prepare::{Origin, Preparer};
pub use self::verify::{Verified, Verifier, delete_queue, hooks_in};
use crate::git::worktree::Worktree;
use crate::home::{Home, folder};
use crate::sys::files;

/// The digest of the trusted settings of each checkout.
type Trusted = BTreeMap<String, String>;

#[derive(Serialize)]
pub struct Project {
    /// The top of the owner's checkout.
    pub root: PathBuf,
    pub has_file: bool,
    #[serde(flatten)]
    pub settings: Settings,
    /// A hash of the settings, which identifies what is trusted.
    pub digest: String,
    pub trusted: bool,
}

impl Project {
    /// Reads the project that holds `cwd`. In an agent's worktree, that is the checkout it came from.
    pub fn at(home: &Home, cwd: &Path) -> Result<Self> {
        let root = root_of(home, cwd)?;
        let settings = Settings::read(&root)?;
        let digest = digest(&settings);
        let trusted = load_trusted(home)?.get(&*root.to_string_lossy()) == Some(&digest);
        Ok(Self { has_file: root.join(FILE).exists(), root, settings, digest, trusted })
    }

    /// Writes a project file from what the repository holds. An existing file is never replaced.
    pub fn init(home: &Home, cwd: &Path) -> Result<Self> {
        let root = root_of(home, cwd)?;
        detect::write_file(&root)?;
        Self::at(home, &root)
    }

    /// The setup and the check that [`Self::init`] would write. Either is empty if none fits.
    pub fn suggested_commands(&self) -> (String, String) {
        detect::commands(&self.root)
    }

    /// Trusts these settings until they change, if they are the ones that the owner has `seen`.
    pub fn trust(self, home: &Home, seen: &str) -> Result<()> {
        if self.digest != seen {
            return Err(Error::new(Code::Changed, format!("{FILE} has just changed"))
                .hint("Read it again with `crewline project`."));
        }
        let mut trusted = load_trusted(home)?;
        trusted.insert(self.root.to_string_lossy().into_owned(), self.digest);
        files::save(&home.trusted_projects(), &trusted)
    }

    /// Fails if the project file asks for anything and is not trusted.
    pub fn check_trusted(&self) -> Result<()> {
        if self.trusted
            || (Settings { include: Vec::new(), ..self.settings.clone() }) == Settings::default()
        {
            return Ok(());
        }
        let cause = format!("{} is new or has changed", self.root.join(FILE).display());
        Err(Error::new(Code::ProjectUntrusted, cause))
    }

    /// The settings if they are trusted, and otherwise the defaults.
    pub fn in_force(&self) -> Settings {
        if self.trusted { self.settings.clone() } else { Settings::default() }
    }

    /// Runs the check at the top of the checkout that holds `cwd`.
    pub async fn check(&self, cwd: &Path, host: &Host) -> Result<Outcome> {
        self.check_trusted()?;
        let command = self.settings.check.as_ref().ok_or_else(|| {
            Error::new(Code::InvalidConfig, "the project has no check")
                .hint(format!("Set `check` in {FILE}. `crewline project init` writes that file."))
        })?;
        if self.settings.sandbox {
            let no_sandbox = |error: Error| Error::new(Code::NoSandbox, error.message);
            crate::sandbox::check(&host.vars).await.map_err(no_sandbox)?;
        }
        let worktree = Worktree::containing(&host.home, cwd);
        let top = worktree.as_ref().map_or(&self.root, |worktree| &worktree.path);
        let job = Job {
            name: "check",
            command,
            cwd: top,
            timeout: self.settings.check_timeout(),
            mark: format!("check/{:x}", fastrand::u64(..)),
            sandbox: self.settings.sandbox.then(|| self.sandbox(top, worktree.as_ref(), host)),
        };
        job.run(&host.vars).await
    }
}

fn root_of(home: &Home, cwd: &Path) -> Result<PathBuf> {
    let source = Worktree::containing(home, cwd).map(|worktree| worktree.source);
    source.or_else(|| folder::checkout(cwd)).ok_or_else(|| {
        Error::new(Code::NotARepository, format!("{} is in no Git repository", cwd.display()))
    })
}

fn load_trusted(home: &Home) -> Result<Trusted> {
    Ok(files::load(&home.trusted_projects())?.unwrap_or_default())
}

/// Hashes the parsed settings, so that a change to a comment or to line endings keeps the trust.
fn digest(settings: &Settings) -> String {
    format!("{:x}", Sha256::digest(to_json(settings).to_string()))
}
