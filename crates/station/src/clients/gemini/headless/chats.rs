//! Keeping an agent's conversation apart from the user's between turns.
//!
//! `gemini --resume` opens the latest file in a project's `chats`, with the user's full rights.

use std::fs;
use std::path::Path;

use crewline_protocol::{Error, Result};

use crate::files::make_private;

const USERS: &str = "chats";
const AGENTS: &str = "crewline-chats";
/// A file's name ends with this much of its conversation's id.
const ID_CHARS: usize = 8;

/// `dir` is the user's `.gemini`.
pub fn put_away(dir: &Path, conversation: &str) -> Result<()> {
    move_files(dir, conversation, USERS, AGENTS)
}

pub fn bring_back(dir: &Path, conversation: &str) -> Result<()> {
    move_files(dir, conversation, AGENTS, USERS)
}

fn move_files(dir: &Path, conversation: &str, from: &str, to: &str) -> Result<()> {
    let ending = format!("-{}", conversation.chars().take(ID_CHARS).collect::<String>());
    let entries = |dir: &Path| fs::read_dir(dir).into_iter().flatten().flatten();
    for project in entries(&dir.join("tmp")).map(|entry| entry.path()) {
        for file in entries(&project.join(from)) {
            let path = file.path();
            if path.file_stem().is_some_and(|stem| stem.to_string_lossy().ends_with(&ending)) {
                make_private(&project.join(to))?;
                let moved = fs::rename(&path, project.join(to).join(file.file_name()));
                moved.map_err(|cause| Error::file("move", &path, cause))?;
            }
        }
    }
    Ok(())
}
