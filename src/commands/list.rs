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
  crewline list api --json")]
pub struct Args {
    /// A team other than the current folder's
    #[arg(value_name = "TEAM")]
    pub of_team: Option<String>,
}

pub async fn run(client: &Client, output: &Output) -> Result<()> {
    let (roster, reply) = client.call(ListAgents {}).await?;
    output.show(&reply.output, || {
        let team = output.paint(BOLD, &roster.team);
        if roster.agents.is_empty() {
            output.chat(format_args!("Nobody is in the team {team} yet. After `crewline install`, open claude or codex here."))?;
        } else {
            output.chat(format_args!("Team {team}. You are {}.", roster.you))?;
            let header = ["NAME", "STATE", "CLIENT", "UNREAD", "ROLE", "BRANCH", "FOLDER", "REMARK", "LAST ASKED"];
            output.table(header, roster.agents.iter().map(|agent| row(agent.clone(), output)).collect())?;
        }
        for Listed { name, held, muted, .. } in &roster.agents {
            match held {
                Some(why) => output.note(format_args!("Mail for {name} is waiting: {why}.")),
                None if *muted => output.note(format_args!("{name} is muted, until `crewline resume {name}`.")),
                None => {}
            }
        }
        let Some(first) = roster.other_teams.first() else { return Ok(()) };
        let others = listed(&roster.other_teams);
        output.chat(output.paint(DIM, format_args!("Other teams: {others}. See `crewline list {first}`; write to {first}/NAME.")))
    })
}

fn row(agent: Listed, output: &Output) -> [Cell; 9] {
    let style = match agent.state {
        Presence::Idle => GOOD,
        Presence::Busy => ACTIVE,
        Presence::Waiting => WARNING,
        Presence::Gone | Presence::Unknown => DIM,
    };
    [
        Cell::new(BOLD, agent.name),
        Cell::new(style, agent.state),
        Cell::optional(agent.client),
        Cell::new(if agent.unread > 0 { WARNING } else { PLAIN }, agent.unread),
        Cell::optional(agent.role),
        Cell::optional(agent.branch),
        Cell::optional(agent.cwd.map(|cwd| if output.is_terminal { short_path(cwd) } else { cwd })),
        Cell::optional(agent.remark),
        Cell::optional(agent.last_asked),
    ]
}
