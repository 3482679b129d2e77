//! `crewline channel`: opens channels, and sends and reads their reports.

use std::process::ExitCode;
use std::time::Duration;

use crewline_protocol::ops::{
    ExportChannel, ListChannels, ListedChannel, News, OpenChannel, ReadEvents, Report, ReportKind,
    WaitStatus, WaitWorkerEvent,
};
use crewline_protocol::{Class, Result};

use crate::client::Client;
use crate::input::duration;
use crate::output::{
    BOLD, Cell, DIM, GOOD, Output, PLAIN, WARNING, ago, inert, listed, local_time,
};

/// Let workers report progress to a coordinator
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline channel open release --worker build --worker docs
  crewline channel report CHANNEL build \"Tests pass\" --kind done --token TOKEN
  crewline channel wait CHANNEL --silence 5m --token TOKEN
  crewline channel export CHANNEL > audit.jsonl")]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Open a channel, and print its name and its token
    Open {
        /// A prefix for the channel's name
        slug: Option<String>,
        /// A worker that is expected to report
        #[arg(long, alias = "workers", value_name = "NAME", value_delimiter = ',')]
        worker: Vec<String>,
    },
    /// Report as a worker
    Report {
        #[command(flatten)]
        on: ChannelArgs,
        /// The name to report under
        worker: String,
        /// One line, up to 200 characters
        #[arg(allow_hyphen_values = true)]
        summary: String,
        /// milestone, blocked or done [default: milestone]
        #[arg(long)]
        kind: Option<String>,
        /// Further detail
        #[arg(long, allow_hyphen_values = true)]
        message: Option<String>,
    },
    /// Wait for reports and mark them read; exit 4 if none comes
    Wait {
        #[command(flatten)]
        on: ChannelArgs,
        /// How long to wait
        #[arg(long, value_name = "DURATION", value_parser = duration, default_value = "180")]
        timeout: Duration,
        /// Only this worker's reports
        #[arg(long, value_name = "NAME")]
        worker: Option<String>,
        /// Also end once an unfinished worker has been quiet this long
        #[arg(long, value_name = "DURATION", value_parser = duration)]
        silence: Option<Duration>,
    },
    /// Show the newest reports without marking them read
    Read {
        #[command(flatten)]
        on: ChannelArgs,
        /// How many [default: 50]
        #[arg(long, value_name = "N")]
        limit: Option<u32>,
    },
    /// Print every report that is kept, as JSON Lines
    Export {
        /// The channel's name, from `channel open`
        channel: String,
        /// The channel's token. Its owner needs none
        #[arg(long, env = TOKEN_VAR, hide_env_values = true)]
        token: Option<String>,
    },
    /// Show the team's newest channels
    #[command(visible_alias = "ls")]
    List,
}

const TOKEN_VAR: &str = "CREWLINE_CHANNEL_TOKEN";

#[derive(clap::Args)]
struct ChannelArgs {
    /// The channel's name, from `channel open`
    channel: String,
    /// The channel's token, from `channel open`
    #[arg(long, env = TOKEN_VAR, hide_env_values = true)]
    token: String,
}

pub async fn run(args: Args, client: &Client, output: &Output) -> Result<ExitCode> {
    match args.action.unwrap_or(Action::List) {
        Action::Open { slug, worker } => {
            let (opened, reply) = client.call(OpenChannel { slug, workers: Some(worker) }).await?;
            let row = [Cell::new(BOLD, opened.channel), Cell::new(PLAIN, opened.token)];
            output.show(&reply.output, || output.table(["CHANNEL", "TOKEN"], vec![row]))?;
        }
        Action::Report { on: ChannelArgs { channel, token }, worker, summary, kind, message } => {
            let report = Report { channel, token, worker, summary, kind, message };
            output.show(&client.call(report).await?.1.output, || {
                output.print_if_terminal("Reported.")
            })?;
        }
        Action::Wait { on: ChannelArgs { channel, token }, timeout, worker, silence } => {
            let millis = |time: Duration| time.as_secs_f64() * 1000.0;
            let (timeout_ms, silence_ms) = (Some(millis(timeout)), silence.map(millis));
            let input = WaitWorkerEvent { channel, token, timeout_ms, worker, silence_ms };
            return wait(input, client, output).await;
        }
        Action::Read { on: ChannelArgs { channel, token }, limit } => {
            let input = ReadEvents { channel, token, limit, ..ReadEvents::default() };
            let (news, reply) = client.call(input).await?;
            output.show(&reply.output, || print(&news, output))?;
        }
        Action::Export { channel, token } => {
            export(ExportChannel { channel, token, after: None }, client, output).await?;
        }
        Action::List => list(client, output).await?,
    }
    Ok(ExitCode::SUCCESS)
}

async fn wait(input: WaitWorkerEvent, client: &Client, output: &Output) -> Result<ExitCode> {
    let call = client.call(input);
    let (waited, reply) = match output.status_line() {
        Some(line) => line.during("waiting for reports", call).await?,
        None => call.await?,
    };
    output.show(&reply.output, || {
        print(&waited.news, output)?;
        if !waited.silent.is_empty() {
            output.note(format_args!("Silent: {}.", listed(&waited.silent)));
        }
        Ok(())
    })?;
    reply.confirm(false).await;
    let timed_out = waited.status == WaitStatus::Timeout;
    Ok(if timed_out { Class::TimedOut.exit_code().into() } else { ExitCode::SUCCESS })
}

fn print(news: &News, output: &Output) -> Result<()> {
    for event in &news.events {
        let style = match event.kind {
            ReportKind::Milestone => DIM,
            ReportKind::Blocked => WARNING,
            ReportKind::Done => GOOD,
        };
        output.print(format_args!(
            "{} {} {}: {}",
            output.paint(DIM, local_time(event.at)),
            output.paint(BOLD, &event.worker),
            output.paint(style, event.kind),
            inert(&event.summary),
        ))?;
        event.message.iter().try_for_each(|message| output.indented(message))?;
    }
    news.worker_last_event.iter().try_for_each(|(name, last)| {
        let age = ago(last.age_ms);
        output.print_if_terminal(output.paint(
            DIM,
            match last.kind {
                Some(kind) => format!("{name}: last report {age} ({kind})"),
                None => format!("{name}: no report since the channel opened, {age}"),
            },
        ))
    })
}

async fn export(mut input: ExportChannel, client: &Client, output: &Output) -> Result<()> {
    loop {
        let (page, _) = client.call(input.clone()).await?;
        page.events.iter().try_for_each(|event| output.json_line(event))?;
        match page.events.last().filter(|_| page.more) {
            Some(last) => input.after = Some(last.seq),
            None => return Ok(()),
        }
    }
}

async fn list(client: &Client, output: &Output) -> Result<()> {
    let (found, reply) = client.call(ListChannels {}).await?;
    let row = |it: &ListedChannel| {
        let workers = it.worker_last_event.values();
        let done = workers.filter(|last| last.kind == Some(ReportKind::Done)).count();
        [
            Cell::new(BOLD, &it.channel),
            Cell::new(PLAIN, &it.coordinator),
            Cell::new(PLAIN, format_args!("{done}/{}", it.worker_last_event.len())),
            Cell::new(if it.unread_count > 0 { WARNING } else { PLAIN }, it.unread_count),
        ]
    };
    output.show(&reply.output, || match &found.channels[..] {
        [] => output.print_if_terminal("No channels. `crewline channel open` makes one."),
        all => output
            .table(["CHANNEL", "COORDINATOR", "DONE", "UNREAD"], all.iter().map(row).collect()),
    })
}
