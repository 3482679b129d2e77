//! A shared memory budget for large responses that their callers have not yet read.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use axum::body::{Body, Bytes, HttpBody, to_bytes};
use axum::response::Response;
use tokio::sync::Notify;

use crate::lock;

/// Up to this size, the kernel accepts a response immediately.
const SMALL_BYTES: u64 = 64 << 10;

#[derive(Clone)]
pub(super) struct ResponseBudget(Arc<Mutex<Ledger>>);

struct Ledger {
    max_bytes: usize,
    bytes: usize,
    tickets: u64,
    /// The responses by ticket, oldest first, each with its size and its connection's close signal.
    all: BTreeMap<u64, (usize, Arc<Notify>)>,
}

/// A response body that stays in the ledger for as long as the server holds it.
struct TrackedBody {
    bytes: Bytes,
    ticket: u64,
    ledger: ResponseBudget,
}

impl ResponseBudget {
    pub fn within(max_bytes: usize) -> Self {
        let ledger = Ledger { max_bytes, bytes: 0, tickets: 0, all: BTreeMap::new() };
        Self(Arc::new(Mutex::new(ledger)))
    }

    /// Makes room for `response` by closing the connections that have been slowest to read.
    pub async fn enter(&self, response: Response, close: Arc<Notify>) -> Response {
        if response.size_hint().exact().is_none_or(|bytes| bytes <= SMALL_BYTES) {
            return response;
        }
        let (parts, body) = response.into_parts();
        // A body of a known size is in memory already, and cannot fail.
        let bytes = to_bytes(body, usize::MAX).await.unwrap_or_default();
        let mut ledger = lock(&self.0);
        ledger.bytes += bytes.len();
        while ledger.bytes > ledger.max_bytes
            && let Some((_, (size, oldest))) = ledger.all.pop_first()
        {
            ledger.bytes -= size;
            oldest.notify_one();
        }
        ledger.tickets += 1;
        let ticket = ledger.tickets;
        ledger.all.insert(ticket, (bytes.len(), close));
        let tracked = TrackedBody { bytes, ticket, ledger: self.clone() };
        Response::from_parts(parts, Body::from(Bytes::from_owner(tracked)))
    }
}

impl AsRef<[u8]> for TrackedBody {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for TrackedBody {
    fn drop(&mut self) {
        let mut ledger = lock(&self.ledger.0);
        ledger.bytes -= ledger.all.remove(&self.ticket).map_or(0, |(size, _)| size);
    }
}
