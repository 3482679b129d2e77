//! The results of `doctor`'s checks, and what a client's own checks are given.

use std::path::Path;
use std::time::SystemTime;

use crewline_protocol::{ClientProfile, Error};
use jiff::Timestamp;
use serde::Serialize;

use crate::home::signs::{Sign, Signs};

/// One line of `doctor`'s report.
#[derive(Debug, Clone, Serialize)]
pub struct Check {
    pub name: &'static str,
    pub status: Verdict,
    pub detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub remedy: Option<String>,
    /// When it was last seen working.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seen_at: Option<Timestamp>,
}

crewline_protocol::words! {
    /// From the best to the worst.
    pub enum Verdict {
        Ok = "ok",
        /// It has been seen working.
        Working = "working",
        /// It is in place, and has not been seen working.
        Installed = "installed",
        Warning = "warning",
        Failed = "failed",
    }
}

impl Check {
    pub fn ok(name: &'static str, detail: impl Into<String>) -> Self {
        Self { name, status: Verdict::Ok, detail: detail.into(), remedy: None, seen_at: None }
    }

    pub fn warning(
        name: &'static str,
        detail: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        Self { status: Verdict::Warning, remedy: Some(remedy.into()), ..Self::ok(name, detail) }
    }

    pub fn failed(
        name: &'static str,
        detail: impl Into<String>,
        remedy: impl Into<String>,
    ) -> Self {
        Self { status: Verdict::Failed, ..Self::warning(name, detail, remedy) }
    }

    pub fn of_error(name: &'static str, error: Error) -> Self {
        Self::failed(name, error.message, error.hint)
    }
}

/// What is needed to judge one client that Crewline is installed to.
pub struct Examination<'a> {
    pub client: &'static ClientProfile,
    /// Where it keeps its settings.
    pub dir: &'a Path,
    /// Where `doctor` was run.
    pub cwd: &'a Path,
    pub signs: Signs,
    pub has_tmux: bool,
}

impl Examination<'_> {
    pub fn last(&self, sign: Sign) -> Option<SystemTime> {
        self.signs.last(self.client.id, sign)
    }

    /// `to_see` says what would show it working.
    pub fn seen(&self, name: &'static str, sign: Sign, to_see: String) -> Check {
        match self.last(sign).and_then(|at| Timestamp::try_from(at).ok()) {
            None => Check {
                status: Verdict::Installed,
                ..Check::warning(name, "not seen working yet", to_see)
            },
            seen_at => {
                Check { status: Verdict::Working, seen_at, ..Check::ok(name, "seen working") }
            }
        }
    }
}
