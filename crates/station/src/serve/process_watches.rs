//! Watching commands that hold a run or a conversation at the hub, to release it when they exit.
//!
//! The hub would take about a minute to notice a dead runner. The station notices within a tick.

use std::collections::HashMap;
use std::sync::Mutex;

use crewline_protocol::ops::{OpName, TURN_TOKEN};
use crewline_protocol::{Acting, Call};
use serde_json::{Value, json};

use crate::client::headless::environment::TOKEN_VAR;
use crate::link::Hub;
use crate::sys::process::{self, Info, Process, Tree};
use crate::util::lock;

/// For each process, the call to make when it has died.
#[derive(Default)]
pub struct ProcessWatches(Mutex<HashMap<Process, Call>>);

impl ProcessWatches {
    /// Starts or stops watching the caller, if the call takes or releases a run or a conversation.
    /// Every such call is checked, since the daemon may have restarted after the first.
    pub fn note(&self, pid: Option<u32>, op: OpName, input: &Value, acting: &Acting) {
        let (op, input) = match op {
            OpName::TakeTurn | OpName::AwaitStop if acting.who.is_runner() => {
                (OpName::CloseRun, json!({}))
            }
            OpName::LendConversation => (
                op,
                json!({ "name": input["name"], "team": input["team"], "is_over": input["is_over"] != true }),
            ),
            _ => return,
        };
        let mut process_watches = lock(&self.0);
        let known = process_watches.keys().copied().find(|it| Some(it.pid) == pid && it.is_alive());
        let Some(process) = known.or_else(|| Some(process::info(pid?)?.process)) else { return };
        if input["is_over"] == false {
            process_watches.remove(&process);
        } else {
            process_watches.insert(process, Call { op, input, acting: acting.clone() });
        }
    }

    pub fn sweep(&self, hub: &Hub) {
        for (process, call) in lock(&self.0).extract_if(|process, _| !process.is_alive()) {
            let (hub, suffix) = (hub.clone(), format!("/{process}"));
            let turns = Tree::marked(move |mark| mark.ends_with(&suffix));
            // The hub refuses the call if the run was closed normally or has been taken over.
            tokio::spawn(async move { tokio::join!(hub.call(call), turns.end()) });
        }
    }

    /// Returns the token of the headless turn that a process is part of, even if the process has
    /// removed the token from its own environment.
    pub fn turn_of(&self, lineage: &[Info], daemon_has_runners: bool) -> Option<String> {
        let process_watches = lock(&self.0);
        let is_runner = |process: Process| {
            process_watches.contains_key(&process)
                || daemon_has_runners && process.pid == std::process::id()
        };
        let root = &lineage.windows(2).find(|pair| is_runner(pair[1].process))?[0];
        root.process.vars().remove(TOKEN_VAR).filter(|token| token.starts_with(TURN_TOKEN))
    }
}
