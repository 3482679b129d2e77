//! Paired devices: listing them, tracking whether they are online, and revoking them.

use std::collections::BTreeSet;

use crewline_protocol::ops::{
    Devices, InvitedOwner, ListDevices, ListedDevice, Presence, RevokeDevice, Scope,
};
use crewline_protocol::{Code, DeviceId, Error, Result};

use super::tokens;
use crate::call::caller::Caller;
use crate::call::context::{Cx, Work};
use crate::runs;
use crate::seats::{self, panes};
use crate::store::clock::{MINUTE, Millis, SECOND, timestamp};
use crate::store::{AgentKind, Bearer, Device, Tx};

/// How long a device may be silent before it is marked as doubted. A running station calls more
/// often than this.
pub const TIMEOUT: Millis = 90 * SECOND;
/// How long a doubted device has to call again, in case it was the hub that was down.
const GRACE: Millis = MINUTE;
/// The minimum time between updates of a device's `seen_at`, so that most calls write nothing.
const SEEN_UPDATE_INTERVAL: Millis = 30 * SECOND;

pub async fn list_devices(cx: Cx, _: ListDevices) -> Result<Devices> {
    cx.read(|work, caller| {
        let devices = manageable_devices(work, caller)?;
        Ok(Devices { devices: devices.iter().map(|it| listed(work, it)).collect::<Result<_>>()? })
    })
    .await
}

