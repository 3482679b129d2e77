//! The files that the user has told opencode not to read, which are kept out of attachments.

use std::path::{Path, PathBuf};

use crewline_protocol::Result;

use super::Flavor;
use crate::client::read_rules::SettingsPaths;
use crate::git::globs::Globs;
use crate::sys::files::settings_in;

/// The patterns under `permission.read`.
pub fn load(flavor: &Flavor, places: &SettingsPaths) -> Result<Globs> {
    let dir = places.config_dir("XDG_CONFIG_HOME", ".config").join(flavor.name());
    let of_projects = places.project_dirs().flat_map(|(it, _)| flavor.with_project_dirs(it));
    let mut files = vec![dir.join("config.json")];
    for dir in [dir].into_iter().chain(of_projects) {
        files.extend(flavor.config_files_in(&dir));
    }
    files.extend(places.vars.get(&flavor.var("CONFIG")).map(PathBuf::from));
    let mut globs = Globs::default();
    for file in files {
        let settings = settings_in(&file)?;
        for (pattern, action) in settings["permission"]["read"].as_object().into_iter().flatten() {
            // An `ask` rule for every file does not mark any file as private.
            let is_denied = action == "deny" || action == "ask" && pattern != "*";
            let in_home = pattern.strip_prefix("~/").map(|rest| places.home.join(rest));
            let in_home = in_home.as_deref().map(Path::to_string_lossy);
            globs.add_wildcard(
                &places.projects[0],
                in_home.as_deref().unwrap_or(pattern),
                is_denied,
            );
        }
    }
    for name in flavor.project_files.iter().filter(|name| name.ends_with("ignore")) {
        places.add_ignore_files(&mut globs, name)?;
    }
    Ok(globs)
}
