//! In-process tests of the hub's rules. Each test acts as the station and controls the clock. The
//! SQLite and PostgreSQL test programs both include all of them.
//!
//! A test whose name starts with a row's number, such as `m4_`, covers that row of
//! docs/internals/failure-modes.md.

mod access;
mod alerts;
mod approvals;
mod bindings;
mod blockers;
mod channels;
mod devices;
pub mod fixture;
mod foreign;
mod groups;
mod guard;
mod handoff;
mod held_questions;
mod keys;
mod landings;
mod leases;
mod limits;
mod mail;
mod names;
mod overview;
mod owners;
mod panes;
mod questions;
mod races;
mod random;
mod record;
mod remote_channels;
mod retention;
mod runs;
mod settings;
mod sharing;
mod tasks;
mod threads;
mod turns;
mod usage;
mod wakes;
mod week;
mod windows;
mod workers;
