//! The kinds of client that Crewline tells apart.

use crate::{Code, Error, Name, Result};

crate::words! {
    pub enum ClientKind {
        ClaudeCode = "claude-code",
        Codex = "codex",
        /// Any other MCP client, known only by its bridge.
        Custom = "custom",
    }
}

impl ClientKind {
    /// Reads a client's name in any of its usual spellings.
    pub fn parse(text: &str) -> Result<Self> {
        match text.trim().to_lowercase().replace('_', "-").as_str() {
            "claude" | "claude-code" => Ok(Self::ClaudeCode),
            "codex" | "codex-cli" => Ok(Self::Codex),
            _ => Err(Error::new(Code::UnknownClient, format!("no client is called {text:?}"))),
        }
    }

    /// The automatic name of its first window.
    pub fn label(self) -> Name {
        Name::from_folder(match self {
            Self::ClaudeCode => "claude",
            Self::Codex => "codex",
            Self::Custom => "agent",
        })
    }

    /// Its name as its vendor writes it.
    pub const fn title(self) -> &'static str {
        match self {
            Self::ClaudeCode => "Claude Code",
            Self::Codex => "Codex",
            Self::Custom => "an MCP client",
        }
    }
}
