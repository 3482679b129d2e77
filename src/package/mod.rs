//! The npm or PyPI package that this binary came in.
//!
//! Every package holds the same binary, as `bin/crewline`, and a label file that identifies the
//! package.

pub mod copy;
pub mod updates;

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

/// The label's path, relative to the folder that holds `bin`.
const LABEL: &str = "share/crewline/label.json";

#[derive(Clone, Serialize, Deserialize)]
pub struct Label {
    pub version: String,
    /// `None` in the home's copy of a build from source.
    pub registry: Option<Registry>,
    /// The source repository's URL. Only a package that was built for publishing has one.
    pub repository: Option<String>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Registry {
    Npm,
    Pypi,
}

impl Label {
    /// Returns this binary's label. A build from source has none, even if it has overwritten a
    /// package's binary.
    pub fn own() -> Option<Self> {
        Self::in_folder(own_path().ok()?.parent()?.parent()?)
            .filter(|label| label.version == crate::version())
    }

    fn in_folder(folder: &Path) -> Option<Self> {
        serde_json::from_slice(&std::fs::read(folder.join(LABEL)).ok()?).ok()
    }
}

pub fn own_path() -> std::io::Result<PathBuf> {
    std::env::current_exe()?.canonicalize()
}
