//! `crewline budget`: shows, sets and clears daily budgets.

use crewline_protocol::Result;
use crewline_protocol::ops::{Budget, Budgets, GetBudgets, SetBudget};

use crate::client::Client;
use crate::output::{BOLD, Cell, GOOD, Output, WARNING, local_time};

/// Limit the tokens or cost that an agent, or the team, may use in a day
///
/// Once a budget is spent, no headless turn that it covers starts. Mail is kept and the owner is
/// told. A day begins at midnight UTC.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline budget
  crewline budget set --cost 20
  crewline budget set reviewer --tokens 2M
  crewline budget clear reviewer")]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show the budgets, and how much of each is used
    #[command(visible_alias = "list")]
    Show,
    /// Set a budget, replacing any existing one
    #[command(group = clap::ArgGroup::new("limit").required(true).multiple(true))]
    Set {
        /// An agent [default: the whole team]
        name: Option<String>,
        /// Input and output tokens, such as 500000, 500k or 2M
        #[arg(long, value_name = "N", group = "limit", value_parser = tokens)]
        tokens: Option<i64>,
        /// The limit in US dollars, on the cost that clients report
        #[arg(long, value_name = "USD", group = "limit", value_parser = dollars)]
        cost: Option<f64>,
    },
    /// Remove a budget
    Clear {
        /// An agent [default: the whole team]
        name: Option<String>,
    },
}

pub async fn run(args: Args, client: &Client, output: &Output) -> Result<()> {
    let (budgets, reply) = match args.action.unwrap_or(Action::Show) {
        Action::Show => client.call(GetBudgets {}).await?,
        Action::Set { name, tokens, cost } => {
            client.call(SetBudget { agent: name, tokens, cost_usd: cost, if_limits: None }).await?
        }
        Action::Clear { name } => {
            client.call(SetBudget { agent: name, ..SetBudget::default() }).await?
        }
    };
    output.show(&reply.output, || print(budgets, output))
}

fn print(Budgets { team, budgets, resets_at }: Budgets, output: &Output) -> Result<()> {
    if budgets.is_empty() {
        return output.print_if_terminal(format_args!("The team {team} has no budget."));
    }
    let row = |budget: &Budget| {
        [
            Cell::new(BOLD, budget.agent.as_ref().map_or("all".into(), ToString::to_string)),
            if budget.is_spent { Cell::new(WARNING, "spent") } else { Cell::new(GOOD, "open") },
            Cell::optional(budget.tokens.map(|max| format!("{} of {max}", budget.used_tokens))),
            Cell::optional(
                budget.cost_usd.map(|max| format!("{:.2} of {max:.2}", budget.used_cost_usd)),
            ),
        ]
    };
    output.table(["FOR", "STATE", "TOKENS", "COST (USD)"], budgets.iter().map(row).collect())?;
    output.print_if_terminal(format_args!("Budgets reset at {}.", local_time(resets_at)))?;
    if budgets.iter().any(|it| it.tokens.is_none()) {
        output.print_if_terminal(
            "Only Claude Code, opencode, Kilo and Pi report cost. Limit the others by --tokens.",
        )?;
    }
    Ok(())
}

fn tokens(text: &str) -> Result<i64, String> {
    let text = text.trim().to_lowercase().replace('_', "");
    let scaled = [("k", 1e3), ("m", 1e6)]
        .into_iter()
        .find_map(|(unit, scale)| Some((text.strip_suffix(unit)?, scale)));
    let count = match scaled {
        Some((number, scale)) => amount(number).map(|number| (number * scale).round() as i64),
        // A plain count must be an integer, because 1.000 is a thousand in much of the world.
        None => text.parse().ok().filter(|count| *count >= 0),
    };
    count.ok_or("give a count such as 500000, 500k or 2M".into())
}

fn dollars(text: &str) -> Result<f64, String> {
    amount(text.trim().trim_start_matches('$')).ok_or("give dollars such as 20 or 2.50".into())
}

fn amount(text: &str) -> Option<f64> {
    text.trim().parse().ok().filter(|number: &f64| number.is_finite() && *number >= 0.0)
}
