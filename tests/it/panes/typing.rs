//! Typing a wake into a pane must never disturb the user or run a command.

use std::fs;

use crewline_rig::eventually;

use super::*;

#[test]
fn t1_draft_holds_wake_until_submitted() {
    let world = world_without_paste_delay();
    let ann = Agent::added(&world, "ann", "");
    ann.window.type_draft("half a sentence");
    let id = world.send("ann", "News");
    wait_for_hold(&world, &id, "draft");
    assert_stays_stored(&world, &id);
    assert_has(world.agent("ann")["held"].as_str().unwrap(), "draft");
    assert_error(&world.crewline(["--json", "poke", "ann"]).run().error(), "not_woken");
    assert_eq!(ann.window.screen(), "> half a sentence\n");

    ann.window.press("Enter");
    let prompts = ann.wait_for_prompts(2);
    assert_eq!(prompts[0], "half a sentence");
    assert_has(&prompts[1], "⏎ News ⏎");
}

#[test]
fn t2_open_dialog_is_not_answered() {
    let world = world_without_paste_delay();
    let ann = Agent::added(&world, "ann", "");
    ann.window.press("C-o");
    world.wait_for_state("ann", "waiting");
    let id = world.send("ann", "y");
    wait_for_hold(&world, &id, "dialog");
    assert_stays_stored(&world, &id);

    ann.window.press("n");
    assert_eq!((ann.wait_for_prompts(1).len(), ann.dialog_answers()), (1, vec!["n".into()]));
}

#[test]
fn t2_dialog_opened_after_paste_is_not_answered() {
    let world = world();
    let ann = Agent::added(&world, "ann", "dialog-on-paste");
    let id = world.send("ann", "News");
    wait_for_hold(&world, &id, "dialog");
    assert_stays_stored(&world, &id);

    ann.window.press("n");
    world.wait_for_receipt(&id, "woken");
    assert_eq!(
        (ann.prompts()[0].matches("News").count(), ann.dialog_answers()),
        (1, vec!["n".into()])
    );
}

#[test]
fn t2_user_input_after_paste_is_not_submitted() {
    let world = world();
    world.json(["config", "set", "pasteEnterDelayMs", "3000"]);
    let ann = Agent::added(&world, "ann", "");
    let id = world.send("ann", "News");
    ann.window.wait_for("[crewline wake");
    ann.window.type_draft("my own words");
    wait_for_hold(&world, &id, "held");
    assert_stays_stored(&world, &id);
    assert!(ann.prompts().is_empty());
}

#[test]
fn t3_nothing_is_typed_where_a_shell_could_run_it() {
    let world = world_without_paste_delay();
    let ann = Agent::around(world.shell(), &world, "ann");
    world.json(["add", "ann", &ann.window.pane()]);
    ann.window.submit(&Agent::command(&world, "ann", "exit"));
    ann.window.wait_for("\n>");
    // The agent exits as soon as it is asked.
    assert_eq!(world.crewline(["talk", "ann", "touch harmed"]).run().code, 3);
    let id = world.send("ann", "touch harmed");
    wait_for_hold(&world, &id, "not running");

    // Try a shell with an agent-like prompt, a command that reads no input, and an interpreter.
    for command in ["PS1='> '; clear", "clear; sleep 600", "clear; node"] {
        ann.window.submit(command);
        world.agent("ann");
        assert_stays_stored(&world, &id);
        assert!(!ann.window.screen().contains("Crewline"), "{command}");
        ann.window.press("C-c");
    }
    assert!(!world.repo().join("harmed").exists());
}

#[test]
fn t3_dead_pane_is_not_typed_into_and_tmux_survives() {
    let world = world();
    let ann = Agent::around(world.shell(), &world, "ann");
    let pane = ann.window.pane();
    world.tmux(["set-option", "-p", "-t", &pane, "remain-on-exit", "on"]);
    ann.window.submit(&format!("exec {}", Agent::command(&world, "ann", "")));
    ann.window.wait_for("\n>");
    world.json(["add", "ann", &pane]);

    // The agent exits between the paste and the Enter, so the next message finds a dead pane.
    world.json(["config", "set", "pasteEnterDelayMs", "1000"]);
    let first = world.send("ann", "News");
    ann.window.wait_for("[crewline wake");
    ann.window.press("C-d");
    world.wait_for_state("ann", "gone");
    assert_stays_stored(&world, &world.send("ann", "More"));
    assert_eq!(world.receipt(&first)["state"], "stored");
    assert_eq!(option(&world, &pane, "pane_dead"), "1");
    assert_error(&world.crewline(["--json", "add", "bob", &pane]).run().error(), "unknown_pane");
}

