//! The station: the part on each machine that knows processes and clients, and delivers wakes.
//!
//! It decides nothing about mail and never opens the database. It works out who is calling, tells
//! its hub what happens at each seat, and delivers the wakes that the hub gives it, all through
//! the serialisable calls of a [`Link`](crewline_protocol::Link).
//!
//! The modules below are layers. Each may import only those that are listed before it.

pub mod util;

pub mod sys;

pub mod home;

pub mod link;

pub mod git;

pub mod sandbox;

pub mod project;

mod tmux;

pub mod seats;

pub mod client;

pub mod clients;

pub mod attach;

pub mod activity;

mod panes;

pub mod install;

pub mod runner;

pub mod supervisor;

mod landing;

mod compat;

pub mod serve;
