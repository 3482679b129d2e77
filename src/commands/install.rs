use std::path::PathBuf;

use crewline_protocol::{ClientKind, Code, Error, Result};
use crewline_station::Home;
use crewline_station::install::{CLIENTS, Installer, OpenWindow, Plan};
use serde_json::json;

use crate::output::{BOLD, DIM, Output, short_path};

pub const NO_CLIENT: &str = "none of Claude Code, Codex, Gemini CLI, opencode and ZCode was found";

/// Set up Claude Code, Codex, Gemini CLI, opencode and ZCode to use Crewline
///
/// Each gets Crewline's tools, which it may call without asking, and a skill. Your other settings
/// are left as they are, and running it again is safe.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline install
  crewline install codex --dry-run")]
pub struct Args {
    /// claude, codex, gemini, opencode or zcode [default: every one that is found]
    #[arg(value_name = "CLIENT")]
    clients: Vec<String>,
    /// Show what would change, and change nothing
    #[arg(long)]
    dry_run: bool,
}

pub fn run(args: Args, home: Home, output: &Output) -> Result<()> {
    let installer = installer(home)?;
    let named =
        args.clients.iter().map(|name| ClientKind::parse(name)).collect::<Result<Vec<_>>>()?;
    let is_wanted = |client: &ClientKind| {
        if named.is_empty() { installer.finds(*client) } else { named.contains(client) }
    };
    let clients: Vec<_> = CLIENTS.into_iter().filter(is_wanted).collect();
    if clients.is_empty() {
        return Err(Error::new(Code::ClientNotFound, NO_CLIENT));
    }
    let plans =
        clients.iter().map(|client| installer.plan_install(*client)).collect::<Result<Vec<_>>>()?;
    if !args.dry_run {
        plans.iter().try_for_each(|plan| installer.install(plan))?;
    }
    let changed = plans.iter().filter(|plan| !plan.changes.is_empty());
    let restart: Vec<_> = changed.flat_map(|plan| installer.open_windows(plan.client)).collect();

    output.show(json!({ "dry_run": args.dry_run, "clients": plans, "restart": restart }), || {
        print_plans(&plans, "is already set up", output)?;
        if args.dry_run {
            return output.print("\nThis was a dry run. Nothing was changed.");
        }
        print_restarts(&restart, output)?;
        if clients.contains(&ClientKind::Zcode) {
            output.print(
                "\nZCode is set up as its documentation says, and Crewline is not tested with it.",
            )?;
        }
        let first = clients.get(1).unwrap_or(&clients[0]).label();
        output.print(format_args!("\n{}", output.paint(BOLD, "Try it")))?;
        if clients.len() > 1 {
            let other = clients[0].label();
            output.print(format_args!(
                "  Open `{other}` in one terminal and `{first}` in another, in the same repository."
            ))?;
            output.print(
                "  Tell either one: \"Ask the other agent what it makes of this project.\"",
            )?;
        } else {
            output.print(format_args!("  Open `{first}` in a repository."))?;
        }
        if clients.contains(&ClientKind::Gemini) {
            output
                .print("  Run `gemini` inside tmux: nothing else can wake it while it is idle.")?;
        }
        output.print(format_args!(
            "  From a shell there: crewline talk {first} \"What does this project do?\""
        ))
    })
}

pub fn installer(home: Home) -> Result<Installer> {
    let vars = std::env::vars_os()
        .filter_map(|(name, value)| Some((name.into_string().ok()?, value.into_string().ok()?)));
    let program = program()?;
    let program = program
        .to_str()
        .ok_or_else(|| Error::file("use", &program, "its path is not UTF-8"))?
        .to_owned();
    Ok(Installer { home, program, vars: vars.collect() })
}

/// This binary, by its link on `PATH` if it has one, since an upgrade moves what is behind that.
fn program() -> Result<PathBuf> {
    let own = std::env::current_exe().and_then(std::fs::canonicalize).map_err(Error::internal)?;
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
