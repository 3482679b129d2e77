//! The permission profile of a thread: the user's own, made no wider than the agent's mode.
//!
//! It always denies a path. Codex then keeps even a command that a rule allows inside the sandbox,
//! so the user's rules can stay in force.

use crewline_protocol::{Code, Error, Result};
use serde_json::{Value, json};

use crate::client::headless::adapter::{Setting, merge};
use crate::client::headless::turn_log::{items, text};

pub const PROFILE: &str = "crewline";
/// Codex itself refuses a cycle of profiles.
const MAX_DEPTH: usize = 32;

/// The settings that define the profile and choose it. `config` is the user's.
pub fn for_thread(setting: &Setting, config: &Value) -> Result<Value> {
    if let Some(rules) = setting.binding.left_behind(".codex/rules") {
        let cause = format!("Codex would run without {}, which a worktree lacks", rules.display());
        return Err(Error::new(Code::CannotRestrict, cause)
            .hint("Commit those rules, and merge them into the agent's branch if it has one."));
    }
    let profile = if setting.is_confined {
        // A real model always has `apply_patch`, whose errors would tell what is in any readable file.
        json!({ "filesystem": { ":root": "deny" } })
    } else {
        let mut profile = within_mode(users_profile(config), setting.writes());
        for path in setting.hidden_paths() {
            profile["filesystem"][path.to_string_lossy().as_ref()] = "deny".into();
        }
        profile
    };
    Ok(json!({ "default_permissions": PROFILE, "permissions": { PROFILE: profile } }))
}

/// The user's profile with all that it extends. It extends a built-in one, or nothing.
fn users_profile(config: &Value) -> Value {
    let Some(mut name) = config["default_permissions"].as_str() else {
        return from_sandbox_settings(&config["sandbox_workspace_write"]);
    };
    let mut chain = Vec::new();
    while let Some(profile) = config["permissions"].get(name).filter(|_| chain.len() < MAX_DEPTH) {
        chain.push(without_nulls(profile));
        name = text(&profile["extends"]);
    }
    let mut whole = json!({});
    chain.into_iter().rev().for_each(|profile| merge(&mut whole, profile));
    whole["extends"] = Some(name).filter(|name| !name.is_empty()).into();
    without_nulls(&whole)
}

/// The same, for a user who has the older settings in place of a profile.
fn from_sandbox_settings(sandbox: &Value) -> Value {
    let mut profile = json!({ "extends": ":workspace", "filesystem": {} });
    for root in items(&sandbox["writable_roots"]) {
        profile["filesystem"][text(root)] = "write".into();
    }
    for (setting, path) in
        [("exclude_slash_tmp", ":slash_tmp"), ("exclude_tmpdir_env_var", ":tmpdir")]
    {
        if sandbox[setting] == true {
            profile["filesystem"][path] = "read".into();
        }
    }
    if sandbox["network_access"] == true {
        profile["network"] = json!({ "enabled": true });
    }
    profile
}

/// A profile that extends nothing lists all that may be read, and stays as narrow.
fn within_mode(mut profile: Value, writes: bool) -> Value {
    if profile.get("extends").is_some() {
        profile["extends"] = if writes { ":workspace" } else { ":read-only" }.into();
    }
    if !writes && let Some(profile) = profile.as_object_mut() {
        profile.remove("network");
        profile.get_mut("filesystem").into_iter().for_each(make_read_only);
    }
    profile
}

fn make_read_only(access: &mut Value) {
    match access {
        Value::Object(paths) => paths.values_mut().for_each(make_read_only),
        _ if access == "write" => *access = "read".into(),
        _ => {}
    }
}

/// The app-server reports an unset key as null, and does not take a null back.
fn without_nulls(value: &Value) -> Value {
    let Some(fields) = value.as_object() else { return value.clone() };
    let set = fields.iter().filter(|(_, value)| !value.is_null());
    set.map(|(key, value)| (key.clone(), without_nulls(value))).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_read_only_profile_keeps_every_deny_and_no_write() {
        let config = json!({ "default_permissions": "mine", "permissions": {
            "base": { "extends": ":workspace", "filesystem": { "~/.ssh": "deny" }, "network": { "enabled": true } },
            "mine": { "extends": "base", "description": null, "filesystem": {
                ":workspace_roots": { ".env": "deny", "docs": "write" } } },
        } });
        let filesystem =
            json!({ "~/.ssh": "deny", ":workspace_roots": { ".env": "deny", "docs": "read" } });
        let expected = json!({ "extends": ":read-only", "filesystem": filesystem });
        assert_eq!(within_mode(users_profile(&config), false), expected);
    }

    #[test]
    fn full_access_is_narrowed_and_an_allow_list_is_not_widened() {
        let full = json!({ "default_permissions": ":danger-full-access" });
        assert_eq!(within_mode(users_profile(&full), true), json!({ "extends": ":workspace" }));
        let list = json!({ "filesystem": { ":minimal": "read" } });
        let config = json!({ "default_permissions": "list", "permissions": { "list": list } });
        assert_eq!(within_mode(users_profile(&config), false), list);
    }
}
