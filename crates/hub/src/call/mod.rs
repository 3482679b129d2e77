//! What all operations share: the caller, the call's context, retry keys and paging.

pub mod caller;
pub mod context;
pub mod idempotency;
pub mod paging;
