//! Installing to a client that takes only the bridge's entry and a skill.

use std::path::Path;

use crewline_protocol::Result;

use super::servers::{AddedBy, Bridge, Servers};
use super::{Draft, FileEdit, Installer, SIGNATURE, is_signed, refuse_unsigned};
use crate::client::checks::{Check, CheckContext};

/// The skill's name. It matches opencode's, so that a client which also reads other clients' skills
/// sees only one.
const SKILL_NAME: &str = "crewline-agents";
const SKILL: &str = "skills/crewline-agents/SKILL.md";

/// Returns the edits that add the server entry and the skill. `skills_in` is the folder that has
/// the client's `skills`.
pub fn with_crewline(
    servers: &Servers,
    dir: &Path,
    skills_in: &Path,
    installer: &Installer,
) -> Result<Vec<FileEdit>> {
    let entry = with_entry(servers, dir, installer)?;
    let path = skills_in.join(SKILL);
    refuse_unsigned(&path)?;
    let signed = format!("\nmetadata: {{\"origin\": \"{SIGNATURE}\"}}\n---\n");
    let skill = installer.skill(SKILL_NAME)?.replacen("\n---\n", &signed, 1);
    Ok(vec![entry, (path, Some(skill))])
}

/// Returns the edit that adds the server entry.
pub fn with_entry(servers: &Servers, dir: &Path, installer: &Installer) -> Result<FileEdit> {
    // Start from the files on disk, to keep what the user added to an entry that `connect` wrote.
    let on_disk = Draft::default();
    let file = servers.file_for_entry(&on_disk, dir, &installer.vars)?;
    let entry = (servers.stdio)(Bridge::new(installer, AddedBy::Install, vec!["mcp".into()]));
    servers.with_entry(&on_disk, &file, &entry)
}

pub fn without_skill(skills_in: &Path) -> Result<Vec<FileEdit>> {
    let path = skills_in.join(SKILL);
    Ok(Vec::from_iter((is_signed(&path)? == Some(true)).then_some((path, None))))
}

pub fn unverified(exam: &CheckContext) -> Vec<Check> {
    let title = exam.client.title;
    let remedy = format!("The MCP settings of {title} show whether it has loaded the server.");
    vec![Check::warning("server", format!("Crewline is not tested with {title}"), remedy)]
}
