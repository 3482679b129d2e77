//! The user's `PreToolUse` hooks, in a turn whose other hooks are off.
//!
//! Such a hook can refuse a read, so it is one of the user's restrictions. Claude Code turns hooks
//! off only all together, so it calls back for each of these, and Crewline runs it.

use std::path::Path;
use std::time::Duration;

use crewline_protocol::Result;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use super::control::Control;
use super::settings::env_of;
use crate::headless::adapter::{Command, Setting};
use crate::headless::turn_log::{items, text};
use crate::process::Vars;

/// The exit code by which a hook refuses a call.
const BLOCK: i32 = 2;
const TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Guards {
    /// As Claude Code lists them, each with its plugin's folder as `root`.
    hooks: Vec<Value>,
    /// The variables of the user's settings, which hooks are given.
    env: Vars,
}

impl Guards {
    /// `loaded` is the answer to `get_settings`.
    pub async fn find(control: &mut Control<'_>, loaded: &Value) -> Result<Self> {
        let turns_hooks_off = |source: &Value| {
            let settings = &source["settings"];
            source["source"] != "flagSettings"
                && (settings["disableAllHooks"] == true
                    || settings["allowManagedHooksOnly"] == true)
        };
        if items(&loaded["sources"]).iter().any(turns_hooks_off) {
            return Ok(Self::default());
        }
        let listing = control.request("get_hooks_listing", json!({})).await?;
        // An administrator's hooks are not disabled, and Claude Code runs them itself.
        let is_a_guard = |hook: &&Value| hook["event"] == "PreToolUse" && hook["disabled"] == true;
        let mut hooks: Vec<_> =
            items(&listing["hooks"]).iter().filter(is_a_guard).cloned().collect();
        hooks.retain(|hook| !text(&hook["pluginName"]).starts_with("crewline@"));
        if hooks.iter().any(|hook| hook["pluginName"].is_string()) {
            let reloaded = control.request("reload_plugins", json!({})).await?;
            for hook in &mut hooks {
                let mut plugins = items(&reloaded["plugins"]).iter();
                let plugin = plugins.find(|plugin| plugin["source"] == hook["pluginName"]);
                hook["root"] = plugin.map(|plugin| plugin["path"].clone()).unwrap_or_default();
            }
        }
        Ok(Self { hooks, env: env_of(&loaded["effective"]) })
    }

    /// The rules under which hooks with an `if` would run. A callback cannot have a condition, so
    /// those calls are denied outright.
    pub fn conditions(&self) -> Vec<String> {
        self.hooks.iter().filter_map(condition).map(str::to_owned).collect()
    }

    /// The request that has Claude Code call back for each hook.
    pub fn registration(&self) -> Value {
        let hooks = self.hooks.iter().enumerate().filter(|(_, hook)| condition(hook).is_none());
        let callback = |(index, hook): (usize, &Value)| json!({ "matcher": text(&hook["matcher"]), "hookCallbackIds": [index.to_string()] });
        json!({ "hooks": { "PreToolUse": hooks.map(callback).collect::<Vec<_>>() } })
    }

    /// Answers a callback. A hook that cannot be run refuses the call.
    pub async fn run(&self, callback: &Value, setting: &Setting) -> Value {
        let block = |reason: &str| json!({ "decision": "block", "reason": reason });
        let index = text(&callback["callback_id"]).parse().unwrap_or(usize::MAX);
        let Some(hook) = self.hooks.get(index).filter(|hook| hook["type"] == "command") else {
            return block("A hook guards this tool, and a read-only turn can run only commands.");
        };
        let ran = tokio::time::timeout(TIMEOUT, self.execute(hook, &callback["input"], setting));
        match ran.await {
            Ok(Ok(ran)) if ran.status.code() == Some(BLOCK) => {
                block(&String::from_utf8_lossy(&ran.stderr))
            }
            Ok(Ok(ran)) => {
                let decision = serde_json::from_slice(&ran.stdout).ok().filter(Value::is_object);
                decision.unwrap_or_else(|| json!({}))
            }
            Ok(Err(cause)) => {
                block(&format!("A hook that guards this tool did not start: {cause}"))
            }
            Err(_) => block("A hook that guards this tool did not finish in time."),
        }
    }

    async fn execute(
        &self,
        hook: &Value,
        input: &Value,
        setting: &Setting,
    ) -> std::io::Result<std::process::Output> {
        let (project, root) = (setting.binding.cwd.to_string_lossy(), text(&hook["root"]));
        let places = [("CLAUDE_PROJECT_DIR", project.as_ref()), ("CLAUDE_PLUGIN_ROOT", root)];
        let config = &hook["editable"]["config"];
        // With `args` there is no shell, and Claude Code fills the two folders in itself.
        let (program, mut command) = match config["args"].as_array() {
            None => ("sh".to_owned(), Command::of(["-c", text(&hook["commandText"])])),
            Some(args) => {
                let fill = |word: &Value| {
                    let fill =
                        |word: String, (name, path)| word.replace(&format!("${{{name}}}"), path);
                    places.into_iter().fold(text(word).to_owned(), fill)
                };
                let args = args.iter().map(fill).collect();
                (fill(&config["command"]), Command { args, ..Command::default() })
            }
        };
        command.vars.clone_from(&self.env);
        command.vars.extend(places.map(|(name, path)| (name.to_owned(), path.to_owned())));
        let mut child =
            setting.process(Path::new(&program), &command).kill_on_drop(true).spawn()?;
        if let Some(mut stdin) = child.stdin.take() {
            // A hook need not read its input.
            let _ = stdin.write_all(input.to_string().as_bytes()).await;
        }
        child.wait_with_output().await
    }
}

fn condition(hook: &Value) -> Option<&str> {
    hook["editable"]["config"]["if"].as_str()
}
