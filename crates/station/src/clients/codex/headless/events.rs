//! Reading an app-server's notifications and requests into a turn's log.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use crewline_protocol::ops::PermissionRequest;
use serde_json::{Value, json};

use crate::client::headless::approvals::other_fields;
use crate::client::headless::rpc::{Handler, Reply};
use crate::client::headless::turn_log::{TokenUsage, TurnLog, items, text};
use crate::clients::codex::blockers::{in_turn_error, reset_time};

/// What a command prints when the sandbox stops it, on Linux and on macOS.
const SANDBOX_ERRORS: [&str; 2] = ["Read-only file system", "Operation not permitted"];

#[derive(Default)]
pub struct Events {
    /// The turn's thread. Subagents have threads of their own.
    pub thread: String,
    pub model: Option<String>,
    /// The file in which Codex records the turn's thread.
    pub rollout: PathBuf,
    pub has_ended: bool,
    /// The agent's folder.
    pub cwd: PathBuf,
    /// The changes of each patch that has not ended, by its item's id.
    patches: HashMap<String, Value>,
    /// The items that asked for a permission. Their decisions have been logged.
    asked: HashSet<String>,
    has_started: bool,
    resets_at: Option<i64>,
    /// Each thread's last reported total usage. It is used to skip duplicate reports.
    totals: HashMap<String, Value>,
}

impl Handler for Events {
    fn notification(&mut self, method: &str, params: &Value, log: &mut TurnLog) {
        let thread = text(&params["threadId"]);
        match method {
            "thread/tokenUsage/updated" => self.count(thread, &params["tokenUsage"], log),
            "account/rateLimits/updated" => self.resets_at = reset_time(&params["rateLimits"]),
            "item/started" if params["item"]["type"] == "fileChange" => {
                self.patches
                    .insert(text(&params["item"]["id"]).into(), params["item"]["changes"].clone());
            }
            _ if thread != self.thread => {}
            "turn/started" => self.has_started = true,
            "item/started" if params["item"]["type"] == "commandExecution" => {
                log.called("shell", &params["item"]["command"])
            }
            "item/completed" => {
                let id = text(&params["item"]["id"]);
                self.patches.remove(id);
                if !(self.asked.remove(id) && params["item"]["status"] == "declined") {
                    item(&params["item"], log);
                }
            }
            // These include reconnection attempts, which can go on forever.
            "error" => log.diagnostic(text(&params["error"]["message"])),
            "turn/completed" => {
                let turn = &params["turn"];
                (self.has_ended, log.has_succeeded) = (true, turn["status"] == "completed");
                if !log.has_succeeded {
                    log.blocker = in_turn_error(&turn["error"], self.resets_at);
                    log.failed(turn["error"]["message"].as_str().unwrap_or(text(&turn["status"])));
                }
            }
            _ => {}
        }
    }

    fn request(&mut self, method: &str, params: &Value, log: &mut TurnLog) -> Option<Reply> {
        let as_text = |value: &Value| value.as_str().map(str::to_owned);
        let mut request =
            PermissionRequest { reason: as_text(&params["reason"]), ..Default::default() };
        let (mut if_approved, mut otherwise) =
            (json!({ "decision": "accept" }), json!({ "decision": "decline" }));
        match method {
            "item/commandExecution/requestApproval" => {
                let wider = json!({ "folder": params["cwd"], "network": params["networkApprovalContext"], "permissions": params["additionalPermissions"] });
                let is_in_own_folder = Path::new(text(&params["cwd"])) == self.cwd;
                (request.tool, request.command) = ("shell".into(), as_text(&params["command"]));
                request.details =
                    other_fields(&wider, if is_in_own_folder { &["folder"] } else { &[] });
            }
            "item/fileChange/requestApproval" => {
                // The request has no paths. A patch that cannot be shown is declined.
                let Some(changes) = self.patches.remove(text(&params["itemId"])) else {
                    log.denied("apply_patch");
                    return Some(Reply::Now(otherwise));
                };
                let changes = items(&changes).iter();
                request.tool = "apply_patch".into();
                request.paths = changes.clone().filter_map(|it| as_text(&it["path"])).collect();
                request.details =
                    Some(Vec::from_iter(changes.filter_map(|it| other_fields(it, &[]))).join("\n"));
            }
            "item/permissions/requestApproval" => {
                request.tool = "permissions for the rest of this turn".into();
                request.details = other_fields(&params["permissions"], &[]);
                if_approved = json!({ "permissions": params["permissions"], "scope": "turn" });
                otherwise = json!({ "permissions": {} });
            }
            "mcpServer/elicitation/request" => {
                log.denied(text(&params["message"]));
                return Some(Reply::Now(json!({ "action": "decline" })));
            }
            "item/tool/requestUserInput" => return Some(Reply::Now(json!({ "answers": {} }))),
            _ => return None,
        }
        self.asked.insert(text(&params["itemId"]).into());
        Some(Reply::Ask { request, if_approved, otherwise })
    }
}

