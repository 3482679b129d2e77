//! Installing and uninstalling alongside the user's existing config files.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use crewline_rig::World;
use serde_json::{Value, json};

use crate::support::*;

const CODEX_CONFIG: &str =
    "# mine\r\nmodel = 'x'  # why\r\n\r\n[mcp_servers.other]\r\ncommand = \"y\"\r\n# the end";
const CLAUDE_SETTINGS: &str = r#"{ // mine
    "hooks": {"Stop": [{"hooks": [{"type": "command", "command": "true"}]}]} }"#;

/// Maps each path to its mode and its content or link target.
pub type Tree = BTreeMap<PathBuf, (u32, String)>;

/// Takes a snapshot of every file in the world, except the rig's files and the Crewline home.
pub fn tree(world: &World) -> Tree {
    let (mut tree, mut todo) = (Tree::new(), vec![world.root()]);
    while let Some(path) = todo.pop() {
        if path == world.crewline_home() || path == world.root().join("rig") {
            continue;
        }
        let metadata = path.symlink_metadata().unwrap();
        if metadata.is_dir() {
            todo.extend(fs::read_dir(&path).unwrap().map(|entry| entry.unwrap().path()));
        }
        let content = match fs::read_link(&path) {
            Ok(target) => format!("-> {}", target.display()),
            Err(_) => String::from_utf8_lossy(&fs::read(&path).unwrap_or_default()).into_owned(),
        };
        tree.insert(path, (metadata.permissions().mode(), content));
    }
    tree
}

#[track_caller]
pub fn assert_unchanged(world: &World, before: &Tree) {
    let now = tree(world);
    let differs = |path: &&PathBuf| before.get(*path) != now.get(*path);
    let changed: Vec<_> = before.keys().chain(now.keys()).filter(differs).collect();
    assert!(changed.is_empty(), "{changed:#?}");
}

pub fn write(path: &Path, text: &str) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, text).unwrap();
}

