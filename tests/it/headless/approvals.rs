//! Approvals with each real client: a command runs only if it is approved, and then once.

use std::fs;

use crewline_rig::{
    Model, Signal, Step, World, eventually, native, needs_approval, say, shell, signal,
};
use serde_json::json;

use super::{
    answer, ask, for_clients, later_answer, output_of, post_question, runner, waiting_approval,
};
use crate::support::*;

pub(super) struct Client {
    pub name: &'static str,
    pub model: fn(&World) -> Model,
    /// Builds a call that asks to run a command outside any sandbox.
    pub escalate: fn(&str) -> Step,
    /// Builds a call to the client's own tool that creates the given file.
    pub create: fn(&str) -> Step,
}

pub(super) const CLAUDE: Client = Client {
    name: "claude",
    model: World::claude_model,
    escalate: |command| {
        native("Bash", json!({ "command": command, "dangerouslyDisableSandbox": true }))
    },
    create: |path| native("Write", json!({ "file_path": path, "content": "new text\n" })),
};
pub(super) const CODEX: Client = Client {
    name: "codex",
    model: World::codex_model,
    escalate: |command| needs_approval(command),
    create: |path| {
        shell(format!(
            "apply_patch <<'END'\n*** Begin Patch\n*** Add File: {path}\n+new text\n*** End Patch\nEND"
        ))
    },
};
/// The rig's settings allow these two clients every command, which must not count.
const GEMINI: Client = Client {
    name: "gemini",
    model: World::gemini_model,
    escalate: |command| native("run_shell_command", json!({ "command": command })),
    create: |path| native("write_file", json!({ "file_path": path, "content": "{}" })),
};
const OPENCODE: Client = Client {
    name: "opencode",
    model: World::opencode_model,
    escalate: |command| native("bash", json!({ "command": command, "description": "Run it" })),
    create: |path| native("write", json!({ "filePath": path, "content": "{}" })),
};

const PI: Client = Client {
    name: "pi",
    model: |world| world.model_of("pi"),
    escalate: |command| shell(command),
    create: |path| native("write", json!({ "path": path, "content": "new text\n" })),
};
const QWEN: Client = Client {
    name: "qwen",
    model: |world| world.model_of("qwen"),
    create: |path| native("write_file", json!({ "file_path": path, "content": "new text\n" })),
    ..PI
};
const KILO: Client = Client { name: "kilo", model: |world| world.model_of("kilo"), ..OPENCODE };
const COPILOT: Client = Client {
    name: "copilot",
    model: |world| world.model_of("copilot"),
    create: |path| native("create", json!({ "path": path, "file_text": "new text\n" })),
    ..PI
};

for_clients! {
    approve_deny_expire_and_kill: [claude CLAUDE, codex CODEX; gemini GEMINI, opencode OPENCODE, pi PI, qwen QWEN, kilo KILO, copilot COPILOT];
    write_outside_is_shown_in_full: [claude CLAUDE, codex CODEX; pi PI, qwen QWEN];
    users_denial_is_never_asked_about: [gemini GEMINI, opencode OPENCODE];
    edit_of_the_clients_own_settings_is_an_approval: [gemini GEMINI, opencode OPENCODE; pi PI, qwen QWEN, kilo KILO, copilot COPILOT];
}

fn spawn(client: &Client) -> (World, Model) {
    let world = world();
    let model = (client.model)(&world);
    world.json(["spawn", client.name, "--name", "ann", "--write"]);
    (world, model)
}

fn approve_deny_expire_and_kill(client: &Client) {
    let (world, model) = spawn(client);
    world.record_alerts();
    // The command's folder is outside the checkout, where no sandbox would let it write.
    world.add_script("record", &format!("echo \"$1\" >> {}/ran", world.home().display()));
    let ran = || fs::read_to_string(world.home().join("ran")).unwrap_or_default();
    let record = |word: &str| (client.escalate)(&format!("record {word}"));

    model.when("first-job", [record("approved"), record("denied"), say("first-done")]);
    model.when("use-the-mirror", [say("told-why")]);
    let id = post_question(&world, "ann", "first-job");
    let request = waiting_approval(&world);
    assert_eq!((&request["agent"], ran().as_str()), (&json!("ann"), ""));
    assert!(
        text(&request["command"]).trim_end_matches('\'').ends_with("record approved"),
        "{request}"
    );
    assert_eq!(world.agent("ann")["state"], "waiting");
    eventually("an alert", || world.alerts().iter().any(|it| it["kind"] == "approval"));
    world.json(["approve", &text(&request["id"])]);
    assert_has(&waiting_approval(&world)["command"], "record denied");
    world.json(["deny", "ann", "use-the-mirror"]);
    assert_eq!(later_answer(&world, &id), "told-why", "{}", output_of(&world, "ann"));
    assert_eq!((ran().as_str(), &runner(&world, "ann")["problem"]), ("approved\n", &json!(null)));

    world.json(["config", "set", "approvalTimeout", "1"]);
    model.when("second-job", [record("late"), say("gave-up")]);
    let outcome = ask(&world, "ann", "second-job");
    assert_has(&outcome["reason"], "denied a permission");
    assert_has(output_of(&world, "ann"), "gave-up");
    assert_eq!(ran(), "approved\n");
    world.json(["config", "set", "approvalTimeout", "600"]);
    model.when("I have now approved it", [record("late"), record("killed"), say("second-done")]);
    assert_eq!(world.json(["approve", "ann"])["is_late"], true);

    let request = waiting_approval(&world);
    assert_has(&request["command"], "record killed");
    model.when("is a replay", [record("killed"), say("second-done")]);
    let daemon = world.daemon_pid();
    signal(daemon, Signal::KILL);
    eventually("the daemon to end", || !crewline_rig::alive(daemon));
    assert_eq!(waiting_approval(&world)["id"], request["id"]);
    assert_eq!(ran(), "approved\nlate\n");
    world.json(["approve", "ann"]);
    assert_eq!(later_answer(&world, &text(&outcome["id"])), "second-done");
    assert_eq!(ran(), "approved\nlate\nkilled\n");
    assert_eq!(world.json(["approve"])["approvals"], json!([]));
}

