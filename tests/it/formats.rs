//! A stored Crewline home for each released format. Every later release must open it without loss.
//!
//! `tests/formats/N/STORE/` holds the home. Its `expected.json` holds the results that calls
//! returned when the home was created.

use std::fs;
use std::path::Path;

use crewline_hub::SCHEMA_VERSION;
use crewline_rig::{McpClient, Postgres, World, eventually};
use serde_json::{Value, json};

use crate::headless::{Supervisor, answer, fake_codex, requests, supervise};
use crate::shared::{PendingPairing, start};
use crate::support::*;
use crate::tidy::{path, read};

const FILES: [&str; 3] = ["device", "token", "config.toml"];

#[test]
fn every_format_opens_on_sqlite() {
    assert_all_open(None);
}

#[test]
fn every_format_opens_on_postgresql() {
    assert_all_open(Some(&Postgres::start()));
}

#[test]
fn paired_device_files_are_still_readable() {
    let (world, stored) = (world(), path("tests/formats/device/."));
    world.command("cp").arg("-r").arg(stored).arg(world.crewline_home()).run().ok();
    let device = json!({ "id": "d7", "owner": "alice", "hub_key": "kPrK_qmxVWaYVA9wwBF6Iuo3vVzz7TxHCTwXBygrS4k" });
    let binding =
        json!({ "name": "ann", "team": "room", "mode": "write", "include_cross_owner": true });
    assert_json_includes(
        &world.json(["status"]),
        &json!({ "device": device, "bindings": [binding] }),
        "status",
    );
}

/// The stored home is from commit `baea895`. It has the spawned agent `api/ann` and the binding
/// `web/bob`, and each has had one turn.
#[test]
fn stored_spawned_agent_and_binding_resume_their_conversations() {
    // The stored home holds absolute paths, which have to lead into this world.
    const STORED_ROOT: &str = "/tmp/stored";
    let world = world();
    let (home, root) = (world.crewline_home(), world.root().display().to_string());
    world.command("cp").arg("-r").arg(path("tests/formats/headless/.")).arg(&home).run().ok();
    sh(
        &world,
        &home,
        &format!("find . -name '*.json' -exec sed -i 's|{STORED_ROOT}|{root}|g' {{}} +"),
    );
    let database = rusqlite::Connection::open(home.join("data.db")).unwrap();
    for (table, column) in [("teams", "root"), ("runners", "cwd"), ("seats", "cwd")] {
        let sql = format!("UPDATE {table} SET {column} = replace({column}, ?1, ?2)");
        assert!(database.execute(&sql, [STORED_ROOT, &root]).unwrap() > 0, "{table}");
    }
    drop(database);

    fake_codex(&world, "begin; finish Again");
    for (agent, access) in [("api/ann", "write"), ("web/bob", "read-only")] {
        assert_eq!(answer(&world, agent, "Still there?"), "Again");
        let (team, name) = agent.split_once('/').unwrap();
        let input = json!({ "team": team, "name": name });
        assert_eq!(world.post(&world.owner_token(), "get_runner", input).1["mode"], access);
    }
    assert_eq!(each(&json!(requests(&world, "thread/resume")), "threadId"), ["thread-1"; 2]);
}

fn assert_all_open(postgres: Option<&Postgres>) {
    let store = if postgres.is_some() { "postgres" } else { "sqlite" };
    let folder = |format| path(&format!("tests/formats/{format}/{store}"));
    if std::env::var_os("UPDATE_DOCS").is_some() && !folder(SCHEMA_VERSION).exists() {
        store_home(postgres, &folder(SCHEMA_VERSION));
    }
    for format in 1..=SCHEMA_VERSION {
        let (world, stored) = (world(), folder(format));
        let restore = |file| {
            let copied = fs::copy(stored.join(file), world.crewline_home().join(file));
            copied.expect("a stored home: run this test with UPDATE_DOCS=1");
        };
        FILES.into_iter().for_each(restore);
        match postgres {
            None => restore("data.db"),
            Some(postgres) => {
                let (name, dump) =
                    (postgres.new_database(), fs::read_to_string(stored.join("dump.sql")));
                postgres.sql(&name, &format!("SET ROLE crew;\n{}", dump.unwrap()));
                start_daemon(world.crewline(["daemon", "--db", &postgres.url(&name)]));
            }
        }
        assert_intact(&world, &stored);
        assert_has(read("docs/reference/storage.md"), &format!("| {format} | `"));
    }
}

