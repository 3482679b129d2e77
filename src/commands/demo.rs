//! `crewline demo`: runs `work` with scripted agents, on a throwaway hub and repository.

use std::path::Path;
use std::process::Stdio;

use crewline_protocol::ops::{ListLandings, to_json};
use crewline_protocol::{Code, Error, Result};
use crewline_station::client::headless::own_vars;
use crewline_station::home::Home;
use crewline_station::link::wire::Via;
use crewline_station::sandbox;
use crewline_station::sys::files::{make_private, read_optional, write_private};
use tokio::io::{AsyncBufReadExt, BufReader};
use tokio::process::{Child, Command};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::Notify;

use super::land::{Follower, Following};
use super::ui;
use crate::client::{Client, Local};
use crate::daemon::{self, LastRun, RunOptions, shutdown_signal};
use crate::demo;
use crate::output::Output;

/// Keeps the demo's alerts off the desktop, and lets its approval wait for a day.
const SETTINGS: &str = "notify = \"true\"\napprovalTimeout = 86400\nport = 0\n";

/// Watch scripted agents land five tasks, with no account
///
/// The hub, the repository, the check and the merge queue are real, in a throwaway folder that Ctrl-C
/// deletes. No model and no client is run. It needs Git 2.38.
#[derive(clap::Args)]
#[group(skip)]
#[command(after_help = "Examples:
  crewline demo
  crewline demo --print")]
pub struct Args {
    #[command(flatten)]
    ui: ui::Args,
    /// Be the demo's daemon, which has the scripted clients
    #[arg(long, hide = true)]
    daemon: bool,
}

pub async fn run(args: Args, home: Home, output: &Output) -> Result<()> {
    if args.daemon {
        return serve(home, output).await;
    }
    let (shutdown, mut hangup) =
        (shutdown_signal()?, signal(SignalKind::hangup()).map_err(Error::internal)?);
    let folder = tempfile::Builder::new().prefix("crewline-demo-").tempdir();
    let folder =
        folder.map_err(|cause| Error::file("create a folder in", &std::env::temp_dir(), cause))?;
    let (home, shop) =
        (Home::locate(Some(folder.path().join("home")))?, folder.path().join(demo::TEAM));
    home.create()?;
    write_private(&home.config(), SETTINGS)?;
    let has_sandbox = sandbox::check(&own_vars()).await.is_ok();
    if !has_sandbox {
        output.note("This machine has no sandbox, so the demo's own tests run without one. `crewline doctor` says how to get one.");
    }
    demo::shop::create(&shop, has_sandbox)?;

    let mut daemon = start_daemon(&home, folder.path()).await?;
    let played = tokio::select! {
        biased;
        () = shutdown => Ok(()),
        _ = hangup.recv() => Ok(()),
        played = play(args.ui, &home, &shop, output) => played,
    };
    // The daemon ends its checks and Git commands, which would otherwise write into the deleted folder.
    let _ = daemon::stop(&Local::new(home)).await;
    let _ = daemon.kill().await;
    played
}

/// Shows the work, and then keeps the dashboard up. Returns only on an error.
async fn play(ui: ui::Args, home: &Home, shop: &Path, output: &Output) -> Result<()> {
    let owner = owner(home, shop)?;
    let started = owner.call(ListLandings::default()).await?;
    ui::show(&ui::link(&owner).await?, ui, home, output)?;
    let (shop, home) = (shop.display(), home.path().display());
    output.print_if_terminal(format_args!(
        "\nScripted agents are working on five tasks in {shop}.\n\
         One will need your approval. Give it on that page, or in another terminal:\n  \
         crewline approve --home {home}\n  crewline top --home {home} --team {}\n",
        demo::TEAM,
    ))?;
    let ended = Follower::new(&owner, output)?.follow(started, Following::ToWatch).await?;
    if ended.is_over {
        output.show(&ended, || output.landing_results(&ended.results))?;
        output.print_if_terminal(
            "The page stays up. Ctrl-C ends the demo, and deletes its folder.",
        )?;
    }
    std::future::pending().await
}

fn owner(home: &Home, shop: &Path) -> Result<Client> {
    let mut owner = Client::new(home.clone(), Via::Command, None, None, None)?.into_local();
    // The token makes this the owner even inside a client's shell.
    owner.context.token = read_optional(&home.token())?.map(|it| it.trim().to_owned());
    (owner.context.cwd, owner.context.team) = (shop.to_string_lossy().into_owned(), None);
    Ok(owner)
}

/// Starts the daemon, and returns once it has started the work.
async fn start_daemon(home: &Home, folder: &Path) -> Result<Child> {
    let program = Local::new(home.clone()).program()?;
    let mut command = Command::new(&program);
    command.args(["demo", "--daemon", "--json", "--home"]).arg(home.path());
    // The daemon gets a different HOME, so that it uses none of the user's clients, settings or caches.
    command.env_clear().env("HOME", folder).envs(std::env::var_os("PATH").map(|it| ("PATH", it)));
    command.current_dir(folder).process_group(0).kill_on_drop(true);
    command.stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::null());
    let mut daemon = command.spawn().map_err(|cause| Error::file("run", &program, cause))?;
    let mut line = String::new();
    if let Some(stdout) = daemon.stdout.take() {
        BufReader::new(stdout).read_line(&mut line).await.map_err(Error::internal)?;
    }
    let silent = |_| Error::new(Code::DaemonUnavailable, "the demo's hub did not start");
    serde_json::from_str::<Result<()>>(&line).map_err(silent)?.map(|()| daemon)
}

/// Runs the demo's daemon, and prints whether the work has started. Work takes its caller's variables, so
/// it is started from this process.
async fn serve(home: Home, output: &Output) -> Result<()> {
    let transcripts = home.path().join("scripted");
    make_private(&transcripts)?;
    demo::clients::register(transcripts);
    let (local, ready) = (Local::new(home.clone()), Notify::new());
    let serving = daemon::run(&local, LastRun::default(), RunOptions::quiet(None), |_| {
        ready.notify_one();
        Ok(())
    });
    let starting = async {
        ready.notified().await;
        demo::start_work(&owner(&home, &home.path().with_file_name(demo::TEAM))?).await?;
        output.json_line(to_json(Ok::<_, Error>(())))
    };
    let served = tokio::try_join!(serving, starting).map(drop);
    served.inspect_err(|error| drop(output.json_line(to_json(Err::<(), _>(error)))))
}
