//! Calls every operation as callers who must get nothing from it.
//!
//! Each input is built from the operation's schema, and targets alice's data in her team `vault`.

use crewline_protocol::ops::{Access, OpName};
use crewline_rig::{World, http};
use serde_json::{Map, Value, json};

use crate::support::*;

/// A marker that appears in all of alice's text.
const SECRET: &str = "hush-hush";

struct Target {
    world: World,
    /// The hub's URL, cached because looking it up starts a process.
    url: String,
    alice: String,
    /// The value to use for each input field, by field name.
    fields: Value,
    /// The values to try in an `id` field.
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

    /// Builds inputs for `op`: with the required fields, with all known fields, and with each id.
    /// Each input comes in two forms, one with a `team` field and one with a `team/name` address.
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

    /// Takes a snapshot of alice's data, as she sees it.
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

    /// Calls every operation not in `except`, and asserts that alice's data neither leaks nor
    /// changes. Returns the operations that succeeded at least once.
    #[track_caller]
    fn try_all_operations(&self, token: &str, except: &[OpName]) -> Vec<OpName> {
        let (before, mut succeeded) = (self.state(), Vec::new());
        assert_has(&before, SECRET);
        for op in served().filter(|op| !except.contains(op)) {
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

fn assert_none_succeeded(succeeded: &[OpName], is_forbidden: fn(Access) -> bool) {
    assert!(served().any(|op| is_forbidden(op.entry().access)));
    assert_eq!(succeeded.iter().find(|op| is_forbidden(op.entry().access)), None);
}

#[test]
fn missing_revoked_or_expired_token_gets_nothing() {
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
fn token_for_another_team_gets_nothing() {
    let target = Target::new();
    let input = json!({ "name": "zoe", "team": "web", "only_team": true });
    let zoe = text(&target.world.post(&target.alice, "issue_token", input).1["token"]);
    assert_none_succeeded(&target.try_all_operations(&zoe, &[]), Access::is_owner_only);
    assert_eq!(
        target.as_station(&zoe, OpName::ListAgents, &json!({}), json!({ "who": "owner" })).0,
        403
    );

    // A run that this token opens has no access either.
    let run = json!({ "holder": "h", "device": "d8", "client": "codex", "mode": "read-only", "cwd": "/" });
    let run = text(&target.world.post(&zoe, "open_run", run).1["token"]);
    assert_eq!(target.world.post(&run, "list_agents", json!({ "team": "vault" })).0, 403);
}

#[test]
fn other_owner_and_their_agent_and_station_get_nothing() {
    let target = Target::new();
    let bob = target.bob();
    let zoe = text(&target.world.post(&bob, "issue_token", json!({ "name": "zoe" })).1["token"]);
    assert_none_succeeded(&target.try_all_operations(&zoe, &[]), Access::is_owner_only);
    assert_none_succeeded(&target.try_all_operations(&bob, &[]), |access| access == Access::Admin);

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
fn shared_team_gives_no_access_to_other_owners_data() {
    let target = Target::new();
    let (world, bob) = (&target.world, target.bob());
    let invite = world.post(&target.alice, "invite", json!({ "team": "vault" })).1;
    assert_eq!(world.post(&bob, "join_team", json!({ "invite": invite["invite"] })).0, 200);
    let zoe = text(
        &world.post(&bob, "issue_token", json!({ "name": "zoe", "team": "vault" })).1["token"],
    );
    // Registering moves zoe to one of bob's own teams, so it is tested last.
    assert_none_succeeded(
        &target.try_all_operations(&zoe, &[OpName::RegisterAgent]),
        Access::is_owner_only,
    );
    assert_eq!(
        world.post(&zoe, "register_agent", json!({ "name": "ann" })).1["error"],
        "name_taken"
    );

    // Every owner in a team may read its history, roster and tasks, and claim its tasks.
    let shared = "list_agents read_log search_log list_threads read_thread get_inbox task_list \
        get_task_board task_claim task_update leave_team";
    let shared: Vec<_> = shared.split(' ').map(|op| OpName::from_word(op).unwrap()).collect();
    assert_none_succeeded(&target.try_all_operations(&bob, &shared), |access| {
        access == Access::Admin
    });
}
