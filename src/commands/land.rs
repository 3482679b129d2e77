//! `crewline land`: lands agents' work. Following an order is shared with `review` and `work`.

use std::process::ExitCode;

use crewline_protocol::ops::{
    Land, LandOptions, LandingStatus, Landings, ListLandings, StopLandings,
};
use crewline_protocol::{Error, Result};
use tokio::signal::unix::{Signal, SignalKind, signal};

use crate::client::{Client, Reply};
use crate::output::{LandingProgress, Output};

const LONG_POLL_S: f64 = 25.0;

/// Merge, check, review and land agents' work
///
/// A failed check, a conflict or a reviewer's findings go back to the author. The worktree is removed
/// once its work has landed. The exit code is 0 only if everything has landed.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline land fixer
  crewline land ann bob --into release --by codex")]
pub struct Args {
    /// Agents that work in worktrees of their own
    #[arg(required = true)]
    names: Vec<String>,
    #[command(flatten)]
    options: Options,
}

#[derive(clap::Args)]
pub struct Options {
    /// The branch to land on [default: the one that the work started from]
    #[arg(long, value_name = "BRANCH")]
    into: Option<String>,
    /// A client to start as the reviewer, or an agent to ask [default: the reviewer setting, or another client]
    #[arg(long, value_name = "AGENT", conflicts_with = "no_review")]
    by: Option<String>,
    /// Land with no review
    #[arg(long)]
    no_review: bool,
    /// Run this in place of the project's check
    #[arg(long, value_name = "CMD", value_parser = command, conflicts_with = "no_check")]
    pub check: Option<String>,
    /// Land with no check
    #[arg(long)]
    pub no_check: bool,
    /// How many times work may go back to its author [default: 3]
    #[arg(long, value_name = "N")]
    rounds: Option<u32>,
    /// Keep the agent and its worktree afterwards
    #[arg(long)]
    keep: bool,
    /// Return at once, and let it go on under the daemon
    #[arg(long)]
    pub detach: bool,
}

impl From<Options> for LandOptions {
    fn from(Options { into, by, no_review, check, no_check, rounds, keep, .. }: Options) -> Self {
        Self {
            into,
            by,
            check,
            rounds,
            no_review: Some(no_review),
            no_check: Some(no_check),
            keep: Some(keep),
        }
    }
}

fn command(text: &str) -> Result<String, &'static str> {
    if text.trim().is_empty() {
        Err("it cannot be empty; for no check, give --no-check")
    } else {
        Ok(text.into())
    }
}

pub async fn run(
    Args { names, options }: Args,
    client: &Client,
    output: &Output,
) -> Result<ExitCode> {
    super::project::offer_to_trust(client, output).await?;
    let (detaches, follower) = (options.detach, Follower::new(client, output)?);
    let land = Land { name: names.join(","), options: options.into(), timeout_s: Some(0.0) };
    follower.report(client.call(land).await?, detaches).await
}

/// Follows orders to their end. Make it before the order is given, so that an early Ctrl-C stops that too.
pub struct Follower<'a> {
    client: &'a Client,
    output: &'a Output,
    signals: [Signal; 3],
}

impl<'a> Follower<'a> {
    pub fn new(client: &'a Client, output: &'a Output) -> Result<Self> {
        let [one, two, three] =
            [SignalKind::interrupt(), SignalKind::terminate(), SignalKind::hangup()]
                .map(|kind| signal(kind).map_err(Error::internal));
        Ok(Self { client, output, signals: [one?, two?, three?] })
    }

    /// Follows an order unless it is detached, and prints its results.
    pub async fn report(self, started: (Landings, Reply), detaches: bool) -> Result<ExitCode> {
        let output = self.output;
        if detaches {
            let text = "It goes on under the daemon, and you are told when it ends. `crewline work --watch` follows it.";
            return output.show(&started.0, || output.print(text)).map(|()| ExitCode::SUCCESS);
        }
        let ended = self.follow(started, Following::ToStopOnSignal).await?;
        output.show(&ended, || output.landing_results(&ended.results)).map(|()| exit_code(&ended))
    }

    /// Shows progress until every landing has ended, or a signal ends the wait.
    pub async fn follow(
        mut self,
        (mut landings, mut reply): (Landings, Reply),
        mut mode: Following,
    ) -> Result<Landings> {
        let (mut progress, orders) =
            (LandingProgress::new(self.output), Some(landings.orders.clone()));
        let [interrupt, terminate, hangup] = &mut self.signals;
        loop {
            reply.confirm(true).await;
            if landings.is_over {
                return Ok(landings);
            }
            let list = ListLandings {
                orders: orders.clone(),
                after: Some(landings.version.clone()),
                wait_s: Some(LONG_POLL_S),
            };
            let next = tokio::select! {
                next = progress.showing(&landings.results, self.client.call(list)) => Some(next?),
                _ = interrupt.recv() => None,
                _ = terminate.recv() => None,
                _ = hangup.recv() => None,
            };
            (landings, reply) = match (next, mode) {
                (None, Following::ToWatch | Following::WhileStopping) => return Ok(landings),
                // A landing that was moving its branch could not be stopped, and may have gone back to the queue.
                (None, _) | (_, Following::WhileStopping) => {
                    mode = Following::WhileStopping;
                    self.client.call(StopLandings { orders: orders.clone() }).await?
                }
                (Some(next), _) => next,
            };
        }
    }
}

#[derive(Clone, Copy)]
pub enum Following {
    ToWatch,
    ToStopOnSignal,
    WhileStopping,
}

pub fn exit_code(landings: &Landings) -> ExitCode {
    let is_success =
        landings.results.iter().all(|it| it.status.is_some_and(LandingStatus::is_success));
    if is_success { ExitCode::SUCCESS } else { ExitCode::FAILURE }
}
