//! Each way of installing, and that what `install` wrote outlasts the package.

use crewline_rig::{McpClient, Signal, alive, eventually, say, signal};

use super::*;

fn copy_in(world: &World) -> PathBuf {
    world.crewline_home().join("program/bin/crewline")
}

/// The main job: a real Claude Code asks a real Codex, through the entries that `install` wrote.
fn assert_two_clients_talk(world: &World) {
    world.codex_model().when("six times seven", [say("It is 42.")]);
    let question = json!({ "to": "codex", "body": "What is six times seven?" });
    world.claude_model().when("ask codex", [crewline_rig::tool("talk", question), say("Asked.")]);
    let (claude, _codex) = (world.claude().open(), world.codex().open());
    world.wait_for_state("codex", "idle");
    claude.submit("Please ask codex.");
    claude.wait_for("Asked.");
    assert_eq!(each(&world.log().into(), "body"), ["What is six times seven?", "It is 42."]);
}

#[test]
fn what_npx_installed_works_once_its_cache_is_emptied_and_uninstalls_whole() {
    let Stranger { world, .. } = &Stranger::new().publish();
    let installed = world.command("npx").args(["-y", "crewline", "install", "claude", "codex"]);
    assert_has(installed.run().ok().stdout, "npx crewline talk codex");
    fs::remove_dir_all(world.home().join(".npm")).unwrap();

    symlink(copy_in(world), world.root().join("bin/crewline")).unwrap();
    assert_two_clients_talk(world);
    assert_eq!(world.check("codex", "entries")["status"], "ok");
    world.json(["uninstall", "--yes"]);
    assert!(!world.crewline_home().join("program").exists());
}

#[test]
fn npx_is_an_mcp_entry_that_outlasts_its_cache_and_its_daemon() {
    let Stranger { world, .. } = &Stranger::new().publish();
    let entry = |name| world.command("npx").args(["-y", "crewline", "mcp", "--name", name]);
    let [ann, bob] = ["ann", "bob"].map(|name| McpClient::start(entry(name)));
    bob.call("list_agents", json!({})).unwrap();
    fs::remove_dir_all(world.home().join(".npm")).unwrap();
    let daemon = fs::read_to_string(world.crewline_home().join("daemon.pid")).unwrap();
    let daemon = daemon.trim().parse().unwrap();
    signal(daemon, Signal::KILL);
    eventually("the daemon to die", || !alive(daemon));

    ann.call("send_message", json!({ "to": "bob", "body": "Still here." })).unwrap();
    assert_eq!(bob.call("get_inbox", json!({})).unwrap()["messages"][0]["body"], "Still here.");
    assert_eq!(ann.server().wait().code, 0);
}

#[test]
fn an_upgrade_by_npm_reaches_the_entries_and_an_older_package_does_not_undo_it() {
    let stranger = Stranger::new().publish();
    let (world, older) = (&stranger.world, stranger.older_package("npm"));
    world.command(&older).args(["install", "codex"]).run().ok();
    let entry = fs::read_to_string(world.home().join(".codex/config.toml")).unwrap();
    assert_has(&entry, copy_in(world).to_str().unwrap());
    let bridge = McpClient::start(world.command(copy_in(world)).args(["mcp", "--name", "ann"]));
    bridge.call("list_agents", json!({})).unwrap();
    let copys_version = || world.command(copy_in(world)).arg("--version").run().ok().stdout;
    assert_ne!(copys_version(), format!("crewline {VERSION}\n"));

    world
        .command("npm")
        .args(["install", "-g", "crewline", "--prefix"])
        .arg(world.root())
        .run()
        .ok();
    world.send("ann", "Upgraded.");
    assert_eq!(bridge.call("get_inbox", json!({})).unwrap()["messages"][0]["body"], "Upgraded.");
    world.command(&older).args(["install", "codex"]).run().ok();
    assert_eq!(copys_version(), format!("crewline {VERSION}\n"));
    assert_eq!(fs::read_to_string(world.home().join(".codex/config.toml")).unwrap(), entry);

    // npm's command passes on the exit code and signals, and says what it lacks.
    assert_eq!(world.crewline(["send", "nobody", "Hi."]).run().code, 3);
    let waiting = start_waiting(world, world.crewline(["inbox", "--wait", "60"]));
    waiting.signal(Signal::TERM);
    assert_eq!(waiting.wait().code, 128 + 15);
    let launcher = world.root().join("bin/crewline");
    let waiting = start_waiting(
        world,
        world
            .command(path("tests/clients/node/bin/node"))
            .arg(launcher)
            .args(["inbox", "--wait", "60"]),
    );
    let program = fs::read_link(format!("/proc/{}/exe", waiting.pid())).unwrap();
    waiting.kill();
    assert!(program.ends_with("bin/crewline") && waiting.wait().stderr.is_empty());
    assert_has(sh(world, world.root(), "cat share/man/man1/crewline-task-add.1"), "depends");
    fs::remove_dir_all(world.root().join("lib/node_modules/crewline/node_modules")).unwrap();
    assert_error(&world.crewline(["list", "--json"]).run().error(), "file_error");
}

#[test]
fn the_wheel_brings_its_pages_and_notices_and_its_entry_outlasts_its_environment() {
    let Stranger { world, url, .. } = &Stranger::new().publish();
    let install = format!(
        "python3 -m venv venv && venv/bin/pip install -q --disable-pip-version-check -i {url}/simple crewline"
    );
    sh(world, world.root(), &install);
    for (file, part) in [
        ("man/man1/crewline-talk.1", "crewline talk codex"),
        ("bash-completion/completions/crewline", "update-check"),
        ("zsh/site-functions/_crewline", "#compdef crewline"),
        ("fish/vendor_completions.d/crewline.fish", "complete -c crewline"),
        ("doc/crewline/THIRD-PARTY", "rusqlite"),
    ] {
        assert_has(fs::read_to_string(world.root().join("venv/share").join(file)).unwrap(), part);
    }
    let packaged =
        |args: &[&str]| world.command(world.root().join("venv/bin/crewline")).args(args).run();
    packaged(&["install", "codex"]).ok();
    packaged(&["list"]).ok();
    fs::write(copy_in(world), "").unwrap();
    assert_has(packaged(&["doctor"]).stdout, "which cannot be run");
    packaged(&["install", "claude", "codex"]).ok();
    fs::remove_dir_all(world.root().join("venv")).unwrap();

    symlink(copy_in(world), world.root().join("bin/crewline")).unwrap();
    assert_two_clients_talk(world);
    assert_eq!(world.json(["update-check"])["status"], "current");
}

#[test]
#[ignore = "run by scripts/test --all-clients"]
fn cargo_installs_it_from_a_path_and_from_a_git_url() {
    let (checkout, built) = (path(""), Path::new(env!("CARGO_TARGET_TMPDIR")).join("installed"));
    let (folder, url) = (checkout.to_str().unwrap(), format!("file://{}", checkout.display()));
    for source in [&["--path", folder][..], &["--git", &url, "crewline"]] {
        let Stranger { world, .. } = &Stranger::new();
        // `scripts/bench` installs the optimised build, which takes several times as long.
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["install", "--locked", "--debug"]).args(source).current_dir(world.root());
        build(cargo.arg("--root").arg(world.root()).arg("--target-dir").arg(&built));
        world.json(["install", "claude", "codex"]);
        assert_two_clients_talk(world);
        assert_eq!(world.json(["update-check"])["status"], "unpublished");
        assert!(!copy_in(world).exists());
    }
}
