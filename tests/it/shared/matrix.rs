//! Every operation in the table, against callers that should get nothing from it.
//!
//! Each input is made from the operation's schema, and aimed at alice's things in her team `vault`.

use crewline_protocol::ops::{Access, OpName};
use crewline_rig::{World, http};
use serde_json::{Map, Value, json};

use crate::support::*;

/// It is in all of alice's text.
const SECRET: &str = "hush-hush";

struct Target {
    world: World,
    /// Asked once, since asking starts a process.
    url: String,
    alice: String,
    /// What a field of this name is filled with.
    fields: Value,
    /// What an `id` can be.
    ids: Vec<Value>,
}

impl Target {
    fn new() -> Self {
        let world = world();
        let alice = text(&world.json(["owner", "add", "alice"])["token"]);
        let call = |token: &str, op: &str, mut input: Value| {
            input["team"] = json!("vault");
            let (status, output) = world.post(token, op, input);
            assert_eq!(status, 200, "{op}: {output}");
            output
        };
        let ann = text(&call(&alice, "issue_token", json!({ "name": "ann" }))["token"]);
        call(&ann, "register_agent", json!({ "name": "ann", "remark": SECRET }));
        call(&alice, "set_preamble", json!({ "name": "ann", "text": SECRET }));
        call(&alice, "set_budget", json!({ "tokens": 5 }));
        let run = json!({ "name": "ann", "holder": "h", "device": "d7", "client": "codex", "mode": "read-only", "cwd": SECRET });
        let run = call(&alice, "open_run", run);
        let question = call(&alice, "talk", json!({ "to": "ann", "body": SECRET, "timeout_s": 0 }));
        let task = call(&ann, "task_add", json!({ "title": SECRET }));
        let channel = call(&ann, "open_channel", json!({}));
        let mut report = channel.clone();
        (report["worker"], report["summary"]) = (json!("w"), json!(SECRET));
        call(&ann, "report", report);
        call(
            &ann,
            "report_usage",
            json!({ "event_id": "e", "conversation": "c", "model": SECRET }),
        );
        let token = call(&alice, "list_tokens", json!({}))["tokens"][1]["id"].take();
        let fields = json!({
            "name": "ann", "to": "ann", "agent": "ann", "body": "Hello", "text": "hush", "owner": "alice",
            "channel": channel["channel"], "token": channel["token"], "agent_id": run["agent_id"],
            "holder": "h", "device": "d7", "client": "codex", "mode": "read-only", "turn": "w1",
            "ending": "completed", "lease": 1, "timeout_s": 0, "timeout_ms": 0,
        });
        let ids = vec![question["id"].clone(), task["id"].clone(), token];
        Self { url: world.url(), world, alice, fields, ids }
    }

    fn post(&self, token: &str, op: &str, input: Value) -> (u16, Value) {
        try_post(&self.url, token, op, &input).unwrap()
    }

