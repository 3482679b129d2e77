//! The kinds of client that Crewline tells apart.

use crate::{Code, Error, Name, Result};

crate::words! {
    pub enum ClientKind {
        ClaudeCode = "claude-code",
        Codex = "codex",
        Gemini = "gemini",
        Opencode = "opencode",
        /// These four can be installed to. Their seats are their bridges, as for any other program.
        Zcode = "zcode",
        Cursor = "cursor",
        VsCode = "vscode",
        Windsurf = "windsurf",
        /// These two are also run headless. Otherwise they are any other program.
        OpenClaw = "openclaw",
        Hermes = "hermes",
        /// Any other program, known only by its bridge or its pane.
        Custom = "custom",
    }
}

impl ClientKind {
    /// Reads a client's name in any of its usual spellings.
    pub fn parse(text: &str) -> Result<Self> {
        match text.trim().to_lowercase().replace(['_', ' '], "-").as_str() {
            "claude" | "claude-code" => Ok(Self::ClaudeCode),
            "codex" | "codex-cli" => Ok(Self::Codex),
            "gemini" | "gemini-cli" => Ok(Self::Gemini),
            "opencode" | "open-code" => Ok(Self::Opencode),
            "zcode" | "z-code" => Ok(Self::Zcode),
            "cursor" | "cursor-agent" | "cursor-cli" => Ok(Self::Cursor),
            "vscode" | "vs-code" | "visual-studio-code" => Ok(Self::VsCode),
            "windsurf" | "codeium" => Ok(Self::Windsurf),
            "openclaw" | "open-claw" => Ok(Self::OpenClaw),
            "hermes" | "hermes-agent" => Ok(Self::Hermes),
            _ => Err(Error::new(Code::UnknownClient, format!("no client is called {text:?}"))),
        }
    }

    /// The automatic name of its first window.
    pub fn label(self) -> Name {
        Name::from_folder(match self {
            Self::ClaudeCode => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
            Self::Opencode => "opencode",
            Self::Zcode => "zcode",
            Self::Cursor => "cursor",
            Self::VsCode => "vscode",
            Self::Windsurf => "windsurf",
            Self::OpenClaw => "openclaw",
            Self::Hermes => "hermes",
            Self::Custom => "agent",
        })
    }

    /// Whether its windows join by themselves, under its label, once Crewline is installed in it.
    pub const fn joins_by_itself(self) -> bool {
        matches!(self, Self::ClaudeCode | Self::Codex | Self::Gemini | Self::Opencode)
    }

    /// Its name as its vendor writes it.
    pub const fn title(self) -> &'static str {
        match self {
            Self::ClaudeCode => "Claude Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
            Self::Opencode => "opencode",
            Self::Zcode => "ZCode",
            Self::Cursor => "Cursor",
            Self::VsCode => "VS Code",
            Self::Windsurf => "Windsurf",
            Self::OpenClaw => "OpenClaw",
            Self::Hermes => "Hermes",
            Self::Custom => "its client",
        }
    }
}
