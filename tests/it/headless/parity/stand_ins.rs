//! Which environment and folder an agent gets, for each kind of caller.

use crewline_rig::{eventually, tool};
use serde_json::json;

use super::*;
use crate::headless::ask;
use crate::headless::{Supervisor, answer, supervise};
use crate::real::{installed, talk as talk_tool};
use crate::support::{Crewline, assert_error, assert_has, edit_json, sh, world};
use crewline_rig::Outage;

/// Removes the account from Claude Code's settings, so that the environment chooses it.
fn claude_by_environment(world: &World) -> Model {
    let model = world.claude_model();
    edit_json(world.home().join(".claude/settings.json"), |settings| {
        settings["env"].as_object_mut().unwrap().retain(|name, _| !name.starts_with("ANTHROPIC_"));
    });
    model
}

#[test]
fn codex_stand_in_reviews_claudes_diff() {
    let world = installed();
    let (claude, codex) = (world.claude_model(), world.codex_model());
    sh(&world, world.repo(), "echo 'the change' >> README.md; echo API_KEY=hunter2 > .env");
    let review = json!({ "to": "codex", "body": "Review this.", "attach": ["diff"] });
    claude.when("ask codex", [tool("talk", review), say("It passed")]);
    codex.when("Review this.", [say("Looks right.")]);
    let window = world.claude().open();
    window.submit("ask codex to review this");

    let result = claude.wait_for("Looks right.").last_tool_json();
    assert_has(
        &result["spawned"],
        &format!("It uses scripted-model from scripted at {}", host_of(&codex)),
    );
    let shown = codex.wait_for("Review this.").text();
    assert!(shown.contains("+the change") && !shown.contains("hunter2"));
    window.wait_for("It passed");
}

#[test]
fn codex_window_passes_own_environment_not_shared_daemons() {
    let world = installed();
    let (first, codex) = (claude_by_environment(&world), world.codex_model());
    let second = world.another_model(&first);
    let _started_the_daemon = world.codex().open();
    let window = world.codex().cwd(world.new_repo("web"));
    let window =
        window.env("ANTHROPIC_BASE_URL", second.url()).env("ANTHROPIC_AUTH_TOKEN", "web").open();
    codex.when("ask-claude", [talk_tool("claude", "whose-account"), say("asked")]);
    window.submit("ask-claude");
    window.wait_for("asked");
    assert_eq!(
        (second.wait_for("whose-account").credential.as_str(), first.count()),
        ("Bearer web", 0)
    );
}

#[test]
fn each_checkout_and_account_gets_own_stand_in() {
    let world = installed();
    let (model, other) = (claude_by_environment(&world), world.worktree("other"));
    fs::create_dir(world.repo().join("src")).unwrap();
    let ask = |command: Command, body: &str| {
        let answer = command.arg("--json").run().json();
        let request = model.wait_for(body);
        (text(&answer["origin"]["cwd"]), request.credential, request.conversation)
    };
    let here = ask(talk(&world, "claude", "first-question"), "first-question");
    let there = ask(talk(&world, "claude", "second-question").cwd(&other), "second-question");
    let at_work = talk(&world, "claude", "third-question").env("ANTHROPIC_AUTH_TOKEN", "work");
    let at_work = ask(at_work, "third-question");
    assert_eq!((&here.0, &there.0), (&text(&json!(world.repo())), &text(&json!(other))));
    assert_eq!((&at_work.0, at_work.1.as_str()), (&here.0, "Bearer work"));
    assert_eq!(
        ask(talk(&world, "claude", "fourth-question").cwd(&other), "fourth-question"),
        there
    );
    let from_below = talk(&world, "claude", "fifth-question").cwd(world.repo().join("src"));
    assert_eq!(ask(from_below, "fifth-question"), here);
    assert_eq!(world.names(), ["claude", "claude-2", "claude-3"]);

    world.crewline(["send", "claude", "a-note"]).cwd(&other).run().ok();
    assert_eq!(model.wait_for("a-note").conversation, there.2);
    let from_a_third =
        world.crewline(["send", "claude", "x", "--json"]).cwd(world.worktree("third"));
    assert_has(&from_a_third.run().error()["message"], "another checkout or account");

    let _window = world.claude().open();
    eventually("the stand-ins to go", || world.names() == ["claude"]);
}

