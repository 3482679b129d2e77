//! Running a turn's client, until it has finished, timed out or been stopped.

use std::pin::pin;
use std::time::Duration;

use crewline_protocol::envelope::Grant;
use crewline_protocol::ops::{NoteTurn, Turn, TurnEnding};
use crewline_protocol::{Code, Error, Result};
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep, timeout};

use super::launch;
use super::turn::wait_for_stop;
use super::{Runner, RunnerEvent, activity, approvals, confinement, preparing, prompt};
use crate::client::headless::Inherited;
use crate::client::headless::adapter::{Adapter, LaunchContext, TurnInput};
use crate::client::headless::approvals::Approvals;
use crate::client::headless::environment::{self, TOKEN_VAR};
use crate::client::headless::turn_log::TurnLog;
use crate::clients;
use crate::git::worktree::Worktree;
use crate::project::{CommandAccess, Project};
use crate::sys::process::{RUN_VAR, Tree};
use crate::util::{lock, now_ms};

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
    let mut stopped = pin!(runner.shutdown.run_until_cancelled(wait_for_stop(runner, turn)));
    let mut vars = with_secrets(runner, turn).await?.vars();
    vars.insert(RUN_VAR.into(), runner.mark());
    // The future outlives the `select!`, so that Git gets SIGTERM first and removes its lock.
    let mut including = pin!(preparing::include(binding, &turn.dependencies, bridge_config, vars));
    let lacks = tokio::select! {
        biased;
        lacks = &mut including => lacks?,
        _ = &mut stopped => {
            let marks = [Some(runner.mark()), binding.worktree.as_ref().map(Worktree::mark)];
            Tree::marked(move |it| marks.iter().flatten().any(|mark| mark == it)).end().await;
            return Ok((TurnEnding::Interrupted, None));
        }
    };
    let mut context = context(runner, turn).await?;
    let (asker, questions) = mpsc::unbounded_channel();
    context.asker =
        (context.writes() && adapter.approvals != Approvals::Unsupported).then_some(asker);

    let (run, project) = (runner.run(), Project::at(&bridge_config.home, &binding.cwd).ok());
    let workplace = prompt::Workplace {
        check: project.and_then(|project| project.in_force().check),
        branch: runner.commits_to.as_ref().map(|worktree| worktree.branch.clone()),
        lacks,
    };
    let mut input = TurnInput {
        prompt: prompt::of(
            &activity::with_briefing(runner, turn),
            binding.mode,
            adapter,
            &workplace,
        ),
        bridge: bridge_config.program.to_string_lossy().into_owned(),
        agent: run.agent_id,
        team: run.team,
        timeout: binding.timeout.unwrap_or(Duration::from_secs(turn.timeout_s.unsigned_abs())),
    };
    let mut timed_out = pin!(approvals::serve(runner, turn, questions, input.timeout));
    let mut usage = Vec::new();
    let verdict = loop {
        // The future outlives the `select!`, to keep the client's input open until its processes are
        // found.
        let mut running = adapter.driver.run_turn(&context, &input);
        let cut_short = tokio::select! {
            result = &mut running => {
                result.unwrap_or_else(|error| context.log().failed(&cause_of(&error)));
                None
            }
            _ = &mut stopped => Some((TurnEnding::Interrupted, None)),
            () = &mut timed_out => {
                let what = format!("it was ended after {} s", input.timeout.as_secs_f64());
                Some((TurnEnding::Failed, Some(context.log().with_diagnostic(&what))))
            }
            never = report_progress(runner, turn, &context) => match never {},
        };
        context.end_processes().await;
        drop(running);
        clean_up(runner, adapter, &context).await;

        let mut log = context.log();
        usage.append(&mut log.usage);
        let (verdict, reasons) = (log.verdict(), std::mem::take(&mut log.denial_reasons));
        let has_reasons_to_tell =
            adapter.approvals == Approvals::WithoutReasons && !reasons.is_empty();
        match (verdict, cut_short) {
            ((TurnEnding::Completed | TurnEnding::Denied, _), None) if has_reasons_to_tell => {
                (log.has_succeeded, log.is_archived) = (false, false);
                let conversation = log.conversation.clone();
                drop(log);
                (context.conversation, input.prompt) = (conversation, prompt::of_denials(&reasons));
                context.scratch = runner.state.folder("turn")?;
                launch::check_subfolder(binding, &bridge_config.home)?;
            }
            // A client can be slow to exit when its work is done.
            (done @ (TurnEnding::Completed, _), _) => break done,
            (verdict, cut_short) => break cut_short.unwrap_or(verdict),
        }
    };
    *log = std::mem::take(&mut context.log());
    log.usage = usage;
    Ok(verdict)
}

async fn clean_up(runner: &Runner, adapter: &Adapter, context: &LaunchContext) {
    match timeout(CLEAN_UP_TIMEOUT, adapter.driver.after_turn(context)).await {
        Ok(Ok(())) => {}
        Ok(Err(error)) => (runner.emit)(RunnerEvent::Trouble { error: &error }),
        Err(_) => context.end_processes().await,
    }
    let _ = std::fs::remove_dir_all(&context.scratch);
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
    let (started_ms, mut recorded) = (now_ms(), None);
    loop {
        context.recorder.printed.notified().await;
        let note = {
            let log = context.log();
            NoteTurn { turn: turn.id, conversation: log.conversation.clone(), output: log.output() }
        };
        if recorded != note.conversation {
            recorded.clone_from(&note.conversation);
            activity::note_conversation(runner, turn, recorded.as_ref(), started_ms);
        }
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
    if context.writes() {
        context.commands = CommandAccess::at(&bridge_config.home, &binding.cwd, &context.vars);
        context.commands.logins = preparing::logins(&context.vars, Some(binding.client));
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
