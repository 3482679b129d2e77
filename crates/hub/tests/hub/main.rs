//! The hub's rules, in process, with the test playing the station and holding the clock.
//!
//! A test whose name has a row's number, such as `m4_`, shows that row of docs/failure-modes.md.

#![allow(clippy::unwrap_used, reason = "helpers here fail the test that calls them")]

mod access;
mod alerts;
mod bindings;
mod fixture;
mod guard;
mod keys;
mod limits;
mod mail;
mod names;
mod questions;
mod random;
mod record;
mod retention;
mod sqlite;
mod turns;
mod wakes;
mod windows;
