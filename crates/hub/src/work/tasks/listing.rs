//! Listing tasks within the caller's page size.

use crewline_protocol::ops::{Task, TaskList, TaskNote, TaskStatus, Tasks};
use crewline_protocol::{Result, TeamId, first_words, limits};

use super::{find, leases};
use crate::call::caller::Caller;
use crate::call::context::Cx;
use crate::call::paging::Page;
use crate::store::clock::timestamp;
use crate::store::{Note, StoredTask, Tx};
use crate::work::fields;

pub async fn task_list(cx: Cx, input: TaskList) -> Result<Tasks> {
    let status = input.status.as_deref().map(|it| fields::choice("status", it, TaskStatus::ALL));
    let (status, team) = (status.transpose()?, cx.team().await?.id);
    settle_lapsed_leases(&cx, team).await?;
    cx.read(move |work, caller| {
        if let Some(id) = &input.id {
            let mut task =
                whole(work, caller, &find(work, caller, id)?, input.offset.unwrap_or(0))?;
            let mut page = Page::for_caller(&caller.request.acting);
            page.reserve(&task);
            let newest = super::landed::evidence(work, caller, task.id)?.into_iter().rev();
            task.evidence = newest.take_while(|entry| page.take_json_if_it_fits(entry)).collect();
            task.evidence.reverse();
            return Ok(Tasks { tasks: vec![task], more: false, hint: None });
        }
        let (skip, max) = (input.skip.unwrap_or(0) as usize, limits::RESULT_MESSAGES as usize);
        let found = work.listed_tasks(
            team,
            status,
            (skip as i64, max as i64 + 1),
            crate::work::tasks::only_by(caller),
        )?;
        let (mut page, mut tasks) = (Page::for_caller(&caller.request.acting), Vec::new());
        for task in found.iter().take(max) {
            let task = in_brief(work, caller, task)?;
            if !page.take_json(&task) {
                break;
            }
            tasks.push(task);
        }
        let more = found.len() > tasks.len();
        let hint = more.then(|| format!("There are more: pass skip {}.", skip + tasks.len()));
        Ok(Tasks { tasks, more, hint })
    })
    .await
}

/// Settles expired leases, so that a listing never shows one as held even if upkeep is late.
pub(super) async fn settle_lapsed_leases(cx: &Cx, team: TeamId) -> Result<()> {
    if !cx.store().read(move |tx| tx.due_tasks(Some(team), 1)).await?.is_empty() {
        cx.write(move |work, _| leases::settle_due(work, Some(team))).await?;
    }
    Ok(())
}

/// Returns a task for a list. A model gets no detail and only the start of the last note. A program
/// gets everything.
pub(super) fn in_brief(tx: &Tx, caller: &Caller, stored: &StoredTask) -> Result<Task> {
    if caller.request.acting.page_bytes.is_none() {
        return whole(tx, caller, stored, 0);
    }
    let mut task = bare(tx, caller, stored)?;
    for note in notes(tx, stored, 1)? {
        let note = shown(tx, caller, stored, note)?;
        task.notes.push(TaskNote { text: first_words(&note.text, limits::NOTE_CHARS), ..note });
    }
    task.earlier_notes = Some(stored.notes as usize - task.notes.len()).filter(|count| *count > 0);
    Ok(task)
}

/// Returns a full task. The newest notes get half of the page, and the detail from `offset` on gets
/// the rest.
pub(super) fn whole(tx: &Tx, caller: &Caller, stored: &StoredTask, offset: usize) -> Result<Task> {
    let (mut task, mut page) =
        (bare(tx, caller, stored)?, Page::for_caller(&caller.request.acting));
    page.reserve(&task);
    task.detail = tx.task_detail(stored.id)?;
    if offset == 0 {
        let mut share = page.share(if task.detail.is_some() { 2 } else { 1 });
        for note in notes(tx, stored, limits::TASK_NOTES)? {
            let note = shown(tx, caller, stored, note)?;
            if !share.take_json(&note) {
                break;
            }
            task.notes.push(note);
        }
        task.notes.reverse();
        task.earlier_notes = Some(stored.notes as usize - task.notes.len()).filter(|it| *it > 0);
        page.reserve(&task.notes);
    }
    if let Some(detail) = &mut task.detail {
        task.next_offset = page.cut(detail, offset)?;
    }
    task.hint = task.next_offset.map(|offset| {
        format!("The detail is cut short. Read on with task_list, id {}, offset {offset}.", task.id)
    });
    Ok(task)
}

fn notes(tx: &Tx, task: &StoredTask, max: i64) -> Result<Vec<Note>> {
    if task.notes == 0 { Ok(Vec::new()) } else { tx.newest_notes(task.id, max) }
}

fn shown(tx: &Tx, caller: &Caller, task: &StoredTask, note: Note) -> Result<TaskNote> {
    let foreign = !caller.owns(tx, note.author_id)?;
    let text = if foreign && !caller.sees_foreign() { &[] } else { &note.text[..] };
    Ok(TaskNote {
        from: tx.address_in(task.team_id, note.author_id)?,
        text: String::from_utf8_lossy(text).into_owned(),
        foreign,
        at: timestamp(note.noted_at),
    })
}

fn bare(tx: &Tx, caller: &Caller, task: &StoredTask) -> Result<Task> {
    let (name, needs) = (|agent| tx.address_in(task.team_id, agent), tx.dependencies(task.id)?);
    Ok(Task {
        id: task.id,
        title: task.title.clone(),
        status: task.status,
        author: name(task.author_id)?,
        foreign: !caller.owns(tx, task.author_id)?,
        assignee: task.assignee_id.map(name).transpose()?,
        holder: task.holder_id.filter(|_| task.status != TaskStatus::Open).map(name).transpose()?,
        lease: task.lease,
        expires_at: leases::expiry(tx, task)?.map(timestamp),
        updated_at: timestamp(task.updated_at),
        depends_on: needs.iter().map(|it| it.0).collect(),
        waiting_on: needs.iter().filter(|it| it.1 != TaskStatus::Done).map(|it| it.0).collect(),
        detail: None,
        notes: Vec::new(),
        evidence: Vec::new(),
        next_offset: None,
        earlier_notes: None,
        hint: None,
    })
}
