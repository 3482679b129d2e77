//! How the folder, `--team` and `CREWLINE_TEAM` select a team.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::Path;

use crewline_rig::{McpClient, World};
use serde_json::json;

use crate::support::*;

fn team_at(world: &World, folder: impl AsRef<Path>) -> String {
    fs::create_dir_all(&folder).unwrap();
    text(&world.crewline(["list", "--json"]).cwd(folder).run().json()["team"])
}

#[test]
fn i4_worktree_shares_team_but_same_named_repo_does_not() {
    let world = world();
    let places = [
        ("tree", world.worktree("fix")),
        ("main", world.repo()),
        ("other", world.new_repo("fork/api")),
    ];
    let bridges = places
        .map(|(name, dir)| McpClient::start(world.crewline(["mcp", "--name", name]).cwd(dir)));
    let rosters = bridges.each_ref().map(|bridge| bridge.call("list_agents", json!({})).unwrap());
    assert_eq!(each(&json!(rosters), "team"), ["api", "api", "api-2"]);
    assert_eq!(world.names(), ["main", "tree"]);
    assert_eq!(each(&world.json(["list"])["agents"], "branch"), ["main", "fix"]);
}

#[test]
fn team_is_repo_or_else_folder() {
    let world = world();
    symlink(world.repo(), world.root().join("link")).unwrap();
    let teams = ["api/src/deep", "link", "my notes", "my notes/inner", "elsewhere/my notes"]
        .map(|folder| team_at(&world, world.root().join(folder)));
    assert_eq!(teams, ["api", "api", "my-notes", "inner", "my-notes-2"]);
}

#[test]
fn name_only_in_other_teams_fails_and_lists_them() {
    let world = world();
    for team in ["web", "docs"] {
        world.json(["token", "bob", "--team", team]);
    }
    let error = world.crewline(["send", "bob", "hello", "--json"]).run().error();
    assert_error(&error, "unknown_recipient");
    assert_has(&error["message"], "docs, web");

    world.json(["send", "bob", "hello", "--team", "WEB"]);
    let unread =
        ["web", "docs"].map(|team| world.json(["list", team])["agents"][0]["unread"].take());
    assert_eq!(unread, [1, 0]);
    assert!(world.log().is_empty());
}

#[test]
fn flag_overrides_variable_and_variable_overrides_folder() {
    let world = world();
    let join = |name| world.crewline(["mcp", "--name", name]).env("CREWLINE_TEAM", "room");
    let bridges = [join("ann"), join("bob").args(["--team", "hall"])].map(McpClient::start);
    let rosters = bridges.each_ref().map(|bridge| bridge.call("list_agents", json!({})).unwrap());
    assert_eq!(each(&json!(rosters), "team"), ["room", "hall"]);
    assert!(world.names().is_empty());

    world.set_env("CREWLINE_TEAM", "room");
    assert_eq!(world.names(), ["ann"]);
    assert_eq!(each(&world.json(["list", "--team", "hall"])["agents"], "name"), ["bob"]);
    assert_error(
        &world.crewline(["list", "--team", "hal", "--json"]).run().error(),
        "unknown_team",
    );
}

#[test]
fn token_acts_in_own_team_from_any_folder() {
    let world = world();
    let (ci, web) = (world.token("ci"), world.new_repo("web"));
    assert_eq!(team_at(&world, &web), "web");
    let list = world.with_token(&ci, ["list", "--json"]).cwd(web);
    assert_eq!(list.clone().run().json()["team"], "api");
    assert_eq!(list.args(["--team", "web"]).run().json()["you"], "api/ci");
    let log = world.with_token(&ci, ["log", "--json", "--team", "web"]);
    assert_error(&log.run().error(), "not_a_member");
}
