//! `crewline task`: adds, claims, updates and lists tasks.

use std::path::PathBuf;
use std::time::Duration;

use crewline_protocol::ops::{
    Evidence, ListAgents, Task, TaskAdd, TaskClaim, TaskEdit, TaskList, TaskStatus, TaskUpdate,
};
use crewline_protocol::{Code, Error, Result, first_words, limits};
use jiff::Timestamp;

use crate::client::Client;
use crate::input::{duration, read_optional_text};
use crate::output::{
    ACTIVE, BOLD, Cell, DIM, GOOD, Output, PLAIN, WARNING, ago, inert, listed, local_time,
};

/// Share work out as tasks, each held by one agent at a time
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline task add \"Write the migration\" --assignee codex
  crewline task add \"Review it\" --depends-on ID
  crewline task claim
  crewline task done ID --note \"Merged\"")]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Add a task, and print its id
    Add {
        /// One line, up to 200 characters
        title: String,
        /// What is to be done, or - to read standard input
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        detail: Option<String>,
        /// Read the detail from a file
        #[arg(long, value_name = "PATH", conflicts_with = "detail")]
        file: Option<PathBuf>,
        /// A task that must be done first
        #[arg(long, visible_alias = "after", value_name = "ID", value_delimiter = ',')]
        depends_on: Vec<String>,
        /// The only agent that may claim it, which is woken
        #[arg(long, value_name = "NAME")]
        assignee: Option<String>,
    },
    /// Take a task, or the next ready one; exit 3 if there is none
    Claim {
        /// The task's id
        id: Option<String>,
        /// How long you can be idle without losing the task [default: 10m]
        #[arg(long, value_name = "DURATION", value_parser = duration)]
        lease: Option<Duration>,
    },
    /// Mark a task that you hold done. A person can also do so for an open task
    Done {
        /// The task's id
        // A blank id would mean the next ready task.
        #[arg(value_parser = |id: &str| if id.trim().is_empty() { Err("it cannot be blank") } else { Ok(id.to_owned()) })]
        id: String,
        /// A note for the task's author
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        note: Option<String>,
    },
    /// Finish, block, give up or add a note to a task that you hold
    Update {
        /// The task's id
        id: String,
        /// The number that `claim` gave
        #[arg(long, value_name = "N")]
        lease: i64,
        /// done, failed, blocked, claimed (no longer blocked) or open (give it up)
        #[arg(long)]
        status: Option<String>,
        /// A note, which its next holder sees too
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        note: Option<String>,
    },
    /// Show the team's tasks
    #[command(visible_alias = "ls")]
    List {
        /// Show only this task, with its detail, notes, checks and verdicts
        #[arg(conflicts_with_all = ["status", "skip"])]
        id: Option<String>,
        /// open, claimed, blocked, done or failed
        #[arg(long)]
        status: Option<String>,
        /// Skip this many tasks
        #[arg(long, value_name = "N")]
        skip: Option<u32>,
    },
    /// Show one task, with its detail, notes, checks and verdicts
    Show {
        /// The task's id
        id: String,
    },
    /// Change a task of your own, held or not
    Edit {
        /// The task's id
        id: String,
        /// Replace its dependencies; '' clears them
        #[arg(long, visible_alias = "after", value_name = "ID", value_delimiter = ',')]
        depends_on: Option<Vec<String>>,
        /// The only agent that may claim it; '' lets anyone
        #[arg(long, value_name = "NAME")]
        assignee: Option<String>,
        /// open takes it from its holder, or retries it; failed cancels it
        #[arg(long)]
        status: Option<String>,
        /// A note, which its next holder sees too
        #[arg(long, value_name = "TEXT", allow_hyphen_values = true)]
        note: Option<String>,
    },
}

pub async fn run(args: Args, client: &Client, output: &Output) -> Result<()> {
    match args.action.unwrap_or(Action::List { id: None, status: None, skip: None }) {
        Action::Add { title, detail, file, depends_on, assignee } => {
            let (detail, depends_on) = (read_optional_text(detail, file)?, Some(depends_on));
            let (added, reply) =
                client.call(TaskAdd { title, detail, depends_on, assignee }).await?;
            output.show(&reply.output, || output.print(added.id))
        }
        Action::Claim { id, lease } => {
            let lease_s = lease.map(|lease| lease.as_secs_f64());
            let (task, reply) = client.call(TaskClaim { id, lease_s }).await?;
            let next = format!("↳ crewline task done {}", task.id);
            output.show(&reply.output, || {
                print(&task, output)
                    .and_then(|()| output.print_if_terminal(output.paint(DIM, next)))
            })
        }
        Action::Done { id, note } => finish(id, note, client, output).await,
        Action::Update { id, lease, status, note } => {
            update(TaskUpdate { id, lease, status, note }, client, output).await
        }
        Action::List { id: Some(id), .. } => {
            let (found, reply) =
                client.call(TaskList { id: Some(id), ..TaskList::default() }).await?;
            output
                .show(&reply.output, || found.tasks.iter().try_for_each(|task| print(task, output)))
        }
        Action::List { id: None, status, skip } => {
            list(TaskList { status, skip, ..TaskList::default() }, client, output).await
        }
        Action::Show { id } => {
            let (found, reply) =
                client.call(TaskList { id: Some(id), ..TaskList::default() }).await?;
            let print_it = || found.tasks.iter().try_for_each(|task| print(task, output));
            output.show(&reply.output["tasks"][0], print_it)
        }
        Action::Edit { id, depends_on, assignee, status, note } => {
            let (task, reply) = client
                .call(TaskEdit { id, depends_on, assignee, status, note, ..TaskEdit::default() })
                .await?;
            output.show(&reply.output, || print(&task, output))
        }
    }
}