#[test]
fn t3_reused_pane_id_is_a_different_pane() {
    let world = world_without_paste_delay();
    let pane = Agent::added(&world, "ann", "").window.pane();
    world.json(["daemon", "stop"]);
    kill_tmux(&world);
    let stranger = Agent::start(&world, "stranger", "");
    assert_eq!(stranger.window.pane(), pane);

    assert_stays_stored(&world, &world.send("ann", "News"));
    assert_eq!(
        (stranger.window.screen(), option(&world, &pane, "@crewline.name")),
        (">\n".into(), String::new())
    );
}

#[test]
fn t4_wake_waits_for_copy_mode_and_slow_start() {
    let world = world_without_paste_delay();
    // Let a blank line count as a prompt, so that the wake is held only because the program is not
    // reading.
    world.json(["config", "set", "panePrompt", "^>?$"]);
    let ann = Agent::added(&world, "ann", "slow");
    let id = world.send("ann", "News");
    wait_for_hold(&world, &id, "not reading");
    world.tmux(["copy-mode", "-t", &ann.window.pane()]);
    fs::write(world.root().join("ann.log.go"), "").unwrap();
    wait_for_hold(&world, &id, "copy mode");
    assert_stays_stored(&world, &id);

    world.tmux(["send-keys", "-X", "-t", &ann.window.pane(), "cancel"]);
    world.wait_for_receipt(&id, "woken");
    assert_eq!(ann.prompts().len(), 1);
}

#[test]
fn t4_swallowed_enter_is_retried_and_ignored_enter_reported() {
    let world = world_without_paste_delay();
    let (ann, bob) = (Agent::added(&world, "ann", "swallow"), Agent::added(&world, "bob", "deaf"));
    let (taken, stuck) = (world.send("ann", "News"), world.send("bob", "News"));
    world.wait_for_receipt(&taken, "woken");
    assert_eq!(ann.prompts().concat().matches("News").count(), 1);
    wait_for_hold(&world, &stuck, "not woken");
    assert_eq!(bob.window.screen().matches("News").count(), 1);
}

#[test]
fn t4_late_swallowed_enter_is_retried() {
    let world = world_without_paste_delay();
    let ann = Agent::added(&world, "ann", "stall swallow");
    let id = world.send("ann", "News");
    wait_for_hold(&world, &id, "not reading");
    assert_stays_stored(&world, &id);

    fs::write(world.root().join("ann.log.go"), "").unwrap();
    world.wait_for_receipt(&id, "woken");
    assert_eq!(ann.prompts().concat().matches("News").count(), 1);
}

#[test]
fn t5_screen_clutter_neither_blocks_wake_nor_is_submitted() {
    let world = world_without_paste_delay();
    let ann = Agent::added(&world, "ann", "clutter");
    assert_eq!(world.json(["talk", "ann", "Ready?"])["response"], "heard: Ready?");
    assert!(matches!(&ann.prompts()[..], [only] if !only.contains("run the tests")));
}

#[test]
fn t6_concurrent_sends_are_not_merged_or_swapped() {
    let world = world_without_paste_delay();
    let agents = ["ann", "bob"].map(|name| (name, Agent::added(&world, name, "")));
    world.tmux(["set-buffer", "the person's own"]);
    let sends = (0..8).map(|n| {
        world.crewline(["send", agents[n % 2].0, &format!("for-{}-{n}", agents[n % 2].0)]).spawn()
    });
    sends.collect::<Vec<_>>().iter().for_each(|send| drop(send.wait().ok()));

    for (name, agent) in &agents {
        for prompt in agent.wait_for_prompts(4) {
            assert_eq!(
                (prompt.matches("for-").count(), prompt.contains(&format!("for-{name}"))),
                (1, true)
            );
        }
    }
    eventually("every buffer to go", || {
        world.tmux(["list-buffers", "-F#{buffer_sample}"]) == "the person's own\n"
    });
}

