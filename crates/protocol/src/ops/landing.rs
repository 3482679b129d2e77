//! Reviewing an agent's changes and landing them on a branch.
//!
//! A call of `review`, `land` or `work` is an *order*. It has one *landing* for each agent or task.

use jiff::Timestamp;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

use super::{ChangedFiles, Used, is_false, none_if_blank};
use crate::{ClientId, LandingId, Name, TaskId};

/// The `tool` of an approval that a landing asks for.
pub const LAND_TOOL: &str = "land";

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct GetDiff {
    pub name: String,
    /// Only count each file's changed lines
    pub stat: Option<bool>,
    /// Where to resume
    pub offset: Option<usize>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Diff {
    /// The commit that the changes are compared with.
    pub base: String,
    /// The patch or, with `stat`, the counts.
    pub diff: String,
    /// With `stat`, the names of the first files, and how many there are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changed: Option<ChangedFiles>,
    /// A phrase for each kind of file that is not shown.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub left_out: Vec<String>,
    /// The offset of the rest, if `diff` was truncated.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub next_offset: Option<usize>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct RequestReview {
    pub name: String,
    /// A client to start, or an agent to ask
    #[serde(default, deserialize_with = "none_if_blank")]
    pub by: Option<String>,
    /// How long to wait for the result; 45 by default
    pub timeout_s: Option<f64>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct Land {
    /// An agent in a worktree. The owner can give several, with commas
    pub name: String,
    #[serde(flatten)]
    pub options: LandOptions,
    /// How long to wait for the result; 45 by default
    pub timeout_s: Option<f64>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct LandOptions {
    /// The branch; by default the one that the work started from
    #[serde(default, deserialize_with = "none_if_blank")]
    pub into: Option<String>,
    /// Keep the agent and its worktree afterwards
    pub keep: Option<bool>,
    /// How many times to send the work back; 3 by default
    pub rounds: Option<u32>,
    /// For the owner: the reviewer, as a client to start or an agent to ask
    #[serde(default, deserialize_with = "none_if_blank")]
    pub by: Option<String>,
    /// For the owner: land with no review
    pub no_review: Option<bool>,
    /// For the owner: a command to run in place of the project's check
    #[serde(default, deserialize_with = "none_if_blank")]
    pub check: Option<String>,
    /// For the owner: land with no check
    pub no_check: Option<bool>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct StartWork {
    /// Tasks to add, each a title with any detail on further lines. By default, the team's open tasks
    pub tasks: Option<Vec<String>>,
    /// The clients to use; the setting workWith by default
    pub with: Option<Vec<String>>,
    /// How many tasks to work on at once; 3 by default
    pub jobs: Option<u32>,
    /// Stop once each task is checked and reviewed
    pub no_land: Option<bool>,
    #[serde(flatten)]
    pub options: LandOptions,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct ListLandings {
    /// By default, the team's orders that are under way
    pub orders: Option<Vec<String>>,
    /// The `version` of an earlier result. The wait ends when that changes
    pub after: Option<String>,
    /// How long to wait for a change or, without `after`, for the end
    pub wait_s: Option<f64>,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct StopLandings {
    /// By default, the team's orders that are under way
    pub orders: Option<Vec<String>>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Landings {
    pub results: Vec<Landing>,
    pub orders: Vec<String>,
    /// Every landing has ended.
    pub is_over: bool,
    pub version: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hint: Option<String>,
}

#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Landing {
    pub id: LandingId,
    /// The author. Null for a task that has had no worker.
    pub agent: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client: Option<ClientId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<TaskId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// The target branch. Empty for a review of changes in the main checkout, which cannot land.
    pub into: String,
    pub stage: LandingStage,
    /// Null until the result is known.
    pub status: Option<LandingStatus>,
    /// The commit that was put on the branch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// The author's commit that has passed, if it only waits to be landed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub ready_commit: Option<String>,
    /// Why the work did not land, and what to do next.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The cause of each time that the work went back to its author.
    pub rounds: Vec<LandingStatus>,
    /// The latest tree has passed the check.
    pub is_checked: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reviewer: Option<Name>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reviewer_client: Option<ClientId>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub verdict: Option<Verdict>,
    /// The reviewer's summary.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub summary: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub findings: Vec<String>,
    /// Changes that could weaken the check, and anything that cleaning up has kept.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub warnings: Vec<String>,
    /// The unfinished tasks that this task depends on.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub waiting_on: Vec<TaskId>,
    /// Why a task that has not started never will.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub obstacle: Option<String>,
    /// The landing or its author waits for `crewline approve`.
    #[serde(default, skip_serializing_if = "is_false")]
    pub needs_approval: bool,
    /// At the end: what the workers and reviewers that were started for it have used.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Used>,
}

crate::words! {
    #[derive(Default)]
    pub enum LandingStage {
        /// It waits for its dependencies, or for one of `jobs`.
        #[default]
        Waiting = "waiting",
        /// Its worker is being started.
        Starting = "starting",
        Working = "working",
        /// It waits for its turn in the merge queue.
        Queued = "queued",
        Checking = "checking",
        Reviewing = "reviewing",
        /// It has gone back to its author.
        Fixing = "fixing",
        Landing = "landing",
        Cleaning = "cleaning",
        Done = "done",
    }
}

crate::words! {
    pub enum LandingStatus {
        Landed = "landed",
        /// The work has passed all that was asked for, and was not to be landed.
        Ready = "ready",
        NoChanges = "no_changes",
        CheckFailed = "check_failed",
        Conflict = "conflict",
        ChangesRequested = "changes_requested",
        ReviewUnavailable = "review_unavailable",
        /// Something needs the owner.
        Blocked = "blocked",
    }
}

impl LandingStatus {
    pub const fn is_success(self) -> bool {
        matches!(self, Self::Landed | Self::Ready)
    }
}

crate::words! {
    pub enum Verdict { Approve = "approve", Changes = "changes" }
}

#[derive(Debug, Clone, Default, Serialize, Deserialize, JsonSchema)]
pub struct SubmitReview {
    /// approve or changes
    pub verdict: String,
    pub summary: String,
    /// What must change, each with its file and line
    #[serde(default, deserialize_with = "findings")]
    pub findings: Option<Vec<String>>,
}

/// Reads findings in any shape. Models also send one text, or a list of objects.
fn findings<'de, D: Deserializer<'de>>(input: D) -> Result<Option<Vec<String>>, D::Error> {
    let items = match Value::deserialize(input)? {
        Value::Null => return Ok(None),
        Value::Array(items) => items,
        one => vec![one],
    };
    let texts = items.iter().map(|it| it.as_str().map_or_else(|| it.to_string(), str::to_owned));
    Ok(Some(texts.filter(|text| !text.trim().is_empty()).collect()))
}

/// The record of one command that a landing ran, or of one verdict.
#[derive(Debug, Clone, Serialize, Deserialize, JsonSchema)]
pub struct Evidence {
    pub kind: EvidenceKind,
    #[schemars(schema_with = "crate::schema::time")]
    pub at: Timestamp,
    /// The Git tree that was tested or reviewed.
    pub tree: String,
    pub passed: bool,
    /// How it ended, such as "passed", "failed (exit status: 1)" or a verdict.
    pub result: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reviewer: Option<Name>,
    /// The end of the command's output, or the reviewer's summary and findings.
    pub output: String,
}

crate::words! {
    pub enum EvidenceKind { Setup = "setup", Hook = "hook", Check = "check", Review = "review" }
}
