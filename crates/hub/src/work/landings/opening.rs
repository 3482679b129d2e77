//! Creating an order's landings, from agents or from tasks.

use crewline_protocol::ops::{
    LandingProgress, LandingStatus, Landings, Mode, OpenOrder, OrderKind,
};
use crewline_protocol::{AgentId, Code, Error, MessageId, Result, first_words, limits, short_text};

use super::{choosing, listing, live_member, set_author};
use crate::call::audit;
use crate::call::caller::Caller;
use crate::call::context::{Cx, Work};
use crate::store::{LandingDetails, RunnerKind, StoredLanding, Team};
use crate::teams::names;

pub async fn open_order(cx: Cx, input: OpenOrder) -> Result<Landings> {
    short_text("order", &input.order, limits::NOTE_CHARS)?;
    if input.authors.len().max(input.tasks.len()) > limits::LANDINGS {
        let cause = format!("one order can have at most {} tasks or agents", limits::LANDINGS);
        return Err(Error::new(Code::TooLarge, cause).hint("Give fewer at a time."));
    }
    cx.write(move |work, caller| {
        let mut landings = work.landings_of_order(caller.agent.owner_id, &input.order)?;
        if landings.is_empty() {
            landings = match input.kind {
                OrderKind::Work => of_tasks(work, caller, &input)?,
                OrderKind::Review | OrderKind::Land => of_authors(work, caller, &input)?,
            };
        }
        listing::show(work, &landings)
    })
    .await
}

fn of_authors(work: &Work, caller: &Caller, input: &OpenOrder) -> Result<Vec<StoredLanding>> {
    let is_read_only = work.runner(caller.agent.id)?.is_some_and(|it| it.mode == Mode::ReadOnly);
    if input.kind == OrderKind::Land && is_read_only {
        return Err(Error::new(Code::Forbidden, "a read-only agent cannot land work"));
    }
    let mut landings = Vec::new();
    for (name, into) in &input.authors {
        let (team, member) = names::member(work, caller, name)?;
        let (agent, earlier) = (member.agent_id, work.latest_landing_of_agent(member.agent_id)?);
        if let Some(active) = earlier.as_ref().filter(|it| it.is_active) {
            let all = work.landings_of_order(active.owner_id, &active.order_id)?;
            let is_repeated = landings.is_empty()
                && all
                    .iter()
                    .map(|it| {
                        (
                            it.details.kind,
                            it.details.agent.as_ref().map(|it| it.key()),
                            &it.details.into,
                        )
                    })
                    .eq(input
                        .authors
                        .iter()
                        .map(|(name, into)| (input.kind, Some(name.to_lowercase()), into)));
            if is_repeated {
                return Ok(all);
            }
            let cause = format!("{} is being reviewed or landed already", member.name);
            return Err(Error::new(Code::AlreadyLanding, cause));
        }
        let mut landing = blank(work, caller, &team, input, into)?;
        set_author(work, &mut landing, agent)?;
        match earlier {
            Some(earlier) if !has_landed(&earlier) => inherit(work, &mut landing, earlier, input)?,
            earlier => find_job(work, &mut landing, agent, earlier.as_ref())?,
        }
        work.save_landing(&landing)?;
        landings.push(landing);
    }
    if input.kind == OrderKind::Land {
        let names =
            Vec::from_iter(input.authors.iter().map(|(name, into)| format!("{name} on {into}")));
        let actor = work.address_in(caller.team(work)?.id, caller.agent.id)?.to_string();
        audit::record(work, caller.agent.owner_id, actor, "land", names.join(", "))?;
    }
    Ok(landings)
}

fn has_landed(landing: &StoredLanding) -> bool {
    landing.details.progress.status == Some(LandingStatus::Landed)
}

