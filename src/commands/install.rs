use std::path::PathBuf;

use crewline_protocol::{ClientKind, Code, Error, Result};
use crewline_station::Home;
use crewline_station::install::{CLIENTS, Installer, OpenWindow, Plan, is_unverified, is_woken};
use serde_json::json;

use crate::output::{BOLD, DIM, Output, short_path};
use crate::package::{self, Label};

pub const NO_CLIENT: &str = "none of the clients that Crewline can set up was found";

/// Set up this machine's coding clients to use Crewline
///
/// Each gets Crewline's tools and a skill. Your other settings are left as they are, and running it
/// again is safe. For a client that has been connected, it takes the connection's place.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline install
  crewline install codex --dry-run")]
pub struct Args {
    /// claude, codex, gemini, opencode, openclaw, hermes, cursor, vscode, windsurf or zcode
    /// [default: every one that is found]
    #[arg(value_name = "CLIENT")]
    clients: Vec<String>,
    /// As the other commands name one
    #[arg(long, hide = true)]
    client: Vec<String>,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, home: Home, output: &Output) -> Result<()> {
    let installer = installer(home)?;
    let named = args
        .clients
        .iter()
        .chain(&args.client)
        .map(|name| ClientKind::parse(name))
        .collect::<Result<Vec<_>>>()?;
    let is_wanted = |client: &ClientKind| {
        if named.is_empty() { installer.finds(*client) } else { named.contains(client) }
    };
    let clients: Vec<_> = CLIENTS.into_iter().filter(is_wanted).collect();
    if clients.is_empty() {
        return Err(Error::new(Code::ClientNotFound, NO_CLIENT));
    }
    let plans =
        clients.iter().map(|client| installer.plan_install(*client)).collect::<Result<Vec<_>>>();
    let plans = plans.map_err(|error| for_all(error, clients.len() > 1, "install"))?;
    if !args.dry_run {
        carry_out(&installer, &plans)?;
    }
    let changed = plans.iter().filter(|plan| !plan.changes.is_empty());
    let restart: Vec<_> = changed.flat_map(|plan| installer.open_windows(plan.client)).collect();

    output.show(json!({ "dry_run": args.dry_run, "clients": plans, "restart": restart }), || {
        print_plans(&plans, "is already set up", output)?;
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
        clients.iter().try_for_each(|client| print_if_unverified(*client, output))?;
        output.print(format_args!("\n{}", output.paint(BOLD, "Try it")))?;
        let (woken, pulling): (Vec<_>, Vec<_>) = clients.iter().partition(|it| is_woken(**it));
        print_first_steps(&woken, output)?;
        pulling.iter().try_for_each(|client| {
            output.print(format_args!(
                "  Restart {}, which nothing wakes, and tell it: \"Register with Crewline as {}, \
                 and read your inbox.\"",
                client.title(),
                client.label()
            ))
        })
    })
}

fn print_first_steps(woken: &[ClientKind], output: &Output) -> Result<()> {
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
    if woken.contains(&ClientKind::Gemini) {
        output.print("  Run `gemini` inside tmux: nothing else can wake it while it is idle.")?;
    }
    // `npx` leaves no command behind.
    let npx =
        if std::env::var_os("npm_command").is_some_and(|it| it == "exec") { "npx " } else { "" };
    output.print(format_args!(
        "  From a shell there: {npx}crewline talk {first} \"What does this project do?\""
    ))
}

pub fn print_if_unverified(client: ClientKind, output: &Output) -> Result<()> {
    if !is_unverified(client) {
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

/// One client's refusal stops them all, so it says how to get on with the others.
pub fn for_all(error: Error, are_several: bool, command: &str) -> Error {
    let hint = format!(
        "{} No client was changed. `crewline {command} CLIENT` does one alone.",
        error.hint
    );
    if are_several { error.hint(hint) } else { error }
}

pub fn carry_out(installer: &Installer, plans: &[Plan]) -> Result<()> {
    package::copy::keep(&installer.home)?;
    plans.iter().try_for_each(|plan| installer.install(plan))
}

/// A path to this binary that outlasts an upgrade: a package's copy, or else its link on `PATH`.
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

pub fn print_plans(plans: &[Plan], if_unchanged: &str, output: &Output) -> Result<()> {
    for plan in plans {
        let title = output.paint(BOLD, plan.client.title());
        output.print(if plan.changes.is_empty() {
            format!("{title} {if_unchanged}.")
        } else {
            title
        })?;
        for change in &plan.changes {
            output.print(format_args!(
                "  {} {}",
                output.paint(DIM, change.action),
                short_path(&change.path)
            ))?;
        }
    }
    Ok(())
}

pub fn print_restarts(windows: &[OpenWindow], output: &Output) -> Result<()> {
    if !windows.is_empty() {
        output.print(format_args!("\n{}", output.paint(BOLD, "Restart these windows")))?;
    }
    windows.iter().try_for_each(|OpenWindow { client, pid, cwd, .. }| {
        output.print(format_args!("  {} in {} (pid {pid})", client.title(), short_path(cwd)))
    })
}
