//! Usage as reported by clients. Each report is counted once, and nothing is estimated.

use crewline_protocol::ops::{
    GetUsage, Phase, ReportUsage, ReportWindowUsage, Usage, UsageBy, UsageReported, UsageRow, Used,
};
use crewline_protocol::{AgentId, Code, Error, OwnerId, Result, TeamId, limits, short_text};

use super::budgets;
use crate::call::context::Cx;
use crate::store::clock::{DAY, timestamp};
use crate::store::{Sums, Tx, UsageEvent, UsageQuery};
use crate::teams::names;
use crate::work::{fields, landings};

/// The maximum reported count: far more than any conversation uses, and too small to overflow a
/// sum.
const MAX_COUNT: i64 = 1_000_000_000_000;

pub async fn report_usage(cx: Cx, input: ReportUsage) -> Result<UsageReported> {
    let line = |field, text: &str| short_text(field, text, 1000);
    let optional =
        |field, text: &Option<String>| text.as_deref().map(|it| line(field, it)).transpose();
    let (event_id, conversation) =
        (line("event_id", &input.event_id)?, line("conversation", &input.conversation)?);
    if event_id.is_empty() || conversation.is_empty() {
        return Err(Error::new(
            Code::InvalidInput,
            "`event_id` and `conversation` cannot be empty",
        ));
    }
    let (model, task) = (optional("model", &input.model)?, optional("task", &input.task)?);
    let turn = optional("turn", &input.turn)?.unwrap_or_else(|| event_id.clone());
    let counter = optional("counter", &input.counter)?.unwrap_or_default();
    let phase =
        input.phase.as_deref().map(|it| fields::choice("phase", it, Phase::ALL)).transpose()?;
    let input_tokens = count("input_tokens", input.input_tokens)?;
    let output_tokens = count("output_tokens", input.output_tokens)?;
    let cached_tokens = count("cached_tokens", input.cached_tokens)?;
    let cost = millionths(input.cost_usd)?;
    cx.write(move |work, caller| {
        let (team, agent_id) = (caller.team(work)?, caller.agent.id);
        if work.has_usage_event(agent_id, &event_id)? {
            return Ok(UsageReported { ok: true, duplicate: true });
        }
        let task = match task {
            None if phase == Some(Phase::Review) => {
                landings::reviews::task_of(work, team.id, agent_id)?.map(|id| id.to_string())
            }
            task => task,
        };
        let mut event = UsageEvent {
            agent_id,
            event_id,
            team_id: team.id,
            day: work.now / DAY,
            reported_at: work.now,
            conversation,
            turn,
            model,
            task,
            phase: phase.map(|phase| phase.to_string()),
            input_tokens,
            output_tokens,
            cached_tokens,
            cost,
            is_window: false,
        };
        if input.cumulative != Some(false) {
            convert_to_deltas(work, &mut event, &counter)?;
        }
        work.insert_usage_event(&event)?;
        budgets::notify_spent(work, caller.agent.owner_id, &team)?;
        Ok(UsageReported { ok: true, duplicate: false })
    })
    .await
}

/// Records what a station has read from a window's transcript, under the time at which it was used.
pub async fn report_window_usage(cx: Cx, input: ReportWindowUsage) -> Result<()> {
    let conversation = short_text("conversation", &input.conversation, 1000)?;
    cx.write(move |work, caller| {
        let agent = work.current_agent(caller.own_agent(work, input.agent)?.id)?;
        let Some(team_id) = agent.team_id else { return Ok(()) };
        // A runner reports only its own turns, unless its client counts the whole conversation. A user's
        // hook reports those of a window.
        let is_reported = match work.runner(agent.id)? {
            Some(_) => work.has_usage_marks(agent.id, &conversation)?,
            None => work.has_own_usage_reports(agent.id, &conversation)?,
        };
        if is_reported {
            return Ok(());
        }
        for used in input.counts {
            let event_id = short_text("event_id", &used.event_id, 1000)?;
            if work.has_usage_event(agent.id, &event_id)? {
                continue;
            }
            let at = used.at.as_millisecond().clamp(0, work.now);
            work.insert_usage_event(&UsageEvent {
                agent_id: agent.id,
                event_id,
                team_id,
                day: at / DAY,
                reported_at: at,
                conversation: conversation.clone(),
                turn: short_text("turn", &used.turn, 1000)?,
                model: used.model.map(|it| short_text("model", &it, 1000)).transpose()?,
                task: None,
                phase: None,
                input_tokens: count("input_tokens", Some(used.input_tokens))?,
                output_tokens: count("output_tokens", Some(used.output_tokens))?,
                cached_tokens: count("cached_tokens", Some(used.cached_tokens))?,
                cost: millionths(used.cost_usd)?,
                is_window: true,
            })?;
        }
        Ok(())
    })
    .await
}

