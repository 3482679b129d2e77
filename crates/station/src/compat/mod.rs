//! What users of the tools that Crewline replaces rely on: registering by hand, and tmux-team's files.
//!
//! These interfaces are about particular clients, so this module may name a vendor.

pub mod manual;
pub mod tmux_team;
