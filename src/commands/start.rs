use std::path::Path;
use std::process::ExitCode;

use crewline_protocol::ops::{CheckHub, ListTeams, ListedBinding, Mode};
use crewline_protocol::pairing::PAGE_PATH;
use crewline_protocol::{ClientKind, Code, Error, Name, Result};
use crewline_station::install::{CLIENTS, Plan};
use crewline_station::{Home, Pairing, headless, read_optional, write_private};
use serde_json::json;

use super::init::Terms;
use super::install::{installer, print_plans, print_restarts};
use crate::client::{Client, Remote};
use crate::daemon;
use crate::output::{BOLD, Output, inert, short_path};

/// Join this machine to a shared hub, with an agent that its mail wakes
///
/// It pairs the machine, sets the client up, binds the agent in each of your named teams and starts
/// the listener. Running it again is safe, and binds the teams that you have joined since.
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
    if let Some(other) = earlier.as_ref().filter(|it| it.hub != hub.address()) {
        return Err(Error::new(
            Code::AlreadyPaired,
            format!("this machine is paired with {}", other.hub),
        ));
    }
    if earlier.is_none() && hub.is_daemon_of(home) && client.local.connect().await?.is_some() {
        let cause = format!("this home's own daemon has the port of {}", hub.address());
        return Err(Error::new(Code::Usage, cause).hint(
            "On the hub's own machine, use `crewline init`. For a tunnel, choose another port.",
        ));
    }
    hub.about().await?.check_protocol()?;
    let skill = hub.skill().await?;
    // It can be refused, which is better known before anyone has approved anything.
    installer(home.clone())?.plan_install(kind)?;

    output.note(intentions(&args.terms, kind, &workspace, &hub, home, earlier.is_some()));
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

    if let Some(path) = client.ca.as_deref().filter(|it| *it != home.hub_authority()) {
        home.create()?;
        let pem = read_optional(path)?.unwrap_or_default();
        if read_optional(&home.hub_authority())?.as_ref() != Some(&pem) {
            write_private(&home.hub_authority(), &pem)?;
            daemon::stop(&client.local).await?;
        }
    }
    let is_revoked =
        async || client.call(CheckHub {}).await.is_err_and(|it| it.code == Code::DeviceRevoked);
    let pairing = match earlier {
        Some(pairing) if !is_revoked().await => pairing,
        revoked => pair(&hub, args.device_name, revoked, client, output).await?,
    };
    write_private(&home.skill(), &skill)?;
    let installer = installer(home.clone())?;
    let plan = installer.plan_install(kind)?;
    installer.install(&plan)?;
    let restart = if plan.changes.is_empty() { Vec::new() } else { installer.open_windows(kind) };

    let (mut bindings, mut refused) = (Vec::new(), Vec::new());
    for team in teams(client).await? {
        match client.in_team(team.clone()).call(args.terms.binding(kind, &workspace)).await {
            Ok((binding, _)) => bindings.push(binding),
            Err(error) => refused.push((team, error)),
        }
    }
    if bindings.is_empty() && !refused.is_empty() {
        return Err(refused.remove(0).1);
    }
    let errors: Vec<_> =
        refused.iter().map(|(team, error)| json!({ "team": team, "error": error })).collect();
    let json = json!({
        "device": pairing.shown(), "clients": [&plan], "restart": restart, "bindings": bindings, "refused": errors,
    });
    output.show(json, || {
        print_outcome(&pairing, plan, &bindings, output)?;
        print_restarts(&restart, output)
    })?;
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
        "This enables local waking: mail for {} at {} will start {} on this machine, in {}, {access}. {foreign}\n{mail}",
        terms.agent,
        hub.address(),
        kind.title(),
        short_path(workspace),
    )
}

async fn pair(
    hub: &Remote,
    name: Option<String>,
    revoked: Option<Pairing>,
    client: &Client,
    output: &Output,
) -> Result<Pairing> {
    let host = || rustix::system::uname().nodename().to_string_lossy().split('.').take(1).collect();
    let (name, home) = (Name::from_folder(&name.unwrap_or_else(host)), &client.local.home);
    let asked = hub.authorize(name.as_str()).await?;
    let (code, key) = (&asked.user_code, asked.hub_key.fingerprint());
    // By the address that was given, which is not the hub's own through a tunnel.
    let page = format!("{}{PAGE_PATH}?code={code}", hub.address());
    if output.json {
        output.json_note(
            json!({ "event": "approve", "user_code": code, "url": page, "hub_key": key }),
        );
    } else {
        let code = inert(code);
        output.print(format_args!(
            "\nYour code is {}. Approve {name} within {} minutes, in either way:\n  open {}\n  \
             on the hub's machine, run: crewline device approve {code}\nThe hub's key is {key}. Waiting…",
            output.paint(BOLD, &code),
            asked.expires_in / 60,
            inert(&page),
        ))?;
    }
    let paired = hub.collect(&asked).await?;
    let pairing = Pairing {
        hub: hub.address(),
        hub_key: asked.hub_key,
        device: paired.device,
        name: name.to_string(),
        owner: paired.owner,
        credential: paired.access_token,
    };
    if revoked.is_none() && client.ca.is_none() {
        // From an earlier try, for another hub.
        let _ = std::fs::remove_file(home.hub_authority());
    }
    // Saved first, since a window's bridge can start the next daemon at any moment.
    pairing.save(home)?;
    daemon::stop(&client.local).await?;
    revoked.iter().try_for_each(|it| it.delete_bindings(home))?;
    Ok(pairing)
}

async fn teams(client: &Client) -> Result<Vec<String>> {
    if let Some(team) = client.named_team() {
        return Ok(vec![team.to_owned()]);
    }
    let teams = client.call(ListTeams {}).await?.0.teams;
    let names: Vec<_> = teams.iter().map(|team| team.name.to_string()).collect();
    Ok(if names.is_empty() { vec!["default".into()] } else { names })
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
    bindings.iter().try_for_each(|it| output.print(super::init::described(it)))?;
    output.print(
        "The listener is running. After a reboot, any command or `crewline listen` starts it.",
    )?;
    let Some(ListedBinding { team, name, .. }) = bindings.first() else { return Ok(()) };
    output.print(format_args!(
        "\n{}\n  From any of your machines: crewline talk {team}/{name} \"What does this project do?\"",
        output.paint(BOLD, "Try it")
    ))
}

/// The client that an agent's name suggests, or else the first that can be run here.
pub fn detect(agent: &Name, mode: Mode) -> Result<ClientKind> {
    let vars = headless::own_vars();
    let usable: Vec<_> =
        CLIENTS.into_iter().filter(|it| headless::check(*it, mode, &vars).is_ok()).collect();
    let is_named = |it: &&ClientKind| agent.key().contains(it.label().as_str());
    // One that has no settings has never been signed in to.
    let is_used = |it: &&ClientKind| crewline_station::install::has_settings(**it, &vars);
    let found = usable.iter().find(is_named).or(usable.iter().find(is_used)).or(usable.first());
    found.copied().ok_or_else(|| {
        Error::new(Code::ClientNotFound, "no client that can run headless is on PATH")
            .hint("Install one, or name it with --client. `crewline connect` sets up one that only pulls.")
    })
}
