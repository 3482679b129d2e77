//! `crewline completion`: prints a shell completion script.

use clap::CommandFactory;
use clap_complete::Shell;
use crewline_protocol::Result;
use serde_json::json;

use crate::cli::Cli;
use crate::output::Output;

/// Print a script that completes commands and options in your shell
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline completion bash > ~/.local/share/bash-completion/completions/crewline
  crewline completion zsh > ~/.zfunc/_crewline
  crewline completion fish > ~/.config/fish/completions/crewline.fish")]
pub struct Args {
    /// Your shell
    #[arg(ignore_case = true)]
    shell: Shell,
}

pub fn run(Args { shell }: Args, output: &Output) -> Result<()> {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "crewline", &mut script);
    let script = String::from_utf8_lossy(&script);
    output.show(json!({ "shell": shell.to_string(), "script": script }), || {
        output.print(script.trim_end())
    })
}
