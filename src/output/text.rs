//! Formatting text for display: escaping, truncating, and writing counts, times and paths.

use crewline_protocol::ops::to_json;
use jiff::tz::TimeZone;
use jiff::{Timestamp, ZonedDateTime};
use serde::Serialize;
use std::os::fd::AsFd;
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

fn acts_on_a_terminal(c: char) -> bool {
    (c.is_control() && c != '\n' && c != '\t')
        || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

fn escaped(text: &str, escape: impl Fn(char) -> String) -> String {
    text.chars().fold(String::with_capacity(text.len()), |mut safe, c| {
        match acts_on_a_terminal(c) {
            true => safe.push_str(&escape(c)),
            false => safe.push(c),
        }
        safe
    })
}

/// Escapes control and bidirectional characters, so that `text` cannot act on a terminal.
pub fn inert(text: &str) -> String {
    escaped(&text.replace("\r\n", "\n"), |c| c.escape_default().to_string())
}

/// Serialises `value`, and also escapes the terminal control characters that JSON leaves as they
/// are.
pub(super) fn json_text(value: impl Serialize, pretty: bool) -> String {
    let value = to_json(value);
    let text = if pretty { format!("{value:#}") } else { value.to_string() };
    escaped(&text, |c| format!("\\u{:04x}", u32::from(c)))
}

/// Returns a terminal's width in columns, or 80 if it is unknown.
pub fn terminal_width(terminal: impl AsFd) -> usize {
    let columns = rustix::termios::tcgetwinsize(terminal).map_or(0, |size| size.ws_col);
    if columns == 0 { 80 } else { columns.into() }
}

/// Returns a terminal's height in rows, or 24 if it is unknown.
pub(super) fn terminal_height(terminal: impl AsFd) -> usize {
    let rows = rustix::termios::tcgetwinsize(terminal).map_or(0, |size| size.ws_row);
    if rows == 0 { 24 } else { rows.into() }
}

/// Truncates `text` to fit in `columns`, ending it with an ellipsis.
pub fn truncate(columns: usize, text: &str) -> String {
    if text.width() <= columns {
        return text.to_owned();
    }
    let mut taken = 0;
    let fits = |c: &char| {
        taken += c.width().unwrap_or(0);
        taken < columns
    };
    text.chars().take_while(fits).chain(['…']).collect()
}

/// Formats a count with its noun, as in `1 message` or `2 messages`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// Joins items with commas, as in `a, b, c`.
pub fn listed(items: &[impl ToString]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

pub fn ago(millis: i64) -> String {
    match millis.max(0) / 1000 {
        seconds @ ..120 => format!("{seconds} s ago"),
        seconds @ ..7200 => format!("{} min ago", seconds / 60),
        seconds @ ..172_800 => format!("{} h ago", seconds / 3600),
        seconds => format!("{} days ago", seconds / 86_400),
    }
}

/// A time on this machine's clock, with its date unless that is today.
pub fn local_time(at: Timestamp) -> String {
    let at = at.to_zoned_datetime(TimeZone::system());
    let is_today = at.date() == ZonedDateTime::now().date();
    at.strftime(if is_today { "%H:%M:%S" } else { "%Y-%m-%d %H:%M" }).to_string()
}

/// A path as people write it, with `~` for their home.
pub fn short_path(path: impl AsRef<std::path::Path>) -> String {
    let path = path.as_ref();
    let inside =
        std::env::home_dir().and_then(|home| Some(path.strip_prefix(home).ok()?.to_owned()));
    inert(&inside.map_or(path.display().to_string(), |inside| format!("~/{}", inside.display())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_escaped_in_text_and_json() {
        let hostile = "a\u{1b}[2J\u{9b}\rb\u{202e}\n\t字";
        assert_eq!(inert(hostile), "a\\u{1b}[2J\\u{9b}\\rb\\u{202e}\n\t字");
        let json = json_text(hostile, false);
        assert!(!json.contains(acts_on_a_terminal));
        assert_eq!(serde_json::from_str::<String>(&json).unwrap(), hostile);
    }
}
