//! Printing the results of `install`, `connect`, `uninstall`, `start` and `init`.

use crewline_protocol::{ClientId, Code, Error, Result};
use crewline_station::clients::ClientNames;
use crewline_station::install::{OpenWindow, Plan, Skipped};
use serde::Serialize;

use crate::output::{BOLD, DIM, Output, WARNING, inert, listed, short_path};

/// A client whose files could not all be changed.
#[derive(Serialize)]
pub struct Failure {
    pub client: ClientId,
    pub error: Error,
}

impl Failure {
    /// Describes the first change that a plan had to skip, if it skipped any.
    pub fn of(plan: &Plan) -> Option<Self> {
        let Skipped { path, action, reason, entry } = plan.skipped.first()?;
        let hint = match entry {
            Some(_) => "Add the entry that was printed by hand, and run this again to check it.",
            None => "Make it writable or make that change by hand, and run this again.",
        };
        let cause = format!("cannot {action} {}: {reason}", path.display());
        Some(Self { client: plan.client, error: Error::new(Code::FileError, cause).hint(hint) })
    }
}

/// Returns the first failure's error, if any. With several clients, its hint names each one that
/// failed.
pub fn fail_if_any(failures: &[Failure], had_several_clients: bool) -> Result<()> {
    let Some(Failure { error, .. }) = failures.first() else { return Ok(()) };
    if !had_several_clients {
        return Err(error.clone());
    }
    let titles: Vec<_> = failures.iter().map(|it| it.client.title()).collect();
    let hint = format!(
        "{} Unfinished: {}. That did not stop the other clients.",
        error.hint,
        listed(&titles)
    );
    Err(error.clone().hint(hint))
}

pub fn print_plans(plans: &[Plan], if_unchanged: &str, output: &Output) -> Result<()> {
    for plan in plans {
        let title = output.paint(BOLD, plan.client.title());
        output.print(if plan.is_empty() { format!("{title} {if_unchanged}.") } else { title })?;
        for change in &plan.changes {
            let action = output.paint(DIM, change.action);
            output.print(format_args!("  {action} {}", short_path(&change.path)))?;
        }
        for Skipped { path, action, reason, entry } in &plan.skipped {
            let cannot = output.paint(WARNING, format_args!("cannot {action}"));
            output.print(format_args!("  {cannot} {}: {}", short_path(path), inert(reason)))?;
            if let Some(entry) = entry {
                output.print(format_args!("  Add this to it by hand:\n\n{}", inert(entry)))?;
            }
        }
    }
    Ok(())
}

/// Prints the clients for which no plan could be made.
pub fn print_refusals(refusals: &[Failure], output: &Output) -> Result<()> {
    refusals.iter().try_for_each(|Failure { client, error }| {
        let (title, state) =
            (output.paint(BOLD, client.title()), output.paint(WARNING, "unchanged"));
        let (cause, hint) = (inert(&error.message), inert(&error.hint));
        output.print(format_args!("{title}\n  {state}: {cause}\n  {hint}"))
    })
}

pub fn print_restarts(windows: &[OpenWindow], output: &Output) -> Result<()> {
    if !windows.is_empty() {
        output.print(format_args!("\n{}", output.paint(BOLD, "Restart these windows")))?;
    }
    windows.iter().try_for_each(|window| output.print(described(window)))
}

pub fn print_left_out(windows: &[OpenWindow], output: &Output) -> Result<()> {
    if !windows.is_empty() {
        let heading = "These windows use other settings, which lack Crewline";
        output.print(format_args!("\n{}", output.paint(BOLD, heading)))?;
    }
    windows.iter().try_for_each(|window| {
        output.print(format_args!("{}: {}", described(window), inert(&window.install_command)))
    })
}

fn described(OpenWindow { client, pid, cwd, .. }: &OpenWindow) -> String {
    format!("  {} in {} (pid {pid})", client.title(), inert(&short_path(cwd)))
}
