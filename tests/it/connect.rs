//! `connect`, `install` and `uninstall` on the config files of every client. Tests that need a
//! running client are in `real::connected`.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use crewline_rig::{Command, McpClient, World};
use serde_json::{Value, json};

use crate::install::{assert_unchanged, changes, set_mode, tree, write};
use crate::support::*;

/// For each client: its name, the file that lists its MCP servers, a hard-to-edit user version of
/// that file, and a version in which another server is named `crewline`.
const CLIENTS: [(&str, &str, &str, &str); 14] = [
    ("claude", ".claude.json", r#"{"projects":{"/é":{"mcpServers":{}}}}"#, FOREIGN),
    (
        "codex",
        ".codex/config.toml",
        "\u{feff}# mine\r\n[mcp_servers.other]\r\ncommand = 'y'\r\n# the end",
        "[mcp_servers.crewline]\nurl = 'http://127.0.0.1:1/mcp/codex'\n",
    ),
    ("gemini", ".gemini/settings.json", "{ // mine\n\t\"mcpServers\": {}\n}\n", FOREIGN),
    (
        "opencode",
        ".config/opencode/opencode.jsonc",
        "// mine\n{\"mcp\": {\"other\": {\"enabled\": false},},}",
        r#"{"mcp": {"crewline": {"type": "local", "command": ["other"]}}}"#,
    ),
    ("pi", ".pi/agent/mcp.json", "{}", FOREIGN),
    ("qwen", ".qwen/settings.json", "{ // mine\n}", FOREIGN),
    (
        "kilo",
        ".config/kilo/kilo.jsonc",
        "{}",
        r#"{"mcp": {"crewline": {"type": "local", "command": ["other"]}}}"#,
    ),
    ("copilot", ".copilot/mcp-config.json", r#"{"mcpServers": {}}"#, FOREIGN),
    (
        "openclaw",
        ".openclaw/openclaw.json",
        "/* JSON5 */ {gateway: {port: 0x10}, mcp: {servers: {other: {command: 'y'},}},}\n",
        "{mcp: {servers: {crewline: {command: 'other'}}}}",
    ),
    (
        "hermes",
        ".hermes/config.yaml",
        "# mine\r\nmcp_servers:\r\n    other:  # why\r\n        command: y\r\nnote: |\r\n  text",
        "mcp_servers:\n  crewline:\n    command: other\n",
    ),
    ("cursor", ".cursor/mcp.json", "", FOREIGN),
    (
        "vscode",
        ".config/Code/User/mcp.json",
        "\u{feff}{\r\n\t\"servers\": {\r\n\t\t// none\r\n\t},\r\n\t\"inputs\": [],\r\n}",
        r#"{"servers": {"crewline": {"command": "other"}}}"#,
    ),
    ("windsurf", ".codeium/windsurf/mcp_config.json", "{}", FOREIGN),
    (
        "zcode",
        ".zcode/cli/config.json",
        "{ }\n",
        r#"{"mcp": {"servers": {"crewline": {"command": "other"}}}}"#,
    ),
];
const FOREIGN: &str = r#"{"mcpServers": {"crewline": {"command": "crewline", "args": ["mcp"]}}}"#;

pub const ALWAYS_BRIDGED: [&str; 4] = ["gemini", "pi", "qwen", "hermes"];

/// Builds a `connect` command that reads its token from standard input.
pub fn connect<'w>(world: &'w World, client: &str, token: &str) -> Command<'w> {
    let args = ["connect", "-", "--hub", &world.url(), "--client", client, "--json"];
    world.crewline(args).stdin(format!("{token}\n"))
}

/// Returns a world with a running hub, and the token of its agent `ann`.
fn with_ann() -> (World, String) {
    let world = world();
    // Remove the clients, because `doctor` would spend time asking them for their versions.
    for program in ["claude", "codex"] {
        fs::remove_file(world.root().join("bin").join(program)).unwrap();
    }
    let token = world.token("ann");
    (world, token)
}

