//! Running a turn's client, until it has finished, timed out or been stopped.

use std::time::Duration;

use crewline_protocol::envelope::Grant;
use crewline_protocol::ops::{NoteTurn, Turn, TurnEnding};
use crewline_protocol::{Code, Error, Result};
use tokio::time::{Instant, sleep, timeout};

use super::launch;
use super::turn::wait_for_stop;
use super::{Runner, RunnerEvent, confinement, prompt};
use crate::client::headless::Inherited;
use crate::client::headless::adapter::{LaunchContext, TurnInput};
use crate::client::headless::environment::{self, TOKEN_VAR};
use crate::client::headless::turn_log::TurnLog;
use crate::clients;
use crate::sys::process::RUN_VAR;
use crate::util::lock;

/// The least time between two reports of a running turn's output.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(500);
/// How long to wait for lost secrets. The process that just started the daemon may be about to call
/// and supply them.
const SECRET_TIMEOUT: Duration = Duration::from_secs(3);
const CLEAN_UP_TIMEOUT: Duration = Duration::from_secs(5);

type Outcome = (TurnEnding, Option<String>);

/// Runs the turn, and leaves what happened in `log`. An error means that no client was started.
pub async fn run_client(runner: &Runner, turn: &Turn, log: &mut TurnLog) -> Result<Outcome> {
    let Runner { binding, bridge_config, .. } = runner;
    let adapter = clients::adapter(binding.client)?;
    let context = context(runner, turn).await?;
    let run = runner.run();
    let input = TurnInput {
        prompt: prompt::of(turn, binding.mode, adapter),
        bridge: bridge_config.program.to_string_lossy().into_owned(),
        agent: run.agent_id,
        team: run.team,
        timeout: binding.timeout.unwrap_or(Duration::from_secs(turn.timeout_s.unsigned_abs())),
    };

    // The future outlives the `select!`, to keep the client's input open until its processes are
    // found.
    let mut running = adapter.driver.run_turn(&context, &input);
    let cut_short = tokio::select! {
        result = &mut running => {
            result.unwrap_or_else(|error| context.log().failed(&cause_of(&error)));
            None
        }
        () = runner.shutdown.cancelled() => Some((TurnEnding::Interrupted, None)),
        () = wait_for_stop(runner, turn) => Some((TurnEnding::Interrupted, None)),
        () = sleep(input.timeout) => {
            let what = format!("it was ended after {} s", input.timeout.as_secs_f64());
            Some((TurnEnding::Failed, Some(context.log().with_diagnostic(&what))))
        }
        never = report_progress(runner, turn, &context) => match never {},
    };
    context.end_processes().await;
    drop(running);
    let verdict = match context.log().verdict() {
        // A client can be slow to exit when its work is done.
        done @ (TurnEnding::Completed, _) => done,
        verdict => cut_short.unwrap_or(verdict),
    };

    match timeout(CLEAN_UP_TIMEOUT, adapter.driver.after_turn(&context)).await {
        Ok(Ok(())) => {}
        Ok(Err(error)) => (runner.emit)(RunnerEvent::Trouble { error: &error }),
        Err(_) => context.end_processes().await,
    }
    let _ = std::fs::remove_dir_all(&context.scratch);
    *log = std::mem::take(&mut context.log());
    Ok(verdict)
}

/// Formats the cause of a failed turn. Crewline's own errors include their hint; a client's do not.
fn cause_of(error: &Error) -> String {
    match error.code {
        Code::ClientFailed => error.message.clone(),
        _ => format!("{}. {}", error.message, error.hint),
    }
}

/// Tells the hub what the turn has printed so far, for `check` and for receipts.
async fn report_progress(
    runner: &Runner,
    turn: &Turn,
    context: &LaunchContext,
) -> std::convert::Infallible {
    loop {
        context.recorder.printed.notified().await;
        let note = {
            let log = context.log();
            NoteTurn { turn: turn.id, conversation: log.conversation.clone(), output: log.output() }
        };
        if note.conversation.is_some() || !note.output.is_empty() {
            // Ignore errors, since the turn's final report repeats all of this.
            let _ = runner.ask(note).await;
            sleep(PROGRESS_INTERVAL).await;
        }
    }
}

async fn context(runner: &Runner, turn: &Turn) -> Result<LaunchContext> {
    let Runner { binding, bridge_config, .. } = runner;
    let inherited = with_secrets(runner, turn).await?;
    let mut context =
        launch::context(binding, inherited, &bridge_config.home, runner.state.folder("turn")?)?;
    context.conversation.clone_from(&turn.conversation);
    context.is_confined = turn.access == Grant::Confined;
    if context.is_confined {
        // Check again: the client may have been replaced, or a home moved, since the binding was
        // made.
        confinement::check_off_thread(binding, &bridge_config.home, &context.vars).await?;
    }
    let own = [
        (TOKEN_VAR, Some(turn.token.clone())),
        (RUN_VAR, Some(runner.mark())),
        ("CREWLINE_HOME", Some(bridge_config.home.path().to_string_lossy().into_owned())),
        ("CREWLINE_HUB", bridge_config.hub.clone()),
        (
            "CREWLINE_CA",
            bridge_config.authority.as_ref().map(|it| it.to_string_lossy().into_owned()),
        ),
    ];
    context.vars.extend(own.into_iter().filter_map(|(name, value)| Some((name.into(), value?))));
    Ok(context)
}

async fn with_secrets(runner: &Runner, turn: &Turn) -> Result<Inherited> {
    let deadline = Instant::now() + SECRET_TIMEOUT;
    loop {
        let inherited = lock(&runner.inherited).clone();
        let missing = inherited.missing();
        if missing.is_empty() {
            return Ok(inherited);
        }
        if Instant::now() > deadline {
            return Err(environment::lost(&missing.join(", "), turn.name.as_str()));
        }
        sleep(SECRET_TIMEOUT / 50).await;
    }
}
