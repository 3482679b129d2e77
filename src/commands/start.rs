use std::fs::File;
use std::path::Path;
use std::process::ExitCode;

use crewline_protocol::envelope::HubKey;
use crewline_protocol::ops::{AddBinding, CheckHub, ListTeams, ListedBinding, Mode, OpName};
use crewline_protocol::pairing::PAGE_PATH;
use crewline_protocol::{ClientKind, Code, Error, Name, Result};
use crewline_station::install::{CLIENTS, Plan};
use crewline_station::listener::Record;
use crewline_station::{Home, Pairing, headless, read_optional, write_private};
use serde_json::json;

use super::init::{Terms, described};
use super::install::{installer, print_plans, print_restarts};
use crate::client::{Client, Local, Remote};
use crate::daemon::{self, LastRun};
use crate::output::{BOLD, Output, inert, listed, short_path};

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

/// Pairing ends a home's own hub, which others may depend on, and which may be `hub` itself.
async fn refuse_a_hubs_home(hub: &Remote, local: &Local) -> Result<()> {
    if LastRun::load(&local.home)?.is_shared() {
        let cause = "this home has a shared hub, which pairing would end";
        return Err(Error::new(Code::Usage, cause).hint(
            "On the hub's own machine, use `crewline init`. For another hub, use another \
             CREWLINE_HOME, or first run `crewline daemon` once with no flags.",
        ));
    }
    if hub.is_daemon_of(&local.home) && local.connect().await?.is_some() {
        let cause = format!("this home's own daemon has the port of {}", hub.address());
        return Err(Error::new(Code::Usage, cause).hint(
            "On the hub's own machine, use `crewline init`. For a tunnel, choose another port.",
        ));
    }
    Ok(())
}

/// The key of the hub that this home runs, if it runs one now. Only its key tells a hub that is
/// reached by way of a tunnel, and a hub shows that only to whoever asks to pair.
async fn own_hub_key(local: &Local) -> Option<HubKey> {
    let status = local.status(OpName::GetStatus).await.ok()??;
    let has_a_hub = status.device.is_none() && LastRun::load(&local.home).ok()?.hub.is_none();
    let own = Remote::new(&status.url.filter(|_| has_a_hub)?, None).ok()?;
    Some(own.authorize("itself").await.ok()?.hub_key)
}

async fn is_revoked(hub: &Remote, pairing: &Pairing) -> Result<bool> {
    match super::device::call_directly(hub, pairing, CheckHub {}).await {
        Err(error) if error.code == Code::DeviceRevoked => Ok(true),
        checked => checked.map(|()| false),
    }
}

/// Of two that paired at once, the hub would count both, and only the later's credential be kept.
fn lock_out_others(home: &Home, earlier: Option<&Pairing>) -> Result<File> {
    home.create()?;
    let lock = daemon::open_lock(&home.pairing_lock())?;
    let is_alone = daemon::try_lock(&lock, &home.pairing_lock())?;
    if is_alone && Pairing::load(home)?.map(|it| it.device) == earlier.map(|it| it.device) {
        return Ok(lock);
    }
    Err(Error::new(Code::StateInUse, "another `crewline start` has got ahead of this one")
        .hint("Let it finish, or end it, and then run this again."))
}

/// Copies `--ca` into the home, and gives whether that changed anything.
fn keep_authority(client: &Client) -> Result<bool> {
    let (Some(given), kept) = (&client.ca, client.local.home.hub_authority()) else {
        return Ok(false);
    };
    let pem = read_optional(given)?.unwrap_or_default();
    if read_optional(&kept)?.as_ref() == Some(&pem) {
        return Ok(false);
    }
    write_private(&kept, &pem).map(|()| true)
}

fn bound(home: &Home) -> Result<Vec<ListedBinding>> {
    Ok(Record::all(home)?.iter().flatten().map(|record| record.listed(home)).collect())
}

#[derive(Default)]
struct Bound {
    bindings: Vec<ListedBinding>,
    /// The teams whose binding was there already.
    kept: Vec<String>,
    refused: Vec<(String, Error)>,
}

/// It fails only if the agent is then bound nowhere.
async fn bind(binding: AddBinding, client: &Client) -> Result<Bound> {
    let (teams, name) = (teams(client).await?, Name::for_agent(&binding.name)?);
    let status = client.local.status(OpName::GetStatus).await?.unwrap_or_default();
    // One team's binding may have been given less access than these terms, on purpose.
    let earlier = |team: &str| {
        let is_it = |it: &&ListedBinding| {
            it.name.key() == name.key() && it.team.key() == team.to_lowercase()
        };
        status.bindings.iter().find(is_it).filter(|_| client.named_team().is_none())
    };
    let mut bound = Bound::default();
    for team in teams {
        if let Some(earlier) = earlier(&team) {
            bound.bindings.push(earlier.clone());
            bound.kept.push(team);
            continue;
        }
        match client.in_team(team.clone()).call(binding.clone()).await {
            Ok((binding, _)) => bound.bindings.push(binding),
            Err(error) => bound.refused.push((team, error)),
        }
    }
    if bound.bindings.is_empty() && !bound.refused.is_empty() {
        return Err(bound.refused.remove(0).1);
    }
    Ok(bound)
}

fn of_unbound(unbound: &[ListedBinding], was_revoked: bool) -> Option<String> {
    let fate = match was_revoked {
        true => "are dropped, since they were the revoked device's",
        false => {
            "are not served until `crewline device leave`, since they are this machine's own hub's"
        }
    };
    let lines: String = unbound.iter().map(|it| format!("\n  {}", described(it))).collect();
    (!lines.is_empty())
        .then(|| format!("These bindings {fate}. `crewline init` makes each anew.{lines}"))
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
    if own_hub_key(&client.local).await.is_some_and(|own| own.fingerprint() == key) {
        let cause = format!("{} leads to this home's own hub", hub.address());
        return Err(Error::new(Code::Usage, cause)
            .hint("Nothing was changed. On the hub's own machine, use `crewline init`."));
    }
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
             on the hub's machine, run: crewline device approve {code}\n    \
             (with --owner NAME, unless it is to be the administrator's own)\nThe hub's key is {key}. Waiting…",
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
    keep_authority(client)?;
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
        Error::new(Code::ClientNotFound, "no client that can run headless is on PATH").hint(
            "Install one, or name it with --client. `crewline connect` sets up one that \
             only pulls.",
        )
    })
}
