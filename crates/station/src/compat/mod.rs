//! Compatibility with the tools that Crewline replaces: manual registration and tmux-team's files.
//!
//! These interfaces are about particular clients, so this module may name a vendor.

pub mod manual;
pub mod tmux_team;
