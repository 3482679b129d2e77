//! `crewline project`: shows, writes and trusts a repository's project file.

use crewline_protocol::ops::TrustProject;
use crewline_protocol::{Code, Error, Result};
use crewline_station::client::headless::own_vars;
use crewline_station::project::{FILE, Project};
use crewline_station::runner::preparing;
use crewline_station::util::slow;
use serde_json::json;

use crate::client::Client;
use crate::output::{Output, inert, short_path};

/// Show, write or trust the file that says how to set up and test this project
///
/// .crewline.toml names a setup command, a check, the ignored files to copy into worktrees, and what
/// sandboxed commands may reach. It has no effect until you trust it, and must be trusted again after
/// each change.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline project init
  crewline project
  crewline project trust")]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Write .crewline.toml from what the repository holds
    Init,
    /// Accept the file as it is now
    Trust,
    /// Run the check on this checkout, in the sandbox
    Check,
}

pub async fn run(Args { action }: Args, client: &Client, output: &Output) -> Result<()> {
    let (home, cwd) = (&client.local.home, client.context.cwd.as_ref());
    let mut project = match action {
        Some(Action::Init) => Project::init(home, cwd)?,
        _ => Project::at(home, cwd)?,
    };
    match action {
        Some(Action::Trust) => trust(&mut project, client).await?,
        Some(Action::Check) => return check(client, output).await,
        _ => {}
    }
    output.show(&project, || output.print(describe(&project)))
}

async fn check(client: &Client, output: &Output) -> Result<()> {
    offer_to_trust(client, output).await?;
    let (home, cwd) = (&client.local.home, client.context.cwd.as_ref());
    let program = std::env::current_exe().map_err(Error::internal)?;
    let (project, host) = (Project::at(home, cwd)?, preparing::host(home, &program, own_vars()));
    let (checking, step) = slow::watched(project.check(cwd, &host));
    let outcome = output.with_progress(|| step.borrow().clone(), checking).await?;
    if let Some(failure) = outcome.explain() {
        return Err(Error::new(Code::CheckFailed, format!("the check {failure}")));
    }
    output.show(json!({ "passed": true, "output": outcome.output }), || {
        output.print(format!("{}\nThe check passed.", inert(&outcome.output)).trim_start())
    })
}

/// On a terminal, offers to write and trust a project file if the repository has none.
pub async fn offer_to_write(client: &Client, output: &Output) -> Result<()> {
    let (home, cwd) = (&client.local.home, client.context.cwd.as_ref());
    let Some(project) = Project::at(home, cwd).ok().filter(|it| !it.has_file) else {
        return Ok(());
    };
    let (setup, check) = project.suggested_commands();
    let setup_line = if setup.is_empty() { String::new() } else { format!("\n  setup  {setup}") };
    let question = format!(
        "There is no {FILE} to say how this project is tested. Crewline suggests:{setup_line}\n  check  {check}\nWrite and trust that?"
    );
    if check.is_empty() || output.ask(&question, false) != Some(true) {
        return Ok(());
    }
    let mut project = Project::init(home, cwd)?;
    // A `.worktreeinclude` was not shown, so it is asked about separately.
    let is_as_shown = project.settings.include.is_empty()
        && project.settings.setup.clone().unwrap_or_default() == setup
        && project.settings.check == Some(check);
    if is_as_shown { trust(&mut project, client).await } else { Ok(()) }
}

/// On a terminal, shows an untrusted project file and offers to trust it.
pub async fn offer_to_trust(client: &Client, output: &Output) -> Result<()> {
    // If the project cannot be read, the call that needs it reports that.
    let project = Project::at(&client.local.home, client.context.cwd.as_ref());
    let Some(mut project) = project.ok().filter(|it| it.check_trusted().is_err()) else {
        return Ok(());
    };
    let question = format!("{}\nTrust it?", settings(&project));
    if output.ask(&question, false) == Some(true) {
        trust(&mut project, client).await
    } else {
        Ok(())
    }
}

async fn trust(project: &mut Project, client: &Client) -> Result<()> {
    client.clone().into_local().call(TrustProject { digest: project.digest.clone() }).await?;
    project.trusted = true;
    Ok(())
}

fn describe(project: &Project) -> String {
    if !project.has_file && project.settings.include.is_empty() {
        return format!(
            "{} has no {FILE}. `crewline project init` writes one.",
            short_path(&project.root)
        );
    }
    let trust = match project.trusted {
        true => "It is trusted.",
        false => "It is not trusted. If the above is right, run `crewline project trust`.",
    };
    format!("{}\n{trust}", settings(project))
}

/// Lists the settings. They are quoted, so that no line break or control character can hide a part.
fn settings(Project { root, settings, .. }: &Project) -> String {
    let command = |it: &Option<String>| it.as_ref().map_or("none".into(), |it| format!("{it:?}"));
    let rows = [
        ("setup", command(&settings.setup)),
        ("check", command(&settings.check)),
        ("check_timeout", format!("{} s", settings.check_timeout().as_secs())),
        ("copy", format!("{:?}", Vec::from_iter(settings.copy.iter().chain(&settings.include)))),
        ("network", settings.network.to_string()),
        ("writable", format!("{:?}", settings.writable)),
        ("sandbox", settings.sandbox.to_string()),
    ];
    let rows: String = rows.iter().map(|(key, value)| format!("\n  {key:<13}  {value}")).collect();
    format!("The project in {}{rows}", short_path(root))
}
