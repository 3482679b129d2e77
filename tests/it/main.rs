//! Tests of the built binary, each in its own isolated world. They form one test program, so that
//! they are linked only once.
//!
//! A test whose name starts with a row id, such as `m4_`, covers that row of docs/internals/failure-modes.md.

#![allow(clippy::unwrap_used, reason = "helpers here fail the test that calls them")]

mod alerts;
mod attach;
mod bridge;
mod channel;
mod cli;
mod connect;
mod daemon;
mod daemon_files;
mod dashboard;
mod doctor;
mod faults;
mod formats;
mod headless;
mod http;
mod install;
mod landing;
mod large;
mod made_up_client;
mod mail;
mod manual;
mod mcp_http;
mod mcp_official;
mod openapi;
mod operating;
mod other_tools;
mod packages;
mod panes;
mod postgres;
mod project;
mod promises;
mod real;
mod record;
mod shared;
mod shortcuts;
mod station;
mod support;
mod teams;
mod tidy;
mod top;
mod work;
