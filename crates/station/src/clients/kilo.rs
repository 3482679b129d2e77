//! Kilo, which is a fork of opencode.

use crewline_protocol::{ClientProfile, Route};

use super::opencode::{self, Flavor, Fork};
use crate::client::Client;

pub const CLIENT: Client = Client {
    tested_version: Some("7.7.9"),
    login_files: &[".local/share/kilo", ".kilocode/cli"],
    session_state_vars: "KILO KILO_CLIENT KILO_PARENT_PID KILO_PID KILO_PROCESS_ROLE KILO_RUN_ID KILO_SERVER_*",
    ..opencode::client::<Kilo>()
};

struct Kilo;

impl Fork for Kilo {
    const FLAVOR: &'static Flavor = &Flavor {
        profile: ClientProfile {
            joins_by_itself: true,
            aliases: &["kilocode", "kilo-code"],
            routes: &[Route::new("kilo-plugin")],
            ..ClientProfile::new("kilo", "Kilo")
        },
        var_prefix: "KILO",
        pid_var: &["KILO_PID"],
        location_vars: &[
            "XDG_DATA_HOME",
            "XDG_CONFIG_HOME",
            "XDG_CACHE_HOME",
            "XDG_STATE_HOME",
            "KILO_DB",
        ],
        config_files: &["kilo.json", "kilo.jsonc", "opencode.json", "opencode.jsonc"],
        project_dirs: &[".kilocode", ".kilo"],
        project_files: &[
            "kilo.json",
            "kilo.jsonc",
            "opencode.json",
            "opencode.jsonc",
            ".kilo",
            ".kilocode",
            ".kilocodeignore",
            ".kilocodemodes",
        ],
        default_agent: "code",
        more_subcommands: "cloud config console daemon help profile remote roll-call worktree",
        // The user's own Kilo daemon would run the turn with their settings in place of the turn's.
        turn_vars: &[("KILO_NO_DAEMON", "1")],
        no_plugin: "its Crewline plugin is not connected: run `crewline install kilo`, and restart it",
    };
}
