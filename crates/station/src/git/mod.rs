//! Git: reading a checkout, recognising credentials in it, keeping snapshots of it, and the worktrees of spawned agents.

pub mod credentials;
pub mod globs;
pub mod reader;
pub mod snapshots;
pub mod worktree;
