//! Device pairing, following RFC 8628: a device requests a code, an owner approves the code, and
//! the device collects its credential.

use crewline_protocol::ops::{ApproveDevice, Approved, GetPairing, PairingRequest, Scope};
use crewline_protocol::pairing::Paired;
use crewline_protocol::{Code, DeviceId, Error, Name, OwnerId, Result};

use super::{devices, owners, tokens};
use crate::Hub;
use crate::call::audit;
use crate::call::context::Cx;
use crate::call::idempotency::RetryKey;
use crate::store::clock::{HOUR, MINUTE, Millis, SECOND};
use crate::store::{Bearer, Device, Pairing, Store, Tx};

pub const TTL: Millis = 10 * MINUTE;
pub const INTERVAL: Millis = 2 * SECOND;
const ABANDONED_AFTER: Millis = 4 * INTERVAL;

/// The alphabet of user codes. It has no vowels, so a code spells no word and has no letter that
/// looks like a digit.
const LETTERS: &[u8; 20] = b"BCDFGHJKLMNPQRSTVWXZ";
const CODE_LETTERS: usize = 8;

/// The maximum number of open requests. Anyone can make one, so their storage must be bounded.
const MAX_OPEN: i64 = 1000;
const MAX_FROM_ONE_ADDRESS: i64 = 20;

impl Hub {
    /// Starts pairing, and returns the secret device code and the user code that the device shows.
    pub async fn ask_to_pair(&self, name: Name, address: String) -> Result<(String, String)> {
        ask(&self.0.store, name, address).await
    }

    /// Returns the device's credential, once only. Before approval, the error gives the request's
    /// status.
    pub async fn collect_pairing(&self, device_code: String) -> Result<Paired> {
        collect(&self.0.store, device_code).await
    }
}

async fn ask(store: &Store, name: Name, address: String) -> Result<(String, String)> {
    let device_code = tokens::new_secret("pair")?;
    let asked = store.write(move |tx| {
        // Recently expired requests are kept, so that their devices can be told that they expired.
        let (open, from_there) = tx.open_pairings(&address, tx.now - HOUR)?;
        if open >= MAX_OPEN || from_there >= MAX_FROM_ONE_ADDRESS {
            return Err(Error::new(Code::RateLimited, "too many devices are waiting for approval")
                .hint("Try again in ten minutes."));
        }
        loop {
            let pairing = Pairing {
                user_code: new_user_code()?,
                name: name.to_string(),
                address: address.clone(),
                expires_at: tx.now + TTL,
                polled_at: 0,
                owner_id: None,
                denied: false,
            };
            if tx.insert_pairing(&pairing, &device_code)? {
                return Ok((device_code, pairing.user_code));
            }
        }
    });
    asked.await
}

fn new_user_code() -> Result<String> {
    let (number, base) = (getrandom::u64().map_err(Error::internal)?, LETTERS.len() as u64);
    let letter =
        |place: usize| char::from(LETTERS[(number / base.pow(place as u32) % base) as usize]);
    Ok(user_code(&(0..CODE_LETTERS).map(letter).collect::<String>()))
}

/// Normalizes a typed code to the form in which it is stored and shown.
fn user_code(typed: &str) -> String {
    let letters = typed.chars().filter(char::is_ascii_alphanumeric).take(CODE_LETTERS + 1);
    let mut code = letters.collect::<String>().to_uppercase();
    code.insert(code.len().min(CODE_LETTERS / 2), '-');
    code
}

/// Returns the request with this user code, if it has not yet been approved or denied.
pub fn waiting(tx: &Tx, typed: &str) -> Result<Pairing> {
    let found = tx.pairing(&user_code(typed))?;
    found.filter(|it| it.owner_id.is_none() && it.expires_at > tx.now).ok_or_else(unknown)
}

fn unknown() -> Error {
    Error::new(Code::UnknownCode, "no device is waiting with that code")
}

impl Pairing {
    /// Whether the device has stopped polling for the decision.
    pub fn is_abandoned(&self, now: Millis) -> bool {
        self.polled_at.max(self.expires_at - TTL) + ABANDONED_AFTER < now
    }
}

