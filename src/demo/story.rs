//! The demo's script: the agents fix a retry loop, review the fix, and ask whether to release it.

use crewline_protocol::ops::OpName;
use crewline_protocol::{Code, Result};
use serde_json::{Value, json};

use super::{ScriptedTurn, call};
use crate::client::Client;

pub const CAST: [(&str, &str); 3] =
    [("planner", "lead"), ("builder", "engineer"), ("reviewer", "qa")];

const BRIEF: &str = "Uploads hammer the server when it is down. Plan a fix, and have it reviewed.";

/// The tasks and their assignees. Each task depends on the one before.
const TASKS: [(&str, &str); 4] = [
    ("Reproduce the retry storm", "builder"),
    ("Back off between retries", "builder"),
    ("Check the release notes", "reviewer"),
    ("Release 1.4.1", "planner"),
];

const CHANGE: &str = "Please review this. Retries now back off, with jitter.

```diff
--- a/src/upload.rs
+++ b/src/upload.rs
@@ -41,5 +41,7 @@ async fn upload(file: &File) -> Result<()> {
-    while send(file).await.is_err() {}
+    for attempt in 0..MAX_ATTEMPTS {
+        if send(file).await.is_ok() { return Ok(()) }
+        sleep(jitter(INITIAL_BACKOFF * 2u32.pow(attempt))).await;
+    }
```";

const REVIEW: &str = "**Approved**, with two notes:

1. The pause is unbounded if `MAX_ATTEMPTS` grows. Cap it at 30 s.
2. A `413` will never succeed, so do not retry it.

Neither blocks the release.";

const QUESTION: &str = "The fix is reviewed and the tests pass. **May I release 1.4.1?**";

pub async fn begin(owner: &Client) -> Result<()> {
    call(owner, OpName::SetBudget, json!({ "tokens": 200_000 })).await?;
    call(owner, OpName::SetBudget, json!({ "agent": "builder", "tokens": 60_000 })).await?;
    call(owner, OpName::Talk, json!({ "to": "planner", "body": BRIEF, "timeout_s": 0 }))
        .await
        .map(drop)
}

/// Plays one turn and returns its final message.
pub(super) async fn turn(it: &ScriptedTurn<'_>) -> Result<String> {
    let has = |body: &str| it.turn.messages.iter().any(|message| message.body == body);
    let is_answered =
        it.turn.messages.iter().any(|it| it.from.as_str() == "human" && it.reply_to.is_some());
    if has(BRIEF) && it.crew.channel.borrow().is_null() {
        return plan(it).await;
    }
    if has(CHANGE) {
        it.step("Reading the diff").await?;
        it.step("Running the upload tests").await?;
        return Ok(REVIEW.into());
    }
    it.step("Reading my mail").await?;
    let tasks = it.call(OpName::TaskList, json!({})).await?;
    let is_mine = |task: &&Value| {
        let is_open = task["status"] != "done" && task["waiting_on"].is_null();
        // Match on the script's assignee, because a stopped agent's task has no holder and must be
        // resumed.
        is_open
            && TASKS.contains(&(task["title"].as_str().unwrap_or_default(), it.turn.name.as_str()))
    };
    if let Some(task) = tasks["tasks"].as_array().into_iter().flatten().find(is_mine) {
        work(it, task, is_answered).await?;
    }
    Ok(format!("I am {}, and only a script. A real agent would act on that.", it.turn.name))
}

async fn plan(it: &ScriptedTurn<'_>) -> Result<String> {
    it.step("Splitting the work into tasks").await?;
    let channel = json!({ "slug": "retries", "workers": ["builder", "reviewer"] });
    it.crew.channel.replace(it.call(OpName::OpenChannel, channel).await?);
    let mut before = Vec::new();
    for (title, assignee) in TASKS {
        let task = json!({ "title": title, "assignee": assignee, "depends_on": before });
        before = vec![it.call(OpName::TaskAdd, task).await?["id"].take()];
    }
    Ok("I have made four tasks. builder starts, and I will ask you before anything is released."
        .into())
}

async fn work(it: &ScriptedTurn<'_>, task: &Value, is_answered: bool) -> Result<()> {
    let (id, title) = (&task["id"], task["title"].as_str().unwrap_or_default());
    let is_new = task["status"] == "open";
    let lease = match is_new {
        true => it.call(OpName::TaskClaim, json!({ "id": id, "lease_s": 86_400 })).await?["lease"]
            .take(),
        false => task["lease"].clone(),
    };
    let update = |status: &str, note: &str| {
        it.call(
            OpName::TaskUpdate,
            json!({ "id": id, "lease": lease, "status": status, "note": note }),
        )
    };
    it.step(&format!("Working on: {title}")).await?;
    let note = match TASKS.iter().position(|task| task.0 == title) {
        Some(0) => {
            it.step("cargo test upload -- 1 failed").await?;
            it.report("milestone", "Reproduced: 4,000 requests a second").await?;
            "A test now shows it."
        }
        Some(1) => {
            it.step("Editing src/upload.rs").await?;
            it.step("Asking reviewer").await?;
            it.call(OpName::Talk, json!({ "to": "reviewer", "body": CHANGE, "timeout_s": 20 }))
                .await?;
            it.step("cargo test -- all passed").await?;
            it.report("done", "Fixed and reviewed").await?;
            "Reviewed, with two notes for later."
        }
        Some(2) => {
            it.report("done", "The notes are right").await?;
            "They name the change."
        }
        _ if is_new => {
            it.call(OpName::Talk, json!({ "to": "human", "body": QUESTION, "timeout_s": 0 }))
                .await?;
            return update("blocked", "Waiting for your approval.").await.map(drop);
        }
        _ if !is_answered => return Ok(()),
        _ => {
            let told = "Thank you. A script cannot tell yes from no, so I have closed the task. \
                 That is the demo.";
            it.call(OpName::SendMessage, json!({ "to": "human", "body": told })).await?;
            "The person has answered."
        }
    };
    match update("done", note).await {
        // The user has taken the task back in the dashboard.
        Err(error) if error.code == Code::StaleLease => Ok(()),
        updated => updated.map(drop),
    }
}
