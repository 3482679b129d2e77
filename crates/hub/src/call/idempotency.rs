//! Retry keys, which make an operation run only once for the same caller and key.

use crewline_protocol::ops::to_json;
use crewline_protocol::{AgentId, Code, Error, Result, limits, short_text};
use serde::Serialize;
use serde::de::DeserializeOwned;
use sha2::{Digest, Sha256};

use super::context::Request;
use crate::store::Tx;

/// A call's retry key, if it has one, and the fingerprint of its input.
#[derive(Clone)]
pub struct RetryKey(Option<(String, Vec<u8>)>);

impl RetryKey {
    /// Reads the key and hashes the input. This runs before the transaction, so that a large body
    /// does not hold up the writer.
    pub fn of(request: &Request, input: &impl Serialize) -> Result<Self> {
        let Some(key) = &request.common.key else { return Ok(Self(None)) };
        let key = short_text("key", key, limits::NOTE_CHARS)?;
        if key.is_empty() {
            return Err(Error::new(Code::InvalidInput, "`key` cannot be empty"));
        }
        // Omitted fields are not hashed, so a retry still matches after an upgrade has added a
        // field to the operation.
        let mut input = to_json(input);
        if let Some(fields) = input.as_object_mut() {
            fields.retain(|_, value| !value.is_null());
            fields.sort_keys();
        }
        let mut hash = Sha256::new();
        serde_json::to_writer(&mut hash, &(request.op, &request.common.team, input))
            .map_err(Error::internal)?;
        Ok(Self(Some((key, hash.finalize()[..16].to_vec()))))
    }

    /// Runs `work`, or returns its stored result if this key has been used before.
    pub fn once<T: Serialize + DeserializeOwned>(
        &self,
        tx: &Tx,
        caller: AgentId,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let Some((key, fingerprint)) = &self.0 else { return work() };
        match tx.retry_key(caller, key)? {
            Some((first, result)) if first == *fingerprint => {
                serde_json::from_str(&result).map_err(Error::internal)
            }
            Some(_) => Err(Error::new(
                Code::KeyReused,
                format!("the key {key:?} was used for other input"),
            )),
            None => {
                let result = work()?;
                tx.insert_retry_key(caller, key, fingerprint, &to_json(&result).to_string())?;
                Ok(result)
            }
        }
    }
}
