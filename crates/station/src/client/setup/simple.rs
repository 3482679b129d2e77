//! Installing to a client that takes only the bridge's entry and a skill.

use std::path::Path;

use crewline_protocol::Result;

use super::servers::{AddedBy, Bridge, Servers};
use super::{Draft, Installer, SIGNATURE, Wanted, is_signed, refuse_unsigned};
use crate::client::checks::{Check, Examination};

/// As opencode's, so that a client which reads the skills of others sees one skill.
const SKILL_NAME: &str = "crewline-agents";
const SKILL: &str = "skills/crewline-agents/SKILL.md";

/// `skills_in` is the folder that has the client's `skills`.
pub fn with_crewline(
    servers: &Servers,
    dir: &Path,
    skills_in: &Path,
    installer: &Installer,
) -> Result<Vec<Wanted>> {
    // From the files as they are, so that what the person added to a connection's entry stays.
    let as_they_are = Draft::default();
    let file = servers.file_for_entry(&as_they_are, dir, &installer.vars)?;
    let entry = (servers.stdio)(Bridge::new(installer, AddedBy::Install, vec!["mcp".into()]));

    let path = skills_in.join(SKILL);
    refuse_unsigned(&path)?;
    let signed = format!("\nmetadata: {{\"origin\": \"{SIGNATURE}\"}}\n---\n");
    let skill = installer.skill(SKILL_NAME)?.replacen("\n---\n", &signed, 1);
    Ok(vec![servers.with_entry(&as_they_are, &file, &entry)?, (path, Some(skill))])
}

pub fn without_skill(skills_in: &Path) -> Result<Vec<Wanted>> {
    let path = skills_in.join(SKILL);
    Ok(Vec::from_iter((is_signed(&path)? == Some(true)).then_some((path, None))))
}

pub fn unverified(exam: &Examination) -> Vec<Check> {
    let title = exam.client.title;
    let remedy = format!("The MCP settings of {title} show whether it has loaded the server.");
    vec![Check::warning("server", format!("Crewline is not tested with {title}"), remedy)]
}
