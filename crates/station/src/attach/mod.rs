//! What travels with a message: where it was written, and the text of what it attaches.
//!
//! This runs outside any sandbox that the sender is in, so it reads only what Git would show.

mod diff;
mod file;
mod git;

use std::path::Path;
use std::time::Duration;

use crewline_protocol::ops::{OpName, parse_input, to_json};
use crewline_protocol::{Code, Error, Result, Who, limits};
use serde::Deserialize;
use serde_json::Value;

use self::git::Git;
pub(crate) use self::git::VARS;
use crate::folder;
use crate::wire::Context;

/// For all of a message's attachments. A caller waits a little longer than this.
const PATIENCE: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
struct Attaching {
    attach: Option<Vec<String>>,
}

/// If `input` writes a message, gives it the origin `cwd` and the text of its attachments.
pub async fn enclose(op: OpName, input: &mut Value, cwd: &Path, context: &Context) -> Result<()> {
    if !op.writes_mail(input) {
        return Ok(());
    }
    let entries = parse_input::<Attaching>(input)?.attach.unwrap_or_default();
    let room = limits::BODY_BYTES.saturating_sub(input["body"].as_str().map_or(0, str::len));
    input["origin"] = to_json(Some(folder::origin(cwd)).filter(|origin| origin.check().is_ok()));
    input["attached"] = Value::Null;
    if !entries.is_empty() {
        let text = tokio::time::timeout(PATIENCE, read_all(&entries, cwd, context, room)).await;
        let slow = |_| refused("Git took more than 10 s to read what is attached");
        input["attached"] = text.map_err(slow)??.into();
    }
    Ok(())
}

async fn read_all(
    entries: &[String],
    cwd: &Path,
    context: &Context,
    room: usize,
) -> Result<String> {
    // It would run Git for the turn, and read the whole checkout past the client's own rules.
    if context.token.clone().is_some_and(|token| Who::Token(token).is_confined()) {
        let cause = "a turn that has another owner's mail cannot attach";
        return Err(refused(cause).hint("Put the text in the message."));
    }
    if entries.len() > limits::ATTACHMENTS {
        return Err(refused(format!("`attach` takes at most {} entries", limits::ATTACHMENTS)));
    }
    let top = folder::checkout(cwd).ok_or_else(|| {
        refused(format!("{} is not in a Git checkout", cwd.display()))
            .hint("Put the text in the message, or give the file's path there.")
    })?;
    let (git, mut all) = (Git::new(&top, context), String::new());
    for entry in entries.iter().map(|entry| entry.trim()) {
        let (title, language, text) = match entry.split_once(':').unwrap_or((entry, "")) {
            ("diff", since) => {
                let (what, text) = diff::read(&git, since.trim()).await?;
                (format!("diff ({what})"), "diff", text)
            }
            _ => {
                let (path, text) = file::read(&git, cwd, entry).await?;
                (format!("file {path:?}"), "", text)
            }
        };
        all += &fenced(&title, language, &text);
        if all.len() > room {
            return Err(too_large(entry));
        }
    }
    Ok(all)
}

/// The fence is longer than any in `text`, so the reader can tell where it ends.
fn fenced(title: &str, language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat((longest + 1).max(3));
    let end = if text.ends_with('\n') { "" } else { "\n" };
    format!("\n\nAttached {title}:\n{fence}{language}\n{text}{end}{fence}")
}

fn refused(cause: impl Into<String>) -> Error {
    Error::new(Code::AttachmentRefused, cause)
}

fn too_large(entry: &str) -> Error {
    Error::new(Code::TooLarge, format!("with {entry:.200} attached, the message is over 1 MiB"))
        .hint("Attach less. The recipient is told your folder, and can read the rest there.")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_cannot_close_its_fence() {
        assert_eq!(fenced("x", "", "a\n"), "\n\nAttached x:\n```\na\n```");
        assert_eq!(fenced("x", "", "```\nb"), "\n\nAttached x:\n````\n```\nb\n````");
    }
}
