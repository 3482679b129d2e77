//! A team's message history: the log, threads, search and Markdown rendering.

pub mod conversations;
pub mod log;
pub mod markdown;
pub mod search;
pub mod threads;
