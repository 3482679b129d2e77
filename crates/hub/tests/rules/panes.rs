//! Registered panes and related features: typed mail, preambles, pokes and removal.

use crewline_protocol::Who;

use super::fixture::*;

fn add(crew: &Crew, name: &str, pane: &str, team: Option<&str>) -> Result<Value> {
    let pane = json!({ "key": pane, "label": "%1", "locator": "{}" });
    let input = json!({ "name": name, "pane": pane, "how": "add", "team": team });
    crew.owner().try_call("name_pane", input)
}

fn join_from_pane<'a>(crew: &'a Crew, pane: &str) -> Actor<'a> {
    crew.join(|join| (join.pane, join.reports_turns) = (Some(pane.into()), false)).unwrap()
}

#[test]
fn pane_is_one_agent_across_teams_and_names_outlive_it() {
    let (crew, occupants) = (crew(), |crew: &Crew| {
        items(&crew.actor(Who::Station).call("list_seats", json!({}))["occupants"])
    });
    add(&crew, "ann", "p1", None).unwrap();
    add(&crew, "reviewer", "p1", Some("room")).unwrap();
    assert_eq!(add(&crew, "ann", "p2", None).unwrap_err().code, Code::NameTaken);
    assert_eq!(each(&items(&occupants(&crew)[0]["names"]), "name"), ["ann", "reviewer"]);
    assert_eq!(
        each(&items(&crew.owner().call("list_teams", json!({}))["teams"]), "name"),
        ["room"]
    );

    crew.owner().send("room/reviewer", "Kept");
    crew.actor(Who::Station).call("forget_pane", json!({ "pane": "p1" }));
    assert!(occupants(&crew).is_empty());
    add(&crew, "ann", "p2", None).unwrap();
    assert_eq!(join_from_pane(&crew, "p2").bodies(), ["Kept"]);
}

#[test]
fn typed_mail_stays_woken_and_is_answered_from_screen() {
    let crew = crew();
    add(&crew, "ann", "p1", None).unwrap();
    let (ann, id) = (join_from_pane(&crew, "p1"), crew.owner().ask("ann", "Ready?"));
    ann.report([SeatEvent::Hold(Some("held: a draft".into())), SeatEvent::Routes("{}".into())]);
    assert_eq!(crew.reason(&id), "held: a draft");

    let (wake, route) = (ann.claim().unwrap().id, Route::TMUX_POKE);
    ann.report([SeatEvent::WakeSent { wake, route }, SeatEvent::WakeTyped(wake)]);
    crew.advance(MINUTE);
    assert_eq!((crew.state(&id).as_str(), ann.claim().is_none()), ("woken", true));

    let owed =
        crew.actor(Who::Station).call("await_owed", json!({ "seat": ann.key(), "wait_s": 0 }));
    assert_eq!(owed, json!([{ "question": id, "lines": 100 }]));
    let question = serde_json::from_value(json!(id)).unwrap();
    ann.report([SeatEvent::Answered { question, text: "Yes".into(), truncated: true }]);
    let outcome = crew.owner().outcome(&id);
    assert_eq!((&outcome["response"], &outcome["truncated"]), (&json!("Yes"), &json!(true)));
}

#[test]
fn preamble_is_owner_set_and_sent_every_third_message() {
    let crew = crew();
    let (ann, set) = (crew.seat("ann"), json!({ "name": "ann", "text": "Be brief." }));
    assert_eq!(ann.error_code("set_preamble", set.clone()), Code::Forbidden);
    crew.owner().call("set_preamble", set);
    crew.owner().call("send_message", json!({ "to": "ann", "body": "0", "preamble": false }));
    (1..=7).for_each(|number| drop(crew.owner().send("ann", &number.to_string())));

    let mut mail = ann.inbox();
    mail.retain(|message| message["preamble"] == "[SYSTEM: Be brief.]");
    assert_eq!(each(&mail, "body"), ["1", "4", "7"]);
}

#[test]
fn poke_is_delivered_once_and_returns_result() {
    let crew = crew();
    let (ann, station, owner) = (crew.seat("ann"), crew.actor(Who::Station), crew.owner());
    let poking = owner.begin("poke", json!({ "to": "ann" }));
    let pokes = station.call("await_pokes", json!({ "wait_s": 60 }));
    assert_eq!(each(&items(&pokes), "seat"), [ann.key()]);
    assert_eq!(station.call("await_pokes", json!({ "wait_s": 0 })), json!([]));

    let poked = json!({ "ok": true, "transport_used": "tmux-poke" });
    station.call("end_poke", json!({ "id": pokes[0]["id"], "result": { "Ok": poked } }));
    assert_eq!(owner.finish(poking).unwrap(), poked);
}

#[test]
fn removing_agent_ends_questions_and_tokens_but_keeps_history() {
    let crew = crew();
    let ann = crew.script("ann");
    ann.send("human", "Said");
    let id = crew.owner().ask("ann", "Open?");

    crew.owner().call("remove_agent", json!({ "name": "ann" }));

    assert_eq!(crew.owner().outcome(&id)["status"], "gone");
    assert_eq!(ann.error_code("list_agents", json!({})), Code::Unauthorized);
    assert!(crew.agents().is_empty());
    assert_eq!(each(&crew.log()[..2], "body"), ["Said", "Open?"]);
}
