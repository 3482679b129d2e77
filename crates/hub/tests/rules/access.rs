//! Access control: which callers may use each operation, and which identity they act as.

use crewline_protocol::Who;

use crate::fixture::*;

#[test]
fn only_owner_issues_tokens_and_resumes() {
    let crew = crew();
    let (ann, by_token) = (crew.seat("ann"), crew.actor(Who::Token(OWNER_TOKEN.into())));
    for op in ["issue_token", "resume"] {
        for agent in [&ann, &ann.job(), &crew.script("ci")] {
            assert_eq!(agent.error_code(op, json!({ "name": "ann" })), Code::Forbidden, "{op}");
        }
        by_token.call(op, json!({ "name": "ci", "team": "api" }));
    }
}

#[test]
fn model_with_owner_token_and_wrong_token_are_refused() {
    let crew = crew();
    let model = crew.actor(Who::Token(OWNER_TOKEN.into())).by_model();
    assert_eq!(model.error_code("get_inbox", json!({})), Code::Forbidden);
    let stranger = crew.actor(Who::Token("guess".into()));
    assert_eq!(stranger.error_code("list_agents", json!({})), Code::Unauthorized);
}

#[test]
fn i5_detached_job_can_send_but_not_read() {
    let crew = crew();
    let ann = crew.seat("ann");
    let job = ann.job();
    job.call("send_message", json!({ "to": "human", "body": "finished", "from": "human" }));
    assert_eq!(crew.owner().inbox()[0]["from"], "ann");
    let input = json!({ "to": "human", "body": "well?", "name": "other" });
    for op in ["get_inbox", "read_log", "talk", "register_agent"] {
        assert_eq!(job.error_code(op, input.clone()), Code::Forbidden, "{op}");
    }
    ann.leave();
    assert_eq!(job.error_code("send_message", input), Code::NoSeat);
}

#[test]
fn third_party_cannot_access_message() {
    let crew = crew();
    let [ann, bob, cat] = ["ann", "bob", "cat"].map(|name| crew.seat(name));
    let id = ann.ask("bob", "well?");
    for op in ["get_inbox", "get_delivery_status", "talk"] {
        assert_eq!(cat.error_code(op, json!({ "id": id })), Code::UnknownMessage, "{op}");
    }
    for outsider in [&cat, &ann, &crew.owner()] {
        assert_eq!(
            outsider.error_code("reply", json!({ "id": id, "body": "x" })),
            Code::UnknownMessage
        );
    }
    assert_eq!(bob.error_code("talk", json!({ "id": id })), Code::UnknownMessage);
    assert_eq!(crew.state(&id), "stored");
}

#[test]
fn agent_acts_only_in_own_teams() {
    let crew = crew();
    let ann = crew.seat("ann");
    crew.owner().call("issue_token", json!({ "name": "bob", "team": "web" }));
    for op in ["send_message", "search_log", "read_log"] {
        let input = |team| json!({ "to": "bob", "body": "x", "text": "x", "team": team });
        assert_eq!(ann.error_code(op, input("web")), Code::NotAMember, "{op}");
        assert_eq!(ann.error_code(op, input("nowhere")), Code::UnknownTeam, "{op}");
    }
}
