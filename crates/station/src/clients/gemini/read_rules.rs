//! The files that the user has told Gemini CLI not to read, which are kept out of attachments.

use crewline_protocol::Result;

use crate::client::read_rules::SettingsPaths;
use crate::git::globs::Globs;
use crate::sys::files::{read_optional, split_mark};

/// Loads the patterns in `.geminiignore`.
pub fn load(places: &SettingsPaths) -> Result<Globs> {
    let mut globs = Globs::default();
    for (source, project) in places.project_dirs() {
        let text = read_optional(&source.join(".geminiignore"))?.unwrap_or_default();
        let lines = split_mark(&text).1.lines().map(str::trim);
        for line in lines.filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let excepted = line.strip_prefix('!');
            globs.add_like_git(project, excepted.unwrap_or(line), excepted.is_none());
        }
    }
    Ok(globs)
}
