//! `crewline team`: manages named teams, their panes and their invitations.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use crewline_protocol::ops::{
    AddPane, IncludeCrossOwner, Included, Invite, JoinTeam, LeaveTeam, ListAgents, ListPanes,
    ListTeams, ListedPane, Registration, RemoveTeam, ScopeType, SharedTeam,
};
use crewline_protocol::{Code, Error, Result};
use serde_json::json;

use crate::client::Client;
use crate::input::lifetime;
use crate::output::{BOLD, Cell, DIM, Output, PLAIN, count, inert, listed, local_time, short_path};

/// Manage named teams, which span folders, machines and owners
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline team
  crewline team add release checker %7
  crewline talk checker \"Ready?\" --team release
  crewline team invite release --expires 2h
  crewline team panes")]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Show who is in a team, or else the named teams
    #[command(visible_alias = "list")]
    Ls {
        /// The team
        #[arg(value_name = "TEAM")]
        name: Option<String>,
    },
    /// Give a pane a name in a team, which is made if it is new
    Add {
        /// The team
        #[arg(value_name = "TEAM")]
        of_team: String,
        /// The pane's name there
        name: String,
        /// %12, 1.0, main:1.0 or main.1.0 [default: this one]
        pane: Option<String>,
        /// A one-line description, which other agents see
        remark: Option<String>,
    },
    /// Remove everyone from a team. Its message history is kept
    #[command(alias = "remove")]
    Rm {
        /// The team
        #[arg(value_name = "TEAM")]
        name: String,
        /// Confirm the removal
        #[arg(long, short)]
        force: bool,
        /// Show who would be taken out, and change nothing
        #[arg(long)]
        dry_run: bool,
    },
    /// Show every pane: by named team, then by repository, then those with no name
    Panes,
    /// Print an invitation that lets one other owner join a team. A new team is created
    Invite {
        /// The team
        #[arg(value_name = "TEAM")]
        name: String,
        /// How long the invitation is valid, up to 30d
        #[arg(long, value_name = "DURATION", value_parser = lifetime, default_value = "1d")]
        expires: Duration,
    },
    /// Join another owner's team
    Join {
        /// What `team invite` printed
        invite: String,
        /// If you already have a team with the same name, rename yours to this
        #[arg(long, value_name = "NAME")]
        rename_own: Option<String>,
    },
    /// Leave another owner's team, with your agents
    Leave {
        /// The team
        #[arg(value_name = "TEAM")]
        name: String,
        /// Remove this owner instead, from a team that you made
        #[arg(long, value_name = "NAME")]
        owner: Option<String>,
    },
    /// Let one of your agents receive and read other owners' text
    IncludeCrossOwner {
        /// NAME or TEAM/NAME
        agent: String,
        /// Turn this off again
        #[arg(long)]
        off: bool,
    },
}

pub async fn run(args: Args, client: &Client, output: &Output) -> Result<()> {
    match args.action.unwrap_or(Action::Ls { name: None }) {
        Action::Ls { name: None } => list(client, output).await,
        Action::Ls { name: Some(team) } => super::list::roster(&client.in_team(team), output).await,
        Action::Add { of_team, name, pane, remark } => {
            super::add::add(
                AddPane { name, pane, remark, role: None },
                &client.in_team(of_team),
                output,
            )
            .await
        }
        Action::Rm { name, dry_run: true, .. } => plan_removal(&client.in_team(name), output).await,
        Action::Rm { force: false, .. } => Err(Error::new(
            Code::Usage,
            "this takes every name, preamble and token out of the team",
        )
        .hint("Add --force to confirm it.")),
        Action::Rm { name, .. } => {
            let (removed, reply) = client.in_team(name).call(RemoveTeam {}).await?;
            let agents = count(removed.agents.len(), "agent");
            output.show(&reply.output, || {
                output.print(format_args!("Removed {agents} from the team {}.", removed.team))?;
                removed.hint.iter().try_for_each(|hint| output.print(inert(hint)))
            })
        }
        Action::Panes => panes(None, client, output).await,
        Action::Invite { name, expires } => invite(expires, &client.in_team(name), output).await,
        Action::Join { invite, rename_own } => {
            let (SharedTeam { team, owners }, reply) =
                client.call(JoinTeam { invite, rename_own }).await?;
            output.show(&reply.output, || {
                output
                    .print(format_args!("You are in {team}, which {} share.", listed(&owners)))?;
                output.print_if_terminal(format_args!(
                    "Bind an agent there: crewline init --agent NAME --room {team}"
                ))
            })
        }
        Action::Leave { name, owner } => {
            let (SharedTeam { team, owners }, reply) =
                client.in_team(name).call(LeaveTeam { owner }).await?;
            output.show(&reply.output, || {
                output.print(format_args!("The remaining owners of {team}: {}.", listed(&owners)))
            })
        }
        Action::IncludeCrossOwner { agent, off } => {
            let (Included { agent, team, .. }, reply) =
                client.call(IncludeCrossOwner { name: agent, include: Some(!off) }).await?;
            let takes = if off {
                "takes no mail from other owners, except answers"
            } else {
                "takes other owners' mail"
            };
            output.show(&reply.output, || output.print(format_args!("{agent} in {team} {takes}.")))
        }
    }
}

