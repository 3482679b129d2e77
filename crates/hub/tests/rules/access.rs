//! Who may call what, and as whom.

use crewline_protocol::Who;

use crate::fixture::*;

#[test]
fn only_the_owner_makes_tokens_or_lifts_the_guard() {
    let crew = crew();
    let (ann, by_token) = (crew.seat("ann"), crew.actor(Who::Token(OWNER_TOKEN.into())));
    for op in ["issue_token", "resume"] {
        for agent in [&ann, &ann.job(), &crew.script("ci")] {
            assert_eq!(agent.refusal(op, json!({ "name": "ann" })), Code::Forbidden, "{op}");
        }
        by_token.call(op, json!({ "name": "ci", "team": "api" }));
    }
}

#[test]
fn a_model_cannot_use_the_owners_token_and_nobody_can_use_a_wrong_one() {
    let crew = crew();
    let model = crew.actor(Who::Token(OWNER_TOKEN.into())).by_model();
    assert_eq!(model.refusal("get_inbox", json!({})), Code::Forbidden);
    let stranger = crew.actor(Who::Token("guess".into()));
    assert_eq!(stranger.refusal("list_agents", json!({})), Code::Unauthorized);
}

#[test]
fn i5_a_detached_job_sends_as_its_seat_and_cannot_read() {
    let crew = crew();
    let ann = crew.seat("ann");
    let job = ann.job();
    job.call("send_message", json!({ "to": "human", "body": "finished", "from": "human" }));
    assert_eq!(crew.owner().inbox()[0]["from"], "ann");
    let input = json!({ "to": "human", "body": "well?", "name": "other" });
    for op in ["get_inbox", "read_log", "talk", "register_agent"] {
        assert_eq!(job.refusal(op, input.clone()), Code::Forbidden, "{op}");
    }
    ann.leave();
    assert_eq!(job.refusal("send_message", input), Code::NoSeat);
}

#[test]
fn a_message_between_others_cannot_be_fetched_answered_or_awaited() {
    let crew = crew();
    let [ann, bob, cat] = ["ann", "bob", "cat"].map(|name| crew.seat(name));
    let id = ann.ask("bob", "well?");
    for op in ["get_inbox", "get_delivery_status", "talk"] {
        assert_eq!(cat.refusal(op, json!({ "id": id })), Code::UnknownMessage, "{op}");
    }
    for outsider in [&cat, &ann, &crew.owner()] {
        assert_eq!(
            outsider.refusal("reply", json!({ "id": id, "body": "x" })),
            Code::UnknownMessage
        );
    }
    assert_eq!(bob.refusal("talk", json!({ "id": id })), Code::UnknownMessage);
    assert_eq!(crew.state(&id), "stored");
}

#[test]
fn an_agent_acts_only_in_its_own_teams() {
    let crew = crew();
    let ann = crew.seat("ann");
    crew.owner().call("issue_token", json!({ "name": "bob", "team": "web" }));
    for op in ["send_message", "search_log", "read_log"] {
        let input = |team| json!({ "to": "bob", "body": "x", "text": "x", "team": team });
        assert_eq!(ann.refusal(op, input("web")), Code::NotAMember, "{op}");
        assert_eq!(ann.refusal(op, input("nowhere")), Code::UnknownTeam, "{op}");
    }
}
