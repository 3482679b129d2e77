//! Reading and writing a call's JSON.

use crate::{Code, Error, Origin, Result, limits};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The fields that every operation accepts in addition to its own.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Common {
    pub team: Option<String>,
    pub key: Option<String>,
    /// Where the message was written. A station fills this in, and an HTTP caller may.
    pub origin: Option<Origin>,
    /// The text of the attachments, as read by the station. It is separate from the body so that a
    /// retry counts as the same input even if the checkout has changed.
    pub attached: Option<String>,
}

/// Parses an operation's input. An error names the invalid field. Unknown fields are ignored.
pub fn parse_input<T: DeserializeOwned>(input: &Value) -> Result<T> {
    if !input.is_object() {
        return Err(Error::new(Code::InvalidInput, "the input must be a JSON object"));
    }
    serde_path_to_error::deserialize(input)
        // Truncate the cause, because it can quote a value of up to a megabyte.
        .map_err(|cause| Error::new(Code::InvalidInput, format!("{:.300}", cause.to_string())))
}

/// Parses one JSON value, with separate errors for invalid UTF-8 and invalid JSON.
pub fn parse_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let text = str::from_utf8(bytes).map_err(|cause| {
        Error::new(Code::InvalidUtf8, format!("the request is not UTF-8: {cause}"))
    })?;
    serde_json::from_str(text).map_err(|cause| {
        let cause = cause.to_string();
        Error::new(Code::InvalidJson, format!("the request is not valid JSON: {cause:.300}"))
    })
}

/// The error for a call that exceeds [`limits::CALL_BYTES`].
pub fn call_too_large() -> Error {
    let cause =
        format!("a request can hold at most {} bytes, and a message 1 MiB", limits::CALL_BYTES);
    Error::new(Code::TooLarge, cause)
}

/// Converts a value to JSON. This cannot fail for this crate's types.
pub fn to_json(value: impl Serialize) -> Value {
    serde_json::to_value(value).expect("protocol types have string keys and no fallible fields")
}

pub(super) fn is_false(value: &bool) -> bool {
    !value
}

/// Deserializes a blank string as `None`, because some models send every field, even if unused.
pub(super) fn none_if_blank<'de, D: serde::Deserializer<'de>>(
    input: D,
) -> Result<Option<String>, D::Error> {
    Ok(Option::<String>::deserialize(input)?.filter(|text| !text.trim().is_empty()))
}

/// Whether a result is so large that encoding it on the serving thread would delay other calls.
pub fn is_large_result(result: &Value) -> bool {
    fn text_bytes(value: &Value) -> usize {
        match value {
            Value::String(text) => text.len(),
            Value::Array(items) => items.iter().map(text_bytes).sum(),
            Value::Object(fields) => fields.values().map(text_bytes).sum(),
            _ => 0,
        }
    }
    text_bytes(result) > limits::BODY_BYTES
}
