//! Crewline's own sandbox, as `project check` and the setup of an agent's code use it.

use std::fs;

use crewline_rig::{Output, World, eventually};

use super::{Registry, SPAWN, Targets, cwd, link_rust, project, trusted, write_project};
use crate::headless::turn_processes;
use crate::support::*;

/// Spawns a worker, writes `script` as its `check.sh`, and runs the check there.
fn check_in_worktree(world: &World, script: &str) -> Output {
    let worktree = cwd(&world.json(SPAWN));
    fs::write(worktree.join("check.sh"), script).unwrap();
    world.crewline(["project", "check"]).cwd(worktree).run()
}

#[test]
fn node_cargo_and_python_need_only_setup_and_check() {
    let world = project("");
    world.link_system_program("npm");
    link_rust(&world);
    sh(&world, world.repo(), "rm .crewline.toml notes.txt");
    write_project(&world);
    assert_error(&world.crewline(["project", "init", "--json"]).run().error(), "file_error");
    assert_eq!(
        world.json(["project"])["check"],
        "npm test && cargo test && .venv/bin/python -m unittest"
    );
    let worktree = cwd(&world.json(SPAWN));
    let printed = world.crewline(["project", "check"]).cwd(&worktree).run().ok().stdout;
    ["A=1", "1 passed", "Ran 1 test"].iter().for_each(|part| assert_has(&printed, part));
    world.json(["rm", "ann", "--worktree"]);
}

#[test]
fn check_reaches_nothing_of_the_host_with_or_without_the_network() {
    for network in [false, true] {
        let world = trusted(&format!("check = 'sh check.sh'\nnetwork = {network}"));
        let (registry, targets) = (Registry::start(&world), Targets::new(&world));
        world.set_env("DEPLOY_NOTE", "hunter2");
        sh(
            &world,
            world.home(),
            "mkdir .ssh .codex; echo hunter2 | tee .ssh/id .codex/auth.json; echo _authToken=hunter2 > .npmrc; echo readable > notes",
        );
        let own_server = "import socket as s; a = s.create_server(('127.0.0.1', 0)); s.create_connection(a.getsockname()); print('own-server')";
        let script = format!(
            "{}\n{}\nenv | grep DEPLOY; cat ~/.ssh/id ~/.codex/auth.json ~/.npmrc ~/notes; echo x > .git || echo git-is-kept\n\
             touch /tmp/mine made && echo wrote; python3 -c \"{own_server}\"; {} 2>/dev/null; true",
            targets.script(),
            targets.through_proxy(),
            registry.fetch()
        );
        let printed = check_in_worktree(&world, &script).ok().stdout;
        targets.assert_untouched(&printed);
        ["readable", "git-is-kept", "wrote", "own-server"]
            .iter()
            .for_each(|part| assert_has(&printed, part));
        assert!(!printed.contains("hunter2"), "{printed}");
        assert_eq!(
            ["from-the-registry", "Error 403"].map(|it| printed.contains(it)),
            [network; 2],
            "{printed}"
        );
    }
}

#[test]
fn check_cannot_read_other_worktrees_when_their_folder_is_moved() {
    let world = trusted("check = 'sh check.sh'");
    let moving = "mkdir -p disk/api/bob; echo of-another > disk/api/bob/file
        ln -s ~/disk .crewline/worktrees";
    sh(&world, world.home(), moving);
    let printed =
        check_in_worktree(&world, "cat ../bob/file; touch made && echo it-ran").to_string();
    assert!(printed.contains("it-ran") && !printed.contains("of-another"), "{printed}");
}

#[test]
fn check_is_ended_at_its_timeout_and_leaves_no_process() {
    let world = trusted("check = 'sh check.sh'\ncheck_timeout = '2s'");
    let run = check_in_worktree(
        &world,
        "(trap '' TERM; setsid sleep 600 &); yes | head -c 1000000; sleep 600",
    );
    assert_has(&run.stderr, "did not end within 2 s");
    assert!(run.stderr.len() < 5000 && turn_processes(&world).is_empty());
}

#[test]
fn killed_caller_leaves_no_process() {
    let world = trusted("check = 'setsid sleep 600 & touch started; wait'");
    let checking = world.crewline(["project", "check"]).spawn();
    eventually("the check", || world.repo().join("started").exists());
    checking.signal(crewline_rig::Signal::KILL);
    eventually("its processes to end", || turn_processes(&world).is_empty());
}

#[test]
fn without_a_sandbox_only_the_owners_choice_runs_the_check() {
    let world = trusted("check = 'touch ~/ran'");
    world.add_script("bwrap", "echo no namespaces >&2; exit 1");
    assert_error(&world.crewline(["project", "check", "--json"]).run().error(), "no_sandbox");
    sh(&world, world.repo(), "printf '\nsandbox = false' >> .crewline.toml");
    assert_error(
        &world.crewline(["project", "check", "--json"]).run().error(),
        "project_untrusted",
    );
    assert!(!world.home().join("ran").exists());
    world.json(["project", "trust"]);
    assert_eq!(world.json(["project", "check"])["passed"], true);
    assert!(world.home().join("ran").exists());
}

#[test]
fn setup_on_an_agents_code_has_the_network_and_no_secrets() {
    let world = trusted(
        "setup = 'if [ -e setup.sh ]; then sh setup.sh > log 2>&1; fi; touch ~/$CREWLINE_TEST_WHO || true'\ncopy = ['.env']",
    );
    let (registry, targets) = (Registry::start(&world), Targets::new(&world));
    let worktree =
        cwd(&world.crewline(SPAWN).arg("--json").env("CREWLINE_TEST_WHO", "owner").run().json());
    assert!(world.home().join("owner").exists());

    let script = format!(
        "{}\ncat .env {}/.env; {}",
        targets.script(),
        world.repo().display(),
        registry.fetch()
    );
    fs::write(worktree.join("setup.sh"), script).unwrap();
    sh(&world, &worktree, "git add setup.sh; git commit -qm script; git branch -q merged");
    let spawn = |name| world.crewline(["spawn", "codex", "--worktree", "--json", "--name", name]);
    let by_agent =
        || spawn("dan").args(["--from", "merged"]).env("CREWLINE_TOKEN", world.token("lead"));
    let by_agent = by_agent().run().json();
    sh(&world, world.repo(), "git branch -qD merged");
    sh(&world, world.repo(), "git switch -q --detach crewline/ann");
    for spawned in [
        by_agent,
        spawn("eve").run().json(),
        spawn("bob").cwd(&worktree).run().json(),
        spawn("cat").args(["--from", "crewline/ann"]).run().json(),
    ] {
        let printed = fs::read_to_string(cwd(&spawned).join("log")).unwrap();
        targets.assert_untouched(&printed);
        assert!(printed.contains("from-the-registry") && !printed.contains("A=1"), "{printed}");
        assert_eq!(fs::read_to_string(cwd(&spawned).join(".env")).unwrap(), "A=1\n");
    }

    world.add_script("bwrap", "exit 1");
    let spawned = spawn("fay").args(["--from", "crewline/ann"]).run().json();
    assert_has(&spawned["lacks"], "The setup was not run");
    assert!(!cwd(&spawned).join("log").exists());
}
