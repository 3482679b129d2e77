//! The measures. To add one, write a file with a `take` function and name it below.
//!
//! Each starts its own daemon and baseline, so that none depends on what ran before it.

mod cli_send;
mod cli_to_line;
mod crowd;
mod dashboard;
mod fresh_memory;
mod headless;
mod history;
mod hook;
mod land;
mod open_send;
mod pane_talk;
mod real_client;
mod report;
mod snapshot;
mod talk_all;
mod throughput;
mod transcript;
mod worktree;

use crate::report::Row;
use crate::{Programs, Result};

type Take = fn(&Programs) -> Result<Vec<Row>>;

pub const ALL: &[(&str, Take)] = &[
    ("cli-send", cli_send::take),
    ("cli-to-line", cli_to_line::take),
    ("hook", hook::take),
    ("real-client", real_client::take),
    ("open-send", open_send::take),
    ("replica-send", open_send::take_across_replicas),
    ("report", report::take),
    ("throughput", throughput::take),
    ("replica-throughput", throughput::take_on_replicas),
    ("pane-talk", pane_talk::take),
    ("headless", headless::take),
    ("talk-all", talk_all::take),
    ("worktree", worktree::take),
    ("land", land::take),
    ("snapshot", snapshot::take),
    ("transcript", transcript::take),
    ("fresh-memory", fresh_memory::take),
    ("crowd", crowd::take),
    ("history", history::take),
    ("dashboard", dashboard::take),
];