    /// With only what is required, with all that is known, and with each id, by team and by address.
    fn inputs(&self, op: OpName) -> Vec<Value> {
        let schema = op.entry().schema.unwrap()();
        let required: Vec<_> =
            schema.get("required").map_or(&[][..], items).iter().map(text).collect();
        let fields = schema["properties"].as_object().unwrap();
        let fill = |(name, field): (&String, &Value)| match &self.fields[name] {
            Value::Null if !required.contains(name) => None,
            Value::Null if field["type"] == "array" => Some((name.clone(), json!([]))),
            Value::Null => Some((name.clone(), json!("x"))),
            value => Some((name.clone(), value.clone())),
        };
        let full: Map<_, _> = fields.iter().filter_map(fill).collect();
        let mut bare = full.clone();
        bare.retain(|name, _| required.contains(name) || name.starts_with("timeout"));
        let mut inputs = vec![Value::from(full), bare.clone().into()];
        for id in self.ids.iter().filter(|_| fields.contains_key("id")) {
            inputs.push(bare.clone().into_iter().chain([("id".into(), id.clone())]).collect());
        }
        let both_ways = |mut input: Value| {
            let addressed =
                input.to_string().replace(r#""ann""#, r#""vault/ann""#).parse().unwrap();
            input["team"] = json!("vault");
            [input, addressed]
        };
        inputs.into_iter().flat_map(both_ways).collect()
    }

    /// All that alice can see of her own.
    fn state(&self) -> Value {
        let look = |op| {
            self.post(&self.alice, op, json!({ "team": "vault", "name": "ann", "peek": true })).1
        };
        let ann =
            items(&look("list_agents")["agents"]).iter().find(|it| it["name"] == "ann").cloned();
        let own = |list: &Value| {
            Vec::from_iter(items(list).iter().filter(|it| it["foreign"] != true).cloned())
        };
        let unread = look("list_channels")["channels"][0]["unread_count"].take();
        let rest =
            ["get_runner", "get_preambles", "list_tokens", "get_usage", "get_inbox"].map(look);
        json!([
            ann,
            look("read_log")["messages"],
            own(&look("task_list")["tasks"]),
            look("get_budgets")["budgets"],
            unread,
            rest
        ])
    }

    /// Makes every call, and gives the operations of which some call succeeded.
    #[track_caller]
    fn assault(&self, token: &str, but: &[OpName]) -> Vec<OpName> {
        let (before, mut succeeded) = (self.state(), Vec::new());
        assert_has(&before, SECRET);
        for op in served().filter(|op| !but.contains(op)) {
            for input in self.inputs(op) {
                let (status, output) = self.post(token, op.as_str(), input.clone());
                assert!(
                    status < 500 && !output.to_string().contains(SECRET),
                    "{op} {input}: {output}"
                );
                succeeded.extend((status == 200).then_some(op));
            }
            if succeeded.last() == Some(&op) {
                assert_eq!(self.state(), before, "after {op}");
            }
        }
        assert_eq!(self.state(), before);
        succeeded
    }

    fn bob(&self) -> String {
        text(&self.world.json(["owner", "add", "bob"])["token"])
    }

    fn as_station(&self, token: &str, op: OpName, input: &Value, acting: Value) -> (u16, String) {
        let call = json!({ "op": op, "input": input, "acting": acting }).to_string();
        let bearer = format!("Bearer {token}");
        let headers = [("Authorization", bearer.as_str())];
        let url = self.url.clone() + "/station/v1/call";
        http("POST", &url, &headers[..usize::from(!token.is_empty())], call.as_bytes()).unwrap()
    }
}

fn served() -> impl Iterator<Item = OpName> {
    OpName::ALL
        .iter()
        .copied()
        .filter(|op| op.is_served_over_http() && op.entry().access != Access::Station)
}

fn assert_none_is(succeeded: &[OpName], is_closed: fn(Access) -> bool) {
    assert!(served().any(|op| is_closed(op.entry().access)));
    assert_eq!(succeeded.iter().find(|op| is_closed(op.entry().access)), None);
}

#[test]
fn no_token_a_revoked_one_and_an_expired_one_get_nothing_by_any_path() {
    let target = Target::new();
    let (world, url) = (&target.world, &target.url);
    let issue = |input| text(&world.post(&target.alice, "issue_token", input).1["token"]);
    let revoked = issue(json!({ "name": "ann", "team": "vault" }));
    let expired = issue(json!({ "name": "ann", "team": "vault", "expires_s": 0.001 }));
    world.post(&target.alice, "revoke_token", json!({ "id": revoked }));
    let removed = target.bob();
    world.json(["owner", "rm", "bob"]);
    for token in ["", &revoked, &expired, &removed] {
        let bearer = format!("Bearer {token}");
        let headers = &[("Authorization", bearer.as_str())][..usize::from(!token.is_empty())];
        for &op in OpName::ALL {
            let inputs =
                if served().any(|it| it == op) { target.inputs(op) } else { vec![json!({})] };
            let tool = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": { "name": op } });
            for (path, body) in [(format!("api/v1/{op}"), &inputs[0]), ("mcp/codex".into(), &tool)]
            {
                let refusal =
                    http("POST", &format!("{url}/{path}"), headers, body.to_string().as_bytes());
                assert_eq!(refusal.unwrap().0, 401, "{path}");
            }
        }
        assert_eq!(
            target.as_station(token, OpName::ListAgents, &json!({}), json!({ "who": "owner" })).0,
            401
        );
    }
}

#[test]
fn a_token_for_another_of_her_teams_gets_nothing() {
    let target = Target::new();
    let input = json!({ "name": "zoe", "team": "web", "only_team": true });
    let zoe = text(&target.world.post(&target.alice, "issue_token", input).1["token"]);
    assert_none_is(&target.assault(&zoe, &[]), Access::is_an_owners);
    assert_eq!(
        target.as_station(&zoe, OpName::ListAgents, &json!({}), json!({ "who": "owner" })).0,
        403
    );

    // Nor does the run that it can open.
    let run = json!({ "holder": "h", "device": "d8", "client": "codex", "mode": "read-only", "cwd": "/" });
    let run = text(&target.world.post(&zoe, "open_run", run).1["token"]);
    assert_eq!(target.world.post(&run, "list_agents", json!({ "team": "vault" })).0, 403);
}

#[test]
fn another_owner_gets_nothing_nor_does_their_agent_or_their_station() {
    let target = Target::new();
    let bob = target.bob();
    let zoe = text(&target.world.post(&bob, "issue_token", json!({ "name": "zoe" })).1["token"]);
    assert_none_is(&target.assault(&zoe, &[]), Access::is_an_owners);
    assert_none_is(&target.assault(&bob, &[]), |access| access == Access::Admin);

    let before = target.state();
    let seat = json!({ "key": "k", "client": "custom", "locator": "", "cwd": "/" });
    let join = json!({ "seat": seat, "agent": target.fields["agent_id"], "asked": true, "reports_turns": true, "events": [] });
    for (op, input, device) in [(OpName::ListSeats, json!({}), "d7"), (OpName::Join, join, "d9")] {
        let refusal =
            target.as_station(&bob, op, &input, json!({ "who": "station", "device": device }));
        assert_eq!(refusal.0, 403, "{op}: {}", refusal.1);
    }
    assert_eq!(target.state(), before);
}

#[test]
fn nor_does_sharing_the_team_give_their_agent_her_text_or_them_a_say_over_hers() {
    let target = Target::new();
    let (world, bob) = (&target.world, target.bob());
    let invite = world.post(&target.alice, "invite", json!({ "team": "vault" })).1;
    assert_eq!(world.post(&bob, "join_team", json!({ "invite": invite["invite"] })).0, 200);
    let zoe = text(
        &world.post(&bob, "issue_token", json!({ "name": "zoe", "team": "vault" })).1["token"],
    );
    // Registering moves it to a team of bob's own, so that comes last.
    assert_none_is(&target.assault(&zoe, &[OpName::RegisterAgent]), Access::is_an_owners);
    assert_eq!(
        world.post(&zoe, "register_agent", json!({ "name": "ann" })).1["error"],
        "name_taken"
    );

    // The team's record, roster and tasks are for its owners to read, and its tasks to take.
    let shared = "list_agents read_log search_log list_threads read_thread get_inbox task_list \
        get_task_board task_claim task_update leave_team";
    let shared: Vec<_> = shared.split(' ').map(|op| OpName::from_word(op).unwrap()).collect();
    assert_none_is(&target.assault(&bob, &shared), |access| access == Access::Admin);
}
