//! Reads a request's body in bounded memory.
//!
//! Every connection could send a maximum-size call, so reading past the first 64 KiB of a body
//! needs one of a limited number of permits.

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

/// The most that is read without a permit, or before the request's token is verified.
const SMALL_BYTES: usize = 64 << 10;
const MAX_PERMITS: usize = 32;
/// The permits that one token may hold, so that a caller that stalls holds up nobody else.
const MAX_PERMITS_PER_TOKEN: usize = 4;

pub(super) fn may_be_large(body: &Body) -> bool {
    body.size_hint().upper().is_none_or(|bytes| bytes > SMALL_BYTES as u64)
}

pub(crate) async fn read_body(headers: &HeaderMap, mut body: Body) -> Result<Bytes> {
    if body.size_hint().lower() > limits::CALL_BYTES as u64 {
        return Err(call_too_large());
    }
    let (mut read, mut permit) = (Vec::new(), None);
    while let Some(frame) = body.frame().await {
        let frame = frame.map_err(|cause| {
            Error::new(Code::InvalidJson, format!("the request's body is broken: {cause}"))
        })?;
        read.extend_from_slice(&frame.into_data().unwrap_or_default());
        if read.len() > limits::CALL_BYTES {
            return Err(call_too_large());
        }
        if read.len() > SMALL_BYTES && permit.is_none() {
            permit = Box::pin(acquire_permit(bearer(headers)?)).await;
        }
    }
    connections::mark_active();
    Ok(read.into())
}

async fn acquire_permit(token: String) -> Option<(OwnedSemaphorePermit, SemaphorePermit<'static>)> {
    static ALL: Semaphore = Semaphore::const_new(MAX_PERMITS);
    static BY_TOKEN: Mutex<BTreeMap<String, Weak<Semaphore>>> = Mutex::new(BTreeMap::new());
    let own = {
        let mut by_token = lock(&BY_TOKEN);
        by_token.retain(|_, permits| permits.strong_count() > 0);
        let own = by_token.get(&token).and_then(Weak::upgrade);
        let own = own.unwrap_or_else(|| Arc::new(Semaphore::new(MAX_PERMITS_PER_TOKEN)));
        by_token.insert(token, Arc::downgrade(&own));
        own
    };
    Some((own.acquire_owned().await.ok()?, ALL.acquire().await.ok()?))
}
