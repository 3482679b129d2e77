//! The [`Client`] type, and the shared parts that each client's module is built from.
//!
//! No code here depends on a vendor. Each vendor's module, in [`clients`](crate::clients), defines one
//! [`Client`].

pub mod blockers;
pub mod checks;
pub mod headless;
pub mod plain;
pub mod read_rules;
pub mod screen;
pub mod setup;
mod tracker;
pub mod transcript;
mod window_map;
mod window_rules;
pub mod windows;

use crewline_protocol::ClientProfile;
pub use crewline_protocol::mcp::ToolLimits;

use self::headless::adapter::Adapter;
use self::setup::Setup;
pub use self::tracker::{BridgeRoute, UNTRACKED, WindowTracker, runs_a_bridge};
use self::transcript::TranscriptFormat;
pub use self::window_map::{SeatedWindow, WindowMap};
pub use self::window_rules::WindowRules;

/// Everything that Crewline knows about one client. Every part but the profile is optional.
pub struct Client {
    pub profile: ClientProfile,
    /// How Crewline is installed in the client.
    pub setup: Option<Setup>,
    /// How the client's windows are recognised, joined and woken. Without this, they are treated
    /// like any other program.
    pub windows: Option<WindowRules>,
    /// How the client is run headless.
    pub headless: Option<Adapter>,
    /// How its conversations are read.
    pub transcript: Option<TranscriptFormat>,
    /// The variables that describe one of its sessions, as `NAME` or `PREFIX*` with spaces between.
    /// A headless turn inherits none of them.
    pub session_state_vars: &'static str,
    /// The paths in the user's home that hold its logins, besides its folder of settings.
    pub login_files: &'static [&'static str],
    /// Its list of MCP servers inside a project, which `connect` warns against.
    pub project_mcp_file: Option<&'static str>,
    /// The version that the tests run.
    pub tested_version: Option<&'static str>,
    /// The features that rest on interfaces which its vendor does not document, and may change.
    pub undocumented: &'static [&'static str],
    /// Whether all of this comes from its documentation, and has never been run.
    pub is_unverified: bool,
}

impl Client {
    /// Creates a client that has only a profile.
    pub const fn new(profile: ClientProfile) -> Self {
        Self {
            profile,
            setup: None,
            windows: None,
            headless: None,
            transcript: None,
            session_state_vars: "",
            login_files: &[],
            project_mcp_file: None,
            tested_version: None,
            undocumented: &[],
            is_unverified: false,
        }
    }
}
