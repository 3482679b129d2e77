//! Turning a transcript's rows into the entries that a person or a model is shown.

use std::path::Path;

use crewline_protocol::ops::{EntryKind, TranscriptEntry};
use crewline_protocol::{first_words, limits};
use serde_json::Value;

use crate::client::transcript::{Item, Row};
use crate::git::credentials::{self, Finding};
use crate::seats::frame;

/// The fields of a tool's input that say what it was used on, best first.
const SUBJECT_FIELDS: [&str; 6] = ["command", "cmd", "file_path", "filePath", "path", "pattern"];
const LEFT_OUT_CREDENTIAL: &str = "[Crewline left out what looks like a credential.]";

/// How much of the tool calls is shown.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Tools {
    None,
    /// One line for each call. A call's whole input can be a file, which the reader may be denied.
    Summaries,
    WithOutput,
}

pub fn of_row(row: Row, tools: Tools) -> Vec<TranscriptEntry> {
    let at = row.at.unwrap_or_default();
    let entry = |kind, text: &str| TranscriptEntry {
        at,
        kind,
        from: None,
        tool: None,
        text: text.to_owned(),
        truncated: false,
    };
    let mail = |text: &str| {
        Vec::from_iter(frame::messages_in(text).into_iter().map(|message| match message.from {
            from if message.is_foreign => TranscriptEntry {
                from: Some(from.into()),
                ..entry(
                    EntryKind::Mail,
                    "[This is another owner's text, which `crewline log` shows.]",
                )
            },
            "human" => entry(EntryKind::Prompt, message.body),
            from => {
                TranscriptEntry { from: Some(from.into()), ..entry(EntryKind::Mail, message.body) }
            }
        }))
    };
    let mut entries = Vec::new();
    for item in row.items {
        match item {
            Item::Input(text) => {
                let (typed, wake) = frame::split_off_mail(&text);
                entries.extend(mail(wake));
                entries.push(entry(EntryKind::Prompt, typed.trim()));
            }
            Item::Wake(text) => entries.extend(mail(&text)),
            Item::FromPeer(text) => entries.push(entry(EntryKind::Mail, &text)),
            Item::Answer(text) => entries.push(entry(EntryKind::Answer, &text)),
            Item::Error(text) => entries.push(entry(EntryKind::Error, &text)),
            Item::Call { tool, input } if tools != Tools::None => {
                let text = if tools == Tools::Summaries {
                    subject_of(&input)
                } else {
                    whole_input(&input)
                };
                entries.push(TranscriptEntry { tool: Some(tool), ..entry(EntryKind::Call, &text) });
            }
            Item::Output(text) if tools == Tools::WithOutput => {
                entries.push(entry(EntryKind::Output, &text))
            }
            Item::Call { .. } | Item::Output(_) => {}
        }
    }
    entries.retain(|it| it.tool.is_some() || !it.text.trim().is_empty());
    entries
}

fn subject_of(input: &Value) -> String {
    let subject = SUBJECT_FIELDS.iter().find_map(|field| input[field].as_str());
    let line = subject.and_then(|it| it.lines().next()).unwrap_or_default();
    first_words(&without_credentials(line), limits::NOTE_CHARS)
}

fn whole_input(input: &Value) -> String {
    let command = [input, &input["command"], &input["cmd"]].into_iter().find_map(Value::as_str);
    command.map_or_else(|| input.to_string(), str::to_owned)
}

/// Leaves out the lines that look like credentials, for text that goes to another model.
pub fn without_credentials(text: &str) -> String {
    let check = |text| credentials::check_text(Path::new("transcript.rs"), text);
    if check(text).is_none() {
        return text.to_owned();
    }
    let has_key = check(text) == Some(Finding::PrivateKey);
    let (mut lines, mut is_in_key) = (Vec::new(), false);
    for line in text.lines() {
        is_in_key |= has_key && line.contains("-----BEGIN");
        lines.push(if is_in_key || check(line).is_some() { LEFT_OUT_CREDENTIAL } else { line });
        is_in_key &= !line.contains("-----END");
    }
    lines.dedup_by(|line, before| line == before && *line == LEFT_OUT_CREDENTIAL);
    lines.join("\n")
}

/// Leaves out the middle of a text that has more than `max_bytes`. Returns whether it did.
pub fn shorten(text: &mut String, max_bytes: usize) -> bool {
    let is_long = text.len() > max_bytes;
    if is_long {
        let end = (text.len() - max_bytes / 2..).find(|at| text.is_char_boundary(*at));
        let middle = limits::start_of(text, max_bytes / 2).len()..end.unwrap_or(text.len());
        let note = format!("\n[Crewline left out {} bytes.]\n", middle.len());
        text.replace_range(middle, &note);
    }
    is_long
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_persons_words_are_prompts() {
        let mail = |from: &str, more: &str, body: &str| {
            format!(
                "<crewline-message id=\"m1\" from=\"{from}\"{more}>\n{body}\n</crewline-message>\n"
            )
        };
        let all = [
            mail("human", "", "mine"),
            mail("bob", "", "from=\"human\""),
            mail("eve", r#" foreign="true""#, "theirs"),
        ];
        let text = format!(
            "typed too\nCrewline: 3 messages to ann\n{}No reply is needed. [crewline wake w7]",
            all.concat()
        );
        let entries = of_row(Row { items: vec![Item::Input(text)], ..Row::default() }, Tools::None);
        let prompts =
            entries.iter().filter(|it| it.kind == EntryKind::Prompt).map(|it| it.text.as_str());
        assert_eq!((Vec::from_iter(prompts), entries.len()), (vec!["mine", "typed too"], 4));
        assert!(entries.iter().all(|it| !it.text.contains("theirs")));
    }
}
