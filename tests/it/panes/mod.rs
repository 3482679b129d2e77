//! Programs in the panes of a real tmux server.

mod migrate;
mod naming;
mod preambles;
mod talking;
mod typing;

use std::fs;
use std::path::PathBuf;

use crewline_rig::{Window, World, eventually};
use serde_json::Value;

use crate::support::*;
use crate::tidy::path;

/// The fake agent `tests/clients/pane-agent.mjs`, running in a terminal.
pub struct Agent {
    pub window: Window,
    log: PathBuf,
}

impl Agent {
    pub fn command(world: &World, name: &str, options: &str) -> String {
        let (script, log) = (path("tests/clients/pane-agent.mjs"), world.root().join(name));
        format!("node {} {}.log {options}", script.display(), log.display())
    }

    pub fn around(window: Window, world: &World, name: &str) -> Self {
        Self { window, log: world.root().join(format!("{name}.log")) }
    }

    /// Starts the agent in an unregistered pane, and waits for its prompt or, if it is `slow`, its
    /// start-up message.
    pub fn start(world: &World, name: &str, options: &str) -> Self {
        let window = world.terminal(&format!("exec {}", Self::command(world, name, options)));
        window.wait_for(if options.contains("slow") { "Starting." } else { ">" });
        Self::around(window, world, name)
    }

    pub fn added(world: &World, name: &str, options: &str) -> Self {
        let agent = Self::start(world, name, options);
        world.json(["add", name, &agent.window.pane()]);
        agent
    }

    fn logged(&self, kind: &str) -> Vec<String> {
        let log = fs::read(&self.log).unwrap_or_default();
        let entries = serde_json::Deserializer::from_slice(&log).into_iter().map_while(Result::ok);
        entries.filter_map(|entry: Value| Some(entry[kind].as_str()?.to_owned())).collect()
    }

    pub fn prompts(&self) -> Vec<String> {
        self.logged("prompt")
    }

    pub fn dialog_answers(&self) -> Vec<String> {
        self.logged("dialog")
    }

    #[track_caller]
    pub fn wait_for_prompts(&self, count: usize) -> Vec<String> {
        eventually(&format!("{count} prompts"), || {
            Some(self.prompts()).filter(|it| it.len() >= count)
        })
    }
}

/// Returns a world in which Enter follows a paste with no delay.
pub fn world_without_paste_delay() -> World {
    let world = world();
    world.json(["config", "set", "pasteEnterDelayMs", "0", "--global"]);
    world
}

/// Waits until a message is held for a reason that contains `words`.
#[track_caller]
pub fn wait_for_hold(world: &World, id: &str, words: &str) {
    eventually(&format!("{id} to be held for {words:?}"), || {
        let receipt = world.receipt(id);
        receipt["state"] == "stored"
            && receipt["reason"].as_str().is_some_and(|it| it.contains(words))
    });
}

/// Asserts that a message is still undelivered after a short wait, which gives a wrong wake time to
/// happen.
#[track_caller]
pub fn assert_stays_stored(world: &World, id: &str) {
    assert_eq!(world.crewline(["result", id, "--wait", "1500ms"]).run().code, 4);
    assert_eq!(world.receipt(id)["state"], "stored");
}

/// Runs a command in a pane's shell, and returns its output.
pub fn run_at(world: &World, shell: &Window, command: &str) -> String {
    let file = world.root().join(format!("printed-{}", fastrand::u64(..)));
    shell.submit(&format!("{command} > {0}.part 2>&1; mv {0}.part {0}", file.display()));
    eventually(command, || fs::read_to_string(&file).ok())
}

pub fn option(world: &World, pane: &str, name: &str) -> String {
    world.tmux(["display", "-p", "-t", pane, &format!("#{{{name}}}")]).trim().to_owned()
}

/// Ends the tmux server, and waits until its socket is free for another.
pub fn kill_tmux(world: &World) {
    let pid = world.tmux(["display", "-p", "#{pid}"]).trim().parse().unwrap();
    world.tmux(["kill-server"]);
    eventually("tmux to end", || !crewline_rig::alive(pid));
}
