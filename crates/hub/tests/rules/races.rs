//! Concurrent calls. The results must match some serial order of the same calls.

use std::collections::BTreeSet;

use crewline_protocol::Who;

use crate::fixture::*;

/// Begins every call before it waits for any.
fn race<'a>(
    calls: impl IntoIterator<Item = (&'a Actor<'a>, &'a str, Value)>,
) -> Vec<Result<Value>> {
    let begun: Vec<_> =
        calls.into_iter().map(|(by, op, input)| (by, by.begin(op, input))).collect();
    begun.into_iter().map(|(by, call)| by.finish(call)).collect()
}

fn joining(key: usize, name: Option<&str>) -> Value {
    let seat =
        json!({ "key": key.to_string(), "client": "codex", "locator": "", "cwd": "/src/api" });
    json!({ "seat": seat, "name": name, "asked": true, "reports_turns": true, "events": [] })
}

#[test]
fn concurrent_name_claims_have_one_winner() {
    let crew = crew();
    let scripts: Vec<_> = (0..32).map(|number| crew.script(&format!("s{number}"))).collect();
    let station = crew.actor(Who::Station);
    let renamings = scripts.iter().map(|by| (by, "register_agent", json!({ "name": "first" })));
    let joinings = (0..32).map(|key| (&station, "join", joining(key, Some("second"))));
    for results in [race(renamings), race(joinings)] {
        let refusals: Vec<_> =
            results.into_iter().filter_map(Result::err).map(|it| it.code).collect();
        assert_eq!(refusals, [Code::NameTaken; 31]);
    }
    assert_eq!(crew.agents().len(), 33);
}

#[test]
fn concurrent_joins_create_one_team_and_unique_labels() {
    let crew = crew();
    let station = crew.actor(Who::Station);
    // Each window joins twice, as it does from a hook and from a bridge.
    let joined = race((0..32).map(|key| (&station, "join", joining(key / 2, None))));
    let joined: Vec<_> = joined.into_iter().map(Result::unwrap).collect();
    assert_eq!(each(&joined, "team"), ["api"; 32]);
    assert_eq!((BTreeSet::from_iter(each(&joined, "name")).len(), crew.agents().len()), (16, 16));
}

#[test]
fn concurrent_calls_with_one_key_store_one_message() {
    let crew = crew();
    let (ann, _bob) = (crew.script("ann"), crew.script("bob"));
    let input = json!({ "to": "bob", "body": "once", "key": "k" });
    let sent = race((0..32).map(|_| (&ann, "send_message", input.clone())));
    let ids: BTreeSet<_> = sent.into_iter().map(|it| text(&it.unwrap()["id"])).collect();
    assert_eq!(Vec::from_iter(ids), each(&crew.log(), "id"));
    assert_eq!((crew.log().len(), &crew.agent("bob")["unread"]), (1, &json!(1)));
}

#[test]
fn concurrent_cross_team_mail_keeps_counts_correct() {
    let crew = crew();
    let teams = ["api", "web", "ops"];
    let mut callers: Vec<_> = teams.iter().map(|team| crew.seat_in(team, "ann")).collect();
    callers.push(crew.owner());
    let addresses = ["api/ann", "web/ann", "ops/ann", "human"];
    let mut seen = vec![BTreeSet::new(); callers.len()];
    for round in 0..5 {
        let sends = callers.iter().flat_map(|by| {
            addresses.map(|to| (by, "send_message", json!({ "to": to, "body": round.to_string() })))
        });
        let reads =
            callers.iter().zip(&seen).map(|(by, ids)| (by, "get_inbox", json!({ "ack": ids })));
        let mut results =
            race(sends.chain(reads).collect::<Vec<_>>()).into_iter().map(Result::unwrap);
        results.by_ref().take(16).for_each(drop);
        for (ids, inbox) in seen.iter_mut().zip(results) {
            ids.extend(each(&items(&inbox["messages"]), "id"));
        }
    }
    for (caller, ids) in callers.iter().zip(&mut seen) {
        ids.extend(each(&caller.inbox(), "id"));
        assert_eq!(ids.len(), 20);
    }
    for team in teams {
        assert_eq!(
            crew.owner().call("list_agents", json!({ "team": team }))["agents"][0]["unread"],
            0
        );
    }
}

#[test]
fn wake_and_alert_are_claimed_once() {
    let crew = crew();
    let (ann, station) = (crew.seat("ann"), crew.actor(Who::Station));
    crew.owner().send("ann", "hello");
    ann.send("human", "hello");
    let claim = json!({ "seat": ann.key(), "talking": false, "room": 1000 });
    for op in ["claim_wake", "claim_alert"] {
        let claims = race((0..8).map(|_| (&station, op, claim.clone())));
        assert_eq!(claims.into_iter().filter(|it| !it.as_ref().unwrap().is_null()).count(), 1);
    }
}

#[test]
fn question_racing_with_exit_still_ends() {
    let crew = crew();
    let (asker, station) = (crew.seat_in("web", "bob"), crew.actor(Who::Station));
    for _ in 0..20 {
        let ann = crew.seat("ann");
        let ask = (&asker, "talk", json!({ "to": "api/ann", "body": "?", "timeout_s": 0 }));
        let results = race([ask, (&station, "leave", json!({ "seat": ann.key() }))]);
        assert_eq!(asker.outcome(&text(&results[0].as_ref().unwrap()["id"]))["status"], "gone");
    }
}

#[test]
fn concurrent_seat_reports_both_apply() {
    let crew = crew();
    let (ann, station) = (crew.seat("ann"), crew.actor(Who::Station));
    for round in 0..20 {
        let state = [Presence::Busy, Presence::Idle][round % 2];
        let events = [SeatEvent::State(state), SeatEvent::Asked(round.to_string())];
        let report =
            |event| (&station, "report_seat", json!({ "seat": ann.key(), "events": [event] }));
        assert!(race(events.map(report)).iter().all(Result::is_ok));
        let listed = crew.agent("ann");
        assert_eq!(
            (&listed["state"], text(&listed["last_asked"])),
            (&json!(state), round.to_string())
        );
    }
}

#[test]
fn repeated_report_is_applied_once() {
    let crew = crew();
    let (ann, station) = (crew.seat("ann"), crew.actor(Who::Station));
    let question = crew.owner().ask("ann", "?");
    let input = |turn: &str, source| SeatEvent::Input { turn: turn.into(), source };
    let wake = InputSource::Wake(ann.post_wake().unwrap().id);
    // If the report were applied twice, its first event would interrupt the second turn.
    let events = [input("first", InputSource::Person), input("second", wake)];
    for _ in 0..2 {
        station.call("report_seat", json!({ "seat": ann.key(), "id": 7, "events": events }));
    }
    assert_eq!(crew.owner().outcome(&question)["status"], "timeout");
}
