//! Stations in other processes: authenticating them, and signing the wakes for paired ones.

use crewline_protocol::envelope::{Claims, Grant, LIFETIME_S, SigningKey};
use crewline_protocol::ops::{OpName, Scope};
use crewline_protocol::{Answer, Call, Error, Result};
use serde::Deserialize;

use crate::access::{devices, tokens};
use crate::call::context::Work;
use crate::call::credential::{Credential, admit};
use crate::store::clock::SECOND;
use crate::{Hub, lock};

impl Hub {
    /// Authenticates a station by `token`. For a paired device, this also records that it is
    /// online.
    pub async fn admit_station(&self, token: String) -> Result<Credential> {
        let (store, shown) = (&self.0.store, token.clone());
        let found = store.read(move |tx| {
            let bearer = admit(tx, &shown)?;
            let device = bearer.device_id.filter(|_| bearer.scope == Scope::Device);
            let is_due =
                device.map_or(Ok(false), |device| devices::needs_seen_update(tx, device))?;
            Ok((bearer.owner_id, device, is_due))
        });
        let (owner, device, is_due) = found.await?;
        if let Some(device) = device.filter(|_| is_due) {
            let config = lock(&self.0.config).clone();
            let noted =
                store.write(move |tx| devices::mark_seen(&Work { tx, config: &config }, device));
            // A failure is only logged, so that mail can still be read when the disk is full.
            if let Err(error) = noted.await {
                tracing::warn!(%error, "could not record that a device is online");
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
        let request_id = call.input["request_id"].as_str().unwrap_or_default().to_owned();
        let mut answer = self.call_as(call, Some(station)).await?;
        let (wake, sub, access) = match (op, &mut answer.output) {
            (OpName::ClaimWake, wake) if !wake.is_null() => (wake, seat, Grant::Attended),
            (OpName::TakeTurn, taken) if !taken["turn"].is_null() => {
                let turn = &mut taken["turn"];
                let holder = String::deserialize(&turn["holder"]).map_err(Error::internal)?;
                let access = Grant::deserialize(&turn["access"]).map_err(Error::internal)?;
                (turn, holder, access)
            }
            (OpName::AwaitApproval | OpName::AwaitLandingApproval, decision) => {
                (decision, request_id, Grant::Approval)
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
        let claims =
            Claims { iss, aud: device, sub, access, iat, exp: iat + LIFETIME_S, jti, content };
        *wake = key.seal(&claims).into();
        Ok(answer)
    }

    /// Returns the hub's signing key, which is created when the first device asks to be paired.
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
