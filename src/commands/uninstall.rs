//! `crewline uninstall`: removes Crewline from clients, and optionally deletes the home.

use std::path::Path;

use crewline_protocol::ops::ListedBinding;
use crewline_protocol::{ClientId, Result};
use crewline_station::client::headless::own_vars;
use crewline_station::clients::{self, ClientNames};
use crewline_station::git::worktree;
use crewline_station::home::{Home, Pairing};
use crewline_station::install::Plan;
use crewline_station::project::cache_folder;
use crewline_station::supervisor::listener::BindingRecord;
use crewline_station::sys::files::remove_all;
use serde_json::json;

use super::install::installer;
use super::setup_report::{Failure, fail_if_any, print_plans, print_refusals, print_restarts};
use crate::client::Local;
use crate::daemon::{self, LastRun};
use crate::output::{Output, inert, short_path};

/// Remove Crewline from your clients
///
/// Only what `install` or `connect` added is removed. When you uninstall from all clients, the
/// daemon is also stopped, a paired device is revoked, and the Crewline home, with all mail, is
/// deleted if you confirm it. Agents' worktrees are never deleted. If one client cannot be cleaned,
/// the others still are, but the home is kept.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline uninstall codex
  crewline uninstall --yes")]
pub struct Args {
    /// A client, as `install` names them, or all
    #[arg(long, default_value = "all", alias = "host")]
    client: String,
    /// The same as --client
    #[arg(value_name = "CLIENT", conflicts_with = "client")]
    named: Option<String>,
    /// Delete the home, with all mail, without asking
    #[arg(long, short)]
    yes: bool,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Leave the home, with its mail and settings
    #[arg(long)]
    keep_config: bool,
    /// Do not ask the hub to revoke this device, for example if it cannot be reached
    #[arg(long)]
    local_only: bool,
}

