//! The home folder of a headless turn: symlinks to the user's home, with its own settings file.
//!
//! No flag adds an MCP server or turns hooks off, and Gemini skips a system settings file unless
//! only root can write every folder above it. So the turn replaces the user's settings, although
//! the project's and the administrator's still override those.

use std::fs::{self, DirBuilder};
use std::os::unix::fs::{DirBuilderExt, symlink};
use std::path::{Path, PathBuf};

use crewline_protocol::{Error, Result};
use serde_json::Value;

use super::settings::{DIR, GeminiSettings, SETTINGS};
use crate::client::headless::adapter::LaunchContext;
use crate::sys::files::{remove_all, write_private};

/// The folders that store conversations and the project of each. They must outlast the turn's home.
const PERSISTENT_DIRS: [&str; 2] = ["tmp", "history"];

/// Creates the home, with `own` in place of the user's settings, and returns its path.
pub fn make(
    context: &LaunchContext,
    user_settings: &GeminiSettings,
    own: &Value,
) -> Result<PathBuf> {
    let home = context.scratch.join("home");
    // Remove any home that a killed runner left behind.
    remove_all(&home)?;
    for folder in
        PERSISTENT_DIRS.map(|name| user_settings.dir.join(name)).iter().chain([&home.join(DIR)])
    {
        let made = DirBuilder::new().recursive(true).mode(0o700).create(folder);
        made.map_err(|cause| Error::file("create", folder, cause))?;
    }
    // Link everything, since `~` in a setting, such as a policy's path, now means this home.
    link_all(user_settings.home(), &home, DIR)?;
    link_all(&user_settings.dir, &home.join(DIR), SETTINGS)?;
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
