//! Stations in other processes: whose each is, and signing the wakes of those that are paired.

use crewline_protocol::envelope::{Claims, Grant, LIFE_S, SigningKey};
use crewline_protocol::ops::{OpName, Probe, Scope};
use crewline_protocol::{Answer, Call, Code, DeviceId, Error, OwnerId, Result, limits, short_text};
use serde::Deserialize;

use crate::access::{devices, tokens};
use crate::call::caller::wrong_token;
use crate::call::context::{Cx, Work};
use crate::store::clock::SECOND;
use crate::store::{Bearer, Tx};
use crate::{Hub, lock};

/// What a station has shown. It is trusted to say which of that owner's callers is calling.
#[derive(Clone)]
pub struct Credential {
    pub token: String,
    pub owner: OwnerId,
    /// Set if the token is a paired device's, and not the owner's own.
    pub device: Option<DeviceId>,
}

/// The token's bearer, if a station may use it. Each transaction asks, so a revocation ends waits.
pub fn admit(tx: &Tx, token: &str) -> Result<Bearer> {
    match tx.any_bearer(token)? {
        Some(bearer) if matches!(bearer.scope, Scope::Owner | Scope::Device) => Ok(bearer),
        Some(_) => {
            Err(Error::new(Code::Forbidden, "a station needs the owner's token, not an agent's")
                .hint("Pair it with `crewline start`."))
        }
        None if token.starts_with("device_") => Err(Error::new(
            Code::DeviceRevoked,
            "the hub has revoked this device, or never knew it",
        )),
        None => Err(wrong_token()),
    }
}

impl Hub {
    /// Whose station shows `token`. For a paired one, this is also how it is known to be there.
    pub async fn admit_station(&self, token: String) -> Result<Credential> {
        let (store, shown) = (&self.0.store, token.clone());
        let found = store.read(move |tx| {
            let bearer = admit(tx, &shown)?;
            let device = bearer.device_id.filter(|_| bearer.scope == Scope::Device);
            let is_due = device.map_or(Ok(false), |device| devices::is_due_a_note(tx, device))?;
            Ok((bearer.owner_id, device, is_due))
        });
        let (owner, device, is_due) = found.await?;
        if let Some(device) = device.filter(|_| is_due) {
            let config = lock(&self.0.config).clone();
            let noted =
                store.write(move |tx| devices::note_call(&Work { tx, config: &config }, device));
            // Mail can still be read from a full disk.
            if let Err(error) = noted.await {
                tracing::warn!(%error, "a device's call was not noted");
            }
        }
        Ok(Credential { token, owner, device })
    }

    /// Runs one operation for a station that [`Self::admit_station`] has admitted.
    pub async fn call_for_station(&self, station: Credential, mut call: Call) -> Result<Answer> {
        let Some(device) = station.device else {
            if let Some(device) = call.acting.device {
                self.0.store.read(move |tx| tx.check_device(device, station.owner)).await?;
            }
            return self.call_as(call, Some(station)).await;
        };
        call.acting.device = Some(device);
        let (op, seat) = (call.op, call.input["seat"].as_str().unwrap_or_default().to_owned());
        let mut answer = self.call_as(call, Some(station)).await?;
        let (wake, sub, access) = match (op, &mut answer.output) {
            (OpName::ClaimWake, wake) if !wake.is_null() => (wake, seat, Grant::Attended),
            (OpName::TakeTurn, taken) if !taken["turn"].is_null() => {
                let turn = &mut taken["turn"];
                let holder = String::deserialize(&turn["holder"]).map_err(Error::internal)?;
                let access = Grant::deserialize(&turn["access"]).map_err(Error::internal)?;
                (turn, holder, access)
            }
            (OpName::Probe, nonce) => {
                let sub = nonce.as_str().unwrap_or_default().to_owned();
                (nonce, sub, Grant::Probe)
            }
            _ => return Ok(answer),
        };
        let (key, iat) = (self.signing_key().await?, self.0.store.now() / SECOND);
        let (iss, jti, content) =
            (key.public().fingerprint(), tokens::new_secret("wake")?, wake.take());
        let claims = Claims { iss, aud: device, sub, access, iat, exp: iat + LIFE_S, jti, content };
        *wake = key.seal(&claims).into();
        Ok(answer)
    }

    /// It is made when the first device asks to be paired.
    pub(crate) async fn signing_key(&self) -> Result<&SigningKey> {
        let store = &self.0.store;
        let loaded = self.0.signing_key.get_or_try_init(async || {
            if store.read(|tx| tx.hub_seed()).await?.is_none() {
                let mut seed = [0; 32];
                getrandom::fill(&mut seed).map_err(Error::internal)?;
                store.write(move |tx| tx.offer_hub_seed(&seed)).await?;
            }
            SigningKey::from_seed(&store.read(|tx| tx.hub_seed()).await?.unwrap_or_default())
        });
        loaded.await
    }
}

pub async fn probe(_: Cx, input: Probe) -> Result<String> {
    short_text("nonce", &input.nonce, limits::NOTE_CHARS)
}
