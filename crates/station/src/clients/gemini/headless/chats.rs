//! Keeping an agent's conversation apart from the user's between turns.
//!
//! `gemini --resume` opens the latest file in a project's `chats`, with the user's full rights.

use std::fs;
use std::path::{Path, PathBuf};

use crewline_protocol::{Error, Result};

use crate::client::headless::archive::move_into;

const USER_CHATS: &str = "chats";
const AGENT_CHATS: &str = "crewline-chats";
/// How many leading characters of a conversation's id end its file's name.
const ID_CHARS: usize = 8;

/// Moves a conversation out of the user's `chats`. `dir` is the user's `.gemini`.
pub fn archive(dir: &Path, conversation: &str) -> Result<()> {
    move_files(dir, conversation, USER_CHATS, AGENT_CHATS)
}

pub fn unarchive(dir: &Path, conversation: &str) -> Result<()> {
    move_files(dir, conversation, AGENT_CHATS, USER_CHATS)
}

pub fn delete(dir: &Path, conversation: &str) -> Result<()> {
    let delete =
        |path: &PathBuf| fs::remove_file(path).map_err(|it| Error::file("delete", path, it));
    files_of(dir, conversation, USER_CHATS).iter().try_for_each(delete)
}

/// The conversation's files, whether or not it is archived.
pub fn all_files_of(dir: &Path, conversation: &str) -> Vec<PathBuf> {
    [USER_CHATS, AGENT_CHATS].map(|folder| files_of(dir, conversation, folder)).concat()
}

fn move_files(dir: &Path, conversation: &str, from: &str, to: &str) -> Result<()> {
    for path in files_of(dir, conversation, from) {
        move_into(&path, &path.parent().unwrap_or(dir).with_file_name(to))?;
    }
    Ok(())
}

/// The conversation's files in each project's `folder`.
fn files_of(dir: &Path, conversation: &str, folder: &str) -> Vec<PathBuf> {
    let ending = format!("-{}", conversation.chars().take(ID_CHARS).collect::<String>());
    let entries =
        |dir: PathBuf| fs::read_dir(dir).into_iter().flatten().flatten().map(|it| it.path());
    let files = entries(dir.join("tmp")).flat_map(|project| entries(project.join(folder)));
    files
        .filter(|it| it.file_stem().is_some_and(|it| it.to_string_lossy().ends_with(&ending)))
        .collect()
}
