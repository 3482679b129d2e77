//! `crewline talk`: asks a question and waits for the answer.

use std::cell::RefCell;
use std::process::ExitCode;
use std::time::{Duration, Instant};

use crewline_protocol::ops::{DeliveryState, GetDeliveryStatus, Outcome, Talk, TalkStatus, Talked};
use crewline_protocol::{Class, Error, MessageId, Result};

use crate::client::{Client, Reply};
use crate::input::{Message, duration};
use crate::output::{BOLD, Output, StatusLine, inert};

/// How often the status line refreshes the question's delivery state.
const PROGRESS_INTERVAL: Duration = Duration::from_millis(500);

/// Ask, wait, and print the answer
///
/// An idle recipient is woken, and a client that is not open is started headless. The answer alone
/// goes to standard output. The exit code is 4 if the time runs out, 3 if the recipient is gone,
/// and 1 if it stops without answering.
#[derive(clap::Args)]
#[command(override_usage = "crewline talk [OPTIONS] <TO> <MESSAGE|--file <PATH>>")]
#[command(after_help = "Examples:
  crewline talk codex \"Is the retry logic in src/net.rs safe?\"
  crewline talk claude \"Review this\" --attach diff --timeout 10m
  crewline talk all \"What are you working on?\"")]
pub struct Args {
    /// A name, team/name, all, @role or human
    to: String,
    #[command(flatten)]
    message: Message,
    /// How long to wait; `result` can wait again afterwards
    #[arg(long, value_name = "DURATION", default_value = "180", value_parser = duration)]
    timeout: Duration,
    /// The maximum lines of an answer that is read from a pane's screen [default: 100]
    #[arg(long, value_name = "N")]
    lines: Option<u32>,
    /// Leave the recipient's preamble out
    #[arg(long)]
    no_preamble: bool,
    /// Wait this long before asking
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    delay: Option<Duration>,
    /// Accepted for scripts written for tmux-team: `talk` always waits
    #[arg(long, hide = true)]
    wait: bool,
}

pub async fn run(args: Args, client: &Client, output: &Output) -> Result<ExitCode> {
    let (body, attach) = args.message.read()?;
    if let Some(delay) = args.delay {
        tokio::time::sleep(delay).await;
    }
    let question = Talk {
        to: Some(args.to),
        body: Some(body),
        attach,
        lines: args.lines,
        preamble: args.no_preamble.then_some(false),
        ..Talk::default()
    };
    wait_and_print(question, args.timeout, client, output).await
}

/// Waits for the outcome of a question, new or earlier, and prints it.
pub async fn wait_and_print(
    question: Talk,
    wait: Duration,
    client: &Client,
    output: &Output,
) -> Result<ExitCode> {
    let (talked, reply) = match output.status_line().filter(|_| !wait.is_zero()) {
        Some(line) => wait_with_status_line(question, wait, client, output, line).await?,
        None => client.call(Talk { timeout_s: Some(wait.as_secs_f64()), ..question }).await?,
    };
    output.attached(talked.attached.as_ref());
    output.full_mailboxes(&talked.group);
    talked.spawned.iter().for_each(|spawned| output.note(spawned));
    output.show(&reply.output, || print(&talked, output))?;
    reply.confirm(true).await;
    Ok(match talked.outcome.status {
        TalkStatus::Completed => ExitCode::SUCCESS,
        TalkStatus::Gone => Class::NotFound.exit_code().into(),
        TalkStatus::Timeout => Class::TimedOut.exit_code().into(),
        TalkStatus::Unanswered | TalkStatus::Interrupted => ExitCode::FAILURE,
    })
}

/// Waits for the answer while showing a status line. Ctrl-C acts like a timeout, so that the user
/// is told how to resume waiting.
async fn wait_with_status_line(
    question: Talk,
    wait: Duration,
    client: &Client,
    output: &Output,
    line: StatusLine,
) -> Result<(Talked, Reply)> {
    let deadline = Instant::now() + wait;
    let sending = client.call(Talk { timeout_s: Some(0.0), ..question });
    let mut latest = line.following(|| client.step().or(Some("sending".into())), sending).await?;
    if let Some(attached) = latest.0.attached.take() {
        line.erase();
        output.attached(Some(&attached));
    }
    if !latest.0.results.is_empty() && latest.0.outcome.status == TalkStatus::Timeout {
        return wait_for_group(latest.0.outcome.id, deadline, client, line).await;
    }
    let (spawned, mut interrupted) =
        (latest.0.spawned.clone(), std::pin::pin!(tokio::signal::ctrl_c()));
    loop {
        latest.0.spawned.clone_from(&spawned);
        let left = deadline.saturating_duration_since(Instant::now());
        if latest.0.outcome.status != TalkStatus::Timeout || left.is_zero() {
            return Ok(latest);
        }
        let id = Some(latest.0.outcome.id.to_string());
        let again = Talk {
            id,
            timeout_s: Some(left.min(PROGRESS_INTERVAL).as_secs_f64()),
            ..Talk::default()
        };
        let waiting = outcomes(&latest.0).iter().filter(|it| it.status == TalkStatus::Timeout);
        let text = waiting.map(progress).collect::<Vec<_>>().join("; ");
        tokio::select! {
            next = line.during(&text, client.call(again)) => latest = next?,
            signal = &mut interrupted => return signal.map(|()| latest).map_err(Error::internal),
        }
    }
}