/// Returns the files outside the Crewline home that contain `text`.
fn files_containing(world: &World, text: &str) -> Vec<PathBuf> {
    tree(world).into_iter().filter(|(_, file)| file.1.contains(text)).map(|it| it.0).collect()
}

fn mode(path: &Path) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

fn token_files(world: &World) -> Vec<PathBuf> {
    let folders = fs::read_dir(world.crewline_home().join("connections")).into_iter().flatten();
    folders.map(|folder| folder.unwrap().path().join("token")).collect()
}

#[track_caller]
fn check(world: &World, client: &str, name: &str) -> Value {
    let run = world.crewline(["doctor", "--json", "--client", client]).run();
    let report: Value = run.stdout.parse().unwrap();
    let mut checks = items(&report["checks"]).iter();
    checks.find(|it| it["subject"] != "crewline" && it["name"] == name).cloned().unwrap_or_default()
}

/// Starts the MCP server from a strict JSON config entry, as the client would.
fn start(world: &World, file: &Path, pointer: &str) -> McpClient {
    let config: Value = fs::read_to_string(file).unwrap().parse().unwrap();
    let entry = &config.pointer(pointer).unwrap()["crewline"];
    let command =
        world.command(text(&entry["command"])).args(items(&entry["args"]).iter().map(text));
    let vars = entry["env"].as_object().unwrap().iter();
    McpClient::start(vars.fold(command, |command, (name, value)| command.env(name, text(value))))
}

#[test]
fn s1_any_command_order_keeps_one_entry_and_uninstall_restores_files() {
    let (world, ann) = with_ann();
    let bob = world.token("bob");
    for (client, file, own, _) in CLIENTS {
        let file = world.home().join(file);
        write(&file, own);
        fs::set_permissions(&file, fs::Permissions::from_mode(0o644)).unwrap();
        let original = tree(&world);

        let report = connect(&world, client, &ann).run().json();
        assert_eq!((&report["agent"], &report["team"]), (&json!("ann"), &json!("api")));
        assert_has(&report["prompt"], "You are ann");
        let holder = if ALWAYS_BRIDGED.contains(&client) {
            assert_eq!(files_containing(&world, &ann), [""; 0].map(PathBuf::from));
            token_files(&world).remove(0)
        } else {
            assert_eq!(files_containing(&world, &ann), std::slice::from_ref(&file));
            assert_has(
                fs::read_to_string(&file).unwrap(),
                &format!("{}/mcp/{client}\"", world.url()),
            );
            file.clone()
        };
        assert_eq!(mode(&holder), 0o600, "{client}");
        let connected = tree(&world);
        assert_eq!(changes(&connect(&world, client, &ann).run().json()), [""; 0]);

        connect(&world, client, &bob).run().ok();
        assert!(!fs::read_to_string(&holder).unwrap().contains(&ann));
        assert_eq!(check(&world, client, "entries")["status"], "ok");
        assert_has(&check(&world, client, "hub")["detail"], "knows it as bob");

        world.json(["install", client]);
        assert!(
            files_containing(&world, &bob).is_empty() && token_files(&world).is_empty(),
            "{client}"
        );
        assert_eq!(mode(&file), 0o644);
        assert_eq!(files_containing(&world, "# Working with other agents").len(), 1, "{client}");
        assert_eq!(changes(&world.json(["install", client])), [""; 0]);
        assert_has(&check(&world, client, "entries")["detail"], "installed in");
        let installed = tree(&world);

        connect(&world, client, &ann).run().ok();
        assert_unchanged(&world, &connected);
        world.json(["uninstall", "--client", client]);
        assert_unchanged(&world, &original);
        assert!(!world.crewline_home().join("connections").exists());

        world.json(["install", client]);
        assert_unchanged(&world, &installed);
        world.json(["uninstall", "--host", client]);
        assert_unchanged(&world, &original);
    }
}

