//! Installing to opencode: a plugin for its server, one for its window, and a skill.
//!
//! Only a window's plugin can see which session is shown, and it must be listed in `tui.json` or
//! `tui.jsonc`. opencode moves `theme` and `keybinds` from its main settings into a new `tui.json`,
//! and ignores them if that file exists already. So Crewline never creates `tui.json`.

use std::path::{Path, PathBuf};

use crewline_protocol::Result;
use serde_json::json;

use crate::client::setup::json_list::{EMPTY, Entry};
use crate::client::setup::servers::{Bridge, Servers, Syntax};
use crate::client::setup::{FileEdit, Installer, Setup, WasMade, is_signed, refuse_unsigned};
use crate::home::install_record::InstallRecord;
use crate::sys::files::{read_optional, settings_in};
use crate::sys::process::var;

const SERVER: &str = "plugins/crewline.js";
const WINDOW: &str = "crewline/window.js";
const SKILL: &str = "skills/crewline-agents/SKILL.md";
const LISTS: [&str; 2] = ["tui.json", "tui.jsonc"];
const ENTRY: &str = "./crewline/window.js";

pub const SETUP: Setup = Setup {
    config_dir: |vars| {
        let usual = || Some(PathBuf::from(var(vars, "HOME")?).join(".config"));
        Some(var(vars, "XDG_CONFIG_HOME").map(PathBuf::from).or_else(usual)?.join("opencode"))
    },
    with_crewline: |dir, installer, _| with_crewline(dir, installer),
    without_crewline: |dir, _, was_made| without_crewline(dir, was_made),
    servers: Servers {
        files: |dir, _| {
            // opencode merges all of these. Prefer an existing file, since a second would confuse
            // the user.
            let mut files =
                ["opencode.json", "opencode.jsonc", "config.json"].map(|it| dir.join(it));
            files[..2].sort_by_key(|file| !file.exists());
            files.into()
        },
        syntax: Syntax::Json(&["mcp"]),
        stdio: |Bridge { program, args, env }| {
            let command = [vec![program], args].concat();
            json!({ "type": "local", "command": command, "environment": env })
        },
        // OAuth is off, so that a revoked token does not make opencode look for a sign-in page.
        http: Some(
            |url, headers| json!({ "type": "remote", "url": url, "headers": headers, "oauth": false }),
        ),
        connect_edits: |_| Ok(Vec::new()),
    },
    marker: Some(|dir| dir.join(SERVER)),
    is_window: |info| {
        crate::clients::opencode::is_program(&info.name)
            && crate::clients::opencode::is_attended(info.process)
    },
    tested_version: Some("1.19.5"),
    examine: crate::clients::opencode::doctor::examine,
};

fn with_crewline(dir: &Path, installer: &Installer) -> Result<Vec<FileEdit>> {
    [SERVER, WINDOW].iter().try_for_each(|file| refuse_unsigned(&dir.join(file)))?;
    let command = json!([vec![installer.program.clone()], installer.args("mcp")].concat());
    let socket = json!(installer.home.socket().to_string_lossy());
    let server =
        include_str!("server.mjs").replacen("COMMAND = []", &format!("COMMAND = {command}"), 1);
    let window =
        include_str!("window.mjs").replacen(r#"SOCKET = """#, &format!("SOCKET = {socket}"), 1);
    let files = [(SERVER, server), (WINDOW, window), (SKILL, installer.skill("crewline-agents")?)];
    let mut wanted = Vec::from(files.map(|(file, text)| (dir.join(file), Some(text))));

    let [json, jsonc] = LISTS.map(|file| dir.join(file));
    let conflicts = blocks_migration(dir, installer)?;
    wanted.extend(conflicts.then(|| (json.clone(), None)));
    let lists = if conflicts { vec![&jsonc] } else { vec![&json, &jsonc] };
    for path in &lists {
        if read_optional(path)?.is_some_and(|text| entry().is_in(&text)) {
            return Ok(wanted);
        }
    }
    // opencode reads both files, so an existing one is preferred to a new one.
    let path = lists.into_iter().find(|path| path.exists()).unwrap_or(&jsonc);
    let text = read_optional(path)?.unwrap_or(EMPTY.to_owned());
    wanted.push((path.clone(), Some(entry().added(path, &text)?)));
    Ok(wanted)
}

/// Whether a `tui.json` that an earlier release created keeps settings from being moved into it.
fn blocks_migration(dir: &Path, installer: &Installer) -> Result<bool> {
    let has_settings_to_move = |file: &&str| {
        let settings = settings_in(&dir.join(file)).unwrap_or_default();
        ["theme", "keybinds", "tui"].iter().any(|key| !settings[key].is_null())
    };
    if !["opencode.json", "opencode.jsonc"].iter().any(has_settings_to_move) {
        return Ok(false);
    }
    let record = InstallRecord::load(&installer.home)?;
    let was_made = |file: &Path| record.made(super::ID, dir, file);
    Ok(matches!(entry().removal_edit(dir, LISTS[0], &was_made)?, Some((_, None))))
}

fn without_crewline(dir: &Path, was_made: WasMade) -> Result<Vec<FileEdit>> {
    let mut wanted = Vec::new();
    for file in LISTS {
        wanted.extend(entry().removal_edit(dir, file, was_made)?);
    }
    for (signed, files) in [(WINDOW, &[WINDOW][..]), (SERVER, &[SKILL, SERVER])] {
        if is_signed(&dir.join(signed))? == Some(true) {
            wanted.extend(files.iter().map(|file| (dir.join(file), None)));
        }
    }
    Ok(wanted)
}

fn entry() -> Entry {
    Entry::new(&["plugin"], ENTRY)
}
