//! Reading a thread's rollout, the file of JSON lines in which Codex records it, as it grows.

use std::collections::BTreeSet;
use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::Path;

use crewline_protocol::ops::{InputSource, SeatEvent, TurnEnd};
use serde_json::Value;

use super::permissions;
use crate::clients::codex::blockers::{in_turn_error, reset_time};
use crate::seats::{frame, seat};

/// The most bytes that are kept of a line. Lines can hold whole images and command outputs.
const MAX_LINE_LEN: u64 = 4 << 20;
/// How much of a line is searched to tell whether it is worth parsing.
const HEAD_BYTES: usize = 512;
const WORTH_PARSING: [&str; 4] = ["event_msg", "session_meta", "turn_context", "world_state"];

/// The state of a thread, from the part of its rollout that has been read.
#[derive(Debug, Clone, Default)]
pub struct Rollout {
    /// Records older than this are from before the window had the thread.
    since_ms: i64,
    /// The offset up to which an earlier daemon reported events. If `None`, the first read reports
    /// only the latest turn.
    reported_offset: Option<u64>,
    pub offset: u64,
    pub is_subagent: bool,
    pub is_side_chat: bool,
    pub turn: Option<Turn>,
    /// Whether the last turn was interrupted. Codex then stops reading the queue, even after the
    /// thread is resumed.
    pub is_interrupted: bool,
    pub typed_ms: i64,
    pub settings: Option<Settings>,
    /// The commands that are running in the background.
    terminals: BTreeSet<String>,
    /// When the usage limit resets, if it is exhausted.
    resets_at: Option<i64>,
    /// A second event from the line that is being read, such as what the person typed.
    extra: Option<SeatEvent>,
}

#[derive(Debug, Clone)]
pub struct Turn {
    pub id: String,
    /// Whether the turn was started from the queue, and the queued message is not recorded yet.
    pub is_dequeuing: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Settings {
    pub unrestricted: bool,
    pub cwd: Option<String>,
    /// Whether this window recorded the settings, and not an earlier window that had the thread.
    pub are_current: bool,
}

impl Rollout {
    pub fn new(since_ms: i64, reported_offset: Option<u64>) -> Self {
        Self { since_ms, reported_offset, ..Self::default() }
    }

    /// Moves the stored times back after the clock was set back, so that later records still count
    /// as new.
    pub fn set_back(&mut self, millis: i64) {
        self.since_ms -= millis;
        self.typed_ms -= millis;
    }

    /// Reads the new complete lines, and returns their events. It does blocking I/O.
    pub fn read_new(&mut self, path: &Path) -> io::Result<Vec<SeatEvent>> {
        let mut file = BufReader::new(File::open(path)?);
        file.seek(SeekFrom::Start(self.offset))?;
        let is_first_read = self.offset == 0 && self.reported_offset.is_none();
        let (mut events, mut line) = (Vec::new(), Vec::new());
        while let Some(length) = next_line(&mut file, &mut line)? {
            self.offset += length;
            let was_in_a_turn = self.turn.is_some();
            let (event, extra) = (self.parse_line(&line), self.extra.take());
            if is_first_read && !was_in_a_turn && self.turn.is_some() {
                events.clear();
            }
            if self.reported_offset.is_none_or(|reported_offset| self.offset > reported_offset) {
                events.extend(event.into_iter().chain(extra));
            }
        }
        Ok(events)
    }

