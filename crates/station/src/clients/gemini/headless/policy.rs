//! The administrator's policy that holds Gemini CLI to an agent's mode.
//!
//! No approval mode is read-only, because a model can turn approvals off by leaving plan mode. An
//! administrator's policy overrides the approval mode, and leaves the user's own policies in force.

use std::path::Path;

use crewline_protocol::{Code, Error, Result};
use serde_json::json;

use super::settings::{GeminiSettings, SYSTEM_DIR};
use super::{asking_rules, is_one_way};
use crate::client::headless::adapter::{Command, LaunchContext};

pub const PLAN_TOOLS: [&str; 2] = ["enter_plan_mode", "exit_plan_mode"];
pub const WRITE_TOOLS: [&str; 5] =
    ["write_file", "replace", "run_shell_command", "invoke_agent", "save_memory"];

/// Builds the flags for the agent's mode and model. A turn may also call Crewline's tools without
/// approval.
pub fn command(
    context: &LaunchContext,
    user_settings: &GeminiSettings,
    is_turn: bool,
) -> Result<Command> {
    let policies = Path::new(SYSTEM_DIR).join("policies");
    let mut files = std::fs::read_dir(&policies).into_iter().flatten().flatten();
    if files.any(|file| file.path().extension().is_some_and(|it| it == "toml")) {
        let cause = format!(
            "Gemini CLI ignores Crewline's policy while {} has a policy file",
            policies.display()
        );
        return Err(Error::new(Code::NoReadOnlyMode, cause).hint("Choose another client."));
    }
    if let Some(policies) = context.binding.missing_from_worktree(".gemini/policies") {
        let cause =
            format!("Gemini CLI would run without {}, which a worktree lacks", policies.display());
        return Err(Error::new(Code::CannotRestrict, cause)
            .hint("Commit those policies, and merge them into the agent's branch if it has one."));
    }
    let deny = |tools: &[&str], condition: &str| {
        format!(
            "[[rule]]\ntoolName = {}\ndecision = \"deny\"\npriority = 999\n{condition}\n",
            json!(tools)
        )
    };
    let mut policy = deny(&PLAN_TOOLS, "");
    if !context.writes() {
        // A turn's rule has a pattern. Without one the tools are hidden, and ACP reports no attempt
        // to call them.
        policy += &deny(&WRITE_TOOLS, if is_turn { "argsPattern = \".\"" } else { "" });
    }
    if is_turn && context.writes() {
        policy += &asking_rules::for_writer(user_settings, is_one_way(user_settings, true));
    }
    if is_turn {
        policy += "[[rule]]\nmcpName = \"crewline\"\ntoolName = \"*\"\ndecision = \"allow\"\npriority = 900\n";
    }
    let mut command = Command::default();
    // The flag replaces the setting, so it repeats the setting's paths.
    let others =
        user_settings.paths("/adminPolicyPaths").map(|path| path.to_string_lossy().into_owned());
    for path in others.chain([context.file("policy.toml", &policy)?]) {
        if path.contains(',') {
            let cause =
                format!("Gemini CLI would split the path of the policy {path} at its comma");
            return Err(
                Error::new(Code::CannotRestrict, cause).hint("Move it to a path with no comma.")
            );
        }
        command.option("--admin-policy", Some(&path));
    }
    command
        .args(["--approval-mode", if context.writes() { "auto_edit" } else { "default" }])
        .option("--include-directories", context.worktree_above().and_then(Path::to_str))
        .option("--model", context.binding.model.as_deref());
    Ok(command)
}
