//! Binding a Codex thread that a caller names.

use super::Manual;
use super::{Target, is_native};
use crate::client::plain;
use crate::clients::codex::by_hand::{self, ThreadRequest};
use crate::clients::codex::{self, Endpoint};
use crate::seats::Requester;
use crate::seats::seat::Seat;
use crewline_protocol::ops::ManualFields;
use crewline_protocol::{Code, Error, Result};
use std::sync::Arc;

impl Manual {
    /// Finds and verifies the Codex thread to bind. Returns `None` if it is the caller's own thread
    /// and already has a route without a URL.
    pub(super) async fn find_thread(
        &self,
        requester: &Requester,
        manual: &ManualFields,
        is_trusted: bool,
    ) -> Result<Option<Endpoint>> {
        let own = requester.acting.thread.as_deref().or(requester.context.var(codex::THREAD_VAR));
        let thread = manual.thread_id.as_deref().or(own).map(|id| id.trim().to_owned());
        let native = requester.seat.as_ref().filter(|seat| is_native(seat));
        if let Some(seat) = native {
            if seat.client() != codex::ID || thread.as_ref().is_some_and(|it| !seat.has_shown(it)) {
                return Err(Error::new(
                    Code::ThreadTaken,
                    "this window has a route of its own, and that thread does not belong to it",
                ));
            }
            if seat.process.is_some() {
                return Ok(None);
            }
        }
        let given = ThreadRequest {
            thread,
            url: manual
                .ws_url
                .as_deref()
                .map(|url| url.trim().to_owned())
                .filter(|_| native.is_none()),
            token_var: manual
                .auth_token_ref
                .as_deref()
                .map(|var| var.trim().to_owned())
                .filter(|_| native.is_none()),
        };
        let homes = self.windows.of_type::<codex::Codex>().map(|it| it.homes()).unwrap_or_default();
        let endpoint = by_hand::verify(given, &homes, &self.seats.config().current()).await?;
        self.panes.refresh_presence().await;
        let is_anothers =
            |seat: &Arc<Seat>| requester.seat.as_ref().is_none_or(|own| own.key != seat.key);
        let may_take_over = requester.seat.is_none() && is_trusted;
        if self.native_seat_of(&endpoint.thread).as_ref().is_some_and(is_anothers) && !may_take_over
        {
            return Err(Error::new(
                Code::ThreadTaken,
                format!("the thread {} has joined by itself", endpoint.thread),
            ));
        }
        Ok(Some(endpoint))
    }

    pub(super) fn native_seat_of(&self, thread: &str) -> Option<Arc<Seat>> {
        self.seats.with_conversation(thread).filter(|seat| is_native(seat))
    }

    pub(super) async fn bind_thread(
        &self,
        requester: &Requester,
        target: &mut Target,
        endpoint: Endpoint,
    ) -> Result<()> {
        if let Some(seat) = self.native_seat_of(&endpoint.thread) {
            return self.take_seat(target, seat).await;
        }
        let own = target.seat.clone().filter(|seat| !seat.is_pane_only() && !is_native(seat));
        let seat = match own {
            Some(seat) => seat,
            None => {
                self.new_seat(
                    target,
                    plain::record(codex::ID, None, None, &requester.context.cwd),
                    None,
                )
                .await?
            }
        };
        // A thread belongs to one agent, so end its previous registration.
        if let Some(last) =
            by_hand::seat_of(&self.seats, &endpoint.thread).filter(|it| it.key != seat.key)
        {
            last.end().await;
        }
        by_hand::bind(&seat, endpoint, None).await
    }
}
