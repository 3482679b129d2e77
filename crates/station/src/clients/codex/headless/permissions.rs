//! The permission profile of a thread: the user's own, made no wider than the agent's mode.
//!
//! The profile always denies at least one path. Codex then sandboxes even a command that a rule
//! allows, so the user's rules can stay in force.

use std::path::PathBuf;

use crewline_protocol::{Code, Error, Result};
use serde_json::{Value, json};

use super::home_rules::hide_home;
use crate::client::headless::adapter::{LaunchContext, merge};
use crate::client::headless::turn_log::{items, text};
use crate::sandbox;

pub const PROFILE: &str = "crewline";
/// The longest chain of profiles that is followed. Codex itself rejects a cycle.
const MAX_DEPTH: usize = 32;

/// The settings that define the profile and choose it. `config` is the user's.
pub fn for_thread(context: &LaunchContext, config: &Value) -> Result<Value> {
    if let Some(rules) = context.binding.missing_from_worktree(".codex/rules") {
        let cause = format!("Codex would run without {}, which a worktree lacks", rules.display());
        return Err(Error::new(Code::CannotRestrict, cause)
            .hint("Commit those rules, and merge them into the agent's branch if it has one."));
    }
    let mut profile = if context.is_confined {
        // A real model always has `apply_patch`, whose errors would tell what is in any readable
        // file.
        json!({ "filesystem": { ":root": "deny" } })
    } else {
        let mut profile = within_mode(users_profile(config), context.writes());
        for path in &context.commands.writable {
            // A rule of the user's for the same path stands.
            let access = &mut profile["filesystem"][path.to_string_lossy().as_ref()];
            *access = access.as_str().unwrap_or("write").into();
        }
        hide_home(&mut profile, context)?;
        for path in credentials(context) {
            profile["filesystem"][path.to_string_lossy().as_ref()] = "deny".into();
        }
        profile
    };
    let mut settings = json!({ "default_permissions": PROFILE });
    if context.commands.has_network && profile["network"]["enabled"] != true {
        // Without its proxy, Codex's network includes every socket of this machine.
        settings["features.network_proxy"] = true.into();
        merge(&mut profile["network"], json!({ "enabled": true, "domains": { "*": "allow" } }));
    }
    settings["permissions"] = json!({ PROFILE: profile });
    Ok(settings)
}

/// Lists the credentials that a writer's commands may not read. Codex keeps its denials even for an
/// approved command, so those other than logins are denied only to commands that have the network.
fn credentials(context: &LaunchContext) -> Vec<PathBuf> {
    if !context.writes() {
        return Vec::new();
    }
    let own = (crate::clients::codex::SETUP.config_dir)(&context.vars);
    let own = own.iter().flat_map(|dir| ["auth.json", "config.toml"].map(|file| dir.join(file)));
    let others = context.commands.has_network.then(|| sandbox::credential_files(&context.vars));
    context.hidden_from_commands(own.chain(others.into_iter().flatten()).collect())
}

/// Merges the user's profile with those that it extends. The result extends a built-in profile, or
/// none.
pub fn users_profile(config: &Value) -> Value {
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

/// Builds the equivalent profile for a user who has the older sandbox settings instead.
fn from_sandbox_settings(sandbox: &Value) -> Value {
    let mut profile = json!({ "extends": ":workspace", "filesystem": {} });
    for root in items(&sandbox["writable_roots"]) {
        profile["filesystem"][text(root)] = "write".into();
    }
    for (key, path) in [("exclude_slash_tmp", ":slash_tmp"), ("exclude_tmpdir_env_var", ":tmpdir")]
    {
        if sandbox[key] == true {
            profile["filesystem"][path] = "read".into();
        }
    }
    if sandbox["network_access"] == true {
        profile["network"] = json!({ "enabled": true });
    }
    profile
}

/// Limits a profile to the agent's mode. A profile that extends nothing is an allowlist, and is not
/// widened.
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

/// Removes null fields. The app-server reports an unset key as null, but does not accept null as
/// input.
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