/// Waits for a group's answers. Progress comes from receipts, because each poll of the outcome
/// would fetch every answer so far.
async fn wait_for_group(
    id: MessageId,
    deadline: Instant,
    client: &Client,
    line: StatusLine,
) -> Result<(Talked, Reply)> {
    let outcome_within = |wait: Duration| {
        let (id, timeout_s) = (Some(id.to_string()), Some(wait.as_secs_f64()));
        client.call(Talk { id, timeout_s, ..Talk::default() })
    };
    let text = RefCell::new(None);
    let follow_receipts = async {
        loop {
            if let Ok((receipts, _)) = client.call(GetDeliveryStatus { id: id.to_string() }).await {
                let open = receipts.deliveries.iter().filter(|it| it.state != DeliveryState::Done);
                let open = open.map(|it| progress_of(it.to.as_str(), Some(it.state), &it.reason));
                text.replace(Some(open.collect::<Vec<_>>().join("; ")));
            }
            tokio::time::sleep(PROGRESS_INTERVAL).await;
        }
    };
    let waiting = outcome_within(deadline.saturating_duration_since(Instant::now()));
    tokio::select! {
        outcome = line.following(|| text.borrow().clone(), waiting) => return outcome,
        signal = tokio::signal::ctrl_c() => signal.map_err(Error::internal)?,
        () = follow_receipts => {}
    }
    outcome_within(Duration::ZERO).await
}

fn outcomes(talked: &Talked) -> &[Outcome] {
    if talked.results.is_empty() { std::slice::from_ref(&talked.outcome) } else { &talked.results }
}

fn progress(outcome: &Outcome) -> String {
    progress_of(&outcome.target, outcome.state, &outcome.reason)
}

fn progress_of(target: &str, state: Option<DeliveryState>, reason: &Option<String>) -> String {
    match (state, reason) {
        (Some(DeliveryState::Read | DeliveryState::Done), _) => format!("{target} has read it"),
        (Some(DeliveryState::Woken), Some(reason)) => {
            format!("{target} was sent a wake ({reason})")
        }
        (Some(DeliveryState::Woken), None) => format!("{target} was sent a wake"),
        (_, Some(reason)) => format!("stored for {target} ({reason})"),
        (_, None) => format!("stored for {target}"),
    }
}

fn print(talked: &Talked, output: &Output) -> Result<()> {
    for outcome @ Outcome { id, target, .. } in outcomes(talked) {
        let response = outcome.response.as_deref().unwrap_or_default();
        let go_on = format!("`crewline result {id} --wait 5m`");
        match outcome.status {
            TalkStatus::Gone | TalkStatus::Unanswered if outcome.reason.is_some() => {
                output.note(format_args!(
                    "{target} cannot answer: {}. The question is kept.",
                    outcome.reason.as_deref().unwrap_or_default()
                ))
            }
            TalkStatus::Completed if !talked.results.is_empty() => {
                output.print(output.paint(BOLD, format_args!("{target}:")))?;
                output.indented(response)?;
            }
            TalkStatus::Completed => {
                let answer = response.strip_suffix('\n').unwrap_or(response);
                // Piped output is not escaped: a program gets the exact bytes, ending in a newline.
                output.print(if output.is_terminal { inert(answer) } else { answer.to_owned() })?;
            }
            TalkStatus::Timeout => output.note(format_args!(
                "No answer yet: {}. {go_on} goes on waiting.",
                progress(outcome)
            )),
            TalkStatus::Interrupted => output.note(format_args!(
                "You were asked something. `crewline reply` to it, and then {go_on}."
            )),
            TalkStatus::Gone => output.note(format_args!(
                "{target} is not running. The question is stored; once it is back, \
                 {go_on} waits for the answer."
            )),
            TalkStatus::Unanswered => output.note(format_args!(
                "{target} stopped without answering. A later reply will be in \
                 `crewline inbox`."
            )),
        }
        if outcome.truncated {
            output.note(format_args!(
                "The answer of {target} is truncated: its start is past --lines, or off \
                 its screen. `crewline check {target} 10000` shows what tmux still has."
            ));
        }
    }
    talked.messages.iter().try_for_each(|question| output.message(question, None))
}
