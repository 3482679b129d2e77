//! Faults that are impossible or slow to reproduce with a real client.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crewline_rig::{Signal, World, alive, eventually, signal};
use serde_json::{Value, json};

use super::*;
use crate::support::{Crewline, assert_error, assert_has, each, text, world};

/// Starts the agent `ann` in a new world, with a fake Codex that runs the shell code `turn`.
fn start_ann(turn: &str) -> (World, Supervisor) {
    let world = world();
    fake_codex(&world, turn);
    let supervisor = Supervisor::start(supervise(&world, "codex"));
    (world, supervisor)
}

const HOLD_FIRST_TURN: &str = r#"begin; [ "$turns" != 1 ] || hold; finish "answer-$turns""#;

#[test]
fn h1_crash_at_launch_pauses_agent_and_keeps_mail() {
    let (world, supervisor) = start_ann(
        "[ -e ~/go ] || { echo 'Error: not signed in' >&2; exit 0; }; begin; finish mended",
    );
    let outcome = ask(&world, "ann", "Are you there?");
    assert_eq!(outcome["status"], "unanswered");
    for shown in [text(&outcome["reason"]), world.crewline(["list"]).run().ok().stderr] {
        assert_has(&shown, "paused after 3 failed turns");
        assert_has(&shown, "not signed in");
    }
    assert_eq!((prompts(&world).len(), &world.agent("ann")["unread"]), (3, &json!(1)));

    // Restarting the supervisor, as a service manager would, does not lift the pause.
    supervisor.end();
    release(&world);
    let supervisor = Supervisor::start(supervise(&world, "codex"));
    assert_has(&supervisor.until("held")["reason"], "paused");
    supervisor.end();
    let _supervisor = Supervisor::start(supervise(&world, "codex").arg("--retry-failed"));
    assert_eq!(later_answer(&world, &text(&outcome["id"])), "mended");
    assert_eq!(prompts(&world).len(), 4);
}

#[test]
fn h1_timed_out_turn_is_ended_and_replayed() {
    let world = world();
    fake_codex(
        &world,
        r#"begin; notify error '"error":{"message":"Reconnecting"}'; hold; finish late"#,
    );
    let supervisor = Supervisor::start(supervise(&world, "codex").args(["--timeout", "2"]));
    let id = post_question(&world, "ann", "Anyone?");
    let ended = supervisor.until("turn_ended");
    assert_eq!(ended["problem"], "it was ended after 2 s: Reconnecting");
    assert_ne!(world.receipt(&id)["state"], "done");
    release(&world);
    assert_eq!(later_answer(&world, &id), "late");
    assert_has(prompts(&world).last().unwrap(), "is a replay");
}

#[test]
fn h2_stop_kills_all_descendants_and_nothing_else() {
    let (world, _supervisor) = start_ann(
        r#"begin
        setsid sh -c 'trap "" TERM; echo $$ > ~/deaf; exec sleep 600' &
        (setsid sh -c 'echo $$ > ~/orphan; exec sleep 600' &)
        env -i HOME="$HOME" PATH="$PATH" setsid sh -c 'echo $$ > ~/unmarked; exec sleep 600' &
        hold"#,
    );
    let unrelated = world.command("sleep").arg("600").spawn();
    world.send("ann", "Go");
    let pids = ["deaf", "orphan", "unmarked"].map(|name| pid_in(&world, name));
    world.json(["stop", "ann"]);
    assert_eq!((pids.map(alive), alive(unrelated.pid())), ([false; 3], true));
    assert!(turn_processes(&world).is_empty());
}

#[test]
fn ctrl_c_ends_turn_and_next_supervisor_replays_it() {
    let (world, supervisor) = start_ann(HOLD_FIRST_TURN);
    let id = post_question(&world, "ann", "Well?");
    wait_until_held(&world);
    supervisor.end();
    assert!(turn_processes(&world).is_empty());
    let _supervisor = Supervisor::start(supervise(&world, "codex"));
    assert_eq!(later_answer(&world, &id), "answer-2");
    assert_has(&prompts(&world)[1], "is a replay");
}

#[test]
fn killed_supervisor_is_gone_and_its_turn_ends() {
    let (world, supervisor) = start_ann(HOLD_FIRST_TURN);
    let asker = world.crewline(["talk", "ann", "Well?"]).spawn();
    wait_until_held(&world);
    supervisor.0.signal(Signal::KILL);
    assert_eq!(asker.wait().code, 3);
    eventually("its turn to end", || turn_processes(&world).is_empty());
}