#[test]
fn every_format_moves_to_postgresql_and_back() {
    let postgres = Postgres::start();
    for format in 1..=SCHEMA_VERSION {
        let stored = path(&format!("tests/formats/{format}/sqlite"));
        let ([there, back], url) = ([world(), world()], postgres.url(&postgres.new_database()));
        for (world, file) in [&there, &back].iter().flat_map(|it| FILES.map(|file| (it, file))) {
            fs::copy(stored.join(file), world.crewline_home().join(file)).unwrap();
        }
        let (old, exported) = (there.root().join("old.db"), there.root().join("exported.db"));
        fs::copy(stored.join("data.db"), &old).unwrap();
        there.crewline(["import", "--db", &url]).arg(old).run().ok();
        start_daemon(there.crewline(["daemon", "--db", &url]));
        there.crewline(["export"]).arg(&exported).run().ok();
        back.crewline(["import"]).arg(exported).run().ok();
        assert_intact(&there, &stored);
        assert_intact(&back, &stored);
    }
}

fn assert_intact(world: &World, stored: &Path) {
    let expected: Value =
        fs::read_to_string(stored.join("expected.json")).unwrap().parse().unwrap();
    assert_json_includes(
        &world.json(["config", "--global"])["settings"],
        &expected["settings"],
        "config",
    );
    for call in items(&expected["calls"]) {
        let op = text(&call["op"]);
        let (_, output) = world.post(&text(&call["token"]), &op, call["input"].clone());
        assert_json_includes(&output, &call["output"], &format!("{}: {op}", stored.display()));
    }
    for command in expected["commands"].as_array().into_iter().flatten() {
        let args = items(&command["args"]).iter().map(text);
        let output = world.crewline(args).arg("--json").run().json();
        assert_json_includes(&output, &command["output"], &command["args"].to_string());
    }

    // The upgraded home also accepts writes.
    let id = text(&world.json(["send", "api/ann", "After the upgrade"])["id"]);
    assert_eq!(each(&world.json(["search", "upgrade", "--team", "api"])["messages"], "id"), [id]);
}

/// Asserts that `actual` contains everything in `expected`. A later release may add fields and
/// reword explanations.
#[track_caller]
fn assert_json_includes(actual: &Value, expected: &Value, path: &str) {
    match expected {
        Value::Object(fields) => {
            for (name, field) in fields {
                match name.as_str() {
                    "hint" | "reason" | "version" | "held" | "message" | "meaning" => {
                        assert!(actual[name].is_string(), "{path} has no {name}: {actual}");
                    }
                    // These values depend on the current date.
                    "resets_at" | "used_tokens" => assert!(!actual[name].is_null(), "{actual}"),
                    _ => assert_json_includes(&actual[name], field, &format!("{path}.{name}")),
                }
            }
        }
        Value::Array(wanted) if path == "config" => {
            for setting in wanted {
                let now = items(actual).iter().find(|it| it["key"] == setting["key"]).unwrap();
                assert_json_includes(now, setting, "setting");
            }
        }
        Value::Array(wanted) => {
            assert_eq!(items(actual).len(), wanted.len(), "{path}: {actual}");
            for (index, item) in wanted.iter().enumerate() {
                assert_json_includes(&actual[index], item, &format!("{path}[{index}]"));
            }
        }
        _ => assert_eq!(actual, expected, "{path}"),
    }
}

