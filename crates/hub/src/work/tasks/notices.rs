//! Notices about tasks. Only a task's author gets a notice that quotes the title, which it wrote.

use crewline_protocol::ops::TaskStatus;
use crewline_protocol::{AgentId, Result, limits};

use crate::call::caller::Caller;
use crate::call::context::Work;
use crate::mail::post::{self, Draft, Sender};
use crate::store::{AgentKind, StoredTask};
use crate::teams::names::Recipient;

/// Returns the `crewline` sender, continuing the chain that `cause` is in.
fn on_behalf(work: &Work, to: AgentId, cause: &Caller, trusted: bool) -> Result<Sender> {
    let Sender { hops, starts_chain, by_agent, .. } = cause.as_sender(work)?;
    let is_own = cause.owns(work, to)?;
    Ok(Sender {
        hops,
        starts_chain,
        by_agent: by_agent || !is_own,
        trusted: trusted && is_own,
        ..Sender::crewline(work, to)?
    })
}

/// Says how `reader` takes a task: a person with a command, and a model with a tool.
fn how_to_claim(work: &Work, task: &StoredTask, reader: AgentId) -> Result<String> {
    Ok(match work.agent(reader)?.kind {
        AgentKind::Human => {
            format!("Take it with `crewline task claim {}`, which shows it.", task.id)
        }
        _ => "Take it with task_claim, which shows it.".into(),
    })
}

fn is_foreign(work: &Work, agent: AgentId, to: AgentId) -> Result<bool> {
    Ok(work.agent(agent)?.owner_id != work.agent(to)?.owner_id)
}

/// Returns the name for `agent` in a notice to `to`. Another owner's agent is named by its owner,
/// because its own name is foreign text.
fn display_name(work: &Work, task: &StoredTask, agent: AgentId, to: AgentId) -> Result<String> {
    Ok(match is_foreign(work, agent, to)? {
        true => format!("the owner {}", work.owner_name(work.agent(agent)?.owner_id)?),
        false => work.address_in(task.team_id, agent)?.to_string(),
    })
}

/// Sends a notice to the task's author. Another owner could claim and release a task endlessly, so
/// their changes wake the author only when the task is done or has failed.
fn tell_author(
    work: &Work,
    task: &StoredTask,
    sender: Sender,
    agent: AgentId,
    what: &str,
) -> Result<()> {
    let author = work.current_agent(task.author_id)?;
    let wakes = !is_foreign(work, agent, author.id)?
        || matches!(task.status, TaskStatus::Done | TaskStatus::Failed);
    if !wakes && author.unread >= limits::UNREAD_FOREIGN {
        return Ok(());
    }
    let team = work.team(task.team_id)?;
    post::notify(work, &team, sender, author.id, &to_author(work, task, what)?, wakes).map(drop)
}

fn tell(
    work: &Work,
    cause: &Caller,
    task: &StoredTask,
    to: AgentId,
    text: &str,
    trusted: bool,
) -> Result<()> {
    let team = work.team(task.team_id)?;
    post::notify(work, &team, on_behalf(work, to, cause, trusted)?, to, text, true).map(drop)
}

pub fn assigned(work: &Work, by: &Caller, task: &StoredTask, assignee: Recipient) -> Result<()> {
    if assignee.agent.id == by.agent.id {
        return Ok(());
    }
    let (team, id, is_ready) = (work.team(task.team_id)?, task.id, task.pending == 0);
    let next = match is_ready {
        true => how_to_claim(work, task, assignee.agent.id)?,
        false => "It waits on other tasks, and you will be woken when it is ready.".into(),
    };
    let text = format!(
        "{} has assigned you the task {id}. {next}",
        work.address_in(team.id, by.agent.id)?
    );
    let (sender, to) = (
        on_behalf(work, assignee.agent.id, by, task.trusted)?,
        work.address_in(team.id, assignee.agent.id)?,
    );
    let draft = Draft { wake: is_ready, ..Draft::new(&team, sender, to, &text) };
    post::post(work, &draft, &[assignee]).map(drop)
}

pub fn given(work: &Work, by: &Caller, task: &StoredTask, to: AgentId) -> Result<()> {
    let (name, id, lease) = (work.address_in(task.team_id, by.agent.id)?, task.id, task.lease);
    let text = format!(
        "{name} has given you the task {id}, which you hold under lease {lease}. End it with \
         task_update.\n\n{}",
        contents(work, task, to)?
    );
    tell(work, by, task, to, &text, task.trusted)
}

pub fn ready(work: &Work, cause: &Caller, task: &StoredTask) -> Result<()> {
    let Some(to) = task.assignee_id else { return Ok(()) };
    let mut text = format!("Your task {} is ready. {}", task.id, how_to_claim(work, task, to)?);
    if work.runner(to)?.is_some() {
        text += &format!("\n\n{}", contents(work, task, to)?);
    }
    tell(work, cause, task, to, &text, task.trusted)
}