#[test]
fn stand_in_does_not_start_in_or_above_home() {
    let world = world();
    let model = world.codex_model();
    for folder in [world.home(), world.root()] {
        let error = talk(&world, "codex", "anything").arg("--json").cwd(folder).run().error();
        assert_error(&error, "unknown_recipient");
        assert_has(&error["message"], "no stand-in starts in");
    }
    assert_eq!(model.count(), 0);
}

#[test]
fn nested_stand_in_gets_key_hidden_from_calling_turn() {
    for is_supervised in [false, true] {
        let world = world();
        let (claude, codex) = (claude_by_environment(&world), world.codex_model());
        let key = ("ANTHROPIC_AUTH_TOKEN", "of-the-starter");
        let _supervisor =
            is_supervised.then(|| Supervisor::start(supervise(&world, "codex").env(key.0, key.1)));
        if !is_supervised {
            world.crewline(["spawn", "codex", "--name", "ann"]).env(key.0, key.1).run().ok();
        }
        codex.when("ask-claude", [shell("env"), talk_tool("claude", "nested"), say("asked")]);
        assert_eq!(answer(&world, "ann", "ask-claude"), "asked");
        assert_eq!(claude.wait_for("nested").credential, "Bearer of-the-starter");
        assert!(!codex.wait_for("CREWLINE_RUN").text().contains(key.1));
    }
}

#[test]
fn pane_uses_callers_account_not_tmux_servers() {
    let world = installed();
    let model = claude_by_environment(&world);
    let shell = world.shell();
    world.tmux(["set-environment", "-g", "ANTHROPIC_MODEL", "another-projects"]);
    shell.submit("ANTHROPIC_AUTH_TOKEN=callers crewline spawn claude --pane in-a-pane");
    let request = model.wait_for("in-a-pane");
    assert_eq!(request.credential, "Bearer callers");
    assert_ne!(request.model, "another-projects");
}

#[test]
fn subfolder_shares_stand_in_and_worktree_cannot_drop_its_settings() {
    let world = world();
    let (personal, repo) = (world.claude_model(), world.repo());
    let gateway = world.another_model(&personal);
    let settings = json!({ "env": { "ANTHROPIC_BASE_URL": gateway.url() } });
    write(repo.join(".claude/settings.json"), &settings);
    write(repo.join("src/file"), "");
    for folder in [repo.join("src"), repo.clone()] {
        talk(&world, "claude", "Hello").cwd(folder).run().ok();
    }
    assert_eq!((gateway.count(), personal.count()), (2, 0));

    write(repo.join("src/.claude/settings.json"), &settings);
    let spawn = world.crewline(["spawn", "claude", "--worktree", "--json"]).cwd(repo.join("src"));
    assert_error(&spawn.run().error(), "cannot_restrict");
}

#[test]
fn resume_and_open_switch_account_only_on_request() {
    let world = world();
    let model = claude_by_environment(&world);
    let spawn = world.crewline(["spawn", "claude", "--name", "ann"]);
    spawn.env("ANTHROPIC_AUTH_TOKEN", "company").run().ok();
    answer(&world, "ann", "first-question");
    let refused = world.crewline(["open", "ann", "--json"]).run().error();
    assert_error(&refused, "account_unclear");
    assert_has(&refused["message"], "ANTHROPIC_AUTH_TOKEN");

    model.set_outage(Some(Outage::ExpiredLogin));
    let question = text(&ask(&world, "ann", "second-question")["id"]);
    model.set_outage(None);
    assert_has(world.crewline(["resume", "ann"]).run().ok().stderr, "keeps its own account");
    later_answer(&world, &question);
    assert!(model.requests().iter().all(|it| it.credential == "Bearer company"));

    world
        .crewline(["resume", "ann", "--switch-account"])
        .env("ANTHROPIC_AUTH_TOKEN", "new")
        .run()
        .ok();
    answer(&world, "ann", "third-question");
    assert_eq!(model.wait_for("third-question").credential, "Bearer new");
}
