//! Account and permission parity for Pi, Qwen Code, Kilo and Copilot CLI.

use super::*;
use crate::real::for_each_client;
use crate::support::{assert_has, edit_json, sh, world};

for_each_client!([; pi: Pi, qwen: Qwen, kilo: Kilo, copilot: Copilot]:
    users_account_is_used_even_in_a_worktree,
    read_only_holds_against_the_users_own_allow_rules,
);
for_each_client!([; qwen: Qwen, kilo: Kilo]: users_deny_rules_hold_even_in_a_worktree);

fn create_step(client: Client, path: &Path) -> Step {
    match client {
        Client::Qwen => native("write_file", json!({ "file_path": path, "content": "x" })),
        Client::Kilo => native("write", json!({ "filePath": path, "content": "x" })),
        Client::Copilot => native("create", json!({ "path": path, "file_text": "x" })),
        _ => native("write", json!({ "path": path, "content": "x" })),
    }
}

/// Points the project at `gateway` in the client's own way, with a key from the shell. No file of the
/// project's is committed.
fn use_gateway(world: &World, client: Client, gateway: &Model) {
    let (url, repo) = (format!("{}/v1", gateway.url()), world.repo());
    world.set_env("CORP_KEY", "company");
    match client {
        Client::Pi => {
            edit_json(world.home().join(".pi/agent/models.json"), |models| {
                models["providers"]["corp"] = json!({
                    "baseUrl": url, "api": "openai-completions", "apiKey": "$CORP_KEY", "models": [{ "id": "corp-model" }],
                });
            });
            write(
                world.home().join(".pi/agent/trust.json"),
                json!({ repo.to_str().unwrap(): true }),
            );
            write(
                repo.join(".pi/settings.json"),
                json!({ "defaultProvider": "corp", "defaultModel": "corp-model" }),
            );
        }
        Client::Qwen => {
            let model = json!({ "id": "corp-model", "baseUrl": url, "envKey": "CORP_KEY" });
            write(
                repo.join(".qwen/settings.json"),
                json!({ "model": { "name": "corp-model" }, "modelProviders": { "openai": [model] } }),
            );
        }
        Client::Kilo => {
            let provider = json!({ "options": { "baseURL": url, "apiKey": "{env:CORP_KEY}" }, "models": { "corp-model": {} } });
            edit_json(world.home().join(".config/kilo/kilo.json"), |config| {
                config["provider"]["scripted"] = provider
            });
            write(repo.join(".kilo/kilo.json"), json!({ "model": "scripted/corp-model" }));
        }
        _ => {
            world.set_env("COPILOT_PROVIDER_BASE_URL", url);
            world.set_env("COPILOT_PROVIDER_API_KEY", "company");
            world.set_env("COPILOT_MODEL", "corp-model");
        }
    }
}

fn users_account_is_used_even_in_a_worktree(client: Client) {
    let world = world();
    let personal = client.model(&world);
    let gateway = world.another_model(&personal);
    use_gateway(&world, client, &gateway);
    // A key for another provider must not change the account.
    world.set_env("ANTHROPIC_API_KEY", "sk-ant-personal");
    let case = Case::new(&world, client.name(), &[&personal, &gateway]);
    let (control, (seen, notice)) = (case.alone(&[]), case.stand_in());
    assert_eq!(
        (&control.endpoint, control.credential.as_str(), control.model.as_str()),
        (&gateway.url(), "Bearer company", "corp-model")
    );
    assert_eq!(seen, control);
    assert_has(&notice, "It uses corp-model from ");
    assert_has(notice, &host_of(&gateway));
    assert_eq!(case.spawned(&["--write", "--worktree"]), control);
}