/// Writes user settings for both clients. Codex's config is a symlink into a repository.
fn write_user_settings(world: &World, claude: &Path, codex: &Path) {
    write(&claude.join("settings.json"), CLAUDE_SETTINGS);
    write(&claude.join("skills/mine/SKILL.md"), "mine");
    write(&world.home().join(".claude.json"), r#"{"mcpServers":{"other":{"command":"y"}}}"#);
    write(&codex.join("hooks.json"), r#"{"hooks":{}}"#);
    write(&world.repo().join("codex.toml"), CODEX_CONFIG);
    symlink(world.repo().join("codex.toml"), codex.join("config.toml")).unwrap();
}

fn world_with_user_settings() -> World {
    let world = world();
    write_user_settings(&world, &world.home().join(".claude"), &world.home().join(".codex"));
    world
}

pub fn changes(report: &Value) -> Vec<String> {
    items(&report["clients"]).iter().flat_map(|client| each(&client["changes"], "path")).collect()
}

#[test]
fn s1_install_is_idempotent_and_uninstall_restores_files() {
    let world = world_with_user_settings();
    let tokens = [world.token("ci"), world.owner_token()];
    let original = tree(&world);
    world.crewline(["install"]).env("CREWLINE_TOKEN", &tokens[0]).run().ok();
    let installed = tree(&world);
    let config = &installed[&world.repo().join("codex.toml")].1;
    assert!(config.starts_with(CODEX_CONFIG) && config.contains("[mcp_servers.crewline]\r\n"));
    for (path, entry) in &installed {
        assert!(!tokens.iter().any(|token| entry.1.contains(token)), "a token is in {path:?}");
        let is_untouched = original.get(path).is_none_or(|old| old == entry);
        assert!(is_untouched || path.ends_with("codex.toml"), "{path:?} was changed");
    }

    assert_eq!(changes(&world.json(["install"])), [""; 0]);
    assert_unchanged(&world, &installed);
    world.json(["uninstall"]);
    assert_unchanged(&world, &original);
}

#[test]
fn s1_uninstall_removes_files_that_were_created() {
    let world = bare_world();
    let original = tree(&world);
    assert_eq!(each(&world.json(["install"])["clients"], "client"), ["claude-code", "codex"]);
    world.json(["uninstall", "--yes"]);
    assert_unchanged(&world, &original);
    assert!(!world.crewline_home().exists());
}

#[test]
fn s1_client_config_variables_are_honoured_and_remembered() {
    let world = world();
    let [claude, codex] = ["my claude", "my codex"].map(|name| world.root().join(name));
    write_user_settings(&world, &claude, &codex);
    let original = tree(&world);
    let install = world.crewline(["install", "--json"]).env("CLAUDE_CONFIG_DIR", &claude);
    let changed = changes(&install.env("CODEX_HOME", &codex).run().json());
    let count = |dir| changed.iter().filter(|path| Path::new(path).starts_with(dir)).count();
    assert!(count(&claude) > 0 && count(&codex) > 0 && count(&world.home()) == 0, "{changed:?}");
    world.json(["uninstall"]);
    assert_unchanged(&world, &original);
}

#[test]
fn s1_moved_config_folder_is_cleaned_at_new_location() {
    let world = world_with_user_settings();
    let places = [("CLAUDE_CONFIG_DIR", ".claude"), ("CODEX_HOME", ".codex")]
        .map(|(var, name)| (var, world.home().join(name), world.root().join(name)));
    let original = tree(&world);
    world.json(["install"]);
    for (var, old, new) in &places {
        fs::rename(old, new).unwrap();
        world.set_env(var, new);
    }
    world.json(["uninstall"]);
    for (_, old, new) in &places {
        assert!(!old.exists());
        fs::rename(new, old).unwrap();
    }
    assert_unchanged(&world, &original);
}

#[test]
fn dry_run_lists_changes_without_making_them() {
    let world = world_with_user_settings();
    for command in ["install", "uninstall"] {
        let (before, flags) = (tree(&world), (command == "uninstall").then_some("--yes"));
        let planned = world.crewline([command, "--dry-run", "--json"]).args(flags).run().json();
        assert_unchanged(&world, &before);
        assert!(world.crewline_home().exists() && !changes(&planned).is_empty());
        assert_eq!(changes(&world.json([command])), changes(&planned));
    }
}

#[test]
fn foreign_entry_or_broken_config_blocks_only_that_client() {
    for (file, text, code) in [
        (".codex/config.toml", "[mcp_servers.crewline]\ncommand = 'other'\n", "foreign_entry"),
        (
            ".codex/config.toml",
            "[mcp_servers.crewline]\ncommand = 'npx'\nargs = ['@acme/crewline-mcp']\n",
            "foreign_entry",
        ),
        (
            ".codex/config.toml",
            "[mcp_servers.crewline]\ncommand = 'crewline' # mine\nargs = ['mcp']\n",
            "foreign_entry",
        ),
        (".codex/config.toml", "[mcp_servers\n", "invalid_config"),
        (".claude/skills/crewline/SKILL.md", "mine", "foreign_entry"),
    ] {
        let world = world();
        write(&world.home().join(file), text);
        let original = tree(&world);
        let run = world.crewline(["install", "--json"]).run();
        assert_error(&run.error(), code);
        let report: Value = run.stdout.parse().unwrap();
        let mut clients = ["claude-code", "codex"];
        if file.starts_with(".claude") {
            clients.reverse();
        }
        assert_eq!(each(&report["clients"], "client"), clients[..1]);
        assert_eq!(each(&report["failed"], "client"), clients[1..]);
        assert!(changes(&report).iter().all(|path| Path::new(path).exists()));
        assert_eq!(fs::read_to_string(world.home().join(file)).unwrap(), text);
        world.json(["uninstall"]);
        assert_unchanged(&world, &original);
    }
}

#[test]
fn single_client_is_installed_or_removed_by_any_alias() {
    let world = world_with_user_settings();
    world.json(["install", "codex"]);
    let with_codex = tree(&world);
    let pid = (world.send("human", "hello"), world.daemon_pid()).1;
    for (spelling, flag) in [("claude", "--client"), ("claude_code", "--host")] {
        assert_eq!(each(&world.json(["install", spelling])["clients"], "client"), ["claude-code"]);
        world.json(["uninstall", flag, spelling, "--yes"]);
        assert_unchanged(&world, &with_codex);
    }
    assert_eq!((world.daemon_pid(), world.log().len()), (pid, 1));
    assert_error(&world.crewline(["install", "vim", "--json"]).run().error(), "unknown_client");
}

#[test]
fn mail_is_deleted_only_after_confirmation() {
    let world = world();
    let database = world.crewline_home().join("data.db");
    world.send("human", "hello");
    world.crewline(["uninstall", "--local-only"]).stdin("y\n").run().ok();
    assert_eq!(world.json(["status"])["running"], false);
    world.json(["uninstall", "--yes", "--keep-config"]);
    for (answer, is_kept) in [("n", true), ("y", false)] {
        assert!(database.exists());
        let window = world.terminal("crewline uninstall");
        window.wait_for("with all mail?");
        window.submit(answer);
        assert_eq!((window.wait_exit(), world.crewline_home().exists()), (0, is_kept));
    }
}

#[test]
fn deleting_home_keeps_unrelated_files() {
    let world = world();
    world.send("human", "hello");
    write(&world.crewline_home().join("notes"), "mine");
    let told = world.crewline(["uninstall", "--yes"]).run().ok().stdout;
    assert!(told.contains("The mail and settings in") && !told.contains("Deleted"), "{told}");
    let left = fs::read_dir(world.crewline_home()).unwrap().map(|it| it.unwrap().file_name());
    assert_eq!(Vec::from_iter(left), ["notes"]);
}

#[test]
fn custom_home_is_written_into_every_entry() {
    let world = bare_world();
    let home = world.root().join("my state");
    world.crewline(["install"]).env("CREWLINE_HOME", "../my state").run().ok();
    let read = |file| fs::read_to_string(world.home().join(file)).unwrap();
    let json = |file| read(file).parse::<Value>().unwrap();
    let server = json(".claude/skills/crewline/.mcp.json")["mcpServers"]["crewline"].take();
    let hook =
        json(".claude/skills/crewline/hooks/hooks.json")["hooks"]["Stop"][0]["hooks"][0].take();
    let config = read(".codex/config.toml");
    let for_codex = config.split("CREWLINE_HOME = \"").nth(1).unwrap().split('"').next().unwrap();
    for written in [&server["args"][2], &hook["args"][2], &json!(for_codex)] {
        let written = PathBuf::from(text(written));
        assert!(written.is_absolute() && written.canonicalize().unwrap() == home);
    }
    assert!(!world.crewline_home().exists());
}

#[test]
fn custom_guide_is_normalised() {
    let world = world();
    let guide = |text: &str| {
        fs::write(world.crewline_home().join("skill.md"), text).unwrap();
        world.crewline(["learn"]).run().ok().stdout
    };
    assert_eq!(guide("\u{feff}# Ours\r\nAsk.\r\n"), "# Ours\nAsk.\n");
    assert_has(guide("\u{feff} \n"), "list_agents");
}

#[test]
fn disallowed_comment_is_reported_and_other_clients_install() {
    let world = world();
    world.json(["install", "--client", "cursor"]);
    sh(
        &world,
        world.home(),
        "mkdir -p .zcode/cli && printf '{\\n // mine\\n}' > .zcode/cli/config.json",
    );
    let refused = world.crewline(["install", "--json"]).run().error();
    assert_has(&refused["message"], "line 2 column 2: this file cannot have comments");
    assert_has(&refused["hint"], "Unfinished: ZCode. That did not stop the other clients.");
    world.json(["uninstall", "cursor"]);
    assert!(!world.home().join(".cursor").exists());
}

#[test]
fn config_set_preserves_bom_and_line_endings() {
    let world = world();
    let file = world.crewline_home().join("config.toml");
    fs::write(&file, "\u{feff}# Mine\r\nport = 0\r\n").unwrap();
    world.json(["config", "set", "maxHops", "7", "--global"]);
    assert_eq!(fs::read_to_string(file).unwrap(), "\u{feff}# Mine\r\nport = 0\r\nmaxHops = 7\r\n");
    assert_has(
        world.crewline(["config", "set", "maxHop", "7"]).run().stderr,
        "did you mean maxHops?",
    );
}

pub fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
}

#[test]
fn read_only_config_is_unchanged_and_manual_entry_shown() {
    let world = world();
    // Link to a read-only store, as Nix does.
    let (store, link) = (world.root().join("store"), world.home().join(".codex/config.toml"));
    let config = store.join("config.toml");
    let generate = |text: &str| {
        fs::create_dir_all(&store).unwrap();
        set_mode(&store, 0o755);
        let _ = fs::remove_file(&config);
        write(&config, text);
        set_mode(&config, 0o444);
        set_mode(&store, 0o555);
    };
    generate("model = 'x'\n");
    world.prepare_codex();
    fs::remove_file(&link).unwrap();
    symlink(&config, &link).unwrap();

    let install = || world.crewline(["install", "claude", "codex", "cursor"]);
    let planned = install().args(["--dry-run", "--json"]).run();
    assert_error(&planned.error(), "file_error");
    let entry =
        text(&planned.stdout.parse::<Value>().unwrap()["clients"][1]["skipped"][0]["entry"]);
    let run = install().run();
    assert_eq!(run.code, 1);
    for said in ["create ~/.claude/", "create ~/.cursor/mcp.json", "config.toml: it is read-only"] {
        assert_has(&run.stdout, said);
    }
    assert_has(&run.stdout, &entry);
    assert_has(&run.stderr, "Unfinished: Codex.");
    assert_eq!(fs::read_to_string(&link).unwrap(), "model = 'x'\n");
    assert_has(&world.check("codex", "entries")["remedy"], "add by hand");

    generate(&format!("model = 'x'\n{entry}"));
    assert_eq!(changes(&install().arg("--json").run().json()), [""; 0]);
    let listed = world.command("codex").args(["mcp", "get", "crewline", "--json"]).run().json();
    assert_eq!(listed["transport"]["args"], json!(["mcp"]));

    let run = world.crewline(["uninstall", "--yes"]).run();
    assert_eq!(run.code, 1);
    assert_has(&run.stdout, "cannot update ~/.codex/config.toml");
    assert_has(&run.stdout, "until every client is clean");
    assert!(!world.home().join(".cursor").exists() && world.crewline_home().exists());
    generate("model = 'x'\n");
    assert_eq!(world.json(["uninstall", "--yes"])["home_deleted"], true);
    set_mode(&store, 0o755);
}

#[test]
fn read_only_plugin_list_shows_only_missing_entry() {
    let world = world();
    let zcode = world.home().join(".zcode/crewline");
    for (client, file, own, lacking) in [
        (
            "opencode",
            ".config/opencode/tui.json",
            r#"{"theme": "x", "plugin": ["mine"]}"#,
            json!({ "plugin": ["./crewline/window.js"] }),
        ),
        (
            "zcode",
            ".zcode/cli/config.json",
            r#"{"a": 1}"#,
            json!({ "plugins": { "dirs": [zcode] } }),
        ),
    ] {
        let file = world.home().join(file);
        write(&file, own);
        set_mode(&file, 0o444);
        let report: Value =
            world.crewline(["install", client, "--json"]).run().stdout.parse().unwrap();
        let entry = text(&report["clients"][0]["skipped"][0]["entry"]);
        assert_eq!(entry.parse::<Value>().unwrap(), lacking);
        assert_eq!(fs::read_to_string(file).unwrap(), own);
    }
}

#[test]
fn failed_write_is_reported_with_earlier_changes() {
    let world = world();
    // Creating a folder through a dangling symlink fails, and the install plan cannot predict that.
    fs::create_dir(world.home().join(".codex")).unwrap();
    symlink("/nowhere/at/all", world.home().join(".codex/skills")).unwrap();
    let run = world.crewline(["install", "codex", "cursor", "--json"]).run();
    assert_error(&run.error(), "file_error");
    let report: Value = run.stdout.parse().unwrap();
    assert_eq!(changes(&report).len(), 3);
    assert!(changes(&report).iter().all(|path| Path::new(path).exists()));
    assert_has(&report["clients"][0]["skipped"][0]["path"], "SKILL.md");
}

#[test]
fn inline_server_table_keeps_line_endings() {
    let world = world();
    world.prepare_codex();
    let config = world.home().join(".codex/config.toml");
    for own in [
        "model = 'x'\r\nmcp_servers = { docs = { command = \"d\" } }\r\n",
        "mcp_servers = { docs = { command = \"d\" } }",
    ] {
        write(&config, own);
        world.json(["install", "codex"]);
        let listed = world.command("codex").args(["mcp", "list", "--json"]).run().json();
        assert_eq!(each(&listed, "name"), ["crewline", "docs"]);
        world.json(["uninstall", "codex"]);
        assert_eq!(fs::read_to_string(&config).unwrap(), own);
    }
}

#[test]
fn openclaw_legacy_config_is_not_shadowed() {
    for file in [".clawdbot/clawdbot.json", ".openclaw/clawdbot.json"] {
        let world = world();
        let file = world.home().join(file);
        write(&file, "{gateway: {port: 1}}\n");
        let original = tree(&world);
        let changed = changes(&world.json(["install", "openclaw"]));
        assert_eq!(Path::new(&changed[0]), file);
        assert!(changed.iter().all(|it| Path::new(it).starts_with(file.parent().unwrap())));
        world.json(["uninstall", "openclaw"]);
        assert_unchanged(&world, &original);
    }
}

#[test]
fn database_outside_home_is_reported_as_kept() {
    let world = world();
    let database = world.root().join("mail.db");
    let _daemon = start_daemon(world.crewline(["daemon", "--db"]).arg(&database));
    let report = world.json(["uninstall", "--yes"]);
    assert_eq!(
        (&report["mail_deleted"], &report["database_kept"]),
        (&json!(false), &json!(database))
    );
    assert!(database.exists());
}

#[test]
fn mail_to_client_without_auto_join_gets_working_hint() {
    let world = world();
    for client in ["cursor", "vscode", "windsurf", "zcode", "hermes", "openclaw"] {
        let hint = text(&world.crewline(["send", client, "hi", "--json"]).run().error()["hint"]);
        assert_has(&hint, &format!("`crewline install {client}`"));
        assert_has(&hint, &format!("Register with Crewline as {client} in the team api"));
        assert!(!hint.contains("spawn"), "{hint}");
        let bridge = crewline_rig::McpClient::start(world.crewline(["mcp"]).cwd(world.home()));
        bridge.call("register_agent", json!({ "name": client, "team": "api" })).unwrap();
        world.send(client, "hi");
    }
}
