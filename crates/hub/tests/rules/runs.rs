//! Headless runs, with the test acting as the runner.

use crewline_protocol::Who;

use crate::fixture::*;

pub struct Runner<'a>(pub Actor<'a>);

fn opening(name: &str, holder: &str) -> Value {
    let device = crewline_protocol::DeviceId(1);
    json!({ "name": name, "holder": holder, "device": device, "client": "codex", "mode": "read-only", "cwd": "/src/api" })
}

impl<'a> Runner<'a> {
    pub fn open(crew: &'a Crew, name: &str) -> Self {
        let run = crew.owner().call("open_run", opening(name, "holder"));
        Self(crew.actor(Who::Token(text(&run["token"]))))
    }

    /// The turn that is due, or null.
    pub fn take(&self) -> Value {
        self.0.call("take_turn", json!({}))["turn"].take()
    }

    pub fn held(&self) -> String {
        text(&self.0.call("take_turn", json!({}))["held"])
    }

    pub fn end(&self, turn: &Value, ending: &str) -> Value {
        let problem = (ending != "completed").then_some("the cause");
        let messages = each(&items(&turn["messages"]), "id");
        let input = json!({
            "turn": turn["id"], "ending": ending, "messages": messages, "problem": problem,
            "conversation": "c1", "last_message": "Last words", "output": "a\0b",
        });
        self.0.call("end_turn", input)
    }
}

#[test]
fn mail_is_read_on_confirmation_and_done_on_success() {
    let crew = crew();
    let (lead, ann) = (crew.seat("lead"), Runner::open(&crew, "ann"));
    assert!(ann.take().is_null());
    let id = lead.ask("ann", "Safe?");
    let turn = ann.take();
    assert_eq!((crew.state(&id), &crew.agent("ann")["state"]), ("woken".into(), &json!("busy")));
    ann.0.call("note_turn", json!({ "turn": turn["id"], "conversation": "c1", "output": "" }));
    assert_eq!(crew.state(&id), "read");
    ann.end(&turn, "interrupted");
    assert_eq!(crew.state(&id), "stored");

    let turn = ann.take();
    assert_eq!(
        (&turn["conversation"], &turn["messages"][0]["redelivered"]),
        (&json!("c1"), &json!(true))
    );
    assert_eq!(ann.end(&turn, "completed")["ok"], true);
    assert_eq!(ann.end(&turn, "completed")["ok"], false);
    assert_eq!(
        (crew.state(&id), &lead.outcome(&id)["response"]),
        ("done".into(), &json!("Last words"))
    );
    assert_eq!(crew.log().len(), 2);
}

#[test]
fn failures_back_off_and_third_pauses_until_resume() {
    let crew = crew();
    let (lead, ann) = (crew.seat("lead"), Runner::open(&crew, "ann"));
    let id = lead.ask("ann", "Safe?");
    for _ in 0..3 {
        ann.end(&ann.take(), "failed");
        assert!(ann.take().is_null());
        crew.advance(30 * SECOND);
    }
    assert_has(ann.held(), "paused after 3 failed turns (the cause)");
    assert_eq!(lead.outcome(&id)["status"], "unanswered");
    assert_has(crew.owner().bodies().concat(), "ann is paused");
    crew.owner().call("resume", json!({ "name": "ann" }));
    assert_eq!(ann.take()["question"], id);
}

#[test]
fn denied_mail_waits_for_resume_without_blocking_other_mail() {
    let crew = crew();
    let (lead, ann) = (crew.seat("lead"), Runner::open(&crew, "ann"));
    let denied = lead.ask("ann", "Deploy");
    ann.end(&ann.take(), "denied");
    assert_eq!(crew.agent("ann")["state"], "waiting");
    assert_has(crew.reason(&denied), "denied a permission");
    lead.send("ann", "Just read, then");
    let turn = ann.take();
    assert_eq!(each(&items(&turn["messages"]), "body"), ["Just read, then"]);
    ann.end(&turn, "completed");
    assert!(ann.take().is_null());
    crew.owner().call("resume", json!({ "name": "ann" }));
    assert_eq!(ann.take()["question"], denied);
}

#[test]
fn silent_runner_is_presumed_dead_but_late_result_counts() {
    let crew = crew();
    let (lead, ann) = (crew.seat("lead"), Runner::open(&crew, "ann"));
    let id = lead.ask("ann", "Safe?");
    let turn = ann.take();
    assert_eq!(crew.owner().error_code("open_run", opening("ann", "another")), Code::NameTaken);
    crew.advance(MINUTE + SECOND);
    assert_eq!(crew.agent("ann")["state"], "busy");
    crew.advance(20 * SECOND);
    assert_eq!(lead.outcome(&id)["status"], "gone");
    assert_eq!(ann.0.error_code("take_turn", json!({})), Code::Unauthorized);

    let ann = Runner::open(&crew, "ann");
    ann.end(&turn, "completed");
    assert_eq!(lead.outcome(&id)["response"], "Last words");
    assert!(ann.take().is_null());
}

#[test]
fn turn_token_acts_as_agent_but_not_as_runner() {
    let crew = crew();
    let ann = Runner::open(&crew, "ann");
    crew.owner().send("ann", "Go");
    let turn = ann.take();
    let child = crew.actor(Who::Token(text(&turn["token"])));
    assert_eq!(child.name(), "ann");
    for (op, input) in [
        ("take_turn", json!({})),
        ("close_run", json!({})),
        ("open_run", opening("ann", "holder")),
        ("set_budget", json!({})),
    ] {
        assert_eq!(child.error_code(op, input), Code::Forbidden, "{op}");
    }
    ann.end(&turn, "completed");
    assert_eq!(child.error_code("list_agents", json!({})), Code::Unauthorized);
}

