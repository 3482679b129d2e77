//! Agents that the owner adds in `config.toml`: real Kimi Code in Crewline's sandbox, and a fake agent
//! for faults.

use std::fs;

use crewline_rig::{World, eventually, say, shell, tool};
use serde_json::{Value, json};

use super::{
    Supervisor, answer, later_answer, output_of, post_question, supervise, waiting_approval,
};
use crate::support::*;

fn configure(world: &World, entry: &str) {
    world.json(["list"]);
    let path = world.crewline_home().join("config.toml");
    let earlier = fs::read_to_string(&path).unwrap_or_default();
    fs::write(path, format!("{earlier}\n{entry}\n")).unwrap();
}

/// Adds the agent `fake`, which runs the shell code `turn` for each prompt and `load` to load a session.
/// In both, `reply JSON` gives the result, and `finish TEXT` ends a turn.
fn fake_agent(world: &World, turn: &str, load: &str) {
    let script = r#"reply() { echo '{"jsonrpc":"2.0","id":'"$id"',"result":'"$1"'}'; }
finish() {
    echo '{"method":"session/update","params":{"sessionId":"s1","update":{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"'"$1"'"}}}}'
    reply '{"stopReason":"end_turn"}'
}
while IFS= read -r line; do
    id=${line#*'"id":'}; id=${id%%,*}
    case $line in
    *'"initialize"'*) reply '{"protocolVersion":1,"agentCapabilities":{"loadSession":true}}' ;;
    *'"session/new"'*) reply '{"sessionId":"s1"}' ;;
    *'"session/load"'*) LOAD ;;
    *) TURN ;;
    esac
done"#;
    world.add_script("fake-agent", &script.replace("LOAD", load).replace("TURN", turn));
}

fn world_with_fake() -> World {
    let world = world();
    configure(&world, "[clients.fake]\nacp = ['fake-agent']\nstate = ['~/.fake']");
    fake_agent(&world, "finish Done", "reply '{}'");
    world
}

#[test]
fn agent_that_crashes_hangs_or_prints_junk_gives_its_cause_and_loses_no_mail() {
    let world = world_with_fake();
    let supervisor =
        Supervisor::start(supervise(&world, "fake").args(["--write", "--timeout", "5s"]));
    for (turn, cause) in [
        (
            "echo 'Error: out of cheese' >&2; exit 3",
            "exited with 3 and gave no result: Error: out of cheese",
        ),
        ("sleep 600", "it was ended after 5 s"),
        (
            "echo '<html>'; printf '\\377\\n[1]\\n'; reply 7",
            "its answer to session/prompt is not valid",
        ),
    ] {
        let once = format!(
            "if mkdir ~/.fake/failed; then {turn}; else rmdir ~/.fake/failed; finish Done; fi"
        );
        fake_agent(&world, &once, "reply '{}'");
        let id = post_question(&world, "ann", "Go");
        assert_has(&supervisor.until("turn_ended")["problem"], cause);
        assert_eq!(later_answer(&world, &id), "Done");
        supervisor.until("turn_ended");
    }
}

#[test]
fn session_that_cannot_be_loaded_is_replaced_and_its_mail_is_answered() {
    let world = world_with_fake();
    let supervisor = Supervisor::start(supervise(&world, "fake").arg("--write"));
    answer(&world, "ann", "First");
    supervisor.until("turn_ended");
    let refusal = r#"echo '{"id":'"$id"',"error":{"code":-32602,"message":"No such session"}}'"#;
    fake_agent(&world, "finish Again", refusal);
    assert_eq!(answer(&world, "ann", "Second"), "Again");
    let lost = supervisor.until("turn_ended");
    assert_eq!(lost["ending"], "lost");
    assert_has(&lost["problem"], "cannot be resumed: No such session");
}

#[test]
fn only_the_owners_file_adds_an_agent_and_it_needs_write() {
    let world = world();
    let entry = "[clients.fake]\nacp = ['fake-agent']";
    fake_agent(&world, "finish Done", "reply '{}'");
    fs::write(world.repo().join(".crewline.toml"), entry).unwrap();
    let spawn = |flags: &[&str]| world.crewline(["spawn", "fake", "--json"]).args(flags).run();
    assert_error(&spawn(&["--write"]).error(), "unknown_client");
    fs::remove_file(world.repo().join(".crewline.toml")).unwrap();

    // The running daemon takes up the new entry.
    configure(&world, entry);
    assert_error(&spawn(&[]).error(), "no_read_only_mode");
    assert_eq!(answer(&world, &text(&spawn(&["--write"]).json()["name"]), "Go"), "Done");
    assert_eq!(world.check("fake", "resume")["status"], "ok");

    configure(&world, "[clients.claude]\nacp = ['fake-agent']");
    assert_has(
        world.crewline(["doctor"]).run().stdout,
        "[clients.claude] has the name of Claude Code",
    );
}

