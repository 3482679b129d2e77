//! Validated text: names and message bodies.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

use crate::{Code, Error, Result, limits};

const RESERVED: [&str; 4] = ["all", "me", "human", "crewline"];

/// The name of an agent or a team. It is safe to put in a prompt frame or on a terminal.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Name(String);

impl Name {
    /// Parses a name for an agent, rejecting the reserved names.
    pub fn for_agent(text: &str) -> Result<Self> {
        let name = Self::parse(text)?;
        if RESERVED.contains(&name.key().as_str()) {
            return Err(Error::new(Code::InvalidName, format!("the name `{name}` is reserved"))
                .hint("Choose any name but all, me, human and crewline."));
        }
        Ok(name)
    }

    pub fn parse(text: &str) -> Result<Self> {
        let name: String = text.trim().nfc().take(limits::NAME_CHARS + 1).collect();
        let problem = if name.is_empty() {
            "a name cannot be empty".to_owned()
        } else if name.chars().count() > limits::NAME_CHARS {
            format!("a name can have at most {} characters", limits::NAME_CHARS)
        } else if let Some(invalid) = name.chars().find(|&c| !is_name_char(c)) {
            format!("the name {name:?} cannot contain {invalid:?}")
        } else {
            return Ok(Self(name));
        };
        Err(Error::new(Code::InvalidName, problem))
    }

    /// Derives a valid name from a folder's name.
    pub fn from_folder(folder: &str) -> Self {
        let spelled: String = folder.nfc().map(|c| if is_name_char(c) { c } else { '-' }).collect();
        let name: String = spelled.trim_matches('-').chars().take(limits::NAME_CHARS).collect();
        Self(if name.is_empty() { "default".to_owned() } else { name })
    }

    /// `self-suffix`, shortened if need be to stay valid.
    pub fn with_suffix(&self, suffix: impl fmt::Display) -> Self {
        let suffix = format!("-{suffix}");
        let stem = self.0.chars().take(limits::NAME_CHARS.saturating_sub(suffix.len()));
        Self(stem.chain(suffix.chars()).collect())
    }

    /// `api`, `api-2`, `api-3` and so on.
    pub fn numbered(&self) -> impl Iterator<Item = Self> {
        std::iter::once(self.clone()).chain((2_u32..).map(|number| self.with_suffix(number)))
    }

    /// The form in which names are compared.
    pub fn key(&self) -> String {
        // Go through uppercase, because some letters have two lowercase forms: σ and ς, or ss and
        // ß.
        self.0.to_uppercase().to_lowercase()
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

fn is_name_char(c: char) -> bool {
    c.is_alphanumeric() || is_combining_mark(c) || c == '_' || c == '-'
}

impl TryFrom<String> for Name {
    type Error = Error;

    fn try_from(text: String) -> Result<Self> {
        Self::parse(&text)
    }
}

impl fmt::Display for Name {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.0)
    }
}

/// A message's text, within the limit and otherwise exactly as it was given.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Body(String);

impl Body {
    pub fn parse(text: String) -> Result<Self> {
        if text.len() > limits::BODY_BYTES {
            return Err(Self::too_large());
        }
        if text.trim().is_empty() {
            return Err(Error::new(Code::InvalidInput, "the message is empty")
                .hint("Give the text to send."));
        }
        Ok(Self(text))
    }

    pub fn too_large() -> Error {
        let limit = limits::BODY_BYTES;
        Error::new(Code::TooLarge, format!("a message can hold at most 1 MiB ({limit} bytes)"))
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// Trims `text` and checks that it is one line of at most `max` characters, as a role must be.
pub fn short_text(what: &str, text: &str, max: usize) -> Result<String> {
    let line: String = text.trim().nfc().take(max + 1).collect();
    if line.chars().count() > max || line.chars().any(char::is_control) {
        let cause = format!("`{what}` must be one line of at most {max} characters");
        return Err(Error::new(Code::InvalidInput, cause));
    }
    Ok(line)
}

/// Shortens `text` to one line of at most `max` characters, as a preview for a list.
pub fn first_words(text: &str, max: usize) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control());
    let spaced =
        words.filter(|word| !word.is_empty()).flat_map(|it| [' '].into_iter().chain(it.chars()));
    let mut line: Vec<char> = spaced.skip(1).take(max + 1).collect();
    if line.len() > max {
        line.truncate(max - 1);
        line.push('…');
    }
    line.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_take_any_script() {
        for name in ["reviewer", "审阅者", "समीक्षक", "Ünal_2-b", &"字".repeat(64)]
        {
            assert_eq!(Name::for_agent(name).unwrap().as_str(), name);
        }
    }

    #[test]
    fn unsafe_and_reserved_names_are_rejected() {
        for name in ["", "a b", "a\"b", "<x>", "a\u{1b}", "a/b", "Human", "ALL", &"x".repeat(65)] {
            assert_eq!(Name::for_agent(name).unwrap_err().code, Code::InvalidName, "{name:?}");
        }
    }

    #[test]
    fn names_compare_without_case_or_composition() {
        let key = |text| Name::parse(text).unwrap().key();
        assert_eq!(key("Jose\u{301}"), key("JOSÉ"));
    }

    #[test]
    fn derived_names_stay_valid() {
        assert_eq!(Name::from_folder("my app.js").as_str(), "my-app-js");
        assert_eq!(Name::from_folder("...").as_str(), "default");
        let long = Name::from_folder(&"x".repeat(200)).with_suffix(12);
        assert_eq!(Name::parse(long.as_str()).unwrap(), long);
    }

    #[test]
    fn first_words_are_one_short_line() {
        assert_eq!(first_words(" fix\n\tthe\u{1b} 重试 ", 10), "fix the 重试");
        assert_eq!(first_words("fix the retry logic", 10), "fix the r…");
    }

    #[test]
    fn body_over_limit_is_rejected() {
        assert!(Body::parse("x".repeat(limits::BODY_BYTES)).is_ok());
        let error = Body::parse("x".repeat(limits::BODY_BYTES + 1)).unwrap_err();
        assert_eq!(error.code, Code::TooLarge);
    }
}
