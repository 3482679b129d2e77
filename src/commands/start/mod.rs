mod bind;
mod pair;

use std::path::Path;
use std::process::ExitCode;

use crewline_protocol::ops::{ListedBinding, Mode};
use crewline_protocol::{ClientKind, Code, Error, Result};
use crewline_station::install::Plan;
use crewline_station::{Home, Pairing, write_private};
use serde_json::json;

use self::bind::{Bound, bind, bound, of_unbound};
use self::pair::{is_revoked, keep_authority, lock_out_others, pair, refuse_a_hubs_home};
use super::init::{Terms, described};
use super::install::{installer, print_plans, print_restarts};
use crate::client::{Client, Remote};
use crate::daemon::{self};
use crate::output::{BOLD, Output, listed, short_path};

/// Join this machine to a shared hub, with an agent that its mail wakes
///
/// It pairs the machine, sets the client up, binds the agent in each of your named teams and starts
/// the listener. Running it again is safe, and binds the teams that you have joined since. A
/// binding that is there already changes only if --team names its team.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  crewline start --hub https://crew.example.com --agent reviewer
  crewline start --hub http://127.0.0.1:9100 --agent builder --client codex --write --yes")]
pub struct Args {
    /// The hub's address
    #[arg(long, value_name = "URL")]
    hub: String,
    #[command(flatten)]
    terms: Terms,
    /// What the hub is to call this machine [default: its host name]
    #[arg(long, value_name = "NAME")]
    device_name: Option<String>,
    /// Ask nothing
    #[arg(long, short)]
    yes: bool,
}

pub async fn run(args: Args, client: &Client, output: &Output) -> Result<ExitCode> {
    let home = &client.local.home;
    let (kind, workspace) = args.terms.check(home)?;
    let earlier = Pairing::load(home)?;
    let authority = client.ca.clone().or(Pairing::authority(home).filter(|_| earlier.is_some()));
    let hub = Remote::new(&args.hub, authority.as_deref())?;
    hub.require_privacy()?;
    match &earlier {
        Some(other) if other.hub != hub.address() => {
            let cause = format!("this machine is paired with {}", other.hub);
            return Err(Error::new(Code::AlreadyPaired, cause));
        }
        Some(_) => {}
        None => refuse_a_hubs_home(&hub, &client.local).await?,
    }
    hub.about().await?.check_protocol()?;
    let skill = hub.skill().await?;
    // It can be refused, which is better known before anyone has approved anything.
    installer(home.clone())?.plan_install(kind)?;
    let still_good = match &earlier {
        Some(pairing) if !is_revoked(&hub, pairing).await? => Some(pairing.clone()),
        _ => None,
    };
    // Bindings are kept by device, and pairing makes this machine a new one.
    let unbound = if still_good.is_some() { Vec::new() } else { bound(home)? };

    output.note(intentions(&args.terms, kind, &workspace, &hub, home, still_good.is_some()));
    if let Some(warning) = of_unbound(&unbound, earlier.is_some()) {
        output.note(warning);
    }
    match args.yes.then_some(true).or_else(|| output.ask("Go on?", true)) {
        Some(true) => {}
        Some(false) => return output.print("Nothing was changed.").map(|()| ExitCode::FAILURE),
        None => {
            return Err(Error::new(
                Code::Usage,
                "`start` asks first, and there is no terminal to ask on",
            )
            .hint("Nothing was changed. Add --yes to agree."));
        }
    }

    let _alone = lock_out_others(home, earlier.as_ref())?;
    let pairing = match still_good {
        Some(pairing) => {
            if keep_authority(client)? {
                daemon::stop(&client.local).await?;
            }
            pairing
        }
        None => pair(&hub, args.device_name, earlier, client, output).await?,
    };
    let set_up = async {
        write_private(&home.hub_skill(), &skill)?;
        let installer = installer(home.clone())?;
        let plan = installer.plan_install(kind)?;
        super::install::carry_out(&installer, std::slice::from_ref(&plan))?;
        let restart =
            if plan.changes.is_empty() { Vec::new() } else { installer.open_windows(kind) };
        Ok((plan, restart, bind(args.terms.binding(kind, &workspace), client).await?))
    };
    let (plan, restart, Bound { bindings, kept, refused }) =
        set_up.await.map_err(|error: Error| {
            let Pairing { name, hub, .. } = &pairing;
            let hint = format!(
                "{} This machine is paired with {hub} as {name}, so `start` will need no new \
                 approval. `crewline device leave` undoes that.",
                error.hint
            );
            error.hint(hint)
        })?;
    let errors: Vec<_> =
        refused.iter().map(|(team, error)| json!({ "team": team, "error": error })).collect();
    let json = json!({
        "device": pairing.shown(), "clients": [&plan], "restart": restart, "bindings": bindings,
        "kept": kept, "refused": errors, "unbound": unbound,
    });
    output.show(json, || {
        print_outcome(&pairing, plan, &bindings, output)?;
        print_restarts(&restart, output)
    })?;
    if !kept.is_empty() {
        output.note(format_args!(
            "Bound already, and left as it was, in: {}. --team or `crewline init` changes a binding.",
            listed(&kept)
        ));
    }
    for (team, Error { message, hint, .. }) in &refused {
        output.note(format_args!("Not bound in {team}: {message}. {hint}"));
    }
    Ok(if refused.is_empty() { ExitCode::SUCCESS } else { ExitCode::FAILURE })
}

fn intentions(
    terms: &Terms,
    kind: ClientKind,
    workspace: &Path,
    hub: &Remote,
    home: &Home,
    is_paired: bool,
) -> String {
    let access = if terms.mode() == Mode::Write { "and may edit files there" } else { "read-only" };
    let foreign = match terms.include_cross_owner {
        true => {
            "Other owners' agents can start confined turns, which read that folder and use your quota."
        }
        false => "Only you and your own agents can wake it.",
    };
    let mail = match home.database().exists() {
        _ if is_paired => "This machine is paired with that hub already.".to_owned(),
        true => format!(
            "Windows and commands here will use that hub, in place of this machine's own. Local mail \
             is not uploaded or deleted: it stays in {}, out of sight until `crewline device leave`.",
            short_path(home.database())
        ),
        false => "Windows and commands here will use that hub. There is no local mail.".to_owned(),
    };
    format!(
        "This enables local waking: mail for {} at {} will start {} on this machine, in {}, \
         {access}. {foreign}\n{mail}",
        terms.agent,
        hub.address(),
        kind.title(),
        short_path(workspace),
    )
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
