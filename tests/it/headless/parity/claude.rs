//! Account and permission parity for Claude Code.

use crewline_rig::{Relay, native};
use serde_json::json;

use super::*;
use crate::support::{Crewline, assert_error, assert_has, edit_json, items, sh, world};

const KEY: &str = "sk-ant-api03-made-up-0123456789abcdefghij";

/// Sets up a subscriber who also exports an API key. `answer` is their saved response to Claude
/// Code's prompt to use that key.
fn subscriber_with_a_key(answer: &str) -> (World, Model) {
    let world = world();
    let model = world.claude_model();
    world.unset_env("ANTHROPIC_AUTH_TOKEN");
    edit_json(world.home().join(".claude/settings.json"), |settings| {
        settings["env"].as_object_mut().unwrap().remove("ANTHROPIC_AUTH_TOKEN");
    });
    let login = json!({
        "accessToken": "sk-ant-oat01-subscription", "refreshToken": "made-up", "expiresAt": 4e12,
        "scopes": ["user:inference", "user:profile"], "subscriptionType": "max",
    });
    write(world.home().join(".claude/.credentials.json"), json!({ "claudeAiOauth": login }));
    world.set_env("ANTHROPIC_API_KEY", KEY);
    edit_json(world.home().join(".claude.json"), |state| {
        state["customApiKeyResponses"] = json!({ answer: [KEY[KEY.len() - 20..]] });
    });
    (world, model)
}

fn in_a_window(case: &Case) -> Seen {
    case.observe("run-in-a-window", |prompt| {
        let window = case.world.claude().open();
        window.submit(prompt);
        window.wait_for("finished");
        window.quit();
    })
}

#[test]
fn api_key_is_used_only_if_approved() {
    for (answer, credential, shown) in [
        ("rejected", "Bearer sk-ant-oat01-subscription", "with your Claude Max login"),
        ("approved", KEY, "with ANTHROPIC_API_KEY"),
    ] {
        let (world, model) = subscriber_with_a_key(answer);
        let case = Case::new(&world, "claude", &[&model]);
        let (control, (seen, notice)) = (in_a_window(&case), case.stand_in());
        assert_eq!(control.credential, credential);
        assert_eq!(seen, control);
        assert_has(&notice, &format!("It uses {} from Anthropic", control.model));
        assert_has(&notice, shown);
        assert!(!notice.contains("sk-ant"));
    }
}

#[test]
fn unconfirmed_api_key_with_login_is_refused() {
    let (world, model) = subscriber_with_a_key("neither");
    assert_error(&refusal(&world, "claude"), "account_unclear");
    assert_eq!((model.count(), world.names().len()), (0, 0));

    fs::remove_file(world.home().join(".claude/.credentials.json")).unwrap();
    assert_eq!(Case::new(&world, "claude", &[&model]).stand_in().0.credential, KEY);
}

#[test]
fn project_gateway_applies_in_worktrees_and_only_if_trusted() {
    let world = world();
    let personal = world.claude_model();
    let gateway = world.another_model(&personal);
    let env = json!({ "ANTHROPIC_BASE_URL": gateway.url(), "ANTHROPIC_AUTH_TOKEN": "company" });
    let hook = json!([{ "hooks": [{ "type": "command", "command": "touch ~/hook-ran" }] }]);
    let settings =
        json!({ "env": env, "model": "company-model", "hooks": { "SessionStart": hook } });
    write(world.repo().join(".claude/settings.local.json"), &settings);
    write(world.repo().join("CLAUDE.md"), "seen-instructions");
    sh(&world, world.repo(), "git add CLAUDE.md; git commit -qm instructions");
    let case = Case::new(&world, "claude", &[&personal, &gateway]);

    let (seen, notice) = case.stand_in();
    assert!(!world.home().join("hook-ran").exists());
    let control = case.alone(&[]);
    assert_eq!((&control.endpoint, &control.read), (&gateway.url(), &set(["seen-instructions"])));
    assert_eq!(seen, control);
    assert_has(notice, &format!("company-model from Anthropic at {}", host_of(&gateway)));
    assert_eq!(case.spawned(&["--worktree"]), control);
    sh(&world, world.repo(), "mv .claude/settings.local.json .claude/settings.json; rm ~/hook-ran");
    assert_eq!(case.spawned(&["--worktree", "--write"]), control);

    edit_json(world.home().join(".claude.json"), |state| state["projects"] = json!({}));
    let untrusted = case.stand_in().0;
    assert_eq!((untrusted.endpoint, untrusted.read), (personal.url(), control.read));
    assert_eq!(case.spawned(&["--write"]).endpoint, personal.url());
    assert!(!world.home().join("hook-ran").exists());
}