/// Converts cumulative counts to the increase over their high-water marks, and raises the marks.
fn convert_to_deltas(tx: &Tx, event: &mut UsageEvent, counter: &str) -> Result<()> {
    let mut mark = tx.usage_mark(event.agent_id, &event.conversation, counter)?;
    for (count, highest) in [
        (&mut event.input_tokens, &mut mark.input_tokens),
        (&mut event.output_tokens, &mut mark.output_tokens),
        (&mut event.cached_tokens, &mut mark.cached_tokens),
        (&mut event.cost, &mut mark.cost),
    ] {
        *count = count.map(|total| (total - *highest).max(0));
        *highest += count.unwrap_or_default();
    }
    tx.save_usage_mark(event.agent_id, &event.conversation, counter, &mark)
}

pub fn count(field: &str, count: Option<i64>) -> Result<Option<i64>> {
    if count.is_some_and(|count| !(0..=MAX_COUNT).contains(&count)) {
        return Err(Error::new(
            Code::InvalidInput,
            format!("`{field}` must be from 0 to {MAX_COUNT}"),
        ));
    }
    Ok(count)
}

pub fn millionths(dollars: Option<f64>) -> Result<Option<i64>> {
    let max = self::dollars(MAX_COUNT);
    if dollars.is_some_and(|dollars| !(0.0..=max).contains(&dollars)) {
        return Err(Error::new(Code::InvalidInput, format!("`cost_usd` must be from 0 to {max}")));
    }
    Ok(dollars.map(|dollars| (dollars * 1e6).round() as i64))
}

pub fn dollars(millionths: i64) -> f64 {
    millionths as f64 / 1e6
}

pub async fn get_usage(cx: Cx, input: GetUsage) -> Result<Usage> {
    let by = input.by.as_deref().map(|it| fields::choice("by", it, UsageBy::ALL)).transpose()?;
    if input.days == Some(0) {
        return Err(Error::new(Code::InvalidInput, "`days` must be 1 or more"));
    }
    let (by, team) = (by.unwrap_or(UsageBy::Agent), cx.team().await?);
    cx.read(move |work, caller| {
        let named = input.agent.as_deref().map(|it| names::member(work, caller, it)).transpose()?;
        let (team, agent) = named.map_or((team, AgentId(0)), |(team, it)| (team, it.agent_id));
        let first_day = input.days.map_or(0, |days| work.now / DAY + 1 - i64::from(days));
        let query = UsageQuery {
            team: team.id,
            owner: caller.agent.owner_id,
            first_day,
            agent,
            with_windows: true,
        };
        let found = work.usage_rows(query, by, limits::USAGE_ROWS + 1)?;
        let more = found.len() as i64 > limits::USAGE_ROWS;
        let mut rows = Vec::new();
        for (name, sums) in found.into_iter().take(limits::USAGE_ROWS as usize) {
            let name = match (by, name.as_deref().and_then(|it| it.parse().ok())) {
                (UsageBy::Agent, Some(id)) => {
                    Some(work.address_in(team.id, AgentId(id))?.to_string())
                }
                (UsageBy::Day, Some(day)) => Some(timestamp(day * DAY).strftime("%F").to_string()),
                _ => name,
            };
            let last_at = timestamp(sums.last_at.unwrap_or_default());
            rows.push(UsageRow { name, used: used(&sums), last_at });
        }
        let mut totals = used(&work.usage_sums(query)?);
        if rows.is_empty() {
            // With no reports at all, the totals are zero rather than unknown.
            (totals.input_tokens, totals.output_tokens) = (Some(0), Some(0));
        }
        Ok(Usage { team: team.name, by, totals, rows, more })
    })
    .await
}

/// Adds up all that `agents` have used in a team.
pub fn of_agents(tx: &Tx, team: TeamId, owner: OwnerId, agents: &[AgentId]) -> Result<Used> {
    let mut total = Used::default();
    for &agent in agents {
        total += &used(&tx.usage_sums(UsageQuery {
            team,
            owner,
            first_day: 0,
            agent,
            with_windows: false,
        })?);
    }
    Ok(total)
}

fn used(sums: &Sums) -> Used {
    let Sums {
        turns,
        input_tokens,
        output_tokens,
        cached_tokens,
        without_tokens,
        without_cost,
        ..
    } = *sums;
    let cost_usd = sums.cost.map(dollars);
    Used {
        turns,
        input_tokens,
        output_tokens,
        cached_tokens,
        cost_usd,
        without_tokens,
        without_cost,
    }
}
