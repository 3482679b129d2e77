//! `crewline daemon`: runs or stops the daemon.

use std::fs::File;
use std::net::IpAddr;
use std::path::PathBuf;
use std::process::Command;

use crewline_protocol::ops::{Status, to_json};
use crewline_protocol::{Code, Error, Result};
use crewline_station::home::{Home, Pairing};
use serde_json::json;

use crate::client::Local;
use crate::daemon::{self, LastRun, RunOptions};
use crate::output::Output;

/// Run the daemon in the foreground, or stop it
///
/// This is optional: any command starts the daemon when needed, with the flags that it last ran
/// with.
#[derive(clap::Args)]
#[command(
    args_conflicts_with_subcommands = true,
    after_help = "Examples:
  crewline daemon --port 0 --db /var/tmp/crew.db
  PGPASSWORD=… crewline daemon --db postgres://crew@db/crewline?sslmode=verify-full
  crewline daemon --bind 0.0.0.0 --tls-cert hub.pem --tls-key hub.key
  crewline daemon stop"
)]
pub struct Args {
    #[command(subcommand)]
    action: Option<Action>,
    /// The HTTP port; 0 picks a free one [default: the `port` setting, 9100]
    #[arg(long)]
    port: Option<u16>,
    /// The IP address to listen on. Off loopback it needs TLS, or --behind-proxy [default: 127.0.0.1]
    #[arg(long, value_name = "ADDR")]
    bind: Option<IpAddr>,
    /// Serve HTTPS with this certificate chain in PEM, which is read again when it changes
    #[arg(long, value_name = "FILE", requires = "tls_key")]
    tls_cert: Option<PathBuf>,
    /// The certificate's private key
    #[arg(long, value_name = "FILE", requires = "tls_cert")]
    tls_key: Option<PathBuf>,
    /// State that a proxy at this https:// address provides TLS, and that only it can reach the port
    #[arg(long, value_name = "URL")]
    behind_proxy: Option<String>,
    /// Requests per minute for each token; 0 means no limit [default: 6000, or 0 for a hub that is
    /// only on loopback]
    #[arg(long, value_name = "N")]
    rate_limit: Option<u32>,
    /// The most HTTP connections at once; above it, idle and slow ones are closed [default: 20000]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    max_connections: Option<u32>,
    /// Write the log as JSON Lines, and also to standard error
    #[arg(long)]
    log_json: bool,
    /// The owner's token for HTTP [default: the one in the home, or a new one]
    #[arg(long)]
    token: Option<String>,
    /// A SQLite file, or a postgres:// URL whose password can be in PGPASSWORD [default: data.db
    /// in the home]
    #[arg(long, value_name = "PATH|URL")]
    db: Option<String>,
    /// Run no hub here: serve this machine's clients from the one at URL, whose owner's token is
    /// --token
    #[arg(long, value_name = "URL", conflicts_with_all = ["db", "port", "bind", "tls_cert", "behind_proxy", "rate_limit"])]
    hub: Option<String>,
    /// Where to write the process id [default: daemon.pid in the home]
    #[arg(long, value_name = "PATH")]
    pid_file: Option<PathBuf>,
    /// Started on demand: use the last flags, and report a failure as JSON on standard output
    #[arg(long, hide = true)]
    automatic: bool,
    /// Start the daemon detached, in its own session, and exit
    #[arg(long, hide = true, requires = "automatic")]
    detach: bool,
}

#[derive(clap::Subcommand)]
enum Action {
    /// End the daemon; the next command that needs it starts it again
    Stop,
}

pub async fn run(args: Args, home: Home, ca: Option<PathBuf>, output: &Output) -> Result<()> {
    let local = Local::new(home);
    match args {
        Args { action: Some(Action::Stop), .. } => stop(&local, output).await,
        Args { automatic: true, detach, .. } => {
            let ran = if detach { detach_daemon(&local) } else { run_on_demand(&local).await };
            ran.inspect_err(|error| drop(output.print(to_json(error))))
        }
        _ => run_by_hand(args, ca, &local, output).await,
    }
}

