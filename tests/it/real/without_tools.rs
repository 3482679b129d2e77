//! Windows of the real clients that Crewline is not installed in.

use std::fs;
use std::time::{Duration, Instant};

use crewline_rig::{Model, Window, World, computed, eventually, say, shell};
use serde_json::{Value, json};

use super::{Client, for_each_client, installed_to};
use crate::support::*;

for_each_client!(
    [claude: Claude, codex: Codex; gemini: Gemini, opencode: Opencode]:
    this_command_enables_typed_questions,
);

/// Runs a command in the client's `!` shell mode, as a user would, and returns its output.
fn run_in_shell_mode(world: &World, client: Client, window: &Window, command: &str) -> String {
    let file = world.root().join(format!("printed-{}", fastrand::u16(..)));
    let line = format!("{command} > {0}.part 2>&1; mv {0}.part {0} #end", file.display());
    if client == Client::Gemini {
        run_in_geminis_shell_mode(world, window, &line);
        return fs::read_to_string(&file).unwrap();
    }
    let before = window.screen();
    window.press("!");
    eventually("shell mode", || window.screen() != before);
    world.tmux(["send-keys", "-t", &window.pane(), "-l", &line]);
    window.wait_for("#end");
    // Keep pressing Enter, because one that follows a burst of keys is treated as part of a paste.
    eventually(command, || fs::read_to_string(&file).inspect_err(|_| window.press("Enter")).ok())
}

fn run_in_geminis_shell_mode(world: &World, window: &Window, line: &str) {
    // Run a prompt first, because Gemini CLI queues prompts but drops commands until it has started
    // up.
    window.submit("warm-up");
    world.gemini_model().wait_for("warm-up");
    window.wait_idle();
    window.press("!");
    window.wait_for("shell mode enabled");
    window.type_draft(line);
    // Press Enter at intervals. Gemini CLI ignores an Enter just after a paste, and runs the
    // command twice if two arrive together.
    let mut pressed_at: Option<Instant> = None;
    eventually("the command to run", || {
        let screen = window.screen();
        let is_taken = screen.contains("Type your shell command");
        if !is_taken && pressed_at.is_none_or(|at| at.elapsed() > Duration::from_secs(2)) {
            window.press("Enter");
            pressed_at = Some(Instant::now());
        }
        is_taken && screen.contains("✓ ")
    });
    window.press("Escape");
    eventually("shell mode to end", || !window.screen().contains("shell mode enabled"));
}

/// Makes the model run `command` and then answer a typed question on its screen.
fn answer_on_screen(model: &Model, command: String) {
    let answer = computed(|request| {
        let text = request.text();
        let id = text.rsplit("crewline reply ").next().unwrap().split(' ').next().unwrap();
        say(format!("CREWLINE-BEGIN-{id}\n\nHere.\n\nCREWLINE-END-{id}"))
    });
    model.when("crewline reply ", [shell(command), answer]);
}

fn this_command_enables_typed_questions(client: Client) {
    let world = world();
    let (model, name) = (client.model(&world), client.name());
    // Avoid Codex's shared daemon, where it has a route that needs no install.
    let flags: &[&str] = if client == Client::Codex { &["--no-daemon"] } else { &[] };
    let window = client.window(&world).args(flags).open();
    // The first `crewline this` joins the window as a client, and the second names its pane.
    let printed =
        run_in_shell_mode(&world, client, &window, &format!("crewline this; crewline this {name}"));
    assert_has(printed, &format!("You are {name} in the team api"));
    assert_eq!(
        (world.names(), &world.agent(name)["pane"]),
        (vec![name.into()], &json!(window.pane()))
    );

    // Running a command for one question must not stop the next question from being typed.
    answer_on_screen(&model, "crewline list".into());
    for question in ["first-question", "second-question"] {
        assert_eq!(world.json(["talk", name, question, "--timeout", "40"])["response"], "Here.");
        assert!(!model.wait_for(question).text().contains("get_inbox tool"));
    }
}

#[test]
fn codex_on_shared_daemon_is_asked_after_this_command() {
    let world = world();
    let (window, model) = (world.codex().open(), world.codex_model());
    let printed = run_in_shell_mode(&world, Client::Codex, &window, "crewline this codex");
    assert_has(printed, "You are codex");
    model.when("Are you there", [say("Yes.")]);
    assert_eq!(
        world.json(["talk", "codex", "Are you there?", "--timeout", "40"])["response"],
        "Yes."
    );
}

#[test]
fn window_joined_by_command_is_told_to_run_inbox() {
    let world = world();
    let (window, model) = (world.gemini().open(), world.gemini_model());
    run_in_shell_mode(&world, Client::Gemini, &window, "crewline list");
    model.when("Run `crewline inbox`", [shell("crewline inbox")]);
    for body in ["news-for-you", "more-news"] {
        let sent = world.json(["send", "gemini", body]);
        // Fetching the first message confirmed its notice, so the second is not held behind it.
        assert!(!sent.to_string().contains("unconfirmed"), "{sent}");
        assert!(!model.wait_for(body).text().contains("get_inbox tool"));
        window.wait_idle();
    }
}

#[test]
fn window_with_second_config_folder_gets_install_hint() {
    let world = installed_to(&[Client::Claude]);
    let second = world.root().join("work claude");
    let copy = "mkdir \"../work claude\"; cp .claude.json .claude/settings.json \"../work claude\"";
    sh(&world, world.home(), &copy.replace("..", &world.root().to_string_lossy()));
    // Open a plain terminal, because the rig's Claude Code helper waits for a file in the default
    // folder.
    let open = || world.terminal(&format!("CLAUDE_CONFIG_DIR='{}' exec claude", second.display()));
    let window = open();
    let command = format!("CLAUDE_CONFIG_DIR='{}' crewline install claude", second.display());
    let left_out = eventually("the window", || {
        items(&world.json(["install", "claude"])["left_out"]).first().cloned()
    });
    assert_eq!(
        (&left_out["pid"], &left_out["install_command"]),
        (&json!(window.pid()), &json!(command))
    );
    assert_has(world.crewline(["install", "claude"]).run().ok().stdout, &command);
    assert_has(&world.check("claude-code", "window")["remedy"], &command);
    let told = text(&world.json(["talk", "claude", "Anyone?"])["spawned"]);
    assert_has(&told, &format!("(pid {}) has not joined", window.pid()));
    assert_has(&told, &command);

    sh(&world, world.repo(), &command);
    window.kill();
    let _restarted = open();
    eventually("it to take the name", || {
        let agent = world.agent("claude");
        agent["client"] == "claude-code" && agent["headless"] == Value::Null
    });
}
