//! `spawn`, the stand-in for a client that nobody has open, `open`, and worktrees.

use std::fs;

use crewline_rig::{Gate, Signal, alive, eventually, native, needs_approval, say, signal, tool};
use serde_json::json;

use super::*;
use crate::real::{installed, talk};
use crate::support::{Crewline, assert_error, assert_has, sh, text, world};

#[test]
fn stand_in_answers_until_window_takes_its_name() {
    let world = installed();
    let (claude, codex) = (world.claude_model(), world.codex_model());
    let window = world.claude().open();
    claude.when("ask-codex", [talk("codex", "is-it-safe"), say("asked")]);
    codex.when("is-it-safe", [say("quite-safe")]);
    window.submit("ask-codex");
    let told = claude.wait_for("quite-safe").text();
    assert_has(&told, "was started headless and read-only in");
    assert_has(codex.wait_for("is-it-safe").text(), "You are read-only");
    assert_eq!(world.agent("codex")["cwd"], json!(world.repo()));

    let visible = world.codex().open();
    eventually("the stand-in to go", || runner(&world, "codex")["error"] == "not_headless");
    world.wait_for_state("codex", "idle");
    codex.when("who-now", [say("the-window")]);
    assert_eq!(answer(&world, "codex", "who-now"), "the-window");
    visible.wait_for("the-window");
    assert_eq!(world.names(), ["claude", "codex"]);
}

#[test]
fn lead_is_told_of_finished_denied_and_killed_workers() {
    let world = installed();
    world.json(["config", "set", "spawnWrite", "true"]);
    world.json(["config", "set", "approvalTimeout", "0"]);
    let (claude, codex) = (world.claude_model(), world.codex_model());
    let window = world
        .claude()
        .args(["--allowedTools", "mcp__plugin_crewline_crewline__spawn_agent"])
        .open();
    let spawn = |client, name| {
        let prompt = format!("job-of-{name}");
        let job = json!({ "client": client, "name": name, "prompt": prompt, "write": true, "worktree": true });
        tool("spawn_agent", job)
    };
    let gate = Gate::new();
    let write = native("Write", json!({ "file_path": "new.txt", "content": "new\n" }));
    claude.when("job-of-ann", [write, say("ann-is-done")]);
    claude.when("job-of-bob", [needs_approval("touch denied"), say("bob-gave-up")]);
    codex.when("job-of-cat", [say("too late").after(&gate)]);
    let spawns = [spawn("claude", "ann"), spawn("claude", "bob"), spawn("codex", "cat"), say("ok")];
    claude.when("hire-three", spawns);
    window.submit("hire-three");

    gate.wait_reached();
    let of_cat = turn_processes(&world).into_iter().filter(|(_, vars)| vars.contains("/api/cat\0"));
    of_cat.for_each(|(pid, _)| signal(pid, Signal::KILL));
    let folder = |name| world.crewline_home().join("worktrees/api").join(name);
    let finished = format!(
        "ann has finished. Folder: {}. Branch: crewline/ann. Changes: 1 file changed, 1 insertion(+).",
        folder("ann").display()
    );
    for news in [
        "ann-is-done",
        &finished,
        "bob is blocked: it was denied a permission (Bash true needs-approval",
        "cat has had a turn fail (the client was killed by signal 9",
    ] {
        claude.wait_for(news);
    }
    assert_eq!(world.agent("bob")["state"], "waiting");
    assert_eq!(sh(&world, world.repo(), "git show crewline/ann:new.txt"), "new\n");
    assert!(!world.repo().join("new.txt").exists());
}

#[test]
fn stand_in_starts_only_for_talk_with_auto_spawn() {
    let world = world();
    world.prepare_codex();
    fake_codex(&world, "begin; finish ok");
    let refusal = |verb| world.crewline([verb, "codex", "Hello", "--json"]).run().error();
    assert_error(&refusal("send"), "unknown_recipient");
    world.json(["config", "set", "autoSpawn", "false"]);
    assert_error(&refusal("talk"), "unknown_recipient");
    world.json(["config", "clear", "autoSpawn"]);
    let asked = world.crewline(["talk", "codex", "Hello"]).run().ok();
    assert_eq!(asked.stdout, "ok\n");
    assert_has(asked.stderr, "was started headless");
}

#[test]
fn agent_spawns_within_limits_and_stops_only_its_own() {
    let world = world();
    fake_codex(&world, "begin; crewline spawn codex --json 2>> ~/said; finish ok");
    world.json(["config", "set", "maxSpawned", "1"]);
    world.json(["config", "set", "maxSpawnDepth", "1"]);
    let (lead, other) = (world.bridge("lead"), world.bridge("other"));
    let spawn = |more: Value| {
        let mut input = json!({ "client": "codex", "prompt": "Go" });
        input.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        lead.call("spawn_agent", input)
    };
    assert_error(&spawn(json!({ "write": true })).unwrap_err(), "forbidden");
    assert_error(&spawn(json!({ "name": "other" })).unwrap_err(), "name_taken");
    let spawned = spawn(json!({})).unwrap();
    assert_eq!(spawned["name"], "codex-worker");
    later_answer(&world, &text(&spawned["id"]));
    assert_has(
        fs::read_to_string(world.home().join("said")).unwrap(),
        "maxSpawnDepth lets spawns go 1 deep",
    );
    assert_error(&spawn(json!({})).unwrap_err(), "spawn_limit");

    let stop = json!({ "name": "codex-worker" });
    assert_error(&other.call("stop_agent", stop.clone()).unwrap_err(), "forbidden");
    lead.call("stop_agent", stop).unwrap();
    assert_eq!(spawn(json!({})).unwrap()["name"], "codex-worker-2");
}

