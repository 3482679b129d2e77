//! How a client records its conversations. Each client's module has one [`TranscriptFormat`].
//!
//! These formats are the clients' own and can change, so a row that is not understood is skipped.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde_json::Value;

use super::headless::turn_log::{TokenUsage, items, text};

pub struct TranscriptFormat {
    /// The variables, besides `HOME`, that decide where its conversations are kept.
    pub location_vars: &'static [&'static str],
    pub source: TranscriptSource,
    pub parse: fn(&Value) -> Row,
    /// The tools whose input, in `plan` or `todos`, is the model's whole plan.
    pub plan_tools: &'static [&'static str],
    /// The argument that comes before a conversation's id, to resume it in a window.
    pub resume_arg: &'static str,
}

pub enum TranscriptSource {
    /// A file of JSON lines, which is found from the settings folder and the conversation's id. The folder
    /// is empty for a client that has no setup.
    Lines(fn(&Path, &str) -> Option<PathBuf>),
    /// The client prints an object whose `messages` are the rows, given these arguments and the id.
    Export(&'static [&'static str]),
}

/// One row of a transcript, in the same shape for every client.
#[derive(Debug, Default)]
pub struct Row {
    pub at: Option<Timestamp>,
    /// Set if the client rewrites a row by appending it again. The last copy counts.
    pub id: Option<String>,
    pub items: Vec<Item>,
    pub request: Option<RequestUsage>,
}

#[derive(Debug)]
pub enum Item {
    /// Text in the user's role: what the person typed, or one of Crewline's wakes or prompts.
    Input(String),
    /// A wake that came by a route of its own.
    Wake(String),
    /// A message from another session, which Crewline did not carry.
    FromPeer(String),
    Answer(String),
    Call {
        tool: String,
        input: Value,
    },
    Output(String),
    Error(String),
}

/// The usage of one model request. Several rows can repeat it.
#[derive(Debug)]
pub struct RequestUsage {
    pub id: String,
    pub model: Option<String>,
    /// Includes cached tokens.
    pub input: i64,
    pub output: i64,
    pub cached: i64,
    pub cost: Option<f64>,
}

impl From<RequestUsage> for TokenUsage {
    fn from(RequestUsage { model, input, output, cached, cost, .. }: RequestUsage) -> Self {
        Self {
            model,
            input: Some(input),
            output: Some(output),
            cached: Some(cached),
            cost,
            is_cumulative: false,
        }
    }
}

pub fn time_in(value: &Value) -> Option<Timestamp> {
    value.as_str()?.parse().ok()
}

/// Returns a string, or the `text` of each of a list of blocks.
pub fn text_of(content: &Value) -> String {
    let texts = items(content).iter().filter_map(|block| block["text"].as_str());
    texts.collect::<Vec<_>>().join("\n") + text(content)
}

/// Lists a folder. One that cannot be read is empty.
pub fn paths_in(folder: impl AsRef<Path>) -> impl Iterator<Item = PathBuf> {
    std::fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path())
}

/// Reads the rows that a client appends to a file of JSON lines.
pub struct Tail {
    pub path: PathBuf,
    offset: u64,
}

impl Tail {
    pub fn from_start(path: PathBuf) -> Self {
        Self { path, offset: 0 }
    }

    pub fn from_end(path: PathBuf) -> Self {
        Self { offset: path.metadata().map_or(0, |it| it.len()), path }
    }

    /// Returns the whole rows that are new since the last call. A row that is too long is skipped.
    pub fn read(&mut self) -> Vec<Value> {
        const MAX_BYTES: u64 = 8 << 20;
        let mut new = Vec::new();
        let _ = File::open(&self.path).and_then(|mut file| {
            file.seek(SeekFrom::Start(self.offset))?;
            file.take(MAX_BYTES).read_to_end(&mut new)
        });
        let unfinished = if new.len() as u64 == MAX_BYTES { new.len() } else { 0 };
        let end = new.iter().rposition(|byte| *byte == b'\n').map_or(unfinished, |at| at + 1);
        self.offset += end as u64;
        new[..end].split(|byte| *byte == b'\n').flat_map(serde_json::from_slice).collect()
    }
}
