//! Each way to install the package. The entries that `install` writes must keep working after the
//! package is removed.

use crewline_rig::{McpClient, Signal, alive, eventually, signal};

use super::readme::follow_the_readme;
use super::*;

fn copied_binary(world: &World) -> PathBuf {
    world.crewline_home().join("program/bin/crewline")
}

#[test]
fn npx_install_survives_cache_removal_and_uninstalls_fully() {
    let RegistryWorld { world, .. } = &RegistryWorld::new().publish();
    let installed = world.command("npx").args(["-y", "crewline", "install", "claude", "codex"]);
    assert_has(installed.run().ok().stdout, "npx crewline ask codex");
    fs::remove_dir_all(world.home().join(".npm")).unwrap();

    symlink(copied_binary(world), world.root().join("bin/crewline")).unwrap();
    follow_the_readme(world);
    assert_eq!(world.check("codex", "entries")["status"], "ok");
    world.json(["uninstall", "--yes"]);
    assert!(!world.crewline_home().join("program").exists());
}

#[test]
fn npx_mcp_entry_survives_cache_removal_and_daemon_kill() {
    let RegistryWorld { world, .. } = &RegistryWorld::new().publish();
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
fn npm_upgrade_reaches_entries_and_is_not_downgraded() {
    let setup = RegistryWorld::new().publish();
    let (world, older) = (&setup.world, setup.older_package("npm"));
    world.command(&older).args(["install", "codex"]).run().ok();
    let entry = fs::read_to_string(world.home().join(".codex/config.toml")).unwrap();
    assert_has(&entry, copied_binary(world).to_str().unwrap());
    let bridge =
        McpClient::start(world.command(copied_binary(world)).args(["mcp", "--name", "ann"]));
    bridge.call("list_agents", json!({})).unwrap();
    let copied_version = || world.command(copied_binary(world)).arg("--version").run().ok().stdout;
    assert_ne!(copied_version(), format!("crewline {VERSION}\n"));

    world
        .command("npm")
        .args(["install", "-g", "crewline", "--prefix"])
        .arg(world.root())
        .run()
        .ok();
    world.send("ann", "Upgraded.");
    assert_eq!(bridge.call("get_inbox", json!({})).unwrap()["messages"][0]["body"], "Upgraded.");
    world.command(&older).args(["install", "codex"]).run().ok();
    assert_eq!(copied_version(), format!("crewline {VERSION}\n"));
    assert_eq!(fs::read_to_string(world.home().join(".codex/config.toml")).unwrap(), entry);

    // The npm launcher passes on exit codes and signals, and reports a missing binary.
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
fn wheel_ships_docs_and_entry_survives_venv_removal() {
    let RegistryWorld { world, url, .. } = &RegistryWorld::new().publish();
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
    fs::write(copied_binary(world), "").unwrap();
    assert_has(packaged(&["doctor"]).stdout, "which cannot be run");
    packaged(&["install", "claude", "codex"]).ok();
    fs::remove_dir_all(world.root().join("venv")).unwrap();

    symlink(copied_binary(world), world.root().join("bin/crewline")).unwrap();
    follow_the_readme(world);
    assert_eq!(world.json(["update-check"])["status"], "current");
}

#[test]
#[ignore = "run by scripts/test --all-clients"]
fn cargo_installs_from_path_and_git_url() {
    let (checkout, built) = (path(""), Path::new(env!("CARGO_TARGET_TMPDIR")).join("installed"));
    let (folder, url) = (checkout.to_str().unwrap(), format!("file://{}", checkout.display()));
    for source in [&["--path", folder][..], &["--git", &url, "crewline"]] {
        let RegistryWorld { world, .. } = &RegistryWorld::new();
        // Use a debug build. `scripts/bench` covers the optimised build, which takes several times
        // as long.
        let mut cargo = Command::new(env!("CARGO"));
        cargo.args(["install", "--locked", "--debug"]).args(source).current_dir(world.root());
        build(cargo.arg("--root").arg(world.root()).arg("--target-dir").arg(&built));
        world.json(["install", "claude", "codex"]);
        follow_the_readme(world);
        assert_eq!(world.json(["update-check"])["status"], "unpublished");
        assert!(!copied_binary(world).exists());
    }
}
