//! Reading a thread's turns, without subscribing to it.

use crewline_protocol::WakeId;
use crewline_protocol::ops::{InputSource, SeatEvent, TurnEnd};
use serde_json::{Value, json};

use super::blockers::{in_turn_error, reset_time_in};
use super::rpc::{Rpc, RpcError};
use crate::seats::{frame, seat};

/// The name under which a wake's text is given to the model, as a tool's output.
pub const OUTPUT_NAME: &str = "crewline";

/// How far a thread has been read.
#[derive(Debug, Clone, Default)]
pub struct Cursor {
    /// The latest turn that has been seen. Turn ids increase with time.
    pub turn: Option<String>,
    pub has_ended: bool,
    last_item: Option<String>,
}

impl Cursor {
    pub fn in_turn(turn: Option<String>) -> Self {
        Self { turn, ..Self::default() }
    }

    pub fn is_in_a_turn(&self) -> bool {
        self.turn.is_some() && !self.has_ended
    }

    /// Returns the events after this cursor, and the new cursor. `is_at_rest` means that the thread
    /// has been idle for so long that the list of turns cannot be lagging.
    pub async fn read_new(
        &self,
        rpc: &Rpc,
        thread: &str,
        has_subagents: bool,
        is_at_rest: bool,
    ) -> Result<(Vec<SeatEvent>, Self), RpcError> {
        // The first read skips the history from before the seat joined.
        let limit = if self.turn.is_some() { 5 } else { 1 };
        let turns = match rpc
            .call("thread/turns/list", json!({ "threadId": thread, "limit": limit }))
            .await
        {
            Ok(turns) => turns,
            // A thread that has never been used has nothing to list.
            Err(RpcError::Refused(_)) => Value::Null,
            Err(error) => return Err(error),
        };
        let (mut events, mut cursor) = (Vec::new(), self.clone());
        for (age, turn) in list(&turns).iter().enumerate().rev() {
            let id = turn["id"].as_str().unwrap_or_default();
            match cursor.turn.as_deref() {
                Some(seen) if id < seen || id == seen && cursor.has_ended => continue,
                Some(seen) if id == seen => {}
                _ => cursor = Self::in_turn(Some(id.to_owned())),
            }
            // Inputs are read after the status, so that an ended turn's inputs are complete.
            events.extend(cursor.read_inputs(rpc, thread, id).await?);
            let end = match turn["status"].as_str() {
                Some("completed") => TurnEnd::Completed {
                    last_message: last_message(turn),
                    background_work: has_subagents || has_background_commands(rpc, thread).await,
                },
                // A turn is also briefly listed as interrupted, with no end time, as it starts or
                // ends. It stays that way only if the app-server died during the turn.
                Some("interrupted") if turn["completedAt"].is_null() && age == 0 && !is_at_rest => {
                    continue;
                }
                Some("interrupted") => TurnEnd::Interrupted,
                Some("failed") => {
                    let blocker = in_turn_error(&turn["error"], reset_time(rpc, thread).await);
                    events.extend(blocker.map(SeatEvent::Blocked));
                    TurnEnd::Failed
                }
                _ => continue,
            };
            cursor.has_ended = true;
            events.push(SeatEvent::TurnEnded { turn: id.to_owned(), end });
        }
        Ok((events, cursor))
    }

    /// Returns the inputs to `turn` since the last item that was seen, oldest first.
    async fn read_inputs(
        &mut self,
        rpc: &Rpc,
        thread: &str,
        turn: &str,
    ) -> Result<Vec<SeatEvent>, RpcError> {
        let (mut inputs, mut newest, mut page) = (Vec::new(), None, Value::Null);
        // The first page is small: items hold whole command outputs, and a poll finds few new ones.
        for limit in std::iter::once(4).chain(std::iter::repeat(40)) {
            let params = json!({
                "threadId": thread, "turnId": turn, "sortDirection": "desc", "limit": limit,
                "cursor": page["nextCursor"],
            });
            page = rpc.call("thread/items/list", params).await?;
            let items = list(&page).iter().map(|entry| &entry["item"]);
            let new: Vec<_> =
                items.take_while(|item| item["id"].as_str() != self.last_item.as_deref()).collect();
            newest = newest.or_else(|| Some(new.first()?["id"].as_str()?.to_owned()));
            for (item, source) in new.iter().filter_map(|item| Some((item, source(item)?))) {
                inputs.extend((source == InputSource::Person).then(|| asked(item)));
                inputs.push(SeatEvent::Input { turn: turn.to_owned(), source });
            }
            if new.len() < list(&page).len() || page["nextCursor"].is_null() {
                break;
            }
        }
        self.last_item = newest.or(self.last_item.take());
        inputs.reverse();
        Ok(inputs)
    }
}

fn list(page: &Value) -> &[Value] {
    page["data"].as_array().map_or(&[], Vec::as_slice)
}

fn source(item: &Value) -> Option<InputSource> {
    match (item["type"].as_str()?, item["name"].as_str()) {
        ("userMessage", _) => {
            // A window's own ids are UUIDs, which no wake's id looks like.
            let wake = item["clientId"].as_str().and_then(WakeId::parse);
            let typed = Some(typed(item)).filter(|text| frame::is_typed_notice(text));
            let wake = wake.or_else(|| frame::wake_in(typed?));
            Some(wake.map_or(InputSource::Person, InputSource::Wake))
        }
        ("functionCallOutput", Some(OUTPUT_NAME)) => {
            frame::wake_in(item["output"].as_str()?).map(InputSource::Wake)
        }
        // Codex's own mail between threads.
        ("functionCallOutput", Some("send_message_to_thread")) => Some(InputSource::Other),
        _ => None,
    }
}

/// What a person typed, from an item that holds their message.
pub fn asked(item: &Value) -> SeatEvent {
    seat::asked(typed(item))
}

fn typed(item: &Value) -> &str {
    let mut parts = item["content"].as_array().into_iter().flatten();
    parts.find_map(|part| part["text"].as_str()).unwrap_or_default()
}

fn last_message(turn: &Value) -> Option<String> {
    let message = turn["items"].as_array()?.iter().rfind(|item| item["type"] == "agentMessage")?;
    // Commentary is a progress note, not the model's final answer.
    Some(message["text"].as_str().filter(|_| message["phase"] != "commentary")?.to_owned())
}

/// Returns when the usage limit lifts, in Unix seconds. Codex sends that only to a thread's
/// subscribers, which Crewline is not, so it is read from the thread's rollout.
async fn reset_time(rpc: &Rpc, thread: &str) -> Option<i64> {
    let read = rpc.call("thread/read", json!({ "threadId": thread })).await.ok()?;
    reset_time_in(read["thread"]["path"].as_str()?.as_ref())
}

/// Whether the thread has background commands running. Returns true on an error, so that the final
/// message is not mistaken for an answer.
async fn has_background_commands(rpc: &Rpc, thread: &str) -> bool {
    let terminals =
        rpc.call("thread/backgroundTerminals/list", json!({ "threadId": thread })).await;
    terminals.map_or(true, |terminals| !list(&terminals).is_empty())
}
