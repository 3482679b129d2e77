//! One turn: running the client, committing its work, and building the report for the hub.

use std::time::Duration;

use crewline_protocol::ops::{AwaitStop, EndTurn, FailureCause, ReportUsage, Turn, TurnEnding};
use crewline_protocol::{Code, Error, Result, limits};
use tokio::time::{sleep, timeout};

use super::execute::run_client;
use super::run::LONG_POLL_S;
use super::{Runner, activity};
use crate::client::headless::turn_log::{TokenUsage, TurnLog};
use crate::git::worktree::{CommitOutcome, Worktree, is_git_setting};
use crate::home::folder;
use crate::sys::process::{RUN_VAR, Tree};
use crate::util::{lock, now_ms};

const RETRY_DELAY: Duration = Duration::from_millis(500);
/// How long a commit may go on after its turn was told to stop.
const STOP_GRACE: Duration = Duration::from_secs(2);
const COMMIT_TIMEOUT: Duration = Duration::from_secs(120);

/// Runs a turn, and returns its result and usage for the hub.
pub async fn run(runner: &Runner, turn: &Turn) -> (EndTurn, Vec<ReportUsage>) {
    let mut log = TurnLog::default();
    let started_ms = now_ms();
    let running =
        activity::with_snapshots(runner, turn, Box::pin(run_client(runner, turn, &mut log)));
    let (ending, problem) = running.await.unwrap_or_else(|error| {
        let cause = format!("{}. {}", error.message, error.hint);
        log.failed(&cause);
        (TurnEnding::Failed, Some(cause))
    });
    activity::note_conversation(runner, turn, log.conversation.as_ref(), started_ms);
    let blocker = log.blocker.filter(|_| ending == TurnEnding::Failed);
    // Treat a conversation whose context is full as lost, so that the mail starts a new
    // conversation.
    let is_full = blocker.is_some_and(|it| it.cause == FailureCause::ContextFull);
    let ending = if is_full && turn.conversation.is_some() { TurnEnding::Lost } else { ending };
    let mut ended = EndTurn { blocker, ..ended(turn, ending, problem) };
    if let Some(worktree) = &runner.commits_to {
        match commit(runner, turn, worktree, ending == TurnEnding::Completed).await {
            Ok(work) => {
                (ended.committed, ended.diffstat) = (Some(work.is_new), Some(work.diffstat))
            }
            Err(error) => ended.commit_problem = Some(error.message),
        }
    }
    ended.origin = Some(folder::origin(&runner.binding.cwd)).filter(|it| it.check().is_ok());
    ended.output = log.output();
    let usage = usage_of(runner, turn, &log);
    ended.conversation = log.conversation.filter(|_| ending != TurnEnding::Lost);
    ended.last_message = log.last_message.map(truncate_to_body_limit);
    (ended, usage)
}

/// Commits the turn's work, with a time limit. Git can hang, as on a pipe named `.gitignore`, and
/// must not keep a turn from ending.
async fn commit(
    runner: &Runner,
    turn: &Turn,
    worktree: &Worktree,
    has_completed: bool,
) -> Result<CommitOutcome> {
    let missing = lock(&runner.inherited).missing();
    if let Some(name) = missing.iter().find(|name| is_git_setting(name)) {
        let cause =
            format!("{name}, which can name ignore rules, was lost when the daemon restarted");
        return Err(Error::new(Code::MissingAuthToken, cause));
    }
    let (mut vars, mark) = (lock(&runner.inherited).vars(), runner.mark());
    vars.insert(RUN_VAR.into(), mark.clone());
    let stopped = async {
        runner.shutdown.run_until_cancelled(wait_for_stop(runner, turn)).await;
        sleep(STOP_GRACE).await;
    };
    // The future outlives the `select!`, so that Git gets SIGTERM first and removes its lock.
    let mut committing = std::pin::pin!(worktree.commit(turn, has_completed, &vars));
    tokio::select! {
        work = &mut committing => return work,
        _ = timeout(COMMIT_TIMEOUT, stopped) => {}
    }
    Tree::marked(move |it| it == mark).end().await;
    Err(Error::new(Code::GitFailed, "git did not finish in time"))
}

pub fn ended(turn: &Turn, ending: TurnEnding, problem: Option<String>) -> EndTurn {
    EndTurn {
        turn: turn.id,
        ending,
        messages: turn.messages.iter().map(|message| message.id).collect(),
        conversation: None,
        last_message: None,
        problem,
        blocker: None,
        output: String::new(),
        diffstat: None,
        committed: None,
        commit_problem: None,
        origin: None,
    }
}

/// Returns when the hub says that the turn must stop. An unreachable hub does not stop the turn.
pub async fn wait_for_stop(runner: &Runner, turn: &Turn) {
    loop {
        let must_stop =
            match runner.ask(AwaitStop { turn: turn.id, wait_s: Some(LONG_POLL_S) }).await {
                // After a long outage the hub has closed the run. Reopen it to keep the turn's
                // work.
                Err(error) if error.code == Code::Unauthorized => {
                    runner.reopen(Some(turn)).await.map(|()| false)
                }
                order => order.map(|order| order.stop),
            };
        match must_stop {
            Ok(false) => {}
            Err(error) if error.is_transient() => sleep(RETRY_DELAY).await,
            _ => return,
        }
    }
}

/// Builds the turn's usage reports. A turn that reached its model but reported no usage gets one
/// report with unknown counts.
fn usage_of(runner: &Runner, turn: &Turn, log: &TurnLog) -> Vec<ReportUsage> {
    let Some(conversation) = &log.conversation else { return Vec::new() };
    let unknown = [TokenUsage::default()];
    let counts = if log.usage.is_empty() { &unknown[..] } else { &log.usage };
    let task =
        runner.lease.as_ref().map(|it| it.task.clone()).or(turn.task.map(|id| id.to_string()));
    let report = |(index, count): (usize, &TokenUsage)| ReportUsage {
        event_id: format!("{}-{index}", turn.id),
        conversation: conversation.clone(),
        model: count.model.clone().or(runner.binding.model.clone()),
        input_tokens: count.input,
        output_tokens: count.output,
        cached_tokens: count.cached,
        cost_usd: count.cost,
        task: task.clone(),
        phase: runner.binding.phase.map(|phase| phase.to_string()),
        turn: Some(turn.id.to_string()),
        cumulative: Some(count.is_cumulative),
        counter: count.model.clone(),
    };
    counts.iter().enumerate().map(report).collect()
}

fn truncate_to_body_limit(mut message: String) -> String {
    const NOTE: &str = "\n[Crewline cut this answer short at 1 MiB.]";
    if message.len() > limits::BODY_BYTES {
        message.truncate(limits::start_of(&message, limits::BODY_BYTES - NOTE.len()).len());
        message += NOTE;
    }
    message
}
