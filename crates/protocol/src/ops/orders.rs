//! The calls with which a station carries an order out.
//!
//! The hub stores each landing's progress. What may run, and where, stays on the station's machine.

use serde::{Deserialize, Serialize};

use super::{Evidence, LandingStage, LandingStatus, PermissionRequest, Verdict};
use crate::{AgentId, ClientId, LandingId, Name, TaskId};

crate::words! {
    pub enum OrderKind { Review = "review", Land = "land", Work = "work" }
}

crate::words! {
    pub enum Party { Author = "author", Reviewer = "reviewer" }
}

/// Creates an order's landings. If its authors are in an order of the same kind already, that one is
/// returned instead.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct OpenOrder {
    pub order: String,
    pub kind: OrderKind,
    /// For `review` and `land`: each author, with its target branch.
    pub authors: Vec<(String, String)>,
    /// For `work`: the tasks to add, or none for the team's open tasks.
    pub tasks: Vec<String>,
    /// For `work`: the target branch.
    pub into: String,
    /// The flags that a command needs to go on with this order, such as " --into release".
    pub flags: String,
    /// Whether an author's earlier verdict still counts.
    pub keeps_verdict: bool,
}

/// The part of a landing that its station decides.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct LandingProgress {
    pub stage: LandingStage,
    pub status: Option<LandingStatus>,
    pub reason: Option<String>,
    /// The commit for the target. It is saved before the branch moves.
    pub commit: Option<String>,
    /// The author's commit that `commit` was made from.
    pub authors_commit: Option<String>,
    pub rounds: Vec<LandingStatus>,
    pub is_checked: bool,
    pub warnings: Vec<String>,
    /// The subject and the body that the author has given for the commit message.
    pub subject: Option<String>,
    pub body: Option<String>,
}

/// Saves a landing's progress. A landing that has ended is returned unchanged.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct SaveLanding {
    pub id: LandingId,
    /// The revision that this follows. Repeating a call has no effect.
    pub revision: i64,
    pub progress: LandingProgress,
    pub evidence: Vec<Evidence>,
    pub request: Option<LandingRequest>,
}

/// A question that Crewline asks for a landing.
#[derive(Debug, Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LandingRequest {
    /// Gives the worker its task. A worker that has had the task before only runs again.
    Task {
        text: String,
    },
    Fix {
        text: String,
    },
    /// Asks the agent `name`, or else the reviewer that was started last.
    Review {
        text: String,
        name: Option<String>,
        change: ReviewedChange,
        counts: bool,
    },
}

/// What a verdict is about: the author's `commit`, which gave `tree` when merged into `base`.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct ReviewedChange {
    pub commit: String,
    pub base: String,
    pub tree: String,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Review {
    pub reviewer: Name,
    pub client: Option<ClientId>,
    pub change: ReviewedChange,
    pub verdict: Option<Verdict>,
    pub summary: String,
    pub findings: Vec<String>,
    /// Whether the verdict counts for landing. It does not if an agent chose who gives it, or
    /// files were left out.
    pub counts: bool,
    /// The findings have gone to the author, so the next review is a new one.
    pub is_sent_back: bool,
}

/// All that a station needs to carry on with a landing.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct LandingState {
    pub id: LandingId,
    pub revision: i64,
    pub progress: LandingProgress,
    pub task: Option<TaskId>,
    pub title: Option<String>,
    /// What the author was asked to do, in full.
    pub job: Option<String>,
    /// The author, unless there is none yet or it has been removed.
    pub author: Option<(AgentId, Name)>,
    pub client: Option<ClientId>,
    /// The reviewer that was started for the landing, until it has been removed.
    pub started_reviewer: Option<(AgentId, Name)>,
    pub review: Option<Review>,
}

/// Waits until the author or the reviewer has finished, or cannot.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AwaitLanding {
    pub id: LandingId,
    pub party: Party,
    pub wait_s: f64,
}

#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AwaitedLanding {
    pub state: LandingState,
    pub party: PartyState,
}

#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct PartyState {
    /// The agent is in a turn, or is about to be.
    pub is_busy: bool,
    /// Why the agent can take no turn, in words that follow its name.
    pub obstacle: Option<String>,
    /// The obstacle is a usage limit.
    pub is_limited: bool,
    pub limited_until: Option<jiff::Timestamp>,
    /// The agent has not completed a turn on the landing's latest question.
    pub is_unfinished: bool,
    pub answer: Option<String>,
    pub has_window: bool,
    /// The agent has other questions or tasks.
    pub has_other_work: bool,
}

/// Asks the owner for a permission, unless they have given it for this author, and waits.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct AwaitLandingApproval {
    pub id: LandingId,
    /// A random text, which a paired device's answer is signed for.
    pub request_id: String,
    pub request: PermissionRequest,
    pub wait_s: f64,
}