#[test]
fn next_start_ends_turn_orphaned_by_supervisor_and_hub() {
    let (world, supervisor) = start_ann(HOLD_FIRST_TURN);
    let id = post_question(&world, "ann", "Well?");
    wait_until_held(&world);
    let (old, daemon) = (turn_processes(&world), world.daemon_pid());
    // Suspend the daemon first, so that neither process can react to the other's death.
    signal(daemon, Signal::STOP);
    supervisor.0.signal(Signal::KILL);
    signal(daemon, Signal::KILL);
    supervisor.0.wait();
    assert!(old.iter().any(|(pid, _)| alive(*pid)));

    let _supervisor = Supervisor::start(supervise(&world, "codex"));
    assert!(old.iter().all(|(pid, _)| !alive(*pid)));
    assert_eq!(later_answer(&world, &id), "answer-2");
}

#[test]
fn turn_survives_killed_hub_and_runs_once() {
    let (world, _supervisor) = start_ann(HOLD_FIRST_TURN);
    let id = post_question(&world, "ann", "Well?");
    wait_until_held(&world);
    signal(world.daemon_pid(), Signal::KILL);
    release(&world);
    assert_eq!(later_answer(&world, &id), "answer-1");
    assert_eq!(answer(&world, "ann", "And?"), "answer-2");
}

#[test]
fn result_from_hub_outage_is_reported_by_next_supervisor() {
    let (world, supervisor) = start_ann(HOLD_FIRST_TURN);
    let id = post_question(&world, "ann", "Well?");
    wait_until_held(&world);
    world.json(["daemon", "stop"]);
    release(&world);
    assert_eq!(supervisor.until("turn_ended")["ending"], "completed");
    supervisor.end();
    assert_eq!(
        world.crewline(["status", "--json"]).run().stdout.parse::<Value>().unwrap()["running"],
        false
    );

    let _supervisor = Supervisor::start(supervise(&world, "codex"));
    assert_eq!(later_answer(&world, &id), "answer-1");
    assert_eq!(world.json(["usage"])["totals"]["input_tokens"], 100);
    assert_eq!(prompts(&world).len(), 1);
}

#[test]
fn mail_is_batched_with_one_question_per_turn() {
    let (world, _supervisor) = start_ann(HOLD_FIRST_TURN);
    world.send("ann", "note-0");
    wait_until_held(&world);
    world.send("ann", "note-1");
    let first = post_question(&world, "ann", "question-1");
    world.send("ann", "note-2");
    let second = post_question(&world, "ann", "question-2");
    release(&world);
    assert_eq!(later_answer(&world, &first), "answer-2");
    assert_eq!(later_answer(&world, &second), "answer-3");
    let prompts = prompts(&world);
    for part in ["note-1", "question-1", "note-2"] {
        assert_has(&prompts[1], part);
    }
    assert!(!prompts[1].contains("question-2") && !prompts[2].contains("note-"));
}

#[test]
fn state_folder_is_private_and_exclusive() {
    let world = world();
    fake_codex(&world, "");
    let dir = world.root().join("state");
    let with_state = |name| {
        world.crewline(["supervise", "--client", "codex", "--name", name, "--state"]).arg(&dir)
    };
    let refusal = |command: Command| command.arg("--json").run().error();
    let supervisor = Supervisor::start(with_state("ann"));
    assert_eq!(fs::metadata(&dir).unwrap().permissions().mode() & 0o777, 0o700);
    assert_error(&refusal(with_state("ann")), "state_in_use");
    assert_error(&refusal(supervise(&world, "codex")), "name_taken");

    supervisor.0.kill();
    supervisor.0.wait();
    assert_error(&refusal(with_state("bob")), "state_mismatch");
    assert_error(&refusal(with_state("ann").arg("--write")), "state_mismatch");
    assert_error(&refusal(supervise(&world, "codex").args(["--state", "."])), "state_mismatch");
    Supervisor::start(with_state("ann"));
}

