//! Signed wakes: a compact JWS (RFC 7515) with Ed25519 (RFC 8037), whose payload is the wake.
//!
//! There is one algorithm and one pinned key, so a header cannot influence how an envelope is
//! verified.

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use ring::digest::{SHA256, digest};
use ring::signature::{ED25519, Ed25519KeyPair, KeyPair, UnparsedPublicKey};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::ops::{Mode, to_json};
use crate::{Code, DeviceId, Error, Result};

/// The protocol version. It changes when a station and a hub of different releases become
/// incompatible.
pub const PROTOCOL: u32 = 2;

/// An envelope's lifetime in seconds. It is also the clock skew allowed between a device and its
/// hub.
pub const LIFETIME_S: i64 = 120;

const TYPE: &str = "crewline-wake+jwt";

crate::words! {
    /// The highest level of access that a wake allows.
    pub enum Grant {
        /// Make a window notice its mail.
        Attended = "attended",
        ReadOnly = "read-only",
        Write = "write",
        Watch = "watch",
        /// Start a turn on foreign mail, with no writes, commands or reading outside its folder.
        Confined = "confined",
        /// Answer one request for a permission.
        Approval = "approval",
        /// Allows nothing. `doctor` requests a probe to test signing.
        Probe = "probe",
    }
}

