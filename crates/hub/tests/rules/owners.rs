//! Owners, the teams that they share, their tokens, and the audit log.

use crewline_protocol::Who;

use crate::fixture::*;

/// Alice and bob, who share alice's team `room`.
pub fn two_in_a_room(crew: &Crew) -> [Actor<'_>; 2] {
    let [alice, bob] = ["alice", "bob"].map(|name| crew.person(name).in_team("room"));
    bob.call("join_team", json!({ "invite": invite(&alice, 60) }));
    [alice, bob]
}

fn invite(maker: &Actor, expires_s: i64) -> Value {
    maker.call("invite", json!({ "team": "room", "expires_s": expires_s }))["invite"].take()
}

#[test]
fn an_invitation_is_good_once_and_until_it_expires_or_is_revoked() {
    let crew = crew();
    let [alice, bob, cat] = ["alice", "bob", "cat"].map(|name| crew.person(name));
    let [used, late, revoked] = [(); 3].map(|()| json!({ "invite": invite(&alice, 60) }));
    alice.call("join_team", used.clone());
    let races = [&bob, &cat].map(|who| (who, who.begin("join_team", used.clone())));
    let won: Vec<_> =
        races.into_iter().filter_map(|(who, call)| who.finish(call).ok().map(|_| who)).collect();
    assert_eq!(won.len(), 1);
    assert_eq!(won[0].refusal("invite", json!({ "team": "room" })), Code::Forbidden);

    let dan = crew.person("dan");
    alice.call("revoke_token", json!({ "id": revoked["invite"] }));
    assert_eq!(dan.refusal("join_team", revoked), Code::UnknownCode);
    crew.pass(MINUTE);
    assert_eq!(dan.refusal("join_team", late), Code::UnknownCode);
    assert_eq!(items(&alice.call("list_teams", json!({}))["teams"][0]["owners"]).len(), 2);
    crew.seat("ann");
    assert_eq!(crew.owner().refusal("invite", json!({ "team": "api" })), Code::InvalidInput);
}

#[test]
fn a_team_of_the_same_name_is_renamed_only_when_its_owner_says_so() {
    let crew = crew();
    let [alice, bob] = ["alice", "bob"].map(|name| crew.person(name).in_team("room"));
    let zoe = bob.agent_of_theirs("zoe", false);
    let mut joining = json!({ "invite": invite(&alice, 60) });
    assert_eq!(bob.refusal("join_team", joining.clone()), Code::NameTaken);
    joining["rename_own"] = json!("mine");
    assert_eq!(bob.call("join_team", joining)["owners"], json!(["alice", "bob"]));
    assert_eq!(zoe.call("list_agents", json!({}))["team"], "mine");
}

#[test]
fn a_name_is_never_taken_from_another_owner_even_a_free_label() {
    let crew = crew();
    let [alice, bob] = two_in_a_room(&crew);
    alice.window_of_theirs(None).leave();
    alice.send("claude", "For alice's next window");
    let bobs = bob.window_of_theirs(None);
    assert_eq!((bobs.name(), bobs.inbox().len()), ("claude-2".into(), 0));
    assert_eq!(bobs.refusal("register_agent", json!({ "name": "claude" })), Code::NameTaken);
    assert_eq!(bobs.refusal("register_agent", json!({ "name": "Human-Alice" })), Code::InvalidName);
}

#[test]
fn an_owner_who_is_made_to_leave_takes_their_agents_and_reads_no_more() {
    let crew = crew();
    let [alice, bob] = two_in_a_room(&crew);
    let (ann, zoe) = (alice.agent_of_theirs("ann", true), bob.agent_of_theirs("zoe", true));
    let (question, bobs) = (ann.ask("zoe", "Well?"), bob.ask("ann", "And?"));
    assert_eq!(
        bob.refusal("leave_team", json!({ "team": "room", "owner": "alice" })),
        Code::Forbidden
    );
    assert_eq!(bob.refusal("remove_team", json!({ "team": "room" })), Code::Forbidden);
    alice.call("leave_team", json!({ "team": "room", "owner": "bob" }));

    assert_eq!(ann.outcome(&question)["status"], "gone");
    assert_eq!(zoe.refusal("list_agents", json!({})), Code::Unauthorized);
    assert_eq!(bob.refusal("read_log", json!({ "team": "room" })), Code::UnknownTeam);
    assert_eq!(
        ann.refusal("reply", json!({ "id": bobs, "body": "Too late" })),
        Code::UnknownRecipient
    );
}

#[test]
fn each_owner_has_their_own_usage_and_budgets_in_a_shared_team() {
    let crew = crew();
    let [alice, bob] = two_in_a_room(&crew);
    let (ann, zoe) = (alice.runner_of_theirs("ann", false), bob.agent_of_theirs("zoe", false));
    alice.call("set_budget", json!({ "tokens": 100 }));
    bob.call("set_budget", json!({ "tokens": 1 }));
    zoe.call("report_usage", json!({ "event_id": "e", "conversation": "c", "input_tokens": 500 }));
    let spent =
        |owner: &Actor| owner.call("get_budgets", json!({}))["budgets"][0]["is_spent"].take();
    assert_eq!((spent(&alice), spent(&bob)), (json!(false), json!(true)));
    assert_eq!((alice.inbox().len(), bob.inbox().len()), (0, 1));
    alice.send("ann", "Go");
    assert!(ann.take().is_object());
}

