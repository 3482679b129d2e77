use crewline_protocol::{ClientKind, Result};
use crewline_station::Home;
use crewline_station::install::CLIENTS;
use serde_json::json;

use super::install::{installer, print_plans, print_restarts};
use crate::client::Local;
use crate::daemon;
use crate::output::{Output, short_path};

/// Take Crewline out of clients again
///
/// Only what `install` or `connect` added is removed. With every client, the daemon is stopped too,
/// and the Crewline home, with all mail, is deleted if you confirm it.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline uninstall --client codex
  crewline uninstall --yes")]
pub struct Args {
    /// A client, as `install` names them, or all
    #[arg(long, default_value = "all", alias = "host")]
    client: String,
    /// Delete the home, with all mail, without asking
    #[arg(long, short)]
    yes: bool,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Leave the home, with its mail and settings
    #[arg(long)]
    keep_config: bool,
    /// Do not contact a hub on another machine
    // None is contacted as long as nothing is kept there for this device.
    #[arg(long)]
    local_only: bool,
}

pub async fn run(args: Args, home: Home, output: &Output) -> Result<()> {
    let only = (!args.client.eq_ignore_ascii_case("all"))
        .then(|| ClientKind::parse(&args.client))
        .transpose()?;
    let installer = installer(home.clone())?;
    let clients = CLIENTS.into_iter().filter(|client| only.is_none_or(|only| only == *client));
    let planned = clients
        .map(|client| Ok((client, installer.plan_uninstall(client)?)))
        .collect::<Result<Vec<_>>>()?;

    let place = short_path(home.path());
    let may_delete = only.is_none() && !args.keep_config && home.path().exists();
    let confirms =
        || output.ask(&format!("Also delete {place}, with all mail?"), false) == Some(true);
    let deletes_home = may_delete && (args.yes || !args.dry_run && confirms());
    if !args.dry_run {
        planned.iter().try_for_each(|(client, plans)| installer.uninstall(*client, plans))?;
        if only.is_none() {
            daemon::stop(&Local::new(home.clone())).await?;
        }
        if deletes_home {
            home.delete()?;
        }
    }

    let plans: Vec<_> = planned.into_iter().flat_map(|(_, plans)| plans).collect();
    let changed = CLIENTS
        .into_iter()
        .filter(|client| plans.iter().any(|it| it.client == *client && !it.changes.is_empty()));
    let restart: Vec<_> = changed.flat_map(|client| installer.open_windows(client)).collect();
    let json = json!({ "dry_run": args.dry_run, "clients": plans, "restart": restart, "home_deleted": deletes_home });
    output.show(json, || {
        print_plans(&plans, "has nothing of Crewline's", output)?;
        match (deletes_home, args.dry_run) {
            (true, true) => output.print(format_args!("{place} would be deleted."))?,
            (true, false) => output.print(format_args!("Deleted {place}."))?,
            (false, _) if may_delete => {
                output.print(format_args!("Mail is kept in {place}; --yes deletes it."))?
            }
            (false, _) => {}
        }
        if args.dry_run {
            output.print("\nThis was a dry run. Nothing was changed.")
        } else {
            print_restarts(&restart, output)
        }
    })
}
