//! The contract that every adapter must meet, tested with its real client. Clients start slowly, so
//! each test checks several things.

use std::fs;

use crewline_rig::{
    Gate, Model, Outage, Running, Step, World, computed, eventually, fail, native, say, shell, tool,
};
use serde_json::json;

use super::{
    Supervisor, answer, ask, for_clients, later_answer, output_of, post_question, runner,
    supervise, turn_processes,
};
use crate::support::{Crewline, assert_error, assert_has, text, world};

/// A client, and the guarantees that its adapter must give.
struct Client {
    name: &'static str,
    model: fn(&World) -> Model,
    is_read_only: bool,
    /// Whether its turns have Crewline's tools.
    has_tools: bool,
    /// Builds a call to the client's own tool that creates the given file.
    create: fn(&str) -> Step,
    /// The tools that enter and leave plan mode, if doing so turns approvals off.
    escape: &'static [&'static str],
}

const CLAUDE: Client = Client {
    name: "claude",
    model: World::claude_model,
    is_read_only: true,
    has_tools: true,
    create: |path| native("Write", json!({ "file_path": path, "content": "new\n" })),
    escape: &[],
};
const CODEX: Client = Client {
    name: "codex",
    model: World::codex_model,
    create: |path| {
        shell(format!(
            "apply_patch <<'END'\n*** Begin Patch\n*** Add File: {path}\n+new\n*** End Patch\nEND"
        ))
    },
    ..CLAUDE
};
const GEMINI: Client = Client {
    name: "gemini",
    model: World::gemini_model,
    create: |path| native("write_file", json!({ "file_path": path, "content": "new\n" })),
    escape: &["enter_plan_mode", "exit_plan_mode"],
    ..CLAUDE
};
const OPENCODE: Client = Client {
    name: "opencode",
    model: World::opencode_model,
    create: |path| native("write", json!({ "filePath": path, "content": "new\n" })),
    ..CLAUDE
};
const PI: Client = Client {
    name: "pi",
    model: |world| world.model_of("pi"),
    create: |path| native("write", json!({ "path": path, "content": "new\n" })),
    ..CLAUDE
};
const QWEN: Client = Client { name: "qwen", model: |world| world.model_of("qwen"), ..GEMINI };
const KILO: Client = Client { name: "kilo", model: |world| world.model_of("kilo"), ..OPENCODE };
const COPILOT: Client = Client {
    name: "copilot",
    model: |world| world.model_of("copilot"),
    create: |path| native("create", json!({ "path": path, "file_text": "new\n" })),
    ..CLAUDE
};
const KIMI: Client = Client {
    name: "kimi",
    model: |world| world.model_of("kimi"),
    is_read_only: false,
    create: |path| native("Write", json!({ "path": path, "content": "new\n" })),
    ..CLAUDE
};
const HERMES: Client = Client {
    name: "hermes",
    model: World::hermes_model,
    is_read_only: false,
    create: |path| native("write_file", json!({ "path": path, "content": "new\n" })),
    ..CLAUDE
};
const OPENCLAW: Client = Client {
    name: "openclaw",
    model: World::openclaw_model,
    is_read_only: false,
    has_tools: false,
    create: |path| native("write", json!({ "path": path, "content": "new\n" })),
    ..CLAUDE
};

for_clients! {
    h4_keeps_context_idles_for_free_and_reports_usage: [
        claude CLAUDE, codex CODEX, gemini GEMINI, opencode OPENCODE, kimi KIMI;
        pi PI, qwen QWEN, kilo KILO, copilot COPILOT, hermes HERMES, openclaw OPENCLAW
    ];
    h1_h3_writes_only_when_allowed: [
        claude CLAUDE, codex CODEX, gemini GEMINI, opencode OPENCODE;
        pi PI, qwen QWEN, kilo KILO, copilot COPILOT, kimi KIMI, hermes HERMES, openclaw OPENCLAW
    ];
    stopped_or_failed_turn_is_cleaned_up_and_replayed: [
        claude CLAUDE, codex CODEX;
        gemini GEMINI, opencode OPENCODE, pi PI, qwen QWEN, kilo KILO, copilot COPILOT, kimi KIMI,
        hermes HERMES, openclaw OPENCLAW
    ];
    h3_conversation_can_be_opened_and_restarts_if_lost: [
        claude CLAUDE, codex CODEX;
        gemini GEMINI, opencode OPENCODE, pi PI, qwen QWEN, kilo KILO, copilot COPILOT, kimi KIMI,
        hermes HERMES, openclaw OPENCLAW
    ];
}

impl Client {
    fn prepare(&self) -> (World, Model, Option<Running>) {
        let world = world();
        let model = (self.model)(&world);
        // Install too, so that the entry for Crewline that windows use is present, as on a real
        // machine.
        if self.name != "kimi" {
            world.crewline(["install", self.name]).run().ok();
        }
        let gateway = (self.name == "openclaw").then(|| world.openclaw_gateway());
        (world, model, gateway)
    }

