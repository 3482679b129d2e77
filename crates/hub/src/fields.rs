//! Checks of the input fields that reports and tasks share.

use crewline_protocol::{Code, Error, Result, limits, short_text};

/// A summary or a title.
pub fn headline(field: &str, text: &str) -> Result<String> {
    if text.trim().is_empty() {
        return Err(Error::new(Code::InvalidInput, format!("`{field}` cannot be empty")));
    }
    short_text(field, text, limits::NOTE_CHARS).map_err(|error| {
        let is_one_line = !text.trim().contains(char::is_control);
        Error { code: if is_one_line { Code::TooLarge } else { error.code }, ..error }
            .hint("Shorten it. A report's `message` or a task's `detail` takes the rest.")
    })
}

pub fn check_size(field: &str, text: Option<&str>, most_bytes: usize) -> Result<()> {
    match text.map(str::len).filter(|size| *size > most_bytes) {
        Some(size) => Err(Error::new(
            Code::TooLarge,
            format!("`{field}` has {size} bytes, and can hold at most {most_bytes}"),
        )),
        None => Ok(()),
    }
}

/// The one of `choices` that `text` names.
pub fn choice<T: ToString + Copy>(field: &str, text: &str, choices: &[T]) -> Result<T> {
    let named = choices.iter().find(|it| it.to_string().eq_ignore_ascii_case(text.trim()));
    named.copied().ok_or_else(|| {
        let known = choices.iter().map(T::to_string).collect::<Vec<_>>().join(", ");
        Error::new(
            Code::InvalidInput,
            format!("`{field}` must be one of {known}, not `{text:.40}`"),
        )
    })
}
