//! x

pub mod channels;
pub mod fields;
pub mod tasks;
