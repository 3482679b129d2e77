//! The `doctor` checks for a remote hub, and for this machine's files, listener and bindings.

use crewline_protocol::envelope::LIFETIME_S;
use crewline_protocol::ops::{CheckHub, CheckSignature, ListAgents, ListedBinding, OpName, Status};
use crewline_protocol::{Code, Result};
use crewline_station::client::checks::Check;
use crewline_station::client::headless::own_vars;
use crewline_station::home::{Home, Pairing};
use crewline_station::runner;
use crewline_station::supervisor::listener::BindingRecord;
use jiff::{SignedDuration, Timestamp};

use crate::client::{About, Client, Remote};
use crate::commands::init::described;
use crate::daemon::History;
use crate::output::count;

/// The clock skew at which `doctor` warns, well before wakes start to be dropped.
const WARNING_SKEW_S: i64 = 30;

/// How long `doctor` keeps warning that the database was lost.
const LOSS_WARNING_PERIOD: SignedDuration = SignedDuration::from_hours(7 * 24);

/// Reports lost or damaged files in the home. Returns no checks if all are intact.
pub fn check_files(home: &Home) -> Vec<Check> {
    let loss = History::load(home).loss_since(Timestamp::now() - LOSS_WARNING_PERIOD);
    let loss = loss.map(|(cause, remedy)| Check::warning("database", cause, remedy));
    let damaged = crewline_station::supervisor::spawns::damaged_spawns(home).into_iter();
    loss.into_iter().chain(damaged.map(|error| Check::of_error("spawned", error))).collect()
}

/// Checks a hub's reachability, protocol, clock and credential. If the hub cannot be reached, the
/// other checks are skipped.
pub async fn check_hub(hub: &Remote, client: &Client) -> Vec<Check> {
    let about = match hub.about().await {
        Ok(about) => about,
        Err(error) => return vec![Check::of_error("hub", error)],
    };
    let protocol = match about.check_protocol() {
        Ok(()) => Check::ok("protocol", format!("the same, in version {:.20}", about.version)),
        // Calls made with a token need no pairing, so a mismatch is only a warning.
        Err(error) if client.remote.is_some() => {
            Check::warning("protocol", error.message, error.hint)
        }
        Err(error) => Check::of_error("protocol", error),
    };
    let credential = match client.call(CheckHub {}).await {
        Ok((checked, _)) => {
            Check::ok("credential", format!("accepted; it belongs to {}", checked.owner))
        }
        Err(error) => Check::of_error("credential", error),
    };
    vec![Check::ok("hub", hub.address()), protocol, clock(&about), credential]
}

fn clock(About { time, .. }: &About) -> Check {
    let ahead_s = Timestamp::now().as_second() - time.as_second();
    let detail = format!(
        "{} s {} the hub's",
        ahead_s.abs(),
        if ahead_s < 0 { "behind" } else { "ahead of" }
    );
    let remedy = format!("Set both by NTP. At {LIFETIME_S} s apart, every wake is dropped.");
    match ahead_s.abs() {
        ..WARNING_SKEW_S => {
            Check::ok("clock", format!("within {} s of the hub's", ahead_s.abs().max(1)))
        }
        WARNING_SKEW_S..LIFETIME_S => Check::warning("clock", detail, remedy),
        _ => Check::failed("clock", detail, remedy),
    }
}