/// Creates a home with every kind of stored data and saves it in `to`. It uses only states that do
/// not change with time.
fn store_home(postgres: Option<&Postgres>, to: &Path) {
    let (world, postgres) = (world(), postgres.map(|it| (it, it.new_database())));
    if let Some((postgres, name)) = &postgres {
        start_daemon(world.crewline(["daemon", "--db", &postgres.url(name)]));
    }
    for (key, value) in [("retentionDays", "0"), ("maxHops", "50"), ("notify", "true")] {
        world.json(["config", "set", key, value, "--global"]);
    }
    let token = |name, team| text(&world.json(["token", name, "--team", team])["token"]);
    let (ann, bob, zoe) = (token("ann", "api"), token("Böb", "api"), token("zoe", "web"));
    let owner = world.owner_token();
    let call = |token: &str, op: &str, input: Value| {
        let (status, output) = world.post(token, op, input);
        assert_eq!(status, 200, "{output}");
        output
    };
    let send = |token: &str, input: Value| text(&call(token, "send_message", input)["id"]);

    call(
        &ann,
        "register_agent",
        json!({ "name": "ann", "role": "reviewer", "remark": "Owns auth" }),
    );
    let origin = json!({ "cwd": "/src/api", "branch": "main", "commit": "0123456789ab" });
    let ask =
        json!({ "to": "ann", "body": "重试 retry_at() safe?", "timeout_s": 0, "origin": origin });
    let question = text(&call(&bob, "talk", ask)["id"]);
    call(&ann, "reply", json!({ "id": question, "body": "Yes." }));
    let keyed = json!({ "to": "@reviewer", "body": "`$HOME`\r\n\u{1b}[2J\0🦀", "key": "first" });
    send(&bob, keyed.clone());
    send(&zoe, json!({ "to": "api/ann", "body": "From another team", "wake": false }));
    send(&ann, json!({ "to": "human", "body": "Finished" }));
    send(&owner, json!({ "team": "api", "to": "all", "body": "To everyone" }));
    call(&zoe, "get_inbox", json!({}));
    call(&bob, "get_inbox", json!({ "limit": 1 }));
    call(&owner, "mute", json!({ "name": "web/zoe" }));
    // A named team, with a pane that will have closed.
    world.json(["team", "add", "room", "dan", &world.shell().pane(), "Owns docs"]);
    world.json(["preamble", "set", "dan", "Be brief.", "--team", "room"]);
    world.json(["preamble", "set", "ann", "Never edit.\n只读", "--team", "api"]);
    send(&bob, json!({ "to": "ann", "body": "With a preamble" }));
    let on = call(&zoe, "open_channel", json!({ "slug": "release", "workers": ["a", "b"] }));
    for (op, worker) in [("report", "a"), ("wait_worker_event", "a"), ("report", "c")] {
        let mut input = json!({ "worker": worker, "summary": "重试", "message": "a\0b" });
        (input["channel"], input["token"]) = (on["channel"].clone(), on["token"].clone());
        call(&zoe, op, input);
    }
    let first = call(&ann, "task_add", json!({ "title": "First", "detail": "a\0b" }))["id"].take();
    call(&ann, "task_add", json!({ "title": "Second", "depends_on": [first], "assignee": "ann" }));
    call(&ann, "task_claim", json!({}));
    call(&ann, "task_update", json!({ "id": first, "lease": 1, "status": "failed", "note": "No" }));
    // An agent whose seat has ended, with a question waiting for its next seat.
    let bridge = world.crewline(["mcp", "--name", "cat"]).env("CREWLINE_TEAM", "api");
    let bridge = McpClient::start(bridge);
    let state = || call(&ann, "list_agents", json!({}))["agents"][2]["state"].clone();
    eventually("cat to join", || state() == "idle");
    drop(bridge);
    eventually("cat to leave", || state() == "gone");
    call(&ann, "talk", json!({ "to": "cat", "body": "Still there?", "timeout_s": 0 }));
    // A headless agent that has had a turn, in a team of its own, and whose runner has ended.
    fake_codex(&world, "begin; echo 重试 >&2; finish Done");
    let supervisor = Supervisor::start(supervise(&world, "codex").args(["--team", "runs"]));
    call(&owner, "talk", json!({ "team": "runs", "to": "ann", "body": "Go" }));
    supervisor.end();
    call(&owner, "set_budget", json!({ "team": "runs", "agent": "ann", "cost_usd": 2.5 }));
    // A writer whose request for a permission has expired.
    fake_codex(&world, "begin; ask 'make 重试'; finish Done");
    world.json(["config", "set", "approvalTimeout", "0", "--global"]);
    let supervisor =
        Supervisor::start(supervise(&world, "codex").args(["--write", "--team", "asks"]));
    call(&owner, "talk", json!({ "team": "asks", "to": "ann", "body": "Go" }));
    supervisor.end();
    // A task whose check has passed, and whose reviewer has asked for changes.
    let verdict = r#"{"verdict":"changes","summary":"重试","findings":["No"]}"#;
    let reply =
        format!("id=${{line##*the answer to }}; crewline reply ${{id%%.*}} '{verdict}' >&2");
    fake_codex(
        &world,
        &format!("begin; touch new; case $line in *Review*) {reply} ;; esac; finish Done"),
    );
    let work = ["work", "Add it", "--with", "codex", "--check", "echo fine", "--rounds", "0"];
    let worked = world.crewline(work).args(["--team", "lands", "--json"]).run().stdout;
    let mut worked: Value = worked.parse().unwrap();
    assert_eq!(worked["results"][0]["status"], "changes_requested", "{worked}");
    world.json(["rm", "lands/codex-worker"]);
    let report =
        json!({ "event_id": "e1", "conversation": "c", "input_tokens": 7, "phase": "review" });
    call(&zoe, "report_usage", report.clone());
    // A team that two owners share, with foreign mail and a paired device.
    let [alice, dave] =
        ["alice", "dave"].map(|name| text(&world.json(["owner", "add", name])["token"]));
    let invite = json!({ "invite": call(&alice, "invite", json!({ "team": "shared" }))["invite"] });
    call(&dave, "join_team", invite);
    let eve =
        json!({ "name": "eve", "team": "shared", "only_team": true, "include_cross_owner": true });
    let eve = text(&call(&alice, "issue_token", eve)["token"]);
    send(&dave, json!({ "to": "shared/eve", "body": "Foreign" }));
    let device = crate::support::world();
    fake_codex(&device, "");
    let asking = PendingPairing::spawn(
        &device,
        start(&device, &world.url()).args(["--agent", "box", "--client", "codex"]),
    );
    call(&dave, "approve_device", json!({ "code": asking.code }));
    asking.finish().json();
    // The administrator joins a team with that device's invitation, and renames their own team of
    // the same name.
    token("fay", "plans");
    world.json(["config", "set", "maxHops", "9", "--team", "plans"]);
    let invite = text(&device.json(["team", "invite", "plans"])["invite"]);
    world.json(["team", "join", &invite, "--rename-own", "old-plans"]);
    device.json(["daemon", "stop"]);
    match &postgres {
        Some((postgres, name)) => {
            eventually("upkeep", || postgres.sql(name, PENDING_UPKEEP_SQL).is_empty())
        }
        None => wait_for_upkeep(&world),
    }

    let calls = [
        (&owner, "list_agents", json!({ "team": "api" })),
        (&zoe, "list_agents", json!({})),
        (&owner, "read_log", json!({ "team": "api" })),
        (&owner, "read_log", json!({ "team": "web" })),
        (&zoe, "export_channel", on),
        (&bob, "task_list", json!({})),
        (&owner, "get_runner", json!({ "team": "runs", "name": "ann" })),
        (&owner, "list_approvals", json!({})),
        (&owner, "list_landings", json!({ "orders": worked["orders"].take() })),
        (&owner, "task_list", json!({ "team": "lands", "id": worked["results"][0]["task"] })),
        (&owner, "get_usage", json!({ "team": "runs" })),
        (&owner, "get_budgets", json!({ "team": "runs" })),
        (&zoe, "report_usage", report),
        (&owner, "get_preambles", json!({ "team": "room" })),
        (&owner, "get_inbox", json!({ "peek": true })),
        (&ann, "get_inbox", json!({ "peek": true })),
        (&bob, "get_inbox", json!({ "peek": true })),
        (&ann, "search_log", json!({ "text": "重试 RETRY_AT(" })),
        (&eve, "get_inbox", json!({ "peek": true })),
        (&dave, "list_teams", json!({})),
        (&dave, "list_tokens", json!({})),
        (&owner, "list_owners", json!({})),
        (&bob, "send_message", keyed),
        (&bob, "talk", json!({ "id": question, "timeout_s": 0 })),
    ];
    // Copy the home first, because some of these calls change receipts.
    world.json(["daemon", "stop"]);
    fs::create_dir_all(to).unwrap();
    if let Some((postgres, name)) = &postgres {
        fs::write(to.join("dump.sql"), postgres.dump(name)).unwrap();
    } else {
        let file = world.crewline_home().join("data.db");
        let database = rusqlite::Connection::open(&file).unwrap();
        database.pragma_update(None, "wal_checkpoint", "TRUNCATE").unwrap();
        fs::copy(file, to.join("data.db")).unwrap();
    }
    for file in FILES {
        fs::copy(world.crewline_home().join(file), to.join(file)).unwrap();
    }
    let mut settings = items(&world.json(["config", "--global"])["settings"]).to_vec();
    settings.retain(|setting| setting["source"] != "default");
    let calls = calls.map(|(token, op, input)| {
        let output = call(token, op, input.clone());
        json!({ "token": token, "op": op, "input": input, "output": output })
    });
    // Only part of each command's output is stored, because some of the rest changes with time.
    let commands = json!([
        { "args": ["config", "--team", "old-plans"], "output": { "section": "plans" } },
        { "args": ["config", "--team", "plans"], "output": { "section": "dave/plans" } },
        { "args": ["device", "list"], "output": { "devices": [{ "invited": [{ "owner": "local", "team": "plans" }] }] } },
    ]);
    let expected = json!({ "settings": settings, "calls": calls, "commands": commands });
    fs::write(to.join("expected.json"), format!("{expected:#}\n")).unwrap();
}
