//! Mail: sending, reading and answering messages, and tracking their delivery.

pub mod groups;
pub mod holds;
pub mod inbox;
pub mod loop_guard;
pub mod post;
pub mod preambles;
pub mod progress;
pub mod questions;
pub mod reader;
pub mod receipts;
pub mod send;
pub mod talk;
pub mod turn_end;
pub mod unacknowledged;
