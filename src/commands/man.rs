use std::fs;
use std::path::PathBuf;

use clap::CommandFactory;
use crewline_protocol::{Error, Result};
use serde_json::json;

use crate::cli::Cli;
use crate::output::{Output, short_path};

/// Write a man page for each command
///
/// The npm and PyPI packages come with them.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline man ~/.local/share/man/man1")]
pub struct Args {
    /// The folder, which is made if need be
    dir: PathBuf,
}

pub fn run(Args { dir }: Args, output: &Output) -> Result<()> {
    let mut cli = Cli::command().disable_help_subcommand(true);
    cli.build();
    (fs::create_dir_all(&dir).and_then(|()| clap_mangen::generate_to(cli, &dir)))
        .map_err(|cause| Error::file("write to", &dir, cause))?;
    output.show(json!({ "dir": dir.to_string_lossy() }), || {
        output.chat(format_args!("Wrote crewline.1 and the rest to {}.", short_path(&dir)))
    })
}