/// Quotes a task for a worker, so that its first prompt holds the job. Another owner's is left out.
fn contents(work: &Work, task: &StoredTask, reader: AgentId) -> Result<String> {
    if work.agent(task.author_id)?.owner_id != work.agent(reader)?.owner_id {
        return Ok("task_list with its id shows it.".into());
    }
    let author = work.address_in(task.team_id, task.author_id)?;
    let mut text = format!("{author} wrote the task:\n{}", task.title);
    text.extend(work.task_detail(task.id)?.map(|detail| format!("\n\n{detail}")));
    if task.notes > 0 {
        text += "\n\nIt has notes, which task_list with its id shows.";
    }
    Ok(text)
}

/// Tells the author that a task's status has changed. The notice is trusted like an answer, since
/// it is the result of the author's own task.
pub fn changed(work: &Work, by: &Caller, task: &StoredTask) -> Result<()> {
    if work.current_agent(task.author_id)?.id == by.agent.id {
        return Ok(());
    }
    let name = display_name(work, task, by.agent.id, task.author_id)?;
    let what = match task.status {
        TaskStatus::Open if by.is_owner() => format!("is open again, says {name}"),
        TaskStatus::Open => format!("is open again: {name} gave it up"),
        TaskStatus::Failed => format!("has failed, says {name}"),
        status => format!("is {status}, says {name}"),
    };
    tell_author(work, task, on_behalf(work, task.author_id, by, true)?, by.agent.id, &what)
}

pub fn reopened(work: &Work, task: &StoredTask, why: &str) -> Result<()> {
    let Some(holder) = task.holder_id else { return Ok(()) };
    let what =
        format!("is open again: {} {why}", display_name(work, task, holder, task.author_id)?);
    tell_author_of(work, task, holder, &what)
}

pub fn assignee_gone(work: &Work, task: &StoredTask, assignee: AgentId) -> Result<()> {
    if work.current_agent(task.author_id)?.id == assignee {
        return Ok(());
    }
    let name = work.address_in(task.team_id, assignee)?;
    let what = format!("is unclaimed, and {name} has gone. Anyone can now claim it by its id");
    tell_author_of(work, task, assignee, &what)
}

/// Tells the author about something that happened to `agent` without a call from it.
fn tell_author_of(work: &Work, task: &StoredTask, agent: AgentId, what: &str) -> Result<()> {
    // Count a hop, because retrying after each such notice would also be a loop.
    let hops = work.agent(agent)?.hops.next_hop();
    let sender = Sender { hops, by_agent: true, ..Sender::crewline(work, task.author_id)? };
    tell_author(work, task, sender, agent, what)
}

/// Tells the holder that its lease has expired. This does not wake it, since an idle holder does no
/// harm.
pub fn lapsed(work: &Work, task: &StoredTask) -> Result<()> {
    let author = work.current_agent(task.author_id)?.id;
    let Some(holder) = task.holder_id.filter(|holder| *holder != author) else { return Ok(()) };
    let (team, id) = (work.team(task.team_id)?, task.id);
    let text = format!("Your lease on the task {id} has lapsed. Claim it again before you go on.");
    post::notify(work, &team, Sender::crewline(work, holder)?, holder, &text, false).map(drop)
}

/// Tells an interrupted holder that it has lost a task. The holder reads this along with its
/// replayed mail, which still says that it holds the task.
pub fn lost(work: &Work, task: &StoredTask, holder: AgentId) -> Result<()> {
    let (team, id) = (work.team(task.team_id)?, task.id);
    let text = format!(
        "You no longer hold the task {id}, which was claimed or changed while you were not \
         running. Stop work on it."
    );
    post::notify(work, &team, Sender::crewline(work, holder)?, holder, &text, false).map(drop)
}

pub fn taken_back(work: &Work, task: &StoredTask, holder: AgentId) -> Result<()> {
    inform_author(work, task, holder, "is held again by", "")
}

pub fn last_message(work: &Work, task: &StoredTask, holder: AgentId, quote: &str) -> Result<()> {
    inform_author(work, task, holder, "was worked on by", &format!(" {quote}"))
}

/// Tells an author what another agent of the same owner did, without waking the author.
fn inform_author(
    work: &Work,
    task: &StoredTask,
    agent: AgentId,
    what: &str,
    rest: &str,
) -> Result<()> {
    let (team, author) = (work.team(task.team_id)?, work.current_agent(task.author_id)?.id);
    if author == agent || is_foreign(work, agent, author)? {
        return Ok(());
    }
    let text =
        to_author(work, task, &format!("{what} {}", work.address_in(team.id, agent)?))? + rest;
    post::notify(work, &team, Sender::crewline(work, author)?, author, &text, false).map(drop)
}

pub fn taken_away(work: &Work, by: &Caller, task: &StoredTask) -> Result<()> {
    let Some(holder) = task.holder_id.filter(|it| task.is_held() && *it != by.agent.id) else {
        return Ok(());
    };
    let name = display_name(work, task, by.agent.id, holder)?;
    let text = format!("{name} has taken the task {} back. Stop work on it.", task.id);
    tell(work, by, task, holder, &text, true)
}

fn to_author(work: &Work, task: &StoredTask, what: &str) -> Result<String> {
    let notes = match work.agent(task.author_id)?.kind {
        _ if task.notes == 0 => String::new(),
        AgentKind::Human => format!(" `crewline task show {}` shows its notes.", task.id),
        _ => " task_list with its id shows its notes.".into(),
    };
    Ok(format!("The task {} ({}) {what}.{notes}", task.id, task.title))
}
