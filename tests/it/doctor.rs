//! `doctor`, `learn` and `completion`. Tests that need a running client are in `real::doctor`.

use std::fs;

use crate::real::installed;
use crate::support::{Crewline, assert_has, free_port, sh, text, world};

#[test]
fn client_check_fails_only_if_installed_or_requested() {
    let world = world();
    let entries = world.check("codex", "entries");
    assert_eq!(entries["status"], "warning");
    assert_has(&entries["remedy"], "crewline install codex");
    assert_eq!(world.crewline(["doctor", "--client", "codex"]).run().code, 1);

    world.json(["install"]);
    assert_eq!(world.json(["doctor"])["ok"], true);
    sh(&world, world.home(), "rm .claude/skills/crewline/hooks/hooks.json");
    assert_has(&world.check("claude-code", "entries")["detail"], "hooks.json is missing");
    assert_eq!(world.json(["doctor", "--client", "codex"])["ok"], true);
}

#[test]
fn tested_versions_match_pinned_clients() {
    let world = installed();
    let pins: serde_json::Value = include_str!("../clients/package.json").parse().unwrap();
    for (client, package, program) in [
        ("claude-code", "@anthropic-ai/claude-code", "claude"),
        ("codex", "@openai/codex", "codex"),
    ] {
        let pinned = text(&pins["dependencies"][package]);
        assert_eq!(world.check(client, "version")["detail"], pinned);
        let older = format!(
            "rm {program}; printf '#!/bin/sh\\necho 0.0.1' > {program}; chmod +x {program}"
        );
        sh(&world, world.root().join("bin"), &older);
        assert_has(
            &world.check(client, "version")["detail"],
            &format!("0.0.1 is older than {pinned}"),
        );
        world.add_script(program, "echo 999.0.0");
        assert_has(
            &world.check(client, "version")["detail"],
            "rest on undocumented interfaces: waking",
        );
    }
    assert_eq!(world.claude_model().count() + world.codex_model().count(), 0);
}

#[test]
fn invalid_or_disabling_settings_are_reported() {
    let world = installed();
    sh(
        &world,
        world.home(),
        "sed -i '/^.mcp_servers.crewline/a enabled = false' .codex/config.toml",
    );
    assert_eq!(world.check("codex", "server")["status"], "failed");

    let config = world.crewline_home().join("config.toml");
    fs::write(&config, "port = 0\nmaxHop = 1\n").unwrap();
    assert_has(&world.check("crewline", "settings")["detail"], "`maxHop`");
    fs::write(&config, "port = 0\nmaxHops = \n").unwrap();
    assert_has(&world.check("crewline", "settings")["detail"], "line 2");
}

#[test]
fn broken_daemon_and_refusing_hub_are_failures() {
    let world = installed();
    let (token, url) = (world.token("ci"), world.url());
    let doctor = |token: &str, url: &str| world.with_token(token, ["doctor", "--host", url]).run();
    assert_has(doctor(&token, &url).ok().stdout, &format!("hub         {url}"));
    assert_has(doctor("wrong", &url).stdout, "failed     credential  this hub knows no such token");
    assert_has(
        doctor(&token, &format!("http://127.0.0.1:{}", free_port())).stdout,
        "cannot be reached",
    );

    world.json(["daemon", "stop"]);
    sh(&world, world.crewline_home(), "rm data.db*; echo 'not a database' > data.db");
    let daemon = world.check("crewline", "daemon");
    assert_has(&daemon["detail"], "is not a Crewline database");
    assert_has(&daemon["remedy"], "--db");
}

#[test]
fn learn_prints_skill_text() {
    let world = installed();
    let guide = world.crewline(["learn"]).run().ok().stdout;
    assert_has(&guide, "`human`: one or two lines");
    let skill = world.home().join(".claude/skills/crewline/skills/agents/SKILL.md");
    assert!(fs::read_to_string(skill).unwrap().ends_with(&guide));
}

#[test]
fn completion_works_in_bash_and_exists_for_other_shells() {
    let world = world();
    let script = r#"source <(crewline completion bash)
        COMP_WORDS=(crewline talk --att); COMP_CWORD=2; _crewline crewline --att talk; echo "${COMPREPLY[@]}""#;
    assert_eq!(world.command("bash").args(["-c", script]).run().ok().stdout, "--attach\n");
    for shell in ["zsh", "fish"] {
        assert_has(world.crewline(["completion", shell]).run().ok().stdout, "attach");
    }
    assert_eq!(world.crewline(["completion", "csh"]).run().code, 2);
}

#[test]
fn manual_codex_http_entry_is_only_a_warning() {
    let world = world();
    let entry = "[mcp_servers.crewline]\nurl = 'http://127.0.0.1:9100/mcp/codex'\n";
    fs::create_dir(world.home().join(".codex")).unwrap();
    fs::write(world.home().join(".codex/config.toml"), entry).unwrap();
    assert_eq!(world.check("codex", "entries")["status"], "warning");
}

#[test]
fn unconfigured_clients_do_not_fail_hub_check() {
    let (hub, machine) = (world(), world());
    let (token, url) = (hub.token("ann"), hub.url());
    machine.prepare_opencode();
    sh(&machine, machine.home(), "mkdir .cursor; echo '{ broken' > .cursor/mcp.json");
    machine.json(["connect", &token, "--hub", &url, "--client", "claude"]);
    let told = machine.with_token(&token, ["doctor", "--host", &url]).run().ok().stdout;
    assert_has(told, "crewline install opencode");
}