#[test]
fn s1_uninstall_removes_files_that_were_created() {
    let (world, token) = with_ann();
    let original = tree(&world);
    world.crewline(["install"]).args(CLIENTS.map(|it| it.0)).run().ok();
    assert_eq!(world.json(["doctor"])["ok"], true);
    world.json(["uninstall", "--keep-config"]);
    assert_unchanged(&world, &original);

    world.json(["list"]);
    for (client, ..) in CLIENTS {
        connect(&world, client, &token).run().ok();
    }
    assert_eq!(world.json(["doctor"])["ok"], true);
    world.json(["uninstall", "--yes"]);
    assert_unchanged(&world, &original);
    assert!(!world.crewline_home().exists());
}

#[test]
fn editor_entries_match_vendor_docs_and_work() {
    let (world, token) = with_ann();
    for (client, spelling, pointer, url_key, kind) in [
        ("cursor", "Cursor", "/mcpServers", "url", json!(null)),
        ("vscode", "vs_code", "/servers", "url", json!("http")),
        ("windsurf", "windsurf", "/mcpServers", "serverUrl", json!(null)),
        ("zcode", "z-code", "/mcp/servers", "url", json!("http")),
    ] {
        let file = world.home().join(CLIENTS.iter().find(|it| it.0 == client).unwrap().1);
        if client != "zcode" {
            assert_has(world.crewline(["install", spelling]).run().ok().stdout, "is not tested");
            let registered =
                start(&world, &file, pointer).call("register_agent", json!({ "name": client }));
            assert_eq!(registered.unwrap()["team"], "api");
        }
        let printed =
            world.crewline(["connect", &token, "--host", &world.url(), "--client", spelling]);
        let printed = printed.run().ok().stdout;
        assert!(printed.contains("You are ann") && !printed.contains(&token), "{printed}");
        let place = file.strip_prefix(world.home()).unwrap().display();
        assert_has(
            &printed,
            &format!("The entry goes in ~/{place}, which holds for every project"),
        );
        assert_eq!(printed.contains("not in `.vscode/mcp.json`"), client == "vscode");
        let config: Value = fs::read_to_string(&file).unwrap().parse().unwrap();
        let entry = &config.pointer(pointer).unwrap()["crewline"];
        assert_eq!((&entry["type"], &entry["command"]), (&kind, &json!(null)));
        assert_eq!(entry[url_key], format!("{}/mcp/{client}", world.url()));
        assert_eq!(entry["headers"]["Authorization"], format!("Bearer {token}"));
    }
}

#[test]
fn config_in_repo_gets_bridge_and_no_token() {
    let (world, token) = with_ann();
    let dotfiles = world.new_repo("dotfiles");
    for (client, file, own, _) in CLIENTS {
        let link = world.home().join(file);
        write(&dotfiles.join(client), own);
        fs::create_dir_all(link.parent().unwrap()).unwrap();
        symlink(dotfiles.join(client), link).unwrap();
    }
    let original = tree(&world);
    for (client, ..) in CLIENTS {
        assert_eq!(connect(&world, client, &token).run().json()["transport"], "stdio");
        assert_has(fs::read_to_string(dotfiles.join(client)).unwrap(), "--token-file");
    }
    assert_eq!(files_containing(&world, &token), [""; 0].map(PathBuf::from));
    assert_eq!(
        token_files(&world).iter().map(|it| mode(it)).collect::<Vec<_>>(),
        [0o600; CLIENTS.len()]
    );
    assert_eq!(world.json(["doctor"])["ok"], true);

    let id = world.send("ann", "hello");
    let bridge = start(&world, &dotfiles.join("cursor"), "/mcpServers");
    assert_eq!(bridge.call("get_inbox", json!({})).unwrap()["messages"][0]["id"], id);

    world.json(["uninstall", "--keep-config"]);
    assert_unchanged(&world, &original);
    assert!(!world.crewline_home().join("connections").exists());
}

#[test]
fn token_is_git_ignored_when_home_is_a_repo() {
    let (world, token) = with_ann();
    sh(&world, world.home(), "git init -q");
    assert_eq!(connect(&world, "claude", &token).run().json()["transport"], "stdio");
    // The hub's own files show up too, because the test created this Crewline home, not Crewline.
    let added = sh(&world, world.home(), "git ls-files --others --exclude-standard");
    assert!(added.contains(".claude.json") && !added.contains("connections"), "{added}");
}

