//! Reading and writing a call's JSON.

use crate::{Code, Error, Origin, Result, limits};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;

/// The fields that every operation takes beside its own.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Common {
    pub team: Option<String>,
    pub key: Option<String>,
    /// Where a message is written. A station fills it in, and a caller over HTTP may.
    pub origin: Option<Origin>,
    /// The text that `attach` stands for, which a station reads. It is kept apart from the body so
    /// that a retry is the same input though the checkout has changed.
    pub attached: Option<String>,
}

/// Reads an operation's input, naming the field at fault. Unknown fields are ignored.
pub fn parse_input<T: DeserializeOwned>(input: &Value) -> Result<T> {
    if !input.is_object() {
        return Err(Error::new(Code::InvalidInput, "the input must be a JSON object"));
    }
    serde_path_to_error::deserialize(input)
        // The cause can quote the value, which can be a megabyte.
        .map_err(|cause| Error::new(Code::InvalidInput, format!("{:.300}", cause.to_string())))
}

/// Reads one JSON value, telling bad UTF-8 from bad JSON.
pub fn parse_json<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let text = str::from_utf8(bytes).map_err(|cause| {
        Error::new(Code::InvalidUtf8, format!("the request is not UTF-8: {cause}"))
    })?;
    serde_json::from_str(text).map_err(|cause| {
        let cause = cause.to_string();
        Error::new(Code::InvalidJson, format!("the request is not valid JSON: {cause:.300}"))
    })
}

/// The refusal of a call that is past [`limits::CALL_BYTES`].
pub fn call_too_large() -> Error {
    let cause =
        format!("a request can hold at most {} bytes, and a message 1 MiB", limits::CALL_BYTES);
    Error::new(Code::TooLarge, cause)
}

/// The JSON of a value of this crate's types, all of which have one.
pub fn to_json(value: impl Serialize) -> Value {
    serde_json::to_value(value).expect("protocol types have string keys and no fallible fields")
}

pub(super) fn is_false(value: &bool) -> bool {
    !value
}

/// Some models fill in every field, and leave blank those that they do not mean.
pub(super) fn unless_blank<'de, D: serde::Deserializer<'de>>(
    input: D,
) -> Result<Option<String>, D::Error> {
    Ok(Option::<String>::deserialize(input)?.filter(|text| !text.trim().is_empty()))
}

/// Whether encoding a result would hold up other calls, if the serving thread did it.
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