fn of_tasks(work: &Work, caller: &Caller, input: &OpenOrder) -> Result<Vec<StoredLanding>> {
    if !caller.is_owner() {
        return Err(Error::new(Code::Forbidden, "only the owner may call `work`"));
    }
    let team = caller.team(work)?;
    let tasks = match input.tasks.is_empty() {
        true => choosing::open_tasks(work, caller, &team, &input.into)?,
        false => choosing::tasks_for(work, caller, &team, input)?,
    };
    for task in &tasks {
        // The same command was run again while its first order is under way.
        if let Some(active) = work.landings_of_task(task.id)?.pop().filter(|it| it.is_active) {
            let all = work.landings_of_order(active.owner_id, &active.order_id)?;
            if tasks.iter().all(|task| all.iter().any(|it| it.task_id == Some(task.id))) {
                return Ok(all);
            }
            return Err(Error::new(
                Code::AlreadyLanding,
                format!("{:?} is being worked on already", task.title),
            ));
        }
    }
    let mut landings = Vec::new();
    for task in tasks {
        let mut landing = blank(work, caller, &team, input, &input.into)?;
        (landing.task_id, landing.details.title) = (Some(task.id), Some(task.title));
        landing.details.owns_task = true;
        // A worker that was stopped goes on with its task.
        let is_its_worker = |it: &StoredLanding| {
            it.details.owns_task
                && it.device_id == landing.device_id
                && it.details.into == input.into
                && (it.agent_id == task.holder_id || it.details.question_id.is_none())
        };
        if let Some(earlier) = work.landings_of_task(task.id)?.pop().filter(is_its_worker)
            && let Some((worker, _)) = live_member(work, &earlier, earlier.agent_id)?
        {
            set_author(work, &mut landing, worker)?;
            landing.details.question_id = earlier.details.question_id;
            inherit(work, &mut landing, earlier, input)?;
        }
        work.save_landing(&landing)?;
        landings.push(landing);
    }
    if !landings.is_empty() {
        let subject = format!("{} tasks on {} in {}", landings.len(), input.into, team.name);
        audit::record(work, caller.agent.owner_id, "human".into(), "work", subject)?;
    }
    Ok(landings)
}

fn blank(
    work: &Work,
    caller: &Caller,
    team: &Team,
    input: &OpenOrder,
    into: &str,
) -> Result<StoredLanding> {
    Ok(StoredLanding {
        id: work.new_landing_id(team.id)?,
        team_id: team.id,
        owner_id: caller.agent.owner_id,
        device_id: caller.request.device()?,
        order_id: input.order.clone(),
        task_id: None,
        agent_id: None,
        reviewer_id: None,
        approval_id: None,
        is_active: true,
        revision: 0,
        updated_at: work.now,
        details: LandingDetails {
            kind: input.kind,
            ordered_by: caller.agent.id,
            into: into.to_owned(),
            flags: input.flags.clone(),
            title: None,
            job_id: None,
            agent: None,
            client: None,
            owns_task: false,
            progress: LandingProgress::default(),
            question_id: None,
            review: None,
            review_question: None,
            started_reviewers: Vec::new(),
            former_authors: Vec::new(),
            approval: None,
            granted: Vec::new(),
            usage: None,
            notice_id: None,
        },
    })
}

/// Carries over what an earlier try has found out: the job, the message, the verdict and approvals.
fn inherit(
    work: &Work,
    landing: &mut StoredLanding,
    mut earlier: StoredLanding,
    input: &OpenOrder,
) -> Result<()> {
    if let Some(id) = earlier.approval_id.take() {
        (landing.approval_id, landing.details.approval) =
            (Some(id), earlier.details.approval.take());
        work.save_landing(&earlier)?;
    }
    let (new, old) = (&mut landing.details, &earlier.details);
    (new.progress.subject, new.progress.body) =
        (old.progress.subject.clone(), old.progress.body.clone());
    new.granted.clone_from(&old.granted);
    new.review =
        old.review.clone().filter(|it| input.keeps_verdict && it.verdict.is_some() && it.counts);
    match landing.agent_id.filter(|_| old.title.is_none()) {
        Some(agent) => find_job(work, landing, agent, None),
        None => {
            (new.title, new.job_id, new.owns_task) = (old.title.clone(), old.job_id, old.owns_task);
            landing.task_id = earlier.task_id;
            Ok(())
        }
    }
}

/// Finds what an agent has worked on since its last landing: a task, or else a spawn's question.
fn find_job(
    work: &Work,
    landing: &mut StoredLanding,
    agent: AgentId,
    last: Option<&StoredLanding>,
) -> Result<()> {
    let mut tasks =
        work.tasks_worked_on(landing.team_id, agent, last.map_or(0, |it| it.updated_at + 1))?;
    tasks.retain(|task| task.holder_id == Some(agent));
    if let Some(task) = tasks.into_iter().max_by_key(|task| task.updated_at)
        && work.agent(task.author_id)?.owner_id == landing.owner_id
    {
        (landing.task_id, landing.details.title) = (Some(task.id), Some(task.title));
        return Ok(());
    }
    let is_spawned = work
        .runner(agent)?
        .is_some_and(|it| matches!(it.kind, RunnerKind::Spawned | RunnerKind::Pane));
    let since = MessageId(last.map_or(0, |it| it.id.0));
    if let Some(question) = work.first_question_to(agent, since)?.filter(|_| is_spawned) {
        let start = work.body_start(question)?;
        let line = start.lines().find(|line| !line.trim().is_empty()).unwrap_or_default();
        landing.details.title = Some(first_words(line, limits::NOTE_CHARS));
        landing.details.job_id = Some(question);
    }
    Ok(())
}
