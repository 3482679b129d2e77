//! Installing to Claude Code, as a plugin in its `skills` folder.
//!
//! A plugin there loads with no dialog, and none of the person's own files is edited. If one of the
//! same name has been installed from a marketplace, Claude Code loads that one alone.

use std::path::{Path, PathBuf};

use crewline_protocol::Result;

use crate::install::plugin::CLAUDE_CODE;
use crate::install::{Installer, Wanted};

const PLUGIN: &str = "skills/crewline";

pub fn with_crewline(dir: &Path, installer: &Installer) -> Result<Vec<Wanted>> {
    CLAUDE_CODE.written_to(&dir.join(PLUGIN), installer)
}

pub fn without_crewline(dir: &Path) -> Result<Vec<Wanted>> {
    CLAUDE_CODE.removed_from(&dir.join(PLUGIN))
}

pub fn manifest_path(dir: &Path) -> PathBuf {
    dir.join(PLUGIN).join(CLAUDE_CODE.manifest())
}
