//! The wakes that have been accepted, so that none is accepted twice, across restarts too.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crewline_protocol::Result;
use crewline_protocol::envelope::{Claims, dropped};
use serde::{Deserialize, Serialize};

use crate::sys::files;

/// Far more than a device is woken in the life of an envelope.
const MAX_KEPT: usize = 10_000;

pub struct Ledger {
    path: PathBuf,
    seen: Seen,
}

#[derive(Default, Serialize, Deserialize)]
struct Seen {
    /// Whatever expires by then has been forgotten, and is refused though the clock be set back.
    floor: i64,
    /// When each expires, by its id.
    wakes: BTreeMap<String, i64>,
}

impl Ledger {
    pub fn open(path: PathBuf) -> Result<Self> {
        Ok(Self { seen: files::load(&path)?.unwrap_or_default(), path })
    }

    /// Returns once it is on disk that the wake has been used.
    pub fn spend(&mut self, wake: &Claims, now_s: i64) -> Result<()> {
        let Seen { floor, wakes } = &mut self.seen;
        if wake.exp <= *floor || wakes.insert(wake.jti.clone(), wake.exp).is_some() {
            return Err(dropped("it has been used before"));
        }
        let oldest = wakes.values().min().copied().filter(|_| wakes.len() > MAX_KEPT);
        let expired = wakes.values().copied().filter(|exp| *exp <= now_s);
        *floor = expired.chain(oldest).fold(*floor, i64::max);
        wakes.retain(|_, exp| exp > floor);
        files::save(&self.path, &self.seen)
    }
}

#[cfg(test)]
mod tests {
    use crewline_protocol::DeviceId;
    use crewline_protocol::envelope::Grant;

    use super::*;

    fn wake(jti: &str, exp: i64) -> Claims {
        let (iss, sub, content) = Default::default();
        Claims {
            iss,
            aud: DeviceId(1),
            sub,
            access: Grant::Probe,
            iat: 0,
            exp,
            jti: jti.into(),
            content,
        }
    }

    #[test]
    fn a_wake_is_spent_once_though_it_is_forgotten_and_the_clock_is_set_back() {
        let dir = tempfile::tempdir().expect("a folder");
        let open = || Ledger::open(dir.path().join("seen")).expect("a ledger");
        assert_eq!(open().spend(&wake("a", 100), 0), Ok(()));
        assert!(open().spend(&wake("a", 100), 1).is_err());
        assert_eq!(open().spend(&wake("b", 300), 200), Ok(()));
        assert_eq!(open().seen.wakes.len(), 1);
        assert!(open().spend(&wake("a", 100), 1).is_err());
    }
}