/// Checks the pairing, the listener and each binding. Returns no checks if the home has no pairing
/// and no binding. `was_running` says whether the daemon was up before `doctor` began.
pub async fn check_listener(client: &Client, was_running: bool) -> Result<Vec<Check>> {
    let (home, mut checks) = (&client.local.home, Vec::new());
    let (pairing, records) = (Pairing::load(home)?, BindingRecord::all(home)?);
    if let Some(pairing) = &pairing {
        checks.extend(check_hub(&Remote::of(pairing, home)?, client).await);
        if checks.iter().any(|it| it.name == "credential" && it.remedy.is_none()) {
            checks.push(signature(client, pairing).await);
        }
    } else if records.is_empty() {
        return Ok(checks);
    }
    let status = client.local.status(OpName::GetStatus).await?.unwrap_or_default();
    checks.push(listener(&status, was_running));
    for record in records {
        let mut record = match record {
            Ok(record) => record,
            Err(error) => {
                checks.push(Check::of_error("binding", error));
                continue;
            }
        };
        let served =
            status.bindings.iter().find(|it| (&it.team, &it.name) == (&record.team, &record.name));
        let binding = served.cloned().unwrap_or_else(|| record.listed(home));
        checks.extend([check_binding(&binding), queue(client, &binding).await]);
        record.inherited.recover(&own_vars());
        checks.push(runner::check_account(&record.binding, &record.inherited, home).await);
        record.inherited.fill_missing();
        for is_confined in [false].into_iter().chain(binding.include_cross_owner.then_some(true)) {
            checks.extend(
                runner::check_commands(&record.binding, is_confined, &record.inherited, home).await,
            );
        }
    }
    Ok(checks)
}

async fn signature(client: &Client, pairing: &Pairing) -> Check {
    let remedy = "If the clock is right, the hub's key is not the one that was pinned. Find out why, \
                  and then run `crewline device leave` and `crewline start`.";
    match client.call(CheckSignature {}).await {
        Ok((done, _)) if done.ok => Check::ok(
            "signature",
            format!("a wake came back signed by {}", pairing.hub_key.fingerprint()),
        ),
        Ok(_) => Check::failed("signature", "the hub signed something else", remedy),
        Err(error) if error.code == Code::WakeDropped => {
            Check::failed("signature", error.message, remedy)
        }
        Err(error) => Check::of_error("signature", error),
    }
}

fn listener(status: &Status, was_running: bool) -> Check {
    let keep_it = "Run `crewline listen` from your service manager, so that it outlives a reboot.";
    let Some(listener) = &status.listener else {
        return Check::failed("listener", "it is not running", "Run `crewline listen` to see why.");
    };
    match &listener.problem {
        _ if listener.revoked => Check::failed(
            "listener",
            "this device has been revoked, so nothing here is woken",
            "`crewline start` pairs it again.",
        ),
        Some(problem) => {
            Check::failed("listener", problem, "Fix that and wait: the listener keeps retrying.")
        }
        None if !listener.connected => Check::warning(
            "listener",
            "it has not reached its hub yet",
            "Check again with `crewline status`.",
        ),
        None if listener.dry_run => Check::warning(
            "listener",
            "it is a dry run, and wakes nothing",
            "End it, and run `crewline listen`.",
        ),
        None if !was_running => {
            Check::warning("listener", "it was not running, and is now", keep_it)
        }
        None => Check::ok("listener", "running, and connected"),
    }
}

fn check_binding(binding: &ListedBinding) -> Check {
    let what = described(binding);
    match &binding.problem {
        Some(problem) => Check::failed("binding", what, problem),
        None if !binding.is_served => Check::warning(
            "binding",
            format!("{what}; not served yet"),
            "Check again with `crewline status`.",
        ),
        None => Check::ok("binding", what),
    }
}

async fn queue(client: &Client, ListedBinding { name, team, unsent, .. }: &ListedBinding) -> Check {
    let roster =
        client.in_team(team.to_string()).call(ListAgents::default()).await.map(|it| it.0.agents);
    let agent = roster
        .as_ref()
        .ok()
        .and_then(|agents| agents.iter().find(|it| it.name.key() == name.key()));
    let kept = format!("{} waiting to be sent to the hub", count(*unsent, "result"));
    let Some(agent) = agent else {
        let unknown = match roster {
            Ok(_) => "the hub has no such agent",
            Err(_) => "the hub did not say how much is unread",
        };
        return Check::warning(
            "queue",
            format!("{name} in {team} has {kept}; {unknown}"),
            "Fix the problems reported above.",
        );
    };
    let detail = format!("{name} in {team} has {} unread, and {kept}", agent.unread);
    match agent.problem.as_ref().or(agent.held.as_ref()) {
        Some(why) => Check::warning(
            "queue",
            format!("{detail}: {why}"),
            format!("`crewline check {team}/{name}` shows its last turn."),
        ),
        None => Check::ok("queue", detail),
    }
}