impl From<Mode> for Grant {
    fn from(mode: Mode) -> Self {
        match mode {
            Mode::ReadOnly => Self::ReadOnly,
            Mode::Write => Self::Write,
            Mode::Watch => Self::Watch,
        }
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Claims {
    /// The fingerprint of the hub's key.
    pub iss: String,
    pub aud: DeviceId,
    /// The binding: a runner's `holder`, or a window's seat.
    pub sub: String,
    pub access: Grant,
    /// The time of issue. `iat` and `exp` are in seconds since 1970.
    pub iat: i64,
    pub exp: i64,
    /// The envelope's unique id. A device accepts each id only once.
    pub jti: String,
    pub content: Value,
}

pub struct SigningKey(Ed25519KeyPair);

impl SigningKey {
    pub fn from_seed(seed: &[u8]) -> Result<Self> {
        Ed25519KeyPair::from_seed_unchecked(seed).map(Self).map_err(Error::internal)
    }

    pub fn public(&self) -> HubKey {
        HubKey(BASE64.encode(self.0.public_key()))
    }

    pub fn seal(&self, claims: &Claims) -> String {
        let header = json!({ "alg": "EdDSA", "typ": TYPE, "kid": self.public().fingerprint() });
        let signed = [header, to_json(claims)].map(|it| BASE64.encode(it.to_string())).join(".");
        format!("{signed}.{}", BASE64.encode(self.0.sign(signed.as_bytes())))
    }
}

/// A hub's public key, as the `x` of its JWK.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct HubKey(String);

impl HubKey {
    /// The key's JWK thumbprint (RFC 7638).
    pub fn fingerprint(&self) -> String {
        let jwk = json!({ "crv": "Ed25519", "kty": "OKP", "x": self.0 });
        BASE64.encode(digest(&SHA256, jwk.to_string().as_bytes()))
    }

    /// Verifies that this hub signed `jws` for `binding` on `device` and that it is valid at
    /// `now_s`, and returns its claims.
    ///
    /// The caller is responsible for detecting replays.
    pub fn open(&self, jws: &str, device: DeviceId, binding: &str, now_s: i64) -> Result<Claims> {
        let (signed, signature) = jws.rsplit_once('.').ok_or_else(|| dropped("it is no JWS"))?;
        let key = UnparsedPublicKey::new(&ED25519, BASE64.decode(&self.0).unwrap_or_default());
        if key.verify(signed.as_bytes(), &BASE64.decode(signature).unwrap_or_default()).is_err() {
            return Err(dropped("its signature does not match the hub's pinned key"));
        }
        let (header, payload) = signed.split_once('.').ok_or_else(|| dropped("it is no JWS"))?;
        let (header, claims): (Value, Claims) = (decode_part(header)?, decode_part(payload)?);
        let is_ours = header["alg"] == "EdDSA" && header["typ"] == TYPE && header["crit"].is_null();
        let faults = [
            (!is_ours, "its header is not that of a wake"),
            (claims.iss != self.fingerprint(), "it is from another hub"),
            (claims.aud != device, "it is for another device"),
            (claims.sub != binding, "it is for another binding"),
            (claims.exp.saturating_sub(claims.iat) > LIFETIME_S, "its lifetime is too long"),
            (claims.exp <= now_s, "it is stale, or this machine's clock is ahead"),
            (
                claims.iat > now_s + LIFETIME_S,
                "it is from the future, or this machine's clock is behind",
            ),
        ];
        faults.iter().find(|it| it.0).map_or(Ok(claims), |(_, fault)| Err(dropped(fault)))
    }
}

fn decode_part<T: DeserializeOwned>(text: &str) -> Result<T> {
    let bytes = BASE64.decode(text).unwrap_or_default();
    serde_json::from_slice(&bytes).map_err(|_| dropped("it cannot be read"))
}

pub fn dropped(why: &str) -> Error {
    Error::new(Code::WakeDropped, format!("a wake was dropped: {why}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn key(seed: u8) -> SigningKey {
        SigningKey::from_seed(&[seed; 32]).expect("a seed")
    }

    fn claims() -> Claims {
        Claims {
            iss: key(1).public().fingerprint(),
            aud: DeviceId(7),
            sub: "binding".into(),
            access: Grant::ReadOnly,
            iat: 1000,
            exp: 1000 + LIFETIME_S,
            jti: "once".into(),
            content: json!({ "body": "重试" }),
        }
    }

    fn open(jws: &str) -> Result<Claims> {
        key(1).public().open(jws, DeviceId(7), "binding", 1001)
    }

    #[test]
    fn key_and_fingerprint_match_rfc_8037() {
        let seed = BASE64.decode("nWGxne_9WmC6hEr0kuwsxERJxWl7MmkZcDusAxyuf2A").expect("base64");
        let public = SigningKey::from_seed(&seed).expect("a seed").public();
        assert_eq!(public.0, "11qYAYKxCrfVS_7TyWQHOg7hcvPapiMlrwIaaPcHURo");
        assert_eq!(public.fingerprint(), "kPrK_qmxVWaYVA9wwBF6Iuo3vVzz7TxHCTwXBygrS4k");
    }

    #[test]
    fn altered_or_truncated_envelope_is_rejected() {
        let jws = key(1).seal(&claims());
        assert_eq!(open(&jws), Ok(claims()));
        for at in 0..jws.len() {
            let other = if &jws[at..=at] == "A" { "B" } else { "A" };
            assert!(open(&format!("{}{other}{}", &jws[..at], &jws[at + 1..])).is_err(), "{at}");
            assert!(open(&jws[..at]).is_err(), "{at}");
        }
    }

    #[test]
    fn only_intact_unexpired_envelopes_verify() {
        let mut random = fastrand::Rng::with_seed(1);
        let (times, mut opened) =
            ([i64::MIN, -1, 881, 900, 1001, 1002, 1020, 1121, 1122, i64::MAX], 0);
        for _ in 0..300 {
            let [iat, exp] = [(); 2].map(|()| times[random.usize(..times.len())]);
            let content =
                String::from_iter((0..random.usize(..40)).map(|_| random.char(..))).into();
            let claims = Claims { iat, exp, content, ..claims() };
            let jws = key(1).seal(&claims);
            let is_current = exp > 1001 && iat <= 1121 && i128::from(exp) - i128::from(iat) <= 120;
            opened += u32::from(is_current);
            assert_eq!(open(&jws).ok(), is_current.then_some(claims));

            // Splice together parts of valid envelopes, in any number and order.
            let other = key(1).seal(&self::claims());
            let parts = Vec::from_iter(jws.split('.').chain(other.split('.')).chain([""]));
            let spliced = (0..random.usize(1..5)).map(|_| parts[random.usize(..parts.len())]);
            let spliced = Vec::from_iter(spliced).join(".");
            assert!(spliced == jws || spliced == other || open(&spliced).is_err(), "{spliced}");
        }
        assert!(opened > 10);
    }

    #[test]
    fn error_names_the_invalid_claim() {
        let wrong = [
            (Claims { iss: "other".into(), ..claims() }, "another hub"),
            (Claims { aud: DeviceId(8), ..claims() }, "another device"),
            (Claims { sub: "other".into(), ..claims() }, "another binding"),
            (Claims { exp: 1001, ..claims() }, "stale"),
            (Claims { exp: 9000, ..claims() }, "too long"),
            (Claims { iat: 2000, exp: 2001, ..claims() }, "future"),
        ];
        for (claims, cause) in wrong {
            let error = open(&key(1).seal(&claims)).expect_err(cause);
            assert!(error.message.contains(cause), "{error}");
        }
        assert!(open(&key(2).seal(&claims())).is_err_and(|it| it.message.contains("signature")));
    }
}
