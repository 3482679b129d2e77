//! Validation of the input fields that reports and tasks share.

pub use crewline_protocol::choice;
use crewline_protocol::{Code, Error, Result, limits, short_text};

/// Validates a one-line summary or title.
pub fn headline(field: &str, text: &str) -> Result<String> {
    if text.trim().is_empty() {
        return Err(Error::new(Code::InvalidInput, format!("`{field}` cannot be empty")));
    }
    let hint = "Put the rest in a report's `message` or a task's `detail`.";
    if text.trim().contains(char::is_control) {
        let cause = format!("`{field}` must be one line, with no control characters");
        return Err(Error::new(Code::InvalidInput, cause).hint(hint));
    }
    short_text(field, text, limits::NOTE_CHARS)
        .map_err(|error| Error::new(Code::TooLarge, error.message).hint(hint))
}

pub fn check_size(field: &str, text: Option<&str>, max_bytes: usize) -> Result<()> {
    match text.map(str::len).filter(|size| *size > max_bytes) {
        Some(size) => Err(Error::new(
            Code::TooLarge,
            format!("`{field}` has {size} bytes, and can hold at most {max_bytes}"),
        )),
        None => Ok(()),
    }
}
