//! Owners, the people who use a hub. The hub's own owner is its administrator, and adds the others.

use crewline_protocol::ops::{
    AddOwner, ListOwners, ListedOwner, OwnerAdded, Owners, RemoveOwner, Scope,
};
use crewline_protocol::{Code, Error, Name, OwnerId, Result};

use super::{devices, tokens};
use crate::call::context::Cx;
use crate::call::idempotency::RetryKey;
use crate::store::{AgentKind, Bearer, Owner, Tx};
use crate::teams::sharing;

/// The administrator's name.
pub const ADMIN: &str = "local";
/// The maximum length of an owner's name, which leaves room for `human-` in an address.
const MAX_NAME_CHARS: usize = 40;

/// Sets up the administrator, and returns their id and the token that this hub uses for them.
///
/// This writes only what has changed, so that a hub on a full disk can still open for reading.
pub fn set_up(tx: &Tx, mut token: String, is_sole: bool) -> Result<(OwnerId, String)> {
    let owner = tx.ensure_owner(ADMIN)?;
    match tx.any_bearer(&token)? {
        Some(bearer) if bearer.scope == Scope::Owner && bearer.owner_id == owner => {}
        Some(_) => {
            let cause =
                "that token belongs to an agent or another owner, so it cannot be the owner's";
            return Err(Error::new(Code::InvalidInput, cause));
        }
        None => {
            // The token that a replica kept from its last run may since have been revoked on
            // another replica, so it is not restored.
            token = if is_sole { token } else { tokens::new_token()? };
            tx.insert_token(&Bearer::new(&token, Scope::Owner, owner, tx.now))?;
        }
    }
    let is_replaced =
        |it: &Bearer| is_sole && it.scope == Scope::Owner && it.id() != Bearer::id_of(&token);
    for bearer in tx.tokens_of(owner)?.into_iter().filter(is_replaced) {
        tokens::end_without_closing_runs(tx, &bearer)?;
    }
    Ok((owner, token))
}

pub async fn add_owner(cx: Cx, input: AddOwner) -> Result<OwnerAdded> {
    let (name, token) = (parse_non_admin_name(&input.name)?, tokens::new_token()?);
    if name.as_str().chars().count() > MAX_NAME_CHARS {
        let cause = format!("an owner's name can have at most {MAX_NAME_CHARS} characters");
        return Err(Error::new(Code::InvalidName, cause).hint("Choose a shorter one."));
    }
    cx.write(move |work, caller| {
        let bearer = Bearer::new(&token, Scope::Owner, work.ensure_owner(name.as_str())?, work.now);
        caller.subject = format!("{name}, token {}", bearer.id());
        work.insert_token(&bearer).map(|()| OwnerAdded { owner: name, token })
    })
    .await
}

pub async fn list_owners(cx: Cx, _: ListOwners) -> Result<Owners> {
    cx.read(|work, _| {
        let owners = work.owners()?.into_iter().map(|owner| listed(work, owner));
        Ok(Owners { owners: owners.collect::<Result<_>>()? })
    })
    .await
}

pub async fn remove_owner(cx: Cx, input: RemoveOwner) -> Result<Owners> {
    let (key, name) = (RetryKey::of(&cx, &input)?, parse_non_admin_name(&input.name)?);
    cx.write(move |work, caller| {
        key.once(work, caller.agent.id, || {
            let id = named(work, name.as_str())?;
            // Take the owner's lock, so that any call that is creating a token finishes first.
            work.builtin_agent(id, AgentKind::Human)?;
            let owners = vec![listed(work, Owner { id, name })?];
            work.devices_of(id)?.iter().try_for_each(|device| devices::revoke(work, device))?;
            work.delete_pairings_of(id)?;
            for team in work.named_teams(id)?.iter().filter(|team| team.shared) {
                match team.owner_id == id {
                    true => sharing::disband(work, team)?,
                    false => sharing::remove_owner(work, team, id)?,
                }
            }
            work.delete_tokens_of_owner(id).map(|()| Owners { owners })
        })
    })
    .await
}

pub fn named(tx: &Tx, name: &str) -> Result<OwnerId> {
    let name = Name::parse(name)?;
    tx.owner_named(&name.key())?
        .ok_or_else(|| Error::new(Code::UnknownOwner, format!("no owner is called {name}")))
}

fn parse_non_admin_name(name: &str) -> Result<Name> {
    match Name::for_agent(name)?.key() {
        key if key == ADMIN => {
            Err(Error::new(Code::InvalidName, format!("`{ADMIN}` is the hub's own owner"))
                .hint("`crewline daemon --token T` replaces their token."))
        }
        key => Name::parse(&key),
    }
}

fn listed(tx: &Tx, Owner { id, name }: Owner) -> Result<ListedOwner> {
    let (tokens, devices) = (tx.tokens_of(id)?.len(), tx.devices_of(id)?.len());
    Ok(ListedOwner { is_admin: name.as_str() == ADMIN, name, tokens, devices })
}
