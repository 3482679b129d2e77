//! Coordinating work: tasks and worker channels.

pub mod channels;
pub mod fields;
pub mod tasks;
