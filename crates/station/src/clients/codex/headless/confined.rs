//! The flags, home and folder of a confined Codex.
//!
//! Codex reads files only by running commands, so it gets no files at all. No flag hides the user's
//! instructions and skills from the model, so Codex is given a home and a folder that have none.
//! Its threads stay in that home, where the user's windows cannot resume them or learn from them.

use std::io::ErrorKind;
use std::os::unix::fs::symlink;
use std::path::Path;

use crewline_protocol::{Code, Error, Result};
use toml_edit::DocumentMut;

use crate::client::headless::adapter::{Command, LaunchContext};
use crate::clients::codex::install::CONFIG;
use crate::sys::files::{make_private, write_private};
use crate::sys::process::var;

/// The user's settings that are kept: only those needed to reach the model.
const KEPT_SETTINGS: [&str; 13] = [
    "analytics",
    "chatgpt_base_url",
    "forced_chatgpt_workspace_id",
    "forced_login_method",
    "model",
    "model_auto_compact_token_limit",
    "model_context_window",
    "model_provider",
    "model_providers",
    "model_reasoning_effort",
    "model_verbosity",
    "openai_base_url",
    "service_tier",
];

/// The entries of the user's home that are linked in: only what a version manager needs to find
/// Codex, and cloud credentials.
const KEPT_IN_HOME: [&str; 8] =
    [".asdf", ".aws", ".azure", ".config", ".local", ".nodenv", ".tool-versions", ".volta"];

const LOGIN: &str = "auth.json";

/// The features to disable. Codex fails on a name that it does not know.
const FEATURES_OFF: [&str; 17] = [
    "apps",
    "browser_use",
    "computer_use",
    "goals",
    "hooks",
    "image_generation",
    "memories",
    "model_catalog_lookup",
    "multi_agent_v2",
    "plugins",
    "shell_snapshot",
    "shell_tool",
    "skill_mcp_dependency_install",
    "sleep_tool",
    "tool_suggest",
    "view_image",
    "workspace_dependencies",
];

const OVERRIDES: [&str; 9] = [
    "agents.enabled=false",
    "include_environment_context=false",
    "notify=[]",
    "project_doc_max_bytes=0",
    // Otherwise a repository above the empty folder would be its project.
    "project_root_markers=[]",
    "skills.bundled.enabled=false",
    "skills.include_instructions=false",
    "tools.experimental_request_user_input.enabled=false",
    r#"web_search="disabled""#,
];

/// Restricts `command` for a confined turn. `config` is the user's config, read from `path`.
pub fn restrict(
    context: &LaunchContext,
    command: &mut Command,
    path: &Path,
    config: &DocumentMut,
) -> Result<()> {
    let login = context.binding.cwd.join(path).with_file_name(LOGIN);
    check_login(context, &login, config)?;
    // The home is beside the scratch folder, because the scratch folder lasts for only one turn.
    let home = context.scratch.with_file_name("confined-home");
    let (own, empty) = (home.join(".codex"), home.join("empty"));
    [&own, &empty].into_iter().try_for_each(|dir| make_private(dir))?;
    let mut kept = config.clone();
    kept.retain(|key, _| KEPT_SETTINGS.contains(&key));
    write_private(&own.join(CONFIG), &kept.to_string())?;
    // Link the login instead of copying it, since a refreshed token must reach the user's other
    // Codex processes.
    link(&login, &own.join(LOGIN))?;
    if let Some(user) = var(&context.vars, "HOME").map(Path::new) {
        KEPT_IN_HOME.iter().try_for_each(|name| link(&user.join(name), &home.join(name)))?;
    }

    for (name, dir) in [("HOME", &home), ("CODEX_HOME", &own), ("CODEX_SQLITE_HOME", &own)] {
        command.var(name, dir.to_string_lossy());
    }
    command.args(["--strict-config"]).cwd = Some(empty);
    for feature in FEATURES_OFF {
        command.args(["--disable", feature]);
    }
    for assignment in OVERRIDES {
        command.args(["-c", assignment]);
    }
    Ok(())
}

/// Fails if the login is only in the keyring. Such a login is tied to the home in which it was
/// made.
fn check_login(context: &LaunchContext, login: &Path, config: &DocumentMut) -> Result<()> {
    let text = |key| config.get(key).and_then(|it| it.as_str());
    let is_in_keyring = matches!(text("cli_auth_credentials_store"), Some("keyring" | "auto"));
    let is_needed = text("model_provider").is_none_or(|it| it == "openai")
        && var(&context.vars, crate::clients::codex::headless::KEY_VAR).is_none();
    if is_in_keyring && is_needed && !login.exists() {
        let hint = "Set `cli_auth_credentials_store` to \"file\" and run `codex login`, or set \
             CODEX_API_KEY.";
        let cause = "a confined Codex cannot use a login that is kept in the keyring";
        return Err(Error::new(Code::CannotConfine, cause).hint(hint));
    }
    Ok(())
}

/// Creates a symlink, replacing an earlier turn's link, which may point to another home.
fn link(target: &Path, at: &Path) -> Result<()> {
    if at.is_symlink() {
        std::fs::remove_file(at).map_err(|cause| Error::file("delete", at, cause))?;
    }
    match target.exists().then(|| symlink(target, at)) {
        Some(Err(cause)) if cause.kind() != ErrorKind::AlreadyExists => {
            Err(Error::file("create", at, cause))
        }
        _ => Ok(()),
    }
}