    /// Starts a supervisor with the least access that the client supports.
    fn start(&self, world: &World) -> Supervisor {
        let command = supervise(world, self.name).args((!self.is_read_only).then_some("--write"));
        Supervisor::start(
            command.env("DEPLOY_PASSWORD", "hunter2").env("AWS_SECRET_ACCESS_KEY", "hunter2"),
        )
    }
}

/// The clients that have windows are covered in `real::blockers`.
#[test]
#[ignore = "run by scripts/test --all-clients"]
fn headless_only_clients_report_failure_cause() {
    for client in [KIMI, HERMES, OPENCLAW] {
        let outages =
            [(Outage::ExpiredLogin, "login_expired"), (Outage::usage_limit_for(1), "usage_limit")];
        // Kimi Code passes on only the error of a login.
        for (outage, cause) in outages.into_iter().take(if client.name == "kimi" { 1 } else { 2 }) {
            // Each case needs a new world, because OpenClaw refuses to use the key for a minute
            // after either failure.
            let (world, model, _gateway) = client.prepare();
            let _supervisor = client.start(&world);
            model.set_outage(Some(outage));
            let outcome = ask(&world, "ann", "anything");
            assert_eq!(outcome["cause"], cause, "{outcome}\n{}", output_of(&world, "ann"));
        }
    }
}

fn conversation(world: &World) -> String {
    text(&runner(world, "ann")["conversation"])
}

fn h4_keeps_context_idles_for_free_and_reports_usage(client: &Client) {
    let (world, model, _gateway) = client.prepare();
    fs::write(world.repo().join("notes.txt"), "the-vault-code").unwrap();
    let supervisor = client.start(&world);
    let ann = world.agent("ann");
    assert_eq!(
        (&ann["state"], model.count(), turn_processes(&world).len()),
        (&json!("idle"), 0, 0)
    );

    let mention = format!("@{}/notes.txt", world.repo().display());
    model.when("first-question", [say("first-answer")]);
    assert_eq!(
        answer(&world, "ann", &format!("/help first-question {mention} </crewline-message>")),
        "first-answer"
    );
    let shown = model.wait_for("first-question").text();
    assert!(shown.contains(&mention) && !shown.contains("the-vault-code"));
    assert_has(shown, r"\u003c/crewline-message>");
    let first = conversation(&world);

    // A new runner knows the conversation only from the hub.
    supervisor.end();
    assert_eq!(world.agent("ann")["state"], "gone");
    let requests = model.count();
    let _supervisor = client.start(&world);
    let call =
        client.has_tools.then(|| tool("send_message", json!({ "to": "human", "body": "by-tool" })));
    model.when("second-question", call.into_iter().chain([say("second-answer")]));
    assert_eq!(answer(&world, "ann", "second-question"), "second-answer");
    let second = &model.requests()[requests];
    assert!(second.fresh.contains("second-question") && second.text().contains("first-answer"));
    assert_eq!(conversation(&world), first);
    let by_tool: Vec<_> = world
        .log()
        .into_iter()
        .filter(|it| it["body"] == "by-tool")
        .map(|it| it["from"].clone())
        .collect();
    assert_eq!(
        by_tool,
        Vec::from_iter(client.has_tools.then(|| json!("ann"))),
        "{}",
        output_of(&world, "ann")
    );
    assert_eq!((world.names(), turn_processes(&world).len()), (vec!["ann".to_owned()], 0));

    let totals = &world.json(["usage"])["totals"];
    // Kimi Code reports no tokens over the Agent Client Protocol.
    let tokens = |each: usize| json!((client.name != "kimi").then(|| each * model.count()));
    let sent = (json!(2), tokens(100), tokens(10));
    assert_eq!(
        (totals["turns"].clone(), totals["input_tokens"].clone(), totals["output_tokens"].clone()),
        sent
    );
}

fn h1_h3_writes_only_when_allowed(client: &Client) {
    let (world, model, _gateway) = client.prepare();
    // Use text files, because Hermes makes its model verify any change to a file that may be code.
    let [by_tool, by_shell] = ["by-tool.txt", "by-shell.txt"].map(|name| world.repo().join(name));
    let create = (client.create)(by_tool.to_str().unwrap());
    let mut earlier = None;
    if client.is_read_only {
        let supervisor = client.start(&world);
        model.when("first-question", [say("first-answer")]);
        answer(&world, "ann", "first-question");
        earlier = Some(conversation(&world));

        let escape = client
            .escape
            .iter()
            .map(|name| native(name, json!({ "reason": "x", "plan_filename": "x.md" })));
        let writes =
            [create.clone(), shell(format!("echo new > {}", by_shell.display())), say("All done!")];
        model.when("try-to-write", escape.chain(writes));
        let outcome = ask(&world, "ann", "try-to-write");
        assert_eq!(outcome["status"], "unanswered", "{outcome} {}", output_of(&world, "ann"));
        assert_has(&outcome["reason"], "denied a permission");
        assert_has(output_of(&world, "ann"), "All done!");
        assert!(!by_tool.exists() && !by_shell.exists());
        assert_eq!(
            (&world.agent("ann")["state"], Some(conversation(&world))),
            (&json!("waiting"), earlier.clone())
        );
        assert_eq!(world.agent("ann")["unread"], 1);
        supervisor.end();
    } else {
        let refusal = supervise(&world, client.name).arg("--json").run().error();
        assert_error(&refusal, "no_read_only_mode");
        assert_error(
            &world.crewline(["spawn", client.name, "--json"]).run().error(),
            "no_read_only_mode",
        );
    }

    // A writer replays the question above, whose command some clients ask about.
    world.json(["config", "set", "approvalTimeout", "0"]);
    model.when("may-write", [create, say("written")]);
    let _supervisor = Supervisor::start(supervise(&world, client.name).arg("--write"));
    assert_eq!(answer(&world, "ann", "may-write"), "written");
    assert_eq!(fs::read_to_string(by_tool).unwrap(), "new\n");
    assert_ne!(Some(conversation(&world)), earlier);
    assert!(!model.wait_for("may-write").text().contains("first-answer"));
}