#[test]
fn revoking_ends_an_open_wait_on_any_replica() {
    let crew = crew();
    let ci = crew.script("ci");
    let waiting = ci.begin("get_inbox", json!({ "wait_s": 3600 }));
    let id = crew.owner().call("list_tokens", json!({}))["tokens"].take();
    let of = |scope: &str| json!({ "id": items(&id).iter().find(|it| it["scope"] == scope).unwrap()["id"] });
    crew.owner().name();
    crew.owner().call("revoke_token", of("agent"));
    assert_eq!(ci.finish(waiting).unwrap_err().code, Code::Unauthorized);
    assert_eq!(crew.owner().refusal("revoke_token", of("owner")), Code::Forbidden);
    crew.actor(Who::Token(OWNER_TOKEN.into())).name();
}

#[test]
fn the_audit_log_shows_each_owner_their_own_and_the_administrator_all_for_400_days() {
    let crew = crew();
    let [alice, bob] = two_in_a_room(&crew);
    let ann = alice.agent_of_theirs("ann", false);
    assert_eq!(ann.refusal("issue_token", json!({ "name": "mallory" })), Code::Forbidden);
    let read = |who: &Actor| {
        let mut entries = items(&who.call("read_audit", json!({}))["entries"]);
        // Two replicas' ids of one instant are in no order.
        entries.sort_by_key(|it| (text(&it["action"]), it["refused"] == true));
        entries
    };
    // What is refused is recorded behind the refusal, on the replica that made it.
    crew.owner().run_until("the refusal", || read(&alice).len() == 3);
    assert_eq!(each(&read(&alice), "action"), ["invite", "issue_token", "issue_token"]);
    assert_eq!(
        (&read(&alice)[2]["subject"], &read(&alice)[2]["refused"]),
        (&json!("mallory"), &json!(true))
    );
    assert_eq!(
        (each(&read(&bob), "action"), read(&crew.owner()).len()),
        (vec!["join_team".into()], 6)
    );
    crew.pass(401 * DAY);
    assert!(read(&crew.owner()).is_empty());
}

#[test]
fn a_team_ends_with_its_invitations_when_it_or_its_maker_is_removed() {
    for removes_maker in [false, true] {
        let crew = crew();
        let [alice, bob] = two_in_a_room(&crew);
        let (spare, question) = (invite(&alice, 60), bob.ask("human-alice", "Well?"));
        match removes_maker {
            true => crew.owner().call("remove_owner", json!({ "name": "alice" })),
            false => alice.call("remove_team", json!({ "team": "room" })),
        };
        assert_eq!(bob.outcome(&question)["status"], "gone");
        assert_eq!(bob.refusal("read_log", json!({ "team": "room" })), Code::UnknownTeam);
        assert_eq!(bob.refusal("join_team", json!({ "invite": spare })), Code::UnknownCode);
    }
}

#[test]
fn the_default_team_is_never_shared_and_a_team_that_was_left_takes_no_reply() {
    let crew = crew();
    let [alice, bob] = two_in_a_room(&crew);
    assert_eq!(alice.refusal("invite", json!({ "team": "Default" })), Code::InvalidInput);
    let question = bob.agent_of_theirs("zoe", false).ask("human", "Well?");
    bob.call("leave_team", json!({ "team": "room" }));
    assert_eq!(bob.refusal("reply", json!({ "id": question, "body": "x" })), Code::NotAMember);
}

#[test]
fn a_run_opened_with_a_token_for_one_team_is_given_no_other_teams_mail() {
    let crew = crew();
    let alice = crew.person("alice").in_team("room");
    let token = |input| crew.actor(Who::Token(text(&alice.call("issue_token", input)["token"])));
    let ann = token(json!({ "name": "ann", "only_team": true }));
    let opening = json!({ "holder": "h", "device": alice.acting.device, "client": "codex", "mode": "write", "cwd": "/src" });
    let far = token(json!({ "name": "far", "team": "web" }));
    let elsewhere = token(json!({ "name": "ann" })).send("web/far", "Hello");
    let run =
        super::runs::Runner(crew.actor(Who::Token(text(&ann.call("open_run", opening)["token"]))));
    far.reply(&elsewhere, "Of the other team");
    assert!(run.take().is_null());
    alice.send("ann", "Of its own");
    assert_eq!(each(&items(&run.take()["messages"]), "body"), ["Of its own"]);
}

#[test]
fn no_station_can_make_two_agents_each_others_successors() {
    let crew = crew();
    let station = crew.actor(Who::Station);
    let window = crew.window("c");
    let id_of = |it: &Value| serde_json::from_value(it["agent"].clone()).unwrap();
    let label = id_of(&window.call("identify", json!({})));
    let sent = window.send("human", "Hello");
    let other = crew.window("d");
    let successor = id_of(&other.call("identify", json!({})));
    other.leave();
    for agent in [successor, label] {
        crew.join_at(&station, |join| (join.seat.key, join.agent) = (window.key(), Some(agent)))
            .unwrap();
    }
    crew.owner().reply(&sent, "Still there");
    assert_eq!(window.bodies(), ["Still there"]);
}
