//! Commands that users of other tools would type out of habit. See docs/guides/other-tools.md.

use std::time::{Duration, Instant};

use serde_json::json;

use crate::panes::{Agent, world_without_paste_delay};
use crate::support::*;

#[test]
fn tmux_team_commands_still_work() {
    let world = world_without_paste_delay();
    for name in ["gemini", "codex"] {
        world.json(["team", "add", "acme", name, &Agent::start(&world, name, "").window.pane()]);
    }
    assert_has(world.crewline(["team", "panes"]).run().ok().stdout, "Team: acme (codex, gemini)\n");

    let started = Instant::now();
    let talk = ["talk", "codex", "Hi?", "--team", "acme", "--wait", "--delay", "1"];
    assert_eq!(world.json(talk)["response"], "heard: Hi?");
    assert!(started.elapsed() >= Duration::from_secs(1));

    assert_eq!(
        world.json(["team", "rm", "acme", "--dry-run"])["agents"],
        json!(["codex", "gemini"])
    );
    assert_eq!(items(&world.json(["team", "remove", "acme", "-f"])["agents"]).len(), 2);
    let installed = world.json(["install", "all", "--force"]);
    assert_eq!(each(&installed["clients"], "client"), ["claude-code", "codex"]);
}

#[test]
fn differing_command_suggests_replacement() {
    let world = world();
    for (typed, instead) in [
        ("watch --dry-run", "`crewline listen --dry-run`"),
        ("watch", "`crewline listen`"),
        ("init", "`crewline add NAME PANE`"),
        ("name ann", "`crewline this NAME`"),
        ("whoami", "`crewline this`"),
        ("unbind", "`crewline rm NAME`"),
        ("setup", "`crewline install`"),
        ("install-skill claude", "`crewline install`"),
    ] {
        let command = world.crewline(typed.split(' '));
        assert_has(command.clone().run().stderr, instead);
        assert_has(&command.arg("--json").run().error()["hint"], instead);
    }
}
