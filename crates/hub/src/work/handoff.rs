//! Moving an agent's tasks, questions and landing to another agent, in one transaction.

use std::time::Duration;

use crewline_protocol::ops::{
    AlertKind, BeginHandoff, CancelHandoff, Halt, HandedOff, MoveWork, Presence,
};
use crewline_protocol::{AgentId, Body, Code, Error, MessageId, Name, Result, first_words};

use super::{landings, tasks};
use crate::call::caller::Caller;
use crate::call::context::{Cx, Work};
use crate::mail::post::{self, Draft, Sender};
use crate::mail::progress::{self, UNREAD_TIMEOUT};
use crate::monitoring::alerts;
use crate::runs::stopping;
use crate::store::{
    AgentKind, Delivery, Ending, Member, Naming, Purpose, Runner, RunnerKind, Stage, StoredBudget,
    Team,
};
use crate::teams::{removal, roster};

/// How long a turn gets to end and be committed.
const TURN_END_TIMEOUT: Duration = Duration::from_secs(14);
const MAX_PROBLEM_CHARS: usize = 400;

pub async fn begin_handoff(cx: Cx, BeginHandoff { from }: BeginHandoff) -> Result<bool> {
    let halting = cx.write(move |work, caller| {
        member(work, caller, from)?;
        match headless(work, from)? {
            Some(runner) if runner.lent => {
                Err(Error::new(Code::CannotHandOff, "its conversation is open in a window")
                    .hint("Close that window first."))
            }
            Some(runner) if runner.halt.is_none() => {
                stopping::save(work, &Runner { halt: Some(Halt::HandingOff), ..runner })
            }
            _ => Ok(()),
        }
    });
    halting.await?;
    stopping::turn_ends(&cx, from, TURN_END_TIMEOUT).await
}

pub async fn cancel_handoff(cx: Cx, input: CancelHandoff) -> Result<()> {
    cx.write(move |work, caller| {
        let (team, member) = member(work, caller, input.from)?;
        if let Some(runner) =
            work.runner(input.from)?.filter(|it| it.halt == Some(Halt::HandingOff))
        {
            stopping::save(work, &Runner { halt: None, ..runner })?;
        }
        let Some(problem) = input.problem else { return Ok(()) };
        let problem = first_words(&problem, MAX_PROBLEM_CHARS);
        let text =
            format!("The work of {} in {} was not handed off: {problem}", member.name, team.name);
        alerts::tell_owner(work, &team, AlertKind::Blocked, input.from, &text)
    })
    .await
}

pub async fn move_work(cx: Cx, input: MoveWork) -> Result<HandedOff> {
    let note = input.note.clone().map(Body::parse).transpose()?;
    cx.write(move |work, caller| {
        let ((team, old), (_, new)) = (member(work, caller, input.from)?, member(work, caller, input.to)?);
        let (from, to) = (input.from, input.to);
        check_can_move(work, &team, &old, &new)?;
        // These notices act for the owner, so they may wake a window that bypasses approvals.
        let tell = |agent, text: &str, wake| {
            let sender = Sender { starts_chain: true, ..Sender::crewline(work, agent)? };
            post::notify(work, &team, sender, agent, text, wake)
        };
        // The briefing comes first, so that the first turn on the work has it.
        let text = format!(
            "You take over the work of {}. Before anything else, read your briefing: call get_inbox \
             with this message's id. {}",
            old.name, input.briefing
        );
        tell(to, &text, true)?;

        let mail = mail_to_move(work, &team, from, to)?;
        let has_landing = landings::hand_over(work, from, to, input.takes_worktree)?;
        let tasks = tasks::handoff::move_all(work, caller, &team, from, to)?;
        let has_job = has_landing || !tasks.is_empty() || mail.iter().any(is_question);
        let mut questions = Vec::from_iter(mail.iter().filter(|it| is_question(it)).map(|it| it.message_id));
        let go_on = format!("Go on with the work of {}, and finish it.", old.name);
        if let Some(text) = note.as_ref().map(Body::as_str).or((!has_job && !input.is_automatic).then_some(&go_on)) {
            let sender = Sender { starts_chain: true, ..caller.as_sender(work)? };
            let draft = Draft { question: !has_job, ..Draft::new(&team, sender, &new.name, text) };
            let id = post::post(work, &draft, &[work.agent(to)?.into()])?;
            questions.extend((!has_job).then_some(id));
        }
        mail.into_iter().try_for_each(|delivery| move_delivery(work, delivery, to))?;

        let runner = headless(work, from)?;
        if let Some((old, new)) = runner.as_ref().zip(work.runner(to)?).filter(|_| input.is_new) {
            let Runner { spawner_id, depth, errand, .. } = *old;
            let spawner_id = if old.kind == RunnerKind::Spawned { spawner_id } else { new.spawner_id };
            work.save_runner(&Runner { spawner_id, depth, errand, branch: old.branch.clone(), ..new })?;
        }
        if let Some(budget) = work.budgets(team.id)?.into_iter().find(|it| it.agent_id == from && input.is_new) {
            work.save_budget(&StoredBudget { agent_id: to, ..budget })?;
        }
        if input.takes_worktree {
            removal::remove(work, &old)?;
        } else {
            tell(from, &stop_notice(&new.name, &tasks, &questions), runner.is_none())?;
            if let Some(runner) = runner {
                stopping::save(work, &Runner { halt: Some(Halt::Stopped), errand: false, ..runner })?;
            }
        }
        if input.is_automatic && !has_landing {
            let text = format!("{} is at its usage limit, so {} has taken over its work.", old.name, new.name);
            tell(caller.agent.id, &text, false)?;
        }
        Ok(HandedOff {
            from: old.name,
            to: new.name,
            tasks,
            questions,
            is_removed: input.takes_worktree,
            spawned: None,
            account: None,
            hint: None,
        })
    })
    .await
}

