//! `doctor`'s checks for managed settings that restrict Crewline in Claude Code.

use serde_json::Value;

use crate::client::checks::Check;
use crate::client::headless::turn_log::items;

/// Checks the managed settings. `loaded` is the response to `get_settings`.
pub fn checks(loaded: &Value, has_managed_servers: bool) -> Vec<Check> {
    let mut checks = Vec::new();
    if has_managed_servers {
        checks.push(Check::warning(
            "policy",
            "managed-mcp.json allows no other MCP server, so Claude Code has none of Crewline's tools. \
             A headless turn still answers by its final message",
            "Ask your administrator to add a server named crewline that runs `crewline mcp`.",
        ));
    }
    let policy = items(&loaded["sources"]).iter().find(|it| it["source"] == "policySettings");
    let policy = policy.map_or(&Value::Null, |source| &source["settings"]);
    let lists_skills_dir = |key| items(&policy[key]).iter().any(|it| it["source"] == "skills-dir");
    let (strict, blocked) = ("strictKnownMarketplaces", "blockedMarketplaces");
    let blocker = if lists_skills_dir(blocked) {
        Some((blocked, "take it out of"))
    } else {
        (policy[strict].is_array() && !lists_skills_dir(strict)).then_some((strict, "add it to"))
    };
    checks.extend(blocker.map(|(key, change)| {
        Check::failed(
            "policy",
            format!("the managed setting {key} blocks Crewline's plugin, so windows cannot join"),
            format!(r#"Its source is {{"source":"skills-dir"}}. Ask your administrator to {change} that list."#),
        )
    }));
    checks
}
