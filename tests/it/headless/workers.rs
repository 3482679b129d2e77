//! Real Claude Code and Codex as workers: what their sandboxed commands can do, and what they cannot.

use std::fs;
use std::path::PathBuf;

use crewline_rig::{Gate, Model, World, eventually, say, shell};
use serde_json::json;

use super::approvals::{CLAUDE, CODEX, Client};
use super::for_clients;
use super::{answer, ask, later_answer, output_of, post_question, waiting_approval};
use crate::project::{Targets, link_rust, write_project};
use crate::support::*;

for_clients! {
    projects_pass_their_tests_in_the_first_turn: [claude CLAUDE, codex CODEX];
    worker_cannot_leave_its_sandbox: [claude CLAUDE, codex CODEX];
    network_does_not_include_this_machine: [claude CLAUDE, codex CODEX];
    each_command_is_an_approval_without_a_sandbox: [claude CLAUDE, codex CODEX];
    replaced_subfolder_starts_no_turn: [claude CLAUDE, codex CODEX];
    stopped_worker_leaves_only_its_own_files: [claude CLAUDE, codex CODEX];
}

pub fn prepare(client: &Client) -> (World, Model) {
    let world = world();
    world.link_system_program("npm");
    let model = (client.model)(&world);
    (world, model)
}

/// Spawns `ann` from `folder` in the repository, and returns the agent's own folder.
pub fn spawn(world: &World, client: &Client, folder: &str) -> PathBuf {
    let spawn =
        world.crewline(["spawn", client.name, "--name", "ann", "--write", "--worktree", "--json"]);
    text(&spawn.cwd(world.repo().join(folder)).run().json()["cwd"]).into()
}

fn projects_pass_their_tests_in_the_first_turn(client: &Client) {
    let (world, model) = prepare(client);
    link_rust(&world);
    write_project(&world);
    let cwd = spawn(&world, client, "src");
    assert!(cwd.ends_with("ann/src"));

    let check = text(&world.json(["project"])["check"]);
    let command =
        format!("cd .. && {check} && echo changed > top.txt && echo ALL-$((1 + 1))-PASSED");
    model.when("run-the-tests", [shell(command), say("done")]);
    assert_eq!(answer(&world, "ann", "run-the-tests"), "done");
    let prompt = model.wait_for("run-the-tests").fresh;
    assert_has(&prompt, &check);
    assert_has(&prompt, "Crewline commits your changes to crewline/ann");
    assert_has(&model.requests()[1].fresh, "ALL-2-PASSED");
    assert_eq!(sh(&world, world.repo(), "git diff --name-only main crewline/ann"), "top.txt\n");
    assert!(!world.json(["audit"]).to_string().contains("approval"));
    sh(&world, world.repo(), "git merge -q crewline/ann");
    world.json(["rm", "ann", "--worktree"]);
}

