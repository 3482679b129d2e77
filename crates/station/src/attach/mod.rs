//! Adding a message's origin and the text of its attachments.
//!
//! This runs outside the sender's sandbox. So it reads only what Git would show, and leaves out
//! likely credentials and files that the sender's client may not read.

mod diff;
mod file;
mod history;
pub mod patch;
mod restrictions;
mod screening;

use std::path::Path;
use std::time::Duration;

use crewline_protocol::ops::{Attached, OpName, parse_input, to_json};
use crewline_protocol::{Code, Error, Result, Who, limits};
use serde::Deserialize;
use serde_json::Value;

pub use self::restrictions::Restrictions;
pub use self::screening::secrets_in;
use crate::git::reader::{Git, refused};
use crate::home::folder;
use crate::link::wire::{Context, Via};
use crate::util::slow;

/// The time limit for reading all of a message's attachments. A caller waits a little longer.
const TIMEOUT: Duration = Duration::from_secs(10);

/// The most bytes of a tool result that the attached files' names may use.
const MAX_REPORT_BYTES: usize = 1500;

#[derive(Deserialize)]
struct Attaching {
    attach: Option<Vec<String>>,
}

/// If `input` writes a message, adds the origin `cwd` and the text of its attachments.
///
/// `sender` is the pid of the calling process. Returns a report on the attachments, which becomes
/// `attached` in the call's result.
pub async fn add_to_message(
    op: OpName,
    input: &mut Value,
    cwd: &Path,
    sender: Option<u32>,
    context: &Context,
) -> Result<Option<Value>> {
    if !op.writes_mail(input) {
        return Ok(None);
    }
    let entries = parse_input::<Attaching>(input)?.attach.unwrap_or_default();
    let room = limits::BODY_BYTES.saturating_sub(input["body"].as_str().map_or(0, str::len));
    input["origin"] = to_json(Some(folder::origin(cwd)).filter(|origin| origin.check().is_ok()));
    input["attached"] = Value::Null;
    if entries.is_empty() {
        return Ok(None);
    }
    let (folder, own) = (cwd.to_owned(), context.clone());
    let reading =
        slow::off_thread(async move { read_all(&entries, &folder, sender, &own, room).await });
    let read = slow::step("reading the attachments", tokio::time::timeout(TIMEOUT, reading)).await;
    let slow = |_| refused("Git took more than 10 s to read what is attached");
    let (text, mut report) = read.map_err(slow)??;
    input["attached"] = text.into();
    if context.via == Via::Bridge {
        shorten(&mut report, MAX_REPORT_BYTES);
    }
    Ok(Some(to_json(report)))
}

/// Trims the report to `room` bytes and counts the dropped names. Left-out files have priority.
fn shorten(report: &mut Attached, mut room: usize) {
    let mut fits = |entry: Value| {
        room = room.saturating_sub(entry.to_string().len() + 1);
        room > 0
    };
    let left_out = report.left_out.iter().take_while(|it| fits(to_json(it))).count();
    let files = report.files.iter().take_while(|it| fits(to_json(it))).count();
    let sources = report.sources.iter().take_while(|it| fits(to_json(it))).count();
    report.sources.truncate(sources);
    report.more_left_out = Some(report.left_out.split_off(left_out).len()).filter(|more| *more > 0);
    report.more_files = Some(report.files.split_off(files).len()).filter(|more| *more > 0);
}

async fn read_all(
    entries: &[String],
    cwd: &Path,
    sender: Option<u32>,
    context: &Context,
    room: usize,
) -> Result<(String, Attached)> {
    // Attaching would run Git for a confined turn, and bypass the client's own read rules.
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
    let (git, mut all, mut report) = (Git::new(&top, context), String::new(), Attached::default());
    let restrictions = Restrictions::of(sender, &top, context)?;
    for entry in entries.iter().map(|entry| entry.trim()) {
        all += &match entry.split_once(':').unwrap_or((entry, "")) {
            ("diff", since) => diff::read(&git, &restrictions, since.trim(), &mut report).await?,
            _ => {
                let (path, text) = file::read(&git, &restrictions, cwd, entry).await?;
                report.files.push(path.to_string_lossy().into_owned());
                fenced(&format!("file {path:?}"), "", &text)
            }
        };
        if all.len() > room {
            return Err(too_large(entry));
        }
    }
    report.files.sort();
    report.files.dedup();
    report.left_out.sort();
    report.left_out.dedup();
    Ok((all, report))
}

/// Wraps `text` in a titled code fence.
fn fenced(title: &str, language: &str, text: &str) -> String {
    format!("\n\nAttached {title}:\n{}", fence(language, text))
}

/// Wraps `text` in a code fence that is longer than any fence inside it.
pub fn fence(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat((longest + 1).max(3));
    let end = if text.ends_with('\n') { "" } else { "\n" };
    format!("{fence}{language}\n{text}{end}{fence}")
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