impl Events {
    /// Adds one request's usage to the log. The thread's total is not used, because a full context
    /// resets it to zero.
    fn count(&mut self, thread: &str, usage: &Value, log: &mut TurnLog) {
        let earlier = self.totals.insert(thread.to_owned(), usage["total"].clone());
        if !self.has_started || earlier.as_ref() == Some(&usage["total"]) {
            return;
        }
        let so_far = log.usage.pop().unwrap_or_default();
        let add = |sum: Option<i64>, field: &str| {
            sum.into_iter().chain(usage["last"][field].as_i64()).reduce(i64::saturating_add)
        };
        log.usage.push(TokenUsage {
            model: self.model.clone(),
            input: add(so_far.input, "inputTokens"),
            output: add(so_far.output, "outputTokens"),
            cached: add(so_far.cached, "cachedInputTokens"),
            ..so_far
        });
    }
}

fn item(item: &Value, log: &mut TurnLog) {
    let status = text(&item["status"]);
    match text(&item["type"]) {
        "agentMessage" => log.said(text(&item["text"])),
        "commandExecution" => {
            let mut printed = text(&item["aggregatedOutput"]).lines();
            match printed.find(|line| SANDBOX_ERRORS.iter().any(|sign| line.contains(sign))) {
                _ if item["exitCode"] == 0 => log.tool_worked(),
                Some(line) => log.denied(line),
                None if status == "declined" => {}
                None => log.tool_failed(&format!("it exited with {}", item["exitCode"])),
            }
        }
        "fileChange" => {
            let paths: Vec<_> =
                items(&item["changes"]).iter().map(|it| text(&it["path"])).collect();
            log.called("apply_patch", &paths.join(" ").into());
            match status {
                "completed" => log.tool_worked(),
                "declined" => log.denied(&format!("apply_patch {}", paths.join(" "))),
                _ => log.tool_failed("the patch was not applied"),
            }
        }
        "mcpToolCall" => {
            log.called(text(&item["tool"]), &item["arguments"]);
            match text(&item["error"]["message"]) {
                _ if status == "completed" => log.tool_worked(),
                why if why.contains("approval") => log.denied(why),
                why => log.tool_failed(why),
            }
        }
        "webSearch" => log.called("web_search", &item["query"]),
        _ => {}
    }
}

/// Logs the latest turn's calls that the sandbox stopped immediately. Codex reports no item for
/// those.
pub fn read_denials(rollout: &Path, log: &mut TurnLog) {
    let rows = crate::sys::files::last_json_rows(rollout);
    let turn =
        rows.rsplit(|row| row["payload"]["type"] == "task_started").next().unwrap_or_default();
    for output in turn.iter().map(|row| row["payload"]["output"].to_string()) {
        let is_a_denial = |line: &&str| {
            line.starts_with("patch rejected") && !line.contains("by user")
                || SANDBOX_ERRORS.iter().any(|it| line.contains(it))
        };
        let denial = output.trim_matches('"').split("\\n").find(is_a_denial);
        let has_failed = output.starts_with("\"patch rejected")
            || output.contains("exited with code") && !output.contains("exited with code 0");
        if let Some(denial) = denial.filter(|it| has_failed && !log.output().contains(it)) {
            log.denied(denial);
        }
    }
}

/// Reads a line of the app-server's log. A call that is refused outright appears nowhere else.
pub fn read_log(line: &str, log: &mut TurnLog) {
    let is_a_denial = |why: &str| {
        ["rejected", "approval policy", "sandbox"].iter().any(|sign| why.contains(sign))
    };
    match line.split_once("router: error=").map(|it| it.1) {
        // Crewline's own refusal, which has been logged with what was refused.
        Some(why) if why.contains("rejected by user") => {}
        Some(why) if is_a_denial(why) => log.denied(why),
        _ => log.diagnostic(line),
    }
}
