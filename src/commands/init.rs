//! `crewline init`: binds an agent to this machine's listener.

use std::path::{Path, PathBuf};
use std::process::ExitCode;

use crewline_protocol::ops::{AddBinding, ListedBinding, Mode, RemoveBinding};
use crewline_protocol::{ClientId, Code, Error, Name, Result};
use crewline_station::client::headless::own_vars;
use crewline_station::clients::{self, ClientNames};
use crewline_station::home::Home;
use crewline_station::install::{OpenWindow, Plan};
use crewline_station::runner;
use crewline_station::sys::files::write_private;
use serde_json::json;

use super::install::{install_one, installer};
use super::setup_report::{Failure, print_plans, print_restarts};
use super::start::{HubArgs, Joining, is_own_hub};
use crate::client::Client;
use crate::output::{Output, short_path};

/// Bind one agent, which this machine's listener then runs when it has mail
///
/// It also sets the client up, as `install` does. If a hub is named, it first pairs this machine
/// with that hub, if needed. Running it again for the same agent and team changes the binding.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline init --agent reviewer --room release --client codex --workspace ~/api
  crewline init --agent reviewer --room release --hub https://crew.example.com
  crewline init --agent reviewer --room release --remove")]
pub struct Args {
    #[command(flatten)]
    binding_args: BindingArgs,
    /// The agent's team, which is created if it is new [default: this folder's]
    #[arg(long, value_name = "TEAM")]
    room: Option<String>,
    /// Drop the binding. The agent keeps its name and its mail
    #[arg(long, conflicts_with_all = ["write", "include_cross_owner"])]
    remove: bool,
    #[command(flatten)]
    hub: HubArgs,
}

#[derive(clap::Args)]
pub struct BindingArgs {
    /// The agent's name
    #[arg(long, value_name = "NAME")]
    pub agent: String,
    #[arg(help = format!("{} [default: one that is on PATH]", clients::one_of(&clients::runnable())))]
    #[arg(long, alias = "host")]
    client: Option<String>,
    /// The folder that its turns run in [default: this one]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// Let it edit files, in turns that your own mail starts
    #[arg(long)]
    write: bool,
    /// Let other owners' mail start turns, which can only read the workspace and answer
    #[arg(long)]
    pub include_cross_owner: bool,
    /// The model, as its client names it
    #[arg(long)]
    model: Option<String>,
}

impl BindingArgs {
    pub fn mode(&self) -> Mode {
        Mode::writing_if(self.write)
    }

    /// Checks that a turn could run with these arguments, and returns its client and folder.
    pub fn check(&self, home: &Home) -> Result<(ClientId, PathBuf)> {
        let (name, vars) = (Name::for_agent(&self.agent)?, own_vars());
        let client = match &self.client {
            Some(client) => clients::parse(client)?,
            None => detect(&name, self.mode())?,
        };
        let given = self.workspace.as_deref().unwrap_or(".".as_ref());
        let folder = crewline_station::home::folder::enter(given)?;
        if self.include_cross_owner {
            runner::check_confinable(client, &folder, home, &vars)?;
        }
        runner::check(client, self.mode(), &vars).map(|_| (client, folder))
    }

    pub fn binding(&self, client: ClientId, workspace: &Path) -> AddBinding {
        AddBinding {
            name: self.agent.clone(),
            client: client.to_string(),
            workspace: workspace.to_string_lossy().into_owned(),
            write: Some(self.write),
            include_cross_owner: Some(self.include_cross_owner),
            model: self.model.clone(),
        }
    }
}