/// Returns the devices that the caller may manage. The administrator manages every owner's, except
/// when calling from a paired device, which could be stolen.
fn manageable_devices(tx: &Tx, caller: &Caller) -> Result<Vec<Device>> {
    if !caller.is_admin() || !caller.may_manage_devices() {
        return tx.devices_of(caller.agent.owner_id);
    }
    let each = tx.owners()?.into_iter().map(|owner| tx.devices_of(owner.id));
    Ok(each.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

pub async fn revoke_device(cx: Cx, input: RevokeDevice) -> Result<Devices> {
    cx.write(move |work, caller| {
        let (wanted, mut found) = (input.device.trim(), manageable_devices(work, caller)?);
        // Match ids before names, since a device chooses its own name.
        match found.iter().position(|it| Some(it.id) == DeviceId::parse(wanted)) {
            Some(index) => found = vec![found.swap_remove(index)],
            None => found.retain(|it| it.name.eq_ignore_ascii_case(wanted)),
        }
        let [device] = &found[..] else {
            let error = match found.len() {
                0 => Error::new(Code::UnknownDevice, format!("you have no device `{wanted:.64}`")),
                _ => Error::new(
                    Code::UnknownDevice,
                    format!("more than one device is called `{wanted:.64}`"),
                )
                .hint("Give its id in place of its name. `crewline device list` shows the ids."),
            };
            return Err(Error {
                candidates: found.iter().map(|it| it.id.to_string()).collect(),
                ..error
            });
        };
        caller.subject = format!("{} ({})", device.name, device.id);
        lock_tokens(work, device)?;
        let kept = detach_tokens(work, caller, device, &input.keep.unwrap_or_default())?;
        let revoked = ListedDevice { is_online: false, kept, ..listed(work, device)? };
        revoke(work, device)?;
        Ok(Devices { devices: vec![revoked] })
    })
    .await
}

/// Takes the owner's lock, which waits for any call that is creating a token, so that revocation
/// misses no token.
fn lock_tokens(tx: &Tx, device: &Device) -> Result<()> {
    tx.builtin_agent(device.owner_id, AgentKind::Human).map(drop)
}

/// Detaches the tokens with these ids from the device, so that they survive its revocation. Returns
/// their ids.
fn detach_tokens(
    tx: &Tx,
    caller: &mut Caller,
    device: &Device,
    ids: &[String],
) -> Result<Vec<String>> {
    let ids = BTreeSet::from_iter(ids.iter().map(|id| id.trim().to_lowercase()));
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    // Otherwise a stolen device could revoke itself and keep the tokens that it created.
    caller.check_in_person()?;
    let mut tokens = tokens_created_from(tx, device)?;
    tokens.retain(|it| matches!(it.scope, Scope::Agent | Scope::Team | Scope::Invite));
    for id in &ids {
        let bearer = tokens.iter().find(|it| it.id() == *id).ok_or_else(|| {
            let cause = format!(
                "`{id:.12}` is not the id of an agent's token or an invitation made from {}",
                device.name
            );
            Error::new(Code::UnknownToken, cause)
                .hint("Nothing was revoked. `crewline token --list` shows each id and its device.")
        })?;
        tx.detach_token(bearer)?;
        caller.subject += &format!(", keeping token {id}");
    }
    Ok(ids.into_iter().collect())
}

/// Returns the tokens, invitations, sign-in links and browser sign-ins created from a device.
fn tokens_created_from(tx: &Tx, device: &Device) -> Result<Vec<Bearer>> {
    let mut tokens = tx.tokens_of(device.owner_id)?;
    tokens.retain(|it| it.device_id == Some(device.id) && it.scope != Scope::Device);
    Ok(tokens)
}

/// Revokes the device's credential and everything created from it. The device's agents keep their
/// names and mail.
pub fn revoke(work: &Work, device: &Device) -> Result<()> {
    lock_tokens(work, device)?;
    for bearer in work.tokens_of(device.owner_id)? {
        if bearer.device_id == Some(device.id) {
            tokens::end(work, &bearer)?;
        }
    }
    work.delete_tokens_from(device.owner_id, device.id)?;
    work.runners_on(device.id)?.into_iter().try_for_each(|runner| runs::close(work, runner))?;
    work.panes_on(device.id)?.iter().try_for_each(|pane| panes::release(work, pane.agent_id))?;
    work.seats_on(device.id)?.iter().try_for_each(|seat| seats::vacate(work, seat.agent_id))?;
    work.delete_paired_device(device.id)
}

pub fn needs_seen_update(tx: &Tx, device: DeviceId) -> Result<bool> {
    Ok(tx.paired_device(device)?.is_some_and(|it| it.seen_at + SEEN_UPDATE_INTERVAL <= tx.now))
}

/// Records that a device has called. If it was offline, its seats return to their last reported
/// states.
pub fn mark_seen(work: &Work, id: DeviceId) -> Result<()> {
    let Some(device) = work.paired_device(id)? else { return Ok(()) };
    let (seen_at, check_at) = (work.now, Some(work.now + TIMEOUT));
    work.update_device(&Device { seen_at, check_at, doubted: false, ..device }, Millis::MAX)?;
    for mut seat in work.seats_on(id)? {
        if let Some(state) = seat.away_state.take() {
            seats::set_state(work, &mut seat, state)?;
            work.save_seat(&seat)?;
        }
    }
    Ok(())
}

/// Marks silent devices as doubted, and marks a device's seats as gone if it stays silent.
pub fn check_silent(work: &Work, limit: i64) -> Result<()> {
    for device in work.overdue_devices(limit)? {
        let (id, seen_at, is_away) = (device.id, device.seen_at, device.doubted);
        let check_at = (!is_away).then_some(work.now + GRACE);
        if work.update_device(&Device { check_at, doubted: true, ..device }, seen_at)? && is_away {
            for mut seat in work.seats_on(id)?.into_iter().filter(|it| it.state != Presence::Gone) {
                seat.away_state = Some(seat.state);
                seats::set_state(work, &mut seat, Presence::Gone)?;
                work.save_seat(&seat)?;
            }
        }
    }
    Ok(())
}

fn listed(tx: &Tx, device: &Device) -> Result<ListedDevice> {
    let invited = tx.invited_from(device.id)?.into_iter();
    Ok(ListedDevice {
        id: device.id,
        name: device.name.clone(),
        owner: tx.owner_name(device.owner_id)?,
        is_online: !device.doubted,
        paired_at: timestamp(device.paired_at),
        seen_at: timestamp(device.seen_at),
        tokens: tokens_created_from(tx, device)?.iter().map(Bearer::id).collect(),
        kept: Vec::new(),
        invited: invited.map(|(owner, team)| InvitedOwner { owner, team }).collect(),
    })
}

/// Echoes a nonce. The answer is signed like a wake, so a device can check its hub's key.
pub async fn probe(_: Cx, input: crewline_protocol::ops::Probe) -> Result<String> {
    crewline_protocol::short_text("nonce", &input.nonce, crewline_protocol::limits::NOTE_CHARS)
}
