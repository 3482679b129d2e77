//! The hub's rules, in process, with the test playing the station and holding the clock.
//! Each store's test program includes all of them.
//!
//! A test whose name has a row's number, such as `m4_`, shows that row of docs/failure-modes.md.

mod access;
mod alerts;
mod bindings;
mod blockers;
mod channels;
mod devices;
pub mod fixture;
mod foreign;
mod groups;
mod guard;
mod held_questions;
mod keys;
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
