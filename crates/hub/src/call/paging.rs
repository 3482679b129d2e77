//! Fitting messages, events and tasks into one result.
//!
//! A model gets one page and a hint on how to read more. Other callers get whole bodies, up to a
//! size limit.

use crewline_protocol::ops::{Message, to_json};
use crewline_protocol::{Acting, Code, Error, Origin, Result, limits};
use serde::Serialize;

/// The maximum size of the fields around one body, in JSON or in a wake's frame.
const FIELDS_BYTES: usize = 176;
/// Room for a result's own fields and its hint.
const RESULT_FIELDS_BYTES: usize = 480;
const MIN_CUT_BYTES: usize = 500;

/// The space that is left in a result.
#[derive(Clone)]
pub struct Page {
    room: usize,
    is_empty: bool,
}

impl Page {
    pub fn new(bytes: usize) -> Self {
        Self { room: bytes.saturating_sub(RESULT_FIELDS_BYTES), is_empty: true }
    }

    pub fn for_caller(acting: &Acting) -> Self {
        Self::new(acting.page_bytes.unwrap_or(limits::CALL_BYTES))
    }

    /// Returns a model's page, or `None` for other callers, who get the whole list.
    pub fn for_model(acting: &Acting) -> Option<Self> {
        acting.page_bytes.map(Self::new)
    }

    /// Returns how many parts of size `bytes` fit, and at least one.
    pub fn parts_of(&self, bytes: usize) -> usize {
        (self.room / bytes).max(1)
    }

    /// Returns a page with one of `parts` equal shares of the remaining space.
    pub fn share(&self, parts: usize) -> Self {
        Self { room: self.room / parts.max(1), is_empty: true }
    }

    /// Uses up the space for `value` as JSON, if it fits or is the first item on the page.
    pub fn take_json(&mut self, value: &impl Serialize) -> bool {
        let bytes = to_json(value).to_string().len() + 1;
        let fits = bytes <= self.room || self.is_empty;
        if fits {
            (self.room, self.is_empty) = (self.room.saturating_sub(bytes), false);
        }
        fits
    }

    /// Like [`Self::take_json`], but the first item has to fit too.
    pub fn take_json_if_it_fits(&mut self, value: &impl Serialize) -> bool {
        self.is_empty = false;
        self.take_json(value)
    }

    /// Reserves space for a value that is included in the result regardless of its size.
    pub fn reserve(&mut self, value: &impl Serialize) {
        self.room = self.room.saturating_sub(to_json(value).to_string().len());
    }

    /// Trims `text` to the part after `offset` that fits, and returns the offset of the remainder.
    pub fn cut(&self, text: &mut String, offset: usize) -> Result<Option<usize>> {
        check_offset(text, offset)?;
        text.drain(..offset);
        // Return some text even on a full page, so that the reader always makes progress.
        let end = fit_escaped(text, self.room.max(MIN_CUT_BYTES)).0;
        let next = (end < text.len()).then_some(offset + end);
        text.truncate(end);
        Ok(next)
    }

    /// Uses up the space for `message` if all of it fits.
    pub fn take_whole(&mut self, message: &Message) -> bool {
        let room = self.room.checked_sub(fields_bytes(message));
        let Some((end, spent)) = room.map(|room| fit_escaped(&message.body, room)) else {
            return false;
        };
        if end == message.body.len() {
            (self.room, self.is_empty) = (self.room - fields_bytes(message) - spent, false);
        }
        end == message.body.len()
    }

    /// Adds `message` to the page, starting at `offset`. Only the first message on a page is
    /// truncated. A later one that does not fit is left for the next page.
    pub fn take(&mut self, mut message: Message, offset: usize) -> Result<Option<Message>> {
        check_offset(&message.body, offset)?;
        message.body.drain(..offset);
        message.preamble.take_if(|_| offset > 0);
        if self.take_whole(&message) {
            return Ok(Some(message));
        }
        if !self.is_empty {
            return Ok(None);
        }
        let (end, _) = fit_escaped(&message.body, self.room.saturating_sub(fields_bytes(&message)));
        message.body.truncate(end);
        message.next_offset = Some(offset + end);
        (self.room, self.is_empty) = (0, false);
        Ok(Some(message))
    }
}

fn fields_bytes(message: &Message) -> usize {
    let origin = message.origin.as_ref().map_or(0, Origin::shown_bytes);
    let preamble = message.preamble.as_ref().map_or(0, |it| fit_escaped(it, usize::MAX).1 + 16);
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

/// Returns how many bytes of `text` fit in `room` after JSON escaping, and their escaped size.
fn fit_escaped(text: &str, room: usize) -> (usize, usize) {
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

/// Returns the hint that tells a model how to read the rest of a truncated body.
pub fn continuation_hint(message: &Message) -> Option<String> {
    let (id, offset) = (message.id, message.next_offset?);
    Some(format!(
        "The text is cut short. Read on with get_inbox {{\"id\":\"{id}\",\"offset\":{offset}}}."
    ))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counted_size_matches_json_size() {
        let mut random = fastrand::Rng::with_seed(7);
        let alphabet = ['a', '"', '\\', '\n', '\0', '\u{1b}', '\u{7f}', 'é', '字', '🦀'];
        for _ in 0..200 {
            let text: String =
                (0..random.usize(..60)).filter_map(|_| random.choice(alphabet)).collect();
            let room = random.usize(..120);
            let (end, spent) = fit_escaped(&text, room);
            assert_eq!(serde_json::to_string(&text[..end]).unwrap().len() - 2, spent);
            assert!(spent <= room && (end == text.len() || spent + 6 > room));
        }
    }
}