pub async fn run(args: Args, home: Home, output: &Output) -> Result<()> {
    let named = args.named.as_ref().unwrap_or(&args.client);
    let only = (!named.eq_ignore_ascii_case("all")).then(|| clients::parse(named)).transpose()?;
    let installer = installer(home.clone())?;
    let clients =
        clients::installable().into_iter().filter(|client| only.is_none_or(|only| only == *client));
    let (mut planned, mut failures) = (Vec::new(), Vec::new());
    for client in clients {
        match installer.plan_uninstall(client) {
            Ok(plans) => planned.push((client, plans)),
            Err(error) if only.is_some() => return Err(error),
            Err(error) => failures.push(Failure { client, error }),
        }
    }
    let refused = failures.len();
    // The home is kept while any entry remains. That entry still runs the home's copy of Crewline,
    // and only the home's record can tell the next `uninstall` where the entry is.
    let is_complete = |planned: &[(ClientId, Vec<Plan>)]| {
        refused == 0 && planned.iter().flat_map(|it| &it.1).all(|plan| plan.skipped.is_empty())
    };

    let place = short_path(home.path());
    let may_delete = only.is_none() && !args.keep_config && home.path().exists();
    let confirms =
        || output.ask(&format!("Also delete {place}, with all mail?"), false) == Some(true);
    let mut deletes_home =
        may_delete && is_complete(&planned) && (args.yes || !args.dry_run && confirms());
    let other_database = LastRun::load(&home).ok().and_then(|last| last.db);
    let other_database = other_database.filter(|db| Path::new(db) != home.database());
    let (local, pairing) = (Local::new(home.clone()), Pairing::load(&home)?);
    // With both --local-only and --keep-config the pairing stays, because its credential is neither
    // revoked nor deleted.
    let pairing = pairing.filter(|_| only.is_none() && !(args.local_only && args.keep_config));
    let mut bindings: Vec<_> = BindingRecord::all(&home)?.into_iter().flatten().collect();
    bindings.retain(|it| {
        only.map_or(pairing.is_some() || !args.keep_config, |only| only == it.binding.client)
    });
    let unbound: Vec<_> = bindings.iter().map(|record| record.listed(&home)).collect();
    let worktrees = if only.is_none() { worktree::folders(&home) } else { Vec::new() };
    let mut ended = None;
    if !args.dry_run {
        if let Some(pairing) = &pairing {
            ended = super::device::leave(pairing, &local, args.local_only).await?;
        }
        bindings.iter().try_for_each(|record| record.delete(&home))?;
        planned.iter_mut().try_for_each(|(client, plans)| installer.uninstall(*client, plans))?;
        deletes_home &= is_complete(&planned);
        if only.is_none() {
            daemon::stop(&local).await?;
            if is_complete(&planned) {
                crate::package::copy::delete(&home);
            }
        }
        if deletes_home {
            worktree::delete_leftovers(&home)?;
            home.delete()?;
            cache_folder(&own_vars()).iter().try_for_each(|folder| remove_all(folder))?;
        }
    }

    // Worktrees stay, and so do files that someone else has put there.
    let is_home_left = if args.dry_run { !worktrees.is_empty() } else { home.path().exists() };
    let other_database = other_database.filter(|_| deletes_home);
    let plans: Vec<_> = planned.into_iter().flat_map(|(_, plans)| plans).collect();
    failures.extend(plans.iter().filter_map(Failure::of));
    let changed = clients::installable()
        .into_iter()
        .filter(|client| plans.iter().any(|it| it.client == *client && !it.changes.is_empty()));
    let restart: Vec<_> = changed.flat_map(|client| installer.open_windows(client)).collect();
    let json = json!({
        "dry_run": args.dry_run, "clients": plans, "failed": failures, "restart": restart,
        "home_deleted": deletes_home && !is_home_left,
        "mail_deleted": deletes_home && other_database.is_none(), "database_kept": other_database,
        "worktrees_kept": worktrees.iter().map(|path| path.to_string_lossy()).collect::<Vec<_>>(),
        "bindings": unbound, "device": pairing.as_ref().map(Pairing::shown),
        "revoked": pairing.is_some() && !args.local_only, "ended": ended,
    });
    output.show(json, || {
        if plans.iter().all(Plan::is_empty) && failures.is_empty() {
            output.print(only.map_or("Crewline is not set up in any client.".into(), |it| {
                format!("Crewline is not set up in {}.", it.title())
            }))?;
        }
        plans
            .iter()
            .filter(|plan| !plan.is_empty())
            .try_for_each(|plan| print_plans(std::slice::from_ref(plan), "", output))?;
        print_refusals(&failures[..refused], output)?;
        let is = if args.dry_run { "would be" } else { "is" };
        for ListedBinding { name, team, .. } in &unbound {
            output.print(format_args!("The binding of {name} in {team} {is} dropped."))?;
        }
        if let Some(Pairing { hub, device, .. }) = &pairing {
            output.print(match args.local_only {
                true => format!(
                    "This device {is} forgotten here. `crewline device revoke {device}` ends \
                     it at {hub}."
                ),
                false => format!("This device {is} revoked at {hub}."),
            })?;
            ended
                .iter()
                .try_for_each(|device| super::device::print_revoked_tokens(device, output))?;
        }
        match (deletes_home, args.dry_run) {
            (true, _) if is_home_left => output.print(format_args!(
                "The mail and settings in {place} {} deleted.",
                if args.dry_run { "would be" } else { "are" }
            ))?,
            (true, true) => output.print(format_args!("{place} would be deleted."))?,
            (true, false) => output.print(format_args!("Deleted {place}."))?,
            (false, _) if may_delete && !failures.is_empty() => output.print(format_args!(
                "{place} is kept, with all mail, until every client is clean."
            ))?,
            (false, _) if may_delete => {
                output.print(format_args!("Mail is kept in {place}; --yes deletes it."))?
            }
            (false, _) => {}
        }
        if let Some(database) = &other_database {
            output
                .print(format_args!("The database {} is kept, with its mail.", inert(database)))?;
        }
        for path in &worktrees {
            output.print(format_args!(
                "The worktree {} is kept, with its branch.",
                inert(&short_path(path))
            ))?;
        }
        if !worktrees.is_empty() {
            output.print("`git worktree remove PATH`, run in its repository, deletes one.")?;
        }
        if args.dry_run { output.end_dry_run() } else { print_restarts(&restart, output) }
    })?;
    fail_if_any(&failures, only.is_none())
}