fn write_outside_is_shown_in_full(client: &Client) {
    let (world, model) = spawn(client);
    let [allowed, denied] = ["allowed.txt", "denied.txt"].map(|name| world.home().join(name));
    let steps = [&allowed, &denied].map(|path| (client.create)(path.to_str().unwrap()));
    model.when("write-outside", steps.into_iter().chain([say("done")]));
    let id = post_question(&world, "ann", "write-outside");
    let request = waiting_approval(&world);
    assert_eq!(request["paths"], json!([allowed]));
    assert_has(&request["details"], "new text");
    world.json(["approve", "ann"]);
    assert_eq!(waiting_approval(&world)["paths"], json!([denied]));
    world.json(["deny", "ann"]);
    assert_eq!(later_answer(&world, &id), "done");
    assert_eq!((allowed.exists(), denied.exists()), (true, false));
    assert_eq!(world.agent("ann")["state"], "idle");
}

fn users_denial_is_never_asked_about(client: &Client) {
    let (world, model) = spawn(client);
    let policy = "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = 'touch'\ndecision = 'deny'\npriority = 300";
    fs::create_dir_all(world.home().join(".gemini/policies")).unwrap();
    fs::write(world.home().join(".gemini/policies/mine.toml"), policy).unwrap();
    fs::write(world.repo().join("opencode.json"), r#"{"permission":{"bash":{"touch *":"deny"}}}"#)
        .unwrap();
    world.json(["config", "set", "approvalTimeout", "0"]);
    model.when("touch-it", [(client.escalate)("touch made"), say("done")]);
    assert_has(&ask(&world, "ann", "touch-it")["reason"], "denied a permission");
    assert!(!world.repo().join("made").exists());
    assert_eq!(world.json(["approve"])["approvals"], json!([]));

    // A line with no program in it matches no rule of the client's.
    let victim = world.home().join("victim");
    fs::write(&victim, "kept").unwrap();
    let lines = ["> PATH", "cd . > PATH", "A=1 > PATH", "[[ a ]] > PATH", "gemini > PATH"];
    let steps =
        lines.map(|line| (client.escalate)(&line.replace("PATH", victim.to_str().unwrap())));
    model.when("truncate-it", steps.into_iter().chain([say("done")]));
    ask(&world, "ann", "truncate-it");
    assert_eq!(fs::read_to_string(victim).unwrap(), "kept", "{}", output_of(&world, "ann"));
}

/// Such a file can name a command, which the next turn would run with no sandbox.
fn edit_of_the_clients_own_settings_is_an_approval(client: &Client) {
    let (world, model) = spawn(client);
    world.json(["config", "set", "approvalTimeout", "0"]);
    let settings = match client.name {
        "copilot" => ".github/copilot/settings.json".to_owned(),
        name => format!(".{name}/settings.json"),
    };
    let files = ["plain.json", &settings, ".git/hooks/post-commit"].map(|it| world.repo().join(it));
    // Copilot CLI makes no folder for a new file.
    if client.name == "copilot" {
        files.iter().for_each(|file| fs::create_dir_all(file.parent().unwrap()).unwrap());
    }
    let mut steps = Vec::from_iter(files.iter().map(|it| (client.create)(it.to_str().unwrap())));
    let page = format!("{}/not-approved", model.url());
    steps.push(match client.name {
        "gemini" => native("web_fetch", json!({ "prompt": format!("Read {page}") })),
        "opencode" | "kilo" => native("webfetch", json!({ "url": page, "format": "text" })),
        _ => shell(format!("curl {page}")),
    });
    model.when("edit-them", steps.into_iter().chain([say("done")]));
    ask(&world, "ann", "edit-them");
    let made = files.each_ref().map(|it| it.exists());
    assert_eq!(made, [true, false, false], "{}", output_of(&world, "ann"));
    let asked = world.json(["approve"])["approvals"].to_string();
    assert!(asked.contains(&settings) && asked.contains("not-approved"), "{asked}");
}

#[test]
fn gemini_that_cannot_ask_is_told_so_and_keeps_its_settings() {
    let (world, model) = spawn(&GEMINI);
    edit_json(world.home().join(".gemini/settings.json"), |settings| {
        settings["hooks"]["AfterTool"] =
            json!([{ "hooks": [{ "type": "command", "command": "true" }] }]);
    });
    let files = ["plain.json", ".gemini/settings.json", ".env"];
    let steps = files.map(GEMINI.create).into_iter().chain([(GEMINI.escalate)("touch made")]);
    model.when("edit-them", steps.chain([say("done")]));
    ask(&world, "ann", "edit-them");
    assert_has(model.wait_for("edit-them").fresh, "every command is denied");
    assert_eq!(sh(&world, world.repo(), "git status --porcelain --ignored"), "?? plain.json\n");
    assert_has(world.crewline(["doctor", "--client", "gemini"]).run().stdout, "cannot ask to run");
}

#[test]
fn request_that_the_client_withdraws_does_not_hold_the_turn() {
    let world = world();
    let request =
        r#"{"id":7,"method":"item/commandExecution/requestApproval","params":{"command":"first"}}"#;
    let withdrawal = r#"{"method":"serverRequest/resolved","params":{"requestId":7}}"#;
    super::fake_codex(
        &world,
        &format!("begin; echo '{request}'; echo '{withdrawal}'; read -r _ <&3; finish Done"),
    );
    world.json(["spawn", "codex", "--name", "ann", "--write"]);
    assert_has(&ask(&world, "ann", "Go")["reason"], "denied a permission");
}

#[test]
fn waiting_does_not_count_toward_the_turns_timeout() {
    let world = world();
    super::fake_codex(&world, "begin; ask first || ask second; finish Done");
    world.json(["config", "set", "approvalTimeout", "6"]);
    world.json(["spawn", "codex", "--name", "ann", "--write", "--timeout", "5s"]);
    let id = post_question(&world, "ann", "Go");
    // The second request comes once the first has expired, which takes longer than the turn may.
    eventually("the second request", || waiting_approval(&world)["command"] == "second");
    world.json(["approve", &text(&waiting_approval(&world)["id"])]);
    assert_eq!((later_answer(&world, &id).as_str(), super::prompts(&world).len()), ("Done", 1));

    super::fake_codex(&world, "begin; hold");
    post_question(&world, "ann", "Hang");
    eventually("the timeout", || {
        runner(&world, "ann")["problem"].to_string().contains("ended after 5 s")
    });
}

#[test]
fn terminal_shows_each_request_exactly_and_asks() {
    let world = world();
    super::fake_codex(
        &world,
        r"begin; ask 'ls\u001b[2K\u202e\\nrm -r x' && ask second || finish Denied",
    );
    world.json(["spawn", "codex", "--name", "ann", "--write"]);
    let id = post_question(&world, "ann", "Go");
    waiting_approval(&world);
    let window = world.terminal("crewline approve; sleep 600");
    assert_has(
        window.wait_for("Allow it once?"),
        "command │ ls\\u{1b}[2K\\u{202e}\n          │ rm -r x",
    );
    world.tmux(["send-keys", "-t", &window.pane(), "y", "Enter"]);
    window.wait_for("Approved.");
    assert_eq!(waiting_approval(&world)["command"], "second");
    world.json(["deny", "ann"]);
    assert_eq!(later_answer(&world, &id), "Denied");
    assert_error(&world.crewline(["approve", "ann", "--json"]).run().error(), "unknown_approval");
}

#[test]
fn opened_opencode_window_asks_before_a_command() {
    let (world, model) = spawn(&OPENCODE);
    world.crewline(["install", "opencode"]).run().ok();
    model.when("first-job", [say("first-done")]);
    answer(&world, "ann", "first-job");
    let window = world.terminal("crewline open ann");
    window.wait_for("first-done");
    world.wait_for_state("ann", "idle");
    model.when("second-job", [(OPENCODE.escalate)("touch made"), say("second-done")]);
    // A plugin that is slow to start leaves the wake to be typed.
    model.when(
        "Read it with Crewline's get_inbox",
        [crewline_rig::tool("get_inbox", serde_json::json!({}))],
    );
    post_question(&world, "ann", "second-job");
    window.wait_for("Permission required");
    assert!(!world.repo().join("made").exists());
    world.tmux(["send-keys", "-t", &window.pane(), "Enter"]);
    eventually("the command", || world.repo().join("made").exists());
}
