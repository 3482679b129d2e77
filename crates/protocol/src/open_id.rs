//! Short ids whose set of values is open, such as those of clients and routes.
//!
//! They are plain strings on the wire and in the store, so a hub can store and list an id that it
//! does not know. They are stored inline, so that they can be copied and matched like an enum.

/// The maximum length of an open id, in bytes.
pub const MAX_OPEN_ID_LEN: usize = 32;

/// Copies `text` into a zero-padded array, if it is 1 to 32 lowercase letters, digits and hyphens.
pub(crate) const fn pack(text: &str) -> Option<[u8; MAX_OPEN_ID_LEN]> {
    let (bytes, mut packed, mut index) = (text.as_bytes(), [0; MAX_OPEN_ID_LEN], 0);
    if bytes.is_empty() || bytes.len() > MAX_OPEN_ID_LEN {
        return None;
    }
    while index < bytes.len() {
        if !matches!(bytes[index], b'a'..=b'z' | b'0'..=b'9' | b'-') {
            return None;
        }
        packed[index] = bytes[index];
        index += 1;
    }
    Some(packed)
}

/// Declares an open id with `new`, `from_word`, `as_str`, `Display`, serde and a schema.
macro_rules! open_id {
    ($(#[$meta:meta])* pub struct $name:ident;) => {
        $(#[$meta])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub struct $name([u8; $crate::open_id::MAX_OPEN_ID_LEN]);

        impl $name {
            /// Makes a constant. An invalid id fails the build.
            pub const fn new(id: &'static str) -> Self {
                Self::from_word(id).expect("an id is 1 to 32 lowercase letters, digits and hyphens")
            }

            pub const fn from_word(word: &str) -> Option<Self> {
                match $crate::open_id::pack(word) {
                    Some(packed) => Some(Self(packed)),
                    None => None,
                }
            }

            pub fn as_str(&self) -> &str {
                str::from_utf8(&self.0).unwrap_or_default().trim_end_matches('\0')
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                self.as_str().fmt(f)
            }
        }

        impl serde::Serialize for $name {
            fn serialize<S: serde::Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
                to.serialize_str(self.as_str())
            }
        }

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
                let expected = "expected 1 to 32 lowercase letters, digits and hyphens";
                Self::from_word(&String::deserialize(from)?)
                    .ok_or_else(|| serde::de::Error::custom(expected))
            }
        }

        impl schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut schemars::SchemaGenerator) -> schemars::Schema {
                schemars::json_schema!({ "type": "string", "pattern": "^[a-z0-9-]{1,32}$" })
            }
        }
    };
}

pub(crate) use open_id;

#[cfg(test)]
mod tests {
    use serde_json::{from_value, json};

    use crate::ClientId;

    #[test]
    fn valid_ids_round_trip_and_invalid_ids_are_rejected() {
        for id in ["quill", "a-2", &"x".repeat(32)] {
            assert_eq!(json!(from_value::<ClientId>(json!(id)).unwrap()), id);
        }
        for text in ["", "Quill", "a b", "a\n", "a\0", "<b>", "é", &"x".repeat(33)] {
            assert!(from_value::<ClientId>(json!(text)).is_err(), "{text:?}");
        }
    }
}
