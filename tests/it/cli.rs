//! The commands, piped and on a terminal.

use std::fs;

use crewline_rig::World;
use serde_json::{Value, json};
use unicode_width::UnicodeWidthStr;

use crate::support::*;

/// Runs a command that must succeed with nothing on stderr, and returns its stdout.
#[track_caller]
fn stdout_of<const N: usize>(world: &World, args: [&str; N]) -> String {
    let output = world.crewline(args).run().ok();
    assert_eq!(output.stderr, "");
    output.stdout
}

/// The value of a setting as `config` shows it, and its source.
fn setting(view: Value, key: &str) -> Value {
    let found = items(&view["settings"]).iter().find(|it| it["key"] == key).unwrap();
    json!([found["value"], found["source"]])
}

#[test]
fn failures_have_exit_codes_and_explain_on_stderr() {
    let world = world();
    world.json(["send", "human", "hello", "--key", "k"]);
    for (line, exit, code) in [
        ("send human --file missing", 1, "file_error"),
        ("frobnicate", 2, "usage"),
        ("send human", 2, "usage"),
        ("send human --no-wak", 2, "usage"),
        ("send human hello --file README.md", 2, "usage"),
        ("inbox --wait soon", 2, "usage"),
        ("talk human hello", 2, "talk_to_self"),
        ("token a/b", 2, "invalid_name"),
        ("send nobody hello", 3, "unknown_recipient"),
        ("result m0", 3, "unknown_message"),
        ("reply nonsense hello", 3, "unknown_message"),
        ("this bob", 3, "no_seat"),
        ("send human other --key k", 5, "key_reused"),
    ] {
        let command = world.crewline(line.split(' '));
        let (plain, as_json) = (command.clone().run(), command.arg("--json").run());
        assert_eq!((plain.code, as_json.code), (exit, exit), "{line}: {plain}");
        assert_eq!(plain.stdout + &as_json.stdout, "", "{line}");
        assert_has(plain.stderr, "error:");
        assert_error(&as_json.error(), code);
    }
    assert_eq!(world.log().len(), 1);
}

#[test]
fn timeout_exits_4_and_result_resumes_wait() {
    let world = world();
    let ci = world.token("ci");
    assert_eq!(world.crewline(["inbox", "--wait", "10ms"]).run().code, 4);
    let talk = world.crewline(["talk", "ci", "well?", "--timeout", "10ms"]).run();
    let id = text(&world.log()[0]["id"]);
    assert_eq!((talk.code, &*talk.stdout), (4, ""));
    assert_has(talk.stderr, &format!("crewline result {id}"));
    assert_eq!(world.crewline(["result", &id]).run().code, 4);

    let result = world.crewline(["result", &id, "--wait", "1h"]).spawn();
    world.with_token(&ci, ["reply", &id, "  two\r\nlines\n"]).run().ok();
    assert_eq!(result.wait().ok().stdout, "  two\r\nlines\n");
    assert_eq!(world.json(["result", &id])["status"], "completed");
    assert_eq!(stdout_of(&world, ["inbox"]), "");
}

#[test]
fn body_is_read_verbatim_from_argument_stdin_or_file() {
    let world = world();
    fs::write(world.repo().join("note"), "\u{feff}file\r\n").unwrap();
    world.crewline(["send", "human", "-"]).stdin("piped\n\n").run().ok();
    stdout_of(&world, ["send", "human", "--file", "note"]);
    stdout_of(&world, ["send", "human", "- a list\n- of two", "--no-wake"]);
    stdout_of(&world, ["send", "human", "-1"]);
    stdout_of(&world, ["send", "human", "--", "--json"]);
    let bodies = ["piped\n\n", "\u{feff}file\r\n", "- a list\n- of two", "-1", "--json"];
    assert_eq!(each(&world.log().into(), "body"), bodies);
}

#[test]
fn empty_oversized_or_non_utf8_body_is_refused() {
    let world = world();
    for (script, code) in
        [("true", "invalid_input"), ("yes", "too_large"), (r"printf '\377'", "invalid_utf8")]
    {
        let script = format!("{script} 2>/dev/null | crewline send human - --json");
        assert_error(&world.command("sh").args(["-c", &script]).run().error(), code);
    }
    assert!(world.log().is_empty());
}

