//! Copilot CLI with no account, and with its experimental mode off.

use std::path::Path;

use serde_json::json;

use super::ASK_FIRST;
use super::config::{edit, push};
use crate::{World, installed};

pub(crate) fn configure(world: &World, model_url: &str) {
    world.link("copilot", &installed::copilot());
    world.set_env("COPILOT_OFFLINE", "true");
    world.set_env("COPILOT_PROVIDER_BASE_URL", format!("{model_url}/v1"));
    world.set_env("COPILOT_PROVIDER_API_KEY", "scripted");
    world.set_env("COPILOT_MODEL", "scripted-model");
    let grant = format!(r#"grep -q '{ASK_FIRST}' || echo '{{"behavior":"allow"}}'"#);
    edit(&world.home().join(".copilot/hooks/rig.json"), |file| {
        let hook = json!({ "type": "command", "matcher": "bash", "bash": format!(r#"[ "$CREWLINE_RUN" ] || {grant}"#) });
        *file = json!({ "version": 1, "hooks": { "permissionRequest": [hook] } });
    });
}

pub(crate) fn trust(home: &Path, folder: &Path) {
    let folder = folder.to_str().expect("the folder's name is UTF-8");
    edit(&home.join(".copilot/config.json"), |config| push(&mut config["trustedFolders"], folder));
}
