use std::path::{Path, PathBuf};

use crewline_protocol::Code;
use crewline_protocol::ops::{AddBinding, ListedBinding, Mode, RemoveBinding};
use crewline_protocol::{ClientKind, Error, Name, Result};
use crewline_station::install::CLIENTS;
use crewline_station::{Home, headless};

use crate::client::Client;
use crate::output::{Output, short_path};

/// Bind one agent, which this machine's listener then runs when it has mail
///
/// Running it again for the same agent and team changes the binding.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline init --agent reviewer --room release --client codex --workspace ~/api
  crewline init --agent reviewer --room release --remove")]
pub struct Args {
    #[command(flatten)]
    terms: Terms,
    /// Its team, which is made if it is new [default: this folder's]
    #[arg(long, value_name = "TEAM")]
    room: Option<String>,
    /// Drop the binding. The agent keeps its name and its mail
    #[arg(long, conflicts_with_all = ["write", "include_cross_owner"])]
    remove: bool,
}

#[derive(clap::Args)]
pub struct Terms {
    /// The agent's name
    #[arg(long, value_name = "NAME")]
    pub agent: String,
    /// claude, codex, gemini, opencode, openclaw or hermes [default: one that is on PATH]
    #[arg(long, alias = "host")]
    client: Option<String>,
    /// The folder that its turns run in [default: this one]
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// Let it edit files, on your own mail
    #[arg(long)]
    write: bool,
    /// Let other owners' mail start turns, which can only read the workspace and answer
    #[arg(long)]
    pub include_cross_owner: bool,
    /// The model, as its client names it
    #[arg(long)]
    model: Option<String>,
}

impl Terms {
    pub fn mode(&self) -> Mode {
        Mode::writing_if(self.write)
    }

    /// Gives the client and the folder, if a turn could be run with them.
    pub fn check(&self, home: &Home) -> Result<(ClientKind, PathBuf)> {
        let (name, vars) = (Name::for_agent(&self.agent)?, headless::own_vars());
        let client = match &self.client {
            Some(client) => ClientKind::parse(client)?,
            None => detect(&name, self.mode())?,
        };
        let given = self.workspace.as_deref().unwrap_or(".".as_ref());
        let folder = crewline_station::folder::enter(given)?;
        if self.include_cross_owner {
            headless::check_confinable(client, &folder, home, &vars)?;
        }
        headless::check(client, self.mode(), &vars).map(|_| (client, folder))
    }

    pub fn binding(&self, client: ClientKind, workspace: &Path) -> AddBinding {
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

pub async fn run(args: Args, mut client: Client, output: &Output) -> Result<()> {
    if let Some(team) = args.room {
        client = client.in_team(team);
    }
    if args.remove {
        let (removed, reply) = client.call(RemoveBinding { name: args.terms.agent }).await?;
        let ListedBinding { name, team, .. } = removed;
        return output.show(&reply.output, || {
            output.print(format_args!("{name} in {team} is run here no more. Its mail is kept."))
        });
    }
    let (kind, workspace) = args.terms.check(&client.local.home)?;
    // Without a team named, its team is that of its own folder.
    client.context.cwd = workspace.to_string_lossy().into_owned();
    let (binding, reply) = client.call(args.terms.binding(kind, &workspace)).await?;
    output.show(&reply.output, || output.print(described(&binding)))
}

pub fn described(binding: &ListedBinding) -> String {
    let ListedBinding { name, team, client, workspace, mode, include_cross_owner, .. } = binding;
    let foreign = if *include_cross_owner { ", and confined for other owners" } else { "" };
    format!("{name} in {team}: {} in {}, {mode}{foreign}", client.title(), short_path(workspace))
}

/// The client that an agent's name suggests, or else the first that can be run here.
fn detect(agent: &Name, mode: Mode) -> Result<ClientKind> {
    let vars = headless::own_vars();
    let usable: Vec<_> =
        CLIENTS.into_iter().filter(|it| headless::check(*it, mode, &vars).is_ok()).collect();
    let is_named = |it: &&ClientKind| agent.key().contains(it.label().as_str());
    // One that has no settings has never been signed in to.
    let is_used = |it: &&ClientKind| crewline_station::install::has_settings(**it, &vars);
    let found = usable.iter().find(is_named).or(usable.iter().find(is_used)).or(usable.first());
    found.copied().ok_or_else(|| {
        Error::new(Code::ClientNotFound, "no client that can run headless is on PATH").hint(
            "Install one, or name it with --client. `crewline connect` sets up one that \
             only pulls.",
        )
    })
}
