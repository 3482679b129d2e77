//! What blocks a Gemini CLI window. Its hooks say only that a turn had no response.

use std::path::Path;

use crewline_protocol::ops::Blocker;

use crate::client::blockers::in_error;
use crate::sys::files::last_json_rows;

/// The start of the dialog that Gemini CLI shows when a quota is used up.
pub const LIMIT_DIALOG: &str = "│ Usage limit reached for";

/// Finds the blocker of a failed turn, in the errors and notes after the transcript's last message.
pub fn of_failed_turn(transcript: &Path) -> Option<Blocker> {
    let rows = last_json_rows(transcript);
    let notes =
        rows.iter().rev().take_while(|row| row["type"] != "user" && row["type"] != "gemini");
    notes.filter_map(|row| row["content"].as_str()).find_map(in_error)
}
