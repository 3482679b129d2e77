//! Creating, listing and revoking tokens.

use crewline_protocol::ops::{
    IssueToken, ListTokens, ListedToken, RevokeToken, Scope, Token, Tokens,
};
use crewline_protocol::{AgentId, Code, Error, Name, Result};

use super::devices;
use crate::call::context::{Cx, Work};
use crate::call::idempotency::RetryKey;
use crate::runs;
use crate::store::clock::{DAY, Millis, SECOND, timestamp};
use crate::store::{Bearer, Tx};
use crate::teams::{IfMissing, roster};

const MAX_LIFETIME: Millis = 3650 * DAY;

/// Generates a token with 192 random bits.
pub fn new_token() -> Result<String> {
    new_secret("crew")
}

pub fn new_secret(prefix: &str) -> Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(Error::internal)?;
    Ok(format!("{prefix}_{}", hex::encode(bytes)))
}

/// Validates an `expires_s` value and converts it to milliseconds.
pub fn lifetime(seconds: f64, max: Millis) -> Result<Millis> {
    let millis = (seconds * 1000.0).ceil() as Millis;
    if !(1..=max).contains(&millis) {
        let (seconds, days) = (max / SECOND, max / DAY);
        let cause = format!("`expires_s` must be more than 0, and at most {seconds} ({days} days)");
        return Err(Error::new(Code::InvalidInput, cause));
    }
    Ok(millis)
}

pub async fn issue_token(cx: Cx, input: IssueToken) -> Result<Token> {
    let (name, token) = (Name::for_agent(&input.name)?, new_token()?);
    let lifetime = input.expires_s.map(|seconds| lifetime(seconds, MAX_LIFETIME)).transpose()?;
    let scope = if input.only_team == Some(true) { Scope::Team } else { Scope::Agent };
    cx.write(move |work, caller| {
        caller.check_may_make_credentials()?;
        let (team, owner) = (caller.wanted_team(work, IfMissing::Create)?, caller.agent.owner_id);
        let agent = roster::ensure_agent(work, owner, &team, &name)?;
        roster::mark_seatless(work, agent)?;
        let bearer = Bearer {
            agent_id: Some(agent),
            team_id: Some(team.id),
            device_id: caller.request.paired_device(),
            expires_at: lifetime.map(|lifetime| work.now + lifetime),
            ..Bearer::new(&token, scope, owner, work.now)
        };
        work.insert_token(&bearer)?;
        caller.subject = format!("{name} in {}, token {}", team.name, bearer.id());
        if input.include_cross_owner == Some(true) {
            work.set_takes_foreign(agent, true)?;
            caller.subject += ", with other owners' mail";
        }
        Ok(Token { agent: work.name_in(team.id, agent)?, team: team.name, token })
    })
    .await
}

pub async fn list_tokens(cx: Cx, _: ListTokens) -> Result<Tokens> {
    cx.read(|work, caller| {
        let own = caller.request.token().map(Bearer::id_of);
        let tokens = work
            .tokens_of(caller.agent.owner_id)?
            .into_iter()
            .map(|it| Ok(ListedToken { is_callers: own == Some(it.id()), ..listed(work, &it)? }));
        Ok(Tokens { tokens: tokens.collect::<Result<_>>()? })
    })
    .await
}

pub async fn revoke_token(cx: Cx, input: RevokeToken) -> Result<Tokens> {
    let key = RetryKey::of(&cx, &input)?;
    // Accept the token itself as well as its id, so that someone who finds a leaked token can
    // revoke it.
    let ids = [input.id.trim().to_lowercase(), Bearer::id_of(input.id.trim())];
    cx.write(move |work, caller| {
        let revoked: Tokens = key.once(work, caller.agent.id, || {
            let mut own = work.tokens_of(caller.agent.owner_id)?.into_iter();
            let bearer = own.find(|it| ids.contains(&it.id()));
            let bearer =
                bearer.ok_or_else(|| Error::new(Code::UnknownToken, "you have no such token"))?;
            if bearer.scope == Scope::Owner && caller.is_admin() {
                return Err(Error::new(
                    Code::Forbidden,
                    "the hub's own token can only be replaced",
                )
                .hint("Start it with `crewline daemon --token T`."));
            }
            if bearer.scope == Scope::Owner {
                // Otherwise a stolen device could lock its owner out.
                caller.check_in_person()?;
            }
            let tokens = vec![listed(work, &bearer)?];
            let device = bearer.device_id.filter(|_| bearer.scope == Scope::Device);
            match device.map(|id| work.paired_device(id)).transpose()?.flatten() {
                Some(device) => devices::revoke(work, &device)?,
                None => end(work, &bearer)?,
            }
            Ok(Tokens { tokens })
        })?;
        caller.subject =
            revoked.tokens.iter().map(|it| format!("{} token {}", it.scope, it.id)).collect();
        Ok(revoked)
    })
    .await
}

/// Revokes a token and the browser sign-ins created with it, and closes the runs that they opened.
pub fn end(work: &Work, bearer: &Bearer) -> Result<()> {
    for agent in agents_run_under(work, bearer)? {
        work.runner(agent)?.into_iter().try_for_each(|runner| runs::close(work, runner))?;
    }
    work.delete_token(bearer).map(drop)
}

/// Revokes a token like [`end`], for callers that have no settings. The runs lose their tokens, and
/// upkeep closes them later.
pub fn end_without_closing_runs(tx: &Tx, bearer: &Bearer) -> Result<()> {
    agents_run_under(tx, bearer)?.into_iter().try_for_each(|agent| runs::end_tokens(tx, agent))?;
    tx.delete_token(bearer).map(drop)
}

/// Returns the agents whose runs were opened with this token, or by a browser that it signed in.
fn agents_run_under(tx: &Tx, bearer: &Bearer) -> Result<Vec<AgentId>> {
    let mut agents = tx.agents_run_with(bearer)?;
    for browser in tx.tokens_of(bearer.owner_id)? {
        if browser.parent.as_ref() == Some(&bearer.hash) {
            agents.extend(tx.agents_run_with(&browser)?);
        }
    }
    Ok(agents)
}

fn listed(tx: &Tx, bearer: &Bearer) -> Result<ListedToken> {
    let team = bearer.team_id.map(|team| tx.team(team)).transpose()?;
    let member = bearer.team_id.zip(bearer.agent_id).map(|(team, agent)| tx.member(team, agent));
    Ok(ListedToken {
        is_callers: false,
        id: bearer.id(),
        scope: bearer.scope,
        agent: member.transpose()?.flatten().map(|member| member.name),
        team: team.map(|team| team.name),
        device: bearer.device_id,
        created_at: timestamp(bearer.created_at),
        expires_at: bearer.expires_at.map(timestamp),
    })
}
