//! The rules of a permission profile that hide the Crewline home, but not the agent's worktree.
//!
//! Other worktrees come and go during a turn, so naming them is a last resort. What is done
//! instead depends on Codex's sandbox:
//!
//! - On Linux it allows a writable folder inside a denied one, so a writer is denied the whole home.
//! - It does not allow a folder there that is only readable. So a reader is given a list of what it
//!   may read, in place of the whole disk.
//! - On macOS, Git could not resolve a path inside a denied folder. But globs cost nothing there,
//!   whereas on Linux Codex lists every file that they match before each command.

use crewline_protocol::{Code, Error, Result};
use serde_json::Value;

use super::path_rules::{
    Access, Rule, access_to, is_glob, remove_grants, remove_roots, rules_of, set,
};
use super::reader::narrow_to_needed_paths;
use crate::client::headless::adapter::LaunchContext;
use crate::home::folder;
use crate::sys::platform::IS_MACOS;

pub fn hide_home(profile: &mut Value, context: &LaunchContext) -> Result<()> {
    let home = context.hidden_home();
    if let Some(path) = home.folders().iter().find(|it| is_glob(it)) {
        let cause = format!("Codex would take {} for a pattern, and not hide it", path.display());
        let hint = "Set CREWLINE_HOME to a path with none of the characters * ? [ ] in it.";
        return Err(Error::new(Code::CannotRestrict, cause).hint(hint));
    }
    let rules = rules_of(profile, context);
    remove_grants(profile, context, |path| home.contains(path));
    remove_roots(profile, context, |path| home.contains(path));
    let denied = match &home.own {
        None => home.folders(),
        Some(_) if IS_MACOS => {
            let globs = home.patterns('!').into_iter();
            globs.flat_map(|glob| [format!("{glob}/**").into(), glob.into()]).collect()
        }
        Some(own) if access_to(own, &rules) == Access::Write => {
            set(profile, own, "write");
            home.folders()
        }
        Some(_) => {
            narrow_to_needed_paths(profile, context, &home, &rules);
            let exposes_home = |it: &Rule| it.access != Access::Deny && home.overlaps(&it.path);
            // Denying any path keeps Codex from running a command outside its sandbox.
            let token = folder::resolved(&context.home.token());
            if rules_of(profile, context).iter().any(exposes_home) {
                home.parts()
            } else {
                vec![token]
            }
        }
    };
    denied.iter().for_each(|path| set(profile, path, "deny"));
    Ok(())
}
