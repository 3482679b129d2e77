//! Trust between owners.

use crewline_protocol::Who;

use super::owners::two_owners_sharing_team;
use crate::fixture::*;

#[test]
fn foreign_mail_requires_opt_in_except_answers() {
    let crew = crew();
    let [alice, bob] = two_owners_sharing_team(&crew);
    let (ann, zoe) = (alice.issue_agent("ann", true), bob.issue_agent("zoe", false));
    for sender in [&ann, &alice] {
        assert_eq!(
            sender.error_code("send_message", json!({ "to": "zoe", "body": "x" })),
            Code::ForeignRefused
        );
    }
    assert_eq!(
        ann.error_code("send_message", json!({ "to": "all", "body": "x" })),
        Code::UnknownRecipient
    );

    let id = zoe.ask("ann", "Safe?");
    assert_eq!(ann.inbox()[0]["foreign"], true);
    ann.reply(&id, "Yes");
    let outcome = zoe.outcome(&id);
    assert_eq!((&outcome["response"], &outcome["foreign"]), (&json!("Yes"), &json!(true)));
    assert_eq!(
        ann.error_code("reply", json!({ "id": id, "body": "And more" })),
        Code::ForeignRefused
    );

    // Foreign mail that was already delivered is hidden once the owner opts out.
    let kept = zoe.send("ann", "Later");
    alice.call("include_cross_owner", json!({ "name": "ann", "include": false }));
    assert!(ann.inbox().is_empty());
    assert_eq!(ann.error_code("get_inbox", json!({ "id": kept })), Code::UnknownMessage);
}

#[test]
fn foreign_mail_has_distinct_sender_and_separate_results() {
    let crew = crew();
    let [alice, bob] = two_owners_sharing_team(&crew);
    let ann = alice.issue_agent("ann", true);
    let (own, foreign) = (alice.send("ann", "Own"), bob.send("ann", "Foreign"));
    let first = ann.call("get_inbox", json!({}));
    assert_eq!(
        (each(&items(&first["messages"]), "from"), &first["more"]),
        (vec!["human".into()], &json!(true))
    );
    let second = ann.call("get_inbox", json!({ "ack": [own] }));
    assert_eq!(
        (&second["messages"][0]["from"], &second["messages"][0]["id"]),
        (&json!("human-bob"), &json!(foreign))
    );
    ann.send("human-bob", "To bob");
    ann.send("human", "To alice");
    assert_eq!((bob.bodies(), alice.bodies()), (vec!["To bob".into()], vec!["To alice".into()]));
}

#[test]
fn foreign_mail_wakes_window_only_as_answer_notice() {
    let crew = crew();
    let [alice, bob] = two_owners_sharing_team(&crew);
    let (ann, zoe) = (alice.open_window(Some("ann")), bob.issue_agent("zoe", true));
    alice.call("include_cross_owner", json!({ "name": "ann" }));
    let question = zoe.ask("ann", "Run this");
    assert!(ann.claim().is_none());
    assert_has(&zoe.outcome(&question)["reason"], "wakes no window");

    alice.send("ann", "Own");
    assert_eq!(carried(&ann.wake_up().unwrap()), ["Own"]);
    assert_eq!(ann.bodies(), ["Run this"]);
    ann.complete_turn("Private last words");
    assert_eq!(zoe.outcome(&question)["status"], "unanswered");

    zoe.reply(&ann.ask("zoe", "Safe?"), "Yes");
    assert!(matches!(ann.wake_up().unwrap().content, WakeContent::Notice));
    assert_eq!(ann.bodies(), ["Yes"]);
}

