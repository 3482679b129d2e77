//! What all operations share: the caller, the call's context, retry keys and paging.

pub mod audit;
pub mod caller;
pub mod context;
pub mod credential;
pub mod idempotency;
pub mod mcp_session;
pub mod paging;
mod short_ids;
pub mod team;