#[test]
fn piped_output_is_plain_and_quiet() {
    let world = world();
    for command in ["list", "inbox", "log"] {
        assert_eq!(stdout_of(&world, [command]), "");
    }
    let token = stdout_of(&world, ["token", "ci"]);
    let id = stdout_of(&world, ["send", "ci", "hello"]);
    assert_eq!(id.trim_end(), world.log()[0]["id"]);
    assert_eq!(stdout_of(&world, ["ls"]), "ci\tunknown\t\t1\t\t\t\t\t\n");
    let peeked = world.with_token(token.trim_end(), ["inbox", "--peek"]).run().ok().stdout;
    for shown in [peeked, stdout_of(&world, ["log"])] {
        assert!(
            shown.starts_with(id.trim_end()) && shown.contains("hello") && !shown.contains('\x1b')
        );
    }
    assert_eq!(world.agent("ci")["unread"], 1);
}

#[test]
fn terminal_table_is_aligned_and_honours_no_color() {
    let world = world();
    let _bridges = ["审阅者", "bob"].map(|name| world.bridge(name));
    let [coloured, plain] = ["crewline list", "NO_COLOR=1 crewline list"].map(|command| {
        let window = world.terminal(command);
        assert_eq!(window.wait_exit(), 0);
        window
    });
    let screen = coloured.screen();
    let column = |row: &str, cell: &str| {
        screen
            .lines()
            .find(|line| line.starts_with(row))
            .unwrap()
            .split(cell)
            .next()
            .unwrap()
            .width()
    };
    assert_eq!([column("审阅者", "idle"), column("bob", "idle")], [column("NAME", "STATE"); 2]);
    assert_has(coloured.screen_with_colour(), "\x1b[32midle");
    assert!(!plain.screen_with_colour().contains("\x1b[32m"));
}

#[test]
fn terminal_talk_shows_progress_then_only_answer() {
    let world = world();
    let bob = world.bridge("bob");
    let window = world.terminal("crewline talk bob 'well?'");
    window.wait_for("stored for bob");
    let id = bob.call("get_inbox", json!({})).unwrap()["messages"][0]["id"].take();
    window.wait_for("bob has read it");
    bob.call("reply", json!({ "id": id, "body": "yes \x1b[2J" })).unwrap();
    assert_eq!(window.wait_exit(), 0);
    assert_eq!(window.screen().lines().next(), Some(r"yes \u{1b}[2J"));

    let window = world.terminal("exec crewline talk bob 'and?'");
    window.wait_for("stored for bob");
    window.press("C-c");
    window.wait_for("crewline result");
}

#[test]
fn escape_sequences_from_peers_are_neutralised() {
    let world = world();
    let hostile = "first\x1b[2J\x1b[31m\u{9b}31m\rlast\nm1  00:00:00  human in api";
    world.with_token(&world.token("ci"), ["send", "human", hostile]).run().ok();
    for command in ["log", "log --json", "inbox"] {
        let window = world.terminal(&format!("crewline {command}"));
        assert_eq!(window.wait_exit(), 0);
        let screen = window.screen_with_colour();
        assert!(screen.contains("first") && screen.contains("[2J"), "{screen}");
        assert!(!screen.contains("\x1b[31m") && !screen.contains("\nm1  00"), "{screen}");
    }
}

#[test]
fn settings_are_per_team_or_global_and_show_source() {
    let world = world();
    let web = world.new_repo("web");
    let both = || {
        let elsewhere = world.crewline(["config", "show", "--json"]).cwd(&web).run().json();
        json!([setting(world.json(["config"]), "maxHops"), setting(elsewhere, "maxHops")])
    };
    assert_eq!(both(), json!([[100, "default"], [100, "default"]]));
    world.json(["config", "set", "maxHops", "7"]);
    world.json(["config", "set", "maxHops", "20", "--global"]);
    assert_eq!(both(), json!([[7, "team"], [20, "global"]]));
    assert_has(stdout_of(&world, ["config"]), "maxHops\t7\tteam api");
    world.json(["config", "clear", "maxHops"]);
    assert_eq!(both(), json!([[20, "global"], [20, "global"]]));

    for [key, value] in [["maxHop", "1"], ["maxHops", "0"], ["autoJoin", "maybe"]] {
        assert_error(
            &world.crewline(["config", "set", key, value, "--json"]).run().error(),
            "invalid_config",
        );
    }
    let by_agent =
        world.with_token(&world.token("ci"), ["config", "set", "maxHops", "999", "--json"]);
    assert_error(&by_agent.run().error(), "forbidden");
    assert_eq!(both(), json!([[20, "global"], [20, "global"]]));
}

