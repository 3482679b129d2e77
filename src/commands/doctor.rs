//! `crewline doctor`: checks the installation and suggests fixes.

use std::process::ExitCode;

use crewline_protocol::ops::{CheckHub, ListAgents, Mode, OpName, Roster};
use crewline_protocol::{ClientId, Code, Error, Result, setting};
use crewline_station::client::checks::{Check, Verdict};
use crewline_station::client::headless::{Binding, Inherited, own_vars};
use crewline_station::client::setup::Installer;
use crewline_station::clients::{self, ClientNames};
use crewline_station::runner;
use serde::Serialize;
use serde_json::json;

use super::install::{NO_CLIENT, installer};
use crate::checkup;
use crate::client::Client;
use crate::output::{BAD, BOLD, DIM, GOOD, Output, WARNING, count, inert, local_time};

/// Find what is wrong, and say how to fix it
///
/// It checks the daemon, its hub, bindings and each client, and makes no model request. `installed` means that an entry is in place, and `working` that the
/// client has been seen to use it. The exit code is 1 if a check has failed. A client that was never
/// set up gives only warnings, unless --client names it.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline doctor
  crewline doctor --client codex --json")]
pub struct Args {
    /// A client, as `install` names them [default: every one that is found]
    #[arg(long)]
    client: Option<String>,
    /// Check this hub, with CREWLINE_TOKEN [default: CREWLINE_HUB, or this machine's]
    #[arg(long, value_name = "URL", alias = "host")]
    pub hub: Option<String>,
}

#[derive(Serialize)]
struct Finding<'a> {
    /// `crewline`, or a client.
    subject: &'a str,
    #[serde(flatten)]
    check: Check,
}

