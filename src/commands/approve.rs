//! `crewline approve` and `crewline deny`: decide on agents' requests for a permission.

use crewline_protocol::ops::{
    Approval, ApprovalStatus, DecideApproval, Decided, LAND_TOOL, ListApprovals, WAKE_TOOL,
};
use crewline_protocol::{Code, Result, is_display_control};

use crate::client::Client;
use crate::output::{BOLD, DIM, Output, ago, short_path};

/// Show the requests for your permission, or allow one
///
/// With no argument on a terminal, it goes through the requests and asks about each. An approval
/// allows that one call, once.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline approve
  crewline approve fixer")]
pub struct Args {
    /// A request's id, or the name of an agent that has just one request
    #[arg(value_name = "ID|NAME")]
    target: Option<String>,
}

/// Deny a request, and let its agent go on without it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline deny fixer \"Use the client that is already in the repository\"")]
pub struct DenyArgs {
    /// A request's id, or the name of an agent that has just one request
    #[arg(value_name = "ID|NAME")]
    target: String,
    /// What the agent is told
    reason: Option<String>,
}

pub async fn run(Args { target }: Args, client: &Client, output: &Output) -> Result<()> {
    if let Some(id) = target {
        return decide(DecideApproval { id, approve: true, reason: None }, client, output).await;
    }
    let (listed, reply) = client.call(ListApprovals {}).await?;
    if output.json {
        return output.show(&reply.output, || Ok(()));
    }
    if listed.approvals.is_empty() {
        return output.print_if_terminal("Nothing waits for your approval.");
    }
    for approval in &listed.approvals {
        output.print(describe(approval, output))?;
        if let Some(decision) = ask(approval, output) {
            match client.call(decision).await {
                Err(error) if error.code == Code::UnknownApproval => {
                    output.note("It no longer waits.")
                }
                decided => output.print(outcome(&decided?.0))?,
            }
        }
        output.print("")?;
    }
    if listed.more {
        output.note("More are waiting. They are shown once you have decided on these.");
    }
    Ok(())
}

pub async fn deny(
    DenyArgs { target, reason }: DenyArgs,
    client: &Client,
    output: &Output,
) -> Result<()> {
    decide(DecideApproval { id: target, approve: false, reason }, client, output).await
}

async fn decide(decision: DecideApproval, client: &Client, output: &Output) -> Result<()> {
    let (decided, reply) = client.call(decision).await?;
    output.show(&reply.output, || {
        output.print(format_args!("{}\n{}", describe(&decided.approval, output), outcome(&decided)))
    })
}

/// Asks the person to decide. Returns `None` if they skip the request, or there is no terminal.
fn ask(approval: &Approval, output: &Output) -> Option<DecideApproval> {
    let answer = output.ask_for_text("Allow it once? [y]es, [n]o, or Enter to skip:")?;
    let (approve, reason) = match answer.to_lowercase().as_str() {
        "y" | "yes" => (true, None),
        "n" | "no" => (false, output.ask_for_text("Reason, or Enter for none:")),
        _ => return None,
    };
    Some(DecideApproval { id: approval.id.clone(), approve, reason })
}

pub fn describe(approval: &Approval, output: &Output) -> String {
    let Approval { id, agent, team, cwd, request, status, asked_at } = approval;
    let age = ago(jiff::Timestamp::now().as_millisecond() - asked_at.as_millisecond());
    let late = match status {
        ApprovalStatus::Expired if request.tool == LAND_TOOL => ", and its landing is blocked",
        ApprovalStatus::Expired => ", and its turn went on without it",
        _ => "",
    };
    let mut text = format!("{}  {agent} in {team}, {age}{late}", output.paint(BOLD, id));
    let mut field = |name: &str, value: &str| {
        // Every line is marked, so that a request cannot pass off its own text as another field.
        for (index, line) in value.split('\n').enumerate() {
            let label = format!("{:>9} │", if index == 0 { name } else { "" });
            text += &format!("\n{} {}", output.paint(DIM, label), visible(line));
        }
    };
    field("folder", &short_path(cwd));
    request.reason.iter().for_each(|reason| field("reason", reason));
    field("tool", &request.tool);
    request.paths.iter().for_each(|path| field("path", path));
    request.details.iter().for_each(|details| field("details", details));
    request.command.iter().for_each(|command| field("command", command));
    text
}

/// Escapes the characters that a terminal would hide or act on.
pub fn visible(line: &str) -> String {
    let show =
        |c: char| if is_display_control(c) { c.escape_unicode().to_string() } else { c.into() };
    line.chars().map(show).collect()
}

pub fn outcome(Decided { approval, is_late }: &Decided) -> String {
    let Approval { agent, request, status, .. } = approval;
    match (status, request.tool == WAKE_TOOL) {
        (ApprovalStatus::Approved, true) => format!("Approved. The message may now wake {agent}."),
        (ApprovalStatus::Approved, false) if *is_late && request.tool == LAND_TOOL => {
            format!("Approved. Land {agent} again.")
        }
        (ApprovalStatus::Approved, false) if *is_late => {
            format!("Approved. {agent} is told in its next turn that it may try this once more.")
        }
        (ApprovalStatus::Approved, false) => "Approved.".into(),
        _ => "Denied.".into(),
    }
}
