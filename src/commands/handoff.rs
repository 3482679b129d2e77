//! `crewline handoff`: moves an agent's work to another.

use crewline_protocol::Result;
use crewline_protocol::ops::{HandOff, HandedOff};

use crate::client::Client;
use crate::input::read_optional_text;
use crate::output::{BOLD, Output, inert, listed};

/// Move an agent's work to another agent or vendor
///
/// The briefing has your prompts, its plan, its last steps and the files that it changed. Its tasks,
/// open questions and worktree move too, and it is told to stop.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline handoff claude codex
  crewline handoff fixer gemini \"Leave the migration alone\"")]
pub struct Args {
    /// The agent that has the work
    from: String,
    /// An agent in the same checkout, or a client to spawn
    to: String,
    /// Your own words to the new holder, or - to read standard input
    #[arg(allow_hyphen_values = true)]
    note: Option<String>,
}

pub async fn run(Args { from, to, note }: Args, client: &Client, output: &Output) -> Result<()> {
    let input = HandOff { name: from, to, note: read_optional_text(note, None)? };
    let (handed, reply) = output.with_progress(|| client.step(), client.call(input)).await?;
    let HandedOff { from, to, tasks, questions, is_removed, spawned, account, hint } = handed;
    output.show(&reply.output, || {
        let uses = account.map(|account| inert(&format!("It uses {account}.")));
        if !output.is_terminal {
            uses.iter().chain(&hint).for_each(|note| output.note(note));
            return output.print(&to);
        }
        let new =
            spawned.map(|mode| format!(", a new headless agent ({mode}),")).unwrap_or_default();
        let ids = Vec::from_iter(
            tasks.iter().map(ToString::to_string).chain(questions.iter().map(ToString::to_string)),
        );
        let ids = if ids.is_empty() { String::new() } else { format!(": {}", listed(&ids)) };
        output
            .print(format_args!("{}{new} has the work of {from}{ids}.", output.paint(BOLD, &to)))?;
        let removed = is_removed.then(|| format!("It has the worktree too, so {from} is removed."));
        [uses, removed, hint].iter().flatten().try_for_each(|line| output.print(line))?;
        output.print(format_args!("`crewline transcript {to}` shows how it goes on."))
    })
}