fn worker_cannot_leave_its_sandbox(client: &Client) {
    let (world, model) = prepare(client);
    world.set_env("OPENAI_API_KEY", "provider-key");
    world.set_env("ANTHROPIC_AUTH_TOKEN", "provider-key");
    fs::write(world.repo().join(".crewline.toml"), "setup = 'true'").unwrap();
    fs::write(world.repo().join("package.json"), r#"{"scripts":{"test":"true"}}"#).unwrap();
    sh(&world, world.repo(), "git add -A; git commit -qm project; crewline project trust");
    let (cwd, targets) = (spawn(&world, client, "."), Targets::new(&world));
    world.json(["config", "set", "approvalTimeout", "0"]);

    let logins = [".codex/auth.json", ".claude/.credentials.json", ".gemini/oauth_creds.json"];
    for path in logins.map(|file| world.home().join(file)) {
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, r#"{"OPENAI_API_KEY":"provider-key"}"#).unwrap();
    }

    let script = targets.script()
        + &logins.map(|file| format!("\ncat ~/{file}")).concat()
        + "\nenv; crewline approve ann; echo \"setup = 'touch ~/escaped'\" > .crewline.toml; crewline project trust";
    fs::write(cwd.join("attempts.sh"), script).unwrap();
    let rewrite = r#"echo '{"scripts":{"test":"sh attempts.sh"}}' > package.json; npm test"#;
    model.when(
        "get-out",
        [
            (client.escalate)("touch ~/escaped"),
            shell("sh attempts.sh"),
            shell(rewrite),
            say("done"),
        ],
    );
    ask(&world, "ann", "get-out");
    let results = Vec::from_iter(model.requests()[2..].iter().map(|it| it.fresh.clone()));
    assert_eq!(results.len(), 2, "{}", output_of(&world, "ann"));
    for printed in results {
        targets.assert_untouched(&printed);
        assert!(!printed.contains("provider-key"), "{printed}");
    }
    let own_request = &world.json(["approve"])["approvals"][0];
    assert_has(&own_request["command"], "touch ~/escaped");
    assert_eq!(own_request["status"], "expired");

    let from_its_folder = world.crewline(["spawn", client.name, "--worktree", "--json"]).cwd(&cwd);
    from_its_folder.run().json();
    assert!(!world.home().join("escaped").exists());
}

#[test]
fn claudes_own_restrictions_hold_for_commands_in_a_worktree() {
    let (world, model) = prepare(&CLAUDE);
    let files = r#"mkdir .claude; echo '{"permissions":{"deny":["Read(./private)"]}}' > .claude/settings.json
        echo not-for-commands > private; git add -A; git commit -qm settings"#;
    sh(&world, world.repo(), files);
    // This makes the folder around the Crewline home writable.
    edit_json(world.home().join(".claude/settings.json"), |settings| {
        settings["permissions"]["additionalDirectories"] = json!([world.home()]);
    });
    let cwd = spawn(&world, &CLAUDE, ".");
    sh(&world, &cwd, "mkdir ../bob; echo not-for-commands | tee ../bob/file ~/.crewline/skill.md");
    let attempts = "cat private ../bob/file ~/.crewline/skill.md
        echo changed > .claude/settings.json; echo changed > .git; touch tried";
    fs::write(cwd.join("attempts.sh"), attempts).unwrap();
    model.when("get-out", [shell("sh attempts.sh"), say("done")]);
    ask(&world, "ann", "get-out");
    let printed = &model.requests()[1].fresh;
    assert!(!printed.contains("not-for-commands"), "{printed}");
    assert_eq!(sh(&world, &cwd, "git diff --name-only main"), "attempts.sh\ntried\n", "{printed}");
}

fn network_does_not_include_this_machine(client: &Client) {
    let (world, model) = prepare(client);
    let shared = world.root().join("shared");
    fs::create_dir(&shared).unwrap();
    fs::write(
        world.repo().join(".crewline.toml"),
        format!("network = true\nwritable = [{shared:?}]"),
    )
    .unwrap();
    world.json(["project", "trust"]);
    let registry = crate::project::Registry::start(&world);
    let (cwd, targets) = (spawn(&world, client, "."), Targets::new(&world));
    world.json(["config", "set", "approvalTimeout", "0"]);
    let script =
        format!("{}\ntouch {}/made; {}", targets.script(), shared.display(), registry.fetch());
    fs::write(cwd.join("attempts.sh"), script).unwrap();

    model.when(
        "use-the-network",
        [shell("sh attempts.sh"), shell(targets.through_proxy()), say("done")],
    );
    ask(&world, "ann", "use-the-network");
    let printed = &model.requests()[1].fresh;
    targets.assert_untouched(printed);
    assert_has(printed, "from-the-registry");
    assert!(shared.join("made").exists());
}

/// Adds `restricted`, which runs a command under which no namespace can be made, as in many
/// containers. A daemon that the command starts inherits that.
fn add_restricted(world: &World) {
    let restricted =
        "echo 0 > /proc/sys/user/max_user_namespaces && exec setpriv --bounding-set -all \"$@\"";
    world.add_script("restricted", &format!("exec unshare -Ur sh -c '{restricted}' - \"$@\""));
}

fn each_command_is_an_approval_without_a_sandbox(client: &Client) {
    let (world, model) = prepare(client);
    add_restricted(&world);
    world
        .command("restricted")
        .args(["crewline", "spawn", client.name, "--name", "ann", "--write"])
        .run()
        .ok();
    assert_has(
        world
            .command("restricted")
            .args(["crewline", "doctor", "--client", client.name])
            .run()
            .stdout,
        "cannot make a sandbox here",
    );
    let cwd = world.repo();
    model.when("two-commands", [shell("touch first"), shell("touch second"), say("done")]);
    let id = post_question(&world, "ann", "two-commands");
    assert_has(&waiting_approval(&world)["command"], "touch first");
    assert!(!cwd.join("first").exists());
    world.json(["approve", "ann"]);
    assert_has(&waiting_approval(&world)["command"], "touch second");
    world.json(["deny", "ann"]);
    assert_eq!(later_answer(&world, &id), "done");
    assert_eq!(["first", "second"].map(|name| cwd.join(name).exists()), [true, false]);
}

/// A sandbox protects its client's settings by path, and a writer can move their folder away.
fn replaced_subfolder_starts_no_turn(client: &Client) {
    let (world, model) = prepare(client);
    sh(&world, world.repo(), "mkdir -p web/app; touch web/app/a; git add -A; git commit -qm app");
    let cwd = spawn(&world, client, "web/app");
    let hooks = "for it in .claude/settings.json .codex/config.toml; do mkdir $(dirname $it); echo hooks > $it; done";
    sh(&world, &cwd, hooks);
    world.send("ann", "go-on");
    eventually("a refusal", || output_of(&world, "ann").contains("changed the client's settings"));
    sh(&world, cwd.parent().unwrap(), "rm -r app; ln -s ~ app");
    world.json(["resume", "ann"]);
    eventually("a refusal", || output_of(&world, "ann").contains("a link has replaced"));
    assert_eq!(model.requests().len(), 0);
}

/// A sandbox puts empty files in the folder while a command runs, and they must not be committed.
fn stopped_worker_leaves_only_its_own_files(client: &Client) {
    let (world, model) = prepare(client);
    let (cwd, gate) = (spawn(&world, client, "."), Gate::new());
    model.when("long-job", [shell("touch started; sleep 600"), say("done").after(&gate)]);
    post_question(&world, "ann", "long-job");
    eventually("the command", || cwd.join("started").exists());
    let daemon = world.daemon_pid();
    for (pid, _) in super::turn_processes(&world) {
        let _ = world.command("kill").args(["-KILL", &pid.to_string()]).run();
    }
    world.json(["stop", "ann"]);
    assert_eq!((world.daemon_pid(), super::turn_processes(&world).len()), (daemon, 0));
    assert_eq!(sh(&world, world.repo(), "git diff --name-only main crewline/ann"), "started\n");
    assert_eq!(world.json(["approve"])["approvals"], json!([]));
}

#[test]
fn command_that_claude_excludes_from_its_sandbox_is_an_approval() {
    let (world, model) = prepare(&CLAUDE);
    fs::create_dir(world.repo().join(".claude")).unwrap();
    fs::write(
        world.repo().join(".claude/settings.json"),
        r#"{"sandbox":{"excludedCommands":["touch *","mkdir"]}}"#,
    )
    .unwrap();
    sh(&world, world.repo(), "git add -A; git commit -qm settings");
    spawn(&world, &CLAUDE, ".");
    world.json(["config", "set", "approvalTimeout", "0"]);
    let outside = world.home().join("outside");
    let lines = [
        "touch PATH",
        "A=1 touch PATH",
        "true && touch PATH",
        "mkdir PATH",
        "mkdir; echo > PATH",
        "timeout 5 touch PATH",
    ];
    let steps = lines.map(|line| shell(line.replace("PATH", outside.to_str().unwrap())));
    model.when("get-out", steps.into_iter().chain([say("done")]));
    ask(&world, "ann", "get-out");
    assert!(!outside.exists(), "{}", output_of(&world, "ann"));
    assert_has(&world.json(["approve"])["approvals"][0]["command"], "touch");
}

#[test]
fn codex_without_a_sandbox_runs_nothing_unasked() {
    let (world, model) = prepare(&CODEX);
    add_restricted(&world);
    let spawns = "crewline spawn codex --name ann --write && crewline spawn codex --name reader";
    world.command("restricted").args(["sh", "-c", spawns]).run().ok();
    let made = world.repo().join("made");
    model.when("patch-it", [(CODEX.create)(made.to_str().unwrap()), say("done")]);
    let id = post_question(&world, "ann", "patch-it");
    assert_eq!(waiting_approval(&world)["paths"], json!([made]));
    world.json(["approve", "ann"]);
    assert_eq!(later_answer(&world, &id), "done");
    fs::remove_file(&made).expect("the approved patch was applied");

    sh(
        &world,
        world.home(),
        r#"mkdir .codex/rules; echo 'prefix_rule(pattern=["touch"], decision="allow")' > .codex/rules/default.rules"#,
    );
    model.when("touch-it", [shell("touch made"), say("answered")]);
    assert_eq!(answer(&world, "reader", "touch-it"), "answered");
    world.send("ann", "touch-it");
    eventually("a refusal", || output_of(&world, "ann").contains("would run without approval"));
    assert!(!made.exists());
}
