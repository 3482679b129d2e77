//! Budgets: what an agent or a team may use in a day, which begins at midnight UTC.

use crewline_protocol::ops::{Budget, Budgets, GetBudgets, Mode, SetBudget};
use crewline_protocol::{AgentId, Code, Error, Name, OwnerId, Result, TeamId};

use super::usage;
use crate::call::context::{Cx, Work};
use crate::call::idempotency::RetryKey;
use crate::mail::post::{self, Sender};
use crate::store::clock::{DAY, Millis, timestamp};
use crate::store::{AgentKind, Runner, StoredBudget, Team, Tx, UsageQuery};
use crate::teams::names;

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
            let owner = caller.agent.owner_id;
            let (team, agent_id) = match &input.agent {
                Some(name) => names::member(work, caller, name).map(|it| (it.0, it.1.agent_id))?,
                None => {
                    let team = caller.team(work)?;
                    let whole = whole_team(work, owner, &team)?;
                    (team, whole)
                }
            };
            if let Some(seen) = &input.if_limits {
                let stored = work.budgets(team.id)?.into_iter().find(|it| it.agent_id == agent_id);
                let limits = stored.map_or((None, None), |it| (it.tokens, it.cost));
                if limits != (seen.tokens, usage::millionths(seen.cost_usd)?) {
                    return Err(Error::new(
                        Code::Changed,
                        "that budget has been changed meanwhile",
                    ));
                }
            }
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
            notify_spent(work, owner, &team)?;
            listing(work, owner, team)
        })
    })
    .await
}

pub async fn get_budgets(cx: Cx, _: GetBudgets) -> Result<Budgets> {
    let team = cx.team().await?;
    cx.read(move |work, caller| listing(work, caller.agent.owner_id, team)).await
}

/// Returns the agent id under which an owner's budget for all their agents in `team` is stored.
fn whole_team(tx: &Tx, owner: OwnerId, team: &Team) -> Result<AgentId> {
    if owner == team.owner_id {
        Ok(WHOLE_TEAM)
    } else {
        Ok(tx.builtin_agent(owner, AgentKind::Human)?.id)
    }
}

/// Returns an owner's budgets in `team`. Each owner pays for their own agents, and so has separate
/// budgets.
fn of_owner(tx: &Tx, owner: OwnerId, team: TeamId) -> Result<Vec<StoredBudget>> {
    let mut own = Vec::new();
    for budget in tx.budgets(team)? {
        if payer(tx, &budget)?.0 == owner {
            own.push(budget);
        }
    }
    Ok(own)
}

/// Returns a budget's owner, and its agent unless the budget covers the whole team.
fn payer(tx: &Tx, budget: &StoredBudget) -> Result<(OwnerId, Option<AgentId>)> {
    if budget.agent_id == WHOLE_TEAM {
        return Ok((tx.team(budget.team_id)?.owner_id, None));
    }
    let agent = tx.agent(budget.agent_id)?;
    Ok((agent.owner_id, (agent.kind == AgentKind::Agent).then_some(agent.id)))
}

fn listing(tx: &Tx, owner: OwnerId, team: Team) -> Result<Budgets> {
    let budgets = of_owner(tx, owner, team.id)?
        .iter()
        .map(|it| budget_status(tx, it))
        .collect::<Result<_>>()?;
    Ok(Budgets { team: team.name, budgets, resets_at: timestamp(next_day(tx.now)) })
}

fn budget_status(tx: &Tx, budget: &StoredBudget) -> Result<Budget> {
    let (team, (owner, only)) = (budget.team_id, payer(tx, budget)?);
    let agent = only.unwrap_or(WHOLE_TEAM);
    let sums = tx.usage_sums(UsageQuery {
        team,
        owner,
        first_day: tx.now / DAY,
        agent,
        with_windows: false,
    })?;
    let used_tokens = sums.input_tokens.unwrap_or(0) + sums.output_tokens.unwrap_or(0);
    let used_cost = sums.cost.unwrap_or(0);
    Ok(Budget {
        agent: only.map(|agent| tx.name_in(team, agent)).transpose()?,
        tokens: budget.tokens,
        cost_usd: budget.cost.map(usage::dollars),
        used_tokens,
        used_cost_usd: usage::dollars(used_cost),
        is_spent: budget.tokens.is_some_and(|max| used_tokens >= max)
            || budget.cost.is_some_and(|max| used_cost >= max),
    })
}

/// Returns the owner's spent budgets in `team`, each as its agent's name and a description.
pub fn spent(tx: &Tx, owner: OwnerId, team: &Team) -> Result<Vec<(Option<Name>, String)>> {
    let budgets = listing(tx, owner, team.clone())?.budgets.into_iter().filter(|it| it.is_spent);
    Ok(budgets.map(|it| (it.agent.clone(), describe(&it))).collect())
}

/// Describes the spent budget, if any, that stops this runner's turns for today.
pub fn why_spent(tx: &Tx, runner: &Runner) -> Result<Option<String>> {
    let budgets = of_owner(tx, tx.agent(runner.agent_id)?.owner_id, runner.team_id)?;
    for budget in budgets.iter().filter(|_| runner.mode != Mode::Watch) {
        if payer(tx, budget)?.1.is_none_or(|agent| agent == runner.agent_id) {
            let budget = budget_status(tx, budget)?;
            if budget.is_spent {
                return Ok(Some(describe(&budget)));
            }
        }
    }
    Ok(None)
}

fn describe(budget: &Budget) -> String {
    let whose = budget.agent.as_ref().map_or("the team".to_owned(), ToString::to_string);
    let used = match budget.tokens.filter(|max| budget.used_tokens >= *max) {
        Some(max) => format!("{} of {max} tokens", budget.used_tokens),
        None => format!("${} of ${}", budget.used_cost_usd, budget.cost_usd.unwrap_or_default()),
    };
    format!("the budget of {whose} is spent ({used}), until midnight UTC or `crewline budget set`")
}

/// Tells the owner about each spent budget, once a day.
pub fn notify_spent(work: &Work, owner: OwnerId, team: &Team) -> Result<()> {
    let today = work.now / DAY;
    for stored in of_owner(work, owner, team.id)?.into_iter().filter(|it| it.told_day != today) {
        let budget = budget_status(work, &stored)?;
        if budget.is_spent {
            work.save_budget(&StoredBudget { told_day: today, ..stored })?;
            let (name, why) = (&team.name, describe(&budget));
            let text =
                format!("In {name}, {why}. No headless turn starts under it, and mail is kept.");
            let human = work.builtin_agent(owner, AgentKind::Human)?.id;
            post::notify(work, team, Sender::crewline(work, human)?, human, &text, true)?;
        }
    }
    Ok(())
}
