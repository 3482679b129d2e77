//! x

pub mod log;
pub mod markdown;
pub mod search;
pub mod threads;