#[test]
fn enter_does_not_reach_synchronized_panes() {
    let world = world_without_paste_delay();
    let ann = Agent::added(&world, "ann", "");
    let beside = Agent::command(&world, "bob", "");
    let pane =
        world.tmux(["split-window", "-d", "-t", &ann.window.pane(), "-P", "-F#{pane_id}", &beside]);
    eventually("its prompt", || {
        world.tmux(["capture-pane", "-p", "-t", pane.trim()]).starts_with('>')
    });
    world.tmux(["set-option", "-w", "-t", &ann.window.pane(), "synchronize-panes", "on"]);
    assert_eq!(world.json(["talk", "ann", "Alone?"])["status"], "completed");
    assert!(!world.root().join("bob.log").exists());
}

#[test]
fn custom_prompt_works_once_configured() {
    let world = world_without_paste_delay();
    let window = world
        .terminal("while printf 'ask away: '; read -r line; do echo \"$line\" >> ../lines; done");
    window.wait_for("ask away:");
    world.json(["add", "ann", &window.pane()]);
    let id = world.send("ann", "News");
    wait_for_hold(&world, &id, "panePrompt");
    assert_error(
        &world.crewline(["--json", "config", "set", "panePrompt", "("]).run().error(),
        "invalid_config",
    );
    world.json(["config", "set", "panePrompt", "^ask away:$"]);
    world.wait_for_receipt(&id, "woken");
}

#[test]
fn routes_can_turn_typing_off() {
    let world = world_without_paste_delay();
    let ann = Agent::added(&world, "ann", "");
    world.json(["config", "set", "routes", "claude-inbox"]);
    let id = world.send("ann", "News");
    wait_for_hold(&world, &id, "`routes`");
    assert_error(
        &world.crewline(["--json", "config", "set", "routes", "tmux"]).run().error(),
        "invalid_config",
    );
    world.json(["config", "clear", "routes"]);
    assert_eq!(ann.wait_for_prompts(1).len(), 1);
}

#[test]
fn t1_wrapped_draft_ending_like_prompt_holds_wake() {
    let world = world_without_paste_delay();
    let ann = Agent::added(&world, "ann", "");
    let width: usize = option(&world, &ann.window.pane(), "pane_width").parse().unwrap();
    world.tmux(["send-keys", "-t", &ann.window.pane(), "-l", &("x".repeat(width - 2) + "see>")]);
    ann.window.wait_for("see>");
    wait_for_hold(&world, &world.send("ann", "News"), "draft");
}

#[test]
fn t4_deleted_paste_gets_no_enter_and_is_retyped() {
    let world = world();
    world.json(["config", "set", "pasteEnterDelayMs", "2000"]);
    let window =
        world.terminal("while printf '> '; read -r line; do echo \"<$line>\" >> ../lines; done");
    window.wait_for(">");
    world.json(["add", "ann", &window.pane()]);
    let id = world.send("ann", "News");
    window.wait_for("No reply is needed");
    assert_eq!(world.receipt(&id)["state"], "stored");
    window.press("C-u");

    world.wait_for_receipt(&id, "woken");
    let lines = eventually("a line", || fs::read_to_string(world.root().join("lines")).ok());
    assert!(lines.lines().count() == 1 && lines.contains("News"), "{lines}");
}

#[test]
fn t4_paste_left_by_stopped_daemon_is_reported() {
    let world = world();
    world.json(["config", "set", "pasteEnterDelayMs", "10000"]);
    let ann = Agent::added(&world, "ann", "");
    let id = world.send("ann", "News");
    ann.window.wait_for("No reply is needed");
    world.json(["daemon", "stop"]);
    wait_for_hold(&world, &id, "an earlier paste");
}

#[test]
fn t3_mail_is_not_typed_into_file_being_written() {
    let world = world_without_paste_delay();
    let shell = world.shell();
    world.json(["add", "ann", &shell.pane()]);
    let id = world.send("ann", "News");
    fs::write(world.root().join("copy.sh"), "while read -r line; do echo \"$line\"; done").unwrap();

    // A Markdown quotation starts with `>`, like a prompt.
    for (command, typed) in [("cat", ""), ("sh ../copy.sh", ""), ("cat", ">"), ("tee | sort", ">")]
    {
        shell.submit(&format!("clear; echo started; {command} > notes.txt"));
        eventually("the command to start", || shell.screen().trim() == "started");
        if !typed.is_empty() {
            shell.type_draft(typed);
        }
        world.agent("ann");
        wait_for_hold(&world, &id, "panePrompt");
        assert_stays_stored(&world, &id);
        shell.press("C-u");
        shell.press("C-d");
        world.wait_for_state("ann", "gone");
        assert_eq!(run_at(&world, &shell, "cat notes.txt"), "", "{command}");
    }
}
