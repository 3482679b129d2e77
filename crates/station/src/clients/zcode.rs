//! Installing to ZCode, as a local plugin that its config lists.
//!
//! All of this comes from its documentation. Its seats are those of any other MCP client.

use std::path::{Path, PathBuf};

use crewline_protocol::ClientProfile;
use crewline_protocol::Result;
use serde_json::{Value, json};

use crate::client::Client;
use crate::client::checks::Check;
use crate::client::setup::json_list::{EMPTY, Entry, not_json};
use crate::client::setup::plugin::{PluginFiles, marketplace_conflict, source};
use crate::client::setup::servers::{Servers, Syntax};
use crate::client::setup::{Draft, FileEdit, Installer, Setup, WasMade};
use crate::sys::files::{read_optional, split_mark};
use crate::sys::process::var;

const PLUGIN: &str = "crewline";
const CONFIG: &str = "cli/config.json";
/// The tool timeout to set in ZCode. It is longer than any Crewline call waits.
const TIMEOUT_MS: u32 = 60_000;

const PLUGIN_FILES: PluginFiles = PluginFiles(&[source!(".zcode-plugin/plugin.json")]);

pub const CLIENT: Client = Client {
    setup: Some(SETUP),
    is_unverified: true,
    ..Client::new(ClientProfile { aliases: &["z-code"], ..ClientProfile::new("zcode", "ZCode") })
};

const SETUP: Setup = Setup {
    config_dir: |vars| Some(PathBuf::from(var(vars, "HOME")?).join(".zcode")),
    with_crewline,
    without_crewline: |dir, _, was_made| without_crewline(dir, was_made),
    servers: Servers {
        files: |dir, _| vec![dir.join(CONFIG)],
        syntax: Syntax::Json(&["mcp", "servers"]),
        stdio: |bridge| bridge.with(json!({ "type": "stdio", "timeoutMs": TIMEOUT_MS })),
        http: Some(
            |url, headers| json!({ "type": "http", "url": url, "headers": headers, "timeoutMs": TIMEOUT_MS }),
        ),
        connect_edits: |dir| {
            let path = dir.join(CONFIG);
            match has_marketplace_copy(&parse(&path, &read_optional(&path)?.unwrap_or_default())?) {
                true => Err(marketplace_conflict(&path)),
                false => Ok(Vec::new()),
            }
        },
    },
    marker: Some(|dir| dir.join(PLUGIN).join(PLUGIN_FILES.manifest())),
    is_window: |info| info.name.eq_ignore_ascii_case("zcode"),
    examine: |_| {
        let remedy = "`zcode plugins list` shows whether it is loaded.";
        vec![Check::warning("plugin", "Crewline is not tested with ZCode", remedy)]
    },
};

fn entry(dir: &Path) -> Entry {
    Entry::new(&["plugins", "dirs"], &dir.join(PLUGIN).to_string_lossy())
}

/// Parses ZCode's config, which must be strict JSON.
fn parse(path: &Path, text: &str) -> Result<Value> {
    match split_mark(text).1 {
        blank if blank.trim().is_empty() => Ok(Value::Null),
        json => json.parse().map_err(|cause| not_json(path, json, &cause)),
    }
}

fn has_marketplace_copy(config: &Value) -> bool {
    config["plugins"]["enabledPlugins"]["crewline@crewline"] == true
}

fn with_crewline(dir: &Path, installer: &Installer, draft: &Draft) -> Result<Vec<FileEdit>> {
    let (path, entry) = (dir.join(CONFIG), entry(dir));
    let text = draft.read(&path)?.unwrap_or(EMPTY.to_owned());
    let config = parse(&path, &text)?;
    if has_marketplace_copy(&config) {
        return without_crewline(dir, &|_| false);
    }
    let mut wanted = PLUGIN_FILES.written_to(&dir.join(PLUGIN), installer)?;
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

fn without_crewline(dir: &Path, was_made: WasMade) -> Result<Vec<FileEdit>> {
    let unlisted = entry(dir).removal_edit(dir, CONFIG, was_made)?;
    Ok(unlisted.into_iter().chain(PLUGIN_FILES.removed_from(&dir.join(PLUGIN))?).collect())
}
