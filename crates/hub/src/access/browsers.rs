//! Browser sign-in, which exchanges a single-use link for the browser's own token.

use crewline_protocol::ops::{MakeSignInLink, Scope, SignInLink};
use crewline_protocol::{Code, Error, Result};

use super::tokens;
use crate::call::audit;
use crate::call::context::Cx;
use crate::store::clock::{DAY, MINUTE, Millis, timestamp};
use crate::store::{Bearer, Store};

const LINK_TTL: Millis = 5 * MINUTE;
pub const TTL: Millis = 30 * DAY;

pub async fn make_sign_in_link(cx: Cx, _: MakeSignInLink) -> Result<SignInLink> {
    let link = tokens::new_secret("link")?;
    let hub = cx.hub().0.exposure.get().and_then(|it| it.proxy.clone());
    cx.write(move |work, caller| {
        let parent =
            caller.request.token().map(|token| work.any_bearer(token)).transpose()?.flatten();
        if parent.as_ref().is_some_and(|it| it.scope == Scope::Browser) {
            // Otherwise a browser could renew its own sign-in forever.
            return Err(Error::new(Code::Forbidden, "a browser cannot sign another in")
                .hint("Run `crewline ui`."));
        }
        let expires_at = work.now + LINK_TTL;
        work.insert_token(&Bearer {
            device_id: caller.request.paired_device(),
            parent: parent.map(|it| it.hash),
            expires_at: Some(expires_at),
            ..Bearer::new(&link, Scope::Link, caller.agent.owner_id, work.now)
        })?;
        // The secret is in the URL fragment, so proxies do not log it and link previews do not use
        // it up.
        Ok(SignInLink { path: format!("/ui/#link={link}"), hub, expires_at: timestamp(expires_at) })
    })
    .await
}

/// Consumes `link`, and stores `token` as a browser token of the link's owner. The token is revoked
/// along with the credential that created the link.
pub async fn sign_in(store: &Store, link: String, token: String) -> Result<()> {
    let signed_in = store.write(move |tx| {
        let link = tx.any_bearer(&link)?.filter(|it| it.scope == Scope::Link);
        let spent = || {
            Error::new(Code::Unauthorized, "that link has been used, or has expired")
                .hint("Run `crewline ui` for a new one.")
        };
        let link = link.ok_or_else(spent)?;
        tx.delete_unused_token(&link)?.then_some(()).ok_or_else(spent)?;
        let Bearer { owner_id, device_id, parent, .. } = link;
        let bearer = Bearer {
            device_id,
            parent,
            expires_at: Some(tx.now + TTL),
            ..Bearer::new(&token, Scope::Browser, owner_id, tx.now)
        };
        audit::record(
            tx,
            owner_id,
            format!("token {}", bearer.id()),
            "sign_in",
            "a browser".into(),
        )?;
        tx.insert_token(&bearer)
    });
    signed_in.await
}

pub async fn sign_out(store: &Store, token: String) -> Result<()> {
    let signed_out = store.write(move |tx| {
        let bearer = tx.bearer(&token)?.filter(|it| it.scope == Scope::Browser);
        bearer.iter().try_for_each(|bearer| tokens::end_without_closing_runs(tx, bearer))
    });
    signed_out.await
}