/// Marks a task done. A person claims it first if need be. An agent must hold it, since it may have been
/// taken from that agent.
async fn finish(id: String, note: Option<String>, client: &Client, output: &Output) -> Result<()> {
    let (found, _) = client.call(TaskList { id: Some(id.clone()), ..TaskList::default() }).await?;
    let mut task = found
        .tasks
        .into_iter()
        .next()
        .ok_or_else(|| Error::internal(format!("the hub did not list {id}")))?;
    let is_person = client.call(ListAgents::default()).await?.0.you.as_str() == "human";
    // The update refuses a note that is too long, which would leave the task claimed.
    let note_fits = note.as_ref().is_none_or(|note| note.len() <= limits::TASK_NOTE_BYTES);
    let id = task.id.to_string();
    if is_person && note_fits && !matches!(task.status, TaskStatus::Claimed | TaskStatus::Blocked) {
        (task, _) = client.call(TaskClaim { id: Some(id.clone()), lease_s: None }).await?;
    }
    let done = TaskUpdate { id: id.clone(), lease: task.lease, status: Some("done".into()), note };
    update(done, client, output).await.map_err(|error| match error.code {
        Code::StaleLease if is_person => error.hint(format!(
            "If the task is your own, `crewline task edit {id} --status open` takes it back."
        )),
        _ => error,
    })
}

async fn update(input: TaskUpdate, client: &Client, output: &Output) -> Result<()> {
    let (task, reply) = client.call(input).await?;
    output.show(&reply.output, || {
        output.print_if_terminal(format_args!("{} is {}.", task.id, task.status))?;
        task.hint.iter().try_for_each(|hint| output.print_if_terminal(inert(hint)))
    })
}

async fn list(input: TaskList, client: &Client, output: &Output) -> Result<()> {
    let skipped = input.skip.unwrap_or(0) as usize;
    let (found, reply) = client.call(input).await?;
    let row = |task: &Task| {
        let age = Timestamp::now().as_millisecond() - task.updated_at.as_millisecond();
        [
            Cell::new(BOLD, task.id),
            Cell::new(style(task.status), task.status),
            Cell::optional(task.holder.as_ref().or(task.assignee.as_ref())),
            Cell::optional(task.expires_at.map(|_| task.lease)),
            Cell::optional(Some(ids(&task.waiting_on)).filter(|ids| !ids.is_empty())),
            Cell::new(
                PLAIN,
                if output.is_terminal { ago(age) } else { task.updated_at.to_string() },
            ),
            Cell::new(PLAIN, &task.title),
        ]
    };
    output.show(&reply.output, || {
        if found.tasks.is_empty() {
            return output.print_if_terminal("No tasks. `crewline task add TITLE` makes one.");
        }
        let header = ["ID", "STATUS", "WHO", "LEASE", "WAITS ON", "UPDATED", "TITLE"];
        output.table(header, found.tasks.iter().map(row).collect())?;
        if found.more {
            output.note(format_args!("There are more: --skip {}.", skipped + found.tasks.len()));
        }
        Ok(())
    })
}

fn ids(ids: &[impl ToString]) -> String {
    ids.iter().map(ToString::to_string).collect::<Vec<_>>().join(",")
}

fn style(status: TaskStatus) -> anstyle::Style {
    match status {
        TaskStatus::Open => PLAIN,
        TaskStatus::Claimed => ACTIVE,
        TaskStatus::Blocked | TaskStatus::Failed => WARNING,
        TaskStatus::Done => GOOD,
    }
}

fn print(task: &Task, output: &Output) -> Result<()> {
    let (id, status) = (output.paint(BOLD, task.id), output.paint(style(task.status), task.status));
    output.print(format_args!("{id} {status}: {}", inert(&task.title)))?;
    let mut facts = vec![format!("from {}", task.author)];
    facts.extend(task.assignee.iter().map(|name| format!("for {name}")));
    facts.extend(task.holder.iter().map(|name| format!("claimed by {name}")));
    facts
        .extend(task.expires_at.map(|at| format!("lease {} until {}", task.lease, local_time(at))));
    facts.extend(
        (!task.waiting_on.is_empty()).then(|| format!("waits on {}", listed(&task.waiting_on))),
    );
    output.print(output.paint(DIM, facts.join(", ")))?;
    task.detail.iter().try_for_each(|detail| output.indented(detail))?;
    task.notes.iter().try_for_each(|note| {
        output.print(
            output.paint(DIM, format_args!("{} {} noted:", local_time(note.at), note.from)),
        )?;
        output.indented(&note.text)
    })?;
    task.evidence.iter().try_for_each(|entry| {
        let Evidence { kind, at, tree, result, command, reviewer, .. } = entry;
        let subject = command
            .clone()
            .or(reviewer.as_ref().map(|name| format!("by {name}")))
            .unwrap_or_default();
        let line = format!(
            "{} {kind} {}, on the tree {tree:.12}: {result}",
            local_time(*at),
            first_words(&subject, 200)
        );
        output.print(output.paint(if entry.passed { GOOD } else { WARNING }, inert(&line)))?;
        if entry.output.is_empty() { Ok(()) } else { output.indented(&entry.output) }
    })
}