/// Returns one of the owner's agents, with its home team.
fn member(work: &Work, caller: &Caller, agent: AgentId) -> Result<(Team, Member)> {
    if !caller.is_owner() {
        return Err(Error::new(Code::Forbidden, "only the owner may hand work off"));
    }
    let team = work.home_team(caller.own_agent(work, agent)?.id)?;
    let member = work.member(team.id, agent)?.filter(|it| it.naming != Naming::Retired);
    let member =
        member.ok_or_else(|| Error::new(Code::UnknownRecipient, "that agent has been removed"))?;
    Ok((team, member))
}

fn headless(work: &Work, agent: AgentId) -> Result<Option<Runner>> {
    Ok(work.runner(agent)?.filter(|it| it.kind != RunnerKind::Pane))
}

fn check_can_move(work: &Work, team: &Team, old: &Member, new: &Member) -> Result<()> {
    let refuse = |cause| Err(Error::new(Code::CannotHandOff, cause));
    let seat = work.seat_of(new.agent_id)?;
    if old.agent_id == new.agent_id {
        return refuse(format!("{} has the work already", old.name));
    }
    if new.team_id != team.id {
        return refuse(format!("{} is in another team than {}", new.name, old.name));
    }
    if roster::presence(&work.agent(new.agent_id)?, seat.as_ref()) == Presence::Gone {
        return refuse(format!("{} is not running", new.name));
    }
    if seat.is_some_and(|seat| seat.blocked_by(work.now).is_some()) {
        return refuse(format!("{} cannot run turns now, and `crewline list` says why", new.name));
    }
    if headless(work, old.agent_id)?.is_some_and(|runner| runner.in_turn) {
        return Err(Error::new(Code::CannotHandOff, format!("{} has not stopped yet", old.name))
            .hint("Try again."));
    }
    Ok(())
}

fn is_question(delivery: &Delivery) -> bool {
    delivery.purpose == Purpose::Question && delivery.ending != Some(Ending::Answered)
}

/// Returns the mail that is part of an agent's work. Crewline's own notices to it are dropped, since
/// they say that it holds its tasks.
fn mail_to_move(work: &Work, team: &Team, from: AgentId, to: AgentId) -> Result<Vec<Delivery>> {
    let stops = headless(work, from)?.is_some();
    let reviews = work.landings_to_review(from)?;
    let is_review = |id| reviews.iter().any(|it| it.details.review_question == Some((from, id)));
    let mut mail = Vec::new();
    for mut delivery in work.whole_mailbox(from, &Stage::UNFINISHED)? {
        // Another owner has chosen who may read their text, and a verdict counts only from its reviewer.
        if delivery.team_id != team.id
            || delivery.foreign_id.is_some()
            || is_review(delivery.message_id)
        {
            continue;
        }
        let has_begun = delivery.redelivered || !delivery.stage.is_unread();
        if delivery.sender_id == to {
            // The new holder would otherwise have to answer itself.
            if delivery.is_open_question() {
                progress::unanswered(work, &mut delivery, "has handed its work to you")?;
            }
            progress::acknowledge(work, &mut delivery)?;
        } else if is_question(&delivery) {
            mail.push(delivery);
        } else if work.agent(delivery.sender_id)?.kind == AgentKind::Crewline {
            progress::acknowledge(work, &mut delivery)?;
        } else if stops || has_begun {
            mail.push(delivery);
        }
    }
    mail.sort_by_key(|delivery| delivery.position);
    Ok(mail)
}

fn move_delivery(work: &Work, mut delivery: Delivery, to: AgentId) -> Result<()> {
    let is_open = is_question(&delivery);
    work.update_delivery(&mut delivery, |it| {
        it.redelivered |= it.stage == Stage::Woken || !it.stage.is_unread();
        if it.stage != Stage::Held {
            it.stage = it.stored_stage();
        }
        (it.wakes, it.wake_id, it.carried_by, it.route, it.preamble) = (0, None, None, None, None);
        (it.woken_at, it.read_at, it.for_label) = (None, None, false);
        if is_open {
            (it.ending, it.ending_id) = (None, None);
        }
        it.due_at = is_open.then_some(work.now + UNREAD_TIMEOUT);
    })?;
    progress::redirect(work, delivery, to)
}

fn stop_notice(to: &Name, tasks: &[impl ToString], questions: &[MessageId]) -> String {
    let ids =
        tasks.iter().map(ToString::to_string).chain(questions.iter().map(ToString::to_string));
    let moved = Vec::from_iter(ids).join(", ");
    format!(
        "Your work has moved to {to} ({moved}). Stop work on it, even if you are told to continue \
         after a usage limit: change no more files for it, and do not answer its questions."
    )
}
