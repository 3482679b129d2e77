//! `crewline spawn`: starts a new agent.

use std::path::PathBuf;
use std::time::Duration;

use crewline_protocol::Result;
use crewline_protocol::ops::{SpawnAgent, Spawned};
use crewline_station::clients;
use crewline_station::clients::ClientNames;

use crate::client::Client;
use crate::input::{read_optional_text, turn_timeout};
use crate::output::{BOLD, Output, inert, short_path};

/// Start a new agent, headless under the daemon or in a tmux pane
///
/// The agent is read-only unless --write is given. You are told when it finishes, fails, is blocked
/// or dies.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline spawn codex \"Find out why the build is slow\"
  crewline spawn claude --name fixer --write --worktree --task t4k2
  crewline spawn gemini --pane")]
pub struct Args {
    #[arg(help = clients::one_of(&clients::runnable()))]
    client: String,
    /// Its job, or - to read standard input. It is sent as a question
    #[arg(allow_hyphen_values = true)]
    prompt: Option<String>,
    /// Read its job from a file
    #[arg(long, value_name = "PATH", conflicts_with = "prompt")]
    file: Option<PathBuf>,
    /// Its name [default: CLIENT-worker]
    #[arg(long)]
    name: Option<String>,
    /// Show it in a tmux pane
    #[arg(long)]
    pane: bool,
    /// Give it its own checkout, on the branch crewline/NAME from HEAD
    #[arg(long)]
    worktree: bool,
    /// Start its worktree from this branch or commit
    #[arg(long, value_name = "REF", requires = "worktree")]
    from: Option<String>,
    /// Give it this task
    #[arg(long, value_name = "ID")]
    task: Option<String>,
    /// Let it edit files and run commands in a sandbox. It asks you for anything more
    #[arg(long)]
    write: bool,
    /// The model, as its client names it
    #[arg(long)]
    model: Option<String>,
    /// The phase to count its usage under: implementation, review or coordination
    #[arg(long)]
    phase: Option<String>,
    /// End each of its turns after this long [default: the turnTimeout setting, 15m]
    #[arg(long, value_name = "DURATION", value_parser = turn_timeout, conflicts_with = "pane")]
    timeout: Option<Duration>,
    /// At a usage limit, hand its work to a new agent of this client
    #[arg(long, value_name = "CLIENT", conflicts_with = "pane")]
    fallback: Option<String>,
}

pub async fn run(args: Args, client: &Client, output: &Output) -> Result<()> {
    let asked = SpawnAgent {
        client: args.client,
        prompt: read_optional_text(args.prompt, args.file)?,
        name: args.name,
        write: Some(args.write),
        worktree: Some(args.worktree),
        pane: Some(args.pane),
        task: args.task,
        model: args.model,
        phase: args.phase,
        from: args.from,
        fallback: args.fallback,
        timeout_s: args.timeout.map(|timeout| timeout.as_secs_f64()),
    };
    if args.worktree || args.write {
        super::project::offer_to_trust(client, output).await?;
    }
    let (Spawned { name, client, mode, cwd, branch, pane, id, account, lacks, .. }, reply) =
        output.with_progress(|| client.step(), client.call(asked)).await?;
    output.show(&reply.output, || {
        lacks.iter().for_each(|lack| output.note(lack));
        let uses = account.map(|account| inert(&format!("It uses {account}.")).to_string());
        if !output.is_terminal {
            uses.iter().for_each(|uses| output.note(uses));
            return output.print(&name);
        }
        let place = pane.map_or("headless".into(), |pane| format!("in the pane {pane}"));
        let branch = branch.map(|branch| format!(", on {branch}")).unwrap_or_default();
        let (shown, title, cwd) = (output.paint(BOLD, &name), client.title(), short_path(cwd));
        output
            .print(format_args!("Spawned {shown}: {title}, {place}, {mode}, in {cwd}{branch}."))?;
        uses.iter().try_for_each(|uses| output.print(uses))?;
        output.print(match id {
            Some(id) => format!(
                "`crewline result {id} --wait 15m` waits for its answer, and \
                 `crewline check {name}` shows its work."
            ),
            None => format!(
                "Ask it with `crewline talk {name} …`, and end it with `crewline rm {name}`."
            ),
        })
    })
}