#[test]
fn pull_only_machine_runs_no_daemon() {
    let ((hub, token), machine) = (with_ann(), world());
    machine.new_repo("home/.cursor");
    machine.json(["connect", &token, "--hub", &hub.url(), "--client", "cursor"]);
    let bridge = start(&machine, &machine.home().join(".cursor/mcp.json"), "/mcpServers");
    bridge.call("send_message", json!({ "to": "human", "body": "from afar" })).unwrap();
    assert_eq!(each(&hub.log().into(), "from"), ["ann"]);
    assert_eq!(machine.json(["status"])["running"], false);
    assert!(!machine.crewline_home().join("data.db").exists());
}

#[test]
fn bad_token_bad_url_and_dry_run_change_nothing() {
    let (world, token) = with_ann();
    let (original, url) = (tree(&world), world.url());
    let closed = format!("http://127.0.0.1:{}", free_port());
    for (token, url, client, code) in [
        ("crew_wrong", url.as_str(), "cursor", "unauthorized"),
        (&world.owner_token(), &url, "cursor", "forbidden"),
        ("two words", &url, "cursor", "invalid_input"),
        ("-", &url, "cursor", "invalid_input"),
        (&token, "http://hub.invalid", "cursor", "invalid_input"),
        (&token, &closed, "cursor", "hub_unreachable"),
        (&token, &url, "vim", "unknown_client"),
    ] {
        let run = world.crewline(["connect", token, "--hub", url, "--client", client, "--json"]);
        let error = run.run().error();
        assert_error(&error, code);
        assert!(code != "forbidden" || text(&error["hint"]).contains("crewline token NAME"));
    }
    let planned = connect(&world, "hermes", &token).arg("--dry-run").run().json();
    assert_unchanged(&world, &original);
    assert!(token_files(&world).is_empty());
    assert_eq!(changes(&connect(&world, "hermes", &token).run().json()), changes(&planned));
}

#[test]
fn foreign_entry_or_broken_file_is_refused_unchanged() {
    let (world, token) = with_ann();
    for (client, file, _, foreign) in CLIENTS {
        for (text, code) in [(foreign, "foreign_entry"), ("{ \"a\": [", "invalid_config")] {
            write(&world.home().join(file), text);
            let original = tree(&world);
            assert_error(&connect(&world, client, &token).run().error(), code);
            if ["openclaw", "hermes", "cursor", "vscode", "windsurf"].contains(&client) {
                assert_error(&world.crewline(["install", client, "--json"]).run().error(), code);
                world.json(["uninstall", "--client", client]);
            } else {
                world.crewline(["uninstall", "--client", client]).run();
            }
            assert_unchanged(&world, &original);
        }
    }

    write(&world.home().join(".claude.json"), "{}");
    let settings = r#"{"enabledPlugins": {"crewline@crewline": true}}"#;
    write(&world.home().join(".claude/settings.json"), settings);
    assert_error(&connect(&world, "claude", &token).run().error(), "foreign_entry");
}

#[test]
fn client_config_variables_are_honoured_and_remembered() {
    let (world, token) = with_ann();
    let original = tree(&world);
    for (client, var, value, file) in [
        ("claude", "CLAUDE_CONFIG_DIR", "a/.claude", "a/.claude/.claude.json"),
        ("hermes", "HERMES_HOME", "b", "b/config.yaml"),
        ("openclaw", "OPENCLAW_STATE_DIR", "c", "c/openclaw.json"),
        ("openclaw", "OPENCLAW_CONFIG_PATH", "d/mine.json5", "d/mine.json5"),
        ("vscode", "XDG_CONFIG_HOME", "e", "e/Code/User/mcp.json"),
    ] {
        connect(&world, client, &token).env(var, world.root().join(value)).run().ok();
        assert_has(fs::read_to_string(world.root().join(file)).unwrap(), &world.url());
    }
    world.json(["uninstall", "--keep-config"]);
    assert_unchanged(&world, &original);
}

