//! Pairing this machine with a hub.

use crate::client::{Client, Local, Remote};
use crate::daemon::{self, LastRun};
use crate::output::{BOLD, Output, inert};
use crewline_protocol::envelope::HubKey;
use crewline_protocol::ops::{CheckHub, OpName};
use crewline_protocol::pairing::PAGE_PATH;
use crewline_protocol::{Code, Error, Name, Result};
use crewline_station::home::{Home, Pairing};
use crewline_station::sys::files::{read_optional, write_private};
use serde_json::json;
use std::fs::File;

pub async fn pair(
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
        return Err(Error::new(Code::Usage, cause).hint(
            "Nothing was changed. On the hub's own machine, use `crewline init` with no hub named.",
        ));
    }
    // The link uses the address that the user gave, which differs from the hub's own through a
    // tunnel.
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
    let paired = hub.wait_for_approval(&asked).await?;
    let pairing = Pairing {
        hub: hub.address(),
        hub_key: asked.hub_key,
        device: paired.device,
        name: name.to_string(),
        owner: paired.owner,
        credential: paired.access_token,
    };
    if revoked.is_none() && client.ca.is_none() {
        // Remove any certificate authority left by an earlier attempt with another hub.
        let _ = std::fs::remove_file(home.hub_authority());
    }
    save_authority(client)?;
    // Save before stopping the daemon, since a window's bridge can start the next one at any
    // moment.
    pairing.save(home)?;
    daemon::stop(&client.local).await?;
    revoked.iter().try_for_each(|it| it.delete_bindings(home))?;
    Ok(pairing)
}

/// Refuses to pair a home whose own hub is shared, or is `hub` itself. Pairing would shut that hub
/// down, and others may depend on it.
pub async fn refuse_if_home_runs_hub(hub: &Remote, local: &Local) -> Result<()> {
    if LastRun::load(&local.home)?.is_shared() {
        let cause = "this home has a shared hub, which pairing would end";
        return Err(Error::new(Code::Usage, cause).hint(
            "On the hub's own machine, use `crewline init` with no hub named. For another hub, use \
             another CREWLINE_HOME, or first run `crewline daemon` once with no flags.",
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

/// Whether an address is that of the hub that this home runs.
pub async fn is_own_hub(hub: &Remote, local: &Local) -> Result<bool> {
    let (home, last) = (&local.home, LastRun::load(&local.home)?);
    if home.pairing().exists() {
        return Ok(false);
    }
    // If the daemon picked a free port, only its status has that port.
    let url = local.status(OpName::GetStatus).await?.and_then(|status| status.url);
    let is_at =
        |address: &String| Remote::new(address, None).is_ok_and(|it| it.origin() == hub.origin());
    if url.iter().chain(&last.behind_proxy).any(is_at) {
        return Ok(true);
    }
    // With TLS only the port is compared, since the certificate may have any name. On a machine
    // where no daemon has run, a loopback port may belong to a tunnel instead.
    let has_its_port = hub.port() == last.port(home).ok();
    let has_run = home.last_run().exists();
    Ok(has_its_port && last.tls.is_some()
        || hub.is_daemon_of(home) && (url.is_some() || has_run && hub.about().await.is_err()))
}

/// Returns the key of this home's own hub, if that hub is running. Only the key identifies a hub
/// that is reached through a tunnel, and a hub reveals it only in reply to a pairing request.
async fn own_hub_key(local: &Local) -> Option<HubKey> {
    let status = local.status(OpName::GetStatus).await.ok()??;
    let has_a_hub = status.device.is_none() && LastRun::load(&local.home).ok()?.hub.is_none();
    let own = Remote::new(&status.url.filter(|_| has_a_hub)?, None).ok()?;
    Some(own.authorize("itself").await.ok()?.hub_key)
}

pub async fn is_revoked(hub: &Remote, pairing: &Pairing) -> Result<bool> {
    match crate::commands::device::call_directly(hub, pairing, CheckHub {}).await {
        Err(error) if error.code == Code::DeviceRevoked => Ok(true),
        checked => checked.map(|_| false),
    }
}

/// Takes the pairing lock. If two commands paired at once, the hub would record two devices, and
/// only the later credential would be saved.
pub fn lock_pairing(home: &Home, earlier: Option<&Pairing>) -> Result<File> {
    home.create()?;
    let lock = daemon::open_lock(&home.pairing_lock())?;
    let is_alone = daemon::try_lock(&lock, &home.pairing_lock())?;
    if is_alone && Pairing::load(home)?.map(|it| it.device) == earlier.map(|it| it.device) {
        return Ok(lock);
    }
    Err(Error::new(
        Code::StateInUse,
        "another `crewline start` is pairing this machine, or just has",
    )
    .hint("Let it finish, or end it, and then run this again."))
}

/// Copies `--ca` into the home, and returns whether that changed anything.
pub fn save_authority(client: &Client) -> Result<bool> {
    let (Some(given), kept) = (&client.ca, client.local.home.hub_authority()) else {
        return Ok(false);
    };
    let pem = crewline_station::sys::files::read_credential(given)?;
    if read_optional(&kept)?.as_ref() == Some(&pem) {
        return Ok(false);
    }
    write_private(&kept, &pem).map(|()| true)
}
