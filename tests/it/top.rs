//! `crewline top`, printed and live in a tmux pane.

use crewline_rig::{Window, World, eventually};
use serde_json::json;

use crate::headless::{
    fake_codex, later_answer, post_question, runner, wait_until_held, waiting_approval,
};
use crate::support::*;

const HOSTILE: &str = "\u{1b}]2;owned\u{7}\u{1b}[2J\u{202e}\nNeeds you\n字";

/// Runs `top` at 80×24 from a shell, which stays when it ends.
fn open(world: &World, vars: &str) -> Window {
    let shell = world.shell();
    world.tmux(["resize-window", "-t", &shell.pane(), "-x80", "-y24"]);
    shell.submit(&format!("{vars} crewline top"));
    shell.wait_for("q quit");
    shell
}

fn pane_value(world: &World, window: &Window, format: &str) -> String {
    world.tmux(["display", "-pt", &window.pane(), format]).trim().to_owned()
}

fn ask_human(world: &World, token: &str, body: &str) -> String {
    text(&world.post(token, "talk", json!({ "to": "human", "body": body, "timeout_s": 0 })).1["id"])
}

#[test]
fn printed_form_has_needs_agents_the_queue_and_history_and_marks_nothing_read() {
    let world = world();
    assert_has(world.crewline(["top"]).run().ok().stdout, "Needs you\n  Nothing.\n\nAgents in api");
    fake_codex(&world, "begin; case $line in *coupons*) hold ;; esac; finish 'All is well'");
    let eve = world.token("eve");
    ask_human(&world, &eve, &format!("Which one? {HOSTILE}"));
    let done = text(&world.json(["task", "add", "Write the docs"])["id"]);
    world.json(["task", "done", &done]);
    world.json(["spawn", "codex", "--name", "ann"]);
    world.json(["ask", "ann", "How is it?"]);
    world.json(["work", "Add coupons", "--with", "codex", "--no-check", "--no-review", "--detach"]);
    wait_until_held(&world);
    eventually("the usage", || world.json(["usage"])["rows"][0].is_object());

    let printed = world.crewline(["top", "--since", "1h"]).run().ok().stdout;
    let parts = [
        "eve asks you",
        "Which one?",
        "Agents in api",
        "110 tokens",
        "said: All is well",
        "Merge queue",
        "is working",
        "Since",
        "Task done (human): Write the docs",
        "human → ann: How is it?",
    ];
    assert!(parts.map(|part| printed.find(part).expect(part)).is_sorted(), "{printed}");
    assert!(
        printed.lines().any(|line| line.contains("busy") && line.ends_with("Add coupons")),
        "{printed}"
    );
    assert!(
        !printed.contains(['\u{1b}', '\u{7}', '\u{202e}']) && !printed.contains("\nNeeds you"),
        "{printed}"
    );
    assert_eq!(world.json(["inbox"])["messages"][0]["redelivered"], json!(null));
}

#[test]
fn question_with_hostile_text_is_read_and_answered_without_colour() {
    let world = world();
    let eve = world.token(
        "ève字字字字字字字字字字字字字字字字字字字字字字字字字字字字字字字字字字字字字字字字字字",
    );
    let id =
        ask_human(&world, &eve, &format!("Which one? {HOSTILE}\n{}The end", "more\n".repeat(40)));
    let top = open(&world, "NO_COLOR=1");
    top.wait_for("> ève字");
    assert!(!top.screen_with_colour().contains("\u{1b}[3"), "{}", top.screen_with_colour());
    top.press("Enter");
    top.wait_for(r"\u{1b}]2;owned\u{7}");
    top.press("End");
    top.wait_for("The end");
    assert_ne!(pane_value(&world, &top, "#{pane_title}"), "owned");

    // Outside a prompt, a paste is not taken for keys.
    top.submit("qqq");
    top.press("a");
    top.wait_for("Esc cancel");
    top.submit("The blue\none");
    top.wait_for("Nothing.");
    let (_, result) = world.post(&eve, "talk", json!({ "id": id }));
    assert_eq!(result["response"], "The blue\none");
}