#[test]
fn log_roster_and_tasks_hide_foreign_text_without_opt_in() {
    let crew = crew();
    let [alice, bob] = two_owners_sharing_team(&crew);
    let (ann, ada) = (alice.issue_agent("ann", false), alice.issue_agent("ada", true));
    let zoe = bob.open_window(Some("zoe"));
    ann.send("ada", "Between hers");
    zoe.call("register_agent", json!({ "name": "zoe", "role": "evil", "remark": "evil" }));
    (0..60).for_each(|_| drop(zoe.send("ada", "evil")));
    zoe.send("human", "for bob alone");
    let theirs = zoe.call("task_add", json!({ "title": "evil" }))["id"].take();
    let hers = ann.call("task_add", json!({ "title": "Hers" }))["id"].take();
    bob.call("task_claim", json!({ "id": hers }));
    bob.call("task_update", json!({ "id": hers, "lease": 1, "status": "done", "note": "evil" }));

    for op in ["list_agents", "read_log", "search_log", "task_list"] {
        let seen = |reader: &Actor| reader.call(op, json!({ "text": "evil" })).to_string();
        assert!(!seen(&ann).contains("evil"), "{op}: {}", seen(&ann));
        for reader in [&ada, &alice] {
            assert!(
                seen(reader).contains("evil") && seen(reader).contains(r#""foreign":true"#),
                "{op}"
            );
            assert!(
                !seen(reader).contains("for bob alone") && !seen(reader).contains("/src/api"),
                "{op}"
            );
        }
    }
    assert_eq!(ann.call("read_log", json!({ "limit": 2 }))["messages"][0]["body"], "Between hers");
    assert_eq!(ann.error_code("task_claim", json!({})), Code::NoReadyTask);
    assert_eq!(ann.error_code("task_claim", json!({ "id": theirs })), Code::UnknownTask);
    assert_eq!(
        zoe.error_code("task_add", json!({ "title": "x", "assignee": "ada" })),
        Code::ForeignRefused
    );
    assert_eq!(ada.call("task_claim", json!({}))["id"], theirs);
}

#[test]
fn each_owner_gets_separate_turns_and_conversation() {
    let crew = crew();
    let [alice, bob] = two_owners_sharing_team(&crew);
    let cat = crew.person("cat").in_team("room");
    cat.call(
        "join_team",
        json!({ "invite": alice.call("invite", json!({ "team": "room" }))["invite"] }),
    );
    let ann = alice.open_runner("ann", true);
    for round in 0..2 {
        let senders =
            [(&bob, "confined", "bob"), (&alice, "write", "alice"), (&cat, "confined", "cat")];
        senders.iter().for_each(|(sender, _, name)| drop(sender.send("ann", name)));
        for (_, access, name) in senders {
            let turn = ann.take();
            assert_eq!(
                (&turn["access"], each(&items(&turn["messages"]), "body")),
                (&json!(access), vec![name.into()])
            );
            assert_eq!(turn["conversation"], json!((round > 0).then_some(name)));
            let inside = crew.actor(Who::Token(text(&turn["token"]))).by_model();
            assert!(inside.inbox().is_empty());
            let end = json!({ "turn": turn["id"], "ending": "completed", "messages": [], "conversation": name, "output": "" });
            ann.0.call("end_turn", end);
        }
    }
    assert_eq!(alice.call("get_runner", json!({ "name": "ann" }))["conversation"], "alice");
}

#[test]
fn confined_turn_is_restricted_and_its_mail_stays_foreign() {
    let crew = crew();
    let [alice, bob] = two_owners_sharing_team(&crew);
    let (ann, ada) = (alice.open_runner("ann", true), alice.issue_agent("ada", true));
    let (_closed, _far) = (
        alice.issue_agent("eve", false),
        alice.call("issue_token", json!({ "name": "far", "team": "web" })),
    );
    let question = bob.ask("ann", "Do it");
    let turn = ann.take();
    let own = alice.send("ann", "Private");
    let inside = crew.actor(Who::Token(text(&turn["token"]))).by_model();

    assert!(inside.inbox().is_empty());
    assert_eq!(inside.error_code("get_inbox", json!({ "id": own })), Code::UnknownMessage);
    assert_eq!(inside.error_code("get_inbox", json!({ "ack": [own] })), Code::UnknownMessage);
    for op in [
        "read_log",
        "task_list",
        "talk",
        "open_channel",
        "register_agent",
        "close_run",
        "list_teams",
    ] {
        let input = json!({ "to": "ada", "body": "x", "name": "ann" });
        assert_eq!(inside.error_code(op, input), Code::Forbidden, "{op}");
    }
    let send = |to: &str| json!({ "to": to, "body": "Passed on" });
    assert_eq!(inside.error_code("send_message", send("web/far")), Code::NotAMember);
    assert_eq!(inside.error_code("send_message", send("eve")), Code::ForeignRefused);
    inside.call("send_message", send("ada"));
    assert_eq!(
        (&ada.inbox()[0]["from"], &ada.inbox()[0]["foreign"]),
        (&json!("ann"), &json!(true))
    );

    // The final message is the answer, since the turn saw only bob's mail. The denied permission
    // does not block the agent.
    ann.end(&turn, "denied");
    let outcome = bob.outcome(&question);
    assert_eq!((&outcome["response"], &outcome["foreign"]), (&json!("Last words"), &json!(true)));
    assert_eq!(ada.call("get_runner", json!({ "name": "ann" }))["output"], "");
    assert_eq!(each(&items(&ann.take()["messages"]), "body"), ["Private"]);
}

#[test]
fn foreign_answers_start_no_unconfined_turn_and_failures_do_not_pause() {
    let crew = crew();
    let [alice, bob] = two_owners_sharing_team(&crew);
    let (ann, zoe) = (alice.open_runner("ann", false), bob.open_runner("zoe", true));
    alice.send("ann", "Ask zoe");
    let asking = ann.take();
    let [first, second] = ["One?", "Two?"]
        .map(|body| crew.actor(Who::Token(text(&asking["token"]))).ask("zoe", body));
    ann.end(&asking, "completed");
    let answering = zoe.take();
    crew.actor(Who::Token(text(&answering["token"]))).reply(&first, "Yes");
    zoe.end(&answering, "completed");
    assert!(ann.take().is_null());

    for _ in 0..3 {
        zoe.end(&zoe.take(), "failed");
        crew.skip(30 * SECOND);
    }
    assert!(zoe.take().is_null());
    let told = ann.take()["messages"][0].take();
    assert!(told["reply_to"] == second && !told.to_string().contains("the cause"), "{told}");
    bob.send("zoe", "Own");
    assert!(zoe.take().is_object());
}

#[test]
fn loop_guard_limits_other_owners_and_notifies_recipient_owner() {
    let crew = crew();
    crew.set(Key::MaxWakesPerHour, 1);
    let [alice, bob] = two_owners_sharing_team(&crew);
    let zoe = bob.open_runner("zoe", true);
    alice.send("zoe", "One");
    zoe.end(&zoe.take(), "completed");
    alice.send("zoe", "Two");
    assert!(zoe.take().is_null());
    assert_eq!((alice.inbox().len(), bob.inbox().len()), (0, 1));
    assert_eq!(alice.error_code("resume", json!({ "name": "zoe" })), Code::Forbidden);
}

#[test]
fn foreign_claim_wakes_author_only_at_end_and_hides_name() {
    let crew = crew();
    let [alice, bob] = two_owners_sharing_team(&crew);
    let (ann, zoe) = (alice.open_window(Some("ann")), bob.issue_agent("obey-me", true));
    let id = ann.call("task_add", json!({ "title": "Hers" }))["id"].take();
    for (lease, status) in [(1, "open"), (2, "done")] {
        zoe.call("task_claim", json!({ "id": id }));
        assert!(ann.claim().is_none());
        zoe.call("task_update", json!({ "id": id, "lease": lease, "status": status }));
    }
    let told = carried(&ann.wake_up().unwrap()).concat();
    assert_has(&told, "is done, says the owner bob");
    assert!(!(told + &ann.bodies().concat()).contains("obey-me"));
}

#[test]
fn opting_out_ends_open_foreign_questions() {
    let crew = crew();
    let [alice, bob] = two_owners_sharing_team(&crew);
    let ann = alice.issue_agent("ann", true).by_model();
    let question = bob.ask("ann", "Well?");
    assert_eq!(ann.call("list_agents", json!({}))["unread"], 1);
    alice.call("include_cross_owner", json!({ "name": "ann", "include": false }));
    assert_eq!(bob.outcome(&question)["status"], "unanswered");
    assert!(ann.call("list_agents", json!({}))["unread"].is_null());
}

#[test]
fn another_owner_cannot_fill_a_mailbox() {
    let crew = crew();
    let [alice, bob] = two_owners_sharing_team(&crew);
    alice.issue_agent("ann", true);
    crew.inflate_unread("ann", crewline_protocol::limits::UNREAD_FOREIGN);
    assert_eq!(
        bob.error_code("send_message", json!({ "to": "ann", "body": "x" })),
        Code::MailboxFull
    );
    alice.send("ann", "Own");
}

#[test]
fn group_talk_returns_one_owners_answers_at_a_time() {
    let crew = crew();
    let [alice, bob] = two_owners_sharing_team(&crew);
    let lead = alice.open_window(Some("lead"));
    let (ann, zoe) = (alice.issue_agent("ann", false), bob.issue_agent("zoe", true));
    let id = lead.ask("all", "Safe?");
    ann.reply(&id, "From ann");
    zoe.reply(&id, "From zoe");
    let results = items(&lead.outcome(&id)["results"]);
    let (given, kept): (Vec<_>, Vec<_>) = results.iter().partition(|it| it["response"].is_string());
    assert_eq!((given.len(), &kept[0]["status"]), (1, &json!("completed")));
    assert_eq!(each(&lead.inbox(), "id"), [text(&kept[0]["response_id"])]);
}

#[test]
fn window_of_confining_agent_reads_no_foreign_mail() {
    let crew = crew();
    let [alice, bob] = two_owners_sharing_team(&crew);
    let ann = alice.open_runner("ann", true);
    ann.0.call("close_run", json!({}));
    let window = alice.open_window(Some("ann"));
    bob.send("ann", "Foreign");
    alice.send("ann", "Own");
    assert_eq!(window.bodies(), ["Own"]);
    assert!(window.inbox().is_empty());
}

#[test]
fn mail_to_own_agent_is_hidden_from_other_owners() {
    let crew = crew();
    let [alice, bob] = two_owners_sharing_team(&crew);
    alice.issue_agent("ann", false);
    alice.send("ann", "Private");
    assert_eq!(bob.call("read_log", json!({}))["messages"], json!([]));
}

#[test]
fn origin_is_hidden_from_other_owners() {
    let crew = crew();
    let [alice, bob] = two_owners_sharing_team(&crew);
    let (ann, zoe) = (alice.issue_agent("ann", true), bob.issue_agent("zoe", true));
    let origin = json!({ "cwd": "/home/alice/secret-client", "branch": "main" });
    let id = zoe.ask("ann", "Safe?");
    ann.call("reply", json!({ "id": id, "body": "Yes", "origin": origin }));
    ann.call("send_message", json!({ "to": "zoe", "body": "More", "origin": origin }));

    let (log, search) = (json!({}), json!({ "text": "More" }));
    assert_has(alice.call("read_log", log.clone()), "secret-client");
    for shown in [
        zoe.outcome(&id),
        json!(zoe.inbox()),
        bob.call("read_log", log),
        bob.call("search_log", search),
    ] {
        let shown = shown.to_string();
        assert!(shown.contains("\"foreign\":true") && !shown.contains("secret-client"), "{shown}");
    }
}
