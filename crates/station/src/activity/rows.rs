//! Reading a transcript from its end, a row at a time, so that its size costs nothing.

use std::collections::VecDeque;
use std::fmt;
use std::fs::File;
use std::io::{self, BufReader, BufWriter, Seek, Write};
use std::os::unix::fs::FileExt;
use std::process::Stdio;
use std::time::Duration;

use crewline_protocol::{Code, Error, Result, first_words};
use serde::Deserializer;
use serde::de::{DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

use super::conversations::Conversation;
use crate::client::transcript::{Row, TranscriptFormat, TranscriptSource};
use crate::clients::{self, ClientNames};
use crate::sys::files::on_path;

/// A longer row is skipped. Only one that holds an image or a whole file is so long.
const MAX_ROW_BYTES: u64 = 8 << 20;
const CHUNK_BYTES: u64 = 16 << 10;
/// How many ids are remembered, to skip the earlier copies of a row. Copies are close together.
const RECENT_IDS: usize = 64;
const EXPORT_TIMEOUT: Duration = Duration::from_secs(60);

/// The rows of one conversation, newest first. Reading them blocks.
pub struct Rows {
    pub format: &'static TranscriptFormat,
    file: File,
    /// The offset before which nothing has been read.
    end: u64,
    recent: VecDeque<String>,
}

impl Rows {
    /// Returns `None` if the client has no such conversation, as before its first turn.
    pub async fn open(conversation: &Conversation, before: Option<u64>) -> Result<Option<Self>> {
        let Some(format) = clients::transcript_format(conversation.client) else { return Ok(None) };
        let file = match format.source {
            TranscriptSource::Lines(find) => {
                let dir = match clients::setup(conversation.client) {
                    Ok(_) => clients::config_dir(conversation.client, &conversation.vars)?,
                    Err(_) => Default::default(),
                };
                let Some(path) = find(&dir, &conversation.id).filter(|it| it.is_file()) else {
                    return Ok(None);
                };
                File::open(&path).map_err(|cause| Error::file("read", &path, cause))?
            }
            TranscriptSource::Export(args) => export(conversation, args).await?,
        };
        Self::of_file(format, file, before).map(Some)
    }

    pub fn of_file(
        format: &'static TranscriptFormat,
        file: File,
        before: Option<u64>,
    ) -> Result<Self> {
        let end = file.metadata().map_err(unreadable)?.len().min(before.unwrap_or(u64::MAX));
        Ok(Self { format, file, end, recent: VecDeque::new() })
    }

    /// Returns the previous row, and the offset at which it ends. A line that is not JSON, such as a
    /// half-written last one, is skipped.
    pub fn previous(&mut self) -> Result<Option<(Row, u64)>> {
        while self.end > 0 {
            let (start, end) = (self.start_of_line().map_err(unreadable)?, self.end);
            self.end = start;
            if end - start > MAX_ROW_BYTES {
                continue;
            }
            let mut line = vec![0; (end - start) as usize];
            self.file.read_exact_at(&mut line, start).map_err(unreadable)?;
            let Ok(value) = serde_json::from_slice::<Value>(&line) else { continue };
            let row = (self.format.parse)(&value);
            if let Some(id) = &row.id {
                if self.recent.contains(id) {
                    continue;
                }
                self.recent.truncate(RECENT_IDS);
                self.recent.push_front(id.clone());
            }
            return Ok(Some((row, end)));
        }
        Ok(None)
    }

    fn start_of_line(&self) -> io::Result<u64> {
        let mut chunk = [0; CHUNK_BYTES as usize];
        // The line's own last byte is its newline.
        let mut end = self.end - 1;
        while end > 0 {
            let start = end.saturating_sub(CHUNK_BYTES);
            let chunk = &mut chunk[..(end - start) as usize];
            self.file.read_exact_at(chunk, start)?;
            if let Some(at) = chunk.iter().rposition(|byte| *byte == b'\n') {
                return Ok(start + at as u64 + 1);
            }
            end = start;
        }
        Ok(0)
    }
}

fn unreadable(cause: impl fmt::Display) -> Error {
    Error::new(Code::FileError, format!("cannot read a transcript: {cause}"))
}

/// Has the client print a conversation, and returns a nameless file with a line for each message.
async fn export(conversation: &Conversation, args: &[&str]) -> Result<File> {
    let (client, vars) = (conversation.client, &conversation.vars);
    let failed = |why: &str| {
        Error::new(
            Code::ClientFailed,
            format!(
                "{} did not export its conversation: {}",
                client.title(),
                first_words(why, 200)
            ),
        )
    };
    let folders = std::env::split_paths(vars.get("PATH").map_or("", String::as_str));
    let program = folders
        .filter(|it| it.is_absolute())
        .find_map(|it| on_path(it.to_str()?, client.label().as_str()));
    // It runs in an empty folder, since an agent may have put settings in its own that run commands.
    let folder = tempfile::tempdir().map_err(unreadable)?;
    let mut printed = tempfile::tempfile().map_err(unreadable)?;
    let running = tokio::process::Command::new(program.ok_or_else(|| failed("it is not on PATH"))?)
        .args(args)
        .arg(&conversation.id)
        .current_dir(folder.path())
        .env_clear()
        .envs(vars)
        .env("TMPDIR", folder.path())
        .stdin(Stdio::null())
        .stdout(printed.try_clone().map_err(unreadable)?)
        .stderr(Stdio::piped())
        .kill_on_drop(true)
        .spawn();
    let finishing = running.map_err(|cause| failed(&cause.to_string()))?.wait_with_output();
    let output = tokio::time::timeout(EXPORT_TIMEOUT, finishing).await;
    let output = output.map_err(|_| failed("it took over a minute"))?.map_err(unreadable)?;
    if !output.status.success() {
        return Err(failed(&String::from_utf8_lossy(&output.stderr)));
    }
    printed.rewind().map_err(unreadable)?;
    let mut lines = BufWriter::new(tempfile::tempfile().map_err(unreadable)?);
    let mut parser = serde_json::Deserializer::from_reader(BufReader::new(printed));
    parser.deserialize_map(MessageWriter(&mut lines)).map_err(unreadable)?;
    lines.into_inner().map_err(unreadable)
}

/// Writes each of an object's `messages` as a line, holding only one in memory.
struct MessageWriter<'a>(&'a mut BufWriter<File>);

