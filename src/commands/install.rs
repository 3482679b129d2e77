//! `crewline install`: sets up this machine's clients.

use std::path::PathBuf;

use crewline_protocol::{ClientId, Code, Error, Result};
use crewline_station::client::setup::Installer;
use crewline_station::clients::{self, ClientNames};
use crewline_station::home::Home;
use crewline_station::install::{OpenWindow, Plan};
use serde_json::json;

use super::setup_report::{
    Failure, fail_if_any, print_left_out, print_plans, print_refusals, print_restarts,
};
use crate::output::{BOLD, Output, short_path};
use crate::package::{self, Label};

pub const NO_CLIENT: &str = "none of the clients that Crewline can set up was found";

/// Set up this machine's coding clients to use Crewline
///
/// Each client gets Crewline's tools and a skill. Your other settings are left as they are, and
/// running this again is safe. It replaces a connection made by `connect`. If one client cannot be
/// set up, the others still are, and the command then fails with that error.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline install
  crewline install codex --dry-run")]
pub struct Args {
    #[arg(help = format!("{} [default: all that are found]", clients::one_of(&clients::installable())))]
    #[arg(value_name = "CLIENT")]
    clients: Vec<String>,
    /// The same as CLIENT, for consistency with other commands
    #[arg(long, hide = true)]
    client: Vec<String>,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
    /// Accepted for scripts written for tmux-team: `install` always refreshes its own files
    #[arg(long, short, hide = true)]
    force: bool,
}

pub fn run(args: Args, home: Home, output: &Output) -> Result<()> {
    let installer = installer(home)?;
    let (all, named): (Vec<_>, Vec<_>) =
        args.clients.iter().chain(&args.client).partition(|name| name.eq_ignore_ascii_case("all"));
    let named = named.iter().map(|name| clients::parse(name)).collect::<Result<Vec<_>>>()?;
    let wants_all = named.is_empty() || !all.is_empty();
    let is_wanted =
        |client: &ClientId| named.contains(client) || wants_all && installer.finds(*client);
    let clients: Vec<_> = clients::installable().into_iter().filter(is_wanted).collect();
    if clients.is_empty() {
        return Err(Error::new(Code::ClientNotFound, NO_CLIENT));
    }
    let (mut plans, mut refusals) = (Vec::new(), Vec::new());
    for &client in &clients {
        match installer.plan_install(client) {
            Ok(plan) => plans.push(plan),
            Err(error) if clients.len() == 1 => return Err(error),
            Err(error) => refusals.push(Failure { client, error }),
        }
    }
    if !args.dry_run {
        apply_plans(&installer, &mut plans)?;
    }
    let changed = plans.iter().filter(|plan| !plan.changes.is_empty());
    let restart: Vec<_> = changed.flat_map(|plan| installer.open_windows(plan.client)).collect();
    let left_out: Vec<_> = clients.iter().flat_map(|it| installer.windows_left_out(*it)).collect();
    let refused = refusals.len();
    let mut failures = refusals;
    failures.extend(plans.iter().filter_map(Failure::of));
    let done: Vec<_> =
        plans.iter().filter(|plan| plan.skipped.is_empty()).map(|plan| plan.client).collect();

    let json = json!({
        "dry_run": args.dry_run, "clients": plans, "failed": failures, "restart": restart,
        "left_out": left_out,
    });
    output.show(json, || {
        print_plans(&plans, "is already set up", output)?;
        print_refusals(&failures[..refused], output)?;
        if Label::own().is_some() {
            output.print(format_args!(
                "Clients run a copy of Crewline, {}.",
                short_path(&installer.program)
            ))?;
        }
        if args.dry_run {
            return output.end_dry_run();
        }
        print_restarts(&restart, output)?;
        print_left_out(&left_out, output)?;
        if done.is_empty() {
            return Ok(());
        }
        done.iter().try_for_each(|client| print_if_unverified(*client, output))?;
        output.print(format_args!("\n{}", output.paint(BOLD, "Try it")))?;
        let (woken, pulling): (Vec<_>, Vec<_>) =
            done.iter().partition(|it| clients::catalog().joins_by_itself(**it));
        print_first_steps(&woken, output)?;
        pulling.iter().try_for_each(|client| {
            output.print(format_args!(
                "  Restart {}, which nothing wakes, and tell it: \"Register with Crewline as {}, \
                 and read your inbox.\"",
                client.title(),
                client.label()
            ))
        })
    })?;
    fail_if_any(&failures, clients.len() > 1)
}

