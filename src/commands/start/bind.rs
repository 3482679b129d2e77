//! Binding the agent in each of its owner's teams.

use crate::client::Client;
use crate::commands::init::described;
use crewline_protocol::ops::{AddBinding, ListTeams, ListedBinding, OpName};
use crewline_protocol::{Error, Name, Result};
use crewline_station::home::Home;
use crewline_station::supervisor::listener::BindingRecord;

#[derive(Default)]
pub struct Bound {
    pub bindings: Vec<ListedBinding>,
    /// The teams that already had a binding, which was left unchanged.
    pub kept: Vec<String>,
    pub refused: Vec<(String, Error)>,
}

/// Binds the agent in each team. A refusal is an error only if the agent ends up bound in no team.
pub async fn bind(binding: AddBinding, client: &Client) -> Result<Bound> {
    let (teams, name) = (teams(client).await?, Name::for_agent(&binding.name)?);
    let status = client.local.status(OpName::GetStatus).await?.unwrap_or_default();
    // Existing bindings are kept unless the team is named, because one may have been given less
    // access on purpose.
    let earlier = |team: &str| {
        let is_it = |it: &&ListedBinding| {
            it.name.key() == name.key() && it.team.key() == team.to_lowercase()
        };
        status.bindings.iter().find(is_it).filter(|_| client.named_team().is_none())
    };
    let mut bound = Bound::default();
    for team in teams {
        if let Some(earlier) = earlier(&team) {
            bound.bindings.push(earlier.clone());
            bound.kept.push(team);
            continue;
        }
        match client.in_team(team.clone()).call(binding.clone()).await {
            Ok((binding, _)) => bound.bindings.push(binding),
            Err(error) => bound.refused.push((team, error)),
        }
    }
    if bound.bindings.is_empty() && !bound.refused.is_empty() {
        return Err(bound.refused.remove(0).1);
    }
    Ok(bound)
}

async fn teams(client: &Client) -> Result<Vec<String>> {
    if let Some(team) = client.named_team() {
        return Ok(vec![team.to_owned()]);
    }
    let teams = client.call(ListTeams {}).await?.0.teams;
    let names: Vec<_> = teams.iter().map(|team| team.name.to_string()).collect();
    Ok(if names.is_empty() { vec!["default".into()] } else { names })
}

pub fn bound(home: &Home) -> Result<Vec<ListedBinding>> {
    Ok(BindingRecord::all(home)?.iter().flatten().map(|record| record.listed(home)).collect())
}

pub fn describe_unbound(unbound: &[ListedBinding], was_revoked: bool) -> Option<String> {
    let fate = match was_revoked {
        true => "are dropped, since they were the revoked device's",
        false => {
            "are not served until `crewline device leave`, since they are this machine's own hub's"
        }
    };
    let lines: String = unbound.iter().map(|it| format!("\n  {}", described(it))).collect();
    (!lines.is_empty())
        .then(|| format!("These bindings {fate}. `crewline init` recreates each one.{lines}"))
}
