//! opencode, and the forks that keep its design, each described by a [`Flavor`].
//!
//! A seat is one process. A plugin in the window reports which session is shown and what happens
//! there, and puts wakes into that session. Without the plugin, a window in tmux is woken by
//! typing.

mod blockers;
mod doctor;
mod flavor;
mod headless;
mod install;
mod keys;
mod launch;
mod read_rules;
mod screen;
mod transcript;

use crewline_protocol::{ClientProfile, Route};

pub use self::flavor::{Flavor, Fork};
use crate::client::windows::plugin::PluginRules;
use crate::client::windows::{ProcessRules, ProcessWindows, Reports};
use crate::client::{Client, WindowRules};

pub const CLIENT: Client = Client {
    tested_version: Some("1.19.5"),
    login_files: &[".local/share/opencode"],
    session_state_vars: "OPENCODE OPENCODE_CLIENT OPENCODE_PID OPENCODE_SERVER_*",
    ..client::<Opencode>()
};

struct Opencode;

impl Fork for Opencode {
    const FLAVOR: &'static Flavor = &Flavor {
        profile: ClientProfile {
            joins_by_itself: true,
            aliases: &["open-code"],
            routes: &[Route::new("opencode-plugin")],
            ..ClientProfile::new("opencode", "opencode")
        },
        var_prefix: "OPENCODE",
        pid_var: &["OPENCODE_PID"],
        location_vars: &[
            "XDG_DATA_HOME",
            "XDG_CONFIG_HOME",
            "XDG_CACHE_HOME",
            "XDG_STATE_HOME",
            "OPENCODE_DB",
        ],
        config_files: &["opencode.json", "opencode.jsonc"],
        project_dirs: &[".opencode"],
        project_files: &["opencode.json", "opencode.jsonc", ".opencode"],
        default_agent: "build",
        more_subcommands: "",
        turn_vars: &[],
        no_plugin: "its Crewline plugin is not connected: run `crewline install opencode`, and restart it",
    };
}

/// Builds the parts that opencode and its forks share.
pub const fn client<F: Fork>() -> Client {
    Client {
        setup: Some(install::setup::<F>()),
        windows: Some(window_rules::<F>()),
        headless: Some(headless::adapter::<F>()),
        transcript: Some(transcript::format(F::FLAVOR)),
        undocumented: &[
            "waking before the first prompt",
            "resuming a headless conversation in a window",
        ],
        ..Client::new(F::FLAVOR.profile)
    }
}

const fn window_rules<F: Fork>() -> WindowRules {
    WindowRules {
        screen: Some(screen::RULES),
        submit_keys: keys::submit_keys,
        read_rules: |places| read_rules::load(F::FLAVOR, places),
        starts_unrestricted: launch::starts_unrestricted,
        context_vars: F::FLAVOR.pid_var,
        session_var: Some(F::FLAVOR.pid_var[0]),
        ..WindowRules::new(
            |seats| ProcessWindows::start(&const { process_rules::<F>() }, seats),
            |name, _| F::FLAVOR.is_program(name),
            |info, _| F::FLAVOR.is_program(&info.name),
        )
    }
}

const fn process_rules<F: Fork>() -> ProcessRules {
    ProcessRules {
        client: F::FLAVOR.profile.id,
        is_attended: |process| launch::opens_a_window(F::FLAVOR, &process.args()),
        starts_unrestricted: launch::starts_unrestricted,
        obstacle: |args| launch::why_no_plugin(F::FLAVOR, args),
        conversation_var: None,
        reports: Reports::ByPlugin(PluginRules {
            route: F::FLAVOR.profile.routes[0],
            interruption: "MessageAbortedError",
            blocker_in_error: blockers::in_session_error,
            blocker_in_retry: |status| blockers::in_status(status, jiff::Timestamp::now()),
        }),
    }
}
