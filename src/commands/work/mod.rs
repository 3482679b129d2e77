//! `crewline work`: takes tasks through workers, the check, a review and the merge queue.

mod plan;

use std::path::PathBuf;
use std::process::ExitCode;

use crewline_protocol::ops::{GetConfig, ListLandings, Mode, SetConfig, StartWork, StopLandings};
use crewline_protocol::{Key, Result};
use crewline_station::client::headless::own_vars;
use crewline_station::clients::{self, ClientNames};
use crewline_station::runner;

use super::land::{Follower, Following, Options, exit_code};
use super::project;
use crate::client::Client;
use crate::input::read_optional_text;
use crate::output::Output;

/// Have tasks written, checked, reviewed and landed
///
/// Each task gets a worker in a worktree of its own. With no task, it takes the team's open ones.
/// Ctrl-C stops it, and running it again goes on. The exit code is 0 only if everything has landed.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline work \"Add coupons\" \"Add free shipping\" --with claude,codex
  crewline work --file plan.md --jobs 2 --detach
  crewline work --watch")]
pub struct Args {
    /// Tasks to add. The first line of each is its title
    tasks: Vec<String>,
    /// Add the items of this Markdown list, or - for standard input. Indented text is an item's detail
    #[arg(long, value_name = "PLAN")]
    file: Option<PathBuf>,
    /// The clients to use, with commas. They are remembered for the team
    #[arg(long, value_name = "CLIENTS", value_delimiter = ',')]
    with: Vec<String>,
    /// How many tasks to work on at once [default: 3]
    #[arg(long, value_name = "N")]
    jobs: Option<u32>,
    /// Stop once each task is checked and reviewed
    #[arg(long)]
    no_land: bool,
    #[command(flatten)]
    options: Options,
    /// Follow the work that is under way, and start none
    #[arg(long, conflicts_with_all = ["tasks", "file", "with", "detach", "stop"])]
    watch: bool,
    /// Stop the work that is under way
    #[arg(long, conflicts_with_all = ["tasks", "file", "with", "detach"])]
    stop: bool,
}

pub async fn run(args: Args, client: &Client, output: &Output) -> Result<ExitCode> {
    let Args { mut tasks, file, with, jobs, no_land, options, watch, stop } = args;
    if watch || stop {
        return follow_running(stop, "No work is under way.", client, output).await;
    }
    let (text, file) = if file.as_ref().is_some_and(|it| it.as_os_str() == "-") {
        (Some("-".into()), None)
    } else {
        (None, file)
    };
    if let Some(text) = read_optional_text(text, file)? {
        tasks.extend(plan::tasks(&text)?);
    }
    if options.check.is_none() && !options.no_check {
        project::offer_to_write(client, output).await?;
    }
    project::offer_to_trust(client, output).await?;
    let mut with =
        Vec::from_iter(with.iter().map(|it| it.trim().to_owned()).filter(|it| !it.is_empty()));
    if with.is_empty() {
        with = ask_for_clients(client, output).await?;
    }
    let (detaches, remembered) = (options.detach, with.join(","));
    let work = StartWork {
        tasks: Some(tasks),
        with: Some(with),
        jobs,
        no_land: Some(no_land),
        options: options.into(),
    };
    let follower = Follower::new(client, output)?;
    let started = client.call(work).await?;
    if !remembered.is_empty() {
        let set =
            SetConfig { setting: Key::WorkWith.to_string(), value: Some(remembered), global: None };
        // The work has started, so it must be followed whatever happens here.
        if let Err(error) = client.call(set).await {
            output.note(format_args!("--with was not remembered: {}", error.message));
        }
    }
    if started.0.results.is_empty() && !detaches {
        return follow_running(
            false,
            "There are no open tasks. Give one: `crewline work \"…\"`.",
            client,
            output,
        )
        .await;
    }
    follower.report(started, detaches).await
}

/// Follows or stops the team's orders that are under way.
async fn follow_running(
    stops: bool,
    if_none: &str,
    client: &Client,
    output: &Output,
) -> Result<ExitCode> {
    let running = match stops {
        true => client.call(StopLandings::default()).await?,
        false => client.call(ListLandings::default()).await?,
    };
    let mode = if stops { Following::WhileStopping } else { Following::ToWatch };
    let ended = Follower::new(client, output)?.follow(running, mode).await?;
    output.show(&ended, || match ended.results.is_empty() {
        true => output.print(if_none),
        false => output.landing_results(&ended.results),
    })?;
    Ok(if stops { ExitCode::SUCCESS } else { exit_code(&ended) })
}

/// On a terminal, asks which clients to use, unless the team has chosen them.
async fn ask_for_clients(client: &Client, output: &Output) -> Result<Vec<String>> {
    let settings = client.call(GetConfig { global: None }).await?.0.settings;
    if settings.iter().any(|it| it.key == Key::WorkWith && it.value != "") {
        return Ok(Vec::new());
    }
    let vars = own_vars();
    let mut installed = clients::runnable();
    installed.retain(|id| {
        runner::check(*id, Mode::ReadOnly, &vars).is_ok() && clients::has_settings(*id, &vars)
    });
    let names = Vec::from_iter(installed.iter().map(|id| id.label().to_string())).join(", ");
    let question = format!(
        "Which clients may work on this code and review it? You have: {names}.\nName one or more:"
    );
    let answer = output.ask_for_text(&question).unwrap_or_default();
    Ok(answer.split([',', ' ']).filter(|it| !it.is_empty()).map(str::to_owned).collect())
}
