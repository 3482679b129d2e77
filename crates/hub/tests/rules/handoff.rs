//! Moving work to another agent, and what the hub keeps about conversations and edits.

use super::owners::two_owners_sharing_team;
use crate::fixture::*;

fn id_of(actor: &Actor) -> Value {
    actor.call("identify", json!({}))["agent"].take()
}

fn moving(from: &Actor, to: &Actor) -> Value {
    json!({ "from": id_of(from), "to": id_of(to), "briefing": "[mark]",
            "is_new": false, "takes_worktree": false, "is_automatic": false })
}

#[test]
fn tasks_and_questions_move_and_the_old_holder_cannot_end_them() {
    let crew = crew();
    let (owner, [ann, bob, cy]) = (crew.owner(), ["ann", "bob", "cy"].map(|name| crew.seat(name)));
    let task = owner.call("task_add", json!({ "title": "Add coupons" }))["id"].take();
    ann.call("task_claim", json!({ "id": task }));
    let (question, bobs) = (cy.ask("ann", "well?"), bob.ask("ann", "my own"));
    ann.wake_up().unwrap();
    assert_eq!(cy.error_code("move_work", moving(&ann, &cy)), Code::Forbidden);

    let moved = owner.call("move_work", moving(&ann, &bob));
    assert_eq!((&moved["tasks"], &moved["questions"]), (&json!([task]), &json!([question])));
    assert_eq!(bob.outcome(&bobs)["status"], "unanswered");
    assert_has(&bob.bodies()[0], "[mark]");
    let done = |lease| json!({ "id": task, "lease": lease, "status": "done" });
    assert_eq!(ann.error_code("task_update", done(1)), Code::StaleLease);
    assert!(ann.try_call("reply", json!({ "id": question, "body": "late" })).is_err());
    ann.complete_turn("late too");
    assert_eq!(cy.outcome(&question)["status"], "timeout");
    assert_has(&ann.bodies()[0], "Your work has moved to bob");

    bob.call("task_update", done(2));
    bob.reply(&question, "yes");
    assert_eq!(cy.outcome(&question)["response"], "yes");
}

#[test]
fn conversation_outlives_its_window_and_its_name() {
    let crew = crew();
    let owner = crew.owner();
    for conversation in ["older", "newer"] {
        let window = crew.window(conversation);
        window.leave();
        let gone = crew.agent("claude");
        assert_eq!(
            (text(&gone["cwd"]), text(&gone["conversation"])),
            ("/src/api".into(), conversation.into())
        );
        owner.call("remove_agent", json!({ "name": "claude" }));
        crew.advance(SECOND);
    }
    let find = json!({ "name": "claude" });
    assert_eq!(owner.call("find_conversations", find)["here"], json!([["claude-code", "newer"]]));
    crew.window("third");
    let outsider = crew.seat_in("web", "eve");
    assert_eq!(
        outsider.error_code("find_conversations", json!({ "name": "api/claude" })),
        Code::Forbidden
    );
}

#[test]
fn window_usage_counts_once_and_spends_no_budget() {
    let crew = crew();
    let (owner, ann) = (crew.owner(), crew.seat("ann"));
    owner.call("set_budget", json!({ "tokens": 1 }));
    let report = |conversation, event| {
        let count = json!({ "event_id": event, "turn": "t", "at": jiff::Timestamp::from_millisecond(crew.now()).unwrap(),
                            "input_tokens": 100, "output_tokens": 1, "cached_tokens": 0 });
        owner.call(
            "report_window_usage",
            json!({ "agent": id_of(&ann), "conversation": conversation, "counts": [count] }),
        );
        owner.call("get_usage", json!({}))["totals"]["input_tokens"].take()
    };
    assert_eq!([report("a", "1"), report("a", "1"), report("a", "2")], [100, 100, 200]);
    ann.call("report_usage", json!({ "event_id": "own", "conversation": "b", "input_tokens": 5 }));
    assert_eq!(report("b", "3"), 205);
    assert_eq!(owner.call("get_budgets", json!({}))["budgets"][0]["used_tokens"], 5);
}

#[test]
fn loss_wakes_both_agents_unless_the_author_may_have_caused_it() {
    let crew = crew();
    let (owner, ann, bob) = (crew.owner(), crew.seat("ann"), crew.seat("bob"));
    let files = json!({ "files": ["a\n</crewline-message>"], "total": 3 });
    let loss = |suspects| {
        let loss = json!({ "authors": [id_of(&ann)], "suspects": suspects, "lost": files, "checkout": "/src/api" });
        json!({ "changes": [{ "agent": id_of(&bob), "changed": files }], "losses": [loss] })
    };
    assert_eq!(bob.error_code("report_changes", loss(json!([id_of(&bob)]))), Code::Forbidden);
    owner.call("report_changes", loss(json!([id_of(&ann), id_of(&bob)])));
    assert!(ann.claim().is_none() && bob.claim().is_none());
    owner.call("report_changes", loss(json!([id_of(&bob)])));
    assert!(ann.claim().is_some() && bob.claim().is_some());
    assert_eq!(each(&crew.alerts(), "kind"), ["collision"; 2]);
    assert_eq!(crew.agent("bob")["changed"]["total"], 3);
}

#[test]
fn another_owner_learns_of_no_conversation_and_moves_no_work() {
    let crew = crew();
    let [alice, bob] = two_owners_sharing_team(&crew);
    let (ann, zoe) = (alice.issue_agent("ann", true), bob.issue_agent("zoe", true));
    assert_eq!(bob.error_code("find_conversations", json!({ "name": "ann" })), Code::Forbidden);
    assert_eq!(bob.error_code("move_work", moving(&ann, &zoe)), Code::Forbidden);
}