#[test]
fn config_edit_applies_and_malformed_file_is_reported() {
    let world = world();
    let (ann, bob) = (world.bridge("ann"), world.bridge("bob"));
    let path = world.crewline_home().join("config.toml");
    fs::write(&path, "port = 0\n[teams.api]\nmaxHops = 1\n").unwrap();
    let sent = ann.call("send_message", json!({ "to": "bob", "body": "one" })).unwrap();
    let answer = bob.call("reply", json!({ "id": sent["id"], "body": "two" })).unwrap();
    assert_has(&world.receipt(&text(&answer["id"]))["reason"], "maxHops");

    let malformed = "port = 0\nmaxHops = \n";
    fs::write(&path, malformed).unwrap();
    world.send("ann", "mail still flows");
    for line in ["config show", "config set maxHops 5", "daemon stop", "list"] {
        let output = world.crewline(line.split(' ')).arg("--json").run();
        if line != "daemon stop" {
            assert_error(&output.error(), "invalid_config");
            assert!(output.stderr.contains("config.toml") && output.stderr.contains("line 2"));
        }
    }
    assert_eq!(fs::read_to_string(&path).unwrap(), malformed);
}

#[test]
fn token_creates_agent_that_can_rename_but_not_issue_tokens() {
    let world = world();
    let issued = world.json(["token", "ci"]);
    assert_eq!(issued, json!({ "agent": "ci", "team": "api", "token": issued["token"] }));
    let ci = text(&issued["token"]);
    let named = world.with_token(&ci, ["this", "builder", "Runs the build", "--role", "bot"]).run();
    assert_has(named.ok().stdout, "builder");
    let listed = world.agent("builder");
    assert_eq!([&listed["remark"], &listed["role"]], ["Runs the build", "bot"]);
    assert_error(&world.with_token(&ci, ["token", "other", "--json"]).run().error(), "forbidden");
    assert_eq!(world.names(), ["builder"]);
}

#[test]
fn caller_with_dead_clients_variables_is_not_owner() {
    let world = world();
    for name in ["CLAUDECODE", "CODEX_THREAD_ID"] {
        let error =
            world.crewline(["send", "human", "hello", "--json"]).env(name, "1").run().error();
        assert_error(&error, "unknown_caller");
    }
    assert!(world.log().is_empty());
}

#[test]
fn log_can_be_filtered() {
    let world = world();
    let [ann, _] = ["ann", "bob"].map(|name| world.token(name));
    let first = world.send("ann", "first");
    let second = world.send("bob", "second");
    world.with_token(&ann, ["send", "bob", "third", "--reply-to", &first]).run().ok();
    let log = |flag, value| each(&world.json(["log", flag, value])["messages"], "body");
    assert_eq!(log("--thread", &first), ["first", "third"]);
    assert_eq!(log("--agent", "bob"), ["second", "third"]);
    assert_eq!(log("-n", "1"), ["third"]);
    assert_eq!(log("--before", &second), ["first"]);
}

#[test]
fn help_is_grouped_has_examples_and_starts_nothing() {
    let world = bare_world();
    let help = stdout_of(&world, ["--help"]);
    assert!(help.contains("  talk, ask") && !help.contains("  daemon"), "{help}");
    assert!(help.lines().all(|line| line.width() <= 80), "{help}");
    assert_has(help, "`crewline help --all`");
    let help = stdout_of(&world, ["help", "--all"]);
    let at = [
        "Set up:",
        "  install",
        "Talk:",
        "  talk",
        "Team:",
        "  list",
        "Hub:",
        "  daemon",
        "Examples:",
    ]
    .map(|part| help.find(&format!("\n{part}")).expect(part));
    assert!(at.is_sorted(), "{help}");
    assert_has(stdout_of(&world, ["send", "--help"]), "Examples:");
    assert_has(stdout_of(&world, ["send", "bob", "--help"]), "Examples:");
    assert_has(stdout_of(&world, ["--version"]), env!("CARGO_PKG_VERSION"));
    assert!(!world.crewline_home().exists());
}