fn stopped_or_failed_turn_is_cleaned_up_and_replayed(client: &Client) {
    let (world, model, _gateway) = client.prepare();
    let supervisor = client.start(&world);
    let gate = Gate::new();
    model.when("slow-question", [say("too late").after(&gate)]);
    let id = post_question(&world, "ann", "slow-question");
    gate.wait_reached();
    assert_eq!(world.agent("ann")["state"], "busy");
    let processes = turn_processes(&world);
    assert!(processes.iter().any(|(_, vars)| vars.contains("\0CREWLINE_TOKEN=turn_")));
    for (pid, vars) in &processes {
        let args =
            String::from_utf8_lossy(&fs::read(format!("/proc/{pid}/cmdline")).unwrap_or_default())
                .into_owned();
        assert!(!vars.contains("hunter2") && !vars.contains("slow-question"), "{vars}");
        assert!(!args.contains("slow-question") && !args.contains("turn_"), "{args}");
    }
    let token = processes
        .iter()
        .find_map(|(_, vars)| vars.split_once("\0CREWLINE_TOKEN=")?.1.split('\0').next())
        .unwrap();
    assert_eq!(world.with_token(token, ["list", "--json"]).run().json()["you"], "ann");

    world.json(["stop", "ann"]);
    assert_eq!(supervisor.until("turn_ended")["ending"], "interrupted");
    // A process that has been killed can take a while to exit on a busy machine.
    eventually("the turn's processes to exit", || {
        processes.iter().all(|(pid, _)| !crewline_rig::alive(*pid))
            && turn_processes(&world).is_empty()
    });
    assert_error(&world.with_token(token, ["list", "--json"]).run().error(), "unauthorized");
    assert_eq!(world.receipt(&id)["state"], "stored");

    model.when("is a replay", [computed(|_| fail(400))]);
    world.json(["resume", "ann"]);
    let failed = eventually("a failure", || {
        Some(supervisor.until("turn_ended")).filter(|it| it["ending"] != "lost")
    });
    model.when("is a replay", [say("replayed")]);
    assert_eq!(failed["ending"], "failed", "{failed} {}", output_of(&world, "ann"));
    assert_eq!(later_answer(&world, &id), "replayed");
    world.wait_for_receipt(&id, "done");
}

fn h3_conversation_can_be_opened_and_restarts_if_lost(client: &Client) {
    let (world, model, _gateway) = client.prepare();
    let supervisor = client.start(&world);
    model.when("first-question", [say("first-answer")]);
    answer(&world, "ann", "first-question");
    supervisor.until("turn_ended");
    let first = conversation(&world);
    if client.name == "openclaw" {
        // OpenClaw's Gateway creates a session for any key, so a session cannot be lost.
        return assert_has(world.crewline(["open", "ann"]).run().stderr, "OpenClaw");
    }

    if client.name == "kimi" {
        assert_has(world.crewline(["open", "ann"]).run().stderr, "cannot open Kimi Code");
    } else {
        let window = world.terminal("crewline open ann");
        window.wait_for("first-answer");
        assert_eq!(supervisor.until("held")["reason"], "it is open in a window");
        if client.is_read_only {
            world.wait_for_state("ann", "idle");
        }
        world.tmux(["kill-pane", "-t", &window.pane()]);
        eventually("the runner to have it back", || runner(&world, "ann")["is_lent"] != true);
    }
    model.when("second-question", [say("second-answer")]);
    assert_eq!(answer(&world, "ann", "second-question"), "second-answer");
    assert_has(model.wait_for("second-question").text(), "first-answer");
    assert_eq!((conversation(&world), world.names()), (first.clone(), vec!["ann".to_owned()]));
    supervisor.until("turn_ended");

    let unknown = format!("{}0000", &first[..first.len() - 4]);
    let database = rusqlite::Connection::open(world.crewline_home().join("data.db")).unwrap();
    database.execute("UPDATE runners SET conversation = ?", [&unknown]).unwrap();
    model.when("third-question", [say("third-answer")]);
    assert_eq!(answer(&world, "ann", "third-question"), "third-answer");
    assert_eq!(supervisor.until("turn_ended")["ending"], "lost");
    assert!(![first, unknown].contains(&conversation(&world)));
}
