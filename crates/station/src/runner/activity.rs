//! A headless turn's part in the record of what agents did: its snapshots, its conversation and its
//! briefing.

use crewline_protocol::envelope::Grant;
use crewline_protocol::ops::Turn;
use crewline_protocol::{Acting, Who};

use super::Runner;
use crate::activity::turns::Recorder;
use crate::activity::{briefing, conversations};
use crate::git::snapshots::Occasion;
use crate::util::{lock, now_ms};

/// Runs a turn, with a snapshot at each end if it writes to a checkout that may be shared.
pub async fn with_snapshots<T>(
    runner: &Runner,
    turn: &Turn,
    running: impl Future<Output = T>,
) -> T {
    if turn.access != Grant::Write {
        return running.await;
    }
    let (run, cwd) = (runner.run(), &runner.binding.cwd);
    let recorder = Recorder {
        home: runner.bridge_config.home.clone(),
        hub: runner.hub.clone(),
        acting: Acting::new(Who::Token(run.token)),
        vars: lock(&runner.inherited).vars(),
    };
    let record = |occasion| recorder.record_or_log(cwd.clone(), run.agent_id.to_string(), occasion);
    let start = Occasion::TurnStart { agent: run.agent_id, at_ms: now_ms() };
    let (result, ()) = tokio::join!(running, record(start));
    record(Occasion::TurnEnd).await;
    result
}

/// Records where the turn's conversation can be read. One with another owner's mail is left out.
pub fn note_conversation(
    runner: &Runner,
    turn: &Turn,
    conversation: Option<&String>,
    started_ms: i64,
) {
    if let Some(id) = conversation.filter(|_| turn.access != Grant::Confined) {
        let (binding, vars) = (&runner.binding, lock(&runner.inherited).vars());
        let key = (binding.client, id.clone());
        conversations::note_headless(
            &runner.bridge_config.home,
            key,
            binding.cwd.clone(),
            &vars,
            started_ms,
        );
    }
}

/// Returns the turn, with any briefing in place of the message that stands for it.
pub fn with_briefing(runner: &Runner, turn: &Turn) -> Turn {
    let (mut turn, agent) = (turn.clone(), runner.run().agent_id);
    for message in &mut turn.messages {
        if let Some(text) = briefing::text_for(&runner.bridge_config.home, agent, message) {
            message.body = text;
        }
    }
    turn
}
