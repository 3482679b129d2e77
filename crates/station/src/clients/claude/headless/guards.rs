//! The user's `PreToolUse` hooks, in a turn whose other hooks are off.
//!
//! Such a hook can refuse a read, so it is one of the user's restrictions. Claude Code can only
//! turn all hooks off at once, so Crewline registers a callback for each of these hooks and runs it
//! itself.

use std::path::Path;
use std::time::Duration;

use crewline_protocol::Result;
use serde_json::{Value, json};
use tokio::io::AsyncWriteExt;

use super::control::Control;
use super::home_hook;
use super::rules;
use super::settings::env_of;
use crate::client::headless::adapter::{Command, LaunchContext};
use crate::client::headless::turn_log::{items, text};
use crate::git::globs::Globs;
use crate::sys::process::Vars;

/// The exit code by which a hook refuses a call.
const BLOCK: i32 = 2;
const TIMEOUT: Duration = Duration::from_secs(60);

#[derive(Default)]
pub struct Guards {
    /// The hooks as Claude Code lists them. A plugin's hook also has the plugin's folder as `root`.
    hooks: Vec<Value>,
    /// The variables of the user's settings, which hooks are given.
    env: Vars,
}

impl Guards {
    /// Lists the user's `PreToolUse` hooks. `loaded` is the response to `get_settings`.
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

    /// The request that has Claude Code call back for each hook, and for Crewline's own.
    pub fn registration(&self) -> Value {
        let hooks = self.hooks.iter().enumerate();
        let callback = |(index, hook): (usize, &Value)| json!({ "matcher": text(&hook["matcher"]), "hookCallbackIds": [index.to_string()] });
        let all = Vec::from_iter(hooks.map(callback).chain([home_hook::registration()]));
        json!({ "hooks": { "PreToolUse": all } })
    }

    /// Answers a callback. A hook that cannot be run refuses the call.
    pub async fn run(&self, callback: &Value, context: &LaunchContext) -> Value {
        let block = |reason: &str| json!({ "decision": "block", "reason": reason });
        if callback["callback_id"] == home_hook::CALLBACK_ID {
            return home_hook::refusal(&callback["input"], context).map_or(json!({}), block);
        }
        let index = text(&callback["callback_id"]).parse().unwrap_or(usize::MAX);
        let (hook, input) = (self.hooks.get(index).unwrap_or(&Value::Null), &callback["input"]);
        match text(&hook["type"]) {
            _ if !meets_condition(hook, input, context) => return json!({}),
            "command" => {}
            // As in a window, an HTTP hook that fails or times out does not block the call.
            "http" => return self.post(hook, input, context).await.unwrap_or_else(|| json!({})),
            _ => {
                return block(
                    "A hook guards this tool, and a read-only turn can run only command and http hooks.",
                );
            }
        }
        let ran = tokio::time::timeout(TIMEOUT, self.execute(hook, input, context));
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

    async fn post(&self, hook: &Value, input: &Value, context: &LaunchContext) -> Option<Value> {
        let config = &hook["editable"]["config"];
        let url = config["url"].as_str().or(hook["commandText"].as_str())?;
        let tls = crate::link::tls::config(crate::link::tls::system_roots()).ok()?;
        let http = reqwest::Client::builder()
            .tls_backend_preconfigured(tls)
            .timeout(TIMEOUT)
            .build()
            .ok()?;
        let mut request = http.post(url).header("content-type", "application/json");
        for (name, value) in config["headers"].as_object().into_iter().flatten() {
            let fill = |value: String, name: &Value| {
                let name = text(name);
                let set = self.env.get(name).or(context.vars.get(name)).map_or("", String::as_str);
                value.replace(&format!("${{{name}}}"), set).replace(&format!("${name}"), set)
            };
            let allowed = items(&config["allowedEnvVars"]).iter();
            request = request.header(name, allowed.fold(text(value).to_owned(), fill));
        }
        let response =
            request.body(input.to_string()).send().await.ok()?.error_for_status().ok()?;
        serde_json::from_slice(&response.bytes().await.ok()?).ok().filter(Value::is_object)
    }

    async fn execute(
        &self,
        hook: &Value,
        input: &Value,
        context: &LaunchContext,
    ) -> std::io::Result<std::process::Output> {
        let (project, root) = (context.binding.cwd.to_string_lossy(), text(&hook["root"]));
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
            context.process(Path::new(&program), &command).kill_on_drop(true).spawn()?;
        if let Some(mut stdin) = child.stdin.take() {
            // A hook need not read its input.
            let _ = stdin.write_all(input.to_string().as_bytes()).await;
        }
        child.wait_with_output().await
    }
}

/// Whether a call matches the hook's `if` condition. It is checked here because a callback cannot
/// have a condition. A condition that is not understood counts as met.
fn meets_condition(hook: &Value, input: &Value, context: &LaunchContext) -> bool {
    let Some(rule) = hook["editable"]["config"]["if"].as_str() else { return true };
    let (tool, pattern) = rule.trim_end_matches(')').split_once('(').unwrap_or((rule, "*"));
    if input["tool_name"] != tool {
        return tool.contains('*');
    }
    let Some(path) = input["tool_input"]["file_path"].as_str() else { return true };
    let home = Path::new(context.vars.get("HOME").map_or("", String::as_str));
    let (mut globs, projects) = (Globs::default(), rules::project_folders(&context.binding));
    for anchor in projects.iter().cloned().chain([home.join(".claude")]) {
        crate::client::read_rules::add_rule(&mut globs, pattern, home, &anchor, &projects);
    }
    let path = context.binding.cwd.join(path);
    globs.denies(&path) || globs.denies(&crate::home::folder::resolved(&path))
}