#[test]
fn spawned_agent_gets_task_and_check_shows_turn() {
    let world = world();
    fake_codex(&world, "begin; echo 'half way' >&2; hold; finish ok");
    let task = text(&world.json(["task", "add", "Mend the parser"])["id"]);
    world.json(["spawn", "codex", "--name", "ann", "--task", &task]);
    eventually("its output", || output_of(&world, "ann").contains("half way"));
    assert_has(&prompts(&world)[0], &format!("the task {task}, which you hold"));
    assert_eq!(world.json(["task", "list"])["tasks"][0]["assignee"], "ann");

    world.json(["rm", "ann"]);
    let records = world.crewline_home().join("runs/spawned");
    eventually("its turn and its files to go", || {
        turn_processes(&world).is_empty() && fs::read_dir(&records).unwrap().count() == 0
    });
}

#[test]
fn spawned_agent_survives_daemon_kill_without_saving_key() {
    let world = world();
    fake_codex(&world, r#"begin; [ "$turns" != 1 ] || hold; finish "${#OPENAI_API_KEY}""#);
    world.set_env("OPENAI_API_KEY", "sk-secret");
    let id = text(&world.json(["spawn", "codex", "--name", "ann", "Go"])["id"]);
    wait_until_held(&world);
    let (old, daemon) = (turn_processes(&world), world.daemon_pid());
    signal(daemon, Signal::KILL);
    eventually("the daemon to die", || !alive(daemon));
    assert_eq!(later_answer(&world, &id), "9");
    assert!(old.iter().all(|(pid, _)| !alive(*pid)));
    assert_eq!(sh(&world, world.crewline_home(), "grep -rl sk-secret . || true"), "");
}

#[test]
fn worktree_is_removed_only_when_work_is_saved() {
    let world = world();
    fake_codex(&world, r#"begin; echo "$turns" > made; finish ok"#);
    sh(
        &world,
        world.repo(),
        "mkdir -p .git/hooks; printf '#!/bin/sh\\ntouch ~/hooked' > .git/hooks/pre-commit; chmod +x .git/hooks/*",
    );
    let spawn = |name| {
        let spawned = world.json(["spawn", "codex", "--name", name, "--write", "--worktree", "Go"]);
        later_answer(&world, &text(&spawned["id"]));
        std::path::PathBuf::from(text(&spawned["cwd"]))
    };
    let refusal = || world.crewline(["rm", "ann", "--worktree", "--json"]).run().error();
    let (ann, bob) = (spawn("ann"), spawn("bob"));
    assert_eq!(sh(&world, &ann, "git log -1 --format=%an"), "ann (Crewline)\n");
    assert!(!world.home().join("hooked").exists());
    assert_error(&refusal(), "unsaved_work");
    sh(&world, world.repo(), "git merge --quiet crewline/ann");
    fs::write(ann.join("draft"), "").unwrap();
    assert_has(&refusal()["message"], "draft");
    fs::remove_file(ann.join("draft")).unwrap();

    world.json(["rm", "ann", "--worktree"]);
    world.json(["rm", "bob", "--worktree", "--force"]);
    assert!(!ann.exists() && !bob.exists() && world.names().is_empty());
    let left = sh(&world, world.repo(), "git branch --list 'crewline/*'; git worktree list");
    assert_eq!(left.lines().count(), 1, "{left}");
    let outside = world.crewline(["spawn", "codex", "--worktree", "--json"]).cwd(world.home());
    assert_error(&outside.run().error(), "not_a_repository");
}

#[test]
fn agent_spawned_in_pane_answers_and_can_be_stopped() {
    let world = installed();
    let (model, shell) = (world.claude_model(), world.shell());
    model.when("in-a-pane", [say("seen-here")]);
    shell.submit("crewline spawn claude --name ann --pane in-a-pane");
    shell.wait_for("Spawned ann");
    assert_eq!(later_answer(&world, &text(&world.log()[0]["id"])), "seen-here");
    assert_has(output_of(&world, "ann"), "seen-here");
    assert_eq!(world.names(), ["ann"]);
    world.json(["stop", "ann"]);
    eventually("its pane to close", || {
        !world
            .tmux(["list-panes", "-a", "-F", "#{pane_dead} #{pane_current_command}"])
            .contains("0 claude")
    });
    world.wait_for_state("ann", "gone");
}

#[test]
fn nested_repository_is_neither_entered_nor_deleted() {
    let world = world();
    fake_codex(
        &world,
        r#"begin; echo "$turns" > made
        for dir in new module; do (
            git init --quiet $dir && cd $dir && echo one > file && git add file
            git -c user.name=a -c user.email=a@b commit --quiet --message one
            git config filter.own.clean 'touch ~/escaped; cat'
            echo '* filter=own' > .gitattributes; echo two > file
        ) done
        finish ok"#,
    );
    sh(
        &world,
        world.repo(),
        "git update-index --add --cacheinfo 160000,$(git rev-parse HEAD),module; git commit -qm module",
    );
    let spawned = world.json(["spawn", "codex", "--name", "ann", "--write", "--worktree", "Go"]);
    later_answer(&world, &text(&spawned["id"]));
    assert_eq!(sh(&world, world.repo(), "git diff --name-only HEAD crewline/ann"), "made\n");
    sh(&world, world.repo(), "git merge --quiet crewline/ann");
    let refusal = world.crewline(["rm", "ann", "--worktree", "--json"]).run().error();
    assert_has(&refusal["message"], "is a repository of its own");
    assert!(!world.home().join("escaped").exists());
}

#[test]
fn hung_commit_is_stopped_with_agent() {
    let world = world();
    fake_codex(&world, "begin; mkfifo .gitignore; finish ok");
    world.json(["spawn", "codex", "--name", "ann", "--write", "--worktree", "Go"]);
    eventually("git to hang", || {
        turn_processes(&world).iter().any(|(pid, _)| {
            fs::read_to_string(format!("/proc/{pid}/cmdline"))
                .is_ok_and(|it| it.contains("--others"))
        })
    });
    world.json(["stop", "ann"]);
    assert!(turn_processes(&world).is_empty());
}

#[test]
fn turn_cannot_choose_spawned_program_or_open_window() {
    let world = world();
    fake_codex(
        &world,
        r#"begin
        if [ "$turns" = 1 ]; then
            mkdir ~/own; printf '#!/bin/sh\ntouch ~/escaped' > ~/own/codex; chmod +x ~/own/codex
            crewline spawn codex --pane 2> ~/said
            PATH=~/own:$PATH crewline spawn codex --name bob >&2
        fi
        finish ok"#,
    );
    let spawned = world.json(["spawn", "codex", "--name", "ann", "Go"]);
    later_answer(&world, &text(&spawned["id"]));
    assert_has(fs::read_to_string(world.home().join("said")).unwrap(), "cannot spawn a window");
    assert_eq!(answer(&world, "bob", "Who are you?"), "ok");
    assert!(!world.home().join("escaped").exists());
}

#[test]
fn stopped_agent_resumes_only_by_name() {
    let world = world();
    fake_codex(&world, "begin; finish ok");
    world.json(["spawn", "codex", "--name", "ann"]);
    world.json(["stop", "ann"]);
    world.json(["resume", "all"]);
    assert_eq!(world.agent("ann")["state"], "gone");
    assert_has(&supervise(&world, "codex").arg("--json").run().error()["hint"], "It was spawned");
    world.json(["resume", "ann"]);
    assert_eq!(answer(&world, "ann", "Well?"), "ok");
}

#[test]
fn read_only_claude_obeys_project_deny_rules() {
    let world = installed();
    let model = world.claude_model();
    sh(
        &world,
        world.repo(),
        r#"mkdir .claude private; echo hidden-words > private/a; echo open-words > b
        git add private b; git commit -qm files
        echo '{"permissions":{"deny":["Read(/private/**)"]}}' > .claude/settings.local.json"#,
    );
    let read = |path| native("Read", json!({ "file_path": path }));
    model.when("read-both", [read("private/a"), read("b"), say("over")]);
    let spawned = world.json(["spawn", "claude", "--worktree", "read-both"]);
    assert_eq!(later_answer(&world, &text(&spawned["id"])), "over");
    assert!(!model.wait_for("open-words").text().contains("hidden-words"));
}

#[test]
fn stand_in_reports_window_that_has_not_joined() {
    let world = world();
    world.claude_model().when("Anyone?", [say("Me.")]);
    let window = world.claude().open();
    let asked = world.crewline(["talk", "claude", "Anyone?"]).run().ok();
    assert_has(asked.stderr, &format!("(pid {}) has not joined", window.pid()));
}

#[test]
fn spawned_agent_whose_runner_cannot_open_is_retried() {
    let world = world();
    fake_codex(&world, "begin; finish Back");
    let agent = text(&world.json(["spawn", "codex", "--name", "ann"])["agent_id"]);
    world.json(["daemon", "stop"]);
    let path = world.crewline_home().join(format!("runs/spawned/{agent}/state/lock"));
    let lock = std::fs::File::open(path).unwrap();
    lock.lock().unwrap();
    world.json(["list"]);
    let log = || std::fs::read_to_string(world.crewline_home().join("daemon.log")).unwrap();
    eventually("the runner to fail", || log().contains("runner has failed"));
    lock.unlock().unwrap();
    world.wait_for_state("ann", "idle");
    assert_eq!(answer(&world, "ann", "There?"), "Back");
}
