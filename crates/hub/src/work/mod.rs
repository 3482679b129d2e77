//! Coordinating work: tasks, landings and worker channels.

pub mod channels;
pub mod fields;
pub mod handoff;
pub mod landings;
pub mod tasks;
