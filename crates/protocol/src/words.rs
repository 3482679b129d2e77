//! Enums whose variants have one fixed spelling, the same in JSON, in the store and on screen.

use crate::{Code, Error, Result};

/// Declares an enum with `ALL`, `as_str`, `from_word`, `Display`, serde and a schema.
#[macro_export]
macro_rules! words {
    ($(#[$meta:meta])* $vis:vis enum $name:ident {
        $($(#[$variant_meta:meta])* $variant:ident = $word:literal),* $(,)?
    }) => {
        $(#[$meta])*
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
        #[derive(serde::Serialize, serde::Deserialize)]
        $vis enum $name {
            $($(#[$variant_meta])* #[serde(rename = $word)] $variant),*
        }

        impl $name {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            pub const fn as_str(self) -> &'static str {
                match self { $(Self::$variant => $word),* }
            }

            pub fn from_word(word: &str) -> Option<Self> {
                Self::ALL.iter().copied().find(|variant| variant.as_str() == word)
            }
        }

        impl $crate::schemars::JsonSchema for $name {
            fn schema_name() -> std::borrow::Cow<'static, str> {
                stringify!($name).into()
            }

            fn json_schema(_: &mut $crate::schemars::SchemaGenerator) -> $crate::schemars::Schema {
                let words = [$($word),*].as_slice();
                $crate::schemars::json_schema!({ "type": "string", "enum": words })
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.pad(self.as_str())
            }
        }
    };
}

/// Parses `text` as one of `choices`, ignoring case. The error names `field` and lists the choices.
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
