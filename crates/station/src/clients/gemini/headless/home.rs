//! The home of a headless turn: the person's, by links, with a settings file of its own.
//!
//! No flag adds an MCP server or turns hooks off, and Gemini skips a file of system settings unless
//! root alone can write every folder above it. That leaves the user's settings, which the
//! project's and the administrator's outrank.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};

use crewline_protocol::{Error, Result};
use serde_json::Value;

use super::settings::{DIR, SETTINGS, Settings};
use crate::client::headless::adapter::Setting;
use crate::sys::files::{remove_all, write_private};

/// Where conversations are kept, and which folder each is of. They must outlast the turn's home.
const LASTING: [&str; 2] = ["tmp", "history"];

/// Makes the home, with `own` in place of the user's settings, and gives its path.
pub fn make(setting: &Setting, users: &Settings, own: &Value) -> Result<PathBuf> {
    let home = setting.scratch.join("home");
    // A runner that was killed leaves its turn's.
    remove_all(&home)?;
    for folder in LASTING.map(|name| users.dir.join(name)).iter().chain([&home.join(DIR)]) {
        let made = DirBuilder::new().recursive(true).mode(0o700).create(folder);
        made.map_err(|cause| Error::file("create", folder, cause))?;
    }
    // All of it, since `~` in a setting, such as a policy's path, now means this home.
    link_all(users.home(), &home, DIR)?;
    link_all(&users.dir, &home.join(DIR), SETTINGS)?;
    write_private(&home.join(DIR).join(SETTINGS), &own.to_string())?;
    Ok(home)
}

fn link_all(from: &Path, into: &Path, except: &str) -> Result<()> {
    let link = || {
        for entry in fs::read_dir(from)? {
            let name = entry?.file_name();
            if name != except {
                symlink(from.join(&name), into.join(&name))?;
            }
        }
        std::io::Result::Ok(())
    };
    link().map_err(|cause| Error::file("link to", from, cause))
}
