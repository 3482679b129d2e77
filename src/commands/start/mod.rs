//! `crewline start`: pairs this machine with a hub and binds an agent.

mod bind;
mod join;
mod pair;

use std::process::ExitCode;

use crewline_protocol::ops::ListedBinding;
use crewline_protocol::{Code, Error, Result};
use crewline_station::home::Pairing;
use crewline_station::install::Plan;
use crewline_station::sys::files::write_private;
use serde_json::json;

use self::bind::{Bound, bind};
pub use self::join::{HubArgs, Joining};
pub use self::pair::is_own_hub;
use super::init::{BindingArgs, described};
use super::install::{install_one, installer};
use super::setup_report::{Failure, print_plans, print_restarts};
use crate::client::Client;
use crate::output::{BOLD, Output, listed};

/// Join this machine to a shared hub, with an agent that its mail wakes
///
/// It pairs the machine, sets the client up, binds the agent in each of your named teams and starts
/// the listener. Running it again is safe, and binds the teams that you have joined since. An
/// existing binding changes only if --team names its team.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline start --hub https://crew.example.com --agent reviewer
  crewline start --hub http://127.0.0.1:9100 --agent builder --client codex --write --yes")]
pub struct Args {
    #[command(flatten)]
    binding_args: BindingArgs,
    #[command(flatten)]
    hub: HubArgs,
}

pub async fn run(args: Args, client: &Client, output: &Output) -> Result<ExitCode> {
    let (home, binding_args) = (&client.local.home, &args.binding_args);
    let hub = args.hub.hub(client)?.ok_or_else(|| {
        Error::new(Code::Usage, "no hub is named").hint("Give --hub URL, or set CREWLINE_HUB.")
    })?;
    let (kind, workspace) = binding_args.check(home)?;
    // Plan the install now, so that any refusal comes before someone approves the pairing.
    installer(home.clone())?.plan_install(kind)?;
    let joining =
        Joining { args: &args.hub, binding_args, kind, workspace: &workspace, always_asks: true };
    let Some(joined) = joining.join(&hub, client, output).await? else {
        return Ok(ExitCode::FAILURE);
    };
    let set_up = async {
        write_private(&home.hub_skill(), &joined.skill)?;
        let (plan, restart) = install_one(&installer(home.clone())?, kind)?;
        Ok((plan, restart, bind(binding_args.binding(kind, &workspace), client).await?))
    };
    let (plan, restart, Bound { bindings, kept, refused }) =
        set_up.await.map_err(|error| joined.explain(error))?;
    let (pairing, failures) = (&joined.pairing, Vec::from_iter(Failure::of(&plan)));
    let errors: Vec<_> =
        refused.iter().map(|(team, error)| json!({ "team": team, "error": error })).collect();
    let json = json!({
        "device": pairing.shown(), "clients": [&plan], "restart": restart, "bindings": bindings,
        "kept": kept, "refused": errors, "unbound": joined.unbound, "failed": failures,
    });
    output.show(json, || {
        print_outcome(pairing, plan, &bindings, output)?;
        print_restarts(&restart, output)
    })?;
    if !kept.is_empty() {
        output.note(format_args!(
            "Kept the existing binding in: {}. --team or `crewline init` changes a binding.",
            listed(&kept)
        ));
    }
    for (team, Error { message, hint, .. }) in &refused {
        output.note(format_args!("Not bound in {team}: {message}. {hint}"));
    }
    let is_complete = refused.is_empty() && failures.is_empty();
    Ok(if is_complete { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn print_outcome(
    pairing: &Pairing,
    plan: Plan,
    bindings: &[ListedBinding],
    output: &Output,
) -> Result<()> {
    let Pairing { name, owner, hub, .. } = pairing;
    output.print(format_args!(
        "\n{} is paired with {hub}, as a device of {owner}.",
        output.paint(BOLD, name)
    ))?;
    print_plans(&[plan], "is already set up", output)?;
    bindings.iter().try_for_each(|it| output.print(described(it)))?;
    output.print(
        "The listener is running. After a reboot, any command or `crewline listen` starts it.",
    )?;
    let Some(ListedBinding { team, name, .. }) = bindings.first() else { return Ok(()) };
    output.print(format_args!(
        "\n{}\n  From any of your machines: crewline talk {team}/{name} \"What does this project do?\"",
        output.paint(BOLD, "Try it")
    ))
}
