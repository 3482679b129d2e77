//! Pokes, which send a fixed notice immediately. A poke skips the back-off, but never a hold.
//!
//! The seat's station may be on another machine, so a poke and its result go through the store.

use std::time::Duration;

use crewline_protocol::ops::{AwaitPokes, EndPoke, PendingPoke, Poke, Poked, to_json};
use crewline_protocol::{Code, Error, Result, WakeId};

use crate::call::caller::Caller;
use crate::call::context::{Cx, Look, Work};
use crate::mail::loop_guard;
use crate::store::clock::{MINUTE, Millis, SECOND};
use crate::teams::names;

/// How long the caller waits for a poke's result. Stations ignore pokes that are older than this.
const TIMEOUT: Millis = 12 * SECOND;

pub async fn poke(cx: Cx, input: Poke) -> Result<Poked> {
    // A refusal is returned inside `Ok`, so that the transaction commits a tripped loop guard.
    let id = cx.write(move |work, caller| admit(work, caller, &input.to)).await??;
    let result = cx.wait(Duration::from_millis(TIMEOUT.unsigned_abs()), move |work, _| {
        let result = work.poke_result(id)?;
        Ok(Look::ready_if(result.is_some(), result, id))
    });
    let timed_out = || Error::new(Code::NotWoken, "the notice was not delivered within 12 s");
    serde_json::from_str(&result.await?.ok_or_else(timed_out)?).map_err(Error::internal)?
}

fn admit(work: &Work, caller: &Caller, to: &str) -> Result<Result<WakeId>> {
    let (_, member) = names::member(work, caller, to)?;
    let (name, agent) = (&member.name, work.current_agent(member.agent_id)?);
    let Some(seat) = work.seat_of(agent.id)? else {
        let error = Error::new(Code::NoSeat, format!("{name} is not running, or has no route"));
        return Err(error.hint("Send it a message, which is kept for it."));
    };
    if seat.is_run() {
        let error = Error::new(
            Code::NotWoken,
            format!("{name} is headless, and only mail starts its turns"),
        );
        return Err(error.hint("Send it a message."));
    }
    let sender = caller.as_sender(work)?;
    let (id, team) = (WakeId(work.new_id()), work.home_team(agent.id)?);
    let resume = format!("The owner can resume it: `crewline resume {name}`.");
    let (why, hint) = if agent.muted {
        ("is muted", resume)
    } else if !sender.trusted && work.takes_only_trusted(&seat)? {
        let hint = "Its owner can allow such wakes: `crewline config set wakeUnrestricted true`.";
        ("bypasses approvals", hint.to_owned())
    } else if agent.guard.is_some()
        || loop_guard::check_hops(work, &team, &sender, &agent)?
        || sender.by_agent && !loop_guard::admit_wake(work, &team, agent.id, id)?
    {
        ("is held by the loop guard", resume)
    } else {
        work.delete_pokes_before(work.now - MINUTE)?;
        return work.insert_poke(id, &seat).map(|()| Ok(id));
    };
    Ok(Err(Error::new(Code::NotWoken, format!("{name} {why}")).hint(hint)))
}

pub async fn await_pokes(cx: Cx, _: AwaitPokes) -> Result<Vec<PendingPoke>> {
    let device = cx.device()?;
    let any = cx.wait(cx.wait, move |work, _| {
        let any = work.has_pokes(device, work.now - TIMEOUT)?;
        Ok(Look::ready_if(any, any, device))
    });
    if !any.await? {
        return Ok(Vec::new());
    }
    let taken = cx.store().write(move |tx| tx.take_pokes(device, tx.now - TIMEOUT)).await?;
    Ok(taken.into_iter().map(|(id, seat)| PendingPoke { id, seat }).collect())
}

pub async fn end_poke(cx: Cx, input: EndPoke) -> Result<()> {
    let (device, result) = (cx.device()?, to_json(&input.result).to_string());
    cx.store().write(move |tx| tx.end_poke(input.id, device, &result)).await
}