    fn parse_line(&mut self, line: &[u8]) -> Option<SeatEvent> {
        let head = String::from_utf8_lossy(&line[..line.len().min(HEAD_BYTES)]);
        let has_type = |name: &str| head.contains(&format!(r#""type":"{name}""#));
        if !WORTH_PARSING.into_iter().any(has_type) {
            return None;
        }
        let Ok(record) = serde_json::from_slice::<Value>(line) else {
            // Only a person's message can be too long to read.
            return has_type("UserMessage").then(|| self.input(InputSource::Person))?;
        };
        let at = record["timestamp"].as_str().and_then(|at| at.parse::<jiff::Timestamp>().ok());
        let at_ms = at?.as_millisecond();
        let (payload, is_current) = (&record["payload"], at_ms >= self.since_ms);
        match payload["type"].as_str().or(record["type"].as_str())? {
            "session_meta" => {
                self.is_subagent |= payload["source"].get("subagent").is_some();
                self.is_side_chat |= payload["attached_thread"] == true;
            }
            "turn_context" => self.record_settings(payload, is_current),
            "thread_settings_applied" => {
                self.record_settings(&payload["thread_settings"], is_current)
            }
            "task_started" if !is_current => self.is_interrupted = false,
            "turn_aborted" if !is_current => self.is_interrupted = true,
            _ if !is_current => {}
            "world_state" => self.note_terminals(&payload["state"]["command_sessions"]["sessions"]),
            "task_started" => return self.start(payload),
            "item_completed" => return self.item(&payload["item"], at_ms),
            "turn_aborted" => return self.end(TurnEnd::Interrupted),
            "token_count" if payload["rate_limits"].is_object() => {
                self.resets_at = reset_time(&payload["rate_limits"]);
            }
            "task_complete" if !payload["error"].is_null() => {
                self.extra =
                    in_turn_error(&payload["error"], self.resets_at).map(SeatEvent::Blocked);
                return self.end(TurnEnd::Failed);
            }
            "task_complete" => {
                return self.end(TurnEnd::Completed {
                    last_message: payload["last_agent_message"].as_str().map(str::to_owned),
                    background_work: !self.terminals.is_empty(),
                });
            }
            _ => {}
        }
        None
    }

    fn record_settings(&mut self, settings: &Value, are_current: bool) {
        let cwd = settings["cwd"].as_str().map(str::to_owned);
        self.settings =
            Some(Settings { unrestricted: permissions::recorded(settings), cwd, are_current });
    }

    /// Updates the set of background commands. Each record holds only what has changed.
    fn note_terminals(&mut self, changes: &Value) {
        for (id, change) in changes.as_object().into_iter().flatten() {
            if change["status"] == "Running" {
                self.terminals.insert(id.clone());
            } else if change.is_null() || !change["status"].is_null() {
                self.terminals.remove(id);
            }
        }
    }

    fn start(&mut self, started: &Value) -> Option<SeatEvent> {
        let is_dequeuing = started["turn_attribution"]["turn_trigger"] == "queue";
        self.turn = Some(Turn { id: started["turn_id"].as_str()?.to_owned(), is_dequeuing });
        self.is_interrupted = false;
        // Report nothing yet for a queued turn, since its wake must be the first input that the hub
        // hears of.
        (!is_dequeuing).then(|| self.input(InputSource::Other))?
    }

    fn item(&mut self, item: &Value, at_ms: i64) -> Option<SeatEvent> {
        match item["type"].as_str()? {
            "UserMessage" => {
                let text = item["content"][0]["text"].as_str().unwrap_or_default();
                // A person who pastes a notice is still a person.
                let wake = frame::wake_in(text)
                    .filter(|_| self.turn.as_ref().is_some_and(|it| it.is_dequeuing));
                if wake.is_none() {
                    (self.typed_ms, self.extra) = (at_ms, Some(seat::asked(text)));
                }
                self.input(wake.map_or(InputSource::Person, InputSource::WakeOnApproval))
            }
            "CommandExecution" => {
                self.terminals.remove(item["process_id"].as_str()?);
                None
            }
            _ => None,
        }
    }

    fn input(&mut self, source: InputSource) -> Option<SeatEvent> {
        let turn = self.turn.as_mut()?;
        turn.is_dequeuing = false;
        Some(SeatEvent::Input { turn: turn.id.clone(), source })
    }

    fn end(&mut self, end: TurnEnd) -> Option<SeatEvent> {
        let turn = self.turn.take()?.id;
        self.is_interrupted = end == TurnEnd::Interrupted;
        Some(SeatEvent::TurnEnded { turn, end })
    }
}

/// Reads the start of the next line into `line`. Returns the line's full length, or `None` if the
/// line is incomplete.
fn next_line(file: &mut impl BufRead, line: &mut Vec<u8>) -> io::Result<Option<u64>> {
    line.clear();
    let mut length = file.take(MAX_LINE_LEN).read_until(b'\n', line)?;
    let (mut is_complete, mut rest) = (line.ends_with(b"\n"), Vec::new());
    while !is_complete {
        rest.clear();
        match file.take(MAX_LINE_LEN).read_until(b'\n', &mut rest)? {
            0 => return Ok(None),
            more => (length, is_complete) = (length + more, rest.ends_with(b"\n")),
        }
        // This short line was still being written, so it is read again from its start next time.
        if (line.len() as u64) < MAX_LINE_LEN {
            return Ok(None);
        }
    }
    Ok(Some(length as u64))
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use crewline_protocol::WakeId;
    use serde_json::json;

    use super::*;

    fn line(second: i64, payload: Value) -> String {
        let at = jiff::Timestamp::from_second(second).unwrap();
        format!("{}\n", json!({ "timestamp": at, "type": "event_msg", "payload": payload }))
    }

    fn started(second: i64, turn: &str, trigger: &str) -> String {
        let by = json!({ "turn_trigger": trigger });
        line(second, json!({ "type": "task_started", "turn_id": turn, "turn_attribution": by }))
    }

    fn typed(second: i64, text: &str) -> String {
        let item = json!({ "type": "UserMessage", "content": [{ "text": text }] });
        line(second, json!({ "type": "item_completed", "item": item }))
    }

    fn input(turn: &str, source: InputSource) -> SeatEvent {
        SeatEvent::Input { turn: turn.into(), source }
    }

    #[test]
    fn only_complete_lines_are_read() {
        let (mut file, mut rollout) =
            (tempfile::NamedTempFile::new().unwrap(), Rollout::new(0, None));
        let mut append = |text: &str| {
            file.write_all(text.as_bytes()).unwrap();
            rollout.read_new(file.path()).unwrap()
        };
        let notice = typed(1, "[crewline wake w7]");
        assert_eq!(append(&(started(1, "a", "queue") + &notice[..40])), []);
        assert_eq!(append(&notice[40..]), [input("a", InputSource::WakeOnApproval(WakeId(7)))]);

        let picture = typed(2, &"x".repeat(MAX_LINE_LEN as usize * 2));
        assert_eq!(append(picture.trim_end()), []);
        assert_eq!(append("\nnot JSON\n"), [input("a", InputSource::Person)]);
        let pasted = [input("a", InputSource::Person), seat::asked("[crewline wake w7]")];
        assert_eq!(append(&notice), pasted);
    }

    #[test]
    fn old_and_already_reported_events_are_skipped() {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        let mut read = |text: &str, reported_offset| {
            file.write_all(text.as_bytes()).unwrap();
            let mut rollout = Rollout::new(5000, reported_offset);
            (rollout.read_new(file.path()).unwrap(), rollout.turn.is_some(), rollout.offset)
        };
        let (events, is_in_a_turn, _) = read(&started(1, "killed", "user"), None);
        assert_eq!((events, is_in_a_turn), (vec![], false));

        let (events, _, reported_offset) = read(&started(6, "b", "user"), None);
        assert_eq!(events, [input("b", InputSource::Other)]);
        let (events, ..) = read(&line(7, json!({ "type": "turn_aborted" })), Some(reported_offset));
        assert_eq!(events, [SeatEvent::TurnEnded { turn: "b".into(), end: TurnEnd::Interrupted }]);
    }
}