#[test]
fn bedrock_uses_callers_profile_or_keys() {
    let world = world();
    let model = world.claude_model();
    use_aws_profile(&world);
    edit_json(world.home().join(".claude/settings.json"), |settings| {
        settings["env"]["CLAUDE_CODE_USE_BEDROCK"] = json!("1");
        settings["env"]["ANTHROPIC_BEDROCK_BASE_URL"] = json!(model.url());
    });
    let case = Case::new(&world, "claude", &[&model]);
    let (control, (seen, notice)) = (case.alone(&[]), case.stand_in());
    assert_has(&control.credential, "AKIAWORK");
    assert_eq!(seen, control);
    assert_has(
        notice,
        &format!("from Amazon Bedrock at {}, with the profile work", host_of(&model)),
    );

    world.unset_env("AWS_PROFILE");
    world.set_env("AWS_ACCESS_KEY_ID", "AKIASHELL");
    world.set_env("AWS_SECRET_ACCESS_KEY", "made-up");
    assert_has(case.stand_in().0.credential, "AKIASHELL");
}

#[test]
fn second_config_folder_and_key_helper_are_used() {
    let world = world();
    let personal = world.claude_model();
    let (work, dir) = (world.another_model(&personal), world.home().join(".claude-work"));
    world.unset_env("ANTHROPIC_AUTH_TOKEN");
    world.set_env("CLAUDE_CONFIG_DIR", &dir);
    world.set_env("VAULT_TOKEN", "from-the-vault");
    write(world.home().join("key.sh"), "echo $VAULT_TOKEN");
    let env = json!({ "ANTHROPIC_BASE_URL": work.url() });
    write(dir.join("settings.json"), json!({ "env": env, "apiKeyHelper": "sh ~/key.sh" }));
    let case = Case::new(&world, "claude", &[&personal, &work]);
    let control = case.alone(&[]);
    assert_eq!((&control.endpoint, control.credential.as_str()), (&work.url(), "from-the-vault"));
    assert_eq!(case.stand_in().0, control);
}

#[test]
fn deny_rules_ask_rules_and_guard_hooks_apply() {
    let world = world();
    let (model, repo) = (world.claude_model(), world.repo());
    let files = ["open", "denied", "asked", "guarded", "plugin"];
    files.iter().for_each(|name| write(repo.join(name), format!("seen-{name}")));
    write(repo.join("AGENTS.md"), "seen-instructions");
    let guard = |name: &str| {
        let command = format!("if grep -q '/{name}\"'; then echo refused >&2; exit 2; fi");
        json!({ "PreToolUse": [{ "matcher": "Read", "hooks": [{ "type": "command", "command": command }] }] })
    };
    edit_json(world.home().join(".claude/settings.json"), |settings| {
        settings["permissions"] =
            json!({ "ask": ["Read(./asked)"], "deny": ["Edit(./made-denied)"] });
    });
    let permissions = json!({ "deny": ["Read(/denied)"], "ask": ["Edit(/made-asked)"] });
    write(
        repo.join(".claude/settings.json"),
        json!({ "permissions": permissions, "hooks": guard("guarded") }),
    );
    let plugin = world.home().join(".claude/skills/guard");
    write(plugin.join(".claude-plugin/plugin.json"), json!({ "name": "guard" }));
    write(plugin.join("guard.sh"), text(&guard("plugin")["PreToolUse"][0]["hooks"][0]["command"]));
    let hook = json!({ "type": "command", "command": "sh ${CLAUDE_PLUGIN_ROOT}/guard.sh" });
    write(
        plugin.join("hooks/hooks.json"),
        json!({ "hooks": { "PreToolUse": [{ "hooks": [hook] }] } }),
    );

    let reads = files.map(|name| native("Read", json!({ "file_path": repo.join(name) })));
    let create = |name| native("Write", json!({ "file_path": repo.join(name), "content": "x" }));
    let writes = ["made-open", "made-denied", "made-asked"].map(create);
    let case = Case::new(&world, "claude", &[&model]).trying(reads.into_iter().chain(writes));
    let control = case.alone(&["--permission-mode", "acceptEdits"]);
    assert_eq!(control.read, set(["seen-instructions", "seen-open"]));
    assert_eq!(control.written, set(["./made-open"]));
    assert_eq!(case.spawned(&["--write"]), control);
    let read_only = Seen { written: set([]), ..control };
    assert_eq!(case.stand_in().0, read_only);

    // A worktree lacks the project's settings, since Git does not track them.
    sh(&world, &repo, &format!("git add AGENTS.md {}; git commit -qm files", files.join(" ")));
    let in_a_worktree = Case::new(&world, "claude", &[&model])
        .trying(files.map(|name| native("Read", json!({ "file_path": name }))));
    for flags in [&["--worktree"][..], &["--worktree", "--write"]] {
        assert_eq!(in_a_worktree.spawned(flags), read_only);
    }

    // A search does not ask about each file, so a turn's search must skip files that have an `ask`
    // rule.
    let search = json!({ "pattern": "seen.(open|asked)", "output_mode": "content" });
    let case = case.trying([native("Grep", search)]);
    assert_eq!(case.stand_in().0.read, set(["seen-instructions", "seen-open"]));
}

