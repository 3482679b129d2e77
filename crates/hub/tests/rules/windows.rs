//! Several windows: telling them apart, muting one, and reaching other teams.

use crewline_protocol::Origin;

use crate::fixture::*;

fn origin(cwd: &str) -> Origin {
    Origin { cwd: cwd.into(), branch: Some("fix".into()), commit: Some("0123456789ab".into()) }
}

#[test]
fn model_sees_origin_only_for_other_folders() {
    let crew = crew();
    let (ann, bob, script) = (crew.seat("ann"), crew.seat("bob"), crew.script("ci"));
    for cwd in ["/src/api", "/src/fix"] {
        ann.call("send_message", json!({ "to": "all", "body": "hi", "origin": origin(cwd) }));
    }
    let WakeContent::Mail(mail) = bob.claim().unwrap().content else { panic!("a bare notice") };
    assert_eq!([&mail[0].origin, &mail[1].origin], [&None, &Some(origin("/src/fix"))]);
    let cwds = |actor: &Actor| {
        json!(actor.inbox().iter().map(|it| &it["origin"]["cwd"]).collect::<Vec<_>>())
    };
    assert_eq!(cwds(&bob), json!([null, "/src/fix"]));
    assert_eq!(cwds(&script), json!(["/src/api", "/src/fix"]));

    let huge = json!({ "to": "bob", "body": "hi", "origin": origin(&"x".repeat(9000)) });
    assert_eq!(ann.error_code("send_message", huge), Code::InvalidInput);
}

#[test]
fn implicit_answer_has_origin() {
    let crew = crew();
    let (ann, bob) = (crew.seat("ann"), crew.seat("bob"));
    let question = ann.ask("bob", "where?");
    bob.wake_up().unwrap();
    bob.report([SeatEvent::Place(origin("/src/fix"))]);
    bob.complete_turn("here");
    assert_eq!(ann.outcome(&question)["origin"], json!(origin("/src/fix")));
}

#[test]
fn list_shows_last_prompt_or_question() {
    let crew = crew();
    let (ann, bob) = (crew.seat("ann"), crew.seat("bob"));
    bob.report([SeatEvent::Asked("fix the\n\tlogin".into())]);
    assert_eq!(crew.agent("bob")["last_asked"], "fix the login");
    ann.ask("bob", &"字".repeat(5000));
    assert_eq!(crew.agent("bob")["last_asked"], "fix the login");
    bob.wake_up().unwrap();
    assert_eq!(crew.agent("bob")["last_asked"], "字".repeat(79) + "…");
}

#[test]
fn muted_agent_is_not_woken_and_keeps_mail() {
    let crew = crew();
    let (ann, bob, owner) = (crew.seat("ann"), crew.seat("bob"), crew.owner());
    assert_eq!(ann.error_code("mute", json!({ "name": "bob" })), Code::Forbidden);
    owner.call("mute", json!({ "name": "bob" }));
    let id = ann.send("bob", "one");
    owner.send("bob", "two");

    assert!(bob.claim().is_none());
    assert_has(crew.reason(&id), "crewline resume bob");
    assert_has(&crew.agent("bob")["held"], "muted");
    assert_eq!(owner.call("resume", json!({ "name": "bob" }))["released"], 2);
    assert_eq!(carried(&bob.wake_up().unwrap()), ["one", "two"]);
    assert_eq!(
        (&crew.agent("bob")["held"], &crew.agent("bob")["muted"]),
        (&Value::Null, &Value::Null)
    );
}

#[test]
fn job_mail_to_me_wakes_own_seat() {
    let crew = crew();
    let ann = crew.seat("ann");
    ann.job().send("me", "the build has ended");
    assert_eq!(carried(&ann.wake_up().unwrap()), ["the build has ended"]);
    assert_eq!(ann.error_code("talk", json!({ "to": "me", "body": "?" })), Code::TalkToSelf);
}

#[test]
fn cross_team_mail_uses_team_qualified_addresses() {
    let crew = crew();
    let (here, there) = (crew.seat("ann"), crew.seat_in("web", "ann"));
    let eve = crew.seat_in("web", "eve");
    crew.seat_in("old", "gone").leave();
    assert_eq!(here.call("list_agents", json!({}))["other_teams"], json!(["web"]));
    let refusal = here.try_call("send_message", json!({ "to": "eve", "body": "hi" })).unwrap_err();
    assert_has(refusal.hint, "web/eve");
    assert_eq!(
        here.error_code("send_message", json!({ "to": "wbe/eve", "body": "hi" })),
        Code::UnknownTeam
    );

    let question = here.ask("web/eve", "which port?");
    assert_eq!(eve.inbox()[0]["from"], "api/ann");
    eve.reply(&question, "8080");
    eve.send("api/ann", "or 8081");
    let outcome = here.outcome(&question);
    assert_eq!((&outcome["target"], &outcome["response"]), (&json!("web/eve"), &json!("8080")));
    assert_eq!(each(&here.inbox(), "from"), ["web/eve"]);
    assert!(there.inbox().is_empty());

    for (team, from, to) in [("api", "ann", "web/eve"), ("web", "api/ann", "eve")] {
        crew.advance(SECOND);
        let log = items(&crew.owner().call("read_log", json!({ "team": team }))["messages"]);
        assert_eq!(each(&log, "body"), ["which port?", "8080", "or 8081"]);
        assert_eq!((&log[0]["from"], &log[0]["to"]), (&json!(from), &json!(to)));
        let found = crew.owner().call("search_log", json!({ "team": team, "text": "808" }));
        assert_eq!(items(&found["messages"]).len(), 2);
    }
}
