//! Hermes, over the Agent Client Protocol, since its command line takes a prompt only as an argument.

pub mod install;

use crewline_protocol::{Result, limits};
use serde_json::{Value, json};

use crate::headless::account::{Account, Count, text};
use crate::headless::adapter::{
    Adapter, Command, Input, Launch, Probe, Reader, Setting, TurnSetting, owned,
};
use crate::headless::environment::{BRIDGE_VARS, PROVIDERS};

pub const ADAPTER: Adapter = Adapter {
    always_writes: Some(
        "it runs most commands without asking, and its file tools cannot be had for reading alone",
    ),
    can_confine: false,
    runs_elsewhere: false,
    expands_mentions: false,
    vars: |_| owned(&[PROVIDERS, &["HERMES_HOME", "HERMES_INFERENCE_*", "NOUS_*"]].concat()),
    turn,
    window: Some(window),
    probe: Probe::Help,
};

const METHOD_NOT_FOUND: i32 = -32601;

fn window(setting: &Setting) -> Result<Command> {
    let mut command = Command::default();
    command
        .args(["chat"])
        .option("--resume", setting.conversation)
        .option("--model", setting.binding.model.as_deref());
    Ok(command)
}

fn turn(setting: &Setting, turn: &TurnSetting) -> Result<Launch> {
    let passed = BRIDGE_VARS
        .iter()
        .filter_map(|name| Some(json!({ "name": name, "value": setting.vars.get(*name)? })));
    let bridge = json!({ "name": "crewline", "command": turn.bridge(), "args": ["mcp"], "env": passed.collect::<Vec<_>>() });
    let place = json!({ "cwd": setting.binding.cwd, "mcpServers": [bridge] });
    let opening = if setting.conversation.is_some() { "session/load" } else { "session/new" };
    // Edits in its folder are then made unasked.
    let mut steps =
        vec![(opening, place), ("session/set_mode", json!({ "modeId": "accept_edits" }))];
    steps.extend(
        setting
            .binding
            .model
            .iter()
            .map(|model| ("session/set_model", json!({ "modelId": model }))),
    );
    steps.push((PROMPT, json!({ "prompt": [{ "type": "text", "text": turn.prompt }] })));
    steps.reverse();

    let mut command = Command::default();
    command.args(["acp"]);
    let hello = request("initialize", json!({ "protocolVersion": 1, "clientCapabilities": {} }));
    let session = setting.conversation.map(str::to_owned);
    let reader = Box::new(Dialogue { steps, session, ..Dialogue::default() });
    Ok(Launch { command, input: Input::Dialogue(hello), reader })
}

const PROMPT: &str = "session/prompt";

/// Each is made once, so its method serves as its id.
fn request(method: &str, params: Value) -> Value {
    json!({ "jsonrpc": "2.0", "id": method, "method": method, "params": params })
}

#[derive(Default)]
struct Dialogue {
    /// The requests that are yet to be made, the next last.
    steps: Vec<(&'static str, Value)>,
    session: Option<String>,
    model: Option<String>,
    /// What the model has said since its last call.
    saying: String,
    is_denied: bool,
}

impl Reader for Dialogue {
    fn event(&mut self, event: &Value, account: &mut Account) {
        let (id, params) = (&event["id"], &event["params"]);
        match event["method"].as_str() {
            None => self.answered(text(id), event, account),
            // Loading a session plays its history again.
            Some("session/update") if self.steps.is_empty() => {
                self.update(&params["update"], account)
            }
            Some("session/request_permission") => {
                account.denied(text(&params["toolCall"]["title"]));
                self.is_denied = true;
                let result = json!({ "outcome": { "outcome": "cancelled" } });
                account.to_say.push(Some(json!({ "jsonrpc": "2.0", "id": id, "result": result })));
            }
            Some(_) if !id.is_null() => {
                let error = json!({ "code": METHOD_NOT_FOUND, "message": "not supported" });
                account.to_say.push(Some(json!({ "jsonrpc": "2.0", "id": id, "error": error })));
            }
            Some(_) => {}
        }
    }

    fn complaint(&mut self, line: &str, account: &mut Account) {
        // Its log, which quotes the prompt.
        if !line.contains("[INFO]") {
            account.complained(line);
        }
    }
}

impl Dialogue {
    fn answered(&mut self, method: &str, answer: &Value, account: &mut Account) {
        let result = &answer["result"];
        account.is_lost = method == "session/load"
            && result.as_object().is_none_or(|it| it.is_empty())
            && answer["error"].is_null();
        if answer["error"].is_object() {
            let error = &answer["error"];
            account.failed(&format!(
                "{method}: {} {}",
                text(&error["message"]),
                text(&error["data"]["details"])
            ));
        } else if method == PROMPT {
            self.prompt_ended(result, account);
        }
        self.session = result["sessionId"].as_str().map(str::to_owned).or(self.session.take());
        self.model =
            result["models"]["currentModelId"].as_str().map(str::to_owned).or(self.model.take());
        let is_well = !account.is_lost && account.failure.is_none();
        let next = self.steps.pop().filter(|_| is_well).map(|(method, mut params)| {
            if let Some(session) = &self.session {
                params["sessionId"] = session.as_str().into();
            }
            self.model = params["modelId"].as_str().map(str::to_owned).or(self.model.take());
            request(method, params)
        });
        account.to_say.push(next);
    }

    fn update(&mut self, update: &Value, account: &mut Account) {
        // Compressing a conversation can move it to a new session.
        let now = update["_meta"]["hermes"]["sessionProvenance"]["currentHermesSessionId"].as_str();
        self.session = now.map(str::to_owned).or(self.session.take());
        match text(&update["sessionUpdate"]) {
            "agent_message_chunk" if self.saying.len() <= limits::BODY_BYTES => {
                self.saying += text(&update["content"]["text"])
            }
            "tool_call" => {
                account.said(&std::mem::take(&mut self.saying));
                account.called(text(&update["title"]), &update["rawInput"]);
            }
            "tool_call_update"
                if !std::mem::take(&mut self.is_denied) && update["status"] == "completed" =>
            {
                account.tool_worked()
            }
            _ if now.is_none() => return,
            _ => {}
        }
        account.conversation.clone_from(&self.session);
    }

    fn prompt_ended(&mut self, result: &Value, account: &mut Account) {
        let (said, used) = (std::mem::take(&mut self.saying), &result["usage"]);
        account.conversation.clone_from(&self.session);
        // When its API fails it ends the turn as usual, with the error as its message and no usage.
        account.has_succeeded = result["stopReason"] == "end_turn" && used.is_object();
        match said.trim() {
            // It parts a message from the tool calls before it with blank lines.
            answer if account.has_succeeded => account.said(answer),
            "" => account.failed(
                &account.with_complaint(&format!("it stopped ({})", text(&result["stopReason"]))),
            ),
            error => account.failed(error),
        }
        account.usage.extend(used.is_object().then(|| Count {
            model: self.model.clone(),
            input: used["inputTokens"].as_i64(),
            output: used["outputTokens"].as_i64(),
            cached: used["cachedReadTokens"].as_i64(),
            ..Count::default()
        }));
    }
}
