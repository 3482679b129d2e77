//! `crewline stop`: stops headless and spawned agents.

use std::process::ExitCode;

use crewline_protocol::ops::{ListAgents, Presence, StopAgent, StopLandings, Stopped};
use crewline_protocol::{Class, Code, Error, Result};
use futures_util::future::join_all;

use super::several::Several;
use crate::client::Client;
use crate::output::{Output, count};

/// End headless or spawned agents' turns, and start no others
///
/// An agent's mail and conversation are kept, and `resume NAME` starts it again. Meanwhile others can
/// claim its tasks. It gets back the tasks that nobody has claimed. `stop all` also stops the team's
/// `work`, `land` and `review`, and leaves your own windows alone.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline stop reviewer
  crewline stop all")]
pub struct Args {
    /// The agents' names, or all
    #[arg(required = true)]
    names: Vec<String>,
}

pub async fn run(Args { mut names }: Args, client: &Client, output: &Output) -> Result<ExitCode> {
    let is_all = names.iter().any(|name| name.trim().eq_ignore_ascii_case("all"));
    let mut several = Several::new(names.len() == 1 && !is_all, output);
    if is_all && names.len() > 1 {
        return Err(Error::new(Code::Usage, "`all` cannot be given with other names")
            .hint("Run `crewline stop` once for each."));
    }
    // A spawner that was woken could start new workers.
    let (mut states, mut is_confirmed, wake) = (Vec::new(), true, is_all.then_some(false));
    if is_all {
        is_confirmed = stop_landings(client, output).await?;
        let own =
            client.call(ListAgents::default()).await?.0.agents.into_iter().filter(|it| !it.foreign);
        (names, states) = own.map(|agent| (agent.name.to_string(), agent.state)).unzip();
    }
    let results =
        join_all(names.iter().map(|name| client.call(StopAgent { name: name.clone(), wake })));
    for (index, (name, result)) in names.iter().zip(results.await).enumerate() {
        match &result {
            // A stopped landing removes its reviewer, perhaps after the list was read.
            Err(error)
                if is_all
                    && (error.code == Code::NotHeadless
                        || error.code.class() == Class::NotFound) =>
            {
                if states[index] == Presence::Busy && error.code == Code::NotHeadless {
                    output
                        .note(format_args!("{name} is still working. Stop it in its own window."));
                }
                continue;
            }
            Ok((stopped, _)) => is_confirmed &= !stopped.still_running,
            Err(_) => {}
        }
        several.add(name, result, |stopped| print(&stopped, output))?;
    }
    let unconfirmed = (!is_confirmed).then(|| Class::TimedOut.exit_code().into());
    Ok(several.finish()?.or(unconfirmed).unwrap_or(ExitCode::SUCCESS))
}

/// Stops the team's orders, which would otherwise start new workers. Returns whether all have ended.
async fn stop_landings(client: &Client, output: &Output) -> Result<bool> {
    let (landings, reply) = client.call(StopLandings::default()).await?;
    reply.confirm(true).await;
    if !landings.is_over {
        output.note("A change is being put on its branch. `crewline work --stop` waits for that.");
    } else if !landings.orders.is_empty() {
        let stopped = count(landings.orders.len(), "run");
        output.note(format_args!("Stopped {stopped} of `work`, `land` or `review`. Unfinished work is kept on its branch."));
    }
    Ok(landings.is_over)
}

fn print(Stopped { name, still_running, .. }: &Stopped, output: &Output) -> Result<()> {
    if *still_running {
        output.note(format_args!("{name} has been told to stop, but has not confirmed it yet."));
        return Ok(());
    }
    output.print_if_terminal(format_args!(
        "Stopped {name}. Its mail is kept for `crewline resume {name}`."
    ))
}
