//! Measures Crewline beside hcom and bare databases. `scripts/bench` builds and runs it.
//!
//! Times vary with the machine and over time, so both sides alternate in one run, on one disk, and
//! the result is a ratio. Like the test rig, this crate does not use the product's code. Linux
//! only.

#![expect(clippy::print_stderr, reason = "progress and failures are for a person to read")]

mod crewline;
mod fake_client;
mod hcom;
mod machine;
mod measures;
mod messenger;
mod pair;
mod postgres;
mod process;
mod report;
mod ring;
mod sandbox;
mod sqlite;
mod stats;
mod timing;
mod tmux;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use clap::Parser;
use clap::builder::PossibleValuesParser;

use crate::machine::Machine;
use crate::report::Report;

/// Errors are never recovered from: one failed operation invalidates the run.
type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

/// Measure Crewline beside hcom, bare SQLite and bare PostgreSQL
///
/// It fails if an operation fails or a message does not arrive, but not if a target is missed.
#[derive(Parser)]
#[command(bin_name = "scripts/bench")]
struct Args {
    /// Take only these measures
    #[arg(value_parser = PossibleValuesParser::new(measures::ALL.iter().map(|it| it.0)))]
    measures: Vec<String>,
    /// Print JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    programs: Programs,
    /// Marks the copy of this program that runs in the sandbox.
    #[arg(long, hide = true)]
    inside: bool,
}

#[derive(clap::Args)]
struct Programs {
    /// The binary to measure
    #[arg(long, env = "BENCH_CREWLINE", value_name = "PATH")]
    crewline: PathBuf,
    /// The hcom to compare it with
    #[arg(long, env = "BENCH_HCOM", value_name = "PATH")]
    hcom: PathBuf,
    /// A folder on the disk to measure
    #[arg(long, env = "BENCH_DIR")]
    dir: PathBuf,
}

fn main() -> ExitCode {
    let is_fake_client =
        std::env::args().next().is_some_and(|name| name.ends_with(fake_client::NAME));
    match if is_fake_client { fake_client::serve() } else { run(&Args::parse()) } {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn run(args: &Args) -> Result<()> {
    let text = if args.inside { measure(args) } else { launch(args) }?;
    Ok(writeln!(std::io::stdout(), "{text}")?)
}

fn launch(args: &Args) -> Result<String> {
    let find = |path: &Path| {
        path.canonicalize().map_err(|cause| format!("cannot find {}: {cause}", path.display()))
    };
    let mut words = vec![std::env::current_exe()?, "--inside".into()];
    words.extend(["--crewline".into(), find(&args.programs.crewline)?]);
    words.extend(["--hcom".into(), find(&args.programs.hcom)?]);
    words.extend(["--dir".into(), find(&args.programs.dir)?]);
    words.extend(args.json.then(|| "--json".into()));
    words.extend(args.measures.iter().map(PathBuf::from));
    // The detached process's exit status cannot be collected, but it prints a report only on
    // success.
    let report = sandbox::run(&find(&args.programs.dir)?, &words)?;
    if report.is_empty() {
        return Err("the benchmark did not finish".into());
    }
    Ok(report.trim_end().to_owned())
}

fn measure(args: &Args) -> Result<String> {
    let machine = Machine::describe(&args.programs)?;
    machine.warning.iter().for_each(|warning| eprintln!("WARNING: {warning}"));
    let mut rows = Vec::new();
    for (name, take) in measures::ALL {
        if args.measures.is_empty() || args.measures.iter().any(|wanted| wanted == name) {
            eprintln!("Measuring {name}");
            rows.extend(take(&args.programs).map_err(|error| format!("{name}: {error}"))?);
        }
    }
    let report = Report { rows, machine };
    Ok(if args.json { report.json().to_string() } else { report.to_string() })
}