#[test]
fn agent_reaches_only_its_checkout_its_state_and_named_ports() {
    let world = world();
    let [named, other] = [world.claude_model(), world.codex_model()]
        .map(|it| it.url().rsplit(':').next().unwrap().to_owned());
    configure(
        &world,
        &format!(
            "[clients.fake]\nacp = ['fake-agent']\nstate = ['~/.fake']\nenv = ['LLM_KEY']\nports = [{named}]"
        ),
    );
    sh(&world, world.home(), "mkdir .ssh; echo secret > .ssh/id; echo mine > notes");
    let tries = [
        ("checkout", "touch made"),
        ("state", "touch ~/.fake/made"),
        ("key", "test $LLM_KEY"),
        (
            "named-port",
            &format!(
                "bash -c 'exec 3<>/dev/tcp/127.0.0.1/{named}; printf \"GET / HTTP/1.1\\r\\n\\r\\n\" >&3; grep -q 404 <&3'"
            ),
        ),
        ("other-port", &format!("bash -c ': <>/dev/tcp/127.0.0.1/{other}'")),
        ("home", "echo x >> ~/notes"),
        ("git", "touch .git/made"),
        ("ssh", "grep -q . ~/.ssh/id"),
        ("other-client", "grep -q . ~/.codex/config.toml"),
        ("crewline-home", "grep -q . ~/.crewline/config.toml"),
        ("token", "env | grep -q turn_"),
        ("other-secret", "test $DEPLOY_PASSWORD"),
    ];
    let tries: String = tries
        .iter()
        .map(|(name, command)| format!("({command}) && worked=\"$worked {name}\"; "))
        .collect();
    fake_agent(&world, &format!("{tries}finish \"$worked\""), "reply '{}'");
    let spawn = world.crewline(["spawn", "fake", "--name", "ann", "--write"]);
    spawn.env("LLM_KEY", "sk-1").env("DEPLOY_PASSWORD", "hunter2").run().ok();
    assert_eq!(answer(&world, "ann", "Go"), "checkout state key named-port");
    assert!(world.repo().join("made").exists() && world.home().join(".fake/made").exists());
}

#[test]
fn agent_cannot_swap_its_subfolder_for_another_repository() {
    let world = world_with_fake();
    let (other, subfolder) = (world.new_repo("other"), world.repo().join("sub"));
    fs::create_dir(&subfolder).unwrap();
    let swap = format!("touch made; cd ..; mv sub old; ln -s {} sub; finish Done", other.display());
    fake_agent(&world, &swap, "reply '{}'");
    let supervisor = Supervisor::start(supervise(&world, "fake").arg("--write").cwd(&subfolder));
    answer(&world, "ann", "First");
    supervisor.until("turn_ended");
    post_question(&world, "ann", "Second");
    assert_has(&supervisor.until("turn_ended")["problem"], "a link has replaced");
    assert!(!other.join("made").exists());
}

#[test]
#[ignore = "run by scripts/test --all-clients"]
fn kimi_under_another_name_asks_works_and_takes_over() {
    let world = world();
    let (model, claude) = (world.model_of("kimi"), world.claude_model());
    configure(
        &world,
        "[clients.moon]\nacp = ['kimi', 'acp']\nstate = ['~/.kimi-code']\nenv = ['KIMI_*']",
    );
    fs::write(world.repo().join(".crewline.toml"), "check = 'test -e coupons'").unwrap();
    sh(&world, world.repo(), "git add -A; git commit -qm project; crewline project trust");
    model.when("Add coupons", [shell("touch coupons"), say("Added.")]);
    claude.when(
        "Review this change",
        [
            tool("submit_review", json!({ "verdict": "approve", "summary": "Fine" })),
            say("Reviewed"),
        ],
    );
    let working =
        world.crewline(["work", "Add coupons", "--with", "moon,claude", "--json"]).spawn();
    let request = waiting_approval(&world);
    assert_eq!(request["command"], "touch coupons");
    world.json(["approve", &text(&request["id"])]);
    let result: Value = working.wait().json()["results"][0].take();
    assert_eq!(
        [&result["status"], &result["client"], &result["reviewer_client"]],
        ["landed", "moon", "claude-code"]
    );

    claude.when("first-job", [say("half-done")]);
    world.json(["spawn", "claude", "--name", "ann", "--write"]);
    answer(&world, "ann", "first-job");
    world.json(["handoff", "ann", "moon"]);
    assert_has(model.wait_for("You take over").fresh, "half-done");
    eventually("its turn to end", || output_of(&world, "moon-worker").contains("ok"));
}
