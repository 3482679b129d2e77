//! Paired devices: whether each is there, and revoking one.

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

/// How long a device may be silent before it is doubted. Its station calls more often than this.
pub const TIMEOUT: Millis = 90 * SECOND;
/// How long it then has to call. It may be the hub that was away.
const GRACE: Millis = MINUTE;
/// So that most calls write nothing.
const NOTE_EVERY: Millis = 30 * SECOND;

pub async fn list_devices(cx: Cx, _: ListDevices) -> Result<Devices> {
    cx.read(|work, caller| {
        let devices = within_reach(work, caller)?;
        Ok(Devices { devices: devices.iter().map(|it| listed(work, it)).collect::<Result<_>>()? })
    })
    .await
}

/// The administrator answers for everyone's. One of their own devices, which can be stolen, does not.
fn within_reach(tx: &Tx, caller: &Caller) -> Result<Vec<Device>> {
    if !caller.is_admin() || !caller.may_manage_devices() {
        return tx.devices_of(caller.agent.owner_id);
    }
    let each = tx.owners()?.into_iter().map(|owner| tx.devices_of(owner.id));
    Ok(each.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect())
}

pub async fn revoke_device(cx: Cx, input: RevokeDevice) -> Result<Devices> {
    cx.write(move |work, caller| {
        let (wanted, mut found) = (input.device.trim(), within_reach(work, caller)?);
        // An id comes first, since a device chooses its own name.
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
        let kept = keep(work, caller, device, &input.keep.unwrap_or_default())?;
        let revoked = ListedDevice { is_online: false, kept, ..listed(work, device)? };
        revoke(work, device)?;
        Ok(Devices { devices: vec![revoked] })
    })
    .await
}

/// Waits for any call of the device's owner that is making a token, so that none is missed.
fn lock_tokens(tx: &Tx, device: &Device) -> Result<()> {
    tx.standing_agent(device.owner_id, AgentKind::Human).map(drop)
}

/// Frees the tokens with these ids from the device, so that they outlive it. Gives their ids.
fn keep(tx: &Tx, caller: &mut Caller, device: &Device, ids: &[String]) -> Result<Vec<String>> {
    let ids = BTreeSet::from_iter(ids.iter().map(|id| id.trim().to_lowercase()));
    if ids.is_empty() {
        return Ok(Vec::new());
    }
    // Otherwise a stolen device could revoke itself and keep what it had made.
    caller.check_in_person()?;
    let mut tokens = made_from(tx, device)?;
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

/// The tokens, invitations, sign-in links and browsers that were made from a device.
fn made_from(tx: &Tx, device: &Device) -> Result<Vec<Bearer>> {
    let mut tokens = tx.tokens_of(device.owner_id)?;
    tokens.retain(|it| it.device_id == Some(device.id) && it.scope != Scope::Device);
    Ok(tokens)
}

/// Ends the device's credential and everything made from it. Its agents keep their names and mail.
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

pub fn is_due_a_note(tx: &Tx, device: DeviceId) -> Result<bool> {
    Ok(tx.paired_device(device)?.is_some_and(|it| it.seen_at + NOTE_EVERY <= tx.now))
}

/// Records that a device has called. If it was away, its seats are as it last reported them.
pub fn note_call(work: &Work, id: DeviceId) -> Result<()> {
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

/// Doubts the devices that have gone quiet, and takes the seats of those that stay so for gone.
pub fn attend_to_quiet(work: &Work, limit: i64) -> Result<()> {
    for device in work.quiet_devices(limit)? {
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
        tokens: made_from(tx, device)?.iter().map(Bearer::id).collect(),
        kept: Vec::new(),
        invited: invited.map(|(owner, team)| InvitedOwner { owner, team }).collect(),
    })
}