fn print_first_steps(woken: &[ClientId], output: &Output) -> Result<()> {
    let first = match woken {
        [] => return Ok(()),
        [only] => {
            output.print(format_args!("  Open `{}` in a repository.", only.label()))?;
            only.label()
        }
        [other, first, ..] => {
            let (other, first) = (other.label(), first.label());
            output.print(format_args!(
                "  Open `{other}` in one terminal and `{first}` in another, in the same repository."
            ))?;
            output.print(
                "  Tell either one: \"Ask the other agent what it makes of this project.\"",
            )?;
            first
        }
    };
    let needs_tmux =
        |it: &&ClientId| clients::window_rules(**it).is_some_and(|rules| rules.needs_tmux);
    for name in woken.iter().filter(needs_tmux).map(|client| client.label()) {
        output.print(format!(
            "  Run `{name}` inside tmux, so that it can be woken while it is idle."
        ))?;
    }
    // `npx` leaves no command behind.
    let npx =
        if std::env::var_os("npm_command").is_some_and(|it| it == "exec") { "npx " } else { "" };
    output.print(format_args!(
        "  From a shell there: {npx}crewline ask {first} \"What does this project do?\""
    ))?;
    output.print(format_args!("  To hand over a task: {npx}crewline work \"Add a test for …\""))
}

pub fn print_if_unverified(client: ClientId, output: &Output) -> Result<()> {
    if !clients::get(client).is_some_and(|it| it.is_unverified) {
        return Ok(());
    }
    let title = client.title();
    output.print(format_args!(
        "\n{title} is set up as its documentation says, and Crewline is not tested with it."
    ))
}

pub fn installer(home: Home) -> Result<Installer> {
    let vars = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let program = program(&home)?;
    let program = program
        .to_str()
        .ok_or_else(|| Error::file("use", &program, "its path is not UTF-8"))?
        .to_owned();
    Ok(Installer { home, program, vars: vars.collect() })
}

pub fn apply_plans(installer: &Installer, plans: &mut [Plan]) -> Result<()> {
    package::copy::update(&installer.home)?;
    plans.iter_mut().try_for_each(|plan| installer.install(plan))
}

/// Installs to one client. Returns what was done, and the windows that need a restart.
pub fn install_one(installer: &Installer, client: ClientId) -> Result<(Plan, Vec<OpenWindow>)> {
    let mut plan = installer.plan_install(client)?;
    apply_plans(installer, std::slice::from_mut(&mut plan))?;
    let restart = if plan.changes.is_empty() { Vec::new() } else { installer.open_windows(client) };
    Ok((plan, restart))
}

/// Returns a path to this binary that survives an upgrade: the home's copy of a packaged binary, or
/// else a link to it on `PATH`, if there is one.
fn program(home: &Home) -> Result<PathBuf> {
    if Label::own().is_some() {
        return Ok(package::copy::path(home));
    }
    let own = package::own_path().map_err(Error::internal)?;
    let path = std::env::var_os("PATH").unwrap_or_default();
    let mut links = std::env::split_paths(&path)
        .filter(|dir| dir.is_absolute())
        .map(|dir| dir.join("crewline"));
    Ok(links.find(|link| link.canonicalize().is_ok_and(|target| target == own)).unwrap_or(own))
}
