//! `log --follow`, `search`, and what `list` says of held mail and other teams.

use crewline_rig::{McpClient, Signal, signal};
use serde_json::Value;

use crate::support::{Crewline, assert_has, world};

#[test]
fn follow_prints_once_survives_kill_and_ends_on_stop() {
    let world = world();
    world.token("ann");
    world.send("ann", "earlier");
    let following = world.crewline(["log", "--follow", "--json"]).spawn();
    let next = || following.read_line().parse::<Value>().unwrap()["body"].clone();
    assert_eq!(next(), "earlier");
    world.send("ann", "two\nlines");
    assert_eq!(next(), "two\nlines");

    signal(world.daemon_pid(), Signal::KILL);
    world.send("ann", "after the kill");
    assert_eq!(next(), "after the kill");
    world.json(["daemon", "stop"]);
    assert_eq!(following.wait().error()["error"], "daemon_stopped");
}

#[test]
fn search_is_highlighted_only_on_terminal() {
    let world = world();
    world.token("ann");
    for body in ["older 重试 \u{1b}[2J", "nothing", "请检查重试逻辑"] {
        world.send("ann", body);
    }
    let piped = world.crewline(["search", "重试"]).run().ok().stdout;
    let excerpts: Vec<_> = piped.lines().filter(|line| line.starts_with(' ')).collect();
    assert_eq!(excerpts, ["  请检查重试逻辑", "  older 重试 \\u{1b}[2J"]);

    let terminal = world.terminal("crewline search 重试 -n 1");
    terminal.wait_for("Older matches: --before m");
    assert_has(terminal.screen_with_colour(), "请检查\u{1b}[1m\u{1b}[33m重试\u{1b}[0m");
}

#[test]
fn list_explains_held_mail_and_names_other_teams() {
    let world = world();
    let _ann = world.bridge("ann");
    let eve = McpClient::start(world.crewline(["mcp", "--name", "eve"]).cwd(world.new_repo("web")));
    eve.call("send_message", serde_json::json!({ "to": "api/ann", "body": "hello" })).unwrap();
    world.json(["mute", "ann"]);

    let screen = world.terminal("crewline list").wait_for("Other teams: web.");
    assert_has(screen, "Mail for ann is waiting: held: ann is muted");
    assert_has(world.crewline(["log"]).run().stdout, "web/eve → ann");
}