#[test]
fn doctor_reports_exposed_or_invalid_token() {
    let (world, token) = with_ann();
    let file = world.home().join(".cursor/mcp.json");
    connect(&world, "cursor", &token).run().ok();
    fs::set_permissions(&file, fs::Permissions::from_mode(0o644)).unwrap();
    assert_has(&check(&world, "cursor", "entries")["detail"], "other users can read it");
    connect(&world, "cursor", &token).run().ok();
    assert_eq!(check(&world, "cursor", "entries")["status"], "ok");

    write(&file, &fs::read_to_string(&file).unwrap().replace(&token, "crew_ended"));
    assert_eq!(check(&world, "cursor", "hub")["status"], "failed");

    connect(&world, "hermes", &token).run().ok();
    let lost = token_files(&world).remove(0);
    fs::remove_file(&lost).unwrap();
    assert_has(&check(&world, "hermes", "entries")["remedy"], "crewline connect");
    let serve = world.crewline(["serve", "--json", "--host", &world.url(), "--token-file"]);
    assert_error(&serve.arg(lost).run().error(), "file_error");
}

#[test]
fn hub_guide_becomes_every_clients_skill() {
    let world = world();
    let guide = "---\nallowed-tools: Bash\n---\n# Our own rules\n";
    write(&world.crewline_home().join("skill.md"), guide);
    world.crewline(["install"]).args(CLIENTS.map(|it| it.0)).run().ok();
    assert_eq!(world.crewline(["learn"]).run().ok().stdout, guide);
    let skills = files_containing(&world, "# Our own rules");
    assert_eq!(skills.len(), CLIENTS.len());
    for skill in skills.iter().map(|it| fs::read_to_string(it).unwrap()) {
        let (front_matter, body) = skill.split_once("\n---\n\n").unwrap();
        assert!(front_matter.starts_with("---\nname: ") && body == guide, "{skill}");
    }

    fs::remove_file(world.crewline_home().join("skill.md")).unwrap();
    world.crewline(["install"]).args(CLIENTS.map(|it| it.0)).run().ok();
    assert_eq!(files_containing(&world, "# Working with other agents"), skills);
}

#[test]
fn read_only_config_gets_manual_entry_without_token() {
    let (world, token) = with_ann();
    for (client, file, own, _) in CLIENTS {
        let file = world.home().join(file);
        write(&file, own);
        set_mode(&file, 0o444);
        let run = connect(&world, client, &token).run();
        assert_error(&run.error(), "file_error");
        assert!(!run.stdout.contains(&token) && fs::read_to_string(&file).unwrap() == own);

        let report: Value = run.stdout.parse().unwrap();
        fs::remove_file(&file).unwrap();
        write(&file, &text(&report["clients"][0]["skipped"][0]["entry"]));
        set_mode(&file, 0o444);
        assert_eq!(changes(&connect(&world, client, &token).run().json()), [""; 0]);
        assert_has(&check(&world, client, "hub")["detail"], "knows it as ann");
    }
}

#[test]
fn hub_url_can_come_from_environment() {
    let (world, token) = with_ann();
    let connect = world.crewline(["connect", &token, "--client", "cursor", "--json"]);
    assert_eq!(connect.env("CREWLINE_HUB", world.url()).run().json()["agent"], "ann");
}

#[test]
fn blocked_install_keeps_the_connection() {
    let (world, token) = with_ann();
    let config = world.home().join(".claude.json");
    write(&config, r#"{"theme": "dark"}"#);
    world.crewline(["connect", &token, "--client", "claude", "--hub", &world.url()]).run().ok();
    let connected = fs::read_to_string(&config).unwrap();
    fs::create_dir_all(world.home().join(".claude/skills")).unwrap();
    sh(&world, world.home(), "chmod -R a-w .claude/skills");
    assert_eq!(world.crewline(["install", "claude"]).run().code, 1);
    assert_eq!(fs::read_to_string(&config).unwrap(), connected);
    sh(&world, world.home(), "chmod -R u+w .claude/skills");
}
