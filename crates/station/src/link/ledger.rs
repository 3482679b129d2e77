//! A stored record of accepted wakes, so that no wake is accepted twice, even across restarts.

use std::collections::BTreeMap;
use std::path::PathBuf;

use crewline_protocol::Result;
use crewline_protocol::envelope::{Claims, dropped};
use serde::{Deserialize, Serialize};

use crate::sys::files;

/// The most wakes to remember. This is far more than a device gets in one envelope's lifetime.
const MAX_ENTRIES: usize = 10_000;

pub struct Ledger {
    path: PathBuf,
    seen: Seen,
}

#[derive(Default, Serialize, Deserialize)]
struct Seen {
    /// Wakes that expire by this time are forgotten, and are refused even if the clock is set back.
    floor: i64,
    /// Each wake's expiry time, by its id.
    wakes: BTreeMap<String, i64>,
}

impl Ledger {
    pub fn open(path: PathBuf) -> Result<Self> {
        Ok(Self { seen: files::load(&path)?.unwrap_or_default(), path })
    }

    /// Records a wake as used, and returns once that is on disk. Fails if it was already used.
    pub fn spend(&mut self, wake: &Claims, now_s: i64) -> Result<()> {
        let Seen { floor, wakes } = &mut self.seen;
        if wake.exp <= *floor || wakes.insert(wake.jti.clone(), wake.exp).is_some() {
            return Err(dropped("it has been used before"));
        }
        let oldest = wakes.values().min().copied().filter(|_| wakes.len() > MAX_ENTRIES);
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
    fn replayed_wake_is_refused_after_clock_rollback() {
        let dir = tempfile::tempdir().expect("a folder");
        let open = || Ledger::open(dir.path().join("seen")).expect("a ledger");
        assert_eq!(open().spend(&wake("a", 100), 0), Ok(()));
        assert!(open().spend(&wake("a", 100), 1).is_err());
        assert_eq!(open().spend(&wake("b", 300), 200), Ok(()));
        assert_eq!(open().seen.wakes.len(), 1);
        assert!(open().spend(&wake("a", 100), 1).is_err());
    }
}