#[test]
fn request_is_approved_only_once_it_is_read_and_no_key_hits_the_next() {
    let world = world();
    let long = format!("echo {} && tail-end", "x".repeat(3600));
    fake_codex(
        &world,
        &format!("begin; [ $turns = 1 ] && ask '{long}' && ask second || finish Denied"),
    );
    world.json(["spawn", "codex", "--name", "ann", "--write"]);
    let id = post_question(&world, "ann", "Go");
    waiting_approval(&world);
    let top = open(&world, "");
    top.press("y");
    top.press("Enter");
    top.wait_for("y approve");
    top.press("y");
    top.wait_for("Scroll to its end first");
    assert_eq!(waiting_approval(&world)["command"], long);
    top.press("End");
    top.press("y");
    assert!(!top.wait_for("Scroll to its end first").contains("tail-end"));
    top.press("End");
    top.wait_for("tail-end");
    top.press("y");
    top.wait_for("second");

    for key in ["Enter", "y", "Down", "n"] {
        top.press(key);
    }
    top.wait_for("Deny ann.");
    assert_eq!(waiting_approval(&world)["command"], "second");
    top.submit("Not that");
    top.wait_for("Denied.");
    assert_eq!(later_answer(&world, &id), "Denied");
}

#[test]
fn agent_is_inspected_stopped_and_resumed() {
    let world = world();
    fake_codex(&world, "begin; finish Done");
    let folder =
        text(&world.json(["spawn", "codex", "--name", "ann", "--write", "--worktree"])["cwd"]);
    sh(&world, folder, "echo new-line > file");
    let top = open(&world, "");
    for (key, shown) in [
        ("d", "+new-line"),
        ("q", "Agents in api"),
        ("g", "ann is headless"),
        ("t", "[no_transcript]"),
        ("s", "Stop ann?"),
        ("y", "Stopped ann."),
    ] {
        top.press(key);
        top.wait_for(shown);
    }
    assert_eq!(runner(&world, "ann")["halt"], "stopped");
    top.press("r");
    top.wait_for("Resumed ann.");
    assert_eq!(runner(&world, "ann")["halt"], json!(null));
}

#[test]
fn jump_shows_the_agents_pane_from_inside_and_outside_tmux() {
    let world = world();
    let agent = world.terminal("echo agents-pane; cat");
    world.json(["add", "ann", &agent.pane()]);
    let outside = open(&world, "TMUX=");
    outside.press("g");
    outside.wait_for("agents-pane");
    world.tmux(["detach-client", "-s", &agent.pane()]);
    outside.wait_for("q quit");

    let inside = open(&world, "");
    let client = world.terminal(&format!("TMUX= tmux attach -t {}", inside.pane()));
    client.wait_for("q quit");
    client.press("g");
    client.wait_for("agents-pane");
}

#[test]
fn terminal_is_restored_on_every_exit_and_a_stopped_daemon_stays_stopped() {
    let world = world();
    for ending in ["q", "C-c", "TERM", "HUP", "INT"] {
        let top = open(&world, r#"stty -g > ~/before; sh -c 'echo $$ > ~/pid; exec "$@"' sh"#);
        assert_eq!(pane_value(&world, &top, "#{alternate_on}"), "1");
        match ending {
            "q" | "C-c" => top.press(ending),
            signal => drop(sh(&world, world.home(), &format!("kill -{signal} $(cat pid)"))),
        }
        eventually("the main screen", || {
            pane_value(&world, &top, "#{alternate_on}#{cursor_flag}") == "01"
        });
        eventually("the shell", || pane_value(&world, &top, "#{pane_current_command}") == "bash");
        top.submit("stty -g | cmp - ~/before && echo same-$?");
        top.wait_for("same-0");
    }
    let top = open(&world, "");
    world.json(["daemon", "stop"]);
    top.wait_for("the daemon is not running");
    let _ann = world.token("ann");
    assert!(!top.wait_for("  ann").contains("Out of date"));
}

#[test]
fn ready_work_is_shown_with_its_changed_files_and_landed() {
    let world = crate::landing::project();
    world.json(["work", "Add notes\nRUN echo hi > notes END", "--with", "codex", "--no-land"]);
    let top = open(&world, "");
    top.wait_for("changed: notes");
    top.wait_for("ready");
    top.press("End");
    top.wait_for("l land");
    top.press("l");
    top.wait_for("Land Add notes on main? [y/N]");
    top.press("y");
    eventually("it to land", || crate::landing::landed(&world) == ["Add notes"]);
    eventually("the ready row to go", || {
        each(&world.json(["top"])["landings"], "status") == ["landed"]
    });
}
