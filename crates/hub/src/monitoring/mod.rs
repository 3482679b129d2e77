//! x

pub mod alerts;
pub mod health;
pub mod metrics;
pub mod overview;
