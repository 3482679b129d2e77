//! Fitting messages, events and tasks into one result.
//!
//! A model gets a page, and is told how to read on. Anyone else gets whole bodies, up to a bound.

use crewline_protocol::ops::{Message, to_json};
use crewline_protocol::{Acting, Code, Error, Origin, Result, limits};
use serde::Serialize;

/// The most that the fields around one body come to, in JSON or in a wake's frame.
const FIELDS_BYTES: usize = 176;
/// Room for a result's own fields and its hint.
const RESULT_FIELDS_BYTES: usize = 480;
const MIN_CUT_BYTES: usize = 500;

/// The room that is left in a result.
#[derive(Clone)]
pub struct Page {
    room: usize,
    is_blank: bool,
}

impl Page {
    pub fn new(bytes: usize) -> Self {
        Self { room: bytes.saturating_sub(RESULT_FIELDS_BYTES), is_blank: true }
    }

    pub fn for_caller(acting: &Acting) -> Self {
        Self::new(acting.page_bytes.unwrap_or(limits::CALL_BYTES))
    }

    /// `None` for any other caller, who is given a whole list.
    pub fn for_model(acting: &Acting) -> Option<Self> {
        acting.page_bytes.map(Self::new)
    }

    /// How many parts of `bytes` there is room for. At least one.
    pub fn parts_of(&self, bytes: usize) -> usize {
        (self.room / bytes).max(1)
    }

    /// One of `parts` equal shares.
    pub fn share(&self, parts: usize) -> Self {
        Self { room: self.room / parts.max(1), is_blank: true }
    }

    /// Takes the room for `value` as JSON, if it fits or is the first.
    pub fn take_json(&mut self, value: &impl Serialize) -> bool {
        let bytes = to_json(value).to_string().len() + 1;
        let fits = bytes <= self.room || self.is_blank;
        if fits {
            (self.room, self.is_blank) = (self.room.saturating_sub(bytes), false);
        }
        fits
    }

    /// Sets room aside for something that is in the result whatever its size.
    pub fn reserve(&mut self, value: &impl Serialize) {
        self.room = self.room.saturating_sub(to_json(value).to_string().len());
    }

    /// Leaves of `text` what follows `offset` and would fit, and gives where the rest starts.
    pub fn cut(&self, text: &mut String, offset: usize) -> Result<Option<usize>> {
        check_offset(text, offset)?;
        text.drain(..offset);
        // However full the page is, reading on has to get somewhere.
        let end = fitting(text, self.room.max(MIN_CUT_BYTES)).0;
        let next = (end < text.len()).then_some(offset + end);
        text.truncate(end);
        Ok(next)
    }

    /// Takes `message` if it fits whole.
    pub fn take_whole(&mut self, message: &Message) -> bool {
        let room = self.room.checked_sub(fields_bytes(message));
        let Some((end, spent)) = room.map(|room| fitting(&message.body, room)) else {
            return false;
        };
        if end == message.body.len() {
            (self.room, self.is_blank) = (self.room - fields_bytes(message) - spent, false);
        }
        end == message.body.len()
    }

    /// Takes `message` from `offset` on. Only the first on a page is cut short; a later one that
    /// does not fit waits for the next page.
    pub fn take(&mut self, mut message: Message, offset: usize) -> Result<Option<Message>> {
        check_offset(&message.body, offset)?;
        message.body.drain(..offset);
        message.preamble.take_if(|_| offset > 0);
        if self.take_whole(&message) {
            return Ok(Some(message));
        }
        if !self.is_blank {
            return Ok(None);
        }
        let (end, _) = fitting(&message.body, self.room.saturating_sub(fields_bytes(&message)));
        message.body.truncate(end);
        message.next_offset = Some(offset + end);
        (self.room, self.is_blank) = (0, false);
        Ok(Some(message))
    }
}

fn fields_bytes(message: &Message) -> usize {
    let origin = message.origin.as_ref().map_or(0, Origin::shown_bytes);
    let preamble = message.preamble.as_ref().map_or(0, |it| fitting(it, usize::MAX).1 + 16);
    let mark = if message.truncated { r#","truncated":true"#.len() } else { 0 };
    let mark = mark + if message.foreign { r#","foreign":true"#.len() } else { 0 };
    let names = message.from.as_str().len() + message.team.as_str().len();
    FIELDS_BYTES + names + origin + preamble + mark
}

fn check_offset(text: &str, offset: usize) -> Result<()> {
    if text.is_char_boundary(offset) {
        return Ok(());
    }
    let cause = format!("offset {offset} is not the start of a character in {} bytes", text.len());
    Err(Error::new(Code::InvalidInput, cause).hint("Use a `next_offset`, or 0."))
}

/// How many bytes of `text` fit in `room` once JSON has escaped them, and the room that they take.
fn fitting(text: &str, room: usize) -> (usize, usize) {
    let mut spent = 0;
    for (at, c) in text.char_indices() {
        let cost = match c {
            '"' | '\\' | '\n' | '\r' | '\t' => 2,
            ..' ' => 6,
            _ => c.len_utf8(),
        };
        if spent + cost > room {
            return (at, spent);
        }
        spent += cost;
    }
    (text.len(), spent)
}

/// What a model is told when a body was cut short.
pub fn how_to_read_on(message: &Message) -> Option<String> {
    let (id, offset) = (message.id, message.next_offset?);
    Some(format!(
        "The text is cut short. Read on with get_inbox {{\"id\":\"{id}\",\"offset\":{offset}}}."
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_room_counted_is_what_json_takes() {
        let mut random = fastrand::Rng::with_seed(7);
        let alphabet = ['a', '"', '\\', '\n', '\0', '\u{1b}', '\u{7f}', 'é', '字', '🦀'];
        for _ in 0..200 {
            let text: String =
                (0..random.usize(..60)).filter_map(|_| random.choice(alphabet)).collect();
            let room = random.usize(..120);
            let (end, spent) = fitting(&text, room);
            assert_eq!(serde_json::to_string(&text[..end]).unwrap().len() - 2, spent);
            assert!(spent <= room && (end == text.len() || spent + 6 > room));
        }
    }
}