pub async fn get_pairing(cx: Cx, input: GetPairing) -> Result<PairingRequest> {
    let hub_key = cx.hub().signing_key().await?.public().fingerprint();
    cx.read(move |work, caller| {
        let pairing = waiting(work, &input.code)?;
        let (is_abandoned, may_approve) =
            (pairing.is_abandoned(work.now), caller.may_manage_devices());
        let Pairing { user_code: code, name, address, .. } = pairing;
        Ok(PairingRequest { code, name, address, hub_key, is_abandoned, may_approve })
    })
    .await
}

pub async fn approve_device(cx: Cx, input: ApproveDevice) -> Result<Approved> {
    let (key, denied) = (RetryKey::of(&cx, &input)?, input.deny == Some(true));
    cx.write(move |work, caller| {
        let verdict: Approved = key.once(work, caller.agent.id, || {
            let own = caller.agent.owner_id;
            let is_own = |name: &str| owners::named(work, name).is_ok_and(|owner| owner == own);
            let owner = match input.owner.as_deref() {
                Some(name) if !is_own(name) && caller.is_admin() => {
                    // A browser could otherwise get lasting access to another owner's mail.
                    caller.check_in_person()?;
                    owners::named(work, name)?
                }
                Some(name) if !is_own(name) => {
                    let cause =
                        "only the hub's administrator may approve a device for another owner";
                    return Err(Error::new(Code::Forbidden, cause).hint("Leave the owner out."));
                }
                _ => own,
            };
            let Pairing { user_code, name, address, .. } = waiting(work, &input.code)?;
            work.decide_pairing(&user_code, owner, denied)?.then_some(()).ok_or_else(unknown)?;
            Ok(Approved { name, address, owner: work.owner_name(owner)?, approved: !denied })
        })?;
        let Approved { name, address, owner, .. } = &verdict;
        let what = if denied { "denied".to_owned() } else { format!("approved for {owner}") };
        caller.subject = format!("{name} at {address}, {what}");
        Ok(verdict)
    })
    .await
}

async fn collect(store: &Store, device_code: String) -> Result<Paired> {
    let token = tokens::new_secret("device")?;
    // A refusal is returned inside `Ok`, so that the transaction commits the time of the poll.
    let collected = store.write(move |tx| {
        let refuse = |code, cause| Ok(Err(Error::new(code, cause)));
        let spent = || refuse(Code::InvalidGrant, "that device code is unknown, or has been used");
        let Some(pairing) = tx.pairing_of(&device_code)? else { return spent() };
        match pairing.owner_id {
            _ if pairing.expires_at <= tx.now => refuse(Code::ExpiredToken, "the code has expired"),
            None => {
                tx.note_poll(&pairing.user_code)?;
                match tx.now - pairing.polled_at < INTERVAL / 2 {
                    true => refuse(Code::SlowDown, "the device polled again too soon"),
                    false => refuse(Code::AuthorizationPending, "nobody has approved it yet"),
                }
            }
            Some(_) if !tx.delete_pairing(&pairing.user_code)? => spent(),
            Some(_) if pairing.denied => {
                refuse(Code::AccessDenied, "the pairing request was denied")
            }
            Some(owner) => pair(tx, owner, pairing, token).map(Ok),
        }
    });
    collected.await?
}

/// Registers the device. The hub chooses the id, so that a request cannot claim to be a known
/// device.
fn pair(tx: &Tx, owner_id: OwnerId, pairing: Pairing, token: String) -> Result<Paired> {
    let (id, Pairing { name, address, .. }) = (DeviceId(tx.new_id()), pairing);
    audit::record(tx, owner_id, format!("device {id}"), "pair", format!("{name} at {address}"))?;
    let check_at = Some(tx.now + devices::TIMEOUT);
    let (paired_at, seen_at) = (tx.now, tx.now);
    tx.insert_paired_device(&Device {
        id,
        owner_id,
        name,
        paired_at,
        seen_at,
        check_at,
        doubted: false,
    })?;
    tx.insert_token(&Bearer {
        device_id: Some(id),
        ..Bearer::new(&token, Scope::Device, owner_id, tx.now)
    })?;
    let owner = tx.owner_name(owner_id)?;
    Ok(Paired { access_token: token, token_type: "Bearer".into(), device: id, owner })
}
