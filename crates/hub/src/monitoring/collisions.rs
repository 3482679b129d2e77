//! The files that each agent has changed, and notices of edits that have vanished.

use crewline_protocol::ops::{
    AgentNames, AlertKind, ChangedFiles, Done, Loss, NameAgents, ReportChanges, to_json,
};
use crewline_protocol::{AgentId, Code, Error, Name, Result, first_words, limits};

use super::alerts;
use crate::call::caller::Caller;
use crate::call::context::{Cx, Work};
use crate::mail::post::{self, Sender};
use crate::store::Naming;

pub async fn report_changes(cx: Cx, input: ReportChanges) -> Result<Done> {
    cx.write(move |work, caller| {
        if !caller.is_owner() {
            crate::runs::of(work, caller)?;
        }
        for change in input.changes {
            if is_known(work, caller, change.agent)? {
                let changed = Some(shortened(change.changed)).filter(|it| it.total > 0);
                work.set_changed_files(change.agent, changed.map(|it| to_json(it).to_string()))?;
            }
        }
        input.losses.into_iter().try_for_each(|loss| report_loss(work, caller, loss))?;
        Ok(Done { ok: true })
    })
    .await
}

pub async fn name_agents(cx: Cx, input: NameAgents) -> Result<AgentNames> {
    cx.read(move |work, caller| named(work, caller, &input.agents)).await
}

/// Whether an agent is the caller's owner's. A snapshot can outlive an agent, or its hub.
fn is_known(work: &Work, caller: &Caller, agent: AgentId) -> Result<bool> {
    match caller.own_agent(work, agent) {
        Err(Error { code: Code::UnknownRecipient | Code::Forbidden, .. }) => Ok(false),
        found => found.map(|agent| agent.team_id.is_some()),
    }
}

fn named(work: &Work, caller: &Caller, agents: &[AgentId]) -> Result<Vec<(AgentId, Name)>> {
    let mut names = Vec::new();
    for &agent in agents {
        if is_known(work, caller, agent)? {
            names.push((agent, work.name_in(work.home_team(agent)?.id, agent)?));
        }
    }
    Ok(names)
}

fn shortened(ChangedFiles { files, total }: ChangedFiles) -> ChangedFiles {
    let files = files.iter().take(limits::CHANGED_FILES);
    ChangedFiles {
        files: files.map(|it| first_words(it, limits::CHANGED_PATH_CHARS)).collect(),
        total,
    }
}

/// Tells the owner and every agent that had a part in it.
fn report_loss(work: &Work, caller: &Caller, loss: Loss) -> Result<()> {
    let (authors, suspects) =
        (named(work, caller, &loss.authors)?, named(work, caller, &loss.suspects)?);
    let Some((author, name)) = authors.first() else { return Ok(()) };
    let either = |agents: &[(AgentId, Name)]| {
        Vec::from_iter(agents.iter().map(|it| it.1.as_str())).join(" or ")
    };
    let whose = match authors.len() {
        1 => format!("by {name}"),
        _ => format!("whose author is unknown ({})", either(&authors)),
    };
    let when = match &suspects[..] {
        [(_, suspect)] => format!("during a turn of {suspect}"),
        _ => format!(
            "while turns overlapped, so who removed them is unknown ({})",
            either(&suspects)
        ),
    };
    // The paths are quoted, because an agent chose them and this is Crewline's own text.
    let lost = shortened(loss.lost);
    let mut files = Vec::from_iter(lost.files.iter().map(|file| format!("{file:?}"))).join(", ");
    if lost.total > lost.files.len() {
        files += &format!(" and {} more", lost.total - lost.files.len());
    }
    let team = work.home_team(*author)?;
    let text = format!(
        "Uncommitted edits {whose} vanished from {:?} {when}: {files}. `crewline restore {}/{name}` \
         brings them back, as of the last snapshot.",
        first_words(&loss.checkout, limits::NOTE_CHARS),
        team.name
    );
    alerts::tell_owner(work, &team, AlertKind::Collision, *author, &text)?;

    let text = format!(
        "{text} Only your user can run that, and may have wanted them gone. Tell them, and do not \
         redo or undo the edits unasked."
    );
    // An author that was in a turn may have reverted its own edit, which is no reason to wake anyone.
    let wakes = !loss.authors.iter().any(|author| loss.suspects.contains(author));
    let mut agents = Vec::from_iter(authors.iter().chain(&suspects).map(|it| it.0));
    agents.sort();
    agents.dedup();
    for agent in agents {
        let team = work.home_team(agent)?;
        if work.member(team.id, agent)?.is_some_and(|it| it.naming != Naming::Retired) {
            // This counts as a hop, since two agents could keep undoing each other's edits.
            let hops = work.agent(agent)?.hops.next_hop();
            let sender = Sender { hops, by_agent: true, ..Sender::crewline(work, agent)? };
            post::notify(work, &team, sender, agent, &text, wakes)?;
        }
    }
    Ok(())
}
