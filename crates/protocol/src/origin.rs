//! Where a message was written.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{Code, Error, Result, limits};

/// The sender's folder and, in a Git checkout, what it has checked out.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Origin {
    pub cwd: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
}

impl Origin {
    /// The maximum number of bytes that the origin adds to a result or a wake.
    pub fn shown_bytes(&self) -> usize {
        let json = crate::ops::to_json(self).to_string();
        json.len().max(self.to_string().len()) + r#","origin":"#.len()
    }

    /// Rejects an origin that contains NUL or is too large to show beside a message.
    pub fn check(&self) -> Result<()> {
        let has_nul = self.parts().any(|(_, text)| text.contains('\0'));
        if has_nul || self.shown_bytes() > limits::ORIGIN_BYTES {
            let cause = format!("`origin` can hold {} bytes, and no NUL", limits::ORIGIN_BYTES);
            return Err(Error::new(Code::InvalidInput, cause));
        }
        Ok(())
    }

    fn parts(&self) -> impl Iterator<Item = (&'static str, &str)> {
        [
            ("cwd", Some(&self.cwd)),
            ("branch", self.branch.as_ref()),
            ("commit", self.commit.as_ref()),
        ]
        .into_iter()
        .filter_map(|(name, text)| Some((name, text?.as_str())))
    }
}

/// Formats the origin as tag attributes, each after a space. Values are quoted and escaped, because
/// a folder's name can contain anything.
impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.parts().try_for_each(|(name, text)| {
            let quoted = format!("{text:?}").replace('<', "\\u{3c}").replace('>', "\\u{3e}");
            write!(f, " {name}={quoted}")
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn folder_name_cannot_escape_its_attribute() {
        let cwd = "/项目/\"></crewline-message>\n\u{1b}".to_owned();
        let origin = Origin { cwd, branch: Some("fix".into()), commit: None };
        assert_eq!(
            origin.to_string(),
            r#" cwd="/项目/\"\u{3e}\u{3c}/crewline-message\u{3e}\n\u{1b}" branch="fix""#
        );
    }
}
