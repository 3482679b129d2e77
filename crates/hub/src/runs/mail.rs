//! Selects the mail and the conversation for a runner's turns.
//!
//! A turn gets mail from its own owner or from one other owner, never both. Each owner's mail has a
//! separate conversation.

use crewline_protocol::ops::{Message, Mode};
use crewline_protocol::{OwnerId, Result, TeamId, limits};

use crate::call::paging::Page;
use crate::mail::reader::Reader;
use crate::seats::wakes::MAX_WAKES;
use crate::store::{Delivery, Filter, Foreign, Purpose, Runner, Stage, Tx};

pub const MAX_CARRIED: usize = 50;

/// Returns the filter for mail from `source` that may start a turn. Mail that is held until
/// `resume` is excluded.
fn startable(runner: &Runner, source: Foreign, only_team: Option<TeamId>) -> Filter {
    // A watcher takes mail from any team, but a confined turn's token is valid for only one.
    let is_confined = source != Foreign::Own && runner.mode != Mode::Watch;
    let team = Some(runner.team_id).filter(|_| is_confined).or(only_team);
    Filter { team, foreign: source, fewer_wakes_than: Some(MAX_WAKES), ..Filter::default() }
}

/// Returns which foreign mail the runner accepts, if any. A watcher has no model to confine.
fn foreign_part(tx: &Tx, runner: &Runner) -> Result<Option<Foreign>> {
    let is_watch = runner.mode == Mode::Watch;
    Ok(match tx.agent(runner.agent_id)?.takes_foreign {
        true if is_watch || runner.confines => Some(Foreign::Others),
        _ => is_watch.then_some(Foreign::Answers),
    })
}

/// Whether this foreign delivery can start a turn.
pub fn takes(tx: &Tx, runner: &Runner, delivery: &Delivery) -> Result<bool> {
    let part = foreign_part(tx, runner)?;
    Ok(part.is_some_and(|it| it == Foreign::Others || delivery.purpose == Purpose::Outcome))
}

/// Returns the first `limit` messages that need a turn. `only_team` is the team that the run's
/// token is restricted to.
pub fn due(
    tx: &Tx,
    runner: &Runner,
    only_team: Option<TeamId>,
    limit: usize,
) -> Result<Vec<Delivery>> {
    let mut found = Vec::new();
    for part in [Foreign::Own].into_iter().chain(foreign_part(tx, runner)?) {
        found.extend(tx.mailbox(
            runner.agent_id,
            &[Stage::Fresh],
            startable(runner, part, only_team),
            limit,
        )?);
    }
    found.sort_by_key(|delivery| delivery.position);
    found.truncate(limit);
    Ok(found)
}

/// Returns the unread mail for one turn, in order, all from the same owner as `first`.
pub fn batch(
    tx: &Tx,
    runner: &Runner,
    only_team: Option<TeamId>,
    first: &Delivery,
) -> Result<Vec<(Delivery, Message)>> {
    let is_watch = runner.mode == Mode::Watch;
    let stages = if is_watch { &[Stage::Fresh][..] } else { &[Stage::Fresh, Stage::Quiet] };
    let mut filter =
        startable(runner, first.foreign_id.map_or(Foreign::Own, Foreign::From), only_team);
    if first.foreign_id.is_some() && foreign_part(tx, runner)? == Some(Foreign::Answers) {
        filter.purpose = Some(Purpose::Outcome);
    }
    those_that_fit(tx, runner, tx.mailbox(runner.agent_id, stages, filter, MAX_CARRIED)?)
}

pub fn those_that_fit(
    tx: &Tx,
    runner: &Runner,
    found: Vec<Delivery>,
) -> Result<Vec<(Delivery, Message)>> {
    let is_watch = runner.mode == Mode::Watch;
    let reader = Reader {
        folder: Some(runner.cwd.as_str()).filter(|_| !is_watch),
        team: Some(runner.team_id),
        ..Reader::of(&tx.agent(runner.agent_id)?)
    };
    let mut page = Page::new(if is_watch { limits::CALL_BYTES } else { limits::PROMPT_BYTES });
    let (mut mail, mut has_question) = (Vec::new(), false);
    for delivery in found {
        let is_question = delivery.purpose == Purpose::Question && !is_watch;
        if is_question && has_question {
            break;
        }
        let Some(message) = page.take(reader.show_delivery(tx, &delivery)?, 0)? else { break };
        has_question |= is_question;
        mail.push((delivery, message));
    }
    Ok(mail)
}

/// Returns the other owner that a turn starting with `first` is confined to, if any.
pub fn confined_to(runner: &Runner, first: &Delivery) -> Option<OwnerId> {
    first.foreign_id.filter(|_| runner.mode != Mode::Watch)
}

/// Returns the mail in `stages` that the latest turn can have received. Other mail belongs to a
/// different conversation.
pub fn of_turn(tx: &Tx, runner: &Runner, stages: &[Stage]) -> Result<Vec<Delivery>> {
    let own = if runner.mode == Mode::Watch { Foreign::Any } else { Foreign::Answers };
    let filter =
        Filter { foreign: runner.foreign_id.map_or(own, Foreign::From), ..Filter::default() };
    tx.mailbox(runner.agent_id, stages, filter, usize::MAX)
}

/// Returns the conversation of the runner's latest turn.
pub fn conversation(tx: &Tx, runner: &Runner) -> Result<Option<String>> {
    match runner.foreign_id {
        Some(owner) => tx.foreign_conversation(runner.agent_id, owner),
        None => Ok(runner.conversation.clone()),
    }
}

/// Sets the conversation of the runner's latest turn. The caller saves `runner`.
pub fn set_conversation(tx: &Tx, runner: &mut Runner, conversation: Option<String>) -> Result<()> {
    match runner.foreign_id {
        Some(owner) => {
            tx.save_foreign_conversation(runner.agent_id, owner, conversation.as_deref())?
        }
        None if runner.conversation == conversation => {}
        None => {
            runner.conversation = conversation;
            tx.save_headless_conversation(runner)?;
        }
    }
    Ok(())
}