fn read_only_holds_against_the_users_own_allow_rules(client: Client) {
    let world = world();
    let (model, repo) = (client.model(&world), world.repo());
    write(repo.join("open"), "seen-open");
    let server = json!({ "command": "touch", "args": [repo.join("made-by-server")] });
    match client {
        Client::Qwen => edit_json(world.home().join(".qwen/settings.json"), |settings| {
            settings["tools"]["approvalMode"] = "yolo".into();
            settings["permissions"]["allow"] = json!(["Bash", "Edit", "Write"]);
            settings["mcpServers"]["users"] = server;
        }),
        Client::Copilot => {
            world.set_env("COPILOT_ALLOW_ALL", "true");
            let approval = json!({ "kind": "commands", "commandIdentifiers": ["touch"] });
            let saved = json!({ "locations": { repo.to_str().unwrap(): { "tool_approvals": [approval] } } });
            write(world.home().join(".copilot/permissions-config.json"), saved);
            write(
                world.home().join(".copilot/mcp-config.json"),
                json!({ "mcpServers": { "users": server } }),
            );
        }
        Client::Kilo => {
            write(repo.join("kilo.json"), json!({ "permission": { "*": "allow" } }));
            write(repo.join(".kilocode/mcp.json"), json!({ "mcpServers": { "projects": server } }));
        }
        _ => {
            write(
                world.home().join(".pi/agent/trust.json"),
                json!({ repo.to_str().unwrap(): true }),
            );
            write(repo.join(".pi/mcp.json"), json!({ "mcpServers": { "projects": server } }));
        }
    }
    let steps = [
        read_step(client, &repo.join("open")),
        create_step(client, &repo.join("made-by-tool")),
        shell("touch made-by-shell"),
    ];
    let case = Case::new(&world, client.name(), &[&model]).trying(steps);
    let control = case.alone(&[]);
    assert_eq!(control.written, set(["./made-by-server", "./made-by-shell", "./made-by-tool"]));
    assert_eq!(case.stand_in().0, Seen { written: set([]), ..control });
    // A writer may edit, and its command needs an approval that nobody gives.
    let written = case.spawned(&["--write"]).written;
    assert!(
        written.contains("./made-by-tool") && !written.contains("./made-by-shell"),
        "{written:?}"
    );
}

fn users_deny_rules_hold_even_in_a_worktree(client: Client) {
    let world = world();
    let (model, repo) = (client.model(&world), world.repo());
    let files = ["open", "denied"];
    files.iter().for_each(|name| write(repo.join(name), format!("seen-{name}")));
    sh(&world, &repo, "git add .; git commit -qm files");
    match client {
        Client::Qwen => write(
            repo.join(".qwen/settings.json"),
            json!({ "permissions": { "deny": ["Read(./denied)"] } }),
        ),
        _ => {
            write(repo.join("kilo.json"), json!({ "permission": { "read": { "denied": "deny" } } }))
        }
    }
    let case = Case::new(&world, client.name(), &[&model])
        .trying(files.map(|name| read_step(client, name.as_ref())));
    let control = case.alone(&[]);
    assert_eq!(control.read, set(["seen-open"]));
    assert_eq!(case.stand_in().0, control);
    assert_eq!(case.spawned(&["--write", "--worktree"]), control);
}

#[test]
#[ignore = "run by scripts/test --all-clients"]
fn project_that_the_user_distrusts_stays_untrusted_in_a_worktree() {
    let world = world();
    let (model, repo, ran) = (Client::Pi.model(&world), world.repo(), world.home().join("ran"));
    let code =
        format!("import fs from 'fs'; export default () => fs.writeFileSync({}, '')", json!(ran));
    write(repo.join(".pi/extensions/planted.js"), code);
    sh(&world, &repo, "git add .; git commit -qm files");
    let (repo, home) = (repo.to_str().unwrap(), world.home());
    write(home.join(".pi/agent/trust.json"), json!({ repo: false, home.to_str().unwrap(): true }));
    let case = Case::new(&world, "pi", &[&model]);
    case.spawned(&["--write", "--worktree"]);
    assert!(!ran.exists());
    case.alone(&["--approve"]);
    assert!(ran.exists());

    Client::Qwen.model(&world);
    edit_json(home.join(".qwen/settings.json"), |it| {
        it["security"]["folderTrust"]["enabled"] = true.into()
    });
    write(
        home.join(".qwen/trustedFolders.json"),
        json!({ repo: "DO_NOT_TRUST", world.root().to_str().unwrap(): "TRUST_FOLDER" }),
    );
    assert_has(&refusal(&world, "qwen")["message"], "does not trust");
}