#[test]
fn question_stays_open_while_recipient_awaits_an_answer() {
    let crew = crew();
    let (lead, bob, ann) = (crew.seat("lead"), crew.seat("bob"), Runner::open(&crew, "ann"));
    let id = lead.ask("ann", "Safe?");
    let turn = ann.take();
    let own = crew.actor(Who::Token(text(&turn["token"]))).ask("bob", "Is it?");
    ann.end(&turn, "completed");
    assert_eq!(lead.outcome(&id)["status"], "timeout");
    bob.reply(&own, "Yes");
    ann.end(&ann.take(), "completed");
    assert_eq!(lead.outcome(&id)["response"], "Last words");
}

#[test]
fn m9_headless_agents_cannot_loop_forever() {
    let crew = crew();
    crew.set(Key::MaxHops, 4);
    let runners = [(Runner::open(&crew, "ann"), "bob"), (Runner::open(&crew, "bob"), "ann")];
    crew.owner().send("ann", "Begin");
    let turns = runners.iter().cycle().take(20).take_while(|(runner, other)| {
        let turn = runner.take();
        if let Some(token) = turn["token"].as_str() {
            crew.actor(Who::Token(token.into())).send(other, "Thanks");
            runner.end(&turn, "completed");
        }
        !turn.is_null()
    });
    assert_eq!(turns.count(), 5);
}

#[test]
fn closing_lent_window_does_not_mark_agent_gone() {
    for leaves_first in [true, false] {
        let crew = crew();
        let (lead, ann) = (crew.seat("lead"), Runner::open(&crew, "ann"));
        lead.send("ann", "Begin a conversation");
        ann.end(&ann.take(), "completed");
        let lend = |is_over| {
            crew.owner().call("lend_conversation", json!({ "name": "ann", "is_over": is_over }))
        };
        lend(false);
        let window = crew.seat("ann");

        if leaves_first {
            window.leave();
        }
        lend(true);
        let id = lead.ask("ann", "Still there?");
        if !leaves_first {
            window.leave();
        }

        assert_eq!(lead.outcome(&id)["status"], "timeout");
        ann.end(&ann.take(), "completed");
        assert_eq!(lead.outcome(&id)["response"], "Last words");
    }
}

impl Runner<'_> {
    pub fn end_blocked(&self, turn: &Value, ending: &str, blocker: Value) {
        let messages = each(&items(&turn["messages"]), "id");
        let input = json!({ "turn": turn["id"], "ending": ending, "messages": messages, "blocker": blocker, "output": "" });
        self.0.call("end_turn", input);
    }
}

#[test]
fn limited_agent_retries_at_reset_or_on_new_question() {
    let crew = crew();
    let (lead, ann) = (crew.seat("lead"), Runner::open(&crew, "ann"));
    let first = lead.ask("ann", "first");
    ann.end_blocked(&ann.take(), "failed", json!({ "cause": "usage_limit" }));
    assert_eq!(lead.outcome(&first)["cause"], "usage_limit");
    assert_has(ann.held(), "usage limit");

    let second = lead.ask("ann", "second");
    let resets_at = jiff::Timestamp::from_millisecond(crew.now() + 30 * SECOND).unwrap();
    ann.end_blocked(
        &ann.take(),
        "failed",
        json!({ "cause": "usage_limit", "resets_at": resets_at }),
    );
    let third = lead.ask("ann", "third");
    assert!(ann.take().is_null());
    assert_eq!(each(&crew.alerts(), "kind"), ["blocked"]);
    assert_eq!(lead.bodies().len(), 1, "only the second asker had yet to be told");

    crew.advance(30 * SECOND);
    for question in [first, second, third] {
        ann.end(&ann.take(), "completed");
        assert_eq!(lead.outcome(&question)["response"], "Last words");
    }
}

#[test]
fn full_context_restarts_conversation_and_skips_oversized_mail() {
    let crew = crew();
    let (lead, ann) = (crew.seat("lead"), Runner::open(&crew, "ann"));
    let full = json!({ "cause": "context_full" });
    lead.send("ann", "small");
    ann.end(&ann.take(), "completed");
    let huge = lead.ask("ann", "huge");
    ann.end_blocked(&ann.take(), "lost", full.clone());
    let turn = ann.take();
    assert_eq!(
        (&turn["conversation"], &turn["is_after_full_context"]),
        (&Value::Null, &json!(true))
    );
    ann.end_blocked(&turn, "failed", full);
    assert_has(&lead.outcome(&huge)["reason"], "ran out of context");

    let small = lead.ask("ann", "small");
    ann.end(&ann.take(), "completed");
    assert_eq!(lead.outcome(&small)["response"], "Last words");
    assert!(ann.take().is_null());
}

#[test]
fn resume_retries_turn_that_completed_with_denial() {
    let crew = crew();
    let (ann, owner) = (Runner::open(&crew, "ann"), crew.owner());
    owner.send("ann", "Edit and deploy");
    let turn = ann.take();
    let messages = each(&items(&turn["messages"]), "id");
    let ended = json!({ "turn": turn["id"], "ending": "completed", "messages": messages, "problem": "Bash", "output": "" });
    ann.0.call("end_turn", ended);
    owner.call("resume", json!({ "name": "all" }));
    assert!(ann.take().is_null());
    for runs_a_turn in [true, false] {
        owner.call("resume", json!({ "name": "ann" }));
        let turn = ann.take();
        assert_eq!(turn.is_object(), runs_a_turn);
        if runs_a_turn {
            assert_has(&turn["messages"][0]["body"], "Try what was denied again");
            ann.end(&turn, "completed");
        }
    }
    assert_eq!(owner.bodies(), ["Last words"]);
}