pub async fn run(args: Args, mut client: Client, output: &Output) -> Result<ExitCode> {
    if let Some(team) = args.room {
        client = client.in_team(team);
    }
    if args.remove {
        let (removed, reply) = client.call(RemoveBinding { name: args.binding_args.agent }).await?;
        let ListedBinding { name, team, .. } = removed;
        output.show(&reply.output, || {
            output.print(format_args!(
                "{name} in {team} no longer runs on this machine. Its mail is kept."
            ))
        })?;
        return Ok(ExitCode::SUCCESS);
    }
    let (home, binding_args) = (client.local.home.clone(), &args.binding_args);
    let (kind, workspace) = binding_args.check(&home)?;
    let mut joined = None;
    if let Some(hub) = args.hub.hub(&client)?
        && !is_own_hub(&hub, &client.local).await?
    {
        let joining = Joining {
            args: &args.hub,
            binding_args,
            kind,
            workspace: &workspace,
            always_asks: false,
        };
        let Some(device) = joining.join(&hub, &client, output).await? else {
            return Ok(ExitCode::FAILURE);
        };
        write_private(&home.hub_skill(), &joined.insert(device).skill)?;
    }
    // If no team is named, the agent joins the team of its workspace.
    client.context.cwd = workspace.to_string_lossy().into_owned();
    let (binding, mut reply) =
        match (client.call(binding_args.binding(kind, &workspace)).await, &joined) {
            (Err(error), Some(joined)) => return Err(joined.explain(error)),
            (bound, _) => bound?,
        };

    let ClientSetup { plans, restart, failures } = ClientSetup::install(home, kind);
    let json = &mut reply.output;
    (json["clients"], json["restart"]) = (json!(plans), json!(restart));
    json["failed"] = json!(failures);
    json["device"] = json!(joined.as_ref().map(|it| it.pairing.shown()));
    output.show(json, || {
        output.print(described(&binding))?;
        print_plans(&plans, "is already set up", output)?;
        print_restarts(&restart, output)
    })?;
    for Failure { error: Error { message, hint, .. }, .. } in &failures {
        let title = kind.title();
        output.note(format_args!(
            "It is bound, but {title}'s windows are not set up: {message}. {hint}"
        ));
    }
    Ok(ExitCode::SUCCESS)
}

/// The result of setting up the binding's client. The binding's own turns work even if this failed.
#[derive(Default)]
struct ClientSetup {
    plans: Vec<Plan>,
    restart: Vec<OpenWindow>,
    failures: Vec<Failure>,
}

impl ClientSetup {
    fn install(home: Home, client: ClientId) -> Self {
        let installed =
            installer(home).and_then(|installer| match installer.connected(client)? {
                // The client is connected as another agent, and installing would remove that
                // connection.
                Some(_) => Ok(Self::default()),
                None => install_one(&installer, client).map(|(plan, restart)| Self {
                    failures: Vec::from_iter(Failure::of(&plan)),
                    plans: vec![plan],
                    restart,
                }),
            });
        installed.unwrap_or_else(|error| Self {
            failures: vec![Failure { client, error }],
            ..Self::default()
        })
    }
}

pub fn described(binding: &ListedBinding) -> String {
    let ListedBinding { name, team, client, workspace, mode, include_cross_owner, .. } = binding;
    let foreign = if *include_cross_owner { ", and confined for other owners" } else { "" };
    format!("{name} in {team}: {} in {}, {mode}{foreign}", client.title(), short_path(workspace))
}

/// Picks a client that can run here: the one that the agent's name suggests, or else one that has
/// been used, or else the first.
fn detect(agent: &Name, mode: Mode) -> Result<ClientId> {
    let vars = own_vars();
    let usable: Vec<_> = clients::installable()
        .into_iter()
        .filter(|it| runner::check(*it, mode, &vars).is_ok())
        .collect();
    let is_named = |it: &&ClientId| agent.key().contains(it.label().as_str());
    // A client with no settings has never been signed in to.
    let is_used = |it: &&ClientId| clients::has_settings(**it, &vars);
    let found = usable.iter().find(is_named).or(usable.iter().find(is_used)).or(usable.first());
    found.copied().ok_or_else(|| {
        Error::new(Code::ClientNotFound, "no client that can run headless is on PATH").hint(
            "Install one, or name it with --client. `crewline connect` sets up one that \
             only pulls.",
        )
    })
}
