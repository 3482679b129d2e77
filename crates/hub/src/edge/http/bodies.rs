//! Taking in a request's body, in bounded memory.
//!
//! Each connection could hold a whole call's worth, so past their first 64 KiB bodies take turns.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, Weak};

use axum::body::{Body, Bytes, HttpBody};
use axum::http::HeaderMap;
use crewline_protocol::ops::call_too_large;
use crewline_protocol::{Code, Error, Result, limits};
use http_body_util::BodyExt;
use tokio::sync::{OwnedSemaphorePermit, Semaphore, SemaphorePermit};

use super::{bearer, connections};
use crate::lock;

/// The most that is taken in with no turn, or before its token is known to be good.
const SMALL_BYTES: usize = 64 << 10;
const TURNS: usize = 32;
/// So that one caller who stalls holds up nobody else.
const TURNS_OF_A_TOKEN: usize = 4;

pub(super) fn may_be_large(body: &Body) -> bool {
    body.size_hint().upper().is_none_or(|bytes| bytes > SMALL_BYTES as u64)
}

pub(crate) async fn read_body(headers: &HeaderMap, mut body: Body) -> Result<Bytes> {
    if body.size_hint().lower() > limits::CALL_BYTES as u64 {
        return Err(call_too_large());
    }
    let (mut read, mut turn) = (Vec::new(), None);
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|cause| {
            Error::new(Code::InvalidJson, format!("the request's body is broken: {cause}"))
        })?;
        read.extend_from_slice(&frame.into_data().unwrap_or_default());
        if read.len() > limits::CALL_BYTES {
            return Err(call_too_large());
        }
        if read.len() > SMALL_BYTES && turn.is_none() {
            turn = Box::pin(take_turn(bearer(headers)?)).await;
        }
    }
    connections::keep();
    Ok(read.into())
}

async fn take_turn(token: String) -> Option<(OwnedSemaphorePermit, SemaphorePermit<'static>)> {
    static ALL: Semaphore = Semaphore::const_new(TURNS);
    static BY_TOKEN: Mutex<BTreeMap<String, Weak<Semaphore>>> = Mutex::new(BTreeMap::new());
    let own = {
        let mut by_token = lock(&BY_TOKEN);
        by_token.retain(|_, turns| turns.strong_count() > 0);
        let own = by_token.get(&token).and_then(Weak::upgrade);
        let own = own.unwrap_or_else(|| Arc::new(Semaphore::new(TURNS_OF_A_TOKEN)));
        by_token.insert(token, Arc::downgrade(&own));
        own
    };
    Some((own.acquire_owned().await.ok()?, ALL.acquire().await.ok()?))
}