async fn run_by_hand(
    args: Args,
    ca: Option<PathBuf>,
    local: &Local,
    output: &Output,
) -> Result<()> {
    if args
        .token
        .as_ref()
        .is_some_and(|token| token.is_empty() || !token.bytes().all(|it| it.is_ascii_graphic()))
    {
        return Err(Error::new(
            Code::InvalidInput,
            "a token must be ASCII with no spaces, and not empty",
        ));
    }
    // Paths are saved as absolute, because the next start may be from another folder.
    let absolute = |path: PathBuf| {
        std::path::absolute(&path).map_err(|cause| Error::file("find", &path, cause))
    };
    let (db, hub, pid_file) = (args.db, args.hub, args.pid_file.map(absolute).transpose()?);
    let tls = args.tls_cert.map(absolute).transpose()?.zip(args.tls_key.map(absolute).transpose()?);
    let (port, bind, behind_proxy, rate_limit) =
        (args.port, args.bind, args.behind_proxy, args.rate_limit);
    let ca = ca.filter(|_| hub.is_some());
    let mut flags = LastRun {
        port,
        db,
        hub,
        pid_file,
        bind,
        tls,
        behind_proxy,
        rate_limit,
        max_connections: args.max_connections,
        log_json: args.log_json,
        ca,
        automatic: false,
    };
    let pairing = Pairing::load(&local.home)?;
    if let Some(Pairing { hub, .. }) = &pairing {
        let (pid_file, log_json) = (flags.pid_file.take(), std::mem::take(&mut flags.log_json));
        if flags != LastRun::default() || args.token.is_some() {
            return Err(Error::new(
                Code::AlreadyPaired,
                format!("this home is paired with {hub}, and can use no other hub"),
            ));
        }
        flags = LastRun { pid_file, log_json, automatic: false, ..LastRun::load(&local.home)? };
    }
    let doing =
        if flags.hub.is_some() || pairing.is_some() { "using the hub at" } else { "listening on" };
    let ready = |status: &Status| {
        let (url, pid) = (status.url.as_deref().unwrap_or_default(), std::process::id());
        output.show(status, || output.print(format_args!("daemon {doing} {url} pid={pid}")))
    };
    daemon::run(local, flags, RunOptions::quiet(args.token), ready).await
}

async fn run_on_demand(local: &Local) -> Result<()> {
    let flags = LastRun { automatic: true, ..LastRun::load(&local.home)? };
    // The starting process reads standard output, and takes end-of-file to mean that the daemon is
    // ready.
    let ready = |_: &Status| {
        let null = File::options().write(true).open("/dev/null").map_err(Error::internal)?;
        rustix::stdio::dup2_stdout(null).map_err(Error::internal)
    };
    daemon::run(local, flags, RunOptions::quiet(None), ready).await
}

/// Starts the daemon in a new session, without the caller's file descriptors. The caller may be a
/// client that kills all its descendants, and an inherited descriptor would hang a shell's `$(…)`.
fn detach_daemon(local: &Local) -> Result<()> {
    rustix::process::setsid().map_err(Error::internal)?;
    close_fds::set_fds_cloexec_threadsafe(3, &[]);
    let program = std::env::current_exe().map_err(Error::internal)?;
    let spawned = Command::new(&program)
        .args(["daemon", "--automatic", "--home"])
        .arg(local.home.path())
        .spawn();
    spawned.map(drop).map_err(|cause| Error::file("run", &program, cause))
}

async fn stop(local: &Local, output: &Output) -> Result<()> {
    let pid = daemon::stop(local).await?.and_then(|status| status.pid);
    output.show(json!({ "stopped": pid.is_some(), "pid": pid }), || match pid {
        Some(pid) => output.print_if_terminal(format_args!("Stopped the daemon, pid {pid}.")),
        None => output.print_if_terminal("The daemon was not running."),
    })
}
