//! Budgets: what an agent or a team may use in a day, which begins at midnight UTC.

use crewline_protocol::ops::{Budget, Budgets, GetBudgets, Mode, SetBudget};
use crewline_protocol::{AgentId, Result};

use crate::clock::{DAY, Millis, timestamp};
use crate::context::{Cx, Work};
use crate::keys::RetryKey;
use crate::post::{self, Sender};
use crate::store::{AgentKind, Runner, StoredBudget, Team, Tx, UsageQuery};
use crate::{names, usage};

const WHOLE_TEAM: AgentId = AgentId(0);

pub fn next_day(now: Millis) -> Millis {
    (now / DAY + 1) * DAY
}

pub async fn set_budget(cx: Cx, input: SetBudget) -> Result<Budgets> {
    let key = RetryKey::of(&cx, &input)?;
    let (tokens, cost) =
        (usage::count("tokens", input.tokens)?, usage::millionths(input.cost_usd)?);
    cx.write(move |work, caller| {
        key.once(work, caller.agent.id, || {
            let (team, agent_id) = match &input.agent {
                Some(name) => names::member(work, caller, name).map(|it| (it.0, it.1.agent_id))?,
                None => (caller.team(work)?, WHOLE_TEAM),
            };
            if tokens.or(cost).is_some() {
                work.save_budget(&StoredBudget {
                    team_id: team.id,
                    agent_id,
                    tokens,
                    cost,
                    told_day: 0,
                })?;
            } else {
                work.delete_budget(team.id, agent_id)?;
            }
            work.runners_in(team.id)?.iter().for_each(|runner| work.hint(runner.agent_id));
            tell_of_spent(work, &team)?;
            listing(work, team)
        })
    })
    .await
}

pub async fn get_budgets(cx: Cx, _: GetBudgets) -> Result<Budgets> {
    let team = cx.team().await?;
    cx.read(move |work, _| listing(work, team)).await
}

fn listing(tx: &Tx, team: Team) -> Result<Budgets> {
    let budgets = tx.budgets(team.id)?.iter().map(|it| standing(tx, it)).collect::<Result<_>>()?;
    Ok(Budgets { team: team.name, budgets, resets_at: timestamp(next_day(tx.now)) })
}

fn standing(tx: &Tx, budget: &StoredBudget) -> Result<Budget> {
    let (team, agent) = (budget.team_id, budget.agent_id);
    let sums = tx.usage_sums(UsageQuery { team, first_day: tx.now / DAY, agent })?;
    let used_tokens = sums.input_tokens.unwrap_or(0) + sums.output_tokens.unwrap_or(0);
    let used_cost = sums.cost.unwrap_or(0);
    Ok(Budget {
        agent: (agent != WHOLE_TEAM).then(|| tx.name_in(team, agent)).transpose()?,
        tokens: budget.tokens,
        cost_usd: budget.cost.map(usage::dollars),
        used_tokens,
        used_cost_usd: usage::dollars(used_cost),
        is_spent: budget.tokens.is_some_and(|most| used_tokens >= most)
            || budget.cost.is_some_and(|most| used_cost >= most),
    })
}

/// Why no turn of this runner may start today.
pub fn why_spent(tx: &Tx, runner: &Runner) -> Result<Option<String>> {
    for budget in tx.budgets(runner.team_id)?.iter().filter(|_| runner.mode != Mode::Watch) {
        if [WHOLE_TEAM, runner.agent_id].contains(&budget.agent_id) {
            let budget = standing(tx, budget)?;
            if budget.is_spent {
                return Ok(Some(describe(&budget)));
            }
        }
    }
    Ok(None)
}

fn describe(budget: &Budget) -> String {
    let whose = budget.agent.as_ref().map_or("the team".to_owned(), ToString::to_string);
    let used = match budget.tokens.filter(|most| budget.used_tokens >= *most) {
        Some(most) => format!("{} of {most} tokens", budget.used_tokens),
        None => format!("${} of ${}", budget.used_cost_usd, budget.cost_usd.unwrap_or_default()),
    };
    format!("the budget of {whose} is spent ({used}), until midnight UTC or `crewline budget set`")
}

/// Tells the owner of each budget that is spent, once a day.
pub fn tell_of_spent(work: &Work, team: &Team) -> Result<()> {
    let today = work.now / DAY;
    for stored in work.budgets(team.id)?.into_iter().filter(|it| it.told_day != today) {
        let budget = standing(work, &stored)?;
        if budget.is_spent {
            work.save_budget(&StoredBudget { told_day: today, ..stored })?;
            let (name, why) = (&team.name, describe(&budget));
            let text =
                format!("In {name}, {why}. No headless turn starts under it, and mail is kept.");
            let owner = work.standing_agent(team.owner_id, AgentKind::Human)?.id;
            post::notify(work, team, Sender::crewline(work, team)?, owner, &text, true)?;
        }
    }
    Ok(())
}
