//! Owners, the teams that they share, their tokens, and the audit log.

use crewline_protocol::Who;

use crate::fixture::*;

/// Alice and bob, who share alice's team `room`.
pub fn two_owners_sharing_team(crew: &Crew) -> [Actor<'_>; 2] {
    let [alice, bob] = ["alice", "bob"].map(|name| crew.person(name).in_team("room"));
    bob.call("join_team", json!({ "invite": invite(&alice, 60) }));
    [alice, bob]
}

fn invite(maker: &Actor, expires_s: i64) -> Value {
    maker.call("invite", json!({ "team": "room", "expires_s": expires_s }))["invite"].take()
}

#[test]
fn invitation_is_single_use_expiring_and_revocable() {
    let crew = crew();
    let [alice, bob, cat] = ["alice", "bob", "cat"].map(|name| crew.person(name));
    let [used, late, revoked] = [(); 3].map(|()| json!({ "invite": invite(&alice, 60) }));
    alice.call("join_team", used.clone());
    let races = [&bob, &cat].map(|who| (who, who.begin("join_team", used.clone())));
    let won: Vec<_> =
        races.into_iter().filter_map(|(who, call)| who.finish(call).ok().map(|_| who)).collect();
    assert_eq!(won.len(), 1);
    assert_eq!(won[0].error_code("invite", json!({ "team": "room" })), Code::Forbidden);

    let dan = crew.person("dan");
    alice.call("revoke_token", json!({ "id": revoked["invite"] }));
    assert_eq!(dan.error_code("join_team", revoked), Code::UnknownCode);
    crew.advance(MINUTE);
    assert_eq!(dan.error_code("join_team", late), Code::UnknownCode);
    assert_eq!(items(&alice.call("list_teams", json!({}))["teams"][0]["owners"]).len(), 2);
    crew.seat("ann");
    assert_eq!(crew.owner().error_code("invite", json!({ "team": "api" })), Code::InvalidInput);
}

#[test]
fn conflicting_team_is_renamed_only_on_request() {
    let crew = crew();
    let [alice, bob] = ["alice", "bob"].map(|name| crew.person(name).in_team("room"));
    let zoe = bob.issue_agent("zoe", false);
    let mut joining = json!({ "invite": invite(&alice, 60) });
    assert_eq!(bob.error_code("join_team", joining.clone()), Code::NameTaken);
    joining["rename_own"] = json!("mine");
    assert_eq!(bob.call("join_team", joining)["owners"], json!(["alice", "bob"]));
    assert_eq!(zoe.call("list_agents", json!({}))["team"], "mine");
}

#[test]
fn name_cannot_be_taken_from_another_owner() {
    let crew = crew();
    let [alice, bob] = two_owners_sharing_team(&crew);
    alice.open_window(None).leave();
    alice.send("claude", "For alice's next window");
    let bobs = bob.open_window(None);
    assert_eq!((bobs.name(), bobs.inbox().len()), ("claude-2".into(), 0));
    assert_eq!(bobs.error_code("register_agent", json!({ "name": "claude" })), Code::NameTaken);
    assert_eq!(
        bobs.error_code("register_agent", json!({ "name": "Human-Alice" })),
        Code::InvalidName
    );
}

#[test]
fn removed_owner_loses_agents_and_access() {
    let crew = crew();
    let [alice, bob] = two_owners_sharing_team(&crew);
    let (ann, zoe) = (alice.issue_agent("ann", true), bob.issue_agent("zoe", true));
    let (question, bobs) = (ann.ask("zoe", "Well?"), bob.ask("ann", "And?"));
    assert_eq!(
        bob.error_code("leave_team", json!({ "team": "room", "owner": "alice" })),
        Code::Forbidden
    );
    assert_eq!(bob.error_code("remove_team", json!({ "team": "room" })), Code::Forbidden);
    alice.call("leave_team", json!({ "team": "room", "owner": "bob" }));

    assert_eq!(ann.outcome(&question)["status"], "gone");
    assert_eq!(zoe.error_code("list_agents", json!({})), Code::Unauthorized);
    assert_eq!(bob.error_code("read_log", json!({ "team": "room" })), Code::UnknownTeam);
    assert_eq!(
        ann.error_code("reply", json!({ "id": bobs, "body": "Too late" })),
        Code::UnknownRecipient
    );
}

#[test]
fn usage_and_budgets_are_per_owner() {
    let crew = crew();
    let [alice, bob] = two_owners_sharing_team(&crew);
    let (ann, zoe) = (alice.open_runner("ann", false), bob.issue_agent("zoe", false));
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
fn revoking_token_ends_wait_on_any_replica() {
    let crew = crew();
    let ci = crew.script("ci");
    let waiting = ci.begin("get_inbox", json!({ "wait_s": 3600 }));
    let id = crew.owner().call("list_tokens", json!({}))["tokens"].take();
    let of = |scope: &str| json!({ "id": items(&id).iter().find(|it| it["scope"] == scope).unwrap()["id"] });
    crew.owner().name();
    crew.owner().call("revoke_token", of("agent"));
    assert_eq!(ci.finish(waiting).unwrap_err().code, Code::Unauthorized);
    assert_eq!(crew.owner().error_code("revoke_token", of("owner")), Code::Forbidden);
    crew.actor(Who::Token(OWNER_TOKEN.into())).name();
}

#[test]
fn audit_log_is_per_owner_and_kept_400_days() {
    let crew = crew();
    let [alice, bob] = two_owners_sharing_team(&crew);
    let ann = alice.issue_agent("ann", false);
    assert_eq!(ann.error_code("issue_token", json!({ "name": "mallory" })), Code::Forbidden);
    let read = |who: &Actor| {
        let mut entries = items(&who.call("read_audit", json!({}))["entries"]);
        // Sort, because ids that two replicas generate at the same instant have no fixed order.
        entries.sort_by_key(|it| (text(&it["action"]), it["refused"] == true));
        entries
    };
    // A refused call is audited in the background, by the replica that refused it.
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
    crew.advance(401 * DAY);
    assert!(read(&crew.owner()).is_empty());
}

#[test]
fn removing_team_or_creator_ends_invitations() {
    for removes_maker in [false, true] {
        let crew = crew();
        let [alice, bob] = two_owners_sharing_team(&crew);
        let (spare, question) = (invite(&alice, 60), bob.ask("human-alice", "Well?"));
        match removes_maker {
            true => crew.owner().call("remove_owner", json!({ "name": "alice" })),
            false => alice.call("remove_team", json!({ "team": "room" })),
        };
        assert_eq!(bob.outcome(&question)["status"], "gone");
        assert_eq!(bob.error_code("read_log", json!({ "team": "room" })), Code::UnknownTeam);
        assert_eq!(bob.error_code("join_team", json!({ "invite": spare })), Code::UnknownCode);
    }
}

#[test]
fn default_team_cannot_be_shared_and_left_team_refuses_replies() {
    let crew = crew();
    let [alice, bob] = two_owners_sharing_team(&crew);
    assert_eq!(alice.error_code("invite", json!({ "team": "Default" })), Code::InvalidInput);
    let question = bob.issue_agent("zoe", false).ask("human", "Well?");
    bob.call("leave_team", json!({ "team": "room" }));
    assert_eq!(bob.error_code("reply", json!({ "id": question, "body": "x" })), Code::NotAMember);
}

#[test]
fn team_scoped_run_gets_no_mail_from_other_teams() {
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
fn successor_cycle_is_impossible() {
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
