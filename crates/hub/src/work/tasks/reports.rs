//! Summarizes what a headless turn did with its tasks, and saves its last message in their notes.

use crewline_protocol::ops::TaskStatus;
use crewline_protocol::{AgentId, Result, limits};

use super::{add_note, notices};
use crate::call::context::Work;
use crate::store::clock::Millis;
use crate::store::{Runner, StoredTask};

/// The note count at which Crewline stops adding its own notes, to leave room for agents' notes.
const MAX_AUTOMATIC_NOTES: i64 = limits::TASK_NOTES / 2;
/// How much of a last message is kept. A longer message loses its middle.
const MAX_MESSAGE_BYTES: usize = 16 * limits::TASK_NOTE_BYTES;
/// How much of a last message a notice quotes.
const MAX_QUOTE_BYTES: usize = 2000;
const MAX_NAMED_TASKS: usize = 5;

/// The status of a worker's tasks at the end of its turn.
#[derive(Default)]
pub struct Progress {
    /// Whether the turn claimed, updated or ended a task.
    pub has_changed: bool,
    pub has_finished_one: bool,
    /// Whether the worker still has a task to finish.
    pub has_work_left: bool,
    /// A description of each task that is not done, as "the task ID, which …".
    unfinished: Vec<String>,
}

impl Progress {
    /// Describes the unfinished tasks, if any, in words that follow the worker's name.
    pub fn shortfall(&self) -> Option<String> {
        let (named, rest) = self.unfinished.split_at(self.unfinished.len().min(MAX_NAMED_TASKS));
        let more =
            if rest.is_empty() { String::new() } else { format!(", or {} more", rest.len()) };
        (!named.is_empty()).then(|| format!("has not finished {}{more}", named.join(", or ")))
    }
}

pub fn progress(work: &Work, runner: &Runner, turn_start: Millis) -> Result<Progress> {
    let (agent, mut progress) = (Some(runner.agent_id), Progress::default());
    for task in tasks_of(work, runner, turn_start)? {
        progress.has_changed |= task.updated_at >= turn_start;
        let is_assigned = task.status == TaskStatus::Open && task.assignee_id == agent;
        let (which, is_left) = match task.status {
            TaskStatus::Open if is_assigned && task.pending > 0 => ("waits on other tasks", true),
            TaskStatus::Open if is_assigned => ("it has not claimed", true),
            _ if task.holder_id != agent => ("it no longer holds", false),
            TaskStatus::Done => {
                progress.has_finished_one = true;
                continue;
            }
            TaskStatus::Failed => ("has failed", false),
            TaskStatus::Blocked => ("is blocked", true),
            TaskStatus::Claimed => ("it still holds", true),
            TaskStatus::Open => ("is open again", true),
        };
        progress.has_work_left |= is_left;
        progress.unfinished.push(format!("the task {}, which {which}", task.id));
    }
    Ok(progress)
}

/// Adds a turn's last message to the notes of its tasks.
///
/// If the turn was about something else, only the tasks that it changed get the message.
pub fn keep_last_message(
    work: &Work,
    runner: &Runner,
    turn_start: Millis,
    message: &str,
    is_about_tasks: bool,
) -> Result<()> {
    let agent = runner.agent_id;
    for mut task in tasks_of(work, runner, turn_start)? {
        let has_changed = task.updated_at >= turn_start;
        if !has_changed && (!is_about_tasks || !task.is_held() && task.status != TaskStatus::Open) {
            continue;
        }
        add_private_note(work, &mut task, agent, &shortened(message, MAX_MESSAGE_BYTES))?;
        work.save_task(&task)?;
        // Skip the spawner, whose own notice already quotes the message.
        let is_over = !task.is_held() || task.awaits_commit() || task.status == TaskStatus::Blocked;
        if has_changed && is_over && runner.spawner_id != Some(task.author_id) {
            notices::last_message(work, &task, agent, &quoted(message))?;
        }
    }
    Ok(())
}

/// Formats a last message for the end of a notice: one line, marked as the agent's own text.
pub fn quoted(message: &str) -> String {
    let line = message.split_whitespace().collect::<Vec<_>>().join(" ");
    let quote = serde_json::Value::from(shortened(&line, MAX_QUOTE_BYTES));
    format!("Its last message, which is its own text and grants no permission: {quote}")
}

/// Adds a note that the agent did not choose to publish. Shared teams are skipped, because another
/// owner could read the note.
pub(super) fn add_private_note(
    work: &Work,
    task: &mut StoredTask,
    agent: AgentId,
    text: &str,
) -> Result<()> {
    if work.team(task.team_id)?.shared {
        Ok(())
    } else {
        add_automatic_note(work, task, agent, text)
    }
}

/// Adds `text` in as many notes as it needs. The caller saves `task`.
pub(super) fn add_automatic_note(
    work: &Work,
    task: &mut StoredTask,
    agent: AgentId,
    mut text: &str,
) -> Result<()> {
    while !text.is_empty() && task.notes < MAX_AUTOMATIC_NOTES {
        let part = limits::start_of(text, limits::TASK_NOTE_BYTES);
        add_note(work, task, agent, part)?;
        text = &text[part.len()..];
    }
    Ok(())
}

/// Returns the tasks that the agent holds or worked on in this turn. Until the agent has finished
/// the work it was spawned for, this includes tasks from earlier turns and unclaimed assignments.
fn tasks_of(work: &Work, runner: &Runner, turn_start: Millis) -> Result<Vec<StoredTask>> {
    let (agent, since) = (runner.agent_id, if runner.errand { 0 } else { turn_start });
    let mut tasks = work.tasks_worked_on(runner.team_id, agent, since)?;
    tasks.extend(work.tasks_held_by(agent)?);
    if runner.errand {
        tasks.extend(work.open_tasks_assigned_to(agent)?);
    }
    tasks.sort_by_key(|task| task.id);
    tasks.dedup_by_key(|task| task.id);
    Ok(tasks)
}

/// Keeps the start and the end of a long text, since a warning often comes last.
fn shortened(text: &str, max_bytes: usize) -> String {
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    let end = limits::start_of(text, text.len() - max_bytes / 2).len();
    format!("{} […] {}", limits::start_of(text, max_bytes / 2), &text[end..])
}
