//! Installing to ZCode, as a local plugin that its config lists.
//!
//! All of this comes from its documentation. Its seats are those of any other MCP client.

use std::path::{Path, PathBuf};

use crewline_protocol::Result;
use serde_json::Value;

use crate::doctor::Check;
use crate::files::read_optional;
use crate::install::json_list::{EMPTY, Entry, invalid};
use crate::install::plugin::ZCODE;
use crate::install::{Installer, Setup, Wanted, WasMade, var};

const PLUGIN: &str = "crewline";
const CONFIG: &str = "cli/config.json";

pub const SETUP: Setup = Setup {
    config_dir: |vars| Some(PathBuf::from(var(vars, "HOME")?).join(".zcode")),
    with_crewline,
    without_crewline,
    marker: |dir| dir.join(PLUGIN).join(ZCODE.manifest()),
    is_window: |info| info.name.eq_ignore_ascii_case("zcode"),
    tested_version: None,
    examine: |_| {
        let remedy = "`zcode plugins list` shows whether it is loaded.";
        vec![Check::warning("plugin", "Crewline is not tested with ZCode", remedy)]
    },
};

fn entry(dir: &Path) -> Entry {
    Entry::new(&["plugins", "dirs"], &dir.join(PLUGIN).to_string_lossy())
}

fn with_crewline(dir: &Path, installer: &Installer) -> Result<Vec<Wanted>> {
    let (path, entry) = (dir.join(CONFIG), entry(dir));
    let text = read_optional(&path)?.unwrap_or(EMPTY.to_owned());
    // ZCode takes strict JSON alone.
    let config: Value = match text.trim_start_matches('\u{feff}').trim() {
        "" => Value::Null,
        json => json.parse().map_err(|cause| invalid(&path, cause))?,
    };
    if config["plugins"]["enabledPlugins"]["crewline@crewline"] == true {
        return without_crewline(dir, &|_| false);
    }
    let mut wanted = ZCODE.written_to(&dir.join(PLUGIN), installer)?;
    let is_its = |listed: &str| {
        [dir, "~/.zcode".as_ref()].iter().any(|it| it.join(PLUGIN) == Path::new(listed))
    };
    if !config["plugins"]["dirs"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
        .any(is_its)
    {
        wanted.push((path.clone(), Some(entry.added(&path, &text)?)));
    }
    Ok(wanted)
}

fn without_crewline(dir: &Path, was_made: WasMade) -> Result<Vec<Wanted>> {
    let unlisted = entry(dir).taken_from(dir, CONFIG, was_made)?;
    Ok(unlisted.into_iter().chain(ZCODE.removed_from(&dir.join(PLUGIN))?).collect())
}
