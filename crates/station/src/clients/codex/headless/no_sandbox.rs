//! A thread on a machine where Codex cannot make its sandbox, as in many containers.
//!
//! Codex cannot even start a thread there if its profile denies a path. So the profile denies none,
//! and instead a writer asks before each command and patch, and a reader has no shell.

use std::fs;

use crewline_protocol::{Code, Error, Result};
use serde_json::{Value, json};

use super::permissions::{PROFILE, users_profile};
use crate::client::headless::adapter::LaunchContext;

/// Changes the request that opens the thread. Fails if one of the user's restrictions would be lost.
pub fn restrict(request: &mut Value, context: &LaunchContext, user_config: &Value) -> Result<()> {
    let profile = users_profile(user_config);
    if profile.get("extends").is_none() || denies_a_path(&profile["filesystem"]) {
        return Err(refusal("your permission profile needs one"));
    }
    let config = &mut request["config"];
    if !context.writes() {
        config["permissions"] = json!({ PROFILE: { "extends": ":read-only" } });
        (config["features.shell_tool"], config["features.unified_exec"]) =
            (false.into(), false.into());
        return Ok(());
    }
    if let Some(file) = file_with_allow_rules(context) {
        return Err(refusal(&format!(
            "the commands that {file} allows would run without approval"
        )));
    }
    // With any restriction, even an approved command would fail for want of the sandbox.
    let everything = json!({ "filesystem": { ":root": "write" }, "network": { "enabled": true } });
    (config["permissions"], config["features.network_proxy"]) =
        (json!({ PROFILE: everything }), false.into());
    request["approvalPolicy"] = "untrusted".into();
    Ok(())
}

fn denies_a_path(access: &Value) -> bool {
    access == "deny"
        || access == "none"
        || access.as_object().is_some_and(|it| it.values().any(denies_a_path))
}

/// Finds a file with a rule that does not prompt or forbid. A rule with no decision allows.
fn file_with_allow_rules(context: &LaunchContext) -> Option<String> {
    let own = (crate::clients::codex::SETUP.config_dir)(&context.vars);
    let folders = context.binding.cwd.ancestors().map(|folder| folder.join(".codex")).chain(own);
    let files = folders.flat_map(|folder| fs::read_dir(folder.join("rules"))).flatten().flatten();
    let allows = |rule: &str| {
        rule.contains("allow") || !["prompt", "forbidden"].iter().any(|it| rule.contains(it))
    };
    let has_one = |text: String| text.split("prefix_rule").skip(1).any(allows);
    let file =
        files.map(|file| file.path()).find(|path| fs::read_to_string(path).is_ok_and(has_one))?;
    Some(file.display().to_string())
}

fn refusal(why: &str) -> Error {
    Error::new(Code::CannotRestrict, format!("Codex cannot make its sandbox here, and {why}"))
        .hint("`crewline doctor` says how to get a sandbox. Or choose another client.")
}