impl<'de> Visitor<'de> for MessageWriter<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object with a list of messages")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            match key.as_str() {
                "messages" => map.next_value_seed(MessageWriter(self.0))?,
                _ => map.next_value::<IgnoredAny>().map(drop)?,
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut messages: A) -> Result<(), A::Error> {
        while let Some(message) = messages.next_element::<Value>()? {
            writeln!(self.0, "{message}").map_err(serde::de::Error::custom)?;
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for MessageWriter<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, deserializer: D) -> Result<(), D::Error> {
        deserializer.deserialize_seq(self)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::client::transcript::Item;

    const FORMAT: TranscriptFormat = TranscriptFormat {
        location_vars: &[],
        source: TranscriptSource::Export(&[]),
        parse: |row| Row {
            id: row["id"].as_str().map(str::to_owned),
            items: Vec::from_iter(row["said"].as_str().map(|it| Item::Answer(it.into()))),
            ..Row::default()
        },
        plan_tools: &[],
        resume_arg: "",
    };

    fn read(bytes: &[u8], before: Option<u64>) -> Vec<(String, u64)> {
        let mut file = tempfile::tempfile().unwrap();
        file.write_all(bytes).unwrap();
        let mut rows = Rows::of_file(&FORMAT, file, before).unwrap();
        let all = std::iter::from_fn(|| rows.previous().unwrap());
        all.filter_map(|(mut row, end)| match row.items.pop()? {
            Item::Answer(said) => Some((said, end)),
            _ => None,
        })
        .collect()
    }

    #[test]
    fn unknown_huge_repeated_and_half_written_rows_are_skipped() {
        let long = "字".repeat(CHUNK_BYTES as usize);
        let rows = [
            json!({ "said": "first" }),
            json!({ "id": "a", "said": "draft" }),
            json!(["unknown"]),
            json!({ "id": "a", "said": long }),
            json!({ "said": "x".repeat(MAX_ROW_BYTES as usize) }),
            json!({ "said": "last" }),
        ];
        let text = rows.map(|row| format!("{row}\r\n\n")).concat() + r#"{"said": "half"#;
        let found = read(text.as_bytes(), None);
        assert_eq!(Vec::from_iter(found.iter().map(|it| it.0.as_str())), ["last", &long, "first"]);
        assert_eq!(read(text.as_bytes(), Some(found[1].1)), found[1..]);
        assert_eq!(read(b"", None), []);
    }
}