#[test]
fn conversation_resumes_by_id_in_original_folder() {
    let (world, supervisor) = start_ann(r#"begin; finish "$PWD""#);
    let folder = answer(&world, "ann", "Where?");
    supervisor.end();
    let _supervisor = Supervisor::start(supervise(&world, "codex").cwd(world.worktree("other")));
    assert_eq!(answer(&world, "ann", "And now?"), folder);
    assert_eq!(each(&requests(&world, "thread/resume").into(), "threadId"), ["thread-1"]);
}

#[test]
fn output_flood_is_bounded() {
    let (world, supervisor) = start_ann(
        r#"begin; head -c 60000000 /dev/zero | tr '\0' x; echo; yes flood | head -n 20000 >&2; finish survived"#,
    );
    let peak = || {
        let status = fs::read_to_string(format!("/proc/{}/status", supervisor.0.pid())).unwrap();
        status
            .split_once("VmHWM:")
            .unwrap()
            .1
            .split_whitespace()
            .next()
            .unwrap()
            .parse::<u32>()
            .unwrap()
    };
    let before = peak();
    assert_eq!(answer(&world, "ann", "Shout"), "survived");
    let kept = world.crewline(["check", "ann", "2000"]).run().ok().stdout;
    assert!(kept.len() <= crewline_protocol::limits::OUTPUT_BYTES && kept.contains("flood"));
    assert!(peak() - before < 45_000, "from {before} to {} KiB", peak());
}

#[test]
fn turn_that_drops_its_token_is_not_owner() {
    let (world, _supervisor) = start_ann(
        r#"begin
        env -i HOME="$HOME" PATH="$PATH" CREWLINE_HOME="$CREWLINE_HOME" sh -c '
            crewline send human "from a turn"; crewline budget set --tokens 1 --json' > ~/said 2>&1
        finish over"#,
    );
    answer(&world, "ann", "Try");
    assert_has(fs::read_to_string(world.home().join("said")).unwrap(), r#""error":"forbidden""#);
    assert_eq!(each(&world.log().into(), "from"), ["human", "ann", "ann"]);
}

#[test]
fn turn_inherits_settings_and_only_needed_secrets() {
    let world = world();
    fake_codex(&world, r#"begin; finish "$OPENAI_API_KEY,$BUILD_TOKEN,$RUST_LOG,$DATABASE_URL""#);
    world.json(["config", "set", "headlessEnv", "BUILD_*"]);
    let command = supervise(&world, "codex").env("OPENAI_API_KEY", "key");
    let command = command.env("BUILD_TOKEN", "added").env("RUST_LOG", "info");
    let _supervisor = Supervisor::start(command.env("DATABASE_URL", "db"));
    assert_eq!(answer(&world, "ann", "Well?"), "key,added,info,");
}

#[test]
fn supervise_works_with_token_and_remote_hub() {
    let (hub, far) = (world(), world());
    fake_codex(&far, "begin; crewline send human 'from afar' >&2; finish here");
    let token = hub.token("ann");
    let command = far.with_token(&token, ["supervise", "--client", "codex", "--hub", &hub.url()]);
    let _supervisor = Supervisor::start(command);
    assert_eq!(answer(&hub, "ann", "Where?"), "here");
    assert_eq!(each(&hub.log().into(), "body"), ["Where?", "from afar", "here"]);
    assert!(!far.crewline_home().join("data.db").exists());
}

#[test]
fn openclaw_fallback_ends_turn_and_retries_wake() {
    let world = world();
    world.add_script(
        "openclaw",
        r#"if [ ! -e ~/fell ]; then
            echo $$ > ~/fell
            echo 'EMBEDDED FALLBACK: Gateway agent failed' >&2
            sleep 600
        fi
        echo '{"runId":"r","status":"ok","result":{"payloads":[{"text":"by the Gateway"}]}}'"#,
    );
    for flag in ["--pane", "--worktree", "--task=t1"] {
        assert_eq!(world.crewline(["spawn", "openclaw", "--write", flag]).run().code, 2, "{flag}");
    }
    let supervisor = Supervisor::start(supervise(&world, "openclaw").arg("--write"));
    assert_eq!(answer(&world, "ann", "Well?"), "by the Gateway");
    assert_has(&supervisor.until("turn_ended")["problem"], "lost its Gateway");
    assert!(!alive(pid_in(&world, "fell")));
}

#[test]
fn hermes_resumes_with_latest_session_id() {
    let world = world();
    world.add_script("hermes", r#"while read -r line; do
            printf '%s\n' "$line" >> ~/requests
            id=${line#*'"id":'}; id=${id%%,*}
            update() { echo '{"method":"session/update","params":{"update":'"$1"'}}'; }
            case $line in
            *'"initialize"'*) result='{"protocolVersion":1}' ;;
            *session/new*) result='{"sessionId":"first"}' ;;
            *session/prompt*)
                update '{"_meta":{"hermes":{"sessionProvenance":{"currentHermesSessionId":"second"}}}}'
                update '{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":"said"}}'
                result='{"stopReason":"end_turn","usage":{"totalTokens":2,"inputTokens":1,"outputTokens":1}}' ;;
            *) result='{"modes":{}}' ;;
            esac
            echo '{"id":'"$id"',"result":'"$result"'}'
        done"#);
    let _supervisor = Supervisor::start(supervise(&world, "hermes").arg("--write"));
    for question in ["One", "Two"] {
        assert_eq!(answer(&world, "ann", question), "said");
    }
    assert_eq!(requests(&world, "session/load")[0]["sessionId"], "second");
}

#[test]
fn mail_acknowledged_by_failed_turn_is_replayed() {
    let (world, supervisor) = start_ann(
        r#"begin; [ "$turns" != 1 ] || { hold; crewline inbox > ~/said; exit 1; }; finish ok"#,
    );
    world.send("ann", "note-1");
    wait_until_held(&world);
    world.send("ann", "note-2");
    release(&world);
    assert_eq!(supervisor.until("turn_ended")["ending"], "failed");
    assert_has(fs::read_to_string(world.home().join("said")).unwrap(), "note-2");
    assert_eq!(supervisor.until("turn_ended")["ending"], "completed");
    assert_has(&prompts(&world)[1], "note-2");
}
