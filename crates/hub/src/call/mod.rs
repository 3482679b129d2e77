//! x

pub mod caller;
pub mod context;
pub mod idempotency;
pub mod paging;