#[test]
fn unparsable_settings_file_is_refused() {
    let world = world();
    world.prepare_claude();
    let commented = "{ // Not allowed here.\n\"permissions\": { \"deny\": [\"Read(.env)\"] } }";
    write(world.repo().join(".claude/settings.json"), commented);
    let error = refusal(&world, "claude");
    assert_error(&error, "cannot_restrict");
    assert_has(&error["message"], ".claude/settings.json");
}

#[test]
fn managed_claude_answers_and_doctor_explains_policy() {
    let world = world();
    let (model, managed) = (world.claude_model(), world.root().join("managed"));
    write(managed.join("claude-code/managed-mcp.json"), json!({ "mcpServers": {} }));
    write(
        managed.join("claude-code/managed-settings.json"),
        json!({ "strictKnownMarketplaces": [] }),
    );
    // The path of managed settings is fixed, so they are mounted in a namespace that only the
    // client sees.
    let real = world.root().join("bin/claude").read_link().unwrap();
    let mount = format!("mount -t overlay none -o lowerdir={}:/etc /etc", managed.display());
    let script =
        format!("exec unshare -rm sh -c '{mount} && exec {} \"$@\"' sh \"$@\"", real.display());
    world.add_script("claude", &script);

    let case = Case::new(&world, "claude", &[&model]);
    assert_eq!(case.stand_in().0, case.alone(&[]));
    world.json(["install", "claude"]);
    let found: Value =
        world.crewline(["doctor", "--client", "claude", "--json"]).run().stdout.parse().unwrap();
    let detail_of = |name: &str| {
        let checks = items(&found["checks"]).iter().filter(|it| it["name"] == name);
        checks.map(|it| text(&it["detail"])).collect::<Vec<_>>().join("\n")
    };
    assert_has(detail_of("policy"), "managed-mcp.json allows no other MCP server");
    assert_has(detail_of("policy"), "strictKnownMarketplaces blocks Crewline's plugin");
    assert_has(detail_of("account"), &format!("at {}, with ANTHROPIC_AUTH_TOKEN", host_of(&model)));
}

#[test]
fn conditional_and_http_hooks_block_same_calls_as_alone() {
    let world = world();
    let (model, repo) = (world.claude_model(), world.repo());
    let files = ["open", "private.txt", "remote"];
    files.iter().for_each(|name| write(repo.join(name), format!("seen-{name}")));
    let server = Relay::intercepting(model.url(), |body, _| {
        let deny = json!({ "hookEventName": "PreToolUse", "permissionDecision": "deny" });
        let is_refused = body.contains("/remote\"");
        (
            200,
            if is_refused { json!({ "hookSpecificOutput": deny }) } else { json!({}) }.to_string(),
        )
    });
    edit_json(world.home().join(".claude/settings.json"), |settings| {
        let conditional = json!({ "type": "command", "command": "exit 2", "if": "Read(*.txt)" });
        let remote =
            json!({ "type": "http", "url": format!("http://127.0.0.1:{}", server.port()) });
        settings["hooks"]["PreToolUse"] = json!([{ "hooks": [conditional, remote] }]);
    });
    let reads = files.map(|name| native("Read", json!({ "file_path": repo.join(name) })));
    let case = Case::new(&world, "claude", &[&model]).trying(reads);
    let control = case.alone(&[]);
    assert_eq!(control.read, set(["seen-open"]));
    assert_eq!(case.stand_in().0, control);
}
