//! A team's settings belong to that team, and not to its name.

use crewline_protocol::Who;

use crate::fixture::*;

/// Whether an agent of `owner`, in their current team, may spawn an agent with write access.
fn may_spawn_a_writer(owner: &Actor) -> bool {
    let token = text(&owner.call("issue_token", json!({ "name": "lead" }))["token"]);
    let asked = json!({ "client": "codex", "write": true });
    let input = json!({ "asked": asked, "cwd": "/src/api", "is_stand_in": false, "taken": [] });
    match owner.at_same_station(Who::Token(token)).try_call("enlist", input) {
        Ok(_) => true,
        Err(error) => {
            assert_has(error.hint, "spawnWrite");
            false
        }
    }
}

fn invite(maker: &Actor, team: &str) -> Value {
    maker.call("invite", json!({ "team": team }))["invite"].take()
}

#[test]
fn admin_setting_does_not_apply_to_same_named_team() {
    let crew = crew();
    let (admin, alice, bob) = (
        crew.owner().in_team("api"),
        crew.person("alice").in_team("api"),
        crew.person("bob").in_team("api"),
    );
    crew.set_in("api", Key::SpawnWrite, true);
    assert_eq!([&admin, &alice, &bob].map(may_spawn_a_writer), [true, false, false]);

    crew.set_in("alice/api", Key::SpawnWrite, true);
    assert_eq!([&admin, &alice, &bob].map(may_spawn_a_writer), [true, true, false]);
}

#[test]
fn retention_preamble_and_auto_join_are_per_team() {
    let crew = crew();
    crew.set_in("api", Key::RetentionDays, 1);
    crew.set_in("api", Key::PreambleEvery, 0);
    crew.set_in("api", Key::AutoJoin, false);
    let owners = [crew.owner().in_team("api"), crew.person("alice").in_team("api")];
    let has_preamble = owners.each_ref().map(|owner| {
        let ann = owner.issue_agent("ann", false);
        owner.call("set_preamble", json!({ "name": "ann", "text": "Be brief." }));
        let id = owner.send("ann", "Old news");
        let message = ann.inbox().remove(0);
        ann.call("get_inbox", json!({ "ack": [id] }));
        message["preamble"].is_string()
    });
    assert_eq!(has_preamble, [false, true]);

    crew.advance(2 * DAY);
    let count =
        |op, field: &str| owners.each_ref().map(|it| items(&it.call(op, json!({}))[field]).len());
    assert_eq!(count("read_log", "messages"), [0, 1]);
    owners.iter().for_each(|owner| drop(owner.open_window(None)));
    assert_eq!(count("list_agents", "agents"), [1, 2]);
}

#[test]
fn unclaimed_section_never_shortens_retention() {
    let crew = crew();
    crew.set_in("kept", Key::RetentionDays, 0);
    crew.set_in("brief", Key::RetentionDays, 1);
    let alice = crew.person("alice");
    let teams = ["kept", "brief"].map(|team| alice.at_same_station(Who::Owner).in_team(team));
    for owner in &teams {
        let ann = owner.issue_agent("ann", false);
        ann.call("get_inbox", json!({ "ack": [owner.send("ann", "Old news")] }));
    }
    let kept =
        || teams.each_ref().map(|it| items(&it.call("read_log", json!({}))["messages"]).len());
    crew.advance(2 * DAY);
    assert_eq!(kept(), [1, 1]);
    crew.advance(100 * DAY);
    assert_eq!(kept(), [1, 0]);
}

#[test]
fn settings_follow_renamed_team() {
    let crew = crew();
    let (admin, alice) = (crew.owner().in_team("api"), crew.person("alice"));
    crew.set_in("api", Key::SpawnWrite, true);
    assert!(may_spawn_a_writer(&admin));

    admin.call("join_team", json!({ "invite": invite(&alice, "api"), "rename_own": "old" }));
    let renamed = crew.owner().in_team("old");
    assert_eq!([&renamed, &admin].map(may_spawn_a_writer), [true, false]);
    crew.set_in("alice/api", Key::SpawnWrite, true);
    assert!(may_spawn_a_writer(&admin));

    // The next call makes a third team of that name.
    admin.call("leave_team", json!({ "team": "api" }));
    assert_eq!([&renamed, &admin].map(may_spawn_a_writer), [true, false]);
}

#[test]
fn joining_and_leaving_team_keeps_its_settings() {
    let crew = crew();
    let alice = crew.person("alice");
    let teams = ["one", "two"].map(|team| alice.at_same_station(Who::Owner).in_team(team));
    crew.set_in("alice/one", Key::SpawnWrite, true);
    for team in ["one", "two"] {
        crew.owner().call("join_team", json!({ "invite": invite(&alice, team) }));
    }
    crew.set_in("two", Key::SpawnWrite, true);
    assert_eq!(teams.each_ref().map(may_spawn_a_writer), [true, true]);

    for team in ["one", "two"] {
        crew.owner().call("leave_team", json!({ "team": team }));
        assert!(!may_spawn_a_writer(&crew.owner().in_team(team)));
    }
    assert_eq!(teams.each_ref().map(may_spawn_a_writer), [true, true]);
}
