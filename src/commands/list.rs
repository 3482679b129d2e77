//! `crewline list`: shows a team's agents.

use crewline_protocol::Result;
use crewline_protocol::ops::{ListAgents, Listed, Presence};

use crate::client::Client;
use crate::output::{ACTIVE, BOLD, Cell, DIM, GOOD, Output, PLAIN, WARNING, listed, short_path};

/// Show who is in the team, and what each is doing
///
/// A state is idle, busy, waiting (on a person), gone or unknown.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline list
  crewline list api --json
  crewline list %12")]
pub struct Args {
    /// Another team to list, or a tmux pane to show the names of
    #[arg(value_name = "TEAM|PANE")]
    of_team: Option<String>,
}

const HEADER: [&str; 11] = [
    "NAME",
    "OWNER",
    "STATE",
    "CLIENT",
    "PANE",
    "UNREAD",
    "ROLE",
    "BRANCH",
    "FOLDER",
    "REMARK",
    "LAST ASKED",
];

pub async fn run(args: Args, client: &Client, output: &Output) -> Result<()> {
    match args.of_team {
        // A team's name cannot contain these characters.
        Some(pane) if pane.contains(['%', '.', ':']) => {
            super::team::panes(Some(pane), client, output).await
        }
        Some(team) => roster(&client.in_team(team), output).await,
        None => roster(client, output).await,
    }
}

pub async fn roster(client: &Client, output: &Output) -> Result<()> {
    let (roster, reply) = client.call(ListAgents::default()).await?;
    output.show(&reply.output, || {
        let team = output.paint(BOLD, &roster.team);
        if roster.agents.is_empty() {
            output.print_if_terminal(format_args!(
                "Nobody is in the team {team} yet. After `crewline install`, open a client \
                 here, or `crewline add` a tmux pane."
            ))?;
        } else {
            output.print_if_terminal(format_args!("Team {team}. You are {}.", roster.you))?;
            table(&roster.agents, output)?;
        }
        for Listed { name, held, muted, problem, .. } in &roster.agents {
            match held {
                _ if problem.is_some() => {
                    output.note(format_args!("{name}: {}.", problem.as_deref().unwrap_or_default()))
                }
                Some(why) => output.note(format_args!("Mail for {name} is waiting: {why}.")),
                None if *muted => {
                    output.note(format_args!("{name} is muted, until `crewline resume {name}`."))
                }
                None => {}
            }
        }
        roster.hint.iter().for_each(|hint| output.note(hint));
        let Some(first) = roster.other_teams.first() else { return Ok(()) };
        let others = listed(&roster.other_teams);
        output.print_if_terminal(output.paint(
            DIM,
            format_args!(
                "Other teams: {others}. See `crewline list {first}`; write to {first}/NAME."
            ),
        ))
    })
}

fn table(agents: &[Listed], output: &Output) -> Result<()> {
    let rows = agents.iter().map(|agent| row(agent.clone(), output));
    if output.is_terminal {
        return output.table(HEADER, rows.collect());
    }
    // Piped output keeps a fixed set of columns, because scripts depend on them.
    output.table(for_scripts(HEADER), rows.map(for_scripts).collect())
}

fn for_scripts<T>([name, _owner, state, client, _pane, a, b, c, d, e, f]: [T; 11]) -> [T; 9] {
    [name, state, client, a, b, c, d, e, f]
}

pub fn style(state: Presence) -> anstyle::Style {
    match state {
        Presence::Idle => GOOD,
        Presence::Busy => ACTIVE,
        Presence::Waiting => WARNING,
        Presence::Gone | Presence::Unknown => DIM,
    }
}

fn row(agent: Listed, output: &Output) -> [Cell; 11] {
    [
        Cell::new(BOLD, agent.name),
        Cell::optional(agent.owner.map(|owner| {
            if agent.include_cross_owner {
                format!("{owner}, open to others")
            } else {
                owner.to_string()
            }
        })),
        Cell::new(style(agent.state), agent.state),
        Cell::optional(agent.client),
        Cell::optional(agent.pane.or(agent.headless.map(|mode| format!("headless, {mode}")))),
        Cell::new(if agent.unread > 0 { WARNING } else { PLAIN }, agent.unread),
        Cell::optional(agent.role),
        Cell::optional(agent.branch),
        Cell::optional(agent.cwd.map(|cwd| if output.is_terminal { short_path(cwd) } else { cwd })),
        Cell::optional(agent.remark),
        Cell::optional(agent.last_asked),
    ]
}
