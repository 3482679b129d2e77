//! Codex with no account and no first-run dialogs.

use std::collections::HashSet;
use std::ffi::OsString;
use std::fs::{self, OpenOptions};
use std::io::Write;
use std::os::unix::fs::symlink;
use std::path::Path;

use serde_json::{Value, json};

use crate::tmux::View;
use crate::{World, installed, process};

pub(crate) fn configure(world: &World, model_url: &str, model_name: &str) {
    let home = world.home().join(".codex");
    link_daemon_package(&home);

    // Crewline may have written to the file already. Its tables stay as they are, between the keys
    // that must come before any table and the rig's own tables.
    let path = home.join("config.toml");
    let existing = fs::read_to_string(&path).unwrap_or_default();
    let config = format!(
        r#"model = "{model_name}"
model_provider = "scripted"
check_for_update_on_startup = false
{existing}
[model_providers.scripted]
name = "scripted"
base_url = "{model_url}/v1"
wire_api = "responses"
request_max_retries = 0
stream_max_retries = 0

# The sandbox would otherwise let commands write to every world, and leave a /tmp/.git behind.
[sandbox_workspace_write]
exclude_slash_tmp = true

# An older model's name otherwise opens on an offer of a newer one.
[notice.model_migrations]
"gpt-5.5" = "gpt-6-sol"

# These two would reach for the network.
[analytics]
enabled = false

[features]
plugins = false

# Without the last two, Codex rewrites this file as it starts, perhaps while a test reads it.
[tui]
animations = false
screen_reader_detection_done = true
show_tooltips = false
"#
    );
    fs::write(path, config).expect("write Codex's configuration");
}

pub(crate) fn trust(home: &Path, folder: &Path) {
    let path = home.join(".codex/config.toml");
    let table = format!("[projects.{}]", json!(folder));
    if !fs::read_to_string(&path).expect("read Codex's configuration").contains(&table) {
        let entry = format!("\n{table}\ntrust_level = \"trusted\"\n");
        let file = OpenOptions::new().append(true).open(path);
        file.and_then(|mut file| file.write_all(entry.as_bytes())).expect("trust the folder");
    }
}

/// Whether Codex has started its thread. The composer is drawn first, and the footer with the model
/// and the folder appears only once there is a thread.
pub(crate) fn has_thread(view: &View) -> bool {
    let mut footer = view.text.lines().rev().take_while(|row| !row.starts_with('─'));
    footer.any(|row| row.contains(" · /") || row.contains(" · ~"))
}

/// A name for each thread that is loaded in this home.
pub(crate) fn loaded_threads(home: &Path) -> HashSet<OsString> {
    let locks = fs::read_dir(home.join(".codex/thread-writer-locks")).into_iter().flatten();
    locks.flatten().map(|lock| lock.file_name()).collect()
}

/// Returns the pid of Codex itself. Depending on Node's version, the npm launcher either becomes
/// Codex or stays as its parent.
pub(crate) fn native_pid(launcher: u32) -> u32 {
    let is_native = |pid: &u32| {
        fs::read_to_string(format!("/proc/{pid}/comm")).is_ok_and(|name| name == "codex\n")
    };
    let mut candidates = [launcher].into_iter().chain(process::children(launcher));
    candidates.find(is_native).expect("the launcher has started Codex")
}

/// Selects the pinned release for Codex's daemon, with a link. Otherwise Codex would copy 400 MB
/// into its home and start an updater.
fn link_daemon_package(home: &Path) {
    let package = installed::codex_package();
    let manifest = fs::read(package.join("codex-package.json")).expect("read Codex's manifest");
    let manifest: Value = serde_json::from_slice(&manifest).expect("Codex's manifest is JSON");
    let field = |name: &str| manifest[name].as_str().expect("the manifest names the release");

    let daemon = home.join("packages/app-server-daemon");
    let release = daemon.join(format!("releases/{}-{}", field("version"), field("target")));
    fs::create_dir_all(daemon.join("releases")).expect("create Codex's home");
    symlink(&package, &release).expect("link the release");
    symlink(&release, daemon.join("current")).expect("select the release");
}
