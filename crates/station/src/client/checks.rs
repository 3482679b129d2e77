//! The results of `doctor`'s checks, and the input to a client's own checks.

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
    /// When the checked feature was last seen working.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seen_at: Option<Timestamp>,
}

crewline_protocol::words! {
    /// The status of a check, ordered from best to worst.
    pub enum Verdict {
        Ok = "ok",
        /// The feature has been seen working.
        Working = "working",
        /// The feature is installed, but has not been seen working.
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

/// The input to `doctor`'s checks of one client that Crewline is installed in.
pub struct CheckContext<'a> {
    pub client: &'static ClientProfile,
    /// The client's settings folder.
    pub dir: &'a Path,
    /// Where `doctor` was run.
    pub cwd: &'a Path,
    pub signs: Signs,
    pub has_tmux: bool,
}

impl CheckContext<'_> {
    pub fn last(&self, sign: Sign) -> Option<SystemTime> {
        self.signs.last(self.client.id, sign)
    }

    /// Reports whether `sign` has ever been recorded. If not, `remedy` tells the user how to
    /// trigger it.
    pub fn seen(&self, name: &'static str, sign: Sign, remedy: String) -> Check {
        match self.last(sign).and_then(|at| Timestamp::try_from(at).ok()) {
            None => Check {
                status: Verdict::Installed,
                ..Check::warning(name, "not seen working yet", remedy)
            },
            seen_at => {
                Check { status: Verdict::Working, seen_at, ..Check::ok(name, "seen working") }
            }
        }
    }
}
