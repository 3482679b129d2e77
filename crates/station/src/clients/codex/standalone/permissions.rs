//! Whether a window is unrestricted, which means that it runs commands with no sandbox and no
//! approval.

use std::path::Path;

use serde_json::Value;
use toml_edit::DocumentMut;

use crate::clients::codex::launch::Args;
use crate::sys::files::read_optional;

const SANDBOX_KEYS: [&str; 2] = ["sandbox_mode", "default_permissions"];

/// Whether the settings recorded in a rollout are unrestricted.
pub fn recorded(settings: &Value) -> bool {
    let has_no_sandbox = settings["permission_profile"]["type"] == "disabled"
        || settings["sandbox_policy"]["type"] == "danger-full-access";
    has_no_sandbox && settings["approval_policy"] != "untrusted"
}

/// Whether a window starts unrestricted, judging by its flags, its profile and the user's config.
/// Nothing else is available before its first turn.
pub fn at_launch(args: &Args, home: &Path) -> bool {
    let overridden = || {
        let settings = args.values(&["-c", "--config"]).filter_map(|it| it.split_once('='));
        let modes = settings.filter(|(key, _)| SANDBOX_KEYS.contains(&key.trim()));
        modes.last().map(|(_, mode)| is_full_access(mode))
    };
    let in_file = |name: &str| {
        let config: DocumentMut = read_optional(&home.join(name)).ok()??.parse().ok()?;
        SANDBOX_KEYS.iter().find_map(|key| config.get(key)?.as_str()).map(is_full_access)
    };
    args.unrestricted()
        .or_else(overridden)
        .or_else(|| in_file(&format!("{}.config.toml", args.profile()?)))
        .or_else(|| in_file("config.toml"))
        .unwrap_or_default()
}

fn is_full_access(mode: &str) -> bool {
    mode.contains("danger-full-access")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_layer_that_names_a_sandbox_decides() {
        let home = tempfile::tempdir().unwrap();
        for (file, text) in [
            ("config.toml", "sandbox_mode = 'danger-full-access'"),
            ("safe.config.toml", "sandbox_mode = 'read-only'"),
            ("fast.config.toml", "model = 'small'"),
        ] {
            std::fs::write(home.path().join(file), text).unwrap();
        }
        for (line, expected) in [
            ("codex --no-daemon", true),
            ("codex -p fast", true),
            ("codex -p safe", false),
            ("codex -p safe -c sandbox_mode=\"danger-full-access\"", true),
            ("codex -p safe --yolo", true),
            ("codex -c a=b -s workspace-write", false),
        ] {
            let args: Vec<_> = line.split(' ').map(str::to_owned).collect();
            assert_eq!(at_launch(&Args::parse(&args), home.path()), expected, "{line}");
        }
    }
}
