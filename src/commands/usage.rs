//! `crewline usage`: shows the tokens and cost of headless turns.

use crewline_protocol::Result;
use crewline_protocol::ops::{GetUsage, Usage, Used};

use crate::client::Client;
use crate::output::{BOLD, Cell, Output, PLAIN, count, inert};

/// Show the tokens and cost that the team's agents have used
///
/// Only what clients report is counted. Anything that a client does not report is shown as unknown.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline usage
  crewline usage --by model --days 7
  crewline usage --by turn --csv > usage.csv")]
pub struct Args {
    /// agent, model, task, phase, turn or day [default: agent]
    #[arg(long, value_name = "WHAT")]
    by: Option<String>,
    /// Only this agent's usage
    #[arg(long, value_name = "NAME")]
    agent: Option<String>,
    /// Only the last N days, including today
    #[arg(long, value_name = "N")]
    days: Option<u32>,
    /// Print CSV
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

pub async fn run(
    Args { by, agent, days, csv }: Args,
    client: &Client,
    output: &Output,
) -> Result<()> {
    let (usage, reply) = client.call(GetUsage { by, agent, days }).await?;
    output.show(&reply.output, || {
        if csv { print_csv(&usage, output) } else { print_table(&usage, output) }?;
        if usage.more {
            output.note("Older rows are not shown. Narrow the list with --days or --agent.");
        }
        Ok(())
    })
}

fn print_table(usage: &Usage, output: &Output) -> Result<()> {
    let Usage { team, by, totals, rows, .. } = usage;
    if rows.is_empty() {
        return output
            .print_if_terminal(format_args!("No usage has been reported in the team {team}."));
    }
    let row = |name: Cell, used: &Used| {
        let [turns, input, cached, output, cost] =
            figures(used, 4).map(|it| Cell::new(PLAIN, it.unwrap_or("unknown".into())));
        [name, turns, input, cached, output, cost]
    };
    let mut cells: Vec<_> = rows
        .iter()
        .map(|it| row(Cell::new(PLAIN, it.name.as_deref().unwrap_or("none")), &it.used))
        .collect();
    cells.extend(
        (rows.len() > 1 && output.is_terminal).then(|| row(Cell::new(BOLD, "total"), totals)),
    );
    output.table(
        [&by.as_str().to_uppercase(), "TURNS", "INPUT", "CACHED", "OUTPUT", "COST (USD)"],
        cells,
    )?;
    for (without, known, what) in [
        (totals.without_tokens, totals.input_tokens.is_some(), "tokens"),
        (totals.without_cost, totals.cost_usd.is_some(), "cost"),
    ] {
        if without > 0 && known {
            output.print_if_terminal(format_args!(
                "{} gave no {what}, so more was used than is shown.",
                count(without as usize, "report")
            ))?;
        }
    }
    Ok(())
}

fn print_csv(usage: &Usage, output: &Output) -> Result<()> {
    output.print(format_args!(
        "{},turns,input_tokens,cached_tokens,output_tokens,cost_usd,last_at",
        usage.by
    ))?;
    usage.rows.iter().try_for_each(|row| {
        let (name, figures) =
            (text_cell(row.name.as_deref().unwrap_or_default()), figures(&row.used, 6));
        output.print(format_args!(
            "{name},{},{}",
            figures.map(Option::unwrap_or_default).join(","),
            row.last_at
        ))
    })
}

fn figures(used: &Used, decimals: usize) -> [Option<String>; 5] {
    let [turns, input, cached, output] =
        [Some(used.turns), used.input_tokens, used.cached_tokens, used.output_tokens]
            .map(|it| it.map(|it| it.to_string()));
    [turns, input, cached, output, used.cost_usd.map(|cost| format!("{cost:.decimals$}"))]
}

/// Escapes text for CSV. Text that starts like a formula gets a leading `'`, because a spreadsheet
/// would run it.
fn text_cell(text: &str) -> String {
    let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    let text = format!("{guard}{}", inert(text));
    if text.contains([',', ';', '"', '\n', '\t']) {
        format!("\"{}\"", text.replace('"', "\"\""))
    } else {
        text
    }
}
