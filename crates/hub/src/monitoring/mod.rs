//! Monitoring: alerts, the health check, metrics and the owner's overview.

pub mod alerts;
pub mod collisions;
pub mod health;
pub mod metrics;
pub mod overview;