async fn plan_removal(client: &Client, output: &Output) -> Result<()> {
    let (roster, _) = client.call(ListAgents::default()).await?;
    let agents: Vec<_> = roster.agents.iter().filter(|it| !it.foreign).map(|it| &it.name).collect();
    output.show(json!({ "dry_run": true, "team": roster.team, "agents": agents }), || {
        let (number, team) = (count(agents.len(), "agent"), &roster.team);
        output.print(format_args!("Would remove {number} from {team}: {}", listed(&agents)))?;
        output.end_dry_run()
    })
}

async fn invite(expires: Duration, client: &Client, output: &Output) -> Result<()> {
    let (made, reply) = client.call(Invite { expires_s: Some(expires.as_secs_f64()) }).await?;
    output.show(&reply.output, || {
        output.print(&made.invite)?;
        output.print_if_terminal(format_args!(
            "One owner can join {} with it, until {}: crewline team join INVITE\n\
             They will see the mail between its agents, earlier mail included.",
            made.team,
            local_time(made.expires_at)
        ))
    })
}

async fn list(client: &Client, output: &Output) -> Result<()> {
    let (found, reply) = client.call(ListTeams {}).await?;
    output.show(&reply.output, || {
        if found.teams.is_empty() {
            return output.print_if_terminal(
                "There is no named team. `crewline team add TEAM NAME PANE` makes one.",
            );
        }
        let rows = found.teams.iter().map(|team| {
            [
                Cell::new(BOLD, &team.name),
                Cell::new(PLAIN, listed(&team.agents)),
                Cell::new(PLAIN, listed(&team.owners)),
            ]
        });
        if found.teams.iter().any(|team| !team.owners.is_empty()) {
            return output.table(["TEAM", "AGENTS", "OWNERS"], rows.collect());
        }
        output.table(["TEAM", "AGENTS"], rows.map(|[name, agents, _]| [name, agents]).collect())
    })
}

/// Prints every pane, or only `pane`, grouped by team.
pub async fn panes(pane: Option<String>, client: &Client, output: &Output) -> Result<()> {
    let (found, reply) = client.call(ListPanes { pane }).await?;
    output.show(&reply.output, || {
        let mut groups: BTreeMap<(u8, String), (BTreeSet<&str>, Vec<_>)> = BTreeMap::new();
        for pane in &found.panes {
            for named in &pane.registrations {
                let group = match named.scope_type {
                    ScopeType::Team => (0, format!("Team: {}", named.team)),
                    ScopeType::Workspace => (1, format!("Workspace: {}", short_path(&named.scope))),
                };
                let (agents, rows) = groups.entry(group).or_default();
                agents.insert(named.agent.as_str());
                rows.push(row(pane, Some(named)));
            }
            if pane.registrations.is_empty() {
                groups.entry((2, "Unregistered panes".into())).or_default().1.push(row(pane, None));
            }
        }
        for (index, ((_, scope), (agents, rows))) in groups.into_iter().enumerate() {
            let title = match agents.is_empty() {
                true => scope,
                false => format!("{} ({})", inert(&scope), listed(&Vec::from_iter(agents))),
            };
            output.print(format_args!(
                "{}{}",
                if index > 0 { "\n" } else { "" },
                output.paint(BOLD, title)
            ))?;
            output.headed_table(["AGENT", "PANE", "TARGET", "CWD", "CMD", "REMARK"], rows)?;
        }
        Ok(())
    })
}

fn row(pane: &ListedPane, named: Option<&Registration>) -> [Cell; 6] {
    [
        Cell::optional(named.map(|it| &it.agent)),
        Cell::new(PLAIN, &pane.pane),
        Cell::new(PLAIN, &pane.target),
        Cell::new(PLAIN, short_path(&pane.cwd)),
        Cell::new(PLAIN, &pane.command),
        Cell::new(DIM, named.and_then(|it| it.remark.as_deref()).unwrap_or_default()),
    ]
}
