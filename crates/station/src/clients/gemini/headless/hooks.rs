//! Which of the user's Gemini CLI hooks a turn runs.

use serde_json::{Value, json};

use super::settings::GeminiSettings;
use crate::client::headless::turn_log::{items, text};
use crate::sys::files::settings_in;

/// The event whose hooks can refuse a tool call, and so are among the user's restrictions.
const GUARD_EVENT: &str = "BeforeTool";
/// Events that Gemini CLI does not fire in its ACP mode.
const SKIPPED_BY_ACP: [&str; 4] = [GUARD_EVENT, "AfterTool", "SessionStart", "SessionEnd"];

/// The event of each hook, and the name by which it can be disabled.
pub struct Hooks(Vec<(String, String)>);

impl Hooks {
    /// Lists the hooks in the settings and in extensions.
    pub fn find(settings: &GeminiSettings) -> Self {
        let extensions = std::fs::read_dir(settings.dir.join("extensions")).into_iter().flatten();
        let of_extensions =
            extensions.flatten().flat_map(|it| settings_in(&it.path().join("hooks/hooks.json")));
        let sources =
            settings.layers().map(|it| it.settings.clone()).into_iter().chain(of_extensions);
        let mut hooks = Vec::new();
        for source in sources {
            for (event, groups) in source["hooks"].as_object().into_iter().flatten() {
                for hook in items(groups).iter().flat_map(|group| items(&group["hooks"])) {
                    let name = hook["name"].as_str().unwrap_or(text(&hook["command"]));
                    hooks.push((event.clone(), name.to_owned()));
                }
            }
        }
        Self(hooks)
    }

    /// Whether a turn in this mode has a hook to run that ACP would skip.
    pub fn rule_out_acp(&self, writes: bool) -> bool {
        let events = if writes { &SKIPPED_BY_ACP[..] } else { &[GUARD_EVENT] };
        let is_the_users = |name: &str| name != crate::clients::gemini::install::HOOK_NAME;
        self.0.iter().any(|(event, name)| events.contains(&event.as_str()) && is_the_users(name))
    }

    /// Builds the `hooksConfig` of a read-only turn, which runs only `BeforeTool` hooks. `user` is
    /// the user's own `hooksConfig`.
    pub fn only_guards(&self, user: &Value) -> Value {
        if !self.rule_out_acp(false) || user["enabled"] == false {
            return json!({ "enabled": false });
        }
        let is_a_guard = |name: &str| self.0.iter().any(|it| it.0 == GUARD_EVENT && it.1 == name);
        let others = self.0.iter().filter(|(_, name)| !is_a_guard(name)).map(|it| json!(it.1));
        json!({ "disabled": others.chain(items(&user["disabled"]).to_vec()).collect::<Vec<_>>() })
    }
}