pub async fn run(args: Args, client: &Client, output: &Output) -> Result<ExitCode> {
    let only = args.client.as_deref().map(clients::parse).transpose()?;
    let installer = installer(client.local.home.clone())?;
    let is_wanted = |kind: &ClientId| only.map_or(installer.finds(*kind), |only| only == *kind);
    let mut sections =
        vec![("crewline".to_owned(), "Crewline", own_checks(client, &installer).await)];
    for kind in clients::installable().into_iter().filter(is_wanted) {
        let mut checks = installer.examine(kind, client.context.cwd.as_ref()).await;
        checks.extend(super::connect::check(&installer, kind).await);
        checks.extend(headless_checks(kind, client).await);
        if only.is_none() && !installer.was_set_up(kind) {
            // Having a client on the machine does not mean that Crewline is wanted in it.
            checks.iter_mut().for_each(|check| check.status = check.status.min(Verdict::Warning));
        }
        checks.extend(installer.check_other_folders(kind));
        sections.push((kind.to_string(), kind.title(), checks));
    }
    let is_runnable_only = |kind: &ClientId| {
        let is_found = || runner::check(*kind, Mode::Write, &own_vars()).is_ok();
        clients::setup(*kind).is_err() && only.map_or_else(is_found, |only| only == *kind)
    };
    for kind in clients::runnable().into_iter().filter(is_runnable_only) {
        let mut checks = Vec::from_iter(installer.check_version(kind).await);
        checks.extend(headless_checks(kind, client).await);
        checks.extend(check_starts(kind, client).await);
        sections.push((kind.to_string(), kind.title(), checks));
    }
    if sections.len() == 1 {
        let remedy = "Install one. Any other MCP client can run `crewline mcp`.";
        sections[0].2.push(Check::warning("clients", NO_CLIENT, remedy));
    }

    let findings = sections.iter().flat_map(|(subject, _, checks)| {
        checks.iter().map(|check| Finding { subject, check: check.clone() })
    });
    let findings: Vec<_> = findings.collect();
    let failures = findings.iter().filter(|it| it.check.status == Verdict::Failed).count();
    output.show(json!({ "ok": failures == 0, "checks": findings }), || {
        for (_, title, checks) in &sections {
            output.print(output.paint(BOLD, title))?;
            checks.iter().try_for_each(|check| print(check, output))?;
        }
        output.print_if_terminal(match failures {
            0 => "\nNothing has failed.".to_owned(),
            _ => format!("\n{} failed.", count(failures, "check")),
        })
    })?;
    Ok(if failures == 0 { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

/// Checks which account a headless turn would use here, and what an administrator's settings block.
async fn headless_checks(kind: ClientId, client: &Client) -> Vec<Check> {
    let (vars, home) = (own_vars(), &client.local.home);
    let can_run = |mode: &Mode| runner::check(kind, *mode, &vars).is_ok();
    let Some(mode) = [Mode::ReadOnly, Mode::Write].into_iter().find(can_run) else {
        return Vec::new();
    };
    let binding = Binding::new(kind, mode, client.context.cwd.clone().into());
    let added = clients::load_config(home).map(|it| it.config.get(setting::HEADLESS_ENV, None).0);
    match Inherited::of(&binding, &vars, &added.unwrap_or_default()) {
        Err(error) => vec![Check::of_error("account", error)],
        Ok(inherited) => {
            let (account, policy) = tokio::join!(
                runner::check_account(&binding, &inherited, home),
                runner::check_policy(&binding, &inherited, home),
            );
            [vec![account], policy].concat()
        }
    }
}

/// Checks that a client which is only run headless starts, and can resume a conversation.
async fn check_starts(kind: ClientId, client: &Client) -> Vec<Check> {
    let binding = Binding::new(kind, Mode::Write, client.context.cwd.clone().into());
    match Inherited::of(&binding, &own_vars(), &[]) {
        Ok(inherited) => {
            runner::check_commands(&binding, false, &inherited, &client.local.home).await
        }
        Err(error) => vec![Check::of_error("commands", error)],
    }
}

async fn own_checks(client: &Client, installer: &Installer) -> Vec<Check> {
    let was_running = client.local.status(OpName::GetStatus).await.is_ok_and(|it| it.is_some());
    let roster = client.call(ListAgents::default()).await.map(|(roster, _)| roster);
    let mut checks = match (&client.remote, &roster) {
        (Some(remote), Err(error)) if error.code == Code::Unauthorized => {
            checkup::check_hub(remote, client).await
        }
        (Some(_), Err(error)) => vec![Check::of_error("hub", error.clone())],
        (Some(remote), Ok(_)) => {
            [checkup::check_hub(remote, client).await, vec![check_storage(client).await]].concat()
        }
        // The problem is with the hub, and the pairing checks below report it.
        (None, Err(error)) if error.is_hub_access_lost() && installer.home.pairing().exists() => {
            Vec::new()
        }
        (None, Err(error)) => vec![Check::of_error("daemon", error.clone())],
        (None, Ok(_)) => check_daemon(client)
            .await
            .unwrap_or_else(|error| vec![Check::of_error("daemon", error)]),
    };
    if client.remote.is_none() {
        checks.extend(checkup::check_files(&installer.home));
        let listener = checkup::check_listener(client, was_running).await;
        checks.extend(listener.unwrap_or_else(|error| vec![Check::of_error("listener", error)]));
    }
    let path = installer.home.config();
    match clients::load_config(&installer.home) {
        Err(error) => checks.push(Check::of_error("settings", error)),
        Ok(loaded) => {
            checks.extend(loaded.ignored.iter().map(|key| {
                let cause = format!("`{key}` in {} is not a setting", path.display());
                Check::warning("settings", cause, "`crewline config` lists the settings.")
            }));
            let team = roster.as_ref().ok().map(|roster| roster.team.as_str());
            checks.push(installer.check_alerts(&loaded.config.get(setting::NOTIFY, team)));
        }
    }
    checks.push(match crewline_station::sandbox::check(&own_vars()).await {
        Ok(()) => Check::ok("sandbox", "a project's commands can run in a sandbox"),
        Err(error) => Check::warning("sandbox", error.message, error.hint),
    });
    checks.extend(roster.iter().flat_map(check_mail));
    checks
}

async fn check_daemon(client: &Client) -> Result<Vec<Check>> {
    let status = client.local.status(OpName::GetStatus).await?;
    let Some((pid, url, version)) = status.and_then(|it| Some((it.pid?, it.url?, it.version)))
    else {
        return Ok(vec![Check::failed(
            "daemon",
            "it answered, and then ended",
            "Read daemon.log in the Crewline home.",
        )]);
    };
    let running = format!("version {version}, pid {pid}, at {url}");
    let daemon = match crate::version() {
        own if own == version => Check::ok("daemon", running),
        own => Check::warning(
            "daemon",
            format!("{running}; this command is version {own}"),
            "Keep one Crewline on PATH, and run `crewline daemon stop`.",
        ),
    };
    Ok(vec![daemon, check_storage(client).await])
}

async fn check_storage(client: &Client) -> Check {
    let checked = client.call(CheckHub {}).await.and_then(|(checked, _)| {
        checked.failure.map_or(Ok(()), |cause| Err(Error::new(Code::StorageFailed, cause)))
    });
    match checked {
        Ok(()) => Check::ok("storage", "a write has just been synced"),
        Err(error) => Check::of_error("storage", error),
    }
}

fn check_mail(roster: &Roster) -> impl Iterator<Item = Check> {
    roster.agents.iter().filter_map(|agent| {
        let cause = format!("mail for {} is waiting: {}", agent.name, agent.held.as_ref()?);
        Some(Check::warning(
            "mail",
            cause,
            format!("`crewline log --agent {}` shows it.", agent.name),
        ))
    })
}

fn print(Check { name, status, detail, remedy, seen_at }: &Check, output: &Output) -> Result<()> {
    let style = match status {
        Verdict::Ok | Verdict::Working => GOOD,
        Verdict::Installed => DIM,
        Verdict::Warning => WARNING,
        Verdict::Failed => BAD,
    };
    let when = seen_at.map(|at| format!(", last at {}", local_time(at))).unwrap_or_default();
    let status = output.paint(style, format_args!("{status:<9}"));
    output.print(format_args!("  {status}  {name:<10}  {}{when}", inert(detail)))?;
    remedy.iter().try_for_each(|remedy| output.print(format_args!("{:25}↳ {}", "", inert(remedy))))
}
