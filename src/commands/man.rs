//! `crewline man`: writes the man pages.

use std::fs;
use std::path::{Path, PathBuf};

use clap::CommandFactory;
use crewline_protocol::{Error, Result};
use serde_json::json;

use crate::cli::Cli;
use crate::output::{Output, short_path};

/// Write a man page for each command
///
/// The npm and PyPI packages come with them. `crewline COMMAND --help` shows the same text.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline man --out ~/.local/share/man/man1")]
pub struct Args {
    /// The folder to write to, which is created if needed
    #[arg(long, value_name = "DIR")]
    out: PathBuf,
}

pub fn run(Args { out: dir }: Args, output: &Output) -> Result<()> {
    let mut cli = Cli::command().disable_help_subcommand(true);
    cli.build();
    (fs::create_dir_all(&dir).and_then(|()| write_pages(&cli, &dir)))
        .map_err(|cause| Error::file("write to", &dir, cause))?;
    output.show(json!({ "dir": dir.to_string_lossy() }), || {
        output.print(format_args!("Wrote crewline.1 and the rest to {}.", short_path(&dir)))
    })
}

fn write_pages(command: &clap::Command, dir: &Path) -> std::io::Result<()> {
    let page =
        clap_mangen::Man::new(command.clone()).source(format!("crewline {}", crate::version()));
    page.generate_to(dir)?;
    command.get_subcommands().try_for_each(|inner| write_pages(inner, dir))
}
