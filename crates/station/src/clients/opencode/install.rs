//! Installing to opencode: a plugin for its server, one for its window, and a skill.
//!
//! Only a window's plugin can see which session is shown, and it must be listed in `tui.json` or
//! `tui.jsonc`. opencode moves `theme` and `keybinds` from its main settings into a new `tui.json`,
//! and ignores them if that file exists already. So Crewline never creates `tui.json`.

use std::path::{Path, PathBuf};

use crewline_protocol::Result;
use serde_json::json;

use super::{Flavor, Fork, doctor, launch};
use crate::client::setup::json_list::{EMPTY, Entry};
use crate::client::setup::servers::{Bridge, Servers, Syntax};
use crate::client::setup::{FileEdit, Installer, Setup, WasMade, refuse_unsigned, without_signed};
use crate::client::windows::plugin;
use crate::home::install_record::InstallRecord;
use crate::sys::files::{read_optional, settings_in};
use crate::sys::process::var;

const SERVER: &str = "plugins/crewline.js";
const WINDOW: &str = "crewline/window.js";
const LINK: &str = "crewline/link.mjs";
const SKILL: &str = "skills/crewline-agents/SKILL.md";
const LISTS: [&str; 2] = ["tui.json", "tui.jsonc"];
const ENTRY: &str = "./crewline/window.js";

pub const fn setup<F: Fork>() -> Setup {
    Setup {
        config_dir: |vars| {
            let usual = || Some(PathBuf::from(var(vars, "HOME")?).join(".config"));
            Some(
                var(vars, "XDG_CONFIG_HOME")
                    .map(PathBuf::from)
                    .or_else(usual)?
                    .join(F::FLAVOR.name()),
            )
        },
        with_crewline: |dir, installer, _| with_crewline(F::FLAVOR, dir, installer),
        without_crewline: |dir, _, was_made| without_crewline(dir, was_made),
        servers: Servers {
            files: |dir, _| {
                // opencode merges all of these. Prefer an existing file, since a second would confuse
                // the user.
                let mut files = F::FLAVOR.config_files_in(dir);
                files.sort_by_key(|file| !file.exists());
                [files, vec![dir.join("config.json")]].concat()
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
            F::FLAVOR.is_program(&info.name)
                && launch::opens_a_window(F::FLAVOR, &info.process.args())
        },
        examine: |exam| doctor::examine(F::FLAVOR, exam),
    }
}

fn with_crewline(flavor: &Flavor, dir: &Path, installer: &Installer) -> Result<Vec<FileEdit>> {
    [SERVER, WINDOW].iter().try_for_each(|file| refuse_unsigned(&dir.join(file)))?;
    let command = json!([vec![installer.program.clone()], installer.args("mcp")].concat());
    let server =
        include_str!("server.mjs").replacen("COMMAND = []", &format!("COMMAND = {command}"), 1);
    let files = [(SERVER, server), (SKILL, installer.skill("crewline-agents")?)];
    let mut wanted = Vec::from(files.map(|(file, text)| (dir.join(file), Some(text))));
    wanted.extend(plugin::with_link(&dir.join(WINDOW), include_str!("window.mjs"), installer));

    let [json, jsonc] = LISTS.map(|file| dir.join(file));
    let conflicts = blocks_migration(flavor, dir, installer)?;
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
fn blocks_migration(flavor: &Flavor, dir: &Path, installer: &Installer) -> Result<bool> {
    let has_settings_to_move = |file: &&str| {
        let settings = settings_in(&dir.join(file)).unwrap_or_default();
        ["theme", "keybinds", "tui"].iter().any(|key| !settings[key].is_null())
    };
    if !flavor.config_files.iter().any(has_settings_to_move) {
        return Ok(false);
    }
    let record = InstallRecord::load(&installer.home)?;
    let was_made = |file: &Path| record.made(flavor.profile.id, dir, file);
    Ok(matches!(entry().removal_edit(dir, LISTS[0], &was_made)?, Some((_, None))))
}

fn without_crewline(dir: &Path, was_made: WasMade) -> Result<Vec<FileEdit>> {
    let mut wanted = Vec::new();
    for file in LISTS {
        wanted.extend(entry().removal_edit(dir, file, was_made)?);
    }
    wanted.extend(without_signed(dir, &[LINK, WINDOW])?);
    wanted.extend(without_signed(dir, &[SKILL, SERVER])?);
    Ok(wanted)
}

fn entry() -> Entry {
    Entry::new(&["plugin"], ENTRY)
}
